"""Relevance by frequency, through a virtual Fourier layer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game, ask_in_batches
from whenwhy.blackbox.segments import equal_segments, spread
from whenwhy.blackbox.windows import Windows
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.explainers.attribution.base import Maps, ProductExplainer
from whenwhy.explainers.attribution.wrappers import WrapperExplainer
from whenwhy.explanations.spectrum import Spectrum

_BASES = ["integrated_gradients", "lrp", "deeplift", "gradient_input", "occlusion"]
_MOST_BANDS = 64
_MOST_WINDOWS = 256


@dataclass(eq=False, repr=False, kw_only=True)
class Frequency(WrapperExplainer):
    """Which frequencies mattered; with `window=`, which frequencies at which times.

    Paper: Vielhaben, 2024.

    Differences: the default base is Integrated Gradients; `base="lrp"` is the paper's DFT-LRP. With
    `window=`, the multiplier is cut to each window, so that a frequency shows only where it
    mattered.

    Args:
        base: the method whose map is moved to the frequency domain, with its total kept:
            `"integrated_gradients"`, `"lrp"`, `"deeplift"` or `"gradient_input"`. For a model
            without gradients, `"occlusion"` removes up to 64 bands in turn.
        window: the width in steps of half-overlapping, half-sine windows.
    """

    name = "frequency"
    gives = "Spectrum"
    result_type = Spectrum

    base: str = "integrated_gradients"
    window: int | None = None

    def _check_options(self) -> None:
        check_choice("base", self.base, _BASES)
        super()._check_options()
        check_count("window", self.window, least=2, optional=True)
        if self.window and self.base == "occlusion":
            raise WhenwhyError(
                "base='occlusion' removes bands from the whole series. Drop window=."
            )

    def _unsupported(self, need: str) -> WhenwhyError:
        return WhenwhyError(f"{self.name} needs {need}. Use base='occlusion', which works on any.")

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        if not isinstance(self.inner, ProductExplainer):
            if np.isnan(game.X).any():
                raise WhenwhyError("A series with missing values has no spectrum. Fill them in.")
            return Maps(_band_occlusion(game))
        factors = self.inner.factors(game)
        if self.window is None:
            return Maps(np.sum([_by_frequency(*pair) for pair in factors], axis=0))
        tapers, spans = _half_sine_windows(game.X.shape[-1], self.window)
        values: Any = 0
        for signal, multiplier in factors:
            # Cut to each window, or a frequency would seem to matter wherever it occurs.
            shared = (multiplier / tapers.sum(axis=0))[:, :, None] * (tapers > 0)
            values += _by_frequency(signal[:, :, None] * tapers, shared)
        return Maps(values, {"windows": [spans] * len(game)})


def _by_frequency(signal: np.ndarray, multiplier: np.ndarray) -> np.ndarray:
    """By Parseval's theorem, this adds up to the sum of `signal * multiplier` over time."""
    first, second = (np.fft.rfft(part, norm="ortho") for part in (signal, multiplier))
    relevance = (first * second.conj()).real
    relevance[..., 1 : (signal.shape[-1] + 1) // 2] *= 2  # these stand for their mirror bins too
    return relevance


def _half_sine_windows(length: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    width = min(width, length)
    starts = Windows.sliding(length, width, max(1, width // 2), 1).starts
    if len(starts) > _MOST_WINDOWS:
        raise WhenwhyError(f"window={width} makes over {_MOST_WINDOWS} windows. Widen it.")
    phase = (np.arange(length) - starts[:, None] + 0.5) / width
    tapers = np.where((phase > 0) & (phase < 1), np.sin(np.pi * phase), 0)
    return tapers.astype(np.float32), np.column_stack([starts, starts + width])


def _band_occlusion(game: Game) -> np.ndarray:
    """The score lost when one channel's band is taken from the baseline instead."""
    _, channels, length = game.X.shape
    bands = equal_segments(length // 2 + 1, _MOST_BANDS)[0]

    def without_each_band(case: int, channel: int, reference: np.ndarray) -> np.ndarray:
        spectrum = np.fft.rfft(game.X[case, channel] - reference[channel])
        series = np.repeat(game.X[case][None], bands[-1] + 1, axis=0)
        series[:, channel] -= np.fft.irfft(
            spectrum * (bands == np.arange(len(series))[:, None]), length
        )
        return series

    pieces = (
        (case, without_each_band(case, channel, reference))
        for case, fill in enumerate(game.fills)
        for channel in range(channels)
        for reference in fill.references
    )
    scores = [game.read_score(*answer) for answer in ask_in_batches(game.box, pieces)]
    mean = np.reshape(scores, (len(game), channels, game.draws, -1)).mean(axis=2)
    return spread(game.intact[:, None, None] - mean, bands)
