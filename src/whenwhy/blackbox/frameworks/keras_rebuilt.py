"""A Keras model rebuilt from torch operations, and checked against it layer by layer.

Keras keeps channels last and torch's convolutions keep them second. A value stays in whichever
form it has until a layer needs the other, so a chain of convolutions reorders nothing.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from whenwhy.blackbox.adapter import fits
from whenwhy.blackbox.frameworks import import_keras
from whenwhy.blackbox.frameworks.keras_borrowed import Borrowed, Tap
from whenwhy.blackbox.frameworks.keras_layers import Form, twin_of
from whenwhy.blackbox.graph.freezing import agrees


class NoTwin(Exception):
    """The model cannot be rebuilt faithfully. The message says why."""


@dataclass(frozen=True)
class _Value:
    tensor: Tensor
    is_moved: bool = False  # whether Keras's last axis is the second

    def shaped(self, is_moved: bool) -> Tensor:
        if is_moved == self.is_moved or self.tensor.ndim < 3:
            return self.tensor
        return self.tensor.movedim(-1, 1) if is_moved else self.tensor.movedim(1, -1)


class _Step(nn.Module):
    """One call of a layer. `sources` are positions among the values so far."""

    def __init__(self, name: str, twin: nn.Module, form: Form, sources: list[int]) -> None:
        super().__init__()
        self.names, self.twin, self.form, self.sources = {name}, twin, form, sources

    def forward(self, values: list[_Value]) -> _Value:
        given = [values[source] for source in self.sources]
        is_moved = self.form == "moved"
        if self.form == "either" and len({value.tensor.ndim for value in given}) == 1:
            is_moved = given[0].is_moved
        return _Value(self.twin(*(value.shaped(is_moved) for value in given)), is_moved)


class Rebuilt(nn.Module):
    def __init__(self, shapes: list[tuple[Any, ...]], starts_moved: bool) -> None:
        super().__init__()
        self.shapes, self.starts_moved = shapes, starts_moved
        self.steps: Any = nn.ModuleList()
        self.output = 0

    def start(self, inputs: tuple[Tensor, ...]) -> list[_Value]:
        """The inputs as Keras would take them."""
        dtype = next(x.dtype for x in inputs if x.is_floating_point())
        device = max((x.device for x in inputs), key=lambda device: device.type != "cpu")
        values = []
        for x, declared in zip(inputs, self.shapes, strict=True):
            x = x[:, None] if x.ndim == 1 else x
            if not fits(x.shape[1:], declared):
                raise ValueError(f"it takes shape {declared}, not {tuple(x.shape[1:])}")
            x = x if (x.dtype, x.device) == (dtype, device) else x.to(device, dtype)
            values.append(_Value(_Value(x).shaped(self.starts_moved), self.starts_moved))
        return values

    def forward(self, *inputs: Tensor, tap: Tap | None = None) -> Tensor:
        values = self.start(inputs)
        for step in self.steps:
            value = step(values)
            if tap and tap[0] in step.names:
                value = _Value(tap[1](value.shaped(False)))
            values.append(value)
        return values[self.output].shaped(False)


def rebuild(original: Borrowed, examples: list[Tensor], is_channels_first: bool) -> Rebuilt:
    """The twin of a model that takes `examples`, or `NoTwin`."""
    model = original.model
    # New torch layers draw weights, which must not disturb the caller's random state.
    with torch.inference_mode(False), torch.no_grad(), torch.random.fork_rng(devices=[]):
        _check_is_graph(model)
        shapes = [x.shape[1:] for x in model.inputs]
        if isinstance(model, import_keras().Sequential):  # it does not hold to its own length
            shapes = [(None,) * len(shape) for shape in shapes]
        twin = Rebuilt(shapes, not is_channels_first)
        builder = _Builder(twin, examples)
        twin.output = builder.add_model(model, list(range(len(examples))))
        if not agrees(twin(*examples), original(*examples).to(examples[0].dtype)):
            raise NoTwin("its twin in torch gives other outputs")
    return twin.eval().requires_grad_(False)


def _check_is_graph(model: Any) -> None:
    is_plain = type(model).__module__.startswith("keras.") and "call" not in vars(model)
    if not (is_plain and getattr(model, "inputs", None)):
        raise NoTwin(f"{model.name} has a call() of its own, and no graph of layers")


class _Builder:
    """Adds one step for each call of a layer, and runs the examples through both as it goes."""

    def __init__(self, twin: Rebuilt, examples: list[Tensor]) -> None:
        self.keras, self.twin = import_keras(), twin
        try:
            self.values = twin.start(tuple(examples))
        except ValueError as error:
            raise NoTwin(str(error)) from error

    def add_model(self, model: Any, sources: list[int]) -> int:
        """The position of the model's output, given those of its inputs."""
        graph = getattr(model, "_functional", model)
        places = {id(x): source for x, source in zip(graph.inputs, sources, strict=True)}
        for _, nodes in sorted(graph._nodes_by_depth.items(), reverse=True):
            for node in nodes:
                if not node.is_input and id(node.outputs[0]) not in places:
                    given = [places[id(x)] for x in node.input_tensors]
                    places[id(node.outputs[0])] = self._add_call(node, given)
        return places[id(graph.outputs[0])]

    def _add_call(self, node: Any, sources: list[int]) -> int:
        layer, flatten = node.operation, self.keras.tree.flatten
        which = f"its layer {layer.name} ({type(layer).__name__})"
        # Such as a mask, a first state or training=True.
        has_options = any(v is not None and v is not False for v in flatten(node.arguments.kwargs))
        if has_options or len(node.outputs) > 1:
            raise NoTwin(f"{which} is called in a way that has no twin in torch")
        if isinstance(layer, self.keras.Model):
            _check_is_graph(layer)
            output = self.add_model(layer, sources)
            self.twin.steps[-1].names.add(layer.name)
            return output
        try:
            step = _Step(layer.name, *twin_of(layer, node.input_tensors), sources).eval()
            value = step(self.values)
            is_faithful = agrees(
                value.shaped(False), self._by_keras(node, sources).to(value.tensor)
            )
        except Exception as error:  # settings or weights that the twin does not expect
            raise NoTwin(f"{which} has no twin in torch") from error
        if not is_faithful:
            raise NoTwin(f"{which} and its twin in torch give different outputs")
        self.twin.steps.append(step)
        self.values.append(value)
        return len(self.values) - 1

    def _by_keras(self, node: Any, sources: list[int]) -> Tensor:
        ops = self.keras.ops
        given = {
            id(x): ops.convert_to_tensor(self.values[source].shaped(False).contiguous().numpy())
            for x, source in zip(node.input_tensors, sources, strict=True)
        }
        args, kwargs = node.arguments.fill_in(given)
        with self.keras.StatelessScope():
            return torch.tensor(ops.convert_to_numpy(node.operation(*args, **kwargs)))
