"""`ReadOptions`: what the user says about a source, where the source leaves a doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

from whenwhy.data.filling import check_fill
from whenwhy.data.labels import Task
from whenwhy.errors import WhenwhyError, check_choice, check_count, unknown
from whenwhy.storage import PathLike

Rows = Literal["cases", "channels", "steps", "values"]
Names = str | Sequence[str] | None

NONE = "none"
PARQUET = (".parquet", ".pq")
ON_DISK = (".npy", *PARQUET)  # what can be read a part at a time
_COLUMNS = ("id", "time", "channel", "value", "ignore", "static")
TABLES_ONLY = (*_COLUMNS, "sheet", "decimal", "dates", "duplicates", "every")
_FORECASTING = ("forecast", "horizon", "known", "upcoming")
_CHOICES: dict[str, Sequence[object]] = {
    "split": ("train", "test"),
    "task": get_args(Task),
    "rows": get_args(Rows),
    "decimal": (".", ","),
    "duplicates": ("mean", "first", "last"),
    "upcoming": (True, False),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options of `load`, which describes them."""

    split: str | None = None
    task: Task | None = None
    rows: Rows | None = None
    id: Names = None
    time: Names = None
    channel: str | None = None
    value: str | None = None
    channels: Names = None
    ignore: Names = None
    static: Names = None
    label: str | None = None
    labels: Any = None
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    duplicates: str | None = None
    every: str | float | None = None
    missing: float | None = None
    padding: float | None = None
    window: int | None = None
    stride: int | None = None
    forecast: str | None = None
    horizon: int | None = None
    known: Names = None
    upcoming: bool | None = None
    fill: str | float | None = None
    rename: Any = None
    units: Any = None
    step: str | None = None
    feedback: PathLike | None = None

    @classmethod
    def of(cls, **given: Any) -> "ReadOptions":
        known = cls.__dataclass_fields__
        if strange := [name for name in given if name not in known]:
            raise unknown("option", strange[0], known)
        if given.get("split") is not None:
            given["split"] = str(given["split"]).casefold()
        return cls(**given)

    def __post_init__(self) -> None:
        for name in self.given(*_CHOICES):
            check_choice(name, getattr(self, name), _CHOICES[name])
        if self.dates is not None and "%" not in str(self.dates):
            check_choice("dates", self.dates, ["day-first", "month-first", "spreadsheet", "unix"])
        if self.fill is not None:
            check_fill(self.fill)
        for name in self.given("missing", "padding"):
            if not isinstance(getattr(self, name), Real):
                raise WhenwhyError(f"{name}= must be a number, not {getattr(self, name)!r}.")
        if not isinstance(self.rename, Mapping | None):
            raise WhenwhyError("rename= must give each old name its new one, as in {1: 'normal'}.")
        if not isinstance(self.units, Mapping | Sequence | None):
            raise WhenwhyError("units= must be one unit, a list, or a dict by channel.")
        for name in self.given("window", "stride", "horizon"):
            check_count(name, getattr(self, name))
        if self.window is None and (others := self.given("stride", *_FORECASTING)):
            raise WhenwhyError(f"{others[0]}= needs window=, the number of steps in a case.")

    def given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    @property
    def forecasts(self) -> bool:
        return bool(self.given(*_FORECASTING))


def as_names(names: Any) -> list[str]:
    """An option that takes one name or several, as a list. "none" is the empty list."""
    if names is None or (isinstance(names, str) and names == NONE):
        return []
    return [str(name) for name in ([names] if isinstance(names, str | int) else names)]


def find_name(name: str, known: Sequence[str], what: str) -> str:
    """The entry of `known` that the user means, whatever its letter case and spacing."""
    if name in known:
        return name
    matches = [other for other in known if other.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise unknown(what, name, known)
    return matches[0]
