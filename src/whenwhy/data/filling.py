"""Missing values: filling them in, on record, and telling them from padding."""

import math
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.limits import check_size
from whenwhy.data.series import channel_moments, each_case
from whenwhy.errors import WhenwhyError, unknown

FILLS = {
    "linear": "by straight lines between their neighbours",
    "previous": "with the last known value (at the start, the first)",
    "mean": "with their channel's mean in that case",
}


def check_fill(how: Any) -> None:
    is_number = isinstance(how, int | float) and math.isfinite(how)
    if not is_number and not (isinstance(how, str) and how in FILLS):
        raise unknown("fill", how, [*FILLS, "a number"])


def fill_missing(data: Dataset, how: str | float, reference: Dataset | None = None) -> Dataset:
    """Fill each case from its own values, and record which cells were filled.

    A channel with no value at all in a case gets its mean over `reference`, by default `data`.
    """
    check_fill(how)
    check_size(8.0 * data.lengths.sum() * data.n_channels, "a filled copy takes")
    if data.first_with_gaps() is None:
        return data
    data.check_finite("The data", allow_missing=True)
    means = channel_moments((data if reference is None else reference).X)[0][:, 0]
    X, filled = each_case(np.array, data.X), each_case(np.isnan, data.X)
    for case in np.flatnonzero(each_case(lambda gaps: gaps.any(axis=(-2, -1)), filled)):
        x, gaps = X[case], filled[case]
        clock = np.arange(x.shape[1]) if data.times is None else data.times[case]
        elapsed = (clock - clock[0]).astype(float)
        for channel in np.flatnonzero(gaps.any(axis=1)):
            x[channel, gaps[channel]] = _stand_ins(x[channel], elapsed, how, means[channel])
    return data.but(X=X, filled=filled, fill=how)


def _stand_ins(values: np.ndarray, elapsed: np.ndarray, how: str | float, mean: float) -> Any:
    gaps, known = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
    if not isinstance(how, str):
        return how
    if not len(known):
        return mean
    if how == "linear":
        return np.interp(elapsed[gaps], elapsed[known], values[known])
    if how == "previous":
        return values[known[np.maximum(np.searchsorted(known, gaps) - 1, 0)]]
    return values[known].mean()


def with_missing(data: Dataset, mark: float) -> Dataset:
    """The data with NaN wherever it holds `mark`."""
    return data.but(X=each_case(lambda x: np.where(x == mark, np.nan, x), data.X))


def unfilled(data: Dataset) -> Dataset:
    """The data as it was before `fill_missing`."""
    if data.filled is None:
        return data
    X = [np.where(gaps, np.nan, x) for x, gaps in zip(data.X, data.filled, strict=True)]
    return data.but(X=X, filled=None, fill=None)


def filling_in_words(data: Dataset) -> str:
    """A sentence on what was filled in these cases; empty if nothing was."""
    count = sum(int(gaps.sum()) for gaps in data.filled or [])
    if data.filled is None or not count:
        return ""
    how = FILLS[data.fill] if isinstance(data.fill, str) else f"with {data.fill:g}"
    total = data.lengths.sum() * data.n_channels
    text = f"Missing values ({count:,} of {total:,}) were filled {how}"
    if isinstance(data.fill, str) and (absent := sum(g.all(axis=1).sum() for g in data.filled)):
        text += f"; {counted(absent, 'channel')} with no value at all got the mean of other cases"
    return text + "."


def without_padding(data: Dataset, padding: float = math.nan) -> Dataset:
    """Each case without the steps at its end where every channel holds `padding`."""
    lengths = _lengths_before(data, padding)
    if not lengths.all():
        raise WhenwhyError(f"case {data.ids[np.argmin(lengths)]} has no values. Remove it.")
    if np.array_equal(lengths, data.lengths):
        return data

    def cut(items: Any) -> list[np.ndarray]:
        return [item[..., :length] for item, length in zip(items, lengths, strict=True)]

    return data.but(X=cut(data.X), times=data.times and cut(data.times))


def seems_padded_with_zeros(data: Dataset) -> bool:
    """Whether the cases end in runs of zeros of differing lengths, and hold few other zeros."""
    if not isinstance(data.X, np.ndarray) or (data.X[..., -3:] == 0).all(axis=(1, 2)).mean() < 0.2:
        return False
    tails = data.lengths - _lengths_before(data, 0)
    return len(np.unique(tails)) > 2 and tails.sum() > 0.8 * (data.X == 0).all(axis=1).sum()


def _lengths_before(data: Dataset, padding: float) -> np.ndarray:
    def length(x: np.ndarray) -> np.ndarray:
        is_data = ~(np.isnan(x) | (x == padding)).all(axis=-2)
        return (x.shape[-1] - is_data[..., ::-1].argmax(axis=-1)) * is_data.any(axis=-1)

    return np.asarray(each_case(length, data.X))
