"""Wachter's counterfactual (Wachter, Mittelstadt and Russell, 2017)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.gradients import gradient
from whenwhy.blackbox.network import Network, to_numpy
from whenwhy.blackbox.optimiser import minimise
from whenwhy.errors import check_count, check_number
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.slopes import forward, move_limits
from whenwhy.explainers.counterfactuals.trial import Edit, Trial

_FIRST_WEIGHT, _WEIGHT_GROWTH = 0.1, 1.5
# The hinge aims this far past the goal, as a share of the way there, so that it is crossed.
_OVERSHOOT = 0.1
_LEAST_DEVIATION = 0.01
_MOMENTUM = 0.9
# In median absolute deviations. A forest is flat near a series, so wider probes may be needed.
_PROBES = (0.5, 2.0, 8.0)
_FRUITLESS_ROUNDS = 8
_CELLS_AT_ONCE = 2**20

# From a move, in median absolute deviations, to the lead of the series so moved.
Lead = Callable[[Tensor], Tensor]


@dataclass(eq=False, repr=False, kw_only=True)
class Wachter(CounterfactualExplainer):
    """The nearest series in L1 distance that gets the wanted answer: sparse, but often spiky.

    It minimises `weight * shortfall² + Σ|change| / MAD`, and raises the weight after each round
    that fails. Without gradients, each round works on finite differences, two calls a cell.

    Paper: Wachter, Mittelstadt and Russell, 2017.

    Differences: the shortfall is a hinge on the logits, which does not saturate. Soft thresholds
    keep untouched cells exact, and the price of roughness is ours.

    Args:
        steps: the steps of descent in a round.
        rounds: the most rounds.
        roughness: the price of squared differences between neighbouring changes.
    """

    name = "wachter"
    needs = "scores"

    steps: int = 100
    rounds: int = 50
    roughness: float = 0.0

    def _check_options(self) -> None:
        super()._check_options()
        check_count("steps", self.steps)
        check_count("rounds", self.rounds)
        check_number("roughness", self.roughness)

    def _search(self, trial: Trial) -> Iterator[Edit]:
        network, unit = self._network(trial.x), _deviations(trial)
        limits = [torch.tensor(limit) for limit in move_limits(trial, unit)]
        move, weight = torch.zeros(trial.x.shape, dtype=torch.float64), _FIRST_WEIGHT
        reached = float(trial.judge(trial.x[None])[0][0])
        aim, fruitless = _OVERSHOOT * max(abs(reached), 0.1), 0
        for _ in range(self.rounds):
            with network.differentiating() if network else torch.enable_grad():
                lead = _exact(trial, network, unit) if network else _linear(trial, move, unit)
                start = move.clone().requires_grad_()
                slope = gradient(lead(start), [start])[0] * (limits[0] < limits[1])
                if not slope.any() or not slope.isfinite().all():
                    return
                # Below this weight the distance outweighs any move, so those rounds are skipped.
                weight = max(weight, 0.5 / ((aim - reached) * float(slope.abs().max()) + 1e-12))
                weight *= _WEIGHT_GROWTH
                steps = (
                    int(np.clip(trial.budget.left / 8, 1, self.steps)) if network else self.steps
                )
                move = self._round(lead, move, weight, aim, limits, steps)
            series = trial.limits.apply(trial.x + to_numpy(move) * unit)
            (now,), (passes,) = trial.judge(series[None])
            if passes:
                yield Edit(series)
                return
            fruitless = 0 if now > reached else fruitless + 1
            reached = max(reached, now)
            if fruitless == _FRUITLESS_ROUNDS:
                return

    def _round(
        self, lead: Lead, start: Tensor, weight: float, aim: float, limits: list[Tensor], steps: int
    ) -> Tensor:
        """Proximal descent with momentum, whose soft threshold keeps untouched cells exact."""
        is_free = limits[0] < limits[1]
        move, latest, shortfall, rate = start, start, 0.0, 0.0

        def loss(point: Sequence[Tensor], _: float) -> Tensor:
            nonlocal move, shortfall
            reached = lead(point[0])
            move, shortfall = point[0].detach(), max(0.0, aim - reached.item())
            return -reached

        def step(slopes: Sequence[Tensor]) -> list[Tensor]:
            nonlocal rate
            slope = slopes[0].nan_to_num() * is_free
            # One over the curvature, so that no rate has to be tuned to the model or the data.
            curvature = 2 * weight * float(slope.square().sum()) + 8 * self.roughness
            rate = 1 / curvature if curvature else 0.0
            bends = move.diff(prepend=move[:, :1], append=move[:, -1:]).diff()
            return [rate * 2 * (weight * shortfall * slope - self.roughness * bends)]

        def shrink(point: Sequence[Tensor]) -> list[Tensor]:
            nonlocal latest
            before, latest = latest, (point[0] - point[0].clamp(-rate, rate)).clamp(*limits)
            return [latest + _MOMENTUM * (latest - before)]

        minimise(loss, [start], step, steps, shrink)
        return latest


def _deviations(trial: Trial) -> np.ndarray:
    """Each cell's median absolute deviation; without a background, its channel's deviation."""
    if trial.references is None:
        return np.broadcast_to(trial.scale, trial.x.shape)
    return np.fmax(
        trial.references.median_deviation(trial.x.shape[-1]), _LEAST_DEVIATION * trial.scale
    )


def _exact(trial: Trial, network: Network, unit: np.ndarray) -> Lead:
    x, units = network.tensor(trial.x), network.tensor(unit)
    return lambda move: trial.goal.lead(*forward(trial, network, (x + move.to(x) * units)[None]))[0]


def _linear(trial: Trial, at: Tensor, unit: np.ndarray) -> Lead:
    """The lead as a linear function, from central differences around the move `at`."""
    centre = (trial.x + to_numpy(at) * unit).astype(trial.x.dtype)
    free, slope = np.flatnonzero(trial.limits.free), np.zeros(centre.size)

    def leads(series: np.ndarray) -> np.ndarray:
        return trial.goal.lead(trial.outputs(series.astype(centre.dtype)), trial.box.output)

    batches = np.array_split(free, min(len(free), 1 + len(free) * centre.size // _CELLS_AT_ONCE))
    for probe in _PROBES:
        for cells in batches:
            is_probed = np.arange(centre.size).reshape(unit.shape) == cells[:, None, None]
            moves = probe * unit * is_probed
            slope[cells] = (leads(centre + moves) - leads(centre - moves)) / (2 * probe)
        if slope.any():
            break
    here, slopes = float(leads(centre[None])[0]), torch.tensor(slope.reshape(centre.shape))
    return lambda move: here + (slopes * (move - at)).sum()
