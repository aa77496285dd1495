"""Conditions that count rises, falls, peaks and troughs."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.series import Cases
from whenwhy.explanations.conditions import Condition, subject, threshold
from whenwhy.explanations.wording import joined, moment, quantity, span
from whenwhy.shapes.events import (
    DURATION,
    LEVEL,
    SIZE,
    SLOPE,
    TIME,
    TRENDS,
    WIDTH,
    Curves,
    Events,
    find_events,
    find_primitives,
    nearest_centre,
    smoothed,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LISTED = 4
# The first phrase stands before the time, and the others after it.
_TREND_PHRASES = {
    SIZE: "of {}",
    LEVEL: "ending {}",
    DURATION: "lasting {}",
    SLOPE: "with a top slope of {} a step",
}
_EXTREME_PHRASES = {
    LEVEL: "{}",
    SIZE: "standing out by {}",
    DURATION: "lasting {} from foot to foot",
    WIDTH: "{} wide at half height",
}


def curves_of(X: Cases, channel: int) -> Curves:
    return X[:, channel] if isinstance(X, np.ndarray) else [x[channel] for x in X]


@dataclass(frozen=True, eq=False, kw_only=True)
class EventCount(Condition):
    """The channel has at least `least` events of some sort. `name` is the user's word for that."""

    kind: str
    least: int = 1
    name: str = ""

    def events(self, X: Cases) -> tuple[Events, np.ndarray]:
        """All events of this kind, and which of them count."""
        raise NotImplementedError

    def _sort(self, data: Dataset, case: int) -> str:
        """What follows the noun, such as "above 1.2 in steps 30 to 45"."""
        raise NotImplementedError

    def curve(self, x: np.ndarray) -> np.ndarray:
        """The curve on which one series' events are found."""
        return x[self.channel]

    def counts(self, X: Cases) -> np.ndarray:
        events, is_counted = self.events(X)
        return events.count(is_counted)

    def _is_met(self, X: Cases) -> np.ndarray:
        return self.counts(X) >= self.least

    def steps(self, x: np.ndarray) -> np.ndarray:
        """Where each counted event of one series begins, is marked, and ends: three rows."""
        events, is_counted = self.events(x[None])
        return events.steps[:, is_counted]

    def words(self, data: Dataset, case: int = 0) -> str:
        limit = self.least - self.is_negated
        if self.least == 1:
            amount = f"{'no' if self.is_negated else 'a'} {self.kind}"
        else:
            noun = self.kind if limit == 1 else f"{self.kind.replace(' or ', 's or ')}s"
            amount = f"{'at most' if self.is_negated else 'at least'} {limit} {noun}"
        owner, is_one = subject(data, self.channel), limit <= 1
        opening = f"{owner} has" if owner else "there is" if is_one else "there are"
        clause = f"{opening} {amount} {self._sort(data, case)}".rstrip()
        if self.name:
            return f"{self.name} is {'absent' if self.is_negated else 'present'} [{clause}]"
        return clause

    def with_evidence(self, data: Dataset, case: int = 0) -> str:
        """`words`, and the events of that case that were counted."""
        words, marks = self.words(data, case), self.steps(data.X[case])[1]
        if not len(marks):
            return words if self.least == 1 else f"{words}; this case has none"
        places = [moment(data, case, step) for step in marks[:_MOST_LISTED]]
        rest = [f"{len(marks) - len(places)} more"] if len(marks) > len(places) else []
        return f"{words}; this case has {len(marks)}, at {joined(places + rest)}"

    def draw(self, ax: "Axes", data: Dataset, case: int = 0) -> None:
        from whenwhy.explanations import drawing

        self.draw_range(ax, data, case)
        self.draw_events(ax, data, case, drawing.FOR)

    def draw_range(self, ax: "Axes", data: Dataset, case: int) -> None:
        """Shade where events count."""
        raise NotImplementedError

    def draw_events(self, ax: "Axes", data: Dataset, case: int, colour: str) -> None:
        from whenwhy.explanations import drawing

        times, curve = drawing.time_axis(data, case), self.curve(data.X[case])
        starts, marks, ends = self.steps(data.X[case])
        for steps in map(slice, starts, ends + 1):
            ax.plot(times[steps], curve[steps], color=colour, linewidth=2, zorder=4)
        marker = {"peak": "^", "trough": "v"}.get(self.kind, "o")
        style: dict[str, Any] = {"color": colour, "mec": "white", "mew": 0.4, "zorder": 5}
        ax.plot(times[marks], curve[marks], marker, markersize=5 if marker == "o" else 7, **style)


