"""Class labels as users spell them."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from whenwhy.errors import WhenwhyError, listed

Task = Literal["classification", "regression"]

# Floats such as 1.0 and 2.0 are classes only while they take this few values.
MOST_FLOAT_CLASSES = 20


def spelling_key(label: Any) -> str | float:
    """Equal for spellings of one label: `Walking` and `walking`; `1`, `"1"` and `"1.0"`."""
    try:
        number = float(label)
    except (TypeError, ValueError):
        number = math.nan
    return number if math.isfinite(number) else str(label).strip().casefold()


def find_label(label: Any, classes: np.ndarray) -> int | None:
    """The position of `label` in `classes`. An exact spelling wins over a loose one."""
    for key in (str, spelling_key):
        matches = [index for index, known in enumerate(classes) if key(known) == key(label)]
        if len(matches) == 1:
            return matches[0]
    return None


def class_indices(labels: Iterable[Any], classes: np.ndarray, what: str) -> np.ndarray:
    """The position of each label in `classes`; `what` names the labels in the error."""
    labels = list(labels)
    found = {label: find_label(label, classes) for label in dict.fromkeys(labels)}
    if missing := [repr(str(label)) for label, index in found.items() if index is None]:
        raise WhenwhyError(
            f"{what} {listed(missing, 5)} {'is' if len(missing) == 1 else 'are'} not among the "
            f"model's classes: {listed(classes)}. "
            "Use one of those, or name the model's outputs in order with "
            "ww.wrap(model, classes=[...]) (--classes on the command line)."
        )
    return np.array([found[label] for label in labels], dtype=np.intp)


def distinct_labels(labels: Iterable[Any]) -> np.ndarray:
    """Each label once, numbers by value and text by alphabet."""
    array = labels if isinstance(labels, np.ndarray) else np.array(list(labels))
    distinct = list(dict.fromkeys(array.tolist()))
    numeric = all(isinstance(spelling_key(label), float) for label in distinct)
    return np.array(sorted(distinct, key=float if numeric else str))


def guess_task(y: np.ndarray) -> Task:
    if y.ndim > 1:
        return "regression"
    if y.dtype.kind != "f":
        return "classification"
    few_whole_values = np.all(y == np.round(y)) and len(np.unique(y)) <= MOST_FLOAT_CLASSES
    return "classification" if few_whole_values else "regression"
