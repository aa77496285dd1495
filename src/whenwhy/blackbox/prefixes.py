"""The model's outputs on a series as it stood at each earlier step."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np

from whenwhy.blackbox.game import Game, ask_in_batches
from whenwhy.errors import WhenwhyError

_CELLS_AT_ONCE = 2**21
_STEPS_CHECKED = 4


class Prefixes:
    """A model that takes any length is given the steps so far. For one that does not, the
    baseline stands in for the steps still to come. So it does for a network that pools over the
    whole series, where the first few steps would otherwise count for everything."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.are_cut = not _pools_over_time(game) and _takes_one_step(game)
        self._future = game.references.mean(axis=1)

    def seen(self) -> np.ndarray:
        """`(cases, 1, time, width)`, for the series as they are."""
        return self._outputs(self.game.X[:, None])

    def for_each_channel(
        self, endings_for: Callable[[int], np.ndarray], draws: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """`seen()`, and the `(cases, draws, time, width)` outputs where only the latest step takes
        its values from the channel's `(cases, draws, channels, time)` endings."""
        X = self.game.X
        together = max(1, _CELLS_AT_ONCE // (draws * X.size))
        for first in range(0, X.shape[1], together):
            endings = [endings_for(channel) for channel in range(X.shape[1])[first:][:together]]
            outputs = self._outputs(np.concatenate([X[:, None], *endings], axis=1, dtype=X.dtype))
            for changed in np.split(outputs[:, 1:], len(endings), axis=1):
                yield outputs[:, :1], changed

    def with_each_channel_from(self, draws: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As `for_each_channel`, where that channel alone takes its value from the draws."""
        X, rows = self.game.X[:, None], np.arange(draws.shape[2])[:, None]
        return self.for_each_channel(lambda row: np.where(rows == row, draws, X), draws.shape[1])

    def _outputs(self, endings: np.ndarray) -> np.ndarray:
        outputs = None if self.game.box.network is None else self._quickly(endings)
        return self._plainly(endings, range(endings.shape[-1])) if outputs is None else outputs

    def _quickly(self, endings: np.ndarray) -> np.ndarray | None:
        from whenwhy.blackbox.local.guard import is_close
        from whenwhy.blackbox.local.prefixes import by_carrying_memory, in_shared_passes

        if self.are_cut:
            outputs = by_carrying_memory(self.game, endings)
        else:
            outputs = in_shared_passes(self.game, endings, self._future)
        if outputs is None:
            return None
        steps = np.unique(
            np.geomspace(1, endings.shape[-1], _STEPS_CHECKED).round().astype(int) - 1
        )
        plain = self._plainly(endings[:1, -1:], steps)
        return outputs if is_close(outputs[:1, -1:, steps], plain, self.game) else None

    def _plainly(self, endings: np.ndarray, steps: range | np.ndarray) -> np.ndarray:
        def variants(step: int, case: int) -> np.ndarray:
            x = self.game.X[case, :, : step + 1]
            if not self.are_cut:
                x = np.concatenate([x, self._future[case, :, step + 1 :]], axis=1)
            series = np.repeat(x[None], endings.shape[1], axis=0)
            series[..., step] = endings[case, ..., step]
            return series

        pieces = ((case, variants(step, case)) for step in steps for case in range(len(endings)))
        outputs = np.stack([outputs for _, outputs in ask_in_batches(self.game.box, pieces)])
        return np.moveaxis(outputs.reshape(len(steps), *endings.shape[:2], -1), 0, 2)


def _pools_over_time(game: Game) -> bool:
    if game.box.network is None:
        return False
    from whenwhy.blackbox.local.guard import split_for

    return split_for(game) is not None


def _takes_one_step(game: Game) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            game.box.outputs(np.nan_to_num(game.X[:1, :, :1]))
    except WhenwhyError:
        return False
    return True
