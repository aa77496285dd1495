"""What the wrappers share: a model, trained here or before, and cases that it has not seen."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from whenwhy.blackbox.wrapping import check_columns, is_flat, wrap
from whenwhy.context import is_unseen
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.splitting import hold_out
from whenwhy.errors import WhenwhyError, check_count
from whenwhy.models.base import NotFitted
from whenwhy.storage import Storable
from whenwhy.trust.guarantees import check_alpha, require_cases
from whenwhy.trust.probe import Probe
from whenwhy.trust.refitting import is_untrained, refitted, training_layout

_EXAMPLES = 8
# Another processor rounds differently.
_SLACK = 1e-3


class Calibrated(BaseEstimator, Storable):
    """A wrapper adds `_calibrate`, which starts with `_set_aside`."""

    model: Any
    alpha: float
    seed: int

    def fit(self, X: Any, y: Any = None, *, background: Any = None) -> Self:
        """Calibrate on the cases that the model was not trained on.

        A trained model stays as it is. Of an untrained one, a copy is trained on 70% of the cases.

        Args:
            background: ordinary series, such as the training set. None of them calibrates.
        """
        # A blank twin learns, so that a failure cannot leave a new model with an old threshold.
        twin = type(self)(**self.get_params(deep=False))
        twin._calibrate(X, y, background)
        self.__dict__.update(vars(twin))
        return self

    def _calibrate(self, X: Any, y: Any, background: Any) -> None:
        raise NotImplementedError

    def _set_aside(self, X: Any, y: Any, background: Any) -> Dataset:
        """Make `probe_`, and return the calibration cases."""
        check_alpha(self.alpha)
        check_count("seed", self.seed, least=0)
        model, data = self.model, with_targets(X, y, self.model)
        background = None if background is None else as_dataset(background)
        if is_untrained(model):
            training, data = hold_out(data, self.seed)
            require_cases(len(data), self.alpha, "calibration cases (30% of those given)")
            model = refitted(model, training, training_layout(model))
            background = training if background is None else background
        else:
            check_columns(wrap(model).model, X)
            is_new = is_unseen(data, model, background)
            require_cases(int(is_new.sum()), self.alpha, "cases that the model was not trained on")
            data = data[is_new]
        # Only `X` shows whether the model takes flat series, and only `data` has the labels.
        layout = wrap(model).bind(data, background, flat=is_flat(X)).adapter.layout
        self._join(wrap(model, layout=layout), data, background)
        return data

    def _join(self, model: Any, data: Dataset, background: Dataset | None) -> None:
        self.probe_ = Probe(model, data, background)
        self.model_ = self.probe_.model.model

    @property
    def classes_(self) -> np.ndarray:
        classes = self._probe.box.classes
        if classes is None:
            raise AttributeError("A regressor has no classes.")
        return classes

    @property
    def _probe(self) -> Probe:
        if not hasattr(self, "probe_"):
            raise NotFitted(f"This {type(self).__name__} is not calibrated. Call .fit first.")
        return self.probe_

    def _checked(self, X: Any) -> Dataset:
        self._probe.check(data := as_dataset(X))
        check_columns(self.model_, X)
        return data

    def to_state(self) -> dict[str, Any]:
        """With the model if it can be saved, and with a few of its answers to know it again by."""
        probe, box = self._probe, self._probe.box
        examples = probe.data[:_EXAMPLES]
        return {
            "options": self.get_params(deep=False) | {"model": None},
            "model": self.model_ if _can_be_saved(self.model_) else None,
            "wrapping": {
                "classes": box.classes,
                "layout": box.adapter.layout,
                "output": box.returns,
                "inputs": probe.model.inputs,
            },
            "examples": examples,
            "outputs": probe.answers(examples).outputs,
            "learned": {
                name: value
                for name, value in vars(self).items()
                if name.endswith("_") and name not in ("probe_", "model_")
            },
        }

    @classmethod
    def restore(cls, state: dict[str, Any], model: Any) -> Self:
        """The saved wrapper around its model, which `ww.read` is given unless the file holds it."""
        if (held := state["model"]) is not None:
            # Every wrapper in the file is offered `model`, and the innermost one checks it.
            while isinstance(model, Calibrated):
                model = model.model_
            if model is None or isinstance(held, Calibrated):
                model = held
        if model is None:
            raise WhenwhyError(
                f"The file holds a {cls.__name__} without its model. Pass the trained one, which "
                "was its .model_, as model=."
            )
        wrapper = cls(**state["options"] | {"model": model})
        wrapper.__dict__.update(state["learned"])
        wrapper._join(wrap(model, **state["wrapping"]), state["examples"], None)
        found, saved = wrapper.probe_.answers(state["examples"]).outputs, state["outputs"]
        if found.shape != saved.shape or np.abs(found - saved).max() > _SLACK * np.abs(saved).max():
            raise WhenwhyError(
                f"This {cls.__name__} was calibrated for a model that gave other answers. Pass "
                "that model, or calibrate again with .fit."
            )
        return wrapper

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        if hasattr(inner := wrap(self.model).model, "__sklearn_tags__"):
            tags.estimator_type = inner.__sklearn_tags__().estimator_type
        return tags


def _can_be_saved(model: Any) -> bool:
    """One of ours can, but not a wrapper of ours around another's."""
    inner = getattr(model, "model_", None)
    return isinstance(model, Storable) and (inner is None or _can_be_saved(inner))


def with_targets(X: Any, y: Any, model: Any) -> Dataset:
    """`X` with `y` in place of its own labels or targets, if given."""
    data = as_dataset(X)
    if y is None:
        return data
    tags = getattr(wrap(model).model, "__sklearn_tags__", None)
    kind = tags and tags().estimator_type
    task = {"classifier": "classification", "regressor": "regression"}.get(kind or "")
    return data.but(y=y, task=task)
