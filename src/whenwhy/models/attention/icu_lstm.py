"""ICU-LSTM (Ge et al., 2018): a logistic regression on static features and on one learned number
for each channel."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import channel_moments, mean_of_present
from whenwhy.errors import WhenwhyError, listed
from whenwhy.explanations.input_terms import InputWeights, TermsAccount, static_features
from whenwhy.models.attention.base import AccountingNetwork, Reader, last_seen, real_steps
from whenwhy.models.layers import Standardise, set_scale


def _long_lstm(units: int, length: int) -> nn.LSTM:
    """Its units start out remembering for up to `length` steps (Tallec and Ollivier, 2018).

    Only the last state is read, and with the usual start an early event never reaches it.
    """
    lstm, spans = nn.LSTM(1, units, batch_first=True), torch.linspace(1, length, units).log()
    lstm.get_parameter("bias_ih_l0").data[: 2 * units] = torch.cat([-spans, spans])
    return lstm


class LearnedRegression(Reader):
    def __init__(self, channels: int, length: int, static: int, units: int, outputs: int) -> None:
        super().__init__()
        self.lstms = nn.ModuleList(_long_lstm(units, length) for _ in range(channels))
        self.reduce = nn.Parameter(torch.randn(channels, units) / units**0.5)
        self.scale_static = Standardise(static)
        self.head = nn.Linear(channels + static, outputs)

    def _levels(self, x: Tensor) -> Tensor:
        """Each channel's number, as it stands after each step."""
        series = last_seen(x)[0].unsqueeze(3).unbind(dim=1)
        states = torch.stack([lstm(s)[0] for lstm, s in zip(self.lstms, series, strict=True)], 1)
        return (states * self.reduce[:, None]).sum(dim=3)

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        levels, last = self._levels(x), real_steps(x).sum(dim=1) - 1
        final = levels.take_along_dim(last[:, None, None], dim=2).squeeze(2)
        static = torch.cat([x[:, :0, 0], *(rows.reshape(len(x), -1) for rows in further)], dim=1)
        static = self.scale_static(static[:, :, None]).squeeze(2).nan_to_num()
        return self.head(torch.cat([final, static], dim=1)), levels, static

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        _, levels, static = self.read(x, *further)
        of_channels, of_static = (asked @ self.head.weight).tensor_split([x.shape[1]], dim=1)
        # A learned number has no natural zero, so it counts from that of a series at its mean.
        average = self._levels(torch.zeros_like(x[:1]))

        def moves(levels: Tensor) -> Tensor:
            steps = levels.diff(prepend=torch.zeros_like(levels[..., :1]))
            return of_channels[:, :, None] * steps * real_steps(x)[:, None]

        values, static = moves(levels - average), of_static * static
        bias = asked @ self.head.bias + moves(average).sum(dim=(1, 2))
        terms = torch.cat([values.sum(dim=2), static], dim=1)
        return {"values": values, "terms": terms, "bias": bias, "rest": bias + static.sum(dim=1)}


@dataclass(eq=False, repr=False, kw_only=True)
class ICULSTM(AccountingNetwork):
    """A logistic regression on static features, and on one learned number for each channel.

    Each channel has an LSTM of its own. The data's `inputs` are the static features. The account
    has a term for each channel and static feature, and its map shows at which steps a channel's
    term moved. A gap holds the last known value, and a missing static feature gets its mean.

    Paper: Ge et al., 2018. The paper itself could not be consulted; ours follows its abstract and a
    published summary.

    Differences: a channel's term counts from that of a series at its mean.

    Args:
        width: the units of each LSTM.
        penalty: the weight of the regression's squared coefficients in the loss.
        learning_rate: Adam's, at its peak.
    """

    account_is_signed = True
    account_type = TermsAccount
    takes_gaps = True

    width: int = 8
    penalty: float = 1e-3
    learning_rate: float = 0.02

    def _start(self, data: Dataset, outputs: int) -> None:
        self.static_shapes_ = {
            name: rows.shape[1:] for name, rows in sorted((data.inputs or {}).items())
        }
        super()._start(data, outputs)
        if self.further_inputs(data):
            static = static_features(data)[1]
            set_scale(self.module_.reader.scale_static, *channel_moments([static.T]))

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        static = sum(int(np.prod(shape)) for shape in self.static_shapes_.values())
        return LearnedRegression(channels, length, static, self.width, outputs)

    def further_inputs(self, data: Dataset) -> dict[str, np.ndarray]:
        given = data.inputs or {}
        if {name: rows.shape[1:] for name, rows in given.items()} != self.static_shapes_:
            wanted = [
                f"{name} of shape {(len(data), *s)}" for name, s in self.static_shapes_.items()
            ]
            raise WhenwhyError(
                f"The model was trained with {listed(wanted) or 'no static features'}. Give the "
                "same with the cases: ww.Dataset(X, inputs={...})."
            )
        for name, rows in given.items():
            if rows.dtype.kind not in "fiub":
                raise WhenwhyError(f"inputs[{name!r}] is not numeric. Encode it as numbers.")
            if np.isinf(rows).any():
                raise WhenwhyError(f"inputs[{name!r}] holds an infinity. Correct it, or use NaN.")
        return {name: given[name].astype(np.float32) for name in self.static_shapes_}

    def _loss(self, x: Tensor, y: Tensor, *static: Tensor) -> Tensor:
        size = self.module_.reader.head.weight.square().sum()
        return self._misfit(self.module_(x, *static), y).mean() + self.penalty * size

    def _steps_to_train_on(self) -> float:
        return 4e6 / self.sizes_[0]

    def _summarise(self, data: Dataset) -> InputWeights:
        # Each class's logit less the mean of the others', as in an account.
        count = len(self.classes_)
        margins = (count * np.eye(count) - 1) / (count - 1)
        by_class = (self._findings(data, np.tile(asked, (len(data), 1))) for asked in margins)
        terms = np.array([[found["terms"] for found in findings] for findings in by_class])
        means = np.array([mean_of_present(x, axis=1) for x in data.X])
        names, static = static_features(data)
        levels = np.hstack([means, static])
        return InputWeights.of([*data.channels, *names], self.classes_, terms, levels)
