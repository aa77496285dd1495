"""The soft best match of shapelets of any lengths, with its gradient, in one pass."""

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.shapes.strip import Strip

# Windows that weigh less than exp(-this) of the best one are left out of the soft minimum.
_NEGLIGIBLE = 16.0


def soft_matches(
    strip: Strip,
    shapes: np.ndarray,
    lengths: np.ndarray,
    sharpness: float | None,
    *,
    by_product: bool = False,
    with_slopes: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`(cases, shapes)` misfits, the steps where they are least, and their slopes by each value.

    A window's misfit is its mean squared difference from the shape. The windows are averaged with
    weights `exp(-sharpness * misfit)`; without a sharpness, the best stands alone. A series shorter
    than a shape holds its last value.

    Args:
        shapes: `(shapes, channels, longest)`; each uses its first `lengths` steps.
        by_product: the misfit is minus the mean product of shape and window instead.
    """
    misfits = np.zeros((len(strip), len(shapes)), dtype=np.float32)
    starts = np.zeros(misfits.shape, dtype=np.int64)
    slopes = np.zeros((len(strip) * with_slopes, *shapes.shape), dtype=np.float32)
    results = (misfits, starts, slopes)
    _match(strip.values, strip.bounds, shapes, lengths, float(sharpness or 0), by_product, results)
    return misfits, starts, slopes


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _match(
    values: np.ndarray,
    bounds: np.ndarray,
    shapes: np.ndarray,
    lengths: np.ndarray,
    sharpness: float,
    by_product: bool,
    results: tuple,
) -> None:
    misfits, starts, slopes = results
    channels = len(values)
    for case in range(len(misfits)):
        steps = bounds[case + 1] - bounds[case]
        x = np.empty((channels, max(steps, shapes.shape[2])), dtype=np.float32)
        for channel in range(channels):
            for step in range(x.shape[1]):
                x[channel, step] = values[channel, bounds[case] + min(step, steps - 1)]
        space = np.empty(steps, dtype=np.float32)
        for shape, length in enumerate(lengths):
            own, size = space[: max(1, steps - length + 1)], channels * length
            _misfits(x, shapes[shape], length, by_product, own)
            best = starts[case, shape] = own.argmin()
            least, mass, excess = own[best], 0.0, 0.0
            first, stop = (0, len(own)) if sharpness else (best, best + 1)
            for start in range(first, stop):
                if sharpness * (own[start] - least) < _NEGLIGIBLE:
                    weight = np.exp(-sharpness * (own[start] - least))
                    mass, excess = mass + weight, excess + weight * (own[start] - least)
            misfits[case, shape] = soft = least + excess / mass
            for start in range(first, stop if len(slopes) else first):
                if sharpness * (own[start] - least) < _NEGLIGIBLE:
                    weight = np.exp(-sharpness * (own[start] - least)) / mass
                    pull = np.float32(weight * (1 - sharpness * (own[start] - soft)) / size)
                    for channel in range(channels):
                        slope, window = slopes[case, shape, channel], x[channel, start:]
                        for step in range(length):
                            gap = shapes[shape, channel, step] - window[step]
                            slope[step] += pull * (-window[step] if by_product else gap + gap)


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _misfits(
    x: np.ndarray, shape: np.ndarray, length: int, by_product: bool, misfits: np.ndarray
) -> None:
    # The inner loops run along the starts, which are independent and so use vector instructions.
    misfits[:] = 0
    for channel in range(len(x)):
        for step in range(length):
            shifted, value = x[channel, step:], shape[channel, step]
            if by_product:
                for start in range(len(misfits)):
                    misfits[start] -= shifted[start] * value
            else:
                for start in range(len(misfits)):
                    misfits[start] += (shifted[start] - value) * (shifted[start] - value)
    for start in range(len(misfits)):
        misfits[start] /= len(x) * length
