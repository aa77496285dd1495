"""A forecaster's record on dates that it never saw: its errors, and the intervals they earn."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whenwhy.context import Context
from whenwhy.data.dataset import Dataset
from whenwhy.data.forecasts import Roles, extents, forecast_times
from whenwhy.data.seen import is_among, remembered
from whenwhy.data.series import mean_of_present
from whenwhy.errors import WhenwhyError
from whenwhy.evaluation.truth import truth_of
from whenwhy.explanations.forecasts.accuracy import MODEL, ForecastAccuracy
from whenwhy.explanations.wording import forecast_unit
from whenwhy.trust.guarantees import cases_needed, threshold
from whenwhy.trust.yardsticks import yardsticks

_UPDATES = 50
# Keeps the interval of a flat window from shrinking to nothing.
_LEAST_UNREST = 0.25


@dataclass(frozen=True)
class TrackRecord:
    """`forecasts` are the model's for all of `data`, whether or not their outcome is known."""

    context: Context
    data: Dataset
    forecasts: np.ndarray
    alpha: float = 0.1

    def __post_init__(self) -> None:
        if self.context.box.classes is not None:
            raise WhenwhyError(
                "The model gives classes, not forecasts. If its outputs are values, say so with "
                'ww.wrap(model, output="values").'
            )
        if np.ptp(self.data.lengths):
            raise WhenwhyError(
                "A forecaster's windows must have one length. Cut them with window=."
            )

    @cached_property
    def roles(self) -> Roles:
        return Roles.of(self.data, self.forecasts.shape[1])

    @cached_property
    def scored(self) -> np.ndarray:
        """The positions of windows that the model cannot have learned from, earliest end first."""
        if self.data.y is None:
            return np.arange(0)
        unseen = np.flatnonzero(self.context.is_unseen(self.data))
        return unseen[np.argsort(self._extents[2][unseen], kind="stable")]

    def accuracy(self, season: int | None = None) -> ForecastAccuracy | None:
        if not len(scored := self.scored):
            return None
        data, truth = self.data[scored], self._truth
        background = self.context.ordinary
        if background is not None and is_among(data, remembered(background)).any():
            background = None  # a linear model would be tested on what it was fitted to
        rivals = yardsticks(data, self.roles, background, season)
        errors = {
            n: np.abs(f - truth) for n, f in ({MODEL: self.forecasts[scored]} | rivals).items()
        }
        reach = self.reach(data, self._extents[1][scored])
        is_covered = np.where(np.isnan(reach), np.nan, errors[MODEL] <= reach)
        own, horizon = self._own_interval(data), self.roles.horizon
        return ForecastAccuracy(
            subject=self.roles.subject,
            unit=forecast_unit(data),
            rhythm=data.rhythm,
            count=len(data),
            period=None
            if data.times is None
            else np.array([forecast_times(data, 0, 1)[0], forecast_times(data, -1, horizon)[-1]]),
            mean_errors={name: mean_of_present(e, axis=0) for name, e in errors.items()},
            squared_errors={name: mean_of_present(e**2, axis=0) for name, e in errors.items()},
            promise=1 - self.alpha,
            reach=mean_of_present(reach, axis=0),
            coverage=mean_of_present(is_covered, axis=0),
            own_interval=own and (own[2], float(np.mean((own[0] <= truth) & (truth <= own[1])))),
        )

    def intervals(
        self, windows: Dataset, forecasts: np.ndarray, positions: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The low and high ends, and the share of outcomes that each window's should hold.

        Too early for a record, the model's own quantiles serve, or else all three are NaN.
        `positions` are those of `windows` in the data, if they stem from it.
        """
        origins = extents(windows, 0)[1] if positions is None else self._extents[1][positions]
        reach = self.reach(windows, origins)
        is_early = np.isnan(reach[:, 0])
        low, high = forecasts - reach, forecasts + reach
        promise = np.where(is_early, np.nan, 1 - self.alpha)
        if is_early.any() and (own := self._own_interval(windows[is_early])):
            low[is_early], high[is_early], promise[is_early] = own
        return low, high, promise

    def reach(self, windows: Dataset, origins: np.ndarray) -> np.ndarray:
        """Conformal half-widths, each from the errors that were known when its forecast was made.

        Errors count in units of their window's unrest, so calm stretches and small series get
        narrow intervals.
        """
        reach, scored = np.full((len(windows), self.roles.horizon), np.nan), self.scored
        if not len(scored):
            return reach
        misses = np.abs(self.forecasts[scored] - self._truth) / self._unrest(self.data)[scored]
        known = np.searchsorted(self._extents[2][scored], origins, side="right")
        known -= known % math.ceil(len(scored) / _UPDATES)
        for count in np.unique(known[known >= cases_needed(self.alpha)]):
            reach[known == count] = threshold(misses[:count], self.alpha)
        return reach * self._unrest(windows)

    @cached_property
    def _extents(self) -> tuple[np.ndarray, ...]:
        return extents(self.data, self.roles.horizon)

    @cached_property
    def _truth(self) -> np.ndarray:
        truth = truth_of(self.context, self.data)
        assert truth is not None
        return truth[self.scored]

    def _unrest(self, windows: Dataset) -> np.ndarray:
        """How much the target moves from step to step in each window."""

        def movement(data: Dataset) -> np.ndarray:
            return np.nan_to_num(mean_of_present(np.abs(np.diff(data.X[:, target])), axis=1))  # type: ignore[call-overload]

        target = self.roles.target
        if target is None or windows.lengths[0] == 1:
            return np.ones((len(windows), 1))
        least = _LEAST_UNREST * movement(self.context.ordinary or self.data).mean()
        return movement(windows)[:, None] + (least or 1)

    def _own_interval(self, windows: Dataset) -> tuple[np.ndarray, np.ndarray, float] | None:
        model = self.context.model
        if not hasattr(model, "predict_quantiles") or len(getattr(model, "quantiles", ())) < 2:
            return None
        ends = model.predict_quantiles(windows)
        return ends[..., 0], ends[..., -1], model.quantiles[-1] - model.quantiles[0]
