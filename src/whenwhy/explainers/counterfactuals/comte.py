"""CoMTE (Ates, Aksar, Leung and Coskun, 2021)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import case_rng
from whenwhy.errors import check_choice, check_count
from whenwhy.explainers.counterfactuals.base import CounterfactualExplainer
from whenwhy.explainers.counterfactuals.trial import Edit, Trial

_RESTARTS = 5
_WANTED_PROBABILITY, _FREE_CHANNELS, _CHANNEL_PRICE = 0.95, 3, 0.8


@dataclass(eq=False, repr=False, kw_only=True)
class CoMTE(CounterfactualExplainer):
    """The fewest whole channels to take from one nearby series that gets the wanted answer.

    `details["channels"]` holds their numbers.

    Paper: Ates, Aksar, Leung and Coskun, 2021, "Counterfactual Explanations for Multivariate Time
    Series".

    Differences: a donor must get the wanted answer from the model, but needs no label. The greedy
    search goes on when no single channel helps, so it fails only if the whole donor does.

    Args:
        donors: how many of the nearest such series to try; the paper's distractors.
        search: "greedy" adds the channel that helps most; "climb" is hill climbing with restarts.
    """

    name = "comte"
    needs = "scores"
    needs_background = True

    donors: int = 2
    search: str = "greedy"

    def _check_options(self) -> None:
        super()._check_options()
        check_count("donors", self.donors)
        check_choice("search", self.search, ["greedy", "climb"])

    def _remark(self) -> str:
        if self.context.background and self.context.background.data.n_channels == 1:
            return "With one channel, CoMTE replaces the whole series; native_guide changes less."
        return ""

    async def _search(self, trial: Trial) -> None:
        positions, donors = await trial.donors(self.donors)
        rng, fewest = case_rng(self.seed, trial.x), np.inf
        allowed = trial.limits.free_channels
        trial.offers.append(_Swaps(trial, donors[0], allowed).edit(allowed, positions[0]))
        for position, donor in zip(positions, donors, strict=True):
            swaps = _Swaps(trial, donor, allowed)
            chosen = await swaps.climb(rng) if self.search == "climb" else None
            chosen = await swaps.greedy() if chosen is None else chosen
            if chosen is not None and (chosen := await swaps.pruned(chosen)).sum() < fewest:
                fewest = chosen.sum()
                trial.offers.append(swaps.edit(chosen, position))
            if fewest == 1:
                return


@dataclass(frozen=True)
class _Swaps:
    """Sets of channels, as rows of flags, to take from one donor."""

    trial: Trial
    donor: np.ndarray
    allowed: np.ndarray

    def series(self, sets: np.ndarray) -> np.ndarray:
        return np.where(sets[..., None], self.donor, self.trial.x)

    def edit(self, chosen: np.ndarray, position: int) -> Edit:
        return Edit(self.series(chosen), (position,), {"channels": np.flatnonzero(chosen).tolist()})

    def _flipped(self, chosen: np.ndarray, among: np.ndarray) -> np.ndarray:
        return chosen ^ np.eye(len(chosen), dtype=bool)[among]

    async def greedy(self) -> np.ndarray | None:
        """It goes on even when no single channel helps, so it fails only if the donor does."""
        chosen = np.zeros_like(self.allowed)
        while (left := self.allowed & ~chosen).any():
            sets = self._flipped(chosen, left)
            leads, passes = await self.trial.judge(self.series(sets))
            chosen = sets[np.lexsort([-leads, ~passes])[0]]
            if passes.any():
                return chosen
        return None

    async def climb(self, rng: Rng) -> np.ndarray | None:
        starts = (rng.random((_RESTARTS, len(self.allowed))) < 0.5) & self.allowed
        ends = np.array([await self._descend(start) for start in starts])
        passing = ends[(await self.trial.judge(self.series(ends)))[1]]
        return min(passing, key=np.sum, default=None)

    async def _descend(self, chosen: np.ndarray) -> np.ndarray:
        while True:
            sets = np.vstack([chosen, self._flipped(chosen, self.allowed)])
            outputs = await self.trial.outputs(self.series(sets))
            probability = expit(self.trial.goal.pull(outputs, self.trial.box.output))
            shortfall = np.maximum(0, _WANTED_PROBABILITY - probability)
            loss = shortfall**2 + _CHANNEL_PRICE * np.maximum(0, sets.sum(axis=1) - _FREE_CHANNELS)
            if loss.min() > loss[0] - 1e-6:
                return chosen
            chosen = sets[loss.argmin()]

    async def pruned(self, chosen: np.ndarray) -> np.ndarray:
        """Without the channels that the answer does not need."""
        while chosen.sum() > 1:
            sets = self._flipped(chosen, chosen)
            leads, passes = await self.trial.judge(self.series(sets))
            if not passes.any():
                break
            chosen = sets[passes][leads[passes].argmax()]
        return chosen
