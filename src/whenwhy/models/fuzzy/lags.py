"""Which past values a forecaster reads. A lag counts the steps before a window's last."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError, check_count, unknown

Lag = tuple[int, int]  # a channel's position, and the steps back

_MOST_LAGS, _SHORTLIST, _NEIGHBOURS, _MOST_CASES = 4, 24, 5, 1500
# A further lag must bring the error down to this share, since it lengthens every rule.
_WORTH_IT = 0.9


def lagged(data: Dataset, lags: Sequence[Lag]) -> np.ndarray:
    """`(cases, lags)`."""
    channels, back = np.transpose(lags)
    if data.lengths.min() <= back.max():
        raise WhenwhyError(
            f"The model looks {back.max()} steps back, so it needs series of {back.max() + 1} "
            f"steps, and one has {data.lengths.min()}. Give longer series, or smaller lags=."
        )
    if isinstance(data.X, np.ndarray):
        return data.X[:, channels, -1 - back].astype(np.float64)
    return np.array([x[channels, -1 - back] for x in data.X], dtype=np.float64)


def stated_lags(lags: Any, channels: tuple[str, ...]) -> list[Lag]:
    """From a list for all channels, or from a dict of lists by channel."""
    by_channel = lags if isinstance(lags, Mapping) else dict.fromkeys(channels, lags)
    pairs = []
    for name, steps in by_channel.items():
        if name not in channels:
            raise unknown("channel", name, channels)
        for back in np.ravel(steps).tolist():
            check_count("lags", back, least=0)
            pairs.append((channels.index(name), back))
    if not pairs:
        raise WhenwhyError("lags= is empty. Give at least one, such as lags=[0].")
    return list(dict.fromkeys(pairs))


def chosen_lags(data: Dataset, targets: np.ndarray) -> list[Lag]:
    """Adds the lag that most helps nearest neighbours to predict each half from the other."""
    cases = np.arange(0, len(data), -(-len(data) // _MOST_CASES))
    every = [(c, back) for back in range(data.lengths.min()) for c in range(data.n_channels)]
    table, targets = _standardised(lagged(data[cases], every)), _standardised(targets[cases])
    chosen: list[int] = []
    missed, error = targets, np.inf
    while len(chosen) < min(_MOST_LAGS, len(every)):
        # What a column shares with the chosen ones is no news.
        news = table - table[:, chosen] @ np.linalg.lstsq(table[:, chosen], table, rcond=None)[0]
        promise = np.square(_standardised(news).T @ missed).sum(axis=1)
        ranked = [c for c in np.argsort(-promise, kind="stable").tolist() if c not in chosen]
        trials = {c: _misses(table[:, [*chosen, c]], targets) for c in ranked[:_SHORTLIST]}
        best = min(trials, key=lambda column: np.square(trials[column]).mean())
        if np.square(trials[best]).mean() >= _WORTH_IT * error:
            break
        chosen.append(best)
        missed, error = trials[best], np.square(trials[best]).mean()
    return sorted(every[column] for column in chosen)


def _standardised(table: np.ndarray) -> np.ndarray:
    deviation = table.std(axis=0)
    return (table - table.mean(axis=0)) / np.where(deviation > 0, deviation, 1)


def _misses(table: np.ndarray, targets: np.ndarray) -> np.ndarray:
    halves, misses = np.array_split(np.arange(len(table)), 2), np.empty(targets.shape)
    for asked, known in (halves, halves[::-1]):
        ranks = list(range(1, min(_NEIGHBOURS, len(known)) + 1))
        nearest = KDTree(table[known]).query(table[asked], ranks)[1]
        misses[asked] = targets[asked] - targets[known][nearest].mean(axis=1)
    return misses
