"""SmoothGrad."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.errors import check_choice, check_count, check_number
from whenwhy.explainers.attribution.base import Maps
from whenwhy.explainers.attribution.wrappers import WrapperExplainer

# Noise is looked up among this many Gaussian quantiles for each stratum.
_LEVELS = 128


@dataclass(eq=False, repr=False, kw_only=True)
class SmoothGrad(WrapperExplainer):
    """Another method's maps, averaged over noisy copies of the series.

    `details["error"]` is the standard error of each cell's mean, and errs on the high side.

    Paper: Smilkov, 2017. The paper itself could not be consulted.

    Differences: each cell's Gaussian noise is stratified over the copies (a Latin hypercube), so
    that 40 serve for the usual 50. It wraps any plain attribution method, and each channel's noise
    follows its own range.

    Args:
        base: the method whose maps are averaged.
        samples: how many noisy copies to explain.
        noise: its deviation, as a share of each channel's range.
        reduce: `"mean"`, `"squares"` (their mean) or `"variance"` (VarGrad).
    """

    name = "smoothgrad"

    base: str = "saliency"
    samples: int = 40
    noise: float = 0.15
    reduce: str = "mean"

    def _check_options(self) -> None:
        super()._check_options()
        check_count("samples", self.samples)
        check_number("noise", self.noise)
        check_choice("reduce", self.reduce, ["mean", "squares", "variance"])

    @property
    def is_signed(self) -> bool:
        return self.reduce == "mean" and self.inner.is_signed

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        groups = self.portions(len(game), self.samples * game.X[0].size)
        mean, squares = np.concatenate([self._moments(game, some, rngs) for some in groups], axis=1)
        variance = np.maximum(squares - mean**2, 0)
        values = {"mean": mean, "squares": squares, "variance": variance}[self.reduce]
        error = np.sqrt(variance / max(1, self.samples - 1))
        return Maps(values, {"error": error.astype(game.X.dtype)})

    def _moments(self, game: Game, cases: np.ndarray, rngs: list[Rng]) -> np.ndarray:
        X = game.X[cases, None]
        deviations = self.noise * (np.fmax.reduce(X, 3) - np.fmin.reduce(X, 3))[..., None]
        ranks = np.stack([_stratified(rngs[case], self.samples, X.shape[2:]) for case in cases])
        totals: Any = 0
        for portion in self.portions(self.samples, X.size):
            count, noise = len(portion), _quantiles(self.samples).take(ranks[:, portion])
            noisy = (X + deviations * noise).reshape(-1, *X.shape[2:])
            maps = self.inner_maps(game, np.repeat(cases, count), noisy).astype(np.float64)
            maps = maps.reshape(len(cases), count, *maps.shape[1:])
            totals += np.stack([maps.sum(axis=1), np.einsum("ns...,ns...->n...", maps, maps)])
        return totals / self.samples


def _stratified(rng: Rng, samples: int, shape: tuple[int, ...]) -> np.ndarray:
    """`(samples, *shape)` ranks among `_quantiles`. Each cell meets each stratum once."""
    kind = np.min_scalar_type(samples * _LEVELS)
    strata = np.tile(np.arange(samples, dtype=kind)[:, None, None] * _LEVELS, shape)
    return rng.permuted(strata, axis=0) + rng.integers(_LEVELS, size=strata.shape, dtype=kind)


@cache
def _quantiles(samples: int) -> np.ndarray:
    shares = (np.arange(samples * _LEVELS) + 0.5) / (samples * _LEVELS)
    return np.array(list(map(NormalDist().inv_cdf, shares.tolist())), dtype=np.float32)
