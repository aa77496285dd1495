"""Events: the rises, falls, peaks and troughs of one channel, and counting them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whenwhy.compiling import kernel

TRENDS = ("rise", "fall", "rise or fall")
EXTREMES = ("peak", "trough", "peak or trough")
MEASURES = ("time", "level", "size", "duration", "slope", "width")
TIME, LEVEL, SIZE, DURATION, SLOPE, WIDTH = range(len(MEASURES))

# One channel of several series: `(cases, time)`, or a list where lengths differ.
Curves = np.ndarray | Sequence[np.ndarray]


@dataclass(frozen=True)
class Events:
    """Events of one kind. Those of series `i` are columns `offsets[i]` to `offsets[i + 1]`.

    Attributes:
        measures: one row for each measure.
        steps: three rows: the step where each event begins, is marked, and ends.
    """

    measures: np.ndarray
    steps: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return self.measures.shape[1]

    @classmethod
    def of(cls, measures: np.ndarray, steps: np.ndarray, series: np.ndarray, n: int) -> "Events":
        return cls(measures, steps, np.searchsorted(series, np.arange(n + 1)))

    def only(self, is_chosen: np.ndarray) -> "Events":
        chosen = np.flatnonzero(is_chosen)
        measures, steps = self.measures.take(chosen, axis=1), self.steps.take(chosen, axis=1)
        return Events(measures, steps, np.searchsorted(chosen, self.offsets))

    def count(self, is_chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen events each series has."""
        return np.diff(np.searchsorted(np.flatnonzero(is_chosen), self.offsets))

    def within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Which events have every measure strictly between its bounds."""
        low, high = (np.asarray(bound, np.float32)[:, None] for bound in (low, high))
        return np.all((self.measures > low) & (self.measures < high), axis=0)

    def count_within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """`count(within(low, high))` for each row of bounds."""
        counts = np.empty((len(low), len(self.offsets) - 1), np.int32)
        low, high = (np.ascontiguousarray(bound, np.float32) for bound in (low, high))
        _count_within(self.measures, self.offsets, low, high, counts, np.empty(len(self), np.uint8))
        return counts


def smoothed(curves: np.ndarray, width: int) -> np.ndarray:
    """A moving average of an odd `width`, with the end values repeated."""
    from scipy.ndimage import uniform_filter1d

    return uniform_filter1d(curves.astype(np.float64), width, mode="nearest").astype(np.float32)


def find_events(
    curves: Curves, smoothing: int = 1, wiggle: float = 0, *, in_percent: bool = False
) -> dict[str, Events]:
    """The events of the smoothed curves, by kind. A reversal of `wiggle` or less is ignored.

    | Measure | Rise or fall | Peak or trough |
    |---|---|---|
    | time | where it passes half its size | its tip |
    | level | where it ends | its tip |
    | size | its change | the smaller change of its two sides |
    | duration | its steps | the steps of its two sides |
    | slope | its largest change in one step | 0 |
    | width | 0 | its steps beyond half its size |

    Args:
        in_percent: give time as a percentage of each series' length.
    """
    lengths = np.array([len(curve) for curve in curves])
    if isinstance(curves, np.ndarray):
        values = smoothed(curves, smoothing).ravel()
    else:
        values = np.concatenate([smoothed(curve, smoothing) for curve in curves])
    edges = np.append(0, np.cumsum(lengths))
    legs = np.empty((len(values), 3), np.int64)
    series, first, last = legs[: _find_legs(values, edges, float(wiggle), legs)].T.copy()
    is_rise = values[last] > values[first]
    found = {}
    for (upward, downward, either), measure, leg in (
        (TRENDS, _measure_trends, np.arange(len(series))),
        (EXTREMES, _measure_extremes, np.flatnonzero(series[1:] == series[:-1])),
    ):
        measures = np.zeros((len(MEASURES), len(leg)), np.float32)
        steps = np.empty((3, len(leg)), np.int32)
        measure(values, first, last, leg, measures, steps)
        steps -= edges[series[leg]]
        measures[TIME] = 100 * (steps[1] + 0.5) / lengths[series[leg]] if in_percent else steps[1]
        both = found[either] = Events.of(measures, steps, series[leg], len(lengths))
        found[upward], found[downward] = both.only(is_rise[leg]), both.only(~is_rise[leg])
    return found


def find_primitives(curves: Curves, shortest: int = 1) -> dict[str, Events]:
    """Events as Mekonnen et al. (2024) define them, by kind.

    A rise or fall has its first step, number of steps and mean; flat steps neither end nor
    lengthen it. A peak or trough has its step and value; a plateau is neither.

    Args:
        shortest: trends of fewer steps are dropped, unless they end the series.
    """
    lengths = np.array([len(curve) for curve in curves])
    values, series = np.concatenate(list(curves)), np.repeat(np.arange(len(lengths)), lengths)
    step = np.arange(len(values)) - (np.cumsum(lengths) - lengths)[series]
    arriving = np.sign(np.diff(values, prepend=0)) * (step > 0)
    moves = np.flatnonzero(arriving)
    begins = np.diff(arriving[moves] + 4 * series[moves].astype(float), prepend=np.inf) != 0
    first, last = moves[begins], moves[np.roll(begins, -1)]
    run = np.cumsum(begins) - 1
    duration = np.bincount(run)
    trends = np.stack([step[first], duration, np.bincount(run, values[moves]) / duration])
    extents = np.stack([step[first] - 1, step[(first + last) // 2], step[last]])
    is_kept = (duration >= shortest) | (np.diff(series[first], append=-1) != 0)
    found = {}
    for trend, extreme, sign in (("rise", "peak", 1), ("fall", "trough", -1)):
        own = is_kept & (arriving[first] == sign)
        found[trend] = Events.of(trends[:, own], extents[:, own], series[first[own]], len(lengths))
        tips = np.flatnonzero((arriving[:-1] == sign) & (arriving[1:] == -sign))
        measures = np.stack([step[tips], values[tips]])
        found[extreme] = Events.of(
            measures, np.tile(step[tips], (3, 1)), series[tips], len(lengths)
        )
    return found


def nearest_centre(events: Events, centres: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Each event's cluster, with every measure divided by its `scale`."""
    from scipy.cluster.vq import vq

    if not len(events):
        return np.zeros(0, np.intp)
    return vq(events.measures.T / scale, centres / scale, check_finite=False)[0]


