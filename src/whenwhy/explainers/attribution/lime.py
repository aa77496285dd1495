"""LIME, with the options of LIMESegment, k-LIME, DLIME and LIMEtree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from whenwhy.blackbox.coalitions import coalition_scores
from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.segments import spread
from whenwhy.context import Decisions
from whenwhy.data.series import aligned
from whenwhy.data.splitting import sample
from whenwhy.errors import WhenwhyError, check_choice, check_number
from whenwhy.explainers.attribution.base import Maps
from whenwhy.explainers.attribution.shapley import SegmentExplainer
from whenwhy.explainers.attribution.surrogates import Sample, fit_linear, fit_tree

_DRAWS = 1000
_KERNEL_WIDTH = 0.5
_CLUSTER_SIZE = 40
_POOR_FIT = 0.5


@dataclass(eq=False, repr=False, kw_only=True)
class LIME(SegmentExplainer):
    """The effects of segments in a simple model fitted to the score near the series.

    `details` holds the "segments", their "segment_values" and the surrogate's weighted "r2".
    LIMESegment is `segments="change_points", baseline="spectral", weights="dtw"`.

    Paper: Ribeiro, 2016; for LIMESegment, Sivill, 2022.

    Differences: the weight by the fraction removed, and the forms of k-LIME, DLIME and LIMEtree for
    series, are whenwhy's own.

    Args:
        neighbourhood: `"random"` keeps each segment by a coin's toss, 1,000 times. `"kmeans"`
            (k-LIME) and `"hierarchical"` (DLIME) take the series' cluster of the background.
        weights: of random neighbours, by the `"fraction"` of segments removed or by `"dtw"`
            distance.
        surrogate: `"linear"`, or one `"tree"` for all outputs (LIMEtree).
        penalty: the linear surrogate's ridge penalty.
    """

    name = "lime"

    neighbourhood: str = "random"
    weights: str = "fraction"
    surrogate: str = "linear"
    penalty: float = 1.0

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("neighbourhood", self.neighbourhood, ["random", "kmeans", "hierarchical"])
        check_choice("weights", self.weights, ["fraction", "dtw"])
        check_choice("surrogate", self.surrogate, ["linear", "tree"])
        check_number("penalty", self.penalty)

    def _with_baselines(
        self, game: Game, decisions: Decisions, rngs: list[Rng]
    ) -> tuple[Game, dict[Any, Any]]:
        is_random = self.neighbourhood == "random"
        return super()._with_baselines(game, decisions, rngs) if is_random else (game, {})

    def _attribute_segments(self, game: Game, ids: np.ndarray) -> Maps:
        samples = (
            self._tossed(game, ids)
            if self.neighbourhood == "random"
            else self._clustered(game, ids)
        )
        fits = [
            fit_tree(near, weights, self.seed)
            if self.surrogate == "tree"
            else fit_linear(near, self.penalty)
            for near, weights in zip(samples, game.score.weights, strict=True)
        ]
        values, r2 = (np.array(part) for part in zip(*fits, strict=True))
        poor = "The surrogate explains under half of how the score varies nearby."
        details = {"segments": [ids] * len(game), "segment_values": values, "r2": r2}
        return Maps(spread(values, ids), details, [poor if fit < _POOR_FIT else "" for fit in r2])

    def _read(self, game: Game, case: int, outputs: np.ndarray) -> np.ndarray:
        """What the surrogate learns: all the outputs for a tree, and otherwise the score."""
        if self.surrogate == "tree":
            return game.score.link(outputs.astype(np.float64))
        return game.read_score(case, outputs)

    def _tossed(self, game: Game, ids: np.ndarray) -> list[Sample]:
        players = int(ids.max()) + 1
        count = max(_DRAWS, 4 * players)
        if self.budget is not None:
            count = self.spendable(self.budget, game, players + 2)
        tosses = np.random.default_rng(self.seed).random((count, players)) < 0.5
        tosses[0] = True
        # With few segments most tosses repeat, and the model is asked about each only once.
        kept, repeats = np.unique(tosses, axis=0, return_counts=True)
        targets = coalition_scores(game, ids, kept, lambda *answer: self._read(game, *answer))
        closeness = np.exp(-(((1 - kept.mean(axis=1)) / _KERNEL_WIDTH) ** 2))
        samples = []
        for case in range(len(game)):
            if self.weights == "dtw":
                closeness = _typicality(game, case, ids, kept, repeats)
            samples.append(Sample(kept * 1.0, targets[case], repeats * closeness, np.ones(players)))
        return samples

    def _clustered(self, game: Game, ids: np.ndarray) -> list[Sample]:
        """Series are described by their segments' means, in deviations from their cluster's."""
        background = self.context.background
        if background is None or len(background.data) < 2:
            raise WhenwhyError(f"neighbourhood={self.neighbourhood!r} needs a background=.")
        most = _DRAWS if self.budget is None else self.spendable(self.budget, game, 2)
        ordinary = aligned(sample(background.data, most).X, game.X.shape[-1])
        means, own = (_segment_means(X, ids) for X in (ordinary, game.X))
        cluster_of, outputs = self._clusters(means), game.box.outputs(ordinary)
        samples = []
        for case, point in enumerate(own):
            members = cluster_of == cluster_of[np.linalg.norm(means - point, axis=1).argmin()]
            members |= members.sum() < 2
            centre, deviation = means[members].mean(axis=0), means[members].std(axis=0)
            unit = np.where(deviation > 0, deviation, np.inf)
            targets = self._read(game, case, outputs[members])
            features = (means[members] - centre) / unit
            samples.append(
                Sample(features, targets, np.ones(len(targets)), (point - centre) / unit)
            )
        return samples

    def _clusters(self, means: np.ndarray) -> np.ndarray:
        from sklearn.cluster import AgglomerativeClustering, KMeans

        count = max(1, len(np.unique(means, axis=0)) // max(_CLUSTER_SIZE, 2 * means.shape[1]))
        if self.neighbourhood == "kmeans":
            return KMeans(count, random_state=self.seed).fit_predict(means)
        return AgglomerativeClustering(count).fit_predict(means)


def _segment_means(X: np.ndarray, ids: np.ndarray) -> np.ndarray:
    cells = np.broadcast_to(ids, X.shape[1:]).ravel()
    return np.array([np.bincount(cells, np.nan_to_num(x).ravel()) for x in X]) / np.bincount(cells)


def _typicality(
    game: Game, case: int, ids: np.ndarray, kept: np.ndarray, repeats: np.ndarray
) -> np.ndarray:
    """LIMESegment's weight, which falls with the z-score of a neighbour's DTW distance."""
    from aeon.distances import dtw_distance

    x, fill = np.nan_to_num(game.X[case]).astype(np.float64), game.fills[case]
    distances = np.array([dtw_distance(x, fill.apply(x, row[ids][None])[0]) for row in kept])
    every_toss = np.repeat(distances, repeats)
    return np.exp(-np.abs(distances - every_toss.mean()) / (every_toss.std() or 1))
