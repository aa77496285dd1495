"""`ForecastAccuracy`: a forecaster's errors beside those of forecasts that need no model."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import counted
from whenwhy.data.timeline import clock
from whenwhy.explanations.result import Result
from whenwhy.explanations.wording import amount, joined, lasting, number, percent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MODEL = "the model"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ForecastAccuracy(Result):
    """Each array has an entry for each step ahead.

    Attributes:
        period: the first and last time that was forecast.
        mean_errors, squared_errors: the mean absolute and squared error of each forecaster.
        promise, reach, coverage: the share of outcomes that the intervals should hold, their mean
            half-width, and the share that they did hold. NaN with too few forecasts.
        own_interval: promise and coverage of the model's own outer quantiles, if it has any.
        unit, rhythm: the subject's unit, and how the data's dates go on.
    """

    subject: str
    count: int
    period: np.ndarray | None
    mean_errors: dict[str, np.ndarray]
    squared_errors: dict[str, np.ndarray]
    promise: float
    reach: np.ndarray
    coverage: np.ndarray
    own_interval: tuple[float, float] | None
    unit: str = ""
    rhythm: str | None = None

    @property
    def overall(self) -> dict[str, float]:
        """Each forecaster's mean absolute error over the whole horizon."""
        return {name: float(errors.mean()) for name, errors in self.mean_errors.items()}

    @property
    def unbeaten(self) -> list[str]:
        """The simple forecasts that do at least as well as the model."""
        errors = self.overall
        return [name for name in errors if name != MODEL and errors[name] <= errors[MODEL]]

    def describe(self) -> str:
        return " ".join(filter(None, [self.comparison(), self.warning(), self.intervals()]))

    def comparison(self) -> str:
        errors, period, horizon = self.overall, self.period, len(self.reach)
        when = "" if period is None else f" from {clock(period, 0)} to {clock(period, 1)}"
        text = (
            f"Over {counted(self.count, 'forecast')} of {self.subject}{when}, "
            f"{'up to ' * (horizon > 1)}{lasting(horizon, self.rhythm)} ahead, the model is "
            f"off by {amount(errors.pop(MODEL), self.unit)} on average."
        )
        others = [f"{number(error)} for {self._spoken(name)}" for name, error in errors.items()]
        return f"{text} That compares with {joined(others)}." if others else text

    def warning(self) -> str:
        names = [self._spoken(name) for name in self.unbeaten]
        return f"It does no better than {joined(names)}." if names else ""

    def _spoken(self, name: str) -> str:
        season = re.fullmatch(r"the seasonal naive forecast \((\d+) steps\)", name)
        return f"repeating the last {lasting(int(season[1]), self.rhythm)}" if season else name

    def intervals(self) -> str:
        text = "There are too few forecasts to give intervals."
        if not np.isnan(self.reach[0]):
            first, last = (f"±{amount(reach, self.unit)}" for reach in self.reach[[0, -1]])
            text = (
                f"Its {percent(self.promise)} intervals, each made from earlier errors only, held "
                f"{percent(self.coverage.mean())} of outcomes. They reach {first} at "
                f"{lasting(1, self.rhythm)} ahead"
            )
            horizon = len(self.reach)
            text += f", and {last} at {lasting(horizon, self.rhythm)}." if horizon > 1 else "."
        if self.own_interval is not None:
            promise, coverage = map(percent, self.own_interval)
            text += f" The model's own {promise} intervals held {coverage}."
        return text

    def to_frame(self) -> "pd.DataFrame":
        """One row for each forecaster and step ahead."""
        import pandas as pd

        tables = [
            pd.DataFrame(
                {"forecaster": name, "ahead": np.arange(len(errors)) + 1, "mae": errors}
                | {"rmse": np.sqrt(self.squared_errors[name])}
                | ({"reach": self.reach, "coverage": self.coverage} if name == MODEL else {})
            )
            for name, errors in self.mean_errors.items()
        ]
        return pd.concat(tables, ignore_index=True)

    def plot(self, ax: Any = None) -> "Figure":
        from whenwhy.explanations.forecasts.plots import plot_accuracy

        return plot_accuracy(self, ax)
