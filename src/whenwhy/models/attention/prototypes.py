"""A network that decides by its distances to learned prototypes (Li et al., 2018), which a penalty
keeps apart (Gee et al., 2019)."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.prototypes import PrototypeAccount, Prototypes
from whenwhy.models.attention.base import AccountingNetwork, Reader
from whenwhy.models.layers import fcn_trunk
from whenwhy.models.options import ranged

_CODE = 32
_PROTOTYPES_A_CLASS = 3
_PULL = 0.05
_MOST_COARSE_STEPS = 64


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, None] - b).square().sum(dim=2)


def crowding(prototypes: Tensor) -> Tensor:
    """The diversity penalty. The paper's `1 / log D` has a pole at 1, so this takes `1 + D`."""
    apart = squared_distances(prototypes, prototypes)
    nearest = (apart + torch.diag(apart.new_full((len(apart),), math.inf))).amin(dim=1)
    return 1 / (torch.log1p(nearest.mean()) + 0.01)


class NearPrototypes(Reader):
    """The code is a mean over steps, so the logits can be shared out among the steps exactly."""

    def __init__(self, channels: int, length: int, width: int, count: int, outputs: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(fcn_trunk(channels + 1, width), nn.Conv1d(width, _CODE, 1))
        coarse = min(math.ceil(length / 2), _MOST_COARSE_STEPS)
        self.decoder = nn.Sequential(
            nn.Linear(_CODE, width * coarse),
            nn.ReLU(),
            nn.Unflatten(1, (width, coarse)),
            nn.Upsample(length, mode="linear"),
            nn.Conv1d(width, channels, 5, padding=2, padding_mode="replicate"),
        )
        self.prototypes = nn.Parameter(torch.randn(count, _CODE) / _CODE**0.5)
        self.head = nn.Linear(count, outputs)
        with torch.no_grad():  # the classes take turns, so that each starts with its own prototypes
            is_own = torch.arange(count) % outputs == torch.arange(outputs)[:, None]
            self.head.weight.copy_((1 / outputs - is_own.float()) * outputs / count)

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        # Without a clock, the mean over steps would forget when things happened.
        clock = torch.linspace(-2, 2, x.shape[-1], device=x.device).expand(len(x), 1, -1)
        steps = self.encoder(torch.cat([x, clock], dim=1))
        code = steps.mean(dim=2)
        distances = squared_distances(code, self.prototypes)
        return self.head(distances), steps, code, distances

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        _, steps, code, distances = self.read(x)
        weights, bias = asked @ self.head.weight, asked @ self.head.bias
        # Σ w |z - p|² = z · (z Σ w - 2 Σ w p) + Σ w |p|²
        direction = code * weights.sum(dim=1, keepdim=True) - 2 * weights @ self.prototypes
        return {
            "values": direction[:, None] @ steps / x.shape[-1],
            "rest": bias + weights @ self.prototypes.square().sum(dim=1),
            "distances": distances,
            "terms": weights * distances,
            "bias": bias,
        }


@dataclass(eq=False, repr=False, kw_only=True)
class PrototypeNetwork(AccountingNetwork):
    """A network whose logits are linear in a series' squared distances to learned prototypes.

    `details` has those `"distances"`, and the `"terms"` that with the `"bias"` add up to the score.
    Where cases differ in phase, a decoded prototype is a blur: read its nearest case.

    Paper: Gee et al., 2019, which adds a diversity penalty to Li et al., 2018. The paper itself
    could not be consulted; ours follows its abstract and a third-party implementation of the
    losses.

    Differences: it reads series, not pictures of them. The penalty is `1 / (log(1 + D) + 0.01)`,
    which has no pole.

    Args:
        prototypes: how many; by default three for each class.
        diversity: the weight of the penalty on prototypes that lie close together.
    """

    account_is_signed = True
    account_type = PrototypeAccount

    prototypes: int | None = ranged(None, 2)
    diversity: float = 1.0

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        count = self.prototypes or _PROTOTYPES_A_CLASS * outputs
        return NearPrototypes(channels, length, self.width, count, outputs)

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        reader, x = self.module_.reader, self.module_.standardise(x)
        logits, _, code, distances = reader.read(x)
        redrawn = reader.decoder(code)
        redrawing = F.mse_loss(redrawn, F.interpolate(x, redrawn.shape[-1], mode="linear"))
        pull = distances.amin(dim=0).mean() + distances.amin(dim=1).mean()
        penalties = redrawing + _PULL * pull + self.diversity * crowding(reader.prototypes)
        return self._misfit(logits, y).mean() + penalties

    def _steps_to_train_on(self) -> float:
        return 1.5e6 * (32 / self.width)

    def _summarise(self, data: Dataset) -> Prototypes:
        reader, scale = self.module_.reader, self.module_.standardise
        with torch.no_grad():
            decoded = reader.decoder(reader.prototypes) * scale.deviation + scale.mean
            nearness = reader.head.weight.mean(dim=0) - reader.head.weight
        findings = self._findings(data, np.zeros((len(data), len(self.classes_))))
        distances = np.array([found["distances"] for found in findings])
        return Prototypes(
            decoded=decoded.cpu().numpy(),
            nearest=data[distances.argmin(axis=0)],
            classes=self.classes_,
            weights=nearness.T.cpu().numpy(),
            counts=np.bincount(distances.argmin(axis=1), minlength=len(decoded)),
        )

    def account_for(self, context: Context, decisions: Decisions) -> Attribution:
        account: Any = super().account_for(context, decisions)
        return replace(account, prototypes=self.summary_)
