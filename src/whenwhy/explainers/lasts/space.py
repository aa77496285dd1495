"""The latent space around one series, and the model's labels for its points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.nearest import unit_vectors
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.data.series import resample


@dataclass
class Judge:
    """The model's labels, as positions in its classes, counted against a budget."""

    decide: Callable[[np.ndarray], np.ndarray]
    own: int
    rival: int
    left: int

    def __call__(self, X: np.ndarray) -> np.ndarray:
        self.left -= len(X)
        return self.decide(X)

    def is_counter(self, labels: np.ndarray) -> np.ndarray:
        return labels != self.own if self.rival == NO_RIVAL else labels == self.rival


@dataclass(frozen=True)
class Space:
    """Series near `x`. What the decoder misses of `x` is added back, so that `z` gives `x` itself.

    Attributes:
        anchor: another point and the series that it must give. On the way there, that series'
            detail takes the place of this one's.
    """

    decode: Callable[[np.ndarray], np.ndarray]
    x: np.ndarray
    z: np.ndarray
    anchor: tuple[np.ndarray, np.ndarray] | None = None

    def series(self, points: np.ndarray) -> np.ndarray:
        detail = self.x - self._centre
        if self.anchor is not None:
            point, series = self.anchor
            way = point - self.z
            share = np.clip((points - self.z) @ way / (way @ way), 0, 1)[:, None, None]
            detail = detail + share * (series - self._decoded(point[None]) - detail)
        return (self._decoded(points) + detail).astype(self.x.dtype)

    def reconstruction(self) -> np.ndarray:
        """What the autoencoder alone makes of `x`, as a batch of one."""
        return self._centre.astype(self.x.dtype)

    @cached_property
    def _centre(self) -> np.ndarray:
        return self._decoded(self.z[None])

    def _decoded(self, points: np.ndarray) -> np.ndarray:
        return resample(self.decode(points), self.x.shape[-1])

    def distance(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(points - self.z, axis=-1)


def in_ball(centre: np.ndarray, radius: float, count: int, rng: Rng) -> np.ndarray:
    """Points spread evenly through a ball."""
    directions = unit_vectors(rng.normal(size=(count, len(centre))))
    return centre + radius * rng.random((count, 1)) ** (1 / len(centre)) * directions
