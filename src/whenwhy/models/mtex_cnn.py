"""MTEX-CNN (Assaf et al., 2019): channels are first read apart, then together."""

import math
from dataclasses import dataclass

from torch import Tensor, nn

from whenwhy.errors import WhenwhyError
from whenwhy.models.estimator import NetworkClassifier
from whenwhy.models.layers import named

_SHORTEST = 13
_DROPOUT = 0.4


@dataclass(eq=False, repr=False, kw_only=True)
class MTEXCNN(NetworkClassifier):
    """Convolutions that first read the channels apart, and then together.

    Its two maps are `grad_cam` with `layer="by_channel"` and with `layer="by_time"`. It takes
    series of one length, of 13 steps or more.

    Paper: Assaf et al., 2019. The paper itself could not be consulted; ours follows the
    re-implementation in `XAIseries/XCM`.

    Differences: the one-plane bottleneck has a leaky ReLU, and the L2 penalty is a mean over units.

    Args:
        width: the filters of the first layer; the others have twice as many.
        penalty: the weight of the dense layer's mean squared row norm in the loss.
        learning_rate: Adam's, at its peak.
    """

    takes_any_length = False

    width: int = 64
    penalty: float = 0.2
    learning_rate: float = 0.001

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        if length < _SHORTEST:
            raise WhenwhyError(f"MTEXCNN needs at least {_SHORTEST} steps, and got {length}.")
        wide, half = 2 * self.width, math.ceil(length / 2)
        positions = (math.ceil(half / 2) - 4) // 2 + 1
        return {
            "by_channel": nn.Sequential(
                nn.Unflatten(1, (1, channels)),
                *_halving(1, self.width, 8, length),
                nn.Dropout(_DROPOUT),
                *_halving(self.width, wide, 6, half),
            ),
            # Leaky, since everything passes through this one plane, and a ReLU there can die.
            "merge": nn.Sequential(
                nn.Dropout(_DROPOUT), nn.Conv2d(wide, 1, 1), nn.LeakyReLU(), nn.Flatten(1, 2)
            ),
            "by_time": nn.Sequential(nn.Conv1d(channels, wide, 4, stride=2), nn.ReLU()),
            "head": named(
                dropout=nn.Dropout(_DROPOUT),
                flatten=nn.Flatten(),
                dense=nn.Linear(wide * positions, wide),
                relu=nn.ReLU(),
                logits=nn.Linear(wide, outputs),
            ),
        }

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        weight = self.module_.get_parameter("head.dense.weight")
        return super()._loss(x, y) + self.penalty * weight.square().sum(dim=1).mean()

    def _steps_to_train_on(self) -> float:
        return 2e7 / self.sizes_[0]


def _halving(inputs: int, filters: int, width: int, length: int) -> list[nn.Module]:
    """A convolution along time only, with stride 2, that leaves half the steps, rounded up."""
    padding = width - 2 + length % 2
    return [
        nn.ZeroPad2d((padding // 2, padding - padding // 2, 0, 0)),
        nn.Conv2d(inputs, filters, (1, width), stride=(1, 2)),
        nn.ReLU(),
    ]
