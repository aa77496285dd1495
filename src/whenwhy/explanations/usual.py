"""The usual range of a group of series, step by step."""

from dataclasses import dataclass, replace

import numpy as np

from whenwhy.data.series import Cases, aligned, lengths_of, resample, take
from whenwhy.storage import Storable

COVERAGE = 0.9
_MOST_SERIES = 256


@dataclass(frozen=True, eq=False)
class UsualRange(Storable):
    """`low` to `high`, each `(channels, time)`, holds the middle 90% of `group` at every step."""

    group: str
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, X: Cases, group: str) -> "UsualRange":
        X = take(X, np.unique(np.linspace(0, len(X) - 1, _MOST_SERIES).astype(int)))
        ordered = np.sort(aligned(X, int(np.median(lengths_of(X)))), axis=0)
        return cls(group, *(_quantile(ordered, (1 + side * COVERAGE) / 2) for side in (-1, 1)))

    def stretched(self, length: int) -> "UsualRange":
        return replace(self, low=resample(self.low, length), high=resample(self.high, length))


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """`np.nanquantile` along a sorted first axis, without its Python loop over every cell."""
    place = share * np.maximum(np.sum(~np.isnan(ordered), axis=0, keepdims=True) - 1, 0)
    below, above = (
        np.take_along_axis(ordered, end(place).astype(int), axis=0) for end in (np.floor, np.ceil)
    )
    return (below + place % 1 * (above - below))[0]
