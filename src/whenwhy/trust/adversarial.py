"""Small deliberate changes: FGSM, PGD, and the smallest one that changes the answer."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.context import one_each
from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import class_indices
from whenwhy.data.series import Cases
from whenwhy.errors import WhenwhyError, check_choice, check_count, check_number
from whenwhy.trust.attack import PGD_STEPS, Attack
from whenwhy.trust.probe import TOLERANCE, Answers, Probe


@dataclass(frozen=True, eq=False)
class Perturbed:
    """`success` comes from asking the model again about `series`, which is shaped like `X`."""

    series: Cases
    prediction: np.ndarray
    success: np.ndarray


def perturb(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    radius: float = 0.1,
    norm: str = "linf",
    steps: int = PGD_STEPS,
    to: Any = None,
    mask: Any = None,
    bounds: tuple[Any, Any] | None = None,
    target: Any = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
) -> Perturbed:
    """The worst series that PGD finds near each of `X`. With `steps=1` it is FGSM.

    It leads away from the labels or targets if `X` has any, and else from the model's own answers.

    Args:
        radius: in each channel's standard deviations. With `norm="linf"` it limits each value's
            change; with "l2", the changes' root mean square.
        to: a class or value to lead towards instead, or one for each case.
        mask: true where a value may change; it broadcasts to each series, or has one for each.
        bounds: the lowest and highest values allowed: numbers, or one for each channel.
    """
    check_number("radius", radius)
    probe = Probe(model, X, background, target=target, tolerance=tolerance)
    attack = _checked_attack(probe, norm, steps, seed, mask, bounds)
    aims = probe.truth(probe.data) if to is None else _wanted(probe, to)
    aims = attack.clean.said if aims is None else aims
    moved = attack.push(radius, aims, towards=to is not None)
    after = probe.answers(moved)
    is_at_aim = probe.agrees(Answers(aims, aims, aims), after)
    # A regressor is seldom on its targets to begin with, so what counts is that it moved.
    stayed = is_at_aim if probe.is_classifier else probe.agrees(attack.clean, after)
    return Perturbed(moved.X, probe.predictions(after), ~stayed if to is None else is_at_aim)


def smallest_flips(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    norm: str = "l2",
    steps: int = 20,
    mask: Any = None,
    target: Any = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
) -> np.ndarray:
    """Each case's smallest radius at which PGD changes the answer; infinity if 2 is not enough."""
    probe = Probe(model, X, background, target=target, tolerance=tolerance)
    return _checked_attack(probe, norm, steps, seed, mask).smallest_radii(rounds=10)


def robustness_score(distances: np.ndarray) -> float:
    """Hartl's Adversarial Robustness Score: the mean of the smaller half of `smallest_flips`."""
    return float(np.sort(distances)[: math.ceil(len(distances) / 2)].mean())


def _checked_attack(
    probe: Probe, norm: str, steps: int, seed: int, mask: Any, bounds: Any = None
) -> Attack:
    check_choice("norm", norm, ["linf", "l2"])
    check_count("steps", steps)
    check_count("seed", seed, least=0)
    data, rng = probe.data, np.random.default_rng(seed)
    data.check_finite("X")
    probe.require_gradients()
    limits = _masks(mask, data), _bounds(bounds, data.n_channels)
    return Attack(probe, data, probe.answers(data), rng, norm, steps, *limits)


def _wanted(probe: Probe, to: Any) -> np.ndarray:
    wanted = one_each(to, len(probe.data), "to")
    if probe.box.classes is not None:
        return class_indices(wanted, probe.box.classes, "to=")
    try:
        values = np.array(wanted, dtype=float).reshape(len(wanted), -1)
        return np.broadcast_to(values, (len(wanted), len(probe.columns)))
    except ValueError as error:
        raise WhenwhyError(f"to= must hold values of the model's outputs ({error}).") from error


def _masks(mask: Any, data: Dataset) -> Cases | None:
    if mask is None:
        return None
    try:
        each = (
            mask if np.iterable(mask) and np.ndim(next(iter(mask), 0)) == 2 else [mask] * len(data)
        )
        pairs = zip(each, data.X, strict=True)
        return [np.broadcast_to(np.asarray(own, dtype=bool), x.shape) for own, x in pairs]
    except ValueError as error:
        raise WhenwhyError(
            "mask= does not fit X. Give (time,), (channels, 1), (channels, time), or one "
            "(channels, time) array for each case."
        ) from error


def _bounds(bounds: Any, channels: int) -> tuple[np.ndarray, np.ndarray] | None:
    if bounds is None:
        return None
    try:
        low, high = (np.broadcast_to(np.array(b, dtype=float), channels)[:, None] for b in bounds)
        if np.all(low <= high):
            return low, high
    except (TypeError, ValueError):
        pass
    raise WhenwhyError(
        f"bounds= must be (lowest, highest), as numbers or one for each channel, not {bounds!r}."
    )
