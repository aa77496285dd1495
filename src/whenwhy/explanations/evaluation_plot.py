"""An evaluation as its curves, over one row for each score."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from whenwhy.data.series import mean_of_present
from whenwhy.explanations import drawing
from whenwhy.explanations.measures import Measure
from whenwhy.explanations.wording import number

if TYPE_CHECKING:
    from whenwhy.explanations.evaluation import Evaluation

_ROW_INCHES, _CURVE_INCHES = 0.24, 2.1
_VERDICTS = {True: "passed", False: "failed", None: ""}
_LINES = {
    "most": ("most relevant first", drawing.FOR, "-"),
    "least": ("least relevant first", drawing.AGAINST, "-"),
    "random": ("at random", drawing.INK, ":"),
    "protected": ("by the map", drawing.FOR, "-"),
    "signed": ("with signs", drawing.FOR, "-"),
    "absolute": ("ignoring signs", drawing.AGAINST, "--"),
}
_AXES = {
    "activation_test": ("rest replaced {}", "change in the main filter"),
    "filter_removal": ("share of the filters silenced", "change in the score"),
    "model_randomisation": ("share of the layers redrawn", "rank correlation of the maps"),
}


def plot_evaluation(result: "Evaluation", ax: Any) -> Figure:
    deletions = [name for name, curves in result.curves.items() if "deletion" in curves]
    others = [name for name in result.curves if name not in deletions]
    rows = [names for names in (deletions, others[:3], others[3:]) if names]
    columns = math.lcm(*map(len, rows))
    layout = [np.repeat(names, columns // len(names)).tolist() for names in [*rows, ["scores"]]]
    heights = [_CURVE_INCHES] * len(rows) + [0.3 + _ROW_INCHES * len(result.measures)]
    panels = drawing.mosaic(ax, layout, heights)
    for name in deletions:
        _draw_deletion(panels[name], name, result.curves[name])
        panels[name].sharey(panels[deletions[0]])
    for name in others:
        _draw_inner(panels[name], name, result.curves[name])
    first = panels[layout[0][0]]
    first.autoscale()  # over the curves of all that share its scale
    _draw_scores(panels["scores"], result.measures)
    drawing.draw_heading([first], result.headline(), first.get_lines() if deletions else [])
    return drawing.figure_of(first)


def _draw_deletion(ax: Axes, filler: str, curves: dict[str, np.ndarray]) -> None:
    lines = {
        "most": curves["deletion"],
        "random": curves.get("random_deletion"),
        "least": np.flip(curves["insertion"], 1),
    }
    _draw_curves(ax, lines, f"share replaced by {filler}", "the model's score")


def _draw_inner(ax: Axes, name: str, curves: dict[str, np.ndarray]) -> None:
    """The curves of a metric that looks inside the network."""
    metric, _, filler = name.partition(" ")
    across, up = _AXES[metric]
    # Randomisation has no stage at which nothing is redrawn, and there the maps are the same.
    if metric == "model_randomisation":
        curves = {key: np.insert(own, 0, 1, axis=1) for key, own in curves.items()}
    _draw_curves(ax, curves, across.format(filler), up)
    ax.legend(frameon=False, fontsize=8, handlelength=1.2, labelspacing=0.2).set_in_layout(False)


def _draw_curves(ax: Axes, curves: Mapping[str, np.ndarray | None], across: str, up: str) -> None:
    for name, levels in curves.items():
        if levels is not None:
            label, colour, style = _LINES[name]
            means = mean_of_present(levels, axis=0)
            ax.plot(np.linspace(0, 1, len(means)), means, style, color=colour, label=label)
    drawing.label(ax, across=across, up=up)
    ax.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_scores(ax: Axes, measures: list[Measure]) -> None:
    """Scores have different units, so each row is scaled by its own largest figure."""
    for row, measure in enumerate(measures):
        figures = np.array([measure.mean, measure.random, *measure.interval])
        mean, random, low, high = figures / max(1, np.abs(np.nan_to_num(figures)).max())
        colour = {True: drawing.AGAINST, False: drawing.FOR}.get(measure.passed, drawing.INK)  # type: ignore[arg-type]
        ax.plot([low, high], [row, row], color=colour, linewidth=2, alpha=0.5)
        ax.plot(mean, row, "X" if measure.passed is False else "o", color=colour, markersize=6)
        ax.plot(random, row, "o", color=drawing.INK, markerfacecolor="none", markersize=6)
        figure = "undefined" if np.isnan(mean) else number(measure.mean, max(1, abs(measure.mean)))
        note = f"{figure}  {_VERDICTS[measure.passed]}"
        ax.text(1.01, row, note, transform=ax.get_yaxis_transform(), va="center", fontsize=8.5)
    key = "score and its 95% interval; ○ at random. A row with figures over 1 is scaled down."
    drawing.label(ax, across=key)
    ax.set_yticks(range(len(measures)), [drawing.literal(m.title, 44) for m in measures])
    ax.set_ylim(len(measures) - 0.5, -0.5)
    ax.margins(x=0.03)
    ax.grid(axis="y", color=drawing.BAND)
