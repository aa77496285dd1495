"""RETAIN (Choi et al., 2016): attention that leaves the logits a sum over the inputs."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from whenwhy.models.attention.base import AccountingNetwork, Reader, real_steps
from whenwhy.models.blocks import pooled, softmax_over


class ReverseTimeAttention(Reader):
    def __init__(self, channels: int, width: int, outputs: int) -> None:
        super().__init__()
        self.embed = nn.Linear(channels, width, bias=False)
        self.for_steps, self.score = nn.GRU(width, width, batch_first=True), nn.Linear(width, 1)
        self.for_gates, self.gate = nn.GRU(width, width, batch_first=True), nn.Linear(width, width)
        self.head = nn.Linear(width, outputs)

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        real, visits = real_steps(x), self.embed(x.nan_to_num().transpose(1, 2))
        newest_first = _reversed(visits, real)
        scores = self.score(_reversed(self.for_steps(newest_first)[0], real)).squeeze(2)
        gates = torch.tanh(self.gate(_reversed(self.for_gates(newest_first)[0], real)))
        weights = softmax_over(scores, real)
        return self.head(pooled(gates * visits, weights)), weights, gates

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        _, weights, gates = self.read(x)
        slopes = (gates * (asked @ self.head.weight)[:, None]) @ self.embed.weight
        values = weights[:, None] * slopes.transpose(1, 2) * x.nan_to_num()
        return {"values": values, "rest": asked @ self.head.bias, "attention": weights}


def _reversed(states: Tensor, real: Tensor) -> Tensor:
    """The real steps back to front, with any padding still at the end."""
    steps = torch.arange(real.shape[1], device=real.device)
    source = torch.where(real, real.sum(dim=1, keepdim=True) - 1 - steps, steps)
    return states.gather(1, source[:, :, None].expand_as(states))


@dataclass(eq=False, repr=False, kw_only=True)
class RETAIN(AccountingNetwork):
    """Attention in reverse time, which leaves the logits a sum over the inputs.

    The account is each value's contribution, which with `details["rest"]` adds up to the score. A
    value that is missing, or at its channel's mean in training, contributes nothing.

    Paper: Edward Choi et al., 2016. The paper itself could not be consulted; ours follows the
    author's `mp2893/retain` code.

    Differences: the time between steps is no input; add it as a channel.

    Args:
        learning_rate: Adam's, at its peak.
    """

    account_is_signed = True
    takes_gaps = True

    learning_rate: float = 0.01

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        return ReverseTimeAttention(channels, self.width, outputs)

    def _steps_to_train_on(self) -> float:
        return 2e6 / self.sizes_[0]
