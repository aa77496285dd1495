"""The shapelet transform (Hills, 2014): find shapelets once, then classify on the distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import TransformerMixin

from whenwhy.data.dataset import counted
from whenwhy.explanations.patterns import Patterns
from whenwhy.models.options import ranged
from whenwhy.models.patterns.base import Training, logistic_head, nearness
from whenwhy.models.patterns.cuttings import Cutting, CuttingClassifier
from whenwhy.progress import progress_bar
from whenwhy.shapes.matching import standardised
from whenwhy.shapes.strip import Strip

_COMPARED_AT_ONCE = 256


@dataclass(eq=False, repr=False, kw_only=True)
class ShapeletTransform(TransformerMixin, CuttingClassifier):
    """Logistic regression on a series' distances from stretches of the training cases.

    `.transform` gives those distances, to feed any other classifier.

    Paper: Hills, 2014. The paper itself could not be consulted; ours follows the `sktime`
    documentation.

    Differences: it samples its candidates, and gets all distances from matrix products instead of
    abandoning early. The distances feed logistic regression, not an ensemble.

    Args:
        candidates: how many stretches are drawn, each to be scored for its class against the rest.
        per_class: how many are kept. Of those that overlap in one series, only the best is.
        likeness: a candidate whose distances correlate more than this with a kept one's is skipped.
    """

    candidates: int = 10_000
    per_class: int = 10
    likeness: float = ranged(0.8, 0, 1)

    def _learn(self, training: Training) -> Patterns:
        rng, targets = np.random.default_rng(self.seed), training.targets
        candidates = self._sample(training, np.arange(len(targets)), rng)
        self.shapelets_: list[Cutting] = []
        with progress_bar(training.classes, "Finding shapelets", "class", self.progress) as bar:
            for target in range(training.classes):
                if own := [cutting for cutting in candidates if targets[cutting.case] == target]:
                    self.shapelets_ += self._best(training.strip, own, targets == target)
                bar.update()
        distances = self._matches(training.strip, self.shapelets_)[0]
        self.usual_, spreads = distances.mean(axis=0), distances.std(axis=0)
        self.spreads_ = np.where(spreads > 1e-6, spreads, 1)  # rounding is not to be magnified
        features = (distances - self.usual_) / self.spreads_
        self.weights_, self.bias_ = logistic_head(features, targets)
        patterns = [
            training.pattern(
                target,
                distances[:, feature],
                name=f"shapelet {feature + 1}",
                weight=weight,
                **self.shapelets_[feature].place,
            )
            for target, feature, weight in self._strongest(-self.weights_)
        ]
        count = len(self.shapelets_)
        how = f"weighs how near a series comes to {counted(count, 'shapelet')} cut from the data."
        return self._summary(how, count, "distance", patterns)

    def _best(self, strip: Strip, candidates: list[Cutting], is_own: np.ndarray) -> list[Cutting]:
        ranked = self._ranked(strip, candidates, is_own.astype(int))
        telling = [cutting for cutting, gain, _ in ranked if gain > 1e-9]
        kept: list[Cutting] = []
        profiles = np.empty((0, len(strip)))
        for first in range(0, len(telling), _COMPARED_AT_ONCE):
            group = telling[first : first + _COMPARED_AT_ONCE]
            distances = standardised(self._matches(strip, group)[0].T)
            for cutting, profile in zip(group, distances, strict=True):
                is_new = (profiles @ profile / len(strip) <= self.likeness).all()
                if is_new and not any(map(cutting.overlaps, kept)):
                    kept.append(cutting)
                    profiles = np.vstack([profiles, profile])
                if len(kept) == self.per_class:
                    return kept
        return kept

    def transform(self, X: Any) -> np.ndarray:
        """`(cases, shapelets)`: the root mean square difference at each best match."""
        batches = self._batches(self._accepted(X))
        return np.concatenate([self._matches(strip, self.shapelets_)[0] for _, strip in batches])

    def _features(self, strip: Strip) -> np.ndarray:
        return (self._matches(strip, self.shapelets_)[0] - self.usual_) / self.spreads_

    def _paint(self, strip: Strip, terms: csr_array) -> np.ndarray:
        return self._paint_matches(strip, self.shapelets_, terms.toarray())

    def _finding(self, feature: int, value: float) -> str:
        return nearness(feature, value)
