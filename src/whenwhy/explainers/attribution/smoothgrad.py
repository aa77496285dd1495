"""SmoothGrad."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.errors import check_choice, check_count, check_number
from whenwhy.explainers.attribution.base import Maps
from whenwhy.explainers.attribution.wrappers import WrapperExplainer


@dataclass(eq=False, repr=False, kw_only=True)
class SmoothGrad(WrapperExplainer):
    """Another method's maps, averaged over noisy copies of the series.

    `details["error"]` is the standard error of each cell's mean.

    Paper: Smilkov, 2017. The paper itself could not be consulted.

    Differences: it wraps any plain attribution method, and each channel's noise follows its own
    range.

    Args:
        base: the method whose maps are averaged.
        samples: how many noisy copies to explain.
        noise: its deviation, as a share of each channel's range.
        reduce: `"mean"`, `"squares"` (their mean) or `"variance"` (VarGrad).
    """

    name = "smoothgrad"

    base: str = "saliency"
    samples: int = 50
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
        moments = np.array([self._moments(game, case, rng) for case, rng in enumerate(rngs)])
        mean, squares = moments[:, 0], moments[:, 1]
        variance = np.maximum(squares - mean**2, 0)
        values = {"mean": mean, "squares": squares, "variance": variance}[self.reduce]
        error = np.sqrt(variance / max(1, self.samples - 1))
        return Maps(values, {"error": error.astype(game.X.dtype)})

    def _moments(self, game: Game, case: int, rng: Rng) -> np.ndarray:
        x = game.X[case]
        deviation = self.noise * (np.fmax.reduce(x, 1) - np.fmin.reduce(x, 1))[:, None]
        totals: Any = 0
        for portion in self.portions(self.samples, x):
            noisy = x + deviation * rng.standard_normal((len(portion), *x.shape))
            maps = self.inner_maps(game, case, noisy, self.seed).astype(np.float64)
            totals += np.stack([maps.sum(axis=0), np.square(maps).sum(axis=0)])
        return totals / self.samples
