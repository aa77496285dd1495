"""`Counterfactuals`: each series, changed until the model answers otherwise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.data.series import Cases, runs, stack_if_equal
from whenwhy.explanations.counterfactual_words import describe_counterfactual
from whenwhy.explanations.result import CaseResult, per_case

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Change:
    """Steps `start` up to, but not including, `stop` of one channel; `peak` changes most."""

    channel: int
    start: int
    stop: int
    peak: int
    before: float
    after: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Counterfactuals(CaseResult):
    """What would have to change.

    Attributes:
        series: shaped like `X`. Where nothing was found, it is the input as it was.
        found: whether the model, asked again, gave `series` the wanted answer.
        to: the wanted class, or a regressor's wanted range `(low, high)`.
        new_prediction, new_confidence: the model's answer for `series`.
        donors: the ids of the background series whose values, or mean, the edit moves towards.
        details: the method's own findings, one entry for each case.
        notes: for each case, why nothing was found, or why the search ended early.
        alternatives: further answers for the same cases, where several were asked for.
    """

    series: Cases = per_case()
    found: np.ndarray = per_case()
    to: list[Any] = per_case()
    new_prediction: np.ndarray = per_case()
    new_confidence: np.ndarray | None = per_case()
    donors: list[list[Any]] = per_case()
    details: dict[str, Any] = per_case()
    notes: list[str] = per_case()
    alternatives: tuple["Counterfactuals", ...] = ()

    def __getitem__(self, index: Any) -> Self:
        others = tuple(other[index] for other in self.alternatives)
        return replace(super().__getitem__(index), alternatives=others)

    @cached_property
    def changed(self) -> Cases:
        """Shaped like `X`, and true where `series` differs from it."""
        pairs = zip(self.X, self.series, strict=True)
        return stack_if_equal([(new != old) & ~np.isnan(old) for old, new in pairs])

    def changes(self, case: int = 0) -> list[Change]:
        """Each run of changed steps, channel by channel."""
        found = []
        for channel, (old, new) in enumerate(zip(self.X[case], self.series[case], strict=True)):
            for start, stop in runs(self.changed[case][channel]):
                peak = start + int(np.argmax(np.abs(new[start:stop] - old[start:stop])))
                found.append(Change(channel, start, stop, peak, float(old[peak]), float(new[peak])))
        return found

    def intervals(self) -> "pd.DataFrame":
        """One row for each changed run: steps `start` up to, but not including, `stop`."""
        import pandas as pd

        ids, names = self.data.ids, self.data.channels
        rows = [
            (ids[case], names[run.channel], run.start, run.stop, run.after - run.before)
            for case in range(len(self))
            for run in self.changes(case)
        ]
        return pd.DataFrame(rows, columns=["case", "channel", "start", "stop", "largest_change"])

    def to_frame(self) -> "pd.DataFrame":
        """One row for each case, channel and step."""
        import pandas as pd

        def table(case: int) -> pd.DataFrame:
            channel, step = np.indices(self.X[case].shape).reshape(2, -1)
            columns: dict[str, Any] = {"case": self.data.ids[case]}
            columns |= {"channel": np.array(self.data.channels)[channel], "step": step}
            if self.data.times is not None:
                columns["time"] = self.data.times[case][step]
            cells = {"value": self.X, "counterfactual": self.series, "changed": self.changed}
            columns |= {name: values[case].ravel() for name, values in cells.items()}
            return pd.DataFrame(columns | {"found": self.found[case]})

        return pd.concat(map(table, range(len(self))), ignore_index=True)

    def plot(self, ax: Any = None) -> "Figure":
        """Both series with the change shaded, one panel a channel, for the first few cases."""
        from whenwhy.explanations.counterfactual_plot import plot_counterfactuals

        return plot_counterfactuals(self, ax)

    def _describe_case(self, case: int) -> str:
        return describe_counterfactual(self, case)
