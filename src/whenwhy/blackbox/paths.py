"""The mean gradient along the line from a baseline to a series."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.gradients import gradient
from whenwhy.blackbox.graph.nodes import Graph, Node
from whenwhy.blackbox.graph.operations import is_affine, suits_kernels
from whenwhy.blackbox.network import Network, to_numpy
from whenwhy.blackbox.scores import Score

# Following the kinks pays for a convolution of so many multiplications, at so many points. It holds
# all of those points' values at once, which bounds their number. A small job would not win back
# the time that its kernels take to load.
_WORTH_FOLLOWING, _WORTH_LOADING = 10**6, 2 * 10**9
_FEWEST_KINKED_POINTS = 16
_MOST_KINKED_VALUES = 2**24
# Finding a rule's points costs the cube of their number, so many are shared among several rules.
_MOST_IN_ONE_RULE = 100


def path_gradients(
    network: Network, X: np.ndarray, starts: np.ndarray, score: Score, steps: int
) -> np.ndarray:
    """The mean gradient along the line from each start to its series, from `steps` points.

    The network's first, affine layers map the line to a line. They run forward once for its two
    ends, and backward once for the summed gradient.
    """
    size = network.batch_size(X.shape)
    together = max(1, size // steps)
    gradients = np.empty_like(X)
    with network.differentiating():
        graph = network.graph(network.tensor(X[:1]))
        stem = _stem(graph) if graph else []
        kinked = graph and _worth_following(_after_relu(graph, stem), len(X), steps)
        points = network.tensor(_gauss_legendre(steps))
        for first in range(0, len(X), together):
            cases = slice(first, first + together)
            x, start = network.tensor(X[cases]).requires_grad_(), network.tensor(starts[cases])
            begins, ends = (graph.run({graph.input: s}, stem) if graph else [s] for s in (start, x))
            lines = [(begin, end.detach() - begin) for begin, end in zip(begins, ends, strict=True)]
            walk = _Walk(network, graph, score[cases], points, size)
            if kinked and suits_kernels(x):
                sums = [walk.along_kinks(kinked, *lines[0])]
            else:
                sums = walk.point_by_point(stem, lines)
            gradients[cases] = to_numpy(torch.autograd.grad(ends, x, sums)[0])
    return gradients


@cache
def _gauss_legendre(count: int) -> np.ndarray:
    """`(count, 2)`: each point's share of the way from 0 to 1, and its weight."""
    rules, start = [], 0
    for size in map(len, np.array_split(range(count), math.ceil(count / _MOST_IN_ONE_RULE))):
        nodes, weights = np.polynomial.legendre.leggauss(size)
        rules.append(np.column_stack([start + size * (nodes + 1) / 2, size * weights / 2]))
        start += size
    return np.concatenate(rules) / count


@dataclass(frozen=True)
class _Walk:
    """Sums weighted gradients along each `(start, rise)` line, `size` series at a time."""

    network: Network
    graph: Graph | None
    score: Score
    points: Tensor
    size: int

    def point_by_point(self, nodes: list[Node], lines: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
        sums = [torch.zeros_like(rise) for _, rise in lines]
        for shares, weights in self._portions(self.size):
            values = [_on_line(start, rise, shares) for start, rise in lines]
            for total, slopes in zip(sums, self._slopes(nodes, values, weights), strict=True):
                total += slopes.unflatten(0, (len(total), -1)).sum(dim=1)
        return sums

    def along_kinks(self, convolution: Node, start: Tensor, rise: Tensor) -> Tensor:
        """The same sum, where a ReLU and the convolution come next."""
        from whenwhy.blackbox.graph.kinks import KinkedLine

        total = torch.zeros_like(rise)
        for shares, weights in self._portions(_points_at_once(convolution)):
            line = KinkedLine(convolution, start, rise, shares.contiguous())
            values = line.points()
            # Several cases come together only if they fit one batch, so a split divides one case.
            parts = math.ceil(len(values) / self.size)
            for some, own in zip(
                values.tensor_split(parts), weights.tensor_split(parts), strict=True
            ):
                some.copy_(self._slopes([convolution], [some.detach()], own)[0])
            total += line.summed_gradient(values)
        return total

    def _portions(self, most: int) -> list[Tensor]:
        """The points' shares and weights, so many at a time."""
        return [part.T for part in self.points.tensor_split(math.ceil(len(self.points) / most))]

    def _slopes(
        self, nodes: list[Node], values: list[Tensor], weights: Tensor
    ) -> tuple[Tensor, ...]:
        values = [value.requires_grad_() for value in values]
        if self.graph is None:
            outputs = self.network.plain(values[0])
        else:
            (outputs,) = self.graph.run(dict(zip(nodes, values, strict=True)), [self.graph.output])
        scores = self.score(outputs.reshape(len(self.score.weights), len(weights), -1))
        return gradient((scores * weights).sum(), values)


def _on_line(start: Tensor, rise: Tensor, shares: Tensor) -> Tensor:
    shares = shares.reshape(-1, *(1,) * (start.ndim - 1))
    return torch.addcmul(start[:, None], rise[:, None], shares).flatten(0, 1)


def _points_at_once(convolution: Node) -> int:
    return _MOST_KINKED_VALUES // math.prod(convolution.shape[1:])


def _worth_following(convolution: Node | None, cases: int, points: int) -> Node | None:
    if convolution is None or min(points, _points_at_once(convolution)) < _FEWEST_KINKED_POINTS:
        return None
    work = convolution.args["weight"].numel() * convolution.shape[2]
    return convolution if work >= max(_WORTH_FOLLOWING, _WORTH_LOADING / cases / points) else None


def _after_relu(graph: Graph, stem: list[Node]) -> Node | None:
    """The convolution, if all that the network sees of its stem passes through a ReLU and it."""
    node = stem[0]
    for name in ("relu", "convolution"):
        if len(stem) > 1 or [user.name for user in graph.users[node]] != [name]:
            return None
        (node,) = graph.users[node]
    return node if node.args["stride"] == node.args["groups"] == 1 else None


def _stem(graph: Graph) -> list[Node]:
    """The last nodes that are affine in the series and still have one row for each case."""
    affine = {graph.input: None}
    for node in graph.nodes:
        keeps_cases = node.shape[:1] == graph.input.shape[:1] and node.name != "stack"
        if node.name == "permute":
            keeps_cases = node.args["order"][0] == 0
        if keeps_cases and is_affine(node) and all(source in affine for source in node.inputs):
            affine[node] = None
    feeds_rest = (n for n in affine if any(user not in affine for user in graph.users[n]))
    return [*feeds_rest, *([graph.output] if graph.output in affine else [])]
