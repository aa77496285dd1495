"""`Evaluation`: how an explanation held up."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import counted
from whenwhy.errors import WhenwhyError, unknown
from whenwhy.explanations.measures import Measure
from whenwhy.explanations.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Result):
    """`evaluation["deletion", "mean"]` is one `Measure`; a name alone does if it has one filler.

    Attributes:
        ids: the cases that were scored, in the order of each measure's values.
        curves: by filler, the `(cases, fractions)` levels for "deletion", "insertion" and their
            "random" controls. The activation test, filter removal and model randomisation keep
            theirs under their own names.
        facts: figures that belong to no single case, such as a tree's depth.
        notes: what the reader should know about these scores.
        skipped: each metric that could not run, with the reason.
    """

    method: str
    ids: np.ndarray
    measures: list[Measure]
    curves: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    facts: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, key: str | tuple[str, str]) -> Measure:
        name, filler = key if isinstance(key, tuple) else (key, None)
        found = [m for m in self.measures if m.name == name and filler in (None, m.filler)]
        if not found:
            raise unknown("measure", key, [measure.title for measure in self.measures])
        if len(found) > 1:
            raise WhenwhyError(f"Name the filler too, as in [{name!r}, {found[0].filler!r}].")
        return found[0]

    def __repr__(self) -> str:
        return f"<Evaluation of {self.method}: {self.headline()}>"

    def headline(self) -> str:
        verdicts = [measure.passed for measure in self.measures if measure.passed is not None]
        cases = counted(len(self.ids), "case")
        if not verdicts:
            return f"{self.method} was scored on {cases}, with no verdict."
        return (
            f"{self.method} passed {sum(verdicts)} of {counted(len(verdicts), 'test')} on {cases}."
        )

    def describe(self) -> str:
        scores = [measure.describe() for measure in self.measures]
        skipped = [f"Skipped {name}: {reason}" for name, reason in self.skipped.items()]
        return "\n".join([self.headline(), *scores, *self.notes, *skipped])

    def to_frame(self) -> "pd.DataFrame":
        """One row for each measure and filler, with a column for each class."""
        import pandas as pd

        return pd.DataFrame(
            {
                "measure": measure.name,
                "filler": measure.filler,
                "value": measure.mean,
                "low": measure.interval[0],
                "high": measure.interval[1],
                "random": measure.random,
                "better": measure.better,
                "passed": measure.passed,
                "class_adjusted": measure.class_adjusted if measure.better else np.nan,
                **{f"class {label}": mean for label, mean in measure.by_class().items()},
            }
            for measure in self.measures
        )

    def plot(self, ax: Any = None) -> "Figure":
        """The curves, if any, and each score beside its random control."""
        from whenwhy.explanations.evaluation_plot import plot_evaluation

        return plot_evaluation(self, ax)
