"""Our own forms of the operations that matter most, and what is known of the others."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from whenwhy.blackbox.graph.nodes import Node

ACTIVATIONS = {
    *("relu", "relu6", "leaky_relu", "prelu", "elu", "selu", "celu", "gelu", "silu", "mish"),
    *("sigmoid", "tanh", "softplus", "hardtanh", "hardswish", "hardsigmoid", "log_sigmoid"),
    *("abs", "square", "sqrt", "exp", "log", "log1p", "pow", "clamp", "clamp_min", "clamp_max"),
}
ARITHMETIC = {"add", "sub", "rsub", "mul", "div", "neg", "maximum", "minimum", "scale_shift"}
MAX_POOLS = {"max_pool1d", "max_pool2d"}
AVERAGE_POOLS = {"avg_pool1d", "avg_pool2d"}
RECURRENCES = {"lstm", "gru", "rnn_tanh", "rnn_relu"}
# These turn logits into probabilities or their logarithms.
SQUASHES = {"softmax", "log_softmax", "sigmoid"}

# The Numba kernels are measured on these processors only. They take seconds to compile and tenths
# to load, so each waits for a batch that only a sizeable job would make.
_PROCESSOR = torch.backends.cpu.get_cpu_capability()
_IS_MEASURED = _PROCESSOR in ("AVX2", "AVX512")
_FEWEST_WINOGRAD_STEPS, _FEWEST_WINOGRAD_PRODUCTS = 1500, 9e7
_FEWEST_RECURRENT_STEPS = 45_000
# The kernel works on 32 cases however few it is given, and even so beats torch's GRU.
_FEWEST_RECURRENT_CASES = {"lstm": 24, "gru": 2}
# To pay for Winograd's transform, each value must take part in so many multiplications.
_WINOGRAD_FROM = 80 if _PROCESSOR == "AVX512" else 128

_ALWAYS_AFFINE = {
    *("add", "sub", "rsub", "neg", "cat", "concat", "concatenate", "stack", "pad", "flip"),
    *("reshape", "permute", "slice", "select", "narrow", "expand", "repeat", "getitem", "to"),
    *("split", "split_with_sizes", "chunk", "unbind", "mean", "sum", *AVERAGE_POOLS),
    *("adaptive_avg_pool1d", "adaptive_avg_pool2d", "upsample_nearest1d", "upsample_linear1d"),
}
_AFFINE_IN_ONE = {
    *("convolution", "conv2d", "conv_transpose1d", "linear", "matmul", "mul", "scale_shift"),
    *("index", "index_select"),
}


def is_affine(node: Node) -> bool:
    """Whether the node is a linear function, plus a constant, of the nodes that feed it."""
    if node.name == "global_pool":
        return node.args["kind"] != "max"
    if node.name == "div":
        return not isinstance(node.args["other"], Node) and not node.args.get("rounding_mode")
    if node.name == "to":
        return getattr(node.args.get("dtype"), "is_floating_point", True)
    return node.name in _ALWAYS_AFFINE or (node.name in _AFFINE_IN_ONE and len(node.inputs) == 1)


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: int,
    padding: tuple[int, int],
    dilation: int,
    groups: int,
    relu: bool = False,
) -> Tensor:
    """A 1-D convolution, run as a channels-last 2-D one: the form that torch does fastest.

    `weight` is `(out, in, 1, width)`. The result keeps its channels adjacent in memory, so a
    chain of these never reorders anything.
    """
    if stride == dilation == groups == 1 and _gains_from_winograd(input, weight):
        from whenwhy.blackbox.graph.winograd import convolve

        return convolve(input, weight, bias, padding, relu)
    cases, channels, steps = input.shape
    # Flattened first, or a single channel would keep strides that read as channels-first.
    image = input.transpose(1, 2).reshape(-1).view(cases, 1, steps, channels)
    left, right = padding
    if left != right:
        image, left = F.pad(image, (0, 0, left, right)), 0
    image = image.permute(0, 3, 1, 2)
    result = F.conv2d(image, weight, bias, (1, stride), (0, left), (1, dilation), groups)
    return (result.relu_() if relu else result).squeeze(2)


def suits_kernels(x: Tensor) -> bool:
    return _IS_MEASURED and x.is_cpu and x.dtype == torch.float32


def outputs_at_once(weight: Tensor) -> int:
    """How many neighbouring outputs Winograd's method gives together; 1 where it does not pay."""
    outputs, inputs, _, width = weight.shape
    pays = 3 <= width <= 6 and width * inputs * outputs / (inputs + outputs) >= _WINOGRAD_FROM
    return 9 - width if pays else 1


def _gains_from_winograd(input: Tensor, weight: Tensor) -> bool:
    steps = len(input) * input.shape[2]
    return (
        outputs_at_once(weight) > 1
        and steps >= max(_FEWEST_WINOGRAD_STEPS, _FEWEST_WINOGRAD_PRODUCTS / weight.numel())
        and suits_kernels(input)
    )


def states_of(args: dict[str, Any]) -> list[Tensor]:
    """A recurrent layer's first states: two for an LSTM, and otherwise one."""
    return args["hx"] if isinstance(args["hx"], list) else [args["hx"]]


def recurrence(node: Node) -> Callable[..., Any]:
    """A recurrent layer for any batch size; its first state may be a constant of the traced one."""
    is_plain = node.inputs == [node.first] and not node.args["train"]

    def run(**args: Any) -> Any:
        x = args["input"].transpose(0, 1) if args["batch_first"] else args["input"]
        n = x.shape[1]
        states = [s if s.shape[1] == n else s[:, :1].repeat(1, n, 1) for s in states_of(args)]
        is_projected = states[0].shape != states[-1].shape
        if is_plain and not is_projected and _gains_from_blocks(node.name, x):
            from whenwhy.blackbox.graph.recurrence import recur

            outputs, *last = recur(x, states, args["params"], args["bidirectional"])
            return outputs.transpose(0, 1) if args["batch_first"] else outputs, *last
        return node.op(**args | {"hx": states if node.name == "lstm" else states[0]})

    return run


def _gains_from_blocks(name: str, x: Tensor) -> bool:
    steps, cases, _ = x.shape
    is_wide = cases >= _FEWEST_RECURRENT_CASES.get(name, math.inf)
    return is_wide and steps * cases >= _FEWEST_RECURRENT_STEPS and suits_kernels(x)


def scale_shift(input: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return input * scale + shift


def global_pool(input: Tensor, axis: int, kind: str) -> Tensor:
    if input.stride(0) == 1 < input.stride(-1) and axis > 0:
        # Torch is ten times as slow unless the result is laid out like the input.
        return global_pool(input.movedim(0, -1), axis - 1, kind).movedim(-1, 0)
    if kind == "max":
        return input.max(axis).values
    # Unlike that of `mean`, the gradient of `sum` is a view, which costs no memory.
    return input.sum(axis) / input.shape[axis] if kind == "mean" else input.sum(axis)


def reshape(input: Tensor, shape: tuple[int, ...]) -> Tensor:
    return input.reshape(shape)


def permute(input: Tensor, order: list[int]) -> Tensor:
    return torch.permute(input, order)
