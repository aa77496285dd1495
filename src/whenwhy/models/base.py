"""The scikit-learn contract that all our models share. Options are dataclass fields."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.labels import Task
from whenwhy.data.seen import remembered
from whenwhy.errors import WhenwhyError, check_count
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

    seed: int = 0
    progress: bool | None = None

    def _check_options(self) -> None:
        check_count("seed", self.seed, least=0)

    def _fit(self, data: Dataset) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on a `Dataset`, or on series and their targets."""
        data = self._training_data(X, y)
        self.channels_ = data.channels
        self._fit(data)
        self.shape_ = (data.n_channels, int(data.lengths.max()))
        # So that a report never quotes accuracy on these cases.
        self.trained_on_ = remembered(data)
        return self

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

    def to_state(self) -> dict[str, Any]:
        self._check_fitted()
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {"options": self.get_params(deep=False), "learned": learned}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["options"])
        for name, value in state["learned"].items():
            setattr(model, name, value)
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def encode_classes(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The classes in scikit-learn's order, and each case's position among them."""
    assert data.y is not None
    classes, targets = np.unique(data.y, return_inverse=True)
    if len(classes) < 2:
        raise WhenwhyError(f"Every training case has the label {classes[0]}. Add another class.")
    return classes, targets
