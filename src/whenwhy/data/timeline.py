"""The times of recordings and of forecasts: gaps, what comes next, and the calendar."""

from typing import Any

import numpy as np

from whenwhy.errors import WhenwhyError

CALENDAR = {"hour": "hour", "weekday": "dayofweek", "day": "day", "month": "month"}
_CODES: dict[str, Any] = {"days": "D", "h": "h", "min": "m", "s": "s", "ms": "ms", "µs": "us"}
_UNITS = {name: np.timedelta64(1, code) for name, code in _CODES.items()}
# Months, and days under daylight saving, vary a step by less than this.
_UNEVEN = 1.5


def is_dated(times: np.ndarray) -> bool:
    return times.dtype.kind == "M"


def clock(times: np.ndarray, step: int) -> str:
    """One of `times`, as precisely as all of them call for."""
    if not is_dated(times):
        return f"{times[step]:.12g}"
    exact = (u for u in ("D", "m", "s", "ms", "us") if np.all(times.astype(f"M8[{u}]") == times))
    unit: Any = next(exact, "ns")
    return str(np.datetime_as_string(times[step], unit=unit)).replace("T", " ")


def in_one_unit(durations: list[np.ndarray]) -> tuple[list[np.ndarray], str]:
    """As numbers, in the largest unit of which the first series' longest step holds one."""
    steps = np.diff(durations[0])
    name = next((name for name, unit in _UNITS.items() if np.any(steps >= unit)), "s")
    return [own / _UNITS[name] for own in durations], name


def jumps(recordings: list[np.ndarray]) -> list[tuple[int, int]]:
    """The recording and the step after which rows are missing. Weekends may be left out."""
    steps = [np.diff(times) for times in recordings]
    if not any(map(len, steps)):
        return []
    usual = np.median(np.concatenate(steps))
    if usual.dtype.kind == "m" and usual == np.timedelta64(1, "D"):
        days = [times.astype("M8[D]") for times in recordings]
        if all(np.is_busday(own).all() for own in days):
            steps, usual = [np.busday_count(own[:-1], own[1:]) for own in days], np.float64(1)
    if not usual:  # times that stand still
        return []
    return [
        (recording, int(step))
        for recording, own in enumerate(steps)
        for step in np.flatnonzero(own / usual > _UNEVEN)
    ]


def rhythm_of(times: np.ndarray) -> str | None:
    """The frequency of pandas that the dates keep, such as month ends or working days."""
    import pandas as pd

    return pd.infer_freq(pd.DatetimeIndex(times)) if is_dated(times) and len(times) > 2 else None


def continued(times: np.ndarray, count: int, rhythm: str | None = None) -> np.ndarray:
    """The next `count` times. A few dates may not tell their `rhythm`, where the recording does."""
    import pandas as pd

    if rhythm := rhythm or rhythm_of(times):
        dates = pd.date_range(times[-1], periods=count + 1, freq=rhythm).to_numpy()
        if dates[0] == times[-1]:  # another series of the file may keep another weekday
            return dates[1:].astype(times.dtype)
    if len(times) == 1 and is_dated(times):
        raise WhenwhyError("One date does not tell which come next. Give a window= of at least 2.")
    step = np.median(np.diff(times)) if len(times) > 1 else 1
    return times[-1] + step * np.arange(1, count + 1)


def calendar(name: str, times: np.ndarray) -> np.ndarray:
    import pandas as pd

    return getattr(pd.DatetimeIndex(times), CALENDAR[name]).to_numpy(dtype=float)


def as_time(text: Any, like: np.ndarray) -> Any:
    """What the user wrote, as a time of the same kind as `like`."""
    try:
        return np.datetime64(text) if is_dated(like) else float(text)
    except (TypeError, ValueError):
        raise WhenwhyError(
            f"{text!r} is not one of this data's times. Write it like {clock(like, 0)!r}."
        ) from None
