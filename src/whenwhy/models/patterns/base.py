"""What the pattern models share: class scores that are linear in features which have a place."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.utils.metaestimators import available_if

from whenwhy.blackbox.scores import Score
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import channel_moments
from whenwhy.explanations.patterns import Pattern, Patterns
from whenwhy.explanations.wording import joined
from whenwhy.models.accounts import Account, SelfExplaining
from whenwhy.models.base import Classifier, encode_classes
from whenwhy.shapes.strip import Strip

# Default shapelets grow no longer, so that time stays linear in the length of the series.
LONGEST = 512
_STEPS_AT_ONCE = 2**17
_SUMMARISED_PER_CLASS, _NAMED_PER_CASE = 10, 3


@dataclass(frozen=True)
class Training:
    """The training data, its standardised series, and each case's position among the classes."""

    data: Dataset
    strip: Strip
    targets: np.ndarray

    @property
    def classes(self) -> int:
        return int(self.targets.max()) + 1

    @property
    def usual_length(self) -> int:
        return int(np.median(self.strip.lengths))

    def sample(self, share: float, rng: np.random.Generator) -> tuple[Strip, np.ndarray]:
        """A share of each class, but ten cases at least, so that searches take level time."""
        if share >= 1:
            return self.strip, self.targets
        members = (rng.permutation(np.flatnonzero(self.targets == k)) for k in range(self.classes))
        cases = np.concatenate([own[: max(10, int(share * len(own)))] for own in members])
        return self.strip.take(cases), self.targets[cases]

    def pattern(self, target: int, measured: np.ndarray, case: int, **fields: Any) -> Pattern:
        """An entry of the summary, with each case's `measured` value, shown on one `case`."""
        assert self.data.y is not None
        is_own = self.targets == target
        return Pattern(
            label=self.data.y[is_own].item(0),
            own=float(measured[is_own].mean()),
            others=float(measured[~is_own].mean()),
            # No more than a picture needs, since it is saved with the model.
            example=self.data[case].but(marks=None, inputs=None, notes=()),
            **fields,
        )


class PatternClassifier(SelfExplaining, Classifier):
    """The class scores are `features @ weights_.T + bias_`. A term is one feature's part.

    Its summary shows each class's strongest patterns, on training series that have them.
    """

    gives_logits: ClassVar[bool] = True

    weights_: np.ndarray
    bias_: np.ndarray

    def _learn(self, training: Training) -> Patterns:
        """Find the patterns, set `weights_` and `bias_`, and sum the model up."""
        raise NotImplementedError

    def _features(self, strip: Strip) -> Any:
        """`(cases, features)`, dense or sparse."""
        raise NotImplementedError

    def _paint(self, strip: Strip, terms: csr_array) -> np.ndarray:
        """The terms, each spread over the steps where it matched, laid out like the strip."""
        raise NotImplementedError

    def _finding(self, feature: int, value: float) -> str:
        """What it means that a feature has this value."""
        raise NotImplementedError

    def _unplaced(self, terms: csr_array) -> np.ndarray:
        """Each case's sum of the terms that belong to no step."""
        return np.zeros(terms.shape[0])

    def _fit(self, data: Dataset) -> None:
        self.classes_, targets = encode_classes(data)
        self.mean_, deviation = channel_moments(data.X)
        self.deviation_ = np.where(deviation > 0, deviation, 1)
        self.summary_ = self._learn(Training(data, self._strip(data.X), targets))

    def _strip(self, X: Any) -> Strip:
        raw = Strip.of(X)
        return Strip((raw.values - self.mean_) / self.deviation_, raw.bounds)

    def _batches(self, data: Dataset) -> Iterator[tuple[slice, Strip]]:
        turns = np.cumsum(data.lengths) // _STEPS_AT_ONCE
        firsts = np.flatnonzero(np.diff(turns, prepend=-1))
        for cases in map(slice, firsts, [*firsts[1:], len(data)]):
            yield cases, self._strip(data.X[cases])

    def _outputs(self, X: Any) -> np.ndarray:
        batches = self._batches(self._accepted(X))
        sums = [self._features(strip) @ self.weights_.T for _, strip in batches]
        return np.concatenate(sums) + self.bias_

    @available_if(lambda self: self.gives_logits)
    def decision_function(self, X: Any) -> np.ndarray:
        """The class scores; with two classes, the second one's lead."""
        scores = self._outputs(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        leanings = score.weights * [-1, 1] if score.weights.shape[1] == 1 else score.weights
        accounts = []
        for cases, strip in self._batches(decisions.data):
            features = csr_array(self._features(strip), dtype=float)
            terms, (rows, columns) = features.copy(), features.tocoo().coords
            terms.data *= np.einsum("nk,kn->n", leanings[cases][rows], self.weights_[:, columns])
            unplaced, biases = self._unplaced(terms), leanings[cases] @ self.bias_
            notes = self._notes(decisions.data[cases], strip, features, terms)
            maps = strip.split(self._paint(strip, terms))
            for values, note, apart, bias in zip(maps, notes, unplaced, biases, strict=True):
                note += f" Patterns that lie at no step add {apart:+.2f}." if apart else ""
                accounts.append(Account(values, note, {"rest": bias + apart, "unplaced": apart}))
        return accounts

    def _notes(self, data: Dataset, strip: Strip, features: Any, terms: Any) -> list[str]:
        notes = []
        for row in map(slice, terms.indptr, terms.indptr[1:]):
            columns, values, amounts = terms.indices[row], features.data[row], terms.data[row]
            largest = np.argsort(-np.abs(amounts), kind="stable")[:_NAMED_PER_CASE]
            findings = [
                f"{self._finding(columns[i], values[i])} ({amounts[i]:+.2g})"
                for i in largest
                if amounts[i]
            ]
            notes.append(
                f"What counts most in the score: {joined(findings)}."
                if findings
                else "None of the model's patterns bears on this series."
            )
        return notes

    def _strongest(self, strengths: np.ndarray) -> Iterator[tuple[int, int, float]]:
        """The class, feature and weight of each entry for the summary.

        `strengths` is `(classes, features)`. A feature speaks for the class it lifts most.
        """
        highest, favoured = strengths.max(axis=0), strengths.argmax(axis=0)
        leads = highest - (strengths.sum(axis=0) - highest) / (len(strengths) - 1)
        for target in range(len(strengths)):
            own = np.flatnonzero((favoured == target) & (leads > 1e-12))
            for feature in own[np.argsort(-leads[own], kind="stable")[:_SUMMARISED_PER_CLASS]]:
                yield target, feature, float(leads[feature])

    def _summary(self, how: str, size: int, measure: str, patterns: list[Pattern]) -> Patterns:
        overview = f"{type(self).__name__} {how}"
        return Patterns(overview=overview, size=size, measure=measure, patterns=patterns)


def logistic_head(
    features: np.ndarray, targets: np.ndarray, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and bias of a logistic regression, with a row for each class even if two."""
    if not features.shape[1]:
        counts = np.bincount(targets)
        return np.zeros((len(counts), 0)), np.log(counts / len(targets))
    head = LogisticRegression(max_iter=2000, **options).fit(features, targets)
    halves = np.array([-0.5, 0.5] if len(head.coef_) == 1 else [1.0])
    return head.coef_ * halves[:, None], head.intercept_ * halves


def nearness(shapelet: int, excess: float) -> str:
    """In words, a distance that exceeds the training cases' mean by `excess`."""
    return f"{'far from' if excess > 0 else 'near'} shapelet {shapelet + 1}"
