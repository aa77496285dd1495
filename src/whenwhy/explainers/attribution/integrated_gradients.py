"""Integrated Gradients."""

from dataclasses import dataclass

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.paths import path_gradients
from whenwhy.errors import check_count
from whenwhy.explainers.attribution.base import BaselineExplainer, Factors, Maps, ProductExplainer

TOLERATED_GAP = 0.05


@dataclass(eq=False, repr=False, kw_only=True)
class IntegratedGradients(ProductExplainer, BaselineExplainer):
    """Gradients averaged along the line from the baseline; the map adds up to the score's change.

    `details["gap"]` is what the map's sum misses of that change. The sentences say so if it is over
    5%.

    Paper: Sundararajan, 2017. The paper itself could not be consulted.

    Differences: the integral is taken at Gauss-Legendre points, and the default baseline is not
    zero.

    Args:
        steps: how many points of the line to take the gradient at.
    """

    name = "integrated_gradients"
    needs = "gradients"

    steps: int = 50

    def _check_options(self) -> None:
        super()._check_options()
        check_count("steps", self.steps)

    def factors(self, game: Game) -> Factors:
        for start in game.references.swapaxes(0, 1):
            slopes = path_gradients(self.network, game.X, start, game.score, self.steps)
            yield game.X - start, slopes / game.draws

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        values = super()._attribute(game, rngs).values
        change = game.intact - game.emptied
        gap = values.sum(axis=(1, 2)) - change
        is_coarse = np.abs(gap) > TOLERATED_GAP * np.abs(change) + 1e-5
        warning = f"The map misses the score's change by over {TOLERATED_GAP:.0%}; raise steps=."
        return Maps(values, {"gap": gap}, [warning if coarse else "" for coarse in is_coarse])
