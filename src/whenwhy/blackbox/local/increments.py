"""Batches in which each series differs little from the one before, as along a deletion curve.

Only the positions of the trunk that can see a difference are worked out again. They are "fresh". A
node's value is a table of `(rows, channels, 1)`, with an index that gives the row of each
`(position, series)`. Row 0 is spare, and stands for a convolution's padding.
"""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from whenwhy.blackbox.adapter import Adapter
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.graph.freezing import agrees
from whenwhy.blackbox.graph.nodes import Node, needed_for
from whenwhy.blackbox.graph.operations import ACTIVATIONS, ARITHMETIC, convolution, outputs_at_once
from whenwhy.blackbox.local.split import LocalNetwork, local_network
from whenwhy.blackbox.network import Network, to_numpy

_STEPS_AT_ONCE = 20_000
_GATHERED_AT_ONCE = 2**20
_FEWEST_BLOCKS, _MOST_BLOCKS = 128, 8192
# Gathering costs time too, so the saving must be large, and so must the convolutions.
_MOST_FRESH = 0.55
_FEWEST_WEIGHTS = 20_000
# A block works out positions that did not change, which only a large convolution wins back.
_WEIGHTS_FOR_BLOCKS = 50_000


def incremental(game: Game) -> Game:
    """The same game, played by increments if its network is a trunk that allows it."""
    network = game.box.network
    if network is None or network.device.type != "cpu" or not np.isfinite(game.X).all():
        return game
    x = network.tensor(game.X[:1])
    graph = network.graph(x)
    local = None if graph is None else local_network(graph, x)
    if local is None or any(pool.node.args["axis"] != 2 for pool in local.pools):
        return game
    trunk = needed_for([pool.node.first for pool in local.pools], [local.graph.input])
    if not all(map(_has_rule, trunk)) or sum(map(_weights, trunk)) < _FEWEST_WEIGHTS:
        return game
    return replace(game, box=replace(game.box, adapter=_Increments(network, local, trunk)))


def _has_rule(node: Node) -> bool:
    if len(node.shape) != 3:
        return False
    if node.name == "convolution":
        return node.args["groups"] == 1 and node.inputs == [node.first]
    constants = [value for value in node.args.values() if isinstance(value, Tensor)]
    return (
        node.name in ACTIVATIONS | ARITHMETIC
        and all(source.shape == node.shape for source in node.inputs)
        and all(value.shape[-1:] in ((), (1,)) for value in constants)
    )


def _weights(node: Node) -> int:
    return node.args["weight"].numel() if node.name == "convolution" else 0


