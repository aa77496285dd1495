"""A trained student: its answers, its Grad-CAM, and the form in which it is saved."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.further import in_case_order
from whenwhy.blackbox.gradients import gradient
from whenwhy.blackbox.scores import Score
from whenwhy.data.series import Cases, equal_length_batches, resample
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.student.network import Student
from whenwhy.models.training import load_weights, seeded, weights_of
from whenwhy.shapes.raster import Canvas
from whenwhy.storage import Storable

# Pictures exist only for this many columns at a time, which take 4 MB.
_COLUMNS_AT_ONCE = 2**15
_MOST_FOR_A_MEAN = 500


@dataclass(frozen=True, eq=False, repr=False)
class TrainedStudent(Storable):
    """Outputs are `centre + spread * network(X)`: logits, or values in the model's own units.

    Attributes:
        usual: the mean outputs of the picture's branch and of the array's.
    """

    canvas: Canvas
    weights: dict[str, np.ndarray]
    centre: np.ndarray
    spread: np.ndarray
    usual: np.ndarray
    agreement: Any = None

    @classmethod
    def of(cls, network: Student, centre: np.ndarray, spread: np.ndarray, X: Cases) -> Self:
        student = cls(network.canvas, weights_of(network), centre, spread, np.zeros(0))
        return replace(student, usual=student._branches(X[:_MOST_FOR_A_MEAN]).mean(axis=0))

    @cached_property
    def network(self) -> Student:
        with seeded(0):
            with_array = any(name.startswith("array.") for name in self.weights)
            network = Student(self.canvas, len(self.centre), with_array)
        load_weights(network, self.weights)
        return network.eval().requires_grad_(False)

    def outputs(self, X: Cases) -> np.ndarray:
        return self.centre + self.spread * self._branches(X).sum(axis=1)

    def picture_share(self, X: np.ndarray, score: Score) -> np.ndarray:
        """Of how far the two branches move each case's score from its usual, the picture's part."""
        moves = np.abs(((self._branches(X) - self.usual) * score.weights[:, None]).sum(axis=-1))
        return moves[:, 0] / np.maximum(moves.sum(axis=1), 1e-12)

    def grad_cam(self, X: np.ndarray, score: Score, relu: bool) -> np.ndarray:
        """The mean heat over each panel's curve, at each step."""
        network = self.network

        def heat(cases: np.ndarray, batch: np.ndarray) -> Tensor:
            with torch.inference_mode(False), torch.enable_grad():
                features = network.picture.features(network.draw(batch)).requires_grad_()
                scaled = network.picture.decide(features) + network.from_array(batch)
                outputs = torch.tensor(self.centre) + torch.tensor(self.spread) * scaled
                slopes = gradient(score[cases](outputs).sum(), [features])[0]
            return (slopes.mean(dim=(3, 4), keepdim=True) * features.detach()).sum(dim=2)

        found = self._in_batches(X, heat)
        found = np.maximum(found, 0) if relu else found
        # Features are weighted by each column's ink, so their sum is the mean over the curve.
        return resample(found.sum(axis=2), X.shape[-1]) * found.shape[-1] / X.shape[-1]

    def _branches(self, X: Cases) -> np.ndarray:
        def both(_: np.ndarray, batch: np.ndarray) -> Tensor:
            picture = self.network.picture(self.network.draw(batch))
            return torch.stack([picture, self.network.from_array(batch).expand_as(picture)], dim=1)

        return self._in_batches(X, both)

    def _in_batches(self, X: Cases, run: Callable[[np.ndarray, np.ndarray], Tensor]) -> np.ndarray:
        if len(X[0]) != len(self.canvas.low):
            raise WhenwhyError(
                f"X has {len(X[0])} channel(s), but the student reads {len(self.canvas.low)}. "
                "X must be (cases, channels, time)."
            )
        cells = _COLUMNS_AT_ONCE * min(x.shape[-1] for x in X) // self.canvas.columns
        batches = equal_length_batches(X, cells)
        return in_case_order([(cases, run(cases, batch).numpy()) for cases, batch in batches])
