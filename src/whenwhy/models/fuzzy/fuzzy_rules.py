"""`FuzzyRules`: two layers of fuzzy rules over groups of features (El-Sappagh, 2018)."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from whenwhy.blackbox.scores import Score
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset, counted
from whenwhy.errors import WhenwhyError, check_number, listed
from whenwhy.explanations.fuzzy_summary import FuzzySummary
from whenwhy.explanations.rule_base import Memberships, RuleBase, conclude, effects
from whenwhy.explanations.wording import joined, percent
from whenwhy.models.accounts import Account, SelfExplaining
from whenwhy.models.base import Classifier, encode_classes
from whenwhy.models.fuzzy.ahp import Judgements, fuzzy_ahp
from whenwhy.models.fuzzy.features import Features, origins
from whenwhy.models.fuzzy.grouping import grouped, make_scales
from whenwhy.models.fuzzy.layers import SECOND_LAYER, Builder, logits
from whenwhy.models.fuzzy.vocabulary import Vocabulary

_MOST_INCONSISTENCY = 0.1
_GROUPS_DESCRIBED = 3


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyRules(SelfExplaining, Classifier):
    """A small fuzzy rule base for each group of features, and a second layer that weighs them.

    Each channel is summarised by six numbers, so the model cannot tell shapes apart. Static numbers
    and text come from `Dataset.inputs`, and from channels that never change within a case. Values
    may be missing.

    Paper: El-Sappagh, 2018, with the fuzzy AHP of Buckley, 1985. Neither the paper itself nor the
    authors' code could be consulted; ours follows its abstract's outline.

    Differences: the paper reads patient records, so the summaries of series are ours. It matches
    symptoms in SNOMED CT; ours takes your own `similarity` or `ontology`. Without an expert,
    cross-validation weighs the groups.

    Args:
        depth: the most conditions in a learned rule.
        groups: `{name: [channels and inputs]}`. Learned rules join conditions only within a group.
            Any other channel is a group of its own, and the other static features form the group
            `"static"`.
        judgements: `{(a, b): how many times more group a matters}`, from 1/9 to 9, for every pair;
            or a list of such from several experts. Fuzzy AHP turns them into weights. A consistency
            ratio above 0.1 gets a warning.
        weights: each group's weight, stated outright. With neither option, a group weighs as much
            as its cross-validated AUC exceeds chance.
        rules: experts' rules, such as `"IF minimum of GCS is low AND Age is high THEN 1 WITH 2"`,
            with keywords in capitals. They may name any feature or verdict. At weight 1, a rule
            that fires fully has as much say as all groups together.
        peaks: `{feature: where its triangular sets peak}`; by default the 10th, 50th and 90th
            percentiles.
        similarity: `{(term, term): 0 to 1}`.
        ontology: `{term: broader term}`. A kind of a concept counts fully as it; other relatives by
            Wu and Palmer's measure. By default only equal terms match.
        conjunction: how AND is taken: `"product"` or `"minimum"`.
    """

    takes_gaps = True

    depth: int = 3
    groups: Mapping[str, Sequence[str]] | None = None
    judgements: Judgements | Sequence[Judgements] | None = None
    weights: Mapping[str, float] | None = None
    rules: Sequence[str] = ()
    peaks: Mapping[str, Sequence[float]] | None = None
    similarity: Mapping[tuple[str, str], float] | None = None
    ontology: Mapping[str, str] | None = None
    conjunction: Literal["product", "minimum"] = "product"

    def _check_options(self) -> None:
        super()._check_options()
        is_list = isinstance(self.rules, list | tuple)
        if not (is_list and all(isinstance(rule, str) for rule in self.rules)):
            raise WhenwhyError("rules= must be a list of texts, one for each rule.")
        if self.judgements is not None and self.weights is not None:
            raise WhenwhyError("judgements= and weights= both set the weights. Give only one.")

    def _fit(self, data: Dataset) -> None:
        self.classes_, targets = encode_classes(data)
        vocabulary = Vocabulary.of(self.similarity or {}, self.ontology or {})
        self.features_ = Features.of(data, vocabulary, self.rules)
        table = self.features_.table(data)
        scales = make_scales(self.features_, table, self.peaks or {})
        known = {scale.name: scale.memberships(table[scale.name]) for scale in scales}
        labels = np.eye(len(self.classes_))[targets]
        builder = Builder(known, labels, self.classes_, self.depth, self.conjunction)

        members = grouped(self.features_, scales, self.groups or {})
        grown = {name: builder.group(name, list(own)) for name, own in members.items()}
        bases = [base for base, _ in grown.values()]
        held_out = {base.name: verdicts for base, verdicts in grown.values()}
        weights = self._weigh({name: builder.merit(v) for name, (_, v) in grown.items()})
        second = builder.second_layer(bases, weights, list(scales), self.rules)
        self.layers_ = [*bases, second]
        self.weights_ = dict(zip(members, weights.tolist(), strict=True))
        self.sharpness_ = builder.sharpness(second.infer(known | held_out))
        self.scales_ = [s for s in scales if any(s.name in base.reads for base in self.layers_)]
        concluded = conclude(self.layers_, known)
        self.says_ = [base.says(concluded).mean(axis=0) for base in self.layers_]

    def _weigh(self, merits: dict[str, float]) -> np.ndarray:
        self.consistency_ = None
        if self.judgements is not None:
            weights, self.consistency_ = fuzzy_ahp(self.judgements, list(merits))
            if self.consistency_ > _MOST_INCONSISTENCY:
                warnings.warn(
                    f"The judgements contradict each other: their consistency ratio is "
                    f"{self.consistency_:.2f}, above {_MOST_INCONSISTENCY}. Review them.",
                    stacklevel=5,
                )
        elif self.weights is not None:
            for name, weight in self.weights.items():
                check_number(f"weights[{name!r}]", weight)
            if self.weights.keys() != merits.keys() or not any(self.weights.values()):
                raise WhenwhyError(
                    f"weights= must weigh each of the groups {listed(merits)}, and one above 0."
                )
            weights = np.array([self.weights[name] for name in merits])
        else:
            weights = np.array(list(merits.values())) + (not any(merits.values()))
        return weights / weights.sum()

    def further_inputs(self, data: Dataset) -> dict[str, np.ndarray]:
        # What the model reads beside the series. Explainers hold it fixed.
        self._check_fitted()
        trained_with = {*self.features_.numbers, *self.features_.concepts}
        return {name: rows for name, rows in (data.inputs or {}).items() if name in trained_with}

    def _memberships(self, X: Any) -> Memberships:
        data = self._accepted(X)
        table = self.features_.table(data)
        return {scale.name: scale.memberships(table[scale.name]) for scale in self.scales_}

    def scores(self, X: Any) -> np.ndarray:
        """The second layer's support for each class."""
        known = self._memberships(X)
        return conclude(self.layers_, known)[SECOND_LAYER]

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        """With two classes, the second one's lead, as scikit-learn has it."""
        values = logits(scores, self.layers_[-1].default, self.sharpness_)
        return np.diff(values) if len(self.classes_) == 2 else values

    def _outputs(self, X: Any) -> np.ndarray:
        return self._logits(self.scores(X))

    def decision_function(self, X: Any) -> np.ndarray:
        values = self._outputs(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        known = self._memberships(decisions.data)
        start, added = effects(self.layers_, known)
        usual = score(self._logits(start))
        shares = {name: score(self._logits(start + more)) - usual for name, more in added.items()}
        concluded = conclude(self.layers_, known)
        says = [base.says(concluded) for base in self.layers_]
        accounts = []
        for case, x in enumerate(decisions.data.X):
            own = {name: float(values[case]) for name, values in shares.items()}
            values, places, rest = np.zeros(x.shape), origins(x), usual[case]
            for name, share in own.items():
                if name in self.features_.cells:
                    cell = self.features_.cells[name]
                    values[cell[0]] += share * places[cell]
                else:
                    rest += share
            groups = {g.name: sum(own[v.name] for v in g.variables) for g in self.layers_[:-1]}
            words = self._in_words(groups, [rules[case] for rules in says])
            details = {"rest": rest, "features": own, "groups": groups}
            accounts.append(Account(values, words, details))
        return accounts

    def _in_words(self, shares: dict[str, float], says: list[np.ndarray]) -> str:
        second, sentences = self.layers_[-1], []
        for rule in range(len(second) - len(self.rules), len(second)):
            if says[-1][rule]:
                say = percent(says[-1][rule])
                sentences.append(f'The expert rule "{second.text(rule)}" has {say} of the say.')
        groups = sorted(
            zip(self.layers_, says[:-1], strict=False), key=lambda g: -abs(shares[g[0].name])
        )
        for base, own in groups[:_GROUPS_DESCRIBED]:
            if round(shares[base.name], 2):
                sentences.append(
                    f"The {base.name} adds {shares[base.name]:+.2f} to the score; its "
                    f'strongest rule ({percent(own.max())}) is "{base.text(int(own.argmax()))}".'
                )
        return " ".join(sentences)

    def summary(self) -> FuzzySummary:
        self._check_fitted()
        *groups, second = self.layers_
        importance = [
            weight * says * np.abs(base.centres - base.default).sum(axis=1)
            for base, says, weight in zip(groups, self.says_, self.weights_.values(), strict=False)
        ]
        is_expert = np.arange(len(second)) >= len(second) - len(self.rules)
        return FuzzySummary(
            overview=self._overview(groups),
            layers=self.layers_,
            says=self.says_,
            importance=[*importance, np.where(is_expert, np.inf, 0)],
            weights=self.weights_,
        )

    def _overview(self, groups: list[RuleBase]) -> str:
        text = f"The first layer has {counted(sum(map(len, groups)), 'rule')} in "
        text += f"{counted(len(groups), 'group')}."
        if len(groups) > 1:
            source = "by their cross-validated AUC above chance, with no expert"
            if self.weights is not None:
                source = "as stated"
            elif self.consistency_ is not None:
                source = f"by fuzzy AHP (consistency ratio {self.consistency_:.2f})"
            heaviest = sorted(self.weights_.items(), key=lambda item: -item[1])[:5]
            weights = joined([f"{name} {percent(weight)}" for name, weight in heaviest])
            text += f" The second weighs the groups {source}: {weights}."
        return f"{text} It adds {counted(len(self.rules), 'expert rule')}." if self.rules else text
