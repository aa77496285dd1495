"""A network's lead towards a goal, and its gradient."""

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.adapter import Output
from whenwhy.blackbox.gradients import batches, gradient
from whenwhy.blackbox.graph.heads import before_squash
from whenwhy.blackbox.network import Network, to_numpy


def forward(network: Network, output: Output, series: Tensor) -> tuple[Tensor, Output]:
    """The outputs and their kind. A final softmax is skipped, since a saturated one is flat."""
    graph = network.graph(series) if output == "probabilities" else None
    if graph and (logits := before_squash(graph)) is not graph.output:
        return graph.run({graph.input: series}, [logits])[0].reshape(len(series), -1), "logits"
    return network.forward(series).reshape(len(series), -1), output


def leads_and_slopes(
    series: np.ndarray, goals: np.ndarray, network: Network, output: Output
) -> list[tuple[float, np.ndarray]]:
    """For each series, towards the goal beside it. A slope that is not finite counts as none."""
    found: list[tuple[float, np.ndarray]] = []
    with network.differentiating():
        for rows in batches(network, series):
            points = network.tensor(series[rows]).requires_grad_()
            outputs, kind = forward(network, output, points)
            pairs = zip(goals[rows], outputs.split(1), strict=True)
            leads = torch.cat([goal.lead(own, kind) for goal, own in pairs])
            slopes = np.nan_to_num(to_numpy(gradient(leads.sum(), [points])[0]), posinf=0, neginf=0)
            found += zip(leads.tolist(), slopes, strict=True)
    return found
