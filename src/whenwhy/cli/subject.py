"""The model and the data that a command works on. Cheap checks come before any training."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from whenwhy import models
from whenwhy.blackbox.wrapping import WrappedModel, wrap
from whenwhy.cli.data_options import DataOptions
from whenwhy.cli.model_options import ModelOptions
from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.feedback import with_feedback
from whenwhy.data.labels import distinct_labels, find_label
from whenwhy.data.splitting import hold_out
from whenwhy.errors import WhenwhyError, gist, listed, unknown

# Above this many time steps in all, the published width would train for many minutes.
_LARGE_DATA = 250_000
_NARROW_WIDTH = 32


@dataclass(frozen=True)
class Subject:
    """`note` says what was done in place of a missing model or test file."""

    model: WrappedModel
    train: Dataset
    test: Dataset
    note: str


def prepare(
    data: DataOptions,
    source: ModelOptions,
    seed: int,
    against: str | None = None,
    check_test: Callable[[Dataset], object] = lambda test: None,
) -> Subject:
    train, test = data.open()
    is_ours = source.model and models.name_of(source.model) and not Path(source.model).is_file()
    model = models.named(str(source.model)) if is_ours else source.open()
    is_untrained = model is None or (isinstance(model, type) and hasattr(model, "fit"))
    if is_untrained:
        check_targets(train)
    notes = []
    if test is None and (is_untrained or hasattr(model, "trained_on_")):
        train, test = hold_out(train, seed)
        notes.append(_held_out_note(test))
    # Someone else's model may have been trained on any case of a single file, so splitting it
    # would prove nothing. The report sees that test and background coincide, and gives no accuracy.
    test = train if test is None else test
    if data.feedback is not None:  # after the split, which corrected labels must not change
        train, test = (with_feedback(part, data.feedback) for part in (train, test))
    check_test(test)
    if is_untrained:
        is_named = model is not None
        model = _made(model, seed) if is_named else reference_network(train, seed)
        check_labels(model, train, test, against)
        notes.insert(0, _training_note(model, train, is_named))
        print(notes[0], file=sys.stderr)
        _fit(model, train)
    return Subject(wrap(model, **source.wrapping), train, test, " ".join(notes))


@contextmanager
def _training(kind: type) -> Iterator[None]:
    """Someone else's estimator may raise anything."""
    try:
        yield
    except Exception as error:
        raise WhenwhyError(
            f"Cannot train {kind.__name__} on this data ({gist(error)}). Train it yourself, and "
            "give --model the result."
        ) from error


def _made(kind: type, seed: int) -> Any:
    """One of our models, or an estimator of aeon or scikit-learn, at its default settings."""
    with _training(kind):
        model = kind()
        seeds = model.get_params().keys() & {"seed", "random_state"}
        return model.set_params(**dict.fromkeys(seeds, seed))


def _fit(model: Any, train: Dataset) -> None:
    libraries = {base.__module__.partition(".")[0] for base in type(model).mro()}
    if "whenwhy" in libraries:
        model.fit(train)
        return
    with _training(type(model)):
        X = train.X if "aeon" in libraries else np.reshape(train.X, (len(train), -1))
        model.fit(X, train.y)


def reference_network(train: Dataset, seed: int) -> Any:
    if train.forecast is not None:
        return (models.NBEATS if train.n_channels == 1 else models.TFT)(seed=seed)
    model = (models.FCN if train.task == "classification" else models.FCNRegressor)(seed=seed)
    return model.set_params(width=_NARROW_WIDTH) if train.lengths.sum() > _LARGE_DATA else model


def _held_out_note(test: Dataset) -> str:
    if test.spans is None:
        return f"{counted(len(test), 'case')} of the file were set aside for testing."
    windows = counted(len(test), "window")
    return f"The last {windows} were set aside for testing; none overlaps a training window."


def _training_note(model: Any, train: Dataset, is_named: bool) -> str:
    if is_named:
        return f"whenwhy trains {type(model).__name__} on {counted(len(train), 'case')}."
    return (
        f"No model was given, so this explains a reference network ({type(model).__name__}, "
        f"width {model.width}) that whenwhy trains on {counted(len(train), 'case')}."
    )


def check_targets(train: Dataset) -> None:
    if train.y is None:
        raise WhenwhyError(
            f"{train.name} has no labels or targets to train a model on. Name them with --label "
            "COLUMN or --labels FILE, cut a recording with --window STEPS --forecast CHANNEL, or "
            "explain a model of your own with --model. `whenwhy inspect` shows how it was read."
        )


def check_labels(model: Any, train: Dataset, test: Dataset, against: str | None) -> None:
    takes_gaps = getattr(model, "takes_gaps", True)  # someone else's says so itself
    train.check_finite("The training data", allow_missing=takes_gaps)
    test.check_finite("The test data", allow_missing=takes_gaps)
    if train.labels is None:
        if against is not None:
            raise WhenwhyError("--against names a class, and this data has numeric targets.")
        return
    classes = distinct_labels(train.labels)
    if against is not None and find_label(against, classes) is None:
        raise unknown("class", against, classes)
    tested = distinct_labels([] if test.y is None else test.y)
    if strange := [label for label in tested if find_label(label, classes) is None]:
        raise WhenwhyError(
            f"The test data has the label {listed(strange, 5)}, and the training data only "
            f"{listed(classes)}. Check that they belong together."
        )


def performance(model: Any, test: Dataset, trained_on: Dataset) -> str:
    """How the model does on `test`, in a sentence."""
    from whenwhy.context import Context
    from whenwhy.reporting.performance import assess
    from whenwhy.trust.track_record import TrackRecord

    context = Context.of(model, test, trained_on)
    if test.forecast:
        record = TrackRecord(context, test, context.decide(test, 0).outputs)
        if accuracy := record.accuracy():
            return accuracy.describe()
    has_several = context.box.classes is None and context.box.width > 1
    words = assess(context, context.decide(test, 0 if has_several else None)).describe()
    return f"{words} That is for its first output." if has_several else words
