"""Numbers, times, channels and predictions as they appear in sentences."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.forecasts import window_times
from whenwhy.data.timeline import clock, is_dated
from whenwhy.explanations.result import CaseResult

# By the code of a frequency of pandas.
_PERIODS = {
    "s": "second",
    "min": "minute",
    "h": "hour",
    "D": "day",
    "B": "working day",
    "W": "week",
    "M": "month",
    "Q": "quarter",
    "Y": "year",
}


def number(value: float, spread: float | None = None) -> str:
    """Three significant digits, or enough decimals to resolve a fiftieth of `spread`."""
    scale = spread / 5 if spread and math.isfinite(spread) else abs(value) / 10
    decimals = max(0, 1 - math.floor(math.log10(scale))) if 0 < scale < math.inf else 0
    if decimals > 6:
        return f"{value:.3g}"
    return f"{round(float(value), decimals) + 0.0:,.{decimals}f}"


def percent(share: float) -> str:
    """Never rounded to none or all unless it is so."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def quantity(data: Dataset, case: int, channel: int, value: float) -> str:
    """A value of one channel, as precisely as that series calls for, with its unit."""
    x = data.X[case][channel]
    spread = float(np.fmax.reduce(x) - np.fmin.reduce(x))
    return f"{number(value, spread)} {data.units[channel]}".rstrip()


def channel_name(data: Dataset, channel: int) -> str:
    return "the signal" if data.channels == ("signal",) else data.channels[channel]


def moment(data: Dataset, case: int, step: int) -> str:
    return span(data, case, step, step + 1)


def span(data: Dataset, case: int, start: int, stop: int) -> str:
    """The steps from `start` up to, but not including, `stop`."""
    if not counts_back(data):
        return period(window_times(data, case), start, stop - 1, data.time_unit)
    length = data.X[case].shape[-1]
    farthest, nearest = (lasting(length - step, data.rhythm) for step in (start + 1, stop))
    if stop - start == 1:
        return "the latest value" if stop == length else f"the value {nearest} before the forecast"
    if stop == length:
        return f"the last {lasting(stop - start, data.rhythm)} before the forecast"
    return f"the stretch from {farthest} to {nearest} before the forecast"


def counts_back(data: Dataset) -> bool:
    """A forecaster's windows without their dates stand for any date, as a rule's examples do."""
    return data.times is None and data.forecast is not None and data.rhythm is not None


def period(times: np.ndarray, first: int, last: int, unit: str = "") -> str:
    """Such as "steps 3 to 9", "24 to 72 ms" or "2024-03-01 03:00 to 09:00"."""
    start, end = clock(times, first), clock(times, last)
    if is_dated(times):
        end = end.removeprefix(f"{start.split()[0]} ")
    ends = start if first == last else f"{start} to {end}"
    if is_dated(times) or unit:
        return f"{ends} {unit}".rstrip()
    if np.array_equal(times, np.arange(len(times))):
        return f"step {ends}" if first == last else f"steps {ends}"
    return f"time {ends}"


def lasting(steps: int, rhythm: str | None) -> str:
    """So many steps of a frequency of pandas, such as "6 hours"; without one, "6 steps"."""
    parts = re.fullmatch(rf"(\d*)({'|'.join(_PERIODS)})[SE]?(-\w+)?", rhythm or "")
    if parts is None:
        return counted(steps, "step")
    count, noun = steps * int(parts[1] or 1), _PERIODS[parts[2]]
    if noun == "minute" and count % 60 == 0:
        count, noun = count // 60, "hour"
    return counted(count, noun)


def forecast_unit(data: Dataset) -> str:
    """That of the channel which is forecast, if there is one."""
    return dict(zip(data.channels, data.units, strict=True)).get(data.forecast or "", "")


def amount(value: float, unit: str) -> str:
    return f"{number(value)} {unit}".rstrip()


def output_name(data: Dataset, output: int) -> str:
    """What the data calls one of a regressor's outputs."""
    if output >= len(data.targets):
        return f"output {output}"
    if data.forecast is None:
        return data.targets[output]
    return f"{data.forecast}, {lasting(output + 1, data.rhythm)} ahead"


def class_name(label: Any) -> str:
    """A bare number would read as a quantity, so it becomes "class 2"."""
    text = f"{label:g}" if isinstance(label, float) else str(label)
    return f"class {text}" if text.lstrip("-").replace(".", "", 1).isdecimal() else text


def predicted(result: CaseResult, case: int) -> str:
    """Such as "Predicted abnormal (0.94)"."""
    if result.classes is None:
        data, target = result.data, int(result.target[case])
        subject = f" for {output_name(data, target)}" if target or data.targets else ""
        return f"Predicted {amount(result.prediction[case], forecast_unit(data))}{subject}"
    confidence = None if result.confidence is None else result.confidence[case]
    return f"Predicted {answer(result.prediction[case], confidence)}"


def answer(label: Any, confidence: float | None) -> str:
    """Such as "abnormal (0.94)"."""
    if confidence is None:
        return class_name(label)
    return f"{class_name(label)} ({'over 0.99' if confidence >= 0.995 else f'{confidence:.2f}'})"
