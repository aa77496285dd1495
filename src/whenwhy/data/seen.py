"""Telling whether a case has been seen before, from fingerprints alone."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whenwhy.data.dataset import Dataset
from whenwhy.data.filling import unfilled
from whenwhy.data.series import fingerprints
from whenwhy.data.timeline import is_dated

# Windows that share this many steps in a row overlap, however each was cut.
RUN = 16
# Beyond about this many runs, only every second, fourth and so on is kept, chosen by its value.
_MOST_RUNS = 2**20
_NO_RUN = -1
_ODD = 0x9E3779B97F4A7C15


def case_keys(data: Dataset) -> np.ndarray:
    """A number for each case. What was filled in can depend on other cases, so it has no part."""
    return fingerprints(unfilled(data).X)


def remembered(data: Dataset) -> np.ndarray:
    """What `is_among` needs to know of these cases."""
    if data.spans is None:
        return case_keys(data)
    runs = np.setdiff1d(_stitched_runs(unfilled(data))[0], _NO_RUN)
    runs = runs[runs % 2 ** (len(runs) // _MOST_RUNS).bit_length() == 0]
    if (steps := _dated_steps(data)) is None:
        return np.append(case_keys(data), runs)
    is_new = np.ones(steps.shape, dtype=bool)
    is_new[1:, :-1] = steps[1:, :-1] != steps[:-1, 1:]  # spares sorting what stride 1 repeats
    return np.concatenate([case_keys(data), runs, np.unique(steps[is_new])])


def is_among(data: Dataset, keys: np.ndarray) -> np.ndarray:
    """Which cases are among those `remembered`; of windows, also those that overlap one."""
    found = np.isin(case_keys(data), keys)
    if data.filled is not None:  # a model may have been given the filled values as a bare array
        found |= np.isin(fingerprints(data.X), keys)
    if data.spans is not None:
        runs, starts = _stitched_runs(unfilled(data))
        known_before = np.append(0, np.cumsum(np.isin(runs, keys)))
        found |= known_before[starts + np.maximum(data.lengths - RUN + 1, 0)] > known_before[starts]
    if (steps := _dated_steps(data)) is not None:
        found |= np.isin(steps, keys).any(axis=1)
    return found


def _dated_steps(data: Dataset) -> np.ndarray | None:
    """A hash of each date with the target's value, for windows too short or plain to have runs."""
    if data.forecast not in data.channels or not (data.times and is_dated(data.times[0])):
        return None
    values = np.asarray(unfilled(data).X)[:, data.channels.index(data.forecast)]
    bits = np.nan_to_num(values, nan=np.inf).astype(np.float32).view(np.uint32)
    dates = np.array(data.times).astype("M8[us]").view(np.uint64)
    return ((dates * np.uint64(_ODD) + bits) >> 1).astype(np.int64)


def _stitched_runs(windows: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The runs from each step on, and where each window starts among them.

    Overlapping windows are joined again, so that a run is hashed once and not once a window.
    """
    assert windows.spans is not None
    stretches: list[list[np.ndarray]] = []
    shifts = np.diff(windows.spans[:, 1], prepend=np.inf)
    for case, (x, shift) in enumerate(zip(windows.X, shifts, strict=True)):
        before = windows.X[case - 1]
        shared = x.shape[1] - int(shift) if 0 < shift < x.shape[1] else 0
        if shared and x[:, :shared].tobytes() == before[:, -shared:].tobytes():
            stretches[-1].append(x[:, shared:])
        else:
            stretches.append([x])
    runs = [_runs(np.concatenate(pieces, axis=1)) for pieces in stretches]
    ends = np.cumsum([piece.shape[1] for pieces in stretches for piece in pieces])
    return np.concatenate(runs), ends - windows.lengths


def _runs(x: np.ndarray) -> np.ndarray:
    """For each step, a hash of the run from it, if that is varied enough not to recur by chance."""
    hashes = np.full(x.shape[1], _NO_RUN)
    if x.shape[1] >= RUN:
        steps = _mixed(np.nan_to_num(x.T, nan=np.inf).astype(np.float32).view(np.uint32))
        runs = sliding_window_view(steps, RUN)
        varied = np.flatnonzero(np.count_nonzero(np.diff(np.sort(runs)), axis=1) >= RUN // 2)
        hashes[varied] = _mixed(runs[varied]) >> 1
    return hashes


def _mixed(rows: np.ndarray) -> np.ndarray:
    """A polynomial hash of each row, which wraps round at 64 bits."""
    total = rows.astype(np.uint64) @ np.cumprod(np.full(rows.shape[1], _ODD, np.uint64))
    return total ^ (total >> 29)
