"""What one cell of the table runs."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Peer:
    """`run(size)` does the same work as we do, `size` series at a time.

    Attributes:
        prepare: what it does once, which is not timed.
        target: how many times as fast we should be; None where we only call the same library.
        scale: where the peer takes one case at a time, it runs on a few, and is scaled by this.
        times_itself: `run` returns its own seconds, since its set-up should not count.
    """

    name: str
    run: Callable[[int | None], object]
    prepare: Callable[[], object] | None = None
    sizes: tuple[int | None, ...] = (None,)
    target: float | None = 2
    scale: float = 1
    times_itself: bool = False


@dataclass(frozen=True)
class Work:
    """`prepare` is what we do once, such as an explainer's `fit`. It is timed apart."""

    run: Callable[[], object]
    peer: Peer | None = None
    prepare: Callable[[], object] | None = None
