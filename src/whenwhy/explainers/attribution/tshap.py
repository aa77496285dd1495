"""TSHAP."""

from dataclasses import dataclass, replace

import numpy as np

from whenwhy.blackbox.fillers import Fill, Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.windows import Windows, scores_without
from whenwhy.data.series import runs
from whenwhy.errors import check_choice
from whenwhy.explainers.attribution.base import Maps
from whenwhy.explainers.attribution.occlusion import WindowExplainer


@dataclass(eq=False, repr=False, kw_only=True)
class TSHAP(WindowExplainer):
    """Each sliding window's Shapley value in the game of that window against all the rest.

    `details` holds the windows' "starts" and their "window_values". The default stride is a quarter
    of the window, and values in between are interpolated.

    Paper: Le Nguyen, 2025.

    Differences: a step gets the mean of its windows' values, each divided by the width; the authors
    normalise differently. A region begins one step earlier than theirs.

    Args:
        per_channel: slide the window along each channel alone.
        regions: map the regions that like-signed windows agree on, each scored afresh. The map of
            the windows is then `details["window_map"]`.
    """

    name = "tshap"

    per_channel: bool = True
    regions: bool = False

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("regions", self.regions, [True, False])

    def _default_stride(self, length: int, width: int) -> int:
        return max(1, width // 4)

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        length = game.X.shape[-1]
        width, cost = self._width(length), 4 if self.regions else 2
        masks = (
            None
            if self.budget is None
            else (self.spendable(self.budget, game, 1 + cost) - 1) // cost
        )
        windows = self._windows(game, width, masks)
        total = (game.intact - game.emptied)[:, None, None]
        worth = (total - scores_without(game, windows) + _scores_with_only(game, windows)) / 2

        every_start = Windows.sliding(length, width, 1, windows.channels)
        between = np.apply_along_axis(
            lambda row: np.interp(every_start.starts, windows.starts, row), 2, worth
        )
        window_map = every_start.spread(between / width)
        details = {"starts": [windows.starts] * len(game), "window_values": worth}
        if not self.regions:
            return Maps(window_map, details)
        regions = [
            _region_map(case, rows, width) for case, rows in zip(game.each(), between, strict=True)
        ]
        return Maps(np.array(regions), details | {"window_map": window_map})


def _scores_with_only(game: Game, windows: Windows) -> np.ndarray:
    if game.fills[0].from_mask:
        scores = game.play(len(windows), lambda _, rows: windows.covered(rows))
        return scores.reshape(len(game), windows.channels, -1)
    # Keeping only a window is removing it from the baseline, with the series as the filler.
    fills = [Fill("the series", x[None]) for x in game.X]
    swapped = (
        replace(game, X=X, fills=fills, known_outputs=None) for X in game.references.swapaxes(0, 1)
    )
    return np.mean([scores_without(other, windows) for other in swapped], axis=0)


def _region_map(game: Game, worth: np.ndarray, width: int) -> np.ndarray:
    """For one case, from the `(channels, starts)` values of its windows."""
    bar = min(0.05 * np.abs(worth).max(), np.median(np.abs(worth)))
    signs = np.sign(worth) * (np.abs(worth) > bar)
    regions = [(row, *span) for row in range(len(signs)) for span in _regions(signs[row], width)]
    values = np.zeros((len(worth), game.X.shape[-1]))
    if not regions:
        return values

    def masks(_: int, rows: slice) -> np.ndarray:
        """Each region alone, then all but each region."""
        keep = np.zeros((rows.stop - rows.start, *values.shape), dtype=bool)
        for mask, number in zip(keep, range(rows.start, rows.stop), strict=True):
            row, start, stop = regions[number % len(regions)]
            mask[row, start:stop] = True
            mask ^= number >= len(regions)
        return keep

    alone, without = np.split(game.play(2 * len(regions), masks)[0], 2)
    shares = (game.intact - game.emptied + alone - without) / 2
    for (row, start, stop), share in zip(regions, shares, strict=True):
        values[row, start:stop] = share / (stop - start)
    return values


def _regions(signs: np.ndarray, width: int) -> list[tuple[int, int]]:
    """A run of windows begins when their end meets the evidence, and ends when their start leaves
    it. Beside a run of the other sign, the two meet in the middle of a window."""
    found = []
    for sign in (1, -1):
        for first, stop in runs(signs == sign):
            start = 0 if first == 0 else first + (width // 2 if signs[first - 1] else width - 1)
            end = stop + (width - 1 if stop == len(signs) else width // 2 if signs[stop] else 0)
            if start < end:
                found.append((start, end))
    return found
