"""`Patterns`: the words or shapelets that a model goes by, each shown on a real series."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.explanations.result import Result
from whenwhy.explanations.subsequences import outline
from whenwhy.explanations.wording import channel_name, class_name, number, percent, quantity, span
from whenwhy.storage import Storable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHOWN_PER_CLASS, _MOST_CLASSES_DRAWN = 3, 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Pattern(Storable):
    """A word or shapelet, and one place where the training data has it.

    Attributes:
        label, weight: the class that it speaks for, and how strongly.
        own, others: its `Patterns.measure` among the training cases of that class, and the rest.
        example, channel, start, stop: a training case, and where in it the pattern lies.
        shape: a learned shapelet's `(channels, steps)` values, in the data's units. `channel` is
            then the one in which it varies most.
        gap: how far that shape is from the example: a root mean square, in standard deviations.
    """

    name: str
    label: Any
    weight: float
    own: float
    others: float
    example: Dataset
    channel: int
    start: int
    stop: int
    shape: np.ndarray | None = None
    gap: float = 0.0

    @property
    def stretch(self) -> np.ndarray:
        return self.example.X[0][self.channel, self.start : self.stop]

    def repeats(self, other: "Pattern") -> bool:
        shared = min(self.stop, other.stop) - max(self.start, other.start)
        whole = max(self.stop, other.stop) - min(self.start, other.start)
        is_same_curve = (self.example.ids[0], self.channel) == (other.example.ids[0], other.channel)
        return is_same_curve and 2 * shared > whole

    def place(self) -> str:
        data, seen = self.example, self.stretch[~np.isnan(self.stretch)]
        where = f"at {span(data, 0, self.start, self.stop)} of case {data.ids[0]}"
        if not len(seen):
            return where
        course = outline(seen, lambda value: quantity(data, 0, self.channel, value))
        channel = f" in {channel_name(data, self.channel)}" if data.n_channels > 1 else ""
        return f"{course}{channel} {where}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Patterns(Result):
    """A model's strongest patterns, class by class, strongest first.

    Attributes:
        overview: what kind of model this is, in sentences.
        size: how many patterns the model uses in all.
        measure: "share" of the cases that have a pattern, or their mean "distance" from it or
            "response" to it.
    """

    overview: str
    size: int
    measure: str
    patterns: list[Pattern]

    def __repr__(self) -> str:
        return f"<Patterns: the strongest {len(self.patterns)} of {self.size:,}>"

    def _leading(self) -> dict[Any, list[Pattern]]:
        """Each class's strongest patterns, without those that show the same stretch again."""
        leading: dict[Any, list[Pattern]] = {}
        for pattern in self.patterns:
            shown = leading.setdefault(pattern.label, [])
            if len(shown) < _SHOWN_PER_CLASS and not any(map(pattern.repeats, shown)):
                shown.append(pattern)
        return leading

    def describe(self) -> str:
        lines = [self.overview]
        for label, patterns in self._leading().items():
            lines.append(f"For {class_name(label)}:")
            for pattern in patterns:
                gap = f" ({number(pattern.gap)} standard deviations off)" if pattern.gap else ""
                lines.append(
                    f"  {pattern.name}, weight {number(pattern.weight)}, "
                    f"{self._figures(pattern)}. Like {pattern.place()}{gap}."
                )
        return "\n".join(lines)

    def _figures(self, pattern: Pattern, *, in_brief: bool = False) -> str:
        both = pattern.own, pattern.others
        if self.measure == "share":
            own, others = map(percent, both)
            brief = f"in {own}, against {others} elsewhere"
            return brief if in_brief else f"in {own} of the class, {others} of the rest"
        own, others = (number(value, max(both)) for value in both)
        return f"{self.measure} {own}{'' if in_brief else ' in the class'}, {others} elsewhere"

    def to_frame(self) -> "pd.DataFrame":
        """One row a pattern. Its example runs from `start` up to, but not including, `stop`."""
        import pandas as pd

        figures = ["weight", f"{self.measure} in class", f"{self.measure} in rest"]
        columns = ["class", "pattern", *figures, "case", "channel", "start", "stop", "gap"]
        rows = []
        for p in self.patterns:
            place = (p.example.ids[0], p.example.channels[p.channel], p.start, p.stop)
            rows.append((p.label, p.name, p.weight, p.own, p.others, *place, p.gap))
        return pd.DataFrame(rows, columns=columns)

    def plot(self, ax: Any = None) -> "Figure":
        """A row for each class: its strongest patterns, each on a training series that has it."""
        from whenwhy.explanations import drawing

        rows = list(self._leading().values())[:_MOST_CLASSES_DRAWN]
        if not rows:
            empty = drawing.blocks(ax, 1, 1)[0][0]
            empty.set_axis_off()
            empty.set_title("The model found no pattern that tells the classes apart.")
            return drawing.figure_of(empty)
        width = max(map(len, rows))
        layout = [
            [f"{r} {c}" if c < len(row) else "." for c in range(width)]
            for r, row in enumerate(rows)
        ]
        panels = drawing.mosaic(ax, layout, [1.5] * len(rows))
        for r, row in enumerate(rows):
            for c, pattern in enumerate(row):
                self._draw(panels[f"{r} {c}"], pattern)
        return drawing.figure_of(panels["0 0"])

    def _draw(self, ax: "Axes", pattern: Pattern) -> None:
        from whenwhy.explanations import drawing

        data, times = pattern.example, drawing.time_axis(pattern.example, 0)
        steps = times[pattern.start : pattern.stop]
        ax.plot(times, data.X[0][pattern.channel], color=drawing.NEUTRAL, linewidth=1.3)
        ax.axvspan(steps[0], steps[-1], color=drawing.HIGHLIGHT, linewidth=0, zorder=0)
        values = pattern.stretch if pattern.shape is None else pattern.shape[pattern.channel]
        ax.plot(steps, values[: len(steps)], color=drawing.FOR, linewidth=2)
        drawing.label_panels([ax], data, [pattern.channel])
        heading = f"For {class_name(pattern.label)}, weight {number(pattern.weight)}"
        lines = (heading, pattern.name, self._figures(pattern, in_brief=True))
        title = "\n".join(drawing.literal(line, 42) for line in lines)
        ax.set_title(title, loc="left", fontsize=7.5, color=drawing.INK)
