"""`wrap`: choosing the adapter, then settling layout and output by asking the model."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whenwhy.blackbox.adapter import LAYOUTS, OUTPUTS, Adapter, Layout, Output
from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.estimator import EstimatorAdapter
from whenwhy.blackbox.frameworks import adapter_for, is_model
from whenwhy.blackbox.further import FurtherInputs, too_few_inputs
from whenwhy.blackbox.outputs import infer_output, per_case
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.labels import distinct_labels, find_label
from whenwhy.errors import WhenwhyError, check_choice, gist, listed


@dataclass(frozen=True)
class WrappedModel:
    """A model with what the user said about it. `bind` settles the rest from data."""

    model: Any
    classes: np.ndarray | None = None
    layout: Layout | None = None
    output: Output | None = None
    device: str | None = None
    inputs: tuple[str, ...] | None = None

    def predict(self, X: Any) -> np.ndarray:
        """The model's label, or its values, for each series."""
        check_columns(self.model, X)
        data = as_dataset(X)
        box = self.bind(data, flat=is_flat(X))
        predicted = box.predict(data)[1]
        return predicted if box.classes is None else box.classes[predicted]

    def bind(self, data: Dataset, background: Dataset | None = None, *, flat: bool) -> BlackBox:
        """Ask the model about two series of `data`, which the user passed `flat` or not."""
        data.check_finite("X", allow_missing=True)
        adapter = adapter_for(self.model, self.output, self.device)
        adapter.further = self._further_inputs(adapter, data)
        with adapter.further.of(data):
            return self._settled(adapter, data, background, flat)

    def _further_inputs(self, adapter: Adapter, data: Dataset) -> FurtherInputs:
        if not isinstance(adapter, EstimatorAdapter):
            read = getattr(self.model, "further_inputs", None)  # our networks say what they take
            offered = read(data) if read else data.inputs or ()
            names = tuple(offered) if self.inputs is None else self.inputs
            return FurtherInputs(names, adapter.input_names())
        if self.inputs:
            raise WhenwhyError("An estimator takes only the series. Leave out inputs=.")
        return adapter.further_inputs(data)

    def _settled(
        self, adapter: Adapter, data: Dataset, background: Dataset | None, flat: bool
    ) -> BlackBox:
        first = np.nan_to_num(data.X[0])
        probe = np.stack([first, np.ascontiguousarray(first[:, ::-1])])
        answer = _settle_layout(adapter, probe, self.layout, flat)
        adapter.examine(probe)
        _check_repeatable(adapter, probe, answer)

        labels = known_labels(data, background)
        task = data.task or (None if background is None else background.task)
        if self.classes is not None:
            task, labels = "classification", self.classes
        output = (
            self.output
            or adapter.output
            or infer_output(
                answer,
                lambda: per_case(adapter(_extremes(first)), 2),
                length=first.shape[-1],
                task=task,
                labels=labels,
            )
        )
        classes = self._classes(adapter, output, answer, labels)
        if adapter.stop_at_logits(probe, answer, output):
            output = "logits"
        return BlackBox(adapter, output, classes, answer.shape[1:])

    def _classes(
        self, adapter: Adapter, output: Output, answer: np.ndarray, labels: np.ndarray | None
    ) -> np.ndarray | None:
        if output == "values":
            if self.classes is not None:
                raise WhenwhyError("classes= was given, but the model returns values, not classes.")
            return None
        if answer.ndim > (1 if output == "labels" else 2):
            raise WhenwhyError(
                f"The model's output has shape {answer.shape[1:]} for each series, which cannot be "
                f'{output}. Use output="values", and pick one output with target=.'
            )
        if output == "labels" and adapter.classes is None:
            # The data's labels are the function's own if it answers in them.
            if labels is not None and all(find_label(a, labels) is not None for a in answer):
                return labels
            if self.classes is None:
                return distinct_labels(answer)
            if answer.dtype.kind not in "iub":
                raise WhenwhyError(f"The model says {answer[0]!r}, which is not in classes=.")
            adapter.classes = np.arange(len(self.classes))
            return self.classes
        count = max(2, answer[0].size) if adapter.classes is None else len(adapter.classes)
        if output != "labels" and max(2, count) != max(2, answer[0].size):
            raise WhenwhyError(
                f"The model gives {answer[0].size} scores for its {count} classes. Pass a function "
                "that gives one for each class."
            )
        if self.classes is None:
            return np.arange(count) if adapter.classes is None else adapter.classes
        if len(self.classes) != count:
            raise WhenwhyError(
                f"classes= names {len(self.classes)} classes ({listed(self.classes)}), but the "
                f"model has {count}. Name each one, in the order of its outputs."
            )
        if adapter.classes is not None and _is_reordering(self.classes, adapter.classes):
            raise WhenwhyError(
                f"classes= has the model's own labels in another order ({listed(self.classes)}), "
                "which would swap them. Leave it out."
            )
        return self.classes


