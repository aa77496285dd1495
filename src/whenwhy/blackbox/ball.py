"""Projected gradient ascent within a ball around each series (Madry et al., 2018)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.optimiser import minimise

# Takes some series of the batch, with their positions in it, and gives one loss for each.
CaseLoss = Callable[[Tensor, Tensor], Tensor]

_TINY = 1e-30
# The steps together span this many radii, so that any start can reach any point of the ball.
_REACH = 2.5


@dataclass(frozen=True)
class Ball:
    """The series that lie near those of a `(cases, channels, time)` batch.

    Attributes:
        radius: in units of `scale`; one number, or `(cases, 1, 1)`.
        norm: with "linf", the radius limits each value's change; with "l2", their root mean square.
        scale: `(channels, 1)` standard deviations.
        mask: the cells that may change.
        bounds: the lowest and highest values allowed.
    """

    centre: Tensor
    radius: Tensor | float
    norm: str
    scale: Tensor
    mask: Tensor | None = None
    bounds: tuple[Tensor, Tensor] | None = None

    def at(self, move: Tensor) -> Tensor:
        return self.centre + move * self.scale

    def direction(self, slope: Tensor) -> Tensor:
        """The steepest move of size one."""
        slope = slope.nan_to_num() if self.mask is None else slope.nan_to_num() * self.mask
        if self.norm == "linf":
            return slope.sign()
        # The squares of a saturated network's slopes would underflow.
        slope = slope / slope.abs().amax(dim=(1, 2), keepdim=True).clamp(min=_TINY)
        return slope / _size(slope)

    def project(self, move: Tensor) -> Tensor:
        if self.bounds is not None:
            down, up = ((bound - self.centre) / self.scale for bound in self.bounds)
            move = move.clamp(down.clamp(max=0), up.clamp(min=0))
        if self.mask is not None:
            move = move * self.mask
        if self.norm == "linf":
            radius = torch.as_tensor(self.radius).to(move)
            return move.clamp(-radius, radius)
        return move * (self.radius / _size(move)).clamp(max=1)

    def random_move(self, rng: np.random.Generator) -> Tensor:
        shape = self.centre.shape
        way = self.direction(self.centre.new_tensor(rng.normal(size=shape)))
        share = rng.uniform(size=shape if self.norm == "linf" else (len(way), 1, 1))
        return self.project(self.radius * way * way.new_tensor(share))


def _size(move: Tensor) -> Tensor:
    return move.square().mean(dim=(1, 2), keepdim=True).sqrt().clamp(min=_TINY)


def worst_case(
    loss: CaseLoss,
    ball: Ball,
    steps: int,
    start: np.random.Generator | Tensor,
    enough: float = math.inf,
) -> Tensor:
    """For each case, the series of highest loss that was met, the centre included.

    One step starts at the centre and goes to the edge, which is FGSM (Goodfellow et al., 2015).
    More steps start at a random point, unless `start` is a move to begin with. A case rests, at no
    further cost, once its loss is above `enough`.
    """
    worst = ball.centre.clone()
    highest = worst.new_full((len(worst),), -math.inf)

    def gain(point: Sequence[Tensor], _: float) -> Tensor:
        cases = torch.nonzero(highest <= enough)[:, 0]
        if not len(cases):
            return 0 * point[0]
        series = ball.at(point[0])[cases]
        losses = loss(series, cases)
        is_worse = losses.detach() > highest[cases]
        highest[cases[is_worse]] = losses.detach()[is_worse].to(highest)
        worst[cases[is_worse]] = series.detach()[is_worse]
        return -losses

    stride = ball.radius * min(1, _REACH / steps)
    move = start if isinstance(start, Tensor) else torch.zeros_like(worst)
    if steps > 1 and not isinstance(start, Tensor):
        with torch.no_grad():
            gain([move], 0)
        move = ball.random_move(start)
    end = minimise(
        gain,
        [move],
        lambda slopes: [stride * ball.direction(slopes[0])],
        steps,
        lambda point: [ball.project(point[0])],
    )
    with torch.no_grad():
        gain(end, 1)
    return worst
