"""Conditions on SAX patterns, each chosen by chi-square among the neighbours at its node."""

import math
from dataclasses import dataclass

import numpy as np

from whenwhy.explainers.lasts.tree import split_impurity
from whenwhy.explanations.subsequences import ContainsPattern
from whenwhy.shapes.sax import find_pattern, sax_words
from whenwhy.shapes.substrings import as_flags, as_sets, common_substrings, sizes

_LETTERS, _ALPHABET = 16, 4
_FEWEST_LETTERS = 4
_MOST_WINDOWS = 8
_RAREST = 0.03


@dataclass(frozen=True)
class _Patterns:
    """Patterns of one channel, window and length."""

    channel: int
    window: int
    spelled: np.ndarray


class SaxSplitter:
    """Mines every pattern once; a node then only counts bits."""

    def __init__(self, X: np.ndarray, is_own: np.ndarray) -> None:
        self.X, self.is_own = X, is_own
        steps, least = X.shape[-1], math.ceil(_RAREST * len(X))
        self.letters = min(_LETTERS, steps, max(_FEWEST_LETTERS, steps // 2))
        self.units = [float(deviation) or 1.0 for deviation in X.std(axis=(0, 2))]
        self.groups: list[_Patterns] = []
        stride = max(math.isqrt(steps), math.ceil((steps - self.letters) / _MOST_WINDOWS))
        sets = []
        for channel, unit in enumerate(self.units):
            for window in range(self.letters, steps + 1, stride):
                words = sax_words(X[:, channel], window, self.letters, _ALPHABET, unit)
                for spelled, holders in common_substrings(words, self.letters, _ALPHABET, least):
                    if spelled.shape[1] >= min(_FEWEST_LETTERS, self.letters):
                        tells = sizes(holders) <= len(X) - least
                        self.groups.append(_Patterns(channel, window, spelled[tells]))
                        sets.append(holders[tells])
        self.sets = np.concatenate(sets)
        self.firsts = np.cumsum([0, *map(len, sets)])

    def __call__(self, members: np.ndarray) -> tuple[ContainsPattern, np.ndarray] | None:
        own = members & self.is_own
        own_in, total_in = (sizes(self.sets & as_sets(flags)) for flags in (own, members))
        divides = np.flatnonzero((total_in > 0) & (total_in < members.sum()))
        if not len(divides):
            return None
        best = divides[split_impurity(own_in, total_in, own.sum(), members.sum())[divides].argmin()]
        group = np.searchsorted(self.firsts, best, side="right") - 1
        holds = as_flags(self.sets[best], len(self.X))
        row = best - self.firsts[group]
        return self._condition(self.groups[group], row, members & holds), holds

    def _condition(self, group: _Patterns, row: int, holders: np.ndarray) -> ContainsPattern:
        pattern, window = tuple(group.spelled[row].tolist()), group.window
        X, unit = self.X[holders, group.channel], self.units[group.channel]
        words = sax_words(X, window, self.letters, _ALPHABET, unit)
        starts = find_pattern(words, pattern, window, self.letters, _ALPHABET)
        steps = starts[:, None] + np.arange(len(pattern) * window // self.letters)
        instances = np.take_along_axis(X, steps, axis=1)
        # Under squared distance, the medoid is the instance nearest to the mean.
        medoid = instances[np.square(instances - instances.mean(axis=0)).sum(axis=1).argmin()]
        return ContainsPattern(
            channel=group.channel,
            shape=medoid,
            usual_start=int(np.bincount(starts).argmax()),
            pattern=pattern,
            window=window,
            letters=self.letters,
            alphabet=_ALPHABET,
            unit=unit,
        )
