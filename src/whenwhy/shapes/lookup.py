"""Finding many substrings at once in the words along a strip."""

from collections.abc import Sequence

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.shapes.sax import NOWHERE, bits_per_letter


class Lookup:
    """A trie of substrings. Node 0 is the root, and also stands for "no such child"."""

    def __init__(self, substrings: Sequence[Sequence[int]], letters: int, alphabet: int) -> None:
        children = np.zeros((1 + sum(map(len, substrings)), alphabet), dtype=np.int32)
        ends, nodes = np.full(len(children), NOWHERE), 1
        for number, substring in enumerate(substrings):
            node = 0
            for letter in substring:
                if not children[node, letter]:
                    children[node, letter], nodes = nodes, nodes + 1
                node = children[node, letter]
            ends[node] = number
        self.trie = (children, ends, letters, bits_per_letter(alphabet))
        self.count = len(substrings)

    def contained(self, words: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """`(cases, substrings)`: whether some word of the case has the substring."""
        found = np.zeros((len(bounds) - 1, self.count), dtype=bool)
        _mark(words, bounds, self.trie, found)
        return found

    def painted(
        self, words: np.ndarray, bounds: np.ndarray, window: int, amounts: np.ndarray
    ) -> np.ndarray:
        """Each `(case, substring)` amount, spread evenly over all steps that its matches cover."""
        canvas = np.zeros(len(words))
        _paint(words, bounds, self.trie, window, amounts, canvas)
        return canvas


@kernel(inline="always")
def _hits(word: int, trie: tuple, hits: np.ndarray) -> int:
    """Write a row of substring, first letter and end for each match in a word; count them."""
    children, ends, letters, bits = trie
    count = 0
    for first in range(letters):
        node = 0
        for place in range(first, letters):
            node = children[node, (word >> (bits * place)) & ((1 << bits) - 1)]
            if not node:
                break
            hits[count, 0], hits[count, 1], hits[count, 2] = ends[node], first, place + 1
            count += ends[node] != NOWHERE
    return count


@kernel
def _mark(words: np.ndarray, bounds: np.ndarray, trie: tuple, found: np.ndarray) -> None:
    hits = np.zeros((trie[2] ** 2, 3), dtype=np.int64)
    for case in range(len(found)):
        last = NOWHERE
        for word in words[bounds[case] : bounds[case + 1]]:
            if word != last and word != NOWHERE:
                for hit in range(_hits(word, trie, hits)):
                    found[case, hits[hit, 0]] = True
            last = word


@kernel
def _paint(
    words: np.ndarray,
    bounds: np.ndarray,
    trie: tuple,
    window: int,
    amounts: np.ndarray,
    canvas: np.ndarray,
) -> None:
    letters = trie[2]
    hits = np.zeros((letters**2, 3), dtype=np.int64)
    for case in range(len(amounts)):
        steps, own = bounds[case + 1] - bounds[case], canvas[bounds[case] :]
        # Where each substring's matches begin, the furthest step that one of them reaches.
        reach = np.zeros((amounts.shape[1], steps), dtype=np.int32)
        for start in range(steps - window + 1):
            for hit in range(_hits(words[bounds[case] + start], trie, hits)):
                low, high = hits[hit, 1] * window // letters, -(-hits[hit, 2] * window // letters)
                place = hits[hit, 0], start + low
                reach[place] = max(reach[place], start + high)
        for substring in np.flatnonzero(amounts[case]):
            covered, furthest = np.zeros(steps), 0
            for step in range(steps):
                furthest = max(furthest, reach[substring, step])
                covered[step] = step < furthest
            own[:steps] += amounts[case, substring] / covered.sum() * covered
