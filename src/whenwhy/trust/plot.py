"""The audit's picture: one small panel for each part."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from whenwhy.errors import WhenwhyError
from whenwhy.explanations.drawing import (
    AGAINST,
    FOR,
    INK,
    MOST_CHANNELS,
    NEUTRAL,
    figure_of,
    literal,
    mosaic,
    tidy,
)
from whenwhy.trust.parts.stability import STEADY
from whenwhy.trust.result import AuditPart

Rows = list[dict[str, Any]]

_SMALL = 8.5


def plot_audit(parts: dict[str, AuditPart], ax: Any) -> Figure:
    if not parts:
        raise WhenwhyError("Every part was skipped, so there is nothing to draw. See .skipped.")
    panels = mosaic(ax, *_layout(list(parts)))
    for name, part in parts.items():
        panel = panels[name]
        tidy(panel)
        title, draw = _DRAWINGS[name]
        draw(panel, part.rows)
        panel.set_title(title, loc="left", fontsize=10, color=INK)
        for label in (panel.xaxis.label, panel.yaxis.label):
            label.set(fontsize=_SMALL, color=INK)
        if panel.get_legend_handles_labels()[0]:
            panel.legend(frameon=False, fontsize=_SMALL)
    return figure_of(panel)


def _layout(names: list[str]) -> tuple[list[list[str]], list[float]]:
    """Rows of six columns, and their heights. Stability has one to itself, and the rest share."""
    rest = [name for name in names if name != "stability"]
    rows = np.array_split(rest, math.ceil(len(rest) / 3)) if rest else []
    layout = [row.repeat(6 // len(row)).tolist() for row in rows]
    wide = len(names) - len(rest)
    return [["stability"] * 6] * wide + layout, [2.5] * wide + [1.5] * len(rows)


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
    ax.set(yticks=range(len(names)), yticklabels=names, xticks=[], ylim=(len(names) - 0.5, -0.5))
    ax.set_xlabel("rising severity; orange is under 95%")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _shares(ax: Axes, x: list[float], lines: dict[str, list[float]], label: str) -> None:
    for (name, y), colour in zip(lines.items(), (AGAINST, FOR, INK), strict=False):
        ax.plot(x, y, "o-", color=colour, markersize=3.5, label=name, clip_on=False)
    ax.set(xlabel=label, ylim=(0, 1), xscale="log")
    ax.set_xticks(x, [f"{value:g}" for value in x])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(x=0.05)


def _bars(
    ax: Axes, names: list[Any], values: list[float], label: str, *, share: bool = False
) -> None:
    ax.barh(range(len(names)), values, 0.65, color=AGAINST)
    ax.set_yticks(range(len(names)), [literal(name, 18) for name in names])
    ax.set(xlabel=label, ylim=(max(len(names), 3) - 0.5, -0.5), xlim=(0, 1 if share else None))
    ax.xaxis.set_major_locator(MaxNLocator(2 if share else 3))


def _adversarial(ax: Axes, rows: Rows) -> None:
    lines = {method: _column(rows, "agreement", method=method) for method in ("FGSM", "PGD")}
    _shares(ax, _column(rows, "radius", method="PGD"), lines, "largest change (SD)")


def _saliency(ax: Axes, rows: Rows) -> None:
    last = rows[-3:]
    label = f"share altered by {last[0]['disturbance']}"
    _bars(ax, _column(last, "cells"), _column(last, "flipped"), label, share=True)


def _sensitivity(ax: Axes, rows: Rows) -> None:
    rows = sorted(rows, key=lambda row: -row["sensitivity"])[:MOST_CHANNELS]
    _bars(ax, _column(rows, "channel"), _column(rows, "sensitivity"), "sensitivity")


def _unusualness(ax: Axes, rows: Rows) -> None:
    _bars(ax, _column(rows, "score"), _column(rows, "auroc"), "AUROC; 0.5 is chance", share=True)
    ax.axvline(0.5, color=NEUTRAL, linewidth=1)


def _abstention(ax: Axes, rows: Rows) -> None:
    lines = {"ordinary": _column(rows, "refused"), "outliers": _column(rows, "outliers_refused")}
    _shares(ax, _column(rows, "alpha"), lines, "alpha")


def _uncertainty(ax: Axes, rows: Rows) -> None:
    _bars(ax, _column(rows, "series"), _column(rows, "epistemic"), "epistemic uncertainty")


def _calibration(ax: Axes, rows: Rows) -> None:
    counts = np.array(_column(rows, "cases"))
    ax.plot([0, 1], [0, 1], color=NEUTRAL, linewidth=1)
    x, y = _column(rows, "confidence"), _column(rows, "accuracy")
    ax.scatter(x, y, 8 + 90 * counts / counts.max(), color=AGAINST, clip_on=False, zorder=3)
    ax.set(xlabel="confidence", ylabel="accuracy", xlim=(0, 1), ylim=(0, 1))


def _conformal(ax: Axes, rows: Rows) -> None:
    alphas, lines = _column(rows, "alpha"), {"hold the truth": _column(rows, "coverage")}
    if "single" in rows[0]:
        lines["name one class"] = _column(rows, "single")
    ax.plot(alphas, 1 - np.array(alphas), color=NEUTRAL, linewidth=4, label="promised")
    _shares(ax, alphas, lines, "alpha")


def _reproducibility(ax: Axes, rows: Rows) -> None:
    names = [f"model {index}" for index in _column(rows[1:], "model")]
    _bars(ax, names, _column(rows[1:], "agreement"), "share of the same answers", share=True)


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
