"""Sources whose columns have types: DataFrames, and Arrow's tables."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whenwhy.data.limits import check_size
from whenwhy.data.tables.names import names_an_id
from whenwhy.data.tables.table import Column, Table, is_text, named, text_column
from whenwhy.errors import WhenwhyError, listed

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def from_arrow(rows: pa.Table, first_row: int = 0) -> Table:
    columns, sources = named(rows.column_names, rows.columns), None
    if nested := [name for name, column in columns.items() if isinstance(column.type, _LISTS)]:
        columns, sources = _unnested(columns, nested)
        if not any(map(names_an_id, columns)):
            columns["case"] = pa.chunked_array([first_row + sources])
    return Table(
        {name: _plain(name, column) for name, column in columns.items()},
        lambda row: f"row {first_row + (row if sources is None else sources[row]) + 1}",
    )


def from_frame(frame: pd.DataFrame | pd.Series) -> Table:
    frame = pd.DataFrame(frame)
    index = frame.index
    is_timed = index.dtype.kind in "Mmf" or isinstance(index, pd.PeriodIndex)
    defaults = level_names(index.nlevels, is_timed)
    levels = [
        (default if name is None else name, index.get_level_values(level))
        for level, (name, default) in enumerate(zip(index.names, defaults, strict=True))
        if (name or default) not in frame and (name or default or _names_rows(index))
    ]
    pairs = [*levels, *frame.items()]
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n, _ in pairs]
    return from_arrow(pa.table([as_arrow(values) for _, values in pairs], names=names))


def level_names(count: int, is_timed: bool) -> list[str]:
    """What the levels of an index stand for, where they have no names."""
    if count == 2:
        return ["id", "time"]
    return ["time"] if count == 1 and is_timed else [""] * count


def _names_rows(index: pd.Index) -> bool:
    """Whether an index with no name says more than a row's position, or what joining left."""
    is_counted = index.dtype.kind in "iu"
    return not is_counted or (index.is_unique and not index.equals(pd.RangeIndex(len(index))))


def as_arrow(values: Any) -> Any:
    """A column of pandas. One that mixes numbers with text becomes text."""
    if values.dtype == object and isinstance(next(iter(values), None), pd.Series):
        values = values.map(np.asarray)  # sktime's nested form
    # Arrow takes a bare array far sooner, which tells where there are thousands of columns.
    bare = values.to_numpy() if isinstance(values.dtype, np.dtype) else values
    try:
        return pa.array(bare, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(values.astype("string"))


def _plain(name: str, column: Column) -> Column:
    """The column in a type that Arrow can compare, cast and count."""
    if pa.types.is_dictionary(column.type):
        if column.num_chunks and is_text(column.chunk(0).dictionary):
            sizes = (pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks)
            check_size(sum(pc.sum(size).as_py() or 0 for size in sizes), f"column {name!r} takes")
        decoded = [chunk.dictionary_decode() for chunk in column.chunks]
        column = pa.chunked_array(decoded, column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType):
        if column.type.extension_name == "pandas.period":
            return pa.chunked_array([column.to_pandas().dt.to_timestamp()])
        return text_column(None if cell is None else str(cell) for cell in column.to_pylist())
    if pa.types.is_nested(column.type):
        raise WhenwhyError(f"column {name!r} holds {column.type}. Flatten or remove it.")
    return column.cast(pa.string()) if pa.types.is_string_view(column.type) else column


def _unnested(
    columns: dict[str, Column], nested: list[str]
) -> tuple[dict[str, Column], np.ndarray]:
    """Cells that hold whole series as a row for each step; and the row that each step was in."""
    lengths = [pc.list_value_length(columns[name]).fill_null(0).to_numpy() for name in nested]
    if not lengths[0].all() or any(not np.array_equal(other, lengths[0]) for other in lengths):
        raise WhenwhyError(
            f"the lists in {listed(nested)} must hold values, and as many as each other in a row."
        )
    rows = np.repeat(np.arange(len(lengths[0])), lengths[0])
    flat = {
        name: pc.list_flatten(column) if name in nested else column.take(rows)
        for name, column in columns.items()
    }
    return flat, rows
