"""Write one small file of every kind that this release can save, for later releases to open.

    PYTHONPATH=tests python tests/saved/write.py

Run it once for each new format version. It never writes over an earlier one.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.base import is_classifier
from toys import noise, planted

import whenwhy as ww
from whenwhy.api.registry import METHODS, explainer_class
from whenwhy.storage import FORMAT_VERSION

SMALL = {
    **dict.fromkeys(["width", "units", "filters", "state", "latent", "exemplars", "grid"], 2),
    **dict.fromkeys(["epochs", "steps", "per_class", "per_length", "most_per_class"], 3),
    **{"candidates": 30, "samples": 20, "neighbours": 100, "population": 50, "blocks": 1},
}
VARIANTS = {
    "lasts": {"sax": {"surrogate": "sax"}},
    "event_rules": {"published": {"preset": "published"}},
}


def small(names):
    return {name: value for name, value in SMALL.items() if name in names}


def recording():
    import pandas as pd

    hours = np.arange(120)
    load = np.sin(hours * np.pi / 2) + 0.1 * noise(120)
    dates = pd.date_range("2024-01-01", periods=120, freq="6h")
    frame = pd.DataFrame({"date": dates, "load": load, "heat": np.roll(load, 1) + 0.01 * hours})
    return ww.hold_out(ww.load(frame, window=12, forecast="heat", horizon=4))


def explainers(model, train):
    for name in METHODS.keys() - {"intrinsic"}:
        kind = explainer_class(name)
        for variant, options in {"": {}, **VARIANTS.get(name, {})}.items():
            explainer = kind(model, **small(kind.option_names()) | options).fit(train)
            yield f"{name}-{variant}".rstrip("-"), explainer


def models(train, past):
    for name in ww.models.MODELS:
        model = getattr(ww.models, name)()
        model.set_params(**small(model.get_params()))
        if is_classifier(model):
            yield name, model.fit(train), "cases"
        else:
            yield name, model.fit(past), "windows"


def wrappers(model, train):
    held_out = planted(40, 2, seed=2)
    yield ww.trust.LeaveOut(model, [0]).fit(train)
    yield ww.trust.Conformal(model).fit(held_out)
    yield ww.trust.Abstaining(model).fit(held_out, background=train)


def other_results(model, train, test, forecaster, past, future):
    marked = test.but(marks=[[ww.Mark(20, 28)]] * len(test))
    maps = [ww.explain(model, marked, name, background=train) for name in ("cam", "shapley")]
    viz = ww.TSViz(model).fit(train)
    forecasts = ww.explain_forecasts(forecaster, future, background=past, cases=1)
    return {
        "evaluation": ww.evaluate(model, marked, maps[0], background=train),
        "comparison": ww.compare(model, test, ["cam", "occlusion"], background=train),
        "readable": ww.compare_models(model, test, ["ShapeletTree"], background=train),
        "audit": ww.audit(model, planted(40, 2, seed=2), background=train),
        "class_maps": maps[0].by_class(),
        "review": ww.ReviewSheet.of([why[:2] for why in maps]),
        "survey": viz.survey(),
        "inversion": viz.invert("bump", steps=3),
        "forecasts": forecasts,
        "drivers": forecasts.drivers(),
    }


def write(folder):
    train, test = planted(16, 2), planted(6, 2, seed=1)
    past, future = recording()
    model = ww.models.FCN(width=4, epochs=30, learning_rate=0.02).fit(train)
    inputs = {"cases": test, "windows": future[:6]}
    files = {f"inputs/{name}": value for name, value in (inputs | {"network": model}).items()}
    results, answers = {}, {}
    for wrapper in wrappers(model, train):
        name = type(wrapper).__name__
        files[f"models/{name}"], answers[name] = wrapper, ["cases", wrapper.predict(test).tolist()]
    for name, explainer in explainers(model, train):
        files[f"explainers/{name}"], results[name] = explainer, explainer.explain(test[1:2])
    for name, fitted, task in models(train, past):
        files[f"models/{name}"] = fitted
        answer = getattr(fitted, "predict_proba", fitted.predict)
        answers[name] = [task, answer(inputs[task]).tolist()]
        if hasattr(fitted, "summary"):
            results[f"{name}-summary"] = fitted.summary()
            target = 0 if task == "windows" else None
            results[f"{name}-account"] = fitted.explain(inputs[task][1:2], target)
    results |= other_results(model, train, test, files["models/NBEATS"], past, future)
    for name, value in (files | {f"results/{k}": v for k, v in results.items()}).items():
        (path := folder / f"{name}.ww").parent.mkdir(parents=True, exist_ok=True)
        value.save(path)
    (folder / "answers.json").write_text(json.dumps(answers))
    ww.explain_all(model, test, folder / "job", "cam", chunk=4, format="ww")


if __name__ == "__main__":
    archive = Path(__file__).parent / f"version_{FORMAT_VERSION}" / "every_kind.zip"
    assert not archive.exists(), f"{archive} is released"
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        shutil.make_archive(str(archive.with_suffix("")), "zip", scratch)
