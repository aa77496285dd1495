"""Piecewise linear shapes of real-valued duration, laid along linearly interpolated series."""

import numpy as np

from whenwhy.compiling import kernel


@kernel(fastmath={"reassoc", "contract", "nsz"})
def nearest_paths(
    values: np.ndarray, bounds: np.ndarray, knots: np.ndarray, spans: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`(cases, shapes)`: the least integral of squared difference, and the step where it starts.

    The integral is taken at the knots. A series shorter than a shape holds its last value.

    Args:
        knots: `(shapes, channels, knots)`, evenly spaced over each shape's span.
        spans: the time from each shape's first knot to its last, in steps.
        scales: by which each channel's differences are multiplied.
    """
    squares = np.zeros((len(bounds) - 1, len(knots)), dtype=np.float32)
    starts, count = np.zeros(squares.shape, dtype=np.int64), knots.shape[2]
    for case in range(len(squares)):
        steps = bounds[case + 1] - bounds[case]
        x = np.empty((len(values), steps + int(spans.max()) + 2), dtype=np.float32)
        for channel in range(len(x)):
            for step in range(x.shape[1]):
                x[channel, step] = values[channel, bounds[case] + min(step, steps - 1)]
        for shape, span in enumerate(spans):
            totals = np.zeros(max(1, int(steps - span)), dtype=np.float32)
            for channel, scale in enumerate(scales):
                for knot in range(count):
                    time, value = span * knot / (count - 1), knots[shape, channel, knot]
                    shifted, part = x[channel, int(time) :], np.float32(time % 1)
                    for start in range(len(totals)):
                        seen = shifted[start] + part * (shifted[start + 1] - shifted[start])
                        totals[start] += scale * scale * (seen - value) * (seen - value)
            starts[case, shape] = totals.argmin()
            squares[case, shape] = totals[starts[case, shape]] * span / count
    return squares, starts
