"""An estimator that answers "I do not know" on unusual series, at a calibrated rate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import find_label
from whenwhy.data.splitting import hold_out
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.evaluation.truth import errors
from whenwhy.explanations.measures import mean_of
from whenwhy.trust.calibrated import Calibrated, with_targets
from whenwhy.trust.guarantees import are_windows, p_values, require_cases, threshold
from whenwhy.trust.novelty import MOST_REFERENCES, SCORES, View, references, settle_score
from whenwhy.trust.probe import at_most

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class Abstaining(Calibrated):
    """Refuses at most `alpha` of ordinary series, on average: the most unusual ones.

    Nothing promises that an outlier is among them; `ww.audit` measures how many are.

    `fit` needs labels only to train an untrained model. Series are compared with its `background`.
    For a trained model without one, half of `X` serves: of windows, the earlier half.

    Args:
        model: a trained one, or an estimator to train on 70% of the cases.
        alpha: the share of ordinary series that may be refused.
        unusualness: a score of `ww.trust.unusualness`.
        unknown: a classifier's answer where it abstains. A regressor's is NaN.
    """

    model: Any
    alpha: float = 0.05
    unusualness: str = "auto"
    unknown: Any = "I do not know"
    seed: int = 0

    def _calibrate(self, X: Any, y: Any, background: Any) -> None:
        check_choice("unusualness", self.unusualness, ["auto", *SCORES])
        data, probe = self._set_aside(X, y, background), self._probe
        if probe.is_classifier and find_label(self.unknown, super().classes_) is not None:
            raise WhenwhyError(f"unknown={self.unknown!r} is one of the classes. Choose another.")
        if probe.background is None:
            probe.background, data = self._halves(data)
            probe.ordinary = probe.background
        self._known = references(probe)
        self.unusualness_ = settle_score(self.unusualness, self._known)
        is_apart = self._known.lacks(data)
        require_cases(int(is_apart.sum()), self.alpha, "cases that are not in the background")
        self.calibration_ = self._scores(View(probe, data[is_apart]))
        self.threshold_ = float(threshold(self.calibration_, self.alpha))

    def _halves(self, data: Dataset) -> tuple[Dataset, Dataset]:
        """Series to compare with, and others to calibrate on."""
        half = min(len(data) // 2, MOST_REFERENCES)
        require_cases(half, self.alpha, "cases in each half of X, or else background=")
        if are_windows(data):
            return hold_out(data, self.seed, 0.5)
        data = at_most(data, len(data), self.seed)
        return data[:half], data[half:]

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"known": self._known.data, "moments": self._probe.moments}

    @classmethod
    def restore(cls, state: dict[str, Any], model: Any) -> Self:
        wrapper = super().restore(state, model)
        wrapper.probe_.moments = state["moments"]
        wrapper._known = View(wrapper.probe_, state["known"])
        return wrapper

    def _scores(self, seen: View) -> np.ndarray:
        return SCORES[self.unusualness_](seen, self._known)

    def _judge(self, X: Any) -> tuple[View, np.ndarray, np.ndarray]:
        seen = View(self._probe, self._checked(X))
        scores = self._scores(seen)
        return seen, scores, scores > self.threshold_

    def predict(self, X: Any) -> np.ndarray:
        """The model's answers, with `unknown` or NaN for the series that it refuses."""
        seen, _, abstains = self._judge(X)
        answers = self._probe.predictions(seen.answers)
        if not self._probe.is_classifier:
            answers[abstains] = np.nan
            return answers
        return np.where(abstains, self._unknown_beside(answers), answers)

    @property
    def classes_(self) -> np.ndarray:
        """Every answer that `predict` can give, with `unknown` last."""
        classes = super().classes_
        return np.append(classes, self._unknown_beside(classes))

    def _unknown_beside(self, labels: np.ndarray) -> np.ndarray:
        """Of a type that does not turn numbered classes into text."""
        unknown = np.array(self.unknown)
        is_alike = (unknown.dtype.kind == "U") == (labels.dtype.kind == "U")
        return unknown if is_alike else unknown.astype(object)

    def decide(self, X: Any) -> "pd.DataFrame":
        """For each case: the model's own `prediction`, its `unusualness`, the share of ordinary
        series that are at least as unusual (`p_value`), and whether it `abstains`."""
        import pandas as pd

        seen, scores, abstains = self._judge(X)
        columns = {
            "prediction": self._probe.predictions(seen.answers).tolist(),
            "unusualness": scores,
            "p_value": p_values(scores, self.calibration_),
            "abstains": abstains,
        }
        return pd.DataFrame(columns, index=pd.Index(seen.data.ids, name="case"))

    def risk_coverage(self, X: Any, y: Any = None) -> "pd.DataFrame":
        """For each `threshold`, the share of cases answered (`coverage`) and their mean error."""
        import pandas as pd

        seen, scores, _ = self._judge(with_targets(X, y, self.model))
        order = np.argsort(scores)
        totals = np.cumsum(self._errors(seen)[order])
        answered = np.flatnonzero(np.diff(scores[order], append=np.inf)) + 1
        return pd.DataFrame(
            {
                "threshold": scores[order][answered - 1],
                "coverage": answered / len(scores),
                "risk": totals[answered - 1] / answered,
            }
        )

    def score(self, X: Any, y: Any = None) -> float:
        """On the cases answered: the accuracy, or minus the mean absolute error. NaN if none is."""
        seen, _, abstains = self._judge(with_targets(X, y, self.model))
        return self._probe.is_classifier - mean_of(self._errors(seen)[~abstains])

    def _errors(self, seen: View) -> np.ndarray:
        truth = self._probe.truth(seen.data)
        if truth is None:
            raise WhenwhyError("This needs labels or targets. Pass y.")
        return errors(seen.answers.said, truth)
