"""What each new observation did to a running prediction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from whenwhy.blackbox.fillers import Rng, Source
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.prefixes import Prefixes
from whenwhy.blackbox.scores import to_probabilities
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.attribution.autoregression import Autoregression
from whenwhy.explainers.attribution.base import BaselineExplainer, Maps

Generator = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# Every step is scored on everything before it, so the cost grows with the square of the length.
LONGEST = 5_000


@dataclass(eq=False, repr=False, kw_only=True)
class RunningExplainer(BaselineExplainer):
    """Compares each observation with `draws` guesses at it from the past.

    Args:
        generator: gives the next step's mean and covariance from a `(channels, time)` past. By
            default, an autoregression fitted to the background, or else to the series itself.
    """

    needs = "scores"

    generator: Generator | None = None

    def _check_options(self) -> None:
        super()._check_options()
        if self.generator is not None and not callable(self.generator):
            raise WhenwhyError("generator= must be a function from the past to (mean, covariance).")

    def _guesses(self, game: Game) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each later step, with `(cases, draws, channels)` guesses and their covariance."""
        _, channels, length = game.X.shape
        if length > LONGEST:
            raise WhenwhyError(
                f"{self.name} takes series of up to {LONGEST:,} steps. Use method='occlusion'."
            )
        background = self.context.background
        shared = self.generator or (Autoregression.of(background.source) if background else None)
        generators = [shared or Autoregression.of(Source([x])) for x in game.X]
        # Seeded apart from the series, so that later steps cannot change an earlier score.
        noise = np.random.default_rng(self.seed)
        for step in range(1, length):
            forecasts = (guess(x[:, :step]) for guess, x in zip(generators, game.X, strict=True))
            means, covariances = (np.array(part) for part in zip(*forecasts, strict=True))
            variances, axes = np.linalg.eigh(covariances)
            roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
            guesses = means[:, None] + noise.normal(size=(self.draws, channels)) @ roots.mT
            yield step, guesses, covariances

    def _divergence(self, game: Game, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Between `(cases, width)` and `(cases, ..., width)` outputs: Kullback-Leibler, or the
        distance between scores for a regressor and wherever `score=` or `against=` names one."""
        spare_axes = (1,) * (second.ndim - 2)
        first = first.reshape(len(first), *spare_axes, -1)
        distance = np.abs(game.score(first) - game.score(second))
        if self.score or game.box.classes is None:
            return distance
        p, q = (
            np.maximum(to_probabilities(outputs.astype(np.float64), game.box.output), 1e-30)
            for outputs in (first, second)
        )
        divergence = np.maximum(np.sum(p * np.log(p / q), axis=-1), 0)
        return np.where(game.score.has_rival.reshape(-1, *spare_axes), distance, divergence)

    @property
    def is_signed(self) -> bool:
        return False


@dataclass(eq=False, repr=False, kw_only=True)
class FFC(RunningExplainer):
    """How far the prediction so far moves when a value is swapped for what its past suggested.

    It takes series of up to 5,000 steps.

    Paper: Tonekaboni, 2019.

    Differences: the next step is guessed by an autoregression, not a GRU, or by your `generator=`.
    A model of fixed length, or a network that pools over time, sees the baseline in place of the
    future.
    """

    name = "ffc"

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        values, prefixes = np.zeros(game.X.shape), Prefixes(game)
        for step, guesses, _ in self._guesses(game):
            seen, changed = prefixes.with_each_channel_from(step, guesses)
            values[..., step] = self._divergence(game, seen, changed).mean(axis=1)
        return Maps(values)


@dataclass(eq=False, repr=False, kw_only=True)
class ImportanceInTime(RunningExplainer):
    """How much of the prediction's shift at a step one channel's new value accounts for (FIT).

    It takes series of up to 5,000 steps.

    Paper: Tonekaboni, 2020.

    Differences: the next step is guessed by an autoregression, not a GRU, or by your `generator=`.
    A model of fixed length, or a network that pools over time, sees the baseline in place of the
    future. Scores are not squashed, as the authors' code squashes them.
    """

    name = "importance_in_time"

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        values, prefixes = np.zeros(game.X.shape), Prefixes(game)
        before = prefixes.seen(0)
        for step, guesses, covariances in self._guesses(game):
            if game.X.shape[1] == 1:  # no other channel is left to guess
                seen = prefixes.seen(step)
            else:
                endings = _given_each_channel(guesses, covariances, game.X[..., step])
                seen, changed = prefixes.beside_seen(step, endings)
                values[..., step] = -self._divergence(game, seen, changed).mean(axis=1)
            values[..., step] += self._divergence(game, seen, before)[:, None]
            before = seen
        return Maps(values)


def _given_each_channel(
    guesses: np.ndarray, covariances: np.ndarray, now: np.ndarray
) -> np.ndarray:
    """`(cases, draws, known channel, channels)`: Gaussian draws, moved along the regression on
    one channel until it has its observed value. That makes them draws given that value."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)[..., None]
    slopes = np.divide(covariances, variances, np.zeros(covariances.shape), where=variances > 0)
    moved = guesses[:, :, None] + (now[:, None] - guesses)[..., None] * slopes[:, None]
    return np.where(np.eye(now.shape[1], dtype=bool), now[:, None, None], moved)
