"""The time of counterfactuals on ResNets: beside Native Guide, by method, and by length."""

from functools import partial

import numpy as np

import whenwhy as ww
from benchmarks.data import splits
from benchmarks.peers.counterfactuals import native_guide
from benchmarks.suites.counterfactuals import CASES, resnet, subjects
from benchmarks.tables import timed
from whenwhy.evaluation.counterfactual_metrics import counterfactual_metrics

METHODS = ["counterfactual", "native_guide", "comte", "wachter", "visual_counterfactual"]
FEW = 3


def rows(folder):
    yield from _beside_native_guide(folder)
    yield from _by_method(folder)
    yield from _by_length(folder)


def _beside_native_guide(folder):
    """Both sides are set up once, untimed; "with set-up" times that too."""
    for name, model, train, cases in subjects(folder, resnet, CASES):
        ww.explain(model, train[:8], "counterfactual", background=train)
        our_start, ours = timed(partial(ww.Counterfactual(model, progress=False).fit, train))
        their_start, theirs = timed(partial(native_guide, model, train))
        # Only one run, for a second would find the model's answers for the donors remembered.
        we, they = (timed(partial(explain, cases.X))[0] for explain in (ours.explain, theirs))
        yield {
            "data": name,
            "whenwhy, ms a case": round(1000 * we / len(cases)),
            "Native Guide, ms a case": round(1000 * they / len(cases)),
            "times as fast": f"{they / we:.1f}",
            "with set-up": f"{(their_start + they) / (our_start + we):.1f}",
        }


def _by_method(folder):
    train, test = splits(folder, "BasicMotions")
    model, cases = resnet(train, "BasicMotions"), test[:: len(test) // FEW][:FEW]
    for method in METHODS:
        seconds, why = timed(partial(ww.explain, model, cases, method, background=train))
        scores = counterfactual_metrics(model, why, background=train).mean()
        yield {
            "method": method,
            "s a case": seconds / FEW,
            "found": f"{why.found.sum()}/{FEW}",
            "cells changed": f"{scores.sparsity:.1%}",
            "runs": scores.runs,
            "jump": scores.jump,
        }


def _by_length(folder):
    """Each series is repeated, so that the network still tells the classes apart."""
    train, test = splits(folder, "ECG200")
    model = resnet(train, "ECG200")
    for repeats in (1, 10, 100):
        background, cases = (np.tile(data.X, repeats) for data in (train, test[:FEW]))
        explain = partial(ww.explain, model, cases, "counterfactual", background=background)
        seconds, why = timed(explain)
        yield {
            "steps": cases.shape[-1],
            "s a case": seconds / FEW,
            "found": f"{why.found.sum()}/{FEW}",
        }
