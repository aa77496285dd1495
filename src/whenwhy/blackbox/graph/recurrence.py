"""LSTM and GRU layers, with a gradient only for their input.

Cases go in blocks, side by side in the processor's vectors. A step is one matrix product, which
takes the state (the last output, the input and a one) to four gates, and then a few long loops. The
backward pass works the gates out again, since keeping them would take three times the memory.
"""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from whenwhy.blackbox.graph.kernels import helper, in_shares
from whenwhy.blackbox.graph.products import COLUMNS, ROWS, multiply

_ONE, _TWO = np.float32(1), np.float32(2)
_LIMIT = np.float32(80)
_LOG_TWO, _PER_LOG_TWO = np.float32(np.log(2)), np.float32(1 / np.log(2))
# Adding this rounds a float32 to a whole number `k`, and leaves the exponent of `2**k` in its
# lowest bits.
_ROUNDER = np.float32(1.5 * 2**23 + 127)
_TAYLOR = tuple(np.float32(1 / math.factorial(order)) for order in range(7, 0, -1))


def recur(
    input: Tensor, states: list[Tensor], params: list[Tensor], bidirectional: bool
) -> tuple[Tensor, ...]:
    """As `torch.lstm` for two first states and `torch.gru` for one; time is the first axis."""
    is_gru, count = len(states) == 1, len(states[0])
    x, *firsts = (part.transpose(1, 2) for part in (input, *states))
    each, lasts, outputs = len(params) // count, [], []
    for layer in range(count):
        weights = _weights(*params[layer * each : (layer + 1) * each], is_gru=is_gru)
        is_reverse = bidirectional and layer % 2
        start = firsts[0][layer], firsts[-1][layer]  # a GRU's cells are its outputs
        output, cells = _Layer.apply(x.flip(0) if is_reverse else x, weights, *start, is_gru)
        outputs.append(output.flip(0) if is_reverse else output)
        lasts.append((output[-1], cells))
        if is_reverse or not bidirectional:
            x, outputs = torch.cat(outputs, dim=1) if is_reverse else output, []
    ends = [torch.stack(kind) for kind in zip(*lasts, strict=True)][: len(states)]
    return tuple(part.transpose(1, 2) for part in (x, *ends))


def _weights(of_input: Tensor, of_output: Tensor, *biases: Tensor, is_gru: bool) -> Tensor:
    """`(4, units, units + channels + 1)`. A GRU's candidate is two gates: its two halves."""
    new, old = biases or [of_input.new_zeros(len(of_input))] * 2
    units, channels = of_output.shape[1], of_input.shape[1]
    new = F.pad(torch.column_stack([of_input, new]), (units, 0)).unflatten(0, (-1, units))
    old = torch.column_stack([F.pad(of_output, (0, channels)), old]).unflatten(0, (-1, units))
    return torch.cat([new[:2] + old[:2], new[2:], old[2:]]) if is_gru else new + old


class _Layer(torch.autograd.Function):
    """From `(time, channels, cases)` to `(time, units, cases)`, and the last cells."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weights: Tensor, first: Tensor, first_cells: Tensor, is_gru: bool
    ) -> tuple[Tensor, Tensor]:
        (steps, _, cases), units, start = x.shape, len(first), _in_blocks(first_cells)
        weights = F.pad(weights.flatten(0, 1), (0, 0, 0, -4 * units % ROWS))
        outputs = x.new_empty(steps + 1, units, len(start) * COLUMNS)
        # Without a backward pass, the cells of one step and the next are enough.
        cells = x.new_empty(len(start), steps + 1 if ctx.needs_input_grad[0] else 2, start.shape[1])
        outputs[0], cells[:, 0] = _filled(first), start
        ctx.layer, ctx.is_gru = _arrays(_filled(x), weights, outputs, cells), is_gru
        _forward(len(start), ctx.layer, _room(len(start), *weights.shape), is_gru)
        last = cells[:, steps % cells.shape[1]].view(-1, units, COLUMNS)
        return outputs[1:, :, :cases], last.transpose(0, 1).flatten(1)[:, :cases]

    @staticmethod
    def backward(ctx: Any, of_outputs: Tensor, of_cells: Tensor) -> tuple[Tensor | None, ...]:
        x, weights, _, cells = map(torch.from_numpy, ctx.layer)
        transposed = F.pad(weights.T, (0, 0, 0, -weights.shape[1] % ROWS)).contiguous()
        # The gradient of a mean over time is one step, repeated.
        of_outputs = _filled(of_outputs[:1] if of_outputs.stride(0) == 0 else of_outputs)
        of_x = torch.empty_like(x)
        room = _room(len(cells), *weights.shape, len(transposed), len(of_cells))
        slopes = _arrays(of_x, transposed, of_outputs, _in_blocks(of_cells))
        _backward(len(cells), ctx.layer, slopes, room, ctx.is_gru)
        return of_x[..., : of_cells.shape[1]], None, None, None, None


def _filled(values: Tensor) -> Tensor:
    """With zeros after the last case, up to a whole number of blocks."""
    return F.pad(values, (0, -values.shape[-1] % COLUMNS)).contiguous()


def _in_blocks(cells: Tensor) -> Tensor:
    """A `(blocks, units * COLUMNS)` copy of `(units, cases)` values."""
    return torch.stack(_filled(cells).split(COLUMNS, dim=1)).flatten(1)


def _arrays(*tensors: Tensor) -> tuple[np.ndarray, ...]:
    return tuple(tensor.detach().numpy() for tensor in tensors)


def _room(blocks: int, *heights: int) -> tuple[np.ndarray, ...]:
    """Each block's gates, its state, whose last row is the one that biases multiply, and so on."""
    room = [torch.zeros(blocks, high, COLUMNS, dtype=torch.float32) for high in heights]
    room[1][:, -1] = 1
    return _arrays(*room)


