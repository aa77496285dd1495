"""Ranks among held-out scores, which give rates that hold for any model on exchangeable data."""

import math
from fractions import Fraction
from numbers import Real

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.trust.probe import NotPossible


def check_alpha(alpha: float) -> None:
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise WhenwhyError(f"alpha= must be a share between 0 and 1, such as 0.05, not {alpha!r}.")


def are_windows(data: Dataset) -> bool:
    """Whether some cases share a recording, so that they must not be split at random."""
    return data.spans is not None and len(np.unique(data.spans[:, 0])) < len(data)


def _exactly(alpha: float) -> Fraction:
    """In floating point, 10 × (1 − 0.7) is just over 3, and would be rounded up to 4."""
    return Fraction(float(alpha)).limit_denominator(10**12)


def cases_needed(alpha: float) -> int:
    return math.ceil(1 / _exactly(alpha)) - 1


def require_cases(count: int, alpha: float, what: str = "calibration cases") -> None:
    if count < cases_needed(alpha):
        raise NotPossible(
            f"A guarantee at alpha={alpha:g} needs at least {cases_needed(alpha):,} {what}, and "
            f"there are {count:,}. Add cases, or raise alpha=."
        )


def threshold(scores: np.ndarray, alpha: float) -> np.ndarray:
    """Along the first axis, the score that a new one exceeds with probability at most `alpha`."""
    require_cases(len(scores), alpha)
    rank = math.ceil((len(scores) + 1) * (1 - _exactly(alpha)))
    return np.partition(scores, rank - 1, axis=0)[rank - 1]


def p_values(scores: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """The share of calibration scores, with the new one among them, that are at least as high."""
    at_least = len(calibration) - np.searchsorted(np.sort(calibration), scores, side="left")
    return (1 + at_least) / (len(calibration) + 1)
