"""ALSTM-FCN (Karim et al., 2018): the FCN's trunk beside an LSTM with attention."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.wording import number, percent
from whenwhy.models.attention.base import AccountingNetwork, Findings, Reader
from whenwhy.models.blocks import AdditiveAttention, pooled
from whenwhy.models.fcn import affordable_steps
from whenwhy.models.layers import fcn_trunk

_LONGEST_SHUFFLED = 10_000


class OverTime(nn.Module):
    """An LSTM along time, whose last state asks which of its states to keep."""

    def __init__(self, channels: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, units, batch_first=True)
        self.attend = AdditiveAttention(units, units)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        states = self.lstm(x.transpose(1, 2))[0]
        return self.attend(states, states[:, -1])


class OverChannels(nn.Module):
    """As published: each channel is one step, and the state asks which channels feed the gates."""

    def __init__(self, length: int, units: int) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(2 * length, units)
        self.attend = AdditiveAttention(length, units)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        state = memory = x.new_zeros(len(x), self.cell.hidden_size)
        keys = self.attend.key(x)
        for channel in x.unbind(dim=1):
            weights = self.attend.weigh(keys, state)
            both = torch.cat([channel, pooled(x, weights)], dim=1)
            state, memory = self.cell(both, (state, memory))
        return state, weights


class TwoBranches(Reader):
    def __init__(self, trunk: nn.Module, recurrent: nn.Module, head: nn.Linear) -> None:
        super().__init__()
        self.trunk, self.recurrent, self.dropout = trunk, recurrent, nn.Dropout(0.8)
        self.head = head

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        features, (context, weights) = self.trunk(x), self.recurrent(x)
        both = torch.cat([features.mean(dim=-1), self.dropout(context)], dim=1)
        return self.head(both), features, context, weights

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        _, features, context, weights = self.read(x)
        of_trunk, of_context = (asked @ self.head.weight).tensor_split([features.shape[1]], dim=1)
        cam = of_trunk[:, None] @ features / x.shape[-1]
        recurrent, bias = (of_context * context).sum(dim=1), asked @ self.head.bias
        parts = {"cam": cam, "recurrent": recurrent, "bias": bias}
        if isinstance(self.recurrent, OverChannels):
            return parts | {"values": cam, "rest": recurrent + bias}
        return parts | {"values": weights[:, None]}


@dataclass(eq=False, repr=False, kw_only=True)
class ALSTMFCN(AccountingNetwork):
    """The FCN's trunk beside an LSTM with attention.

    The account is the attention over time. `details` splits the score into the trunk's `"cam"`, the
    `"recurrent"` branch and the `"bias"`.

    Paper: Karim et al., 2018. The paper itself could not be consulted; ours follows the authors'
    `titu1994/LSTM-FCN` code.

    Differences: as published, the LSTM steps through the channels, so its attention says nothing
    about time. By default ours steps through time, and a second loss makes that branch classify on
    its own too. Where one class has over 75% of the cases, batches are topped up with the others,
    and the loss allows for that.

    Args:
        width: the filters of the first and last convolution. The middle one has twice as many.
        units: of the LSTM.
        shuffle: use the published layout. The account is then the class activation map, which adds
            up to the score, and series must have one length, of 10,000 steps at most.
    """

    tops_up = True

    width: int = 128
    units: int = 8
    shuffle: bool = False

    @property
    def account_is_signed(self) -> bool:  # type: ignore[override]
        return self.shuffle

    @property
    def takes_any_length(self) -> bool:  # type: ignore[override]
        return not self.shuffle

    def _prepare(self, data: Dataset) -> np.ndarray:
        if self.shuffle and (length := data.lengths.max()) > _LONGEST_SHUFFLED:
            raise WhenwhyError(
                f"With shuffle=True, ALSTMFCN has a weight for each pair of steps, and takes "
                f"{_LONGEST_SHUFFLED:,} steps at most, not {length:,}. Leave shuffle= out."
            )
        return super()._prepare(data)

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        units = self.units
        return TwoBranches(
            fcn_trunk(channels, self.width),
            OverChannels(length, units) if self.shuffle else OverTime(channels, units),
            nn.Linear(self.width + units, outputs),
        )

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        reader = self.module_.reader
        logits, _, context, _ = reader.read(self.module_.standardise(x))
        if self.shuffle:
            return self._misfit(logits, y).mean()
        # The trunk learns faster, and would leave the attention nothing to learn from.
        alone = F.linear(context, reader.head.weight[:, self.width :], reader.head.bias)
        return (self._misfit(logits, y) + self._misfit(alone, y)).mean()

    def _steps_to_train_on(self) -> float:
        return affordable_steps(self.width)

    def _words(self, found: Findings, case: Dataset) -> str:
        return (
            f"The branch with attention adds {number(found['recurrent'])} to the score, and the "
            f"convolutions {number(found['cam'].sum())}."
        )

    def _remark(self, details: Findings) -> str:
        recurrent = np.abs(details["recurrent"]).sum()
        total = recurrent + sum(abs(cam.sum()) for cam in details["cam"])
        return f"The branch with attention gives {percent(recurrent / (total or 1))} of the score."
