"""Many shapes of one length against many series, by a matrix product for each series."""

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.shapes.sax import FLAT
from whenwhy.shapes.strip import Strip

_WINDOWS_AT_ONCE = 256


def standardised(shapes: np.ndarray) -> np.ndarray:
    """Along the last axis. A flat shape is only centred."""
    deviation = shapes.std(axis=-1, keepdims=True)
    return (shapes - shapes.mean(axis=-1, keepdims=True)) / np.where(deviation < FLAT, 1, deviation)


def best_matches(
    strip: Strip, channel: int, shapes: np.ndarray, *, normalise: bool
) -> tuple[np.ndarray, np.ndarray]:
    """`(cases, shapes)`: the least root mean square difference, and the step where it begins.

    A series shorter than the shapes holds its last value.
    """
    shapes = np.ascontiguousarray(standardised(shapes) if normalise else shapes, dtype=float)
    distances = np.empty((len(strip), len(shapes)))
    starts = np.zeros(distances.shape, dtype=np.int32)
    _match(strip.values[channel], strip.bounds, shapes, normalise, distances, starts)
    return distances, starts


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _match(
    values: np.ndarray,
    bounds: np.ndarray,
    shapes: np.ndarray,
    normalise: bool,
    distances: np.ndarray,
    starts: np.ndarray,
) -> None:
    count, length = shapes.shape
    columns = np.ascontiguousarray(shapes.T).astype(np.float32)
    windows = np.empty((_WINDOWS_AT_ONCE, length), dtype=np.float32)
    for case in range(len(distances)):
        own, best = values[bounds[case] : bounds[case + 1]], starts[case]
        x = np.full(max(len(own), length), own[-1])
        for step in range(len(own)):
            x[step] = own[step]
        means, gains = np.zeros(len(x) - length + 1), np.ones(len(x) - length + 1)
        if normalise:
            _window_scales(x, length, means, gains)
        least = np.full(count, np.inf, dtype=np.float32)
        for first in range(0, len(means), _WINDOWS_AT_ONCE):
            halves = np.zeros(min(_WINDOWS_AT_ONCE, len(means) - first), dtype=np.float32)
            for row in range(len(halves)):
                window, mean, gain = x[first + row :], means[first + row], gains[first + row]
                square = 0.0
                for step in range(length):
                    windows[row, step] = (window[step] - mean) * gain
                    square += ((window[step] - mean) * gain) ** 2
                halves[row] = square / 2
            products = np.dot(windows[: len(halves)], columns)
            for row in range(len(halves)):
                half, start = halves[row], np.int32(first + row)
                for shape in range(count):
                    misfit = half - products[row, shape]
                    best[shape] = start if misfit < least[shape] else best[shape]
                    least[shape] = min(misfit, least[shape])
        # Single precision finds the place; the distance there is worked out in full.
        for shape in range(count):
            window, mean, gain = x[best[shape] :], means[best[shape]], gains[best[shape]]
            square = 0.0
            for step in range(length):
                square += ((window[step] - mean) * gain - shapes[shape, step]) ** 2
            distances[case, shape] = np.sqrt(square / length)


@kernel
def _window_scales(x: np.ndarray, length: int, means: np.ndarray, gains: np.ndarray) -> None:
    """Fill in what to subtract from each window, and multiply it by, to standardise it."""
    total = squares = 0.0
    for step in range(len(x)):
        total += x[step] - x[0]
        squares += (x[step] - x[0]) ** 2
        start = step - length + 1
        if start >= 0:
            variance = squares / length - (total / length) ** 2
            means[start] = x[0] + total / length
            gains[start] = 1 / np.sqrt(variance) if variance >= FLAT**2 else 1.0
            total -= x[start] - x[0]
            squares -= (x[start] - x[0]) ** 2
