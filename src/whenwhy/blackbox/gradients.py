"""Gradients of the score with respect to the series."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.network import Network, to_numpy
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


def input_gradients(network: Network, X: np.ndarray, score: Score) -> np.ndarray:
    return outputs_and_gradients(network, X, lambda cases, outputs: score[cases])[1]


def outputs_and_gradients(
    network: Network, X: np.ndarray, score_of: Callable[[slice, np.ndarray], Score]
) -> tuple[np.ndarray, np.ndarray]:
    """Both from one pass. Which score is wanted for a batch may depend on its outputs."""
    outputs, gradients = [], np.empty_like(X)
    with network.differentiating():
        for cases in batches(network, X):
            x = network.tensor(X[cases]).requires_grad_()
            answer = network.once(x)
            outputs.append(to_numpy(answer).reshape(len(x), -1))
            total = total_score(score_of(cases, outputs[-1]), answer)
            gradients[cases] = to_numpy(gradient(total, [x])[0])
    return np.concatenate(outputs), gradients
