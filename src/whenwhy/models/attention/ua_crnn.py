"""eUA-CRNN (Tan et al., 2021): gaps are filled by a Gaussian process, and the network is told how
far to trust each value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.blackbox.scores import Score
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.gappy_account import GappyAccount
from whenwhy.explanations.wording import joined, percent
from whenwhy.models.accounts import Account
from whenwhy.models.attention.base import AccountingNetwork, Findings, Reader, last_seen, real_steps
from whenwhy.models.blocks import AdditiveAttention

_SMOOTHING = (3, 5, 9)
_BANDS = len(_SMOOTHING) + 1
# Months differ in length by this share, and still count as even steps.
_UNEVEN = 0.11
_LENGTH_SCALES = np.geomspace(0.3, 1000, 36)


class GaussianProcess(nn.Module):
    """The posterior mean and deviation of standardised series, with kernel `exp(-|d| / scale)`.

    That process is Markov: only the known value on either side counts, so the cost is linear.
    """

    scale: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(channels, 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        before, since = last_seen(x)
        after, until = (part.flip(-1) for part in last_seen(x.flip(-1)))
        # At a known value the two sides coincide, and one of them is enough.
        a, b = torch.exp(-since / self.scale), torch.exp(-until / self.scale) * x.isnan()
        shared = 1 - (a * b) ** 2
        mean = (a * (1 - b**2) * before + b * (1 - a**2) * after) / shared
        return mean, torch.sqrt((1 - a**2) * (1 - b**2) / shared)


def likeliest_scale(series: list[np.ndarray]) -> float:
    """The length scale under which each known value best follows from the one before."""
    known = [np.flatnonzero(~np.isnan(x)) for x in series]
    pairs = [(np.diff(t), x[t[:-1]], x[t[1:]]) for x, t in zip(series, known, strict=True)]
    gap, before, value = map(np.concatenate, zip(*pairs, strict=True))

    def surprise(scale: float) -> float:
        kept = np.exp(-gap / scale)
        return float(np.sum(np.log(1 - kept**2) + (value - kept * before) ** 2 / (1 - kept**2)))

    # Of equals the longest wins: what is measured once in a case, such as age, holds throughout.
    return min(_LENGTH_SCALES[::-1], key=surprise)


def bands(x: Tensor, real: Tensor) -> Tensor:
    """`(cases, bands, channels, steps)`, from the fastest to the slowest. They add up to `x`."""
    real = real[:, None].to(x.dtype)

    def smoothed(width: int) -> Tensor:
        total, count = (F.avg_pool1d(part, width, 1, width // 2) for part in (x * real, real))
        return total / count.clamp(min=1 / width)

    levels = torch.stack([x, *map(smoothed, _SMOOTHING), torch.zeros_like(x)], dim=1)
    return (levels[:, :-1] - levels[:, 1:]) * real[:, None]


class UncertaintyAware(Reader):
    def __init__(self, channels: int, width: int, units: int, outputs: int) -> None:
        super().__init__()
        self.process = GaussianProcess(channels)
        self.opening = nn.Parameter(torch.ones(_BANDS, channels, 1))
        self.caution = nn.Parameter(torch.ones(_BANDS, channels, 1))
        self.convolve = nn.Conv1d(_BANDS * channels, width, 3, padding=1)
        self.gru = nn.GRU(width, units, batch_first=True)
        self.attend = AdditiveAttention(units + channels)
        self.head = nn.Linear(units + channels, outputs)

    def gates(self, deviation: Tensor) -> Tensor:
        return torch.sigmoid(self.opening - F.softplus(self.caution) * deviation[:, None])

    def read(self, x: Tensor, *further: Tensor) -> tuple[Tensor, ...]:
        real, (mean, deviation) = real_steps(x), self.process(x)
        gated = self.gates(deviation) * bands(mean, real)
        states = self.gru(torch.relu(self.convolve(gated.flatten(1, 2))).transpose(1, 2))[0]
        context, weights = self.attend(torch.cat([states, deviation.mT], dim=2), real=real)
        return self.head(context), weights, mean, deviation

    def account(self, asked: Tensor, x: Tensor, *further: Tensor) -> dict[str, Tensor]:
        _, weights, mean, deviation = self.read(x)
        real = real_steps(x).to(x.dtype)
        return {
            "values": weights[:, None],
            "gates": torch.einsum("nbct,nt->nbc", self.gates(deviation), F.normalize(real, p=1)),
            "mean": mean,
            "deviation": deviation,
        }


@dataclass(eq=False, repr=False, kw_only=True)
class UACRNN(AccountingNetwork):
    """A recurrent network that fills gaps by a Gaussian process, and heeds the process's doubt.

    It is for channels that are measured at different times, on a grid of even steps with NaN
    between. The account is the attention over time. `details` has the process's `"mean"` and
    `"deviation"` in the data's units, and the mean opening of the `"gates"` by band and channel.

    Paper: Tan et al., 2021 (eUA-CRNN). The paper itself could not be consulted; ours follows its
    abstract, and all formulas and sizes are ours.

    Differences: the kernel is exponential, so the cost is linear in the length; each channel's
    length scale is its likeliest. The bands are differences of moving means of 3, 5 and 9 steps.

    Args:
        units: of the GRU.
    """

    account_type = GappyAccount
    takes_gaps = True

    units: int = 64

    def _reader(self, channels: int, length: int, outputs: int) -> Reader:
        return UncertaintyAware(channels, self.width, self.units, outputs)

    def _start(self, data: Dataset, outputs: int) -> None:
        self.spacing_ = _spacing(data)
        super()._start(data, outputs)
        mean, deviation = self._moments()
        for channel, scale in enumerate(self.module_.reader.process.scale):
            series = [(x[channel] - mean[channel]) / deviation[channel] for x in data.X]
            scale.fill_(likeliest_scale(series))

    def _moments(self) -> list[np.ndarray]:
        return [part.cpu().numpy() for part in self.module_.standardise.buffers()]

    def _accepted(self, X: Any) -> Dataset:
        data = super()._accepted(X)
        spacing = _spacing(data)
        if spacing and self.spacing_ and not np.isclose(spacing, self.spacing_, rtol=_UNEVEN):
            raise WhenwhyError(
                f"The steps of X are {spacing / self.spacing_:.3g} times as long as in training. "
                "Load both with the same every= (--every)."
            )
        return data

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        accounts, (mean, deviation) = super()._accounts(decisions, score), self._moments()
        for found in (account.details for account in accounts):
            found["mean"] = found["mean"] * deviation + mean
            found["deviation"] = found["deviation"] * deviation
        return accounts

    def _steps_to_train_on(self) -> float:
        return 2e6 / self.sizes_[0]

    def _remark(self, details: Findings) -> str:
        openings = [percent(band.mean()) for band in np.mean(details["gates"], axis=0)]
        return f"From the fastest band to the slowest, the gates let through {joined(openings)}."


def _spacing(data: Dataset) -> float | None:
    """The time from one step to the next, where the data has times."""
    if data.times is None or data.lengths.max() < 2:
        return None
    gaps = np.concatenate([np.diff(times) for times in data.times])
    gaps = gaps / np.timedelta64(1, "s") if gaps.dtype.kind == "m" else gaps
    if not np.allclose(gaps, np.median(gaps), rtol=_UNEVEN, atol=0):
        raise WhenwhyError(
            "UACRNN measures gaps in steps, and these steps differ in length. Load the data with "
            'every= (--every), such as every="1h": times without a value stay missing.'
        )
    return float(np.median(gaps))
