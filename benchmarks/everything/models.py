"""Every model: two epochs of training where it has epochs, and a prediction for those cases."""

import numpy as np
from sklearn.base import is_classifier

import whenwhy as ww
from benchmarks.everything import files
from benchmarks.everything.inputs import FOR_MODELS, HORIZON
from benchmarks.everything.work import Peer, Work
from benchmarks.peers import forecasters, patterns

NAMES, INPUTS = list(ww.models.MODELS), FOR_MODELS
EPOCHS = 2

# The peer's library and function, our options that match it, and the target ratio.
PATTERN_PEERS = {
    "SAXVSM": ("pyts", patterns.sax_vsm, patterns.SAX_VSM, 5),
    "MrSEQL": ("mrseql", patterns.mr_seql, {}, 3),
    "ShapeletTransform": ("aeon", patterns.shapelet_transform, {"candidates": 500}, 2),
    "LearnedShapelets": ("pyts", patterns.learned_shapelets, {"per_length": 4, "epochs": 10}, 5),
}
ONE_CHANNEL_ONLY = ("pyts",)


def _model(name):
    model = getattr(ww.models, name)()
    return model.set_params(epochs=EPOCHS) if "epochs" in model.get_params() else model


def work(name, given):
    model, peer = _model(name), None
    data = given.train() if is_classifier(model) else given.windows()
    if name in PATTERN_PEERS:
        library, function, options, target = PATTERN_PEERS[name]
        model.set_params(**options)
        if given.channels == 1 or library not in ONE_CHANNEL_ONLY:
            X = data.X.astype(float)
            peer = Peer(
                library,
                lambda _: function(model, X, data.y, X)[0],
                target=target,
                times_itself=True,
            )
    elif name in ("TFT", "NBEATS"):

        def theirs(_):
            trained = forecasters.trained(model, given.recording(), "sensor0", given.steps, HORIZON)
            return forecasters.forecasts(*trained[:2], given.recording())

        peer = Peer("pytorch-forecasting", theirs)
    return Work(lambda: np.asarray(model.fit(data).predict(data)), peer)


def command(name, given, folder):
    model = _model(name)
    if is_classifier(model):
        source = [files.write_npz(given.train(), folder / "train.npz")]
    else:
        given.tenfold().recording().to_csv(path := folder / "recording.csv", index=False)
        source = [path, "--rows=steps", "--forecast=sensor0", f"--window={given.steps}"]
        source.append(f"--horizon={HORIZON}")
    epochs = [f"--epochs={EPOCHS}"] if "epochs" in model.get_params() else []
    return ["train", *source, "--model", name, *epochs, "-o", folder / "model.ww"]
