"""SFA words of sliding windows (Schäfer, 2012): letters for their lowest Fourier coefficients.

Each place in a word has letters of its own, so a substring also says where in the word it stands.
"""

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.shapes.sax import FLAT, NOWHERE, bits_per_letter

_WINDOWS_FOR_CUTS = 100_000


@kernel
def fourier_along(values: np.ndarray, bounds: np.ndarray, window: int, count: int) -> np.ndarray:
    """`(steps, count)`: the constant term, then real and imaginary parts by rising frequency.

    Each series is standardised as a whole. A row is NaN where no window fits.
    """
    parts = np.full((len(values), count), np.nan)
    turns = np.exp(-2j * np.pi * np.arange(window) / window)
    for case in range(len(bounds) - 1):
        x, own = values[bounds[case] : bounds[case + 1]], parts[bounds[case] :]
        x = (x - x.mean()) / (x.std() if x.std() >= FLAT else 1.0)
        for frequency in range(count // 2 + 1 if len(x) >= window else 0):
            total, turn = 0j, np.conj(turns[frequency % window])
            for step in range(window):
                total += x[step] * turns[frequency * step % window]
            for start in range(len(x) - window + 1):
                if start:
                    total = (total + x[start + window - 1] - x[start - 1]) * turn
                own[start, max(0, 2 * frequency - 1)] = total.real
                if 0 < 2 * frequency < count:
                    own[start, 2 * frequency] = total.imag
    return parts


def equal_depth_cuts(parts: np.ndarray, alphabet: int) -> np.ndarray:
    """`(count, alphabet - 1)`: the cuts that make each coefficient's letters equally common."""
    rows = np.flatnonzero(~np.isnan(parts[:, 0]))
    if len(rows) > _WINDOWS_FOR_CUTS:
        rows = np.random.default_rng(0).choice(rows, _WINDOWS_FOR_CUTS)
    return np.ascontiguousarray(np.quantile(parts[rows], np.arange(1, alphabet) / alphabet, 0).T)


def sfa_along(values: np.ndarray, bounds: np.ndarray, window: int, cuts: np.ndarray) -> np.ndarray:
    """As `sax_along`. The letter of bin `b` at place `p` is `p * bins + b`."""
    bits = bits_per_letter(len(cuts) * (cuts.shape[1] + 1))
    return _spell(fourier_along(values, bounds, window, len(cuts)), cuts, bits)


@kernel
def _spell(parts: np.ndarray, cuts: np.ndarray, bits: int) -> np.ndarray:
    words = np.zeros(len(parts), dtype=np.int64)
    for step in range(len(parts)):
        for place in range(len(cuts)):
            letter = place * (cuts.shape[1] + 1)
            for cut in range(cuts.shape[1]):
                letter += parts[step, place] + 1e-9 >= cuts[place, cut]
            words[step] += letter << (bits * place)
        if np.isnan(parts[step, 0]):
            words[step] = NOWHERE
    return words
