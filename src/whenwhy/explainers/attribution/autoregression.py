"""A cheap guess at the next step of a series, and at how far off it may be."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whenwhy.blackbox.fillers import Source

_LAGS = 3
_MOST_SERIES = 256
_RIDGE = 1e-6


@dataclass(frozen=True)
class Autoregression:
    """The next step is Gaussian around a linear function of the last few, across all channels."""

    mean: np.ndarray
    deviation: np.ndarray
    weights: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, source: Source) -> "Autoregression":
        mean, deviation = source.moments
        deviation = np.where(deviation > 0, deviation, 1)
        series = [source.X[i] for i in range(0, len(source.X), -(-len(source.X) // _MOST_SERIES))]
        rows = np.concatenate([_lagged((x - mean) / deviation, _LAGS + 1) for x in series])
        past, now = _with_intercept(rows[..., :-1]), rows[..., -1]
        gram = past.T @ past + _RIDGE * len(past) * np.eye(past.shape[1])
        weights = np.linalg.solve(gram, past.T @ now)
        errors = (now - past @ weights) * deviation.T
        return cls(mean, deviation, weights, errors.T @ errors / len(errors))

    def forecasts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `(time - 1, channels)` means of the later steps, and the one covariance of all."""
        recent = _lagged((x[:, :-1] - self.mean) / self.deviation, _LAGS)
        means = self.mean.T + self.deviation.T * (_with_intercept(recent) @ self.weights)
        return means, self.covariance[None]


def _lagged(x: np.ndarray, width: int) -> np.ndarray:
    """`(time, channels, width)` windows that end at each step; the first value is held before."""
    padded = np.pad(np.nan_to_num(x), ((0, 0), (width - 1, 0)), mode="edge")
    return sliding_window_view(padded, width, axis=1).swapaxes(0, 1)


def _with_intercept(windows: np.ndarray) -> np.ndarray:
    return np.insert(windows.reshape(len(windows), -1), 0, 1, axis=1)
