"""A Parquet file as a `Table`: whole, a range of its rows, or a few of its columns."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from whenwhy.data.errors import refusing_damage
from whenwhy.data.limits import check_size
from whenwhy.data.tables.frames import from_arrow, level_names
from whenwhy.data.tables.table import Table

_BUFFER_BYTES = 2**20
_BATCH_BYTES = 16 * 2**20
_LEAST_SCANNED = 2**17

_refusing_damage = partial(refusing_damage, "a Parquet file", "Write it again.")


class ParquetRows:
    """`size` is about what the file takes once read, and `batch` how many rows to take at once."""

    _held: pa.Table  # the rows from `_start` on that have been read
    _start: int

    @_refusing_damage()
    def __init__(self, path: Path) -> None:
        pa.array(pd.PeriodIndex([], freq="D"))  # has pandas tell Arrow of its own types
        schema = pyarrow.parquet.read_schema(path)
        # As a dictionary, a long cell repeated costs its length only once.
        text = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
        self._file = pyarrow.parquet.ParquetFile(
            path, buffer_size=_BUFFER_BYTES, pre_buffer=False, read_dictionary=text
        )
        groups = list(map(self._file.metadata.row_group, range(self._file.num_row_groups)))
        self.size = _unpacked_size(groups, self._file.schema)
        self.count = self._file.metadata.num_rows
        self.batch = max(1, _BATCH_BYTES * self.count // max(1, self.size))
        self._group_starts = np.cumsum([0, *(group.num_rows for group in groups)])
        self._renamed, self._ranges = _pandas_index(schema, self.count)
        self.names = [*self._ranges, *(self._name(stored) for stored in schema.names)]
        self._seek(0)

    @_refusing_damage()
    def whole(self) -> Table:
        check_size(self.size, "it unpacks to", "Split it, or explain it chunk by chunk.")
        return self._as_table(self._file.read(), 0)

    @_refusing_damage()
    def between(self, start: int, stop: int) -> Table:
        """It reads on from the last range, since a row group may be huge."""
        if start < self._start or self._group(start) > self._group(self._end):
            self._seek(start)
        while self._end < stop:
            if self._end <= start:
                self._start, self._held = self._end, self._held[:0]
            more = pa.Table.from_batches([next(self._batches)])
            self._held = pa.concat_tables([self._held, more])
        self._start, self._held = start, self._held[start - self._start :]
        return self._as_table(self._held[: stop - start], start)

    def scan(self, names: list[str]) -> Iterator[tuple[int, Table]]:
        """Some columns of the whole file, in batches, each with its first row."""
        start = 0
        stored = [name for name in self._held.column_names if self._name(name) in names]
        with _refusing_damage():
            for batch in self._file.iter_batches(max(self.batch, _LEAST_SCANNED), columns=stored):
                yield start, self._as_table(pa.Table.from_batches([batch]), start)
                start += len(batch)

    def _seek(self, row: int) -> None:
        group = self._group(row)
        later = list(range(group, self._file.num_row_groups))
        self._batches = self._file.iter_batches(self.batch, later)
        self._held = self._file.schema_arrow.empty_table()
        self._start = int(self._group_starts[group])

    def _group(self, row: int) -> int:
        return int(np.searchsorted(self._group_starts, row, side="right")) - 1

    @property
    def _end(self) -> int:
        return self._start + len(self._held)

    def _name(self, stored: str) -> str:
        return self._renamed.get(stored, stored).strip()

    def _as_table(self, rows: pa.Table, start: int) -> Table:
        rows.validate(full=True)  # Arrow takes a file's word that its text is UTF-8
        parts = (own[start : start + len(rows)] for own in self._ranges.values())
        index = [np.arange(part.start, part.stop, part.step) for part in parts]
        names = [*self._ranges, *map(self._name, rows.column_names)]
        return from_arrow(pa.table([*index, *rows.columns], names), start)


def _unpacked_size(groups: list[Any], leaves: Any) -> int:
    # Only lists are looked up one by one, since Arrow aborts the process at some damaged entries.
    lists = [c for c in range(len(leaves)) if leaves.column(c).max_repetition_level]
    size = 0
    for group in groups:
        values = group.num_rows * (len(leaves) - len(lists))
        values += sum(group.column(c).num_values for c in lists)
        size += max(8 * values, group.total_byte_size)
    return size


def _pandas_index(schema: pa.Schema, count: int) -> tuple[dict[str, str], dict[str, range]]:
    """Names for the index columns that have none; and an index that only the metadata holds."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    match levels:
        case [{"name": name, "start": start, "stop": stop, "step": step}]:
            values, name = range(start, stop, step), str(name or "unnamed 0")
            says_more = name != "unnamed 0" or values != range(count)
            # The metadata outlives a change to the rows that is made without pandas.
            is_kept = says_more and len(values) == count and name not in schema.names
            return {}, {name: values} if is_kept else {}
    renamed = {}
    for position, field in enumerate(schema, 1):
        if field.name.startswith("__index_level_"):
            is_timed = pa.types.is_floating(field.type) or pa.types.is_temporal(field.type)
            roles = dict(zip(levels, level_names(len(levels), is_timed), strict=True))
            role = "" if roles.get(field.name) in schema.names else roles.get(field.name)
            renamed[field.name] = role or f"unnamed {position}"
    return renamed, {}
