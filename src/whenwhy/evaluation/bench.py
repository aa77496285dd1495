"""Rank, replace, measure: the cases on which maps are tried, and what a map claims of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from whenwhy.blackbox.deletion import deletion_ranks, moved_at_random
from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.further import in_case_order
from whenwhy.blackbox.game import Game
from whenwhy.context import Context, Decisions
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.measures import Measure
from whenwhy.explanations.result import CaseResult

EITHER_WAY = 0
# Among the fillers, the name of the baseline that explainers take by default.
DEFAULT_FILLER = "baseline"

_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Claims:
    """For each case: how much its cells matter, and which way they push the score.

    Signed maps are ranked by their signed values, so evidence against comes last.
    """

    relevance: list[np.ndarray]
    directions: np.ndarray

    @classmethod
    def of(cls, result: Attribution) -> Self:
        directions = np.array([result.direction(case) for case in range(len(result))])
        relevance = [way * values for way, values in zip(directions, result.values, strict=True)]
        # An unsigned map of a regressor promises a change, but not which way.
        is_vague = result.classes is None and not result.signed
        return cls(relevance, np.full(len(result), EITHER_WAY) if is_vague else directions)


def decided_as(context: Context, result: CaseResult) -> Decisions:
    """For the cases, targets and rival that `result` explains."""
    against = next((label for label in result.against if label is not None), None)
    return context.decide(result.data, result.target.tolist(), against)


class Bench:
    """Cases on which any number of maps can be tried. All share each filler's draw.

    Args:
        score: by default the target's probability, which is comparable between cases.
    """

    def __init__(
        self, context: Context, decisions: Decisions, seed: int, score: str | None = None
    ) -> None:
        self.context, self.decisions, self.seed = context, decisions, seed
        self.is_regression = context.box.classes is None
        self.score = score or ("value" if self.is_regression else "probability")
        batches = context.box.further.batches(decisions.data, _CELLS_AT_ONCE)
        self._trials = [Trial(self, cases) for cases, _ in batches]

    @property
    def trials(self) -> Iterator["Trial"]:
        """While a trial has its turn, the model gets the further inputs of its cases."""
        for trial in self._trials:
            with self.context.box.further.of(trial.decisions.data):
                yield trial

    def each(self, measure: Callable[["Trial"], np.ndarray]) -> np.ndarray:
        """One row of `measure` for each case, in the cases' own order."""
        return in_case_order([(trial.cases, measure(trial)) for trial in self.trials])

    def rngs(self) -> list[Rng]:
        return self.decisions.rngs(self.seed)

    def measure(self, name: str, meaning: str, values: Any, **settings: Any) -> Measure:
        values = np.asarray(values, float)
        return Measure(name=name, meaning=meaning, values=values, labels=self.labels, **settings)

    @property
    def labels(self) -> np.ndarray | None:
        """The class that is explained for each case."""
        classes = self.context.box.classes
        return None if classes is None else classes[self.decisions.targets]


class Trial:
    """Those of a bench's cases that have one length, and the same further inputs."""

    def __init__(self, bench: Bench, cases: np.ndarray) -> None:
        self.bench, self.cases, self.decisions = bench, cases, bench.decisions[cases]
        # Each fill is as large as the cases, so only as many are kept as take turns in `compare`.
        self._fill = lru_cache(maxsize=3)(self._fill_afresh)

    def rngs(self) -> list[Rng]:
        # Not the explainers' own stream, or a random filler would be the very draw they used.
        return [rng.spawn(1)[0] for rng in self.decisions.rngs(self.bench.seed)]

    @cached_property
    def game(self) -> Game:
        """Decision scores are read as logits here, so that any classifier has a probability."""
        context, decided = self.bench.context, self.decisions
        return replace(context.game(decided), score=context.score(decided, self.bench.score))

    def filled(self, filler: str = DEFAULT_FILLER) -> Game:
        return self._fill(filler)[0]

    def verdicts(self, filler: str) -> np.ndarray:
        """The model's prediction for each series, once it is wholly filled."""
        return self._fill(filler)[1]

    def _fill_afresh(self, filler: str) -> tuple[Game, np.ndarray]:
        baseline = None if filler == DEFAULT_FILLER else filler
        return self.bench.context.fill(self.game, self.decisions, self.rngs(), baseline)

    def orders(self, claims: Claims, controls: int) -> np.ndarray:
        """`(cases, 1 + controls, channels or 1, time)` ranks: the map's, then random ones."""
        orders = []
        for case, rng in zip(self.cases, self.rngs(), strict=True):
            lots = rng.spawn(1)[0]
            ranks = deletion_ranks(claims.relevance[case], lots)
            orders.append([ranks, *moved_at_random(ranks, lots, controls)])
        return np.array(orders)

    def losses(self, scores: np.ndarray, claims: Claims) -> np.ndarray:
        """How far `(cases, ...)` scores have moved the way that the map says they should."""
        falls = self.game.intact - scores.T
        directions = claims.directions[self.cases]
        return np.where(directions == EITHER_WAY, np.abs(falls), directions * falls).T
