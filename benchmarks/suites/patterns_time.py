"""The word and shapelet models beside their peers, on real data. Run it on one thread."""

import resource

import numpy as np

import whenwhy as ww
from benchmarks.data import splits
from benchmarks.peers import patterns as peers
from benchmarks.suites.patterns import processor_time
from benchmarks.tables import timed
from whenwhy.models import SAXVSM, LearnedShapelets, MrSEQL, ShapeletTransform


def rows(folder):
    for part in (ford_a, beside_the_peers, interfaces):
        yield from part(folder)


def ford_a(folder):
    """In wall time. It comes first, so that the process's peak memory is its own."""
    train, test = splits(folder, "FordA")
    seconds, model = timed(lambda: MrSEQL(progress=False).fit(train))
    accuracy = model.score(test.X, test.y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield {"MrSEQL on FordA: fit, s": seconds, "peak memory, GB": peak, "accuracy": accuracy}


def beside_the_peers(folder):
    """Fitting and predicting, after a small run that compiles both sides."""
    for name, classes in (("GunPoint", 2), ("ECG5000", 5)):
        train, test = splits(folder, name)
        X, X_new = train.X.astype(float), test.X.astype(float)
        pairs = {
            peers.mr_seql: MrSEQL(),
            peers.sax_vsm: SAXVSM(**peers.SAX_VSM),
            peers.shapelet_transform: ShapeletTransform(candidates=2000, per_class=100 // classes),
        }
        if name == "GunPoint":
            pairs[peers.learned_shapelets] = LearnedShapelets(per_length=12, epochs=100)
        for peer, model in pairs.items():
            some = slice(None, None, len(X) // 8)
            model.fit(X[some], train.y[some]).predict(X_new[:2])
            peer(model, X[some], train.y[some], X_new[:2])
            ours, found = timed(
                lambda model=model, X=X, y=train.y, new=X_new: model.fit(X, y).predict(new)
            )
            theirs, expected = peer(model, X, train.y, X_new)
            yield {
                "work": f"{type(model).__name__}, {name}",
                "ours, s": ours,
                "peer, s": theirs,
                "ratio": theirs / ours,
                "our accuracy": np.mean(found == test.y),
                "peer's accuracy": np.mean(np.array(expected) == test.y),
            }


def interfaces(folder):
    """What a fitted model costs to use, on one case and on all 4,500."""
    train, test = splits(folder, "ECG5000")
    for kind in (SAXVSM, MrSEQL, ShapeletTransform, LearnedShapelets):
        model = kind(progress=False).fit(train)
        model.explain(test[0])
        calls = {
            "explain one, s": (model.explain, test[1]),
            "predict all, s": (model.predict, test.X),
            "explain all, s": (lambda X, model=model: ww.explain(model, X, "intrinsic"), test),
        }
        times = {k: processor_time(lambda f=f, X=X: f(X))[0] for k, (f, X) in calls.items()}
        yield {"model": kind.__name__} | times
