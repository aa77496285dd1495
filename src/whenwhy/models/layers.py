"""The blocks that the networks are made from."""

from collections import OrderedDict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    """Scaling lives in the network, so that explanations are in the data's own units."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels, 1))
        self.register_buffer("deviation", torch.ones(channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.deviation


class Unstandardise(Standardise):
    def forward(self, y: Tensor) -> Tensor:
        return y * self.deviation.T + self.mean.T


def set_scale(layer: Any, mean: np.ndarray, deviation: np.ndarray) -> None:
    """Tell a `Standardise` layer its channels' moments."""
    layer.mean.copy_(torch.tensor(mean))
    layer.deviation.copy_(torch.tensor(np.where(deviation > 0, deviation, 1)))


class MeanOverTime(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features.mean(dim=-1)


class Residual(nn.Module):
    def __init__(self, main: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.main, self.shortcut = main, shortcut

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.main(x) + self.shortcut(x))


class SideBySide(nn.Module):
    """Branches that read the same input, their features joined."""

    def __init__(self, *branches: nn.Module) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self.branches], dim=1)


def named(**parts: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(parts))


def same_length_convolution(inputs: int, filters: int, width: int) -> nn.Module:
    if width % 2:
        return nn.Conv1d(inputs, filters, width, padding=width // 2)
    return nn.Sequential(
        nn.ConstantPad1d((width // 2 - 1, width // 2), 0.0), nn.Conv1d(inputs, filters, width)
    )


def convolution_block(inputs: int, filters: int, width: int, *, relu: bool = True) -> nn.Sequential:
    block = named(
        conv=same_length_convolution(inputs, filters, width), norm=nn.BatchNorm1d(filters)
    )
    if relu:
        block.add_module("relu", nn.ReLU(inplace=True))
    return block


def fcn_trunk(channels: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        convolution_block(channels, width, 8),
        convolution_block(width, 2 * width, 5),
        convolution_block(2 * width, width, 3),
    )
