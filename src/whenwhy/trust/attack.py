"""`Attack`: pushing a network's answers away from, or towards, given ones."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.blackbox.scores import to_logits
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases, take
from whenwhy.trust.batches import through
from whenwhy.trust.probe import Answers, Probe

if TYPE_CHECKING:
    from torch import Tensor

PGD_STEPS = 40
LARGEST_RADIUS = 2.0

_SMALLEST_RADIUS = LARGEST_RADIUS / 2**14
# Tracing a length pays only if this many steps then go through the network.
_STEPS_WORTH_TRACING = 40_000
# Stopping exactly at the border would leave the answer to rounding.
_CLEARLY = 1e-3


@dataclass(frozen=True)
class Attack:
    """PGD on cases whose answers are `clean`; with one step, FGSM. A radius may differ by case."""

    probe: Probe
    data: Dataset
    clean: Answers
    rng: np.random.Generator
    norm: str = "linf"
    steps: int = PGD_STEPS
    masks: Cases | None = None
    bounds: tuple[np.ndarray, np.ndarray] | None = None

    def __getitem__(self, cases: np.ndarray) -> Self:
        masks = None if self.masks is None else take(self.masks, cases)
        return replace(self, data=self.data[cases], clean=self.clean[cases], masks=masks)

    def flips(self, radius: Any) -> np.ndarray:
        """Whether each case's answer can be changed."""
        moved = self.push(radius, self.clean.said, enough=_CLEARLY)
        return ~self.probe.agrees(self.clean, self.probe.answers(moved))

    def smallest_radii(self, rounds: int) -> np.ndarray:
        """The smallest that flipped each case, bisected on a logarithmic scale."""
        low, high = (np.full(len(self.data), end) for end in (_SMALLEST_RADIUS, LARGEST_RADIUS))
        for _ in range(rounds):
            flipped = self.flips(middle := np.sqrt(low * high))
            low, high = np.where(flipped, low, middle), np.where(flipped, middle, high)
        if len(left := np.flatnonzero(high == LARGEST_RADIUS)):
            high[left[~self[left].flips(LARGEST_RADIUS)]] = np.inf
        return high

    def push(
        self, radius: Any, aims: np.ndarray, *, towards: bool = False, enough: float = math.inf
    ) -> Dataset:
        """The series within `radius` of each case whose answer is furthest from its aim.

        Args:
            aims: class positions, or `(cases, outputs)` values.
            enough: a case rests once its answer is this far past the border.
        """
        probe, masks, bounds = self.probe, self.masks, self.bounds
        network, radii = probe.require_gradients(), np.broadcast_to(radius, len(self.data))
        lead, sign = _class_lead if probe.is_classifier else _value_lead, -1 if towards else 1
        import torch

        from whenwhy.blackbox.ball import Ball, worst_case
        from whenwhy.blackbox.network import to_numpy

        def search(cases: np.ndarray, batch: np.ndarray) -> np.ndarray:
            is_long = batch[:, 0].size * self.steps >= _STEPS_WORTH_TRACING
            forward = network.forward if is_long else network.plain
            aim = torch.tensor(aims[cases], device=network.device)

            def loss(series: "Tensor", active: "Tensor") -> "Tensor":
                return sign * lead(probe, forward(series).reshape(len(series), -1), aim[active])

            ball = Ball(
                network.tensor(batch),
                network.tensor(radii[cases, None, None]),
                self.norm,
                network.tensor(probe.moments[1]),
                None if masks is None else network.tensor(np.asarray(take(masks, cases))),
                bounds and (network.tensor(bounds[0]), network.tensor(bounds[1])),
            )
            worst = worst_case(loss, ball, self.steps, self.rng, enough)
            # Only the move comes back, so that cells left alone keep their full precision.
            moved = batch + to_numpy(worst - ball.centre).astype(batch.dtype)
            if bounds:
                moved.clip(np.minimum(batch, bounds[0]), np.maximum(batch, bounds[1]), out=moved)
            return moved

        with network.differentiating():
            return self.data.but(X=through(network, self.data, search))


def _class_lead(probe: Probe, outputs: "Tensor", labels: "Tensor") -> "Tensor":
    """The best other logit's lead, with the gradient of cross-entropy, which here cannot vanish."""
    logits = to_logits(outputs, probe.box.output)
    if logits.shape[1] == 1:
        logits = logits * logits.new_tensor([0, 1])
    own = logits.gather(1, labels[:, None])[:, 0]
    others = logits.scatter(1, labels[:, None], -math.inf)
    smooth = others.logsumexp(dim=1)
    return smooth + (others.amax(dim=1) - smooth).detach() - own


def _value_lead(probe: Probe, outputs: "Tensor", values: "Tensor") -> "Tensor":
    """How far beyond the tolerance the prediction lies."""
    gaps = (outputs[:, probe.columns] - values.to(outputs)) / outputs.new_tensor(probe.spread)
    # At no distance at all there would be no direction to leave in.
    return (gaps + _CLEARLY / 2).square().mean(dim=1).sqrt() - probe.tolerance
