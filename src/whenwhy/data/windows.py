"""Cutting recordings into windows, to classify or to forecast from."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.forecasts import ahead, window_times
from whenwhy.data.limits import check_size
from whenwhy.data.options import ReadOptions, as_names, find_name
from whenwhy.data.timeline import CALENDAR, calendar, clock, continued, is_dated, jumps, rhythm_of
from whenwhy.errors import WhenwhyError, listed

_CALENDAR_ENDS = np.array(["0000", "9999"], "M8[Y]")


def cut_windows(
    data: Dataset, options: ReadOptions, step_labels: list[np.ndarray] | None = None
) -> Dataset:
    """Each case of `data` is a recording. `step_labels` has a label for each of its steps."""
    window = options.window or 1
    if options.forecasts:
        return _to_forecast_from(data, options, window)
    stride = options.stride or window
    spans = _spans(data, window, stride)
    notes = list(data.notes)
    if len(short := data.ids[data.lengths < window]):
        notes.append(f"Left out as shorter than one window: {listed(short, 5)}.")
    if uneven := len(jumps(data.times or [])):
        notes.append(
            f"The times jump in {counted(uneven, 'place')}, and windows count rows, not time. "
            "Give every= to put the rows on an even grid."
        )
    y, task = None if data.y is None else data.y[spans[:, 0]], data.task
    if step_labels is not None:
        labels = _windows(step_labels, spans, window)
        y, task = labels[:, -1], options.task
        if mixed := (labels != labels[:, -1:]).any(axis=1).sum():
            notes.append(
                f"The label changes inside {counted(mixed, 'window')}; each has that of its last "
                "step."
            )
    return _cut(data, spans, window, stride, y=y, task=task, notes=notes)


def _to_forecast_from(data: Dataset, options: ReadOptions, window: int) -> Dataset:
    horizon, stride, notes = options.horizon or 1, options.stride or 1, list(data.notes)
    name = _forecast_channel(data, options.forecast)
    target, known = data.channels.index(name), _known_inputs(data, options, name)
    _refuse_odd_times(data)
    _refuse_gaps(data)
    data = data.but(rhythm=rhythm_of(window_times(data, int(data.lengths.argmax()))))
    if options.upcoming:
        y, spans = None, _last_spans(data, target, window, horizon)
        data = _extended(data, horizon)
        _refuse_missing_futures(data, known, spans, horizon)
        data = _with_futures(data, known, horizon)
    else:
        _refuse_short(data, data.lengths, window + horizon, "a window and its horizon take")
        data = _with_futures(data, known, horizon)
        spans = _spans(data, window + horizon, stride)
        y = _windows([x[target, window:] for x in data.X], spans, horizon)
        has_target = np.isfinite(y).all(axis=1)
        if not has_target.any():
            raise WhenwhyError(f"no window is followed by known values of {name!r}.")
        if lacking := (~has_target).sum():
            notes.append(f"Left out {counted(lacking, 'window')} with a missing target.")
        y, spans = y[has_target], spans[has_target]
    targets = [ahead(name, step + 1) for step in range(horizon)]
    said = {"task": "regression", "forecast": name, "targets": targets, "notes": notes}
    return _cut(data, spans, window, stride, y=y, **said)


def _cut(data: Dataset, spans: np.ndarray, window: int, stride: int, **fields: Any) -> Dataset:
    times = [window_times(data, recording) for recording in range(len(data))]
    starts = spans[:, :2].tolist()
    return data.but(
        X=_windows(list(data.X), spans, window),
        ids=spans[:, 1] if len(data) == 1 else [f"{data.ids[r]}@{start}" for r, start in starts],
        times=[times[recording][start : start + window] for recording, start in starts],
        spans=spans,
        inputs=data.inputs and {name: rows[spans[:, 0]] for name, rows in data.inputs.items()},
        layout=f"{data.layout}; windows of {window:,} steps, {stride:,} apart",
        **fields,
    )


def _spans(data: Dataset, reach: int, stride: int) -> np.ndarray:
    counts = np.maximum((data.lengths - reach) // stride + 1, 0)
    if not counts.any():
        raise WhenwhyError(
            f"a window takes {reach:,} steps, and the longest recording has "
            f"{data.lengths.max():,}. Give a smaller window=."
        )
    size = 8.0 * counts.sum() * reach * data.n_channels
    check_size(size, "its windows take", "Give a larger stride=.")
    starts = np.concatenate([np.arange(count) * stride for count in counts])
    return np.column_stack([np.repeat(np.arange(len(data)), counts), starts, starts + reach])


def _windows(recordings: list[np.ndarray], spans: np.ndarray, length: int) -> np.ndarray:
    offsets = np.cumsum([0, *(x.shape[-1] for x in recordings)])
    every = sliding_window_view(np.concatenate(recordings, axis=-1), length, axis=-1)
    return np.moveaxis(every, -2, 0)[offsets[spans[:, 0]] + spans[:, 1]]


def _forecast_channel(data: Dataset, name: str | None) -> str:
    if name is not None:
        return find_name(str(name), data.channels, "channel")
    if data.n_channels > 1:
        raise WhenwhyError(f"say which channel to predict with forecast=: {listed(data.channels)}.")
    return data.channels[0]


def _recording(data: Dataset, position: int) -> str:
    return "the series" if len(data) == 1 else f"the series {str(data.ids[position])!r}"


def _refuse_odd_times(data: Dataset) -> None:
    for recording, times in enumerate(data.times or []):
        first, last = _CALENDAR_ENDS if is_dated(times) else (-np.inf, np.inf)
        ends = times[[0, -1]].astype("M8[Y]") if is_dated(times) else times[[0, -1]]
        if not (first < ends[0] and ends[1] < last and np.all(times[1:] > times[:-1])):
            raise WhenwhyError(
                f"the times of {_recording(data, recording)} do not rise from step to step, or "
                "lie outside the years 1 to 9998. Correct them."
            )


def _refuse_gaps(data: Dataset) -> None:
    if not (found := jumps(data.times or [])):
        return
    recording, step = found[0]
    times, more = window_times(data, recording), len(found) - 1
    raise WhenwhyError(
        f"{_recording(data, recording)} has a gap between {clock(times, step)} and "
        f"{clock(times, step + 1)}{f', and there are {more:,} more' if more else ''}. A forecast "
        "needs evenly spaced steps. Add the rows, or give every= with the spacing and fill=."
    )


def _refuse_short(data: Dataset, lengths: np.ndarray, least: int, need: str) -> None:
    if (short := np.flatnonzero(lengths < least)).size:
        raise WhenwhyError(
            f"{_recording(data, short[0])} has {counted(lengths[short[0]], 'step')}, and {need} "
            f"{least:,}. Give a smaller window=, or leave out the series that are too short."
        )


def _last_spans(data: Dataset, target: int, window: int, horizon: int) -> np.ndarray:
    """Rows after the target's last value hold only what is known in advance."""
    ends = np.array([np.flatnonzero(~np.isnan(x[target])).max(initial=-1) + 1 for x in data.X])
    _refuse_short(data, ends, window, "a window takes")
    return np.column_stack([np.arange(len(data)), ends - window, ends + horizon])


