"""Finding the stretches of time in which a map's relevance gathers."""

from dataclasses import dataclass

import numpy as np

_SEARCHED = 3
# A stretch stands out if it holds this many times the evidence that its length would suggest.
DENSER = 1.5


@dataclass(frozen=True)
class Stretch:
    """Steps `start` up to, but not including, `stop`, which hold `share` of the evidence."""

    start: int
    stop: int
    share: float

    @property
    def steps(self) -> slice:
        return slice(self.start, self.stop)


def strongest_stretches(relevance: np.ndarray, most: int = 1) -> list[Stretch]:
    """Stretches of a `(time,)` map whose positive relevance stands out, strongest first.

    Each is the run with the largest sum above a bar. The bar starts at the mean and rises until
    the run takes no more than a third of the series, so that it still says when.
    """
    evidence = np.maximum(relevance, 0).astype(np.float64)
    total = evidence.sum()
    remaining = relevance.astype(np.float64)
    found: list[Stretch] = []
    while len(found) < max(most, _SEARCHED) and remaining.max() > evidence.mean() * (1 + 1e-6):
        for bar in np.linspace(evidence.mean(), remaining.max(), 20, endpoint=False):
            start, stop = _largest_sum(remaining - bar)
            if 3 * (stop - start) <= len(relevance):
                break
        found.append(Stretch(start, stop, min(1.0, evidence[start:stop].sum() / total)))
        remaining[start:stop] = -2 * total
    length = len(relevance)
    standing_out = [s for s in found if s.share >= DENSER * (s.stop - s.start) / length]
    return sorted(standing_out, key=lambda stretch: -stretch.share)[:most]


def _largest_sum(values: np.ndarray) -> tuple[int, int]:
    totals = np.concatenate([[0], np.cumsum(values)])
    stop = int(np.argmax(totals - np.minimum.accumulate(totals)))
    return int(np.argmin(totals[:stop])), stop
