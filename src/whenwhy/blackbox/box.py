"""`BlackBox`: a model whose layout, kind of output and classes are settled."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from whenwhy.blackbox.adapter import Adapter, Output
from whenwhy.blackbox.further import FurtherInputs, in_case_order
from whenwhy.blackbox.outputs import check_outputs, per_case, several_labels
from whenwhy.blackbox.scores import default_score, to_probabilities
from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import class_indices, find_label
from whenwhy.errors import WhenwhyError, gist, listed
from whenwhy.progress import heartbeat

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network

_CELLS_AT_ONCE = 2**22


@dataclass
class BlackBox:
    """Answers `(cases, channels, time)` batches with `(cases, width)` outputs.

    A model that gives only labels answers with one column for each class, holding 0 or 1.

    Attributes:
        classes: the label of each class, or None for a regressor or forecaster.
        shape: the shape of one case's outputs, as the model gives them.
    """

    adapter: Adapter
    output: Output
    classes: np.ndarray | None
    shape: tuple[int, ...]

    @property
    def width(self) -> int:
        if self.output == "labels" and self.classes is not None:
            return max(2, len(self.classes))
        return math.prod(self.shape)

    @property
    def returns(self) -> Output:
        """What the user's model gives. Behind a final softmax or sigmoid, `output` is logits."""
        return "probabilities" if self.adapter.squash in ("softmax", "sigmoid") else self.output

    @property
    def default_score(self) -> str:
        return default_score(self.returns)

    @property
    def network(self) -> "Network | None":
        """Gradients, activations and the graph, where the model has them."""
        has_scores = hasattr(self.adapter, "module") and self.output != "labels"
        return self.adapter if has_scores else None  # type: ignore[return-value]

    @property
    def further(self) -> FurtherInputs:
        """`with box.further.of(case):` asks about other series in that case's place."""
        return self.adapter.further

    def outputs(self, X: np.ndarray) -> np.ndarray:
        outputs = self._as_outputs(self._ask(X))
        check_outputs(outputs, self.output)
        return outputs

    def decide(self, X: np.ndarray, outputs: np.ndarray | None = None) -> np.ndarray:
        """The position in `classes` of the model's label for each series."""
        assert self.classes is not None
        if self.adapter.has_own_labels and self.adapter.classes is not None:
            own = per_case(_call(self.adapter.own_labels, X), len(X))
            if own.ndim > 1:
                raise several_labels()
            return class_indices(own.tolist(), self.adapter.classes, "The prediction")
        if self.output == "labels" and (outputs is None or not outputs.any(axis=1).all()):
            return self._learn_labels(self._ask(X))
        outputs = self.outputs(X) if outputs is None else outputs
        if outputs.shape[1] > 1:
            return outputs.argmax(axis=1)
        return (outputs[:, 0] > (0 if self.output == "logits" else 0.5)).astype(np.intp)

    def predict(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Each case's outputs, and its class's position or its predicted values."""
        answers = self._for_each_case(data, lambda _, X: self._ask(X))
        if self.output == "labels":
            decided = self._learn_labels(answers)
            return self._as_outputs(answers), decided
        outputs = self._as_outputs(answers)
        if len(broken := np.flatnonzero(~np.isfinite(outputs).all(axis=1))):
            data[broken].check_finite("X")
            raise WhenwhyError(
                f"The model returned NaN or infinity for case {data.ids[broken[0]]}. "
                "Check the model, and that the data is scaled as it was in training."
            )
        check_outputs(outputs, self.output)
        if self.classes is None:
            return outputs, outputs.reshape(len(data), *self.shape)
        return outputs, self._for_each_case(data, lambda cases, X: self.decide(X, outputs[cases]))

    def probabilities(self, data: Dataset, outputs: np.ndarray) -> np.ndarray | None:
        """Each case's class probabilities, where the model has any to give."""
        box = self.for_probabilities()
        if box is None or self.output in ("labels", "values"):
            return None
        if box is not self:
            outputs = self._for_each_case(data, lambda _, X: box.outputs(X))
        return to_probabilities(outputs.astype(np.float64), box.output)

    def for_probabilities(self) -> "BlackBox | None":
        """The same model, read for its probabilities and not its decision scores."""
        adapter = self.adapter.for_probabilities()
        if adapter is None or adapter is self.adapter or self.classes is None:
            return self if adapter else None
        return replace(self, adapter=adapter, output="probabilities", shape=(len(self.classes),))

    def _for_each_case(
        self, data: Dataset, answer: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        with closing(self.further.batches(data, _CELLS_AT_ONCE)) as batches:
            return in_case_order([(cases, answer(cases, X)) for cases, X in batches])

    def _ask(self, X: np.ndarray) -> np.ndarray:
        size = self.adapter.batch_size(X.shape)
        answers = []
        for start in range(0, len(X), size):
            batch = X[start : start + size]
            answers.append(per_case(_call(self.adapter, batch), len(batch)))
            if answers[-1].shape[1:] != self.shape:
                raise WhenwhyError(
                    f"The model's output has shape {answers[-1].shape[1:]} for some series and "
                    f"{self.shape} for others. Explain series of one length at a time."
                )
            heartbeat()
        return np.concatenate(answers)

    def _as_outputs(self, answers: np.ndarray) -> np.ndarray:
        if self.output != "labels":
            outputs = answers.reshape(len(answers), -1)
            return outputs if outputs.dtype.kind == "f" else outputs.astype(np.float64)
        found = self._positions(answers)
        return (found[:, None] == np.arange(self.width)).astype(np.float64)

    def _positions(self, labels: np.ndarray) -> np.ndarray:
        """Each label's position in `classes`, or -1 for one that has not been met."""
        assert self.classes is not None
        known = self.classes if self.adapter.classes is None else self.adapter.classes
        distinct, inverse = np.unique(_sortable(labels), return_inverse=True)
        found = [find_label(label, known) for label in distinct]
        if distinct.dtype.kind == "f" and np.any(distinct != np.round(distinct)):
            raise WhenwhyError(
                "The model's outputs were taken for labels, but some are not whole numbers. "
                "Say what they are with ww.wrap(model, output=...)."
            )
        if self.adapter.classes is not None and None in found:
            raise WhenwhyError(
                f"The model says {distinct[found.index(None)]}, which is not among its classes "
                f"({listed(known)}). List every label that it can give."
            )
        return np.array([-1 if index is None else index for index in found])[inverse]

    def _learn_labels(self, labels: np.ndarray) -> np.ndarray:
        """A bare function's classes are known only as it names them."""
        assert self.classes is not None
        new = np.unique(_sortable(labels)[self._positions(labels) < 0])
        self.classes = np.array([*self.classes.tolist(), *new.tolist()])
        return self._positions(labels)


def _sortable(labels: np.ndarray) -> np.ndarray:
    """Labels of mixed types, such as 0, 1 and "unsure", become text."""
    return np.array(labels.tolist()) if labels.dtype == object else labels


def _call(ask: Callable[[np.ndarray], np.ndarray], batch: np.ndarray) -> np.ndarray:
    try:
        return ask(batch)
    except WhenwhyError:
        raise
    except Exception as error:
        _, channels, steps = batch.shape
        raise WhenwhyError(
            f"The model failed on series of {channels} channel(s) and {steps} steps "
            f"({gist(error)}). Check that the data is what it was trained on."
        ) from error
