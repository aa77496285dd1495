"""`Spectrum`: relevance by frequency."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.explanations.attribution_words import baseline
from whenwhy.explanations.relevance import Relevance
from whenwhy.explanations.stretches import strongest_stretches
from whenwhy.explanations.wording import number, percent, predicted, span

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

    def _describe_case(self, case: int) -> str:
        values = self.direction(case) * self.values[case]
        bands = strongest_stretches(values.reshape(-1, values.shape[-1]).sum(axis=0))
        text = "No band of frequencies stands out."
        if bands:
            low, high = self.frequencies(case)[[bands[0].start, bands[0].stop - 1]]
            where = f"at {number(low)}" if low == high else f"from {number(low)} to {number(high)}"
            level = ", which is the series' overall level" if high == 0 else ""
            share = percent(bands[0].share)
            text = f"The evidence is strongest {where} {self.unit(case)}{level} ({share} of it)"
            if values.ndim == 3:
                window = values[..., bands[0].steps].sum(axis=(0, 2)).argmax()
                start, stop = self.details["windows"][case][window]
                text += f", most of all in {span(self.data, case, start, stop)}"
            text += "."
        return " ".join(filter(None, [f"{predicted(self, case)}.", text, baseline(self, case)]))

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
