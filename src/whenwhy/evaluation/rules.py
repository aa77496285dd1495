"""Scores for rules. At random, a case gets the rules' answer for another case."""

from typing import Any

import numpy as np

from whenwhy.data.labels import class_indices
from whenwhy.data.seen import is_among, remembered
from whenwhy.data.series import channel_moments
from whenwhy.evaluation.bench import Bench
from whenwhy.evaluation.findings import Findings
from whenwhy.explanations.local_rules import LocalRules
from whenwhy.explanations.measures import Measure
from whenwhy.explanations.rules import Rules

NOISE = 0.1


def score_rules(bench: Bench, rules: Rules) -> Findings:
    context, decisions = bench.context, bench.decisions
    data, classes = decisions.data, context.box.classes

    def answers(X: Any) -> np.ndarray:
        said = rules.predict(X)
        return said if classes is None else class_indices(said, classes, "The rules' label")

    noisy = [
        (x + NOISE * channel_moments([x])[1] * rng.normal(size=x.shape)).astype(x.dtype)
        for x, rng in zip(data.X, bench.rngs(), strict=True)
    ]
    said, is_new = answers(data), np.ones(len(data), dtype=bool)
    if context.background:
        is_new = ~is_among(data, remembered(context.background.data))
    holds = is_new.copy()
    if classes is not None:
        holds &= context.box.predict(data.but(X=noisy))[1] == decisions.predicted
    tests = [
        ("fidelity", decisions.predicted, is_new, "the model's"),
        ("robustness", answers(noisy), holds, f"their own under noise of {NOISE} deviations"),
    ]
    if data.y is not None and classes is not None:
        tests.append(("accuracy", context.true_classes(data), is_new, "the true one"))
    findings = Findings(facts={"depth": rules.depth, "nodes": rules.n_nodes})
    findings.measures = [_agreement(bench, said, *test) for test in tests]
    for name, which in {"coverage": "meet a case's rule", "precision": "it gets right"}.items():
        values = np.array([getattr(rule, name) for rule in rules.rules])[rules.fired]
        meaning = f"The share of the series that {which}"
        findings.measures.append(bench.measure(name, meaning, values))
    findings.notes = [f"The tree has {rules.n_nodes} nodes and a depth of {rules.depth}."]
    if not is_new.all():
        findings.notes.append(f"{np.sum(~is_new)} cases are in the background too, and left out.")
    return findings


def _agreement(
    bench: Bench, said: np.ndarray, name: str, other: np.ndarray, counts: np.ndarray, whose: str
) -> Measure:
    if bench.is_regression:
        own, anyone = np.abs(said - other), _mean_distances(other, said)
        meaning = f"The mean distance between the rules' value and {whose}"
    else:
        own, anyone = said == other, np.bincount(said, minlength=other.max() + 1)[other] / len(said)
        meaning = f"The share of cases where the rules' label is {whose}"
    own, anyone = np.where(counts, [own, anyone], np.nan)
    better = "lower" if bench.is_regression else "higher"
    return bench.measure(name, meaning, own, control=anyone, better=better)


def _mean_distances(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """From each point to all `values`, without a table of every pair."""
    values = np.sort(values).astype(np.float64)
    below, sums = np.searchsorted(values, points), np.append(0, np.cumsum(values))
    return (points * (2 * below - len(values)) + sums[-1] - 2 * sums[below]) / len(values)


def score_local_rules(bench: Bench, rules: LocalRules) -> Findings:
    """Each method measured these on fresh neighbours of its own, which are not kept."""
    factual, nearby = rules.factual, "The agreement of rules and model on fresh series nearby"
    columns: list[tuple[str, str, Any]] = [
        ("local_fidelity", nearby, rules.fidelity),
        ("precision", "A rule's precision", [rule.precision for rule in factual]),
        ("coverage", "A rule's coverage", [rule.coverage for rule in factual]),
        ("conditions", "The number of conditions in a rule", list(map(len, factual))),
    ]
    return Findings([bench.measure(*column) for column in columns])
