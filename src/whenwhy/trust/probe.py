"""`Probe`: a model, asked whether its answers to some series differ from those to others."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.wrapping import wrap
from whenwhy.context import Context
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.series import channel_moments
from whenwhy.errors import WhenwhyError, check_number
from whenwhy.evaluation.truth import errors, truth_of

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network

TOLERANCE = 0.1

_CASES_CHECKED = 8
_CASES_FOR_SPREAD = 200


class NotPossible(WhenwhyError):
    """The model or the data does not allow this check. An audit skips it, and says why."""


@dataclass(frozen=True)
class Answers:
    """One row a case.

    Attributes:
        values: class probabilities (0 and 1 from a model that has none), or predicted values.
        labels: positions in the model's classes; None for a regressor.
    """

    outputs: np.ndarray
    values: np.ndarray
    labels: np.ndarray | None

    @property
    def said(self) -> np.ndarray:
        """The labels, or a regressor's values."""
        return self.values if self.labels is None else self.labels

    def __getitem__(self, cases: Any) -> "Answers":
        labels = None if self.labels is None else self.labels[cases]
        return Answers(self.outputs[cases], self.values[cases], labels)

    @staticmethod
    def joined(parts: "list[Answers]") -> "Answers":
        columns = zip(*((part.outputs, part.values, part.labels) for part in parts), strict=True)
        return Answers(*(None if own[0] is None else np.concatenate(own) for own in columns))  # type: ignore[arg-type]


class Probe:
    """Sizes of change are in each channel's standard deviations, over the background or else `X`.

    Args:
        target: the one output of a regressor to look at; by default all.
        tolerance: a regressor's answer counts as changed once it moves by more than this share of
            the standard deviation of the targets, or without any, of its predictions.
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        background: Any = None,
        *,
        target: Any = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        check_number("tolerance", tolerance)
        self.model, self.data, self.tolerance = wrap(model), as_dataset(X), tolerance
        self.context, self._given = Context.of(self.model, X, background), (X, background, target)
        self.box, self.background = self.context.box, self.context.ordinary
        self.ordinary = self.data if self.background is None else self.background
        self.is_classifier = self.box.classes is not None
        if self.is_classifier and target is not None:
            raise WhenwhyError("target= picks one of a regressor's outputs. Leave it out.")
        first = self.check(self.data, target)
        self.columns = np.arange(self.box.width) if target is None else first.targets[:1]
        # aeon's ROCKET classifiers offer "probabilities" that are only their labels again.
        offered = self.box.probabilities(first.data, first.outputs)
        is_own = self.box.for_probabilities() is self.box
        self.has_probabilities = offered is not None and (is_own or not is_hard(offered))

    def sibling(self, model: Any) -> "Probe":
        """Another model, on the same series and terms."""
        X, background, target = self._given
        return Probe(model, X, background, target=target, tolerance=self.tolerance)

    def check(self, data: Dataset, target: Any = None) -> Any:
        """Refuse series that the model cannot take. Gives its decisions on a few."""
        data.check_channels(self.data.channels, "the model")
        few = sorted({*range(min(len(data), _CASES_CHECKED)), data.first_with_gaps() or 0})
        return self.context.decide(data[few], None if self.is_classifier else target or 0)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's mean and deviation, which is 1 for a constant one."""
        mean, deviation = channel_moments(self.ordinary.X)
        return mean, np.where(deviation > 0, deviation, 1.0)

    @cached_property
    def spread(self) -> np.ndarray:
        """The standard deviation of a regressor's targets, or else of its predictions."""
        values = self.truth(self.ordinary)
        if values is None:
            some = at_most(self.ordinary, _CASES_FOR_SPREAD, 0)
            values = self.answers(some).values
        deviation = values.std(axis=0)
        return np.where(deviation > 0, deviation, 1.0)

    @cached_property
    def has_gradients(self) -> bool:
        return self.context.has_gradients(self.data)

    def require_gradients(self) -> "Network":
        if self.box.network is None or not self.has_gradients:
            raise NotPossible("This needs a network's gradients, and the model has none to give.")
        return self.box.network

    def answers(self, data: Dataset, box: BlackBox | None = None) -> Answers:
        """From the model, or from an altered copy of its `box`."""
        box = box or self.box
        outputs, decided = box.predict(data)
        if box.classes is None:
            return Answers(outputs, outputs[:, self.columns].astype(np.float64), None)
        values = box.probabilities(data, outputs) if self.has_probabilities else None
        if values is None:
            values = np.eye(max(2, len(box.classes)))[decided]
        return Answers(outputs, values, decided)

    def predictions(self, answers: Answers) -> np.ndarray:
        """The labels, or the values in the shape that the model gives them."""
        if self.box.classes is not None:
            return self.box.classes[answers.labels]
        is_whole = len(self.columns) == self.box.width
        return answers.values.reshape(-1, *self.box.shape) if is_whole else answers.values[:, 0]

    def change(self, before: Answers, after: Answers) -> np.ndarray:
        """The probability that moved between classes, or the shift in units of `spread`."""
        if not self.is_classifier:
            return np.sqrt(np.mean(np.square((after.values - before.values) / self.spread), axis=1))
        if not self.has_probabilities:
            return np.not_equal(before.labels, after.labels).astype(float)  # type: ignore[arg-type]
        return np.abs(after.values - before.values).sum(axis=1) / 2

    def agrees(self, before: Answers, after: Answers) -> np.ndarray:
        if self.is_classifier:
            return np.asarray(before.labels == after.labels)
        return self.change(before, after) <= self.tolerance

    def truth(self, data: Dataset) -> np.ndarray | None:
        """The data's labels or targets, in the terms of `Answers.said`."""
        truth = truth_of(self.context, data)
        return truth if truth is None or self.is_classifier else truth[:, self.columns]

    def quality(self, answers: Answers, truth: np.ndarray | None) -> dict[str, float]:
        """The accuracy or the mean error, under that name; nothing without a `truth`."""
        if truth is None:
            return {}
        error = float(errors(answers.said, truth).mean())
        return {"accuracy": 1 - error} if self.is_classifier else {"error": error}


def is_hard(probabilities: np.ndarray) -> bool:
    return bool(np.isin(probabilities, (0, 1)).all())


def at_most(data: Dataset, most: int, seed: int | np.random.Generator) -> Dataset:
    """Cases in random order, each as likely as any other, so that rates carry over to the rest."""
    return data[np.random.default_rng(seed).permutation(len(data))[:most]]
