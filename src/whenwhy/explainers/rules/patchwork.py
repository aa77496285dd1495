"""Series pieced together from one case and the background, for Anchors and LORE."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.blackbox.segments import check_segments, segment
from whenwhy.data.series import aligned, take
from whenwhy.data.splitting import sample
from whenwhy.explainers.rules.local import Finding, Judge, LocalRuleExplainer
from whenwhy.explanations.conditions import Rule, check_whole
from whenwhy.explanations.segment_conditions import (
    STATISTICS,
    SegmentKept,
    SegmentStatistic,
    statistics,
)

# The donor that is the case itself.
OWN = 0
_MOST_DONORS, _DONOR = 1000, np.int16
_MOST_SEGMENTS, _SHORTEST_SEGMENT = 8, 3
_CELLS_AT_ONCE = 2**21


class Patchwork:
    """A recipe names a donor for each piece: one unbroken stretch of one segment and channel.

    The model is asked about each recipe once, since a search draws the same ones again and again.

    Attributes:
        statistics: `(donors, pieces, 3)`.
        known: the answer for each recipe so far, by its bytes; the case's own is the first.
    """

    def __init__(
        self, x: np.ndarray, background: np.ndarray, ids: np.ndarray, judge: Judge, rng: Rng
    ) -> None:
        self.judge, self.rng = judge, rng
        self.donors = np.concatenate([x[None], background], dtype=x.dtype)
        begins = np.diff(np.broadcast_to(ids, x.shape), prepend=-1) != 0
        sizes = np.diff(np.flatnonzero(begins), append=x.size)
        self.pieces: list[dict[str, Any]] = [
            {"channel": int(channel), "start": int(start), "stop": int(start + size)}
            for (channel, start), size in zip(np.argwhere(begins), sizes, strict=True)
        ]
        self.statistics = np.stack(
            [statistics(self.stretches(p)) for p in range(len(self))], axis=1
        )
        self.known = {np.full(len(self), OWN, _DONOR).tobytes(): judge.case.predicted[0]}

    def __len__(self) -> int:
        return len(self.pieces)

    def stretches(self, piece: int, X: np.ndarray | None = None) -> np.ndarray:
        """A view of that piece of each series; by default, of each donor."""
        place, X = self.pieces[piece], self.donors if X is None else X
        return X[:, place["channel"], place["start"] : place["stop"]]

    def strangers(self, n: int) -> np.ndarray:
        """Recipes that each take everything from one background series."""
        return np.repeat(self.rng.integers(1, len(self.donors), size=(n, 1)), len(self), axis=1)

    def partly_own(self, n: int) -> np.ndarray:
        """The same, but with a random share of the pieces kept from the case."""
        is_own = self.rng.random((n, len(self))) < self.rng.random((n, 1))
        return np.where(is_own, OWN, self.strangers(n))

    def series(self, recipes: np.ndarray) -> np.ndarray:
        X = np.empty((len(recipes), *self.donors.shape[1:]), self.donors.dtype)
        for piece, donors in enumerate(recipes.T):
            self.stretches(piece, X)[:] = self.stretches(piece)[donors]
        return X

    def answers(self, recipes: np.ndarray) -> np.ndarray:
        keys = [recipe.tobytes() for recipe in recipes.astype(_DONOR)]
        new = [key for key in dict.fromkeys(keys) if key not in self.known]
        size = max(1, _CELLS_AT_ONCE // self.donors[OWN].size)
        for some in (new[start : start + size] for start in range(0, len(new), size)):
            self.known |= zip(some, self.judge.answers(self.series(self.read(some))), strict=True)
        return np.array([self.known[key] for key in keys])

    def read(self, keys: Iterable[bytes]) -> np.ndarray:
        """The recipes that these keys of `known` stand for."""
        return np.frombuffer(b"".join(keys), _DONOR).reshape(-1, len(self))

    def meets(self, rule: Rule, recipes: np.ndarray) -> np.ndarray:
        """`rule.holds(series(recipes))`. A condition reads one piece, so its donors tell."""
        is_met, conditions = np.ones(len(recipes), dtype=bool), cast(Any, rule.conditions)
        for c in conditions:
            piece = self.pieces.index({"channel": c.channel, "start": c.start, "stop": c.stop})
            is_met &= c.holds(self.donors)[recipes[:, piece]]
        return is_met

    def above(self, piece: int, statistic: int, value: float) -> SegmentStatistic:
        place = self.pieces[piece]
        return SegmentStatistic(statistic=STATISTICS[statistic], above=float(value), **place)

    def kept(self, piece: int) -> SegmentKept:
        return SegmentKept(values=self.stretches(piece)[OWN].copy(), **self.pieces[piece])


@dataclass(eq=False, repr=False, kw_only=True)
class PatchworkExplainer(LocalRuleExplainer):
    """A method that swaps segments with the background, or with its series of `against`.

    Args:
        segments: the stretches that conditions speak of, as for maps; by default up to 8 of equal
            length. Each channel is treated apart.
    """

    needs_background = True

    segments: Any = None

    def _check_options(self) -> None:
        super()._check_options()
        check_segments(self.segments)

    def _learn(self) -> dict[str, Any]:
        box, background = self.context.box, self.context.background
        assert background is not None
        check_whole(background.data, "The background")
        if box.classes is not None:
            return {}
        return {"tolerances": box.predict(sample(background.data, _MOST_DONORS))[0].std(axis=0) / 2}

    def _search(self, patchwork: Patchwork) -> Finding:
        raise NotImplementedError

    def _find(self, x: np.ndarray, judge: Judge, rng: Rng) -> Finding:
        background, rival = self.context.background, judge.case.rivals[0]
        assert background is not None
        donors = (background.source if rival == NO_RIVAL else background.require_class(rival)).X
        donors = aligned(take(donors, rng.permutation(len(donors))[:_MOST_DONORS]), x.shape[-1])
        if self.learned:
            judge.tolerance = float(self.learned["tolerances"][judge.case.targets[0]])
        count = int(np.clip(x.shape[-1] // _SHORTEST_SEGMENT, 1, _MOST_SEGMENTS))
        ids = segment(x, count if self.segments is None else self.segments)
        return self._search(Patchwork(x, donors, ids, judge, rng))
