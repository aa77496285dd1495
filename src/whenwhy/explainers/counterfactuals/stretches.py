"""The search for what to copy: grow an edit until it passes, then trim it.

An edit costs its size in steps, less what it earns in realism by closing the gap to the centre of
its donors. Only a part that the model responds to can earn that; any other is cut.
"""

import math
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from whenwhy.explainers.counterfactuals.goals import SAFE_LEAD
from whenwhy.explainers.counterfactuals.masks import count_stretches, cuts, size, windows
from whenwhy.explainers.counterfactuals.seams import Copier
from whenwhy.explainers.counterfactuals.trial import Edit, Trial

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network
    from whenwhy.explainers.counterfactuals.shares import Forecast, Source

# Shares are of the series' length.
_FIRST_SHARE, _GROWTH, _WIDENING_SHARE = 1 / 12, 1.5, 1 / 20
# Closing the whole squared gap is worth this share; in a shortlist, realism has this weight.
_REALISM_SHARE, _REALISM_WEIGHT = 0.4, 0.5
_CHANNELS_TRIED_ALONE = 3
# Without a network: the most candidates of one kind to ask about, and their most share of a budget.
_ASKED_BLIND, _SHARE_OF_BUDGET = 96, 1 / 10
# With one: how many to ask about by its gradient, and how many by its shares of the logits.
_FIRST_WINDOWS, _FRESH_WINDOWS, _ADDED_WINDOWS = (2, 2), (0, 1), (2, 1)
_FINEST_GUIDED_CUT = 1 / 20
# An edit above this share shows that the gradient misleads, so it is trimmed without.
_MISLED_SHARE = 0.6

# Masks, and the donor that each one copies from.
Candidates = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Patch:
    """A candidate that the model has judged."""

    mask: np.ndarray
    donor: int
    series: np.ndarray
    cost: float
    lead: float
    passes: bool

    @property
    def steps(self) -> int:
        return int(self.mask.any(axis=0).sum())


