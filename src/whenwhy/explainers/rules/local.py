"""What local rule methods share: one case at a time, and a model that answers with a label."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import case_rng
from whenwhy.context import Decisions
from whenwhy.errors import WhenwhyError, check_count
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.conditions import Condition, Rule, check_whole
from whenwhy.explanations.local_rules import LocalRules
from whenwhy.explanations.wording import number
from whenwhy.progress import progress_bar

# Examining the model, reading the case's own label, and choosing a baseline.
_SERIES_SCORED_TO_BEGIN = 30
_LEAST_BUDGET = 200
_SAME = 1


@dataclass(frozen=True)
class Finding:
    """One case's entries in `LocalRules`."""

    factual: Rule
    fidelity: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    notes: str = ""
    counterfactual: list[Rule] = field(default_factory=list)
    examples: list[np.ndarray] = field(default_factory=list)


@dataclass
class Judge:
    """The model's label for series like one case.

    A regressor's label is 1 within `tolerance` of the prediction, 0 below that and 2 above.
    """

    box: BlackBox
    case: Decisions
    tolerance: float = 0.0

    def answers(self, X: np.ndarray) -> np.ndarray:
        """Positions in the model's classes, or its values."""
        if self.box.classes is None:
            return self.box.outputs(X)[:, self.case.targets[0]]
        return self.box.decide(X)

    def labels(self, answers: np.ndarray) -> np.ndarray:
        if self.box.classes is not None:
            return answers
        change = answers - self.case.predicted[0]
        return _SAME + (change > self.tolerance) - (change < -self.tolerance).astype(int)

    def keeps(self, answers: np.ndarray) -> np.ndarray:
        """Which of the answers have the case's own label."""
        return self.labels(answers) == self.labels(self.case.predicted)

    def rule(self, conditions: tuple[Condition, ...], answer: Any = None, **record: Any) -> Rule:
        """The rule that leads to `answer`: by default the case's own."""
        answer = self.case.predicted[0] if answer is None else answer
        if self.box.classes is None:
            return Rule(conditions, float(answer), is_numeric=True, **record)
        return Rule(conditions, self.box.classes.tolist()[int(answer)], **record)

    def notes(self, own: str) -> str:
        if self.box.classes is not None:
            return own
        same = f"Values within {number(self.tolerance)} of the prediction count as the same."
        return f"{same} {own}".rstrip()


@dataclass(eq=False, repr=False, kw_only=True)
class LocalRuleExplainer(Explainer):
    """A method gives `_find`, which explains one case.

    Args:
        budget: the most series that the model scores for a case.
    """

    gives: ClassVar[str] = "LocalRules"

    budget: int

    def _check_options(self) -> None:
        check_count("budget", self.budget, least=_LEAST_BUDGET)

    @property
    def spendable(self) -> int:
        return self.budget - _SERIES_SCORED_TO_BEGIN

    def _find(self, x: np.ndarray, judge: Judge, rng: Rng) -> Finding:
        raise NotImplementedError

    def _explain(self, decisions: Decisions) -> LocalRules:
        data = decisions.data
        check_whole(data, "X")
        check_targets_are_predictions(self, decisions)
        findings = []
        with progress_bar(len(data), self.name, "case", self.progress) as bar:
            for case, x in enumerate(data.X):
                judge = Judge(self.context.box, decisions[np.array([case])])
                findings.append(self._find(x, judge, case_rng(self.seed, x)))
                bar.update()
        shared = self.context.result_fields(decisions)
        return as_local_rules(findings, method=self.name, options=self.options, **shared)


def as_local_rules(findings: list[Finding], **shared: Any) -> LocalRules:
    columns: dict[str, Any] = {
        spec.name: [getattr(found, spec.name) for found in findings] for spec in fields(Finding)
    }
    columns["fidelity"] = np.array(columns["fidelity"], dtype=float)
    columns["details"] = {
        name: [found.details[name] for found in findings] for name in findings[0].details
    }
    return LocalRules(**columns, **shared)


def check_targets_are_predictions(explainer: Explainer, decisions: Decisions) -> None:
    has_classes = explainer.context.box.classes is not None
    if has_classes and np.any(decisions.targets != decisions.predicted):
        raise WhenwhyError(
            f"{explainer.name} explains the class that the model gives. Leave out target=, and "
            "name any class to set it against with against=."
        )
