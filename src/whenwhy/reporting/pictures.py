"""Matplotlib figures for the page."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whenwhy.explanations import drawing
from whenwhy.explanations.result import Result, as_data_url
from whenwhy.progress import heartbeat
from whenwhy.reporting.content import Picture


def picture(figure: Figure, alt: str) -> Picture:
    heartbeat()
    return Picture(as_data_url(figure), alt)


def picture_of(result: Result, alt: str) -> Picture:
    """The result's own plot, at the size that it chooses."""
    return picture(result.plot(), alt)


def panels(labels: Iterable[tuple[str, str]], height: float = 2.8) -> tuple[Figure, list[Axes]]:
    """A row of axes in the look of all our plots, one for each pair of x and y labels."""
    figure, labels = Figure((drawing.WIDTH, height), layout="constrained"), list(labels)
    axes = list(figure.subplots(1, len(labels), squeeze=False)[0])
    for ax, (across, up) in zip(axes, labels, strict=True):
        drawing.label(ax, across=across, up=up)
    return figure, axes
