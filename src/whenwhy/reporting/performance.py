"""How often the model is right, on cases that it was not trained on."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import counted
from whenwhy.evaluation.truth import true_answers, truth_of
from whenwhy.explanations.wording import number


@dataclass(frozen=True)
class ClassCounts:
    label: Any
    cases: int
    misses: int
    false_alarms: int
    mistaken_for: Any


@dataclass(frozen=True)
class Accuracy:
    right: int
    total: int
    classes: list[ClassCounts]

    @property
    def commonest(self) -> ClassCounts:
        return max(self.classes, key=lambda counts: counts.cases)


@dataclass(frozen=True)
class Errors:
    """A regressor's errors. `guessing` is the mean error of always predicting the average."""

    total: int
    mean: float
    root_mean_square: float
    largest: float
    guessing: float


@dataclass(frozen=True)
class Performance:
    """How the model did.

    Attributes:
        truth: what each case really is, in the terms of `Decisions.predicted`.
        errors: for each case, whether a classifier is wrong, or how far a regressor is off.
        unseen: the cases that the model cannot have been trained on. `figures` count only those.
    """

    truth: np.ndarray | None
    errors: np.ndarray | None
    unseen: np.ndarray
    figures: Accuracy | Errors | None

    @property
    def mistakes(self) -> np.ndarray:
        """The positions of wrong answers; for a regressor, its worst tenth, largest error first."""
        if self.errors is None:
            return np.arange(0)
        if self.errors.dtype == bool:
            return np.flatnonzero(self.errors)
        worst = np.argsort(-self.errors, kind="stable")[: math.ceil(len(self.errors) / 10)]
        return worst[self.errors[worst] > 0]

    def describe(self) -> str:
        figures = self.figures
        if self.truth is None:
            return "The data has no labels, so the model's accuracy is unknown."
        if figures is None:
            return (
                "No accuracy is given, because the model may have been trained on these very "
                "cases. Test it on others (--test) to get one."
            )
        cases = counted(figures.total, "test case")
        if isinstance(figures, Accuracy):
            share = figures.right / figures.total
            return f"The model is right on {figures.right:,} of {cases} ({share:.1%})."
        text = f"Over {cases}, the model is off by {number(figures.mean)} on average"
        guessing = number(figures.guessing)
        if figures.mean < figures.guessing:
            return f"{text}; always predicting the average would be off by {guessing}."
        return f"{text}, which is no better than always predicting the average ({guessing})."


def assess(context: Context, decisions: Decisions) -> Performance:
    truth = true_answers(context, decisions)
    unseen = np.flatnonzero(context.is_unseen(decisions.data))
    if truth is None:
        return Performance(None, None, unseen, None)
    predicted = decisions.predicted
    errors = np.abs(predicted - truth) if context.box.classes is None else predicted != truth
    figures = _measure(context, decisions[unseen], truth[unseen]) if len(unseen) else None
    return Performance(truth, errors, unseen, figures)


def _measure(context: Context, decisions: Decisions, truth: np.ndarray) -> Accuracy | Errors:
    predicted, classes = decisions.predicted, context.box.classes
    if classes is None:
        errors = np.abs(predicted - truth)
        average = truth.mean()
        if context.ordinary and (known := truth_of(context, context.ordinary)) is not None:
            average = known.mean(axis=0)[decisions.targets]
        rms, guessing = np.sqrt(np.mean(errors**2)), np.abs(truth - average).mean()
        return Errors(len(truth), errors.mean(), rms, errors.max(), guessing)
    counts = []
    for position, label in enumerate(classes.tolist()):
        is_member, is_called = truth == position, predicted == position
        missed = predicted[is_member & ~is_called]
        mistaken_for = classes[np.bincount(missed).argmax()] if len(missed) else None
        false_alarms = int(np.sum(is_called & ~is_member))
        counts.append(
            ClassCounts(label, int(is_member.sum()), len(missed), false_alarms, mistaken_for)
        )
    return Accuracy(int(np.sum(predicted == truth)), len(truth), counts)
