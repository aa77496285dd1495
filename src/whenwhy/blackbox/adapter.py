"""What every framework's adapter provides. The base class serves plain functions."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

import numpy as np

from whenwhy.blackbox.further import FurtherInputs

Layout = Literal["channels_first", "channels_last", "flat"]
Output = Literal["logits", "probabilities", "labels", "values"]

LAYOUTS: tuple[Layout, ...] = ("channels_first", "channels_last", "flat")
OUTPUTS: tuple[Output, ...] = ("logits", "probabilities", "labels", "values")

# An opaque model has a cost for each call, so it gets large batches; the caps bound memory.
_BATCH_CELLS = 2**21
_BATCH_SERIES = 2048


class Adapter:
    """Calls a model on `(cases, channels, time)` batches.

    `output` and `classes` are what the model declares about itself, if anything. One that
    `is_self_contained` has its own copy of the model, so a worker needs nothing else. One that
    `has_own_labels` may not simply take its highest score, and gives them by `own_labels`.
    `squash` names the model's last operation, where the adapter stops short of it.
    """

    output: Output | None = None
    classes: np.ndarray | None = None
    layout: Layout = "channels_first"
    further = FurtherInputs()
    is_self_contained = False
    has_own_labels = False
    squash: str | None = None

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def input_names(self) -> Sequence[str]:
        """What the model calls its inputs, in order, if it tells."""
        return parameter_names(self.function)

    def conventional_layouts(self, shape: tuple[int, ...], flat: bool) -> tuple[Layout, ...]:
        """The layouts to try for series of this shape, which the user passed `flat` or not."""
        return ("flat",) if flat else ("channels_first",)

    def examine(self, probe: np.ndarray) -> None:
        """Find a faster way to run the model, now that it is known to take `probe`."""

    def stop_at_logits(self, probe: np.ndarray, answer: np.ndarray, output: Output) -> bool:
        """From now on, leave out the model's final softmax or sigmoid, if it can be reached."""
        return False

    def running(self) -> AbstractContextManager[None]:
        """Settings of the framework under which the model is explained."""
        return nullcontext()

    def identity(self) -> Any:
        """Something that `joblib.hash` takes, and that changes whenever the model does."""
        return self.function

    def batch_size(self, shape: tuple[int, ...]) -> int:
        return max(1, min(_BATCH_CELLS // (shape[-2] * shape[-1]), _BATCH_SERIES))

    def lay_out(self, batch: Any) -> Any:
        if self.layout == "channels_last":
            return batch.swapaxes(1, 2)
        return batch.reshape(batch.shape[0], -1) if self.layout == "flat" else batch

    def prepare(self, batch: np.ndarray) -> Any:
        # A copy, because a model may write to its input.
        return self.lay_out(batch).copy()

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        answer = self.function(*self.further.arguments(self.prepare(batch), batch.shape[-1]))
        return np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)

    def own_labels(self, batch: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def for_probabilities(self) -> "Adapter | None":
        """An adapter whose outputs give the model's probabilities, if it has any."""
        return self


def parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # compiled functions have no signature
        return []


def padded_batches(n: int, size: int) -> np.ndarray:
    """Positions of `n` cases for a model whose batch size is fixed. The last row is filled up."""
    return np.resize(np.arange(n), (-(-n // size), size))


def fits(shape: Sequence[int], declared: Sequence[Any]) -> bool:
    """Whether `shape` has each size that the model declares as a number or a range."""
    return len(shape) == len(declared) and all(
        size in allowed if isinstance(allowed, range) else size == allowed
        for size, allowed in zip(shape, declared, strict=True)
        if isinstance(allowed, int | range)
    )
