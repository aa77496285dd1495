"""What the attention models are made from. States are `(..., steps, features)`.

Whatever attends returns its weights too, so an account shows the very weights that were used.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def softmax_over(scores: Tensor, real: Tensor | None = None) -> Tensor:
    """Weights along the last axis, of which steps that are not `real` get none."""
    return (scores if real is None else scores.masked_fill(~real, -math.inf)).softmax(dim=-1)


def pooled(states: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum over steps."""
    return (weights.unsqueeze(-1) * states).sum(dim=-2)


class AdditiveAttention(nn.Module):
    """Weights `softmax(vᵀ tanh(W h + U q + b))` over the steps. Gives the pooled states too."""

    def __init__(self, features: int, query_features: int = 0) -> None:
        super().__init__()
        self.key = nn.Linear(features, features)
        self.query = nn.Linear(query_features, features, bias=False) if query_features else None
        self.score = nn.Linear(features, 1, bias=False)

    def forward(
        self, states: Tensor, query: Tensor | None = None, real: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        weights = self.weigh(self.key(states), query, real)
        return pooled(states, weights), weights

    def weigh(self, keys: Tensor, query: Tensor | None, real: Tensor | None = None) -> Tensor:
        """The weights from `self.key(states)`, which serve any number of queries."""
        if self.query is not None:
            keys = keys + self.query(query).unsqueeze(-2)
        return softmax_over(self.score(torch.tanh(keys)).squeeze(-1), real)


class SelfAttention(nn.Module):
    """Gives what each step gathers, and the `(..., asking, asked)` weights.

    The heads share one value and are averaged, so one matrix describes the layer. With `causal`
    no step looks ahead. With `last`, only that many final steps ask.
    """

    def __init__(
        self, features: int, keys: int, values: int, *, heads: int = 1, causal: bool = False
    ) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.query = nn.Linear(features, heads * keys)
        self.key = nn.Linear(features, heads * keys)
        self.value = nn.Linear(features, values)
        self.out = nn.Linear(values, features)

    def forward(self, states: Tensor, last: int | None = None) -> tuple[Tensor, Tensor]:
        asking = states if last is None else states[..., -last:, :]
        queries, keys = self._by_head(self.query(asking)), self._by_head(self.key(states))
        scores = (queries / math.sqrt(keys.shape[-1])) @ keys.transpose(-1, -2)
        if self.causal:
            rows, columns = scores.shape[-2:]
            scores = scores + scores.new_full((rows, columns), -math.inf).triu(columns - rows + 1)
        weights = scores.softmax(dim=-1)
        weights = weights.mean(dim=-3) if self.heads > 1 else weights.squeeze(-3)
        return self.out(weights @ self.value(states)), weights

    def _by_head(self, projected: Tensor) -> Tensor:
        return projected.unflatten(-1, (self.heads, -1)).transpose(-2, -3)


class GatedSkip(nn.Module):
    """`LayerNorm(skip + GLU(x))`: a closed gate leaves `x` out."""

    def __init__(self, inputs: int, outputs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.gate = nn.Linear(inputs, 2 * outputs)
        self.norm = nn.LayerNorm(outputs)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.norm(skip + F.glu(self.gate(self.dropout(x))))


class GatedResidual(nn.Module):
    """`GRN(a, c) = LayerNorm(a + GLU(W₁ ELU(W₂ a + W₃ c)))`. The context broadcasts against `a`."""

    def __init__(
        self, inputs: int, width: int, outputs: int, *, context: int = 0, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width), nn.Linear(width, width)
        self.context = nn.Linear(context, width, bias=False) if context else None
        self.shortcut = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)
        self.skip = GatedSkip(width, outputs, dropout)

    def forward(self, a: Tensor, context: Tensor | None = None) -> Tensor:
        hidden = self.first(a)
        if self.context is not None:
            hidden = hidden + self.context(context)
        return self.skip(self.second(F.elu(hidden)), self.shortcut(a))


class ChannelwiseLinear(nn.Module):
    """A dense layer of its own for each channel, on `(channels, rows, inputs)`."""

    def __init__(self, channels: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(channels, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(channels, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class ChannelwiseGRU(nn.Module):
    """A GRU of its own for each channel, so that channels never mix.

    `(cases, channels, steps)` gives `(cases, channels, steps, units)`.
    """

    def __init__(self, channels: int, units: int) -> None:
        super().__init__()
        self.units = units
        self.from_input = ChannelwiseLinear(channels, 1, 3 * units)
        self.from_state = ChannelwiseLinear(channels, units, 3 * units)

    def forward(self, x: Tensor) -> Tensor:
        state, states = x.new_zeros(x.shape[1], len(x), self.units), []
        for step in x.permute(2, 1, 0).unsqueeze(-1):
            gates, news = self.from_input(step).split(2 * self.units, dim=-1)
            own_gates, memory = self.from_state(state).split(2 * self.units, dim=-1)
            reset, keep = torch.sigmoid(gates + own_gates).chunk(2, dim=-1)
            state = torch.lerp(torch.tanh(torch.addcmul(news, reset, memory)), state, keep)
            states.append(state)
        return torch.stack(states, dim=2).transpose(0, 1)
