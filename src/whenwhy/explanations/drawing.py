"""The look of every plot, and the pieces that plots share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from whenwhy.data.dataset import Dataset
from whenwhy.data.forecasts import window_times
from whenwhy.data.timeline import is_dated
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.usual import UsualRange
from whenwhy.explanations.wording import counts_back

# Blue against orange, from Okabe and Ito's palette, stays distinct under all common forms of
# colour blindness. The middle is grey, not white, so that the curve never vanishes.
FOR, AGAINST, NEUTRAL = "#d55e00", "#0072b2", "#b4b8bd"
INK, BAND, HIGHLIGHT = "#30343a", "#e4e7eb", "#fdf0d5"
SIGNED = LinearSegmentedColormap.from_list("signed", [AGAINST, NEUTRAL, FOR])
UNSIGNED = LinearSegmentedColormap.from_list("unsigned", [NEUTRAL, FOR])

# For ticks that are years, months, days, hours, minutes and seconds apart.
_DATE_FORMATS: dict[str, Any] = {
    "formats": ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S.%f"],
    "zero_formats": ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"],
    "offset_formats": ["", "%Y", "%Y", "%d %b %Y", "%d %b %Y", "%d %b %Y %H:%M"],
}

WIDTH = 9.0
MOST_CHANNELS = 12


def literal(text: object, most: int = 90) -> str:
    """Users' text for Matplotlib, which would read `$...$` as mathematics."""
    return _shortened(str(text), most).replace("$", r"\$")


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def grid_shape(panels: int) -> tuple[int, int]:
    columns = 1 if panels <= 3 else 2 if panels <= 8 else 3
    return math.ceil(panels / columns), columns


def block_height(panels: int) -> float:
    """Inches for one case's panels, with their title and key."""
    return 2.9 if panels == 1 else 1.2 + 1.15 * grid_shape(panels)[0]


def blocks(ax: Any, count: int, panels: int) -> list[list[Axes]]:
    """`panels` axes for each of `count` cases: in a new figure, or in the caller's `ax`.

    `ax` may be one axes, which is divided up if need be, as many axes as there are panels, or an
    empty figure.
    """
    if ax is None:
        ax = _new_figure(count * block_height(panels))
    if isinstance(ax, Figure):
        parts: Any = ax.subfigures(count) if count > 1 else [ax]
        rows, columns = grid_shape(panels)
        return [[part.add_subplot(rows, columns, i + 1) for i in range(panels)] for part in parts]
    axes = list(np.ravel(ax))
    if len(axes) == 1 < count * panels:
        axes[0].set_axis_off()
        height = 1 / (count * panels)
        axes = [
            axes[0].inset_axes((0, 1 - (row + 1) * height, 1, 0.8 * height))
            for row in range(count * panels)
        ]
    if len(axes) != count * panels:
        raise WhenwhyError(f"ax= holds {len(axes)} axes, but the plot has {count * panels} panels.")
    return [axes[start : start + panels] for start in range(0, len(axes), panels)]


def mosaic(ax: Any, layout: Any, heights: Sequence[float]) -> dict[str, Axes]:
    """Named panels in rows of `heights` inches: in a new figure, or in the caller's `ax`."""
    if ax is None:
        ax = _new_figure(sum(heights) + 0.7 * len(heights))
    if isinstance(ax, Figure):
        return ax.subplot_mosaic(layout, height_ratios=heights)
    names = list(dict.fromkeys(name for row in layout for name in row))
    return dict(zip(names, blocks(ax, 1, len(names))[0], strict=True))


def _new_figure(height: float) -> Figure:
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(WIDTH, height), layout="constrained")


def figure_of(ax: Axes) -> Figure:
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def time_axis(data: Dataset, case: int) -> np.ndarray:
    places = on_axis(window_times(data, case))
    return places - places[-1] if counts_back(data) else places


def on_axis(times: np.ndarray) -> np.ndarray:
    return date2num(times) if is_dated(times) else times.astype(float)


def cell_edges(centres: np.ndarray) -> np.ndarray:
    """Where each step begins and ends: half way to its neighbours."""
    return np.concatenate([centres[:1], (centres[1:] + centres[:-1]) / 2, centres[-1:]], axis=0)


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(NEUTRAL)
    ax.tick_params(color=NEUTRAL, labelcolor=INK, labelsize=8.5)
    ax.yaxis.set_major_locator(MaxNLocator(4))
    ax.margins(x=0.01)


