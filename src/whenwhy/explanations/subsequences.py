"""Conditions on what a series contains, anywhere along it: a shapelet, or a SAX pattern."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases, equal_length_batches, resample
from whenwhy.explanations.conditions import Condition
from whenwhy.explanations.wording import channel_name, number, quantity, span
from whenwhy.shapes.sax import NOWHERE, as_text, block_means, find_pattern, sax_words
from whenwhy.shapes.sliding import best_match

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS_AT_ONCE = 2**16
# A turn counts in a shape's description if it covers this share of the shape's height.
_NOTICEABLE = 0.3


@dataclass(frozen=True, eq=False, kw_only=True)
class Contains(Condition):
    """The channel has a stretch like `shape`.

    Attributes:
        name: what plots and sentences call the shape.
        shape: its values, in the data's units, one for each block.
        usual_start: the block at which it most often begins, in series that have it.
        block: how many steps of a long series are averaged into one value before comparing.
    """

    name: str = ""
    shape: np.ndarray
    usual_start: int
    block: int = 1

    def _starts(self, X: np.ndarray) -> np.ndarray:
        """Where each `(cases, blocks)` series has the shape, or `NOWHERE`."""
        raise NotImplementedError

    def _likeness(self, data: Dataset, case: int) -> str:
        """What counts as having the shape."""
        raise NotImplementedError

    def _is_met(self, X: Cases) -> np.ndarray:
        is_met = np.empty(len(X), dtype=bool)
        for cases, batch in equal_length_batches(X, _CELLS_AT_ONCE):
            is_met[cases] = self._starts(block_means(batch[:, self.channel], self.block)) != NOWHERE
        return is_met

    def place(self, x: np.ndarray) -> slice:
        """The steps of `x` that have the shape, or else those where other series have it."""
        start = int(self._starts(block_means(x[None, self.channel], self.block))[0])
        return self._steps(self.usual_start if start == NOWHERE else start, x.shape[-1])

    def _steps(self, start: int, length: int) -> slice:
        size = min(len(self.shape) * self.block, length)
        first = min(start * self.block, length - size)
        return slice(first, first + size)

    def words(self, data: Dataset, case: int = 0) -> str:
        steps = self._steps(self.usual_start, data.X[case].shape[-1])
        shape = f"shape {self.name}" if self.name else "a shape"
        verb = "lacks" if self.is_negated else "contains"
        return (
            f"{channel_name(data, self.channel)} {verb} {shape} ({self._likeness(data, case)}, "
            f"usually at {span(data, case, steps.start, steps.stop)})"
        )

    def draw(self, ax: "Axes", data: Dataset, case: int = 0) -> None:
        """A shape that must be there is solid; one that must not is dashed."""
        from whenwhy.explanations import drawing

        steps = self.place(data.X[case])
        times = drawing.time_axis(data, case)[steps]
        colour, line = (drawing.AGAINST, (0, (2, 1))) if self.is_negated else (drawing.FOR, "-")
        match = data.X[case][self.channel, steps]
        values = resample(self._drawn(match), len(times))
        label = "must lack" if self.is_negated else "must contain"
        ax.plot(times, values, color=colour, linestyle=line, linewidth=2.2, alpha=0.85, label=label)
        # The name goes where the shape stands clearest of the series.
        offsets = values - match
        step = np.abs(offsets).argmax() if offsets.any() else len(times) // 2
        ax.annotate(
            drawing.literal(self.name),
            (times[step], values[step]),
            xytext=(-9, -4 if offsets[step] < 0 else 3),
            textcoords="offset points",
            color=colour,
            fontweight="bold",
            ha="center",
            bbox={"facecolor": "white", "linewidth": 0, "alpha": 0.7, "pad": 1},
        )

    def _drawn(self, match: np.ndarray) -> np.ndarray:
        return self.shape


@dataclass(frozen=True, eq=False, kw_only=True)
class ContainsShapelet(Contains):
    """Some stretch differs from `shape` by a root mean square of less than `within`."""

    within: float

    def _starts(self, X: np.ndarray) -> np.ndarray:
        distances, starts = best_match(X[:, None], self.shape[None])
        return np.where(distances < self.within**2, starts, NOWHERE)

    def _likeness(self, data: Dataset, case: int) -> str:
        leeway = f"{number(self.within, 5 * self.within)} {data.units[self.channel]}".rstrip()
        course = outline(self.shape, partial(quantity, data, case, self.channel))
        return f"within {leeway} of {course}"


@dataclass(frozen=True, eq=False, kw_only=True)
class ContainsPattern(Contains):
    """The SAX word of some window has the letters of `pattern`; `shape` is a typical instance.

    Attributes:
        window, letters, alphabet, unit: as in `shapes.sax.sax_words`.
    """

    pattern: tuple[int, ...]
    window: int
    letters: int
    alphabet: int
    unit: float

    def _starts(self, X: np.ndarray) -> np.ndarray:
        words = sax_words(X, self.window, self.letters, self.alphabet, self.unit)
        return find_pattern(words, self.pattern, self.window, self.letters, self.alphabet)

    def _likeness(self, data: Dataset, case: int) -> str:
        return f"the SAX pattern {as_text(self.pattern)}"

    def _drawn(self, match: np.ndarray) -> np.ndarray:
        # Letters ignore level and height, so the match itself says more than any instance.
        return self.shape if self.is_negated else match


def outline(shape: np.ndarray, amount: Callable[[float], str]) -> str:
    """A shape's course in a few words, such as "a dip to -2.1"."""
    low, high = shape.min(), shape.max()
    if amount(low) == amount(high):
        return f"a level stretch at {amount(low)}"
    ends, margin = shape[[0, -1]], _NOTICEABLE * (high - low)
    dips, peaks = ends.min() - low > margin, high - ends.max() > margin
    if dips and peaks:
        return f"a swing between {amount(low)} and {amount(high)}"
    if dips or peaks:
        return f"a dip to {amount(low)}" if dips else f"a peak of {amount(high)}"
    return (
        f"a {'rise' if ends[1] > ends[0] else 'fall'} from {amount(ends[0])} to {amount(ends[1])}"
    )
