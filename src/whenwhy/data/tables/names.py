"""What a column's name says about it."""

import re
from functools import lru_cache


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# A "likely" name also serves for measurements, so it counts only if the values bear it out.
IDS = _set("id case series subject patient record recording instance participant filename")
LIKELY_IDS = _set(
    "sample unit machine engine device trial run sequence item entity name file user station "
    "store meter ticker symbol"
)
TIMES = _set(
    "time timestamp date datetime step timestep timepoint timeidx timeindex timeid stepid "
    "readingid ds sort"
)
LIKELY_TIMES = _set(
    "t ts time timestamp date step cycle cycles frame epoch period sample tick elapsed index "
    "ms millis sec secs second seconds minute minutes hour hours day days week month quarter year"
)
CALENDAR = ("year", "month", "day", "hour", "minute", "second")
CHANNELS = _set(
    "channel kind variable parameter sensor signal feature dim dimension metric tag axis"
)
VALUES = _set("value values val reading measurement")
LABELS = _set("label labels class classlabel classval")
LIKELY_LABELS = _set("target y outcome category activity diagnosis anomaly isanomaly fault failure")
UNITS = _set("unit units uom")
ROW_NUMBERS = _set("index idx row rownumber no nr n") | {""}
STEP_PREFIXES = _set("t time step timestep att lag day hour week month")
CHANNEL_PREFIXES = _set("sensor channel ch chan dim signal axis lead")

_TIME_UNITS = _set("s ms us ns sec secs seconds min minutes h hours utc local")
_KEYS = LABELS | TIMES | {"target"}
_OTHER_ROLES = CHANNELS | VALUES | LIKELY_LABELS
_MOST_REMEMBERED = 2**15
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_WITH_UNIT = re.compile(r"(.*\S)\s*+[(\[]([^()\[\]]+)[)\]]")


def split_unit(name: str) -> tuple[str, str]:
    """`"Force (N)"` gives `("Force", "N")`."""
    match = _WITH_UNIT.fullmatch(name)
    return (match[1], match[2]) if match and not match[2].isdecimal() else (name, "")


@lru_cache(maxsize=_MOST_REMEMBERED)
def words(name: str) -> tuple[str, ...]:
    """`"RecordID"` and `"record id"` both give `("record", "id")`."""
    return tuple(word.casefold() for word in _WORD.findall(split_unit(name)[0])) or ("",)


@lru_cache(maxsize=_MOST_REMEMBERED)
def key(name: str) -> str:
    return "".join(words(name))


def names_an_id(name: str) -> bool:
    if _is_numbered(name) or key(name) in TIMES:
        return False
    stem = re.sub(r"(id|no|nr|num|number|name)$", "", key(name))
    is_compound = stem != key(name) and stem in IDS | LIKELY_IDS
    return key(name) in IDS or words(name)[-1] == "id" or is_compound


def names_a_time(name: str) -> bool:
    """Also `time_s` and `timestamp_ms`, but not `time_to_failure`."""
    first, *rest = words(name)
    return key(name) in TIMES or (first in TIMES and _TIME_UNITS.issuperset(rest))


def hints_at_time(name: str) -> bool:
    return not LIKELY_TIMES.isdisjoint(words(name)) and not words(name)[-1].isdecimal()


def names_a_label(name: str) -> bool:
    return not _is_numbered(name) and not LABELS.isdisjoint([key(name), *words(name)])


def names_a_key(name: str) -> bool:
    return names_an_id(name) or key(name) in _KEYS


def names_a_role(name: str) -> bool:
    return not _is_numbered(name) and (names_a_key(name) or key(name) in _OTHER_ROLES)


def _is_numbered(name: str) -> bool:
    return name[-1:].isdecimal()


def is_unnamed(name: str) -> bool:
    """As this package, and pandas before it, call a column that had no name."""
    return words(name)[0] == "unnamed"
