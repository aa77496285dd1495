"""Pictures of what forecasters say of themselves."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whenwhy.data.forecasts import forecast_times
from whenwhy.explanations import drawing
from whenwhy.explanations.attribution_plot import MOST_CASES
from whenwhy.explanations.forecasts import grids
from whenwhy.explanations.forecasts.attention import REGIME_DISTANCE, AttentionSummary
from whenwhy.explanations.forecasts.lags import by_variable

if TYPE_CHECKING:
    from whenwhy.explanations.forecasts.seasons import SeasonSummary, TrendAndSeason


def plot_attention(summary: AttentionSummary, ax: Any) -> Figure:
    table = summary.to_frame().sort_values(["kind", "median"], ascending=False)
    table = table.groupby("kind").head(drawing.MOST_CHANNELS)
    layout = [["variables", "cells"], ["pattern", "pattern"], ["regimes", "regimes"]]
    panels = drawing.mosaic(ax, layout, [max(1.2, 0.2 * len(table)), 1.5, 1.5])

    own, rows = panels["variables"], np.arange(len(table))
    own.hlines(rows, table["low"], table["high"], color=drawing.NEUTRAL, linewidth=3)
    own.plot(table["median"], rows, "o", color=drawing.FOR)
    drawing.label(own, "Each variable's weight", "median, and 10th to 90th percentile")
    kinds = table["kind"].map(lambda kind: "" if kind == "past" else f" ({kind})")
    drawing.name_rows(own, list(table["variable"] + kinds))
    own.set_xlim(0, 1.05 * table["high"].max())

    own, (names, lags, cells) = panels["cells"], by_variable(summary.roles, summary.cells)
    shown = grids.strongest_rows(cells)
    grids.draw_grid(own, lags, cells[shown], signed=False)
    drawing.label(own, "Its average map", grids.LAG)
    drawing.name_rows(own, [names[row] for row in shown])
    own.invert_xaxis()

    _draw_pattern(panels["pattern"], summary)
    _draw_regimes(panels["regimes"], summary)
    return drawing.figure_of(own)


def _draw_pattern(ax: Axes, summary: AttentionSummary) -> None:
    is_past = summary.lags > 0
    lags, (low, _, high) = summary.lags[is_past], summary.spread[:, is_past]
    band = ax.fill_between(lags, low, high, color=drawing.BAND, label="10th to 90th percentile")
    mean = ax.plot(lags, summary.patterns[0, is_past], color=drawing.FOR, label="mean")
    drawing.label(ax, "Attention for the first step ahead", grids.LAG, "weight", [*mean, band])
    ax.set_ylim(bottom=0)
    ax.invert_xaxis()


def _draw_regimes(ax: Axes, summary: AttentionSummary) -> None:
    name = summary.series[summary.distances.argmax()]
    times, distances = (part[summary.series == name] for part in (summary.times, summary.distances))
    ax.plot(drawing.on_axis(times), distances, color=drawing.AGAINST, linewidth=1)
    line = ax.axhline(REGIME_DISTANCE, color=drawing.FOR, linestyle="--", label="another regime")
    title = f"How far attention lies from its usual pattern{name and f': {name}'}"
    drawing.label(ax, title, up="distance", handles=[line])
    drawing.show_times(ax, times)
    ax.set_ylim(0, max(1.2 * REGIME_DISTANCE, 1.05 * distances.max()))


def plot_trend_and_season(result: "TrendAndSeason", ax: Any) -> Figure:
    data, details = result.data, result.details
    blocks = drawing.blocks(ax, min(len(result), MOST_CASES), 1)
    for case, (own,) in enumerate(blocks):
        channel, trend = details["channel"][case], details["trend"][case]
        values = result.values[case][channel]
        colours = drawing.relevance_colours(values, signed=True)
        drawing.draw_coloured_curve(
            own, drawing.time_axis(data, case), data.X[case][channel], values, colours
        )
        later = drawing.on_axis(forecast_times(data, case, len(trend)))
        whole = trend + details["season"][case]
        handles = own.plot(later, trend, "--", color=drawing.INK, label="trend")
        handles += own.plot(later, whole, ".-", color=drawing.INK, label="trend plus season")
        drawing.label_panels([own], data[case], [channel])
        drawing.draw_heading([own], f"Case {data.ids[case]}", handles)
        drawing.draw_colour_key([own], colours, ("lowers it", "raises it"))
    return drawing.figure_of(blocks[0][0])


def plot_seasons(summary: "SeasonSummary", ax: Any) -> Figure:
    panels = drawing.mosaic(ax, [["parts", "waves", "waves"]], [2.0])
    parts, waves = panels["parts"], panels["waves"]
    parts.bar(list(summary.movement), list(summary.movement.values()), color=drawing.AGAINST)
    drawing.label(parts, "Movement in the horizon", up=summary.subject)
    shown = np.sort(np.argsort(-summary.amplitudes)[: drawing.MOST_CHANNELS])
    periods = [f"{period:.3g}" for period in summary.periods[shown]]
    waves.bar(range(len(shown)), summary.amplitudes[shown], color=drawing.FOR)
    waves.set_xticks(range(len(shown)), periods)
    drawing.label(waves, "The season's waves", "period in steps", "mean amplitude")
    return drawing.figure_of(parts)
