"""From a neighbourhood to a tree, and from the tree to one series' rules."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.nearest import distances
from whenwhy.explainers.lasts.neighbourhood import FRESH, Neighbours
from whenwhy.explainers.lasts.tree import Splitter, grow
from whenwhy.explainers.rules.local import Finding
from whenwhy.explanations.conditions import Rule, letter
from whenwhy.explanations.rule_tree import RuleTree, measured, ways_out
from whenwhy.shapes.sax import block_means

SURROGATES = ("shapelet", "sax")

# Longer series are averaged in blocks, to keep time level.
_MOST_STEPS = 300
# A rule that covers fewer of the neighbours than this is an exception, and is listed last.
_RARE = 0.1
_RELIABLE = 0.8
SHOWN, _TRIALS = (1, 2, 4, 8, 16), 50


def fit_tree(
    x: np.ndarray,
    own: int,
    known: Neighbours,
    channels: list[int],
    surrogate: str,
    depth: int,
    seed: int,
) -> RuleTree:
    """Its outcomes are positions in the model's classes."""
    block = math.ceil(x.shape[-1] / _MOST_STEPS)
    labels = np.concatenate([[own], known.labels])
    is_own = labels == own
    X = block_means(np.concatenate([x[None, channels], known.X[:, channels]]), block)
    splitter: Splitter
    if surrogate == "sax":
        from whenwhy.explainers.lasts.sax_splitter import SaxSplitter

        splitter = SaxSplitter(X, is_own)
    else:
        from whenwhy.explainers.lasts.shapelet_splitter import ShapeletSplitter

        splitter = ShapeletSplitter(X, is_own, seed)
    tree = grow(splitter, labels, depth)
    return tree.mapped(lambda c: replace(c, channel=channels[c.channel], block=block))


def read_tree(
    tree: RuleTree,
    x: np.ndarray,
    own: int,
    known: Neighbours,
    fresh: Neighbours,
    classes: np.ndarray,
    rng: Rng,
) -> Finding:
    """Each rule is measured on the fresh neighbours, and shown by the known one nearest to `x`."""
    rules, gaps = tree.rules(), distances(x, known.X)
    (own_leaf,), known_leaves, fresh_leaves = map(tree.route, (x[None], known.X, fresh.X))
    says_own = np.array([rule.outcome == own for rule in rules])
    names: dict[int, str] = {}

    def named(condition: Any) -> Any:
        """From A, in the order that the reader meets the shapes."""
        return replace(condition, name=names.setdefault(id(condition.shape), letter(len(names))))

    def told(leaf: int) -> Rule:
        rule = measured(rules[leaf], fresh.labels, fresh_leaves == leaf)
        conditions = tuple(map(named, rule.conditions))
        return replace(rule, conditions=conditions, outcome=classes[rule.outcome].item())

    nearest = ways_out(tree, x, known_leaves, known.labels, gaps)
    others = sorted(nearest, key=lambda leaf: np.sum(known_leaves == leaf) < _RARE * len(known))
    fidelity = float(np.mean(says_own[fresh_leaves] == fresh.is_own))
    details = {
        "neighbourhood_fidelity": np.mean(says_own[known_leaves] == known.is_own),
        "instance_fidelity": says_own[own_leaf],
    }
    unsplit = "No shape was found that tells the exemplars from the counterexemplars."
    return Finding(
        told(own_leaf),
        fidelity,
        details | _usefulness(gaps, known.is_own, rng),
        _caveats(fidelity, fresh) if others else unsplit,
        [told(leaf) for leaf in others],
        [known.X[nearest[leaf]].copy() for leaf in others],
    )


def _usefulness(gaps: np.ndarray, is_own: np.ndarray, rng: Rng) -> dict[str, Any]:
    """How often, shown a few neighbours of each kind, the nearest to the series is an exemplar."""

    def nearest(side: np.ndarray, shown: int) -> np.ndarray:
        return rng.choice(gaps[side], (_TRIALS, shown)).min(axis=1)

    return {f"usefulness_{n}": np.mean(nearest(is_own, n) < nearest(~is_own, n)) for n in SHOWN}


def _caveats(fidelity: float, fresh: Neighbours) -> str:
    notes = []
    if len(fresh) < FRESH:
        notes.append(f"Only {len(fresh)} of those could be drawn within the budget.")
    if len(set(fresh.labels[~fresh.is_own])) > 1:
        notes.append("Several other classes lie nearby, and that figure counts them as one.")
    if fidelity < _RELIABLE:
        notes.append("Guessing would reach 50%, so do not rely on these rules.")
    return " ".join(notes)
