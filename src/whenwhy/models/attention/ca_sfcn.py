"""CA-SFCN (Hao and Cao, 2020): one trunk for all channels, and attention along both axes."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.models.attention.base import AccountingNetwork, Findings, Reader
from whenwhy.models.blocks import SelfAttention
from whenwhy.models.layers import fcn_trunk
from whenwhy.models.training import Lesson, topped_up

_DENSE_UNITS = 400
_MOST_WEIGHTS = 10_000_000


class ResidualAttention(nn.Module):
    """`x + gamma * attention(x)`. Gamma starts at 0, so attention counts only if it helps."""

    def __init__(self, width: int, *, causal: bool) -> None:
        super().__init__()
        keys, values = math.ceil(width / 8), math.ceil(width / 2)
        self.attend = SelfAttention(width, keys, values, causal=causal)
        self.gamma = nn.Parameter(torch.zeros(()))

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        gathered, weights = self.attend(states)
        return states + self.gamma * gathered, weights


class CrossAttention(Reader):
    def __init__(self, channels: int, width: int, outputs: int) -> None:
        super().__init__()
        self.trunk = fcn_trunk(1, width)
        self.over_time = ResidualAttention(width, causal=True)
        self.over_channels = ResidualAttention(width, causal=False)
        self.head = nn.Sequential(
            nn.Linear(channels * width, _DENSE_UNITS),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Linear(_DENSE_UNITS, outputs),
        )

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        _, channels, steps = x.shape
        if channels * steps * (channels + steps) > _MOST_WEIGHTS:
            raise WhenwhyError(
                f"CASFCN sets every step against every other, and {channels} channel(s) of "
                f"{steps:,} steps are too many for that. Shorten the series, or use ALSTMFCN."
            )
        features = self.trunk(x.reshape(-1, 1, steps)).unflatten(0, (-1, channels))
        features = features.transpose(2, 3)
        states, by_time = self.over_time(features)
        states, by_channel = self.over_channels(states.transpose(1, 2))
        return self.head(states.amax(dim=1).flatten(1)), features, by_time, by_channel

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        _, features, by_time, by_channel = self.read(x)
        # An early step has few rivals and many askers. Each weight is therefore set against an
        # even share, and averaged over the steps that can see it.
        seen = torch.arange(1, x.shape[-1] + 1, device=x.device, dtype=x.dtype)
        received = (seen @ by_time) / seen.flip(0) * by_channel.mean(dim=2).transpose(1, 2)
        # A weight on a step that offers nothing moves nothing (Kobayashi et al., 2020).
        received = received * self.over_time.attend.value(features).norm(dim=3)
        gammas = torch.stack([self.over_time.gamma, self.over_channels.gamma])
        values = received / received.sum(dim=(1, 2), keepdim=True)
        return {"values": values, "gammas": gammas.expand(len(x), 2)}


@dataclass(eq=False, repr=False, kw_only=True)
class CASFCN(AccountingNetwork):
    """One convolutional trunk for all channels, then self-attention over time and over channels.

    The account is the attention that each channel and step receives, times the size of what it
    offers. `details["gammas"]` says how much attention over time, and over channels, counts.
    Channels × steps × (channels + steps) may be 10 million at most.

    Paper: Hao and Cao, 2020. The paper itself could not be consulted; ours follows the authors'
    `huipingcao/nmsu_yhao_ijcai2020` code.

    Differences: 32 filters, not 128. Convolutions keep the length. Later steps are masked before
    the softmax, so none leaks.
    """

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        return CrossAttention(channels, self.width, outputs)

    def _lesson(self, data: Dataset) -> Lesson:
        lesson = super()._lesson(data)
        return replace(lesson, top_up=partial(topped_up, lesson.y))

    def _steps_to_train_on(self) -> float:
        return 1.5e6 / self.sizes_[0] * (32 / self.width)

    def _words(self, found: Findings, case: Dataset) -> str:
        return _strengths(found["gammas"])

    def _remark(self, details: Findings) -> str:
        return _strengths(details["gammas"][0])


def _strengths(gammas: np.ndarray) -> str:
    return (
        f"Attention over time enters with a factor of {gammas[0]:.2f}, and that over channels "
        f"with {gammas[1]:.2f}; near 0 it has no effect."
    )
