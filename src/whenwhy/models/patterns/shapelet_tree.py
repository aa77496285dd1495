"""The shapelet tree (Ye and Keogh, 2009): each node asks whether a series comes near a shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from whenwhy.data.dataset import Dataset, counted
from whenwhy.explanations.patterns import Patterns
from whenwhy.explanations.wording import class_name, number, percent, span
from whenwhy.models.patterns.base import Training
from whenwhy.models.patterns.cuttings import Cutting, CuttingClassifier
from whenwhy.progress import progress_bar
from whenwhy.shapes.strip import Strip

# Node `n` has the branches `2n` (near) and `2n + 1` (far). They are the model's features, and a
# branch's weight is how much it changes the class probabilities.
_ROOT = -1


@dataclass(eq=False, repr=False, kw_only=True)
class ShapeletTree(CuttingClassifier):
    """A tree of a few questions, each whether a series comes near a stretch of a training case.

    The questions are chosen by information gain. The account says how much each answer changed the
    class's probability.

    Paper: Ye and Keogh, 2009. The paper itself could not be consulted; ours follows a survey.

    Differences: it samples its candidates, and gets all distances from matrix products instead of
    abandoning early.

    Args:
        depth: the most questions asked about a series.
    """

    gives_logits = False

    depth: int = 5

    def _learn(self, training: Training) -> Patterns:
        self.shapelets_: list[Cutting] = []
        self.thresholds_: list[float] = []
        self.parents_: list[int] = []
        rng, targets = np.random.default_rng(self.seed), training.targets
        self.bias_ = np.bincount(targets) / len(targets)
        changes: list[np.ndarray] = []
        patterns = []
        waiting = [(_ROOT, np.arange(len(targets)), 0)]
        with progress_bar(0, "Growing ShapeletTree", "node", self.progress) as bar:
            for branch, cases, depth in waiting:
                if depth == self.depth or len(set(targets[cases])) == 1:
                    continue
                strip, candidates = training.strip.take(cases), self._sample(training, cases, rng)
                shapelet, gain, threshold = self._ranked(strip, candidates, targets[cases])[0]
                if gain < 1e-9:
                    continue
                distances = self._matches(training.strip, [shapelet])[0][:, 0]
                is_near = distances[cases] < threshold
                for side in (cases[is_near], cases[~is_near]):
                    waiting.append((len(changes), side, depth + 1))
                    changes.append(_shares(training, side) - _shares(training, cases))
                self.shapelets_.append(shapelet)
                self.thresholds_.append(float(threshold))
                self.parents_.append(branch)
                name, target = f"shapelet {len(self.shapelets_)}", int(changes[-2].argmax())
                fields: Any = {"name": name, "weight": float(changes[-2][target]), **shapelet.place}
                patterns.append(training.pattern(target, distances, **fields))
                bar.update()
        self.weights_ = np.reshape(changes, (len(changes), training.classes)).T
        self.sources_ = [str(training.data.ids[shapelet.case]) for shapelet in self.shapelets_]
        how = f"asks how near a series comes to {counted(len(patterns), 'shapelet')}:"
        outline = "\n".join([how, *self._outline(_ROOT, self.bias_, "  ")])
        return self._summary(outline, len(patterns), "distance", patterns)

    def _outline(self, branch: int, shares: np.ndarray, indent: str) -> list[str]:
        if branch not in self.parents_:
            label = class_name(self.classes_[shares.argmax()])
            return [f"{indent}{label} ({percent(round(shares.max(), 9))} of the cases here)"]
        node = self.parents_.index(branch)
        near, far = (
            self._outline(side, shares + self.weights_[:, side], indent + "  ")
            for side in (2 * node, 2 * node + 1)
        )
        question = f"if within {number(self.thresholds_[node])} of shapelet {node + 1}:"
        return [indent + question, *near, f"{indent}otherwise:", *far]

    def _features(self, strip: Strip) -> np.ndarray:
        is_near = self._matches(strip, self.shapelets_)[0] < self.thresholds_
        taken = np.stack([is_near, ~is_near], axis=2).reshape(len(strip), 2 * is_near.shape[1])
        for node, parent in enumerate(self.parents_[1:], 1):
            taken[:, 2 * node : 2 * node + 2] &= taken[:, [parent]]
        return taken

    def predict_proba(self, X: Any) -> np.ndarray:
        """The shares of the classes among the training cases in each series' leaf."""
        return self._outputs(X).round(12) + 0.0

    def _paint(self, strip: Strip, terms: csr_array) -> np.ndarray:
        by_branch = terms.toarray()
        return self._paint_matches(strip, self.shapelets_, by_branch[:, ::2] + by_branch[:, 1::2])

    def _notes(self, data: Dataset, strip: Strip, features: Any, terms: Any) -> list[str]:
        distances, starts = self._matches(strip, self.shapelets_)

        def step(case: int, branch: int) -> str:
            node, is_far = divmod(branch, 2)
            start, length = starts[case, node], len(self.shapelets_[node].values)
            where = span(data, case, start, min(start + length, strip[case].shape[1]))
            return (
                f"{'far from' if is_far else 'near'} shapelet {node + 1} from case "
                f"{self.sources_[node]} (distance {number(distances[case, node])} at {where}, "
                f"threshold {number(self.thresholds_[node])})"
            )

        paths = (
            "; then ".join(step(case, branch) for branch in np.flatnonzero(taken))
            for case, taken in enumerate(features.toarray())
        )
        return [f"Its path: {path}." if path else "The tree asks nothing." for path in paths]


def _shares(training: Training, cases: np.ndarray) -> np.ndarray:
    return np.bincount(training.targets[cases], minlength=training.classes) / len(cases)
