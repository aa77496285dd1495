"""Feature sensitivity (Hartl et al., 2020): how far a channel could move the decision."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import resample
from whenwhy.errors import WhenwhyError, check_choice
from whenwhy.progress import progress_bar
from whenwhy.trust.batches import edited
from whenwhy.trust.probe import Probe
from whenwhy.trust.spread import reduce

QUANTILES = 10


@dataclass(frozen=True)
class Feature:
    """A channel; or, with that cut into equal `pieces`, one of them."""

    channel: int
    piece: int = 0
    pieces: int = 1

    def cells(self, length: int) -> tuple[int, slice]:
        start, stop = (length * edge // self.pieces for edge in (self.piece, self.piece + 1))
        return self.channel, slice(start, stop)


def feature_sensitivity(
    model: Any,
    X: Any,
    *,
    background: Any,
    per_step: bool = False,
    target: Any = None,
    progress: bool | None = None,
) -> np.ndarray:
    """`(channels,)`, or `(channels, time)` with `per_step`.

    The channel is set to each of ten equally likely values of the background. For a classifier,
    the result is the mutual information between that value and the class, in bits. For a regressor
    it is the standard deviation of the prediction. Both are averaged over `X`.
    """
    check_choice("per_step", per_step, [True, False])
    probe = Probe(model, X, background, target=target)
    data, channels = probe.data, probe.data.n_channels
    if per_step and len(set(data.lengths)) > 1:
        raise WhenwhyError("per_step=True needs series of one length. Leave it out.")
    found = np.empty((channels, data.lengths[0] if per_step else 1))
    with progress_bar(found.size, "sensitivity", "feature", progress) as bar:
        for channel, row in enumerate(found):
            levels = quantiles(probe, channel)
            for step in range(len(row)):
                row[step] = sensitivity(probe, data, Feature(channel, step, len(row)), levels)
                bar.update()
    return found if per_step else found[:, 0]


def quantiles(probe: Probe, channel: int) -> np.ndarray:
    values = np.concatenate([x[channel] for x in probe.ordinary.X])
    values = values[~np.isnan(values)]
    shares = (np.arange(QUANTILES) + 0.5) / QUANTILES
    return np.quantile(values, shares) if len(values) else np.zeros(QUANTILES)


def sensitivity(probe: Probe, data: Dataset, feature: Feature, levels: np.ndarray) -> float:
    def set_to(level: float) -> Dataset:
        def edit(_: np.ndarray, batch: np.ndarray) -> np.ndarray:
            batch = batch.copy()
            batch[:, *feature.cells(batch.shape[-1])] = level
            return batch

        return edited(data, edit)

    answers = [probe.answers(set_to(level)).values for level in levels]
    # A bare function may name a class only part of the way through.
    width = answers[-1].shape[1]
    stack = np.stack([np.pad(values, [(0, 0), (0, width - values.shape[1])]) for values in answers])
    spread = reduce(stack, probe.is_classifier).epistemic
    return float(np.mean(spread / math.log(2) if probe.is_classifier else np.sqrt(spread)))


def redrawn(
    probe: Probe, data: Dataset, features: list[Feature], rng: np.random.Generator
) -> Dataset:
    """Each series with these features taken from a random ordinary one."""
    donors = rng.integers(len(probe.ordinary), size=len(data))

    def edit(cases: np.ndarray, batch: np.ndarray) -> np.ndarray:
        batch, length = batch.copy(), batch.shape[-1]
        for x, donor in zip(batch, donors[cases], strict=True):
            for channel, steps in (feature.cells(length) for feature in features):
                x[channel, steps] = resample(probe.ordinary.X[donor][channel], length)[steps]
        return batch

    return edited(data, edit)
