"""Which cells an edit touches. Masks are `(candidates, channels, time)`."""

from functools import lru_cache

import numpy as np

from whenwhy.blackbox.windows import Windows
from whenwhy.data.series import runs

# A stretch is split only by a gap that a reader would notice.
_SHORTEST_GAP, _LEAST_GAP_SHARE = 3, 1 / 10


def size(masks: np.ndarray) -> np.ndarray:
    """In steps. Two thirds of a step is for touching it at all, the rest for its channels."""
    return (2 * masks.any(axis=-2).sum(axis=-1) + masks.sum(axis=(-2, -1)) / masks.shape[-2]) / 3


def count_stretches(masks: np.ndarray) -> np.ndarray:
    steps = np.any(masks, axis=-2)
    return steps[..., 0] + (steps[..., 1:] > steps[..., :-1]).sum(axis=-1)


def windows(room: float, groups: np.ndarray, length: int) -> np.ndarray:
    """Masks of about the size `room`, sliding along each of `(groups, channels)`."""
    widths = np.clip(np.round(room / size(groups[..., None])), 1, length).astype(int).tolist()
    pairs = zip(widths, groups[..., None], strict=True)
    return np.concatenate([_sliding(width, length) & group for width, group in pairs])


@lru_cache(maxsize=32)
def _sliding(width: int, length: int) -> np.ndarray:
    return Windows.sliding(length, width, max(1, width // 3), channels=1).covered(slice(None))


def cuts(mask: np.ndarray, cut: int) -> np.ndarray:
    """The mask without one stretch, without `cut` steps of it, or without one channel's run."""
    pieces: list[tuple[int | slice, slice]] = []
    for start, stop in runs(np.any(mask, axis=0)):
        starts = [start, stop - cut] if cut < stop - start else []
        if cut >= max(_SHORTEST_GAP, _LEAST_GAP_SHARE * (stop - start)):
            starts += range(start + cut, stop - cut - 1, cut // 2)
        spans = [slice(start, stop), *(slice(at, at + cut) for at in starts)]
        pieces += [(slice(None), span) for span in spans]
    if mask.any(axis=1).sum() > 1:
        pieces += [(channel, slice(*run)) for channel, row in enumerate(mask) for run in runs(row)]
    masks = np.repeat(mask[None], len(pieces), axis=0)
    for smaller, piece in zip(masks, pieces, strict=True):
        smaller[piece] = False
    return masks[masks.any(axis=(1, 2))]
