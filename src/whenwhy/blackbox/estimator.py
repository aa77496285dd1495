"""scikit-learn and aeon estimators, and pipelines of either."""

import copy
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from whenwhy.blackbox.adapter import Adapter, Layout, Output
from whenwhy.blackbox.further import FurtherInputs
from whenwhy.blackbox.outputs import several_labels
from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError

# From the richest answer to the poorest.
_METHODS: dict[Output, str] = {
    "logits": "decision_function",
    "probabilities": "predict_proba",
    "labels": "predict",
    "values": "predict",
}
_MARGIN_OPTIONS = {"xgboost": "output_margin", "lightgbm": "raw_score"}
# These only take the highest of such scores, so asking for their label would double the work.
_TAKES_THE_HIGHEST = {
    "LinearClassifierMixin.predict": "logits",
    "_RidgeClassifierMixin.predict": "logits",
    "ForestClassifier.predict": "probabilities",
}
_MEANS_OF_TREES = ("ForestClassifier.predict_proba", "ForestRegressor.predict")
# Beyond this many rows, a forest's own threads may pay.
_MOST_FOR_TREES = 1000


class EstimatorAdapter(Adapter):
    """Reads the richest answer that the estimator gives: decision scores, else probabilities."""

    def __init__(self, estimator: Any, output: Output | None) -> None:
        # A search hands every question to its best. Another class may do more on the way.
        if _name(getattr(estimator, "predict", None)) == "BaseSearchCV.predict":
            estimator = getattr(estimator, "best_estimator_", estimator)
        self.estimator = self._scorer = estimator
        # aeon's ROCKET and SAST classifiers keep their decision scores in an inner pipeline.
        inner = getattr(estimator, "pipeline_", None)
        if _comes_from("aeon", estimator) and hasattr(inner, "decision_function"):
            self._scorer = inner
        self.classes, self.output = _classes(estimator), output
        if output is None and self.classes is not None:
            self.output = next(kind for kind in _METHODS if self._method(kind))
        elif output is None and _kind(estimator) == "regressor":
            self.output = "values"
        method = self._method(self.output or "values")
        if method is None:
            raise WhenwhyError(f"The model gives no {output}. Leave out output=.")
        super().__init__(method)
        if self.classes is not None and self.output != "labels":
            # A single probability would be read as that of a second class.
            is_plain = len(self.classes) > 1 and _decides_by(self._scorer) == self.output
            self.has_own_labels = not is_plain

    def _method(self, output: Output) -> Callable[[Any], Any] | None:
        if output == "logits":
            if self.classes is not None and len(self.classes) > 2 and _scores_pairs(self._scorer):
                return None
            for package, option in _MARGIN_OPTIONS.items():
                if _comes_from(package, _final_step(self.estimator)):
                    return partial(self.estimator.predict, **{option: True})
        name = _METHODS[output]
        method: Any = getattr(self.estimator if name == "predict" else self._scorer, name, None)
        is_forest = _name(method) in _MEANS_OF_TREES and _has_plain_trees(method.__self__)
        return partial(_mean_of_trees, method) if is_forest else method

    def conventional_layouts(self, shape: tuple[int, ...], flat: bool) -> tuple[Layout, ...]:
        if _comes_from("aeon", self.estimator):
            return ("channels_first",)
        if getattr(self.estimator, "n_features_in_", None) == shape[-2] * shape[-1]:
            return ("flat",)
        return ("flat", "channels_first") if flat else ("channels_first", "flat")

    def identity(self) -> Any:
        return self.estimator

    def further_inputs(self, data: Dataset) -> FurtherInputs:
        """One of our models may read more of a `Dataset` than its series, and says what."""
        final = _final_step(getattr(self.estimator, "best_estimator_", self.estimator))
        read = getattr(final, "further_inputs", None)
        return FurtherInputs(tuple(read(data)), read=read) if read else FurtherInputs()

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self._ask(self.function, batch)

    def own_labels(self, batch: np.ndarray) -> np.ndarray:
        return self._ask(self.estimator.predict, batch)

    def _ask(self, method: Callable[[Any], Any], batch: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings():  # aeon would blame the user's data for our flat baselines
            warnings.filterwarnings("ignore", "Data seen by .* very little variation")
            return np.asarray(method(self.prepare(batch)))

    def prepare(self, batch: np.ndarray) -> Any:
        if inputs := self.further.held_for(len(batch)):
            return Dataset(batch.copy(), inputs=inputs)
        table = super().prepare(batch)
        columns = getattr(self.estimator, "feature_names_in_", None)
        if columns is None or self.layout != "flat":
            return table
        import pandas as pd

        return pd.DataFrame(table, columns=columns)

    def for_probabilities(self) -> Adapter | None:
        if self.output != "logits":
            return self
        method = self._method("probabilities")
        if method is None:
            return None
        other = copy.copy(self)
        other.function, other.output = method, "probabilities"
        return other


def _has_plain_trees(forest: Any) -> bool:
    """A subclass, of the forest or of its trees, may change the rows or the answers."""
    trees = getattr(forest, "estimators_", [])
    return bool(trees) and all(type(x).__module__.startswith("sklearn.") for x in (forest, *trees))


def _mean_of_trees(method: Any, table: Any) -> np.ndarray:
    """A forest's own answer. For few rows, it spends most of its time handing out the trees."""
    forest, rows = method.__self__, np.ascontiguousarray(table, np.float32)
    fits = rows.shape[1:] == (forest.n_features_in_,) and np.isfinite(rows).all()
    if len(rows) > _MOST_FOR_TREES or not fits:  # a bare tree checks nothing
        return method(table)
    total: Any = sum(tree.tree_.predict(rows) for tree in forest.estimators_)
    return total / len(forest.estimators_)


def _classes(estimator: Any) -> np.ndarray | None:
    classes = getattr(estimator, "classes_", None)
    if classes is None or not len(classes):
        return np.array([-1, 1]) if _kind(_final_step(estimator)) == "outlier_detector" else None
    binariser = getattr(_final_step(estimator), "_label_binarizer", None)
    if np.ndim(classes[0]) or getattr(binariser, "y_type_", "").startswith("multilabel"):
        raise several_labels()
    return np.array(np.asarray(classes).tolist())


def _kind(estimator: Any) -> str | None:
    tags = getattr(estimator, "__sklearn_tags__", None)
    return tags().estimator_type if tags else None


def _name(method: Any) -> str:
    """With the class that defines it, so a subclass's own method has another."""
    return getattr(method, "__qualname__", "")


def _decides_by(estimator: Any) -> str | None:
    name = _name(estimator.predict)
    if name == "Pipeline.predict":
        return _decides_by(estimator.steps[-1][1])
    return _TAKES_THE_HIGHEST.get(name)


def _comes_from(package: str, estimator: Any) -> bool:
    return any(kind.__module__.startswith(f"{package}.") for kind in type(estimator).__mro__)


def _final_step(estimator: Any) -> Any:
    is_pipeline = hasattr(type(estimator), "named_steps")
    return _final_step(estimator.steps[-1][1]) if is_pipeline else estimator


def _scores_pairs(estimator: Any) -> bool:
    """Three classes have three pairs, so the scores' shape does not tell."""
    final = _final_step(estimator)
    for name in ("best_estimator_", "final_estimator_", "estimator_"):
        if hasattr(final, name):
            return _scores_pairs(getattr(final, name))
    return getattr(final, "decision_function_shape", None) == "ovo"
