"""Replacing one window at a time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.prefixes import Prefixes
from whenwhy.blackbox.windows import Windows, default_width, scores_without
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.explainers.attribution.base import BaselineExplainer, Maps

_MOST_WINDOWS = 512


@dataclass(eq=False, repr=False, kw_only=True)
class WindowExplainer(BaselineExplainer):
    """A method that slides a window along the series.

    Args:
        window: its width in steps; by default a tenth of the series.
        stride: how far it moves each time; by default 1, or more where that would give over 512
            windows.
        per_channel: slide it along each channel alone.
        budget: the most series that the model may score for one case, everything included.
    """

    window: int | None = None
    stride: int | None = None
    per_channel: bool = False
    budget: int | None = None

    def _check_options(self) -> None:
        super()._check_options()
        for option in ("window", "stride", "budget"):
            check_count(option, getattr(self, option), optional=True)
        check_choice("per_channel", self.per_channel, [True, False])

    def _width(self, length: int) -> int:
        return min(length, self.window or default_width(length))

    def _default_stride(self, length: int, width: int) -> int:
        return math.ceil(length / _MOST_WINDOWS)

    def _windows(self, game: Game, width: int, masks: int | None) -> Windows:
        """At most `masks` windows, where there is a budget."""
        _, channels, length = game.X.shape
        channels = channels if self.per_channel else 1
        stride = self.stride or min(width, self._default_stride(length, width))
        if masks is not None and self.stride is None:
            stride = max(stride, math.ceil((length - width) / max(1, masks // channels - 1)))
            stride = min(stride, width)
        windows = Windows.sliding(length, width, stride, channels)
        if masks is not None and len(windows) > masks:
            raise WhenwhyError(
                f"budget={self.budget} does not pay for {len(windows)} windows. Raise it, or "
                "widen window= and stride=."
            )
        return windows


@dataclass(eq=False, repr=False, kw_only=True)
class Occlusion(WindowExplainer):
    """The score lost when a sliding window is replaced; a step gets the mean over its windows.

    Paper: Zeiler, 2014; for series, Kashiparekh, 2019.

    Differences: without `window=`, a window that moves nothing doubles until it does, as a model
    with hard outputs requires; `details["window"]` is the width used. The default baseline is not
    zero.
    """

    name = "occlusion"

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        _, channels, length = game.X.shape
        channels = channels if self.per_channel else 1
        width = self._width(length)
        masks = None if self.budget is None else self.spendable(self.budget, game, channels)
        values, widths = np.zeros((len(game), channels, length)), np.full(len(game), width)
        pending = np.arange(len(game))
        may_grow = self.window is None
        while len(pending):
            # Half of what is left stays in hand for wider windows, where it can be spared.
            needed = channels * math.ceil(length / width)
            allowed = masks and (min(masks, max(masks // 2, needed)) if may_grow else masks)
            windows = self._windows(game, width, allowed)
            losses = game.intact[pending, None, None] - scores_without(game[pending], windows)
            values[pending], widths[pending] = windows.spread(losses), width
            masks = masks and masks - len(windows)
            if not may_grow or width == length:
                break
            pending, width = pending[~losses.any(axis=(1, 2))], min(length, 2 * width)
            if masks is not None and masks < channels * math.ceil(length / width):
                break
        return Maps(values, {"window": widths})


@dataclass(eq=False, repr=False, kw_only=True)
class FeatureOcclusion(WindowExplainer):
    """The mean absolute change of score when one cell is redrawn.

    Paper: Suresh, 2017; Tonekaboni, 2020.

    Differences: uniform draws follow each channel's mean and deviation, so the data need not be
    standardised. The whole series is scored unless `online=True`.

    Args:
        baseline: what a cell is redrawn from: `"uniform"` is the paper's FO, and `"marginal"` its
            AFO.
        window: how many steps are redrawn together.
        per_channel: redraw each channel alone.
        online: score each cell on the series up to its step, as a monitor would see it.
    """

    name = "feature_occlusion"

    baseline: Any = "uniform"
    window: int | None = 1
    per_channel: bool = True
    online: bool = False

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("online", self.online, [True, False])
        if self.online and (self.window != 1 or not self.per_channel or self.budget):
            raise WhenwhyError(
                "online=True redraws every cell alone. Leave out window= and budget=."
            )

    @property
    def is_signed(self) -> bool:
        return False

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        if self.online:
            return Maps(self._online(game))
        masks = None if self.budget is None else self.spendable(self.budget, game, 1)
        windows, intact = self._windows(game, self._width(game.X.shape[-1]), masks), game.intact

        def movement(case: int, outputs: np.ndarray) -> np.ndarray:
            return np.abs(game.read_score(case, outputs) - intact[case])

        return Maps(windows.spread(scores_without(game, windows, movement)))

    def _online(self, game: Game) -> np.ndarray:
        answers = Prefixes(game).with_each_channel_from(game.references)
        moves = (game.score(changed) - game.score(seen) for seen, changed in answers)
        values = np.stack([np.abs(move).mean(axis=1) for move in moves], axis=1)
        values[..., 0] = 0
        return values
