"""Native Guide (Delaney, Greene and Keane, 2021)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from whenwhy.blackbox.windows import Windows, default_width
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.explainers.base import Access
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.lockstep import ask
from whenwhy.explainers.counterfactuals.trial import Edit, Trial

_PARTS, _AT_ONCE = 16, 4
_BLENDS = 100
_MOST_WINDOWS = 48
_CAM_CALLS = 4


@dataclass(eq=False, repr=False, kw_only=True)
class NativeGuide(CounterfactualExplainer):
    """The nearest unlike neighbour's most telling window, widened until the answer changes.

    The window spans all channels. `details["window"]` is its `(start, stop)`; with
    `guide="blend"`, `details["share"]` is the neighbour's share of the blend.

    Paper: Delaney, Greene and Keane, 2021, "Instance-Based Counterfactual Explanations for Time
    Series Classification".

    Differences: the neighbour must get the wanted answer from the model. Occlusion stands in for
    CAM where the model has none. The window widens by a sixteenth of the series, and then more
    finely just before the first width that passes, so it may miss a narrower one that passes in
    isolation. The blend is a straight line, not a DTW barycentre, and is searched alike.

    Args:
        guide: the neighbour's map, "cam" or "occlusion"; "auto" takes CAM where the network has
            one. "blend" uses none, and moves the whole series towards the neighbour.
        metric: "euclidean" or "dtw", for finding the neighbour.
    """

    name = "native_guide"
    needs_background = True

    guide: str = "auto"
    metric: str = "euclidean"

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("guide", self.guide, ["auto", "cam", "occlusion", "blend"])
        check_choice("metric", self.metric, ["euclidean", "dtw"])

    @property
    def access(self) -> Access:
        return "graph" if self.guide == "cam" else self.needs

    async def _search(self, trial: Trial) -> None:
        positions, (neighbour,) = await trial.donors(1, self.metric)
        x, length, source = trial.x, trial.x.shape[-1], tuple(positions)
        if self.guide == "blend":
            trial.offers.append(Edit(neighbour, source, {"share": 1.0}))

            def blend(step: int) -> Edit:
                series = trial.limits.apply(x + step / _BLENDS * (neighbour - x))
                return Edit(series, source, {"share": step / _BLENDS})

            return await _offer_first_to_pass(trial, blend, _BLENDS)
        trial.offers.append(Edit(neighbour, source, {"window": (0, length)}))
        relevance = await self._relevance(trial, neighbour) * trial.limits.free.any(axis=0)
        totals = np.concatenate([[0], np.cumsum(relevance, dtype=np.float64)])

        def window(width: int) -> Edit:
            start = int(np.argmax(totals[width:] - totals[:-width]))
            series = x.copy()
            series[:, start : start + width] = neighbour[:, start : start + width]
            return Edit(series, source, {"window": (start, start + width)})

        await _offer_first_to_pass(trial, window, length)

    async def _relevance(self, trial: Trial, neighbour: np.ndarray) -> np.ndarray:
        if self.guide == "cam" or (self.guide == "auto" and self._network(neighbour)):
            trial.budget.spend(_CAM_CALLS)
            (cam,) = await ask(self._cams, neighbour[None], np.array([trial.goal.position]))
            if cam is not None:
                return trial.goal.direction * cam
        return await _occlusion(trial, neighbour)

    def _cams(self, neighbours: np.ndarray, positions: np.ndarray) -> list[np.ndarray | None]:
        from whenwhy.explainers.attribution.cam import CAM

        classes = self.context.box.classes
        cam = CAM(self.model, progress=False).within(self.context)
        try:
            maps = cam.explain(neighbours, positions if classes is None else classes[positions])
        except WhenwhyError:  # not every network has a CAM
            if self.guide == "cam":
                raise
            return [None] * len(neighbours)
        return [values[0] for values in maps.values]


async def _occlusion(trial: Trial, neighbour: np.ndarray) -> np.ndarray:
    """The lead that the neighbour loses when a window of the case is put in its place.

    Where hard outputs lose nothing, the steps at which the two differ most come first.
    """
    length = neighbour.shape[-1]
    stride = math.ceil(length / trial.budget.affords(_MOST_WINDOWS, 4))
    windows = Windows.sliding(length, min(length, max(stride, default_width(length))), stride, 1)
    series = np.where(windows.covered(slice(None)), trial.x, neighbour)
    leads = await trial.leads(np.vstack([neighbour[None], series]))
    losses = leads[0] - leads[1:]
    if losses.any():
        return windows.spread(losses)
    return np.nansum(np.abs(neighbour - trial.x) / trial.scale, axis=0)


async def _offer_first_to_pass(trial: Trial, edit: Callable[[int], Edit], last: int) -> None:
    """Among edits 1 to `last`, which passes: coarsely, then ever more finely before the first."""
    fails, passes = 0, last
    while passes - fails > 1:
        stride = math.ceil((passes - fails) / (1 + trial.budget.affords(_PARTS - 1, 2)))
        numbers = range(fails + stride, passes, stride)
        for start in range(0, len(numbers), _AT_ONCE):
            some = numbers[start : start + _AT_ONCE]
            _, verdicts = await trial.judge(np.stack([edit(number).series for number in some]))
            if verdicts.any():
                passes = some[verdicts.argmax()]
                fails = passes - stride
                trial.offers.append(edit(passes))
                break
            fails = some[-1]