def _extended(data: Dataset, steps: int) -> Dataset:
    return data.but(
        X=[np.pad(x, [(0, 0), (0, steps)], constant_values=np.nan) for x in data.X],
        times=data.times
        and [np.append(own, continued(own, steps, data.rhythm)) for own in data.times],
    )


def _known_inputs(data: Dataset, options: ReadOptions, target: str) -> list[str]:
    has_dates = data.times is not None and is_dated(data.times[0])
    own = {name.casefold() for name in data.channels}
    offered = [*data.channels, *(name for name in CALENDAR if has_dates and name not in own)]
    known = [find_name(name, offered, "known input") for name in as_names(options.known)]
    if target in known:
        raise WhenwhyError(f"{target!r} is what is forecast. Take it out of known=.")
    if known and (options.window or 1) < (options.horizon or 1):
        raise WhenwhyError("known= needs a window= that is at least as long as the horizon.")
    return list(dict.fromkeys(known))


def _refuse_missing_futures(
    data: Dataset, known: list[str], spans: np.ndarray, horizon: int
) -> None:
    for name in (name for name in known if name in data.channels):
        for recording, _, stop in spans:
            missing = np.isnan(data.X[recording][data.channels.index(name), stop - horizon : stop])
            if missing.any():
                when = clock(window_times(data, recording), stop - horizon + missing.argmax())
                raise WhenwhyError(
                    f"the future input {name!r} of {_recording(data, recording)} is missing at "
                    f"{when}. Add rows for the whole horizon, with the target left empty."
                )


def _with_futures(data: Dataset, known: list[str], horizon: int) -> Dataset:
    """With channels for the calendar, and the second channel of each known input."""
    dates = [name for name in known if name not in data.channels]
    channels = [*data.channels, *dates]
    rows, units = [channels.index(name) for name in known], [*data.units, *[""] * len(dates)]

    def widened(recording: int) -> np.ndarray:
        x, times = data.X[recording], window_times(data, recording)
        x = np.vstack([x, *(calendar(name, times) for name in dates)], dtype=x.dtype)
        return np.vstack([x, np.roll(x[rows], -horizon, axis=1)])  # no window reaches the wrap

    return data.but(
        X=[widened(recording) for recording in range(len(data))],
        channels=[*channels, *(ahead(name, horizon) for name in known)],
        units=[*units, *(units[row] for row in rows)],
    )