@kernel
def _find_legs(values: np.ndarray, edges: np.ndarray, wiggle: float, legs: np.ndarray) -> int:
    """Fills `legs` with the series, first and last position of each rise and fall."""
    n = 0
    for series in range(len(edges) - 1):
        # The extremes since the last turn. A leg leaves a plateau at its far end.
        top = bottom = leaves_top = leaves_bottom = edges[series]
        direction = 0
        for i in range(edges[series] + 1, edges[series + 1]):
            value = values[i]
            if value >= values[top]:
                top, leaves_top = i if value > values[top] else top, i
            if value <= values[bottom]:
                bottom, leaves_bottom = i if value < values[bottom] else bottom, i
            if direction <= 0 and value - values[bottom] > wiggle:
                legs[n, 0], legs[n, 1] = series, leaves_bottom
                direction, top, leaves_top, n = 1, i, i, n + 1
            elif direction >= 0 and values[top] - value > wiggle:
                legs[n, 0], legs[n, 1] = series, leaves_top
                direction, bottom, leaves_bottom, n = -1, i, i, n + 1
            if direction:
                legs[n - 1, 2] = top if direction > 0 else bottom
    return n


@kernel
def _measure_trends(
    values: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    legs: np.ndarray,
    measures: np.ndarray,
    steps: np.ndarray,
) -> None:
    for event in range(len(legs)):
        start, end = first[legs[event]], last[legs[event]]
        sign = 1.0 if values[end] > values[start] else -1.0
        size = sign * (values[end] - values[start])
        half_way, steepest = end, 0.0
        for i in range(end, start, -1):
            steepest = max(steepest, sign * (values[i] - values[i - 1]))
            if sign * (values[i] - values[start]) >= size / 2:
                half_way = i
        steps[0, event], steps[1, event], steps[2, event] = start, half_way, end
        measures[LEVEL, event], measures[SIZE, event] = values[end], size
        measures[DURATION, event], measures[SLOPE, event] = end - start, steepest


@kernel
def _measure_extremes(
    values: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    legs: np.ndarray,
    measures: np.ndarray,
    steps: np.ndarray,
) -> None:
    for event in range(len(legs)):
        leg = legs[event]
        start, end, tip = last[leg], first[leg + 1], values[last[leg]]
        middle = (start + end) // 2
        steps[1, event] = middle if values[middle] == tip else start
        size = min(abs(tip - values[first[leg]]), abs(tip - values[last[leg + 1]]))
        while abs(tip - values[start - 1]) < size / 2:
            start -= 1
        while abs(tip - values[end + 1]) < size / 2:
            end += 1
        steps[0, event], steps[2, event] = start, end
        measures[LEVEL, event], measures[SIZE, event] = tip, size
        measures[DURATION, event] = last[leg + 1] - first[leg]
        measures[WIDTH, event] = end - start + 1


@kernel
def _count_within(
    measures: np.ndarray,
    offsets: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    counts: np.ndarray,
    inside: np.ndarray,
) -> None:
    for box in range(len(low)):
        for event in range(len(inside)):
            inside[event] = 1
        for measure in range(len(measures)):
            least, most, values = low[box, measure], high[box, measure], measures[measure]
            if least > -np.inf or most < np.inf:
                for event in range(len(inside)):
                    inside[event] &= (values[event] > least) & (values[event] < most)
        for series in range(len(offsets) - 1):
            total = 0
            # Unsigned, so that Numba need not check for negative indices.
            for position in range(np.uint64(offsets[series]), np.uint64(offsets[series + 1])):
                total += inside[position]
            counts[box, series] = total
