"""Every common substring of SAX words, with the set of cases that contain it.

A set of cases is a row of 64-bit integers, one bit a case, so that counting is a few instructions.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from whenwhy.compiling import kernel
from whenwhy.shapes.sax import unpack


def as_sets(flags: np.ndarray) -> np.ndarray:
    """Flags along the last axis, as sets."""
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % 64)]
    return np.packbits(np.pad(flags, padding), axis=-1, bitorder="little").view("<u8")


def as_flags(sets: np.ndarray, cases: int) -> np.ndarray:
    return np.unpackbits(sets.view(np.uint8), axis=-1, count=cases, bitorder="little").view(bool)


def sizes(sets: np.ndarray) -> np.ndarray:
    return np.einsum("...i->...", np.bitwise_count(sets), dtype=np.int64)


def common_substrings(
    words: np.ndarray, letters: int, alphabet: int, least: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each length from 1: the substrings found in at least `least` cases, and those cases.

    Substrings are rows of letters. A rare one is never extended, since it could only get rarer.
    """
    positions, distinct = pd.factorize(words.ravel())
    cases = np.repeat(np.arange(len(words)), words.shape[1])
    holders = holders_of(positions, cases, len(distinct), len(words))
    spelled = unpack(distinct, letters, alphabet)
    # Which substring begins at each letter of each distinct word; at first, the empty one.
    begins, substrings = np.zeros(spelled.shape, dtype=np.int64), np.zeros((1, 0), dtype=np.uint8)
    for length in range(letters):
        sets = np.zeros((len(substrings) * alphabet, holders.shape[1]), dtype=np.uint64)
        _extend(begins, spelled, length, alphabet, holders, sets)
        common = np.flatnonzero(sizes(sets) >= least)
        stems, endings = np.divmod(common, alphabet)
        substrings = np.column_stack([substrings[stems], endings.astype(np.uint8)])
        yield substrings, sets[common]
        renumbered = np.full(len(sets) + 1, -1)
        renumbered[common] = np.arange(len(common))
        begins = renumbered[begins[:, :-1]]


@kernel
def holders_of(words: np.ndarray, cases: np.ndarray, n_words: int, n_cases: int) -> np.ndarray:
    """The set of cases of each numbered word, from the word and case of each occurrence."""
    holders = np.zeros((n_words, -(-n_cases // 64)), dtype=np.uint64)
    for index, case in enumerate(cases):
        holders[words[index], case // 64] |= np.uint64(1) << np.uint64(case % 64)
    return holders


@kernel
def _extend(
    begins: np.ndarray,
    spelled: np.ndarray,
    length: int,
    alphabet: int,
    holders: np.ndarray,
    sets: np.ndarray,
) -> None:
    """Add the next letter to each substring in `begins`, and its word's cases to its set."""
    for word in range(len(begins)):
        for place in range(begins.shape[1]):
            if begins[word, place] >= 0:
                longer = begins[word, place] * alphabet + spelled[word, place + length]
                begins[word, place] = longer
                for part in range(holders.shape[1]):
                    sets[longer, part] |= holders[word, part]
