"""What the readers of text files share."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from whenwhy.data.labels import find_label
from whenwhy.data.series import Cases
from whenwhy.errors import WhenwhyError, listed

MISSING = frozenset(["", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"])
BLANK = ' \t\n,;"'
CUT_OFF = "If the file was cut off, copy it again; otherwise correct the line or the header."
NO_DATA = "it has no @data line, so it is cut off or is in another format. Check its ending."
NOT_UTF8 = "it is not UTF-8 text. Save it as UTF-8."

_BATCH_CHARACTERS = 2**20

Lines = Iterator[tuple[int, str]]


@contextmanager
def opened(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            yield file
    except UnicodeDecodeError as error:
        raise WhenwhyError(NOT_UTF8) from error


def numbered_lines(path: Path, blank: str = BLANK, errors: str = "strict") -> Lines:
    """Each line with its line end, unless it is all `blank`, as a spreadsheet's empty row is."""
    with opened(path, errors) as file:
        for number, line in enumerate(file, 1):
            if line[0] not in blank or line.strip(blank):
                yield number, line


class CaseReader:
    """Takes a case a line, each channel as the text of its values with commas between them."""

    def __init__(self, n_channels: int = 0) -> None:
        self._n_channels = n_channels
        self._lines: list[int] = []
        self._values: list[np.ndarray] = []
        self._lengths: list[np.ndarray] = []
        self._unparsed: list[str] = []
        self._size = 0

    def add(self, channels: list[str], line: int) -> None:
        self._n_channels = self._n_channels or len(channels) or 1
        if len(channels) != self._n_channels:
            raise WhenwhyError(
                f"line {line} has {len(channels)} channels, not {self._n_channels}. {CUT_OFF}"
            )
        if self._size > _BATCH_CHARACTERS:
            self._parse()
        self._lines.append(line)
        self._unparsed += channels
        self._size += len(channels) * len(channels[0])

    def cases(self, *, equal: bool = False, length: int = 0) -> Cases:
        """If they must be `equal` in length, it is `length`, or else that of the first."""
        if not self._lines:
            raise WhenwhyError(f"no case follows the @data line. {CUT_OFF}")
        self._parse()
        by_channel = np.concatenate(self._lengths).reshape(-1, self._n_channels)
        lengths, values = by_channel[:, 0], np.concatenate(self._values)
        expected = length if equal and length else lengths[0]
        if (by_channel == expected).all():
            return values.reshape(*by_channel.shape, -1)
        if (is_uneven := (by_channel != lengths[:, None]).any(axis=1)).any():
            line = self._lines[is_uneven.argmax()]
            raise WhenwhyError(f"the channels on line {line} differ in length. {CUT_OFF}")
        if equal:
            case = np.argmax(lengths != expected)
            raise WhenwhyError(
                f"line {self._lines[case]} has {lengths[case]} steps, not {expected}. {CUT_OFF}"
            )
        ends = pairwise([0, *np.cumsum(lengths * self._n_channels).tolist()])
        return [values[start:stop].reshape(self._n_channels, -1) for start, stop in ends]

    def _parse(self) -> None:
        """Arrow reads numbers several times faster than Python, given many at once."""
        import pyarrow as pa
        import pyarrow.compute as pc

        texts = [text.replace("?", "nan") if "?" in text else text for text in self._unparsed]
        cells = pc.split_pattern(pa.array(texts, pa.large_string()), ",")
        offsets = cells.offsets.to_numpy()
        self._lengths.append(offsets[1:] - offsets[:-1])
        try:
            self._values.append(cells.values.cast(pa.float64()).to_numpy())
        except pa.ArrowInvalid:  # spaces, other marks of a missing value, or a mistake to point at
            lines = np.repeat(self._lines[-len(texts) // self._n_channels :], self._n_channels)
            self._values += map(_parse_numbers, self._unparsed, lines)
        self._unparsed, self._size = [], 0


def _parse_numbers(text: str, line: int) -> np.ndarray:
    try:
        return np.array(text.split(","), dtype=np.float64)
    except ValueError:
        return np.array([parse_number(field.strip(), line) for field in text.split(",")])


def parse_number(field: str, line: int) -> float:
    """NaN for the usual marks of a missing value."""
    try:
        return np.nan if field.casefold() in MISSING else float(field)
    except ValueError:
        raise WhenwhyError(
            f"line {line} has {field[:40]!r} where a number should be. Correct that value."
        ) from None


def known_label(label: str, classes: list[str], line: int, *, ended: bool) -> str:
    """The label as the header spells it. `ended` says that a line break follows it."""
    if label not in classes:
        if (index := find_label(label, np.array(classes))) is not None:
            return classes[index]
        # A header that parts its labels by spaces does not show that one has several words.
        if f" {label} ".casefold() not in f" {' '.join(classes)} ".casefold():
            raise WhenwhyError(
                f"line {line} has the label {label[:40]!r}, but the header lists "
                f"{listed(classes)}. {CUT_OFF}"
            )
        classes.append(label)
    if not ended and (longer := [c for c in classes if c != label and c.startswith(label)]):
        raise WhenwhyError(
            f"the file stops at the label {label!r}, which may be a cut-off {longer[0]!r}. "
            "If it is complete, end its last line with a line break."
        )
    return label
