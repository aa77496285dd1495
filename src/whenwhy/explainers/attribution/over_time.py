"""What each new observation did to a running prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import Rng, Source
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.prefixes import Prefixes
from whenwhy.blackbox.scores import to_probabilities
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.attribution.autoregression import Autoregression
from whenwhy.explainers.attribution.base import BaselineExplainer, Maps

Generator = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# Each step is scored on all before it, so for most models the cost grows with the length squared.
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

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        if game.X.shape[-1] > LONGEST:
            raise WhenwhyError(
                f"{self.name} takes series of up to {LONGEST:,} steps. Use method='occlusion'."
            )
        values = np.zeros(game.X.shape)
        if game.X.shape[-1] > 1:  # the first step has no past
            values[..., 1:] = self._effects(game, Prefixes(game))
        return Maps(values)

    def _effects(self, game: Game, prefixes: Prefixes) -> np.ndarray:
        """`(cases, channels, time - 1)`, for each step but the first."""
        raise NotImplementedError

    def _guesses(self, game: Game) -> tuple[np.ndarray, np.ndarray]:
        """`(cases, draws, channels, time)` guesses, which begin with the series' own first step,
        and the `(cases, time or 1, channels, channels)` covariances of the later ones."""
        _, channels, length = game.X.shape
        means, covariances = self._forecasts(game.X)
        variances, axes = np.linalg.eigh(covariances)
        roots = axes * np.sqrt(np.maximum(variances, 0))[..., None, :]
        # Seeded apart from the series, so that later steps cannot change an earlier score.
        noise = np.random.default_rng(self.seed).normal(size=(length - 1, self.draws, channels))
        guesses = np.repeat(game.X[:, None], self.draws, axis=1)
        guesses[..., 1:] = np.moveaxis(means[:, :, None] + noise @ roots.mT, 1, -1)
        return guesses, covariances

    def _forecasts(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.generator is not None:
            steps = range(1, X.shape[-1])
            cases: list[Any] = [
                zip(*(self.generator(x[:, :t]) for t in steps), strict=True) for x in X
            ]
        else:
            background = self.context.background
            shared = Autoregression.of(background.source) if background else None
            cases = [(shared or Autoregression.of(Source([x]))).forecasts(x) for x in X]
        means, covariances = zip(*cases, strict=True)
        return np.array(means), np.array(covariances)

    def _divergence(self, game: Game, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Between `(cases, draws, time, width)` outputs, averaged over the draws: Kullback-Leibler,
        or the distance between scores for a regressor and with `score=` or `against=`."""
        distance = np.abs(game.score(first) - game.score(second)).mean(axis=1)
        if self.score or game.box.classes is None:
            return distance
        p, q = (
            np.maximum(to_probabilities(outputs.astype(np.float64), game.box.output), 1e-30)
            for outputs in (first, second)
        )
        divergence = np.maximum(np.sum(p * np.log(p / q), axis=-1), 0).mean(axis=1)
        return np.where(game.score.has_rival[:, None], distance, divergence)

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

    def _effects(self, game: Game, prefixes: Prefixes) -> np.ndarray:
        answers = prefixes.with_each_channel_from(self._guesses(game)[0])
        return np.stack([self._divergence(game, *pair) for pair in answers], axis=1)[..., 1:]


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

    def _effects(self, game: Game, prefixes: Prefixes) -> np.ndarray:
        if game.X.shape[1] == 1:  # no other channel is left to guess
            seen, unexplained = prefixes.seen(), [np.zeros(game.X[:, 0].shape)]
        else:
            endings, unexplained = partial(_given_one_channel, *self._guesses(game), game.X), []
            for seen, changed in prefixes.for_each_channel(endings, self.draws):
                unexplained.append(self._divergence(game, seen, changed))
        shifts = self._divergence(game, seen[:, :, 1:], seen[:, :, :-1])
        return shifts[:, None] - np.stack(unexplained, axis=1)[..., 1:]


def _given_one_channel(
    guesses: np.ndarray, covariances: np.ndarray, X: np.ndarray, known: int
) -> np.ndarray:
    """Gaussian draws, moved along the regression on one channel until it has its observed value.
    That makes them draws given that value."""
    column, variance = covariances[..., known], covariances[..., known, known, None]
    slopes = np.divide(column, variance, np.zeros(column.shape), where=variance > 0)
    moved = guesses.copy()
    moved[..., 1:] += (X[:, None] - guesses)[:, :, known, None, 1:] * slopes.mT[:, None]
    moved[:, :, known] = X[:, None, known]
    return moved
