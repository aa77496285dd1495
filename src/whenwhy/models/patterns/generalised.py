"""Generalised shapelets (Kidger, 2020): paths of learned length, under a learned metric."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.data.series import resample
from whenwhy.explanations.wording import joined, number
from whenwhy.models.patterns.base import LONGEST, Training
from whenwhy.models.patterns.trained import Head, TrainedShapelets, typical_windows
from whenwhy.shapes.paths import nearest_paths
from whenwhy.shapes.strip import Strip

_MOST_KNOTS, _MOST_SHAPELETS = 64, 30
_START_SHARES = (0.15, 0.3, 0.5, 0.7, 0.9)
_FLOOR = 1e-5


@dataclass(eq=False, repr=False, kw_only=True)
class GeneralisedShapelets(TrainedShapelets):
    """Shapelets as paths of learned length, under learned weights for the channels.

    The logits are linear in the logarithms of the discrepancies. Gaps (NaN) are bridged by straight
    lines.

    Paper: Kidger, 2020 (GST), with the code in `patrick-kidger/generalised_shapelets`.

    Differences: it has the learned L2 discrepancy only, not log-signatures or cepstra. Its head
    reads standardised features.

    Args:
        per_class: shapelets for each class; by default 5, and 30 in all at most.
        pull: the weight of the regulariser, which draws each shapelet to some training series. 0
            turns it off.

    Attributes:
        lengths_: each shapelet's learned duration in steps, a real number.
        scales_: the learned weight of each channel, with a mean square of 1.
    """

    takes_gaps = True

    per_class: int | None = None
    pull: float = 0.003

    def _strip(self, X: Any) -> Strip:
        """Gaps are bridged by straight lines. A channel that is never seen lies at its mean."""
        strip = super()._strip(X)
        for case in np.unique(strip.owners[np.isnan(strip.values).any(axis=0)]):
            for x in strip[case]:
                seen = np.flatnonzero(~np.isnan(x))
                x[:] = np.interp(np.arange(len(x)), seen, x[seen]) if len(seen) else 0
        return strip

    def _train(self, training: Training, rng: np.random.Generator) -> Head:
        classes = training.classes
        count = self.per_class * classes if self.per_class else min(5 * classes, _MOST_SHAPELETS)
        steps = max(2, min(training.usual_length, LONGEST))
        shares = np.sort(np.resize(_START_SHARES, count))
        knots = [
            resample(window, min(steps, _MOST_KNOTS))
            for share, number in zip(*np.unique(shares, return_counts=True), strict=True)
            for window in typical_windows(
                training.strip, 1 + round(share * (steps - 1)), number, rng
            )
        ]
        bank = Paths(np.array(knots), shares, steps - 1)
        head = self._descend(bank, count, training)
        self.values_, self.lengths_, self.scales_ = bank.as_arrays()
        return head

    def _loss(self, features: Tensor, logits: Tensor, y: Tensor) -> Tensor:
        return super()._loss(features, logits, y) + self.pull * features.amin(dim=0).exp().sum()

    def _measure(self, strip: Strip) -> tuple[np.ndarray, np.ndarray]:
        paths = (self.values_, self.lengths_, self.scales_)
        squares, starts = nearest_paths(strip.values, strip.bounds, *paths)
        return np.log(np.sqrt(squares) + _FLOOR), starts

    def _shapes(self) -> list[np.ndarray]:
        fractions = np.linspace(0, 1, self.values_.shape[2])
        return [
            np.array([np.interp(np.arange(int(span) + 1), span * fractions, row) for row in knots])
            for knots, span in zip(self.values_, self.lengths_, strict=True)
        ]

    def _channel_shares(self) -> np.ndarray:
        squares = np.square(self.scales_, dtype=float)[:, None]
        return squares / squares.sum()

    def _remark(self) -> str:
        shortest, longest = number(self.lengths_.min()), number(self.lengths_.max())
        text = f"Their learned lengths run from {shortest} to {longest} steps."
        if len(self.scales_) == 1:
            return text
        heaviest = np.argsort(-self.scales_)[:3]
        weights = [f"{self.channels_[c]} ({number(self.scales_[c])})" for c in heaviest]
        return f"{text} The channels that weigh most are {joined(weights)}."


class Paths(nn.Module):
    """Series in; the logarithm of each one's discrepancy from each path out.

    Args:
        shares: of the `longest` span that each path starts with.
    """

    def __init__(self, knots: np.ndarray, shares: np.ndarray, longest: int) -> None:
        super().__init__()
        self.knots, self.longest = nn.Parameter(torch.tensor(knots, dtype=torch.float32)), longest
        self.span_logits = nn.Parameter(torch.tensor(shares, dtype=torch.float32).logit())
        self.log_scales = nn.Parameter(torch.zeros(knots.shape[1]))

    def spans(self) -> Tensor:
        return self.longest * self.span_logits.sigmoid()

    def scales(self) -> Tensor:
        """Of a fixed total, or the regulariser would simply shrink them all."""
        return (len(self.log_scales) * (2 * self.log_scales).softmax(dim=0)).sqrt()

    def as_arrays(self) -> tuple[np.ndarray, ...]:
        return tuple(part.detach().numpy() for part in (self.knots, self.spans(), self.scales()))

    def forward(self, x: Tensor) -> Tensor:
        # Only the best start has a gradient, so the search for it needs no backward pass.
        strip, spans, last = Strip.of(x.numpy()), self.spans(), x.shape[2] - 1
        starts = torch.tensor(nearest_paths(strip.values, strip.bounds, *self.as_arrays())[1])
        times = starts[..., None] + spans[:, None] * torch.linspace(0, 1, self.knots.shape[2])
        before = times.detach().long()
        low, high = (
            x.gather(2, steps.clamp(max=last).flatten(1)[:, None].expand(-1, x.shape[1], -1))
            for steps in (before, before + 1)
        )
        seen = torch.lerp(low, high, (times - before).flatten(1)[:, None])
        gaps = seen.unflatten(2, times.shape[1:]) - self.knots.transpose(0, 1)
        squares = (gaps.square().mean(dim=3) * self.scales().square()[:, None]).sum(dim=1) * spans
        return ((squares + _FLOOR**4).sqrt() + _FLOOR).log()
