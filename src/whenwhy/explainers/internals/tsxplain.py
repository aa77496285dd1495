"""TSXplain (Munir et al., 2019): a decision in words, with a check of those words."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from whenwhy.blackbox.fillers import FILLERS, Rng
from whenwhy.blackbox.game import Game
from whenwhy.context import Decisions
from whenwhy.errors import check_choice, check_number
from whenwhy.explainers.attribution.base import Maps
from whenwhy.explainers.attribution.wrappers import WrapperExplainer
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.narrative import LEVELS, Narrative, influential


@dataclass(eq=False, repr=False, kw_only=True)
class TSXplain(WrapperExplainer):
    """The influential points of another method's map, told for novices or experts and checked.

    The check draws a straight line across the stretches that the text names, and asks the model
    again. The text is stated with high confidence only if the answer changes.

    Paper: Munir et al., 2019 (TSXplain). The method follows a summary of the paper, which itself
    could not be consulted, so its statistics and its check are unchecked.

    Differences: the map is occlusion's by default, so that any model will do; the paper's is
    `base="saliency"`. The text speaks of the same stretches as that map's own `describe()`. The
    check for regressors is added.

    Args:
        base: the attribution method whose map is told.
        level: which text `describe` gives, "novice" or "expert".
        tolerance: a regressor passes the check if its prediction moves by this many standard
            deviations of its predictions for the background; without one, by this share.
    """

    name = "tsxplain"
    needs: ClassVar[Any] = "labels"

    base: str = "occlusion"
    level: str = "novice"
    tolerance: float = 0.25

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("level", self.level, LEVELS)
        check_number("tolerance", self.tolerance)

    @property
    def is_signed(self) -> bool:
        return self.inner.is_signed

    def _learn(self) -> dict[str, Any]:
        self.inner.learned = self.inner._learn()
        learned = {"inner": self.inner.learned}
        if self.context.box.classes is None and self.background is not None:
            learned["spread"] = self.context.box.predict(self.background)[0].std(axis=0)
        return learned

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        self.inner.learned = self.learned["inner"]
        return self.inner._attribute(game, rngs)

    def _explain(self, decisions: Decisions) -> Narrative:
        maps: Any = super()._explain(decisions)
        box, cases = self.context.box, np.arange(len(maps))
        smoothed = [_without_influential_points(maps, case) for case in cases]
        outputs, predicted = box.predict(decisions.data.but(X=smoothed))
        if box.classes is None:
            after, spread = outputs[cases, decisions.targets], self.learned.get("spread")
            unit = np.abs(decisions.predicted) if spread is None else spread[decisions.targets]
            changed = np.abs(after - decisions.predicted) > self.tolerance * unit
        else:
            after, changed = box.classes[predicted], predicted != decisions.predicted
        return Narrative(**vars(maps), prediction_without=after, confirmed=changed)


def _without_influential_points(maps: Attribution, case: int) -> np.ndarray:
    x = maps.X[case]
    keep = np.ones(x.shape, dtype=bool)
    for stretch, channels in influential(maps, case):
        keep[channels, stretch.steps] = False
    interpolate: Any = FILLERS["interpolate"].from_mask
    return np.where(keep, x, interpolate(x, keep[None])[0].astype(x.dtype))
