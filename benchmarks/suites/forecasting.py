"""The forecasters on ETTh1's oil temperature: errors, their own accounts, and training time.

The last part needs pytorch-forecasting on the path. Times are processor time.
"""

import time

import numpy as np
import pandas as pd

import whenwhy as ww
from benchmarks.data import trained
from benchmarks.peers import forecasters
from whenwhy import models

NAMES = ("AMLSTM", "ETNODE", "TFT", "NBEATS")
WINDOW, HORIZON, BATCH, EPOCHS = 96, 24, 64, 3
SCORED = 24


def rows(folder):
    yield from errors(folder)
    yield from accounts(folder)
    yield from beside_the_peer(folder)


def split(folder):
    return ww.hold_out(ww.load(folder / "ETTh1.csv", window=WINDOW, forecast="OT", horizon=HORIZON))


def spent(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def errors(folder):
    """A model that is already in the cache is not trained again, and its time means nothing."""
    train, test = split(folder)
    models.NBEATS(epochs=1).fit(train[:BATCH])  # imports are not timed
    saliency = models.AMLSTM(series_saliency="noise")
    for model in [*(getattr(models, name)() for name in NAMES), saliency]:
        seconds, model = spent(lambda model=model: trained(model, train, "ETTh1"))
        found = ww.explain_forecasts(model, test, "intrinsic", background=train, cases=1).accuracy
        held = {"90% intervals held": float(found.coverage.mean())}
        held["own 80% held"] = found.own_interval[1] if found.own_interval else ""
        yield {
            "forecaster": repr(model),
            **scores(found, "the model"),
            **held,
            "training, s": seconds,
        }
    for name in list(found.overall)[1:]:
        yield {"forecaster": name, **scores(found, name)}


def scores(accuracy, name):
    errors, squared = accuracy.mean_errors[name], accuracy.squared_errors[name]
    figures = {"MAE": errors.mean(), "RMSE": squared.mean() ** 0.5, "MAE at 24 h": errors[-1]}
    return {title: f"{value:.3f}" for title, value in figures.items()}


def accounts(folder):
    train, test = split(folder)
    some, background = test[np.linspace(0, len(test) - 1, SCORED).astype(int)], train[::10]
    for name in NAMES:
        model = trained(getattr(models, name)(), train, "ETTh1")
        for method in ("intrinsic", "integrated_gradients"):
            why = ww.explain(model, some, method, background=background, target=HORIZON - 1)
            found = ww.evaluate(model, some, why, background=background, metrics="deletion")
            row = {"model": name, "map": method}
            for measure in found.measures:
                mark = {True: " ✓", False: " ✗", None: ""}[measure.passed]
                row[measure.title] = f"{measure.mean:.2f} ({measure.random:.2f}){mark}"
            yield row


def beside_the_peer(folder, names=("NBEATS", "TFT")):
    import pytorch_forecasting  # noqa: F401 - imports are not timed

    train, test = split(folder)
    for name in names:
        getattr(models, name)(epochs=1).fit(train[:BATCH])  # imports are not timed
        ours, model = spent(lambda name=name: getattr(models, name)(epochs=EPOCHS).fit(train))
        peer, batching, training, forecasts = train_peer(folder, model, len(train), test)
        yield {
            "model": name,
            "weights": sum(w.numel() for w in model.network().parameters()),
            "peer's weights": sum(w.numel() for w in peer.parameters()),
            "MAE": f"{np.abs(model.predict(test) - test.y).mean():.3f}",
            "peer's MAE": f"{np.abs(forecasts - test.y).mean():.3f}",
            "s": ours,
            "peer's s": batching + training,
            "of which batching": batching,
            "ratio": (batching + training) / ours,
            "without batching": training / ours,
        }


def train_peer(folder, ours, windows, test):
    """On the same windows."""
    frame = pd.read_csv(folder / "ETTh1.csv").drop(columns="date")
    seen = frame[: windows + WINDOW + HORIZON - 1]
    seconds, (peer, data, batching) = spent(
        lambda: forecasters.trained(ours, seen, "OT", WINDOW, HORIZON)
    )
    forecasts = forecasters.forecasts(peer, data, frame[test.ids[0] :])
    return peer, batching, seconds - batching, forecasts
