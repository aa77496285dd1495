"""`compare_models`: do you need the black box?"""

import pickle
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from whenwhy import models
from whenwhy.context import Context
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.labels import class_indices
from whenwhy.data.seen import is_among, remembered
from whenwhy.errors import WhenwhyError
from whenwhy.evaluation.truth import errors, truth_of
from whenwhy.explanations.readable import Contender, ReadableModels
from whenwhy.progress import progress_bar

_USUAL = {
    "classification": ["MrSEQL", "SAXVSM", "ShapeletTree", "LearnedShapelets"],
    "regression": ["NeuroFuzzy"],
}


def compare_models(
    model: Any,
    X: Any,
    readable: str | Sequence[Any] | None = None,
    *,
    background: Any,
    seed: int = 0,
    progress: bool | None = None,
) -> ReadableModels:
    """Train models that explain themselves on `background`, and test them beside `model` on `X`.

    Args:
        readable: names from `whenwhy.models`, or such models with their options.
    """
    from sklearn.base import clone

    train = as_dataset(background)
    context = Context.of(model, X, train)
    test = _unseen(context, as_dataset(X), train)
    task = "regression" if context.box.classes is None else "classification"
    asked = readable_models([readable] if isinstance(readable, str) else readable or _USUAL[task])
    own, answers = _contender("your model", context, test, None, kilobytes=_size(context))
    others, skipped = [], {}
    with progress_bar(len(asked), "Training readable models", "model", progress) as bar:
        for one in asked:
            name, start = repr(one).removesuffix("()"), time.perf_counter()
            try:
                fitted = clone(one).set_params(seed=seed, progress=False).fit(train)
                figures = {
                    "fit_seconds": time.perf_counter() - start,
                    "kilobytes": len(fitted.to_bytes()) / 1000,
                    "parts": _parts(fitted.summary()),
                }
                others.append(
                    _contender(name, Context.of(fitted, test, None), test, answers, **figures)[0]
                )
            except WhenwhyError as error:
                skipped[name] = str(error)
            bar.update()
    if not others:
        raise WhenwhyError(f"No readable model could be trained. {next(iter(skipped.values()))}")
    others.sort(key=lambda other: other.losses.mean())
    return ReadableModels(
        own=own, others=others, is_regression=task == "regression", skipped=skipped
    )


def readable_models(given: Sequence[Any]) -> list[Any]:
    found = []
    for one in given:
        if isinstance(one, str):
            one = models.named(one)()
        if not hasattr(one, "summary"):
            raise WhenwhyError(f"{type(one).__name__} does not explain itself. Try MrSEQL.")
        found.append(one)
    return found


def _unseen(context: Context, test: Dataset, train: Dataset) -> Dataset:
    if test.y is None or train.y is None:
        raise WhenwhyError("Comparing models needs labels or targets, for X and the background.")
    is_new = context.is_unseen(test) & ~is_among(test, remembered(train))
    if not is_new.any():
        raise WhenwhyError("Every case of X is a training case. Pass test cases (--test).")
    return test[is_new]


def _contender(
    name: str, context: Context, test: Dataset, reference: np.ndarray | None, **figures: float
) -> tuple[Contender, np.ndarray]:
    """With its labels or values, which for the user's own model are the others' `reference`."""
    start = time.perf_counter()
    outputs, predicted = context.box.predict(test)
    seconds, classes = time.perf_counter() - start, context.box.classes
    truth = truth_of(context, test)
    assert truth is not None
    said, answers = (outputs, outputs) if classes is None else (predicted, classes[predicted])
    reference = answers if reference is None else reference
    if classes is None:
        agreement = 1 - np.mean((answers - reference) ** 2) / (reference.var(axis=0).mean() or 1)
    else:
        agreement = np.mean(said == class_indices(reference, classes, "The label"))
    figures |= {"agreement": float(agreement), "predict_seconds": seconds}
    return Contender(name=name, losses=errors(said, truth), **figures), answers


def _size(context: Context) -> float:
    """In kilobytes. A function's cannot be known, since it only refers to its model."""
    import cloudpickle

    size = 0
    if (network := context.box.network) is not None:
        size = sum(weights.nbytes for weights in network.module.state_dict().values())
    elif hasattr(context.model, "fit"):
        with suppress(TypeError, pickle.PicklingError):
            size = len(cloudpickle.dumps(context.model))
    return size / 1000 or np.nan


def _parts(summary: Any) -> int:
    """A summary that lists only the strongest patterns says how many there are in all."""
    return getattr(summary, "size", None) or len(summary.to_frame())
