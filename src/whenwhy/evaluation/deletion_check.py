"""The check that a report gives each map: deletion in its order, against random orders."""

from dataclasses import dataclass, replace

import numpy as np

from whenwhy.blackbox.deletion import deletion_curves
from whenwhy.context import Context
from whenwhy.data.series import resample
from whenwhy.evaluation.bench import Bench, Claims, Trial, decided_as
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.stretches import Stretch
from whenwhy.explanations.wording import number

TRIES = 20
WINS_NEEDED = 19


@dataclass(frozen=True)
class StretchTrial:
    """Replacing a map's strongest stretch, beside `TRIES` random stretches of its length.

    Attributes:
        effect: how far the score moved the way that the map says.
        wins: how many random stretches moved it less.
        flips, random_flips: whether, and how often, the label changed; None for a regressor.
    """

    effect: float
    wins: int
    flips: bool | None
    random_flips: int | None

    def describe(self) -> str:
        by_chance = f"a random one of that length did so in {self.random_flips} of {TRIES} tries"
        if self.flips:
            return f"Replacing that stretch changes the prediction; replacing {by_chance}."
        more = f"more than {_so_many(self.wins)} random stretches of that length did"
        if self.flips is None:
            if self.effect <= 0:
                return "Replacing that stretch does not move the prediction the way the map says."
            return f"Replacing that stretch moves the prediction by {number(self.effect)}, {more}."
        text = "Replacing that stretch alone does not change the prediction"
        if self.random_flips:
            return f"{text}, though replacing {by_chance}."
        return f"{text}, but weakens it {more}." if self.effect > 0 else f"{text}, or weaken it."


@dataclass(frozen=True)
class Check:
    """How one map held up.

    Attributes:
        effects: the mean loss of score along the deletion curve: first in the map's order, then
            in each random order.
    """

    effects: np.ndarray
    stretch: StretchTrial | None = None

    @property
    def wins(self) -> int:
        """How many random orders the map beats."""
        return _wins(self.effects)

    @property
    def held_up(self) -> bool:
        return self.wins >= WINS_NEEDED

    def describe(self) -> str:
        race = f"wears the prediction down faster than {_so_many(self.wins)} random orders do"
        verdict = f"Removing steps in the map's order {race}"
        if not self.held_up:
            verdict += ", which is no better than chance. Do not rely on this map"
        return f"{self.stretch.describe()} {verdict}." if self.stretch else f"{verdict}."


def check_maps(context: Context, result: Attribution, seed: int = 0) -> list[Check]:
    """Check each case's own map."""
    bench, claims = _bench(context, result, seed), Claims.of(result)
    checks = []
    for case, effects in enumerate(_effects(bench, claims)):
        stretches = result.stretches(case)
        trial = Trial(bench, np.array([case]))
        with context.box.further.of(result.data, case):
            replaced = _replace(trial, claims, stretches[0]) if stretches else None
        checks.append(Check(effects, replaced))
    return checks


def check_shared_map(
    context: Context, members: Attribution, values: np.ndarray, seed: int = 0
) -> Check:
    """Check one map, such as a class's average, on several cases at once."""
    maps = [resample(values, length) for length in members.data.lengths]
    claims = Claims.of(replace(members, values=maps))
    return Check(_effects(_bench(context, members, seed), claims).mean(axis=0))


def _bench(context: Context, result: Attribution, seed: int) -> Bench:
    """On the default score, since a probability near 1 hides all but the largest losses."""
    return Bench(context, decided_as(context, result), seed, context.box.default_score)


def _effects(bench: Bench, claims: Claims) -> np.ndarray:
    def mean_losses(trial: Trial) -> np.ndarray:
        curves = deletion_curves(trial.filled(), trial.orders(claims, TRIES))
        return trial.losses(curves, claims).mean(axis=2)

    return bench.each(mean_losses)


def _replace(trial: Trial, claims: Claims, stretch: Stretch) -> StretchTrial:
    game, size = trial.filled(), stretch.stop - stretch.start
    box, steps = game.box, np.arange(game.X.shape[-1])
    (rng,) = trial.rngs()
    starts = np.array([stretch.start, *rng.integers(len(steps) - size + 1, size=TRIES)])
    offsets = steps - starts[:, None, None]
    series = game.fills[0].apply(game.X[0], (offsets < 0) | (offsets >= size))
    outputs = box.outputs(series)
    (losses,) = trial.losses(game.score(outputs[None]), claims)
    if box.classes is None:
        return StretchTrial(losses[0], _wins(losses), None, None)
    flips = box.decide(series, outputs) != trial.decisions.predicted[0]
    return StretchTrial(losses[0], _wins(losses), bool(flips[0]), int(flips[1:].sum()))


def _so_many(wins: int) -> str:
    return f"all {TRIES}" if wins == TRIES else f"{wins} of {TRIES}"


def _wins(effects: np.ndarray) -> int:
    return int(np.sum(effects[0] > effects[1:] + 1e-6 * np.abs(effects).max() + 1e-12))
