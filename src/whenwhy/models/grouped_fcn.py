"""The grouped-channel FCN (Ismail Fawaz et al., 2018): related channels meet first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.errors import WhenwhyError
from whenwhy.models.estimator import NetworkClassifier
from whenwhy.models.layers import MeanOverTime, SideBySide


class Pick(nn.Module):
    channels: Tensor

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("channels", torch.tensor(channels), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x.index_select(1, self.channels)


@dataclass(eq=False, repr=False, kw_only=True)
class GroupedFCN(NetworkClassifier):
    """Filters for each sub-group of channels, then for each group, then for everything.

    It takes series of any length.

    Paper: Ismail Fawaz et al., 2018. The paper itself could not be consulted; ours follows the
    authors' `hfawaz/miccai18` code.

    Differences: only the last feature maps are penalised. It trains in batches, for 8 to 200 epochs
    where the paper takes 1,000.

    Args:
        groups: channel numbers, nested: `[[[0, 1, 2], [3]], [[4, 5, 6], [7]]]` is two groups of two
            sub-groups. A bare number is a sub-group of its own. By default, all in one group.
        width: the filters of a sub-group. A group has twice as many, and the last layer four times.
        penalty: the weight of the last feature maps' squares in the loss.
        learning_rate: Adam's, at its peak.
    """

    groups: Sequence[Any] | None = None
    width: int = 8
    penalty: float = 1e-5
    learning_rate: float = 0.01

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        width, groups = self.width, self._groups(channels)

        def group(members: list[list[int]]) -> nn.Module:
            apart = (nn.Sequential(Pick(m), *_layer(len(m), width)) for m in members)
            return nn.Sequential(SideBySide(*apart), *_layer(width * len(members), 2 * width))

        return {
            "groups": SideBySide(*map(group, groups)),
            "together": nn.Sequential(*_layer(2 * width * len(groups), 4 * width)),
            "pool": MeanOverTime(),
            "head": nn.Linear(4 * width, outputs),
        }

    def _groups(self, channels: int) -> list[list[list[int]]]:
        def as_list(entry: Any) -> list[Any]:
            return list(entry) if np.iterable(entry) and not isinstance(entry, str) else [entry]

        given = [range(channels)] if self.groups is None else as_list(self.groups)
        groups = [[as_list(member) for member in as_list(group)] for group in given]
        named = [channel for group in groups for member in group for channel in member]
        is_whole = all(isinstance(channel, int | np.integer) for channel in named)
        is_filled = all(group and all(group) for group in groups)
        if not (is_whole and is_filled) or sorted(named) != list(range(channels)):
            raise WhenwhyError(
                f"groups= must name each of the channels 0 to {channels - 1} once, not {named}."
            )
        return groups

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        *trunk, pool, head = self.module_
        features = nn.Sequential(*trunk)(x)
        size = features.square().sum() / len(x)
        return self._misfit(head(pool(features)), y).mean() + self.penalty * size

    def _steps_to_train_on(self) -> float:
        return 4e7 / self.sizes_[0]


def _layer(inputs: int, filters: int) -> list[nn.Module]:
    return [nn.Conv1d(inputs, filters, 3, padding=1), nn.ReLU()]
