"""Features as linguistic variables with triangular sets, and their division into groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from whenwhy.errors import WhenwhyError, unknown
from whenwhy.explanations.rule_base import Scale
from whenwhy.models.fuzzy.features import Features
from whenwhy.models.fuzzy.layers import SECOND_LAYER

STATIC = "static"

# A feature that varies by less than this share of its size differs only by rounding.
_ROUNDING = 1e-9


def triangles(name: str, values: np.ndarray, peaks: np.ndarray) -> Scale:
    """Sets that add up to 1 everywhere."""
    gaps = np.diff(peaks)
    corners = np.column_stack([peaks, peaks, [gaps[0], *gaps], [*gaps, gaps[-1]]])
    return Scale.of(name, corners, "linear", (float(peaks[0]), float(peaks[-1])), values)


def make_scales(
    features: Features, table: dict[str, np.ndarray], stated: Mapping[str, Sequence[float]]
) -> list[Scale]:
    """A variable for each feature, except numbers that are the same in all cases."""
    for name in stated.keys() - table.keys():
        raise unknown("feature", name, table)
    scales = []
    for name, values in table.items():
        if features.sources[name] in features.concepts:
            scale = triangles(name, values, np.array([0.0, 1.0]))
            scales.append(replace(scale, terms=("absent", "present")))
        elif name in stated:
            scales.append(triangles(name, values, _checked(name, stated[name])))
        elif len(peaks := _percentiles(values[~np.isnan(values)])) > 1:
            scales.append(triangles(name, values, peaks))
    if not scales:
        raise WhenwhyError(
            "All training cases have the same summaries, so no rule can tell them apart. Check "
            "the data, or use a model of shapes such as MrSEQL."
        )
    return scales


def _checked(name: str, stated: Sequence[float]) -> np.ndarray:
    peaks = np.asarray(stated)
    is_numbers = peaks.ndim == 1 and peaks.dtype.kind in "fi" and np.isfinite(peaks).all()
    if not is_numbers or len(peaks) < 2 or (np.diff(peaks) <= 0).any():
        raise WhenwhyError(f"peaks[{name!r}] must be two or more rising numbers, not {stated!r}.")
    return peaks.astype(float)


def _percentiles(values: np.ndarray) -> np.ndarray:
    """The 10th, 50th and 90th; the extremes for something nearly constant, like a rare flag."""
    if not len(values) or np.ptp(values) <= _ROUNDING * np.abs(values).max():
        return np.array([])
    if len(distinct := np.unique(values)) == 2:
        return distinct
    peaks = np.unique(np.percentile(values, [10, 50, 90]))
    return peaks if len(peaks) > 1 else np.unique(np.percentile(values, [0, 50, 100]))


def grouped(
    features: Features, scales: list[Scale], stated: Mapping[str, Sequence[str]]
) -> dict[str, list[Scale]]:
    """Each group's variables: as stated, else by channel, with the static ones together."""
    sources, homes = dict.fromkeys(features.sources.values()), {}
    for group, members in stated.items():
        for source in [members] if isinstance(members, str) else members:
            if source not in sources:
                raise unknown("channel or input", source, sources)
            if source in homes:
                raise WhenwhyError(f"groups= lists {source!r} twice. Put it in one group.")
            homes[source] = group
    groups: dict[str, list[Scale]] = {}
    for scale in scales:
        source = features.sources[scale.name]
        home = homes.get(source, STATIC if source in features.static else source)
        groups.setdefault(home, []).append(scale)
    for name in features.sources.keys() & {SECOND_LAYER, *(f"group {name}" for name in groups)}:
        raise WhenwhyError(f"{name!r} is the name of a rule base. Rename that channel or input.")
    return groups
