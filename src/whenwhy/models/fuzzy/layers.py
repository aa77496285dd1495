"""The two layers of `FuzzyRules`: a rule base for each group, and one that joins their verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import rankdata

from whenwhy.explanations.rule_base import Memberships, RuleBase, Variable, Verdict
from whenwhy.explanations.wording import class_name, percent
from whenwhy.models.fuzzy.induction import Conditions, Tree, parse_rule

SECOND_LAYER = "second layer"

_FOLDS = 5
_SHARPNESS = (1.0, 200.0)

# Its conditions, its conclusion in words and as class proportions, and its weight.
_Rule = tuple[Conditions, str, np.ndarray, float]


@dataclass(frozen=True)
class Builder:
    """Builds rule bases from the training cases' memberships and one-hot labels."""

    known: Memberships
    labels: np.ndarray
    classes: np.ndarray
    depth: int
    conjunction: str

    def group(self, name: str, variables: list[Variable]) -> tuple[RuleBase, np.ndarray]:
        """The group's rules, and each case's verdict from rules that were grown without it."""
        tree, folds = Tree(variables, self.known, self.depth, self.conjunction), self._folds()

        def grown(used: np.ndarray) -> RuleBase:
            leaves = tree.leaves(self.labels, used)
            rules = [(path, self._leaning(shares), shares, 1.0) for path, shares in leaves]
            return self._base(f"group {name}", variables, rules)

        held_out = np.empty(self.labels.shape)
        for fold in range(_FOLDS):
            held_out[folds == fold] = grown(folds != fold).infer(self.known)[folds == fold]
        return grown(np.ones(len(folds), dtype=bool)), held_out

    def second_layer(
        self,
        groups: Sequence[RuleBase],
        weights: np.ndarray,
        features: list[Variable],
        expert_rules: Sequence[str],
    ) -> RuleBase:
        """A rule for each group and class, which gives the weighted mean; then the experts'."""
        names = tuple(map(class_name, self.classes.tolist()))
        verdicts: list[Variable] = [Verdict(group.name, names, group.default) for group in groups]
        rules = [
            ([(group, label)], label, weight)
            for group, weight in enumerate(weights)
            for label in range(len(names))
        ]
        rules += [parse_rule(text, verdicts + features, self.classes) for text in expert_rules]
        certain = np.eye(len(names))
        stated = [(path, names[label], certain[label], weight) for path, label, weight in rules]
        return self._base(SECOND_LAYER, verdicts + features, stated)

    def merit(self, verdicts: np.ndarray) -> float:
        """How far the mean of each class's AUC against the rest lies above chance."""
        members = self.labels.sum(axis=0)
        mean_rank = (rankdata(verdicts, axis=0) * self.labels).sum(axis=0) / members
        auc = (mean_rank - (members + 1) / 2) / (len(verdicts) - members)
        return max(0.0, float(auc.mean()) - 0.5)

    def sharpness(self, scores: np.ndarray) -> float:
        """The factor with which held-out scores best serve as `logits`."""
        prior = self.labels.mean(axis=0)

        def loss(factor: float) -> float:
            return -np.sum(self.labels * log_softmax(logits(scores, prior, factor), axis=1))

        return float(minimize_scalar(loss, bounds=_SHARPNESS).x)

    def _folds(self) -> np.ndarray:
        """Runs of each class in the cases' order, so that overlapping windows stay together."""
        place = (self.labels.cumsum(axis=0) - 0.5) / self.labels.sum(axis=0)
        return (_FOLDS * place[self.labels > 0]).astype(int)

    def _leaning(self, proportions: np.ndarray) -> str:
        prior = self.labels.mean(axis=0)
        label = np.argmax(proportions - prior)
        shares = f"{percent(proportions[label])}, against {percent(prior[label])} overall"
        return f"{class_name(self.classes[label].item())} ({shares})"

    def _base(self, name: str, variables: list[Variable], rules: Sequence[_Rule]) -> RuleBase:
        conditions, words, centres, areas = zip(*rules, strict=True)
        used = sorted({variable for rule in conditions for variable, _ in rule})
        place = {variable: position for position, variable in enumerate(used)}
        return RuleBase(
            name=name,
            variables=[variables[variable] for variable in used],
            conditions=[[(place[v], term) for v, term in rule] for rule in conditions],
            conclusions=list(words),
            centres=np.array(centres),
            areas=np.array(areas)[:, None],
            default=self.labels.mean(axis=0),
            conjunction=self.conjunction,
        )


def logits(scores: np.ndarray, prior: np.ndarray, sharpness: float) -> np.ndarray:
    """A mean of many verdicts stays near the prior, so its departures are stretched."""
    return np.log(prior) + sharpness * (scores - prior)
