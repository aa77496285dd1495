"""Fuzzy rules drawn with their sets."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whenwhy.explanations.drawing import FOR, INK, SIGNED, figure_of, label, literal, mosaic, tidy
from whenwhy.explanations.fuzzy_summary import FuzzySummary
from whenwhy.explanations.rule_base import Scale
from whenwhy.explanations.wording import percent

_RULES, _SCALES, _GROUPS, _COLUMNS = 10, 6, 12, 3


def plot_fuzzy_summary(summary: FuzzySummary, ax: Any) -> Figure:
    outputs = summary.outputs[:1]
    scales = summary.scales(_RULES)[: _SCALES - len(outputs)] + outputs
    lines = [
        line
        for base, rule, say in summary.leading(_RULES)
        for line in textwrap.wrap(
            f"{base.text(rule)} [{percent(say)}]", 135, subsequent_indent="      ", max_lines=3
        )
    ]
    columns = max(1, min(_COLUMNS, len(scales)))
    cells = [f"set {i}" for i in range(-(-len(scales) // columns) * columns)]
    layout = [["rules"] * columns, *np.reshape(cells, (-1, columns)).tolist()]
    heights = [0.17 * len(lines) + 0.1] + [1.2] * (len(layout) - 1)
    if len(summary.weights) > 1:
        layout.append(["weights"] * columns)
        heights.append(1.2)
    panels = mosaic(ax, layout, heights)

    _write_rules(panels["rules"], lines)
    for cell, scale in zip(cells, scales, strict=False):
        _draw_sets(panels[cell], scale, is_output=scale in outputs)
    for cell in cells[len(scales) :]:
        panels[cell].set_axis_off()
    if "weights" in panels:
        _draw_weights(panels["weights"], summary.weights)
    return figure_of(panels["rules"])


def _write_rules(ax: Axes, lines: list[str]) -> None:
    ax.set_axis_off()
    ax.set_title("The leading rules, and their mean say", loc="left", fontsize=11, color=INK)
    for row, line in enumerate(lines):
        height = 1 - row / len(lines)
        ax.text(0, height, literal(line, 200), va="top", fontsize=8, color=INK, in_layout=False)


def _draw_sets(ax: Axes, scale: Scale, *, is_output: bool) -> None:
    low, high = scale.span
    if is_output:  # a conclusion may lie beyond the training targets
        low, high = min(low, scale.corners[:, 0].min()), max(high, scale.corners[:, 1].max())
        scale = replace(scale, span=(-np.inf, np.inf))
    grid = np.linspace(low - 0.15 * (high - low), high + 0.15 * (high - low), 300)
    colours = SIGNED(np.linspace(0, 1, len(scale.terms))) * [0.85, 0.85, 0.85, 1]
    peaks = scale.corners[:, :2].mean(axis=1).clip(low, high)
    for rank, degrees in enumerate(scale.memberships(grid).T):
        ax.plot(grid, degrees, color=colours[rank], linewidth=1.4)
        height = 1.05 + 0.17 * (rank % 2)  # staggered, since neighbours may lie close
        ax.text(peaks[rank], height, scale.terms[rank], ha="center", size=7.5, c=colours[rank])
    tidy(ax)
    ax.set(ylim=(0, 1.42), yticks=[0, 1])
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel(literal(scale.name, 40), fontsize=9, color=INK)


def _draw_weights(ax: Axes, weights: dict[str, float]) -> None:
    names = sorted(weights, key=lambda name: -weights[name])[:_GROUPS]
    ax.bar(range(len(names)), [weights[name] for name in names], color=FOR, width=0.6)
    ax.set_xticks(range(len(names)), [literal(name, 120 // len(names)) for name in names])
    label(ax, "The groups that weigh most")
