"""Cases as a table of named numbers: summaries of channels, static features and concepts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import equal_length_batches
from whenwhy.errors import WhenwhyError
from whenwhy.models.fuzzy.vocabulary import Vocabulary, terms_of
from whenwhy.storage import Storable

SUMMARIES = ("mean", "deviation", "minimum", "maximum", "slope", "last value")

_CELLS_AT_ONCE = 2**20


def summarise(X: np.ndarray) -> np.ndarray:
    """`(..., summaries)` from `(..., time)`, skipping gaps. NaN where there is no value."""
    X, present = X.astype(np.float64), ~np.isnan(X)
    centred, steps = _centred(X, present), _centred(np.arange(X.shape[-1]), present)
    count = np.maximum(present.sum(axis=-1), 1)
    lowest, highest = np.fmin.reduce(X, axis=-1), np.fmax.reduce(X, axis=-1)
    varies = highest > lowest  # or rounding would give a constant series a slope
    summaries = [
        np.nansum(X, axis=-1) / count,
        varies * np.sqrt((centred**2).sum(axis=-1) / count),
        lowest,
        highest,
        varies * (centred * steps).sum(axis=-1) / np.maximum((steps**2).sum(axis=-1), 0.5),
        np.take_along_axis(X, _last(present), axis=-1)[..., 0],
    ]
    return np.where(present.any(axis=-1, keepdims=True), np.stack(summaries, axis=-1), np.nan)


def origins(x: np.ndarray) -> np.ndarray:
    """`(channels, summaries, time)`: each step's share in making each summary of one case."""
    present, steps = ~np.isnan(x), np.arange(x.shape[-1])
    parts = [
        present,
        _centred(x, present) ** 2,
        x == np.fmin.reduce(x, axis=-1, keepdims=True),
        x == np.fmax.reduce(x, axis=-1, keepdims=True),
        np.abs(_centred(steps, present)),
        present & (steps == _last(present)),
    ]
    shares = np.stack(parts, axis=1).astype(np.float64)
    shares = np.where(shares.any(axis=-1, keepdims=True), shares, present[:, None])
    return shares / np.maximum(shares.sum(axis=-1, keepdims=True), np.finfo(float).tiny)


def _centred(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    count = np.maximum(present.sum(axis=-1, keepdims=True), 1)
    mean = np.where(present, values, 0).sum(axis=-1, keepdims=True) / count
    return np.where(present, values - mean, 0)


def _last(present: np.ndarray) -> np.ndarray:
    return present.shape[-1] - 1 - present[..., ::-1].argmax(axis=-1, keepdims=True)


def _summaries(data: Dataset) -> np.ndarray:
    table = np.empty((len(data), data.n_channels, len(SUMMARIES)))
    for cases, batch in equal_length_batches(data.X, _CELLS_AT_ONCE):
        table[cases] = summarise(batch)
    return table


@dataclass(frozen=True)
class Features(Storable):
    """How cases become a table.

    Attributes:
        cells: for each feature of the series, its channel and its position in `SUMMARIES`.
        numbers: for each numeric input, the names of its columns.
        concepts: for each textual input, the concepts that are looked for in it.
        sources: for each feature of any kind, the name of its channel or input.
        static: the channels and inputs that do not change within a case.
    """

    cells: dict[str, tuple[int, int]]
    numbers: dict[str, list[str]]
    concepts: dict[str, list[str]]
    sources: dict[str, str]
    static: list[str]
    vocabulary: Vocabulary

    @classmethod
    def of(cls, data: Dataset, vocabulary: Vocabulary, rules: Sequence[str]) -> Self:
        """A concept that `rules` mention is looked for even if no training case has it."""
        changes = np.nansum(_summaries(data)[..., SUMMARIES.index("deviation")], axis=0) > 0
        cells: dict[str, tuple[int, int]] = {}
        numbers, concepts, sources = {}, {}, []
        for position, channel in enumerate(data.channels):
            names = (
                [f"{what} of {channel}" for what in SUMMARIES] if changes[position] else [channel]
            )
            cells |= {name: (position, summary) for summary, name in enumerate(names)}
            sources += [(name, channel) for name in names]
        for source, rows in (data.inputs or {}).items():
            if rows.dtype.kind == "U":
                mention = rf"(?:IF|AND) ((?:(?! AND ).)+?) in {re.escape(source)} is "
                named = terms_of(re.findall(mention, "\n".join(rules)))
                concepts[source] = list(dict.fromkeys(vocabulary.concepts(rows) + named))
                names = [f"{concept} in {source}" for concept in concepts[source]]
            else:
                columns = [f"{source} {column}" for column in range(rows[0].size)]
                names = numbers[source] = columns if len(columns) > 1 else [source]
            sources += [(name, source) for name in names]
        static = [*np.compress(~changes, data.channels).tolist(), *(data.inputs or ())]
        named_once = [*data.channels, *(data.inputs or ())]
        if len(dict(sources)) < len(sources) or len(set(named_once)) < len(named_once):
            raise WhenwhyError("Two channels or inputs share a name. Give each its own.")
        return cls(cells, numbers, concepts, dict(sources), static, vocabulary)

    def _input(self, data: Dataset, name: str) -> np.ndarray:
        """One of the data's inputs, if it is of the kind that training had."""
        if (rows := (data.inputs or {}).get(name)) is None:
            raise WhenwhyError(
                f"The model was trained with the input {name!r}, which X lacks. Pass "
                f"ww.Dataset(X, inputs={{{name!r}: ...}})."
            )
        if name in self.concepts:
            if rows.dtype.kind != "U":
                raise WhenwhyError(f"inputs[{name!r}] must hold text, as it did in training.")
        elif rows.dtype.kind == "U" or rows[0].size != len(self.numbers[name]):
            raise WhenwhyError(
                f"inputs[{name!r}] must hold {len(self.numbers[name])} number(s) for each case, as "
                "it did in training."
            )
        elif np.isinf(rows).any():
            raise WhenwhyError(f"inputs[{name!r}] has an infinity. Give NaN for an unknown.")
        return rows

    def table(self, data: Dataset) -> dict[str, np.ndarray]:
        summaries = _summaries(data)
        table = {name: summaries[:, *cell] for name, cell in self.cells.items()}
        for source, names in self.numbers.items():
            columns = self._input(data, source).reshape(len(data), -1).T.astype(np.float64)
            table |= dict(zip(names, columns, strict=True))
        for source, concepts in self.concepts.items():
            columns = self.vocabulary.presence(self._input(data, source), concepts).T
            table |= {f"{c} in {source}": v for c, v in zip(concepts, columns, strict=True)}
        return table
