"""Methods that take one gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.errors import check_choice
from whenwhy.explainers.attribution.base import BaselineExplainer, Factors, Maps, ProductExplainer
from whenwhy.explainers.attribution.one_pass import OnePassExplainer

_FORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "absolute": np.abs,
    "signed": np.positive,
    "squared": np.square,
}


@dataclass(eq=False, repr=False, kw_only=True)
class Saliency(OnePassExplainer):
    """The gradient: where a small change would move the score.

    Paper: Simonyan, 2014. The paper itself could not be consulted.

    Differences: none known.

    Args:
        form: `"absolute"`, `"signed"` or `"squared"`.
    """

    name = "saliency"

    form: str = "absolute"

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("form", self.form, _FORMS)

    @property
    def is_signed(self) -> bool:
        return self.form == "signed"

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        return Maps(_FORMS[self.form](self._passed(game)))


@dataclass(eq=False, repr=False, kw_only=True)
class GradientInput(ProductExplainer, BaselineExplainer, OnePassExplainer):
    """The gradient times each value's distance from the baseline.

    Paper: Shrikumar, 2016. The paper itself could not be consulted.

    Differences: the paper multiplies by the value itself, which is `baseline=0`.
    """

    name = "gradient_input"

    def factors(self, game: Game) -> Factors:
        yield game.X - game.references.mean(axis=1), self._passed(game)
