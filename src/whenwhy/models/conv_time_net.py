"""ConvTimeNet (Kashiparekh et al., 2019): filters of many widths, pre-trained across data sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import channel_moments
from whenwhy.errors import WhenwhyError
from whenwhy.models.base import encode_classes
from whenwhy.models.estimator import NetworkClassifier
from whenwhy.models.layers import (
    MeanOverTime,
    Residual,
    SideBySide,
    Standardise,
    convolution_block,
    same_length_convolution,
    set_scale,
)
from whenwhy.models.options import ranged
from whenwhy.models.training import Lesson, load_weights, seeded, weights_of

WIDTHS = (4, 8, 16, 32, 64)
BLOCKS = 2


@dataclass(eq=False, repr=False, kw_only=True)
class ConvTimeNet(NetworkClassifier):
    """Two residual blocks with filters of five widths, which can be pre-trained across data sets.

    It takes series of any length.

    Paper: Kashiparekh et al., 2019. The paper itself could not be consulted; ours follows its
    abstract and a third-party implementation.

    Differences: no weights are shipped. Call `.pretrain([data, ...])` and then `.fit(X, y)`, or
    `.fit` alone.

    Args:
        filters: of each width, in each layer.
        pretrained: the trunk's first weights, which `pretrain` sets.
        frozen: how many blocks keep those weights in `fit`.
    """

    filters: int = 33
    pretrained: dict[str, np.ndarray] | None = None
    frozen: int = ranged(0, 0, BLOCKS)

    def pretrain(self, datasets: Sequence[Any]) -> Self:
        """Train one trunk on several labelled `Dataset`s, each through a head of its own.

        They may differ in length and classes, but not in channels.
        """
        sets = [self._training_data(data, None) for data in datasets]
        if len({data.n_channels for data in sets}) != 1:
            raise WhenwhyError("Pre-training needs data sets with one number of channels.")
        with seeded(self.seed):
            trunk = self._trunk(sets[0].n_channels)
            networks, lessons = nn.ModuleList(), []
            for data in sets:
                classes, targets = encode_classes(data)
                standardise, head = Standardise(data.n_channels), self._head(len(classes))
                set_scale(standardise, *channel_moments(data.X))
                networks.append(nn.Sequential(standardise, trunk, MeanOverTime(), head))
                lessons.append(Lesson(data.X, targets, partial(_cross_entropy, networks[-1])))
            self._train(networks, lessons)
        self.pretrained = weights_of(trunk)
        return self

    def _prepare(self, data: Dataset) -> np.ndarray:
        if self.frozen and self.pretrained is None:
            raise WhenwhyError("frozen= keeps blocks as .pretrain(...) left them. Call that first.")
        targets = super()._prepare(data)
        trunk: Any = self.module_.trunk
        if self.pretrained is not None:
            try:
                load_weights(trunk, self.pretrained)
            except RuntimeError as error:
                raise WhenwhyError(
                    "The pre-trained trunk has other channels or filters=. Pre-train it again."
                ) from error
        trunk[: self.frozen].requires_grad_(False)
        return targets

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        return {"trunk": self._trunk(channels), "pool": MeanOverTime(), "head": self._head(outputs)}

    def _trunk(self, channels: int) -> nn.Sequential:
        features = self.filters * len(WIDTHS)

        def layer(inputs: int) -> list[nn.Module]:
            branches = (same_length_convolution(inputs, self.filters, width) for width in WIDTHS)
            return [SideBySide(*branches), nn.BatchNorm1d(features)]

        def block(inputs: int) -> Residual:
            main = nn.Sequential(*layer(inputs), nn.ReLU(), *layer(features))
            return Residual(main, convolution_block(inputs, features, 1, relu=False))

        return nn.Sequential(block(channels), block(features))

    def _head(self, outputs: int) -> nn.Linear:
        return nn.Linear(self.filters * len(WIDTHS), outputs)

    def _steps_to_train_on(self) -> float:
        return 2e5 * (33 / self.filters) ** 1.5


def _cross_entropy(network: nn.Module, x: Tensor, y: Tensor) -> Tensor:
    return F.cross_entropy(network(x), y)
