"""Scores that rise as a series looks less like the ordinary ones."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logsumexp, rel_entr

from whenwhy.data.dataset import Dataset
from whenwhy.data.seen import is_among, remembered
from whenwhy.data.series import resample
from whenwhy.errors import check_choice
from whenwhy.trust.batches import by_batch, through
from whenwhy.trust.probe import Answers, NotPossible, Probe, at_most
from whenwhy.trust.spread import entropy

MOST_REFERENCES = 1000

_NEIGHBOURS = 10
_SEGMENTS = 16
_BANDS = 6
_MOST_FEATURES = 512
_SMALLEST = 1e-12


class View:
    """Some series as the scores see them. Each way of seeing is worked out once."""

    def __init__(self, probe: Probe, data: Dataset) -> None:
        self.probe, self.data = probe, data

    def lacks(self, data: Dataset) -> np.ndarray:
        """Which of `data` are not among these. One that is would be its own nearest neighbour."""
        return ~is_among(data, remembered(self.data))

    @cached_property
    def answers(self) -> Answers:
        return self.probe.answers(self.data)

    @property
    def probabilities(self) -> np.ndarray:
        if not self.probe.has_probabilities:
            raise NotPossible("This score needs class probabilities, and the model has none.")
        return self.answers.values

    @property
    def logits(self) -> np.ndarray:
        if self.probe.box.output != "logits" or self.probe.box.width == 1:
            raise NotPossible("This score needs a logit for each class, and the model has none.")
        return self.answers.outputs.astype(np.float64)

    @cached_property
    def embedding(self) -> np.ndarray:
        network, data = self.probe.box.network, self.data
        if network is not None:
            from whenwhy.blackbox.embedding import embedder

            with network.further.of(data):
                embed = embedder(network, None, data.X[0])
            if embed is not None:
                return through(network, data, lambda _, batch: _narrowed(embed(batch)))
        raise NotPossible("This score needs a torch network with a linear layer.")

    @cached_property
    def summary(self) -> np.ndarray:
        mean, deviation = self.probe.moments
        return by_batch(self.data.X, lambda _, X: _summarise(np.nan_to_num((X - mean) / deviation)))


def _narrowed(rows: np.ndarray) -> np.ndarray:
    """Adds features up under random signs, which keeps distances nearly and bounds the memory."""
    width = rows.shape[1]
    if width <= _MOST_FEATURES:
        return rows.astype(np.float64)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], width)
    padded = np.pad(rows * signs, [(0, 0), (0, -width % _MOST_FEATURES)])
    return padded.reshape(len(rows), -1, _MOST_FEATURES).sum(axis=1)


def _summarise(X: np.ndarray) -> np.ndarray:
    """Each channel's outline, extremes, and loudness in bands of frequency that double in width."""
    length = X.shape[-1]
    widened = resample(X, _SEGMENTS * -(-length // _SEGMENTS))
    outline = widened.reshape(*X.shape[:2], _SEGMENTS, -1).mean(axis=-1)
    power = np.square(np.abs(np.fft.rfft(X - X.mean(axis=-1, keepdims=True)))) / length**2
    band = np.digitize(np.fft.rfftfreq(length), 0.5 ** np.arange(_BANDS, 1, -1))
    loudness = np.log(power @ np.eye(_BANDS)[band] + 1e-6)
    extremes = np.stack([X.min(axis=-1), X.max(axis=-1)], axis=-1)
    return np.concatenate([outline, extremes, loudness], axis=-1).reshape(len(X), -1)


def _to_neighbours(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    # In a small background, ten neighbours would reach far into other classes.
    count = int(np.clip(len(references) // 10, 1, _NEIGHBOURS))
    return NearestNeighbors(n_neighbors=count).fit(references).kneighbors(points)[0].mean(axis=1)


def _series(seen: View, known: View) -> np.ndarray:
    deviation = known.summary.std(axis=0)
    scale = np.maximum(deviation, deviation.mean() / 10 + _SMALLEST)
    return _to_neighbours(seen.summary / scale, known.summary / scale)


def _class_means(rows: np.ndarray, known: View) -> tuple[np.ndarray, np.ndarray]:
    """The mean row of each predicted class, and each row's position among those means."""
    labels = known.answers.labels
    groups = np.unique(np.zeros(len(rows)) if labels is None else labels, return_inverse=True)[1]
    return np.stack([rows[groups == g].mean(axis=0) for g in range(groups.max() + 1)]), groups


def _mahalanobis(seen: View, known: View) -> np.ndarray:
    from sklearn.covariance import ledoit_wolf

    means, groups = _class_means(known.embedding, known)
    if len(groups) <= len(means):
        raise NotPossible("This score needs several background series of a class.")
    precision = np.linalg.pinv(ledoit_wolf(known.embedding - means[groups])[0], hermitian=True)
    gaps = (seen.embedding - mean for mean in means)
    return np.sqrt(np.min([np.sum(gap @ precision * gap, axis=1) for gap in gaps], axis=0).clip(0))


def _divergence(seen: View, known: View) -> np.ndarray:
    means = _class_means(known.probabilities, known)[0].clip(_SMALLEST)
    return np.min([rel_entr(seen.probabilities, mean).sum(axis=1) for mean in means], axis=0)


SCORES: dict[str, Callable[[View, View], np.ndarray]] = {
    "embedding": lambda seen, known: _to_neighbours(seen.embedding, known.embedding),
    "mahalanobis": _mahalanobis,
    "series": _series,
    "prediction": lambda seen, known: _to_neighbours(seen.answers.values, known.answers.values),
    "kl": _divergence,
    "max_probability": lambda seen, known: 1 - seen.probabilities.max(axis=1),
    "entropy": lambda seen, known: entropy(seen.probabilities),
    "energy": lambda seen, known: -logsumexp(seen.logits, axis=1),
}


def settle_score(name: str, known: View) -> str:
    """What "auto" stands for. The outputs alone say too little: two classes give one number."""
    check_choice("score", name, ["auto", *SCORES])
    if name != "auto":
        return name
    try:
        _ = known.embedding
    except NotPossible:
        return "series"
    return "embedding"


def references(probe: Probe, most: int = MOST_REFERENCES) -> View:
    if probe.background is None:
        raise NotPossible("This needs ordinary series to compare with. Pass background=.")
    return View(probe, at_most(probe.background, most, 0))


def unusualness(model: Any, X: Any, *, background: Any, score: str = "auto") -> np.ndarray:
    """One number for each series, higher where it is less like those of the background.

    Args:
        score: "embedding", "mahalanobis", "series", "prediction", "kl", "max_probability",
            "entropy" or "energy". By default the first if the model has one, else "series".
    """
    probe = Probe(model, X, background)
    known = references(probe)
    return SCORES[settle_score(score, known)](View(probe, probe.data), known)
