"""What forecasters share: a window's roles, its scale, and the forecast that they start from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.data.dataset import Dataset, as_dataset, counted
from whenwhy.data.forecasts import Roles, extents
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.result import Result
from whenwhy.models.accounts import SelfExplaining
from whenwhy.models.estimator import NetworkRegressor
from whenwhy.models.forecasting.anchor import Anchor, Anchored
from whenwhy.models.forecasting.series_saliency import SaliencyMask

_WINDOWS_TO_TRAIN_ON = 40_000
_WINDOWS_SUMMED_UP = 1_000
_WINDOWS_AT_ONCE = 128


@dataclass(eq=False, repr=False, kw_only=True)
class Forecaster(SelfExplaining, NetworkRegressor):
    """Maps windows to their next values. A model adds `_core`, `_accounts` and `_summarise`.

    The network corrects a linear forecast from the window's level and last value, and sees the
    target less that level, so a series may drift out of its training range. By default it trains
    for 2 to 200 epochs, to see about 40,000 windows.

    Args:
        batch_size: the windows in each step of training.
        width: of the hidden layers.
        forecast: the channel whose future `y` holds, where the data does not say.
        series_saliency: "noise" or "blur": train on windows mixed with such a copy of themselves,
            through a mask that is learned too (Pan, 2021), which `.saliency()` gives. The linear
            forecast then reads the target's whole window, except in `NBEATS`.
    """

    takes_any_length = False
    fewest_epochs = 2

    batch_size: int = 64
    width: int = 64
    forecast: str | int | None = None
    series_saliency: Literal["noise", "blur"] | None = None

    def _core(self, channels: int, length: int, horizon: int) -> nn.Module:
        raise NotImplementedError

    def _summarise(self, data: Dataset) -> Result:
        raise NotImplementedError

    def summary(self, X: Any = None) -> Any:
        """What the model goes by in general: on these windows, or else on those it learned from."""
        self._check_fitted()
        return self.summary_ if X is None else self._summarise(_thinned(self._accepted(X)))

    def saliency(self) -> np.ndarray:
        """With `series_saliency`, how much of each cell of a window training kept: 0 to 1."""
        self._check_fitted()
        if self.series_saliency is None:
            raise WhenwhyError('The model has no mask. Train it with series_saliency="noise".')
        return self._layers.mask.kept().detach().numpy()

    def _steps_to_train_on(self) -> float:
        return _WINDOWS_TO_TRAIN_ON * self.sizes_[1]

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        anchor = Anchor(channels, self.roles_.target, *self._linear_path(length, outputs))
        anchored = Anchored(anchor, self._core(channels, length, outputs))
        if self.series_saliency is None:
            return {"anchored": anchored}
        return {"mask": SaliencyMask(channels, length, self.series_saliency), "anchored": anchored}

    def _linear_path(self, length: int, horizon: int) -> tuple[int, int]:
        """How many of the target's last values the anchor reads, and how many numbers it gives."""
        return 1 if self.series_saliency is None else length, horizon

    def _find_roles(self, data: Dataset) -> None:
        assert data.y is not None
        if data.inputs:
            raise WhenwhyError(
                "A forecaster reads everything from its window. Give each static feature as a "
                "channel that stays constant, and leave out inputs=."
            )
        self.roles_ = Roles.of(data, data.y[0].size, self.forecast)

    def _prepare(self, data: Dataset) -> np.ndarray:
        self._find_roles(data)
        targets, module = super()._prepare(data), self._layers
        if (target := self.roles_.target) is None:
            return targets
        # The target's past and future share one scale: that of its movement about the level.
        past, future, anchor = module.standardise, module.unstandardise, module.anchored.anchor
        future.mean[:], future.deviation[:] = past.mean[target], past.deviation[target]
        z = past(torch.tensor(data.X, dtype=torch.float32))
        anchor.start_from_least_squares(z, self._scaled(torch.tensor(targets)))
        past.deviation[target] *= anchor(z)[0][:, target].std() or 1
        future.deviation[:] = past.deviation[target]
        return targets

    def _fit(self, data: Dataset) -> None:
        super()._fit(data)
        self.take_stock(data)

    def take_stock(self, data: Dataset) -> None:
        """Work out the summary on these windows, so that the model need not keep them."""
        self.summary_ = self._summarise(_thinned(data))

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        z, penalty = self._layers.standardise(x), 0.0
        if self.series_saliency is not None:
            z, penalty = self._layers.mask(z), self._layers.mask.penalty()
        z, start = self._layers.anchored.anchor(z)
        return self._core_loss(z, self._scaled(y) - start) + penalty

    def _core_loss(self, z: Tensor, y: Tensor) -> Tensor:
        """`y` is what the anchor's forecast leaves to explain."""
        return (self.core(z) - y).square().mean()

    @property
    def _layers(self) -> Any:
        """The module, whose named parts a type checker cannot know."""
        return self.module_

    @property
    def core(self) -> Any:
        return self._layers.anchored.core

    @property
    def _unit(self) -> np.ndarray:
        """What 1 in the core's output is worth in the data, for each step ahead."""
        return self._layers.unstandardise.deviation.numpy()[:, 0]

    def _scaled(self, y: Tensor) -> Tensor:
        scale = self._layers.unstandardise
        return (y - scale.mean.T) / scale.deviation.T

    def _unscaled(self, y: Tensor) -> np.ndarray:
        return self._layers.unstandardise(y).detach().numpy().astype(float)

    def _batches(self, data: Dataset) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Some cases, their windows as the core takes them, and the anchor's forecast."""
        for first in range(0, len(data), _WINDOWS_AT_ONCE):
            cases = slice(first, first + _WINDOWS_AT_ONCE)
            z = self._layers.standardise(torch.tensor(data.X[cases], dtype=torch.float32))
            z, start = self._layers.anchored.anchor(z)
            yield cases, z, start.detach()

    def check_windows(self, data: Dataset) -> None:
        """Name what the windows lack, where the network could only say that they do not fit."""
        self._check_fitted()
        self.roles_.check(data)
        if (odd := np.flatnonzero(data.lengths != self.shape_[1])).size:
            raise WhenwhyError(
                f"Case {data.ids[odd[0]]} has {counted(data.lengths[odd[0]], 'step')}, and the "
                f"model's window has {self.shape_[1]}. Give exactly that many, as with "
                f"window={self.shape_[1]}."
            )

    def _accepted(self, X: Any) -> Dataset:
        self.check_windows(data := as_dataset(X))
        return super()._accepted(data)


def _thinned(data: Dataset) -> Dataset:
    """Windows spread evenly over the data, each recording's in the order of time."""
    order = np.argsort(extents(data, 0)[0], kind="stable")
    if data.spans is not None:
        order = order[np.argsort(data.spans[order, 0], kind="stable")]
    # Not every k-th window, which could meet the same hour of each day.
    places = np.linspace(0, len(data) - 1, min(len(data), _WINDOWS_SUMMED_UP))
    return data[order[places.round().astype(int)]]
