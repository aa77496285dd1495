"""Split conformal prediction: sets of classes (Sadinle et al., 2019), and intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.scores import to_probabilities
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.explanations.wording import class_name
from whenwhy.trust.calibrated import Calibrated
from whenwhy.trust.guarantees import require_cases, threshold
from whenwhy.trust.probe import Answers, NotPossible, Probe


@dataclass(eq=False, repr=False)
class Conformal(Calibrated):
    """Sets or intervals that hold the truth for at least `1 - alpha` of cases, on average.

    That needs new cases to be exchangeable with those of `fit`. Drift breaks it, and so do
    overlapping windows of one recording.

    Args:
        model: a trained one, or an estimator to train on 70% of the cases.
        alpha: the share of cases whose truth may lie outside.
        by_class: make the promise within each class, and not only over all of them.
    """

    model: Any
    alpha: float = 0.1
    by_class: bool = False
    seed: int = 0

    def _calibrate(self, X: Any, y: Any, background: Any) -> None:
        check_choice("by_class", self.by_class, [True, False])
        data, probe = self._set_aside(X, y, background), self._probe
        truth = probe.truth(data)
        if truth is None:
            raise NotPossible("Conformal prediction needs labels or targets. Pass y.")
        scores = misfits(probe, probe.answers(data), truth)
        if not self.by_class:
            self.threshold_ = threshold(scores, self.alpha)
            return
        if not probe.is_classifier:
            raise WhenwhyError("by_class=True is for classifiers. Leave it out.")
        groups = [scores[truth == position] for position in range(len(self.classes_))]
        for label, group in zip(self.classes_, groups, strict=True):
            require_cases(len(group), self.alpha, f"calibration cases of {class_name(label)}")
        self.threshold_ = np.array([threshold(group, self.alpha) for group in groups])

    def predict(self, X: Any) -> np.ndarray:
        """The model's own labels or values."""
        return self._probe.predictions(self._probe.answers(self._checked(X)))

    def predict_set(self, X: Any) -> np.ndarray:
        """`(cases, classes)` flags, in the order of `classes_`. None or several mean "unsure"."""
        if not self._probe.is_classifier:
            raise WhenwhyError("A regressor has no classes. Use .predict_interval(X).")
        scores = class_misfits(self._probe, self._probe.answers(self._checked(X)))
        return scores[:, : len(self.classes_)] <= self.threshold_

    def predict_interval(self, X: Any) -> np.ndarray:
        """`(cases, 2)` lower and upper ends; `(cases, outputs, 2)`, each output on its own."""
        if self._probe.is_classifier:
            raise WhenwhyError("A classifier has no intervals. Use .predict_set(X).")
        values = self.predict(X)
        reach = self.threshold_.reshape(values.shape[1:])
        return np.stack([values - reach, values + reach], axis=-1)


def class_misfits(probe: Probe, answers: Answers) -> np.ndarray:
    """One less each class's probability. Any ranking keeps the promise, so scores serve too."""
    if probe.has_probabilities or probe.box.output != "logits":
        return 1 - answers.values
    return 1 - to_probabilities(answers.outputs.astype(np.float64), "logits")


def misfits(probe: Probe, answers: Answers, truth: np.ndarray) -> np.ndarray:
    """How badly the truth fits each answer: `(cases,)`, or `(cases, outputs)` for a regressor."""
    if probe.is_classifier:
        return class_misfits(probe, answers)[np.arange(len(truth)), truth]
    return np.abs(answers.values - truth)
