"""The one neighbour search: distances, and the nearest series that get a wanted answer."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np

from whenwhy.blackbox.background import Background
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases, aligned, channel_moments

METRICS = ("euclidean", "cosine", "dtw")

_CELLS_AT_ONCE = 2**20


def channel_scale(X: Cases) -> np.ndarray:
    """`(channels, 1)` standard deviations to divide by; 1 for a constant channel."""
    deviation = channel_moments(X)[1]
    return np.where(deviation > 0, deviation, 1.0)


def distances(
    x: np.ndarray, references: np.ndarray, metric: str = "euclidean", scale: np.ndarray | float = 1
) -> np.ndarray:
    """From `x` to each reference of its shape, in units of `scale`. Gaps count as no difference."""
    size = max(1, _CELLS_AT_ONCE // x.size)
    parts = (references[start : start + size] for start in range(0, len(references), size))
    return np.concatenate([_distances(x / scale, part / scale, metric) for part in parts])


def _distances(x: np.ndarray, references: np.ndarray, metric: str) -> np.ndarray:
    if np.isnan(x).any() or np.isnan(references).any():
        references = np.nan_to_num(np.where(np.isnan(references), x, references))
        pairs = ((np.where(np.isnan(x), other, x), other[None]) for other in references)
        return np.concatenate([_distances(*pair, metric) for pair in pairs])
    if metric == "dtw":
        from aeon.distances import dtw_pairwise_distance

        return np.sqrt(dtw_pairwise_distance(x[None], references)[0])
    x, references = x.reshape(1, -1), references.reshape(len(references), -1)
    if metric == "cosine":
        # Half the squared distance between directions, which is exactly 0 for a copy.
        return np.square(unit_vectors(references) - unit_vectors(x)).sum(axis=1) / 2
    return np.linalg.norm(references - x, axis=1)


def unit_vectors(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


class References:
    """The background as neighbours. The model is asked about one only when a search gets to it."""

    def __init__(self, background: Background) -> None:
        self.background = background
        self.scale = channel_scale(background.data.X)
        self._stretched = self._deviation = np.empty(0)
        self._answers: dict[tuple[int, int | None], np.ndarray] = {}

    def series(self, length: int) -> np.ndarray:
        """Every series, stretched to `length` steps."""
        if self._stretched.shape[-1] != length:
            self._stretched = aligned(self.background.data.X, length)
        return self._stretched

    def median_deviation(self, length: int) -> np.ndarray:
        """Each cell's median absolute deviation; NaN where every series has a gap."""
        if self._deviation.shape[-1] != length:
            series = self.series(length)
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                self._deviation = np.nanmedian(np.abs(series - np.nanmedian(series, 0)), 0)
        return self._deviation

    def distances(self, x: np.ndarray, metric: str = "euclidean") -> np.ndarray:
        return distances(x, self.series(x.shape[-1]), metric, self.scale)

    def by_distance(self, x: np.ndarray, metric: str = "euclidean") -> np.ndarray:
        """Positions in the background, nearest first. Ties go to the earlier."""
        return np.argsort(self.distances(x, metric), kind="stable")

    def answers(self, positions: np.ndarray, length: int | None) -> np.ndarray:
        """For each series, at that length or its own: its class's position, or its values."""
        known = self._answers
        if new := [at for at in dict.fromkeys(positions.tolist()) if (at, length) not in known]:
            box, data = self.background.box, self.background.data
            outputs, decided = box.predict(
                Dataset(self.series(length)[new]) if length else data[new]
            )
            answers = outputs if box.classes is None else decided
            known |= {(at, length): answer for at, answer in zip(new, answers, strict=True)}
        return np.array([known[at, length] for at in positions.tolist()])

    def accepted(
        self,
        order: np.ndarray,
        length: int | None,
        accepts: Callable[[np.ndarray], np.ndarray],
        size: int,
    ) -> Iterator[int]:
        """Those of `order` whose answers are accepted, asking about `size` at a time."""
        for start in range(0, len(order), size):
            some = order[start : start + size]
            yield from some[accepts(self.answers(some, length))].tolist()
