"""Labelled neighbours from the ball around the nearest counterexemplar."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from whenwhy.blackbox.fillers import Rng
from whenwhy.explainers.lasts.search import Crossing
from whenwhy.explainers.lasts.space import Judge, in_ball

FRESH = 200
_ROUND, _SCREENED, _ADVISERS = 200, 4000, 4
# Even draws go on until the scarce side has this many: the fresh ones, and some to aim by.
_EVEN_DRAWS = 140
# A ball of which one side fills less than this share is halved, a few times at most.
_LOPSIDED, _MOST_HALVINGS = 0.15, 3


@dataclass(frozen=True)
class Neighbours:
    """Series, the model's label for each, and which of them are exemplars."""

    X: np.ndarray
    labels: np.ndarray
    is_own: np.ndarray

    def __len__(self) -> int:
        return len(self.X)


def draw_neighbours(
    crossing: Crossing, judge: Judge, wanted: int, rng: Rng
) -> tuple[Neighbours, Neighbours, float]:
    """Two balanced lots, known ones to learn from and fresh ones to test on, and the ball's radius.

    The fresh ones are an even sample of each side of the ball, and have no say in the others.
    Where one side is too rare for the budget, both lots are smaller.
    """
    pool, radius = _ball_with_both_sides(crossing, judge, rng)
    while min(map(len, pool.sides())) < _EVEN_DRAWS and judge.left > 0:
        pool.ask(in_ball(crossing.point, radius, _ROUND, rng))
    scarcest = min(map(len, pool.sides()))
    held = FRESH // 2 if scarcest >= _EVEN_DRAWS else scarcest // 2
    fresh = np.concatenate([side[:held] for side in pool.sides()])

    # One side often fills little of the ball, so the rest of the budget is aimed at it.
    while len(scarce := min(pool.sides(), key=len)) < held + wanted // 2 and judge.left > 0:
        points = in_ball(crossing.point, radius, _SCREENED, rng)
        advisers = np.setdiff1d(np.arange(len(pool.points)), fresh)
        nearest = advisers[KDTree(pool.points[advisers]).query(points, _ADVISERS)[1]]
        is_promising = np.isin(nearest, scarce).any(axis=1)
        pool.ask(points[np.argsort(~is_promising, kind="stable")[:_ROUND]])
    stop = min(held + wanted // 2, *map(len, pool.sides()))
    known = np.concatenate([side[held:stop] for side in pool.sides()])
    return pool.lot(known), pool.lot(fresh), radius


def _ball_with_both_sides(crossing: Crossing, judge: Judge, rng: Rng) -> tuple["_Pool", float]:
    """The paper's ball reaches to the series. The boundary cuts a smaller one more evenly."""
    for radius in crossing.radius / 2 ** np.arange(_MOST_HALVINGS + 1):
        pool = _Pool(crossing, judge)
        pool.ask(in_ball(crossing.point, radius, _ROUND // 2, rng))
        if min(map(len, pool.sides())) >= _LOPSIDED * len(pool.points) or judge.left < 4 * FRESH:
            break
    return pool, radius


class _Pool:
    """Every point that the model was asked about, with its series and label."""

    def __init__(self, crossing: Crossing, judge: Judge) -> None:
        self.space, self.judge = crossing.space, judge
        self.points, self.labels = np.empty((0, len(crossing.point))), np.empty(0, dtype=np.intp)
        self.series: list[np.ndarray] = []

    def ask(self, points: np.ndarray) -> None:
        points = points[: self.judge.left]
        X = self.space.series(points)
        self.points = np.concatenate([self.points, points])
        self.labels = np.concatenate([self.labels, self.judge(X)])
        self.series.extend(X)

    def sides(self) -> list[np.ndarray]:
        """The positions of the exemplars, and of the counterexemplars."""
        flags = self.labels == self.judge.own, self.judge.is_counter(self.labels)
        return [np.flatnonzero(side) for side in flags]

    def lot(self, chosen: np.ndarray) -> Neighbours:
        x, labels = self.space.x, self.labels[chosen]
        X = np.array([self.series[i] for i in chosen], x.dtype).reshape(-1, *x.shape)
        return Neighbours(X, labels, labels == self.judge.own)
