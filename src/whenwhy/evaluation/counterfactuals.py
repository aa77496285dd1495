"""Counterfactual metrics, each beside what chance would give."""

from typing import Any, Literal

import numpy as np

from whenwhy.blackbox.deletion import moved_at_random
from whenwhy.data.labels import find_label
from whenwhy.data.series import resample
from whenwhy.evaluation.bench import Bench
from whenwhy.evaluation.counterfactual_metrics import Scorer
from whenwhy.evaluation.findings import Findings
from whenwhy.explanations.counterfactuals import Counterfactuals

# The control of these is a random background series that gets the wanted answer.
_SIZES: dict[str, tuple[Literal["lower"] | None, str]] = {
    "l1": ("lower", "The sum of the changes, in deviations,"),
    "l2": ("lower", "The length of the change, in deviations,"),
    "linf": ("lower", "The largest change, in deviations,"),
    "relative_distance": ("lower", "That length over the distance to the nearest such real series"),
    "sparsity": ("lower", "The share of values that change"),
    "channels": (None, "The number of channels that change"),
    "runs": (None, "The number of separate stretches that change"),
    "implausibility": (None, "The percentile of its distance from real series, where 50 is usual,"),
}


def score_counterfactuals(bench: Bench, result: Counterfactuals) -> Findings:
    scorer = Scorer(bench.context, result)
    background, moved, strangers = scorer.references.background, [], []
    for x, edited, to, rng in zip(result.X, result.series, result.to, bench.rngs(), strict=True):
        moved.append(x + moved_at_random(np.nan_to_num(edited - x), rng, 1)[0])
        source = background.source
        if result.classes is not None and (wanted := find_label(to, result.classes)) is not None:
            source = background.of_class(wanted) or source
        strangers.append(resample(source.X[rng.integers(len(source.X))], x.shape[-1]))
    own, by_moving, by_swapping = map(scorer.table, (result.series, moved, strangers))
    tests: list[tuple[str, Any, str, Any]] = [
        ("valid", "higher", "The share of changes that get the wanted answer", by_moving),
        *((name, *test, by_swapping) for name, test in _SIZES.items()),
    ]
    measures = [
        bench.measure(name, meaning, own[name], control=other[name].to_numpy(float), better=better)
        for name, better, meaning, other in tests
    ]
    note = (
        "At random, validity is that of the same change made elsewhere, and the rest are those of "
        "swapping in a whole series with the wanted answer. Only valid changes count towards them."
    )
    return Findings(measures, notes=[note])
