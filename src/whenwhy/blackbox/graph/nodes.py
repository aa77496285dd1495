"""The graph, and running any part of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from torch import Tensor


class Untraceable(Exception):
    """The network has no faithful graph. The message says why."""


@dataclass(eq=False, repr=False)
class Node:
    """One call, `op(**args)`. An argument that depends on the series is another node.

    `shape` is that of the traced batch, and empty where the call returns several tensors.
    """

    name: str
    op: Callable[..., Any]
    args: dict[str, Any]
    shape: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<{self.name} {self.shape}>"

    @cached_property
    def inputs(self) -> list["Node"]:
        return [node for value in self.args.values() for node in _nodes_in(value)]

    @cached_property
    def varying(self) -> list[str]:
        """The names of the arguments that hold nodes."""
        return [name for name, value in self.args.items() if _nodes_in(value)]

    @property
    def first(self) -> Any:
        return next(iter(self.args.values()))


def _nodes_in(value: Any) -> list[Node]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, Node)
    ]


# Stands in for the call of each node, given the node and its arguments' values.
Rule = Callable[[Node, dict[str, Any]], Any]
# A node, the call that gives its value, and the nodes whose values are then no longer needed.
Step = tuple[Node, Node, list[Node]]


def substitute(value: Any, values: Mapping[Node, Any]) -> Any:
    if isinstance(value, list):
        return [substitute(item, values) for item in value]
    return values.get(value, value) if isinstance(value, Node) else value


def needed_for(wanted: Iterable[Node], given: Iterable[Node] = ()) -> list[Node]:
    """The nodes that lead from `given` to `wanted`, each after its inputs."""
    order: list[Node] = []
    seen = set(given)
    pending = [(node, False) for node in wanted]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            pending += [(node, True), *((source, False) for source in node.inputs)]
    return order


@dataclass(eq=False)
class Graph:
    input: Node
    output: Node
    _plans: dict[Any, list[Step]] = field(default_factory=dict)
    # What other modules have worked out about this graph.
    findings: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def nodes(self) -> list[Node]:
        return needed_for([self.output], [self.input])

    @cached_property
    def users(self) -> dict[Node, list[Node]]:
        users: dict[Node, list[Node]] = {node: [] for node in (self.input, *self.nodes)}
        for node in self.nodes:
            for source in node.inputs:
                users[source].append(node)
        return users

    def __call__(self, x: Tensor) -> Tensor:
        return self.run({self.input: x}, [self.output])[0]

    def run(
        self, given: Mapping[Node, Tensor], wanted: Sequence[Node], rule: Rule | None = None
    ) -> list[Tensor]:
        """The values of `wanted`. Each value in between is dropped after its last use."""
        values: dict[Node, Any] = dict(given)
        for node, call, spent in self._plan(tuple(given), tuple(wanted), fuse=rule is None):
            args = call.args | {name: substitute(call.args[name], values) for name in call.varying}
            values[node] = rule(node, args) if rule else call.op(**args)
            for source in spent:
                del values[source]
        return [values[node] for node in wanted]

    def _plan(self, given: tuple[Node, ...], wanted: tuple[Node, ...], fuse: bool) -> list[Step]:
        if (given, wanted, fuse) not in self._plans:
            calls = {node: node for node in needed_for(wanted, given)}
            for node in [node for node in calls if fuse and node.name == "relu"]:
                source = node.first
                is_private = (
                    source in calls and source not in wanted and len(self.users[source]) == 1
                )
                if is_private and source.name == "convolution":
                    calls[node] = replace(calls.pop(source), args=source.args | {"relu": True})
            spent: dict[Node, list[Node]] = {node: [] for node in calls}
            last_user = {source: node for node, call in calls.items() for source in call.inputs}
            for source, node in last_user.items():
                if source not in wanted:
                    spent[node].append(source)
            self._plans[given, wanted, fuse] = [(n, calls[n], spent[n]) for n in calls]
        return self._plans[given, wanted, fuse]