class _Increments(Adapter):
    def __init__(self, network: Network, local: LocalNetwork, trunk: list[Node]) -> None:
        self.network, self.local, self.trunk = network, local, trunk
        self.is_confirmed: bool | None = None

    def batch_size(self, shape: tuple[int, ...]) -> int:
        # A small trunk's values stay in the cache for longer, and its bookkeeping counts for more.
        is_small = max(map(_weights, self.trunk)) < _WEIGHTS_FOR_BLOCKS
        return max(1, _STEPS_AT_ONCE * (2 if is_small else 1) // shape[-1])

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        fresh = self._fresh(batch)
        shares = [np.count_nonzero(fresh[node]) / fresh[node].size for node in self.trunk]
        work = np.average(shares, weights=list(map(_weights, self.trunk)))
        if self.is_confirmed is not False and work <= _MOST_FRESH:
            with torch.no_grad():
                outputs = self._outputs(self.network.tensor(batch), fresh)
            if self.is_confirmed is None:
                self.is_confirmed = agrees(outputs[-1:], torch.tensor(self.network(batch[-1:])))
            if self.is_confirmed:
                return to_numpy(outputs)
        parts = np.array_split(batch, -(-len(batch) // self.network.batch_size(batch.shape)))
        return np.concatenate([self.network(part) for part in parts])

    def _fresh(self, batch: np.ndarray) -> dict[Node, np.ndarray]:
        """For each node, the `(positions, series)` that differ from the series before."""
        differs = np.ones((batch.shape[2], len(batch)), dtype=bool)
        differs[:, 1:] = np.any(batch[1:] != batch[:-1], axis=1).T
        fresh = {self.local.graph.input: differs}
        for node in self.trunk:
            if node.name == "convolution":
                padded, starts = _padded(node, fresh[node.first]), _offsets(node, 1)
                seen = [padded[start :: node.args["stride"]][: node.shape[2]] for start in starts]
            else:
                seen = [fresh[source] for source in node.inputs]
            fresh[node] = np.any(seen, axis=0)
            fresh[node][:, 0] = True  # also where it sees only padding
        return fresh

    def _outputs(self, x: Tensor, fresh: dict[Node, np.ndarray]) -> Tensor:
        graph, pools = self.local.graph, self.local.pools
        index = {graph.input: _numbered(fresh[graph.input])}

        def rule(node: Node, args: dict[str, Tensor]) -> Tensor:
            if node.name == "convolution":
                rows, index[node] = _convolve(node, args["input"], index[node.first], fresh[node])
                return rows
            sources = {name: arg for name, arg in node.args.items() if isinstance(arg, Node)}
            index[node] = index[node.first]
            if len(sources) > 1:
                index[node] = _numbered(fresh[node])
                for name, source in sources.items():
                    args[name] = args[name][np.append(0, index[source][fresh[node]])]
            elif node.name == "relu" and len(graph.users[node.first]) == 1:
                return args[next(iter(sources))].relu_()  # nothing else reads that table
            return node.op(**args)

        first = x.permute(2, 0, 1)[torch.from_numpy(fresh[graph.input])]
        given = {graph.input: F.pad(first, (0, 0, 1, 0))[..., None]}
        features, pooled = graph.run(given, [pool.node.first for pool in pools], rule), []
        for pool, rows in zip(pools, features, strict=True):
            terms = pool.terms(rows.transpose(0, 2), 1)[0].contiguous()
            bags = torch.from_numpy(index[pool.node.first].T.copy())
            pooled.append(F.embedding_bag(bags, terms, mode="max" if pool.is_max else "sum"))
        return self.local.finish(pooled).reshape(len(x), *graph.output.shape[1:])


def _numbered(fresh: np.ndarray) -> np.ndarray:
    """Rows from 1 for what is fresh. The rest share that of the series before."""
    return torch.from_numpy(fresh).flatten().cumsum(0).numpy().reshape(fresh.shape)


def _padded(node: Node, values: np.ndarray, more: int = 0) -> np.ndarray:
    left, right = node.args["padding"]
    padded = np.zeros((left + len(values) + right + more, values.shape[1]), values.dtype)
    padded[left : left + len(values)] = values
    return padded


def _offsets(node: Node, block: int) -> np.ndarray:
    """The steps that `block` neighbouring outputs of a convolution read, from their first."""
    return np.arange(node.args["weight"].shape[-1] + block - 1) * node.args["dilation"]


def _convolve(
    node: Node, rows: Tensor, index: np.ndarray, fresh: np.ndarray
) -> tuple[Tensor, np.ndarray]:
    """The table and its index. Outputs that are cheaper together are worked out as one block."""
    weight, bias, stride = node.args["weight"], node.args["bias"], node.args["stride"]
    in_blocks = stride == node.args["dilation"] == 1 and weight.numel() >= _WEIGHTS_FOR_BLOCKS
    block = outputs_at_once(weight) if in_blocks else 1
    positions, series = fresh.shape
    if block > 1:
        fresh = np.logical_or.reduceat(fresh, np.arange(0, positions, block))
    place, own = np.divmod(np.flatnonzero(fresh), series)
    offsets = _offsets(node, block) * series
    taps = _padded(node, index, block).take(
        (place * block * stride * series + own)[:, None] + offsets
    )
    # Torch's convolutions beat its matrix products, if they get only a few different shapes.
    taps = F.pad(torch.from_numpy(taps), (0, 0, 1, -(1 + len(taps)) % _FEWEST_BLOCKS))
    size = _GATHERED_AT_ONCE // (len(offsets) * weight.shape[1])
    size = int(np.clip(size - size % _FEWEST_BLOCKS, _FEWEST_BLOCKS, _MOST_BLOCKS))
    rows[0], parts = 0, []
    for part in taps.split(size):
        gathered = F.embedding(part, rows[..., 0])
        if block > 1:
            parts.append(convolution(gathered.mT, weight, bias, 1, (0, 0), 1, 1).mT.flatten(0, 1))
        else:
            line = gathered.flatten(0, 1).T[None]
            parts.append(convolution(line, weight, bias, len(offsets), (0, 0), 1, 1)[0].T)
    numbers = _numbered(fresh)
    if block > 1:
        numbers = (numbers[:, None] * block + np.arange(block)[:, None]).reshape(-1, series)
    table = parts[0] if len(parts) == 1 else torch.cat(parts)  # which would copy even one
    return table[..., None], numbers[:positions]
