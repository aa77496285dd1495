"""The audit's picture: one small panel for each part."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from whenwhy.errors import WhenwhyError
from whenwhy.explanations import drawing
from whenwhy.explanations.bars import draw_bars
from whenwhy.explanations.drawing import AGAINST, FOR, INK, NEUTRAL
from whenwhy.trust.parts.stability import STEADY
from whenwhy.trust.result import AuditPart

Rows = list[dict[str, Any]]

_SMALL = 8.5


def plot_audit(parts: dict[str, AuditPart], ax: Any) -> Figure:
    if not parts:
        raise WhenwhyError(
            "Every part of the audit was skipped, for the reasons that its text gives."
        )
    panels = drawing.mosaic(ax, *_layout(list(parts)))
    for name, panel in panels.items():
        title, draw = _DRAWINGS[name]
        draw(panel, parts[name].rows)
        panel.set_title(title, loc="left", fontsize=10, color=INK)
        if panel.get_legend_handles_labels()[0]:
            panel.legend(frameon=False, fontsize=_SMALL)
    return drawing.figure_of(panel)


def _layout(names: list[str]) -> tuple[list[list[str]], list[float]]:
    """Rows of two columns, and their heights. With more, a long channel name breaks the layout."""
    rest = [name for name in names if name != "stability"]
    rows = np.array_split(rest, math.ceil(len(rest) / 2)) if rest else []
    layout = [row.repeat(2 // len(row)).tolist() for row in rows]
    wide = len(names) - len(rest)
    return [["stability"] * 2] * wide + layout, [2.5] * wide + [1.5] * len(rows)


def _column(rows: Rows, name: str, **where: str) -> list[Any]:
    return [row[name] for row in rows if where.items() <= row.items()]


def _stability(ax: Axes, rows: Rows) -> None:
    names = list(dict.fromkeys(_column(rows, "corruption")))
    for line, name in enumerate(names):
        for step, row in enumerate(row for row in rows if row["corruption"] == name):
            lost, is_steady = 1 - row["agreement"], row["agreement"] >= STEADY
            colour = (AGAINST, 0.1) if is_steady else (FOR, min(0.2 + 1.2 * lost, 0.8))
            ax.barh(line, 0.97, 0.9, step, color=colour)
            level = row["level"] if row["level"].endswith("%") else f"{row['level']} SD"
            level = "one" if name == "dead channel" else level
            text: dict[str, Any] = {"va": "center", "fontsize": _SMALL, "color": INK}
            ax.text(step + 0.05, line, level, **text)
            ax.text(step + 0.92, line, f"{row['agreement']:.1%}", ha="right", weight="bold", **text)
    drawing.label(ax, across="rising severity; orange is under 95%")
    drawing.name_rows(ax, names)
    ax.set_xticks([])
    ax.spines[:].set_visible(False)


def _shares(ax: Axes, x: list[float], lines: dict[str, list[float]], label: str) -> None:
    for (name, y), colour in zip(lines.items(), (AGAINST, FOR, INK), strict=False):
        ax.plot(x, y, "o-", color=colour, markersize=3.5, label=name, clip_on=False)
    drawing.label(ax, across=label)
    ax.set(ylim=(0, 1), xscale="log")
    ax.set_xticks(x, [f"{value:g}" for value in x])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(x=0.05)


def _bars(ax: Axes, rows: Rows, names: str, values: str, label: str, most: int | None = 1) -> None:
    """In blue, since orange means a fault here."""
    draw_bars(ax, _column(rows, names), np.array(_column(rows, values)), label, AGAINST)
    ax.set_xlim(0, most)


def _adversarial(ax: Axes, rows: Rows) -> None:
    lines = {method: _column(rows, "agreement", method=method) for method in ("FGSM", "PGD")}
    _shares(ax, _column(rows, "radius", method="PGD"), lines, "largest change (SD)")


def _saliency(ax: Axes, rows: Rows) -> None:
    _bars(ax, rows[-3:], "cells", "flipped", f"share altered by {rows[-1]['disturbance']}")


def _sensitivity(ax: Axes, rows: Rows) -> None:
    rows = sorted(rows, key=lambda row: -row["sensitivity"])[: drawing.MOST_CHANNELS]
    _bars(ax, rows, "channel", "sensitivity", "sensitivity", most=None)


def _unusualness(ax: Axes, rows: Rows) -> None:
    _bars(ax, rows, "score", "auroc", "AUROC; 0.5 is chance")
    ax.axvline(0.5, color=NEUTRAL, linewidth=1)


def _abstention(ax: Axes, rows: Rows) -> None:
    lines = {"ordinary": _column(rows, "refused"), "outliers": _column(rows, "outliers_refused")}
    _shares(ax, _column(rows, "alpha"), lines, "alpha")


def _uncertainty(ax: Axes, rows: Rows) -> None:
    _bars(ax, rows, "series", "epistemic", "epistemic uncertainty", most=None)


def _calibration(ax: Axes, rows: Rows) -> None:
    counts = np.array(_column(rows, "cases"))
    ax.plot([0, 1], [0, 1], color=NEUTRAL, linewidth=1)
    x, y = _column(rows, "confidence"), _column(rows, "accuracy")
    ax.scatter(x, y, 8 + 90 * counts / counts.max(), color=AGAINST, clip_on=False, zorder=3)
    drawing.label(ax, across="confidence", up="accuracy")
    ax.set(xlim=(0, 1), ylim=(0, 1))


def _conformal(ax: Axes, rows: Rows) -> None:
    alphas, lines = _column(rows, "alpha"), {"hold the truth": _column(rows, "coverage")}
    if "single" in rows[0]:
        lines["name one class"] = _column(rows, "single")
    ax.plot(alphas, 1 - np.array(alphas), color=NEUTRAL, linewidth=4, label="promised")
    _shares(ax, alphas, lines, "alpha")


def _reproducibility(ax: Axes, rows: Rows) -> None:
    others = [row | {"model": f"model {row['model']}"} for row in rows[1:]]
    _bars(ax, others, "model", "agreement", "share of the same answers")


_DRAWINGS: dict[str, tuple[str, Callable[[Axes, Rows], None]]] = {
    "stability": ("Answers that stay the same under sensor faults", _stability),
    "adversarial": ("Answers kept under attack", _adversarial),
    "saliency": ("Disturbing a tenth", _saliency),
    "sensitivity": ("Reach over the answer", _sensitivity),
    "unusualness": ("Finding outliers", _unusualness),
    "abstention": ("Series refused", _abstention),
    "uncertainty": ("Disagreement", _uncertainty),
    "calibration": ("Calibration", _calibration),
    "conformal": ("Conformal prediction", _conformal),
    "reproducibility": ("Other seeds", _reproducibility),
}
