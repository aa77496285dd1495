"""Visual counterfactuals (Augustin, Meinke and Hein, 2020)."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit
from torch import Tensor

from whenwhy.blackbox.ball import Ball, worst_case
from whenwhy.blackbox.network import to_numpy
from whenwhy.errors import WhenwhyError, check_count
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.slopes import forward
from whenwhy.explainers.counterfactuals.trial import Edit, Trial


@dataclass(eq=False, repr=False, kw_only=True)
class VisualCounterfactual(CounterfactualExplainer):
    """The most convincing series within each of several distances; meant for robust networks.

    `.series` is the first that gets the wanted answer. For each radius, `details["path"]` holds
    the series, and `details["reached"]` the wanted class's probability or the predicted value.

    Paper: Augustin, Meinke and Hein, 2020 (RATIO).

    Differences: 100 plain steps in place of 500 adaptive ones, and each radius starts from the
    result of the last.

    Args:
        radii: root mean squares of the change, in each channel's standard deviations.
        steps: the steps of projected gradient ascent for each radius.
    """

    name = "visual_counterfactual"
    needs = "gradients"
    goes_alone = True

    radii: Any = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
    steps: int = 100

    def _check_options(self) -> None:
        super()._check_options()
        check_count("steps", self.steps)
        radii = list(self.radii) if np.iterable(self.radii) else []
        is_numbers = radii and all(isinstance(r, Real) and math.isfinite(r) for r in radii)
        if not is_numbers or np.any(np.diff([0, *radii]) <= 0):
            raise WhenwhyError(f"radii= must be a list of rising numbers above 0, not {radii!r}.")

    async def _when_there(self, trial: Trial) -> Edit:
        """It needs no change, but its path still shows what would make the model surer."""
        path = (await self._attempt(trial)).edit if trial.box.classes is not None else None
        return Edit(trial.x, details=path.details if path else {})

    async def _search(self, trial: Trial) -> None:
        path = trial.limits.apply(self._path(trial))
        outputs = await trial.outputs(path)
        passes = trial.goal.lead(outputs, trial.box.output) > 0
        first = int(passes.argmax()) if passes.any() else -1
        if trial.box.classes is None:
            reached = outputs[:, trial.goal.position]
        else:
            reached = expit(trial.goal.pull(outputs, trial.box.output))
        radius = float(self.radii[first]) if passes.any() else None
        details = {"path": path, "reached": reached, "radius": radius}
        trial.offers.append(Edit(path[first], details=details))

    def _path(self, trial: Trial) -> np.ndarray:
        network, limits = trial.box.network, trial.limits
        assert network is not None
        steps = int(np.clip(trial.budget.left / len(self.radii) - 2, 1, self.steps))

        def pull(series: Tensor, _: Tensor) -> Tensor:
            trial.budget.spend(1)
            return trial.goal.pull(*forward(network, trial.box.output, series))

        with network.differentiating():
            x, scale, free, low, high = map(
                network.tensor, (trial.x[None], trial.scale, limits.free, limits.low, limits.high)
            )
            path = [x]
            for radius in self.radii:
                ball = Ball(x, radius, "l2", scale, free, (low, high))
                path.append(worst_case(pull, ball, steps, (path[-1] - x) / scale))
        # As changes, so that a locked value stays exact where the network's precision is lower.
        return trial.x + np.concatenate([to_numpy(series - x) for series in path[1:]])
