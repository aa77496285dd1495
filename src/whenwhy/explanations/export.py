"""Any result's table as CSV, Parquet or JSON."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from whenwhy.data.tables.frames import as_arrow
from whenwhy.data.tables.table import is_text, text_column
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.storage import PathLike

if TYPE_CHECKING:
    from whenwhy.explanations.result import Result

EXPORT_VERSION = 1

# A spreadsheet may also start a cell after a semicolon, a tab or a line break.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-+=@])""")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")


def format_of(path: PathLike) -> str:
    format = Path(path).suffix.casefold().removeprefix(".")
    if format not in _WRITERS:
        raise WhenwhyError(f"Cannot tell the format of {path}. End it in .csv, .parquet or .json.")
    return format


def exported(result: "Result", format: str) -> bytes:
    """The rows of `result.to_frame()` as a "csv", "parquet" or "json" file."""
    check_choice("format", format, _WRITERS)
    frame = result.to_frame()
    if any(frame.index.names):
        frame = frame.reset_index()
    table = pa.table([_column(values) for _, values in frame.items()], list(map(str, frame)))
    about = {"version": EXPORT_VERSION, "kind": type(result).__name__}
    return _WRITERS[format](table, about | {"method": getattr(result, "method", None)})


def _column(values: Any) -> Any:
    column = as_arrow(values)
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _csv(table: pa.Table, about: dict[str, Any]) -> bytes:
    sink = pa.BufferOutputStream()
    names = [_as_text(name) for name in table.column_names]
    pyarrow.csv.write_csv(pa.table([_for_spreadsheets(c) for c in table.columns], names), sink)
    # Without a byte-order mark, Excel takes UTF-8 for the local code page.
    return b"\xef\xbb\xbf" + bytes(sink.getvalue())


def _for_spreadsheets(column: pa.ChunkedArray) -> Any:
    if pa.types.is_nested(column.type):
        column = text_column(map(str, column.to_pylist()))
    if not is_text(column):
        return _in_whole_seconds(column)
    coded = pc.dictionary_encode(column).combine_chunks()
    safe = pa.array([_as_text(cell) for cell in coded.dictionary.to_pylist()], pa.large_string())
    return safe.take(coded.indices)


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell. A label such as -1 needs none."""
    return cell if _NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell)


def _in_whole_seconds(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Dates without a tail of zeros, where that loses nothing."""
    if not pa.types.is_timestamp(column.type):
        return column
    coarse = column.cast(pa.timestamp("s"), safe=False)
    return coarse if coarse.cast(column.type).equals(column) else column


def _parquet(table: pa.Table, about: dict[str, Any]) -> bytes:
    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(table.replace_schema_metadata({"whenwhy": json.dumps(about)}), sink)
    return bytes(sink.getvalue())


def _json(table: pa.Table, about: dict[str, Any]) -> bytes:
    columns = [_for_json(column) for column in table.columns]
    rows = [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]
    return json.dumps(about | {"rows": rows}, ensure_ascii=False, default=str).encode()


def _for_json(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_timestamp(column.type):
        column = pc.replace_substring(_in_whole_seconds(column).cast(pa.string()), " ", "T")
    if not pa.types.is_floating(column.type):
        return list(column.to_pylist())
    return [v if v is not None and math.isfinite(v) else None for v in column.to_pylist()]


_WRITERS: dict[str, Callable[[pa.Table, dict[str, Any]], bytes]] = {
    "csv": _csv,
    "parquet": _parquet,
    "json": _json,
}
