"""Convolutions with under half the multiplications (Toom, Cook and Winograd).

A tile of eight steps and a filter are both polynomials. They are evaluated at eight points,
multiplied there, and the product is interpolated back, which gives `9 - width` outputs for eight
multiplications. Across channels those are eight matrix products. Rounding errors are about 1e-6.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from whenwhy.blackbox.graph.kernels import helper, in_shares, rows
from whenwhy.blackbox.graph.products import COLUMNS, multiply

TILE = 8
# The eighth point is infinity.
_POINTS = np.array([0, 1, -1, 2, -2, 0.5, -0.5])
# Few enough that the transformed tiles are still in the cache when they are multiplied.
_TILES_AT_ONCE = 24
_NO_GATE = np.empty((0, 0, 0), np.float32)


def _powers(count: int) -> np.ndarray:
    return np.vstack([_POINTS[:, None] ** np.arange(count), np.eye(count)[-1]])


_THERE = np.ascontiguousarray(np.linalg.inv(_powers(TILE)).T, np.float32)


class Filters:
    """One convolution's `(out, in, width)` weights, evaluated at the points."""

    def __init__(self, weight: Tensor, bias: Tensor | None, padding: tuple[int, int]) -> None:
        self.weight, self.bias, self.padding = weight, bias, padding
        filters, _, width = weight.shape
        self.stride = TILE + 1 - width
        # The ninth column adds the bias.
        self.back = np.ones((TILE, TILE + 1), np.float32)
        self.back[: self.stride, :TILE] = _powers(self.stride).T
        # Cut into panels of filters, each of which a product reads from end to end.
        panels = F.pad(weight, (0, 0, 0, 0, 0, -filters % COLUMNS)).unflatten(0, (-1, COLUMNS))
        panels = torch.einsum("pw,nfcw->pncf", weight.new_tensor(_powers(width)), panels)
        self.panels = panels.contiguous().numpy()

    @cached_property
    def transposed(self) -> "Filters":
        """The convolution that carries gradients back."""
        left, right = (self.weight.shape[2] - 1 - side for side in self.padding)
        return Filters(self.weight.flip(2).transpose(0, 1), None, (left, right))

    def apply(self, x: Tensor, *, relu: bool = False, gate: Tensor | None = None) -> Tensor:
        """`x`, `gate` and the result are `(cases, channels, time)`, with channels adjacent. `x`
        counts only where the gate is positive."""
        n, _, length = x.shape
        filters, _, width = self.weight.shape
        # The gradient of a mean over time is one step, repeated.
        values = rows(x[..., :1] if x.stride(2) == 0 else x)
        source = values, _NO_GATE if gate is None else rows(gate), length, self.padding[0]
        settings = _THERE, self.panels, self.back, self.stride, np.float32(0 if relu else -np.inf)
        result = x.new_empty(n, length + sum(self.padding) - width + 1, filters)
        room = self._room()
        _convolve(len(room[0]), source, settings, room, result.numpy())
        return result.transpose(1, 2)

    def _room(self) -> tuple[np.ndarray, ...]:
        """Each thread's tile, points, products and outputs. Torch aligns them for vectors."""
        filters, channels = (count + -count % COLUMNS for count in self.weight.shape[:2])
        many = (_TILES_AT_ONCE, TILE + 1)
        shapes = (TILE, channels), (*many, channels), (*many, filters), (TILE, filters)
        room = [self.weight.new_zeros(torch.get_num_threads(), *shape) for shape in shapes]
        if self.bias is not None:
            room[2][:, :, TILE, : len(self.bias)] = self.bias
        return tuple(part.numpy() for part in room)


@in_shares
def _convolve(source: Any, settings: Any, room: Any, out: np.ndarray, share: int) -> None:
    there, panels, back, stride, floor = settings
    copy, points, products, outputs = room[0][share], room[1][share], room[2][share], room[3][share]
    x, gate, _, left = source
    is_plain = not gate.size and x.shape[2] == copy.shape[1]
    per_case = -(-out.shape[1] // stride)
    count, shares = len(out) * per_case, len(room[0])
    end = count * (share + 1) // shares
    for first in range(count * share // shares, end, len(points)):
        tiles = min(len(points), end - first)
        for tile in range(tiles):
            case, place = divmod(first + tile, per_case)
            start = place * stride - left
            if is_plain and 0 <= start <= x.shape[1] - TILE:
                multiply(there, x[case, start:], points[tile, :TILE])
            else:
                _copy_tile(source, case, start, copy)
                multiply(there, copy, points[tile, :TILE])
        for point in range(TILE):
            for panel in range(panels.shape[1]):
                some = products[:, point, panel * COLUMNS : (panel + 1) * COLUMNS]
                multiply(points[:, point, : panels.shape[2]], panels[point, panel], some)
        for tile in range(tiles):
            case, place = divmod(first + tile, per_case)
            multiply(back, products[tile], outputs)
            for row in range(min(stride, out.shape[1] - place * stride)):
                into, values = out[case, place * stride + row], outputs[row]
                for channel in range(len(into)):
                    into[channel] = floor if values[channel] < floor else values[channel]


@helper
def _copy_tile(source: Any, case: int, start: int, copy: np.ndarray) -> None:
    """A tile that cannot be read where it lies, padded and gated."""
    x, gate, length, _ = source
    channels = x.shape[2]
    for row in range(TILE):
        step, into = start + row, copy[row]
        values = x[case, max(0, min(step, x.shape[1] - 1))]
        if not 0 <= step < length:
            for channel in range(channels):
                into[channel] = 0
        elif gate.size:
            opening = gate[case, step]
            for channel in range(channels):
                value = values[channel]  # chosen, not multiplied: it may be infinite
                into[channel] = np.float32(0) if opening[channel] <= 0 else value
        else:
            for channel in range(channels):
                into[channel] = values[channel]


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, filters: Filters, relu: bool) -> Tensor:
        result = filters.apply(x, relu=relu)
        ctx.filters = filters
        ctx.save_for_backward(result if relu else None)
        return result

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, None, None]:
        return ctx.filters.transposed.apply(slope, gate=ctx.saved_tensors[0]), None, None


# By weights, then by the other settings. An entry goes when its graph does.
_PREPARED = WeakTensorKeyDictionary()


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor | None, padding: tuple[int, int], relu: bool
) -> Tensor:
    """As `operations.convolution`, for a stride, dilation and number of groups of one."""
    prepared = _PREPARED.setdefault(weight, {})
    key = (padding, None if bias is None else bias.numpy().tobytes())
    if key not in prepared:
        with torch.inference_mode(False):
            prepared[key] = Filters(weight[:, :, 0].clone().detach(), bias, padding)
    return _Convolve.apply(x, prepared[key], relu)
