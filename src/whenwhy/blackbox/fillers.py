"""Fillers: what stands in for the values that are removed from a series."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whenwhy.data.series import Cases, aligned, channel_moments, mean_of_present, resample
from whenwhy.errors import WhenwhyError

Rng = np.random.Generator


class Source:
    """The background that fillers draw on, with its statistics worked out once."""

    def __init__(self, X: Cases) -> None:
        self.X = X
        self._mean_series: dict[int, np.ndarray] = {}

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return channel_moments(self.X)

    @cached_property
    def values(self) -> np.ndarray:
        """Every value of each channel."""
        return np.concatenate(list(self.X), axis=1)

    def mean_series(self, length: int) -> np.ndarray:
        if length not in self._mean_series:
            mean = mean_of_present(aligned(self.X, length), axis=0)
            has_gaps = np.isnan(mean).any()
            self._mean_series[length] = (
                np.where(np.isnan(mean), self.moments[0], mean) if has_gaps else mean
            )
        return self._mean_series[length]


def _means_between(x: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The mean of the values present in each stretch of the last axis; NaN where there is none."""
    both = np.stack([np.nan_to_num(x), ~np.isnan(x)], dtype=np.float64)
    totals = np.cumsum(np.insert(both, 0, 0, axis=-1), axis=-1)
    sums, counts = (_at(total, stops) - _at(total, starts) for total in totals)
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)


