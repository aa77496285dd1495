"""TimeSHAP."""

from dataclasses import dataclass, replace

import numpy as np

from whenwhy.blackbox.coalitions import coalition_scores
from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.segments import equal_segments, renumbered
from whenwhy.errors import check_choice, check_count, check_number
from whenwhy.explainers.attribution.base import Maps, joined_maps
from whenwhy.explainers.attribution.shapley import GameExplainer, segment_maps

_MOST_SPLITS = 64
_TOP = 3
# The shares of a budget: the rest pays for the level that was asked for.
_PRUNING_SHARE, _RANKING_SHARE = 0.2, 0.25


@dataclass(eq=False, repr=False, kw_only=True)
class TimeSHAP(GameExplainer):
    """Shapley values of recent steps, once the old steps that hardly matter are merged into one.

    `details["pruned"]` is the first step that stays apart. The values are found as for `shapley`.

    Paper: Bento, 2021.

    Differences: pruning tries up to 64 splits, and recent steps are grouped into at most `segments`
    players.

    Args:
        level: the players: `"steps"`, `"channels"`, or `"cells"` (where the top three of each
            cross).
        tolerance: old steps are merged while their joint value stays within this.
        segments: recent steps are grouped so that they make no more players than this.
    """

    name = "timeshap"

    level: str = "steps"
    tolerance: float = 0.025
    segments: int = 32

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("level", self.level, ["steps", "channels", "cells"])
        check_number("tolerance", self.tolerance)
        check_count("segments", self.segments)

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        pruned = self._prune(game)
        maps = joined_maps(list(map(self._explain_recent, game.each(), pruned)))
        return replace(maps, details=maps.details | {"pruned": pruned})

    def _prune(self, game: Game) -> np.ndarray:
        """The latest split whose older side is worth no more than the tolerance, in the game of
        older against recent."""
        length, count = game.X.shape[-1], _MOST_SPLITS
        if self.budget is not None:
            count = min(count, int(self.spendable(self.budget, game, 20) * _PRUNING_SHARE) // 2 - 1)
        splits = np.unique(np.linspace(0, length - 1, count).round().astype(int))
        ids = np.searchsorted(splits, np.arange(length), side="right")[None] - 1
        is_older = np.tri(len(splits), k=-1, dtype=bool)
        older, recent = np.hsplit(coalition_scores(game, ids, np.vstack([is_older, ~is_older])), 2)
        # At the first split nothing is older, which gives the scores of no step and of all.
        worth = (older - older[:, :1] + recent[:, :1] - recent) / 2
        return np.where(np.abs(worth) <= self.tolerance, splits, 0).max(axis=1)

    def _explain_recent(self, game: Game, pruned: int) -> Maps:
        _, channels, length = game.X.shape

        def after_pruned(recent: np.ndarray) -> np.ndarray:
            return renumbered(np.pad(recent + 1, ((0, 0), (pruned, 0))))

        steps = after_pruned(equal_segments(length - pruned, self.segments))
        rows = after_pruned(np.indices((channels, length - pruned))[0])
        ids, share = steps if self.level == "steps" else rows, 1 - _PRUNING_SHARE
        if self.level == "cells":
            step, row = (self._top(game, players, pruned) for players in (steps, rows))
            ids, share = after_pruned(step * (_TOP + 1) + row), share - 2 * _RANKING_SHARE
        return segment_maps(*self.solve(game, ids, share), ids)

    def _top(self, game: Game, ids: np.ndarray, pruned: int) -> np.ndarray:
        """For each recent cell, its player's rank from 0, or `_TOP` for all below the top."""
        sizes = np.abs(self.solve(game, ids, _RANKING_SHARE)[0][0])
        if pruned:
            sizes[0] = -1
        return np.minimum(np.argsort(np.argsort(-sizes, kind="stable")), _TOP)[ids[:, pruned:]]
