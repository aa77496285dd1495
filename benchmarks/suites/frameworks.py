"""The Keras example on each installed back end, through `ww.explain`, rebuilding included.

The peer is Captum on torch. Elsewhere it is the loop that one would write by hand, compiled
beforehand. Each runs at its best batch size, and is not charged for finding the predicted class.
"""

import importlib.util
import multiprocessing
import os

import numpy as np

import whenwhy as ww
from benchmarks.data import CACHE, splits
from benchmarks.tables import relative_error, timed, tuned

MODEL = CACHE / "forda.keras"
STEPS, WINDOW, CASES = 50, 10, 16


def with_captum(model):
    import captum.attr
    import torch

    def paths(X, size):
        method = captum.attr.IntegratedGradients(model)
        settings = {"n_steps": STEPS, "internal_batch_size": size}
        return torch.cat([method.attribute(x, 0, 0, **settings) for x in torch.tensor(X).split(1)])

    def windows(X, size):
        method = captum.attr.Occlusion(model)
        parts = torch.tensor(X).split(1)
        return torch.cat([method.attribute(x, (WINDOW, 1), 1, 0, 0, None, size) for x in parts])

    return paths, windows


def by_hand(model, backend):
    if backend == "jax":
        import jax

        forward, slopes = jax.jit(model), jax.jit(jax.grad(lambda x: model(x).sum()))
    else:
        import tensorflow as tf

        forward, slopes = tf.function(model), tf.function(lambda x: tf.gradients(model(x), x)[0])

    def batched(function, X, size):
        return np.concatenate([function(X[i : i + size]) for i in range(0, len(X), size)])

    def paths(X, size):
        nodes, weights = np.polynomial.legendre.leggauss(STEPS)
        shares = (nodes[:, None, None].astype(np.float32) + 1) / 2
        return [x * np.average(batched(slopes, shares * x, size), 0, weights) for x in X]

    def windows(X, size):
        offsets = np.arange(X.shape[1]) - np.arange(X.shape[1] - WINDOW + 1)[:, None]
        gone = (offsets >= 0) & (offsets < WINDOW)
        falls = (
            np.array(forward(x[None])) - batched(forward, x * ~gone[..., None], size) for x in X
        )
        return [(fall * gone).sum(axis=0) / gone.sum(axis=0) for fall in falls]

    return paths, windows


def on_back_end(folder, backend):
    os.environ["KERAS_BACKEND"] = backend
    train, test = splits(folder, "FordA")
    if not MODEL.exists():
        from examples.keras_forda import trained

        CACHE.mkdir(exist_ok=True)
        trained(train, np.unique(train.y)).save(MODEL)
    model, X = ww.load_model(MODEL), test.X[:CASES].astype(np.float32)
    accuracy = np.mean(ww.wrap(model, classes=np.unique(train.y)).predict(test) == test.y)
    peers = with_captum(model) if backend == "torch" else by_hand(model, backend)
    methods = {
        "integrated_gradients": {"steps": STEPS},
        "occlusion": {"window": WINDOW, "stride": 1},
    }
    last = np.ascontiguousarray(X.swapaxes(1, 2))

    def row(method, peer):
        options = {"target": 1, "baseline": 0, **methods[method]}
        ours, why = timed(lambda: ww.explain(model, X, method, **options), 3)
        sizes = [10, 20, 40]
        for size in sizes if backend != "torch" else []:
            peer(last[:1], size)  # each size compiles
        size = tuned(lambda size: peer(last[:1], size), sizes)
        theirs, expected = timed(lambda: peer(last, size))
        expected = expected.detach().numpy() if backend == "torch" else np.array(expected)
        return {
            "back end": backend,
            "test accuracy": float(accuracy),
            "method": method,
            "ours, s": ours,
            "peer, s": theirs,
            "ratio": theirs / ours,
            "difference": f"{relative_error(why.values, expected):.0e}",
        }

    return list(map(row, methods, peers))


def rows(folder):
    for backend in filter(importlib.util.find_spec, ("torch", "tensorflow", "jax")):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            yield from pool.apply(on_back_end, (folder, backend))
