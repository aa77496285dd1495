"""The two parts of a deep cognitive map: the nodes' influence `f`, and the outside one `u`.

A node's activation is `a = sigmoid(z)` for its z-score `z`. So the update
`a(t+1) = sigmoid(f(a(t)) + u(t))` reads `z(t+1) = f + u`, and nothing has to be inverted.
"""

import math
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

Weights = dict[str, Any]

_STATE, _WARM_UP = 16, 24
_LARGEST_Z = 8


def drive(weights: Weights, z: Any) -> Any:
    """`f`: `(states, nodes)` in and out, NumPy or torch."""
    xp: Any = np if isinstance(z, np.ndarray) else torch
    centred = 2 * xp.tanh(z / 2)  # 4 (a - 1/2), which is on the scale of z
    total = weights["bias"] + centred @ weights["direct"]
    if "first" not in weights:
        return total
    # `(states, targets, units)`: each target node has a network of its own.
    hidden = xp.tanh(xp.tensordot(centred, weights["first"], 1) + weights["offsets"])
    return total + weights["memory"] * z + (hidden * weights["second"]).sum(-1)


def influence(weights: Weights, z: np.ndarray, target: int) -> np.ndarray:
    """`(states, sources)`: the derivative of the target's `f` by each node's activation."""
    slopes = np.tile(4.0 * weights["direct"][:, target], (len(z), 1))
    if "first" in weights:
        first = weights["first"][:, target]
        hidden = np.tanh(2 * np.tanh(z / 2) @ first + weights["offsets"][target])
        slopes += 4 * ((1 - hidden**2) * weights["second"][target]) @ first.T
        own = expit(z[:, target].clip(-_LARGEST_Z, _LARGEST_Z))
        slopes[:, target] += weights["memory"][target] / (own * (1 - own))
    return slopes


def standard_errors(z: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Of each edge's weight in a linear map. They are large where sources move together."""
    activations = expit(np.unique(z, axis=0))  # overlapping windows repeat their states
    centred = activations - activations.mean(axis=0)
    precision = np.linalg.inv(centred.T @ centred + 1e-6 * np.eye(z.shape[1]))
    return np.outer(np.sqrt(np.diag(precision)), misses.std(axis=0))


def curve(
    weights: Weights, states: np.ndarray, source: int, target: int, grid: np.ndarray
) -> np.ndarray:
    """The mean influence with the source held at each point, and the others as observed."""
    held = np.tile(states, (len(grid), 1))
    held[:, source] = np.repeat(grid, len(states))
    return influence(weights, held, target)[:, source].reshape(len(grid), -1).mean(axis=1)


class Nodes(nn.Module):
    """`f` while it is trained. It starts from each node's own `memory` of its last value."""

    def __init__(self, memory: np.ndarray, width: int | None) -> None:
        super().__init__()
        nodes, kept = len(memory), torch.tensor(memory, dtype=torch.float32)
        weights = {"bias": torch.zeros(nodes), "direct": torch.diag(kept)}
        if width:
            weights |= {
                "direct": torch.zeros(nodes, nodes),
                "memory": kept,
                "first": torch.randn(nodes, nodes, width) / math.sqrt(nodes),
                "offsets": torch.randn(nodes, width),
                "second": torch.zeros(nodes, width),
            }
        self.weights = nn.ParameterDict(weights)

    def forward(self, z: Tensor) -> Tensor:
        return drive(dict(self.weights), z)

    def settled(self) -> Weights:
        """The weights in NumPy, with no memory beyond 1, which would let forecasts explode."""
        weights = {name: weight.detach().numpy() for name, weight in self.weights.items()}
        if "memory" in weights:
            weights["memory"].clip(-1, 1, out=weights["memory"])
        return weights

    def roughness(self) -> Tensor:
        """Grows with the number of edges that bend, and so drives idle ones to zero."""
        if "first" not in self.weights:
            return torch.zeros(())
        paths = self.weights["first"] * self.weights["second"]
        return (paths.square().sum(dim=2) + 1e-10).sqrt().sum(dim=0)


class Rhythm(nn.Module):
    """`u`: an LSTM that sees only the phase and its own state. It gives `(period, nodes)`."""

    def __init__(self, period: int, nodes: int) -> None:
        super().__init__()
        angles = torch.arange(-_WARM_UP, period) * (2 * math.pi / period)
        self.phases = torch.stack([angles.sin(), angles.cos()], dim=1)
        self.lstm, self.head = nn.LSTM(2, _STATE), nn.Linear(_STATE, nodes, bias=False)
        nn.init.zeros_(self.head.weight)

    def forward(self) -> Tensor:
        pushes = self.head(self.lstm(self.phases)[0][_WARM_UP:])
        return pushes - pushes.mean(dim=0)  # the level is left to `f`
