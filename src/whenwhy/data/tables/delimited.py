"""CSV and its relatives: find the separator and the header, then let Arrow split the rows."""

import csv
import re
from collections import Counter, deque
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from whenwhy.data.formats.text import BLANK, NOT_UTF8, Lines, numbered_lines
from whenwhy.data.tables.heading import HEAD_ROWS, find_heading
from whenwhy.data.tables.table import Column, Table, typed_up
from whenwhy.errors import WhenwhyError, gist

_SEPARATORS = "\t;|, "  # commas and spaces last, since they also occur inside cells
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?\s*")
_OPEN_QUOTE = re.compile(r'(?:^|[\t;|,])"(?:[^"]|"")*+$')
_ENOUGH_ROWS, _ENOUGH_CHARACTERS = 16, 2**17
_MOST_COLUMNS = 200_000
_LEAST_BLOCK = 4 * 2**20
_NULLS = ["", " "]
# Arrow's reader spends 5 kB on each column, which tells where they are many and short.
_MANY_COLUMNS, _SHORT_COLUMN_BYTES = 500, 1000


def read_delimited(path: Path) -> Table:
    if not (head := _head(path)):
        raise WhenwhyError("it holds no data. Check that it was saved or copied whole.")
    lines = [line for _, line in head]
    separator, width = _separator(lines)
    if width > _MOST_COLUMNS:
        raise WhenwhyError(
            f"it has {width:,} columns, and the limit is {_MOST_COLUMNS:,}. Save it with one row a "
            "step, or as .npy."
        )
    heading = find_heading([_cells(line, separator) for line in lines], width)
    if heading.start == len(head):
        raise WhenwhyError("it has a header but no data rows. Check that it was saved whole.")
    first_line = head[heading.start][0]
    is_flat = width > _MANY_COLUMNS and path.stat().st_size < _SHORT_COLUMN_BYTES * width
    if not (is_flat and (columns := _split_rows(path, first_line, separator, width))):
        block = max(_LEAST_BLOCK, 16 * max(map(len, lines)))
        columns = _read_rows(path, first_line, separator, width, block).columns

    def locate(row: int) -> str:
        if width == 1:
            return f"line {first_line + row}"
        number, _ = next(islice(_rows(path), heading.start + row, None))
        return f"line {number}"

    return replace(typed_up(heading, columns, locate), may_group_with_points=separator == ";")


def _rows(path: Path) -> Lines:
    """The text of each row that holds anything. A line break within quotes does not end it."""
    lines = numbered_lines(path, blank="")
    for number, line in lines:
        parts = [line]
        is_open = bool(line.count('"') % 2 and _OPEN_QUOTE.search(line))
        while is_open:
            if (following := next(lines, None)) is None:
                raise WhenwhyError(
                    f"the quotation mark on line {number} is never closed. Close or remove it."
                )
            parts.append(following[1])
            is_open = not following[1].count('"') % 2
        if line.strip(BLANK) or len(parts) > 1:
            yield number, "".join(parts)


def _head(path: Path) -> list[tuple[int, str]]:
    """The first rows, and fewer where they are long."""
    head, size = [], 0
    for row in islice(_rows(path), HEAD_ROWS):
        head.append(row)
        size += len(row[1])
        if len(head) >= _ENOUGH_ROWS and size > _ENOUGH_CHARACTERS:
            break
    return head


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that splits most lines alike, and the number of cells it gives."""
    if not set(lines[0]) & set(_SEPARATORS[:-1]) and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return "\t", 1
    later = lines[len(lines) // 2 :][:20]
    for separator in _SEPARATORS:
        widths = Counter(len(_cells(line, separator)) for line in later)
        if 2 * widths[1] < len(later):
            if (first := len(_cells(lines[0], separator))) in widths:
                widths[first] += 1
            return separator, max(widths, key=lambda width: (widths[width], width))
    return "\t", 1


def _cells(line: str, separator: str) -> list[str]:
    line = line.removeprefix("# ").strip(" \n")  # NumPy writes its header as a comment
    if '"' not in line:
        cells = line.split(separator)
        return list(map(str.strip, filter(None, cells) if separator == " " else cells)) or [""]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell past the module's limit on length, so this is not the separator
        return [line]
    return [" ".join(cell.strip().splitlines()) for cell in cells]


def _body(path: Path, first_line: int, separator: str) -> list[str]:
    """The rows of data, with a tab for each run of spaces, which Arrow cannot take as one."""
    lines = (line.removesuffix("\n") for number, line in _rows(path) if number >= first_line)
    return ["\t".join(_cells(line, " ")) if separator == " " else line for line in lines]


def _split_rows(path: Path, first_line: int, separator: str, width: int) -> list[Column]:
    """A few long rows as slices of one array. No columns if quotes or misfits need the reader."""
    lines, separator = _body(path, first_line, separator), separator.replace(" ", "\t")
    if any('"' in row or row.count(separator) != width - 1 or not row.strip("| ") for row in lines):
        return []
    cells = pc.split_pattern(pa.array(lines, pa.string()), separator).values
    cells = cells.take(np.arange(len(cells)).reshape(-1, width).T.ravel())
    cells = pa.chunked_array([pc.if_else(pc.is_in(cells, pa.array(_NULLS)), None, cells)])
    return [cells.slice(start, len(lines)) for start in range(0, len(cells), len(lines))]


def _read_rows(path: Path, first_line: int, separator: str, width: int, block: int) -> pa.Table:
    source: Any = path
    skipped, misfits = first_line - 1, []
    if separator == " ":
        text = "".join(line + "\n" for line in _body(path, first_line, separator))
        source, skipped = pa.BufferReader(text.encode()), 0

    def on_misfit(row: Any) -> str:
        if not row.text.strip(BLANK):
            return "skip"
        misfits.append(row)
        return "error"

    names = [str(position) for position in range(width)]
    try:
        rows = pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=separator.replace(" ", "\t"),
                newlines_in_values=True,
                ignore_empty_lines=width > 1,  # in a single column, that is a missing value
                invalid_row_handler=on_misfit,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=_NULLS,
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if misfits:
            raise _misfit(path, first_line, separator, width) from None
        problem = NOT_UTF8 if "UTF8" in str(error) else f"it is not a table ({gist(error)})."
        raise WhenwhyError(problem) from error
    if len(rows) and re.search("[\r\n]", rows.column(width - 1)[-1].as_py() or ""):
        deque(_rows(path), 0)  # Arrow lets a quotation that is never closed swallow the last rows
    return _without_empty_rows(rows)


def _misfit(path: Path, first_line: int, separator: str, width: int) -> WhenwhyError:
    for number, line in _rows(path):
        if number >= first_line and (count := len(_cells(line, separator))) != width:
            return WhenwhyError(
                f"line {number} ({line.strip()[:30]!r}) has {count} cell(s), and the table has "
                f"{width} columns. If the file was cut off, copy it again. Otherwise remove the "
                "line, or pad a shorter series with NaN."
            )
    return WhenwhyError("a quotation mark stands inside a cell. Quote whole cells, or none.")


def _without_empty_rows(rows: pa.Table) -> pa.Table:
    if not all(column.null_count for column in rows.columns):
        return rows
    keep = reduce(pc.or_, (column.is_valid() for column in rows.columns))
    if rows.num_columns == 1:
        present = pc.indices_nonzero(keep)
        return rows[: present[-1].as_py() + 1 if len(present) else 0]
    return rows.filter(keep)
