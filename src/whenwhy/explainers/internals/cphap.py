"""CPHAP (Cho et al., 2020): the periods that excite a filter most, and their typical shapes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import batches
from whenwhy.blackbox.nearest import channel_scale
from whenwhy.blackbox.network import to_numpy
from whenwhy.blackbox.tap import Tap
from whenwhy.context import Decisions
from whenwhy.data.splitting import sample
from whenwhy.errors import check_count, check_number
from whenwhy.explainers.attribution.base import Maps, joined_maps
from whenwhy.explainers.internals.layers import LayerExplainer
from whenwhy.explanations.periods import NO_PATTERN, PatternLibrary, Periods

# The background is sampled down to about this many activations, and each filter's periods too.
_MOST_ACTIVATIONS, _FEWEST_SERIES, _MOST_CLUSTERED_CELLS = 20_000_000, 20, 100_000
# A smaller grid is used where its nodes would get fewer periods each, too few for a band.
_PERIODS_A_NODE = 8
_ROUNDS = 10


@dataclass(eq=False, repr=False, kw_only=True)
class CPHAP(LayerExplainer):
    """The periods to which filters respond most, each matched to a pattern of the background.

    A period is the receptive field of a highly activated unit. A pattern is the mean of a cluster
    of one filter's periods, in a band of two standard deviations. The map shows what excites the
    layer, whichever class that speaks for. If a position of the default layer sees over half the
    series, as after a squeeze-and-excite gate, an earlier activation is read.

    Paper: Cho et al., 2020 (CPHAP). The method follows a summary of the paper, which itself could
    not be consulted, so the default quantile and grid are unchecked.

    Differences: each run of highly activated units keeps only its strongest. The self-organising
    map is trained in batch form, and has fewer nodes where one would get under 8 periods. The
    cluster's size and the share of a period's points within the band are added.

    Args:
        quantile: of a filter's activations on the background, above which it is highly activated.
        grid: the side of each filter's self-organising map.
    """

    name = "cphap"

    quantile: float = 0.95
    grid: int = 8

    def _check_options(self) -> None:
        super()._check_options()
        check_number("quantile", self.quantile, 0, 1)
        check_count("grid", self.grid)

    def _new_tap(self, x: np.ndarray) -> Tap:
        return Tap(self.network, x, self.layer, local=True)

    def _read(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The activations, and each position's start and stop."""
        x = self.network.tensor(X)
        with torch.no_grad():
            return to_numpy(self.tap.read(x)), *self.tap.fields(x)

    def _learn(self) -> dict[str, Any]:
        data = self.background
        assert data is not None
        (size,) = (self._read(X)[0].size for _, X in self._batches(data[:1]))
        data = sample(data, max(_FEWEST_SERIES, _MOST_ACTIVATIONS // size), self.seed)
        parts = [(X, *self._read(X)) for _, X in self._batches(data)]
        pooled = np.hstack([np.hstack(list(activations)) for _, activations, _, _ in parts])
        thresholds = np.quantile(pooled, self.quantile, axis=1)
        length = max(int((stop - start).max()) for *_, start, stop in parts)
        filters, shapes = [], []
        for X, activations, start, stop in parts:
            cases, own, units = strongest_units(activations, thresholds)
            is_whole = (stop - start)[units] == length
            filters.append(own[is_whole])
            shapes.append(_cut(X, cases[is_whole], start[units[is_whole]], length))
        scale = channel_scale(data.X).reshape(-1, 1)
        return {
            "library": PatternLibrary(
                layer=self.tap.words,
                channels=data.channels,
                thresholds=thresholds,
                **self._patterns(np.concatenate(filters), np.concatenate(shapes), scale),
            ),
            "spreads": pooled.std(axis=1),
            "scale": scale,
        }

    def _patterns(
        self, filters: np.ndarray, shapes: np.ndarray, scale: np.ndarray
    ) -> dict[str, Any]:
        rng, groups = np.random.default_rng(self.seed), []
        owners: list[int] = []
        for number in np.unique(filters):
            own = shapes[filters == number]
            points = (own / scale).reshape(len(own), -1)
            side = int(np.clip(np.sqrt(len(own) / _PERIODS_A_NODE), 1, self.grid))
            most = max(_PERIODS_A_NODE * side**2, _MOST_CLUSTERED_CELLS // points.shape[1])
            some = rng.permutation(len(own))[:most]
            nodes = organise(points[some], side, rng)
            groups += [own[some[nodes == node]] for node in np.unique(nodes)]
            owners += [number] * (len(groups) - len(owners))
        stacked = (-1, *shapes.shape[1:])
        return {
            "filters": np.array(owners, dtype=int),
            "sizes": np.array([len(group) for group in groups], dtype=int),
            "means": np.reshape([group.mean(axis=0, dtype=float) for group in groups], stacked),
            "deviations": np.reshape([group.std(axis=0, dtype=float) for group in groups], stacked),
        }

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        return joined_maps([self._periods(game.X[some]) for some in batches(self.network, game.X)])

    def _periods(self, X: np.ndarray) -> Maps:
        library, spreads = self.learned["library"], self.learned["spreads"][:, None]
        activations, start, stop = self._read(X)
        excess = (activations - library.thresholds[:, None]) / np.where(spreads, spreads, 1)
        cases, filters, units = strongest_units(activations, library.thresholds)
        patterns, within = self._matches(X, cases, filters, start[units], stop[units])
        strengths = excess[cases, filters, units]
        table = np.column_stack([filters, start[units], stop[units], strengths, patterns, within])
        table = table[np.lexsort((-strengths, cases))].astype(np.float32)
        periods = np.split(table, np.cumsum(np.bincount(cases, minlength=len(X)))[:-1])
        values = _spread(excess.clip(0).sum(axis=1), start, stop, X.shape[-1])
        return Maps(values[:, None], {"periods": periods})

    def _matches(
        self,
        X: np.ndarray,
        cases: np.ndarray,
        filters: np.ndarray,
        start: np.ndarray,
        stop: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each period's nearest pattern, and the share of its points within two deviations."""
        library, scale = self.learned["library"], self.learned["scale"]
        patterns, within = np.full(len(cases), NO_PATTERN), np.full(len(cases), np.nan)
        whole = np.flatnonzero((stop - start == library.length) & np.isin(filters, library.filters))
        shapes = _cut(X, cases[whole], start[whole], library.length)
        for number in np.unique(filters[whole]):
            own, known = filters[whole] == number, np.flatnonzero(library.filters == number)
            flat = (
                (part / scale).reshape(len(part), -1)
                for part in (shapes[own], library.means[known])
            )
            patterns[whole[own]] = known[_nearest(*flat)]
        gaps = np.abs(shapes - library.means[patterns[whole]])
        band = 2 * library.deviations[patterns[whole]] + 1e-6 * scale
        within[whole] = (gaps <= band).mean(axis=(1, 2))
        return patterns, within

    def _explain(self, decisions: Decisions) -> Periods:
        return Periods(**vars(super()._explain(decisions)), library=self.learned["library"])


def strongest_units(activations: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, ...]:
    """The case, filter and position of the peak of each run above the filter's threshold."""
    cases, filters, units = np.nonzero(activations > thresholds[:, None])
    begins = np.diff(units, prepend=-2) != 1
    begins |= np.diff(cases * len(thresholds) + filters, prepend=-1) != 0
    by_height = np.lexsort((-activations[cases, filters, units], np.cumsum(begins)))
    return tuple(index[by_height[begins]] for index in (cases, filters, units))


def organise(points: np.ndarray, side: int, rng: Rng) -> np.ndarray:
    """Each point's node on a `side` by `side` self-organising map, in its batch form.

    A node moves to the mean of the points of the nodes around it. That neighbourhood shrinks to
    the node alone, so the last rounds are those of k-means.
    """
    grid = np.indices((side, side)).reshape(2, -1).T
    gaps = np.square(grid[:, None] - grid).sum(axis=-1)
    nodes = points[rng.choice(len(points), len(grid))].astype(np.float64)
    for radius in np.geomspace(side / 2, 0.1, _ROUNDS):
        pull = np.exp(-gaps / (2 * radius**2))[:, _nearest(points, nodes)]
        totals = pull.sum(axis=1, keepdims=True)
        nodes = np.where(totals > 1e-9, pull @ points / np.maximum(totals, 1e-9), nodes)
    return _nearest(points, nodes)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    origin = centres.mean(axis=0)  # or data far from zero would lose its digits
    points, centres = points - origin, centres - origin
    return (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)


def _cut(X: np.ndarray, cases: np.ndarray, start: np.ndarray, length: int) -> np.ndarray:
    return X[cases[:, None], :, start[:, None] + np.arange(length)].swapaxes(1, 2)


def _spread(amounts: np.ndarray, start: np.ndarray, stop: np.ndarray, length: int) -> np.ndarray:
    """Each position's amount, shared evenly among the steps of its field."""
    shares = amounts / np.maximum(stop - start, 1)
    totals = np.pad(np.cumsum(shares, axis=1, dtype=float), ((0, 0), (1, 0)))
    begun, ended = (np.searchsorted(edge, np.arange(length), "right") for edge in (start, stop))
    return totals[:, begun] - totals[:, ended]
