"""Variables against time, as a grid of coloured cells."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from whenwhy.explanations import drawing

# Cells of a grid are areas, not lines, so these may fade to white.
SIGNED = LinearSegmentedColormap.from_list("signed", [drawing.AGAINST, "white", drawing.FOR])
UNSIGNED = LinearSegmentedColormap.from_list("unsigned", ["white", drawing.FOR])
_IDLE = 1e-4
LAG = "lag (1 is the latest value)"


def draw_grid(ax: Axes, across: np.ndarray, values: np.ndarray, *, signed: bool) -> None:
    """A row of cells for each variable. Colour goes by the root, so that weak causes show too."""
    roots = np.sign(values) * np.sqrt(np.abs(values))
    limit = np.abs(roots).max() or 1
    colours: dict[str, Any] = {
        "cmap": SIGNED if signed else UNSIGNED,
        "vmin": -limit * signed,
        "vmax": limit,
    }
    half = np.diff(across).mean() / 2 if len(across) > 1 else 0.5
    edges = np.append(across - half, across[-1] + half)
    ax.pcolormesh(edges, np.arange(len(values) + 1) - 0.5, roots, **colours)


def strongest_rows(values: np.ndarray) -> np.ndarray:
    """Of `(..., variables, lags)`, the variables that matter enough to draw, strongest first."""
    sizes = np.abs(values).sum(axis=-1).reshape(-1, values.shape[-2]).sum(axis=0)
    count = np.clip(np.sum(sizes > _IDLE * sizes.max()), 1, drawing.MOST_CHANNELS)
    return np.argsort(-sizes, kind="stable")[:count]
