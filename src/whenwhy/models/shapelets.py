"""Shapelets as parameters, to be trained by gradient (Grabocka, 2014)."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from whenwhy.shapes.soft_match import soft_matches
from whenwhy.shapes.strip import Strip


class Shapelets(nn.Module):
    """Series in; each one's misfit to each shapelet out, as in `shapes.soft_match`.

    Gradients reach the shapelets, not the series.

    Args:
        starts: the `(channels, length)` values that each shapelet begins from.
        sharpness: if given, the minimum is soft, so that near matches are trained too.
    """

    def __init__(
        self, starts: Iterable[np.ndarray], sharpness: float | None = None, by_product: bool = False
    ) -> None:
        super().__init__()
        rows = [torch.tensor(start.T, dtype=torch.float32) for start in starts]
        self.values = nn.Parameter(pad_sequence(rows, batch_first=True).mT.contiguous())
        self.lengths = np.array([len(row) for row in rows])
        self.sharpness, self.by_product = sharpness, by_product

    def as_arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The values and lengths, as the kernels take them."""
        return self.values.detach().numpy(), self.lengths

    def forward(self, x: Tensor) -> Tensor:
        return self.along(Strip.of(x.numpy()))

    def along(self, strip: Strip) -> Tensor:
        misfits, _, slopes = soft_matches(
            strip, *self.as_arrays(), self.sharpness, by_product=self.by_product, with_slopes=True
        )
        # Zero in value, this hands the kernel's slopes to autograd.
        nudges = (self.values - self.values.detach()) * torch.from_numpy(slopes)
        return torch.from_numpy(misfits) + nudges.sum(dim=(2, 3))
