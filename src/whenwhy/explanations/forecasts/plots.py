"""Pictures of forecasts, of what drives them, and of their errors."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from whenwhy.explanations import drawing
from whenwhy.explanations.forecasts import grids
from whenwhy.explanations.forecasts.accuracy import MODEL, ForecastAccuracy
from whenwhy.explanations.wording import forecast_unit, lasting, moment, percent

if TYPE_CHECKING:
    from whenwhy.explanations.forecasts.drivers import Drivers
    from whenwhy.explanations.forecasts.forecasts import Forecasts

_MOST_STEPS = 6
_INCHES_A_ROW = 0.15
_YARDSTICKS = [(drawing.INK, "--"), (drawing.INK, ":"), (drawing.AGAINST, "-")]


def plot_forecast(result: "Forecasts", ax: Any) -> Figure:
    variables, lags, values = result.relevance()
    rows, turns = grids.strongest_rows(values), _turns(len(result.maps))
    heights = [2.0, *[_INCHES_A_ROW * len(rows)] * len(turns)]
    top, *panels = drawing.mosaic(ax, [[str(n)] for n in range(len(heights))], heights).values()
    times, length = result.times(0), result.data.lengths[0]
    places, steps = drawing.on_axis(times), list(result.maps)
    _draw_forecast(top, result, times)
    for own, turn in zip(panels, turns, strict=True):
        target = length + steps[turn] - 1
        grids.draw_grid(own, places[: len(lags)], values[0, turn, rows], signed=result.first.signed)
        own.axvline(places[target], color=drawing.INK, linewidth=1)
        drawing.tidy(own)
        title = f"What drove the forecast {lasting(steps[turn], result.data.rhythm)} ahead"
        own.set_title(title, loc="left", fontsize=9.5, color=drawing.INK, pad=3)
        drawing.name_rows(own, [variables[row] for row in rows])
        own.set_xlim(top.get_xlim())
        drawing.show_times(own, times)
        own.tick_params(labelbottom=own is panels[-1])
    key = {drawing.FOR: "raises it", drawing.AGAINST: "lowers it"}
    key = key if result.first.signed else {drawing.FOR: "matters"}
    patches = [Patch(color=colour, label=name) for colour, name in key.items()]
    drawing.draw_legend(panels[0], patches, at_right=True)
    return drawing.figure_of(top)


def _draw_forecast(ax: Axes, result: "Forecasts", times: np.ndarray) -> None:
    length, target = result.data.lengths[0], result.roles.target
    before, after = np.split(drawing.on_axis(times), [length])
    if target is not None:
        ax.plot(before, result.data.X[0][target], color=drawing.INK, linewidth=1.3)
    handles: list[Any] = ax.plot(after, result.values[0], ".-", color=drawing.FOR, label="forecast")
    if not np.isnan(promise := result.promise[0]):
        style: dict[str, Any] = {"color": drawing.HIGHLIGHT, "linewidth": 3, "zorder": 0}
        name = f"{percent(promise)} interval"
        handles.append(ax.fill_between(after, result.low[0], result.high[0], label=name, **style))
    if result.data.y is not None:
        handles += ax.plot(after, result.truth[0], ".", color=drawing.INK, label="outcome")
    title = f"The forecast made at {moment(result.data, 0, length - 1)}"
    subject = drawing.with_unit(result.roles.subject, forecast_unit(result.data))
    drawing.label(ax, title, up=subject, handles=handles)
    ax.update_datalim([(before[0], result.values[0, 0])])
    ax.autoscale_view()
    drawing.show_times(ax, times)


def plot_drivers(drivers: "Drivers", ax: Any) -> Figure:
    rows, turns = grids.strongest_rows(drivers.shares), _turns(len(drivers.ahead))
    heights = [_INCHES_A_ROW * (1 + len(rows))] * len(turns)
    panels = drawing.mosaic(ax, [[str(turn)] for turn in turns], heights).values()
    across = f"{_steps('back', drivers.rhythm)}; 1 is the latest value. Darker cells matter more."
    for own, turn in zip(panels, turns, strict=True):
        shares = drivers.shares[turn, rows]
        grids.draw_grid(own, drivers.lags, shares, signed=False)
        title = f"What drives the forecast {lasting(drivers.ahead[turn], drivers.rhythm)} ahead"
        drawing.label(own, title, across if turn == turns[-1] else "")
        totals = zip(rows, shares.sum(axis=1), strict=True)
        names = [f"{drivers.variables[row][:18]}  {total:.0%}" for row, total in totals]
        drawing.name_rows(own, names)
        own.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        own.invert_xaxis()
    return drawing.figure_of(own)


def plot_accuracy(accuracy: ForecastAccuracy, ax: Any) -> Figure:
    errors, held = drawing.mosaic(ax, [["errors"], ["held"]], [2.2, 0.9]).values()
    steps, handles = np.arange(len(accuracy.reach)) + 1, []
    styles = [(drawing.FOR, "-"), *_YARDSTICKS]
    for (name, values), (colour, dash) in zip(accuracy.mean_errors.items(), styles, strict=False):
        look: dict[str, Any] = {"color": colour, "linewidth": 2.2 if name == MODEL else 1.2}
        handles += errors.plot(steps, values, dash, marker=".", label=name, **look)
    subject = drawing.with_unit(accuracy.subject, accuracy.unit)
    drawing.label(errors, "Mean absolute error", up=subject, handles=handles)
    errors.set_ylim(bottom=0)
    held.plot(steps, accuracy.coverage, ".-", color=drawing.FOR)
    held.axhline(accuracy.promise, color=drawing.NEUTRAL, zorder=0)
    title = f"Outcomes within the {percent(accuracy.promise)} interval"
    drawing.label(held, title, _steps("ahead", accuracy.rhythm))
    held.set_ylim(np.nanmin([*accuracy.coverage, accuracy.promise]) - 0.05, 1.005)
    held.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for own in (errors, held):
        own.set_xlim(0.5, len(steps) + 0.5)
        own.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return drawing.figure_of(errors)


def _steps(way: str, rhythm: str | None) -> str:
    """An axis's label, such as "hours ahead" or "steps of 15 minutes ahead"."""
    one = lasting(1, rhythm)
    return f"{one[2:]}s {way}" if one.startswith("1 ") else f"steps of {one} {way}"


def _turns(count: int) -> list[int]:
    """Which of the explained steps get a panel."""
    return np.linspace(0, count - 1, min(count, _MOST_STEPS)).round().astype(int).tolist()
