"""A model's further inputs, such as lengths or static features.

A method asks about many series that stem from one case: with values replaced, on a path from a
baseline, borrowed from a neighbour. All of them get that case's further inputs, which are held
while it is explained. Outside such a scope the model cannot be asked, so none can be mixed up.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import equal_length_batches, take
from whenwhy.errors import WhenwhyError, listed

SERIES, LENGTHS = "series", "lengths"


class FurtherInputs:
    """`names` lists the model's arguments in order. The series comes first, unless it is named.

    `read` gives the cases' inputs by name, where they are not simply the data's `inputs`.
    """

    def __init__(
        self,
        names: Sequence[str] = (),
        declared: Sequence[str] = (),
        read: Callable[[Dataset], dict[str, np.ndarray]] | None = None,
    ) -> None:
        self._read = read
        self.names = list(names) if SERIES in names else [SERIES, *names]
        declared, beyond = declared[: len(self.names)], declared[len(self.names) :]
        if late := [name for name in names if name in beyond]:
            raise WhenwhyError(
                f"The model takes {listed(declared)} before {late[0]}. Name each of them in "
                "inputs=, or wrap it in a module that takes only those that you give."
            )
        # Where the model has the same names for its inputs, its own order counts.
        if len(declared) == len(self.names) and set(names) - {SERIES} <= set(declared):
            self.names = [name if name in names else SERIES for name in declared]
        # Series are never padded, so lengths follow from a batch unless the data has its own.
        self._per_case = {name for name in names if name not in (SERIES, LENGTHS)}
        self._held: dict[str, np.ndarray] = {}

    @property
    def differ_by_case(self) -> bool:
        return bool(self._per_case)

    @property
    def key(self) -> bytes:
        """Tells one case's values from another's."""
        return b"".join(value.tobytes() for value in self._held.values())

    def groups(self, data: Dataset) -> list[np.ndarray]:
        """The positions of cases with equal further inputs, which can share a batch."""
        columns = self._columns(data).values()
        if not columns:
            return [np.arange(len(data))]
        members: dict[bytes, list[int]] = {}
        for case, row in enumerate(zip(*columns, strict=True)):
            members.setdefault(b"".join(value.tobytes() for value in row), []).append(case)
        return [np.array(cases) for cases in members.values()]

    def batches(
        self, data: Dataset, cells: int
    ) -> Generator[tuple[np.ndarray, np.ndarray], None, None]:
        """Positions and series of one length, about `cells` values.

        Their inputs are held until the next batch, or until this is closed.
        """
        for alike in self.groups(data):
            series = data.X if len(alike) == len(data) else take(data.X, alike)
            with self.of(data, alike[0]):
                for cases, X in equal_length_batches(series, cells):
                    yield alike[cases], X

    @contextmanager
    def of(self, data: Dataset, case: int = 0) -> Iterator[None]:
        """Inside, every series is scored with the further inputs of this case."""
        outer = self._held
        self._held = outer | {name: rows[case] for name, rows in self._columns(data).items()}
        self._per_case |= self._held.keys()
        try:
            yield
        finally:
            self._held = outer

    def held_for(self, n: int) -> dict[str, np.ndarray]:
        """The inputs that are held, repeated for `n` series."""
        return {name: np.repeat(np.asarray(row)[None], n, 0) for name, row in self._held.items()}

    def arguments(
        self, series: Any, steps: int, convert: Callable[[str, np.ndarray], Any] | None = None
    ) -> list[Any]:
        """What the model is called with, for a laid-out batch of series of `steps` steps."""
        if missing := sorted(self._per_case - self._held.keys()):
            raise WhenwhyError(
                f"The model also takes {listed(missing)}, and was asked about series that have "
                "none. Both X and the background must be a "
                f"ww.Dataset(X, inputs={{{missing[0]!r}: ...}})."
            )
        values = self._held | {LENGTHS: np.minimum(self._held.get(LENGTHS, steps), steps)}

        def rows(name: str) -> Any:
            repeated = np.repeat(np.asarray(values[name])[None], len(series), axis=0)
            return convert(name, repeated) if convert else repeated

        return [series if name == SERIES else rows(name) for name in self.names]

    def _columns(self, data: Dataset) -> dict[str, np.ndarray]:
        given = self._read(data) if self._read else data.inputs or {}
        return {name: given[name] for name in self.names if name in given}


def in_case_order(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """One array, from each batch's positions and rows."""
    positions, rows = map(np.concatenate, zip(*parts, strict=True))
    return rows[np.argsort(positions)]


def too_few_inputs(declared: Sequence[str]) -> WhenwhyError:
    return WhenwhyError(
        f"The model takes {len(declared)} inputs ({listed(declared)}). Name those beside the "
        'series with ww.wrap(model, inputs=["lengths", "static"]) or --inputs, and give values '
        'other than lengths with the cases: ww.Dataset(X, inputs={"static": table}).'
    )
