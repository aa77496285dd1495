"""A signed graph, with the curves of its strongest edges and the outside rhythm."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from whenwhy.explanations import drawing
from whenwhy.explanations.drawing import AGAINST, BAND, FOR, INK, NEUTRAL, literal
from whenwhy.explanations.influence import InfluenceGraph

_ARROWS, _PANELS = 14, 3
_LOOKS = {1: (FOR, "raises"), -1: (AGAINST, "lowers"), 0: (INK, "raises or lowers")}


def plot_influence(graph: InfluenceGraph, ax: Any) -> Figure:
    edges = graph.edges()[:_ARROWS]
    curved = [edge for edge in edges if edge in graph.curves][:_PANELS]
    rhythmic = [] if graph.rhythm is None else graph.most_rhythmic(_PANELS)
    rows = {"curve": len(curved), "rhythm": len(rhythmic)}
    layout = [["graph"] * _PANELS]
    layout += [[f"{row} {min(i, n - 1)}" for i in range(_PANELS)] for row, n in rows.items() if n]
    panels = drawing.mosaic(ax, layout, [3.6] + [1.2] * (len(layout) - 1))

    _draw_graph(panels["graph"], graph, edges)
    for position, (source, target) in enumerate(curved):
        panel, colour = panels[f"curve {position}"], _LOOKS[graph.sign(source, target)][0]
        panel.plot(graph.grids[source], graph.curves[source, target], color=colour)
        _label(panel, f"Influence on {graph.nodes[target]}", graph.nodes[source])
    for position, node in enumerate(rhythmic):
        assert graph.rhythm is not None
        panel = panels[f"rhythm {position}"]
        panel.plot(graph.rhythm[:, node], color=INK)
        _label(panel, f"Outside push on {graph.nodes[node]}", f"steps after {graph.rhythm_start}")
    return drawing.figure_of(panels["graph"])


def _draw_graph(ax: Axes, graph: InfluenceGraph, edges: list[tuple[int, int]]) -> None:
    is_small = len(graph.nodes) <= _ARROWS
    shown = range(len(graph.nodes)) if is_small else sorted(set(np.ravel(edges).tolist()))
    angles = np.linspace(np.pi, -np.pi, len(shown), endpoint=False)
    boxes = {
        node: ax.text(
            np.cos(angle),
            np.sin(angle),
            literal(graph.nodes[node], 18),
            ha="center",
            va="center",
            color=INK,
            bbox={"boxstyle": "round,pad=0.5", "facecolor": BAND, "edgecolor": NEUTRAL},
        )
        for node, angle in zip(shown, angles, strict=True)
    }
    for source, target in edges:
        arrow = FancyArrowPatch(
            boxes[source].get_position(),
            boxes[target].get_position(),
            patchA=boxes[source].get_bbox_patch(),
            patchB=boxes[target].get_bbox_patch(),
            connectionstyle="arc3,rad=0.12",
            arrowstyle="-|>",
            mutation_scale=14,
            color=_LOOKS[graph.sign(source, target)][0],
            linewidth=0.5 + 3 * graph.strengths[source, target] / graph.strengths[edges[0]],
            zorder=4,  # after the boxes, whose outlines are known only once they are drawn
        )
        ax.add_patch(arrow)
    ax.set(xlim=(-1.7, 1.7), ylim=(-1.2, 1.2))
    ax.set_axis_off()
    key = [Line2D([], [], color=colour, label=words) for colour, words in _LOOKS.values()]
    drawing.draw_heading([ax], "What moves what, one step later", key)


def _label(ax: Axes, title: str, along: str) -> None:
    ax.axhline(0, color=NEUTRAL, linewidth=0.8)
    drawing.tidy(ax)
    ax.set_title(literal(title, 40), loc="left", fontsize=9, color=INK)
    ax.set_xlabel(literal(along, 40), fontsize=9, color=INK)
