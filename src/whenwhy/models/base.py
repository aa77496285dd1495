"""The scikit-learn contract that all our models share. Options are dataclass fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from whenwhy.blackbox.scores import to_probabilities
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.labels import Task
from whenwhy.data.seen import remembered
from whenwhy.errors import WhenwhyError, unknown
from whenwhy.models.options import check_types, ranged
from whenwhy.storage import Storable


class NotFitted(WhenwhyError, NotFittedError):
    pass


@dataclass(eq=False, repr=False, kw_only=True)
class Model(BaseEstimator, Storable):
    """A scikit-learn estimator for series.

    What `_fit` learns ends in an underscore and is saved, so it holds only storable values.

    Args:
        seed: of all that is random in training.
        progress: whether to show a bar; by default, on a terminal.
    """

    task: ClassVar[Task]
    takes_any_length: ClassVar[bool] = True
    takes_gaps: ClassVar[bool] = False

    seed: int = ranged(0, 0)
    progress: bool | None = None

    def __new__(cls, *args: Any, **options: Any) -> Self:
        cls._check_names(options)
        return super().__new__(cls)

    def set_params(self, **options: Any) -> Self:
        self._check_names(options)
        return super().set_params(**options)

    @classmethod
    def _check_names(cls, options: Iterable[str]) -> None:
        known = list(signature(cls.__init__).parameters)[1:]
        for option in options:
            if option not in known:
                raise unknown(f"{cls.__name__} option", option, known)

    def _check_options(self) -> None:
        """A model adds what the types of its options cannot say."""
        check_types(self)

    def _fit(self, data: Dataset) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on a `Dataset`, or on series and their targets."""
        data = self._training_data(X, y)
        # A blank twin learns, so nothing of an earlier fit survives, and a failure loses nothing.
        twin = type(self)(**self.get_params(deep=False))
        twin._learn_afresh(data)
        for name in self._learned():
            delattr(self, name)
        self.__dict__.update(vars(twin))
        # scikit-learn counts features only in a table, and takes their number for fixed.
        if getattr(X, "ndim", None) == 2 and not self.takes_any_length:
            self.n_features_in_ = X.shape[1]
        return self

    def _learn_afresh(self, data: Dataset) -> None:
        self._trained_with = self.get_params(deep=False)
        self.channels_, self.shape_ = data.channels, (data.n_channels, int(data.lengths.max()))
        self.trained_on_ = remembered(data)  # so that a report never quotes accuracy on these cases
        self._fit(data)

    def _training_data(self, X: Any, y: Any) -> Dataset:
        self._check_options()
        data = as_dataset(X)
        if y is None and data.task not in (None, self.task):
            raise WhenwhyError(
                f"{type(self).__name__} does {self.task}, but the data is for {data.task}."
            )
        data = data.but(y=data.y if y is None else y, task=self.task)
        if data.y is None:
            raise WhenwhyError("The training data has no labels or targets. Add them.")
        if len(data) < 2:
            raise WhenwhyError("Training needs at least two cases. Add more.")
        if not self.takes_any_length and len(set(data.lengths)) > 1:
            raise WhenwhyError(f"{type(self).__name__} needs series of one length. FCN takes any.")
        data.check_finite("The training data", allow_missing=self.takes_gaps)
        return data

    def _check_fitted(self) -> None:
        if not hasattr(self, "shape_"):
            raise NotFitted(f"This {type(self).__name__} is not trained. Call .fit(X, y) first.")

    def _accepted(self, X: Any) -> Dataset:
        """`X`, if the trained model can take it."""
        self._check_fitted()
        data, length = as_dataset(X), self.shape_[1]
        data.check_channels(self.channels_, "the model")
        if not self.takes_any_length and set(data.lengths) != {length}:
            raise WhenwhyError(f"This {type(self).__name__} takes series of {length} steps only.")
        data.check_finite("X", allow_missing=self.takes_gaps)
        return data

    def _learned(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def to_state(self) -> dict[str, Any]:
        self._check_fitted()
        # Options that were set since the fit might not go with what it learned.
        return {"options": dict(self._trained_with), "learned": self._learned()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["options"])
        model.__dict__.update(state["learned"], _trained_with=model.get_params(deep=False))
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self.takes_gaps
        tags.target_tags.multi_output = self.task == "regression"
        return tags


class Classifier(ClassifierMixin, Model):
    """Its `_fit` sets `classes_`."""

    task = "classification"

    classes_: np.ndarray

    def _outputs(self, X: Any) -> np.ndarray:
        """The logits: one for each class, or of two classes the second one's lead."""
        raise NotImplementedError

    def predict_proba(self, X: Any) -> np.ndarray:
        return to_probabilities(self._outputs(X), "logits")

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy. A `Dataset` brings its own labels."""
        return super().score(X, _truth(X, y), sample_weight)


class Regressor(RegressorMixin, Model):
    task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean R² over all outputs. A `Dataset` brings its own targets."""
        truth, got = (np.reshape(rows, (len(rows), -1)) for rows in (_truth(X, y), self.predict(X)))
        return r2_score(truth, got, sample_weight=sample_weight)


def _truth(X: Any, y: Any) -> np.ndarray:
    if (y := as_dataset(X).y if y is None else y) is None:
        raise WhenwhyError("A score needs labels or targets. Pass y, or a Dataset that has them.")
    return np.asarray(y)


def encode_classes(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The classes in scikit-learn's order, and each case's position among them."""
    assert data.y is not None
    classes, targets = np.unique(data.y, return_inverse=True)
    if len(classes) < 2:
        raise WhenwhyError(f"Every training case has the label {classes[0]}. Add another class.")
    if classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > max(2, len(data) / 2):
        raise WhenwhyError(
            f"The targets are continuous, with {len(classes):,} different values, and this model "
            "is a classifier. Give class labels, or use a regressor such as FCNRegressor."
        )
    return classes, targets
