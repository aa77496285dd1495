"""`Frame`: one case's arrays as the viewer's chart takes them, thinned to a budget of points."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import resample
from whenwhy.data.timeline import is_dated
from whenwhy.explanations.attribution_plot import strongest_channels
from whenwhy.explanations.drawing import relevance_colours
from whenwhy.explanations.usual import UsualRange
from whenwhy.explanations.wording import counts_back
from whenwhy.reporting.content import Overlay, Shading

# Channels are dropped before a curve is thinned below this.
_ENOUGH_POINTS = 300
_FEWEST_CHANNELS = 3
# A screen has no pixels for more.
MOST_POINTS = 2_400


@dataclass(frozen=True)
class Frame:
    """The `channels` of one case to draw, each with at most about `points` points.

    A longer series is cut into buckets of `stride` steps. Each keeps its lowest and highest value
    at their own steps, and its strongest relevance, so that no spike is lost.
    """

    case: Dataset
    channels: list[int]
    points: int = MOST_POINTS

    @classmethod
    def within(cls, budget: int, case: Dataset, relevance: np.ndarray | None) -> "Frame":
        """The most relevant channels, with `budget` points between them."""
        channels, length = case.X[0].shape
        count = min(channels, max(_FEWEST_CHANNELS, budget // min(length, _ENOUGH_POINTS)))
        chosen = _forecast_first(case, range(channels))[:count]
        if relevance is not None and len(relevance) == channels:
            chosen = strongest_channels(relevance, count)
        return cls(case, chosen, min(budget // count, MOST_POINTS))

    @property
    def length(self) -> int:
        return self.case.X[0].shape[-1]

    @property
    def stride(self) -> int:
        return 1 if self.length <= self.points else math.ceil(2 * self.length / self.points)

    def series(self, usual: UsualRange | None = None) -> dict[str, Any]:
        case, panels = self.case, []
        for channel in _forecast_first(case, self.channels):
            panel = {"channel": channel, "name": case.channels[channel]}
            panel |= {"unit": case.units[channel], "curve": self._curve(case.X[0][channel])}
            if usual is not None:
                panel["low"] = rounded(np.fmin.reduce(self._buckets(usual.low[channel]), axis=1))
                panel["high"] = rounded(np.fmax.reduce(self._buckets(usual.high[channel]), axis=1))
            panels.append(panel)
        return {
            "length": self.length,
            "stride": self.stride,
            "channels": case.n_channels,
            "clock": self._clock() | ({"unit": case.time_unit} if case.time_unit else {}),
            "usual": usual and usual.group,
            "panels": panels,
            "marks": [asdict(mark) for mark in case.marks[0]] if case.marks else [],
        }

    def map(self, shading: Shading) -> dict[str, Any]:
        """Relevance in percent of the strongest, and each channel's share of it."""
        values = np.broadcast_to(shading.values, self.case.X[0].shape)
        sizes = np.abs(values)
        scale = 100 / (float(sizes.max()) or 1)
        shares = sizes.sum(axis=1) / (sizes.sum() or 1)
        tells_channels_apart = len(shading.values) > 1
        return {
            "rows": {
                c: np.rint(scale * self._strongest(values[c])).astype(int).tolist()
                for c in self.channels
            },
            "shares": {
                c: round(float(shares[c]), 4) for c in self.channels if tells_channels_apart
            },
            "limit": scale * relevance_colours(values, signed=True).get_clim()[1],
            "signs": shading.signs,
            "stretch": shading.stretch,
        }

    def overlay(self, overlay: Overlay) -> dict[str, Any]:
        stretched = [resample(x, self.length) for x in overlay.series]
        curves = {
            channel: [self._curve(x[channel]) for x in stretched if not np.isnan(x[channel]).all()]
            for channel in self.channels
        }
        return {"style": overlay.style, "name": overlay.name, "curves": curves}

    def _buckets(self, values: np.ndarray) -> np.ndarray:
        return np.pad(values, (0, -len(values) % self.stride), "edge").reshape(-1, self.stride)

    def _strongest(self, values: np.ndarray) -> np.ndarray:
        buckets = self._buckets(values)
        return buckets[np.arange(len(buckets)), np.abs(buckets).argmax(axis=1)]

    def _extremes(self, values: np.ndarray) -> np.ndarray:
        """The steps of both ends, and of each bucket's lowest and highest value."""
        buckets = self._buckets(values)
        lowest = np.nan_to_num(buckets, nan=np.inf).argmin(axis=1)
        highest = np.nan_to_num(buckets, nan=-np.inf).argmax(axis=1)
        starts = np.arange(0, self.length, self.stride)
        return np.unique([0, *starts + lowest, *starts + highest, self.length - 1])

    def _curve(self, values: np.ndarray) -> dict[str, Any]:
        if self.stride == 1:
            return {"values": rounded(values)}
        steps = self._extremes(values)
        return {"steps": steps.tolist(), "values": rounded(values[steps])}

    def _clock(self) -> dict[str, Any]:
        """Some steps with their times, between which the chart interpolates. Dates are in ms."""
        ends = np.array([0, self.length - 1])
        if counts_back(self.case):
            back = {"times": (ends - ends[-1]).tolist(), "unit": "steps from the forecast"}
            return {"kind": "numbers", "steps": ends.tolist()} | back
        if self.case.times is None:
            return {"kind": "steps", "steps": ends.tolist(), "times": ends.tolist()}
        times, kind = self.case.times[0], "numbers"
        if is_dated(times):
            times, kind = (times - np.datetime64(0, "ms")) / np.timedelta64(1, "ms"), "dates"
        steps, gaps = ends, np.diff(times)
        if not np.allclose(gaps, gaps[:1], rtol=1e-9, atol=0):
            steps = np.unique(np.concatenate([*map(self._extremes, self.case.X[0][self.channels])]))
        return {"kind": kind, "steps": steps.tolist(), "times": times[steps].tolist()}


def _forecast_first(case: Dataset, channels: Iterable[int]) -> list[int]:
    """The order that holds where a map does not tell channels apart."""
    return sorted(channels, key=lambda channel: case.channels[channel] != case.forecast)


def rounded(values: np.ndarray) -> list[float | None]:
    """Short numbers that resolve a ten-thousandth of their spread; None where one is missing."""
    values = values.astype(np.float64)
    present = values[np.isfinite(values)]
    spread = (np.ptp(present) or abs(present[0])) if len(present) else 0
    if spread:
        values = values.round(4 - math.floor(math.log10(spread)))
    return [value if math.isfinite(value) else None for value in values.tolist()]
