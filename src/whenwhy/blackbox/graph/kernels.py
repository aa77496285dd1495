"""What the Numba kernels that run between torch's own have in common."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np
import torch
from numba.types import CompileResultWAP
from torch import Tensor

from whenwhy import compiling

# For the parts of a kernel, which Python never calls. Their sums keep their order. They allocate
# nothing, so they need not count references, which threads would have to take turns at.
_PART: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cpython_wrapper": True,
    "_nrt": False,
}
# Without OpenMP, Numba ends the process if two threads start parallel kernels at once.
_ONE_AT_A_TIME = threading.Lock()


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """A kernel that runs on as many threads as torch uses."""
    keeps_nan_and_infinity = {"contract", "reassoc", "nsz"}
    compiled = compiling.kernel(function, parallel=True, fastmath=keeps_nan_and_infinity)

    @wraps(function)
    def run(*arguments: Any) -> None:
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        with _ONE_AT_A_TIME:
            compiled(*arguments)
        if torch.get_num_threads() != threads:  # the two can share one OpenMP setting
            torch.set_num_threads(threads)

    return run


def in_shares(function: Callable[..., None]) -> Callable[..., None]:
    """`function(*arguments, share)` as a kernel `(shares, *arguments)` that runs every share.

    The threads reach it through a pointer. Named in their loop, it would be compiled four times.
    """
    compiled = compiling.kernel(function, **_PART)
    pointer = None

    def run(shares: int, *arguments: Any) -> None:
        nonlocal pointer
        if pointer is None:  # every call's types are the first's, or Numba refuses the pointer
            kinds = (*map(numba.typeof, arguments), numba.int64)
            compiled.compile(kinds)
            pointer = CompileResultWAP(compiled.overloads[kinds])
            pointer._numba_type_ = numba.typeof(pointer)  # or each call works it out again
        _each_share(pointer, arguments, shares)

    return run


@kernel
def _each_share(function: Any, arguments: Any, shares: int) -> None:
    held = [arguments]  # Numba cannot hand nested tuples to its threads
    for share in numba.prange(shares):
        function(*held[0], np.int64(share))


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that such a share calls. It may return no array but one that it was given."""
    return numba.njit(function, no_cfunc_wrapper=True, **_PART)


def rows(x: Tensor) -> np.ndarray:
    """`(cases, time, channels)`. It is a view if the channels are adjacent in memory already."""
    return x.detach().transpose(1, 2).contiguous().numpy()
