"""The `.ts` format of aeon and sktime: `@` header lines, then one case a line."""

import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.formats.text import (
    CUT_OFF,
    NO_DATA,
    CaseReader,
    Lines,
    known_label,
    numbered_lines,
    parse_number,
)
from whenwhy.data.labels import Task
from whenwhy.data.limits import check_size
from whenwhy.data.timeline import is_dated
from whenwhy.errors import WhenwhyError

_COLON_AFTER_BRACKET = re.compile(r"(?<=\))[\s,]*:")
_TIMED_VALUE = re.compile(r"\(([^()]*),([^(),]*+)\)")


@dataclass
class Header:
    """What the file promises. Sizes that it leaves out are taken from the first case."""

    task: Task | None = None
    classes: list[str] = field(default_factory=list)
    timestamps: bool = False
    equal_length: bool = False
    n_channels: int = 0
    length: int = 0


def read_ts(path: Path) -> Dataset:
    lines = numbered_lines(path)
    header = _read_header(lines)
    reader, times = CaseReader(header.n_channels), []
    classes = set(header.classes if header.task == "classification" else ())
    labels: list[str | float] = []
    channels: list[str] = []
    for number, line in lines:
        if line.lstrip()[:1] in "#%":
            continue
        channels = _COLON_AFTER_BRACKET.split(line) if header.timestamps else line.split(":")
        last = channels.pop().strip()
        if last in classes and channels and line[-1] == "\n":  # nearly every line, so spared a call
            labels.append(last)
        elif header.task:
            if not channels or ("," in last and last not in classes):
                raise WhenwhyError(f"line {number} ends without its label. {CUT_OFF}")
            labels.append(_read_label(last, number, header, line[-1] == "\n"))
        elif last.endswith(","):
            raise WhenwhyError(f"line {number} ends in a comma. {CUT_OFF}")
        elif last:
            channels.append(last)
        if header.timestamps:
            clock, channels = _on_shared_times(channels, number)
            times.append(clock)
        reader.add(channels, number)
    # Channels with times of their own may add up to more steps than each has.
    equal = header.equal_length and not (header.timestamps and len(channels) > 1)
    X = reader.cases(equal=equal, length=header.length)
    return Dataset(X, labels or None, times=times or None, task=header.task)


def _read_header(lines: Lines) -> Header:
    header = Header()
    for number, line in lines:
        tag, *words = line.split() or [""]
        is_true = bool(words) and words[0].casefold() == "true"
        match tag.casefold():
            case "@data":
                return header
            case "@timestamps":
                header.timestamps = is_true
            case "@equallength":
                header.equal_length = is_true
            case "@univariate" if is_true:
                header.n_channels = 1
            case "@dimensions" | "@dimension":
                header.n_channels = _count(words, number)
            case "@serieslength":
                header.length = _count(words, number)
            case "@classlabel" if is_true:
                header.task, header.classes = header.task or "classification", words[1:]
            case "@targetlabel" if is_true:
                header.task = "regression"
    raise WhenwhyError(NO_DATA)


def _count(words: list[str], number: int) -> int:
    if not words or not re.fullmatch(r"\d{1,12}", words[0]):
        raise WhenwhyError(f"line {number} of the header needs a whole number. Correct it.")
    return int(words[0])


def _read_label(label: str, number: int, header: Header, ended: bool) -> str | float:
    if header.task == "regression":
        return parse_number(label, number)
    return known_label(label, header.classes, number, ended=ended) if header.classes else label


def _on_shared_times(channels: list[str], number: int) -> tuple[np.ndarray, list[str]]:
    """Every time that any channel has, and each channel's values, missing where it has none."""
    clocks, readings = [], []
    for channel in channels:
        pairs = _TIMED_VALUE.findall(channel)
        if not pairs or _TIMED_VALUE.sub("", channel).strip(" ,"):
            raise WhenwhyError(f"line {number} is not a list of (time,value) pairs. {CUT_OFF}")
        clocks.append(_read_times([time.strip() for time, _ in pairs], number))
        readings.append([value for _, value in pairs])
    if len(set(map(is_dated, clocks))) > 1:
        raise WhenwhyError(f"line {number} has both dates and numbers as times. Use one kind.")
    times = np.unique(np.concatenate(clocks))
    check_size(8 * len(channels) * len(times), f"line {number} takes", "Share its times.")
    cells = np.full((len(channels), len(times)), "?", dtype=object)
    for row, clock, values in zip(cells, clocks, readings, strict=True):
        row[np.searchsorted(times, clock)] = values
    return times, [",".join(row) for row in cells]


def _read_times(clock: list[str], number: int) -> np.ndarray:
    for dtype in (np.int64, np.float64, "datetime64"):
        try:
            with warnings.catch_warnings(action="ignore"):  # that dates with a zone become UTC
                times = np.array(clock, dtype=dtype)
        except (ValueError, OverflowError):
            continue
        if not (np.isfinite(times).all() and np.all(times[1:] > times[:-1])):
            raise WhenwhyError(f"the times on line {number} do not increase. Sort them.")
        return times
    raise WhenwhyError(
        f"line {number} has times such as {clock[0][:40]!r}. Write numbers, or dates as "
        "YYYY-MM-DD HH:MM:SS."
    )
