"""Shapley values of segments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.coalitions import coalition_scores, tables_for
from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.segments import check_segments, depends_on_values, segment, spread
from whenwhy.blackbox.subsets import all_subsets, shapley_weights
from whenwhy.errors import check_choice, check_count
from whenwhy.explainers.attribution.base import BaselineExplainer, Maps, joined_maps
from whenwhy.explainers.attribution.shapley_estimator import estimate, paired_coalitions

_ALWAYS_ENUMERATED = 11
_MOST_ENUMERATED = 18
_ENUMERATED_FROM_TABLES = 14
_FROM_TABLES = 2048
_NOTABLE_ERROR = 0.2


@dataclass(eq=False, repr=False, kw_only=True)
class GameExplainer(BaselineExplainer):
    """A method that shares the score's change among players.

    Args:
        budget: the most series that the model may score for one case, everything included.
    """

    budget: int | None = None

    def _check_options(self) -> None:
        super()._check_options()
        check_count("budget", self.budget, optional=True)

    def solve(self, game: Game, ids: np.ndarray, share: float = 1) -> tuple[np.ndarray, np.ndarray]:
        """`(cases, players)` Shapley values and their standard errors, for a `share` of the budget.

        They are exact where the network is local with a linear head, or where all coalitions can
        be scored. They always add up to the score's change.
        """
        players = int(ids.max()) + 1
        masks = 2**players if players <= _ALWAYS_ENUMERATED else 512 + 8 * players
        if self.budget is not None:
            masks = int(self.spendable(self.budget, game, 1) * share)
        tables = tables_for(game, ids, min(masks, 2**players))
        if tables is not None and (values := tables.shapley_values()) is not None:
            return values, np.zeros_like(values)
        if tables is not None:  # a coalition now costs only the network's head
            count = 2**players if players <= _ENUMERATED_FROM_TABLES else max(masks, _FROM_TABLES)
            coalitions = self._coalitions(players, count)
            if (scores := tables.play(coalitions, game.read_score)) is not None:
                return _from_scores(coalitions, scores)
        if self.budget is not None:
            self.spendable(
                self.budget, game, int(np.ceil(min(2**players, 2 * players + 4) / share))
            )
        coalitions = self._coalitions(players, masks)
        return _from_scores(coalitions, coalition_scores(game, ids, coalitions))

    def _coalitions(self, players: int, count: int) -> np.ndarray:
        if players <= _MOST_ENUMERATED and 2**players <= count:
            return all_subsets(players)
        return paired_coalitions(players, count // 2, self.seed)


def _from_scores(coalitions: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, players = coalitions.shape
    if count < 2**players:
        return estimate(coalitions, scores)
    values = scores @ shapley_weights(players).T
    return values, np.zeros_like(values)


def segment_maps(values: np.ndarray, errors: np.ndarray, ids: np.ndarray) -> Maps:
    is_rough = np.linalg.norm(errors, axis=1) > _NOTABLE_ERROR * np.linalg.norm(values, axis=1)
    warning = f"The map is an estimate that may be off by over {_NOTABLE_ERROR:.0%}; raise budget=."
    details = {"segments": [ids] * len(values), "segment_values": values, "error": errors}
    return Maps(spread(values, ids), details, [warning if rough else "" for rough in is_rough])


@dataclass(eq=False, repr=False, kw_only=True)
class SegmentExplainer(GameExplainer):
    """A method with one value for each segment.

    Args:
        segments: a count, an array of ids, or `"equal"` (the default: 5 to 20, by length),
            `"steps"`, `"channels"`, `"cells"` or `"change_points"`. At most 2,000.
        per_channel: give each channel segments of its own.
    """

    segments: Any = None
    per_channel: bool = False

    def _check_options(self) -> None:
        super()._check_options()
        check_segments(self.segments)
        check_choice("per_channel", self.per_channel, [True, False])

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        games = game.each() if depends_on_values(self.segments) else [game]
        ids = (segment(part.X[0], self.segments, per_channel=self.per_channel) for part in games)
        return joined_maps(list(map(self._attribute_segments, games, ids)))

    def _attribute_segments(self, game: Game, ids: np.ndarray) -> Maps:
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class Shapley(SegmentExplainer):
    """Each segment's fair share of the score's change from the baseline.

    The values always add up to that change, and are spread evenly over each segment's cells.
    `details` holds the "segments", their "segment_values", and each value's standard "error" by the
    jackknife, which errs on the high side and is zero where the value is exact.

    They are exact for a local network with a linear head, from a few passes, and for any model with
    up to 11 segments or a `budget` that pays for every coalition. A local network with another head
    is exact up to 14 segments, and then takes 2,048 coalitions that each cost only the head. Any
    other model takes 512 calls and 8 more a segment.

    Paper: Lundberg, 2017. The paper itself could not be consulted.

    Differences: up to 160 segments, values that are not exact come from a Gaussian process fitted
    to chosen pairs of coalitions. KernelSHAP's regression takes over beyond.
    """

    name = "shapley"

    def _attribute_segments(self, game: Game, ids: np.ndarray) -> Maps:
        return segment_maps(*self.solve(game, ids), ids)
