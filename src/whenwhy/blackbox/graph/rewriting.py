"""Simplifying a traced graph: fewer operations, in fewer forms, for any batch size."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from whenwhy.blackbox.graph import operations
from whenwhy.blackbox.graph.nodes import Graph, Node, substitute

_COPIES = {"alias", "clone", "contiguous"}
_ALIASES = {"subtract": "sub", "multiply": "mul", "divide": "div", "true_divide": "div"}
_DROPOUTS = {"dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout"}
_RESHAPES = {"view", "reshape", "_unsafe_view", "flatten", "unflatten", "squeeze", "unsqueeze"}
_REDUCTIONS = {"mean": "mean", "sum": "sum", "amax": "max", "max": "max"}
_POOLS = {
    f"{adaptive}{prefix}_pool{rank}d": kind
    for adaptive in ("", "adaptive_")
    for prefix, kind in (("avg", "mean"), ("max", "max"))
    for rank in (1, 2)
}


def simplify(graph: Graph) -> Graph:
    batch = graph.input.shape[0]
    graph = _rewrite(graph, lambda node, _: _canonical(node, batch))
    return _rewrite(graph, _folded)


def _rewrite(graph: Graph, change: Callable[[Node, bool], Node]) -> Graph:
    """Rebuild the graph. `change` also learns whether nothing else reads a node's first input."""
    rebuilt: dict[Node, Node] = {}
    for node in graph.nodes:
        args = {name: substitute(value, rebuilt) for name, value in node.args.items()}
        is_only_user = isinstance(node.first, Node) and len(graph.users[node.first]) == 1
        rebuilt[node] = change(replace(node, args=args), is_only_user)
    return Graph(graph.input, rebuilt.get(graph.output, graph.output))


def _ours(op: Callable[..., Tensor], result: tuple[int, ...], /, **args: Any) -> Node:
    return Node(op.__name__, op, args, result)


def _canonical(node: Node, batch: int) -> Node:
    node = replace(node, name=_ALIASES.get(node.name, node.name))
    name, args, source = node.name, node.args, node.first
    if name in operations.RECURRENCES and "batch_first" in args:
        return replace(node, op=operations.recurrence(node))
    if name in operations.ARITHMETIC | {"where", "masked_fill"}:
        return replace(node, args={key: _one_row(value, node) for key, value in args.items()})
    if name in ("cat", "concat", "concatenate") and args["dim"] % len(node.shape):
        rows = [_one_row(part, node) for part in source]
        return replace(node, op=_joined, args=args | {"tensors": rows})
    if not isinstance(source, Node):
        return node
    if name in _COPIES or (name in _DROPOUTS and not args["train"]):
        return source
    if name in _RESHAPES:
        return _reshaped(source, node.shape, batch)
    if name in ("transpose", "swapaxes", "permute", "movedim", "mT", "t"):
        # Let the operation itself say where each axis goes, on a tensor of telltale sizes.
        telltale = torch.empty(list(range(len(node.shape))), device="meta")
        order = list(node.op(**args | {"self": telltale}).shape)
        if source.name == "permute":
            source, order = source.first, [source.args["order"][axis] for axis in order]
        if order == sorted(order):
            return source
        return _ours(operations.permute, node.shape, input=source, order=order)
    if name == "conv1d" and node.inputs == [source] and len(node.shape) == 3:
        return _convolution(node)
    if name == "batch_norm" and node.inputs == [source] and not args["training"]:
        return _scale_shift(node)
    reducer = source if name == "getitem" and args["index"] == 0 else node
    if pool := _global_pool(reducer, node.shape):
        return _reshaped(pool, node.shape, batch)
    return node


def _reshaped(source: Node, shape: tuple[int, ...], batch: int) -> Node:
    if source.shape == shape:
        return source
    grows_with_batch = [axis for axis, size in enumerate(shape) if size % batch == 0][:1]
    sizes = tuple(-1 if axis in grows_with_batch else size for axis, size in enumerate(shape))
    return _ours(operations.reshape, shape, input=source, shape=sizes)


def _one_row(value: Any, user: Node) -> Any:
    """A constant with equal rows, such as one case's static features, then fits any batch."""
    is_batched = isinstance(value, Tensor) and value.ndim == len(user.shape) > 0
    return value[:1] if is_batched and bool((value == value[:1]).all()) else value


