"""Shapelets cut from training series, and how well the distance from each one splits the cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from whenwhy.models.options import Lengths
from whenwhy.models.patterns.base import LONGEST, PatternClassifier, Training
from whenwhy.progress import heartbeat
from whenwhy.shapes.matching import best_matches
from whenwhy.shapes.strip import Strip, paint
from whenwhy.storage import Storable

_LENGTHS = 16
_DISTANCES_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Cutting(Storable):
    """A stretch of one channel of a training case, in standardised units."""

    case: int
    channel: int
    start: int
    values: np.ndarray

    @property
    def stop(self) -> int:
        return self.start + len(self.values)

    @property
    def place(self) -> dict[str, int]:
        """As `Training.pattern` takes it."""
        return {"case": self.case, "channel": self.channel, "start": self.start, "stop": self.stop}

    def overlaps(self, other: "Cutting") -> bool:
        is_same_curve = (self.case, self.channel) == (other.case, other.channel)
        return is_same_curve and self.start < other.stop and other.start < self.stop


@dataclass(eq=False, repr=False, kw_only=True)
class CuttingClassifier(PatternClassifier):
    """Draws stretches of the training series, matches them and ranks them.

    Args:
        candidates: how many stretches are drawn in one search. A tree searches afresh at each node.
        lengths: of the candidates; by default 16 lengths, from 3 steps to the whole series or 512.
        normalise: compare shapes alone, by standardising each shapelet and window. `False` lets
            level and height count.
    """

    candidates: int = 1000
    lengths: Lengths | None = None
    normalise: bool = True

    def _sample(self, training: Training, cases: np.ndarray, rng: Any) -> list[Cutting]:
        """Random stretches of `cases`, as many from each class."""
        strip, longest = training.strip, min(training.usual_length, LONGEST)
        usual = np.rint(np.linspace(min(3, longest) ** 0.5, longest**0.5, _LENGTHS) ** 2)
        odds = 1 / np.bincount(training.targets[cases])[training.targets[cases]]
        sources = rng.choice(cases, self.candidates, p=odds / odds.sum())
        room = strip.lengths[sources]
        lengths = np.minimum(rng.choice(self.lengths or usual, len(sources)), room).astype(int)
        channels = rng.integers(len(strip.values), size=len(sources))
        drawn = np.column_stack([sources, channels, rng.integers(room - lengths + 1), lengths])
        return [
            Cutting(case, channel, start, strip[case][channel, start : start + length])
            for case, channel, start, length in np.unique(drawn, axis=0).tolist()
        ]

    def _matches(self, strip: Strip, cuttings: Sequence[Cutting]) -> tuple[np.ndarray, np.ndarray]:
        """`(cases, cuttings)` distances, and the steps where the best matches begin."""
        distances = np.empty((len(strip), len(cuttings)))
        starts, alike = np.empty(distances.shape, dtype=np.int64), defaultdict(list)
        for column, cutting in enumerate(cuttings):
            alike[cutting.channel, len(cutting.values)].append(column)
        for (channel, _), columns in alike.items():
            shapes = np.array([cuttings[column].values for column in columns])
            found = best_matches(strip, channel, shapes, normalise=self.normalise)
            distances[:, columns], starts[:, columns] = found
            heartbeat()
        return distances, starts

    def _ranked(
        self, strip: Strip, cuttings: list[Cutting], labels: np.ndarray
    ) -> list[tuple[Cutting, float, float]]:
        """Each cutting with its gain and threshold, best first; ties go to the wider separation."""
        cuttings = sorted(cuttings, key=lambda cutting: (len(cutting.values), cutting.channel))
        size = max(64, _DISTANCES_AT_ONCE // len(strip))
        groups = (cuttings[first : first + size] for first in range(0, len(cuttings), size))
        splits = [best_splits(self._matches(strip, group)[0].T, labels) for group in groups]
        gains, thresholds, gaps = np.concatenate(splits, axis=1)
        order = np.lexsort((-gaps, -gains.round(9)))
        return [(cuttings[i], gains[i], thresholds[i]) for i in order]

    def _paint_matches(
        self, strip: Strip, cuttings: Sequence[Cutting], amounts: np.ndarray
    ) -> np.ndarray:
        maps, starts = np.zeros(strip.values.shape), self._matches(strip, cuttings)[1]
        for cutting, offsets, own in zip(cuttings, starts.T, amounts.T, strict=True):
            firsts = strip.bounds[:-1] + offsets
            stops = np.minimum(firsts + len(cutting.values), strip.bounds[1:])
            paint(maps[cutting.channel], firsts, stops, own.copy())
        return maps


def best_splits(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row of distances: the most information that a threshold gains, in bits; that
    threshold; and how far apart the two sides' means lie."""
    rows, count = np.arange(len(distances)), len(labels)
    order = np.argsort(distances, axis=1)
    ranked, near = np.take_along_axis(distances, order, axis=1), np.arange(1, count)
    bits = xlogy(np.arange(count + 1), np.arange(count + 1)) / np.log(2)
    totals = np.bincount(labels)
    gains = np.tile(
        bits[count] - bits[totals].sum() - bits[near] - bits[count - near], (len(rows), 1)
    )
    for label in np.flatnonzero(totals):
        inside = np.cumsum((labels == label)[order[:, :-1]], axis=1)
        gains += (bits[: totals[label] + 1] + bits[totals[label] :: -1])[inside]
    gains[np.diff(ranked, axis=1) < 1e-6] = 0  # no threshold lies between equal distances
    cut = gains.argmax(axis=1)
    below = np.cumsum(ranked, axis=1)[rows, cut]
    gaps = (ranked.sum(axis=1) - below) / (count - near[cut]) - below / near[cut]
    return np.stack(
        [gains[rows, cut] / count, (ranked[rows, cut] + ranked[rows, cut + 1]) / 2, gaps]
    )
