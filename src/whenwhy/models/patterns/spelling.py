"""One way of turning a channel into words."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whenwhy.shapes.lookup import Lookup
from whenwhy.shapes.sax import as_text, bits_per_letter, sax_along, without_repeats
from whenwhy.shapes.sfa import equal_depth_cuts, fourier_along, sfa_along
from whenwhy.shapes.strip import Strip
from whenwhy.storage import Storable

# How far the letters of two words may differ for the later one to be dropped as a repeat.
SLACK = {"exact": 0, "mindist": 1, "none": None}

Substring = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Spelling(Storable):
    """SAX; or with `cuts` SFA, whose `alphabet` counts the letters of all places together."""

    channel: int
    window: int
    letters: int
    alphabet: int
    cuts: np.ndarray | None = None

    @classmethod
    def fourier(cls, strip: Strip, channel: int, window: int, letters: int, bins: int) -> Self:
        parts = fourier_along(strip.values[channel], strip.bounds, window, letters)
        return cls(channel, window, letters, letters * bins, equal_depth_cuts(parts, bins))

    @property
    def is_sax(self) -> bool:
        return self.cuts is None

    def words(self, strip: Strip, reduction: str = "none") -> np.ndarray:
        """The word that begins at each step; `NOWHERE` if none fits or it is dropped."""
        along, slack = (strip.values[self.channel], strip.bounds, self.window), SLACK[reduction]
        if self.cuts is None:
            words = sax_along(*along, self.letters, self.alphabet)
        else:
            words = sfa_along(*along, self.cuts)
        if slack is None:
            return words
        return without_repeats(words, strip.bounds, bits_per_letter(self.alphabet), slack)

    def contained(self, wanted: list[Substring], strip: Strip, bounds: np.ndarray) -> np.ndarray:
        """`(parts, substrings)`: which of them each part of the strip between `bounds` has."""
        return Lookup(wanted, self.letters, self.alphabet).contained(self.words(strip), bounds)

    def painted(self, wanted: list[Substring], strip: Strip, amounts: np.ndarray) -> np.ndarray:
        """Each `(case, substring)` amount, spread over the steps of its matches."""
        lookup = Lookup(wanted, self.letters, self.alphabet)
        return lookup.painted(self.words(strip), strip.bounds, self.window, amounts.copy())

    def name(self, letters: Substring, channels: tuple[str, ...]) -> str:
        """Such as "SAX abbd (window 30)". In SFA, a dash is a coefficient that does not matter."""
        channel = f"{channels[self.channel]}, " if len(channels) > 1 else ""
        text = f"SAX {as_text(letters)}"
        if self.cuts is not None:
            places, bins = np.divmod(letters, self.alphabet // self.letters)
            text = "SFA " + ("-" * places[0] + as_text(bins)).ljust(self.letters, "-")
        return f"{text} ({channel}window {self.window})"
