"""Inverse optimisation: with the weights frozen, search for an input that gives an output."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.gradients import gradient
from whenwhy.blackbox.network import to_numpy
from whenwhy.blackbox.optimiser import adam, minimise, momentum
from whenwhy.blackbox.tap import Tap
from whenwhy.context import Context
from whenwhy.data.channels import channel_positions
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.series import channel_moments
from whenwhy.errors import WhenwhyError, check_choice, check_count, check_number
from whenwhy.explanations.inversion import Inversion
from whenwhy.explanations.wording import class_name, number

_NOISE = 0.25
# Past this lead in logits the class is certain, and the series is left alone.
_ENOUGH_LEAD = 4.0


def invert(
    tap: Tap,
    context: Context,
    wanted: Any,
    *,
    seed: int,
    filter: int | None = None,
    output: int = 0,
    start: Any = None,
    channels: Sequence[str | int] | None = None,
    steps: int = 300,
    rate: float = 0.02,
    optimiser: str = "adam",
) -> Inversion:
    """Steps are in each channel's standard deviations, and values stay in the background's range.

    Args:
        output: which of a regressor's outputs is to equal `wanted`.
        start: one series; by default faint noise.
        channels: those that may change; by default all.
        optimiser: "adam", or plain "descent" as in the paper.
    """
    check_count("steps", steps)
    check_number("rate", rate)
    check_choice("optimiser", optimiser, ["adam", "descent"])
    if (wanted is None) == (filter is None):
        raise WhenwhyError("Give either the wanted class or value, or filter=.")
    background, box, network = context.ordinary, context.box, tap.network
    assert background is not None
    mean, deviation = channel_moments(background.X)
    if start is None:
        noise = np.random.default_rng(seed).normal(0, _NOISE, background.X[0].shape)
        start = _like(background, mean + deviation * noise)
    start = as_dataset(start)
    if len(start) != 1:
        raise WhenwhyError(f"start= holds {len(start)} series. Give one.")
    target = output if box.classes is None else wanted
    goal, misfit = _aim(tap, context, start, target, wanted, filter)
    x, unit = network.tensor(start.X), network.tensor(deviation * _movable(start, channels))
    values = np.concatenate([*background.X, *start.X], axis=1)
    low, high = (network.tensor(end(values, axis=1, keepdims=True)) for end in (np.min, np.max))
    losses: list[float] = []

    def moved(change: Tensor) -> Tensor:
        return (x + unit * change).clamp(low, high)

    def loss(point: Sequence[Tensor], _: float) -> Tensor:
        value = misfit(moved(point[0]))
        losses.append(value.item())
        return value

    with box.further.of(start), network.differentiating():
        stepper = adam(rate) if optimiser == "adam" else momentum(rate, 0)
        end = moved(minimise(loss, [torch.zeros_like(x)], stepper, steps)[0]).detach()
    ends = start[[0, 0]].but(X=to_numpy(torch.cat([x, end])), ids=np.array(["start", "result"]))
    decided = context.decide(ends, target)
    with box.further.of(start), network.differentiating():
        both = network.tensor(ends.X).requires_grad_()
        score = context.score(decided, box.default_score)
        read = score(network.forward(both).reshape(2, -1)) if filter is None else misfit(both)
        saliency = to_numpy(gradient(read.sum(), [both])[0].abs())
    predictions = decided.predicted if box.classes is None else box.classes[decided.predicted]
    return Inversion(goal, ends, predictions, saliency, np.array(losses), box.classes is None)


def _aim(
    tap: Tap, context: Context, start: Dataset, target: Any, wanted: Any, filter: int | None
) -> tuple[str, Callable[[Tensor], Tensor]]:
    """The goal in words, and the loss."""
    box, decided = context.box, context.decide(start, target)
    if filter is not None:
        return f"a high response of filter {filter}", lambda x: -tap.read(x)[:, filter].mean(dim=1)
    score = context.score(decided, "value" if box.classes is None else "margin")

    def scored(x: Tensor) -> Tensor:
        return tap.network.forward(x).reshape(1, -1)

    if box.classes is None:
        check_number("wanted", wanted, -np.inf)
        return (
            f"a prediction of {number(wanted)}",
            lambda x: (score(scored(x)) - wanted).square() / 2,
        )

    def surprise(x: Tensor) -> Tensor:
        logits, own = score.link(scored(x))[0], int(decided.targets[0])
        logits = torch.cat([0 * logits, logits]) if len(logits) == 1 else logits
        lead = logits[own] - torch.cat([logits[:own], logits[own + 1 :]]).logsumexp(0)
        return torch.relu(_ENOUGH_LEAD - lead)

    return class_name(box.classes[decided.targets[0]]), surprise


def _like(background: Dataset, x: np.ndarray) -> Dataset:
    return background[0].but(X=x[None], y=None, marks=None, filled=None)


def _movable(data: Dataset, channels: Sequence[str | int] | None) -> np.ndarray:
    movable = np.full((data.n_channels, 1), channels is None)
    movable[channel_positions([] if channels is None else channels, data)] = True
    return movable
