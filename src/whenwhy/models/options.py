"""A model's options are dataclass fields, and their types say what they may hold."""

from collections.abc import Mapping, Sequence
from dataclasses import field, fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from whenwhy.errors import WhenwhyError, check_choice, check_count, check_number

# Of windows or shapelets, in steps.
Lengths = Sequence[int]


def ranged(default: float | None, low: float, high: float | None = None) -> Any:
    """A number with limits of its own. Otherwise an `int` is at least 1, and a `float` 0."""
    return field(default=default, metadata={"low": low, "high": high})


def check_types(model: Any) -> None:
    """Check each option that is a number, flag, `Literal`, mapping or `Lengths`, or else None."""
    for spec in fields(model):
        is_union = get_origin(spec.type) in (Union, UnionType)
        kind, *others = get_args(spec.type) if is_union else [spec.type]
        value = getattr(model, spec.name)
        if not others or (others == [NoneType] and value is not None):
            _check(spec.name, value, kind, **spec.metadata)


def _check(name: str, value: Any, kind: Any, low: Any = None, high: Any = None) -> None:
    if kind is int:
        check_count(name, value, 1 if low is None else low)
    if kind is float or high is not None:
        check_number(name, value, low or 0, float("inf") if high is None else high)
    if kind is bool or get_origin(kind) is Literal:
        check_choice(name, value, get_args(kind) or [True, False])
    if get_origin(kind) is Mapping and not isinstance(value, Mapping):
        raise WhenwhyError(f"{name}= must be a dict, not a {type(value).__name__}.")
    if kind == Lengths:
        if not (isinstance(value, list | tuple) and value):
            raise WhenwhyError(
                f"{name}= must be a list of lengths, such as [16, 32], not {value!r}."
            )
        for length in value:
            check_count(f"Each of {name}", length, least=2)
