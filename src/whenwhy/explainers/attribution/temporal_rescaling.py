"""Temporal saliency rescaling."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.segments import check_segments, segment
from whenwhy.errors import WhenwhyError, check_number
from whenwhy.explainers.attribution.base import Maps
from whenwhy.explainers.attribution.wrappers import WrapperExplainer

_MOST_MOMENTS = 128
_ELSEWHERE = 0.1


@dataclass(eq=False, repr=False, kw_only=True)
class TemporalRescaling(WrapperExplainer):
    """How far another method's map moves when a step, and then each of its cells, is replaced.

    `details` holds both factors unscaled, as "time_factor" and "channel_factor".

    Paper: Ismail, 2020.

    Differences: a long series is taken in 128 stretches. The baseline stands in for a step, where
    the authors' code uses the series' first value. One channel is not scaled across channels, which
    would erase the map.

    Args:
        base: the method whose map is watched.
        segments: the stretches replaced together; by default each step, or 128 in a longer series.
        quantile: channels are told apart only where the time factor is above this quantile.
    """

    name = "temporal_rescaling"

    base: str = "gradient_input"
    segments: Any = None
    quantile: float = 0.55

    def _check_options(self) -> None:
        super()._check_options()
        check_segments(self.segments)
        check_number("quantile", self.quantile, 0, 1)

    @property
    def is_signed(self) -> bool:
        return False

    @property
    def _uses_baseline(self) -> bool:
        return True

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        values, by_time, by_channel = zip(
            *(self._rescale(game, c) for c in range(len(game))), strict=True
        )
        return Maps(np.array(values), {"time_factor": by_time, "channel_factor": by_channel})

    def _rescale(self, game: Game, case: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x = game.X[case]
        ids = segment(x, _MOST_MOMENTS if self.segments is None else self.segments)
        if len(ids) > 1:
            raise WhenwhyError("temporal_rescaling takes segments= of time only, not of channels.")
        (original,) = self.inner_maps(game, np.array([case]), x[None])

        def movements(moments: np.ndarray, rows: np.ndarray) -> np.ndarray:
            """With each moment replaced in the channels flagged in the same row of `rows`."""
            moved = []
            for portion in self.portions(len(moments), x.size):
                keep = ~((ids == moments[portion, None, None]) & rows[portion, :, None])
                variants = game.fills[case].apply(x, keep)
                maps = self.inner_maps(game, np.full(len(keep), case), variants)
                moved.append(np.abs(maps - original).sum(axis=(1, 2)))
            return np.concatenate(moved)

        count, channels = ids.max() + 1, len(x)
        by_time = movements(np.arange(count), np.ones((count, channels), dtype=bool))
        chosen = np.flatnonzero(by_time > np.quantile(by_time, self.quantile))
        by_channel, scaled = np.zeros((channels, count)), np.full((channels, count), _ELSEWHERE)
        if channels == 1:  # scaling across one channel would erase the map
            by_channel[:, chosen], scaled[:, chosen] = by_time[chosen], 1
        elif len(chosen):
            alone = np.tile(np.eye(channels, dtype=bool), (len(chosen), 1))
            moved = movements(np.repeat(chosen, channels), alone).reshape(-1, channels)
            by_channel[:, chosen], scaled[:, chosen] = moved.T, _zero_to_one(moved).T
        return (_zero_to_one(by_time) * scaled)[:, ids[0]], by_time[ids[0]], by_channel[:, ids[0]]


def _zero_to_one(values: np.ndarray) -> np.ndarray:
    spread = np.ptp(values, axis=-1, keepdims=True)
    return (values - values.min(axis=-1, keepdims=True)) / np.where(spread > 0, spread, 1)
