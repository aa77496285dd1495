"""Candidate conditions: events of one kind, counted within ranges of time and size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.data.series import Cases, lengths_of
from whenwhy.explanations.conditions import rounded
from whenwhy.explanations.event_conditions import EventsInRange, curves_of
from whenwhy.progress import heartbeat
from whenwhy.shapes.events import (
    DURATION,
    EXTREMES,
    MEASURES,
    SIZE,
    TIME,
    TRENDS,
    WIDTH,
    Curves,
    Events,
    find_events,
)

_MOST_SMOOTHINGS = 5
# In standard deviations of a typical series. Anything under the first could hardly be seen.
_WIGGLES = (0.05, 0.3, 1)
_LEAST_VISIBLE = 0.15
_MOST_MEASURES = 2
# Rises and falls in one series. Many channels share the second number, which bounds the memory.
_MOST_EVENTS, _MOST_EVENTS_IN_ALL, _ENOUGH_EVENTS = 500, 4000, 50
_LOW, _HIGH = 0, 1
_UNBOUNDED = np.array([[-np.inf], [np.inf]])


@dataclass(frozen=True)
class Candidates:
    """For each candidate, the position of its table, and `(2, measures)` bounds."""

    tables: np.ndarray
    bounds: np.ndarray

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(self.tables[chosen], self.bounds[chosen])

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(
            np.append(self.tables, other.tables), np.vstack([self.bounds, other.bounds])
        )


@dataclass(frozen=True)
class _Table:
    """The events of one kind in one view of one channel.

    Attributes:
        parts: one for each direction, shared with the tables of that direction alone.
        percentiles: `(measures, 101)`, from which bounds are drawn.
        least_visible: the smallest size that a condition may single out.
    """

    channel: int
    kind: str
    smoothing: int
    wiggle: float
    parts: list[Events]
    percentiles: np.ndarray
    least_visible: float


class EventTables:
    """The events of some series at several scales, and candidates drawn from them."""

    def __init__(self, X: Cases, rng: Rng) -> None:
        lengths = lengths_of(X)
        self._rng, self._n_series = rng, len(X)
        self._in_percent = bool(np.ptp(lengths))
        self._end = 100 if self._in_percent else int(lengths[0])
        self._most_events = np.clip(_MOST_EVENTS_IN_ALL / len(X[0]), _ENOUGH_EVENTS, _MOST_EVENTS)
        self._tables = [
            table
            for channel, deviation in enumerate(_typical_deviations(X))
            for smoothing in _smoothings(int(np.median(lengths)))
            for table in self._found(curves_of(X, channel), channel, smoothing, deviation)
        ]
        shape = (len(self._tables), len(MEASURES), 101)
        self._percentiles = np.reshape([table.percentiles for table in self._tables], shape)
        self._spreads = self._percentiles[..., 99] - self._percentiles[..., 1]

    def _found(
        self, curves: Curves, channel: int, smoothing: int, deviation: float
    ) -> Iterator[_Table]:
        for wiggle in _wiggles(curves, smoothing, deviation, self._most_events):
            found = find_events(curves, smoothing, wiggle, in_percent=self._in_percent)
            lean = {kind: replace(events, steps=np.empty(0)) for kind, events in found.items()}
            for up, down, either in (TRENDS, EXTREMES):
                for kind, parts in ((up, [up]), (down, [down]), (either, [up, down])):
                    if len(found[kind]):
                        yield _Table(
                            channel,
                            kind,
                            smoothing,
                            wiggle,
                            [lean[part] for part in parts],
                            _percentiles(found[kind], self._rng),
                            _LEAST_VISIBLE * deviation,
                        )
            heartbeat()

    def random(self, n: int, good: Candidates | None = None) -> Candidates:
        """New ones. Given `good` ones, half come from their channels."""
        rng, n = self._rng, n if self._tables else 0
        tables = rng.integers(len(self._tables) or 1, size=n)
        if good is not None:
            channels = np.array([table.channel for table in self._tables])
            chosen = rng.choice(channels[good.tables], n // 2)
            tables[: n // 2] = rng.integers(*np.searchsorted(channels, [chosen, chosen + 1]))
        fresh = Candidates(tables, np.tile(_UNBOUNDED, (n, 1, len(MEASURES))))
        width = self._end * 30.0 ** -rng.random(n)
        window = rng.uniform(0, self._end, (n, 1)) + np.outer(width, [-0.5, 0.5])
        fresh.bounds[:, :, TIME] = np.where(rng.random((n, 1)) < 0.7, window, _UNBOUNDED.T)
        for chance in (1, 0.5):
            self._draw_bound(fresh, np.flatnonzero(rng.random(n) < chance))
        return self._tidied(fresh)

    def near(self, parents: Candidates, n: int) -> Candidates:
        """Variations: bounds moved, one added or dropped, or the curve seen at another scale."""
        rng = self._rng
        varied = parents[rng.integers(len(parents), size=n)]
        bounds, change = varied.bounds, rng.random(n)
        reach = self._spreads[varied.tables][:, None] * 0.2 * 20.0 ** -rng.random(bounds.shape)
        bounds += reach * rng.normal(size=bounds.shape) * (rng.random(bounds.shape) < 0.5)
        self._draw_bound(varied, np.flatnonzero(change < 0.25))
        topics = np.array([f"{table.channel} {table.kind}" for table in self._tables])
        for i in np.flatnonzero(change > 0.85):
            varied.tables[i] = rng.choice(np.flatnonzero(topics == topics[varied.tables[i]]))
        varied.bounds[:] = np.where(rng.random(bounds.shape) < 0.08, _UNBOUNDED, bounds)
        return self._tidied(varied)

    def counts(self, candidates: Candidates) -> np.ndarray:
        """`(series, candidates)`."""
        counts = np.empty((len(candidates), self._n_series), np.uint8)
        order = np.argsort(candidates.tables)
        tables, firsts = np.unique(candidates.tables[order], return_index=True)
        for table, own in zip(tables, np.split(order, firsts)[1:], strict=True):
            low, high = candidates.bounds[own].swapaxes(0, 1)
            total = sum(part.count_within(low, high) for part in self._tables[table].parts)
            counts[own] = np.minimum(total, np.iinfo(counts.dtype).max)
        return np.ascontiguousarray(counts.T)

    def wordiness(self, candidates: Candidates) -> np.ndarray:
        """From 0 to 1: how much a reader must keep in mind to check each candidate."""
        is_smoothed = np.array([table.smoothing > 1 for table in self._tables])
        limits = np.isfinite(candidates.bounds[..., 1:]).sum(axis=(1, 2))
        return (is_smoothed[candidates.tables] + limits) / (1 + 2 * _MOST_MEASURES)

    def condition(self, candidates: Candidates, position: int, least: int) -> EventsInRange:
        table, (low, high) = self._tables[candidates.tables[position]], candidates.bounds[position]
        return EventsInRange(
            channel=table.channel,
            kind=table.kind,
            least=least,
            low=low,
            high=high,
            smoothing=table.smoothing,
            wiggle=table.wiggle,
            in_percent=self._in_percent,
        )

    def _draw_bound(self, candidates: Candidates, chosen: np.ndarray) -> None:
        """Half by rank and half by value, since the rare large events often tell most."""
        rng, n = self._rng, len(chosen)
        measure, side = rng.integers(len(MEASURES), size=n), rng.integers(2, size=n)
        typical = self._percentiles[candidates.tables[chosen], measure]
        by_rank = typical[np.arange(n), rng.integers(1, 100, n)]
        by_value = rng.uniform(typical[:, 0], typical[:, -1])
        candidates.bounds[chosen, side, measure] = np.where(rng.random(n) < 0.5, by_rank, by_value)

    def _tidied(self, candidates: Candidates) -> Candidates:
        """Bounds as round as they will be printed, and only those that a reader can check."""
        extremes = self._percentiles[..., [0, -1]][candidates.tables]
        spreads = self._spreads[candidates.tables][:, None]
        bounds = rounded(candidates.bounds, spreads)
        bounds[..., [DURATION, WIDTH]] = np.round(candidates.bounds[..., [DURATION, WIDTH]])
        between_steps = 0 if self._in_percent else 0.5
        bounds[..., TIME] = np.round(candidates.bounds[..., TIME] - between_steps) + between_steps
        least, most = extremes[..., 0], extremes[..., 1]
        # A window that all but reaches an end is simpler if it does.
        least[:, TIME], most[:, TIME] = 0.03 * self._end, 0.97 * self._end - 1
        is_idle = np.stack([bounds[:, _LOW] < least, bounds[:, _HIGH] > most], axis=1)
        bounds = np.where(is_idle | (least == most)[:, None], _UNBOUNDED, bounds)
        is_short = np.isfinite(bounds[..., 1:]).any(axis=1).sum(axis=1) <= _MOST_MEASURES
        is_possible = (bounds[:, _LOW] < bounds[:, _HIGH]).all(axis=1)
        least_visible = np.array([table.least_visible for table in self._tables])
        is_visible = bounds[:, _HIGH, SIZE] >= least_visible[candidates.tables]
        return Candidates(candidates.tables, bounds)[is_short & is_possible & is_visible]


def _typical_deviations(X: Cases) -> np.ndarray:
    """For each channel, the median series'; or the mean, where most series are flat."""
    deviations = np.array([x.std(axis=1) for x in X[:500]])
    median, mean = np.median(deviations, axis=0), deviations.mean(axis=0)
    return np.where(median > mean / 1000, median, mean)


def _smoothings(length: int) -> list[int]:
    """1, 3, 5, 9, 17 and so on, up to an eighth of the series; fewer between if there are many."""
    doublings = max(1, int(np.log2(length / 8)))
    powers = np.unique(np.linspace(1, doublings, _MOST_SMOOTHINGS).round())
    return [1, *(2 ** int(power) + 1 for power in powers)]


def _wiggles(curves: Curves, smoothing: int, deviation: float, most: float) -> list[float]:
    """Round ones, raised where a long series would have more events than anyone could count."""
    least, some = _WIGGLES[0] * deviation, curves[:: math.ceil(len(curves) / 8)]
    while least and len(find_events(some, smoothing, least)[TRENDS[-1]]) > most * len(some):
        least *= 1.5
    return sorted({float(f"{max(least, share * deviation):.1g}") for share in _WIGGLES})


def _percentiles(events: Events, rng: Rng) -> np.ndarray:
    some = events.measures[:, rng.integers(len(events), size=2001)]
    percentiles = np.sort(some, axis=1)[:, ::20]
    percentiles[:, 0], percentiles[:, -1] = events.measures.min(axis=1), events.measures.max(axis=1)
    return percentiles.astype(np.float64)
