"""Masks learned by gradient descent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import batches
from whenwhy.blackbox.mixing import Mixer
from whenwhy.blackbox.network import to_numpy
from whenwhy.blackbox.optimiser import Stepper, adam, minimise, momentum
from whenwhy.errors import WhenwhyError, check_choice, check_count, check_number
from whenwhy.explainers.attribution.base import BaselineExplainer, Maps, joined_maps

_FILLER_FILTERS, _FILLER_WIDTH = 4, 5


@dataclass(eq=False, repr=False, kw_only=True)
class MaskExplainer(BaselineExplainer):
    """Fits a mask that mixes the series with its baseline. In its map, 1 means important.

    Args:
        steps: how many steps of gradient descent to take.
        learning_rate: how far the mask moves at each step.
        delete: find what ruins the score when removed, not what keeps it when all else is.
    """

    needs = "gradients"

    steps: int = 150
    learning_rate: float = 0.05
    delete: bool = False

    def _check_options(self) -> None:
        super()._check_options()
        check_count("steps", self.steps)
        check_number("learning_rate", self.learning_rate)
        check_choice("delete", self.delete, [True, False])

    @property
    def is_signed(self) -> bool:
        return False

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        with self.network.differentiating():
            parts = [self._fit(Mixer(game[cases])) for cases in batches(self.network, game.X)]
        return joined_maps(parts)

    def _fit(self, mixer: Mixer) -> Maps:
        raise NotImplementedError

    def _stepper(self) -> Stepper:
        return adam(self.learning_rate)

    def _kept(self, mask: Tensor) -> Tensor:
        return 1 - mask if self.delete else mask

    def _error(self, mixer: Mixer, series: Tensor) -> Tensor:
        return mixer.damage(series) if self.delete else mixer.shift(series).square()

    def _minimise(
        self, loss: Callable[[Sequence[Tensor], float], Tensor], x: Tensor, *others: Tensor
    ) -> list[Tensor]:
        """The mask, which starts near a half and stays between 0 and 1, and any other weights."""
        # Not exactly a half: among tied cells, rounding errors would pick the winners.
        near_half = np.random.default_rng(self.seed).uniform(0.49, 0.51, x.shape[1:])
        start = [x.new_tensor(near_half).expand_as(x).clone(), *others]
        return minimise(
            loss, start, self._stepper(), self.steps, lambda p: [p[0].clamp_(0, 1), *p[1:]]
        )


def _mean(cells: Tensor) -> Tensor:
    return cells.flatten(1).sum(dim=1) / max(1, cells[0].numel())


@dataclass(eq=False, repr=False, kw_only=True)
class Dynamask(MaskExplainer):
    """The mask of a given area that best keeps the score.

    `details["errors"]` holds each area's error, and `details["area"]` the area shown.

    Paper: Crabbé, 2021.

    Differences: it takes 150 steps, not 500 to 1,000, and measures error as a share of the way to
    the baseline's score, so that its penalties mean the same for any model. The paper's fillers are
    `baseline="smooth"` and `blur=True`.

    Args:
        area: the share of cells to keep. Of several, the smallest whose error is within `tolerance`
            is shown, or else the one with the least error.
        tolerance: the error that is good enough, when choosing among areas.
        blur: blur each cell by how little it is kept, in place of fading it to the baseline.
        smoothness: the weight of a penalty on the mask's jumps over time.
    """

    name = "dynamask"

    area: float | Sequence[float] = 0.15
    tolerance: float = 0.01
    blur: bool = False
    smoothness: float = 0.0

    def _check_options(self) -> None:
        super()._check_options()
        for area in np.ravel(self.area) if np.size(self.area) else [None]:
            check_number("area", area, 0, 1)
        check_number("tolerance", self.tolerance)
        check_number("smoothness", self.smoothness)
        check_choice("blur", self.blur, [True, False])
        if self.blur and self.baseline is not None:
            raise WhenwhyError("blur=True takes the place of baseline=. Give only one.")

    def _fit(self, mixer: Mixer) -> Maps:
        areas = np.sort(np.ravel(self.area))
        masks, errors = (
            np.stack(p, 1) for p in zip(*(self._fit_area(mixer, a) for a in areas), strict=True)
        )
        is_good = errors >= 1 - self.tolerance if self.delete else errors <= self.tolerance
        best = errors.argmax(axis=1) if self.delete else errors.argmin(axis=1)
        chosen = np.where(is_good.any(axis=1), is_good.argmax(axis=1), best)
        return Maps(masks[np.arange(len(masks)), chosen], {"area": areas[chosen], "errors": errors})

    def _stepper(self) -> Stepper:
        """Adam would move all cells equally fast, and the area penalty goes by their order. These
        steps keep the gradient's proportions, and only set its size."""
        smoothed = momentum(1.0)

        def step(slopes: Sequence[Tensor]) -> list[Tensor]:
            (speed,) = smoothed(slopes)
            size = _mean(speed.square()).sqrt()[:, None, None]
            return [(self.learning_rate * speed / size).nan_to_num(0, 0, 0)]

        return step

    def _fit_area(self, mixer: Mixer, area: float) -> tuple[np.ndarray, np.ndarray]:
        cells = mixer.x[0].numel()
        wanted = (torch.arange(cells) >= cells - max(1, round(area * cells))).to(mixer.x)

        def error(mask: Tensor) -> Tensor:
            kept = self._kept(mask)
            return self._error(mixer, mixer.blurred(kept) if self.blur else mixer.mixed(kept))

        def loss(point: Sequence[Tensor], done: float) -> Tensor:
            (mask,) = point
            off_area = _mean((mask.flatten(1).sort().values - wanted).square())
            penalty = 0.1 * 1000**done * off_area + self.smoothness * _mean(mask.diff().abs())
            return penalty - error(mask).clamp(max=1) if self.delete else penalty + error(mask)

        (mask,) = self._minimise(loss, mixer.x)
        return to_numpy(mask), to_numpy(error(mask))


