"""Every coalition of segments, from a few passes.

Segments get colours so that no position of the trunk sees two of one colour. One pass for each
way of keeping whole colours then shows every position in every state that it can be in.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from whenwhy.blackbox.game import Game, Read
from whenwhy.blackbox.local.guard import confirmed, split_for
from whenwhy.blackbox.local.split import LocalNetwork, Pool
from whenwhy.blackbox.network import Network, to_numpy
from whenwhy.blackbox.subsets import all_subsets, shapley_weights
from whenwhy.progress import heartbeat

_MOST_COLOURS = 12
_MOST_TABLE_ENTRIES = 2**25
_LOOKUPS_AT_ONCE = 2**22


@dataclass(frozen=True)
class _Groups:
    """One pool's positions, grouped by the players that they see: `sees[group, player]`."""

    pool: Pool
    of_position: np.ndarray
    sees: np.ndarray

    @classmethod
    def of(cls, pool: Pool, ids: np.ndarray) -> "_Groups":
        changes = np.flatnonzero(np.any(ids[:, 1:] != ids[:, :-1], axis=0)) + 1
        columns = ids[:, [0, *changes]]
        first, last = (
            np.searchsorted(changes, e, "right") for e in (pool.reach.first, pool.reach.last)
        )
        spans, of_position = np.unique(first * columns.shape[1] + last, return_inverse=True)
        sees = np.zeros((len(spans), ids.max() + 1), dtype=bool)
        for group, (begin, end) in enumerate(zip(*np.divmod(spans, columns.shape[1]), strict=True)):
            sees[group, columns[:, begin : end + 1]] = True
        return cls(pool, of_position, sees)

    def tabulate(self, terms: Tensor) -> Tensor:
        """From `(n, positions, features)` to `(n, groups, features)`."""
        index = torch.as_tensor(self.of_position, device=terms.device)
        table = terms.new_zeros(len(terms), len(self.sees), terms.shape[2])
        if not self.pool.is_max:
            return table.index_add_(1, index, terms)
        index = index[:, None].expand_as(terms)
        return table.scatter_reduce_(1, index, terms, "amax", include_self=False)


@dataclass(frozen=True)
class Tables:
    game: Game
    ids: np.ndarray
    network: Network
    local: LocalNetwork
    groups: list[_Groups]
    colours: np.ndarray

    @classmethod
    def of(cls, game: Game, ids: np.ndarray, most_passes: int) -> "Tables | None":
        """The tables for segments `ids`, if they take no more than `most_passes`."""
        if (split := split_for(game)) is None:
            return None
        network, local = split
        groups = [_Groups.of(pool, ids) for pool in local.pools]
        most_colours = min(_MOST_COLOURS, int(np.log2(max(1, most_passes - 1))))
        colours = _colour(np.concatenate([part.sees for part in groups]), most_colours)
        if colours is None:
            return None
        entries = sum(len(part.sees) * part.pool.width for part in groups) * 2 ** (
            colours.max() + 1
        )
        return (
            cls(game, ids, network, local, groups, colours)
            if entries <= _MOST_TABLE_ENTRIES
            else None
        )

    @property
    def is_additive(self) -> bool:
        """Whether the score is a plain sum over the groups."""
        score, local = self.game.score, self.local
        is_linear = local.bias is not None and local.logits is local.graph.output
        return is_linear and score.name != "probability" and score.output != "probabilities"

    def shapley_values(self) -> np.ndarray | None:
        """`(cases, players)`, exactly: each group is a small game of its own, and values add up."""
        if not self.is_additive:
            return None
        game, weights = self.game, shapley_weights(self.colours.max() + 1)
        values = np.zeros((len(game), len(self.colours)))
        for job, (case, tables) in enumerate(self._tables()):
            if job == 0 and not self._passes_spot_check(tables):
                return None
            for part, table in zip(self.groups, tables, strict=True):
                by_colour = weights @ (to_numpy(table) @ game.score.weights[case])
                values[case] += (by_colour[self.colours] * part.sees.T).sum(axis=1) / game.draws
        return values

    def play(self, coalitions: np.ndarray, read: Read) -> np.ndarray | None:
        """Readings for `(count, players)` coalitions, each a look-up and the head."""
        readings: list[np.ndarray] = []
        for case, tables in self._tables():
            if not readings and not self._passes_spot_check(tables):
                return None
            readings.append(read(case, self._look_up(tables, coalitions)))
        return np.reshape(readings, (len(self.game), self.game.draws, *readings[0].shape)).mean(
            axis=1
        )

    def _passes_spot_check(self, tables: list[Tensor]) -> bool:
        """On one random coalition, for the first case and its first draw."""
        kept = np.random.default_rng(0).random((1, len(self.colours))) < 0.5
        fill = self.game.fills[0]
        game = replace(self.game[:1], fills=[replace(fill, references=fill.references[:1])])
        claimed = game.read_score(0, self._look_up(tables, kept))
        return confirmed(game, kept[:, self.ids], claimed, game.read_score)

    def _look_up(self, tables: list[Tensor], coalitions: np.ndarray) -> np.ndarray:
        size = max(1, _LOOKUPS_AT_ONCE // sum(table[0].numel() for table in tables))
        outputs = []
        for start in range(0, len(coalitions), size):
            bits = coalitions[start : start + size] * 2.0**self.colours
            pooled = []
            for part, table in zip(self.groups, tables, strict=True):
                passes = torch.as_tensor(bits @ part.sees.T, device=table.device).long()
                pooled.append(part.pool.reduce(table[passes, torch.arange(len(part.sees))], 1))
            outputs.append(to_numpy(self.local.finish(pooled)))
        return np.concatenate(outputs)

    def _tables(self) -> Iterator[tuple[int, list[Tensor]]]:
        """For each case and draw, each pool's `(passes, groups, features)`."""
        game, network = self.game, self.network
        kept = all_subsets(self.colours.max() + 1)
        size = network.batch_size(game.X.shape)
        jobs, together = list(np.ndindex(len(game), game.draws)), max(1, size // len(kept))
        for start in range(0, len(jobs), together):
            batch = jobs[start : start + together]
            parts = []
            for first in range(0, len(kept), size):
                keep = kept[first : first + size][:, self.colours[self.ids]]
                series = [game.fills[case].apply(game.X[case], keep, draw) for case, draw in batch]
                terms = self.local.terms(network.tensor(np.concatenate(series)))
                rows = (part.tabulate(t) for part, t in zip(self.groups, terms, strict=True))
                parts.append([row.unflatten(0, (len(batch), -1)) for row in rows])
                heartbeat()
            tables = [torch.cat(pieces, dim=1) for pieces in zip(*parts, strict=True)]
            yield from ((case, [t[job] for t in tables]) for job, (case, _) in enumerate(batch))


def _colour(sees: np.ndarray, most: int) -> np.ndarray | None:
    """Greedily, in order of first appearance, which is optimal for segments that are intervals."""
    if sees.sum(axis=1).max() > most:
        return None
    colours = np.full(sees.shape[1], -1)
    for player in np.argsort(sees.argmax(axis=0), kind="stable"):
        taken = set(colours[sees[sees[:, player]].any(axis=0)].tolist())
        colours[player] = next(colour for colour in range(len(taken) + 1) if colour not in taken)
    return colours if colours.max() < most else None
