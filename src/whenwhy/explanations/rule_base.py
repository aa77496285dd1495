"""The fuzzy rule engine: named sets, firing strengths, a weighted output, and rules as text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from whenwhy.storage import Storable

# For each variable by name, how far each case belongs to each of its sets: `(cases, sets)`.
Memberships = dict[str, np.ndarray]

_SILENT = 1e-30


def distance(values: Any, corners: Any) -> Any:
    """How many tail widths values lie outside their sets' cores. NumPy or torch.

    A row of `corners` is a set: where its core starts and stops, then its tails' widths.
    """
    start, stop, left, right = corners.T
    return (start - values).clip(min=0) / left + (values - stop).clip(min=0) / right


@dataclass(frozen=True, eq=False)
class Variable(Storable):
    """Something that rules speak of, with the names of its sets.

    Attributes:
        typical: the training cases' mean memberships, which stand in for an unknown value.
    """

    name: str
    terms: tuple[str, ...]
    typical: np.ndarray

    def phrase(self, term: int) -> str:
        return f"{self.name} is {self.terms[term]}"


class Verdict(Variable):
    """What a rule base concludes, as a variable of the next layer. Its terms are classes."""

    def phrase(self, term: int) -> str:
        return f"{self.name} points to {self.terms[term]}"


@dataclass(frozen=True, eq=False)
class Scale(Variable):
    """A number with ordered sets.

    Attributes:
        corners: a row for each set, as `distance` takes them.
        tails: "linear" or "gaussian".
        span: a value beyond these ends counts as the end, so the outer sets are shoulders.
    """

    corners: np.ndarray
    tails: str
    span: tuple[float, float]

    @classmethod
    def of(
        cls,
        name: str,
        corners: np.ndarray,
        tails: str,
        span: tuple[float, float],
        values: np.ndarray,
    ) -> Self:
        """The sets are named in rising order. What is typical comes from the known `values`."""
        count = len(corners)
        scale = cls(name, ladder(count), np.full(count, 1 / count), corners, tails, span)
        known = scale.memberships(values[~np.isnan(values)])
        return replace(scale, typical=known.mean(axis=0)) if len(known) else scale

    def memberships(self, values: np.ndarray) -> np.ndarray:
        apart = distance(np.clip(values, *self.span)[:, None], self.corners)
        degrees = np.exp(-(apart**2) / 2) if self.tails == "gaussian" else (1 - apart).clip(min=0)
        return np.where(np.isnan(degrees), self.typical, degrees)


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleBase(Storable):
    """Rules whose conclusions are averaged, each by its firing strength times its area.

    Attributes:
        conditions: for each rule, pairs of a position in `variables` and one in its `terms`.
        conclusions: for each rule, what it concludes in words.
        centres: `(rules, outputs)`: the same in numbers.
        areas: `(rules, outputs or 1)`: the width of each conclusion's set, or the rule's weight.
        default: the outputs where no rule fires.
        conjunction: how AND is taken: "product" or "minimum".
    """

    name: str
    variables: list[Variable]
    conditions: list[list[tuple[int, int]]]
    conclusions: list[str]
    centres: np.ndarray
    areas: np.ndarray
    default: np.ndarray
    conjunction: str = "product"

    def __len__(self) -> int:
        return len(self.conditions)

    @cached_property
    def reads(self) -> set[str]:
        return {variable.name for variable in self.variables}

    @cached_property
    def _columns(self) -> np.ndarray:
        """Each rule's columns among all memberships. Short rules are padded with the last."""
        starts = np.cumsum([0, *(len(variable.terms) for variable in self.variables)])
        columns = np.full((len(self), max(map(len, self.conditions))), starts[-1])
        for row, conditions in zip(columns, self.conditions, strict=True):
            row[: len(conditions)] = [starts[variable] + term for variable, term in conditions]
        return columns

    def strengths(self, known: Memberships) -> np.ndarray:
        """`(cases, rules)`: how far each rule's conditions hold."""
        parts = [known[variable.name] for variable in self.variables]
        degrees = np.hstack([*parts, np.ones((len(parts[0]), 1))])[:, self._columns]
        return degrees.min(axis=2) if self.conjunction == "minimum" else degrees.prod(axis=2)

    def infer(self, known: Memberships) -> np.ndarray:
        """`(cases, outputs)`."""
        strengths = self.strengths(known)
        total = strengths @ self.areas
        outputs = strengths @ (self.areas * self.centres) / np.maximum(total, _SILENT)
        return np.where(total > _SILENT, outputs, self.default)

    def says(self, known: Memberships, output: Any = 0) -> np.ndarray:
        """`(cases, rules)`: each rule's say in an output. A row sums to 1, or 0 if none fires."""
        weighted = self.strengths(known) * self.areas.T[output]
        total = weighted.sum(axis=1, keepdims=True)
        return np.where(total > _SILENT, weighted / np.maximum(total, _SILENT), 0)

    def premise(self, rule: int) -> str:
        return " AND ".join(self.variables[v].phrase(term) for v, term in self.conditions[rule])

    def text(self, rule: int) -> str:
        return f"IF {self.premise(rule)} THEN {self.conclusions[rule]}"


def conclude(layers: Sequence[RuleBase], known: Memberships) -> Memberships:
    """`known`, and under each rule base's name its outputs, which later ones may read."""
    known = dict(known)
    for base in layers:
        known[base.name] = base.infer(known)
    return known


def effects(
    layers: Sequence[RuleBase], known: Memberships
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The last outputs when nothing is known, and what each variable adds to them.

    The variables are revealed one by one, forwards and then backwards. The means add up exactly,
    and are the Shapley values wherever no more than two variables act together.
    """
    variables = {variable.name: variable for base in layers for variable in base.variables}
    unknown = {
        name: np.broadcast_to(variables[name].typical, degrees.shape)
        for name, degrees in known.items()
    }
    start = conclude(layers, unknown)
    forwards = dict(_revealed(layers, start, known))
    backwards = dict(_revealed(layers, start, dict(reversed(known.items()))))
    return start[layers[-1].name], {name: (forwards[name] + backwards[name]) / 2 for name in known}


def _revealed(
    layers: Sequence[RuleBase], start: Memberships, known: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    state, last = dict(start), layers[-1].name
    for name, degrees in known.items():
        before, changed = state[last], {name}
        state[name] = degrees
        for base in layers:
            if changed & base.reads:
                state[base.name] = base.infer(state)
                changed.add(base.name)
        yield name, state[last] - before


_LADDERS = {
    1: ["anything"],
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["low", "rather low", "rather high", "high"],
    5: ["very low", "low", "medium", "high", "very high"],
    6: ["very low", "low", "rather low", "rather high", "high", "very high"],
    7: ["very low", "low", "rather low", "medium", "rather high", "high", "very high"],
}
MOST_TERMS = max(_LADDERS)


def ladder(count: int) -> tuple[str, ...]:
    """Names for `count` sets in rising order."""
    return tuple(_LADDERS.get(count) or (f"at level {rank + 1}" for rank in range(count)))
