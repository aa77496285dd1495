"""What maps over time and over frequency share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.series import Cases
from whenwhy.explanations.result import CaseResult, per_case

if TYPE_CHECKING:
    import pandas as pd

ALL_CHANNELS = "all channels"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Relevance(CaseResult):
    """How much each part of each series mattered.

    Attributes:
        values: for each case and channel, its relevance. Positive supports the target.
        signed: false where the values say how much a part mattered, but not in which direction.
        score: the number explained: "margin", "logit", "probability" or "value".
        baseline: what stood in for each case's removed values; None if the method removes none.
        baseline_name, baseline_prediction: that baseline in words, and what the model makes of it.
        details: the method's own measurements, one entry for each case.
        notes: for each case, what the reader should know about its values.
        choice: which method `auto` chose, and why.
    """

    signed: bool
    score: str
    values: Cases = per_case()
    baseline: Cases | None = per_case(default=None)
    baseline_name: list[str] | None = per_case(default=None)
    baseline_prediction: np.ndarray | None = per_case(default=None)
    details: dict[str, Any] = per_case(default_factory=dict)
    notes: list[str] = per_case()
    choice: str = ""

    def describe(self) -> str:
        return "\n".join(filter(None, [super().describe(), self.choice]))

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the values' own channels."""
        is_shared = len(self.values[0]) < self.data.n_channels
        return (ALL_CHANNELS,) if is_shared else self.data.channels

    def by_channel(self, *, absolute: bool = True) -> "pd.DataFrame":
        """Each channel's total relevance: one row a case, one column a channel."""
        import pandas as pd

        flat = (values.reshape(len(values), -1) for values in self.values)
        totals = [(np.abs(values) if absolute else values).sum(axis=1) for values in flat]
        return pd.DataFrame(totals, pd.Index(self.data.ids, name="case"), list(self.channels))

    def direction(self, case: int) -> int:
        """-1 where a regressor's values mostly lower its prediction; otherwise 1."""
        return -1 if self.classes is None and self.values[case].sum() < 0 else 1
