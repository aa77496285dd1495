"""Searching for a small tree over columns of counts.

A tree is grown too large, pruned to the best subtree that is allowed, and then improved by
choosing each split again with the rest held fixed (Carreira-Perpiñán and Tavallali, 2018).
"""

from dataclasses import dataclass, replace

import numpy as np

from whenwhy.compiling import kernel

# A leaf must remove this share of the loss of having no rules at all.
_LEAF_COST = 0.006
_RUNNERS_UP = 12
_PASSES = 2
# The share of its gain that a column with the full handicap forfeits.
_FORFEIT = 0.01


@dataclass(frozen=True)
class Node:
    """A leaf, or a split that sends a series to `yes` if its count in `column` is `least` or more.

    Attributes:
        mean: the mean target of the series that reach it: class shares, or one value.
    """

    mean: np.ndarray
    column: int = -1
    least: int = 0
    yes: "Node | None" = None
    no: "Node | None" = None

    @property
    def n_leaves(self) -> int:
        return self.yes.n_leaves + self.no.n_leaves if self.yes and self.no else 1

    def columns(self) -> list[int]:
        return (
            [self.column, *self.yes.columns(), *self.no.columns()] if self.yes and self.no else []
        )

    def renumbered(self, position: dict[int, int]) -> "Node":
        if not (self.yes and self.no):
            return self
        yes, no = self.yes.renumbered(position), self.no.renumbered(position)
        return Node(self.mean, position[self.column], self.least, yes, no)


