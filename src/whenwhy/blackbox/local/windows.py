"""Replacing every sliding window, in a number of passes that does not depend on length."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from whenwhy.blackbox.game import Game, Read
from whenwhy.blackbox.local.guard import confirmed, split_for
from whenwhy.blackbox.local.resuming import scores_by_resuming
from whenwhy.blackbox.local.split import LocalNetwork, Pool
from whenwhy.blackbox.network import Network, to_numpy
from whenwhy.blackbox.windows import Windows
from whenwhy.progress import heartbeat


@dataclass(frozen=True)
class Touched:
    """For each window, the positions `first` up to `stop` of one pool that can see it."""

    pool: Pool
    first: np.ndarray
    stop: np.ndarray

    @classmethod
    def by(cls, windows: Windows, pool: Pool) -> "Touched":
        first = np.searchsorted(pool.reach.last, windows.starts)
        stop = np.searchsorted(pool.reach.first, windows.starts + windows.width)
        return cls(pool, first, np.maximum(first, stop))

    @property
    def spacing(self) -> int:
        """Windows this many apart in the sequence share no position."""
        next_clear = np.searchsorted(self.first, self.stop)
        return int(np.max(next_clear - np.arange(len(self.first)), initial=1))

    def pooled(
        self, clean: Tensor, changed: Tensor, chosen: np.ndarray, later: Tensor | None = None
    ) -> Tensor:
        """`(cases, passes, windows, features)`: the pool's value had each window been alone.

        `clean` is `(cases, positions, features)`; `changed` has an axis for the passes too, and
        `chosen` names the windows of each pass. `later` takes the place of `clean` after each one.
        """
        first, stop = (
            torch.as_tensor(e[chosen], device=clean.device) for e in (self.first, self.stop)
        )
        passes = torch.arange(len(chosen), device=clean.device)[:, None]
        if not self.pool.is_max:
            totals = _running_sums(changed - clean[:, None])
            change = totals[:, passes, stop] - totals[:, passes, first]
            if later is not None:
                totals = _running_sums(later - clean)
                change += totals[:, -1:, None] - totals[:, stop]
            return clean.sum(dim=1)[:, None, None] + change.to(clean)
        widest = max(1, int((self.stop - self.first).max()))
        positions = first[..., None] + torch.arange(widest, device=clean.device)
        is_inside = (positions < stop[..., None])[..., None]
        passes, positions = passes[..., None], positions.clamp(max=clean.shape[1] - 1)
        inside = changed[:, passes, positions].where(is_inside, -torch.inf).amax(dim=3)
        before = F.pad(clean.cummax(dim=1).values, (0, 0, 1, 0), value=-torch.inf)
        later = clean if later is None else later
        after = F.pad(later.flip(1).cummax(dim=1).values.flip(1), (0, 0, 0, 1), value=-torch.inf)
        return inside.maximum(before[:, first]).maximum(after[:, stop])


def _running_sums(terms: Tensor) -> Tensor:
    """In double precision, since a window's share is a difference of two long sums."""
    return F.pad(terms, (0, 0, 1, 0)).cumsum(-2, dtype=torch.float64)


def quick_scores(game: Game, windows: Windows, read: Read) -> np.ndarray | None:
    """`(cases, channels * windows)` readings, with each window replaced."""
    for way in (scores_in_shared_passes, scores_by_resuming):
        if (scores := way(game, windows, read)) is not None:
            extremes = np.array([scores[0].argmin(), scores[0].argmax()])
            if confirmed(game, ~windows.covered(extremes), scores[0, extremes], read):
                return scores
    return None


def scores_in_shared_passes(game: Game, windows: Windows, read: Read) -> np.ndarray | None:
    if (split := split_for(game)) is None:
        return None
    touched = [Touched.by(windows, pool) for pool in split[1].pools]
    count, spacing = len(windows.starts), max(part.spacing for part in touched)
    # The pass with nothing replaced, and the spot check, must be paid for too.
    if windows.channels * (count - spacing) <= 3:
        return None
    scores = np.zeros((len(game), len(windows)))
    with torch.no_grad():
        for case, channel, chosen, outputs in _passes(game, windows, touched, spacing, *split):
            is_real = chosen < count
            scores[case, channel * count + chosen[is_real]] += (
                read(case, outputs[is_real]) / game.draws
            )
    return scores


def _passes(
    game: Game,
    windows: Windows,
    touched: list[Touched],
    spacing: int,
    network: Network,
    local: LocalNetwork,
) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
    """Case, channel, `(passes, windows)` numbers and their outputs. Pass `p` replaces windows `p`,
    `p + spacing` and so on; numbers past the last window only fill out the array."""
    size, count = network.batch_size(game.X.shape), len(windows.starts)
    plan = np.arange(spacing)[:, None] + np.arange(0, count, spacing)
    portions = np.array_split(plan, max(1, round(spacing / size)))
    together = max(1, size // spacing)
    for start in range(0, len(game), size):
        block = game[start : start + size]
        X, references = network.tensor(block.X), network.tensor(block.references)
        clean = local.terms(X)
        for chosen in portions:
            replaced = torch.as_tensor(_covered(windows, chosen), device=X.device)[:, None]
            numbers = np.minimum(chosen, count - 1)
            for channel, draw, first in np.ndindex(
                windows.channels, game.draws, -(-len(X) // together)
            ):
                cases = slice(first * together, (first + 1) * together)
                rows = (torch.arange(windows.channels, device=X.device) == channel)[:, None]
                series = torch.where(replaced & rows, references[cases, draw, None], X[cases, None])
                changed = local.terms(series.flatten(0, 1))
                pooled = [
                    part.pooled(before[cases], after.unflatten(0, series.shape[:2]), numbers)
                    for part, before, after in zip(touched, clean, changed, strict=True)
                ]
                heartbeat()
                for case, outputs in enumerate(to_numpy(local.finish(pooled)), start + cases.start):
                    yield case, channel, chosen, outputs


def _covered(windows: Windows, chosen: np.ndarray) -> np.ndarray:
    """`(passes, time)` masks, true inside any of the pass's windows."""
    passes, slots = np.nonzero(chosen < len(windows.starts))
    starts = windows.starts[chosen[passes, slots]]
    edges = np.zeros((len(chosen), windows.length + 1), dtype=np.int32)
    edges[passes, starts] += 1
    edges[passes, starts + windows.width] -= 1
    return edges.cumsum(axis=1)[:, :-1] > 0
