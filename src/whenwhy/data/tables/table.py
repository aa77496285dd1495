"""`Table`: named columns as the source gave them. Text stays text until its role is known."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from whenwhy.data.options import find_name
from whenwhy.data.tables.cells import Kind, usual_kind
from whenwhy.data.tables.heading import Heading
from whenwhy.data.tables.names import split_unit
from whenwhy.errors import WhenwhyError

Column: TypeAlias = pa.ChunkedArray

_CELLS_SEEN = 60
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?", re.IGNORECASE)


@dataclass(eq=False)
class Table:
    """Columns of one length, and what is known of how they were written.

    Attributes:
        locate: where a row is in the source, such as "line 12".
        decimal: the decimal mark, or else how far it was looked for.
        may_group_with_points: whether 1.234 may mean 1234, as it does beside semicolons.
        notes: what was left out or changed, in sentences.
    """

    columns: dict[str, Column]
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    has_header: bool = True
    units: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    may_group_with_points: bool = False
    notes: list[str] = field(default_factory=list)
    _kinds: dict[str, Kind] = field(default_factory=dict, init=False)
    _encoded: dict[str, tuple[np.ndarray, pa.Array]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not self.columns or not len(self):
            raise WhenwhyError("it holds no data rows. Check that it was saved or copied whole.")

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def find(self, name: str) -> str:
        """The column that the user means, who may leave out its unit."""
        if name in self.columns:
            return name
        bare = [other for other in self.columns if split_unit(other)[0] == name]
        return bare[0] if len(bare) == 1 else find_name(name, self.names, "column")

    def unit(self, name: str) -> str:
        return self.units.get(name) or split_unit(name)[1]

    def kind(self, name: str) -> Kind:
        if name not in self._kinds:
            self._kinds[name] = _kind(self.columns[name])
        return self._kinds[name]

    def encode(self, name: str) -> tuple[np.ndarray, pa.Array]:
        """Each row's position among the distinct cells, and those in order of appearance."""
        if name not in self._encoded:
            self._encoded[name] = _encode(self.columns[name])
        return self._encoded[name]

    def complete(self, name: str, what: str) -> tuple[np.ndarray, pa.Array]:
        """As `encode`, for a column that needs `what` in every row."""
        codes, distinct = self.encode(name)
        is_empty = (
            pc.equal(distinct, "") if is_text(distinct) else distinct.is_null(nan_is_null=True)
        )
        if (empty := pc.index(is_empty, True).as_py()) >= 0:
            raise WhenwhyError(
                f"{self.locate(int(np.argmax(codes == empty)))} has no {what} in column {name!r}. "
                "Fill it in, or remove the row."
            )
        return codes, distinct

    def refuse(self, name: str, row: int, problem: str) -> WhenwhyError:
        cell = str(self.columns[name][row].as_py())[:40]
        return WhenwhyError(f"{self.locate(row)} has {cell!r} in column {name!r}, {problem}")

    def first(self, count: int) -> "Table":
        if len(self) <= count:
            return self
        return replace(self, columns={name: cells[:count] for name, cells in self.columns.items()})

    def where(self, keep: np.ndarray) -> "Table":
        rows = np.flatnonzero(keep)
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, locate=lambda row: self.locate(int(rows[row])))


def is_text(column: pa.Array | Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def text_column(cells: Iterable[str | None]) -> Column:
    return pa.chunked_array([list(cells)], pa.string())


def named(names: Sequence[str], columns: Sequence[Column]) -> dict[str, Column]:
    """The columns by name. One with no name is called by its position, or dropped if empty."""
    pairs = [
        (name.strip() or f"unnamed {position}", column)
        for position, (name, column) in enumerate(zip(names, columns, strict=True), 1)
        if name.strip() or _kind(column) != "empty"
    ]
    for name, count in Counter(name for name, _ in pairs).most_common(1):
        if count > 1:
            raise WhenwhyError(f"{count} columns are called {name!r}. Give each its own name.")
    return dict(pairs)


def typed_up(heading: Heading, columns: list[Column], locate: Callable[[int], str]) -> Table:
    """The table of a text file or a sheet, without a row of totals at its foot."""
    notes = []
    if len(columns[0]) > 1 and heading.names:
        cells = [[str(cell or "").strip() for cell in c[-2:].to_pylist()] for c in columns[:3]]
        above, last = (any(map(_SUMMARY.fullmatch, row)) for row in zip(*cells, strict=True))
        if last and not above:
            notes.append("Left out the last row, which sums up the others.")
            columns = [column[:-1] for column in columns]
    if heading.names is None:
        while len(columns) > 1 and columns[-1].null_count == len(columns[-1]):
            columns = columns[:-1]
    names = heading.names or [f"column {position + 1}" for position in range(len(columns))]
    units = dict(zip(map(str.strip, names), heading.units or [], strict=False))
    return Table(named(names, columns), locate, bool(heading.names), units, notes=notes)


def _kind(column: Column) -> Kind:
    if column.null_count == len(column):
        return "empty"
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return "date"
    if pa.types.is_duration(column.type) or pa.types.is_time(column.type):
        return "clock"
    if not is_text(column):
        return "number"
    kind = usual_kind(cell or "" for cell in column[:_CELLS_SEEN].to_pylist())
    if len(column) <= _CELLS_SEEN:
        return kind
    if kind in ("empty", "text"):
        # A recorder may write words until it has warmed up, so look along the whole column.
        present = column.drop_null()
        spread = present.take(np.linspace(0, len(present) - 1, _CELLS_SEEN).astype(int))
        kind = usual_kind(spread.to_pylist())
    return usual_kind(pc.unique(column).drop_null()[:1000].to_pylist()) if kind == "empty" else kind


def _encode(column: Column) -> tuple[np.ndarray, pa.Array]:
    coded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    codes, distinct = coded.indices.to_numpy(), coded.dictionary
    if is_text(distinct):
        trimmed = pc.dictionary_encode(pc.utf8_trim_whitespace(distinct).fill_null(""))
        if len(trimmed.dictionary) < len(distinct):
            codes = trimmed.indices.to_numpy()[codes]
        distinct = trimmed.dictionary
    return codes, distinct
