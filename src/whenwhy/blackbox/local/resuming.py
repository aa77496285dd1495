"""Replacing every sliding window of a recurrent network, without running most steps again.

A changed series starts from the original's memory just before its window. It stops once the
network has forgotten the window, which is when the two memories differ only in rounding.
"""

import math
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.game import Game, Read
from whenwhy.blackbox.local.guard import graph_for
from whenwhy.blackbox.local.streams import Memory, Readings, Stream, stream_of
from whenwhy.blackbox.network import Network, to_numpy
from whenwhy.blackbox.windows import Windows
from whenwhy.progress import heartbeat

# Beginning a stretch costs about as much as so many steps of one series.
_STEPS_A_STRETCH_COSTS = 4000
_FEWEST_STRETCHES = 5
_STEPS_AT_ONCE = 2**16
# In units of the last place of each unit of memory. One that is near zero carries the rounding of
# the larger values that it has had, which count up to 1: a spike long past must not blunt the test.
_FORGOTTEN = 8


def scores_by_resuming(game: Game, windows: Windows, read: Read) -> np.ndarray | None:
    """`(cases, channels * windows)` readings, with each window replaced."""
    shape = (len(windows.starts), windows.channels, len(game), game.draws)
    span = math.ceil(math.sqrt(_STEPS_A_STRETCH_COSTS * windows.length / math.prod(shape)))
    traced = graph_for(game) if windows.length >= _FEWEST_STRETCHES * span else None
    if traced is None or (stream := stream_of(traced[1])) is None:
        return None
    jobs, scores = np.indices(shape).reshape(4, -1), np.empty(math.prod(shape))
    with torch.no_grad():
        original = _Original(game, windows, traced[0], stream, span)
        for rows in np.array_split(
            np.arange(len(scores)), -(-len(scores) * span // _STEPS_AT_ONCE)
        ):
            outputs, cases = original.without(*jobs[:, rows]), jobs[2, rows]
            for case in np.unique(cases):
                scores[rows[cases == case]] = read(case, outputs[cases == case])
    return scores.reshape(shape).mean(axis=3).T.reshape(len(game), -1)


class _Original:
    """The series as they are, with the memory before and the readings of each stretch."""

    def __init__(
        self, game: Game, windows: Windows, network: Network, stream: Stream, span: int
    ) -> None:
        self.windows, self.stream, self.span = windows, stream, span
        self.x, self.references = network.tensor(game.X), network.tensor(game.references)
        self.memories, self.readings = [stream.at_rest(len(game))], []
        for stretch in self.x.split(span, dim=2):
            memory, readings = stream.advance(stretch, self.memories[-1])
            self.memories.append(memory)
            self.readings.append(readings)
        rounding = _FORGOTTEN * min(torch.finfo(self.x.dtype).eps, torch.finfo(torch.float32).eps)
        sizes = (torch.stack(states).abs() for states in zip(*self.memories, strict=True))
        self.slack = [rounding * s.maximum(s.cummax(0).values.clamp(max=1)) for s in sizes]
        self.before = [[], *accumulate(self.readings, stream.merged)]
        backwards = accumulate(self.readings[::-1], lambda later, own: stream.merged(own, later))
        self.from_on = [[], *backwards][::-1]

    def without(
        self, window: np.ndarray, channel: np.ndarray, case: np.ndarray, draw: np.ndarray
    ) -> np.ndarray:
        """The outputs with one window replaced in each row. The windows come in order."""
        start = self.windows.starts[window]
        first, last = start // self.span, (start + self.windows.width - 1) // self.span
        stretch, live, memory = first[0], np.empty(0, int), self.stream.at_rest(0)
        totals = _rows(self.before[stretch], case)
        while stretch < len(self.readings) and (len(live) or stretch <= first[-1]):
            joining = np.flatnonzero(first == stretch)
            live = np.concatenate([live, joining])
            pairs = zip(memory, self.memories[stretch], strict=True)
            memory = [torch.cat([own, state[:, case[joining]]], dim=1) for own, state in pairs]
            readings = _rows(self.readings[stretch], case)
            if len(live):
                x = self._changed(stretch, start[live], channel[live], case[live], draw[live])
                memory, own = self.stream.advance(x, memory)
                for reading, changed in zip(readings, own, strict=True):
                    reading[live] = changed
                goes_on = (last[live] > stretch) | self._differs(memory, stretch + 1, case[live])
                live, memory = live[goes_on], [state[:, goes_on] for state in memory]
            totals, stretch = self.stream.merged(totals, readings), stretch + 1
            heartbeat()
        totals = self.stream.merged(totals, _rows(self.from_on[stretch], case))
        return to_numpy(self.stream.finish(totals, self.windows.length))

    def _changed(
        self,
        stretch: int,
        start: np.ndarray,
        channel: np.ndarray,
        case: np.ndarray,
        draw: np.ndarray,
    ) -> Tensor:
        steps = slice(stretch * self.span, min((stretch + 1) * self.span, self.windows.length))
        offsets = np.arange(steps.start, steps.stop) - start[:, None, None]
        in_channel = np.arange(self.windows.channels)[:, None] == channel[:, None, None]
        inside = torch.as_tensor((offsets >= 0) & (offsets < self.windows.width) & in_channel)
        stand_ins = self.references[..., steps][case, draw]
        return stand_ins.where(inside.to(self.x.device), self.x[..., steps][case])

    def _differs(self, memory: Memory, stretch: int, case: np.ndarray) -> np.ndarray:
        is_close = np.ones(len(case), dtype=bool)
        for own, state, slack in zip(memory, self.memories[stretch], self.slack, strict=True):
            excess = (own - state[:, case]).abs() - slack[stretch][:, case]
            is_close &= to_numpy(excess.amax((0, 2)) <= 0)
        return ~is_close


def _rows(readings: Readings, cases: np.ndarray) -> Readings:
    return [reading[cases] for reading in readings]