@dataclass
class StretchSearch:
    """With a `network`, its gradient and the `forecast` leave very few candidates to ask about."""

    trial: Trial
    copier: Copier
    sources: list["Source"]
    centre: np.ndarray
    stretches: int
    network: "Network | None"
    forecast: "Forecast | None"

    def __post_init__(self) -> None:
        trial = self.trial
        self.length = trial.x.shape[-1]
        self.asked_blind = int(np.clip(_SHARE_OF_BUDGET * trial.budget.left, 2, _ASKED_BLIND))
        # A change c closes c * (2 * gap - c) of the squared gap. These are the steps that a unit
        # of each donor's change earns.
        gap = np.nan_to_num(self.centre - trial.x) / trial.scale
        price = _REALISM_SHARE * self.length / (np.square(gap).sum() or 1)
        self.realism = price * (2 * gap - self.copier.changes / trial.scale) / trial.scale

    async def run(self) -> None:
        if (patch := await self._grow()) is None:
            return
        self._offer(patch)
        while not self.network and (wider := await self._widen(patch)):
            self._offer(patch := wider)
        slope, cut = await self._slope(patch.series), max(1, patch.steps // 4)
        while cut:
            is_misled = patch.steps > _MISLED_SHARE * self.length
            if smaller := await self._trim(patch, cut, None if is_misled else slope):
                self._offer(patch := smaller)
            elif self.network and cut <= max(2, _FINEST_GUIDED_CUT * patch.steps):
                return
            else:
                cut //= 2

    def _offer(self, patch: Patch) -> None:
        # A copy, or the edit would keep its whole batch of candidates in memory.
        self.trial.offers.append(Edit(patch.series.copy(), self.sources[patch.donor]))

    async def _slope(self, series: np.ndarray) -> np.ndarray | None:
        return (await self.trial.slope(self.network, series))[1] if self.network else None

    def _few(self, masks: np.ndarray) -> np.ndarray:
        return masks[count_stretches(masks) <= self.stretches]

    def _costs(self, masks: np.ndarray, donor: int) -> np.ndarray:
        return size(masks) - self.copier.worth(masks, np.array([donor]), self.realism)[0, :, 0]

    async def _try(self, masks: np.ndarray, donors: np.ndarray | int) -> list[Patch]:
        if not len(masks):
            return []
        donors = np.broadcast_to(donors, len(masks))
        added = self.copier.added(masks, donors)
        costs = size(masks) - list(map(np.vdot, added, (self.realism[at] for at in donors)))
        series = self.trial.limits.apply(np.add(added, self.trial.x, out=added))
        leads, passes = await self.trial.judge(series)
        return list(map(Patch, masks, donors.tolist(), series, costs, leads, passes))

    async def _grow(self) -> Patch | None:
        """At each size, try a fresh window, and the best smaller edit with one window more."""
        slope, everyone = await self._slope(self.trial.x), np.arange(len(self.sources))
        groups = await self._channel_groups(slope)
        room, best = math.ceil(_FIRST_SHARE * self.length), None
        while room < self.length:
            counts = _FRESH_WINDOWS if best else _FIRST_WINDOWS
            shortlist = self._shortlist(windows(room, groups, self.length), everyone, slope, counts)
            if best:
                more = windows(room - float(size(best.mask)), groups, self.length)
                masks, donor = self._few(more | best.mask), everyone[[best.donor]]
                slope_there = await self._slope(best.series)
                shortlist += self._shortlist(masks, donor, slope_there, _ADDED_WINDOWS)
            tried = await self._try(*map(np.concatenate, zip(*shortlist, strict=True)))
            if found := _cheapest(tried):
                return found
            room, best = math.ceil(room * _GROWTH), max(tried, key=attrgetter("lead"))
        whole = await self._try(np.ones((len(everyone), *self.trial.x.shape), dtype=bool), everyone)
        return _cheapest(whole)

    async def _channel_groups(self, slope: np.ndarray | None) -> np.ndarray:
        """`(groups, channels)`: all that may change together, then the most promising alone."""
        together = self.trial.limits.free_channels
        if together.sum() == 1:
            return together[None]
        alone = np.eye(len(together), dtype=bool)[together]
        if slope is not None:
            promise = np.maximum(slope * self.copier.changes, 0).sum(axis=(0, 2))[together]
        elif _CHANNELS_TRIED_ALONE < len(alone) <= self.asked_blind:
            masks = np.repeat(alone[..., None], self.length, axis=2)
            promise = np.array([patch.lead for patch in await self._try(masks, 0)])
        else:
            promise = np.abs(self.copier.changes / self.trial.scale).sum(axis=(0, 2))[together]
        best = np.argsort(-promise, kind="stable")[:_CHANNELS_TRIED_ALONE]
        return np.vstack([together, alone[best]])

    def _shortlist(
        self,
        masks: np.ndarray,
        donors: np.ndarray,
        slope: np.ndarray | None,
        counts: tuple[int, int],
    ) -> list[Candidates]:
        """The pairs of mask and donor to ask about. Unguided, those that change values most."""
        weights = np.sign(self.copier.changes) / self.trial.scale if slope is None else slope
        realism, gains = self.copier.worth(masks, donors, self.realism, weights)
        realism = _REALISM_WEIGHT * _standard(realism)

        def top(gains: np.ndarray, count: int) -> Candidates:
            best = np.argsort(-_standard(gains) - realism, axis=None, kind="stable")[:count]
            return masks[best // len(donors)], donors[best % len(donors)]

        if self.forecast is None:
            return [top(gains, self.asked_blind if slope is None else sum(counts))]
        return [top(gains, counts[0]), top(self.forecast.leads(masks, donors), counts[1])]

    async def _widen(self, patch: Patch) -> Patch | None:
        """With one window more, if that earns more than it costs and makes the model surer."""
        channels = np.any(patch.mask, axis=1)[None]
        masks = self._few(
            windows(_WIDENING_SHARE * self.length, channels, self.length) | patch.mask
        )
        costs = self._costs(masks, patch.donor)
        best = [at for at in np.argsort(costs)[:2] if costs[at] < patch.cost - 1]
        tried = await self._try(masks[best], patch.donor)
        return _cheapest([other for other in tried if other.lead > patch.lead + SAFE_LEAD])

    async def _trim(self, patch: Patch, cut: int, slope: np.ndarray | None) -> Patch | None:
        """A smaller patch that passes: the cuts that lose least, as many as the lead allows."""
        masks = self._few(cuts(patch.mask, cut))
        if slope is None:
            tried = await self._try(masks, patch.donor)
            losses = patch.lead - np.array([other.lead for other in tried])
        else:
            both = np.vstack([patch.mask[None], masks])
            worth = self.copier.worth(both, np.array([patch.donor]), slope)[0, :, 0]
            tried, losses = [], worth[0] - worth[1:]
        savings = np.where(
            np.abs(losses) < SAFE_LEAD,
            size(patch.mask) - size(masks),
            patch.cost - self._costs(masks, patch.donor),
        )
        if not (pays := savings > 0).any():
            return None
        order = np.argsort(losses[pays] / savings[pays], kind="stable")
        nested = self._cut_in_turn(patch, masks[pays][order], losses[pays][order])
        picks = sorted({0, (len(nested) - 1) // 2, len(nested) - 1} - ({0} if tried else set()))
        return _cheapest([*compress(tried, pays), *await self._try(nested[picks], patch.donor)])

    def _cut_in_turn(self, patch: Patch, masks: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """The first cut, then each further one that the lead can pay for."""
        nested, spare = [masks[0]], patch.lead - losses[0]
        for mask, loss in zip(masks[1:], losses[1:], strict=True):
            joint = nested[-1] & mask
            is_apart = np.array_equal(nested[-1] | mask, patch.mask)
            if is_apart and loss < spare and count_stretches(joint) <= self.stretches:
                nested.append(joint)
                spare -= loss
        return np.array(nested)


def _cheapest(patches: list[Patch]) -> Patch | None:
    passing = (patch for patch in patches if patch.passes)
    return min(passing, key=lambda patch: (patch.cost, -patch.lead), default=None)


def _standard(values: np.ndarray) -> np.ndarray:
    return values / (values.std() or 1)
