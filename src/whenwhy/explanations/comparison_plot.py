"""A comparison as one row for each method, and one panel for each quality."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from whenwhy.explanations import drawing
from whenwhy.explanations.wording import number

if TYPE_CHECKING:
    import pandas as pd

    from whenwhy.explanations.comparison import Comparison
    from whenwhy.explanations.readable import ReadableModels

# Each column's title, and the spread that sets its decimals.
Columns = dict[str, tuple[str, float | None]]

_OF_METHODS: Columns = {
    "localisation": ("finds the marks\n(higher is better)", 1),
    "instability": ("instability\n(lower is better)", 1),
    "sanity": ("sanity check\n(lower is better)", 1),
    "agreement": ("agreement with\nthe others", 1),
    "milliseconds": ("milliseconds\na case", None),
}
_OF_MODELS: Columns = {
    "agreement": ("agreement with\nyour model", 1),
    "parts": ("patterns or\nrules", 100),
    "kilobytes": ("size,\nkB", None),
    "fit_seconds": ("seconds\nto train", None),
    "predict_seconds": ("seconds\nto predict", None),
}
_MARKERS = "s^Dv<>"


def plot_comparison(result: "Comparison", ax: Any) -> Figure:
    table = result.to_frame()
    table["milliseconds"] = 1000 * table["seconds"]
    title = "faithfulness (0 is chance); orange is\nthe best, or within noise of it"
    first = _draw_table(
        ax, table, "faithfulness", title, table["near_best"].to_numpy(), _OF_METHODS
    )
    for filler, marker in zip(result.fillers, _MARKERS, strict=False):
        style: dict[str, Any] = {"color": drawing.AGAINST, "markerfacecolor": "none"}
        below = np.arange(len(table)) + 0.25
        first.plot(table[filler], below, marker, markersize=4, label=filler, **style)
    first.axvline(0, color=drawing.NEUTRAL, linestyle=":")
    place: dict[str, Any] = {"loc": "upper right", "bbox_to_anchor": (1, 0), "borderaxespad": 1.8}
    first.legend(ncols=3, frameon=False, fontsize=8, handletextpad=0, columnspacing=0.6, **place)
    return drawing.figure_of(first)


def plot_readable(result: "ReadableModels", ax: Any) -> Figure:
    table = result.to_frame()
    quality, is_own = str(table.columns[0]), np.arange(len(table)) == 0
    first = _draw_table(ax, table, quality, quality.replace("_", " "), is_own, _OF_MODELS)
    return drawing.figure_of(first)


def _draw_table(
    ax: Any, table: "pd.DataFrame", main: str, title: str, is_marked: np.ndarray, columns: Columns
) -> Axes:
    """The `main` column with its intervals, whose axes are returned; then bars for the others."""
    shown = [name for name in columns if name in table and table[name].notna().any()]
    panels = drawing.mosaic(ax, [[main] * 2 + shown], [0.7 + 0.36 * len(table)])
    first, rows = panels[main], np.arange(len(table))
    colours = np.where(is_marked, drawing.FOR, drawing.INK).tolist()
    first.hlines(rows, table["low"], table["high"], colours, linewidth=2, alpha=0.5)
    first.scatter(table[main], rows, 36, colours, zorder=3)
    drawing.tidy(first)
    drawing.name_rows(first, list(table.index))
    first.margins(x=0.06)
    first.xaxis.set_major_locator(MaxNLocator(4))
    first.set_title(title, loc="left", fontsize=8.5, color=drawing.INK)
    for name in shown:
        _draw_bars(panels[name], table[name].to_numpy(float), *columns[name])
    return first


def _draw_bars(ax: Axes, values: np.ndarray, title: str, spread: float | None) -> None:
    bars = ax.barh(range(len(values)), values, 0.5, color=drawing.NEUTRAL)
    digits = ["" if np.isnan(value) else number(value, spread) for value in values]
    ax.bar_label(bars, digits, padding=2, fontsize=8, color=drawing.INK)
    ax.set_axis_off()
    ax.margins(x=0.45)
    ax.set_ylim(len(values) - 0.5, -0.5)
    ax.set_title(title, loc="left", fontsize=8.5, color=drawing.INK)
