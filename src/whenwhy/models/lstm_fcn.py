"""LSTM-FCN (Karim et al., 2018)."""

from dataclasses import dataclass

from torch import Tensor, nn

from whenwhy.models.estimator import NetworkClassifier
from whenwhy.models.fcn import FCNBase
from whenwhy.models.layers import MeanOverTime, SideBySide, fcn_trunk, named


class ShuffledLSTM(nn.Module):
    """The paper's dimension shuffle: each channel is one step, and its values are the features."""

    def __init__(self, length: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(length, units, batch_first=True)
        self.dropout = nn.Dropout(0.8)

    def forward(self, x: Tensor) -> Tensor:
        return self.dropout(self.lstm(x)[0][:, -1])


@dataclass(eq=False, repr=False, kw_only=True)
class LSTMFCN(NetworkClassifier, FCNBase):
    """The FCN's trunk beside an LSTM, with one linear head on both.

    The LSTM takes each channel as one step, so the model takes series of one length.

    Paper: Karim et al., 2018. The paper itself could not be consulted; ours follows the authors'
    `titu1994/LSTM-FCN` code.

    Differences: classes are not weighted, and it trains with Adam on a warm-up and cosine schedule,
    for 8 to 200 epochs where the paper takes 2,000. Where one class has over 75% of the cases,
    batches are topped up with the others, and the loss allows for that.

    Args:
        units: of the LSTM.
    """

    tops_up = True
    takes_any_length = False

    units: int = 8

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        convolutional = named(trunk=fcn_trunk(channels, self.width), pool=MeanOverTime())
        return {
            "features": SideBySide(convolutional, ShuffledLSTM(length, self.units)),
            "head": nn.Linear(self.width + self.units, outputs),
        }
