"""The dense baseline (Wang, Yan and Oates, 2017)."""

from dataclasses import dataclass

from torch import nn

from whenwhy.models.estimator import NetworkClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class MLP(NetworkClassifier):
    """Three dense layers on the flattened series, with dropout before each.

    It takes series of one length, and has no feature map along time, so `cam` does not apply.

    Paper: Wang, Yan and Oates, 2017. The paper itself could not be consulted; ours follows the
    `hfawaz/dl-4-tsc` code.

    Differences: it trains with Adam on a warm-up and cosine schedule, for 8 to 200 epochs where the
    paper takes 5,000 with Adadelta.

    Args:
        width: the units of each layer.
        learning_rate: Adam's, at its peak.
    """

    takes_any_length = False

    width: int = 500
    learning_rate: float = 0.001

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        trunk = nn.Sequential(nn.Flatten())
        for inputs, dropout in ((channels * length, 0.1), (self.width, 0.2), (self.width, 0.2)):
            trunk.extend([nn.Dropout(dropout), nn.Linear(inputs, self.width), nn.ReLU()])
        return {"trunk": trunk, "dropout": nn.Dropout(0.3), "head": nn.Linear(self.width, outputs)}

    def _steps_to_train_on(self) -> float:
        return 3e7
