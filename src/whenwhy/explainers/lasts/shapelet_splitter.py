"""Conditions on shapelets: real stretches of the neighbours at a node, refined by gradient."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
import torch.nn.functional as F
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from whenwhy.explainers.lasts.tree import FAINT, split_impurity
from whenwhy.explanations.subsequences import ContainsShapelet
from whenwhy.models.shapelets import Shapelets
from whenwhy.models.training import Lesson, seeded, train
from whenwhy.shapes.sliding import best_match

_LENGTH_SHARES = (0.06, 0.12, 0.2, 0.35)
_PLACES = 5
_RIDGES = (0.02, 1.0)
_UPDATES, _BATCH, _RATE, _STEEPNESS = 60, 128, 0.1, 6.0
# Left free, a shapelet runs off into a caricature that no series resembles.
_PULL_TO_START = 0.05
# Training costs more than all else at a node, and pays only where many neighbours are misplaced.
_WORTH_TRAINING = 0.04
_IMPURITY = attrgetter("impurity")


@dataclass(frozen=True)
class _Candidate:
    channel: int
    shape: np.ndarray
    within: float
    impurity: float


@dataclass(frozen=True)
class ShapeletSplitter:
    X: np.ndarray
    is_own: np.ndarray
    seed: int

    def __call__(self, members: np.ndarray) -> tuple[ContainsShapelet, np.ndarray] | None:
        X, is_own = self.X[members], self.is_own[members]
        best = min((_rated(X, is_own, *start) for start in _starts(X, is_own)), key=_IMPURITY)
        if best.impurity == np.inf:
            return None
        if best.impurity > _WORTH_TRAINING * len(self.X):
            trained = _trained(X[:, [best.channel]], is_own, best.shape, self.seed)
            best = min(best, _rated(X, is_own, best.channel, trained), key=_IMPURITY)
        distances, starts = best_match(self.X[:, [best.channel]], best.shape[None])
        holds = distances < best.within**2
        usual = int(np.bincount(starts[members & holds]).argmax())
        condition = ContainsShapelet(
            channel=best.channel, shape=best.shape, usual_start=usual, within=best.within
        )
        return condition, holds


def _starts(X: np.ndarray, is_own: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The most telling stretches of each side, from the places where the sides differ most."""
    gap = X[is_own].mean(axis=0) - X[~is_own].mean(axis=0)
    deviation = X.std(axis=(0, 2))[:, None]
    contrast = np.square(gap / np.where(deviation > 0, deviation, 1))
    steps = X.shape[-1]
    for length in sorted({min(steps, max(3, round(share * steps))) for share in _LENGTH_SHARES}):
        totals = sliding_window_view(contrast, length, axis=1).sum(axis=2)
        faint = FAINT * totals.max()
        for _ in range(_PLACES):
            channel, first = map(int, np.unravel_index(totals.argmax(), totals.shape))
            if totals[channel, first] < faint:
                break
            totals[channel, max(0, first - length // 2) : first + length // 2 + 1] = -1
            stretches = X[:, channel, first : first + length]
            for case in _extremes(stretches, gap[channel, first : first + length]):
                yield channel, stretches[case].copy()


def _extremes(stretches: np.ndarray, gap: np.ndarray) -> list[int]:
    """Which stretches lie furthest to either side, along Fisher's discriminant."""
    scatter = np.atleast_2d(np.cov(stretches.T))
    ridge = (np.trace(scatter) or 1.0) * np.eye(len(gap))
    leanings = [stretches @ np.linalg.solve(scatter + share * ridge, gap) for share in _RIDGES]
    return sorted({int(pick(leaning)) for leaning in leanings for pick in (np.argmin, np.argmax)})


def _rated(X: np.ndarray, is_own: np.ndarray, channel: int, shape: np.ndarray) -> _Candidate:
    """The shapelet, with the threshold that splits best."""
    distances = np.sqrt(best_match(X[:, channel, None], shape[None])[0])
    order = np.argsort(distances)
    ranked, own_in = distances[order], np.cumsum(is_own[order])
    impurities = split_impurity(own_in[:-1], np.arange(1, len(X)), own_in[-1], len(X))
    impurities[np.diff(ranked) <= 1e-9 * ranked[-1]] = np.inf
    cut = impurities.argmin()
    return _Candidate(channel, shape, float(ranked[cut : cut + 2].mean()), impurities[cut])


def _trained(X: np.ndarray, is_own: np.ndarray, start: np.ndarray, seed: int) -> np.ndarray:
    """The shapelet, moved a little so that distance from it tells the sides apart better."""
    distances, firsts = best_match(X, start[None])
    is_near = is_own == (distances[is_own].mean() < distances[~is_own].mean())
    # In units of how much the matches vary, one learning rate suits every neighbourhood.
    matches = np.take_along_axis(X[:, 0], firsts[:, None] + np.arange(len(start)), axis=1)
    level, spread = start.mean(), math.sqrt(matches.var(axis=0).mean())
    with seeded(seed):
        bank, norm = Shapelets((start[None, None] - level) / spread), nn.BatchNorm1d(1)
        origin = bank.values.detach().clone()

        def loss(x: Tensor, near: Tensor) -> Tensor:
            misfit = F.binary_cross_entropy_with_logits(-_STEEPNESS * norm(bank(x))[:, 0], near)
            return misfit + _PULL_TO_START * (bank.values - origin).square().mean()

        train(
            nn.Sequential(bank, norm),
            [Lesson((X - level) / spread, is_near.astype(np.float32), loss)],
            epochs=math.ceil(_UPDATES / math.ceil(len(X) / _BATCH)),
            batch_size=_BATCH,
            learning_rate=_RATE,
            seed=seed,
            label="",
            progress=False,
        )
    return bank.values.detach().numpy()[0, 0].astype(float) * spread + level
