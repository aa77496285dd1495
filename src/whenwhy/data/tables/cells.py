"""What a single cell of text looks like."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from whenwhy.data.formats.text import MISSING

Kind = Literal["empty", "number", "date", "clock", "text"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?(?!\d)|\d\d?([-/.])\d\d?\2(?:\d\d|\d{4})(?!\d)|\d{4}[-/]\d\d$"
    r"|\d\d?/\d{4}$"
    rf"|\d{{4}}-?Q[1-4]$|\d{{8}}T\d|(?:[a-z]+,? )?(?:\d\d?[-/ ]?{_MONTH}[-/, ]*\d\d"
    rf"|{_MONTH}[- ](?:\d\d?,? )?\d{{4}})",
    re.IGNORECASE,
)
PLAIN_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")
CLOCK = re.compile(r"(\d{1,9}):(\d\d)(?::(\d\d))?([.,]\d+)? ?([ap]m)?", re.IGNORECASE)
# Loose on purpose: a column of "(5)" or "12 kg" is refused by line, not dropped as text.
_NUMBER = re.compile(
    r"(?:[^\w\[]{0,3}\d[\d\W]*(?:e[-+]?\d+| \S{1,5})?|[-+]?inf(?:inity)?|true|false)$",
    re.IGNORECASE,
)


def kind_of(cell: str) -> Kind:
    if PLAIN_NUMBER.fullmatch(cell := cell.strip()):
        return "number"
    if cell.casefold() in MISSING:
        return "empty"
    if _DATE.match(cell):
        return "date"
    if CLOCK.fullmatch(cell):
        return "clock"
    return "number" if _NUMBER.match(cell) else "text"


def usual_kind(cells: Iterable[str]) -> Kind:
    """The kind of most cells that hold anything. Text must have the majority to win."""
    counts = Counter(map(kind_of, cells))
    del counts["empty"]
    return max(counts, key=lambda kind: (counts[kind], kind != "text"), default="empty")
