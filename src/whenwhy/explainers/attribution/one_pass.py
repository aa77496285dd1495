"""Methods that need one pass through the network, which can find each case's class too."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import batches, gradient, total_score
from whenwhy.blackbox.network import to_numpy
from whenwhy.blackbox.outputs import check_outputs
from whenwhy.blackbox.scores import NO_RIVAL, Score, make_score, to_probabilities
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.explainers.attribution.base import AttributionExplainer
from whenwhy.explainers.base import Access

# From a batch's outputs, the sum of its cases' scores.
Total = Callable[[Tensor], Tensor]


@dataclass(eq=False, repr=False, kw_only=True)
class OnePassExplainer(AttributionExplainer):
    needs: ClassVar[Access] = "gradients"
    is_random = False

    def _pass(self, x: Tensor, total: Total) -> np.ndarray:
        """What the method needs of a batch; by default the gradient."""
        return to_numpy(gradient(total(self.network.once(x)), [x])[0])

    def _passed(self, game: Game) -> np.ndarray:
        if game.known_slopes is not None:
            return game.known_slopes
        return self._in_batches(game.X, lambda cases, _: game.score[cases])[1]

    def _decide(self, data: Dataset, target: Any) -> Decisions:
        box = self.context.box
        is_own_class = box.classes is not None and target is None and self.against is None
        is_one_batch = isinstance(data.X, np.ndarray) and not data.inputs and self.n_jobs == 1
        if not (is_own_class and is_one_batch):
            return super()._decide(data, target)
        self.context.check(data)
        X, rivals = np.asarray(data.X), np.full(len(data), NO_RIVAL)

        def score_of(cases: slice, outputs: np.ndarray) -> Score:
            own = to_probabilities(outputs, box.output).argmax(axis=1)
            return make_score(self._score_name, box.output, box.width, own, rivals[cases])

        try:
            outputs, found = self._in_batches(X, score_of)
            check_outputs(outputs, box.output)
        except Exception:  # asked plainly, the model's failure is put into words
            return super()._decide(data, target)
        own = box.decide(X, outputs)
        return Decisions(data, outputs, own, own, rivals, slopes=found)

    def _in_batches(
        self, X: np.ndarray, score_of: Callable[[slice, np.ndarray], Score]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and what `_pass` gives. A batch's score may depend on its outputs."""
        network, outputs, found = self.network, [], []

        def total(cases: slice, answer: Tensor) -> Tensor:
            outputs.append(to_numpy(answer).reshape(len(answer), -1))
            return total_score(score_of(cases, outputs[-1]), answer)

        with network.differentiating():
            for cases in batches(network, X):
                x = network.tensor(X[cases]).requires_grad_()
                found.append(self._pass(x, partial(total, cases)))
        return np.concatenate(outputs), np.concatenate(found, dtype=X.dtype)
