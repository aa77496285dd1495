"""`Spectrum`: relevance by frequency."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.explanations.attribution_words import baseline
from whenwhy.explanations.relevance import Relevance
from whenwhy.explanations.stretches import DENSER, strongest_stretches
from whenwhy.explanations.wording import channel_name, number, percent, predicted, span

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_SECONDS = {"ns": 1e-9, "µs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Spectrum(Relevance):
    """`values` is `(cases, channels, frequencies)`, or with a window `(cases, channels, windows,
    frequencies)`; a list where lengths differ. `details["windows"]` holds each window's steps."""

    def frequencies(self, case: int = 0) -> np.ndarray:
        """In `unit(case)`."""
        return np.fft.rfftfreq(self.X[case].shape[-1], self._sampling(case)[0])

    def unit(self, case: int = 0) -> str:
        return self._sampling(case)[1]

    def _sampling(self, case: int) -> tuple[float, str]:
        gaps = np.diff([0] if self.data.times is None else self.data.times[case])
        is_dated = gaps.dtype.kind == "m"
        gaps = gaps / np.timedelta64(1, "s") if is_dated else gaps
        if not len(gaps) or gaps[0] <= 0 or not np.allclose(gaps, gaps[0], rtol=1e-3, atol=0):
            return 1.0, "cycles per step"
        unit = "s" if is_dated else self.data.time_unit
        if unit not in _SECONDS:
            unit = unit or ("step" if gaps[0] == 1 else "unit of time")
            return float(gaps[0]), f"cycles per {unit}"
        seconds = float(gaps[0]) * _SECONDS[unit]
        return (seconds, "Hz") if seconds < 60 else (seconds / 86_400, "cycles per day")

    def per_step(self, case: int = 0) -> np.ndarray:
        """A windowed case's values, each divided by the steps that its window stands for. The first
        and last stand for more than the rest, since they have only one neighbour."""
        windows = self.details["windows"][case]
        middles = (windows[1:, 0] + windows[:-1, 1]) / 2
        return self.values[case] / np.diff(middles, prepend=0, append=windows[-1, 1])[:, None]

    def _describe_case(self, case: int) -> str:
        return " ".join(
            filter(None, [f"{predicted(self, case)}.", self._evidence(case), baseline(self, case)])
        )

    def _evidence(self, case: int) -> str:
        values = self.direction(case) * self.values[case]
        bands = strongest_stretches(values.reshape(-1, values.shape[-1]).sum(axis=0))
        if not bands:
            return "No band of frequencies stands out."
        (band,) = bands
        low, high = self.frequencies(case)[[band.start, band.stop - 1]]
        text = f"at {number(low)}" if low == high else f"from {number(low)} to {number(high)}"
        text += f" {self.unit(case)}" + (
            ", which is the series' overall level" if high == 0 else ""
        )
        text += f" ({percent(band.share)} of it)"
        by_channel = values[..., band.steps].reshape(len(values), -1).sum(axis=1)
        if len(values) > 1 and by_channel.max() > by_channel.clip(0).sum() / 2:
            text += f", mostly in {channel_name(self.data, int(by_channel.argmax()))}"
        if values.ndim == 3:
            by_window = self.direction(case) * self.per_step(case)[..., band.steps].sum(axis=(0, 2))
            if by_window.max() >= DENSER * by_window.clip(0).mean():
                start, stop = self.details["windows"][case][by_window.argmax()]
                text += f", most of all in {span(self.data, case, start, stop)}"
        return f"The evidence is strongest {text}."

    def to_frame(self) -> "pd.DataFrame":
        """One row for each case, channel, window and frequency."""
        import pandas as pd

        def table(case: int) -> pd.DataFrame:
            values = self.values[case]
            channel, *window, frequency = np.indices(values.shape).reshape(values.ndim, -1)
            columns = {"case": self.data.ids[case], "channel": np.array(self.channels)[channel]}
            if window:
                columns["start"], columns["stop"] = self.details["windows"][case][window[0]].T
            columns |= {"frequency": self.frequencies(case)[frequency], "relevance": values.ravel()}
            return pd.DataFrame(columns)

        return pd.concat(map(table, range(len(self))), ignore_index=True)

    def plot(self, ax: Any = None) -> "Figure":
        """Relevance against frequency, or over time and frequency, for the first few cases."""
        from whenwhy.explanations.spectrum_plot import plot_spectrum

        return plot_spectrum(self, ax)
