"""How often the model is right, on cases that it was not trained on."""

import math
from dataclasses import dataclass

import numpy as np

from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import counted
from whenwhy.evaluation.truth import true_answers, truth_of
from whenwhy.explanations.wording import number


@dataclass(frozen=True)
class Trial:
    """The answers on the cases that the model cannot have been trained on.

    Attributes:
        errors: for each, whether a classifier is wrong, or how far a regressor is off.
        guess: the best answer that ignores the series: the commonest class, or the average.
    """

    truth: np.ndarray
    predicted: np.ndarray
    errors: np.ndarray
    guess: float

    @property
    def guessing(self) -> float:
        """The mean error of always answering `guess`."""
        return _errors(self.guess, self.truth).mean()

    def describe(self) -> str:
        total, mean = len(self.errors), self.errors.mean()
        cases = counted(total, "test case")
        if self.errors.dtype == bool:
            right = total - self.errors.sum()
            return f"The model is right on {right:,} of {cases} ({right / total:.1%})."
        text = f"Over {cases}, the model is off by {number(mean)} on average"
        guessing = number(self.guessing)
        if mean < self.guessing:
            return f"{text}; always predicting the average would be off by {guessing}."
        return f"{text}, which is no better than always predicting the average ({guessing})."


@dataclass(frozen=True)
class Performance:
    """How the model did.

    Attributes:
        truth: what each case really is, in the terms of `Decisions.predicted`.
        errors: as in `Trial`, for every case.
        unseen: the positions of the cases in `trial`, from which alone figures may be quoted.
    """

    truth: np.ndarray | None
    errors: np.ndarray | None
    unseen: np.ndarray
    trial: Trial | None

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
        if self.truth is None:
            return "The data has no labels, so the model's accuracy is unknown."
        if self.trial is None:
            return (
                "No accuracy is given, because the model may have been trained on these very "
                "cases. Test it on others (--test) to get one."
            )
        return self.trial.describe()


def assess(context: Context, decisions: Decisions) -> Performance:
    truth = true_answers(context, decisions)
    unseen = np.flatnonzero(context.is_unseen(decisions.data))
    if truth is None:
        return Performance(None, None, unseen, None)
    errors = _errors(decisions.predicted, truth)
    if not len(unseen):
        return Performance(truth, errors, unseen, None)
    guess = _guess(context, truth[unseen], int(decisions.targets[0]))
    trial = Trial(truth[unseen], decisions.predicted[unseen], errors[unseen], guess)
    return Performance(truth, errors, unseen, trial)


def _errors(answers: np.ndarray | float, truth: np.ndarray) -> np.ndarray:
    return np.abs(answers - truth) if truth.dtype.kind == "f" else truth != answers


def _guess(context: Context, truth: np.ndarray, output: int) -> float:
    if context.box.classes is not None:
        return int(np.bincount(truth).argmax())
    known = truth_of(context, context.ordinary) if context.ordinary else None
    return truth.mean() if known is None else known.mean(axis=0)[output]
