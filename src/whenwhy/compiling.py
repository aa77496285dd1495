"""Numba kernels, compiled at their first call and kept on disk where that is possible."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, as a decorator with or without options."""
    if function is None:
        return partial(kernel, **options)
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(function, **options)
