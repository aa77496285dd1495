"""Deletion curves: the score as more and more of a series is replaced, in a given order."""

import numpy as np

from whenwhy.blackbox.game import Game

FRACTIONS = np.linspace(0, 1, 21)


def deletion_ranks(relevance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each cell's turn, most relevant first. Ties go by lot, never by position."""
    level = np.unique(-relevance.ravel(), return_inverse=True)[1]
    ranks = np.empty(relevance.size, np.int32)
    ranks[np.argsort(level + rng.random(relevance.size))] = np.arange(relevance.size)
    return ranks.reshape(relevance.shape)


def moved_at_random(cells: np.ndarray, rng: np.random.Generator, count: int) -> list[np.ndarray]:
    """Copies of a map, shifted round in time, perhaps mirrored, with their channels shuffled.

    These remove runs just as the map does. Scattered steps would leave spikes, and the model's
    reaction to those says nothing about where its evidence lies. A map that knows nothing is as
    likely as any of its moved copies to come first, so comparing them is a permutation test.
    """
    length = cells.shape[1]
    moves = np.resize(rng.permutation(np.arange(1, 2 * length)), count)
    return [
        np.roll(rng.permutation(cells)[:, :: -1 if move >= length else 1], move, axis=1)
        for move in moves
    ]


def deletion_curves(game: Game, ranks: np.ndarray, fractions: np.ndarray = FRACTIONS) -> np.ndarray:
    """`(cases, orders, fractions)` scores, for `(cases, orders, channels or 1, time)` ranks.

    `fractions` run from 0 to 1.
    """
    cases, orders = ranks.shape[:2]
    removed = np.round(fractions[1:-1] * ranks[0, 0].size).astype(ranks.dtype)

    # Every second order runs backwards, so that each series is close to the one before.
    turns = np.tile(np.arange(len(removed)), (orders, 1))
    turns[1::2] = turns[1::2, ::-1]

    def masks(case: int, rows: slice) -> np.ndarray:
        order = np.arange(rows.start, rows.stop) // len(removed)
        return ranks[case, order] >= removed[turns.flat[rows], None, None]

    played = _quickest(game).play(turns.size, masks).reshape(cases, orders, -1)
    curves = np.empty((cases, orders, len(fractions)))
    curves[..., 0] = game.intact[:, None]
    curves[..., 1:-1] = np.take_along_axis(played, turns[None], axis=2)
    curves[..., -1] = game.emptied[:, None]
    return curves


def _quickest(game: Game) -> Game:
    if game.box.network is None:
        return game
    from whenwhy.blackbox.local.increments import incremental

    return incremental(game)
