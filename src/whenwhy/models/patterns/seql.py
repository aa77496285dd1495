"""SEQL (Ifrim, 2011): logistic regression on all substrings, one steepest weight at a time."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from whenwhy.compiling import kernel
from whenwhy.shapes.sax import NOWHERE
from whenwhy.shapes.substring_tree import SubstringTree

L1_SHARE = 0.2


def seql_rounds(
    tree: SubstringTree, signs: np.ndarray, penalty: float, tolerance: float
) -> Iterator[dict[int, float]]:
    """The weight of each chosen node, after each round. `signs` are the labels, as 1 and -1.

    It stops once a round changes the scores by less than `tolerance` of their size.
    """
    lasso, ridge = penalty * L1_SHARE, penalty * (1 - L1_SHARE)
    model: dict[int, float] = {}
    scores = np.zeros(len(signs))
    while True:
        pulls = signs * expit(-signs * scores)
        chosen, weights = np.array(list(model), dtype=np.int64), np.array(list(model.values()))
        # Chosen substrings also feel the penalty's slope, of which the tree's bound knows nothing.
        slopes = np.abs(tree.pulls_on(chosen, pulls) - lasso * np.sign(weights) - ridge * weights)
        node = tree.steepest(pulls, lasso + slopes.max(initial=0), chosen)
        if node == NOWHERE and not model:
            return
        node = int(chosen[slopes.argmax()]) if node == NOWHERE else node
        holders, old = tree.holders(node), model.pop(node, 0.0)
        new = _best_weight(scores[holders] - old, signs[holders], lasso, ridge)
        scores[holders] += new - old
        if new:
            model[node] = new
        yield model
        if abs(new - old) * holders.sum() <= tolerance * (1 + np.abs(scores).sum()):
            return


@kernel(error_model="numpy")
def _best_weight(scores: np.ndarray, signs: np.ndarray, lasso: float, ridge: float) -> float:
    """The line search: the objective is convex in one weight, so bisect on its slope."""
    odds = np.exp(scores)
    wanted = np.sum(signs > 0)
    pull = wanted - np.sum(odds / (1 + odds))
    if abs(pull) <= lasso:
        return 0.0
    side, low, high = np.sign(pull), 0.0, 32.0
    for _ in range(30):
        middle = (low + high) / 2
        factor, pull = np.exp(side * middle), float(wanted)
        for odd in odds:
            pull -= odd * factor / (1 + odd * factor)
        low, high = (middle, high) if side * pull > lasso + ridge * middle else (low, middle)
    return side * low
