"""A variational autoencoder: a few numbers for each series, and a series for any such numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.data.series import Cases, aligned, channel_moments, lengths_of
from whenwhy.models.training import Lesson, load_weights, seeded, train, weights_of
from whenwhy.storage import Storable

_FILTERS, _HIDDEN, _KERNEL = 16, 64, 5
_MOST_COARSE_STEPS = 48
_BATCH, _UPDATES, _CELLS_TO_TRAIN_ON = 32, 1000, 4e7
# A smaller series has its error counted as if it had this many values.
_FEWEST_CELLS = 100
_CELLS_AT_ONCE = 2**16


class _Network(nn.Module):
    """Convolutions halve the length until it is short, and the decoder mirrors them."""

    def __init__(self, channels: int, length: int, latent: int) -> None:
        super().__init__()
        lengths, filters = [length, -(-length // 2)], max(_FILTERS, 2 * channels)
        while lengths[-1] > _MOST_COARSE_STEPS:
            lengths.append(-(-lengths[-1] // 2))
        widths = [channels] + [filters] * (len(lengths) - 1)
        down: list[nn.Module] = []
        up: list[nn.Module] = []
        for steps, width in zip(lengths[:-1], widths[:-1], strict=True):
            down += [nn.Conv1d(width, filters, _KERNEL, 2, _KERNEL // 2), nn.SiLU()]
            stretch = nn.Upsample(steps, mode="linear")
            up[:0] = [nn.SiLU(), stretch, nn.Conv1d(filters, width, _KERNEL, 1, _KERNEL // 2)]
        coarse = filters * lengths[-1]
        self.encoder = nn.Sequential(*down, nn.Flatten(), *_dense(coarse, 2 * latent))
        self.decoder = nn.Sequential(*_dense(latent, coarse), nn.Unflatten(1, (filters, -1)), *up)

    def loss(self, x: Tensor, _: Tensor) -> Tensor:
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        z = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        # Summed, since against a mean error the divergence wins and the codes say nothing.
        error = (self.decoder(z) - x).square().sum() * max(1, _FEWEST_CELLS / x[0].numel())
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
        return (error + divergence) / x.numel()


def _dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, outputs)]


@dataclass(frozen=True, eq=False, repr=False)
class Autoencoder(Storable):
    """It works in the data's own units, on series stretched to `length` steps."""

    length: int
    latent: int
    mean: np.ndarray
    deviation: np.ndarray
    weights: dict[str, np.ndarray]

    @classmethod
    def trained_on(
        cls, X: Cases, *, latent: int | None, epochs: int | None, seed: int, progress: bool | None
    ) -> Self:
        """`latent` and `epochs` follow the data unless they are given."""
        length = int(np.median(lengths_of(X)))
        # Only what varies is learned, or series that look much alike would all share one code.
        series = aligned(X, length)
        mean = series.mean(axis=0, dtype=np.float64)
        deviation = channel_moments(series - mean)[1]
        series = ((series - mean) / np.where(deviation > 0, deviation, 1)).astype(np.float32)
        latent = latent or _latent_size(series)
        affordable = min(_UPDATES / np.ceil(len(X) / _BATCH), _CELLS_TO_TRAIN_ON / series.size)
        with seeded(seed):
            network = _Network(len(mean), length, latent)
            train(
                network,
                [Lesson(series, np.zeros(len(X)), network.loss)],
                epochs=epochs or int(np.ceil(affordable)),
                batch_size=_BATCH,
                learning_rate=0.005,
                seed=seed,
                label="Training the autoencoder",
                progress=progress,
            )
        return cls(length, latent, mean, deviation, weights_of(network))

    @cached_property
    def _network(self) -> _Network:
        with seeded(0):
            network = _Network(len(self.mean), self.length, self.latent)
            load_weights(network, self.weights)
        return network.eval().requires_grad_(False)

    def encode(self, X: Cases) -> np.ndarray:
        """The mean of each series' posterior."""
        scale = np.where(self.deviation > 0, self.deviation, 1)
        standard = (aligned(X, self.length) - self.mean) / scale
        return self._run(self._network.encoder, standard)[:, : self.latent].astype(np.float64)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return self._run(self._network.decoder, codes) * self.deviation + self.mean

    def _run(self, half: nn.Module, inputs: np.ndarray) -> np.ndarray:
        batches = torch.tensor(inputs, dtype=torch.float32).split(_CELLS_AT_ONCE // self.length + 1)
        return torch.cat([half(batch) for batch in batches]).numpy()


def _latent_size(series: np.ndarray) -> int:
    """Two numbers where two principal components hold half the variance; otherwise three.

    Each further number brings counterexemplars nearer, but makes short rules less faithful.
    """
    rows = torch.from_numpy(series).flatten(1)
    with seeded(0):  # only the leading ones, since all would take time quadratic in the cases
        leading = torch.svd_lowrank(rows, q=min(8, *rows.shape))[1][:2]
    return 2 if 2 * leading.square().sum() >= rows.square().sum() else 3
