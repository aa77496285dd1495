"""SAX words of sliding windows (Lin, 2003), as integers that keep their positions.

A word is packed `bits_per_letter` bits to a letter, with its first letter lowest.
"""

from collections.abc import Iterable, Sequence
from statistics import NormalDist

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.errors import WhenwhyError

# Scaling a window flatter than this, in units of the data, would only magnify its noise.
FLAT = 0.01
NOWHERE = -1


def bits_per_letter(alphabet: int) -> int:
    return (alphabet - 1).bit_length()


def gaussian_cuts(alphabet: int) -> np.ndarray:
    """The cuts between letters that are equally likely for standard normal values."""
    return np.array([NormalDist().inv_cdf(i / alphabet) for i in range(1, alphabet)])


def block_means(values: np.ndarray, block: int) -> np.ndarray:
    """The mean of each `block` steps (PAA; Keogh, 2001). Steps left over are dropped."""
    segments = values.shape[-1] // block
    blocks = values[..., : segments * block].reshape(*values.shape[:-1], segments, block)
    return blocks.mean(axis=-1, dtype=np.float64)


def sax_words(
    X: np.ndarray, window: int, letters: int, alphabet: int, unit: float = 1.0
) -> np.ndarray:
    """The word of the window at each start: `(cases, time)` in, `(cases, starts)` out.

    Args:
        unit: the data's usual deviation, which stands in for that of a flat window.
    """
    bounds = np.arange(len(X) + 1) * X.shape[1]
    words = sax_along(X.astype(float).ravel() / unit, bounds, window, letters, alphabet)
    return np.ascontiguousarray(words.reshape(X.shape)[:, : max(0, X.shape[1] - window + 1)])


def sax_along(
    values: np.ndarray, bounds: np.ndarray, window: int, letters: int, alphabet: int
) -> np.ndarray:
    """The word that begins at each step of a strip's channel; `NOWHERE` if no window fits there."""
    bits = bits_per_letter(alphabet)
    if not 0 < letters * bits < 64:
        raise WhenwhyError(
            f"Words of {letters} letters from an alphabet of {alphabet} cannot be packed. "
            "Use at least two different letters, and shorter words."
        )
    cuts, words = gaussian_cuts(alphabet), np.full(len(values), NOWHERE)
    borders = np.arange(letters + 1) * window / letters  # a step on one is shared by its overlap
    _spell(values, bounds, window, borders, cuts, bits, words)
    return words


@kernel(error_model="numpy")
def _spell(
    values: np.ndarray,
    bounds: np.ndarray,
    window: int,
    borders: np.ndarray,
    cuts: np.ndarray,
    bits: int,
    words: np.ndarray,
) -> None:
    letters = len(borders) - 1
    for case in range(len(bounds) - 1):
        x, own = values[bounds[case] : bounds[case + 1]], words[bounds[case] :]
        starts = max(0, len(x) - window + 1)
        totals, squares = np.zeros(len(x) + 2), np.zeros(len(x) + 1)
        means, scales, levels = np.zeros(starts), np.zeros(starts), np.zeros(starts)
        for step in range(len(x)):
            # From the first value, since sums of squares lose the detail of data far from zero.
            totals[step + 1] = totals[step] + (x[step] - x[0])
            squares[step + 1] = squares[step] + (x[step] - x[0]) ** 2
        for start in range(starts):
            means[start] = (totals[start + window] - totals[start]) / window
            variance = (squares[start + window] - squares[start]) / window - means[start] ** 2
            scales[start] = np.sqrt(variance) if variance >= FLAT**2 else 1.0
            own[start] = 0
        for letter in range(letters):
            low, high = totals[int(borders[letter]) :], totals[int(borders[letter + 1]) :]
            low_part, high_part = borders[letter] % 1, borders[letter + 1] % 1
            for start in range(starts):
                area = high[start] + high_part * (high[start + 1] - high[start])
                area -= low[start] + low_part * (low[start + 1] - low[start])
                # A value on a cut takes the higher letter, whichever way it was rounded.
                levels[start] = (area * (letters / window) - means[start]) / scales[start] + 1e-9
            for cut in cuts:
                for start in range(starts):
                    own[start] += np.int64(levels[start] >= cut) << (bits * letter)


@kernel
def without_repeats(words: np.ndarray, bounds: np.ndarray, bits: int, slack: int) -> np.ndarray:
    """Numerosity reduction: `NOWHERE` for each word that is like the last one kept.

    Alike words differ by at most `slack` in each letter: 0 for equal words, 1 for a MINDIST of 0.
    """
    kept, mask = np.full(len(words), NOWHERE), (1 << bits) - 1
    for case in range(len(bounds) - 1):
        last = NOWHERE
        for step in range(bounds[case], bounds[case + 1]):
            new, old = words[step], last
            while min(new, old) >= 0 and new != old and abs((new & mask) - (old & mask)) <= slack:
                new, old = new >> bits, old >> bits
            if new != old:
                kept[step] = last = words[step]
    return kept


def as_text(letters: Iterable[int]) -> str:
    return "".join(chr(ord("a") + letter) for letter in letters)


def unpack(words: np.ndarray, letters: int, alphabet: int) -> np.ndarray:
    """Each word's letters, counted from 0, along a new last axis."""
    bits = bits_per_letter(alphabet)
    return (words[..., None] >> (bits * np.arange(letters))) & ((1 << bits) - 1)


def find_pattern(
    words: np.ndarray, pattern: Sequence[int], window: int, letters: int, alphabet: int
) -> np.ndarray:
    """The step at which `pattern` begins in each case's first word that has it, or `NOWHERE`."""
    if not words.size:
        return np.full(len(words), NOWHERE)
    bits, offsets = bits_per_letter(alphabet), letters - len(pattern) + 1
    code = sum(int(letter) << (bits * place) for place, letter in enumerate(pattern))
    parts = (words[..., None] >> (bits * np.arange(offsets))) & ((1 << bits * len(pattern)) - 1)
    is_match = (parts == code).reshape(len(words), -1)
    start, offset = np.divmod(is_match.argmax(axis=1), offsets)
    return np.where(is_match.any(axis=1), start + offset * window // letters, NOWHERE)
