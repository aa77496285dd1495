"""Mr-SEQL (Le Nguyen, 2019): substrings chosen by SEQL from many SAX and SFA spellings."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from whenwhy.data.dataset import counted
from whenwhy.data.series import runs
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.patterns import Pattern, Patterns
from whenwhy.models.options import Lengths
from whenwhy.models.patterns.base import PatternClassifier, Training, logistic_head
from whenwhy.models.patterns.seql import seql_rounds
from whenwhy.models.patterns.spelling import Spelling, Substring
from whenwhy.progress import heartbeat, progress_bar
from whenwhy.shapes.strip import Strip
from whenwhy.shapes.substring_tree import SubstringTree

_SAX_LETTERS, _SFA_LETTERS, _ALPHABET = 16, 8, 4
_MOST_WINDOWS = 32


@dataclass(eq=False, repr=False, kw_only=True)
class MrSEQL(PatternClassifier):
    """A linear model on which substrings a series' SAX and SFA words contain.

    Branch and bound picks them from all substrings, at many window lengths. The map shows where
    their letters lie. A letter also depends on the rest of its window, and SFA terms have no
    place, so replacing other steps can weaken the score as much: `occlusion` finds those too.

    Paper: Le Nguyen, 2019, with the SEQL of Ifrim, 2011. The paper itself could not be consulted;
    ours follows the authors' `mlgig/mrseql` code.

    Differences: each SEQL stops after 100 rounds, not 5,000, and runs on a sample of a large
    training set.

    Args:
        words: `"sax"`, whose substrings lie at known steps; `"sfa"`, which tell of a window's
            frequencies and have no place in the map; or `"both"`.
        windows: their lengths; by default from 16 to the series' length, in steps of its root, and
            about 32 at most. One window with `words="sax"` is SAX-SEQL.
        mode: `"features"` fits one class-balanced logistic regression to the chosen substrings;
            `"ensemble"` adds up the scores of the SEQL models.
        sample: about how many cases each spelling's SEQL sees, drawn afresh for each. The final
            regression sees them all.
        rounds: the most that each SEQL takes. On noisy data it would go on to fit the noise, in
            ever slower rounds, since the bound prunes less as the slopes shrink.
        penalty: the strength of SEQL's elastic net.
        tolerance: the relative change in its scores at which SEQL stops.
    """

    words: Literal["both", "sax", "sfa"] = "both"
    windows: Lengths | None = None
    mode: Literal["features", "ensemble"] = "features"
    sample: int = 1000
    rounds: int = 100
    penalty: float = 1.0
    tolerance: float = 0.005

    def _learn(self, training: Training) -> Patterns:
        self.spellings_, self.substrings_ = [], []
        spellings = list(self._spellings(training.strip))
        weights: list[np.ndarray] = []
        share, rng = self.sample / len(training.strip), np.random.default_rng(self.seed)
        with progress_bar(len(spellings), "Training MrSEQL", "spelling", self.progress) as bar:
            for spelling in spellings:
                if chosen := self._choose(spelling, *training.sample(share, rng)):
                    self.spellings_.append(spelling)
                    self.substrings_.append(list(chosen))
                    weights += chosen.values()
                bar.update()
        features = self._features(training.strip)
        if self.mode == "ensemble" and weights:
            self.weights_, self.bias_ = np.transpose(weights), np.zeros(training.classes)
        else:
            head = logistic_head(features, training.targets, class_weight="balanced")
            self.weights_, self.bias_ = head
        how = (
            f"adds up the weights of the substrings that a series contains, of "
            f"{len(weights):,} chosen from {counted(len(spellings), 'spelling')}. "
            "Letters run from a (low) to d (high)."
        )
        patterns = [
            self._pattern(training, features[:, feature], target, feature, weight)
            for target, feature, weight in self._strongest(self.weights_)
        ]
        return self._summary(how, len(weights), "share", patterns)

    def _spellings(self, strip: Strip) -> Iterator[Spelling]:
        longest = int(strip.lengths.max())
        stride = max(math.isqrt(longest), longest // _MOST_WINDOWS)
        windows = self.windows or range(min(_SAX_LETTERS, longest), longest + 1, stride)
        if max(windows) > longest:
            raise WhenwhyError(
                f"A window of {max(windows)} steps fits no training series, the longest of which "
                f"has {longest}. Give shorter windows=, or leave them out."
            )
        for channel in range(len(strip.values)):
            for window in map(int, windows):
                if self.words != "sfa":
                    yield Spelling(channel, window, min(_SAX_LETTERS, window), _ALPHABET)
                if self.words != "sax":
                    letters = min(_SFA_LETTERS, window)
                    yield Spelling.fourier(strip, channel, window, letters, _ALPHABET)

    def _choose(
        self, spelling: Spelling, strip: Strip, targets: np.ndarray
    ) -> dict[Substring, np.ndarray]:
        """SEQL's substrings, with their weight for each class against the rest."""
        words, classes = spelling.words(strip, "exact"), targets.max() + 1
        tree = SubstringTree(words, strip.owners, spelling.letters, spelling.alphabet)
        chosen: dict[Substring, np.ndarray] = {}
        for target in range(classes) if classes > 2 else [1]:
            signs = np.where(targets == target, 1.0, -1.0)
            rounds = islice(seql_rounds(tree, signs, self.penalty, self.tolerance), self.rounds)
            for model in deque(rounds, maxlen=1):
                for node, weight in model.items():
                    tells = (weight > 0 or classes == 2) and not tree.holders(node).all()
                    if tells or self.mode == "ensemble":
                        chosen.setdefault(tree.letters(node), np.zeros(classes))[target] = weight
            heartbeat()
        return chosen

    def _blocks(self) -> Iterator[tuple[Spelling, list[Substring], slice]]:
        """Each spelling, with its substrings and their columns among the features."""
        first = 0
        for spelling, substrings in zip(self.spellings_, self.substrings_, strict=True):
            yield spelling, substrings, slice(first, first := first + len(substrings))

    def _features(self, strip: Strip) -> np.ndarray:
        features = np.zeros((len(strip), sum(map(len, self.substrings_))), dtype=np.float32)
        for spelling, substrings, columns in self._blocks():
            features[:, columns] = spelling.contained(substrings, strip, strip.bounds)
        return features

    def _paint(self, strip: Strip, terms: csr_array) -> np.ndarray:
        maps, amounts = np.zeros(strip.values.shape), terms.toarray()
        for spelling, substrings, columns in self._blocks():
            if spelling.is_sax:
                maps[spelling.channel] += spelling.painted(substrings, strip, amounts[:, columns])
        return maps

    def _unplaced(self, terms: csr_array) -> np.ndarray:
        is_sfa = [not spelling.is_sax for spelling in self.spellings_]
        return terms @ np.repeat(is_sfa, np.array([*map(len, self.substrings_)], dtype=int))

    def _substring(self, feature: int) -> tuple[Spelling, Substring]:
        spelling, substrings, columns = next(b for b in self._blocks() if feature < b[2].stop)
        return spelling, substrings[feature - columns.start]

    def _finding(self, feature: int, value: float) -> str:
        spelling, substring = self._substring(feature)
        return spelling.name(substring, self.channels_)

    def _pattern(
        self, training: Training, has: np.ndarray, target: int, feature: int, weight: float
    ) -> Pattern:
        spelling, substring = self._substring(feature)
        case = int(np.argmax(has * (1 + (training.targets == target))))
        one = training.strip.take([case])
        if spelling.is_sax:
            start, stop = runs(spelling.painted([substring], one, np.ones((1, 1))) > 0)[0]
        else:  # the whole of the first window that has it
            start = int(spelling.contained([substring], one, np.arange(one.bounds[1] + 1)).argmax())
            stop = start + spelling.window
        place = {"channel": spelling.channel, "start": start, "stop": stop}
        name = self._finding(feature, 1)
        return training.pattern(target, has, case, name=name, weight=weight, **place)
