"""Bags of words for each class, weighted by tf-idf, and their leave-one-out cosines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whenwhy.compiling import kernel


@dataclass(frozen=True)
class Bags:
    """Each occurrence's word, numbered from 0, in the order of the cases; and the cases' classes.

    The occurrences of case `i` run from `bounds[i]` up to `bounds[i + 1]`.
    """

    words: np.ndarray
    bounds: np.ndarray
    targets: np.ndarray

    @cached_property
    def counts(self) -> np.ndarray:
        """`(words, classes)`."""
        classes, size = self.targets.max() + 1, self.words.max(initial=-1) + 1
        cells = self.words * classes + np.repeat(self.targets, np.diff(self.bounds))
        return np.bincount(cells, minlength=size * classes).reshape(size, classes)

    @cached_property
    def weights(self) -> np.ndarray:
        """`(words, classes)`. A word that every class has weighs nothing."""
        holders = np.count_nonzero(self.counts, axis=1, keepdims=True)
        return np.log1p(self.counts) * np.log(self.counts.shape[1] / holders)

    def left_out_cosines(self) -> np.ndarray:
        """`(cases, classes)`: what each case would score had it not been in the bags."""
        squares = np.square(self.weights).sum(axis=0)
        return _left_out(self.words, self.bounds, self.targets, self.counts, self.weights, squares)


@kernel
def _left_out(
    words: np.ndarray,
    bounds: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
) -> np.ndarray:
    classes, own_counts = counts.shape[1], np.zeros(len(counts), dtype=np.int64)
    cosines = np.zeros((len(targets), classes))
    for case, target in enumerate(targets):
        own, sizes, own_size = words[bounds[case] : bounds[case + 1]], squares.copy(), 0.0
        for word in own:
            own_counts[word] += 1
        for word in own:
            count, own_counts[word], holders = own_counts[word], 0, 0
            if not count:
                continue
            own_size += float(count) ** 2
            for k in range(classes):
                holders += counts[word, k] > count * (k == target)
            rarity = np.log(classes / max(holders, 1))
            for k in range(classes):
                left = counts[word, k] - count * (k == target)
                weight = np.log1p(left) * rarity if left and rarity else 0.0
                cosines[case, k] += count * weight
                sizes[k] += weight**2 - weights[word, k] ** 2
        for k in range(classes):
            if cosines[case, k]:
                cosines[case, k] /= np.sqrt(own_size * sizes[k])
    return cosines
