"""tscf-eval, at Euclidean distance, its fastest setting. Each gives a function of some series."""

import warnings


def _explaining(kind, model, train, **settings):
    with warnings.catch_warnings(action="ignore"):
        peer = kind(model, (train.X, train.y), distance="euclidean", **settings)

    def explain(X):
        with warnings.catch_warnings(action="ignore"):
            return [peer.explain(x) for x in X]

    return explain


def native_guide(model, train):
    from tscf_eval.counterfactuals.native_guide import NativeGuide

    return _explaining(NativeGuide, model, train, method="ng")


def comte(model, train):
    from tscf_eval.counterfactuals.comte import COMTE

    return _explaining(COMTE, model, train, n_distractors=2)
