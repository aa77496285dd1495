"""The reader's own names for classes and channels, and the units of values and of time."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import find_label
from whenwhy.data.options import ReadOptions, as_names, find_name
from whenwhy.data.timeline import is_dated
from whenwhy.errors import WhenwhyError, listed


def with_units(data: Dataset, units: Any) -> Dataset:
    """One unit for all channels, one for each, or some by the channel's name."""
    if isinstance(units, Mapping):
        said = {
            find_name(str(name), data.channels, "channel"): unit for name, unit in units.items()
        }
        units = map(said.get, data.channels, data.units)
    return data.but(units=[units] * data.n_channels if isinstance(units, str) else list(units))


def with_step(data: Dataset, step: Any) -> Dataset:
    """Times in the unit of `step`, such as "8ms". Times that the data has are taken to be steps."""
    parts = re.fullmatch(r"(\d*\.?\d+) ?([^\W\d]+)", str(step))
    if parts is None or not float(parts[1]):
        raise WhenwhyError(f'step= must be a length of time, such as "8ms", not {step!r}.')
    if data.time_unit or (data.times is not None and is_dated(data.times[0])):
        raise WhenwhyError("its times already tell how long a step is. Leave out step=.")
    size, unit = float(parts[1]), parts[2]
    if data.times is not None:
        return data.but(times=[size * steps for steps in data.times], time_unit=unit)
    shared = {length: size * np.arange(length) for length in np.unique(data.lengths)}
    return data.but(times=[shared[length] for length in data.lengths], time_unit=unit)


def with_channels_renamed(data: Dataset, options: ReadOptions) -> tuple[Dataset, ReadOptions]:
    """The options that name a channel follow it to its new name."""
    new = _new_names(data.channels, options.rename)
    if len(set(new)) < len(set(data.channels)):
        raise WhenwhyError("rename= gives two channels one name. Give each its own.")
    forecast = options.forecast and _new_names([options.forecast], options.rename)[0]
    known = options.known and _new_names(as_names(options.known), options.rename)
    return data.but(channels=new), replace(options, forecast=forecast, known=known)


def with_classes_renamed(data: Dataset, rename: Mapping[Any, Any]) -> Dataset:
    """A name that was not used is only noted, since a test file may lack a class."""
    used = list(data.channels)
    if data.labels is not None:
        classes, positions = np.unique(data.labels, return_inverse=True)
        new = _new_names(classes.tolist(), rename)
        data, used = data.but(y=np.array(new)[positions]), [*used, *new]
    if idle := [old for old, name in rename.items() if name not in used]:
        note = f"No class or channel is called {listed(idle, 5)}, so rename= did not use that."
        return data.but(notes=[*data.notes, note])
    return data


def _new_names(names: Any, rename: Mapping[Any, Any]) -> list[Any]:
    old, new = np.array(list(rename), dtype=object), list(rename.values())
    return [name if (at := find_label(name, old)) is None else new[at] for name in names]
