"""A copy of a network in which some of a layer's filters are silent."""

import copy
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.blackbox.squashes import squashed
from whenwhy.blackbox.tap import Tap
from whenwhy.blackbox.wrapping import WrappedModel, wrap
from whenwhy.context import Context
from whenwhy.errors import WhenwhyError, check_number
from whenwhy.explanations.filters import FilterSurvey
from whenwhy.models.training import Lesson, seeded, train


def kept_filters(survey: FilterSurvey, keep: Any) -> np.ndarray:
    count = len(survey.importance)
    if keep == "clusters":
        return np.isin(np.arange(count), survey.representatives)
    check_number("keep", keep, 0, 1)
    return np.isin(np.arange(count), survey.ranking[: int(np.ceil(keep * count))])


class Pruned(nn.Module):
    """It takes `(cases, channels, time)`, whatever the original does."""

    def __init__(self, tap: Tap, kept: np.ndarray) -> None:
        super().__init__()
        self.tap, self.original = tap, tap.network.module
        self.kept = torch.tensor(kept)

    def forward(self, x: Tensor) -> Tensor:
        return squashed(self.scores(x), self.tap.network.squash)

    def scores(self, x: Tensor) -> Tensor:
        return self.tap.silenced(x, self.kept[None, None])[0]


def pruned(
    tap: Tap, context: Context, kept: np.ndarray, epochs: int, seed: int, progress: bool | None
) -> WrappedModel:
    box, data = context.box, context.ordinary
    assert data is not None
    if box.further.differ_by_case:
        raise WhenwhyError("A model with further inputs cannot be pruned. Use .survey().")
    if epochs and (tap.name is None or not list(tap.network.module.parameters())):
        raise WhenwhyError(
            "Fine-tuning needs a named layer, in a network whose weights torch can reach. Give "
            "layer=, or leave out epochs=."
        )
    module = Pruned(Tap(copy.deepcopy(tap.network), data.X[0], tap.name), kept)
    if epochs:
        # Only weights learn: with the mode unchanged, norms keep their statistics.
        module.original.requires_grad_(True)

        def misfit(x: Tensor, y: Tensor) -> Tensor:
            outputs = module.eval().scores(x.to(tap.network.dtype))
            return F.mse_loss(outputs, y.to(outputs))

        with seeded(seed):
            lesson = Lesson(data.X, box.predict(data)[0], misfit)
            settings: Any = {"batch_size": 16, "learning_rate": 0.002, "progress": progress}
            train(module, [lesson], epochs=epochs, seed=seed, label="Fine-tuning", **settings)
    return wrap(module.requires_grad_(False), classes=box.classes, output=box.returns)
