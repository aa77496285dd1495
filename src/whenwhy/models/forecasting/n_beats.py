"""Interpretable N-BEATS: a trend and a season, made of fixed curves (Oreshkin et al., 2020)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.blackbox.scores import Score
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError, listed
from whenwhy.explanations.forecasts.seasons import SeasonSummary, TrendAndSeason
from whenwhy.models.accounts import Account
from whenwhy.models.forecasting.base import Forecaster
from whenwhy.models.options import ranged

_LAYERS = 4
_THRIFT = 0.02


def powers(times: Tensor, degree: int) -> Tensor:
    return times ** torch.arange(degree + 1)[:, None]


def waves(times: Tensor, horizon: int) -> Tensor:
    """Cosines, then sines. None is constant, so the level cannot hide among them."""
    angles = 2 * torch.pi * torch.arange(1, (horizon + 1) // 2)[:, None] * times
    return torch.cat([angles.cos(), angles.sin()])


class Stack(nn.Module):
    """Blocks that share their weights. Each takes what it can account for off the window."""

    back: Tensor
    forth: Tensor

    def __init__(self, back: Tensor, forth: Tensor, width: int, blocks: int) -> None:
        super().__init__()
        self.blocks = blocks
        self.register_buffer("back", back, persistent=False)
        self.register_buffer("forth", forth, persistent=False)
        sizes = pairwise([back.shape[1], *[width] * _LAYERS])
        hidden = (part for size in sizes for part in (nn.Linear(*size), nn.ReLU()))
        self.block = nn.Sequential(*hidden, nn.Linear(width, 2 * len(back)))

    def forward(self, window: Tensor) -> tuple[Tensor, Tensor]:
        """What is left of the window, and the forecast's coefficients."""
        coefficients = []
        for _ in range(self.blocks):
            back, forth = self.block(window).chunk(2, dim=1)
            window = window - back @ self.back
            coefficients.append(forth)
        return window, torch.stack(coefficients).sum(dim=0)


class NBEATSCore(nn.Module):
    def __init__(self, model: "NBEATS", length: int, horizon: int) -> None:
        super().__init__()
        self.target = model.roles_.target
        past, future = torch.arange(-length, 0), torch.arange(horizon)
        curves = {
            "trend": (powers(past / length, model.degree), powers(future / horizon, model.degree)),
            "season": (waves(past / horizon, horizon), waves(future / horizon, horizon)),
        }
        self.stacks = nn.ModuleDict(
            {
                name: Stack(back, forth, model.width, model.blocks)
                for name, (back, forth) in curves.items()
                if len(back)  # a horizon of one or two steps holds no wave
            }
        )

    def forward(self, z: Tensor) -> Tensor:
        return torch.stack(list(self.parts(z)[0].values())).sum(dim=0)

    def parts(self, z: Tensor) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """Each stack's forecast, and its coefficients."""
        window, forecasts, coefficients = z[:, self.target], {}, {}
        for name, stack in self.stacks.items():
            window, coefficients[name] = stack(window)
            forecasts[name] = coefficients[name] @ stack.forth
        return forecasts, coefficients


@dataclass(eq=False, repr=False, kw_only=True)
class NBEATS(Forecaster):
    """Interpretable N-BEATS: a forecast from the target's own past, as a trend plus a season.

    Its account has `details["trend"]` and `details["season"]`, which add up to the forecast.
    Around any window the network is linear, so its map is each value's weight there times its
    distance from the training mean; `details["rest"]` is the bias. The season's periods are the
    horizon divided by 1, 2, 3 and so on, so choose a horizon that holds whole seasons.

    Paper: Oreshkin, 2020, N-BEATS. The authors' code was consulted, and not the paper itself.

    Differences: both stacks are 64 wide. No wave is constant, so the level counts as trend. A small
    penalty keeps trend and season from cancelling each other. The network corrects a linear
    forecast of the level.

    Args:
        blocks: in each stack. They share their weights.
        degree: of the trend's polynomial.
    """

    account_type = TrendAndSeason

    blocks: int = 3
    degree: int = ranged(2, 0)

    def _find_roles(self, data: Dataset) -> None:
        super()._find_roles(data)
        if self.roles_.target is None:
            raise WhenwhyError(
                f"NBEATS reads one channel. Name it with forecast=: {listed(data.channels)}."
            )

    def _linear_path(self, length: int, horizon: int) -> tuple[int, int]:
        return 1, 1  # a level, which counts as trend

    def _core(self, channels: int, length: int, horizon: int) -> nn.Module:
        return NBEATSCore(self, length, horizon)

    def _core_loss(self, z: Tensor, y: Tensor) -> Tensor:
        """A parabola can mimic a slow wave, so parts that move only to cancel are penalised."""
        parts = torch.stack(list(self.core.parts(z)[0].values()))
        movement = (parts - parts.mean(dim=2, keepdim=True)).norm(dim=2).sum(dim=0)
        return (
            (parts.sum(dim=0) - y).square() + _THRIFT * movement[:, None] ** 2 / y.shape[1]
        ).mean()

    @torch.no_grad()
    def _parts(self, data: Dataset) -> dict[str, np.ndarray]:
        """Each forecast's trend and season, and their coefficients, in the data's unit."""
        batches = []
        for _, z, start in self._batches(data):
            forecasts, coefficients = self.core.parts(z)
            trend, unit = self._unscaled(start + forecasts["trend"]), self._unit[0]
            polynomial = coefficients["trend"].numpy() * unit
            polynomial[:, 0] = trend[:, 0]
            batches.append(
                {
                    "trend": trend,
                    "season": forecasts.get("season", 0 * forecasts["trend"]).numpy() * unit,
                    "polynomial": polynomial,
                    "waves": coefficients.get("season", start[:, :0]).numpy() * unit,
                }
            )
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        with torch.inference_mode(False), torch.enable_grad():
            x = torch.tensor(decisions.data.X, dtype=torch.float32, requires_grad=True)
            (weights,) = torch.autograd.grad(score(self.module_(x)).sum(), x)
        maps = (weights * (x.detach() - self._layers.standardise.mean)).numpy()
        details = self._parts(decisions.data)
        details["rest"] = decisions.predicted - maps.sum(axis=(1, 2))
        accounts = []
        for case, step in enumerate(decisions.targets):
            own = {name: rows[case] for name, rows in details.items()}
            words = TrendAndSeason.words(own["trend"], own["season"], step)
            accounts.append(Account(maps[case], words, own | {"channel": self.roles_.target}))
        return accounts

    def _summarise(self, data: Dataset) -> SeasonSummary:
        parts = self._parts(data)
        return SeasonSummary.of(
            self.roles_.subject, parts["trend"], parts["season"], parts["waves"]
        )
