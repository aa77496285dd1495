"""A ReLU and the convolution after it, at every point of a line, for the price of a few.

If the ReLU's input moves along a line, each of its units is on for one unbroken run of the points.
Going forward, a unit enters a running sum where that run begins and leaves where it ends. Going
back, its gradient summed over the points is one difference of running sums.
"""

import numba
import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.graph.kernels import kernel, rows
from whenwhy.blackbox.graph.nodes import Node


class KinkedLine:
    """`convolution(relu(start + share * rise))` for rising `shares`; the stride is one."""

    def __init__(self, convolution: Node, start: Tensor, rise: Tensor, shares: Tensor) -> None:
        self.start, self.rise, self.shares = rows(start), rows(rise), shares.numpy()
        settings = convolution.args
        self.weight = settings["weight"][:, :, 0].permute(2, 1, 0).contiguous().numpy()
        self.bias = settings["bias"]
        self.offsets = np.arange(len(self.weight)) * settings["dilation"] - settings["padding"][0]
        self.shape = (len(start), len(shares), convolution.shape[2], convolution.shape[1])
        self.on = np.empty((*self.start.shape, 2), np.int32)
        _runs_on(self.start, self.rise, self.shares, self.on)

    def points(self) -> Tensor:
        """`(cases * shares, filters, time)`."""
        points = torch.empty(self.shape, dtype=torch.float32)
        bias = np.zeros(self.shape[3], np.float32) if self.bias is None else self.bias.numpy()
        line = (self.start, self.rise, self.shares)
        _forward(*line, self.on, self.weight, bias, self.offsets, points.numpy())
        return points.flatten(0, 1).transpose(1, 2)

    def summed_gradient(self, slopes: Tensor) -> Tensor:
        """At the ReLU's input, given the gradient at each of `points()`."""
        by_tap = torch.zeros(len(self.offsets), *self.start.shape, dtype=torch.float32)
        _backward(
            rows(slopes).reshape(self.shape), self.on, self.weight, self.offsets, by_tap.numpy()
        )
        return by_tap.sum(dim=0).transpose(1, 2)


@kernel
def _runs_on(start: np.ndarray, rise: np.ndarray, shares: np.ndarray, on: np.ndarray) -> None:
    """Each unit is positive from point `on[..., 0]` up to, but not including, `on[..., 1]`."""
    for position in numba.prange(start.shape[0] * start.shape[1]):
        case, step = divmod(np.int64(position), start.shape[1])
        for unit in range(start.shape[2]):
            count = 0
            for share in shares:
                count += start[case, step, unit] + share * rise[case, step, unit] > 0
            first = len(shares) - count if rise[case, step, unit] > 0 else 0
            on[case, step, unit, 0], on[case, step, unit, 1] = first, first + count


@kernel
def _forward(
    start: np.ndarray,
    rise: np.ndarray,
    shares: np.ndarray,
    on: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
) -> None:
    cases, points, steps, filters = out.shape
    for position in numba.prange(cases * steps):
        case, step = divmod(np.int64(position), steps)
        levels = np.zeros((points + 1, filters), np.float32)
        slopes = np.zeros((points + 1, filters), np.float32)
        for tap in range(len(offsets)):
            source = step + offsets[tap]
            for unit in range(start.shape[2] if 0 <= source < start.shape[1] else 0):
                for end in range(2 if on[case, source, unit, 0] < on[case, source, unit, 1] else 0):
                    point, sign = on[case, source, unit, end], np.float32(1 - 2 * end)
                    level, slope = sign * start[case, source, unit], sign * rise[case, source, unit]
                    for f in range(filters if point < points else 0):
                        levels[point, f] += level * weight[tap, unit, f]
                        slopes[point, f] += slope * weight[tap, unit, f]
        for point in range(points):
            for f in range(filters):
                out[case, point, step, f] = (
                    bias[f] + levels[point, f] + shares[point] * slopes[point, f]
                )
            for f in range(filters):
                levels[point + 1, f] += levels[point, f]
                slopes[point + 1, f] += slopes[point, f]


@kernel
def _backward(
    slopes: np.ndarray, on: np.ndarray, weight: np.ndarray, offsets: np.ndarray, by_tap: np.ndarray
) -> None:
    cases, points, steps, filters = slopes.shape
    for position in numba.prange(cases * steps):
        case, step = divmod(np.int64(position), steps)
        totals = np.zeros((points + 1, filters), np.float32)
        for point in range(points):
            before, after = totals[point], totals[point + 1]
            for f in range(filters):
                after[f] = before[f] + slopes[case, point, step, f]
        for tap in range(len(offsets)):
            source = step + offsets[tap]
            for unit in range(on.shape[2] if 0 <= source < on.shape[1] else 0):
                first, stop = on[case, source, unit, 0], on[case, source, unit, 1]
                total = np.float32(0)
                for f in range(filters if first < stop else 0):
                    total += weight[tap, unit, f] * (totals[stop, f] - totals[first, f])
                by_tap[tap, case, source, unit] = total
