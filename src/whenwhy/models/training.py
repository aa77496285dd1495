"""The one training loop, and its trained weights as arrays that can be saved."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from whenwhy.blackbox.devices import placed, seeded_on
from whenwhy.data.series import Cases, aligned, lengths_of, take
from whenwhy.errors import WhenwhyError
from whenwhy.progress import heartbeat, progress_bar

_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Lesson:
    """Series, their targets, and `loss(x, y, *further)` for a batch of them.

    Attributes:
        harden: `harden(x, y, share of the training done)` gives a harder batch to learn from.
        further: what else the loss takes, each with a row for each case.
        pads: whether shorter series end in NaN. Otherwise they are stretched, so that batch norm
            sees only real values.
        top_up: `top_up(cases, rng)` gives a batch's cases with more added.
    """

    X: Cases
    y: np.ndarray
    loss: Callable[..., Tensor]
    harden: Callable[[Tensor, Tensor, float], tuple[Tensor, Tensor]] | None = None
    further: Sequence[np.ndarray] = ()
    pads: bool = False
    top_up: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Repeatable weights and dropout, with the caller's random state and grad mode left alone."""
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        yield


def train(
    module: nn.Module,
    lessons: Sequence[Lesson],
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    label: str = "",
    progress: bool | None = False,
    device: str | None = None,
) -> list[float]:
    """Adam, warmed up and then cooled along a cosine. Returns each epoch's mean loss."""
    rng = np.random.default_rng(seed)
    history = []
    module.train()
    for part in module.modules():  # a frozen batch norm keeps its statistics too
        own = list(part.parameters(recurse=False))
        part.training = not own or any(weight.requires_grad for weight in own)
    with (
        placed(module, device) as where,
        seeded_on(where, seed),
        progress_bar(epochs, label, "epoch", progress) as bar,
    ):
        weights = [weight for weight in module.parameters() if weight.requires_grad]
        optimiser = torch.optim.Adam(weights, learning_rate, fused=True)
        for epoch in range(epochs):
            batches = [
                (lesson, i) for lesson in lessons for i in _batches(lesson.X, batch_size, rng)
            ]
            total = 0.0
            for step, turn in enumerate(rng.permutation(len(batches))):
                lesson, cases = batches[turn]
                done = (epoch + (step + 0.5) / len(batches)) / epochs
                optimiser.param_groups[0]["lr"] = learning_rate * _schedule(done)
                optimiser.zero_grad()
                cases = lesson.top_up(cases, rng) if lesson.top_up else cases
                x = _stacked(take(lesson.X, cases), lesson.pads).to(where)
                y, *further = (
                    torch.tensor(rows[cases], device=where) for rows in (lesson.y, *lesson.further)
                )
                x, y = lesson.harden(x, y, done) if lesson.harden else (x, y)
                loss = lesson.loss(x, y, *further)
                loss.backward()
                optimiser.step()
                total += loss.item()
                heartbeat()
            if not math.isfinite(total):
                raise WhenwhyError("Training diverged. Lower learning_rate=.")
            history.append(total / len(batches))
            bar.set_postfix(loss=f"{history[-1]:.3f}", refresh=False)
            bar.update()
    optimiser.zero_grad()
    module.eval()
    return history


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: dict[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def topped_up(y: np.ndarray, cases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The batch, with cases drawn until each class has half of an even share or more."""
    classes = y.max() + 1
    lacking = math.ceil(len(cases) / classes / 2) - np.bincount(y[cases], minlength=classes)
    drawn = [rng.choice(np.flatnonzero(y == k), n) for k, n in enumerate(lacking) if n > 0]
    return np.concatenate([cases, *drawn])


def _schedule(done: float) -> float:
    return min(1, done / _WARM_UP_SHARE) * (1 + math.cos(math.pi * done)) / 2


def _batches(X: Cases, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Random batches of about `size`, never of one case, each of roughly one length."""
    order = np.argsort(lengths_of(X) * rng.uniform(0.75, 1.25, len(X)))
    return np.array_split(order, max(1, min(math.ceil(len(X) / size), len(X) // 2)))


def _stacked(X: Cases, pads: bool) -> Tensor:
    if pads:
        steps = [torch.tensor(x.T, dtype=torch.float32) for x in X]
        return pad_sequence(steps, batch_first=True, padding_value=math.nan).transpose(1, 2)
    return torch.tensor(aligned(X, int(np.median(lengths_of(X)))), dtype=torch.float32)