def _at(x: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """`steps` is the same for all of `x`'s rows, or is `(masks, channels or 1, time)`."""
    steps = np.clip(steps, 0, x.shape[-1] - 1)
    return x[..., steps] if steps.ndim == 1 else np.take_along_axis(x[None], steps, axis=-1)


def moving_average(x: np.ndarray, width: int, *, past_only: bool = False) -> np.ndarray:
    """Along the last axis, over the points that each window really holds."""
    back, ahead = (width - 1, 0) if past_only else (width // 2, width // 2)
    steps = np.arange(x.shape[-1])
    return _means_between(x, steps - back, steps + 1 + ahead)


def _steadiest_band(x: np.ndarray, source: Source, rng: Rng) -> np.ndarray:
    from scipy.signal import ShortTimeFFT

    frame = min(40, x.shape[-1])
    if frame < 4:
        return x.mean(axis=1, keepdims=True)
    transform = ShortTimeFFT.from_window("hann", 1, frame, frame // 2)
    spectrum = transform.stft(x, padding="even")
    size = np.abs(spectrum)
    steadiest = np.argmax(size.mean(axis=2) / (size.std(axis=2) + 1e-12), axis=1)
    is_kept = np.arange(spectrum.shape[1]) == steadiest[:, None]
    return transform.istft(spectrum * is_kept[..., None], k1=x.shape[-1])


def _marginal(x: np.ndarray, source: Source, rng: Rng) -> np.ndarray:
    picks = rng.integers(source.values.shape[1], size=x.shape)
    return np.take_along_axis(source.values, picks, axis=1)


def _uniform(x: np.ndarray, source: Source, rng: Rng) -> np.ndarray:
    mean, deviation = source.moments
    return mean + deviation * rng.uniform(-3, 3, x.shape)


def _background(x: np.ndarray, source: Source, rng: Rng) -> np.ndarray:
    return resample(source.X[rng.integers(len(source.X))], x.shape[-1])


def _gaps(keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the nearest kept step before and after it: -1 and T where there is none."""
    steps = np.arange(keep.shape[-1])
    before = np.maximum.accumulate(np.where(keep, steps, -1), axis=-1)
    after = np.minimum.accumulate(np.where(keep, steps, len(steps))[..., ::-1], axis=-1)
    return before, after[..., ::-1]


def _interpolate(x: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Once both ends of every row are known, all rows can be interpolated as one line."""
    line = np.repeat(x[None], len(keep), axis=0)
    known = np.broadcast_to(keep, line.shape).copy()
    ends = np.stack([keep.argmax(axis=-1), x.shape[-1] - 1 - keep[..., ::-1].argmax(axis=-1)], -1)
    has_any = keep.any(axis=-1, keepdims=True)
    line[..., [0, -1]] = np.where(has_any, _at(x, ends), mean_of_present(x, axis=1)[:, None])
    known[..., [0, -1]] = True
    given, gaps = np.flatnonzero(known), np.flatnonzero(~known)
    line.put(gaps, np.interp(gaps, given, line.take(given)))
    return line


def _reverse(x: np.ndarray, keep: np.ndarray) -> np.ndarray:
    before, after = _gaps(keep)
    return _at(x, before + after - np.arange(x.shape[-1]))


def _run_mean(x: np.ndarray, keep: np.ndarray) -> np.ndarray:
    before, after = _gaps(keep)
    return _means_between(x, before + 1, after)


@dataclass(frozen=True)
class Filler:
    """Either `series(x, source, rng)` gives stand-ins for every cell at once, or
    `from_mask(x, keep)` works them out from what is kept."""

    words: str
    series: Callable[[np.ndarray, Source, Rng], np.ndarray] | None = None
    from_mask: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    is_random: bool = False
    needs_background: bool = False


FILLERS = {
    "zero": Filler("zero", lambda x, source, rng: np.zeros(1)),
    "mean": Filler("each channel's mean", lambda x, source, rng: source.moments[0]),
    "series_mean": Filler("the series' own mean", lambda x, source, rng: channel_moments([x])[0]),
    "mean_series": Filler(
        "the average background series",
        lambda x, source, rng: source.mean_series(x.shape[-1]),
        needs_background=True,
    ),
    "smooth": Filler(
        "a moving average of the series",
        lambda x, source, rng: moving_average(x, max(3, x.shape[-1] // 5)),
    ),
    "smooth_past": Filler(
        "a moving average of the series' past",
        lambda x, source, rng: moving_average(x, max(3, x.shape[-1] // 5), past_only=True),
    ),
    "spectral": Filler("the series' steadiest frequency band", _steadiest_band),
    "inverse": Filler(
        "the series upside down", lambda x, source, rng: np.nanmax(x, axis=1, keepdims=True) - x
    ),
    "gaussian": Filler(
        "Gaussian noise",
        lambda x, source, rng: rng.normal(*source.moments, x.shape),
        is_random=True,
    ),
    "noise": Filler(
        "the series with noise added",
        lambda x, source, rng: rng.normal(x, source.moments[1]),
        is_random=True,
    ),
    "uniform": Filler("uniform noise", _uniform, is_random=True),
    "marginal": Filler("values drawn from the same channel", _marginal, is_random=True),
    "background": Filler("background series", _background, is_random=True, needs_background=True),
    "interpolate": Filler("a straight line across each gap", from_mask=_interpolate),
    "reverse": Filler("the same stretch backwards", from_mask=_reverse),
    "run_mean": Filler("each stretch's own mean", from_mask=_run_mean),
}


@dataclass(frozen=True)
class Fill:
    """One case's stand-ins.

    Attributes:
        references: `(draws, channels, time)`: the series with everything replaced.
        from_mask: set where the stand-ins depend on what is kept.
    """

    words: str
    references: np.ndarray
    from_mask: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None

    def apply(self, x: np.ndarray, keep: np.ndarray, draw: int = 0) -> np.ndarray:
        """`x` once for each `(channels or 1, time)` mask in `keep`, replaced where it is false."""
        stand_ins = self.from_mask(x, keep) if self.from_mask else self.references[draw]
        return np.where(keep, x, stand_ins.astype(x.dtype, copy=False))


def fixed_fill(words: str, values: np.ndarray, x: np.ndarray) -> Fill:
    return Fill(words, np.broadcast_to(values.astype(x.dtype), x.shape)[None])


def named_fill(name: str, x: np.ndarray, source: Source | None, rng: Rng, draws: int) -> Fill:
    filler = FILLERS[name]
    if source is None:
        if filler.needs_background:
            raise WhenwhyError(f"baseline={name!r} draws on other series. Pass background=.")
        source = Source([x])
    if filler.from_mask:
        nothing_kept = np.zeros((1, 1, x.shape[-1]), dtype=bool)
        return Fill(
            filler.words, filler.from_mask(x, nothing_kept).astype(x.dtype), filler.from_mask
        )
    assert filler.series is not None
    series = [filler.series(x, source, rng) for _ in range(draws if filler.is_random else 1)]
    return Fill(
        filler.words, np.stack([np.broadcast_to(s, x.shape) for s in series], dtype=x.dtype)
    )
