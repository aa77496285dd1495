"""LOMATCE (Mekonnen et al., 2025): LIME on counts of clustered events."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whenwhy.blackbox.baselines import check_baseline
from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.scores import SCORES
from whenwhy.errors import check_choice
from whenwhy.explainers.rules.clusters import cluster_counts
from whenwhy.explainers.rules.local import Finding, Judge, LocalRuleExplainer
from whenwhy.explanations.rule_tree import share
from whenwhy.explanations.wording import percent

_MOST_MASKS, _LONGEST_MASK = 5, 0.4
_MOST_CLUSTERS = 19
_SHOWN, _MOST_SHOWN, _LEAST_COVERAGE = 0.1, 5, 0.1
_HELD_OUT, _FEWEST_TO_TEST = 0.2, 10
_MOST_CELLS, _FEWEST_COPIES = 2**23, 100


@dataclass(eq=False, repr=False, kw_only=True)
class EventLIME(LocalRuleExplainer):
    """The case's own rises, falls, peaks and troughs that do most for its prediction.

    Copies of the case lose one to five stretches each. Their events are clustered, and a weighted
    ridge regression is fitted to the counts. The rule lists the case's events from the top tenth
    of the clusters by weight, at most five. `details` has each condition's `weights` in the
    regression, and its held-out `r2`.

    Paper: Mekonnen and others, 2025 (LOMATCE, IEEE Access). The details are from the authors' code.

    Differences: it keeps all the stretches that it draws, and regresses the score of the case's
    own class. Copies are weighted by Euclidean distance, since they are aligned with the case.

    Args:
        score: the number that is regressed: "margin", "logit" or "probability", as for maps.
        baseline: what stands in for the stretches that a copy loses, as for maps.
        budget: the most series that the model scores for a case.
    """

    name = "event_lime"

    score: str | None = None
    baseline: Any = None
    budget: int = 1000

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("score", self.score, [None, *SCORES])
        check_baseline(self.baseline)

    def _find(self, x: np.ndarray, judge: Judge, rng: Rng) -> Finding:
        game = self.context.game(judge.case, self.score)
        game, _ = self.context.fill(game, judge.case, [rng], self.baseline)
        # A model that keeps its labels apart from its scores is asked twice about some.
        n = min(int(self.spendable / (1 + _HELD_OUT)), max(_FEWEST_COPIES, _MOST_CELLS // x.size))
        copies = game.fills[0].apply(x, _masks(n, x.shape, rng))
        scores = game.score[0](game.box.outputs(copies)).astype(np.float64)
        conditions, counts = cluster_counts(
            copies, self.seed, most_clusters=_MOST_CLUSTERS, shortest=2
        )
        distances = np.linalg.norm((copies - x).reshape(n, -1), axis=1).astype(np.float64)
        nearness = np.exp(-0.5 * (distances / (np.median(distances) or 1)) ** 2)
        held = np.arange(n) >= n * (1 - _HELD_OUT)
        weights, r2 = _ridge(counts, scores, nearness, held)

        is_regression = judge.box.classes is None
        effects = (np.abs(weights) if is_regression else weights) * (counts[0] > 0)
        most = min(_MOST_SHOWN, math.ceil(_SHOWN * len(conditions)))
        shown = [i for i in np.argsort(-effects, kind="stable")[:most] if effects[i] > 0]
        # The weakest conditions go until enough fitted copies meet the rule to say anything of it.
        has = counts >= counts[0]
        while len(shown) > 1 and has[~held][:, shown].all(axis=1).mean() < _LEAST_COVERAGE:
            shown.pop()
        meets = has[held][:, shown].all(axis=1)
        judge.tolerance = float(scores.std() / 2)
        keeps = judge.keeps(judge.answers(copies[held]))
        precision = share(keeps[meets]) if meets.sum() >= _FEWEST_TO_TEST else None
        fit = f"Counts of events account for {percent(max(r2, 0))} of how the score varies nearby."
        fit = fit if shown else "None of its events speaks for the prediction."
        named = tuple(replace(conditions[i], least=int(counts[0, i])) for i in shown)
        rule = judge.rule(named, coverage=share(meets), precision=precision)
        return Finding(rule, precision, {"weights": weights[shown], "r2": r2}, judge.notes(fit))


def _masks(n: int, shape: tuple[int, ...], rng: Rng) -> np.ndarray:
    """True where a value is kept. The first keeps all; the rest lose stretches of any channels."""
    channels, length = shape
    keep, steps = np.ones((n, channels, length), dtype=bool), np.arange(length)
    stretches = rng.integers(1, _MOST_MASKS + 1, n - 1)
    for taken in range(_MOST_MASKS):
        widths = rng.integers(2, max(2, int(_LONGEST_MASK * length)) + 1, (n - 1, 1))
        # A stretch may overhang, so that the ends are hidden as often as the middle.
        starts = rng.integers(1 - widths, length)
        during = (starts <= steps) & (steps < starts + widths) & (taken < stretches[:, None])
        hit = rng.random((n - 1, channels)) < 0.5
        hit[np.arange(n - 1), rng.integers(channels, size=n - 1)] = True
        keep[1:] &= ~(hit[:, :, None] & during[:, None])
    return keep


def _ridge(
    counts: np.ndarray, scores: np.ndarray, nearness: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, float]:
    """The weight of each standardised count, and the weighted R² on the held-out copies."""
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler

    if not counts.size or not np.ptp(scores):
        return np.zeros(counts.shape[1]), 0.0
    features = StandardScaler().fit_transform(counts)
    ridge = Ridge(alpha=1).fit(features[~held], scores[~held], nearness[~held])
    return ridge.coef_, float(ridge.score(features[held], scores[held], nearness[held]))