@dataclass(frozen=True, eq=False, kw_only=True)
class EventsInRange(EventCount):
    """Counts events whose measures all lie strictly between `low` and `high`.

    `shapes.events.find_events` defines the measures and the other attributes.
    """

    low: np.ndarray
    high: np.ndarray
    smoothing: int = 1
    wiggle: float = 0.0
    in_percent: bool = False

    def events(self, X: Cases) -> tuple[Events, np.ndarray]:
        curves = curves_of(X, self.channel)
        found = find_events(curves, self.smoothing, self.wiggle, in_percent=self.in_percent)
        return found[self.kind], found[self.kind].within(self.low, self.high)

    def curve(self, x: np.ndarray) -> np.ndarray:
        return smoothed(x[self.channel], self.smoothing)

    def window(self, length: int) -> tuple[int, int]:
        """The steps in which events count, from the first up to, but not including, the second."""
        bounds = np.array([self.low[TIME], self.high[TIME]])
        low, high = np.clip(bounds * length / 100 - 0.5 if self.in_percent else bounds, -1, length)
        return math.floor(low) + 1, math.ceil(high)

    def _sort(self, data: Dataset, case: int) -> str:
        phrases = _TREND_PHRASES if self.kind in TRENDS else _EXTREME_PHRASES
        first, *rest = (
            phrase.format(text) if (text := self._range(measure, data)) else ""
            for measure, phrase in phrases.items()
        )
        opening = f"{first} {self._when(data, case)}".strip()
        view = [f"smoothed over {self.smoothing} steps"] * (self.smoothing > 1)
        if self.wiggle:
            view.append(f"ignoring wiggles up to {threshold(self.wiggle, data, self.channel)}")
        aside = f" ({', '.join(view)})" if view else ""
        return (", ".join(filter(None, [opening, *rest])) + aside).strip()

    def _range(self, measure: int, data: Dataset) -> str:
        low, high = self.low[measure], self.high[measure]
        if np.isinf([low, high]).all():
            return ""
        if measure in (DURATION, WIDTH):
            if np.isinf(high):
                return f"at least {counted(int(low) + 1, 'step')}"
            start = "at most " if np.isinf(low) else f"{low + 1:.0f} to " * bool(high - low > 2)
            return start + counted(int(high) - 1, "step")
        over, under = ("above", "below") if measure == LEVEL else ("over", "under")
        if np.isinf(high):
            return f"{over} {threshold(low, data, self.channel)}"
        start = under if np.isinf(low) else f"between {threshold(low)} and"
        return f"{start} {threshold(high, data, self.channel)}"

    def _when(self, data: Dataset, case: int) -> str:
        low, high = self.low[TIME], self.high[TIME]
        if np.isinf([low, high]).all():
            return ""
        centred = "centred " * (self.kind in TRENDS)
        if self.in_percent:
            return f"{centred}at {max(low, 0):.0f}% to {min(high, 100):.0f}% of the way through"
        start, stop = self.window(data.X[case].shape[-1])
        if start >= stop:
            return f"{centred}after step {math.floor(low)}"
        return f"{centred}{'at' if stop - start == 1 else 'in'} {span(data, case, start, stop)}"

    def draw_range(self, ax: "Axes", data: Dataset, case: int) -> None:
        from whenwhy.explanations import drawing

        edges = drawing.cell_edges(drawing.time_axis(data, case))
        left, right = edges[np.minimum(self.window(len(edges) - 1), len(edges) - 1)]
        if np.isfinite([self.low[TIME], self.high[TIME]]).any():
            ax.axvspan(left, right, color=drawing.HIGHLIGHT, linewidth=0, zorder=0)
        for level in filter(math.isfinite, (self.low[LEVEL], self.high[LEVEL])):
            ax.plot([left, right], [level, level], "--", color=drawing.INK, linewidth=0.9)


@dataclass(frozen=True, eq=False, kw_only=True)
class EventsInCluster(EventCount):
    """Counts the events nearest to one of the `centres`, which are in the data's own units.

    `shapes.events.find_primitives` defines the measures and `shortest`.
    """

    centres: np.ndarray
    scale: np.ndarray
    cluster: int
    shortest: int = 1

    def events(self, X: Cases) -> tuple[Events, np.ndarray]:
        events = find_primitives(curves_of(X, self.channel), self.shortest)[self.kind]
        return events, nearest_centre(events, self.centres, self.scale) == self.cluster

    def _centre_steps(self, data: Dataset, case: int) -> tuple[int, int]:
        centre = self.centres[self.cluster]
        ends = [centre[0], centre[0] + (centre[1] if self.kind in TRENDS else 0)]
        first, last = np.minimum(np.round(ends), data.X[case].shape[-1] - 1)
        return int(first), int(last)

    def _sort(self, data: Dataset, case: int) -> str:
        first, last = self._centre_steps(data, case)
        level = quantity(data, case, self.channel, self.centres[self.cluster, -1])
        return f"near {span(data, case, first, last + 1)} at a level of about {level}"

    def draw_range(self, ax: "Axes", data: Dataset, case: int) -> None:
        from whenwhy.explanations import drawing

        times = drawing.time_axis(data, case)[list(self._centre_steps(data, case))]
        level = self.centres[self.cluster, -1]
        ax.plot(times, [level, level], "-+", color=drawing.INK, markersize=11, zorder=4.5)
