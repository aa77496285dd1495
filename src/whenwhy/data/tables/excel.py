"""Excel workbooks. Cells become text, so that a sheet is read just as its CSV export is."""

import datetime
import warnings
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from whenwhy.data.errors import refusing_damage
from whenwhy.data.limits import check_size, unpacked_size
from whenwhy.data.options import find_name
from whenwhy.data.tables.cells import kind_of
from whenwhy.data.tables.heading import HEAD_ROWS, find_heading
from whenwhy.data.tables.table import Column, Table, text_column, typed_up
from whenwhy.errors import WhenwhyError, listed

_EXPANSION = 16  # a cell takes far more as a Python object than as XML or as a number
_MOST_ROWS = 2**20  # as in Excel
_SAVE_AS_CSV = "Save the sheet as CSV."


def read_excel(path: Path, sheet: str | None) -> Table:
    import openpyxl

    with refusing_damage("an .xlsx workbook"):
        check_size(unpacked_size(path), "it unpacks to", _SAVE_AS_CSV, expansion=_EXPANSION)
        # The warnings are about styles and extensions, which do not touch the values.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            rows = _rows(_chosen_sheet(book, sheet))
    numbers = list(rows)
    columns = [column for column in zip_longest(*rows.values()) if any(map(_text, column))]
    head = zip(*(map(_text, column[:HEAD_ROWS]) for column in columns), strict=True)
    heading = find_heading([list(row) for row in head], len(columns))
    numbers, body = numbers[heading.start :], [_column(c[heading.start :]) for c in columns]
    if len(body) == 1 and numbers:  # in a single column, an empty row is a missing value
        places = {number: place for place, number in enumerate(numbers)}
        numbers = list(range(numbers[0], numbers[-1] + 1))
        body = [body[0].take(pa.array(map(places.get, numbers), pa.int64()))]
    table = typed_up(heading, body, lambda row: f"row {numbers[row]}")
    table.may_group_with_points = True
    return table


def _chosen_sheet(book: Any, name: str | None) -> Any:
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers state a wrong size, which would cut rows off
    if name is not None:
        return book[find_name(str(name), [sheet.title for sheet in book.worksheets], "sheet")]
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tables = list(filter(_holds_a_table, shown)) if len(shown) > 1 else shown
    if len(tables) > 1:
        titles = listed(sheet.title for sheet in tables)
        raise WhenwhyError(f"the sheets {titles} all hold tables. Choose one with sheet=.")
    return (tables or book.worksheets)[0]


def _holds_a_table(sheet: Any) -> bool:
    """Unlike an empty sheet, or one of remarks."""
    rows = sheet.iter_rows(max_row=HEAD_ROWS, values_only=True)
    return sum("number" in map(kind_of, map(_text, row)) for row in rows) > 1


def _rows(sheet: Any) -> dict[int, tuple[Any, ...]]:
    """The rows that hold anything, by their number."""
    rows, widest = {}, 1
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _MOST_ROWS:
            raise ValueError(f"a row is numbered above {_MOST_ROWS:,}")
        if values:
            widest = max(widest, len(values))
            check_size(8 * number * widest, "its cells take", _SAVE_AS_CSV, expansion=_EXPANSION)
        if any(map(_text, values)):
            rows[number] = values
    if not rows:
        raise WhenwhyError(f"the sheet {sheet.title!r} holds no data.")
    return rows


def _column(cells: tuple[Any, ...]) -> Column:
    """Numbers stay numbers if they have fractions. Whole ones may be labels or ids, as in CSV."""
    if set(map(type, cells)) <= {float, int, NoneType} and any(cell and cell % 1 for cell in cells):
        return pa.chunked_array([pa.array(np.array(cells, dtype=float), from_pandas=True)])
    return text_column(_unmarked(cell) or None for cell in cells)


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else str(value).strip()


def _unmarked(value: Any) -> str:
    """1.25 as 125e-2: a true number must not be judged by the decimal mark of the text cells."""
    if not isinstance(value, float):
        return _text(value)
    if value.is_integer():
        return f"{value:.0f}"
    digits, _, exponent = repr(value).partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"
