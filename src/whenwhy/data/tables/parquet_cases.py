"""Finding where each case lies in a Parquet file, and reading a range of them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from whenwhy.data.channels import with_all_channels
from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import Task, guess_task
from whenwhy.data.options import ReadOptions, as_names, find_name
from whenwhy.data.tables.keys import as_ids, read_keys, read_labels
from whenwhy.data.tables.names import names_an_id
from whenwhy.data.tables.parquet import ParquetRows
from whenwhy.data.tables.reading import arrange
from whenwhy.data.tables.recognition import find_roles
from whenwhy.data.tables.roles import Roles
from whenwhy.data.tables.table import Table

_ENOUGH_LABELS = 1000


def index_cases(
    path: Path, options: ReadOptions
) -> tuple[Roles, np.ndarray, Callable[[int, int], Dataset]] | None:
    """The roles, the ids and a reader of ranges; None unless each case is one run of rows."""
    rows = ParquetRows(path)
    head = rows.between(0, min(rows.batch, rows.count))
    head.decimal = options.decimal
    roles = find_roles(head, options)
    if roles.id and set(roles.id) <= set(rows.names):
        if (runs := _runs(rows, roles.id)) is None:
            return None
        ids, starts = runs
    elif (roles.rows == "cases" and not roles.id) or roles.id == ["case"]:
        ids = starts = np.arange(rows.count)
    else:
        return None
    channels = _channel_names(rows, roles.channel) if roles.channel else []
    if channels and options.channels is not None:
        channels = [find_name(name, channels, "channel") for name in as_names(options.channels)]
    if roles.label and options.task is None:
        options = replace(options, task=_task(rows, roles.label[0]))
    bounds = np.append(starts, rows.count)

    def read(start: int, stop: int) -> Dataset:
        table = rows.between(int(bounds[start]), int(bounds[stop]))
        table.decimal = options.decimal
        data = arrange(table, roles, options)[0].but(task=options.task)
        return with_all_channels(data, channels) if channels else data

    return roles, ids, read


def _task(rows: ParquetRows, label: str) -> Task:
    """From the whole column, since a few cases' targets could pass for classes."""
    distinct: dict[Any, None] = {}
    for _, table in rows.scan([label]):
        distinct |= dict.fromkeys(table.complete(label, "label")[1].to_pylist())
        if len(distinct) > _ENOUGH_LABELS:
            break
    return guess_task(read_labels(Table({label: pa.chunked_array([list(distinct)])}), label))


def _runs(rows: ParquetRows, columns: list[str]) -> tuple[np.ndarray, np.ndarray] | None:
    """The id and first row of each run of rows, or None if an id comes back."""
    starts: dict[Any, int] = {}
    last = None
    for first_row, table in rows.scan(columns):
        codes, keys = read_keys(table, columns)
        changes = np.flatnonzero(np.diff(codes, prepend=-1))
        ids = keys[codes[changes]].astype(str).tolist()
        for id, row in zip(ids, changes.tolist(), strict=True):
            if id != last and id in starts:
                return None
            starts.setdefault(last := id, first_row + row)
    return as_ids(pa.array(list(starts))), np.fromiter(starts.values(), np.int64)


def _channel_names(rows: ParquetRows, columns: list[str]) -> list[str]:
    found = (read_keys(table, columns, "channel")[1] for _, table in rows.scan(columns))
    names = dict.fromkeys(str(name) for keys in found for name in keys)
    return [name for name in names if not names_an_id(name)] or list(names)