@in_shares
def _forward(layer: Any, room: Any, is_gru: bool, block: int) -> None:
    x, weights, outputs, cells = layer
    gates, state, units = room[0][block], room[1][block], outputs.shape[1]
    output = state[:units].reshape(-1)
    _load(outputs[0], block, state)
    for step in range(len(x)):
        _load(x[step], block, state[units:])
        taken, kept, new, shown = _gates(weights, state, gates, units, is_gru)
        before = cells[block, step % cells.shape[1]]
        after = cells[block, (step + 1) % cells.shape[1]]
        if is_gru:
            for i in range(len(after)):
                after[i] = output[i] = new[i] + kept[i] * (before[i] - new[i])
        else:
            for i in range(len(after)):
                after[i] = output[i] = kept[i] * before[i] + taken[i] * new[i]
            _tanh(output)
            for i in range(len(after)):
                output[i] *= shown[i]
        _store(state, outputs[step + 1], block)


@in_shares
def _backward(layer: Any, slopes: Any, room: Any, is_gru: bool, block: int) -> None:
    """Each gate is overwritten with its slope. A loop over many arrays would not be vectorised."""
    x, weights, outputs, cells = layer
    of_x, transposed, of_outputs, of_cells = slopes
    gates, state, of_state, spare = room[0][block], room[1][block], room[2][block], room[3][block]
    units, of_cell, of_output = outputs.shape[1], of_cells[block], of_state.reshape(-1)
    given = level = spare.reshape(-1)
    for step in range(len(x) - 1, -1, -1):
        _load(outputs[step], block, state)
        _load(x[step], block, state[units:])
        taken, kept, new, shown = _gates(weights, state, gates, units, is_gru)
        before, after = cells[block, step], cells[block, step + 1]
        _load(of_outputs[step % len(of_outputs)], block, spare)
        if is_gru:
            reset, old = taken, shown
            for i in range(len(after)):
                of_cell[i] += of_output[i] + given[i]
            for i in range(len(after)):
                slope, k, n = of_cell[i] * (_ONE - kept[i]), kept[i], new[i]
                kept[i], new[i] = slope * (before[i] - n) * k, slope * (_ONE - n * n)
                of_cell[i] *= k
            for i in range(len(after)):
                slope = new[i] * reset[i]
                reset[i], old[i] = slope * old[i] * (_ONE - reset[i]), slope
        else:
            for i in range(len(after)):
                of_output[i] += given[i]
                level[i] = after[i]
            _tanh(level)
            for i in range(len(after)):
                slope, s, v = of_output[i] * shown[i], shown[i], level[i]
                of_cell[i] += slope * (_ONE - v * v)
                shown[i] = slope * v * (_ONE - s)
            for i in range(len(after)):
                slope, t, n = of_cell[i] * taken[i], taken[i], new[i]
                taken[i], new[i] = slope * n * (_ONE - t), slope * (_ONE - n * n)
            for i in range(len(after)):
                slope = of_cell[i] * kept[i]
                kept[i], of_cell[i] = slope * before[i] * (_ONE - kept[i]), slope
        multiply(transposed, gates, of_state)
        _store(of_state[units:], of_x[step], block)


@helper
def _gates(weights: Any, state: Any, gates: Any, units: int, is_gru: bool) -> Any:
    """An LSTM's four gates; or a GRU's two, its candidate, and that candidate's older half."""
    multiply(weights, state, gates)
    flat, size = gates.reshape(-1), units * COLUMNS
    first, second = flat[:size], flat[size : 2 * size]
    third, fourth = flat[2 * size : 3 * size], flat[3 * size : 4 * size]
    _sigmoid(flat[: 2 * size])
    if is_gru:
        for i in range(size):
            third[i] += first[i] * fourth[i]
    else:
        _sigmoid(fourth)
    _tanh(third)
    return first, second, third, fourth


@helper
def _load(every_case: np.ndarray, block: int, own: np.ndarray) -> None:
    for row in range(len(every_case)):
        values = every_case[row, block * COLUMNS :]
        for column in range(own.shape[1]):
            own[row, column] = values[column]


@helper
def _store(own: np.ndarray, every_case: np.ndarray, block: int) -> None:
    for row in range(len(every_case)):
        into = every_case[row, block * COLUMNS :]
        for column in range(own.shape[1]):
            into[column] = own[row, column]


@helper
def _sigmoid(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = _ONE / (_TWO + _expm1(-values[i]))


@helper
def _tanh(values: np.ndarray) -> None:
    for i in range(len(values)):
        growth = _expm1(_TWO * values[i])
        values[i] = growth / (growth + _TWO)


@helper
def _expm1(x: Any) -> Any:
    """Unlike the library's, it runs in vectors: `x` is `k * log(2)` and a small rest."""
    x = _LIMIT if x > _LIMIT else -_LIMIT if x < -_LIMIT else x
    rounded = np.float32(x * _PER_LOG_TWO + _ROUNDER)
    rest, total = x - (rounded - _ROUNDER) * _LOG_TWO, np.float32(0)
    for coefficient in _TAYLOR:
        total = (total + coefficient) * rest
    power = np.int32(rounded.view(np.int32) << 23).view(np.float32)
    return power * total + (power - _ONE)
