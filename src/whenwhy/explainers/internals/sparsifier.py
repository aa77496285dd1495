"""TSInsight's autoencoder, and the part of its loss that needs no model."""

from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.data.series import Cases, equal_length_batches
from whenwhy.models.layers import Standardise, set_scale
from whenwhy.models.training import load_weights, seeded

_FILTERS, _KERNEL = 24, 7
# A penalty on size brings values near zero, never to it. Those this near, in deviations, are cut.
_CUT = 0.1
_CELLS_AT_ONCE = 2**14


class Sparsifier(nn.Module):
    """For standardised series of any length, so a suppressed value is its channel's mean."""

    def __init__(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        super().__init__()
        channels, filters = len(mean), max(_FILTERS, 4 * len(mean))
        self.standardised = Standardise(channels)
        set_scale(self.standardised, mean, deviation)
        self.encoder = nn.Sequential(
            *(_convolution(channels, filters), nn.ReLU()),
            *(_convolution(filters, filters, stride=2), nn.ReLU()),
        )
        self.decoder = nn.Sequential(
            _convolution(filters, filters), nn.ReLU(), _convolution(filters, channels)
        )

    @classmethod
    def of(cls, weights: dict[str, np.ndarray]) -> Self:
        with seeded(0):
            sparsifier = cls(weights["standardised.mean"], weights["standardised.deviation"])
        load_weights(sparsifier, weights)
        return sparsifier

    def forward(self, z: Tensor) -> Tensor:
        return self.decoder(F.interpolate(self.encoder(z), z.shape[-1], mode="linear"))

    def restored(self, kept: Tensor) -> Tensor:
        """In the data's own units. Gradients pass the cut, so that a value can come back."""
        cut = F.hardshrink(kept, _CUT).detach() + (kept - kept.detach())
        return self.standardised.mean + self.standardised.deviation * cut

    def sift(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The size of what is kept, in deviations; and the series that are left."""
        with torch.no_grad():
            kept = self(self.standardised(torch.tensor(np.ascontiguousarray(X))).float())
            left = self.restored(kept).numpy().astype(X.dtype)
            return F.hardshrink(kept, _CUT).abs().numpy(), left

    def sift_each(self, X: Cases) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The same for series of any lengths."""
        found: dict[int, tuple[np.ndarray, ...]] = {}
        for cases, batch in equal_length_batches(X, _CELLS_AT_ONCE):
            found |= zip(cases, zip(*self.sift(batch), strict=True), strict=True)
        return [found[i][0] for i in range(len(X))], [found[i][1] for i in range(len(X))]


def _convolution(inputs: int, filters: int, stride: int = 1) -> nn.Module:
    return nn.Conv1d(inputs, filters, _KERNEL, stride, _KERNEL // 2)


def penalty(z: Tensor, kept: Tensor, gamma: float, beta: float, saliency: Tensor | None) -> Tensor:
    """Alone, and weighted evenly, it is least for `z` soft-thresholded at `beta / (2 * gamma)`."""
    error, size = gamma * (z - kept).square(), beta * kept.abs()
    return (error + size if saliency is None else torch.lerp(size, error, saliency)).mean()
