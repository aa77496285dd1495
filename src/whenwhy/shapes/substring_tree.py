"""The branch-and-bound search of SEQL (Ifrim, 2011), over a tree of substrings grown on demand.

A node owns a run of `suffixes`, the ends of words that begin with its substring. Growing it sorts
that run by the next letter. What is grown once is kept, for later rounds and other classes.
"""

import numpy as np

from whenwhy.compiling import kernel
from whenwhy.errors import WhenwhyError
from whenwhy.shapes.sax import NOWHERE, bits_per_letter
from whenwhy.shapes.substrings import as_flags

# A suffix is one integer: its letters, a 1 that marks their end, and from this bit on its case.
_CASE_BIT = 41
_MOST_CASES = 2 ** (63 - _CASE_BIT)
# The columns of `nodes`. `_CHILDREN` is 0 until the node is grown.
_FIRST, _STOP, _DEPTH, _CHILDREN, _CHILDREN_STOP = range(5)
_FULL = -2


class SubstringTree:
    """Every substring of the `words` along a strip. Node 0 is the empty one."""

    def __init__(self, words: np.ndarray, owners: np.ndarray, letters: int, alphabet: int) -> None:
        self.bits, self.cases = bits_per_letter(alphabet), int(owners[-1]) + 1
        if self.cases > _MOST_CASES:
            raise WhenwhyError(f"SEQL takes at most {_MOST_CASES:,} cases. Train on a sample.")
        is_word = words != NOWHERE
        marked = words[is_word, None] | 1 << self.bits * letters
        suffixes = marked >> self.bits * np.arange(letters)
        suffixes |= owners[is_word, None] << _CASE_BIT
        self.suffixes, self.spare = suffixes.ravel(), np.empty(suffixes.size, dtype=np.int64)
        self.nodes = np.zeros((256, 5), dtype=np.int64)
        self.nodes[0, _STOP] = suffixes.size
        self.sets = np.zeros((len(self.nodes), 4 * -(-self.cases // 32)), dtype=np.uint8)
        self.size = 1

    def letters(self, node: int) -> tuple[int, ...]:
        suffix, mask = int(self.suffixes[self.nodes[node, _FIRST]]), (1 << self.bits) - 1
        return tuple(suffix >> self.bits * i & mask for i in range(self.nodes[node, _DEPTH]))

    def holders(self, nodes: int | np.ndarray) -> np.ndarray:
        """Which cases contain each node's substring."""
        return as_flags(self.sets[nodes], self.cases)

    def pulls_on(self, nodes: np.ndarray, pulls: np.ndarray) -> np.ndarray:
        """Each node's sum of the `pulls` of its cases."""
        return _net_totals(_sums_by_byte(pulls), self.sets, nodes)

    def steepest(self, pulls: np.ndarray, beat: float, skip: np.ndarray) -> int:
        """The node whose cases' `pulls` have the largest absolute sum, if that exceeds `beat`.

        Otherwise `NOWHERE`. The nodes in `skip` cannot win, though their extensions can.
        """
        sums = _sums_by_byte(pulls)
        while True:
            parts = (self.suffixes, self.spare, self.nodes, self.sets, self.bits)
            node, self.size = _search(parts, self.size, sums, beat, skip)
            if node != _FULL:
                return node
            room = ((0, len(self.nodes)), (0, 0))
            self.nodes, self.sets = np.pad(self.nodes, room), np.pad(self.sets, room)


@kernel
def _sums_by_byte(pulls: np.ndarray) -> np.ndarray:
    """For each eight cases and each subset of them: the upward pull, and i times the downward."""
    sums = np.zeros((4 * -(-len(pulls) // 32), 256), dtype=np.complex64)
    for case in range(len(pulls)):
        row, bit = sums[case // 8], 1 << case % 8
        pull = np.complex64(complex(max(pulls[case], 0), max(-pulls[case], 0)))
        for subset in range(bit):
            row[bit + subset] = row[subset] + pull
    return sums


@kernel(inline="always")
def _total(sums: np.ndarray, sets: np.ndarray, node: int) -> np.complex64:
    # Four running sums, since one would wait for each addition to finish.
    a = b = c = d = np.complex64(0)
    for byte in range(0, len(sums), 4):
        a += sums[byte, sets[node, byte]]
        b += sums[byte + 1, sets[node, byte + 1]]
        c += sums[byte + 2, sets[node, byte + 2]]
        d += sums[byte + 3, sets[node, byte + 3]]
    return a + b + c + d


@kernel
def _net_totals(sums: np.ndarray, sets: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    nets = np.empty(len(nodes))
    for index, node in enumerate(nodes):
        total = _total(sums, sets, node)
        nets[index] = total.real - total.imag
    return nets


@kernel
def _search(
    parts: tuple, size: int, sums: np.ndarray, beat: float, skip: np.ndarray
) -> tuple[int, int]:
    """Breadth first, so that of equally steep substrings the shortest wins."""
    _, _, nodes, sets, bits = parts
    queue, limits = np.empty(len(nodes), dtype=np.int64), np.empty(len(nodes))
    queue[0], limits[0] = 0, np.inf
    best, head, tail = NOWHERE, 0, 1
    while head < tail:
        node, limit, head = queue[head], limits[head], head + 1
        if limit <= beat:
            continue
        if not nodes[node, _CHILDREN]:
            if size + (1 << bits) > len(nodes):
                return _FULL, size
            size = _grow(parts, size, node)
        for child in range(nodes[node, _CHILDREN], nodes[node, _CHILDREN_STOP]):
            total = _total(sums, sets, child)
            if abs(total.real - total.imag) > beat and not (skip == child).any():
                best, beat = child, abs(total.real - total.imag)
            # An extension can at best shed all the cases that pull one way.
            queue[tail], limits[tail] = child, max(total.real, total.imag)
            tail += limits[tail] > beat
    return best, size


@kernel
def _grow(parts: tuple, size: int, node: int) -> int:
    suffixes, spare, nodes, sets, bits = parts
    first, depth = nodes[node, _FIRST], nodes[node, _DEPTH]
    run, ended = suffixes[first : nodes[node, _STOP]], 1 << bits
    places, children = np.zeros(ended + 1, dtype=np.int64), np.zeros(ended + 1, dtype=np.int64)
    for index in range(len(run)):
        spare[index] = run[index]
        places[_next_letter(run[index], depth, bits)] += 1
    nodes[node, _CHILDREN], place = size, 0
    for letter in range(ended + 1):
        places[letter], place = place, place + places[letter]
        if letter < ended and place > places[letter]:
            nodes[size, _FIRST], nodes[size, _STOP] = first + places[letter], first + place
            nodes[size, _DEPTH], children[letter], size = depth + 1, size, size + 1
    nodes[node, _CHILDREN_STOP] = size
    for suffix in spare[: len(run)]:
        letter, case = _next_letter(suffix, depth, bits), suffix >> _CASE_BIT
        run[places[letter]] = suffix
        places[letter] += 1
        sets[children[letter], case >> 3] |= 1 << (case & 7)  # ended ones fall to the root
    return size


@kernel
def _next_letter(suffix: int, depth: int, bits: int) -> int:
    """The letter after the first `depth`; one past the alphabet if the word ends there."""
    rest = (suffix & ((1 << _CASE_BIT) - 1)) >> (bits * depth)
    return 1 << bits if rest == 1 else rest & ((1 << bits) - 1)
