"""The logits behind a network's final softmax, log-softmax or sigmoid.

In float32 a probability is 1 from a logit of about 17 on. Its gradient is then zero, and no
change to the series shows in it. Scores that start from the logits keep both.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from whenwhy.blackbox.adapter import Output
from whenwhy.blackbox.devices import DispatchMode

# Beyond it, float32 has no probability left for the loser.
_LARGEST_LEAD = 85.0


def likely_squash(answer: np.ndarray, output: Output) -> str | None:
    """The function in which a network with such answers would end."""
    if output == "probabilities":
        return "sigmoid" if answer.ndim == 1 else "softmax"
    is_negative = output == "logits" and answer.ndim == 2 and answer.max() <= 0
    return "log_softmax" if is_negative and np.exp(answer).sum(axis=1).min() > 0.95 else None


def squashed(logits: Tensor, name: str | None) -> Tensor:
    """What the network itself gives for `(cases, width)` logits."""
    if name is None:
        return logits
    return logits.sigmoid() if name == "sigmoid" else getattr(torch, name)(logits, 1)


def floored(logits: Tensor, name: str | None) -> Tensor:
    """A class that the network rules out with minus infinity gets the least of probabilities."""
    if name != "softmax" or not (is_out := logits.isneginf()).any():
        return logits
    best = logits.detach().reshape(len(logits), -1).amax(1).view(-1, *[1] * (logits.ndim - 1))
    return torch.where(is_out, best - _LARGEST_LEAD, logits)


def watching(name: str, module: nn.Module) -> Any:
    """TorchScript's calls show only at the dispatcher, where watching costs more."""
    return (_AtDispatcher if isinstance(module, torch.jit.ScriptModule) else _InPython)(name)


class _Watch:
    """Keeps the last call of one function, whether by a module, `F`, a method or an operator."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self._last: tuple[Tensor, Tensor] | None = None

    def call(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if args and getattr(func, "__name__", "").partition(".")[0].lstrip("_") == self.name:
            self._last = args[0], result
        return result

    def logits_of(self, answer: Tensor) -> Tensor | None:
        """That call's input, if `answer` is its whole result, reshaped at most."""
        if self._last is None:
            return None
        logits, result = self._last
        is_same = (answer.data_ptr(), answer.numel()) == (result.data_ptr(), result.numel())
        # A result that was written to afterwards, if only for some series, is another answer.
        is_changed = not result.is_inference() and result._version > 0
        return logits if is_same and not is_changed else None


class _InPython(_Watch, TorchFunctionMode):
    __torch_function__ = _Watch.call


class _AtDispatcher(_Watch, DispatchMode):
    __torch_dispatch__ = _Watch.call
