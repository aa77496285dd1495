"""`AttentionSummary`: variable importance, persistent patterns and regime changes (Lim, 2021)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.forecasts import Roles, extents
from whenwhy.data.series import runs
from whenwhy.data.timeline import clock
from whenwhy.explanations.result import Result
from whenwhy.explanations.wording import joined, percent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

REGIME_DISTANCE = 0.3
_PERCENTILES = (10, 50, 90)
_KINDS = {"static": "static inputs", "past": "past inputs", "future": "inputs known in advance"}
_MOST_NAMED = 3
# A peak has this many times the even share, and stands as far above the troughs beside it.
_PEAK = 1.5
_REPEAT = 0.35


def pattern_distance(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Between distributions along the last axis: 0 if they are equal, 1 if they are disjoint."""
    return np.sqrt(np.maximum(1 - np.sqrt(p * q).sum(axis=-1), 0))


def regime_distances(attention: np.ndarray, series: np.ndarray) -> np.ndarray:
    """How far each forecast's `(steps ahead, positions)` weights lie from its series' usual."""
    distances = np.empty(len(attention))
    for name in np.unique(series):
        own = attention[series == name]
        distances[series == name] = pattern_distance(own.mean(axis=0), own).mean(axis=-1)
    return distances


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AttentionSummary(Result):
    """What a forecaster attends to, over many forecasts.

    Attributes:
        importance: for each kind of input and each variable, the 10th, 50th and 90th percentile of
            its weight.
        cells: the mean `(channels, time)` map for the first step ahead.
        patterns: the mean `(steps ahead or 1, positions)` attention; see `lags`.
        spread: its 10th, 50th and 90th percentile for the first step ahead.
        series, times, distances: for each forecast, its recording, when it was made, and how far
            its attention lies from that recording's usual.
    """

    roles: Roles
    importance: dict[str, dict[str, np.ndarray]]
    cells: np.ndarray
    patterns: np.ndarray
    spread: np.ndarray
    series: np.ndarray
    times: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(
        cls,
        roles: Roles,
        data: Dataset,
        cells: np.ndarray,
        attention: np.ndarray,
        variables: dict[str, tuple[list[str], np.ndarray]],
    ) -> "AttentionSummary":
        """From each window's weights. Each recording's windows are in the order of time."""
        series = np.full(len(data), "")
        if data.spans is not None and np.ptp(data.spans[:, 0]):
            series = np.array([str(case).rpartition("@")[0] for case in data.ids])
        importance = {}
        for kind, (names, weights) in variables.items():
            levels = np.percentile(weights.reshape(-1, len(names)), _PERCENTILES, axis=0)
            importance[kind] = dict(zip(names, levels.T, strict=True))
        return cls(
            roles=roles,
            importance=importance,
            cells=cells.mean(axis=0),
            patterns=attention.mean(axis=0),
            spread=np.percentile(attention[:, 0], _PERCENTILES, axis=0),
            series=series,
            times=extents(data, 0)[1],
            distances=regime_distances(attention, series),
        )

    @property
    def lags(self) -> np.ndarray:
        """Of each position: 1 is the latest value, and 0 and below lie in the horizon."""
        return self.cells.shape[-1] - np.arange(self.patterns.shape[-1])

    @property
    def peaks(self) -> np.ndarray:
        """The lags at which the first step's attention stands out, strongest first."""
        from scipy.signal import find_peaks

        pattern = self.patterns[0, self.lags > 0]
        even = pattern.mean()
        padded = np.pad(pattern, 1, constant_values=pattern.min())
        places = find_peaks(padded, height=_PEAK * even, prominence=(_PEAK - 1) * even)[0] - 1
        return self.lags[places[np.argsort(-pattern[places], kind="stable")]]

    @property
    def season(self) -> int | None:
        """The number of steps after which the first step's pattern repeats, if it clearly does."""
        from scipy.signal import find_peaks

        pattern = self.patterns[0, self.lags > 0]
        if len(self.peaks) < 2:
            return None
        pattern = pattern - pattern.mean()
        likeness = np.correlate(pattern, pattern, "full")[len(pattern) - 1 :] / (pattern @ pattern)
        # A repeat must follow a dip, or it is only the width of one peak.
        shifts, _ = find_peaks(likeness[: len(pattern) // 2 + 2], _REPEAT, prominence=_REPEAT)
        return int(shifts[likeness[shifts].argmax()]) if len(shifts) else None

    def regimes(self, distance: float = REGIME_DISTANCE) -> "pd.DataFrame":
        """The stretches in which attention lay further than `distance` from its usual pattern."""
        import pandas as pd

        rows = [
            (name, self.times[start], self.times[stop - 1], self.distances[start:stop].max())
            for name in dict.fromkeys(self.series.tolist())
            for start, stop in runs((self.distances > distance) & (self.series == name))
        ]
        return pd.DataFrame(rows, columns=["series", "first", "last", "distance"])

    def describe(self) -> str:
        weights = [self._ranking(kind) for kind, own in self.importance.items() if len(own) > 1]
        return "\n".join([self._pattern(), *weights, self._regimes()])

    def to_frame(self) -> "pd.DataFrame":
        """One row for each variable, with the percentiles of its weight."""
        import pandas as pd

        rows = [
            (kind, name, *levels)
            for kind, own in self.importance.items()
            for name, levels in own.items()
        ]
        return pd.DataFrame(rows, columns=["kind", "variable", "low", "median", "high"])

    def plot(self, ax: Any = None) -> "Figure":
        from whenwhy.explanations.forecasts.summary_plots import plot_attention

        return plot_attention(self, ax)

    def _pattern(self) -> str:
        lead = f"Over {counted(len(self.times), 'forecast')} of {self.roles.subject}, its attention"
        if not len(peaks := self.peaks[:_MOST_NAMED]):
            return f"{lead} peaks at no lag."
        shares = dict(zip(self.lags, self.patterns[0], strict=True))
        places = [f"lag {lag} ({percent(shares[lag])})" for lag in peaks]
        repeat = f" The pattern repeats about every {self.season} steps." if self.season else ""
        return f"{lead} peaks at {joined(places)}.{repeat}"

    def _ranking(self, kind: str) -> str:
        own = self.importance[kind]
        best = sorted(own, key=lambda name: -own[name][1])[:_MOST_NAMED]
        shares = [f"{name} ({percent(own[name][1])})" for name in best]
        return f"Of {len(own)} {_KINDS[kind]}, it gives most weight to {joined(shares)}."

    def _regimes(self) -> str:
        found, share = self.regimes(), (self.distances > REGIME_DISTANCE).mean()
        if share > 0.5:
            return "Its attention shifts from forecast to forecast, so it shows no regimes."
        if found.empty:
            return (
                "Its attention keeps one pattern throughout: there is no sign of a regime change."
            )
        longest = found.iloc[
            np.argsort(-(found["last"] - found["first"]).to_numpy(), kind="stable")
        ]
        places = []
        for name, *ends in longest[["series", "first", "last"]][:_MOST_NAMED].to_numpy():
            times = np.array(ends, dtype=self.times.dtype)
            places.append(f"{clock(times, 0)} to {clock(times, 1)}{name and f' in {name}'}")
        return (
            f"Its attention leaves its usual pattern in {percent(share)} of forecasts, for longest "
            f"from {joined(places)}."
        )
