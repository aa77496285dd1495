"""Every method, fitted once: at its defaults, or at the settings that its peer shares."""

from functools import cache, partial

import whenwhy as ww
from benchmarks.everything import files
from benchmarks.everything.inputs import FOR_METHODS, AsClassifier, as_function
from benchmarks.everything.work import Peer, Work
from benchmarks.peers import attribution, counterfactuals
from whenwhy.api.registry import METHODS, explainer_class

NAMES, INPUTS = list(METHODS), FOR_METHODS
STEPS_AT_ONCE = (2**11, 2**13, 2**15)
FEW = 2

ZERO = {"baseline": 0}
# The peer's library, the options that only we need in order to match it, and whether it batches.
ATTRIBUTION_PEERS = {
    "saliency": ("Captum", {}, True),
    "gradient_input": ("Captum", ZERO, True),
    "integrated_gradients": ("Captum", ZERO, True),
    "smoothgrad": ("Captum", {}, False),
    "lrp": ("Captum", {}, True),
    "deeplift": ("Captum", ZERO, True),
    "grad_cam": ("Captum", {}, True),
    "occlusion": ("Captum", ZERO, True),
    "lime": ("Captum", ZERO, False),
    "shapley": ("Captum", ZERO, False),
    "tshap": ("tshap", ZERO, False),
    "feature_occlusion": ("time-interpret", {"baseline": "marginal"}, False),
    "importance_in_time": ("time-interpret", {}, True),
    "dynamask": ("time-interpret", ZERO, True),
    "extremal_mask": ("time-interpret", ZERO, True),
}
COUNTERFACTUAL_PEERS = {
    "counterfactual": counterfactuals.native_guide,
    "native_guide": counterfactuals.native_guide,
    "comte": counterfactuals.comte,
}


def options_for(method, steps):
    windows = {"window": steps // 10, "stride": max(1, steps // 100)}
    segments = {"segments": 20, "budget": 256}
    return {
        "lrp": {"rule": "epsilon", "epsilon": 1e-9},
        "occlusion": windows,
        "tshap": windows,
        "lime": segments,
        "shapley": segments,
        "feature_occlusion": {"draws": 3},
        "importance_in_time": {"draws": 3},
        "dynamask": {"steps": 50},
        "extremal_mask": {"steps": 50},
        # By default these train for longer on less data, which would hide how they grow.
        "plot_student": {"samples": 200, "epochs": 2},
        "tsinsight": {"epochs": 10},
    }.get(method, {})


def work(method, given):
    model, train, test = _subject(method, given), given.train(), given.test()
    options, peer = options_for(method, given.steps), None
    if method in ATTRIBUTION_PEERS:
        peer = _attribution_peer(method, given, model, options)
        options = options | ATTRIBUTION_PEERS[method][1]
        options |= {} if given.model == "forest" else {"score": "logit"}
    elif method in COUNTERFACTUAL_PEERS:
        fitted = cache(partial(COUNTERFACTUAL_PEERS[method], AsClassifier(model), train))
        peer = Peer("tscf-eval", lambda _: fitted()(test.X), fitted)
    explainer = explainer_class(method)(model, **options)
    return Work(lambda: explainer.explain(test), peer, lambda: explainer.fit(train))


def _attribution_peer(method, given, model, options):
    library, _, batches = ATTRIBUTION_PEERS[method]
    X, ordinary = given.test().X[: None if batches else FEW], given.train().X

    @cache
    def fitted():
        function = getattr(attribution, method)
        if method in ("feature_occlusion", "importance_in_time"):
            return function(as_function(model), ordinary)
        return partial(function, as_function(model))

    sizes = tuple(sorted({max(1, steps // given.steps) for steps in STEPS_AT_ONCE}))
    scale = given.cases / len(X)
    return Peer(library, lambda size: fitted()(X, size, **options), fitted, sizes, scale=scale)


def _subject(method, given):
    if method != "intrinsic":
        return given.subject()
    kind = {"CNN": ww.models.TCL, "LSTM": ww.models.RETAIN}.get(given.model)
    model = kind(epochs=1) if kind else ww.models.ShapeletTree(candidates=100)
    return model.fit(given.lessons())


def command(method, given, folder):
    arguments = files.subject_arguments(given, _subject(method, given), folder)
    return ["explain", *arguments, "--method", method, "--export", folder / "out.csv"]
