"""Metrics through `ww.evaluate`, beside Quantus and Captum, on FordA. Needs Quantus."""

import contextlib
import io

import captum.attr
import captum.metrics
import numpy as np
import quantus
import torch

import whenwhy as ww
from benchmarks.data import splits, trained
from benchmarks.peers.attribution import in_batches, predicted
from benchmarks.suites.attribution import LOGIT, ford, row
from benchmarks.tables import timed, tuned

QUIET = {"disable_warnings": True, "normalise": False, "abs": False}


def quantus_call(metric, model, X, maps, size, **options):
    labels = predicted(model, torch.tensor(X)).numpy()
    with contextlib.redirect_stdout(io.StringIO()):
        return metric(model, X, labels, maps, channel_first=True, batch_size=size, **options)


def deletion(name, model, X, method):
    """Both directions: the most relevant first, and the least."""
    X = X[:32]
    maps = ww.explain(model, X, method, baseline=0).values

    def peer(count, size):
        metric = quantus.PixelFlipping(features_in_step=25, perturb_baseline=0.0, **QUIET)
        return [
            np.array(quantus_call(metric, model, X[:count], way * maps[:count], size, softmax=True))
            for way in (1, -1)
        ]

    options = {"metrics": "deletion", "fillers": "zero", "controls": 0}
    ours, found = timed(lambda: ww.evaluate(model, X, maps, **options), 3)
    size = tuned(lambda size: peer(16, size), [4, 8, 16])
    theirs, (expected, _) = timed(lambda: peer(32, size), 2)
    gap = np.abs(found.curves["zero"]["deletion"][:, 1:] - expected).max()
    return row(
        f"deletion curves of {method}, 32 series", name, ours, theirs, f"{gap:.0e} from Quantus"
    )


def integrated_gradients(model):
    """Ours, and Captum's at its best batch size."""
    method = captum.attr.IntegratedGradients(model)

    def peer(x, target):
        parts = zip(x.split(1), target.split(1), strict=True)
        return torch.cat([method.attribute(x, 0, t, internal_batch_size=17) for x, t in parts])

    return ww.IntegratedGradients(model, baseline=0, **LOGIT), peer


def sensitivity(name, model, X):
    X = X[:5]
    explainer, attribute = integrated_gradients(model)

    def peer(x, target):
        options = {"perturb_radius": 0.02 * float(x.std()), "max_examples_per_batch": 1}
        return captum.metrics.sensitivity_max(
            lambda x, target: attribute(x[0], target),
            x,
            n_perturb_samples=5,
            target=target,
            **options,
        )

    ours, found = timed(
        lambda: ww.evaluate(model, X, explainer, metrics="max_sensitivity", draws=5), 2
    )
    theirs, expected = timed(lambda: in_batches(model, X, 1, peer))
    means = f"{found['max_sensitivity'].mean:.3f}; Captum {expected.mean():.3f}, on other draws"
    return row("max-sensitivity of Integrated Gradients, 5 series", name, ours, theirs, means)


def randomisation(name, model, X):
    X = X[:5]

    def explain(model, inputs, targets, **_):
        attribute = integrated_gradients(model)[1]
        return attribute(torch.tensor(inputs), torch.tensor(targets)).numpy()

    metric = quantus.MPRT(layer_order="top_down", **QUIET)
    explainer = integrated_gradients(model)[0]
    theirs, layers = timed(
        lambda: quantus_call(metric, model, X, None, 5, explain_func=explain, softmax=False)
    )
    options = {"metrics": "model_randomisation", "stages": len(layers) - 1}
    ours, found = timed(lambda: ww.evaluate(model, X, explainer, **options), 2)
    last = np.mean(list(layers.values())[-1])
    means = f"{found['model_randomisation'].mean:.2f}; Quantus {last:.2f}, on other weights"
    return row("model randomisation of Integrated Gradients, 5 series", name, ours, theirs, means)


def time_to_choose(folder):
    from aeon.classification.convolution_based import MiniRocketClassifier
    from sklearn.ensemble import RandomForestClassifier

    train, _ = splits(folder, "ECG5000")
    models = {
        "FCN": trained(ww.models.FCN(), train, "ECG5000"),
        "MiniRocket": MiniRocketClassifier(random_state=0).fit(train.X, train.y),
        "forest": RandomForestClassifier(random_state=0).fit(train.X[:, 0], train.y),
    }
    for name, model in models.items():
        seconds, auto = timed(lambda model=model: ww.Auto(model).fit(train))
        yield {
            "auto on ECG5000": name,
            "time to choose, s": seconds,
            "chose": auto.trials["candidate"][0],
        }


def rows(folder):
    for name, model, X in ford(folder):
        for method in ("shapley", "integrated_gradients"):
            yield deletion(name, model, X, method)
        for work in (sensitivity, randomisation):
            yield work(name, model, X)
    yield from time_to_choose(folder)