def label(
    ax: Axes, title: str = "", across: str = "", up: str = "", handles: Sequence[Any] = ()
) -> None:
    """Tidy the axes, and give them a heading and the labels of x and y."""
    tidy(ax)
    ax.set_xlabel(literal(across), fontsize=9, color=INK)
    ax.set_ylabel(literal(up, 32), fontsize=9, color=INK)
    if title:
        draw_heading([ax], title, handles)


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def label_panels(axes: Sequence[Axes], data: Dataset, channels: Sequence[int]) -> None:
    """Channel names and units up the side; steps or times along the bottom row."""
    times = window_times(data, 0)
    across = "step" if data.times is None else with_unit("time", data.time_unit)
    for index, (ax, channel) in enumerate(zip(axes, channels, strict=True)):
        is_at_bottom = index >= len(axes) - grid_shape(len(axes))[1]
        name = with_unit(_shortened(data.channels[channel], 18), data.units[channel])
        label(ax, across=across if is_at_bottom and not is_dated(times) else "", up=name)
        show_times(ax, times)
        if not is_at_bottom:
            ax.tick_params(labelbottom=False)


def show_times(ax: Axes, times: np.ndarray) -> None:
    """Ticks at round dates, or at whole numbers where the times are whole."""
    if is_dated(times):
        locator = AutoDateLocator(minticks=3, maxticks=7)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, **_DATE_FORMATS))
        ax.xaxis.get_offset_text().set(fontsize=8.5, color=INK)
    elif times.dtype.kind != "f":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """The first name at the top."""
    ax.set_yticks(range(len(names)), [literal(name, 24) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def draw_usual(ax: Axes, times: np.ndarray, usual: UsualRange, channel: int) -> Any:
    name = literal(f"usual range of {usual.group}", 60)
    low, high = usual.low[channel], usual.high[channel]
    return ax.fill_between(times, low, high, color=BAND, linewidth=0, label=name, zorder=1)


def relevance_colours(values: np.ndarray, signed: bool) -> ScalarMappable:
    """One scale for all panels. Extreme steps are clipped, or they would grey out the rest."""
    sizes = np.abs(values)
    limit = max(float(np.quantile(sizes, 0.98)), float(sizes.max()) / 4) or 1.0
    return ScalarMappable(Normalize(-limit if signed else 0, limit), SIGNED if signed else UNSIGNED)


def draw_coloured_curve(
    ax: Axes, times: np.ndarray, x: np.ndarray, relevance: np.ndarray, colours: ScalarMappable
) -> None:
    """Each step colours the line around its own point, and thickens it as it matters more."""
    points = np.column_stack([times, x])
    edges = cell_edges(points)
    pieces = np.stack([edges[:-1], points, edges[1:]], axis=1)
    strength = np.minimum(np.abs(relevance) / colours.norm.vmax, 1)
    order = np.argsort(strength)
    thinnest = 1.5 if len(x) <= 300 else 0.9
    curve = LineCollection(
        list(pieces[order]),
        array=relevance[order],
        cmap=colours.cmap,
        norm=colours.norm,
        linewidths=thinnest * (1 + 1.3 * strength[order]),
        capstyle="round",
        zorder=3,
    )
    ax.add_collection(curve)
    if np.isnan(x).any():  # a value between gaps has no line to colour
        ax.scatter(times, x, 8, colours.to_rgba(relevance), zorder=3)
        ax.update_datalim([(times[0], 0), (times[-1], 0)], updatey=False)
    ax.autoscale_view()


def draw_colour_key(axes: Sequence[Axes], colours: ScalarMappable, ends: tuple[str, str]) -> None:
    rows = grid_shape(len(axes))[0]
    bar = axes[0].figure.colorbar(colours, ax=axes, pad=0.015, shrink=min(1, 1.6 / rows), aspect=16)
    bar.set_ticks(colours.get_clim(), labels=ends)
    bar.ax.tick_params(length=0, labelsize=8.5, labelcolor=INK)
    bar.outline.set_visible(False)


def draw_heading(axes: Sequence[Axes], title: str, handles: Sequence[Any]) -> None:
    """A title above the first panel, and under it the legend in one line."""
    first = axes[0]
    first.set_title(literal(title), loc="left", fontsize=11, color=INK, pad=22 if handles else 6)
    if handles:
        draw_legend(first, handles)


def draw_legend(ax: Axes, handles: Sequence[Any], *, at_right: bool = False) -> None:
    """In one line, just above the axes."""
    legend = ax.legend(
        handles=handles,
        loc="lower right" if at_right else "lower left",
        bbox_to_anchor=(at_right, 1),
        ncols=len(handles),
        frameon=False,
        fontsize=8.5,
        borderaxespad=0,
        borderpad=0.2,
    )
    legend.set_in_layout(False)  # it may run on above the next column
