"""Native Guide (Delaney, Greene and Keane, 2021)."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from whenwhy.blackbox.windows import Windows, default_width
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.explainers.base import Access
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.trial import Edit, Trial

_AT_ONCE = 16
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
    CAM where the model has none. The blend is a straight line, not a DTW barycentre.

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

    def _search(self, trial: Trial) -> Iterator[Edit]:
        positions, (neighbour,) = trial.donors(1, self.metric)
        x, length, source = trial.x, trial.x.shape[-1], tuple(positions)
        if self.guide == "blend":
            yield Edit(neighbour, source, {"share": 1.0})

            def blend(step: int) -> Edit:
                series = trial.limits.apply(x + step / _BLENDS * (neighbour - x))
                return Edit(series, source, {"share": step / _BLENDS})

            yield from _first_to_pass(trial, blend, _BLENDS)
            return
        yield Edit(neighbour, source, {"window": (0, length)})
        relevance = self._relevance(trial, neighbour) * trial.limits.free.any(axis=0)
        totals = np.concatenate([[0], np.cumsum(relevance, dtype=np.float64)])

        def window(width: int) -> Edit:
            start = int(np.argmax(totals[width:] - totals[:-width]))
            series = x.copy()
            series[:, start : start + width] = neighbour[:, start : start + width]
            return Edit(series, source, {"window": (start, start + width)})

        yield from _first_to_pass(trial, window, length)

    def _relevance(self, trial: Trial, neighbour: np.ndarray) -> np.ndarray:
        if self.guide == "cam":
            return self._cam(trial, neighbour)
        if self.guide == "auto" and self._network(neighbour):
            with suppress(WhenwhyError):  # not every network has a CAM
                return self._cam(trial, neighbour)
        return _occlusion(trial, neighbour)

    def _cam(self, trial: Trial, neighbour: np.ndarray) -> np.ndarray:
        from whenwhy.explainers.attribution.cam import CAM

        trial.budget.spend(_CAM_CALLS)
        goal, classes = trial.goal, trial.box.classes
        target = goal.position if classes is None else classes[goal.position]
        cam = CAM(self.model, progress=False).within(self.context)
        return goal.direction * cam.explain(neighbour[None], target).values[0, 0]


def _occlusion(trial: Trial, neighbour: np.ndarray) -> np.ndarray:
    """The lead that the neighbour loses when a window of the case is put in its place.

    Where hard outputs lose nothing, the steps at which the two differ most come first.
    """
    length = neighbour.shape[-1]
    count = max(1, min(_MOST_WINDOWS, trial.budget.left // 4))
    stride = math.ceil(length / count)
    windows = Windows.sliding(length, min(length, max(stride, default_width(length))), stride, 1)
    series = np.where(windows.covered(slice(None)), trial.x, neighbour)
    leads = trial.goal.lead(trial.outputs(np.vstack([neighbour[None], series])), trial.box.output)
    losses = leads[0] - leads[1:]
    if losses.any():
        return windows.spread(losses)
    return np.nansum(np.abs(neighbour - trial.x) / trial.scale, axis=0)


def _first_to_pass(trial: Trial, edit: Callable[[int], Edit], last: int) -> Iterator[Edit]:
    """Among edits 1 to `last`. A budget that cannot pay for them all takes them evenly spaced."""
    stride = math.ceil(last / max(1, min(last, trial.budget.left // 2)))
    numbers = range(stride, last, stride)
    for start in range(0, len(numbers), _AT_ONCE):
        edits = [edit(number) for number in numbers[start : start + _AT_ONCE]]
        _, passes = trial.judge(np.stack([edit.series for edit in edits]))
        if passes.any():
            yield edits[int(passes.argmax())]
            return
