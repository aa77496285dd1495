"""Max-sensitivity (Yeh et al., 2019): how far a map moves when its series hardly does."""

import numpy as np

from whenwhy.data.series import channel_moments, stack_if_equal
from whenwhy.evaluation.findings import Findings, Subject
from whenwhy.evaluation.similarity import beside_moved_copies, explain_again
from whenwhy.explanations.wording import percent

RADIUS = 0.02


def relative_change(first: np.ndarray, second: np.ndarray) -> float:
    size = np.linalg.norm(first)
    return float(np.linalg.norm(second - first) / size) if size else np.nan


def max_sensitivity(subject: Subject) -> Findings:
    subject.require_explainer()
    bench, result = subject.bench, subject.result
    background = bench.context.background
    rngs = bench.rngs()
    radii = [
        RADIUS * (background.source.moments if background else channel_moments([x]))[1]
        for x in result.X
    ]
    changes, flips = [], []
    for _ in range(subject.draws):
        nudged = [
            (x + radius * rng.uniform(-1, 1, x.shape)).astype(x.dtype)
            for x, radius, rng in zip(result.X, radii, rngs, strict=True)
        ]
        again = explain_again(subject, stack_if_equal(nudged))
        changes.append(list(map(relative_change, result.values, again.values)))
        flips.append(again.prediction != result.prediction)
    meaning = (
        f"The largest relative change in a map, over {subject.draws} nudges of its series by "
        f"{RADIUS:.0%} of a deviation,"
    )
    scores = beside_moved_copies(subject, np.max(changes, axis=0), result.values, relative_change)
    # An explainer of pure noise would pass by a hair against its moved copies, so a bar decides.
    measure = subject.measure("max_sensitivity", meaning, scores, better="lower", bar=0.5)
    notes = []
    if not bench.is_regression and np.any(flips):
        notes = [f"{percent(np.mean(flips))} of the nudges changed the label, and so may the map."]
    return Findings([measure], notes=notes)
