"""How far the model itself can be trusted, and wrappers that make it safer."""

from whenwhy.trust.abstaining import Abstaining
from whenwhy.trust.adversarial import Perturbed, perturb, robustness_score, smallest_flips
from whenwhy.trust.conformal import Conformal
from whenwhy.trust.defence import LeaveOut, leave_out
from whenwhy.trust.novelty import unusualness
from whenwhy.trust.sensitivity import feature_sensitivity
from whenwhy.trust.spread import Uncertainty, uncertainty

__all__ = [
    "Abstaining",
    "Conformal",
    "LeaveOut",
    "Perturbed",
    "Uncertainty",
    "feature_sensitivity",
    "leave_out",
    "perturb",
    "robustness_score",
    "smallest_flips",
    "uncertainty",
    "unusualness",
]
