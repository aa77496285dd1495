"""Time columns as numbers or dates. A date that can be read two ways is refused."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whenwhy.data.tables import names
from whenwhy.data.tables.cells import CLOCK, kind_of
from whenwhy.data.tables.numbers import numbers
from whenwhy.data.tables.table import Table
from whenwhy.data.timeline import is_dated
from whenwhy.errors import WhenwhyError, gist, listed

_DAY_AND_MONTH = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)(?!\d),?(.*)$"
_ZONE = r"(\d:\d\d[\d:.]*) ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_MOST_OF = {"year": 9999, "month": 12, "day": 31}
_DAY = 86_400


@dataclass(frozen=True)
class Times:
    """Each row's time. For clock readings, `tick` is the number of seconds in one unit."""

    values: np.ndarray
    tick: int | None = None

    @property
    def unit(self) -> str:
        return {None: "", 1: "s", 60: "min"}[self.tick]

    def on_grid(self, every: str | float) -> tuple[np.ndarray, Any]:
        """Each time rounded down to a multiple of `every`, and that spacing in the times' terms."""
        step = self._spacing(every)
        if is_dated(self.values):
            zero = np.datetime64(0, "s")
            return zero + (self.values - zero) // step * step, step
        return np.floor(self.values / step + 1e-9) * step, step

    def _spacing(self, every: str | float) -> Any:
        dated = is_dated(self.values)
        try:
            if re.fullmatch(r"[-\d.e]+", str(every)):
                step: Any = None if dated else float(every)
            elif dated:
                step = pd.Timedelta(every).to_timedelta64()
            else:
                step = self.tick and pd.Timedelta(every).total_seconds() / self.tick
        except ValueError:
            step = None
        if step is None or not step > 0 * step:
            wanted = 'a duration such as "15min"' if dated or self.tick else "a positive number"
            raise WhenwhyError(f"every= must be {wanted} for these times, not {every!r}.")
        return step


def read_times(table: Table, columns: list[str], dates: str | None) -> Times:
    """From one column, from a date and a clock, or from year, month, day and so on."""
    if len(columns) == 1:
        return _one_column(table, columns[0], dates)
    keys = set(map(names.key, columns))
    if "year" in keys and keys.issubset(names.CALENDAR):
        return Times(_from_calendar(table, columns))
    day, clock = sorted(columns[:2], key=lambda name: table.kind(name) == "clock")
    days, clocks = _one_column(table, day, dates), _one_column(table, clock, None)
    if len(columns) > 2 or not is_dated(days.values) or clocks.tick is None:
        raise WhenwhyError(
            f"{listed(columns)} do not make one time. For time=, name one column, a date and a "
            "clock, or year, month and day."
        )
    return Times(days.values + np.round(clocks.values * clocks.tick * 1e6).astype("m8[us]"))


def _from_calendar(table: Table, columns: list[str]) -> np.ndarray:
    parts: dict[str, Any] = {"month": 1, "day": 1}
    for name, values in zip(columns, numbers(table, columns), strict=True):
        # pandas joins them into one number, in which day 102 would be the next month's second.
        most = _MOST_OF.get(key := names.key(name))
        fits = np.isin(values, np.arange(most + 1)) if most else np.abs(values) < 1e6
        parts[key] = _checked(table, name, np.where(fits, values, np.nan), f"which is no {key}")
    found = pd.to_datetime(pd.DataFrame(parts), errors="coerce").to_numpy()
    return _checked(table, columns[0], found, "which is part of no real date")


def _one_column(table: Table, name: str, dates: str | None) -> Times:
    column, kind = table.columns[name], table.kind(name)
    if kind == "number" and "%" not in str(dates):
        return Times(_from_numbers(table, name, dates))
    if kind == "date" and "%" not in str(dates) and not column.null_count:
        with suppress(pa.ArrowInvalid):  # it takes only ISO 8601 without a zone
            found = column.cast(pa.timestamp(getattr(column.type, "unit", "us"))).to_numpy()
            if getattr(column.type, "tz", None):
                local = pc.local_timestamp(column).to_numpy()
                found = local if _is_one_zone(table, name, local - found) else found
            return Times(found)
    codes, distinct = table.complete(name, "time")
    if pa.types.is_duration(distinct.type):
        return Times((distinct.to_numpy() / np.timedelta64(1, "s"))[codes], tick=1)
    text = pd.Series(distinct.cast(pa.string()).to_pylist(), dtype=object)
    if kind == "clock":
        values, tick = _clock_readings(text)
        return Times(_checked(table, name, values[codes], "which is no clock time"), tick)
    if "%" not in str(dates):
        zones = text.str.extract(_ZONE)[1].fillna("").to_numpy(str)
        if _is_one_zone(table, name, zones):
            text = text.str.replace(_ZONE, r"\1", regex=True)
    found = _dates(text, dates, name)[codes]
    advice = 'which is no date. Correct it, or give its spelling, such as dates="%d.%m.%Y"'
    return Times(_checked(table, name, found, advice))


