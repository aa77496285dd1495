"""Methods whose peers are tshap and time-interpret, on the small CNN and FordA."""

import numpy as np
import torch

import whenwhy as ww
from benchmarks.peers import attribution as peers
from benchmarks.suites.attribution import ZERO, ford, race, row, sampled
from benchmarks.tables import relative_error, timed
from whenwhy.blackbox.deletion import deletion_ranks


def tshap(model, X):
    ours, why, theirs, expected = race("tshap", model, X[:16], {"window": 20, "stride": 5}, ZERO)
    error = relative_error(why.details["window_values"], expected)
    return "tshap, 16 series", ours, theirs, f"{error:.0e} from the peer"


def feature_occlusion(model, X):
    own = {"baseline": "marginal", "background": X[100:300]}
    peer = peers.feature_occlusion(model, own["background"])
    return sampled("feature_occlusion", model, X[:2], {"draws": 10}, own, peer)


def kept_error(model, X, masks):
    """How far the probability moves when only each mask's top 15% of steps are kept."""
    top = np.array([deletion_ranks(mask, np.random.default_rng(0)) < 75 for mask in masks])
    with torch.no_grad():
        before, after = (model(torch.tensor(x)).softmax(dim=1) for x in (X, X * top))
    return float((before - after).abs().amax(dim=1).mean())


def masks(model, X, name):
    """Each side at its own defaults, but for the zero baseline and Dynamask's area."""
    X = X[:16]
    ours, why = timed(lambda: ww.explain(model, X, name, **ZERO))
    theirs, found = timed(lambda: getattr(peers, name)(model, X, len(X), steps=500))
    errors = [kept_error(model, X, mask) for mask in (why.values, found)]
    return f"{name}, 16 series", ours, theirs, "{:.3f}; the peer {:.3f}".format(*errors)


def importance_in_time(model, X):
    """On the first 100 steps, in three channels. Training the generators is not timed."""
    X = X[:, 0, :300].reshape(-1, 3, 100)
    model = torch.nn.Sequential(torch.nn.Conv1d(3, 1, 1), model).eval()
    peer = peers.importance_in_time(model, X[100:164])
    explainer = ww.ImportanceInTime(model).fit(X[100:164])
    ours, _ = timed(lambda: explainer.explain(X[:8]), 2)
    theirs, _ = timed(lambda: peer(X[:8], 8, explainer.draws))
    return "importance_in_time, 8 series", ours, theirs, "another generator"


def rows(folder):
    ((name, model, X),) = ford(folder, ["small_cnn"])
    found = [work(model, X) for work in (tshap, feature_occlusion, importance_in_time)]
    found += [masks(model, X, method) for method in ("dynamask", "extremal_mask")]
    return [row(work, name, *figures) for work, *figures in found]
