"""Running torch on a GPU: naming it, full precision, and batches that fit its memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from whenwhy.errors import WhenwhyError, gist

# Beside a forward pass's values come their gradients, a baseline's values and cuDNN's workspace.
_HEADROOM = 8


def usable(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise WhenwhyError(
            f"device={name!r} cannot be used ({gist(error)}). Leave it out to use the CPU."
        ) from error


@contextmanager
def placed(module: nn.Module, name: str | None) -> Iterator[torch.device]:
    """One of our own modules is on the device inside, and on the CPU again afterwards."""
    device = usable(name or "cpu")
    module.to(device)
    try:
        yield device
    finally:
        module.cpu()


@contextmanager
def seeded_on(device: torch.device, seed: int) -> Iterator[None]:
    """Repeatable dropout on a GPU, with the caller's random state left alone."""
    if device.type != "cuda":
        yield
        return
    with torch.random.fork_rng(devices=[device]), torch.cuda.device(device):
        torch.cuda.manual_seed(seed)
        yield


@contextmanager
def full_precision() -> Iterator[None]:
    """By default cuDNN rounds float32 to ten bits, which would drown a small window's effect."""
    convolutions: Any = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    recurrences: Any = torch.backends.cudnn.rnn
    before = convolutions.fp32_precision, recurrences.fp32_precision
    convolutions.fp32_precision = recurrences.fp32_precision = "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision, recurrences.fp32_precision = before


def free_bytes(device: torch.device) -> int:
    """What the driver has free, and what torch has reserved but does not use."""
    spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + spare


def series_that_fit(forward: Callable[[Tensor], Tensor], x: Tensor, room: int) -> int:
    """How many series like those of `x` can go forward and backward in `room` bytes."""
    with _Tally() as tally:
        forward(x)
    return max(1, room * len(x) // (_HEADROOM * max(1, tally.bytes)))


class DispatchMode(TorchDispatchMode):
    """Sees each operation at torch's dispatcher."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports torch's compiler, which takes seconds


class _Tally(DispatchMode):
    """Adds up what each operation allocates, and so leaves torch's own statistics alone."""

    bytes = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        parts = result if isinstance(result, tuple | list) else [result]
        if not func.is_view:
            self.bytes += sum(part.nbytes for part in parts if isinstance(part, Tensor))
        return result
