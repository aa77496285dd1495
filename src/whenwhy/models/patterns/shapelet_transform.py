"""The shapelet transform (Hills, 2014): find shapelets once, then classify on the distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from whenwhy.data.dataset import counted
from whenwhy.errors import check_count, check_number
from whenwhy.explanations.patterns import Patterns
from whenwhy.models.patterns.base import Training, logistic_head, nearness, spreads
from whenwhy.models.patterns.cuttings import Cutting, CuttingClassifier, as_pattern
from whenwhy.progress import progress_bar
from whenwhy.shapes.sliding import standardised
from whenwhy.shapes.strip import Strip

_COMPARED_AT_ONCE = 256


@dataclass(eq=False, repr=False, kw_only=True)
class ShapeletTransform(CuttingClassifier):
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
    likeness: float = 0.8

    def _check_options(self) -> None:
        super()._check_options()
        check_count("per_class", self.per_class)
        check_number("likeness", self.likeness, high=1)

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
        self.usual_, self.spreads_ = distances.mean(axis=0), spreads(distances)
        features = (distances - self.usual_) / self.spreads_
        self.weights_, self.bias_ = logistic_head(features, targets)
        patterns = [
            as_pattern(
                self.shapelets_[feature],
                training.example(self.shapelets_[feature].case),
                name=f"shapelet {feature + 1}",
                **fields | training.contrast(distances[:, feature], target),
            )
            for target, feature, fields in self._strongest(-self.weights_)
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
