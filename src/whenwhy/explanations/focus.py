"""`Focus`: when, and in which channels, a model's own accounts gather."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.class_maps import ClassMaps
from whenwhy.explanations.result import Result
from whenwhy.explanations.wording import joined, percent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_NAMED, _MOST_BARS = 3, 10


@dataclass(frozen=True, eq=False, repr=False)
class Focus(Result):
    """A model's accounts of training cases, averaged.

    Attributes:
        maps: the mean map of the cases predicted as each class.
        shares: each channel's share of the maps' size, largest first; empty if they have one row.
        note: what else the model has to say about itself.
    """

    maps: ClassMaps
    shares: dict[str, float]
    note: str

    @classmethod
    def of(cls, accounts: Attribution, note: str = "") -> Self:
        sizes = accounts.by_channel().mean().sort_values(ascending=False)
        shares = (sizes / sizes.sum()).to_dict() if len(sizes) > 1 and sizes.any() else {}
        return cls(accounts.by_class(), shares, note)

    @property
    def subject(self) -> str:
        return "contributions" if self.maps.signed else "attention"

    def describe(self) -> str:
        lines = [f"The model's {self.subject} in training, by predicted class:"]
        lines.append(self.maps.describe())
        if named := [f"{name} ({percent(share)})" for name, share in self.shares.items()]:
            lines.append(f"The channels with most of it are {joined(named[:_MOST_NAMED])}.")
        return "\n".join(filter(None, [*lines, self.note]))

    def to_frame(self) -> "pd.DataFrame":
        """One row for each class, channel and step."""
        return self.maps.to_frame()

    def plot(self, ax: Any = None) -> "Figure":
        """Each class's mean map along time, and beside it the channels' shares."""
        from whenwhy.explanations import drawing
        from whenwhy.explanations.bars import draw_bars

        layout = ["time", "time", "channels"] if self.shares else ["time"]
        panels = drawing.mosaic(ax, [layout], [2.6])
        length = max(entry.mean.shape[1] for entry in self.maps.values())
        lines, over_time = [], panels["time"]
        for label, entry in self.maps.items():
            steps = np.linspace(0, length - 1, entry.mean.shape[1])
            name = drawing.literal(self.maps.title(label), 30)
            lines += over_time.plot(steps, entry.mean.sum(axis=0), linewidth=1.3, label=name)
        drawing.label(over_time, f"Mean {self.subject}, by predicted class", "step")
        below: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (0, -0.18), "ncols": 3}
        over_time.legend(handles=lines, frameon=False, fontsize=8.5, **below)
        if self.shares:
            names, shares = zip(*list(self.shares.items())[:_MOST_BARS], strict=True)
            draw_bars(panels["channels"], names, np.array(shares), f"share of the {self.subject}")
        return drawing.figure_of(over_time)
