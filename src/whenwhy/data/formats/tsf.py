"""The Monash forecasting archive's `.tsf`: attributes, then the values, one series a line."""

from datetime import datetime
from pathlib import Path

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.formats.text import CUT_OFF, NO_DATA, NOT_UTF8, CaseReader, Lines, numbered_lines
from whenwhy.data.series import lengths_of
from whenwhy.errors import WhenwhyError

_MONTHS = {"yearly": 12, "quarterly": 3, "monthly": 1}
_SECONDS = {"weekly": 604_800, "daily": 86_400, "hourly": 3600, "half_hourly": 1800}
_SECONDS |= {"10_minutes": 600, "minutely": 60, "4_seconds": 4}


def read_tsf(path: Path) -> Dataset:
    # The archive's comments are in Windows-1252, and nothing else in it is beyond ASCII.
    lines = ((number, line.strip()) for number, line in numbered_lines(path, errors="replace"))
    lines = ((number, line) for number, line in lines if line and line[0] != "#")
    types, settings = _read_header(lines)
    frequency = settings.get("@frequency", "")
    reader, names, starts = CaseReader(), [], []
    for number, line in lines:
        *attributes, values = line.split(":")
        if len(attributes) != len(types) or not values or values.endswith(","):
            raise WhenwhyError(
                f"line {number} is not {len(types)} attribute(s) and then values. {CUT_OFF}"
            )
        if "\N{REPLACEMENT CHARACTER}" in line:
            raise WhenwhyError(NOT_UTF8)
        reader.add([values], number)
        names.append([own for own, kind in zip(attributes, types, strict=True) if kind == "string"])
        if "date" in types and (frequency in _MONTHS or frequency in _SECONDS):
            starts.append(_start(attributes[types.index("date")], number))
    X = reader.cases(equal=settings.get("@equallength") == "true")
    times = _times(np.array(starts, "M8[s]"), lengths_of(X), frequency) if starts else None
    return Dataset(X, ids=_ids(names) if "string" in types else None, times=times)


def _read_header(lines: Lines) -> tuple[list[str], dict[str, str]]:
    """The type of each attribute, and the other settings."""
    types: list[str] = []
    settings: dict[str, str] = {}
    for _, line in lines:
        words = line.casefold().split()
        if words[0] == "@data":
            return types, settings
        if words[0] == "@attribute":
            types.append(words[-1])
        settings[words[0]] = words[-1]
    raise WhenwhyError(NO_DATA)


def _ids(names: list[list[str]]) -> list[str]:
    """Each series' first name; or all its names, where the first is that of a group."""
    first = [own[0] for own in names]
    return first if len(set(first)) == len(first) else ["/".join(own) for own in names]


def _start(written: str, number: int) -> str:
    try:
        year, month, day, hour, minute, second = map(int, written.replace("-", " ").split())
        return datetime(year, month, day, hour, minute, second).isoformat()
    except (ValueError, OverflowError):
        raise WhenwhyError(
            f"line {number} starts at {written[:40]!r}. Write it as 2024-01-31 23-59-00."
        ) from None


def _times(starts: np.ndarray, lengths: np.ndarray, frequency: str) -> list[np.ndarray]:
    """A series that starts on the 31st goes on with the last day of each shorter month."""
    offsets = np.cumsum(lengths) - lengths
    steps = np.arange(lengths.sum()) - offsets.repeat(lengths)
    if frequency in _SECONDS:
        times = starts.repeat(lengths) + steps * _SECONDS[frequency]
    else:
        days, firsts = starts.astype("M8[D]"), starts.astype("M8[M]")
        months = firsts.repeat(lengths) + steps * _MONTHS[frequency]
        last_days = (months + 1).astype("M8[D]") - 1
        times = np.minimum(months + (days - firsts).repeat(lengths), last_days)
        times = times + (starts - days).repeat(lengths)
    return [times[at : at + n] for at, n in zip(offsets.tolist(), lengths.tolist(), strict=True)]