@dataclass(eq=False, repr=False, kw_only=True)
class ExtremalMask(MaskExplainer):
    """The smallest mask that keeps the score, with a filler learned beside it.

    `details["filler"]` holds that filler.

    Paper: Enguehard, 2023.

    Differences: the filler is the baseline plus a small convolution's correction, fitted to each
    case alone, not one GRU for all. The method takes 150 steps, not 500 to 1,000, and measures
    error as a share of the way to the baseline's score, so that its penalties mean the same for any
    model.

    Args:
        sparsity: the weight of the mask's size.
        restraint: the weight of the correction's size.
    """

    name = "extremal_mask"

    sparsity: float = 1.0
    restraint: float = 1.0

    def _check_options(self) -> None:
        super()._check_options()
        check_number("sparsity", self.sparsity)
        check_number("restraint", self.restraint)

    def _fit(self, mixer: Mixer) -> Maps:
        x = mixer.x
        n, channels, length = x.shape
        deviation = (x - mixer.baseline).square().mean(dim=2, keepdim=True).sqrt()
        standard = ((x - mixer.baseline) / deviation).nan_to_num(0).reshape(1, -1, length)
        shape = (_FILLER_FILTERS, channels, _FILLER_WIDTH)
        first = np.random.default_rng(self.seed).normal(size=shape) / np.sqrt(
            channels * _FILLER_WIDTH
        )

        def correction(first: Tensor, second: Tensor) -> Tensor:
            # One group of filters for each case. Adam's steps suit the mask, so these are damped.
            hidden = F.conv1d(standard, first, padding="same", groups=n).tanh()
            return 0.05 * F.conv1d(hidden, second, groups=n).reshape(x.shape)

        def loss(point: Sequence[Tensor], done: float) -> Tensor:
            mask, change = point[0], correction(*point[1:])
            shift = mixer.shift(mixer.mixed(self._kept(mask), mixer.baseline + deviation * change))
            error = (shift - mixer.emptied_shift if self.delete else shift).square()
            return error + self.sparsity * _mean(mask) + self.restraint * _mean(change.abs())

        weights = x.new_tensor(first).repeat(n, 1, 1), x.new_zeros(n * channels, _FILLER_FILTERS, 1)
        mask, *learned = self._minimise(loss, x, *weights)
        filler = mixer.baseline + deviation * correction(*learned)
        return Maps(to_numpy(mask), {"filler": to_numpy(filler)})


@dataclass(eq=False, repr=False, kw_only=True)
class SeriesSaliency(MaskExplainer):
    """A small, smooth region whose removal ruins the forecast or the score.

    Paper: Pan, 2021.

    Differences: it goes by the model's own forecast, not the true values. It takes 150 steps, not
    500 to 1,000, and measures error as a share of the way to the baseline's score, so that its
    penalties mean the same for any model. The paper's exact penalties could not be checked.

    Args:
        delete: find what ruins the score when removed; with `False`, what keeps it when all else
            is.
        sparsity: the weight of the mask's size.
        smoothness: the weight of the mask's jumps over time.
    """

    name = "series_saliency"

    delete: bool = True
    sparsity: float = 0.5
    smoothness: float = 0.5

    def _check_options(self) -> None:
        super()._check_options()
        check_number("sparsity", self.sparsity)
        check_number("smoothness", self.smoothness)

    def _fit(self, mixer: Mixer) -> Maps:
        def loss(point: Sequence[Tensor], done: float) -> Tensor:
            (mask,) = point
            error = self._error(mixer, mixer.mixed(self._kept(mask)))
            size = (_mean(mask.square()) + 1e-12).sqrt()
            penalty = self.sparsity * size + self.smoothness * _mean(mask.diff().square())
            return penalty - error.tanh() if self.delete else penalty + error

        return Maps(to_numpy(self._minimise(loss, mixer.x)[0]))
