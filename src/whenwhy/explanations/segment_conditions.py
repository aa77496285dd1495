"""Conditions on one stretch of one channel."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases
from whenwhy.explanations.conditions import Condition, subject, threshold
from whenwhy.explanations.wording import span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PHRASES = {
    "mean": "averages {}",
    "slope": "has a slope of {} a step",
    "deviation": "has a deviation of {}",
}
STATISTICS = tuple(_PHRASES)


def statistics(stretches: np.ndarray) -> np.ndarray:
    """`(..., 3)` from `(..., steps)`. The slope is that of the least-squares line, per step."""
    values = stretches.astype(np.float64)
    mean = values.mean(axis=-1)
    steps = np.arange(values.shape[-1]) - (values.shape[-1] - 1) / 2
    slope = ((values - mean[..., None]) * steps).sum(axis=-1) / (steps @ steps or 1)
    return np.stack([mean, slope, values.std(axis=-1)], axis=-1)


@dataclass(frozen=True, eq=False, kw_only=True)
class SegmentCondition(Condition):
    """About the steps from `start` up to, but not including, `stop`. A shorter series fails it."""

    start: int
    stop: int

    def _test(self, stretches: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _claim(self, data: Dataset) -> str:
        raise NotImplementedError

    def _is_met(self, X: Cases) -> np.ndarray:
        if not isinstance(X, np.ndarray):
            return np.concatenate([self._is_met(x[None]) for x in X])
        if X.shape[-1] < self.stop:
            return np.zeros(len(X), dtype=bool)
        return self._test(X[:, self.channel, self.start : self.stop])

    def words(self, data: Dataset, case: int = 0) -> str:
        owner = subject(data, self.channel) or "the series"
        return f"{owner} {self._claim(data)} in {span(data, case, self.start, self.stop)}"

    def draw(self, ax: "Axes", data: Dataset, case: int = 0) -> None:
        from whenwhy.explanations import drawing

        times, steps = drawing.time_axis(data, case), slice(self.start, self.stop)
        edges = drawing.cell_edges(times)[[self.start, self.stop]]
        ax.axvspan(*edges, facecolor=drawing.HIGHLIGHT, edgecolor="white", zorder=0)
        self._draw_claim(ax, times[steps], data.X[case][self.channel, steps], drawing.FOR)

    def _draw_claim(self, ax: "Axes", times: np.ndarray, values: np.ndarray, colour: str) -> None:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class SegmentStatistic(SegmentCondition):
    """The stretch's "mean", "slope" or "deviation" is more than `above`."""

    statistic: str
    above: float

    def _test(self, stretches: np.ndarray) -> np.ndarray:
        return statistics(stretches)[:, STATISTICS.index(self.statistic)] > self.above

    def _claim(self, data: Dataset) -> str:
        side = "at most" if self.is_negated else "more than"
        return _PHRASES[self.statistic].format(
            f"{side} {threshold(self.above, data, self.channel)}"
        )

    def _draw_claim(self, ax: "Axes", times: np.ndarray, values: np.ndarray, colour: str) -> None:
        """The threshold: as a level, as a tilted line, or as a band around the stretch's mean."""
        steps, ones = np.arange(len(times)) - (len(times) - 1) / 2, np.ones(len(times))
        lines = {
            "mean": [self.above * ones],
            "slope": [values.mean() + self.above * steps],
            "deviation": [values.mean() + sign * self.above * ones for sign in (-1, 1)],
        }[self.statistic]
        for line in lines:
            ax.plot(times, line, "--", color=colour, linewidth=1.4)
        label = f"{self.statistic} {'≤' if self.is_negated else '>'} {threshold(self.above)}"
        # On the side that the curve leaves free, beyond any other label of this stretch.
        middle, is_high = times.mean(), values.mean() > np.mean(ax.dataLim.intervaly)
        inset = 0.06 + 0.09 * sum(text.get_position()[0] == middle for text in ax.texts)
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "color": colour}
        height = inset if is_high else 1 - inset
        ax.text(middle, height, label, transform=ax.get_xaxis_transform(), **style)


@dataclass(frozen=True, eq=False, kw_only=True)
class SegmentKept(SegmentCondition):
    """The stretch has exactly these `values`."""

    values: np.ndarray

    def _test(self, stretches: np.ndarray) -> np.ndarray:
        return (stretches.astype(np.float32) == self.values.astype(np.float32)).all(axis=1)

    def _claim(self, data: Dataset) -> str:
        return "changes" if self.is_negated else "stays as it is"

    def _draw_claim(self, ax: "Axes", times: np.ndarray, values: np.ndarray, colour: str) -> None:
        ax.plot(times, self.values, color=colour, linewidth=2.4)
