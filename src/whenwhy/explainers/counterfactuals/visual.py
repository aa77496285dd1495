"""Visual counterfactuals (Augustin, Meinke and Hein, 2020)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import expit
from torch import Tensor

from whenwhy.blackbox.network import Network, to_numpy
from whenwhy.blackbox.optimiser import minimise
from whenwhy.errors import WhenwhyError, check_count
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.slopes import forward, move_limits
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

    radii: Any = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3)
    steps: int = 100

    def _check_options(self) -> None:
        super()._check_options()
        check_count("steps", self.steps)
        radii = list(self.radii) if np.iterable(self.radii) else []
        is_numbers = radii and all(isinstance(r, Real) and math.isfinite(r) for r in radii)
        if not is_numbers or np.any(np.diff([0, *radii]) <= 0):
            raise WhenwhyError(f"radii= must be a list of rising numbers above 0, not {radii!r}.")

    def _when_there(self, trial: Trial) -> Edit:
        """It needs no change, but its path still shows what would make the model surer."""
        path = self._attempt(trial).edit if trial.box.classes is not None else None
        return Edit(trial.x, details=path.details if path else {})

    def _search(self, trial: Trial) -> Iterator[Edit]:
        network = trial.box.network
        assert network is not None
        steps = int(np.clip(trial.budget.left / len(self.radii) - 2, 1, self.steps))
        with network.differentiating():
            moves = [network.tensor(np.zeros_like(trial.x))]
            for radius in self.radii:
                moves.append(_ascend(trial, network, moves[-1], radius * trial.x.size**0.5, steps))
        path = trial.limits.apply(trial.x + trial.scale * [to_numpy(move) for move in moves[1:]])
        outputs = trial.outputs(path)
        passes = trial.goal.lead(outputs, trial.box.output) > 0
        first = int(passes.argmax()) if passes.any() else -1
        if trial.box.classes is None:
            reached = outputs[:, trial.goal.position]
        else:
            reached = expit(trial.goal.pull(outputs, trial.box.output))
        radius = float(self.radii[first]) if passes.any() else None
        yield Edit(path[first], details={"path": path, "reached": reached, "radius": radius})


def _ascend(trial: Trial, network: Network, start: Tensor, radius: float, steps: int) -> Tensor:
    """The best move seen within the ball, in standard deviations. `start` is one of them."""
    x, scale = network.tensor(trial.x), network.tensor(trial.scale)
    down, up = map(network.tensor, move_limits(trial, trial.scale))
    best, highest = start, -math.inf

    def loss(point: Sequence[Tensor], _: float) -> Tensor:
        nonlocal best, highest
        pull = trial.goal.pull(*forward(trial, network, (x + point[0] * scale)[None]))
        if pull.item() > highest:
            best, highest = point[0].detach(), pull.item()
        return -pull

    def step(slopes: Sequence[Tensor]) -> list[Tensor]:
        slope = slopes[0].nan_to_num() * (down < up)
        return [2.5 * radius / steps * slope / slope.norm().clamp(min=1e-30)]

    def project(point: Sequence[Tensor]) -> list[Tensor]:
        move = point[0].clamp(down, up)
        return [move * radius / move.norm().clamp(min=radius)]

    loss(minimise(loss, [start], step, steps, project), 1)
    return best
