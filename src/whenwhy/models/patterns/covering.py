"""What ELIS and BSPCover share: words that cover a class become the shapelets to train."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from whenwhy.explanations.wording import class_name, joined, percent
from whenwhy.models.patterns.base import Training
from whenwhy.models.patterns.trained import SoftShapelets, lengths_for, typical_windows
from whenwhy.shapes.strip import Strip
from whenwhy.shapes.substrings import as_sets

MIXED = -1
_FALLBACK_SHARE, _FALLBACK_COUNT = 0.2, 3
_MOST_STEPS_SEARCHED = 40_000


@dataclass(frozen=True, eq=False)
class Word:
    """A coarse shape, as one letter for each of equal segments, and the cases that it covers.

    Attributes:
        values: its channel's steps, decoded from the letters.
        step: of the strip, where it occurs.
    """

    channel: int
    letters: np.ndarray
    covers: np.ndarray
    values: np.ndarray
    step: int

    def shapelet(self, strip: Strip) -> np.ndarray:
        """`(channels, length)`. The other channels are as they were where the word occurs."""
        shapelet = strip.values[:, self.step : self.step + len(self.values)].copy()
        shapelet[self.channel] = self.values
        return shapelet


@dataclass(eq=False, repr=False, kw_only=True)
class CoveringShapelets(SoftShapelets):
    """Words that cover a class become its shapelets, under a logistic model for each class.

    The words are found in about 40,000 steps, and the shapelets then train on everything.

    Args:
        most_per_class: where the cover of a class stops, if it is not complete sooner.

    Attributes:
        owners_: the class whose word each shapelet began as, as a position in `classes_`.
        coverage_: for each class, the share of its searched cases that its words cover.
    """

    most_per_class: int = 20

    def _discover(self, strip: Strip, targets: np.ndarray) -> list[list[Word]]:
        """The words of each class."""
        raise NotImplementedError

    def _starts(self, training: Training, rng: np.random.Generator) -> list[np.ndarray]:
        strip, targets = training.sample(_MOST_STEPS_SEARCHED / training.strip.bounds[-1], rng)
        starts, owners, self.coverage_ = [], [], []
        for target, words in enumerate(self._discover(strip, targets)):
            own = [word.shapelet(strip) for word in words]
            members = np.flatnonzero(targets == target)
            self.coverage_.append(float(np.mean(cover_counts(words, len(strip))[members] > 0)))
            if not own:
                (length,) = lengths_for(training, [_FALLBACK_SHARE])
                own = list(typical_windows(strip.take(members), length, _FALLBACK_COUNT, rng))
            starts += own
            owners += [target] * len(own)
        self.owners_ = np.array(owners)
        return starts

    def _loss(self, features: Tensor, logits: Tensor, y: Tensor) -> Tensor:
        """Each class against the rest."""
        wanted = F.one_hot(y, logits.shape[1]).float()
        return F.binary_cross_entropy_with_logits(logits, wanted) * logits.shape[1]

    def _remark(self) -> str:
        shares = zip(self.coverage_, self.classes_, strict=True)
        parts = [f"{percent(share)} of {class_name(label)}" for share, label in shares]
        return f"They began as words that cover {joined(parts)}."


def sole_classes(sets: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The one class in each set of cases, or `MIXED`."""
    members = as_sets(targets == np.arange(targets.max() + 1)[:, None])
    has = np.array([(sets & own).any(axis=1) for own in members])
    return np.where(has.sum(axis=0) == 1, has.argmax(axis=0), MIXED)


def cover_counts(words: list[Word], cases: int) -> np.ndarray:
    return sum((word.covers for word in words), np.zeros(cases, dtype=int))


def greedy_cover(
    ranked: Iterable[Word],
    needs: np.ndarray,
    are_alike: Callable[[Word, Word], bool],
    most: int,
) -> list[Word]:
    """Down the ranking, each word that covers a case still in need and is unlike those taken."""
    taken: list[Word] = []
    for word in ranked:
        if len(taken) == most or needs.max() <= 0:
            break
        if (word.covers & (needs > 0)).any() and not any(are_alike(word, old) for old in taken):
            taken.append(word)
            needs = needs - word.covers
    return taken
