"""Columns of text as numbers. The decimal mark is settled once for a table, from evidence."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whenwhy.data.formats.text import MISSING
from whenwhy.data.tables.table import Column, Table, is_text
from whenwhy.errors import WhenwhyError

_COLUMNS_SEEN, _CELLS_SEEN = 40, 2000
_CELLS_AT_ONCE = 2**18
_UNPROVEN, _UNPROVABLE = "not by the first rows", "not by any row"
_OTHER = {".": ",", ",": "."}
_SPACES = r" '’\x{a0}\x{202f}"
_PLAIN = r"(?i)^[-+]?(inf(inity)?|nan|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)$"
_EITHER_WAY = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
_MISSING = sorted({form(mark) for mark in MISSING for form in (str.lower, str.upper, str.title)})


def numbers(table: Table, names: Sequence[str]) -> np.ndarray:
    """The columns as the rows of one array, with NaN for a missing value."""
    types = [table.columns[name].type for name in names]
    is_single = set(types) == {pa.float32()}
    values = np.empty((len(names), len(table)), np.float32 if is_single else np.float64)
    cells, start = values.reshape(-1), 0
    for batch in _batches(names, types, 1 + _CELLS_AT_ONCE // len(table)):
        for chunk in _floats(table, batch).chunks:
            cells[start : start + len(chunk)] = chunk.to_numpy(zero_copy_only=False)
            start += len(chunk)
    return values


def _batches(names: Sequence[str], types: list[pa.DataType], most: int) -> Iterator[list[str]]:
    """Runs of columns of one type. Short ones are read many at a time, since each call costs."""
    for _, run in groupby(zip(names, types, strict=True), key=lambda pair: pair[1]):
        alike = [name for name, _ in run]
        yield from (alike[start : start + most] for start in range(0, len(alike), most))


def _end_to_end(columns: list[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    return pa.chunked_array([pa.concat_arrays([c for column in columns for c in column.chunks])])


def _refusal(table: Table, names: list[str], cell: int, problem: str) -> WhenwhyError:
    column, row = divmod(cell, len(table))
    return table.refuse(names[column], row, problem)


def _floats(table: Table, names: list[str]) -> Column:
    """The values of these columns, one column after another."""
    column = _end_to_end([table.columns[name] for name in names])
    if not is_text(column):
        try:
            return column if column.type == pa.float32() else column.cast(pa.float64(), safe=False)
        except pa.ArrowException:
            raise _refusal(table, names, 0, "where a number should be. Give ignore=.") from None
    if table.decimal is None:
        some = table.names[:: 1 + len(table.columns) // _COLUMNS_SEEN]
        table.decimal = _decimal_mark(table, some, 1 + _CELLS_SEEN // len(some)) or _UNPROVEN
    # Each attempt costs more than the one before, and reads more spellings.
    if table.decimal == "." or not (table.decimal == "," or table.may_group_with_points):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    text = pc.utf8_trim(column, ' \t"\xa0')
    text = pc.if_else(pc.is_in(text, pa.array(_MISSING, text.type)), None, text)
    mark = table.decimal if table.decimal in _OTHER else None
    if not any(pc.any(pc.match_substring(text, m)).as_py() for m in _OTHER if m != mark):
        with suppress(pa.ArrowInvalid):
            return pc.replace_substring(text, ",", ".").cast(pa.float64())
    return _in_plain_spelling(table, names, pc.replace_substring(text, "−", "-")).cast(pa.float64())


def _in_plain_spelling(table: Table, names: list[str], text: Column) -> Column:
    if table.decimal == _UNPROVEN:
        table.decimal = _decimal_mark(table, table.names, len(table)) or _UNPROVABLE
    if table.decimal == _UNPROVABLE:
        _refuse_doubt(table, names, text)
    mark = "," if table.decimal == "," else "."
    groups = f"[{_OTHER[mark]}{_SPACES}]"
    grouped = rf"^[-+]?[1-9]\d{{0,2}}({groups}\d{{3}})+([{mark}]\d*)?$"
    ungrouped = pc.replace_substring_regex(text, groups, "")
    text = pc.if_else(pc.match_substring_regex(text, grouped), ungrouped, text)
    if mark == ",":  # a point that is left over is then no number
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    for word, digit in (("true", "1"), ("false", "0")):
        text = pc.replace_substring_regex(text, f"(?i)^{word}$", digit)
    if (cell := pc.index(pc.match_substring_regex(text, _PLAIN), False).as_py()) >= 0:
        problem = f"where a number such as -1234{mark}5 should be. Correct it."
        raise _refusal(table, names, cell, problem)
    return text


def _decimal_mark(table: Table, names: list[str], rows: int) -> str | None:
    """The mark that most cells prove, among those that can be read only one way."""
    columns = (table.columns[name] for name in names)
    if not (texts := [text[:rows].cast(pa.large_string()) for text in columns if is_text(text)]):
        return None
    cells = pc.utf8_trim_whitespace(_end_to_end(texts))
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, _EITHER_WAY)))

    def proofs(mark: str) -> int:
        decimal = rf"\d*[{mark}]\d+([eE][-+]?\d+)?"
        grouped = rf"\d{{1,3}}([{_OTHER[mark]}{_SPACES}]\d{{3}})+[{mark}]\d+"
        millions = rf"\d{{1,3}}([{_OTHER[mark]}]\d{{3}}){{2,}}"
        found = pc.match_substring_regex(cells, f"^[-+−]?({decimal}|{grouped}|{millions})$")
        return int(pc.sum(found).as_py() or 0)

    counts = {mark: proofs(mark) for mark in _OTHER}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _refuse_doubt(table: Table, names: list[str], text: Column) -> None:
    pattern = _EITHER_WAY if table.may_group_with_points else _EITHER_WAY.replace("[.,]", ",")
    if (cell := pc.index(pc.match_substring_regex(text, pattern), True).as_py()) >= 0:
        doubt = "where the mark may be decimal or may group thousands."
        repair = 'Name the decimal mark: decimal="." or decimal=",".'
        raise _refusal(table, names, cell, f"{doubt} {repair}")
