"""The fully convolutional network (Wang, Yan and Oates, 2017)."""

from dataclasses import dataclass

from torch import nn

from whenwhy.models.estimator import NetworkClassifier, NetworkEstimator, NetworkRegressor
from whenwhy.models.layers import MeanOverTime, fcn_trunk


def affordable_steps(width: int) -> float:
    """How many time steps a trunk of this width learns from in about half a minute."""
    return 1.6e6 * (128 / width) ** 1.5


@dataclass(eq=False, repr=False, kw_only=True)
class FCNBase(NetworkEstimator):
    """Three convolutions, and a linear head on their mean over time.

    Args:
        width: the filters of the first and last convolution. The middle one has twice as many.
    """

    width: int = 128

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        return {
            "trunk": fcn_trunk(channels, self.width),
            "pool": MeanOverTime(),
            "head": nn.Linear(self.width, outputs),
        }

    def _steps_to_train_on(self) -> float:
        return affordable_steps(self.width)


class FCN(NetworkClassifier, FCNBase):
    """The fully convolutional network: three convolutions, and a head on their mean over time.

    It takes series of any length.

    Paper: Wang, Yan and Oates, 2017. The paper itself could not be consulted; ours follows the
    `hfawaz/dl-4-tsc` code.

    Differences: it trains with Adam on a warm-up and cosine schedule, for 8 to 200 epochs where the
    paper takes 2,000. Where one class has over 75% of the cases, batches are topped up with the
    others, and the loss allows for that.
    """

    tops_up = True


class FCNRegressor(NetworkRegressor, FCNBase):
    """The FCN with a numeric output, or several.

    It takes series of any length.

    Paper: Wang, Yan and Oates, 2017. The paper itself could not be consulted; ours follows the
    `hfawaz/dl-4-tsc` code.

    Differences: the paper's network is a classifier. Ours has a linear output, and is trained by
    the squared error of standardised targets.
    """
