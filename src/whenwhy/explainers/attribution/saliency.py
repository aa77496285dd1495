"""Methods that take one gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import input_gradients, outputs_and_gradients
from whenwhy.blackbox.scores import NO_RIVAL, Score, make_score, to_probabilities
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.errors import check_choice
from whenwhy.explainers.attribution.base import AttributionExplainer, BaselineExplainer, Maps
from whenwhy.explainers.attribution.products import Factors, ProductExplainer

_FORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "absolute": np.abs,
    "signed": np.positive,
    "squared": np.square,
}


@dataclass(eq=False, repr=False, kw_only=True)
class GradientExplainer(AttributionExplainer):
    """A method that needs one gradient. Finding the class in that same pass saves a third."""

    needs = "gradients"

    def _decide(self, data: Dataset, target: Any) -> Decisions:
        box = self.context.box
        is_own_class = box.classes is not None and target is None and self.against is None
        is_one_batch = isinstance(data.X, np.ndarray) and not data.inputs and self.n_jobs == 1
        if not (is_own_class and is_one_batch):
            return super()._decide(data, target)
        # One case alone first, so that series which do not fit get the usual errors.
        super()._decide(data[0], target)

        def score_of(cases: slice, outputs: np.ndarray) -> Score:
            own = to_probabilities(outputs, box.output).argmax(axis=1)
            return make_score(
                self._score_name, box.output, box.width, own, np.full_like(own, NO_RIVAL)
            )

        with self.network.running():
            outputs, slopes = outputs_and_gradients(self.network, np.asarray(data.X), score_of)
        if not np.isfinite(outputs).all():
            return super()._decide(data, target)
        own = box.decide(np.asarray(data.X), outputs)
        return Decisions(data, outputs, own, own, np.full_like(own, NO_RIVAL), slopes=slopes)

    def _slopes(self, game: Game) -> np.ndarray:
        known = game.known_slopes
        return input_gradients(self.network, game.X, game.score) if known is None else known


@dataclass(eq=False, repr=False, kw_only=True)
class Saliency(GradientExplainer):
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
        return Maps(_FORMS[self.form](self._slopes(game)))


@dataclass(eq=False, repr=False, kw_only=True)
class GradientInput(ProductExplainer, BaselineExplainer, GradientExplainer):
    """The gradient times each value's distance from the baseline.

    Paper: Shrikumar, 2016. The paper itself could not be consulted.

    Differences: the paper multiplies by the value itself, which is `baseline=0`.
    """

    name = "gradient_input"

    def factors(self, game: Game) -> Factors:
        yield game.X - game.references.mean(axis=1), self._slopes(game)
