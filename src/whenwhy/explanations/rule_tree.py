"""A decision tree over conditions, and the rules along its paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whenwhy.data.series import Cases, take
from whenwhy.explanations.conditions import Condition, Rule
from whenwhy.storage import Storable


@dataclass(frozen=True, eq=False)
class Leaf(Storable):
    outcome: Any
    is_numeric: bool = False

    n_nodes = 1
    depth = 0

    def rules(self, path: tuple[Condition, ...] = ()) -> list[Rule]:
        return [Rule(path, self.outcome, self.is_numeric)]

    def route(self, X: Cases) -> np.ndarray:
        return np.zeros(len(X), dtype=np.intp)

    def conditions(self) -> list[Condition]:
        return []

    def mapped(self, change: Callable[[Any], Condition]) -> "Leaf":
        return self


@dataclass(frozen=True, eq=False)
class Split(Storable):
    condition: Condition
    yes: "RuleTree"
    no: "RuleTree"

    @property
    def n_nodes(self) -> int:
        return 1 + self.yes.n_nodes + self.no.n_nodes

    @property
    def depth(self) -> int:
        return 1 + max(self.yes.depth, self.no.depth)

    def rules(self, path: tuple[Condition, ...] = ()) -> list[Rule]:
        """One rule for each leaf. Exactly one of them holds for any series."""
        met, unmet = (*path, self.condition), (*path, self.condition.negated())
        return self.yes.rules(met) + self.no.rules(unmet)

    def route(self, X: Cases) -> np.ndarray:
        """For each series, the position of its rule in `rules()`."""
        is_met, positions = self.condition.holds(X), np.empty(len(X), dtype=np.intp)
        leaves_under_yes = (self.yes.n_nodes + 1) // 2
        for branch, goes, offset in ((self.yes, is_met, 0), (self.no, ~is_met, leaves_under_yes)):
            if goes.any():
                positions[goes] = offset + branch.route(take(X, np.flatnonzero(goes)))
        return positions

    def conditions(self) -> list[Condition]:
        """This split's, then those under its yes, then those under its no."""
        return [self.condition, *self.yes.conditions(), *self.no.conditions()]

    def mapped(self, change: Callable[[Any], Condition]) -> "Split":
        """With each of `conditions()` changed, in that order."""
        return Split(change(self.condition), self.yes.mapped(change), self.no.mapped(change))


RuleTree = Leaf | Split


def split(condition: Condition, yes: RuleTree, no: RuleTree) -> RuleTree:
    """A split, unless it would decide nothing."""
    if isinstance(yes, Leaf) and isinstance(no, Leaf) and yes.outcome == no.outcome:
        return yes
    return Split(condition, yes, no)


def predict(tree: RuleTree, X: Cases) -> np.ndarray:
    return np.array([rule.outcome for rule in tree.rules()])[tree.route(X)]


def from_sklearn(
    estimator: Any, above: Callable[[int, float], Condition], outcomes: Sequence[Any] | None = None
) -> RuleTree:
    """A fitted scikit-learn tree as a `RuleTree`.

    Args:
        above: gives the condition "this column exceeds this threshold".
        outcomes: a classifier's label for each of its `classes_`; None for a regressor.
    """
    tree = estimator.tree_

    def build(node: int) -> RuleTree:
        if tree.children_left[node] < 0:
            value = tree.value[node, 0]
            return (
                Leaf(float(value[0]), True) if outcomes is None else Leaf(outcomes[value.argmax()])
            )
        condition = above(int(tree.feature[node]), float(tree.threshold[node]))
        return split(condition, build(tree.children_right[node]), build(tree.children_left[node]))

    return build(0)


def measured(rule: Rule, labels: np.ndarray, meets: np.ndarray) -> Rule:
    """With its coverage and precision, from some series' labels and which of them meet it."""
    return replace(rule, coverage=share(meets), precision=share(labels[meets] == rule.outcome))


def share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None


def ways_out(
    tree: RuleTree, x: np.ndarray, route: np.ndarray, labels: np.ndarray, distances: np.ndarray
) -> dict[int, int]:
    """The rules with another outcome than `x`'s, those that it breaks least often first.

    Each comes with the nearest of some series that meets it and has that label, or is left out.
    """
    rules = tree.rules()
    own, breaks, nearest = rules[tree.route(x[None])[0]].outcome, {}, {}
    for position, rule in enumerate(rules):
        shows = np.flatnonzero((route == position) & (labels == rule.outcome))
        if rule.outcome != own and len(shows):
            breaks[position] = sum(not c.holds(x[None])[0] for c in rule.conditions), len(rule)
            nearest[position] = int(shows[distances[shows].argmin()])
    return {position: nearest[position] for position in sorted(breaks, key=breaks.__getitem__)}
