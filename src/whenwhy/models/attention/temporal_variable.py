"""Attention over time (Choi et al., 2019), and from its result attention over the channels."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from whenwhy.models.attention.base import AccountingNetwork, Reader
from whenwhy.models.blocks import AdditiveAttention, pooled
from whenwhy.models.layers import convolution_block

_FILTERS_A_CHANNEL = 8


class VariableAttention(nn.Module):
    """Each channel has filters of its own, pooled by the weights over time and then by its own."""

    def __init__(self, channels: int, features: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(
            nn.Conv1d(channels, channels * _FILTERS_A_CHANNEL, 5, padding=2, groups=channels),
            nn.ReLU(),
            # With a mean of its own, an idle channel could be picked as a mere code for a class.
            nn.BatchNorm1d(channels * _FILTERS_A_CHANNEL, affine=False),
            nn.Unflatten(1, (channels, _FILTERS_A_CHANNEL)),
        )
        self.attend = AdditiveAttention(_FILTERS_A_CHANNEL, features)

    def forward(self, x: Tensor, by_time: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.attend(pooled(self.embed(x).transpose(2, 3), by_time[:, None]), memory)


class TwoAttentions(Reader):
    def __init__(self, channels: int, width: int, units: int, outputs: int, both: bool) -> None:
        super().__init__()
        self.convolve = convolution_block(channels, width, 5)
        self.lstm = nn.LSTM(width, units, batch_first=True, bidirectional=True)
        self.over_time = AdditiveAttention(2 * units)
        self.over_channels = VariableAttention(channels, 4 * units) if both else None
        self.head = nn.Linear(2 * units + both * _FILTERS_A_CHANNEL, outputs)

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        states, (_, cells) = self.lstm(self.convolve(x).transpose(1, 2))
        context, by_time = self.over_time(states)
        if self.over_channels is None:
            return self.head(context), by_time, x.new_ones(len(x), 1)
        mixed, by_channel = self.over_channels(x, by_time, torch.cat([context, *cells], dim=1))
        return self.head(torch.cat([context, mixed], dim=1)), by_time, by_channel

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        _, by_time, by_channel = self.read(x)
        return {"values": by_channel[:, :, None] * by_time[:, None]}


@dataclass(eq=False, repr=False, kw_only=True)
class TemporalVariableAttention(AccountingNetwork):
    """A convolution and a two-way LSTM, with attention over time and then over the channels.

    The account is the product of the two sets of weights.

    Paper: Choi et al., 2019 (IDH-DSC-ERNN). The paper itself could not be consulted; ours follows
    its abstract and a survey.

    Differences: the layer over channels is ours: additive attention on each channel's own filters.

    Args:
        units: of the LSTM, in each direction.
        over_channels: whether to attend over the channels too.
    """

    units: int = 32
    over_channels: bool = True

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        return TwoAttentions(channels, self.width, self.units, outputs, self.over_channels)

    def _steps_to_train_on(self) -> float:
        return 8e5
