"""What users give for the fields of a `Dataset`, checked and put in the one form."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import is_
from typing import Any

import numpy as np

from whenwhy.data.labels import Task, guess_task
from whenwhy.data.marks import Mark
from whenwhy.data.series import Cases
from whenwhy.errors import WhenwhyError


def one_each(name: str, values: Any, n: int, of: str) -> np.ndarray:
    array = np.atleast_1d(np.asarray(values))
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    if len(array) != n:
        raise WhenwhyError(f"{name} has {len(array)} entries for {n} {of}. Give one for each.")
    return array


def per_channel(name: str, values: Sequence[str], n: int) -> tuple[str, ...]:
    return tuple(map(str, one_each(name, values, n, "channels").tolist()))


def as_targets(y: Any, task: Task | None, n: int) -> tuple[np.ndarray, Task]:
    y = one_each("y", y, n, "cases")
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.dtype.kind in "OT":
        y = np.array([np.nan if value is None else value for value in y.tolist()])
        y = y.astype(str) if y.dtype.kind == "S" else y
    if y.dtype.kind in "cV":
        raise WhenwhyError(f"y holds {y.dtype}. Give class labels or real numbers.")
    missing = (y == "nan") | (y == "") if y.dtype.kind in "UO" else ~np.isfinite(y)
    if missing.any():
        case = np.argwhere(missing)[0, 0]
        raise WhenwhyError(f"Case {case} has no label or target. Add it or leave the case out.")
    task = task or guess_task(y)
    if task == "classification" and y.ndim > 1:
        raise WhenwhyError(f"y has shape {y.shape}. Give one class label for each case.")
    if task == "regression" and y.dtype.kind != "f":
        try:
            y = y.astype(float)
        except ValueError as error:
            raise WhenwhyError(f"Regression needs numeric targets ({error}).") from error
    return y, task


def as_inputs(inputs: Mapping[str, Any], n: int) -> dict[str, np.ndarray] | None:
    if not isinstance(inputs, Mapping):
        raise WhenwhyError("inputs= must name each input, as in inputs={'static': table}.")
    arrays = {
        name: one_each(f"inputs[{name!r}]", rows, n, "cases") for name, rows in inputs.items()
    }
    for name, rows in arrays.items():
        if rows.dtype == object and all(isinstance(entry, str) for entry in rows.flat):
            arrays[name] = rows.astype(str)
        elif rows.dtype.kind not in "fiubU":
            raise WhenwhyError(
                f"inputs[{name!r}] holds {rows.dtype}. Give only numbers, with NaN for a missing "
                'one, or only text, with "" for none.'
            )
    return arrays or None


def as_marks(marks: Sequence[Sequence[Mark]], X: Cases) -> list[list[Mark]]:
    if len(marks) != len(X):
        raise WhenwhyError(f"marks has {len(marks)} entries for {len(X)} cases. Give a list each.")
    for case, own in enumerate(marks):
        for mark in own:
            mark.check_fits(X[case].shape, case)
    return [list(own) for own in marks]


def as_times(times: Any, lengths: np.ndarray) -> list[np.ndarray]:
    if not isinstance(times, list | tuple):
        times = np.atleast_1d(np.asarray(times))
    if not len(times) or np.ndim(times[0]) == 0:
        times = [times] * len(lengths)
    if list(map(len, times)) != lengths.tolist():
        raise WhenwhyError("times must give one time point for each step of each case.")
    if all(map(is_, times, repeat(times[0]))):
        return [_time_points(times[0])] * len(lengths)
    points = list(map(_time_points, times))
    if len({own.dtype.kind if own.dtype.kind in "Mm" else "" for own in points}) > 1:
        raise WhenwhyError("times mixes dates, durations and numbers. Use one kind for all cases.")
    return points


def _time_points(times: Any) -> np.ndarray:
    points = np.asarray(times)
    try:
        if points.ndim != 1:
            raise ValueError(f"those of a case have shape {points.shape}")
        if points.dtype.kind == "m" and np.datetime_data(points.dtype)[0] in ("Y", "M", "generic"):
            raise ValueError(f"{points.dtype} has no fixed length; give numbers and time_unit=")
        return points if points.dtype.kind in "iufMm" else points.astype("datetime64")
    except (TypeError, ValueError) as error:
        raise WhenwhyError(f"times must be numbers or dates ({error}).") from error
