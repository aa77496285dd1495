"""What a counterfactual may change, and how far: locks and bounds."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from whenwhy.data.channels import channel_positions
from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.counterfactuals.goals import as_range


@dataclass(frozen=True)
class Limits:
    """`free` marks the `(channels, time)` cells of `x` that may change, to `low` up to `high`."""

    x: np.ndarray
    free: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(
        cls, data: Dataset, case: int, channels: Any, steps: Any, times: Any, bounds: Any
    ) -> "Limits":
        x = data.X[case]
        free = ~np.isnan(x)
        free[channel_positions(_several(channels), data)] = False
        for start, stop in _ranges(steps, "lock_steps"):
            free[:, _steps(start, stop)] = False
        for first, last in _ranges(times, "lock_times"):
            if data.times is None:
                raise WhenwhyError("lock_times= needs a Dataset that has times. Use lock_steps=.")
            free[:, _during(first, last, data.times[case])] = False
        return cls(x, free, *_bounds(bounds, data, x.dtype))

    @property
    def free_channels(self) -> np.ndarray:
        return np.any(self.free, axis=1)

    def apply(self, series: np.ndarray) -> np.ndarray:
        """The nearest series that are allowed. A value that stays as it was is never clipped."""
        series = series.astype(self.x.dtype, copy=False)
        is_changed = self.free & (series != self.x) & ~np.isnan(series)
        return np.where(is_changed, np.clip(series, self.low, self.high), self.x)


def _several(items: Any) -> list[Any]:
    if items is None:
        return []
    return [items] if isinstance(items, str) or not np.iterable(items) else list(items)


def _ranges(ranges: Any, name: str) -> list[list[Any]]:
    """One pair, or several, as a list of pairs."""
    items = _several(ranges)
    is_one = items and not any(isinstance(item, tuple | list | np.ndarray) for item in items)
    pairs = [items] if is_one else [_several(item) for item in items]
    if any(len(pair) != 2 for pair in pairs):
        raise WhenwhyError(f"{name}= takes a pair (start, stop) or a list of them, not {ranges!r}.")
    return pairs


def _steps(start: Any, stop: Any) -> slice:
    if all(end is None or isinstance(end, Integral) for end in (start, stop)):
        if start is None or stop is None or stop < 0 <= start:
            return slice(start, stop)
        # (-5, 0) looks like the last five steps, but as a slice it would lock nothing.
        if start < stop != 0:
            return slice(start, stop)
    raise WhenwhyError(
        f"lock_steps= takes whole numbers, start before stop as in a slice, not ({start!r}, "
        f"{stop!r}). None leaves an end open. For the data's own times, use lock_times=."
    )


def _during(first: Any, last: Any, times: np.ndarray) -> np.ndarray:
    read: Any = np.datetime64 if times.dtype.kind == "M" else float
    try:
        start = times.min() if first is None else read(first)
        end = times.max() if last is None else read(last)
        during = (times >= start) & (times <= end)
    except (TypeError, ValueError) as error:
        raise WhenwhyError(
            f"lock_times= takes times such as {times[0]}, not ({first!r}, {last!r})."
        ) from error
    if first is not None and last is not None and end < start:
        raise WhenwhyError(f"lock_times= ends at {last}, before it starts. Swap the two.")
    return during


def _bounds(bounds: Any, data: Dataset, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    wanted = np.tile([-np.inf, np.inf], (data.n_channels, 1))
    if isinstance(bounds, dict):
        for channel, pair in bounds.items():
            wanted[channel_positions(channel, data)[0]] = as_range(pair, f"bounds= for {channel!r}")
    elif bounds is not None:
        wanted[:] = as_range(bounds, "bounds=")
    # Rounding to the series' precision must not carry a bound outwards.
    low, high = wanted.T.astype(dtype)
    low = np.where(low < wanted[:, 0], np.nextafter(low, high), low)
    high = np.where(high > wanted[:, 1], np.nextafter(high, low), high)
    return low[:, None], high[:, None]
