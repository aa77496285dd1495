"""Named amounts as horizontal bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from whenwhy.explanations import drawing


def draw_bars(
    ax: Axes, names: Sequence[str], amounts: np.ndarray, label: str, colour: str | None = None
) -> None:
    """From the top down. Without a `colour`, orange is positive and blue negative."""
    colours = colour or np.where(amounts < 0, drawing.AGAINST, drawing.FOR)
    ax.barh(range(len(names)), amounts, 0.65, color=colours)
    drawing.label(ax, across=label)
    drawing.name_rows(ax, names)
    ax.set_ylim(max(len(names), 4) - 0.5, -0.5)
    ax.locator_params("x", nbins=4)
