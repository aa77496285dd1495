"""The end of a network: its logits, and the part that leads to them from a global pool."""

from collections.abc import Iterable

from whenwhy.blackbox.graph.nodes import Graph, Node
from whenwhy.blackbox.graph.operations import ACTIVATIONS, SQUASHES, is_affine
from whenwhy.blackbox.graph.reach import pools_over_time, reaches


def before_squash(graph: Graph) -> Node:
    """The logits of a classifier that ends in a softmax or sigmoid; otherwise its output."""
    node = graph.output
    while node.name == "reshape":
        node = node.first
    return node.first if node.name in SQUASHES else graph.output


def is_affine_between(graph: Graph, sources: Iterable[Node], end: Node) -> bool:
    """Whether `end` depends on `sources`, and only through affine operations."""
    downstream = set(sources)
    bent: set[Node] = set()
    for node in graph.nodes:
        if downstream.intersection(node.inputs):
            downstream.add(node)
            if not is_affine(node) or bent.intersection(node.inputs):
                bent.add(node)
    return end in downstream and end not in bent


def linear_pools(graph: Graph) -> list[Node]:
    """The averages and sums over time of which the output is a linear function."""
    sums = (pool for pool in pools_over_time(graph) if pool.args["kind"] != "max")
    return [pool for pool in sums if is_affine_between(graph, [pool], graph.output)]


def last_convolution_block(graph: Graph) -> Node | None:
    """The output of the last convolution over time, after its norm, shortcut and activation."""
    timed = reaches(graph)
    depth = {graph.input: 0}
    for node in graph.nodes:
        depth[node] = 1 + max(depth[source] for source in node.inputs)
    convolutions = [n for n in graph.nodes if n.name in ("convolution", "conv2d") and n in timed]
    if not convolutions:
        return None
    node = max(convolutions, key=depth.__getitem__)
    continues_block = ACTIVATIONS | {"scale_shift", "add", "mul", "cat", "slice", "group_norm"}
    while followers := [u for u in graph.users[node] if u.name in continues_block and u in timed]:
        node = followers[0]
    return node
