"""Running a recurrent network a stretch at a time, from the memory that earlier steps left.

That takes one-directional recurrences, with nothing between them but operations on single steps,
and a head that reads only the last step or pools over time.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from whenwhy.blackbox.graph.nodes import Graph, Node, needed_for
from whenwhy.blackbox.graph.operations import ACTIVATIONS, ARITHMETIC, RECURRENCES, states_of

# Each recurrence's states, as `(layers, series, units)`.
Memory = list[Tensor]
# What the head reads, with the series on the first axis. A mean is still a sum.
Readings = list[Tensor]

_MERGE: dict[str, Any] = {"sum": torch.add, "mean": torch.add, "max": torch.maximum}


@dataclass(frozen=True)
class Stream:
    graph: Graph
    recurrences: list[Node]
    readouts: list[Node]

    def at_rest(self, series: int) -> Memory:
        states = (state for node in self.recurrences for state in states_of(node.args))
        return [state[:, :1].repeat(1, series, 1) for state in states]

    def advance(self, x: Tensor, memory: Memory) -> tuple[Memory, Readings]:
        """The memory after the steps `x`, and the readings of those steps alone."""
        states = iter(memory)
        firsts = {n: [next(states) for _ in states_of(n.args)] for n in self.recurrences}

        def rule(node: Node, args: dict[str, Any]) -> Any:
            if node in firsts:
                args["hx"] = firsts[node] if node.name == "lstm" else firsts[node][0]
            elif args.get("kind") == "mean":
                args["kind"] = "sum"
            return node.op(**args)

        wanted = [*self.recurrences, *self.readouts]
        values = dict(zip(wanted, self.graph.run({self.graph.input: x}, wanted, rule), strict=True))
        memory = [state for node in self.recurrences for state in values[node][1:]]
        return memory, [_swapped_if_state(node, values[node]) for node in self.readouts]

    def merged(self, earlier: Readings | None, later: Readings | None) -> Readings:
        """The readings of two stretches as one. Either may be None, for no steps."""
        if not earlier or not later:
            return earlier or later or []
        return [
            _MERGE[node.args["kind"]](first, second) if "kind" in node.args else second
            for node, first, second in zip(self.readouts, earlier, later, strict=True)
        ]

    def finish(self, readings: Readings, steps: int) -> Tensor:
        """Run the head on the readings of so many steps, giving `(series, width)` outputs."""
        given = {
            node: value / steps
            if node.args.get("kind") == "mean"
            else _swapped_if_state(node, value)
            for node, value in zip(self.readouts, readings, strict=True)
        }
        return self.graph.run(given, [self.graph.output])[0].reshape(len(readings[0]), -1)


def _swapped_if_state(readout: Node, value: Tensor) -> Tensor:
    return value.transpose(0, 1) if readout.name == "getitem" else value


def stream_of(graph: Graph) -> Stream | None:
    """The split, if everything that the head knows of the series comes through readouts."""
    # The order of each node's axes: n for the series, c for channels and t for time.
    layouts, readouts = {graph.input: "nct"}, []
    for node in graph.nodes:
        layout, *others = {layouts.get(source) for source in node.inputs}
        if layout is None or others:
            continue
        if _is_readout(node, layout):
            readouts.append(node)
        elif node.name == "permute":
            layouts[node] = "".join(layout[axis] for axis in node.args["order"])
        elif _goes_step_by_step(node, layout):
            layouts[node] = layout
    recurrences = [node for node in layouts if node.name in RECURRENCES]
    if not recurrences or graph.input in needed_for([graph.output], readouts):
        return None
    return Stream(graph, recurrences, readouts)


def _is_readout(node: Node, layout: str) -> bool:
    args = node.args
    if node.name == "getitem":
        return args["index"] > 0
    if node.name == "select" and args["index"] == -1:
        return layout[args["dim"]] == "t" and layout.replace("t", "") == "nc"
    return node.name == "global_pool" and layout[args["axis"]] == "t" and layout[0] == "n"


def _goes_step_by_step(node: Node, layout: str) -> bool:
    name, args = node.name, node.args
    if name in (ACTIVATIONS | ARITHMETIC) - {"prelu"}:
        shapes = (value.shape for value in args.values() if isinstance(value, Tensor))
        sizes = (pair for shape in shapes for pair in zip(layout[::-1], shape[::-1], strict=False))
        return len(node.shape) == 3 and all(size == 1 or axis == "c" for axis, size in sizes)
    if node.inputs != [node.first]:
        return False
    if name in RECURRENCES and "batch_first" in args:
        return not args["bidirectional"] and layout == ("ntc" if args["batch_first"] else "tnc")
    is_dense = name == "linear" or (name == "layer_norm" and len(args["normalized_shape"]) == 1)
    return name == "getitem" or (is_dense and layout[-1] == "c")