def wrap(
    model: Any,
    *,
    classes: Any = None,
    layout: Layout | None = None,
    output: Output | None = None,
    device: str | None = None,
    inputs: Sequence[str] | None = None,
) -> WrappedModel:
    """Say what the conventions leave open about a model. Every function accepts the result.

    Args:
        model: a torch or Keras network, an ONNX session, a scikit-learn or aeon estimator, or a
            function of a batch.
        classes: the label of each output, in order.
        layout: what the model takes: "channels_first", "channels_last" or "flat".
        output: what it returns: "logits", "probabilities", "labels" or "values".
        device: where a network runs, such as "cuda"; by default where its weights are.
        inputs: what the model takes after the series, in order: "lengths", or names from the
            data's own `inputs`, which are the default. Name "series" too if it is not first.
    """
    check_choice("layout", layout, [None, *LAYOUTS])
    check_choice("output", output, [None, *OUTPUTS])
    if classes is not None:
        classes = np.array(np.asarray(classes).tolist())
        if classes.ndim != 1 or len(set(classes.tolist())) != len(classes):
            raise WhenwhyError("classes= must be a list that names each class once.")
    if inputs is not None:
        inputs = (inputs,) if isinstance(inputs, str) else inputs
        is_list = isinstance(inputs, list | tuple) and all(isinstance(n, str) for n in inputs)
        if not is_list or len(set(inputs)) != len(inputs):
            raise WhenwhyError(
                "inputs= must be a list that names each further input once. Their values go "
                "with the cases: ww.Dataset(X, inputs={'static': table})."
            )
        inputs = tuple(inputs)
    if isinstance(model, type):
        raise WhenwhyError(
            f"{model.__name__} is a class, not a trained model. Make one and fit it first."
        )
    if not isinstance(model, WrappedModel):
        if not is_model(model):
            raise WhenwhyError(
                f"A {type(model).__name__} is not a model. Pass a network, a fitted estimator or "
                "a function of a batch of series. Open a model file with ww.load_model(path)."
            )
        model = WrappedModel(model)
    said = {"classes": classes, "layout": layout, "output": output}
    said |= {"device": device, "inputs": inputs}
    return replace(model, **{name: value for name, value in said.items() if value is not None})


def known_labels(data: Dataset, background: Dataset | None) -> np.ndarray | None:
    """Each class label of the two, once."""
    parts = [part.labels for part in (data, background) if part and part.labels is not None]
    return distinct_labels(y for labels in parts for y in np.unique(labels)) if parts else None


def check_columns(model: Any, X: Any) -> None:
    """Series keep no column names, so scikit-learn could not notice this for itself."""
    trained, given = getattr(model, "feature_names_in_", None), getattr(X, "columns", None)
    if trained is None or given is None or list(given) == list(trained):
        return
    if set(given) == set(trained):
        raise WhenwhyError(
            "The table has the model's columns in another order. Pass X[model.feature_names_in_]."
        )


def is_flat(X: Any) -> bool:
    """Whether the user passed series without a channel axis."""
    return not isinstance(X, Dataset) and np.ndim(next(iter(X[:1]))) < 2


def _is_reordering(names: np.ndarray, own: np.ndarray) -> bool:
    places = [find_label(name, own) for name in names]
    return set(places) == set(range(len(own))) and places != list(range(len(own)))


def _settle_layout(
    adapter: Adapter, probe: np.ndarray, said: Layout | None, flat: bool
) -> np.ndarray:
    """Set the adapter's layout, and return the model's answer to the probe."""
    tried = (said,) if said else adapter.conventional_layouts(probe.shape, flat)
    errors: list[Exception] = []
    for adapter.layout in tried:
        try:
            return per_case(adapter(probe), len(probe))
        except Exception as error:
            errors.append(error)
    if isinstance(errors[0], WhenwhyError):
        raise errors[0]
    if type(errors[0]).__name__ == "NotFittedError":
        raise WhenwhyError("The model has not been trained. Call its .fit(X, y) first.")
    taken, given = adapter.input_names(), adapter.further.names
    if len(taken) > len(given) and "missing" in str(errors[0]):
        raise too_few_inputs(taken) from errors[0]
    _, channels, steps = probe.shape
    works = [other for other in LAYOUTS if other not in tried and _runs(adapter, other, probe)]
    if works:
        repair = f'It does run with ww.wrap(model, layout="{works[0]}") (--layout {works[0]}).'
        if works[0] != "flat" and channels > 1:
            repair += " Or is time on the middle axis of X? It must be (cases, channels, time)."
    elif "ndarray" in str(errors[0]):
        repair = "It is given NumPy arrays. Pass a function that turns them into what it takes."
    else:
        repair = (
            "No layout= fits either. Check that the model was trained on series like these, and "
            "that X is (cases, channels, time)" + (": a 2-D X has one channel." if flat else ".")
        )
    raise WhenwhyError(
        f"The model does not fit series of {channels} channel(s) and {steps} steps "
        f"({gist(errors[0])}). {repair}"
    ) from errors[0]


def _runs(adapter: Adapter, layout: Layout, probe: np.ndarray) -> bool:
    trial = copy.copy(adapter)
    trial.layout = layout
    try:
        per_case(trial(probe), len(probe))
    except Exception:
        return False
    return True


def _check_repeatable(adapter: Adapter, probe: np.ndarray, answer: np.ndarray) -> None:
    again = per_case(adapter(probe[:1]), 1)[0]
    if answer.dtype.kind == "f":
        tolerance = 1e-3 * np.abs(np.nan_to_num(answer)).max() + 1e-5
        same = np.allclose(again, answer[0], rtol=0, atol=tolerance, equal_nan=True)
    else:
        same = np.array_equal(again, answer[0])
    if not same:
        raise WhenwhyError(
            "The model gave two different answers for the same series. Switch off its dropout "
            "or other randomness, and make sure that the cases in a batch do not affect each other."
        )


def _extremes(x: np.ndarray) -> np.ndarray:
    """Two wild series: a probability stays between 0 and 1 even on these."""
    wild = 100 * (x + np.ptp(x) + 1)
    return np.stack([wild, -wild])
