"""LORE (Guidotti et al., 2018), on the segments of a series."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.errors import check_count
from whenwhy.explainers.rules.local import Finding
from whenwhy.explainers.rules.patchwork import OWN, Patchwork, PatchworkExplainer
from whenwhy.explanations.conditions import Rule, unit_for
from whenwhy.explanations.rule_tree import RuleTree, from_sklearn, share, ways_out

_CROSSOVER, _MUTATION, _TOURNAMENT = 0.5, 0.2, 3
_HELD_OUT = 0.2
_MOST_COUNTERFACTUALS = 3
# The least impurity that a split must remove, so that rules stay short.
_LEAST_GAIN = 0.005


@dataclass(eq=False, repr=False, kw_only=True)
class LORE(PatchworkExplainer):
    """A rule and counterfactual rules, from a tree fitted to series evolved around the case.

    Two populations swap segments with the background: one is rewarded for keeping the label and
    one for changing it, both for staying near the case. Each of up to three counterfactual rules
    has an example that the model confirmed.

    Paper: Guidotti and others, 2018.

    Differences: the form for series is whenwhy's own: a condition bounds a segment's mean, slope
    or deviation. The populations start from the case with a random share of segments replaced, so
    that labels that need many changes are reached. The tree is fitted to every distinct series
    that was tried, less a fifth that measures fidelity.

    Args:
        population: the individuals of both populations together.
        generations: the most generations of each population.
        conditions: the most conditions in a rule.
        budget: the most series that the model scores for a case.
    """

    name = "lore"

    population: int = 1000
    generations: int = 10
    conditions: int = 4
    budget: int = 10_000

    def _check_options(self) -> None:
        super()._check_options()
        check_count("population", self.population, least=20)
        check_count("generations", self.generations, least=0)
        check_count("conditions", self.conditions)

    def _search(self, patchwork: Patchwork) -> Finding:
        judge, evolution = patchwork.judge, _Evolution(patchwork)
        size = min(self.population, self.spendable // 2) // 2
        for keeps_label, allowance in ((True, self.spendable // 2), (False, self.spendable)):
            evolution.run(size, self.generations, keeps_label, allowance)
        recipes = patchwork.read(patchwork.known)
        answers = patchwork.answers(recipes)
        labels = judge.labels(answers)
        is_held = patchwork.rng.random(len(recipes)) < _HELD_OUT
        is_held[0] = False
        tree = _fit_tree(patchwork, recipes[~is_held], labels[~is_held], self.conditions)
        rules = tree.rules()
        route = np.argmax([patchwork.meets(rule, recipes) for rule in rules], axis=0)
        agrees = np.array([rule.outcome for rule in rules])[route] == labels

        def told(position: int) -> Rule:
            meets = route == position
            answer = None if position == route[0] else np.median(answers[meets & agrees])
            conditions = _without_idle(rules[position].conditions)
            coverage, precision = share(meets[is_held]), share(agrees[meets & is_held])
            return judge.rule(conditions, answer, coverage=coverage, precision=precision)

        nearest = ways_out(tree, patchwork.donors[OWN], route, labels, evolution.distances(recipes))
        rival = judge.case.rivals[0]
        others = sorted(nearest, key=lambda p: rules[p].outcome != rival)[:_MOST_COUNTERFACTUALS]
        return Finding(
            told(route[0]),
            share(agrees[is_held]),
            {"neighbours": len(recipes)},
            judge.notes("None of the series tried got another answer." * all(judge.keeps(answers))),
            [told(position) for position in others],
            [patchwork.series(recipes[[nearest[position]]])[0] for position in others],
        )


class _Evolution:
    def __init__(self, patchwork: Patchwork) -> None:
        self.patchwork, self.rng = patchwork, patchwork.rng
        stretches = map(patchwork.stretches, range(len(patchwork)))
        gaps = np.stack([np.square(s - s[OWN], dtype=float).sum(axis=1) for s in stretches], axis=1)
        self._gaps = gaps / (gaps.max(axis=0).sum() or 1)

    def distances(self, recipes: np.ndarray) -> np.ndarray:
        """Euclidean, from 0 for the case to 1 for the farthest series that a recipe gives."""
        return np.sqrt(np.take_along_axis(self._gaps, recipes, axis=0).sum(axis=1))

    def run(self, size: int, generations: int, keeps_label: bool, allowance: int) -> None:
        recipes = self.patchwork.partly_own(size)
        fitness = self._fitness(recipes, keeps_label)
        for _ in range(generations):
            if len(self.patchwork.known) - 1 + size > allowance:  # the case itself was free
                return
            rivals = self.rng.integers(size, size=(_TOURNAMENT, size))
            recipes = self._bred(recipes[rivals[fitness[rivals].argmax(axis=0), np.arange(size)]])
            fitness = self._fitness(recipes, keeps_label)

    def _bred(self, parents: np.ndarray) -> np.ndarray:
        rng, children = self.rng, parents.copy()
        pairs, pieces = len(parents) // 2, parents.shape[1]
        swapped = (rng.random((pairs, pieces)) < 0.5) & (rng.random((pairs, 1)) < _CROSSOVER)
        first, second = slice(0, pairs), slice(pairs, 2 * pairs)
        children[first] = np.where(swapped, parents[second], parents[first])
        children[second] = np.where(swapped, parents[first], parents[second])
        mutants = np.flatnonzero(rng.random(len(parents)) < _MUTATION)
        donors = rng.integers(1, len(self.patchwork.donors), size=len(mutants))
        children[mutants, rng.integers(pieces, size=len(mutants))] = donors
        return children

    def _fitness(self, recipes: np.ndarray, keeps_label: bool) -> np.ndarray:
        keeps = self.patchwork.judge.keeps(self.patchwork.answers(recipes))
        distances = self.distances(recipes)
        return (keeps == keeps_label) + (1 - distances) - (distances == 0)


def _fit_tree(
    patchwork: Patchwork, recipes: np.ndarray, labels: np.ndarray, depth: int
) -> RuleTree:
    """The first recipe is the case. It is given more weight until the tree labels it rightly."""
    from sklearn.tree import DecisionTreeClassifier

    # Counted in whole units, so that every threshold is a round number.
    units = unit_for(np.ptp(patchwork.statistics, axis=0))
    in_units = np.ceil(patchwork.statistics / units)
    # Far from zero, float32 could not tell them apart.
    centred = (in_units - in_units[OWN]).astype(np.float32)
    features = centred[recipes, np.arange(len(patchwork))].reshape(len(recipes), -1)
    tree = DecisionTreeClassifier(
        max_depth=depth, min_impurity_decrease=_LEAST_GAIN, random_state=0
    )
    weights = np.ones(len(recipes))
    while tree.fit(features, labels, weights).predict(features[:1])[0] != labels[0]:
        weights[0] *= 8

    def above(column: int, cut: float) -> Any:
        piece, statistic = divmod(column, units.shape[1])
        level = (np.floor(cut) + in_units[OWN, piece, statistic]) * units[piece, statistic]
        return patchwork.above(piece, statistic, level)

    return from_sklearn(tree, above, tree.classes_.tolist())


def _without_idle(conditions: tuple[Any, ...]) -> tuple[Any, ...]:
    """In order of time. A later bound on the same side of the same statistic is the tighter one."""
    tightest = {(c.channel, c.start, c.statistic, c.is_negated): c for c in conditions}
    return tuple(tightest[key] for key in sorted(tightest))
