"""A copy of the user's module in evaluation mode, so that nothing can be left on theirs."""

import copy
from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn

from whenwhy.errors import WhenwhyError, gist


def frozen_copy(module: nn.Module) -> nn.Module:
    try:
        # Under `no_grad`, or TorchScript's copied weights would be no leaves.
        with torch.inference_mode(False), torch.no_grad():
            frozen = copy.deepcopy(module, _plain_copies(module))
            for parameter in frozen.parameters():
                parameter.requires_grad_(False)
    except Exception as error:
        raise WhenwhyError(
            f"The model cannot be copied ({gist(error)}). Pass a function that calls it."
        ) from error
    frozen.eval()  # it returns nothing where the user has written their own `train`
    for part in frozen.modules():
        if "_orig_mod" in part._modules:  # `torch.compile` would compile for each batch size
            vars(part)["forward"] = part._orig_mod
    return frozen


def _plain_copies(module: nn.Module) -> dict[int, Any]:
    """A start for `deepcopy`, which is slow on buffers and on each module's many empty tables
    of hooks, and refuses the computed tensors that weight norm leaves."""
    copies: dict[int, Any] = {}
    for part in module.modules():
        for value in (*vars(part).values(), *part._buffers.values()):
            if type(value) in (dict, OrderedDict, set) and not value:
                copies[id(value)] = type(value)()
            elif type(value) is Tensor and not (value.is_leaf and vars(value)):
                copies[id(value)] = value.detach().clone()
    return copies
