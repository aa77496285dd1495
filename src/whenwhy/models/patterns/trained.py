"""What the models with gradient-trained shapelets share: starts, the linear head, the account."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin
from torch import Tensor, nn

from whenwhy.data.dataset import counted
from whenwhy.explanations.patterns import Patterns
from whenwhy.models.options import ranged
from whenwhy.models.patterns.base import LONGEST, PatternClassifier, Training, nearness
from whenwhy.models.shapelets import Shapelets
from whenwhy.models.training import Lesson, seeded, train
from whenwhy.shapes.soft_match import soft_matches
from whenwhy.shapes.strip import Strip, paint

_WINDOWS_CLUSTERED, _CLUSTERING_ROUNDS = 1000, 5
_EPSILON = 1e-5
_UPDATES, _FEWEST_EPOCHS = 600, 10


class Head(nn.Module):
    """Linear in the standardised features, so that one learning rate suits any data."""

    def __init__(self, classes: int, features: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(classes, features))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, features: Tensor) -> Tensor:
        scaled = F.batch_norm(features, None, None, training=True, eps=_EPSILON)
        return F.linear(scaled, self.weight, self.bias)


@dataclass(eq=False, repr=False, kw_only=True)
class TrainedShapelets(PatternClassifier):
    """A linear head on how well each trained shapelet matches.

    Args:
        epochs: by default enough for about 600 updates, and at least 10.
        batch_size: the cases in one update.
        learning_rate: Adam's, at its peak.
        penalty: on the head's squared weights.

    Attributes:
        shapelets_: each one's `(channels, steps)` values, in the data's units.
        gaps_: each one's distance from the nearest stretch of the training data: a root mean
            square, in standard deviations.
    """

    # Whether a feature is high or low where its shapelet matches.
    responds: ClassVar[bool] = False

    epochs: int | None = None
    batch_size: int = 32
    learning_rate: float = 0.03
    penalty: float = 0.001

    def _train(self, training: Training, rng: np.random.Generator) -> Head:
        """Set `values_` and `lengths_`, the shapelets as the kernels take them."""
        raise NotImplementedError

    def _measure(self, strip: Strip) -> tuple[np.ndarray, np.ndarray]:
        """`(cases, shapelets)`: what the head reads, and the step where each match begins."""
        raise NotImplementedError

    def _shapes(self) -> list[np.ndarray]:
        """The shapelets in standardised units, with one value for each step."""
        return [row[:, :length] for row, length in zip(self.values_, self.lengths_, strict=True)]

    def _remark(self) -> str:
        """What the summary says of this model alone."""
        return ""

    def _loss(self, features: Tensor, logits: Tensor, y: Tensor) -> Tensor:
        return F.cross_entropy(logits, y)

    def _descend(self, bank: nn.Module, shapelets: int, training: Training) -> Head:
        """Train the `bank` in place, together with a new head."""

        def penalised(x: Tensor, y: Tensor) -> Tensor:
            features, size = bank(x), head.weight.square().sum()
            return self._loss(features, head(features), y) + self.penalty * size

        head = Head(training.classes, shapelets)
        batches = math.ceil(len(training.strip) / self.batch_size)
        self.history_ = train(
            nn.Sequential(bank, head),
            [Lesson(training.strip.split(training.strip.values), training.targets, penalised)],
            epochs=self.epochs or max(_FEWEST_EPOCHS, _UPDATES // batches),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=self.seed,
            label="Training shapelets",
            progress=self.progress,
        )
        return head

    def _learn(self, training: Training) -> Patterns:
        with seeded(self.seed):
            head = self._train(training, np.random.default_rng(self.seed))
        measured = self._measure(training.strip)[0].astype(float)
        self.usual_ = measured.mean(axis=0)
        weights = head.weight.detach().numpy().astype(float)
        self.weights_ = weights / np.sqrt(measured.var(axis=0) + _EPSILON)
        self.bias_ = head.bias.detach().numpy().astype(float)
        shapes = self._shapes()
        self.shapelets_ = [shape * self.deviation_ + self.mean_ for shape in shapes]
        values, lengths = Shapelets(shapes).as_arrays()
        squares, starts, _ = soft_matches(training.strip, values, lengths, None)
        self.gaps_ = np.sqrt(squares.min(axis=0))
        patterns = []
        for target, shapelet, weight in self._strongest(weights if self.responds else -weights):
            case = int(squares[:, shapelet].argmin())
            start = int(starts[case, shapelet])
            shown = measured[:, shapelet] if self.responds else np.sqrt(squares[:, shapelet])
            pattern = training.pattern(
                target,
                shown,
                case,
                name=f"shapelet {shapelet + 1}",
                weight=weight,
                channel=int(shapes[shapelet].std(axis=1).argmax()),
                start=start,
                stop=int(min(start + lengths[shapelet], training.strip.lengths[case])),
                shape=self.shapelets_[shapelet],
                gap=float(self.gaps_[shapelet]),
            )
            patterns.append(pattern)
        how = "strongly a series responds" if self.responds else "near a series comes"
        how = f"weighs how {how} to {counted(len(shapes), 'learned shapelet')}. {self._remark()}"
        measure = "response" if self.responds else "distance"
        return self._summary(how.rstrip(), len(shapes), measure, patterns)

    def _features(self, strip: Strip) -> np.ndarray:
        return self._measure(strip)[0] - self.usual_

    def _channel_shares(self) -> np.ndarray:
        """How a term is divided among the channels, all of which its shapelet spans."""
        return np.full(self.mean_.shape, 1 / len(self.mean_))

    def _paint(self, strip: Strip, terms: csr_array) -> np.ndarray:
        firsts = strip.bounds[:-1, None] + self._measure(strip)[1]
        lengths = [shape.shape[1] for shape in self.shapelets_]
        stops = np.minimum(firsts + lengths, strip.bounds[1:, None])
        canvas = np.zeros(strip.bounds[-1])
        paint(canvas, firsts.ravel(), stops.ravel(), terms.toarray().ravel())
        return self._channel_shares() * canvas

    def _finding(self, feature: int, value: float) -> str:
        if self.responds:
            return f"a {'strong' if value > 0 else 'weak'} response to shapelet {feature + 1}"
        return nearness(feature, value)


@dataclass(eq=False, repr=False, kw_only=True)
class SoftShapelets(TrainedShapelets):
    """Features are soft minima of the mean squared difference.

    Args:
        sharpness: of the soft minimum: minus the papers' alpha.
    """

    sharpness: float = ranged(25.0, 1e-6)

    def _starts(self, training: Training, rng: np.random.Generator) -> list[np.ndarray]:
        """The `(channels, length)` values that each shapelet begins from."""
        raise NotImplementedError

    def _train(self, training: Training, rng: np.random.Generator) -> Head:
        bank = Shapelets(self._starts(training, rng), self.sharpness)
        head = self._descend(bank, len(bank.lengths), training)
        self.values_, self.lengths_ = bank.as_arrays()
        return head

    def _measure(self, strip: Strip) -> tuple[np.ndarray, np.ndarray]:
        return soft_matches(strip, self.values_, self.lengths_, self.sharpness)[:2]


def lengths_for(training: Training, shares: Any) -> list[int]:
    """Shapelet lengths that are these shares of the usual series."""
    steps = min(training.usual_length, round(LONGEST / max(shares)))
    return [min(steps, max(2, round(share * steps))) for share in shares]


def random_windows(strip: Strip, length: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`(count, channels, length)`. A series that ends too soon holds its last value."""
    cases = rng.integers(len(strip), size=count)
    firsts = strip.bounds[cases] + rng.integers(np.maximum(1, strip.lengths[cases] - length + 1))
    steps = np.minimum(firsts[:, None] + np.arange(length), strip.bounds[cases + 1, None] - 1)
    return strip.values[:, steps].swapaxes(0, 1)


def typical_windows(strip: Strip, length: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The k-means centres of a sample of windows. A start needs no more than a few rounds."""
    windows = random_windows(strip, length, max(count, _WINDOWS_CLUSTERED), rng)
    rows = windows.reshape(len(windows), -1)
    centres = kmeans_plusplus(rows, count, random_state=rng.integers(2**31), n_local_trials=1)[0]
    for _ in range(_CLUSTERING_ROUNDS):
        nearest = pairwise_distances_argmin(rows, centres)
        for centre in np.unique(nearest):
            centres[centre] = rows[nearest == centre].mean(axis=0)
    return centres.reshape(count, *windows.shape[1:])
