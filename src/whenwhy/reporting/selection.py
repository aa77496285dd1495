"""Which cases a report shows."""

from collections.abc import Iterable
from itertools import zip_longest
from numbers import Integral
from typing import Any

import numpy as np

from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.ids import by_id
from whenwhy.errors import WhenwhyError, check_count
from whenwhy.reporting.doubt import Doubt
from whenwhy.reporting.performance import Performance

MOST_CASES = 200


def choose(
    decisions: Decisions, performance: Performance, doubt: Doubt, cases: Any, seed: int
) -> np.ndarray:
    """`cases` is how many to spread over the data, or a list of ids."""
    if isinstance(cases, Integral):
        return _spread(decisions.predicted, performance, doubt, int(cases), seed)
    return by_id(decisions.data, cases)


def check_cases(data: Dataset, cases: Any) -> None:
    is_list = isinstance(cases, Iterable) and not isinstance(cases, str)
    count = len(by_id(data, cases)) if is_list else cases
    check_count("cases", count)
    if count > MOST_CASES:
        raise WhenwhyError(f"A report shows at most {MOST_CASES} cases. Use ww.explain for more.")


def in_turn(groups: np.ndarray, among: np.ndarray, rng: np.random.Generator) -> list[int]:
    """The cases `among`, shuffled, then taken from each group in turn."""
    shuffled = rng.permutation(among)
    queues = [shuffled[groups[shuffled] == group] for group in np.unique(groups[among])]
    return [int(case) for round_ in zip_longest(*queues) for case in round_ if case is not None]


def groups_of(predicted: np.ndarray) -> np.ndarray:
    """Each case's predicted class, or the third of the predictions in which it lies."""
    if predicted.dtype.kind == "f":
        return np.searchsorted(np.quantile(predicted, [1 / 3, 2 / 3]), predicted)
    return predicted


def _spread(
    predicted: np.ndarray, performance: Performance, doubt: Doubt, count: int, seed: int
) -> np.ndarray:
    """Up to a third mistakes, up to a sixth the most doubtful, and the rest across all groups."""
    rng, is_regression = np.random.default_rng(seed), predicted.dtype.kind == "f"
    truth, mistakes = performance.truth, performance.mistakes
    wrong = mistakes.tolist() if is_regression or truth is None else in_turn(truth, mistakes, rng)
    others = np.setdiff1d(np.arange(len(predicted)), wrong)
    flagged = others[doubt.flagged[others]]
    doubtful = flagged[np.argsort(-doubt.scores[flagged], kind="stable")][: count // 6].tolist()
    room = count - len(doubtful) - min(len(wrong), max(1, count // 3))
    ordinary = in_turn(groups_of(predicted), np.setdiff1d(others, doubtful), rng)[:room]
    return np.array([*ordinary, *doubtful, *wrong])[:count]
