"""ETN-ODE: a GRU for each variable, attention in tandem, and an ODE (Gao et al., 2020)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.errors import WhenwhyError
from whenwhy.models.blocks import ChannelwiseGRU, ChannelwiseLinear, pooled
from whenwhy.models.forecasting.attending import AttendingForecaster, Weights

_NOISE = 0.1
_FARTHEST = 10_000


class Flow(nn.Module):
    """`dz/dt = (1 - u) (tanh(W (r z)) - z)`: a GRU in continuous time."""

    def __init__(self, size: int, horizon: int) -> None:
        super().__init__()
        self.gates, self.candidate = nn.Linear(size, 2 * size), nn.Linear(size, size)
        with torch.no_grad():  # some numbers start quick, and some last the whole horizon
            self.gates.bias[size:] = torch.linspace(1, -math.log(2 * horizon), size)

    def slope(self, z: Tensor) -> Tensor:
        reset, opening = self.gates(z).sigmoid().chunk(2, dim=-1)
        return opening * (self.candidate(reset * z).tanh() - z)

    def forward(self, z: Tensor, dt: float = 1.0) -> Tensor:
        """The state `dt` steps later, by Runge and Kutta's fourth order."""
        first = self.slope(z)
        second = self.slope(z.add(first, alpha=dt / 2))
        third = self.slope(z.add(second, alpha=dt / 2))
        fourth = self.slope(z.add(third, alpha=dt))
        return z.add((first + fourth).add(second + third, alpha=2), alpha=dt / 6)


class ETNODECore(nn.Module):
    def __init__(self, channels: int, width: int, state: int, horizon: int) -> None:
        super().__init__()
        self.horizon = horizon
        self.gru = ChannelwiseGRU(channels, width)
        self.step_score = ChannelwiseLinear(channels, width, 1)
        self.variable_score = nn.Linear(width, 1)
        self.to_state = nn.Linear(channels * width, 2 * state)
        self.flow, self.head = Flow(state, horizon), nn.Linear(state, 1)

    def forward(self, z: Tensor) -> Tensor:
        return self.read(self.initial_state(z)[0])

    def attend(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The context; each variable's weights over time; the weights of the variables."""
        states = self.gru(z.flip(-1)).transpose(0, 1)
        scores = self.step_score(states.flatten(1, 2)).view(states.shape[:3])
        over_time = scores.tanh().softmax(dim=-1)
        contexts = pooled(states, over_time).transpose(0, 1)
        over_variables = self.variable_score(contexts).tanh().softmax(dim=1)
        context = (z.shape[1] * over_variables * contexts).flatten(1)
        return context, over_time.transpose(0, 1).flip(-1), over_variables[..., 0]

    def initial_state(self, z: Tensor) -> tuple[Tensor, ...]:
        """Its mean and the logarithm of its variance."""
        mean, log_variance = self.to_state(self.attend(z)[0]).chunk(2, dim=1)
        return mean, log_variance + 2 * math.log(_NOISE)  # a wide start would drown the signal

    def read(self, state: Tensor, times: Sequence[float] | None = None) -> Tensor:
        """Whole steps lie on one path, and a fraction branches off it, so none moves another."""
        times = range(1, self.horizon + 1) if times is None else times
        path = [state]
        for _ in range(int(max(times))):
            path.append(self.flow(path[-1]))
        states = [self.flow(path[int(t)], t % 1) if t % 1 else path[int(t)] for t in times]
        return self.head(torch.stack(states, dim=1))[..., 0]


@dataclass(eq=False, repr=False, kw_only=True)
class ETNODE(AttendingForecaster):
    """A GRU for each variable, attention in tandem, and an ODE that forecasts for any time ahead.

    Its map is each variable's weight times that variable's attention over time. The ratio of two
    weights is capped at e², so the maps are flat. `.predict_at(X, [0.5, 30])` forecasts between
    the steps, and beyond the horizon.

    Paper: Gao, 2020, ETN-ODE. The authors' code was consulted, and not the paper itself.

    Differences: each variable passes on a vector, not one number. The ODE is solved by fixed-step
    RK4, and forecasts start from the state's mean. The network corrects a linear forecast.

    Args:
        learning_rate: the optimiser's highest rate.
        width: the units of each variable's GRU.
        state: how many numbers the ODE carries.
    """

    learning_rate: float = 0.01
    width: int = 10
    state: int = 16

    @torch.no_grad()
    def predict_at(self, X: Any, ahead: Any) -> np.ndarray:
        """`(cases, times)` forecasts for these numbers of steps ahead, such as 0.5 or 30."""
        times, data = np.ravel(ahead), self._accepted(X)
        if (
            not times.size
            or times.dtype.kind not in "iuf"
            or not np.all((times > 0) & (times <= _FARTHEST))
        ):
            raise WhenwhyError(
                f"ahead= must hold numbers of steps above 0 and up to {_FARTHEST:,}, not {ahead!r}."
            )
        # The linear forecast is joined by straight lines, and stays level past its ends.
        whole = np.arange(1, self.roles_.horizon + 1)
        blend = np.array([np.interp(times, whole, row) for row in np.eye(len(whole))])
        forecasts = [
            self._unscaled(start) @ blend
            + self.core.read(self.core.initial_state(z)[0], times.tolist()).numpy()
            * (self._unit @ blend)
            for _, z, start in self._batches(data)
        ]
        return np.concatenate(forecasts)

    def _core(self, channels: int, length: int, horizon: int) -> nn.Module:
        return ETNODECore(channels, self.width, self.state, horizon)

    def _core_loss(self, z: Tensor, y: Tensor) -> Tensor:
        mean, log_variance = self.core.initial_state(z)
        drawn = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
        # The Gaussian likelihood is the squared error again, so the two make one term.
        weight = y.shape[1] * (1 + 1 / (2 * _NOISE**2))
        return (self.core.read(drawn) - y).square().mean() + divergence.mean() / weight

    def _weights(self, z: Tensor, ahead: Tensor) -> Weights:
        _, over_time, over_variables = self.core.attend(z)
        cells = over_variables[..., None] * over_time
        return Weights(cells, cells.sum(dim=1, keepdim=True), {"past": over_variables})
