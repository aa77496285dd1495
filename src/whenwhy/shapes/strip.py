"""Series of any lengths laid end to end, which is how the kernels take them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from whenwhy.compiling import kernel


@dataclass(frozen=True)
class Strip:
    """`values` is `(channels, steps)`. Case `i` runs from `bounds[i]` up to `bounds[i + 1]`."""

    values: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, X: Iterable[np.ndarray]) -> Self:
        cases = list(X)
        values = np.ascontiguousarray(np.concatenate(cases, axis=1), dtype=float)
        return cls(values, np.cumsum([0, *(x.shape[1] for x in cases)]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, case: int) -> np.ndarray:
        return self.values[:, self.bounds[case] : self.bounds[case + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    @property
    def owners(self) -> np.ndarray:
        """The case of each step."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, cases: Iterable[int]) -> Self:
        return self.of(self[case] for case in cases)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Anything that is laid out like the strip, case by case."""
        return np.split(values, self.bounds[1:-1], axis=-1)

    def window_starts(self, length: int) -> np.ndarray:
        """The steps of the strip at which a window fits inside one case."""
        room = np.repeat(self.bounds[1:], self.lengths) - np.arange(self.bounds[-1])
        return np.flatnonzero(room >= length)


@kernel
def paint(canvas: np.ndarray, starts: np.ndarray, stops: np.ndarray, amounts: np.ndarray) -> None:
    """Spread each amount evenly over its steps, so that the total is kept."""
    for span in range(len(amounts)):
        share = amounts[span] / (stops[span] - starts[span])
        for step in range(starts[span], stops[span]):
            canvas[step] += share
