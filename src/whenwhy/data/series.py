"""The one array layout: `(cases, channels, time)`, or a list of `(channels, time)` arrays."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from whenwhy.data.tables.names import names_a_key
from whenwhy.errors import WhenwhyError, gist, listed

Cases = np.ndarray | list[np.ndarray]

_LAYOUT = "Pass (cases, channels, time), or a list of (channels, time) arrays if lengths differ."


def as_cases(X: Any) -> Cases:
    """Any accepted form of `X` in the one layout, as float32 or float64. May share its memory."""
    if keys := [str(name) for name in getattr(X, "columns", ()) if names_a_key(str(name))]:
        raise WhenwhyError(
            f"X is a table with the column(s) {listed(keys, 5)}, which are no values. Pass "
            "ww.load(X), which works out its layout."
        )
    is_ragged_array = isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1
    if (isinstance(X, list | tuple) or is_ragged_array) and len(X) and hasattr(X[0], "__len__"):
        cases = [np.atleast_2d(_as_floats(x)) for x in X]
        for index, x in enumerate(cases):
            if x.ndim != 2 or x.size == 0:
                raise WhenwhyError(f"Case {index} has shape {x.shape}. {_LAYOUT}")
            if len(x) != len(cases[0]):
                raise WhenwhyError(
                    f"Case {index} has {len(x)} channels but case 0 has {len(cases[0])}. {_LAYOUT}"
                )
        return stack_if_equal(cases)
    array = _as_floats(X)
    if not 1 <= array.ndim <= 3:
        raise WhenwhyError(f"X has shape {array.shape}. {_LAYOUT}")
    if array.size == 0:
        raise WhenwhyError(f"X is empty: its shape is {array.shape}. Pass at least one series.")
    return array if array.ndim == 3 else array.reshape(-1, 1, array.shape[-1])


def _as_floats(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cMmV":
            raise TypeError(f"the values are {array.dtype}")
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise WhenwhyError(
            f"X must hold real numbers ({gist(error)}). Open files with ww.load(path)."
        ) from error


def stack_if_equal(cases: Sequence[np.ndarray]) -> Cases:
    return np.stack(cases) if len({x.shape for x in cases}) == 1 else list(cases)


def take(items: Any, index: np.ndarray) -> Any:
    """The chosen entries of an array or a list with one entry per case."""
    return items[index] if isinstance(items, np.ndarray) else [items[i] for i in index]


def each_case(function: Callable[[np.ndarray], Any], X: Cases) -> Any:
    """`function` works on the last axes, so cases of one length go through it all at once."""
    return function(X) if isinstance(X, np.ndarray) else [function(x) for x in X]


def lengths_of(X: Cases) -> np.ndarray:
    if isinstance(X, np.ndarray):
        return np.full(len(X), X.shape[-1])
    return np.array([x.shape[-1] for x in X])


def equal_length_groups(X: Cases, cells: int) -> list[np.ndarray]:
    """The positions of series of one length, in groups of about `cells` values."""
    lengths = lengths_of(X)
    groups = []
    for length in np.unique(lengths):
        members = np.flatnonzero(lengths == length)
        size = max(1, cells // (len(X[0]) * length))
        groups += [members[start : start + size] for start in range(0, len(members), size)]
    return groups


def equal_length_batches(X: Cases, cells: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each of `equal_length_groups`, with its series stacked."""
    return ((cases, np.asarray(take(X, cases))) for cases in equal_length_groups(X, cells))


def resample(values: np.ndarray, length: int) -> np.ndarray:
    """Stretch the last axis linearly to `length` steps, taking each value as a step's centre."""
    steps = values.shape[-1]
    if steps == length:
        return values
    position = np.clip((np.arange(length) + 0.5) * steps / length - 0.5, 0, steps - 1)
    left = position.astype(np.intp)
    share = (position - left).astype(values.dtype)
    return values[..., left] * (1 - share) + values[..., np.minimum(left + 1, steps - 1)] * share


def aligned(X: Cases, length: int) -> np.ndarray:
    """All cases stretched to one length."""
    return np.asarray(each_case(lambda x: resample(x, length), X))


def channel_moments(X: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and standard deviation, shaped `(channels, 1)`, skipping gaps."""
    values = np.concatenate(list(X), axis=1)
    mean = mean_of_present(values, axis=1)[:, None]
    variance = mean_of_present(np.square(values - mean.astype(values.dtype)), axis=1)
    mean, deviation = np.nan_to_num(mean), np.sqrt(np.nan_to_num(variance))[:, None]
    # The mean of a constant is rounded too, and what that leaves is no variation.
    return mean, np.where(deviation > 1e-12 * np.abs(mean), deviation, 0)


def mean_of_present(values: np.ndarray, axis: int) -> np.ndarray:
    """The mean without the missing values; NaN, and no warning, where all are missing."""
    mean = values.mean(axis, dtype=np.float64)
    if not np.isnan(mean).any():
        return mean
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis, dtype=np.float64) / np.isfinite(values).sum(axis)


def fingerprint(x: np.ndarray) -> int:
    """A number that tells one series from another, whichever precision it is held in."""
    digest = hashlib.blake2b(x.astype(np.float32).tobytes(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def fingerprints(X: Cases) -> np.ndarray:
    return np.array([fingerprint(x) for x in X])


def runs(flags: np.ndarray) -> list[tuple[int, int]]:
    """The `(start, stop)` of each run of true values; `stop` is one past its end."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
