"""Attributions as curves coloured by relevance."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whenwhy.data.dataset import Dataset
from whenwhy.explanations import drawing
from whenwhy.explanations.relevance import Relevance
from whenwhy.explanations.stretches import Stretch, strongest_stretches
from whenwhy.explanations.usual import UsualRange
from whenwhy.explanations.wording import class_name, predicted

if TYPE_CHECKING:
    from whenwhy.explanations.attribution import Attribution
    from whenwhy.explanations.class_maps import ClassMaps

MOST_CASES = 4


def panels_for(data: Dataset) -> int:
    return min(data.n_channels, drawing.MOST_CHANNELS)


def plot_attribution(result: "Attribution", ax: Any) -> Figure:
    count = min(len(result), MOST_CASES)
    blocks = drawing.blocks(ax, count, panels_for(result.data))
    for case, axes in enumerate(blocks):
        title = f"Case {result.data.ids[case]}: {predicted(result, case)}"
        if case == 0 and count < len(result):
            title += f"  (first {count} of {len(result):,} cases)"
        draw_map(
            axes,
            result.data[case],
            result.values[case],
            title=title,
            ends=sign_names(result, case) if result.signed else None,
            stretches=result.stretches(case),
            usual=result.usual_range(case),
        )
    return drawing.figure_of(blocks[0][0])


def plot_class_maps(maps: "ClassMaps", ax: Any) -> Figure:
    first = next(iter(maps.values()))
    blocks = drawing.blocks(ax, len(maps), panels_for(first.series))
    for (label, entry), axes in zip(maps.items(), blocks, strict=True):
        draw_map(
            axes,
            entry.series,
            entry.mean,
            title=f"Average of {maps.title(label)}",
            ends=_ends(None if maps.is_regression else label, None) if maps.signed else None,
            stretches=strongest_stretches(maps.direction(label) * entry.mean.sum(axis=0)),
        )
    return drawing.figure_of(blocks[0][0])


def sign_names(result: Relevance, case: int) -> tuple[str, str]:
    return _ends(None if result.classes is None else result.target[case], result.against[case])


def strongest_channels(values: np.ndarray, count: int) -> list[int]:
    sizes = np.abs(values).reshape(len(values), -1).sum(axis=1)
    return sorted(np.argsort(-sizes, kind="stable")[:count].tolist())


def _ends(target: Any, against: Any) -> tuple[str, str]:
    if target is None:
        return "lowers it", "raises it"
    opposite = "against" if against is None else f"for\n{drawing.literal(class_name(against), 14)}"
    return opposite, f"for\n{drawing.literal(class_name(target), 14)}"


def draw_map(
    axes: Sequence[Axes],
    series: Dataset,
    values: np.ndarray,
    *,
    title: str,
    ends: tuple[str, str] | None,
    stretches: Sequence[Stretch] = (),
    usual: UsualRange | None = None,
) -> None:
    """One series and its map. `ends` names the two signs, and is None for an unsigned map."""
    x, times = series.X[0], drawing.time_axis(series, 0)
    is_shared, values = len(values) < len(x), np.broadcast_to(values, x.shape)
    channels = strongest_channels(values, len(axes))
    colours, edges = drawing.relevance_colours(values, ends is not None), drawing.cell_edges(times)
    for ax, channel in zip(axes, channels, strict=True):
        handles = [drawing.draw_usual(ax, times, usual, channel)] if usual else []
        for stretch in stretches:
            limits = edges[stretch.start], edges[stretch.stop]
            style: dict[str, Any] = {"color": drawing.HIGHLIGHT, "linewidth": 0, "zorder": 0}
            handles.append(ax.axvspan(*limits, label="strongest stretch", **style))
        drawing.draw_coloured_curve(ax, times, x[channel], values[channel], colours)
    if len(channels) < len(x):
        handles += axes[0].plot([], " ", label=f"{len(channels)} of {len(x)} channels are shown")
    elif is_shared:
        handles += axes[0].plot([], " ", label="one map for all channels")
    drawing.label_panels(axes, series, channels)
    drawing.draw_heading(axes, title, handles)
    drawing.draw_colour_key(axes, colours, ends or ("matters\nlittle", "matters\nmuch"))
