"""Series as anti-aliased line plots, drawn straight into arrays."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.storage import Storable

ROWS = 32
MOST_PANELS = 128

_FEWEST_COLUMNS, _MOST_COLUMNS = 96, 1024
_MOST_COLUMNS_IN_ALL = 2**14
# One wild value must not flatten every other curve.
_OUTLYING, _MARGIN = 0.001, 0.1


@dataclass(frozen=True, eq=False)
class Canvas(Storable):
    """One panel of `ROWS` by `columns` pixels for each channel, from its `low` to its `high`.

    The range is the same for all series, so level and size show. Values beyond it touch the edge.
    """

    columns: int
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fitting(cls, X: np.ndarray | list[np.ndarray]) -> Self:
        low, high = np.nanquantile(np.concatenate(list(X), axis=1), [_OUTLYING, 1 - _OUTLYING], 1)
        margin = np.where(high > low, _MARGIN * (high - low), 1)
        most = min(_MOST_COLUMNS, _MOST_COLUMNS_IN_ALL // len(low))
        columns = np.clip(np.median([x.shape[-1] for x in X]), _FEWEST_COLUMNS, most)
        return cls(int(columns), low - margin, high + margin)

    def draw(self, X: np.ndarray) -> np.ndarray:
        """`(cases, channels, ROWS, columns)` ink from 0 to 1. Row 0 is the top; gaps stay blank."""
        heights = (self.high[:, None] - X) / (self.high - self.low)[:, None]
        curves = (ROWS - 1) * heights.clip(0, 1).reshape(-1, X.shape[-1]).astype(np.float64)
        ink = np.zeros((len(curves), ROWS, self.columns), dtype=np.float32)
        _draw(np.ascontiguousarray(curves), ink)
        return ink.reshape(*X.shape[:2], ROWS, self.columns)


@kernel(nogil=True)
def _draw(curves: np.ndarray, ink: np.ndarray) -> None:
    """A pen one pixel high covers all that the curve does in a column, so no spike is lost."""
    steps, columns = curves.shape[1], ink.shape[2]
    for panel, curve in enumerate(curves):
        for column in range(columns):
            start = max(column * steps / columns - 0.5, 0.0)
            stop = min(max((column + 1) * steps / columns - 0.5, 0.0), steps - 1.0)
            start = min(start, stop)
            top, bottom = math.inf, -math.inf
            for step in range(math.floor(start), math.ceil(stop) + 1):
                row = _at(curve, min(max(step, start), stop))
                if not math.isnan(row):
                    top, bottom = min(top, row), max(bottom, row)
            if top <= bottom:
                for pixel in range(int(top), min(math.ceil(bottom) + 1, ROWS)):
                    ink[panel, pixel, column] = min(bottom, pixel) + 1 - max(top, pixel)


@kernel(inline="always")
def _at(curve: np.ndarray, time: float) -> float:
    step = int(time)
    if time == step:
        return curve[step]
    return curve[step] + (time - step) * (curve[step + 1] - curve[step])
