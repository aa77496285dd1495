"""Gradients of the score with respect to the series."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.network import Network
from whenwhy.blackbox.scores import Score
from whenwhy.errors import WhenwhyError
from whenwhy.progress import heartbeat


def total_score(score: Score, outputs: Tensor) -> Tensor:
    """Cases do not interact, so this sum's gradient holds each case's own."""
    return score(outputs.reshape(len(score.weights), -1)).sum()


def gradient(total: Tensor, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    if not total.requires_grad:
        raise WhenwhyError(
            "The model's output has no gradient: its forward pass detaches it or leaves torch. "
            "Use method='occlusion', which needs none."
        )
    heartbeat()
    return torch.autograd.grad(total, list(inputs), materialize_grads=True)


def is_differentiable(network: Network, x: np.ndarray) -> bool:
    with network.differentiating():
        try:
            return network.plain(network.tensor(x[None]).requires_grad_()).requires_grad
        except RuntimeError:
            return False


def batches(network: Network, X: np.ndarray) -> list[slice]:
    size = network.batch_size(X.shape)
    return [slice(start, start + size) for start in range(0, len(X), size)]
