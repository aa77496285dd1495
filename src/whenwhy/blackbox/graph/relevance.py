"""Modified backward passes on the frozen graph: LRP and DeepLIFT.

Both are written as a changed gradient `q`, whose product with a node's value (for DeepLIFT, with
its distance from the baseline's) is that node's relevance. Affine operations then need no rule
of their own: their ordinary gradient shares relevance out in proportion to contributions.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from whenwhy.blackbox.graph.nodes import Graph, Node, Rule
from whenwhy.blackbox.graph.operations import ACTIVATIONS, MAX_POOLS, is_affine

_WEIGHTED = {"convolution", "conv2d", "linear"}
_SAME = 1e-7


class _Rerouted(torch.autograd.Function):
    """Passes `value` forward, and sends the gradient times `factor` back to `route`."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, route: Tensor, factor: Tensor) -> Tensor:
        ctx.factor = factor
        return value.detach()

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[None, Tensor, None]:
        return None, slope * ctx.factor, None


def _rerouted(value: Tensor, route: Tensor, factor: Tensor) -> Tensor:
    return _Rerouted.apply(value.detach(), route, factor)


def _is_activation(node: Node) -> bool:
    return node.name in ACTIVATIONS and node.inputs == [node.first]


def _is_maximum(node: Node) -> bool:
    return node.name in MAX_POOLS or (node.name == "global_pool" and node.args["kind"] == "max")


def without_a_rule(graph: Graph) -> list[str]:
    """The operations that neither method can pass relevance through."""
    ruleless = (n for n in graph.nodes if not (is_affine(n) or _is_activation(n) or _is_maximum(n)))
    gate = "mul of two activations"
    return list(dict.fromkeys(gate if node.name == "mul" else node.name for node in ruleless))


def after_scaling(graph: Graph) -> Node:
    """The series once the network has standardised it, or the input if it does not."""
    node = graph.input
    while len(users := graph.users[node]) == 1 and users[0].shape == node.shape:
        (user,) = users
        is_scaling = user.name in ("add", "sub", "mul", "div", "scale_shift", "to")
        if not (is_scaling and is_affine(user)):
            break
        node = user
    return node


def _call(node: Node, args: dict[str, Any], first: Tensor) -> Tensor:
    return node.op(**args | {next(iter(args)): first})


def lrp_rule(convolution_rule: str, dense_rule: str, gamma: float, epsilon: float) -> Rule:
    @cache
    def absolute_weights(node: Node) -> dict[str, Tensor]:
        return {k: node.args[k].abs() for k in ("weight", "bias") if node.args[k] is not None}

    def rule(node: Node, args: dict[str, Any]) -> Any:
        value = node.op(**args)
        # A ReLU's gradient is already its output over its input.
        if _is_activation(node) and node.name != "relu":
            z = next(iter(args.values()))
            return _rerouted(value, z, (value.detach() / z.detach()).nan_to_num_(0, 0, 0))
        if node.name not in _WEIGHTED or node.inputs != [node.first]:
            return value
        name = dense_rule if node.name == "linear" else convolution_rule
        z, route = value.detach(), value
        if name != "epsilon":
            # z plus sign(z) times the sum of |contribution| is twice those of z's own sign.
            sizes = absolute_weights(node) | {"input": args["input"].abs()}
            agreeing = torch.addcmul(value, z.sign(), node.op(**args | sizes))
            route = agreeing if name == "zplus" else torch.add(value, agreeing, alpha=gamma / 2)
        size = route.detach().abs().add_(epsilon)
        return _rerouted(z, route, torch.div(z.abs(), size, out=size).nan_to_num_(0))

    return rule


def deeplift_rule(graph: Graph, baselines: Tensor) -> Rule:
    """The Rescale rule. `baselines` holds one series for each case, or one for them all."""
    bends = [n for n in graph.nodes if _is_activation(n) or _is_maximum(n)]
    with torch.no_grad():
        before = graph.run({graph.input: baselines}, [node.first for node in bends])
    references = dict(zip(bends, before, strict=True))

    def rule(node: Node, args: dict[str, Any]) -> Any:
        if node not in references:
            return node.op(**args)
        z, reference = next(iter(args.values())), references[node]
        if len(baselines) == 1 and 1 < len(reference) < len(z):  # cases share an axis with channels
            reference = torch.cat([reference] * (len(z) // len(reference)))
        if _is_maximum(node):
            return _rescaled_pool(node, z, reference)
        if node.name == "relu":
            return _rescaled_relu(z, reference)
        return _rescaled(lambda value: _call(node, args, value), z, reference)

    return rule


def _rescaled(function: Callable[[Tensor], Tensor], z: Tensor, reference: Tensor) -> Tensor:
    alone = z.detach().requires_grad_()
    value = function(alone)
    (tangent,) = torch.autograd.grad(value, alone, torch.ones_like(value))
    with torch.no_grad():
        # The quotient of two rounding errors is no slope.
        is_apart = (z - reference).abs() > _SAME + 8 * torch.finfo(z.dtype).eps * z.abs()
        secant = (value - function(reference)) / (z - reference)
    return _rerouted(value, z, secant.where(is_apart, tangent))


def _rescaled_relu(z: Tensor, reference: Tensor) -> Tensor:
    """The secant is the positive share of `|z| + |reference|`, which needs no special case."""
    with torch.no_grad():
        value = z.relu()
        slope = (value + reference.relu()).div_(z.abs().add_(reference.abs())).nan_to_num_(0)
    return _rerouted(value, z, slope)


def _rescaled_pool(node: Node, z: Tensor, reference: Tensor) -> Tensor:
    if node.name == "global_pool":
        axis = node.args["axis"]
        return _rescaled_maximum(z.movedim(axis, -1), reference.movedim(axis, -1))[0]
    dims = int(node.name[-2])
    for position, axis in enumerate(range(z.ndim - dims, z.ndim)):
        windows = _pool_windows(node, position, dims, z.shape[axis]).to(z.device)
        gathered = (part.movedim(axis, -1)[..., windows] for part in (z, reference))
        z, reference = (part.movedim(-1, axis) for part in _rescaled_maximum(*gathered))
    return z


def _pool_windows(node: Node, position: int, dims: int, size: int) -> Tensor:
    """`(outputs, width)` positions along one pooled axis. Padding repeats a real member."""
    settings = node.args | {"stride": node.args["stride"] or node.args["kernel_size"]}
    width, stride, padding, dilation = (
        int(torch.tensor(settings[name]).expand(dims)[position])
        for name in ("kernel_size", "stride", "padding", "dilation")
    )
    starts = torch.arange(node.shape[position - dims]) * stride - padding
    windows = starts[:, None] + torch.arange(width) * dilation
    is_real = (windows >= 0) & (windows < size)
    return windows.where(is_real, windows.where(is_real, 0).amax(dim=1, keepdim=True))


def _rescaled_maximum(z: Tensor, reference: Tensor) -> tuple[Tensor, Tensor]:
    """Over the last axis, as a tournament of `max(u, v) = v + relu(u - v)`."""
    while z.shape[-1] > 1:
        if z.shape[-1] % 2:
            z, reference = (torch.cat([part, part[..., -1:]], dim=-1) for part in (z, reference))
        lead = reference[..., ::2] - reference[..., 1::2]
        z = z[..., 1::2] + _rescaled_relu(z[..., ::2] - z[..., 1::2], lead)
        reference = reference[..., 1::2] + F.relu(lead)
    return z[..., 0], reference[..., 0]
