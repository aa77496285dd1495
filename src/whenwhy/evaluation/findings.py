"""What a metric is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from whenwhy.evaluation.bench import Bench, Claims
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.measures import Measure


class Inapplicable(Exception):
    """A metric cannot run here. The message says what it needs."""


@dataclass(frozen=True)
class Subject:
    """Maps on a bench, with the settings of `evaluate`."""

    bench: Bench
    result: Attribution
    explainer: Explainer | None = None
    fillers: Sequence[str] = ()
    controls: int = 5
    draws: int = 20
    stages: int = 5
    train: Callable[[Any, int], Any] | None = None

    @cached_property
    def claims(self) -> Claims:
        return Claims.of(self.result)

    def measure(self, name: str, meaning: str, scores: np.ndarray, **settings: Any) -> Measure:
        """From `(cases, 1 + controls)` scores: the map's, then those of its random copies."""
        control = scores[:, 1:].mean(axis=1) if scores.shape[1] > 1 else None
        if control is None and "bar" not in settings:
            settings["better"] = None
        return self.bench.measure(name, meaning, scores[:, 0], control=control, **settings)

    def require_explainer(self) -> Explainer:
        if self.explainer is None:
            raise Inapplicable("it explains again, so pass a fitted explainer, not its result.")
        return self.explainer


@dataclass
class Findings:
    """The fields of an `Evaluation` that metrics fill."""

    measures: list[Measure] = field(default_factory=list)
    curves: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    facts: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        self.measures += other.measures
        self.curves |= other.curves
        self.facts |= other.facts
        self.notes += other.notes