class TreeSearch:
    """Trees over `counts`, `(series, columns)`, for classes (integers) or values (floats).

    Args:
        handicap: from 0 to 1 for each column, so that the simpler of two close ones wins.
        is_real: every leaf must hold one of these series, or it would describe only made-up ones.

    Attributes:
        promising: the columns that came near to winning some split.
    """

    def __init__(
        self,
        counts: np.ndarray,
        handicap: np.ndarray,
        targets: np.ndarray,
        is_real: np.ndarray,
        most_leaves: int,
    ) -> None:
        self.counts, self.handicap = counts, handicap
        self.is_real, self.most_leaves = is_real, most_leaves
        self.promising: set[int] = set()
        self._everyone = np.arange(len(targets))
        self._is_numeric = targets.dtype.kind == "f"
        # Both tasks are least squares: series i has `amounts[i]` in `slots[i]`, and 0 elsewhere.
        self._slots = np.zeros(len(targets), np.int64) if self._is_numeric else targets
        self._amounts = targets if self._is_numeric else np.ones(len(targets))
        self._width = int(self._slots.max()) + 1
        # A column has a bin for each count from 0 to its highest. All lie end to end.
        self._n_bins = counts.max(axis=0).astype(np.intp) + 1
        self._first_bin = np.cumsum(self._n_bins) - self._n_bins
        self.stump = self._leaf(self._everyone)
        self._leaf_cost = _LEAF_COST * self._losses(self.stump, self._everyone).sum() + 1e-9

    def improved(self, tree: Node) -> Node:
        """The best of `tree`, `tree` grown on, and a new tree."""
        if not self.counts.size:
            return tree
        trees = [tree]
        for start in [tree, self.stump] if tree.yes else [tree]:
            grown = self._pruned(self._grown(start, self._everyone))
            for _ in range(_PASSES):
                grown = self._rechosen(grown, self._everyone)
            trees.append(self._pruned(grown))
        return min(trees, key=self._cost)

    def _cost(self, tree: Node) -> float:
        loss = self._losses(tree, self._everyone).sum()
        return float(loss + self._leaf_cost * (tree.n_leaves + self.handicap[tree.columns()].sum()))

    def _leaf(self, rows: np.ndarray) -> Node:
        totals = np.bincount(self._slots[rows], self._amounts[rows], self._width)
        return Node(totals / max(1, len(rows)))

    def _goes_yes(self, node: Node, rows: np.ndarray) -> np.ndarray:
        return self.counts[rows, node.column] >= node.least

    def _losses(self, node: Node, rows: np.ndarray) -> np.ndarray:
        """Squared errors; for classes, their blend with plain mistakes, which alone is too flat."""
        if node.yes and node.no:
            goes, losses = self._goes_yes(node, rows), np.empty(len(rows))
            losses[goes] = self._losses(node.yes, rows[goes])
            losses[~goes] = self._losses(node.no, rows[~goes])
            return losses
        slots, amounts = self._slots[rows], self._amounts[rows]
        squared = amounts**2 - 2 * amounts * node.mean[slots] + node.mean @ node.mean
        return squared if self._is_numeric else (squared + (slots != node.mean.argmax())) / 2

    def _grown(self, node: Node, rows: np.ndarray, depth: int = 0) -> Node:
        """Every leaf split greedily, for as long as a split might survive pruning."""
        if not node.yes:
            is_full = depth >= self.most_leaves - 1 or self.is_real[rows].sum() < 2
            if is_full or self._losses(node, rows).sum() <= self._leaf_cost:
                return node
            gain, column, least = self._best(self._errors_removed(rows))
            if gain <= self._leaf_cost / 2:
                return node
            node = replace(node, column=column, least=least)
        goes = self._goes_yes(node, rows)
        yes, no = (
            self._grown(child or self._leaf(part), part, depth + 1)
            for child, part in ((node.yes, rows[goes]), (node.no, rows[~goes]))
        )
        return replace(node, yes=yes, no=no)

    def _pruned(self, tree: Node) -> Node:
        subtrees = self._subtrees(tree, self._everyone)
        return subtrees[min(subtrees, key=lambda n: subtrees[n][0] + n * self._leaf_cost)][1]

    def _subtrees(self, node: Node, rows: np.ndarray) -> dict[int, tuple[float, Node]]:
        """For each number of leaves, the least loss and the subtree that has it."""
        leaf = self._leaf(rows)
        best = {1: (float(self._losses(leaf, rows).sum()), leaf)}
        if node.yes and node.no:
            goes = self._goes_yes(node, rows)
            if not (real_goes := goes[self.is_real[rows]]).any() or real_goes.all():
                return self._subtrees(node.yes if real_goes.any() else node.no, rows)
            under_no = self._subtrees(node.no, rows[~goes])
            for i, (yes_loss, yes) in self._subtrees(node.yes, rows[goes]).items():
                for j, (no_loss, no) in under_no.items():
                    loss = yes_loss + no_loss
                    if i + j <= self.most_leaves and loss < best.get(i + j, (np.inf,))[0]:
                        best[i + j] = (loss, Node(leaf.mean, node.column, node.least, yes, no))
        return best

    def _rechosen(self, node: Node, rows: np.ndarray) -> Node:
        """From the top down, the split that best serves the two subtrees as they stand."""
        if not (node.yes and node.no and len(rows)):
            return self._leaf(rows)
        saving = self._losses(node.no, rows) - self._losses(node.yes, rows)
        _, column, least = self._best(np.abs(2 * self._below(rows, saving)[0] - saving.sum()))
        yes, no = node.yes, node.no
        node = replace(node, column=column, least=least)
        goes = self._goes_yes(node, rows)
        if saving[goes].sum() < saving[~goes].sum():
            yes, no = no, yes
        yes, no = self._rechosen(yes, rows[goes]), self._rechosen(no, rows[~goes])
        return replace(node, yes=yes, no=no)

    def _errors_removed(self, rows: np.ndarray) -> np.ndarray:
        """For each bin, the squared error that a split just below it removes."""
        slots, amounts = np.unique_inverse(self._slots[rows]).inverse_indices, self._amounts[rows]
        totals = self._below(rows, amounts, slots)
        sizes = self._below(rows, np.ones(len(rows)))[0] if self._is_numeric else totals.sum(axis=0)
        excess = totals - np.outer(np.bincount(slots, amounts) / len(rows), sizes)
        return len(rows) * (excess**2).sum(axis=0) / np.maximum(sizes * (len(rows) - sizes), 1)

    def _below(
        self, rows: np.ndarray, amounts: np.ndarray, slots: np.ndarray | None = None
    ) -> np.ndarray:
        """`(slots, bins)`: the total amount of the series whose count is below the bin's."""
        slots = np.zeros(len(rows), np.intp) if slots is None else slots
        totals = np.zeros((slots.max() + 1, self._n_bins.sum()))
        _tally(self.counts, self._first_bin.astype(np.uint32), rows, slots, amounts, totals)
        below = totals.cumsum(axis=1) - totals
        return below - np.repeat(below[:, self._first_bin], self._n_bins, axis=1)

    def _best(self, gains: np.ndarray) -> tuple[float, int, int]:
        """The gain, column and least count of the best split, from each bin's gain."""
        gains[self._first_bin] = -1
        by_column = np.maximum.reduceat(gains, self._first_bin) * (1 - _FORFEIT * self.handicap)
        best, *runners_up = np.argsort(-by_column, kind="stable")[:_RUNNERS_UP].tolist()
        self.promising.update([best, *runners_up])
        own = gains[self._first_bin[best] :][: self._n_bins[best]]
        return float(by_column[best]), best, int(own.argmax())


@kernel
def _tally(
    counts: np.ndarray,
    first_bin: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    amounts: np.ndarray,
    totals: np.ndarray,
) -> None:
    # Columns innermost: successive sums then go to different bins, and none waits for the last.
    for i in range(len(rows)):
        bins, found, amount = totals[slots[i]], counts[rows[i]], amounts[i]
        for column in range(len(first_bin)):
            bins[first_bin[column] + found[column]] += amount
