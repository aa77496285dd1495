"""AM-LSTM: attention over time, and guided gradients within each step (Schockaert, 2020)."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.models.blocks import AdditiveAttention
from whenwhy.models.forecasting.attending import AttendingForecaster, Weights

_FILTERS, _FILTER_WIDTH = 16, 3
_FAINT = 0.02


class AMLSTMCore(nn.Module):
    def __init__(self, channels: int, width: int, horizon: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(channels, _FILTERS, _FILTER_WIDTH)
        self.lstm = nn.LSTM(channels + _FILTERS, width, batch_first=True)
        self.attention = AdditiveAttention(width, width)
        self.head = nn.Linear(2 * width, horizon)
        # The slopes that its map shows should be those that were learned, not those drawn at first.
        nn.init.normal_(self.convolution.weight, std=_FAINT)
        nn.init.normal_(self.lstm.get_parameter("weight_ih_l0"), std=_FAINT)

    def forward(self, z: Tensor) -> Tensor:
        return self.attend(self.inputs(z))[0]

    def inputs(self, z: Tensor) -> Tensor:
        """Each step's values, and features that look only back from it."""
        features = self.convolution(F.pad(z, (_FILTER_WIDTH - 1, 0))).relu()
        return torch.cat([z, features], dim=1).mT

    def attend(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        states = self.lstm(inputs)[0]
        context, weights = self.attention(states, states[:, -1])
        return self.head(torch.cat([context, states[:, -1]], dim=1)), weights

    def guided_slopes(self, z: Tensor, ahead: Tensor) -> tuple[Tensor, Tensor]:
        """The forecast's gradient, of which ReLUs pass only what is positive; and the attention."""
        with torch.inference_mode(False), torch.enable_grad():
            z = z.clone().requires_grad_()
            inputs = self.inputs(z)
            forecasts, weights = self.attend(inputs)
            (slopes,) = torch.autograd.grad(forecasts.gather(1, ahead[:, None]).sum(), inputs)
            slopes[..., -_FILTERS:].relu_()
            return torch.autograd.grad(inputs, z, slopes)[0], weights.detach()


@dataclass(eq=False, repr=False, kw_only=True)
class AMLSTM(AttendingForecaster):
    """A convolution, an LSTM, and attention over time that the last state directs.

    Its map shares each step's attention among the variables, by the forecast's guided gradient.
    The attention speaks only of what the network adds to a linear forecast.

    Paper: Schockaert, 2020, AM-LSTM. Only its abstract and a survey could be consulted.

    Differences: the guided gradient is the forecast's, not each state's. The layers' sizes, and
    the formula that shares out the attention, are ours. The network corrects a linear forecast.

    Args:
        learning_rate: the optimiser's highest rate.
        width: the LSTM's units.
    """

    learning_rate: float = 0.001
    width: int = 32

    def _core(self, channels: int, length: int, horizon: int) -> nn.Module:
        return AMLSTMCore(channels, self.width, horizon)

    def _weights(self, z: Tensor, ahead: Tensor) -> Weights:
        slopes, attention = self.core.guided_slopes(z, ahead)
        sizes, attention = slopes.abs(), attention[:, None]
        # Steps whose slopes all vanish would only blur the ranking of the variables.
        variables = _shares((attention * sizes).sum(dim=2))
        return Weights(attention * _shares(sizes), attention, {"past": variables})


def _shares(sizes: Tensor) -> Tensor:
    """Among the channels, and even where all are zero."""
    return (sizes / sizes.sum(dim=1, keepdim=True)).nan_to_num(1 / sizes.shape[1])
