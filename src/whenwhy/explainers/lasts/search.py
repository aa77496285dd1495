"""The search for the nearest counterexemplar, in a fixed number of model calls."""

from dataclasses import dataclass, replace

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.nearest import unit_vectors
from whenwhy.data.series import Cases, resample
from whenwhy.explainers.lasts.space import Judge, Space

_LEADS = 24
_WIDEST_MIX = 4.0
# Each round probes directions scattered this widely around the best so far.
_SCATTERS = (100.0, 1.0, 0.5, 0.25, 0.1)
_PROBES, _FOLLOWED, _HALVINGS = 20, 2, 7
_ANCHORS = 8

MOST_CALLS = (
    2 * _LEADS + _ANCHORS + len(_SCATTERS) * _PROBES + (1 + len(_SCATTERS)) * _FOLLOWED * _HALVINGS
)


@dataclass(frozen=True)
class Crossing:
    """A point of `space` just across the decision boundary, with the series that was judged."""

    space: Space
    point: np.ndarray
    series: np.ndarray

    @property
    def radius(self) -> float:
        return float(self.space.distance(self.point))


def nearest_crossing(
    space: Space, judge: Judge, codes: np.ndarray, unlike: Cases, rng: Rng
) -> Crossing | None:
    """Find some counterexemplars, close in on the boundary, then look for a shorter way to it.

    Args:
        codes, unlike: background series that the model takes for another class, and their codes.
    """
    leads = np.vstack([_spread_by_distance(space, codes), _mixed_with_noise(space.z, rng)])
    best = _close_in(space, judge, leads) or _through_detail(space, judge, codes, unlike)
    if best is None:
        return None
    for scatter in _SCATTERS:
        noise = rng.normal(size=(_PROBES, len(space.z))) / np.sqrt(len(space.z))
        directions = unit_vectors(best.point - space.z + scatter * best.radius * noise)
        probes = space.z + 0.99 * best.radius * directions
        best = _close_in(best.space, judge, probes) or best
    return best


def _through_detail(
    space: Space, judge: Judge, codes: np.ndarray, unlike: Cases
) -> Crossing | None:
    """The class may lie in the very detail that the decoder misses, so head for a real series."""
    for case in np.argsort(space.distance(codes))[:_ANCHORS]:
        # Series that the encoder cannot tell apart are given a direction of their own.
        point = codes[case] if space.distance(codes[case]) > 0.1 else space.z + 1
        anchored = replace(space, anchor=(point, resample(unlike[case], space.x.shape[-1])))
        if found := _close_in(anchored, judge, point[None]):
            return found
    return None


def _spread_by_distance(space: Space, codes: np.ndarray) -> np.ndarray:
    """Mostly the nearest codes, but some far ones, in case those are all on the series' side."""
    if len(codes) <= _LEADS:
        return codes
    ranks = np.arange(_LEADS) + np.linspace(0, 1, _LEADS) ** 3 * (len(codes) - _LEADS)
    return codes[np.argsort(space.distance(codes))[ranks.astype(int)]]


def _mixed_with_noise(z: np.ndarray, rng: Rng) -> np.ndarray:
    """The paper's candidates, which keep to the autoencoder's prior."""
    mix = np.geomspace(_WIDEST_MIX / 8, _WIDEST_MIX, _LEADS)[:, None]
    return (z + mix * rng.normal(size=(_LEADS, len(z)))) / np.sqrt(1 + mix**2)


def _close_in(space: Space, judge: Judge, candidates: np.ndarray) -> Crossing | None:
    """Bisect between `z` and the nearest few candidates that are across the boundary."""
    candidates = candidates[np.argsort(space.distance(candidates))]
    series = space.series(candidates)
    hits = np.flatnonzero(judge.is_counter(judge(series)))[:_FOLLOWED]
    if not len(hits):
        return None
    near, far, series = np.tile(space.z, (len(hits), 1)), candidates[hits], series[hits]
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        tried = space.series(middle)
        crossed = judge.is_counter(judge(tried))
        near[~crossed], far[crossed] = middle[~crossed], middle[crossed]
        series[crossed] = tried[crossed]
    nearest = np.argmin(space.distance(far))
    return Crossing(space, far[nearest], series[nearest])
