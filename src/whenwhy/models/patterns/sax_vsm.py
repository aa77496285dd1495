"""SAX-VSM (Senin, 2013): the class whose weighted bag of words is most like a series' own."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.optimize import direct, minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax

from whenwhy.errors import WhenwhyError, check_count
from whenwhy.explanations.patterns import Patterns
from whenwhy.models.patterns.bags import Bags
from whenwhy.models.patterns.base import PatternClassifier, Training
from whenwhy.models.patterns.spelling import SLACK, Spelling
from whenwhy.progress import heartbeat, progress_bar
from whenwhy.shapes.sax import NOWHERE, bits_per_letter, unpack
from whenwhy.shapes.strip import Strip, paint

_SIZES = ("window", "letters", "alphabet")
_POINTS_PER_REDUCTION = 100
_MOST_VALUES_SEARCHED = 200_000

Size = int | tuple[int, int]
Setting = tuple[int, int, int, str]


@dataclass(eq=False, repr=False, kw_only=True)
class SAXVSM(PatternClassifier):
    """Picks the class whose tf-idf bag of SAX words is most like a series' own.

    Each word size is a number, which fixes it, or a pair `(least, most)`, which DIRECT searches for
    the fewest leave-one-out errors on about 200,000 values.

    Paper: Senin, 2013. The paper itself could not be consulted; ours follows the authors'
    `jMotif/sax-vsm_classic` code.

    Differences: the cosines are multiplied by one factor, fitted on the leave-one-out cosines, so
    that the model has probabilities. A word must fit 63 bits: 31 letters of an alphabet of 4, or 15
    of 16.

    Args:
        window: the steps that a word spells. A range is cut to fit the series.
        letters: the length of a word.
        alphabet: how many letters there are, 26 at most.
        reduction: which repeated words are dropped: `"exact"`, `"mindist"` or `"none"`. By default
            each is tried.

    Attributes:
        setting_: the chosen window, letters, alphabet and reduction.
        trials_: the error of each setting that was tried.
        sharpness_: the factor from cosines to logits.
    """

    window: Size = (10, 100)
    letters: Size = (3, 10)
    alphabet: Size = (3, 5)
    reduction: Literal["exact", "mindist", "none"] | None = None

    def _check_options(self) -> None:
        super()._check_options()
        for name in _SIZES:
            least, most = _ends(getattr(self, name))
            check_count(name, least, least=2)
            check_count(f"The upper end of {name}", most, least=least)
        if _ends(self.alphabet)[1] > 26:
            raise WhenwhyError("alphabet= can be at most 26, the letters from a to z.")

    def _learn(self, training: Training) -> Patterns:
        targets = training.targets
        self.setting_ = self._search(training)
        codes, steps, cases = _occurrences(training.strip, self.setting_)
        bags, vocabulary = _bagged(codes, cases, targets)
        # Only telling words are kept. The rest still count in the length of a series' own vector.
        telling = np.flatnonzero(bags.weights.any(axis=1))
        telling = telling[np.argsort(vocabulary[telling])]
        self.vocabulary_, weights = vocabulary[telling], bags.weights[telling].T
        self.sharpness_ = _sharpness(bags.left_out_cosines(), targets)
        sizes = np.linalg.norm(weights, axis=1, keepdims=True)
        self.weights_ = self.sharpness_ * weights / np.where(sizes > 0, sizes, 1)
        self.bias_ = _tie_breaks(targets)
        patterns = []
        for target, feature, weight in self._strongest(self.weights_):
            found = np.flatnonzero(bags.words == telling[feature])
            first = found[np.argmax(targets[cases[found]] == target)]
            start = int(steps[first] - training.strip.bounds[cases[first]])
            has = np.bincount(cases[found], minlength=len(targets)) > 0
            pattern = training.pattern(
                target,
                has,
                cases[first],
                name=self._finding(feature, 1),
                weight=weight,
                channel=int(codes[first] % len(self.channels_)),
                start=start,
                stop=start + self.setting_[0],
            )
            patterns.append(pattern)
        how = (
            "spells each window of {} steps in {} letters from an alphabet of {} (a is lowest), "
            "and compares a series' words with each class's. {count:,} words tell classes apart."
        ).format(*self.setting_, count=len(telling))
        return self._summary(how, len(telling), "share", patterns)

    def _search(self, training: Training) -> Setting:
        lows, highs = self._ranges(training)
        reductions: list[str] = [self.reduction] if self.reduction else list(SLACK)
        share = _MOST_VALUES_SEARCHED / training.strip.values.size
        strip, targets = training.sample(share, np.random.default_rng(self.seed))
        self.trials_: dict[Setting, float] = {}
        free = lows < highs

        def error(free_sizes: Any, reduction: str) -> float:
            point = lows.astype(float)
            point[free] = free_sizes
            window, letters, alphabet = np.clip(np.rint(point), lows, highs).astype(int).tolist()
            setting = (window, min(letters, window), alphabet, reduction)
            if setting not in self.trials_:
                codes, _, cases = _occurrences(strip, setting)
                scores = _bagged(codes, cases, targets)[0].left_out_cosines() + _tie_breaks(targets)
                self.trials_[setting] = float(np.mean(scores.argmax(axis=1) != targets))
                heartbeat()
            return self.trials_[setting]

        box = list(zip(lows[free] - 0.5, highs[free] + 0.5, strict=True))
        with progress_bar(len(reductions), "Tuning SAXVSM", "search", self.progress) as bar:
            for reduction in reductions:
                if box:
                    limits = {"maxfun": _POINTS_PER_REDUCTION, "locally_biased": False}
                    direct(error, box, args=(reduction,), **limits)
                else:
                    error([], reduction)
                bar.update()
        return min(self.trials_, key=lambda setting: (self.trials_[setting], setting))

    def _ranges(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = np.transpose([_ends(getattr(self, name)) for name in _SIZES])
        if lows[0] == highs[0] > training.strip.lengths.max():
            raise WhenwhyError(
                f"A window of {lows[0]} steps fits no training series, the longest of which has "
                f"{training.strip.lengths.max()}. Give a shorter window=, or leave it out."
            )
        bits = 63 - bits_per_letter(len(self.channels_))
        if highs[1] > (most := bits // bits_per_letter(int(highs[2]))):
            raise WhenwhyError(
                f"With an alphabet of {highs[2]}, a word holds at most {most} letters. "
                "Lower letters= or alphabet=."
            )
        if lows[0] < highs[0]:
            highs[0] = min(highs[0], training.usual_length)
            lows[0] = lows[0] if lows[0] < highs[0] else (highs[0] + 1) // 2
        return lows, highs

    def _counts(self, strip: Strip) -> tuple[csr_array, np.ndarray]:
        """How often each case has each telling word, and the length of its vector of all words."""
        codes, _, cases = _occurrences(strip, self.setting_)
        numbers, distinct = pd.factorize(codes)
        counts = csr_array((np.ones(len(codes)), (cases, numbers)), (len(strip), len(distinct)))
        features = self._columns(distinct)
        known = np.flatnonzero(features != NOWHERE)
        shape = (len(distinct), len(self.vocabulary_))
        renumber = csr_array((np.ones(len(known)), (known, features[known])), shape)
        return counts @ renumber, np.sqrt(counts.power(2).sum(axis=1))

    def _columns(self, codes: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.vocabulary_, codes)
        return np.where(np.append(self.vocabulary_, NOWHERE)[places] == codes, places, NOWHERE)

    def _features(self, strip: Strip) -> csr_array:
        counts, sizes = self._counts(strip)
        counts.data /= np.repeat(sizes, np.diff(counts.indptr))
        return counts

    def _paint(self, strip: Strip, terms: csr_array) -> np.ndarray:
        codes, steps, cases = _occurrences(strip, self.setting_)
        features, maps = self._columns(codes), np.zeros(strip.values.shape)
        if (known := features != NOWHERE).any():
            cells = (cases[known], features[known])
            starts = steps[known] + codes[known] % len(maps) * strip.bounds[-1]
            amounts = terms[cells] / self._counts(strip)[0][cells]
            paint(maps.ravel(), starts, starts + self.setting_[0], amounts)
        return maps

    def _finding(self, feature: int, value: float) -> str:
        word, channel = divmod(self.vocabulary_[feature], len(self.channels_))
        spelling = Spelling(channel, *self.setting_[:3])
        return spelling.name(tuple(unpack(word, *self.setting_[1:3])), self.channels_)


def _ends(size: Any) -> tuple[Any, Any]:
    return tuple(size) if isinstance(size, tuple | list) and len(size) == 2 else (size, size)


def _occurrences(strip: Strip, setting: Setting) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each kept word's code, which includes its channel; its step on the strip; and its case."""
    channels = len(strip.values)
    spellings = (Spelling(channel, *setting[:3]) for channel in range(channels))
    words = np.column_stack([spelling.words(strip, setting[3]) for spelling in spellings]).ravel()
    kept = np.flatnonzero(words != NOWHERE)
    steps, channel = np.divmod(kept, channels)
    return words[kept] * channels + channel, steps, strip.owners[steps]


def _bagged(codes: np.ndarray, cases: np.ndarray, targets: np.ndarray) -> tuple[Bags, np.ndarray]:
    numbers, vocabulary = pd.factorize(codes)
    return Bags(numbers, np.searchsorted(cases, np.arange(len(targets) + 1)), targets), vocabulary


def _tie_breaks(targets: np.ndarray) -> np.ndarray:
    """Too small to matter unless the cosines are equal; then the commoner class wins."""
    return 1e-9 * np.bincount(targets) / len(targets)


def _sharpness(cosines: np.ndarray, targets: np.ndarray) -> float:
    """The factor at which the cosines best predict the labels, which are softened as Platt's."""
    wanted = np.eye(cosines.shape[1])[targets] * len(targets) + 1
    fit = minimize_scalar(
        lambda power: -np.sum(wanted * log_softmax(10**power * cosines, axis=1)), bounds=(0, 4)
    )
    return float(10**fit.x)
