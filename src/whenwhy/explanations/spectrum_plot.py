"""Spectra as bars, or as a picture over time and frequency."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from whenwhy.explanations import drawing
from whenwhy.explanations.attribution_plot import (
    MOST_CASES,
    panels_for,
    sign_names,
    strongest_channels,
)
from whenwhy.explanations.wording import predicted

if TYPE_CHECKING:
    from whenwhy.explanations.spectrum import Spectrum

_ON_WHITE = LinearSegmentedColormap.from_list("on white", [drawing.AGAINST, "white", drawing.FOR])


def plot_spectrum(result: "Spectrum", ax: Any) -> Figure:
    blocks = drawing.blocks(ax, min(len(result), MOST_CASES), panels_for(result.data))
    for case, axes in enumerate(blocks):
        is_windowed = result.values[case].ndim == 3
        values = result.per_step(case) if is_windowed else result.values[case]
        channels = strongest_channels(values, len(axes))
        limit = float(np.abs(values).max()) or 1.0
        colours = ScalarMappable(Normalize(-limit, limit), _ON_WHITE)
        if is_windowed:
            drawing.label_panels(axes, result.data[case], channels)
        for panel, channel in zip(axes, channels, strict=True):
            name = drawing.literal(result.channels[channel], 18)
            if is_windowed:
                _draw_picture(panel, result, case, values[channel], colours)
                up = f"{name},\n{drawing.literal(result.unit(case))}"
            else:
                _draw_bars(panel, result.frequencies(case), values, channel)
                is_at_bottom = panel in axes[-drawing.grid_shape(len(axes))[1] :]
                drawing.label(panel, across=result.unit(case) if is_at_bottom else "")
                up = f"relevance,\n{name}"
            panel.set_ylabel(up, fontsize=9, color=drawing.INK)
        drawing.draw_heading(axes, f"Case {result.data.ids[case]}: {predicted(result, case)}", [])
        drawing.draw_colour_key(axes, colours, sign_names(result, case))
    return drawing.figure_of(blocks[0][0])


def _draw_bars(ax: Axes, frequencies: np.ndarray, values: np.ndarray, channel: int) -> None:
    ax.axhline(0, color=drawing.NEUTRAL, linewidth=0.8)
    colours = np.where(values[channel] > 0, drawing.FOR, drawing.AGAINST).tolist()
    thickness = float(np.clip(300 / len(frequencies), 1, 6))
    ax.vlines(frequencies, 0, values[channel], colours, linewidth=thickness)
    ax.update_datalim([(0, values.min()), (0, values.max())])  # one scale for all channels
    ax.autoscale_view()


def _draw_picture(
    ax: Axes, result: "Spectrum", case: int, values: np.ndarray, colours: ScalarMappable
) -> None:
    times, windows = drawing.time_axis(result.data, case), result.details["windows"][case]
    edges = drawing.cell_edges((times[windows[:, 0]] + times[windows[:, 1] - 1]) / 2)
    edges[[0, -1]] = times[[0, -1]]
    heights = drawing.cell_edges(result.frequencies(case))
    ax.pcolormesh(edges, heights, values.T, cmap=colours.cmap, clim=colours.get_clim())
