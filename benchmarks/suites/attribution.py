"""Each method through `ww.explain`, tracing included, beside its peer at its best batch size.

The networks are trained on FordA's training split and explained on its test split.
"""

from functools import partial

import numpy as np

import whenwhy as ww
from benchmarks import subjects
from benchmarks.data import splits
from benchmarks.peers import attribution as peers
from benchmarks.tables import relative_error, timed, tuned

LOGIT = {"score": "logit"}
ZERO = {"baseline": 0}


def ford(folder, names=("small_cnn", "fcn")):
    train, test = splits(folder, "FordA")
    for name in names:
        yield name, subjects.network(getattr(subjects, name), train[:600], epochs=2), test.X


def row(work, network, ours, peer, error):
    return {
        "work": work,
        "network": network,
        "ours, s": ours,
        "peer, s": peer,
        "ratio": peer / ours,
        "error": error,
    }


def race(method, model, X, shared, own, sizes=(8, 16, 32, 64), peer=None):
    """Our seconds and result, then the peer's. Both get the `shared` options, and we get `own`."""
    peer = partial(peer or partial(getattr(peers, method), model), **shared)
    ours, why = timed(lambda: ww.explain(model, X, method, **shared, **own, **LOGIT), 3)
    size = tuned(lambda size: peer(X[: max(1, len(X) // 8)], size), sizes)
    theirs, expected = timed(lambda: peer(X, size))
    if theirs < 2:
        theirs = min(theirs, timed(lambda: peer(X, size), 2)[0])
    return ours, why, theirs, expected


def occlusion(model, X):
    options = {"window": 10, "stride": 1}
    ours, why, theirs, expected = race("occlusion", model, X[:16], options, ZERO)
    gap = np.abs(why.values - expected).max()
    yield "occlusion, 16 series", ours, theirs, f"{gap:.0e} from the peer"


def shapley(model, X):
    """The peer explains one case at a time, so it is timed on 8 and scaled to 64."""
    ours, why = timed(lambda: ww.explain(model, X[:64], "shapley", segments=20, **ZERO, **LOGIT), 3)
    assert not why.details["error"].any()
    size = tuned(lambda size: peers.shapley(model, X[:1], size, 20, 256), [8, 16, 32, 64])
    theirs, estimates = timed(lambda: peers.shapley(model, X[:8], size, 20, 1000))
    off = relative_error(estimates, why.details["segment_values"][:8])
    yield "shapley, 64 series", ours, 8 * theirs, f"exact; the peer {off:.1%}"


def integrated_gradients(model, X):
    method, X = "integrated_gradients", X[:16]
    ours, why, theirs, expected = race(method, model, X, {}, ZERO, [5, 10, 17, 25, 50])
    truth = ww.explain(model, X, method, steps=400, **ZERO, **LOGIT).values
    errors = (relative_error(values, truth) for values in (why.values, expected))
    yield f"{method}, 16 series", ours, theirs, "{:.2%}; the peer {:.2%}".format(*errors)


def single_passes(model, X):
    for method, shared, own in [
        ("saliency", {}, {}),
        ("gradient_input", {}, ZERO),
        ("deeplift", {}, ZERO),
        ("lrp", {"rule": "epsilon", "epsilon": 1e-9}, {}),
        ("grad_cam", {}, {}),
    ]:
        ours, why, theirs, expected = race(method, model, X[:256], shared, own, [4, 8, 16, 32])
        error = f"{relative_error(why.values, expected):.0e} from the peer"
        yield f"{method}, 256 series", ours, theirs, error


def sampled(method, model, X, shared, own, peer=None):
    """Its distance from the peer stands beside that between two seeds of ours."""
    ours, why, theirs, expected = race(method, model, X, shared, own, [4, 8, 16, 32], peer)
    again = ww.explain(model, X, method, seed=1, **shared, **own, **LOGIT)
    if method == "lime":
        expected = np.repeat(expected[:, None], 25, axis=-1) / 25
    errors = (relative_error(why.values, other) for other in (expected, again.values))
    words = "{:.0e} from the peer; {:.0e} between seeds".format(*errors)
    return f"{method}, {len(X)} series", ours, theirs, words


def smoothgrad_and_lime(model, X):
    yield sampled("smoothgrad", model, X[:8], {}, {})
    yield sampled("lime", model, X[:8], {"segments": 20, "budget": 1000}, ZERO)


def rows(folder):
    for name, model, X in ford(folder):
        for works in (occlusion, shapley, integrated_gradients, single_passes, smoothgrad_and_lime):
            for work, *figures in works(model, X):
                yield row(work, name, *figures)
