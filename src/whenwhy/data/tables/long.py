"""Tables in which time runs down the columns: one row a step, or one row a value."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.limits import check_size
from whenwhy.data.options import ReadOptions
from whenwhy.data.tables.keys import read_keys
from whenwhy.data.tables.names import names_an_id, split_unit
from whenwhy.data.tables.numbers import numbers
from whenwhy.data.tables.roles import Roles, quoted
from whenwhy.data.tables.table import Table
from whenwhy.data.tables.times import Times, read_times
from whenwhy.data.timeline import is_dated
from whenwhy.errors import WhenwhyError

# A log of readings holds the odd repeat. More than this suggests a key column that was missed.
_MOST_REPEATS = 0.05
_FIRST_ROWS = 100_000
_DAY = 86_400


@dataclass(frozen=True)
class Steps:
    """The steps of all cases laid end to end. `of_row` gives each row of the table its step."""

    of_row: np.ndarray
    lengths: np.ndarray
    times: np.ndarray | None

    def split(self, values: np.ndarray) -> Any:
        """An array whose last axis runs over all steps, as one entry for each case."""
        if np.all(self.lengths == self.lengths[0]):
            stacked = values.reshape(*values.shape[:-1], len(self.lengths), -1)
            return np.ascontiguousarray(np.moveaxis(stacked, -2, 0))
        return np.split(values, np.cumsum(self.lengths)[:-1], axis=-1)

    def times_by_case(self) -> Any:
        """One array for all cases, if they have the same times."""
        times = None if self.times is None else self.split(self.times)
        if isinstance(times, np.ndarray) and np.all(times == times[0]):
            return times[0].copy()
        return times


def read_long(
    table: Table, roles: Roles, options: ReadOptions
) -> tuple[Dataset, np.ndarray, Steps]:
    """The cases, the case that each row belongs to, and its step."""
    cases, ids = read_keys(table, roles.id) if roles.id else (np.zeros(len(table), int), [0])
    channels, names, units = _channels(table, roles)
    values = numbers(table, roles.values)
    if options.missing is not None:  # before any mean is taken
        values[values == options.missing] = np.nan
    series = cases if channels is None else cases.astype(np.int64) * len(names) + channels
    time_unit = ""
    if roles.time:
        times, every = read_times(table, roles.time, options.dates), options.every
        steps = _steps(cases, times.values) if every is None else _grid(cases, times, every)
        _check_order(table, roles.time[0], times, cases, series)
        time_unit = "" if is_dated(times.values) else times.unit or table.unit(roles.time[0])
    elif options.every is not None:
        raise WhenwhyError("every= needs a column of times. Name it with time=.")
    else:
        order = pd.Series(series).groupby(series).cumcount().to_numpy()
        steps = replace(_steps(cases, order), times=None)
    if len(ids) > 1 and steps.lengths.max() == 1 and options.rows is None:
        raise WhenwhyError(
            'every case would have a single step. Give rows="cases" if each row is a series, or '
            'id="none" for one recording.'
        )
    total = int(steps.lengths.sum())
    repair = "Give every= to share times between channels, or check channel=."
    check_size(8.0 * total * len(names), "its cases take", repair)
    cells = steps.of_row if channels is None else channels.astype(np.int64) * total + steps.of_row
    X = _scatter(table, roles, options, values, cells, total * len(names) // len(values))
    data = Dataset(
        steps.split(X.reshape(len(names), total)),
        ids=ids,
        channels=names,
        units=units,
        times=steps.times_by_case(),
        time_unit=time_unit,
    )
    return data, cases, steps


def without_id_rows(table: Table, roles: Roles) -> Table:
    """A log may state its own id as if it were a reading, which is then no channel."""
    codes, names = table.encode(roles.channel[0])
    is_id = np.array([names_an_id(str(name)) for name in names.to_pylist()])
    if not is_id.any() or is_id.all():
        return table
    found = [str(name) for name in names.filter(is_id).to_pylist()]
    table.notes.append(f"Left out the rows of {quoted(found)}, which is an id and no channel.")
    return table.where(~is_id[codes])


def _channels(table: Table, roles: Roles) -> tuple[np.ndarray | None, list[str], list[str]]:
    """Each row's channel, if rows have one, and the channels' names and units."""
    if roles.channel:
        channels, keys = read_keys(table, roles.channel, "channel")
        names = [str(key) for key in keys]
        return channels, names, _units_by_row(table, roles.unit, channels, names)
    names = [split_unit(column)[0] for column in roles.values]
    units = list(map(table.unit, roles.values))
    return None, names if len(set(names)) == len(names) else roles.values, units


def _units_by_row(
    table: Table, columns: list[str], channels: np.ndarray, names: list[str]
) -> list[str]:
    units = [""] * len(names)
    for column in columns:
        codes, written = table.encode(column)
        for row in pd.DataFrame({"channel": channels, "unit": codes}).drop_duplicates().index:
            channel, unit = channels[row], written[codes[row]].as_py()
            if unit and units[channel]:
                problem = f"but {names[channel]} is also given in {units[channel]!r}. Use one unit."
                raise table.refuse(column, row, problem)
            units[channel] = units[channel] or unit
    return units


def _steps(cases: np.ndarray, times: np.ndarray) -> Steps:
    """One step for each time that occurs in a case."""
    is_new_case = cases[1:] != cases[:-1]
    if np.all(cases[1:] >= cases[:-1]) and np.all(is_new_case | (times[1:] >= times[:-1])):
        is_new = np.concatenate([[True], is_new_case | (times[1:] != times[:-1])])
        if is_new.all():
            return Steps(np.arange(len(cases)), np.bincount(cases), times)
        return Steps(np.cumsum(is_new) - 1, np.bincount(cases[is_new]), times[is_new])
    codes, distinct = pd.factorize(times, sort=True)
    keys = cases.astype(np.int64) * len(distinct) + codes
    if keys.max() < 4 * len(keys):  # the cases share their times, so no sort is needed
        is_used = np.zeros(keys.max() + 1, dtype=bool)
        is_used[keys] = True
        used = np.flatnonzero(is_used)
        of_row = keys if len(used) == len(is_used) else (np.cumsum(is_used) - 1)[keys]
    else:
        used, of_row = np.unique(keys, return_inverse=True)
    return Steps(of_row, np.bincount(used // len(distinct)), distinct[used % len(distinct)])


def _grid(cases: np.ndarray, times: Times, every: str | float) -> Steps:
    """Even steps from each case's first time to its last."""
    floors, spacing = times.on_grid(every)
    starts = pd.Series(floors).groupby(cases).min().to_numpy()
    ticks = np.round((floors - starts[cases]) / spacing)
    lengths = pd.Series(ticks).groupby(cases).max().to_numpy() + 1
    check_size(32 * lengths.sum(), "its grid takes", "Give a larger every=.")
    lengths = lengths.astype(np.int64)
    offsets = np.cumsum(lengths) - lengths
    elapsed = np.arange(lengths.sum()) - np.repeat(offsets, lengths)
    grid = np.repeat(starts, lengths) + elapsed * spacing
    return Steps(offsets[cases] + ticks.astype(np.int64), lengths, grid)


