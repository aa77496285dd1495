"""ELIS (Fang, 2018): PAA words that cover one class give the shapelets' starts and their number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from whenwhy.models.patterns.base import LONGEST
from whenwhy.models.patterns.covering import CoveringShapelets, Word, greedy_cover, sole_classes
from whenwhy.progress import heartbeat
from whenwhy.shapes.matching import best_matches
from whenwhy.shapes.strip import Strip
from whenwhy.shapes.substrings import as_flags, holders_of, sizes

_BINS = 10
_SEGMENTS = (2, 5, 10, 20, 50)
_DEPTHS = range(1, 6)
_SHORTLIST = 50


@dataclass(eq=False, repr=False, kw_only=True)
class ELIS(CoveringShapelets):
    """Staircases over ten equal bins that cover one class, refined as learned shapelets.

    Paper: Fang, 2018. The paper itself could not be consulted; ours follows the authors'
    `House1993/ELIS` code.

    Differences: near-duplicate words are skipped, not merged. A series counts as wrongly covered at
    depth p if it comes within one bin of p of the chosen staircases. Each class's logistic model
    reads the shapelets of all classes, since a class may be marked only by what it lacks. It trains
    with Adam, under a head that reads standardised features.
    """

    def _discover(self, strip: Strip, targets: np.ndarray) -> list[list[Word]]:
        steps = min(int(np.median(strip.lengths)), LONGEST)
        unit, widths = 10 * math.ceil(steps / 200), np.ptp(strip.values, axis=1) / _BINS
        words = [
            word
            for channel in np.flatnonzero(widths)
            for length in range(unit, steps + 1, unit)
            for segments in _SEGMENTS
            if length % segments == 0
            for word in _pure_words(strip, targets, channel, length, segments)
        ]
        words.sort(key=lambda word: (-word.covers.sum(), len(word.letters), len(word.values)))
        classes = (targets == target for target in range(targets.max() + 1))
        return [self._cover(strip, words, is_own, widths) for is_own in classes]

    def _cover(
        self, strip: Strip, words: list[Word], is_own: np.ndarray, widths: np.ndarray
    ) -> list[Word]:
        """Each case is covered `depth` times, at the depth that takes in the fewest other cases."""

        def wrongly_covered(depth: int) -> int:
            hits = np.zeros(len(strip))
            for word in covers[depth]:
                shape = word.values[None]
                distances = best_matches(strip, word.channel, shape, normalise=False)[0][:, 0]
                hits += distances <= widths[word.channel]
            return np.sum(~is_own & (hits >= min(depth, len(covers[depth]))))

        alike, most = partial(_are_near_duplicates, widths), self.most_per_class
        covers = {depth: greedy_cover(words, depth * is_own, alike, most) for depth in _DEPTHS}
        return covers[min(covers, key=wrongly_covered)]


def _pure_words(
    strip: Strip, targets: np.ndarray, channel: int, length: int, segments: int
) -> Iterator[Word]:
    """The words of one size that cover a single class; for each class, those that cover most."""
    heartbeat()
    x, size = strip.values[channel], length // segments
    low, width, starts = x.min(), np.ptp(x) / _BINS, strip.window_starts(length)
    totals, squares = (np.cumulative_sum(part, include_initial=True) for part in (x, x**2))
    means = (totals[size:] - totals[:-size]) / size
    bins = np.clip((means - low) // width, 0, _BINS - 1).astype(np.int8)
    centres = low + (bins + 0.5) * width
    errors = (squares[size:] - squares[:-size]) / size - means**2 + (means - centres) ** 2
    cells = starts[:, None] + size * np.arange(segments)
    cells = cells[errors[cells].mean(axis=1) <= width**2]
    # A word's code is linear in its letters, so that a neighbour's code is one addition away.
    factors = np.random.default_rng(0).integers(2**63, size=segments)
    codes, firsts, numbers = np.unique(bins[cells] @ factors, True, True)
    holders = holders_of(numbers, strip.owners[cells[:, 0]], len(codes), len(strip))
    covers, index = holders.copy(), pd.Index(codes)
    for factor in factors:
        above = index.get_indexer(pd.Index(codes + factor))
        below = np.flatnonzero(above >= 0)
        covers[below] |= holders[above[below]]
        covers[above[below]] |= holders[below]
    ranking = np.argsort(-sizes(covers), kind="stable")
    classes = sole_classes(covers, targets)[ranking]
    for target in range(targets.max() + 1):
        for word in ranking[classes == target][:_SHORTLIST]:
            own = cells[firsts[word]]
            staircase, covered = np.repeat(centres[own], size), as_flags(covers[word], len(strip))
            yield Word(channel, bins[own], covered, staircase, own[0])


def _are_near_duplicates(widths: np.ndarray, one: Word, other: Word) -> bool:
    if one.channel != other.channel or len(one.values) != len(other.values):
        return False
    return np.sqrt(np.square(one.values - other.values).mean()) < widths[one.channel] / 2