def _joined(tensors: list[Tensor], dim: int) -> Tensor:
    rows = max(map(len, tensors))
    return torch.cat([part.expand(rows, *part.shape[1:]) for part in tensors], dim)


def _convolution(node: Node) -> Node:
    args = node.args
    weight, padding, dilation = args["weight"], args["padding"], _as_list(args["dilation"])[0]
    if isinstance(padding, str):
        total = dilation * (weight.shape[-1] - 1) if padding == "same" else 0
        padding = (total // 2, total - total // 2)
    else:
        padding = (_as_list(padding)[0],) * 2
    return _ours(
        operations.convolution,
        node.shape,
        input=args["input"],
        weight=weight.unsqueeze(2).contiguous(memory_format=torch.channels_last),
        bias=args["bias"],
        stride=_as_list(args["stride"])[0],
        padding=padding,
        dilation=dilation,
        groups=args["groups"],
    )


def _scale_shift(node: Node) -> Node:
    args = node.args
    scale = (args["running_var"] + args["eps"]).rsqrt()
    scale = scale if args["weight"] is None else scale * args["weight"]
    shift = (0 if args["bias"] is None else args["bias"]) - scale * args["running_mean"]
    per_channel = (-1,) + (1,) * (len(node.shape) - 2)
    return _ours(
        operations.scale_shift,
        node.shape,
        input=args["input"],
        scale=scale.reshape(per_channel),
        shift=shift.reshape(per_channel),
    )


def _global_pool(node: Node, result: tuple[int, ...]) -> Node | None:
    """The node as a mean, sum or maximum over one whole axis, if that is what it does."""
    name, args, source = node.name, node.args, node.first
    if not result or not isinstance(source, Node):
        return None
    rank = len(source.shape)
    if name in _REDUCTIONS and args.get("dim") not in (None, []) and not args.get("dtype"):
        kind, axes = _REDUCTIONS[name], [dim % rank for dim in _as_list(args["dim"])]
    elif name in _POOLS:
        kind, pooled = _POOLS[name], range(rank - int(name[-2]), rank)
        axes = [axis for axis in pooled if result[axis] == 1]
        window = [source.shape[axis] if axis in axes else 1 for axis in pooled]
        covers_all = name.startswith("adaptive") or (
            list(args["kernel_size"]) == window and not any(_as_list(args["padding"]))
        )
        if not covers_all or any(result[a] not in (1, source.shape[a]) for a in pooled):
            return None
    else:
        return None
    axes = [axis for axis in axes if source.shape[axis] > 1] or axes[-1:]
    if len(axes) != 1 or axes[0] == 0:
        return None
    shape = source.shape[: axes[0]] + source.shape[axes[0] + 1 :]
    return _ours(operations.global_pool, shape, input=source, axis=axes[0], kind=kind)


def _as_list(value: Any) -> list[int]:
    return [value] if isinstance(value, int) else list(value)


def _folded(node: Node, is_only_user: bool) -> Node:
    """Batch norm joins the layer before it, and zero padding the convolution after it."""
    source = node.first
    if node.name == "scale_shift" and is_only_user and len(source.inputs) == 1:
        is_dense = source.name == "linear" and len(source.shape) == 2
        if (is_dense or source.name in ("convolution", "conv2d")) and isinstance(
            source.first, Node
        ):
            scale, shift = node.args["scale"].flatten(), node.args["shift"].flatten()
            weight, bias = source.args["weight"], source.args["bias"]
            weight = weight * scale.reshape(-1, *(1,) * (weight.ndim - 1))
            bias = shift if bias is None else bias * scale + shift
            return replace(source, args=source.args | {"weight": weight, "bias": bias})
    if node.name == "convolution" and source.name == "pad":
        pad = source.args["pad"]
        is_zero = source.args["mode"] == "constant" and not source.args["value"]
        if is_zero and len(pad) == 2 and min(pad) >= 0:
            left, right = node.args["padding"]
            padding = (left + pad[0], right + pad[1])
            return replace(node, args=node.args | {"input": source.first, "padding": padding})
    return node
