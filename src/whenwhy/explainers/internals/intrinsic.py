"""`intrinsic`: a model's own account, offered like any other method."""

from dataclasses import dataclass, replace
from typing import Any, Self

from whenwhy.context import Context, Decisions
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.result import Result


def explains_itself(model: Any) -> bool:
    return hasattr(model, "account_for")


@dataclass(eq=False, repr=False, kw_only=True)
class Intrinsic(Explainer):
    """A self-explaining model's own account: its patterns, rules or attention.

    It equals `model.explain(X)`, and `summary()` says what the model goes by in general.

    Paper: that of the model.

    Differences: those of the model.
    """

    name = "intrinsic"
    gives = "Attribution"

    def within(self, context: Context) -> Self:
        if not explains_itself(context.model):
            raise self._unsupported("a model that explains itself, such as ww.models.MrSEQL")
        return super().within(context)

    def summary(self) -> Result:
        """What the model goes by in general."""
        return self.context.model.summary()

    def _explain(self, decisions: Decisions) -> Attribution:
        account = self.context.model.account_for(self.context, decisions)
        return replace(account, options=self.options)
