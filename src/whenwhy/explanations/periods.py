"""`Periods`: the stretches that excite a layer's filters, and the library of their shapes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from whenwhy.data.dataset import counted
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.result import Result
from whenwhy.explanations.wording import percent, predicted, span

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

NO_PATTERN = -1

_MOST_TOLD = 3


class Period(NamedTuple):
    """Steps `start` up to, but not including, `stop`.

    Attributes:
        strength: how far the filter rises above its threshold, in its standard deviations.
        pattern: the position in the library; `NO_PATTERN` where an edge cuts the period.
        within: the share of its points within two deviations of that pattern.
    """

    filter: int
    start: int
    stop: int
    strength: float
    pattern: int
    within: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PatternLibrary(Result):
    """Clusters of the background's periods.

    Attributes:
        thresholds: for each filter.
        filters, sizes: each pattern's filter, and the number of its members.
        means, deviations: of those members, `(patterns, channels, steps)`.
    """

    layer: str
    channels: tuple[str, ...]
    thresholds: np.ndarray
    filters: np.ndarray
    sizes: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @property
    def length(self) -> int:
        return self.means.shape[-1]

    def describe(self) -> str:
        return (
            f"The {counted(len(self.thresholds), 'filter')} of {self.layer} respond strongly to "
            f"{counted(int(self.sizes.sum()), 'period')} of {counted(self.length, 'step')} in the "
            f"background, which form {counted(len(self.sizes), 'pattern')}."
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each pattern, channel and step."""
        import pandas as pd

        pattern, channel, step = np.indices(self.means.shape).reshape(3, -1)
        columns = {"pattern": pattern, "filter": self.filters[pattern], "size": self.sizes[pattern]}
        columns |= {"channel": np.array(self.channels)[channel], "step": step}
        return pd.DataFrame(
            columns | {"mean": self.means.ravel(), "deviation": self.deviations.ravel()}
        )

    def plot(self, ax: Any = None) -> "Figure":
        """The commonest patterns, one a filter, each in its band."""
        from whenwhy.explanations.periods_plot import plot_library

        return plot_library(self, ax)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Periods(Attribution):
    """`values` spreads each unit's excess over its threshold across its receptive field.

    It says what excites the layer, whichever class that speaks for.
    """

    library: PatternLibrary

    def periods(self, case: int = 0) -> list[Period]:
        """One for each run of highly activated units, strongest first."""
        rows = self.details["periods"][case].tolist()
        return [
            Period(int(number), int(start), int(stop), strength, int(pattern), within)
            for number, start, stop, strength, pattern, within in rows
        ]

    def mask(self, case: int = 0) -> np.ndarray:
        """The steps that some highly activated unit sees."""
        return self.values[case][0] > 0

    def leading(self, case: int = 0) -> list[Period]:
        """The strongest few periods that do not overlap. Those with a pattern come first."""
        found: list[Period] = []
        for period in sorted(self.periods(case), key=lambda p: p.pattern == NO_PATTERN):
            is_apart = all(period.stop <= p.start or p.stop <= period.start for p in found)
            if is_apart and len(found) < _MOST_TOLD:
                found.append(period)
        return found

    def plot(self, ax: Any = None) -> "Figure":
        """Each of the first few cases, with its leading periods' patterns and their bands."""
        from whenwhy.explanations.periods_plot import plot_periods

        return plot_periods(self, ax)

    def _describe_case(self, case: int) -> str:
        leading, layer = self.leading(case), self.library.layer
        if not leading:
            return f"{predicted(self, case)}. No filter of {layer} is highly activated."
        filters = counted(len({period.filter for period in self.periods(case)}), "filter")
        told = " ".join(self._period_in_words(case, period) for period in leading)
        return f"{predicted(self, case)}. The series highly activates {filters} of {layer}. {told}"

    def _period_in_words(self, case: int, period: Period) -> str:
        where = span(self.data, case, period.start, period.stop)
        text = f"Filter {period.filter} responds to {where}"
        if period.pattern == NO_PATTERN:
            return f"{text}, for which the background has no pattern."
        size = counted(int(self.library.sizes[period.pattern]), "background period")
        return f"{text}, where {percent(period.within)} of the points fit a pattern of {size}."
