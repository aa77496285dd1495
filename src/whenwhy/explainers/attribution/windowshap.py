"""WindowSHAP."""

from dataclasses import dataclass

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.segments import segment
from whenwhy.blackbox.windows import Windows, default_width
from whenwhy.errors import check_choice, check_count, check_number
from whenwhy.explainers.attribution.base import Maps, joined_maps
from whenwhy.explainers.attribution.shapley import GameExplainer, segment_maps


@dataclass(eq=False, repr=False, kw_only=True)
class WindowSHAP(GameExplainer):
    """Shapley values of each channel's windows: side by side, sliding, or split where it matters.

    The values are found as for `shapley`.

    Paper: Nayebi, 2023.

    Differences: the sliding form divides each value by its window's length, which the authors' code
    omits. The defaults are whenwhy's own.

    Args:
        form: `"stationary"`, `"sliding"` or `"dynamic"`.
        window: its width in steps; by default a tenth of the series.
        stride: how far the sliding form moves it; by default half its width.
        threshold: the dynamic form halves a window worth over this share of the score's change.
        segments: the most windows that the dynamic form gives a channel.
    """

    name = "windowshap"

    form: str = "stationary"
    window: int | None = None
    stride: int | None = None
    threshold: float = 0.05
    segments: int = 20

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("form", self.form, ["stationary", "sliding", "dynamic"])
        check_count("window", self.window, optional=True)
        check_count("stride", self.stride, optional=True)
        check_number("threshold", self.threshold)
        check_count("segments", self.segments)

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        length = game.X.shape[-1]
        width = min(length, self.window or default_width(length))
        if self.form == "dynamic":
            return joined_maps([self._dynamic(case) for case in game.each()])
        if self.form == "sliding":
            return self._sliding(game, width)
        ids = segment(game.X[0], np.arange(length) // width, per_channel=True)
        return segment_maps(*self.solve(game, ids), ids)

    def _sliding(self, game: Game, width: int) -> Maps:
        """One game for each position, between each channel's inside and outside."""
        _, channels, length = game.X.shape
        windows = Windows.sliding(length, width, self.stride or max(1, width // 2), 1)
        inside = np.empty((len(game), channels, len(windows)))
        for position, start in enumerate(windows.starts):
            ids = segment(game.X[0], windows.covered(np.array([position]))[0], per_channel=True)
            inside[..., position] = self.solve(game, ids, 1 / len(windows))[0][:, ids[:, start]]
        return Maps(windows.spread(inside / width))

    def _dynamic(self, game: Game) -> Maps:
        _, channels, length = game.X.shape
        is_start = np.zeros((channels, length), dtype=bool)
        is_start[:, 0] = True
        # Enough to halve every window up to the limit, and twice more for those that lag.
        rounds = 3 + int(np.ceil(np.log2(min(self.segments, length))))
        for _ in range(rounds):
            ids = is_start.cumsum().reshape(channels, length) - 1
            values, errors = self.solve(game, ids, 1 / rounds)
            if not self._halve(is_start, values[0]):
                break
        return segment_maps(values, errors, ids)

    def _halve(self, is_start: np.ndarray, values: np.ndarray) -> bool:
        """Split the windows that are worth it, the most valuable first. False if there was none."""
        cells = is_start.reshape(-1)
        starts = np.flatnonzero(cells)
        widths = np.diff(starts, append=len(cells))
        for player in np.argsort(-np.abs(values), kind="stable"):
            has_room = is_start[starts[player] // is_start.shape[1]].sum() < self.segments
            if has_room and abs(values[player]) > self.threshold * abs(values.sum()):
                cells[starts[player] + widths[player] // 2] = True
        return bool(cells.sum() > len(starts))
