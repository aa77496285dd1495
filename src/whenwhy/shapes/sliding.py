"""Sliding one shape along series of one length, in the data's own units and full precision."""

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.shapes.sax import NOWHERE


def best_match(X: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each case's least mean squared difference from `shape`, and the step where that begins.

    A series shorter than the shape is infinitely far from it, and matches `NOWHERE`.

    Args:
        X: `(cases, channels, time)`.
        shape: `(channels, length)`. All channels slide together.
    """
    distances, starts = np.full(len(X), np.inf), np.full(len(X), NOWHERE)
    if X.shape[-1] >= shape.shape[-1]:
        _slide(*(np.require(part, float, ["C", "W"]) for part in (X, shape)), distances, starts)
    return distances, starts


@kernel
def _slide(X: np.ndarray, shape: np.ndarray, distances: np.ndarray, starts: np.ndarray) -> None:
    # The inner loop runs along the starts, which are independent and so use vector instructions.
    totals = np.zeros(X.shape[2] - shape.shape[1] + 1)
    for case in range(len(X)):
        totals[:] = 0
        for channel in range(len(shape)):
            for step in range(shape.shape[1]):
                shifted, value = X[case, channel, step:], shape[channel, step]
                for start in range(len(totals)):
                    totals[start] += (shifted[start] - value) ** 2
        for start in range(len(totals)):
            if totals[start] < distances[case]:
                distances[case], starts[case] = totals[start], start
        distances[case] /= shape.size
