"""`Rules`: one small tree that imitates the whole model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.errors import WhenwhyError
from whenwhy.explanations import rule_tree, rules_words
from whenwhy.explanations.conditions import Rule, check_whole, letter
from whenwhy.explanations.event_conditions import EventCount
from whenwhy.explanations.result import CaseResult, per_case
from whenwhy.explanations.rule_tree import RuleTree
from whenwhy.storage import Storable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Rules are relied on if they agree this often, and make at most half the mistakes of a guess.
RELIABLE_FIDELITY = 0.8
# For a regressor, the share of its variance that they must account for.
RELIABLE_R2 = 0.7
# Fidelity on fewer series than this says too little.
FEWEST_TO_TELL = 10


@dataclass(frozen=True, eq=False)
class Agreement(Storable):
    """How a tree's answers compare with the model's on `n` series.

    Attributes:
        fidelity: the share of equal labels; for a regressor, R².
        baseline: the same for always guessing the model's commonest class, or its mean.
        coverage: for each rule, the share of the series that meet it.
        precision: the share of those that get its label; for a regressor, their mean error.
    """

    n: int
    fidelity: float
    baseline: float
    coverage: np.ndarray
    precision: np.ndarray

    @property
    def is_telling(self) -> bool:
        return self.n >= FEWEST_TO_TELL

    @classmethod
    def of(cls, tree: RuleTree, data: Dataset, answers: np.ndarray) -> "Agreement":
        rules, route = tree.rules(), tree.route(data.X)
        outcomes = np.array([rule.outcome for rule in rules])[route]
        if rules[0].is_numeric:
            marks = np.abs(outcomes - answers)
            variance = np.var(answers, dtype=np.float64)
            fidelity = (
                1 - np.mean(marks**2) / variance if variance else np.allclose(outcomes, answers)
            )
            baseline = 0.0 if variance else 1.0
        else:
            marks = outcomes == answers
            fidelity, baseline = marks.mean(), np.unique_counts(answers).counts.max() / len(data)
        sizes = np.bincount(route, minlength=len(rules))
        precision = np.bincount(route, marks, len(rules)) / np.where(sizes, sizes, np.nan)
        return cls(len(data), float(fidelity), float(baseline), sizes / len(data), precision)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rules(CaseResult):
    """Rules for the whole model. `rules[i]` shows the one that a case meets.

    Attributes:
        measured: the source of each rule's coverage and precision.
        estimated: where too few of the explained series were new to the rules, the agreement of
            the same search repeated without part of its series, on that part. Otherwise None.
        examples: real series that the tree's pictures are drawn over.
    """

    tree: RuleTree
    measured: Agreement
    estimated: Agreement | None
    examples: Dataset
    fired: np.ndarray = per_case()

    @property
    def rules(self) -> list[Rule]:
        """Exactly one holds for any series. A regressor's rules have no precision."""
        return [
            replace(
                rule,
                coverage=float(coverage),
                precision=None if rule.is_numeric or not coverage else float(precision),
            )
            for rule, coverage, precision in zip(
                self.tree.rules(), self.measured.coverage, self.measured.precision, strict=True
            )
        ]

    @property
    def conditions(self) -> dict[str, EventCount]:
        """The tree's questions, by the letter that plots and sentences give them."""
        found: list[Any] = self.tree.conditions()
        return {letter(position): condition for position, condition in enumerate(found)}

    @property
    def n_nodes(self) -> int:
        return self.tree.n_nodes

    @property
    def depth(self) -> int:
        return self.tree.depth

    @property
    def fidelity(self) -> float:
        """Agreement with the model on series that the fit never saw; for a regressor, R²."""
        return (self.estimated or self.measured).fidelity

    @property
    def baseline_fidelity(self) -> float:
        """That of always guessing the model's commonest class on the same series."""
        return (self.estimated or self.measured).baseline

    @property
    def is_reliable(self) -> bool:
        """Whether the rules are near enough to the model to stand in for it."""
        if self.baseline_fidelity == 1 or not (self.estimated or self.measured).is_telling:
            return False
        if self.classes is None:
            return self.fidelity >= RELIABLE_R2
        return self.fidelity >= max(RELIABLE_FIDELITY, (1 + self.baseline_fidelity) / 2)

    def predict(self, X: Any) -> np.ndarray:
        """The rules' own label or value for each series. The model is not needed."""
        data = as_dataset(X)
        data.check_channels(self.examples.channels, "the rules' background")
        check_whole(data, "X")
        return rule_tree.predict(self.tree, data.X)

    def named(self, names: Mapping[str, str]) -> Self:
        """A copy with your own names for conditions, such as `{"A": "ST elevation"}`."""
        conditions = self.conditions
        if strange := [key for key in names if key not in conditions]:
            raise WhenwhyError(
                f"There is no condition {strange[0]!r}. Use the letters of .conditions: "
                f"{', '.join(conditions) or 'these rules have none'}."
            )
        new = iter(replace(c, name=str(names.get(key, c.name))) for key, c in conditions.items())
        return replace(self, tree=self.tree.mapped(lambda _: next(new)))

    def describe(self) -> str:
        """Every rule with its coverage and precision; for a single case, the rule that fired."""
        return super().describe() if len(self) == 1 else rules_words.describe_rules(self)

    def _describe_case(self, case: int) -> str:
        return rules_words.describe_case(self, case)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each rule, numbered from 1."""
        import pandas as pd

        rules = self.rules
        columns = {
            "rule": [rule.words(self.examples) for rule in rules],
            "outcome": [rule.outcome for rule in rules],
            "conditions": [len(rule) for rule in rules],
            "coverage": self.measured.coverage,
            "mean_error" if self.classes is None else "precision": self.measured.precision,
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(rules) + 1, name="number"))

    def plot(self, ax: Any = None) -> "Figure":
        """The tree, each split drawn over real series; for a single case, its path through it."""
        from whenwhy.explanations.rules_plot import plot_case, plot_tree

        return plot_case(self, ax) if len(self) == 1 else plot_tree(self, ax)
