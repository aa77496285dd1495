"""`Forecasts`: some forecasts on their dates, with their intervals and what drove them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.data.dataset import Dataset, counted, positions
from whenwhy.data.forecasts import Roles, forecast_times, window_times
from whenwhy.errors import WhenwhyError, listed
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.forecasts.accuracy import ForecastAccuracy
from whenwhy.explanations.forecasts.drivers import Drivers
from whenwhy.explanations.forecasts.lags import by_variable
from whenwhy.explanations.result import Result
from whenwhy.explanations.stretches import strongest_stretches
from whenwhy.explanations.wording import (
    amount,
    forecast_unit,
    joined,
    lasting,
    number,
    percent,
    period,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_NAMED = 2
_WORTH_A_MENTION = 0.1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecasts(Result):
    """`forecasts[i]` is one of them, and keeps the case axis.

    Attributes:
        maps: for each step ahead that was explained, counted from 1, the maps of all cases.
        values, low, high: `(cases, horizon)` forecasts, and the ends of their intervals.
        promise: the share of outcomes that each case's intervals should hold; NaN if it has none.
        accuracy: over all test windows, not only these; None if none was unseen and had an outcome.
    """

    roles: Roles
    maps: dict[int, Attribution]
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    promise: np.ndarray
    accuracy: ForecastAccuracy | None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Self:
        chosen = positions(index, len(self))
        arrays = {
            name: getattr(self, name)[chosen] for name in ("values", "low", "high", "promise")
        }
        return replace(self, maps={step: own[chosen] for step, own in self.maps.items()}, **arrays)

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'forecast')} of {self.roles.subject} by {self.first.method}>"

    @property
    def first(self) -> Attribution:
        return next(iter(self.maps.values()))

    @property
    def data(self) -> Dataset:
        return self.first.data

    @property
    def truth(self) -> np.ndarray:
        """NaN where the outcome is not known."""
        y = self.data.y
        return np.full(self.values.shape, np.nan) if y is None else y.reshape(self.values.shape)

    def at(self, ahead: int) -> Attribution:
        """The maps for one step ahead, which `ww.evaluate` takes."""
        if ahead not in self.maps:
            raise WhenwhyError(
                f"Only the steps {listed(self.maps)} were explained. Ask for others with ahead=."
            )
        return self.maps[ahead]

    def times(self, case: int) -> np.ndarray:
        """Those of a case's window, and then of its horizon."""
        later = forecast_times(self.data, case, self.roles.horizon)
        return np.append(window_times(self.data, case), later)

    def relevance(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The variables, the falling lags, and `(cases, steps ahead, variables, lags)` values."""
        return by_variable(self.roles, np.stack([own.values for own in self.maps.values()], axis=1))

    def drivers(self) -> Drivers:
        """What these forecasts went by, on average."""
        variables, lags, values = self.relevance()
        sizes = np.abs(values).mean(axis=0)
        totals = sizes.sum(axis=(1, 2), keepdims=True)
        return Drivers(
            method=self.first.method,
            count=len(self),
            ahead=list(self.maps),
            variables=variables,
            lags=lags,
            rhythm=self.data.rhythm,
            shares=sizes / np.where(totals > 0, totals, 1),
        )

    def describe(self) -> str:
        """One forecast step by step; several by their accuracy and what they went by."""
        if len(self) == 1:
            return "\n".join(filter(None, [*self.sentences(0), self.baseline(0)]))
        lead = f"What drove {counted(len(self), 'forecast')}, by {self.first.method}:"
        accuracy = [self.accuracy.describe()] if self.accuracy else []
        return "\n".join([*accuracy, lead, self.drivers().describe()])

    def baseline(self, case: int) -> str:
        name = self.first.baseline_name
        return "" if name is None else f"Raising and lowering are measured from {name[case]}."

    def sentences(self, case: int) -> list[str]:
        """For each step that was explained: the forecast, and its strongest causes."""
        (variables, _, values), times = self[case].relevance(), self.times(case)
        return [
            f"{self._forecast(case, step, times)} {self._causes(variables, own, times)}"
            for step, own in zip(self.maps, values[0], strict=True)
        ]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each case and step ahead. `causes` has the relevance."""
        import pandas as pd

        horizon = self.roles.horizon
        times = np.array([self.times(case)[-horizon - 1 :] for case in range(len(self))])
        arrays = {"forecast": self.values, "low": self.low, "high": self.high, "truth": self.truth}
        columns = {"case": self.data.ids.repeat(horizon), "made_at": times[:, 0].repeat(horizon)}
        columns |= {
            "ahead": np.tile(np.arange(horizon) + 1, len(self)),
            "time": times[:, 1:].ravel(),
        }
        return pd.DataFrame(columns | {name: rows.ravel() for name, rows in arrays.items()})

    def causes(self) -> "pd.DataFrame":
        """One row for each case, step ahead, variable and lag, with the time of that value."""
        import pandas as pd

        variables, lags, values = self.relevance()
        case, turn, variable, place = np.indices(values.shape).reshape(4, -1)
        times = np.array([self.times(own) for own in range(len(self))])
        columns = {"case": self.data.ids[case], "ahead": np.array(list(self.maps))[turn]}
        columns |= {"variable": np.array(variables)[variable], "lag": lags[place]}
        return pd.DataFrame(columns | {"time": times[case, place], "relevance": values.ravel()})

    def plot(self, ax: Any = None) -> "Figure":
        """One forecast above what drove each step of it; of several, their `drivers`."""
        from whenwhy.explanations.forecasts.plots import plot_forecast

        return plot_forecast(self, ax) if len(self) == 1 else self.drivers().plot(ax)

    def _forecast(self, case: int, step: int, times: np.ndarray) -> str:
        value, low, high, truth = (
            rows[case, step - 1] for rows in (self.values, self.low, self.high, self.truth)
        )
        data, unit, place = self.data, forecast_unit(self.data), self.data.lengths[case] + step - 1
        when, ahead = period(times, place, place, data.time_unit), lasting(step, data.rhythm)
        text = f"For {when}, {ahead} ahead, it forecasts {amount(value, unit)}"
        if not np.isnan(low):
            text += f" ({percent(self.promise[case])} interval: {number(low)} to {number(high)})"
        return f"{text}." if np.isnan(truth) else f"{text}; the outcome was {amount(truth, unit)}."

    def _causes(self, variables: list[str], values: np.ndarray, times: np.ndarray) -> str:
        """The strongest stretches of single variables, either way."""
        found = [
            (float(row[stretch.steps].sum()), name, stretch)
            for name, row in zip(variables, values, strict=True)
            for sign in (1, -1)
            for stretch in strongest_stretches(sign * row, _MOST_NAMED)
        ]
        found.sort(key=lambda cause: -abs(cause[0]))
        named: list[str] = []
        for size, name, stretch in found[:_MOST_NAMED]:
            if named and abs(size) < _WORTH_A_MENTION * abs(found[0][0]):
                break
            when = period(times, stretch.start, stretch.stop - 1, self.data.time_unit)
            when = f"at {when}" if stretch.stop - stretch.start == 1 else f"from {when}"
            way = "" if not self.first.signed else "upwards, " if size > 0 else "downwards, "
            named.append(f"{name} {when} ({way}{percent(abs(size) / np.abs(values).sum())})")
        return f"It was driven most by {joined(named)}." if named else "No stretch stands out."
