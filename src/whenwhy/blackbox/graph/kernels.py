"""What the Numba kernels that run between torch's own have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from whenwhy import compiling


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """A kernel that runs on as many threads as torch uses."""
    keeps_nan_and_infinity = {"contract", "reassoc", "nsz"}
    compiled = compiling.kernel(function, parallel=True, fastmath=keeps_nan_and_infinity)

    @wraps(function)
    def run(*arguments: Any) -> None:
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        compiled(*arguments)
        if torch.get_num_threads() != threads:  # the two can share one OpenMP setting
            torch.set_num_threads(threads)

    return run


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a kernel, which Python never calls. Its sums keep their order."""
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", fastmath={"contract"}, **unwrapped)


def rows(x: Tensor) -> np.ndarray:
    """`(cases, time, channels)`. It is a view if the channels are adjacent in memory already."""
    return x.detach().transpose(1, 2).contiguous().numpy()
