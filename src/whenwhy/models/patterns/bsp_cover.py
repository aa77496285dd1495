"""BSPCover (Li, 2020): SAX substrings, pruned by likeness across classes, that cover each class."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from whenwhy.compiling import kernel
from whenwhy.data.series import resample
from whenwhy.models.patterns.base import LONGEST
from whenwhy.models.patterns.covering import (
    MIXED,
    CoveringShapelets,
    Word,
    greedy_cover,
    sole_classes,
)
from whenwhy.progress import heartbeat
from whenwhy.shapes.sax import block_means, gaussian_cuts
from whenwhy.shapes.strip import Strip
from whenwhy.shapes.substrings import as_flags, holders_of, sizes

_ALPHABET, _BLOCK = 5, 4
_MULTIPLES = range(1, 5)
# Of one channel and size, only so many words are set against all, so that time stays linear.
_MOST_RATED = 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class BSPCover(CoveringShapelets):
    """SAX substrings that cover one class, refined as learned shapelets.

    A substring is pruned where another class has a similar one.

    Paper: Li, 2020. The paper itself could not be consulted; ours follows its abstract and the code
    in `theredlee/JMLToolkit_Shapelet_Univariate`.

    Differences: it uses exact sets in place of Bloom filters. Each class's logistic model reads the
    shapelets of all classes, since a class may be marked only by what it lacks. It trains with
    Adam, under a head that reads standardised features.

    Args:
        rounds: how many times each class is covered, each time with fresh words.
    """

    rounds: int = 1

    def _discover(self, strip: Strip, targets: np.ndarray) -> list[list[Word]]:
        steps = min(int(np.median(strip.lengths)), LONGEST)
        block = min(_BLOCK, math.ceil(steps / 24))
        unit = max(2, round(steps / block / 8))
        rated = [
            entry
            for channel in range(len(strip.values))
            for multiple in _MULTIPLES
            for entry in _survivors(strip, targets, channel, block, unit, multiple * unit)
        ]
        rated.sort(key=lambda entry: (-entry[0].covers.sum(), -entry[1]))
        words = [word for word, _ in rated]
        return [self._cover(words, targets == target, unit) for target in range(targets.max() + 1)]

    def _cover(self, words: list[Word], is_own: np.ndarray, unit: int) -> list[Word]:
        def is_fresh(word: Word) -> bool:
            size = (word.channel, len(word.letters))
            rivals = (old for old in taken if (old.channel, len(old.letters)) == size)
            return not any(are_similar(word.letters, old.letters, unit) for old in rivals)

        taken: list[Word] = []
        for _ in range(self.rounds):
            room = self.most_per_class - len(taken)
            taken += greedy_cover(filter(is_fresh, words), 1 * is_own, lambda *_: False, room)
        return taken


def _survivors(
    strip: Strip, targets: np.ndarray, channel: int, block: int, unit: int, letters: int
) -> Iterator[tuple[Word, int]]:
    """Words of one class that resemble none of another, each with its number of look-alikes."""
    heartbeat()
    short = Strip.of(block_means(x[[channel]], block) for x in strip.split(strip.values))
    spelled = np.digitize(short.values[0], gaussian_cuts(_ALPHABET)).astype(np.int8)
    starts = short.window_starts(letters)
    rows, cases = spelled[starts[:, None] + np.arange(letters)], short.owners[starts]
    numbers, distinct = pd.factorize(np.array([row.tobytes() for row in rows], dtype=object))
    firsts = np.unique(numbers, return_index=True)[1]
    holders = holders_of(numbers, cases, len(distinct), len(strip))
    classes = sole_classes(holders, targets)
    pure = np.flatnonzero(classes != MIXED)
    pure = pure[np.argsort(-sizes(holders[pure]), kind="stable")]
    allies, foes = _look_alikes(rows[firsts[pure]], classes[pure], unit, _MOST_RATED)
    levels = gaussian_cuts(2 * _ALPHABET)[::2]  # the median of each letter
    for word, count in zip(pure[:_MOST_RATED][foes == 0], allies[foes == 0], strict=True):
        row, case = rows[firsts[word]], cases[firsts[word]]
        step = strip.bounds[case] + block * (starts[firsts[word]] - short.bounds[case])
        values = resample(levels[row], letters * block)
        yield Word(channel, row, as_flags(holders[word], len(strip)), values, step), count


@kernel
def _look_alikes(rows: np.ndarray, classes: np.ndarray, unit: int, most: int) -> np.ndarray:
    """How many similar words each of the first `most` has in its own class, and in the others."""
    counts = np.zeros((2, len(rows)), dtype=np.int64)
    for one in range(len(rows)):
        for other in range(min(one, most)):
            if are_similar(rows[one], rows[other], unit):
                is_foe = int(classes[one] != classes[other])
                counts[is_foe, one] += 1
                counts[is_foe, other] += 1
    return counts[:, :most]


@kernel(inline="always")
def are_similar(one: np.ndarray, other: np.ndarray, unit: int) -> bool:
    """Equal but for a shift by one letter, or for an adjacent letter about once a `unit`."""
    allowed, leads, lags = len(one) // unit, True, True
    for place in range(len(one)):
        gap = abs(one[place] - other[place])
        allowed -= gap if gap < 2 else len(one)
        if place:
            leads &= one[place] == other[place - 1]
            lags &= one[place - 1] == other[place]
        if allowed < 0 and not leads and not lags:
            return False
    return True
