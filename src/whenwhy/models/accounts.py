"""What a model that explains itself adds: `.explain` for single cases, `.summary` for the whole."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from whenwhy.blackbox.scores import Score
from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import as_dataset
from whenwhy.data.series import stack_if_equal
from whenwhy.explanations.attribution import Attribution


@dataclass(frozen=True)
class Account:
    """A model's own account of one case.

    Attributes:
        values: its `(channels or 1, time)` map.
        words: what the map does not show, such as the patterns or rules that fired.
        details: storable findings. "rest" is what an additive map leaves of the score.
    """

    values: np.ndarray
    words: str = ""
    details: dict[str, Any] = field(default_factory=dict)


class SelfExplaining:
    """A model adds `_accounts`, and sets `summary_` as it learns.

    A subclass of `Attribution` as `account_type` can give the account a picture of its own.
    """

    account_is_signed: ClassVar[bool] = True
    account_type: ClassVar[type[Attribution]] = Attribution

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        """`score.weights` says, for each case, which sum of the model's outputs is asked about."""
        raise NotImplementedError

    def summary(self: Any) -> Any:
        """What the model goes by in general: a result with words, a picture and a table."""
        self._check_fitted()
        return self.summary_

    def explain(
        self, X: Any, target: Any = None, *, background: Any = None, against: Any = None
    ) -> Attribution:
        """The model's own account of each series. `method="intrinsic"` gives the same."""
        context = Context.of(self, X, background)
        return self.account_for(context, context.decide(as_dataset(X), target, against))

    def account_for(self, context: Context, decisions: Decisions) -> Attribution:
        score = context.score(decisions, context.box.default_score)
        accounts = self._accounts(decisions, score)
        return self.account_type(
            method="intrinsic",
            options={},
            signed=self.account_is_signed,
            score=score.name,
            values=stack_if_equal([account.values for account in accounts]),
            notes=[account.words for account in accounts],
            details={name: [a.details[name] for a in accounts] for name in accounts[0].details},
            **context.result_fields(decisions),
        )
