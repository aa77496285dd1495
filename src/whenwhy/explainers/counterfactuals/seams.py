"""Copying stretches from another series without a jump where they meet the original.

A copy fades in from each of its edges: the difference that it makes may grow by no more than an
allowance at each step. So it needs no fade where the two series already meet, and a long one
where they are far apart. An end of the series is no seam.
"""

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.data.series import Cases

_ORDINARY = 0.85


def ordinary_move(X: Cases) -> np.ndarray:
    """`(channels, 1)`: a move from one step to the next that most moves stay below."""
    moves = np.abs(np.concatenate([np.diff(x) for x in X], axis=1))
    moving = (row[row > 0] for row in moves)
    return np.array([[np.quantile(row, _ORDINARY) if len(row) else np.inf] for row in moving])


class Copier:
    """Copies into `x`, where it is `free`. Masks are `(candidates, channels, time)`.

    The allowance for a step is an `ordinary` move, or either series' own there if that is larger.
    """

    def __init__(
        self, x: np.ndarray, donors: np.ndarray, free: np.ndarray, ordinary: np.ndarray
    ) -> None:
        self.free = free | np.isnan(x)  # a gap is no seam
        self.changes = np.nan_to_num(donors.astype(np.float64, order="C") - x)
        own, theirs = (np.abs(np.diff(series, prepend=series[..., :1])) for series in (x, donors))
        self.allowance = np.fmax(np.fmax(own, theirs), ordinary).astype(np.float64, order="C")

    def added(self, masks: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """What each mask adds to `x`, when it copies from the donor beside it."""
        return _added(masks & self.free, np.array(donors), self.changes, self.allowance)

    def worth(self, masks: np.ndarray, donors: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        """`(weights, masks, donors)`: weighted sums of what each pair adds, one pair at a time."""
        own = [np.broadcast_to(each, self.changes.shape)[donors] for each in weights]
        stacked = np.array(own, np.float64, order="C")
        return _worth(masks & self.free, donors, self.changes, self.allowance, stacked)


@kernel
def _fade(mask: np.ndarray, change: np.ndarray, allowance: np.ndarray, out: np.ndarray) -> None:
    room = np.inf
    for step in range(len(mask)):
        room = room + allowance[step] if mask[step] else 0.0
        out[step] = room
    room = np.inf
    for step in range(len(mask) - 1, -1, -1):
        room = room if mask[step] else 0.0
        limit = min(room, out[step])
        out[step] = min(max(change[step], -limit), limit)
        room += allowance[step]


@kernel
def _extent(mask: np.ndarray) -> tuple[int, int]:
    """From the step before the mask to the step after it; no other has a say in its fade."""
    if not mask.any():
        return 0, 0
    start, stop = 0, len(mask)
    while not mask[start]:
        start += 1
    while not mask[stop - 1]:
        stop -= 1
    return max(start - 1, 0), min(stop + 1, len(mask))


@kernel
def _added(
    masks: np.ndarray, donors: np.ndarray, changes: np.ndarray, allowance: np.ndarray
) -> np.ndarray:
    added = np.zeros(masks.shape)
    for row, donor in enumerate(donors):
        for channel in range(masks.shape[1]):
            steps = slice(*_extent(masks[row, channel]))
            own, theirs = (row, channel, steps), (donor, channel, steps)
            _fade(masks[own], changes[theirs], allowance[theirs], added[own])
    return added


@kernel
def _worth(
    masks: np.ndarray,
    donors: np.ndarray,
    changes: np.ndarray,
    allowance: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    totals, added = np.zeros((len(weights), len(masks), len(donors))), np.empty(masks.shape[2])
    for row in range(len(masks)):
        for channel in range(masks.shape[1]):
            start, stop = _extent(masks[row, channel])
            for column in range(len(donors) if stop else 0):
                theirs = donors[column], channel, slice(start, stop)
                _fade(masks[row, channel, start:stop], changes[theirs], allowance[theirs], added)
                for kind in range(len(weights)):
                    total, weight = 0.0, weights[kind, column, channel, start:stop]
                    for step in range(len(weight)):
                        total += added[step] * weight[step]
                    totals[kind, row, column] += total
    return totals
