"""Choosing channels by name, and lining up those of two data sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.options import find_name
from whenwhy.data.series import each_case
from whenwhy.errors import WhenwhyError, listed, unknown


def channel_positions(channels: Any, data: Dataset) -> list[int]:
    """Where one channel, or each of several, stands. It is given by its name or its number."""

    def position(channel: Any) -> int:
        if channel in data.channels:
            return data.channels.index(channel)
        if isinstance(channel, bool) or channel not in range(-data.n_channels, data.n_channels):
            raise unknown("channel", channel, data.channels)
        return int(channel) % data.n_channels

    is_one = isinstance(channels, str) or not np.iterable(channels)
    return list(dict.fromkeys(map(position, [channels] if is_one else channels)))


def with_channels(data: Dataset, names: Sequence[str]) -> Dataset:
    """Only these channels, in this order."""
    rows = [data.channels.index(find_name(name, data.channels, "channel")) for name in names]
    return data.but(
        X=each_case(lambda x: x[..., rows, :], data.X),
        filled=data.filled and [gaps[rows] for gaps in data.filled],
        spans=data.spans,
        channels=[data.channels[row] for row in rows],
        units=[data.units[row] for row in rows],
    )


def with_all_channels(data: Dataset, names: Sequence[str]) -> Dataset:
    """As `with_channels`, but one that these cases lack is missing throughout."""
    if absent := _lacking(data, names):
        below = [(0, len(absent)), (0, 0)]
        data = data.but(
            X=[np.pad(x, below, constant_values=np.nan) for x in data.X],
            filled=data.filled and [np.pad(gaps, below) for gaps in data.filled],
            spans=data.spans,
            channels=[*data.channels, *absent],
            units=[*data.units, *[""] * len(absent)],
        )
    return with_channels(data, names)


def lined_up(testing: Dataset, training: Dataset) -> Dataset:
    """The test cases with the training cases' channels, in their order."""
    if testing.channels == training.channels:
        return testing
    are_named = all({"signal", "channel 0"}.isdisjoint(d.channels[:1]) for d in (testing, training))
    if are_named and not _lacking(training, testing.channels):
        absent = _lacking(testing, training.channels)
        notes = [f"It has no values for {listed(absent)}."] if absent else []
        return with_all_channels(testing, training.channels).but(notes=[*testing.notes, *notes])
    if testing.n_channels == training.n_channels and (not are_named or testing.n_channels == 1):
        return testing
    raise WhenwhyError(
        f"{testing.name} has {testing.n_channels} channel(s) ({listed(testing.channels, 12)}) but "
        f"{training.name} has {training.n_channels} ({listed(training.channels, 12)}). Check that "
        "they belong together, or choose with channels=."
    )


def _lacking(data: Dataset, names: Sequence[str]) -> list[str]:
    known = {name.casefold() for name in data.channels}
    return [name for name in names if name.casefold() not in known]
