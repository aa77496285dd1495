"""The statistics by which TSXplain describes a channel and a point of it."""

import numpy as np
from scipy.signal import find_peaks

BLOCK = 10
FAR = 3

_BINS = 10
# In deviations from the mean. A lower summit is only a peak.
_SPIKE = 2


def channel_statistics(x: np.ndarray) -> dict[str, float]:
    """Of one `(time,)` channel without gaps. A peak stands a deviation above its surroundings."""
    blocks = x[: len(x) - len(x) % min(len(x), BLOCK)].reshape(-1, min(len(x), BLOCK))
    bins = np.digitize(blocks, np.histogram_bin_edges(x, _BINS)[1:-1])
    counts = 1 + (bins[..., None] == np.arange(_BINS)).sum(axis=1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    divergences = np.sum(shares[:-1] * np.log(shares[:-1] / shares[1:]), axis=1)
    return {
        "lumpiness": float(blocks.var(axis=1).var()),
        "level_shift": float(np.abs(np.diff(blocks.mean(axis=1))).max(initial=0)),
        "kl_score": float(divergences.max(initial=0)),
        "peaks": len(_peaks(x)),
        "deviation": float(x.std()),
        "far_share": float(np.mean(np.abs(x - x.mean()) > FAR * x.std())) if np.ptp(x) else 0.0,
    }


def point_kinds(x: np.ndarray, step: int) -> list[str]:
    """What the point is in its channel, the most telling first."""
    kinds = []
    for signed, names in (
        (x, ("highest spike", "maximum", "peak")),
        (-x, ("deepest dip", "minimum", "valley")),
    ):
        peaks = _peaks(signed)
        is_tallest = len(peaks) > 0 and peaks[signed[peaks].argmax()] == step
        is_spike = is_tallest and signed[step] - signed.mean() > _SPIKE * x.std()
        facts = is_spike, np.ptp(x) > 0 and signed[step] == signed.max(), step in peaks
        kinds += [name for name, holds in zip(names, facts, strict=True) if holds]
    return kinds


def _peaks(x: np.ndarray) -> np.ndarray:
    return find_peaks(x, prominence=x.std())[0]
