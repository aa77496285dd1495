"""Programs from `torch.export`, as in a `.pt2` file.

Their modules have no evaluation mode, fire no hooks and may take one batch size only. So the
graph is copied into a plain module, with a tap wherever one of the original layers ended.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx, nn

from whenwhy.blackbox.adapter import fits, padded_batches
from whenwhy.blackbox.further import too_few_inputs
from whenwhy.blackbox.graph.freezing import agrees
from whenwhy.blackbox.network import Change, Network, unchanged
from whenwhy.errors import WhenwhyError

# These repeat the example's shape, type and device. `_Program` checks shapes itself.
_GUARDS = ("_guards_fn", "aten._assert_tensor_metadata")
_RECURRENCES = ("aten.lstm", "aten.gru", "aten.rnn")


class ExportedNetwork(Network):
    def __init__(self, exported: Any, device: str | None) -> None:
        source = exported if isinstance(exported, nn.Module) else exported.module()
        program = _Program(source, device)
        super().__init__(program, device)
        self._program: Any = self.module
        self.is_recurrent = any(op.startswith(_RECURRENCES) for op in program.operations)

    def input_names(self) -> Sequence[str]:
        return self._program.input_names

    def identity(self) -> Any:
        return self._program.operations, super().identity()

    def examine(self, probe: np.ndarray) -> None:
        """Most graphs run on any batch, whichever they were exported for. Padding hides that."""
        program, size = self._program, self._program.batch_size
        if size is None:
            return
        scales = np.linspace(1, 2, size + 1)[:, None, None]
        x = self.tensor(np.resize(probe, (size + 1, *probe.shape[1:])) * scales)
        with torch.no_grad(), self.running():
            expected, program.batch_size = self.plain(x), None
            try:
                is_free = all(agrees(self.plain(x[:n]), expected[:n]) for n in (1, size + 1))
            except RuntimeError:
                is_free = False
        program.batch_size = None if is_free else size

    def layers(self) -> dict[str, nn.Module]:
        taps = self._program.taps.items()
        return {layer: self._program.graph.get_submodule(tap) for layer, tap in taps}

    def last_convolution(self) -> str | None:
        return self._program.last_convolution

    def with_activations(
        self, x: Tensor, layer: str, change: Change = unchanged
    ) -> tuple[Tensor, Tensor]:
        if self._program.batch_size is None or layer not in self._program.taps:
            return super().with_activations(x, layer, change)
        # A tap sees padded batches. The second pass routes the outputs through their real rows.
        tap, seen = self.layers()[layer], []
        with tap.register_forward_hook(lambda _, given, result: seen.append(result.clone())):
            self.plain(x)
        features = torch.cat(seen)[: len(x)]
        changed, rows = change(features), iter(padded_batches(len(x), self._program.batch_size))
        with tap.register_forward_hook(lambda *_: changed[next(rows)]):
            return self.plain(x), features


class _Program(nn.Module):
    """`batch_size` is set where the graph takes no other."""

    def __init__(self, source: Any, device: str | None) -> None:
        super().__init__()
        graph = fx.Graph()  # unlike the source's, it takes plain arguments and gives a tuple
        graph.output(graph.graph_copy(source.graph, {}))
        inputs = graph.find_nodes(op="placeholder")
        self.input_names = [str(node.target) for node in inputs]
        if not all(isinstance(node.meta["val"], Tensor) for node in inputs):
            raise WhenwhyError(
                "The program takes an argument that is no tensor. Export a module that takes only "
                "tensors."
            )
        shapes = [node.meta["val"].shape for node in inputs]
        self.shapes = [[_sizes(n, source.range_constraints) for n in s[1:]] for s in shapes]
        self.batch_size = shapes[0][0] if isinstance(shapes[0][0], int) else None
        self.last_convolution: str | None = None
        ends: dict[str, fx.Node] = {}
        for node in list(graph.nodes):
            if str(node.target).startswith(_GUARDS):
                graph.erase_node(node)
                continue
            if device and "device" in node.kwargs:
                node.update_kwarg("device", torch.device(device))
            if node.op == "call_function" and isinstance(node.meta.get("val"), Tensor):
                layers = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
                ends |= dict.fromkeys(layers, node)
                if layers and str(node.target).startswith("aten.conv"):
                    self.last_convolution = layers[-1]
        self.operations = [str(node.target) for node in graph.nodes]
        self.graph = fx.GraphModule(source, graph)
        self.taps = {
            layer: self._tap(node, f"tap{i}") for i, (layer, node) in enumerate(ends.items())
        }
        self.graph.recompile()

    def _tap(self, node: fx.Node, name: str) -> str:
        self.graph.add_submodule(name, nn.Identity())
        with self.graph.graph.inserting_after(node):
            tap = self.graph.graph.call_module(name, (node,))
        node.replace_all_uses_with(tap, lambda user: user is not tap)
        return name

    def forward(self, *inputs: Tensor) -> Any:
        if len(inputs) != len(self.shapes):
            raise too_few_inputs(self.input_names)
        for given, declared in zip(inputs, self.shapes, strict=True):
            if not fits(given.shape[1:], declared):
                raise ValueError(f"it was exported for shape {declared}, not {[*given.shape[1:]]}")
        n = len(inputs[0])
        if self.batch_size is None:
            return self._run(inputs)
        batches = padded_batches(n, self.batch_size)
        answers = [self._run([given[cases] for given in inputs]) for cases in batches]
        if not isinstance(answers[0], Tensor):
            return answers[0]
        return torch.cat([torch.atleast_1d(answer) for answer in answers])[:n]

    def _run(self, inputs: Sequence[Tensor]) -> Any:
        outputs = self.graph(*inputs)
        return outputs[0] if len(outputs) == 1 else outputs


def _sizes(size: Any, constraints: dict[Any, Any]) -> int | range | None:
    """What an axis may measure. Beyond its range, the original may take another branch."""
    if isinstance(size, int):
        return size
    known = constraints.get(size.node.expr)
    if known is None:
        return None
    # A range from 2 only says that torch assumed more than one step.
    return range(int(known.lower) if known.lower > 2 else 1, int(min(known.upper, 2**62)) + 1)
