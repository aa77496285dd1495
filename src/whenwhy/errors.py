"""The one error for bad input, and the checks of options that raise it."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real


class WhenwhyError(ValueError):
    """Bad input. The message names the cause and the repair."""


def listed(items: Iterable[object], most: int = 40) -> str:
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def gist(error: BaseException) -> str:
    """Someone else's exception, on one line."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__


def unknown(what: str, value: object, known: Iterable[object]) -> WhenwhyError:
    names = [str(name) for name in known]
    close = difflib.get_close_matches(str(value), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return WhenwhyError(f"Unknown {what} {value!r}.{hint} Choose from: {listed(names)}.")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    choices = list(choices)
    # A grid search passes NumPy's own strings and booleans. 1 is still not True.
    plain = value.item() if getattr(value, "ndim", None) == 0 else value  # type: ignore[attr-defined]
    if not any(type(plain) is type(choice) and plain == choice for choice in choices):
        raise unknown(name, value, [choice for choice in choices if choice is not None])


def check_count(name: str, value: object, least: int = 1, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise WhenwhyError(f"{name}= must be a whole number of at least {least}, not {value!r}.")


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    number = float(value) if isinstance(value, Real) else math.nan
    if not (low <= number <= high and math.isfinite(number)):
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise WhenwhyError(f"{name}= must be a number {allowed}, not {value!r}.")
