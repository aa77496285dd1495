"""Explain again and compare."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from whenwhy.blackbox.deletion import moved_at_random
from whenwhy.context import Context
from whenwhy.data.series import Cases
from whenwhy.evaluation.findings import Subject


def ranked(values: np.ndarray) -> np.ndarray:
    """Each cell's rank, less the mean rank. Ties share theirs."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + values.size) / 2)[level]


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of two `ranked` maps, over the cells that the finer tells apart; NaN if one is constant."""
    first, second = np.broadcast_arrays(first, second)
    size = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.vdot(first, second) / size) if size else np.nan


def correlations(first: Cases, second: Cases) -> np.ndarray:
    """Spearman's, for each case."""
    return np.array([correlation(*map(ranked, pair)) for pair in zip(first, second, strict=True)])


def beside_moved_copies(
    subject: Subject,
    values: np.ndarray,
    maps: Iterable[np.ndarray],
    compare: Callable[[np.ndarray, np.ndarray], float],
) -> np.ndarray:
    """`(cases, 1 + controls)`: `values`, then each map compared with its own random copies."""
    controls = [
        [compare(own, moved) for moved in moved_at_random(own, rng, subject.controls)]
        for own, rng in zip(maps, subject.bench.rngs(), strict=True)
    ]
    return np.column_stack([values, np.reshape(controls, (len(values), -1))])


def explain_again(subject: Subject, X: Cases | None = None, context: Context | None = None) -> Any:
    """For other series or another model, with the same targets and the same randomness."""
    explainer, first = subject.require_explainer(), subject.bench.decisions
    context = context or subject.bench.context
    data = first.data if X is None else first.data.but(X=X)
    decided = context.decide(data, subject.result.target.tolist())
    again = replace(decided, rivals=first.rivals, twins=first.data)
    if context is not subject.bench.context and explainer.learns_the_model:
        return explainer.fitted_within(context, data).explain_decided(again)
    return explainer.moved_to(context).explain_decided(again)
