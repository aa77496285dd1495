"""Recording the operations of one forward pass.

Calls are caught at torch's dispatcher, where `nn.ReLU()`, `F.relu` and `x.relu()` are one
operation, hooks have already run, and whatever does not depend on the series is a constant.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from whenwhy.blackbox.devices import DispatchMode
from whenwhy.blackbox.graph.nodes import Graph, Node, Untraceable

_TAG = "_whenwhy_node"
# These hand a tensor's values to Python or NumPy, where the trace cannot follow them.
_ESCAPES = {"resolve_conj", "resolve_neg", "detach"}


def trace(forward: Callable[[Tensor], Tensor], x: Tensor) -> Graph:
    """The graph of `forward(x)`."""
    recorder = _Recorder()
    source = Node("input", lambda: None, {}, tuple(x.shape))
    # In inference mode, operations such as `linear` and `lstm` reach the dispatcher whole.
    # Gradients are on only so that a `no_grad` block inside the model shows.
    with torch.inference_mode(), torch.enable_grad():
        x = x.clone()
        recorder.tag(x, source)
        with recorder:
            result = forward(x)
        output = recorder.reference(result)
    if recorder.obstacle:
        raise Untraceable(recorder.obstacle)
    if not isinstance(output, Node):
        raise Untraceable("its output does not depend on the series through torch operations")
    graph = Graph(source, output)
    for node in graph.nodes:
        node.args = {name: _ordinary(value) for name, value in node.args.items()}
    return graph


class _Recorder(DispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.obstacle = ""
        self._writes: Counter[int] = Counter()

    def tag(self, tensor: Tensor, node: Node) -> None:
        setattr(tensor, _TAG, (self, node, self._writes[_memory(tensor)]))

    def reference(self, value: Any) -> Any:
        """The node that made `value`, or `value` itself if it is a constant."""
        if isinstance(value, list | tuple):
            return [self.reference(item) for item in value]
        recorder, node, writes = getattr(value, _TAG, (None, None, 0))
        if recorder is not self:
            return value
        if writes != self._writes[_memory(value)]:
            self.obstacle = "it changes a tensor in place through a view"
        return node

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        aten = torch.ops.aten
        # `torch.jit.trace` keeps a lower form of a convolution. `args[6]` is "transposed".
        if func is aten._convolution.default and args[0].ndim in (3, 4) and not args[6]:
            func = (aten.conv1d if args[0].ndim == 3 else aten.conv2d).default
            args = (*args[:6], args[8])
        schema, kwargs = func._schema, kwargs or {}
        given = dict(zip((argument.name for argument in schema.arguments), args, strict=False))
        named = {a.name: a.default_value for a in schema.arguments} | given | kwargs
        name = func.overloadpacket.__name__
        node = Node(name, func, {key: self.reference(value) for key, value in named.items()}, ())
        result = func(*args, **kwargs)
        if not node.inputs:
            return result
        is_detached = name in _ESCAPES or not torch.is_grad_enabled()
        if is_detached or not isinstance(result, Tensor | tuple | list):
            self.obstacle = f"it reads the series' values outside torch, or detaches them ({name})"
        elif schema.is_mutable:
            self._record_in_place(node, result)
        elif isinstance(result, Tensor):
            node.shape = tuple(result.shape)
            self.tag(result, node)
        else:
            for index, item in enumerate(result):
                if isinstance(item, Tensor):
                    choice = {"input": node, "index": index}
                    self.tag(item, Node("getitem", _getitem, choice, tuple(item.shape)))
        return result

    def _record_in_place(self, node: Node, result: Any) -> None:
        packet = getattr(torch.ops.aten, node.name.removesuffix("_"), None)
        twin = getattr(packet, node.op._overloadname, None)  # type: ignore[attr-defined]
        if not node.name.endswith("_") or twin is None or not isinstance(node.first, Node):
            self.obstacle = f"it writes into a tensor that it made beforehand ({node.name})"
            return
        self._writes[_memory(result)] += 1
        self.tag(result, Node(node.name[:-1], twin, node.args, tuple(result.shape)))


def _getitem(input: Any, index: int) -> Tensor:
    return input[index]


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _ordinary(value: Any) -> Any:
    """Constants made in inference mode cannot take part in a backward pass; their copies can."""
    if isinstance(value, list):
        return [_ordinary(item) for item in value]
    return value.clone() if isinstance(value, Tensor) and value.is_inference() else value
