"""pyts, aeon and mrseql, at the settings of one of our models.

Each is `peer(ours, X, y, X_new)`, and gives its seconds to fit and predict, and the predictions.
mrseql 0.0.4 needs pandas 2 and scikit-learn 1.5, so it runs in a process of its own, from the
folder that the variable MRSEQL names.
"""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np

from benchmarks.tables import timed

SAX_VSM = {"window": 30, "letters": 4, "alphabet": 4, "reduction": "exact"}

_MRSEQL = """
import json, sys, time, numpy as np, pandas as pd
from mrseql import MrSEQLClassifier
data = np.load(sys.argv[1])
train, new = (pd.DataFrame([[*map(pd.Series, x)] for x in data[name]]) for name in ("X", "new"))
start = time.perf_counter()
model = MrSEQLClassifier(seql_mode="fs", symrep=["sax", "sfa"])
model.fit(train, data["y"])
predictions = model.predict(new).tolist()
print(json.dumps([time.perf_counter() - start, predictions]))
"""


def mr_seql(ours, X, y, X_new):
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, X=X, y=y, new=X_new)
        settings = os.environ | {"PYTHONPATH": os.environ["MRSEQL"]}
        printed = subprocess.check_output(
            [sys.executable, "-Wignore", "-c", _MRSEQL, file.name], env=settings
        )
    return json.loads(printed.splitlines()[-1])


def sax_vsm(ours, X, y, X_new):
    from pyts.classification import SAXVSM

    peer = SAXVSM(window_size=ours.window, word_size=ours.letters, n_bins=ours.alphabet)
    return timed(lambda: peer.fit(X[:, 0], y).predict(X_new[:, 0]))


def learned_shapelets(ours, X, y, X_new):
    from pyts.classification import LearningShapelets

    peer = LearningShapelets(ours.per_length, max_iter=ours.epochs, random_state=0)
    return timed(lambda: peer.fit(X[:, 0], y).predict(X_new[:, 0]))


def shapelet_transform(ours, X, y, X_new):
    from aeon.transformations.collection.shapelet_based import RandomShapeletTransform
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    kept = ours.per_class * len(set(y))
    search = RandomShapeletTransform(ours.candidates, max_shapelets=kept, random_state=0)
    peer = make_pipeline(search, StandardScaler(), LogisticRegression(max_iter=2000))
    return timed(lambda: peer.fit(X, y).predict(X_new))
