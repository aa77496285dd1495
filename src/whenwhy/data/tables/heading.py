"""Finding the column names among the first rows: below a title, above a row of units."""

import re
from dataclasses import dataclass

import numpy as np

from whenwhy.data.tables.cells import PLAIN_NUMBER, Kind, kind_of, usual_kind
from whenwhy.data.tables.names import names_a_role
from whenwhy.errors import WhenwhyError, listed

HEAD_ROWS = 120
_COLUMNS_SEEN_AT_EACH_END = 20
_MOST_DETAILS = 20
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%/²³].*|[kmµμnchMG]?(?:m|s|g|V|A|W|Wh|N|Nm|Pa|Hz|J|l|L|bar|K)"
    r"|-|C|F|h|min|sec|rpm|bpm|ppm|psi|deg\w?|rad|dB|mmHg|units?"
)

Row = list[str]
# The kind of each column that holds numbers, dates or clock times.
Measured = dict[int, Kind]


@dataclass(frozen=True)
class Heading:
    """`start` is the position of the first row of data among the rows that were given."""

    start: int
    names: Row | None = None
    units: Row | None = None


def find_heading(rows: list[Row], width: int) -> Heading:
    """`rows` are the first that hold anything, and those of the table have `width` cells."""
    full = [index for index, row in enumerate(rows) if len(row) == width]
    kinds = _kinds([rows[index] for index in full[len(full) // 2 :]])
    measured: Measured = {c: kind for c, kind in kinds.items() if kind not in ("text", "empty")}
    used = width - list(kinds.values()).count("empty")
    # A title fills a cell or two of its row, and a header or a row of data most of them.
    broad = [index for index in full if 2 * _filled(rows[index]) > used]
    if not measured:
        top = (broad or full)[0]
        return Heading(top + 1, rows[top])

    body = next((index for index in broad if _is_data(rows[index], measured)), full[-1])
    above = [index for index in full if index < body and _is_words(rows[index], measured)]
    above = [index for index in above if index in broad or _filled(rows[index]) == len(measured)]
    numbered = next((i for i in broad if i <= body and _names_steps(rows, i, measured)), None)
    if numbered is not None and not any(len(set(rows[i])) >= used for i in above if i < numbered):
        return Heading(numbered + 1, rows[numbered])
    if above:
        return _named(rows, above, measured)

    # In a narrow table, details of the export such as "Rate,100" can pass for data.
    wordy = (i for i in broad[:_MOST_DETAILS] if i < full[-1] and _is_all_words(rows[i]))
    if width > 1 and (header := next(wordy, None)) is not None:
        return _named(rows, [header], measured)
    # A row of numbers is data even if its length is wrong, and is then refused, never skipped.
    start = next((i for i, row in enumerate(rows[:body]) if _is_numbers(row, width)), body)
    return Heading(start, _misfit_names(rows[start - 1], rows[start:], kinds) if start else None)


def _misfit_names(names: Row, body: list[Row], kinds: dict[int, Kind]) -> Row | None:
    """The names in the row above the data, which may have too few or too many cells."""
    width = max(kinds) + 1
    if (
        len(names) >= width
        and not any(names[width:])
        and _is_all_words([names[0], names[width - 1]])
    ):
        return names[:width]
    if not _is_all_words(names):
        return None
    if len(names) == width - 1 and kinds[width - 1] == "empty":
        return [*names, ""]
    if len(names) < max(2, width / 2):
        return None  # a title
    is_counted = [row[0] for row in body[:3]] == ["1", "2", "3"] and not names_a_role(names[0])
    if len(names) == width - 1 and (kinds[0] == "text" or is_counted):
        return ["", *names]  # R writes no name above its row names
    raise WhenwhyError(
        f"its header has {len(names)} names ({listed(names, 5)}), but its rows have {width} cells. "
        "If its numbers hold commas, save it with semicolons between the cells."
    )


def _is_all_words(row: Row) -> bool:
    return all(kind_of(cell) == "text" for cell in row)


def _kinds(rows: list[Row]) -> dict[int, Kind]:
    columns, few = range(len(rows[0])), _COLUMNS_SEEN_AT_EACH_END
    return {c: usual_kind(row[c] for row in rows) for c in [*columns[:few], *columns[few:][-few:]]}


def _named(rows: list[Row], above: list[int], measured: Measured) -> Heading:
    def merit(index: int) -> tuple[int, bool, int, int]:
        row = rows[index]
        roles = sum(map(names_a_role, row))
        return roles, not _is_units(row, measured), len(set(row) - {""}), index

    header = max(above, key=merit)
    names, below = rows[header : header + 2]
    if len(below) == len(names) and (
        _is_units(below, measured) or (len(measured) > 2 and _is_words(below, measured))
    ):
        return Heading(header + 2, names, [cell.strip("()[]- ") for cell in below])
    return Heading(header + 1, names)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_data(row: Row, measured: Measured) -> bool:
    found = [(kind_of(row[column]), kind) for column, kind in measured.items()]
    return all(a in (b, "empty") for a, b in found) and any(a == b for a, b in found)


def _is_numbers(row: Row, width: int) -> bool:
    found = [kind_of(cell) in ("number", "date", "clock") for cell in row]
    return 2 * sum(found) > _filled(row) or (_filled(row) == width and found[0])


def _is_words(row: Row, measured: Measured) -> bool:
    """Whether it has words, and no more than a stray number, where the data has numbers."""
    found = [kind_of(row[column]) for column in measured]
    return found.count("text") > 3 * (len(found) - found.count("text") - found.count("empty"))


def _is_units(row: Row, measured: Measured) -> bool:
    cells = [row[column] for column in measured if row[column]]
    if any(kind_of(cell) not in ("text", "empty") for cell in cells):
        return False
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells) > 0


def _names_steps(rows: list[Row], index: int, measured: Measured) -> bool:
    """Whether a row is a header such as `label,0,1,2`, or one of dates or wavelengths."""
    row = rows[index]
    over_numbers = [kind_of(row[column]) for column, kind in measured.items() if kind == "number"]
    if over_numbers.count("date") + over_numbers.count("clock") > 1:
        return True
    # The first cells of a long row nearly always settle it.
    if not _is_one_way(_gaps(row[:_COLUMNS_SEEN_AT_EACH_END])):
        return False
    if not len(gaps := _gaps(row)) or not _is_one_way(gaps):
        return False
    if any(map(names_a_role, row)) or (len(gaps) > 1 and not row[0]):
        return True
    is_unlike_next = index + 1 < len(rows) and not _is_even(_gaps(rows[index + 1]))
    is_telling = "0" in row[:2] or "text" in over_numbers or len(gaps) > 4
    return len(gaps) > 1 and _is_even(gaps) and is_unlike_next and is_telling


def _gaps(row: Row) -> np.ndarray:
    numbers = [cell.replace(",", ".") for cell in row if PLAIN_NUMBER.fullmatch(cell)]
    with np.errstate(invalid="ignore"):
        return np.diff(np.array(numbers, dtype=float))


def _is_one_way(gaps: np.ndarray) -> bool:
    return bool((gaps > 0).all() or (gaps < 0).all())


def _is_even(gaps: np.ndarray) -> bool:
    return len(gaps) > 0 and bool(np.allclose(gaps, gaps[0], rtol=0.01, atol=0))
