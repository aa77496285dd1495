"""When a Numba kernel takes over from torch.

Loading a kernel takes tenths of a second, and compiling it, the first time, several seconds. So
torch does the work until it has spent about that long on it in this process. A small job then
pays nothing, and a large one at most twice what it must. Time is estimated, not measured, so that
a program switches at the same point in every run. The two ways differ only in rounding.
"""

from collections import defaultdict
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

_SECONDS_TO_LOAD, _SECONDS_TO_COMPILE = 0.2, 4.0
_MULTIPLICATIONS_A_SECOND = 8e10
# The kernels are measured on these processors only.
_IS_MEASURED = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")

_spent: dict[str, float] = defaultdict(float)


def takes_over(module: str, x: Tensor, work: float) -> bool:
    """Whether the kernels in `module` should do what takes torch as long as `work` multiplications
    in a convolution. A backward pass doubles that."""
    if not (_IS_MEASURED and x.is_cpu and x.dtype == torch.float32):
        return False
    _spent[module] += work * (2 if x.requires_grad else 1) / _MULTIPLICATIONS_A_SECOND
    return _spent[module] > _seconds_to_start(module)


@cache
def _seconds_to_start(module: str) -> float:
    source = Path(__file__).with_name(f"{module}.py")
    indexes = source.with_name("__pycache__").glob(f"{module}.*.nbi")
    is_compiled = any(index.stat().st_mtime > source.stat().st_mtime for index in indexes)
    return _SECONDS_TO_LOAD if is_compiled else _SECONDS_TO_COMPILE
