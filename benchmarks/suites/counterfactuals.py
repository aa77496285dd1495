"""The default counterfactual beside tscf-eval's Native Guide (`method="ng"`).

tscf-eval is not a dependency: `pip install --no-deps tscf-eval`.
"""

from dataclasses import replace

import numpy as np

import whenwhy as ww
from benchmarks.data import splits, trained
from benchmarks.peers.counterfactuals import native_guide
from whenwhy.data.splitting import sample
from whenwhy.evaluation.counterfactual_metrics import counterfactual_metrics
from whenwhy.models import ResNet

DATA_SETS = ["ECG200", "ECG5000", "GunPoint", "CBF", "Coffee", "BasicMotions", "Epilepsy"]
CASES = 20


def resnet(train, name):
    return trained(ResNet(), train, name)


def minirocket(train, name):
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(n_kernels=2016, random_state=0).fit(train.X, train.y)


def subjects(folder, build, cases):
    """Each data set's name, model, training split and some test cases."""
    for name in DATA_SETS:
        train, test = splits(folder, name)
        yield name, build(train, name), train, sample(test, cases)


def rows(folder, builds=(resnet, minirocket)):
    """Native Guide stops at any other class, so each side is scored on the class it reached."""
    for build in builds:
        for name, model, train, cases in subjects(folder, build, CASES):
            ours = ww.explain(model, cases, "counterfactual", background=train, progress=False)
            series, labels, _ = zip(*native_guide(model, train)(cases.X), strict=True)
            flipped = np.where(np.array(labels) != ours.prediction, labels, None).tolist()
            theirs = replace(ours, series=np.stack(series), to=flipped)
            we, they = (
                counterfactual_metrics(model, result, background=train).mean()
                for result in (ours, theirs)
            )
            yield {
                "model": build.__name__,
                "data": name,
                "found": f"{we.valid:.0%} / {they.valid:.0%}",
                "steps changed": f"{we.steps:.1%} / {they.steps:.1%}",
                "ratio of steps": f"{we.steps / they.steps:.2f}",
                "ratio of cells": f"{we.sparsity / they.sparsity:.2f}",
                "implausibility": f"{we.implausibility:.0f} / {they.implausibility:.0f}",
                "class distance": f"{we.class_distance:.1f} / {they.class_distance:.1f}",
                "jump": f"{we.jump:.2f} / {they.jump:.2f}",
            }
