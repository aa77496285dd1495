"""When a fast path may be used, and the spot check that it must pass."""

import numpy as np

from whenwhy.blackbox.game import Game, Read
from whenwhy.blackbox.graph.freezing import TOLERANCE
from whenwhy.blackbox.graph.nodes import Graph
from whenwhy.blackbox.local.split import LocalNetwork, local_network
from whenwhy.blackbox.network import Network


def graph_for(game: Game) -> tuple[Network, Graph] | None:
    network = game.box.network
    # A filler that follows the mask carries a change far beyond the network's own reach.
    if network is None or game.fills[0].from_mask or not np.isfinite(game.X).all():
        return None
    graph = network.graph(network.tensor(game.X[:1]))
    return None if graph is None else (network, graph)


def split_for(game: Game) -> tuple[Network, LocalNetwork] | None:
    if (traced := graph_for(game)) is None:
        return None
    network, graph = traced
    local = local_network(graph, network.tensor(game.X[:1]))
    return None if local is None else (network, local)


def confirmed(game: Game, keep: np.ndarray, claimed: np.ndarray, read: Read) -> bool:
    """Whether the first case, asked plainly under the masks `keep`, reads as claimed."""
    return is_close(claimed, game[:1].play(len(keep), lambda _, rows: keep[rows], read)[0], game)


def is_close(claimed: np.ndarray, plain: np.ndarray, game: Game) -> bool:
    scale = max(np.abs(plain).max(), np.abs(game.outputs[0]).max())
    return bool(np.all(np.abs(plain - claimed) <= TOLERANCE * scale + 1e-7))
