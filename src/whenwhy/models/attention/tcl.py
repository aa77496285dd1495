"""The temporal contextual layer (Vinayavekhin et al., 2018): every weight sees every step."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from whenwhy.data.dataset import Dataset
from whenwhy.explanations.wording import moment
from whenwhy.models.attention.base import AccountingNetwork, Findings, Reader
from whenwhy.models.blocks import pooled
from whenwhy.models.layers import fcn_trunk


class ContextualAttention(nn.Module):
    """`softmax(ReLU(tanh(U Z + P) V + Q))`, for one output. Gives the pooled states too."""

    def __init__(self, length: int, features: int) -> None:
        super().__init__()
        self.across_steps = nn.Linear(length, 1, bias=False)
        self.offset = nn.Parameter(torch.zeros(features))
        self.to_steps = nn.Linear(features, length)
        nn.init.ones_(self.to_steps.bias)  # a step that starts below the ReLU's kink never learns

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        whole = torch.tanh(self.across_steps(states.transpose(1, 2)).squeeze(2) + self.offset)
        weights = torch.relu(self.to_steps(whole)).softmax(dim=1)
        return pooled(states, weights), weights


class Contextual(Reader):
    def __init__(self, encoder: nn.Module, length: int, width: int, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.attend = ContextualAttention(length, width)
        self.head = nn.Linear(width, outputs)

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        is_recurrent = isinstance(self.encoder, nn.LSTM)
        context, weights = self.attend(
            self.encoder(x.mT)[0] if is_recurrent else self.encoder(x).mT
        )
        return self.head(context), weights

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        weights = self.read(x)[1]
        return {
            "values": weights[:, None],
            "key_frame": weights.argmax(dim=1),
            "entropy": torch.special.entr(weights).sum(dim=1),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class TCL(AccountingNetwork):
    """The temporal contextual layer: attention in which every weight sees every step.

    The account is the attention, with its peak as `"key_frame"` and its `"entropy"` in `details`.
    It takes series of one length.

    Paper: Vinayavekhin et al., 2018. The paper itself could not be consulted; ours follows its
    abstract and a survey.

    Differences: the default encoder is the FCN's trunk, since attention on an LSTM trails its
    cause. The key frame can lie up to 7 steps from the cause.

    Args:
        encoder: `"convolution"`, or the paper's `"lstm"`.
    """

    takes_any_length = False

    encoder: Literal["convolution", "lstm"] = "convolution"

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        if self.encoder == "lstm":
            encoder: nn.Module = nn.LSTM(channels, self.width, batch_first=True)
        else:
            encoder = fcn_trunk(channels, self.width)
        return Contextual(encoder, length, self.width, outputs)

    def _steps_to_train_on(self) -> float:
        return 1e6

    def _words(self, found: Findings, case: Dataset) -> str:
        return f"The key frame is {moment(case, 0, found['key_frame'])}."
