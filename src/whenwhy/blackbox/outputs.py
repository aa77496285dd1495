"""Working out what a model's numbers mean, where it does not say."""

from collections.abc import Callable

import numpy as np

from whenwhy.blackbox.adapter import Output
from whenwhy.data.labels import Task, find_label
from whenwhy.errors import WhenwhyError


def per_case(answer: np.ndarray, n: int) -> np.ndarray:
    """The answer with cases on its first axis, and no other axis of length one."""
    if n == 1 and answer.shape[:1] != (1,):
        answer = answer[None]  # the model squeezed its batch axis away
    if answer.shape[:1] != (n,):
        raise WhenwhyError(
            f"The model returned shape {answer.shape} for {n} series. It must take a batch and "
            "return one row for each; if it expects other axes, set layout= in ww.wrap."
        )
    return answer.reshape(n, *(size for size in answer.shape[1:] if size != 1))


def several_labels() -> WhenwhyError:
    return WhenwhyError(
        "The model predicts several labels at once. Pass a function that gives the score of one."
    )


def infer_output(
    answer: np.ndarray,
    ask_about_extremes: Callable[[], np.ndarray],
    *,
    length: int,
    task: Task | None,
    labels: np.ndarray | None,
) -> Output:
    """Read the kind of output from a few answers, and from the data's task and labels."""
    if answer.ndim == 1 and answer.dtype.kind != "f":
        return "values" if task == "regression" and answer.dtype.kind in "iu" else "labels"
    if answer.ndim > 2:
        return "values"
    if answer.ndim == 2:
        # bfloat16 keeps under three digits.
        if _within_unit(answer) and np.allclose(answer.sum(axis=1), 1, atol=1e-2):
            return "probabilities"
        one_per_step = answer.shape[1] == length and (labels is None or len(labels) != length)
        return "values" if task == "regression" or one_per_step else "logits"
    if task == "regression":
        return "values"
    return _single_output(np.concatenate([answer, ask_about_extremes()]), task, labels)


def _single_output(answers: np.ndarray, task: Task | None, labels: np.ndarray | None) -> Output:
    if np.all(answers == np.round(answers)) and labels is not None:
        is_zero_or_one = all(find_label(label, np.arange(2)) is not None for label in labels)
        if not is_zero_or_one and all(find_label(value, labels) is not None for value in answers):
            return "labels"
    if _within_unit(answers):
        return "probabilities"
    if task == "classification":
        return "logits"
    raise WhenwhyError(
        "The model returns one number for each series, and nothing says what it means. Use "
        'ww.wrap(model, output="values") for a regressor, output="logits" for a two-class score '
        'or output="labels" for class numbers (--returns on the command line); or pass data '
        "with its targets."
    )


def _within_unit(values: np.ndarray) -> bool:
    return bool(np.all((values >= -1e-6) & (values <= 1 + 1e-6)))


def check_outputs(outputs: np.ndarray, output: Output) -> None:
    """Guard every batch, since the kind of output was read from a few series only."""
    if not np.isfinite(outputs).all():
        raise WhenwhyError(
            "The model returned NaN or infinity for a series with values replaced or changed. "
            "Choose a baseline= that it can score, such as 'background'."
        )
    if output == "probabilities" and not _within_unit(outputs):
        raise WhenwhyError(
            "The model's outputs were taken for probabilities, but some lie outside 0 to 1. "
            "Say what they are with ww.wrap(model, output=...)."
        )