def _is_one_zone(table: Table, name: str, offsets: np.ndarray) -> bool:
    """Local times are kept if they can be. Across a change of offset, they would repeat or jump."""
    if np.all(offsets == offsets[0]):
        return True
    table.notes.append(f"The times in {name!r} change their offset, so they are given in UTC.")
    return False


def _checked(table: Table, name: str, times: np.ndarray, problem: str) -> np.ndarray:
    if not (is_time := np.isfinite(times)).all():
        row = int(np.argmin(is_time))
        if table.columns[name][row].as_py() is None:
            table.complete(name, "time")
        raise table.refuse(name, row, problem + ".")
    return times


def _from_numbers(table: Table, name: str, dates: str | None) -> np.ndarray:
    values = _checked(table, name, numbers(table, [name])[0], "which is no time. Correct it")
    low, high = values.min(), values.max()
    is_named_date = "date" in names.words(name) or names.key(name) in ("datetime", "ds")
    is_serial = is_named_date and _SPREADSHEET_DAYS[0] < low and high < _SPREADSHEET_DAYS[1]
    if dates == "spreadsheet" or (is_serial and dates is None):
        if dates is None:
            table.notes.append(f"The numbers in {name!r} were read as a spreadsheet's dates.")
        # A day's fraction is seldom written finely enough to hold less than a second.
        _checked(table, name, np.where(np.abs(values) < 3e6, values, np.nan), "which is no date")
        return np.datetime64("1899-12-30") + np.round(values * _DAY).astype("m8[s]")
    if dates == "unix":
        digits = 3 * max(0, int(np.log10(max(high, -low, 1)) - 8) // 3)  # seconds, ms, µs or ns
        return np.round(values * 10.0 ** (6 - digits)).astype(np.int64).astype("M8[us]")
    if max(-low, high) >= 2**53:
        with suppress(pa.ArrowInvalid):  # nanoseconds, which a float would round
            return np.asarray(table.columns[name].cast(pa.int64()))
        return values
    whole = values.astype(np.int64)
    if is_named_date and low >= 10_000_101 and high <= 29_991_231:
        found = pd.to_datetime(whole, format="%Y%m%d", errors="coerce").to_numpy()
        return _checked(table, name, found, "which is no date. Correct it")
    return whole if np.array_equal(whole, values) else values


def _clock_readings(text: pd.Series) -> tuple[np.ndarray, int]:
    """`H:MM` in minutes; `H:MM:SS` and `M:SS.f` in seconds."""
    parts = text.str.extract(f"^{CLOCK.pattern}$", flags=re.IGNORECASE)
    first, second, third = (parts[column].astype(float).to_numpy() for column in range(3))
    fraction = parts[3].fillna("0").str.replace(",", ".").astype(float).to_numpy()
    half = parts[4].fillna("").str.lower().to_numpy()
    first = np.where(half == "", first, first % 12 + 12 * (half == "pm"))
    if np.isnan(third).all():
        return 60 * first + second + fraction, 1 if fraction.any() else 60
    return 3600 * first + 60 * second + np.nan_to_num(third) + fraction, 1


def _dates(text: pd.Series, dates: str | None, name: str) -> np.ndarray:
    spelling = dates if "%" in str(dates) else "mixed"
    if spelling == "mixed":
        # The parser would take a bare "5" or "March" for a day of this year.
        text = _year_first(text.where(text.map(kind_of) == "date", ""), dates, name)
    try:
        found = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
    except ValueError as error:
        raise WhenwhyError(f"the dates in {name!r} cannot be read ({gist(error)}).") from error
    return found.dt.tz_localize(None).to_numpy()


def _year_first(text: pd.Series, dates: str | None, name: str) -> pd.Series:
    """Dates such as 31/01/2024 as 2024-01-31, all in the one order that the column allows."""
    parts = text.str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        return text
    first, second, year = (parts[column].astype(int) for column in (0, 2, 3))
    if dates not in ("day-first", "month-first"):
        is_day_first = (first > 12).any() or (parts[1] == ".").all() or (first == second).all()
        may_be_year_first = (year < 32).all() and year.nunique() > first.nunique()
        if (second > 12).any() and not (first > 12).any():
            dates = "month-first"
        elif is_day_first and not may_be_year_first:
            dates = "day-first"
        else:
            example = text.loc[parts.index].iloc[int(np.argmax(first != second))]
            raise WhenwhyError(
                f"dates such as {example!r} in column {name!r} can be "
                'read in more than one way. Give dates="day-first", dates="month-first", or a '
                'spelling such as dates="%y/%m/%d".'
            )
    day, month = (parts[0], parts[2]) if dates == "day-first" else (parts[2], parts[0])
    year = year.where(year >= 100, year + np.where(year < 69, 2000, 1900))
    iso = year.astype(str) + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[4]
    return iso.where(month.astype(int) <= 12, "").reindex(text.index).fillna(text)
