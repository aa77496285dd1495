"""Wachter's counterfactual (Wachter, Mittelstadt and Russell, 2017)."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from whenwhy.errors import WhenwhyError, check_count, check_number
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.trial import Edit, Trial

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network

_FIRST_WEIGHT, _WEIGHT_GROWTH = 0.1, 1.5
# The hinge aims this far past the goal, as a share of the way there, so that it is crossed.
_OVERSHOOT = 0.1
_LEAST_DEVIATION = 0.01
_MOMENTUM = 0.9
# In median absolute deviations. A forest is flat near a series, so wider probes may be needed.
_PROBES = (0.5, 2.0, 8.0)
_FRUITLESS_ROUNDS = 8
# A round short of the goal only starts the next, so it ends once some steps hardly move it.
_SETTLING_STEPS, _SETTLED_SHARE = 10, 0.05
_CELLS_AT_ONCE = 2**20
# Finite differences ask about two whole series for each value, so their cost is quadratic.
_MOST_PROBED = 50_000

# From a move, in median absolute deviations, to the lead of the series so moved and its slope.
Lead = Callable[[np.ndarray], Awaitable[tuple[float, np.ndarray]]]


@dataclass(eq=False, repr=False, kw_only=True)
class Wachter(CounterfactualExplainer):
    """The nearest series in L1 distance that gets the wanted answer: sparse, but often spiky.

    It minimises `weight * shortfall² + Σ|change| / MAD`, and raises the weight after each round
    that fails. Without gradients, each round works on finite differences, two calls a value,
    so at most 50,000 values may be free to change.

    Paper: Wachter, Mittelstadt and Russell, 2017.

    Differences: the shortfall is a hinge on the logits, which does not saturate. Soft thresholds
    keep untouched cells exact, and the price of roughness is ours.

    Args:
        steps: the most steps of descent in a round.
        rounds: the most rounds.
        smoothness: the price of squared differences between neighbouring changes.
    """

    name = "wachter"
    needs = "scores"
    goes_alone = True

    steps: int = 100
    rounds: int = 50
    smoothness: float = 0.0

    def _check_options(self) -> None:
        super()._check_options()
        check_count("steps", self.steps)
        check_count("rounds", self.rounds)
        check_number("smoothness", self.smoothness)

    async def _search(self, trial: Trial) -> None:
        network, unit = self._network(trial.x), _deviations(trial)
        exact = partial(_exact, trial, network, unit) if network else None
        down, up = _move_limits(trial, unit)
        move, weight = np.zeros(trial.x.shape), _FIRST_WEIGHT
        (reached,) = await trial.leads(trial.x[None])
        aim, fruitless = _OVERSHOOT * max(abs(reached), 0.1), 0
        for _ in range(self.rounds):
            lead = exact or await _linear(trial, move, unit)
            slope = (await lead(move))[1] * (down < up)
            if not slope.any() or not np.isfinite(slope).all():
                return
            # Below this weight the distance outweighs any move, so those rounds are skipped.
            weight = max(weight, 0.5 / ((aim - reached) * np.abs(slope).max() + 1e-12))
            weight *= _WEIGHT_GROWTH
            steps = trial.budget.affords(self.steps, 8) if network else self.steps
            move = await self._round(lead, move, weight, aim, (down, up), steps)
            series = trial.limits.apply(trial.x + move * unit)
            (now,), (passes,) = await trial.judge(series[None])
            if passes:
                return trial.offers.append(Edit(series))
            fruitless = 0 if now > reached else fruitless + 1
            reached = max(reached, now)
            if fruitless == _FRUITLESS_ROUNDS:
                return

    async def _round(
        self,
        lead: Lead,
        move: np.ndarray,
        weight: float,
        aim: float,
        limits: tuple[np.ndarray, np.ndarray],
        steps: int,
    ) -> np.ndarray:
        """Proximal descent with momentum, whose soft threshold keeps untouched cells exact."""
        is_free, ahead, earlier = limits[0] < limits[1], move, move
        for step in range(1, steps + 1):
            reached, slope = await lead(ahead)
            if step % _SETTLING_STEPS == 0:
                if reached < 0 and abs(move - earlier).sum() < _SETTLED_SHARE * abs(move).sum():
                    break
                earlier = move
            slope = slope * is_free
            # One over the curvature, so that no rate has to be tuned to the model or the data.
            curvature = 2 * weight * np.square(slope).sum() + 8 * self.smoothness
            rate = 1 / curvature if curvature else 0.0
            point = ahead + rate * 2 * weight * max(0.0, aim - reached) * slope
            if self.smoothness:
                bends = np.diff(ahead, 2, prepend=ahead[:, :1], append=ahead[:, -1:])
                point += rate * 2 * self.smoothness * bends
            before, move = move, (point - point.clip(-rate, rate)).clip(*limits)
            ahead = move + _MOMENTUM * (move - before)
        return move


def _deviations(trial: Trial) -> np.ndarray:
    """Each cell's median absolute deviation; without a background, its channel's deviation."""
    if trial.references is None:
        return np.broadcast_to(trial.scale, trial.x.shape)
    return np.fmax(
        trial.references.median_deviation(trial.x.shape[-1]), _LEAST_DEVIATION * trial.scale
    )


def _move_limits(trial: Trial, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the most that each cell may move, in `unit`s. Staying is always allowed."""
    limits = trial.limits
    down, up = np.fmin(limits.low - trial.x, 0), np.fmax(limits.high - trial.x, 0)
    return np.where(limits.free, down, 0) / unit, np.where(limits.free, up, 0) / unit


async def _exact(
    trial: Trial, network: "Network", unit: np.ndarray, move: np.ndarray
) -> tuple[float, np.ndarray]:
    lead, slope = await trial.slope(network, trial.x + move * unit)
    return lead, slope * unit


async def _linear(trial: Trial, at: np.ndarray, unit: np.ndarray) -> Lead:
    """The lead as a linear function, from central differences around the move `at`."""
    centre = (trial.x + at * unit).astype(trial.x.dtype)
    free, slope = np.flatnonzero(trial.limits.free), np.zeros(centre.shape)
    if len(free) > _MOST_PROBED:
        raise WhenwhyError(
            f"Without gradients, wachter can probe {_MOST_PROBED:,} values, and this series has "
            f"{len(free):,}. Lock some, or use method='counterfactual'."
        )

    async def leads(cells: np.ndarray, probe: float) -> np.ndarray:
        rows = np.tile(centre.ravel(), (len(cells), 1))
        rows[np.arange(len(cells)), cells] += probe * unit.flat[cells]
        return await trial.leads(rows.reshape(-1, *centre.shape))

    batches = np.array_split(free, min(len(free), 1 + len(free) * centre.size // _CELLS_AT_ONCE))
    for probe in _PROBES:
        for cells in batches:
            rise = await leads(cells, probe) - await leads(cells, -probe)
            slope.flat[cells] = rise / (2 * probe)
        if slope.any():
            break
    (here,) = await trial.leads(centre[None])

    async def lead(move: np.ndarray) -> tuple[float, np.ndarray]:
        return here + np.vdot(slope, move - at), slope

    return lead
