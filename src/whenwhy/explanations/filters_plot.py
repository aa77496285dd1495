"""Filters as traces under the series, as bars by cluster, and as removal curves."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from whenwhy.explanations import drawing
from whenwhy.explanations.attribution_plot import draw_map, panels_for
from whenwhy.explanations.filters import INACTIVE
from whenwhy.explanations.wording import percent, predicted

if TYPE_CHECKING:
    from whenwhy.explanations.filters import FilterSurvey, FilterViews

# The most important clusters get a colour each, from Okabe and Ito's palette; the rest are grey.
_COLOURS = (drawing.FOR, drawing.AGAINST, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_ORDERS = {
    "most": ("most important first", drawing.FOR, "-"),
    "random": ("at random", drawing.INK, ":"),
    "least": ("least important first", drawing.AGAINST, "-"),
}
_TITLE: dict[str, Any] = {"loc": "left", "fontsize": 9, "color": drawing.INK}


def plot_survey(survey: "FilterSurvey", ax: Any) -> Figure:
    axes = drawing.mosaic(ax, [["bars", "removal"]], [2.4])
    _draw_survey(axes, survey)
    return drawing.figure_of(axes["bars"])


def plot_views(result: "FilterViews", ax: Any) -> Figure:
    panels = [f"channel {index}" for index in range(min(3, panels_for(result.data)))]
    layout = [*([name] * 2 for name in [*panels, "traces"]), ["bars", "removal"]]
    heights = [1.6 / len(panels)] * len(panels) + [0.35 * len(result.details["filters"][0]), 1.5]
    axes = drawing.mosaic(ax, layout, heights)
    title = f"Case {result.data.ids[0]}: {predicted(result, 0)}"
    curves = [axes[name] for name in panels]
    draw_map(curves, result.data[0], result.values[0], title=title, ends=None)
    axes["traces"].sharex(axes[panels[-1]])
    _draw_traces(axes["traces"], result)
    _draw_survey(axes, result.survey)
    return drawing.figure_of(axes["bars"])


def _colours(survey: "FilterSurvey") -> list[str]:
    leading = dict(zip(survey.clusters[survey.representatives], _COLOURS, strict=False))
    return [leading.get(cluster, drawing.NEUTRAL) for cluster in survey.clusters]


def _draw_traces(ax: Axes, result: "FilterViews") -> None:
    times, (start, stop) = drawing.time_axis(result.data, 0), result.details["fields"][0]
    filters, colours = result.details["filters"][0], _colours(result.survey)
    centres = (start + stop - 1) / 2
    if not np.ptp(centres):  # every position sees the whole series
        centres = np.linspace(0, len(times) - 1, len(centres))
    places = np.interp(centres, range(len(times)), times)
    for row, (number, trace) in enumerate(zip(filters, result.details["traces"][0], strict=True)):
        height = 0.85 * (trace - trace.min()) / (np.ptp(trace) or 1)
        ax.fill_between(places, -row, height - row, color=colours[number], linewidth=0.6)
    drawing.tidy(ax)
    names = [f"filter {k}: {percent(result.share(0, k))}" for k in filters]
    ax.set_yticks(0.3 - np.arange(len(filters)), names)
    title = f"Where the leading filters of {result.survey.layer} respond, coloured by cluster"
    ax.set_title(drawing.literal(title), **_TITLE)


def _draw_survey(axes: dict[str, Axes], survey: "FilterSurvey") -> None:
    bars, removal = axes["bars"], axes["removal"]
    turns = {cluster: turn for turn, cluster in enumerate(survey.clusters[survey.representatives])}
    turns[INACTIVE] = len(turns)
    order = sorted(survey.ranking, key=lambda k: turns[survey.clusters[k]])
    bars.bar(range(len(order)), survey.importance[order], 1, color=np.take(_colours(survey), order))
    drawing.label(bars, across=f"{len(order)} filters, grouped by cluster")
    bars.set_xticks([])
    bars.set_title(f"Mean importance over {survey.n} series", **_TITLE)
    for name, (label, colour, style) in _ORDERS.items():
        curve = survey.removal[name]
        removal.plot(np.linspace(0, 1, len(curve)), curve, style, color=colour, label=label)
    drawing.label(removal, across="share of filters silenced")
    removal.xaxis.set_major_formatter(PercentFormatter(1))
    removal.set_title(f"Change in the {survey.score}", **_TITLE)
    removal.set_ylim(top=1.45 * removal.get_ylim()[1])
    removal.legend(frameon=False, fontsize=8, loc="upper left", ncols=2)
