"""Replace and predict: the one evaluator behind occlusion, LIME, Shapley values and the checks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.fillers import Fill
from whenwhy.blackbox.scores import Score
from whenwhy.data.series import fingerprint

# `masks(case, rows)` gives those rows of the case's `(count, channels or 1, time)` masks, true
# where a value is kept. They are asked for batch by batch, so they never all exist at once.
Masks = Callable[[int, slice], np.ndarray]
# `read(case, outputs)` takes something other than the score from `(..., width)` outputs.
Read = Callable[[int, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Game:
    """Cases of one length, with the score that is read and what replaces their values."""

    box: BlackBox
    X: np.ndarray
    score: Score
    fills: list[Fill]
    known_outputs: np.ndarray | None = None
    known_slopes: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, cases: slice | list[int] | np.ndarray) -> "Game":
        chosen = np.arange(len(self))[cases]
        return replace(
            self,
            X=self.X[chosen],
            known_outputs=None if self.known_outputs is None else self.known_outputs[chosen],
            known_slopes=None if self.known_slopes is None else self.known_slopes[chosen],
            score=self.score[chosen],
            fills=[self.fills[case] for case in chosen if self.fills],
        )

    def each(self) -> list["Game"]:
        return [self[case : case + 1] for case in range(len(self))]

    def varied(self, cases: np.ndarray, X: np.ndarray) -> "Game":
        """Other series in place of the given cases, which lend them their score and fill."""
        return replace(
            self[cases], X=X.astype(self.X.dtype, copy=False), known_outputs=None, known_slopes=None
        )

    @cached_property
    def outputs(self) -> np.ndarray:
        return self.box.outputs(self.X) if self.known_outputs is None else self.known_outputs

    @property
    def intact(self) -> np.ndarray:
        """Each case's score with nothing replaced."""
        return self.score(self.outputs)

    @cached_property
    def emptied(self) -> np.ndarray:
        """Each case's score with everything replaced. Equal baselines share one call."""
        series = self.references.reshape(-1, *self.X.shape[1:])
        first_seen: dict[bytes, int] = {}
        twins = [first_seen.setdefault(s.tobytes(), row) for row, s in enumerate(series)]
        distinct, inverse = np.unique(twins, return_inverse=True)
        outputs = self.box.outputs(series[distinct])[inverse]
        return self.score(outputs.reshape(len(self), self.draws, -1)).mean(axis=1)

    @property
    def draws(self) -> int:
        return len(self.fills[0].references) if self.fills else 1

    @property
    def references(self) -> np.ndarray:
        """`(cases, draws, channels, time)`: each series with everything replaced."""
        return np.stack([fill.references for fill in self.fills])

    def read_score(self, case: int, outputs: np.ndarray) -> np.ndarray:
        return self.score[case](outputs)

    def play(self, count: int, masks: Masks, read: Read | None = None) -> np.ndarray:
        """`(cases, count)` scores under each mask, averaged over the fill's draws."""
        size = self.box.adapter.batch_size(self.X.shape)
        pieces = (
            (case, fill.apply(x, masks(case, slice(start, min(start + size, count))), draw))
            for case, (x, fill) in enumerate(zip(self.X, self.fills, strict=True))
            for draw in range(self.draws)
            for start in range(0, count, size)
        )
        read = read or self.read_score
        answers = np.concatenate([read(*answer) for answer in ask_in_batches(self.box, pieces)])
        return answers.reshape(len(self), self.draws, count, *answers.shape[1:]).mean(axis=1)


def ask_in_batches(
    box: BlackBox, pieces: Iterable[tuple[int, np.ndarray]]
) -> Iterator[tuple[int, np.ndarray]]:
    """The outputs for each `(key, series)` piece. Small pieces of one shape share a call."""
    waiting: list[tuple[int, np.ndarray]] = []
    held = 0

    def flush() -> Iterator[tuple[int, np.ndarray]]:
        outputs = box.outputs(np.concatenate([series for _, series in waiting]))
        ends = np.cumsum([len(series) for _, series in waiting])
        return zip([key for key, _ in waiting], np.split(outputs, ends[:-1]), strict=True)

    for key, series in pieces:
        is_full = held + len(series) > box.adapter.batch_size(series.shape)
        if waiting and (is_full or series.shape[1:] != waiting[0][1].shape[1:]):
            yield from flush()
            waiting, held = [], 0
        waiting.append((key, series))
        held += len(series)
    if waiting:
        yield from flush()


def case_rng(seed: int, x: np.ndarray) -> np.random.Generator:
    """Randomness from the seed and the case's values, never from its position in a batch."""
    return np.random.default_rng([seed, fingerprint(x)])
