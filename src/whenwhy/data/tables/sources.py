"""From a file, a folder or a DataFrame to a `Table`."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from whenwhy.data.errors import errors_begin
from whenwhy.data.formats.arff import Arff, unquoted
from whenwhy.data.limits import check_size
from whenwhy.data.options import PARQUET
from whenwhy.data.tables.delimited import read_delimited
from whenwhy.data.tables.excel import read_excel
from whenwhy.data.tables.frames import from_frame
from whenwhy.data.tables.names import key
from whenwhy.data.tables.parquet import ParquetRows
from whenwhy.data.tables.table import Column, Table, named, text_column
from whenwhy.errors import WhenwhyError, listed

EXCEL = (".xlsx", ".xlsm")
TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat", ".data", ".psv", "")
FILE, FOLDER = "file name", "folder name"

_SPLITS = frozenset(["train", "training", "test", "testing", "val", "validation"])
_HIDDEN = (".", "~$", "__")
_NOT_CASES = ("readme", "license", "licence", "labels")


def open_table(source: Path | pd.DataFrame | pd.Series, sheet: str | None = None) -> Table:
    if not isinstance(source, Path):
        return from_frame(source)
    suffix = source.suffix.casefold()
    if suffix in PARQUET:
        return ParquetRows(source).whole()
    if suffix == ".arff":
        return _from_arff(Arff(source))
    if suffix in EXCEL:
        return read_excel(source, sheet)
    if suffix not in TEXT:
        raise WhenwhyError(
            "whenwhy reads .csv, .tsv, .txt, .xlsx, .parquet, .ts, .arff, .tsf, .npy and .npz "
            "files. Unpack it, or save it as one of them."
        )
    return read_delimited(source)


def _from_arff(file: Arff) -> Table:
    rows = {number: file.values(line, number) for number, line in file.lines()}
    lines, names = list(rows), file.names
    columns = [
        text_column(None if row[c] == "?" else unquoted(row[c]) for row in rows.values())
        for c in range(len(names))
    ]
    return Table(named(names, columns), lambda row: f"line {lines[row]}", notes=file.notes)


def labels_file_in(folder: Path) -> Path | None:
    return next((path for path in _tables_in(folder, "*") if key(path.stem) == "labels"), None)


def open_folder(folder: Path, sheet: str | None, skip: Path | None) -> Table:
    """All its files as one table, with their names in FILE and their sub-folders' in FOLDER."""
    paths = [
        path
        for path in _tables_in(folder, "*") + _tables_in(folder, "*/*")
        if key(path.stem) not in _NOT_CASES and not (skip and path.samefile(skip))
    ]
    if not paths:
        raise WhenwhyError(
            "it holds no CSV, Excel or Parquet file. Name a file, or another folder."
        )
    check_size(sum(path.stat().st_size for path in paths), "its files take")
    places = [path.relative_to(folder) for path in paths]
    if _SPLITS.issuperset(key(place.parent.name) for place in places):
        raise WhenwhyError("its sub-folders are splits, not classes. Open each on its own.")
    tables, size = [], 0
    for place in places:
        with errors_begin(f"in {place},"):
            tables.append(open_table(folder / place, sheet))
        size += sum(column.nbytes for column in tables[-1].columns.values())
        check_size(size, "its files unpack to over")
    columns = _joined(tables, places)
    owner = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    stems = [place.stem for place in places]
    ids = stems if len(set(stems)) == len(stems) else [place.as_posix() for place in places]
    columns[FILE] = pa.chunked_array([pa.array(ids).take(owner)])
    if all(place.parent.name for place in places):
        columns[FOLDER] = pa.chunked_array([pa.array(p.parent.name for p in places).take(owner)])

    def locate(row: int) -> str:
        file = owner[row]
        return f"{tables[file].locate(row - int(np.searchsorted(owner, file)))} of {places[file]}"

    notes = [
        f"{place}: {note}" for place, t in zip(places, tables, strict=True) for note in t.notes
    ]
    return replace(tables[0], columns=columns, locate=locate, notes=notes)


def _tables_in(folder: Path, pattern: str) -> list[Path]:
    """Without hidden files and Excel's locks, in the order that puts 2 before 10."""
    found = [
        path
        for path in folder.glob(pattern)
        if path.suffix.casefold() in TEXT + EXCEL + PARQUET
        and path.is_file()
        and not any(part.startswith(_HIDDEN) for part in path.relative_to(folder).parts)
    ]
    return sorted(found, key=_natural)


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def _joined(tables: list[Table], places: list[Path]) -> dict[str, Column]:
    """Columns are matched by name, in whatever order and letter case each file has them."""
    parts: dict[str, list[Column]] = {name: [] for name in tables[0].names}
    for table, place in zip(tables, places, strict=True):
        if sorted(map(str.casefold, table.names)) != sorted(map(str.casefold, parts)):
            raise WhenwhyError(
                f"{place} has the columns {listed(table.names, 12)}, but {places[0]} has "
                f"{listed(parts, 12)}. If it holds labels, name it with labels=; else move it out."
            )
        for name, columns in parts.items():
            columns.append(table.columns[table.find(name)])
    joined = {}
    for name, columns in parts.items():
        is_mixed = len({column.type for column in columns}) > 1
        alike = [column.cast(pa.string()) if is_mixed else column for column in columns]
        joined[name] = pa.chunked_array([chunk for column in alike for chunk in column.chunks])
    return joined
