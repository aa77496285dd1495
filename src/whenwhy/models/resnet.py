"""The residual network (Wang, Yan and Oates, 2017)."""

from dataclasses import dataclass

from torch import nn

from whenwhy.models.estimator import NetworkClassifier
from whenwhy.models.layers import MeanOverTime, Residual, convolution_block


@dataclass(eq=False, repr=False, kw_only=True)
class ResNet(NetworkClassifier):
    """Three residual blocks of convolutions, and a head on their mean over time.

    It takes series of any length.

    Paper: Wang, Yan and Oates, 2017. The paper itself could not be consulted; ours follows the
    `hfawaz/dl-4-tsc` code.

    Differences: it trains with Adam on a warm-up and cosine schedule, for 8 to 200 epochs where the
    paper takes 1,500. Where one class has over 75% of the cases, batches are topped up with the
    others, and the loss allows for that.

    Args:
        width: the filters of the first block. The other two have twice as many.
    """

    tops_up = True

    width: int = 64

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        narrow, wide = self.width, 2 * self.width
        trunk = nn.Sequential(_block(channels, narrow), _block(narrow, wide), _block(wide, wide))
        return {"trunk": trunk, "pool": MeanOverTime(), "head": nn.Linear(wide, outputs)}

    def _steps_to_train_on(self) -> float:
        return 0.9e6 * (64 / self.width) ** 1.5


def _block(inputs: int, filters: int) -> Residual:
    main = nn.Sequential(
        convolution_block(inputs, filters, 8),
        convolution_block(filters, filters, 5),
        convolution_block(filters, filters, 3, relu=False),
    )
    if inputs == filters:
        return Residual(main, nn.BatchNorm1d(filters))
    return Residual(main, convolution_block(inputs, filters, 1, relu=False))
