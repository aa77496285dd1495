"""Choosing cases: a held-out part, or a small sample, with every class represented."""

from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.filling import fill_missing, unfilled
from whenwhy.data.forecasts import extents
from whenwhy.data.timeline import as_time, clock, is_dated
from whenwhy.errors import WhenwhyError, check_number


def hold_out(
    data: Dataset, seed: int = 0, share: float = 0.3, *, at: Any = None
) -> tuple[Dataset, Dataset]:
    """Training and test cases that share no step, and no mean that was filled in.

    Args:
        share: of the cases, to test on. Windows are split along time.
        at: a date, or other time. Training windows end before it, and test windows start from it.
    """
    check_number("share", share, 0, 1)
    if data.filled is not None and data.fill is not None:
        train, test = hold_out(unfilled(data), seed, share, at=at)
        return fill_missing(train, data.fill), fill_missing(test, data.fill, train)
    is_windowed = data.spans is not None or data.forecast is not None
    if at is not None:
        if not is_windowed or data.times is None:
            raise WhenwhyError("Only windows can be split at a time. Load the data with window=.")
        return _at_time(data, as_time(at, data.times[0]))
    if not is_windowed:
        return _within_classes(data, seed, share)
    are_dated_forecasts = data.forecast and data.times and is_dated(data.times[0])
    if data.spans is None or (are_dated_forecasts and np.ptp(data.spans[:, 0])):
        # One time for all, or a series' future would be learned from its neighbours.
        starts = np.sort(extents(data, 0)[0])
        return _at_time(data, starts[-max(1, round(share * len(data)))])
    recording = data.spans[:, 0]
    if data.labels is None:
        return _along_time(data, recording, share)
    classes = np.unique(data.labels, return_inverse=True)[1]
    _, first, position = np.unique(recording, return_index=True, return_inverse=True)
    if np.array_equal(classes[first][position], classes) and np.bincount(classes[first]).min() > 1:
        # Windows of one recording resemble each other, whether or not they overlap.
        tested = _within_classes(data[first].but(ids=recording[first]), seed, share)[1].ids
        return data[~np.isin(recording, tested)], data[np.isin(recording, tested)]
    train, test = _along_time(data, recording, share)
    if all(len(_classes(part)) == classes.max() + 1 for part in (train, test)):
        return train, test
    return _along_time(data, recording * (classes.max() + 1) + classes, share)


def _at_time(data: Dataset, cut: Any) -> tuple[Dataset, Dataset]:
    horizon = len(data.targets) if data.y is None else data.y[0].size
    starts, _, ends = extents(data, horizon if data.forecast else 0)
    held = starts >= cut
    clear = (ends < cut) & (data.spans is None or _clear_of(data, held))
    if not (held.any() and clear.any()):
        times = np.array([cut, starts.min(), ends.max()])
        raise WhenwhyError(
            f"A split at {clock(times, 0)} leaves no whole window on one side: the data runs from "
            f"{clock(times, 1)} to {clock(times, 2)}. Split elsewhere, or give a smaller window=."
        )
    return data[clear], data[held]


def _along_time(data: Dataset, groups: np.ndarray, share: float) -> tuple[Dataset, Dataset]:
    """The last windows of each group are for testing. Those that overlap them are dropped."""
    assert data.spans is not None
    _, groups, counts = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((data.spans[:, 1], groups))
    kept = np.maximum(counts - np.maximum(np.round(share * counts), 1), 1)
    held = np.zeros(len(data), dtype=bool)
    held[order] = np.arange(len(data)) >= (np.cumsum(counts) - counts + kept)[groups[order]]
    clear = _clear_of(data, held)
    if not (held.any() and clear.any()):
        raise WhenwhyError(
            f"{len(data)} windows are too few to keep later ones for testing. Give a test file "
            "with --test, or a smaller --window."
        )
    return data[clear], data[held]


def _clear_of(data: Dataset, held: np.ndarray) -> np.ndarray:
    """The windows that share no step with a held one."""
    assert data.spans is not None
    recording, start, stop = data.spans.T
    # With the recordings laid end to end, a window is clear if no held one starts before it stops
    # and stops after it starts.
    start, stop = (steps + recording * stop.max() for steps in (start, stop))
    started = np.searchsorted(np.sort(start[held]), stop)
    return started == np.searchsorted(np.sort(stop[held]), start, side="right")


def _within_classes(data: Dataset, seed: int, share: float) -> tuple[Dataset, Dataset]:
    """A class of one stays in training."""
    rng = np.random.default_rng(seed)
    held = np.zeros(len(data), dtype=bool)
    for members in _classes(data):
        count = min(max(1, round(share * len(members))), len(members) - 1)
        held[rng.choice(members, count, replace=False)] = True
    if not held.any():
        raise WhenwhyError(
            f"{len(data)} cases are too few to keep some for testing, since no class has two. "
            "Give a test file with --test, or --task regression if the targets are quantities."
        )
    return data[~held], data[held]


def sample(data: Dataset, most: int, seed: int = 0) -> Dataset:
    """At most `most` cases, taken from the classes in turn so that rare ones are kept."""
    if len(data) <= most:
        return data
    rng = np.random.default_rng(seed)
    turn = np.empty(len(data))
    for members in _classes(data):
        turn[members] = rng.permutation(len(members))
    return data[np.sort(np.argsort(turn, kind="stable")[:most])]


def _classes(data: Dataset) -> list[np.ndarray]:
    if data.labels is None:
        return [np.arange(len(data))]
    _, classes, counts = np.unique(data.labels, return_inverse=True, return_counts=True)
    return np.split(np.argsort(classes, kind="stable"), np.cumsum(counts)[:-1])
