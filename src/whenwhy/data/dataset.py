"""`Dataset`: series with the labels, ids, names, units and times that belong to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.data import fields
from whenwhy.data.labels import Task, distinct_labels
from whenwhy.data.marks import Mark
from whenwhy.data.series import Cases, as_cases, each_case, lengths_of, take
from whenwhy.data.timeline import clock, in_one_unit
from whenwhy.errors import WhenwhyError, check_choice, listed
from whenwhy.storage import Storable

_PER_CASE = ("X", "y", "ids", "times", "marks", "spans", "filled")
_MISSING = (
    "a missing value (NaN)",
    'Leave that case out, or load the data with fill="linear", "previous", "mean" or a number '
    "(--fill on the command line).",
)
_INFINITE = ("an infinity", "Correct it or leave that case out.")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dataset(Storable):
    """Series and what is known about them. Indexing keeps the case axis.

    Attributes:
        X: `(cases, channels, time)`, or a list of `(channels, time)` arrays if lengths differ.
        y: class labels or numeric targets, or None.
        ids: what each case is called; by default its position, counted from 0.
        channels, units: one name and one unit for each channel.
        times: each case's time points, or None. One array given for all cases is shared.
        time_unit: of times that are numbers, such as "ms". Durations bring their own.
        marks: for each case, the stretches that people flagged; or None.
        inputs: what else the model takes, such as static features: arrays by name, with a row
            for each case; or None.
        task: "classification" or "regression"; by default read from `y`.
        targets: what each column of a numeric `y` is called, where that is known.
        forecast: the channel whose next values `y` holds, or None.
        rhythm: how the dates of such windows go on, as a frequency of pandas; or None.
        spans: for windows cut from recordings, a row each: the recording, the first step, and
            one past the last step that the window or its target uses. Otherwise None.
        filled, fill: for each case, the mask of values that were filled in, and how; or None.
        layout: how the source was understood.
        notes: what was left out, merged or sorted on reading, in sentences.
    """

    X: Cases
    y: np.ndarray | None
    ids: np.ndarray
    channels: tuple[str, ...]
    units: tuple[str, ...]
    times: list[np.ndarray] | None
    time_unit: str
    marks: list[list[Mark]] | None
    inputs: dict[str, np.ndarray] | None
    task: Task | None
    name: str
    targets: tuple[str, ...]
    forecast: str | None
    rhythm: str | None
    spans: np.ndarray | None
    filled: list[np.ndarray] | None
    fill: str | float | None
    layout: str
    notes: tuple[str, ...]

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        ids: Any = None,
        channels: Sequence[str] | None = None,
        units: Sequence[str] | None = None,
        times: Any = None,
        time_unit: str = "",
        marks: Sequence[Sequence[Mark]] | None = None,
        inputs: Mapping[str, Any] | None = None,
        task: Task | None = None,
        name: str = "",
        targets: Sequence[str] = (),
        forecast: str | None = None,
        rhythm: str | None = None,
        spans: np.ndarray | None = None,
        filled: Sequence[np.ndarray] | None = None,
        fill: str | float | None = None,
        layout: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        check_choice("task", task, [None, "classification", "regression"])
        X = as_cases(X)
        n_channels = len(X[0])
        if y is not None:
            y, task = fields.as_targets(y, task, len(X))
        if channels is None:
            channels = (
                ["signal"] if n_channels == 1 else [f"channel {c}" for c in range(n_channels)]
            )
        if times is not None:
            times = fields.as_times(times, lengths_of(X))
            if times[0].dtype.kind == "m":
                times, time_unit = in_one_unit(times)
        vars(self).update(
            X=X,
            y=y,
            ids=fields.one_each("ids", np.arange(len(X)) if ids is None else ids, len(X), "cases"),
            channels=fields.per_channel("channels", channels, n_channels),
            units=fields.per_channel(
                "units", [""] * n_channels if units is None else units, n_channels
            ),
            times=times,
            time_unit="" if times is None else str(time_unit),
            marks=None if marks is None else fields.as_marks(marks, X),
            inputs=None if inputs is None else fields.as_inputs(inputs, len(X)),
            task=task,
            name=name,
            targets=tuple(targets),
            forecast=forecast,
            rhythm=rhythm,
            spans=None if spans is None else fields.one_each("spans", spans, len(X), "cases"),
            filled=None if filled is None else list(filled),
            fill=fill,
            layout=layout,
            notes=tuple(notes),
        )

    def __len__(self) -> int:
        return len(self.X)

    def __iter__(self) -> Iterator["Dataset"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> "Dataset":
        chosen = positions(index, len(self))
        columns = {name: getattr(self, name) for name in _PER_CASE}
        taken = {name: take(rows, chosen) for name, rows in columns.items() if rows is not None}
        inputs = self.inputs and {name: rows[chosen] for name, rows in self.inputs.items()}
        return self.but(inputs=inputs, **taken)

    def but(self, **changes: Any) -> "Dataset":
        """A copy with some fields changed, such as `X` or `channels`."""
        if changes.keys() <= {"name", "layout"}:  # nothing to check, however many cases there are
            vars(renamed := object.__new__(Dataset)).update(vars(self), **changes)
            return renamed
        state = self.to_state()
        if "X" in changes and (self.spans is not None or self.filled is not None):
            X = changes["X"] = as_cases(changes["X"])
            if len(X[0]) != self.n_channels or not np.array_equal(lengths_of(X), self.lengths):
                state |= {"spans": None, "filled": None}  # they describe other series
        return Dataset(**state | changes)

    def __repr__(self) -> str:
        return f"<Dataset {self.name + ': ' if self.name else ''}{self.summary()}>"

    @property
    def n_channels(self) -> int:
        return len(self.channels)

    @property
    def lengths(self) -> np.ndarray:
        return lengths_of(self.X)

    @property
    def labels(self) -> np.ndarray | None:
        """`y`, where it holds class labels."""
        return self.y if self.task == "classification" else None

    @property
    def shared_times(self) -> np.ndarray | None:
        """The time points, if they are the same for all cases."""
        times = self.times
        if times and all(t is times[0] or np.array_equal(t, times[0]) for t in times):
            return times[0]
        return None

    def summary(self) -> str:
        shortest, longest = self.lengths.min(), self.lengths.max()
        steps = f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
        text = f"{counted(len(self), 'case')}, {counted(self.n_channels, 'channel')}, {steps} steps"
        if self.labels is not None:
            return f"{text}, classes {listed(distinct_labels(self.labels), 10)}"
        return text if self.y is None else f"{text}, numeric targets"

    def first_with_gaps(self) -> int | None:
        """The position of the first case that holds NaN or infinity."""
        is_whole = np.asarray(each_case(lambda x: np.isfinite(x).all(axis=(-2, -1)), self.X))
        return None if is_whole.all() else int(np.argmin(is_whole))

    def check_channels(self, expected: Sequence[str], whose: str) -> None:
        """Refuse another number of channels, or the same names in another order."""
        if self.n_channels != len(expected):
            raise WhenwhyError(
                f"X has {self.n_channels} channel(s) but {whose} has {len(expected)}. X must be "
                "(cases, channels, time)."
            )
        if self.channels != tuple(expected) and set(self.channels) == set(expected):
            raise WhenwhyError(
                f"X has the channels {listed(self.channels, 8)}, but {whose} has them in the "
                f"order {listed(expected, 8)}. Load it with channels= in that order."
            )

    def check_finite(self, what: str, *, allow_missing: bool = False) -> None:
        """Refuse infinite values, and missing ones unless they are allowed."""
        if self.first_with_gaps() is None:
            return
        for case, x in enumerate(self.X):
            bad = np.isinf(x) if allow_missing else ~np.isfinite(x)
            if bad.any():
                channel, step = np.argwhere(bad)[0]
                value, repair = _MISSING if np.isnan(x[channel, step]) else _INFINITE
                raise WhenwhyError(
                    f"{what} has {value} in {self._place(case, channel, step)}, which the model "
                    f"does not accept. {repair}"
                )

    def _place(self, case: int, channel: int, step: int) -> str:
        if self.forecast is None or self.times is None:
            return f"case {self.ids[case]}, channel {channel}, step {step}"
        when = clock(self.times[case], step)
        return f"{self.channels[channel]!r} at {when} (case {self.ids[case]})"


def as_dataset(X: Any) -> Dataset:
    if isinstance(X, list) and X and all(isinstance(part, Dataset) for part in X):
        from whenwhy.data.joining import joined_data

        return joined_data(X)  # scikit-learn's cross-validation takes a Dataset apart like this
    return X if isinstance(X, Dataset) else Dataset(X)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def positions(index: Any, n: int) -> np.ndarray:
    """What an integer, slice, list or mask selects among `n` cases."""
    if isinstance(index, int | np.integer):
        return np.array([range(n)[index]])
    if isinstance(index, slice):
        return np.arange(*index.indices(n))
    return np.arange(n)[index]
