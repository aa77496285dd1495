"""A Keras model as a torch module that calls it. Gradients cross over from its back end."""

import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.blackbox.adapter import padded_batches
from whenwhy.blackbox.frameworks import import_keras
from whenwhy.blackbox.further import too_few_inputs
from whenwhy.blackbox.network import to_numpy
from whenwhy.errors import WhenwhyError

# A layer's name, and a function that is given its output and returns what takes its place.
Tap = tuple[str, Callable[[Tensor], Tensor]]


class Borrowed(nn.Module):
    """Compiling pays only for a model that is asked more than a few times."""

    model: Any

    def __init__(self, model: Any, *, compiled: bool) -> None:
        super().__init__()
        # Not a submodule: torch must not move it, or change its flags.
        vars(self)["model"] = model
        self.keras, self.compiled = import_keras(), compiled
        self.runs_in_torch = self.keras.backend.backend() == "torch"
        self._bridges: dict[tuple[str, ...], Callable[..., Tensor]] = {}

    def forward(self, *inputs: Tensor, tap: Tap | None = None) -> Tensor:
        self._check_axes(inputs)
        if tap is None:
            return self._bridged(self._outputs)(*inputs)
        layer, change = tap
        features = change(self._bridged(self._features, layer)(*inputs))
        return self._bridged(self._outputs_given, layer)(features, *inputs)

    def _check_axes(self, inputs: tuple[Tensor, ...]) -> None:
        """Keras would take a flattened batch for one of a single channel."""
        declared = getattr(self.model, "inputs", None) or ()
        if declared and len(declared) != len(inputs):
            raise too_few_inputs([x.name for x in declared])
        for x, spec in zip(inputs, declared, strict=False):
            if 1 < x.ndim != len(spec.shape):
                raise ValueError(f"it takes shape {spec.shape[1:]}, not {tuple(x.shape[1:])}")

    def _outputs(self, *inputs: Any) -> Any:
        keras = self.keras
        given = inputs[0] if len(inputs) == 1 else list(inputs)
        if isinstance(self.model, keras.Function):
            given = keras.tree.pack_sequence_as(self.model.input, list(inputs))
        # Whatever the call would write to the model, such as a layer's state, stays in the scope.
        try:
            with keras.StatelessScope():
                outputs = keras.tree.flatten(self.model(given, training=False))
        except Exception as error:
            # Keras puts the cause in bold, below a first line that says nothing.
            if cause := re.findall(
                r"\x1b\[1m(?!Exception encountered)(.+?)(?:\n|\x1b)", str(error)
            ):
                raise ValueError(cause[0]) from error
            raise
        if len(outputs) != 1:
            raise WhenwhyError(
                f"The model has {len(outputs)} outputs. Pass a keras.Model(model.input, output) "
                "with the one to explain."
            )
        return outputs[0]

    def _features(self, layer: str, *inputs: Any) -> Any:
        with self._intercepted(layer, lambda result: result) as results:
            self._outputs(*inputs)
        if len(results) != 1 or isinstance(results[0], list | tuple | dict):
            raise WhenwhyError(f"The layer {layer!r} gives no single tensor. Name another.")
        return results[0]

    def _outputs_given(self, layer: str, features: Any, *inputs: Any) -> Any:
        with self._intercepted(layer, lambda _: features):
            return self._outputs(*inputs)

    @contextmanager
    def _intercepted(self, name: str, change: Callable[[Any], Any]) -> Iterator[list[Any]]:
        """Keras has no hooks, so the layer's `call` is shadowed for one pass."""
        layer = next(part for part in self.model._flatten_layers() if part.name == name)
        call, results = layer.call, []

        def shadow(*args: Any, **kwargs: Any) -> Any:
            results.append(call(*args, **kwargs))
            return change(results[-1])

        vars(layer)["call"] = shadow
        try:
            yield results
        finally:
            del vars(layer)["call"]

    def _bridged(self, method: Callable[..., Any], *layer: str) -> Callable[..., Tensor]:
        key = (method.__name__, *layer)
        if key not in self._bridges:
            function = partial(method, *layer)
            if self.runs_in_torch:
                self._bridges[key] = partial(_in_torch, function)
            else:
                self._bridges[key] = partial(_Foreign.apply, *_passes(function, self.compiled))
        return self._bridges[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (pickle.dumps(self.model),)


def _unpickled(model: bytes) -> Borrowed:
    import_keras()  # the back end must be chosen before the model's classes are imported
    return Borrowed(pickle.loads(model), compiled=True)


def _in_torch(function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    result = function(*map(import_keras().ops.convert_to_tensor, inputs))
    # Even an idle move would hide a final softmax from the graph.
    return result if result.device == inputs[0].device else result.to(inputs[0].device)


def _passes(function: Callable[..., Any], compiled: bool) -> tuple[Any, Any]:
    """`forward(inputs)`, and `backward(inputs, slope, wanted)` for the inputs at `wanted`."""
    keras = import_keras()

    def forward(inputs: list[Any]) -> Any:
        return function(*map(keras.ops.convert_to_tensor, inputs))

    def built(plain: Callable[..., Any], compiler: Callable[..., Any]) -> Callable[..., Any]:
        return partial(_fast_or_plain, compiler(plain), plain) if compiled else plain

    def of_wanted(inputs: list[Any], wanted: tuple[int, ...], chosen: Sequence[Any]) -> Any:
        return forward(
            list((dict(enumerate(inputs)) | dict(zip(wanted, chosen, strict=True))).values())
        )

    if keras.backend.backend() == "jax":
        import jax

        def pulled(inputs: list[Any], slope: Any, wanted: tuple[int, ...]) -> Any:
            result, pull = jax.vjp(partial(of_wanted, inputs, wanted), [inputs[i] for i in wanted])
            return pull(slope.astype(result.dtype))[0]

        return built(forward, jax.jit), built(pulled, partial(jax.jit, static_argnums=2))
    if keras.backend.backend() != "tensorflow":
        raise WhenwhyError("Set KERAS_BACKEND to torch, tensorflow or jax.")
    import tensorflow as tf

    def taped(inputs: list[Any], slope: Any, wanted: tuple[int, ...]) -> Any:
        chosen = [tf.convert_to_tensor(inputs[i]) for i in wanted]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(chosen)
            result = of_wanted(inputs, wanted, chosen)
        slopes = tape.gradient(result, chosen, tf.cast(slope, result.dtype), "zero")
        return [tf.convert_to_tensor(part) for part in slopes]

    trace = partial(tf.function, reduce_retracing=True)
    return built(forward, trace), built(taped, trace)


def _fast_or_plain(fast: Callable[..., Any], plain: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return fast(*arguments)
    except Exception:  # some layers run only eagerly, and a real error reads better there
        return plain(*arguments)


class _Foreign(torch.autograd.Function):
    """Batches are padded to a power of two, since each new size may be compiled afresh."""

    @staticmethod
    def forward(ctx: Any, forward: Any, backward: Any, *inputs: Tensor) -> Tensor:
        n = len(inputs[0])
        (ctx.rows,) = padded_batches(n, 1 << (n - 1).bit_length())
        ctx.inputs, ctx.pull = [to_numpy(x)[ctx.rows] for x in inputs], backward
        return _to_torch(forward(ctx.inputs), n, inputs[0])

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        wanted = tuple(i for i, needed in enumerate(ctx.needs_input_grad[2:]) if needed)
        slopes = ctx.pull(ctx.inputs, to_numpy(slope)[ctx.rows], wanted)
        found = {i: _to_torch(s, len(slope), slope) for i, s in zip(wanted, slopes, strict=True)}
        return None, None, *map(found.get, range(len(ctx.inputs)))


def _to_torch(value: Any, n: int, like: Tensor) -> Tensor:
    array = import_keras().ops.convert_to_numpy(value)
    return torch.tensor(np.atleast_1d(array)[:n], device=like.device)