def _scatter(
    table: Table,
    roles: Roles,
    options: ReadOptions,
    values: np.ndarray,
    cells: np.ndarray,
    size: int,
) -> np.ndarray:
    """Each row's values at its cell, with rows that share a cell merged or refused."""
    if size == len(cells) and np.all(cells[1:] > cells[:-1]):
        return values
    X = np.full((len(values), size), np.nan, values.dtype)
    for row, own in zip(X, values, strict=True):
        row[cells] = own
    is_used = np.zeros(size, dtype=bool)
    is_used[cells] = True
    if not (repeats := len(cells) - int(np.count_nonzero(is_used))):
        return X
    rows = np.flatnonzero(np.bincount(cells)[cells] > 1)
    shared = pd.DataFrame(values[:, rows].T).groupby(cells[rows])
    how = options.duplicates or "mean"
    merged = shared.agg(how)
    X[:, merged.index] = merged.to_numpy().T
    if options.every is not None:
        return X
    clashes = merged.index[(shared.max() > shared.min()).any(axis=1)]
    is_log = bool(roles.channel) and repeats <= _MOST_REPEATS * len(cells)
    if len(clashes) and not (options.duplicates or is_log):
        first, second = np.flatnonzero(cells == cells[np.isin(cells, clashes)][0])[:2]
        raise table.refuse(
            roles.time[-1],
            int(second),
            f"as {table.locate(int(first))} has, with other values. If a column tells such rows "
            f"apart, name it with id= or channel= (the columns are {quoted(table.names)}). "
            'Otherwise give duplicates="mean", duplicates="first" or duplicates="last".',
        )
    kept = f"the {how} value was kept" if len(clashes) else "their values agree"
    table.notes.append(f"Merged {counted(repeats, 'row')} with an earlier one's time; {kept}.")
    return X


def _check_order(
    table: Table, name: str, times: Times, cases: np.ndarray, series: np.ndarray
) -> None:
    """Say so if a series' rows go back in time. `series` numbers each case's each channel."""
    values = times.values
    goes_back = values[1:] < values[:-1]
    is_by_case = np.all(cases[1:] >= cases[:-1])
    if not (goes_back & (cases[1:] == cases[:-1]) if is_by_case else goes_back).any():
        return
    is_clock = times.tick is not None and values.max() * times.tick < _DAY
    # Shuffled rows show early, which saves sorting them all.
    for count in [len(values)] if is_clock else [_FIRST_ROWS, len(values)]:
        order = np.argsort(series[:count], kind="stable")
        gaps = np.diff(values[order])[is_same := np.diff(series[order]) == 0]
        # Sorting a clock that passes midnight would put the morning before the evening.
        if is_clock and (wraps := gaps * times.tick < -_DAY / 2).any():
            row = int(order[1:][is_same][wraps][0])
            raise table.refuse(name, row, "so the clock seems to pass midnight. Add the dates.")
        if np.any(gaps < 0 * gaps[:1]):
            table.notes.append("The rows were not in order of time, and were sorted.")
            return
