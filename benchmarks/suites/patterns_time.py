"""The word and shapelet models beside their peers, in processor time. Run it on one thread.

It needs pyts and aeon. mrseql 0.0.4 needs pandas 2 and scikit-learn 1.5, so it runs in a process of
its own, from the folder that the variable MRSEQL names (`pip install --target`).
"""

import os
import resource
import subprocess
import sys

import whenwhy as ww
from benchmarks.data import splits
from benchmarks.suites.patterns import processor_time
from benchmarks.tables import timed
from whenwhy.models import SAXVSM, LearnedShapelets, MrSEQL, ShapeletTransform

MRSEQL = """
import sys, time, numpy as np, pandas as pd
from mrseql import MrSEQLClassifier
data = np.load(sys.argv[1])
train, test = (
    pd.DataFrame({0: [pd.Series(x[0], dtype=float) for x in data[name]]})
    for name in ("X_train", "X_test")
)
start = time.process_time()
model = MrSEQLClassifier(seql_mode="fs", symrep=["sax", "sfa"])
model.fit(train, data["y_train"])
print(time.process_time() - start, np.mean(model.predict(test) == data["y_test"]))
"""


def rows(folder):
    for part in (ford_a, mr_seql, sax_vsm, shapelet_search, learned_shapelets, interfaces):
        yield from part(folder)


def _row(work, ours, theirs):
    return {
        "work": work,
        "ours, s": ours[0],
        "peer, s": theirs[0],
        "ratio": theirs[0] / ours[0],
        "our accuracy": ours[1],
        "peer's accuracy": theirs[1],
    }


def _warm(work, train, test):
    """`work(X, y, X_test, y_test)`, timed after a small run that compiles it."""
    arrays = [train.X.astype(float), train.y, test.X.astype(float), test.y]
    work(*(array[:: len(array) // 8] for array in arrays))
    return processor_time(lambda: work(*arrays))


def _scoring(model):
    return lambda X, y, X_test, y_test: model.fit(X[:, 0], y).score(X_test[:, 0], y_test)


def _fitting(model, train, test):
    model.fit(train[:: len(train) // 8])
    return processor_time(lambda: model.fit(train))[0], model.score(test.X, test.y)


def ford_a(folder):
    """In wall time. It comes first, so that the process's peak memory is its own."""
    train, test = splits(folder, "FordA")
    seconds, model = timed(lambda: MrSEQL(progress=False).fit(train))
    accuracy = model.score(test.X, test.y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield {"MrSEQL on FordA: fit, s": seconds, "peak memory, GB": peak, "accuracy": accuracy}


def mr_seql(folder):
    settings = os.environ | {"PYTHONPATH": os.environ["MRSEQL"]}
    for name in ("GunPoint", "ECG5000"):
        command = [sys.executable, "-c", MRSEQL, folder / f"{name}.npz"]
        theirs = [*map(float, subprocess.check_output(command, env=settings).split()[-2:])]
        ours = _fitting(MrSEQL(progress=False), *splits(folder, name))
        yield _row(f"MrSEQL fit, {name}", ours, theirs)


def sax_vsm(folder):
    from pyts.classification import SAXVSM as Peer

    ours = SAXVSM(window=30, letters=4, alphabet=4, reduction="exact")
    theirs = Peer(window_size=30, word_size=4, n_bins=4)
    for name in ("GunPoint", "ECG5000"):
        times = (_warm(_scoring(model), *splits(folder, name)) for model in (ours, theirs))
        yield _row(f"SAXVSM fit and score, {name}", *times)


def shapelet_search(folder):
    from aeon.transformations.collection.shapelet_based import RandomShapeletTransform
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    def measured(model, train, test):
        seconds, distances = _warm(lambda X, y, new, _: model.fit(X, y).transform(new), train, test)
        head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        head.fit(model.transform(train.X.astype(float)), train.y)
        return seconds, head.score(distances, test.y)

    for name, classes in (("GunPoint", 2), ("ECG5000", 5)):
        ours = ShapeletTransform(candidates=2000, per_class=100 // classes, progress=False)
        theirs = RandomShapeletTransform(2000, max_shapelets=100, random_state=0)
        times = (measured(model, *splits(folder, name)) for model in (ours, theirs))
        yield _row(f"shapelet search and transform, {name}", *times)


def learned_shapelets(folder):
    from pyts.classification import LearningShapelets

    train, test = splits(folder, "GunPoint")
    ours = LearnedShapelets(per_length=12, epochs=100, progress=False)
    theirs = LearningShapelets(12, max_iter=1, random_state=0).fit(train.X[:, 0], train.y)
    seconds, _ = processor_time(lambda: theirs.set_params(max_iter=100).fit(train.X[:, 0], train.y))
    accuracy = theirs.score(test.X[:, 0], test.y)
    yield _row("LearnedShapelets fit, GunPoint", _fitting(ours, train, test), (seconds, accuracy))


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
