"""Sliding windows: the score with each one replaced, and spreading results back over time."""

from dataclasses import dataclass

import numpy as np

from whenwhy.blackbox.game import Game, Read
from whenwhy.errors import WhenwhyError


def default_width(length: int) -> int:
    return max(2, round(length / 10))


@dataclass(frozen=True)
class Windows:
    """Windows of one width, in each of `channels` rows: all channels together, or each alone."""

    starts: np.ndarray
    width: int
    channels: int
    length: int

    @classmethod
    def sliding(cls, length: int, width: int, stride: int, channels: int) -> "Windows":
        """The last window is flush with the end, so that no step is missed."""
        if width < stride and width < length:
            raise WhenwhyError(
                f"stride={stride} would skip steps. Keep it within the window, {width}."
            )
        starts = np.unique([*range(0, length - width, stride), length - width])
        return cls(starts, width, channels, length)

    def __len__(self) -> int:
        return self.channels * len(self.starts)

    def covered(self, rows: slice | np.ndarray) -> np.ndarray:
        """`(windows, channels, time)` masks, true inside each window."""
        channel, window = np.divmod(np.arange(len(self))[rows], len(self.starts))
        offsets = np.arange(self.length) - self.starts[window, None, None]
        in_channel = np.arange(self.channels)[:, None] == channel[:, None, None]
        return (offsets >= 0) & (offsets < self.width) & in_channel

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From `(..., windows)` to `(..., time)`: a step gets the mean over its windows."""
        steps = np.arange(self.length)
        first = np.searchsorted(self.starts, steps - self.width, side="right")
        stop = np.searchsorted(self.starts, steps, side="right")
        totals = np.cumsum(np.insert(values, 0, 0, axis=-1), axis=-1, dtype=np.float64)
        return (totals[..., stop] - totals[..., first]) / np.maximum(stop - first, 1)


def scores_without(game: Game, windows: Windows, read: Read | None = None) -> np.ndarray:
    """`(cases, channels, windows)`: the score with each window replaced."""
    scores = None
    if game.box.network is not None:
        from whenwhy.blackbox.local.windows import quick_scores

        scores = quick_scores(game, windows, read or game.read_score)
    if scores is None:
        scores = game.play(len(windows), lambda _, rows: ~windows.covered(rows), read)
    return scores.reshape(len(game), windows.channels, -1)
