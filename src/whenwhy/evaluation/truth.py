"""The right answers, in the model's own terms, and how far other answers lie from them."""

import numpy as np

from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError


def truth_of(context: Context, data: Dataset) -> np.ndarray | None:
    """Each case's position among the model's classes, or its `(cases, outputs)` targets."""
    if data.y is None:
        return None
    if context.box.classes is not None:
        return context.true_classes(data)
    try:
        return data.y.astype(float).reshape(len(data), context.box.width)
    except ValueError:
        raise WhenwhyError(
            f"The model predicts {context.box.width} number(s) for each series, and the data's "
            f"targets, such as {data.y[0]}, are not that. Check that they belong together."
        ) from None


def true_answers(context: Context, decisions: Decisions) -> np.ndarray | None:
    """What `decisions.predicted` should be: for a regressor, the target at the explained output."""
    truth = truth_of(context, decisions.data)
    if truth is None or context.box.classes is not None:
        return truth
    return truth[np.arange(len(truth)), decisions.targets]


def errors(said: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each case, 1 if its class's position is wrong; or the mean error of its values."""
    gaps = np.abs(said - truth) if truth.dtype.kind == "f" else said != truth
    return gaps.reshape(len(gaps), -1).mean(axis=1)
