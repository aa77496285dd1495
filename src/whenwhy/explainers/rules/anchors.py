"""Anchors (Ribeiro, Singh and Guestrin, 2018), on the segments of a series."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from whenwhy.errors import check_number
from whenwhy.explainers.rules.local import Finding
from whenwhy.explainers.rules.patchwork import OWN, Patchwork, PatchworkExplainer
from whenwhy.explanations.conditions import Condition, rounded
from whenwhy.explanations.segment_conditions import SegmentKept
from whenwhy.explanations.wording import percent

_BEAM, _DELTA, _TOLERANCE = 4, 0.1, 0.15
_BATCH, _FIRST_BATCH, _MOST_TO_SETTLE = 100, 8, 600
_PIECES_TRIED = 3
_QUANTILES = (0.25, 0.5, 0.75)
# Shares of the budget: for ranking the pieces, for each length of rule, for keeping pieces whole
# if the beam finds nothing, and for the last test.
_RANKING, _EACH_LENGTH, _FALLING_BACK, _TESTING = 0.05, 0.15, 0.25, 0.04


@dataclass(frozen=True, eq=False)
class _Predicate:
    """A condition that the case meets, and which donors meet it. `topic` is what it is about."""

    condition: Condition
    piece: int
    topic: tuple[int, bool] | None
    donors: np.ndarray


@dataclass
class _Candidate:
    predicates: frozenset[int]
    kept: int = 0
    tried: int = 0

    @property
    def precision(self) -> float:
        return self.kept / self.tried


@dataclass(eq=False, repr=False, kw_only=True)
class Anchors(PatchworkExplainer):
    """The few conditions under which the label holds, whatever the rest of the series is.

    A beam of four rules grows one condition at a time, chosen by KL-LUCB bounds. Of the shortest
    rules that pass, the one that covers most of the background wins. `details` has each rule's
    `lower_bound` on precision, and whether it `reached` the target.

    Paper: Ribeiro, Singh and Guestrin, 2018.

    Differences: the form for series is whenwhy's own: a condition keeps a segment whole, or bounds
    its mean, slope or deviation. To stay within the budget, one shared sample first ranks the
    segments, and each step tries only the best three that are unused. If the beam finds nothing,
    ever more segments are kept whole.

    Args:
        precision: the share of series under the rule that must keep the label.
        budget: the most series that the model scores for a case.
    """

    name = "anchors"

    precision: float = 0.95
    budget: int = 10_000

    def _check_options(self) -> None:
        super()._check_options()
        check_number("precision", self.precision, 0, 1)

    def _search(self, patchwork: Patchwork) -> Finding:
        judge, testing = patchwork.judge, max(50, int(_TESTING * self.spendable))
        search = _BeamSearch(patchwork, self.spendable - testing, self.precision)
        best = search.run()
        bound = float(search.bounds([best])[0][0])
        # The search favours rules that were lucky, so the figure that is reported is a new one.
        fresh = _Candidate(best.predicates)
        search.test([fresh], testing)
        conditions = _joined([search.predicates[i].condition for i in sorted(best.predicates)])
        reached = bound >= self.precision
        missed = f"No rule within the budget was shown to reach {percent(self.precision)}."
        return Finding(
            judge.rule(conditions, coverage=search.coverage(best), precision=fresh.precision),
            fresh.precision,
            {"lower_bound": bound, "reached": reached},
            judge.notes("" if reached else missed),
        )


class _BeamSearch:
    """A series counts against the budget each time that it is drawn, though it is scored once."""

    def __init__(self, patchwork: Patchwork, budget: int, wanted: float) -> None:
        self.patchwork, self.wanted = patchwork, wanted
        self.budget = self.left = budget
        self.predicates = [
            p for piece in range(len(patchwork)) for p in _predicates(patchwork, piece)
        ]

    def run(self) -> _Candidate:
        beam = [_Candidate(frozenset())]
        self.test(beam, min(_BATCH, self.left // 2))
        if self._is_anchor(beam[0]) or self.left < _BATCH:
            return beam[0]
        finalists, ranking = list(beam), self._pieces_by_effect()
        while beam and self.left > _FALLING_BACK * self.budget:
            beam = self._best(self._extended(beam, ranking))
            finalists += beam
            if accepted := [candidate for candidate in beam if self._is_anchor(candidate)]:
                return max(accepted, key=self.coverage)
        for candidate in self._kept_whole(ranking):
            if self.left < _BATCH:
                break
            self.test([candidate], _BATCH // 2)
            finalists.append(candidate)
            if self._is_anchor(candidate):
                return candidate
        return finalists[int(np.argmax(self.bounds(finalists)[0]))]

    def test(self, candidates: list[_Candidate], n: int) -> None:
        """Ask about `n` more series under each rule, with everything else from the background."""
        recipes = self.patchwork.strangers(n * len(candidates))
        for candidate, own in zip(candidates, np.split(recipes, len(candidates)), strict=True):
            for piece, allowed in self._donors(candidate).items():
                others = np.flatnonzero(allowed)[1:]
                drawn = self.patchwork.rng.choice(others, n) if len(others) else OWN
                own[:, piece] = np.where(allowed[own[:, piece]], own[:, piece], drawn)
        for candidate, kept in zip(candidates, self._keeps(recipes).reshape(-1, n), strict=True):
            candidate.kept += int(kept.sum())
            candidate.tried += n

    def coverage(self, candidate: _Candidate) -> float:
        """The share of the background that meets the rule."""
        everyone = np.ones(len(self.patchwork.donors), dtype=bool)
        return float(np.all([everyone, *self._donors(candidate).values()], axis=0)[1:].mean())

    def bounds(self, candidates: list[_Candidate], level: float | None = None) -> np.ndarray:
        """The lower and upper bound on each precision."""
        level = level or math.log((1 + (_BEAM - 1) * len(self.patchwork)) / _DELTA)
        tried = np.array([candidate.tried for candidate in candidates])
        return kl_bounds(np.array([candidate.precision for candidate in candidates]), level / tried)

    def _keeps(self, recipes: np.ndarray) -> np.ndarray:
        self.left -= len(recipes)
        return self.patchwork.judge.keeps(self.patchwork.answers(recipes))

    def _donors(self, candidate: _Candidate) -> dict[int, np.ndarray]:
        allowed: dict[int, np.ndarray] = {}
        for predicate in (self.predicates[i] for i in sorted(candidate.predicates)):
            allowed[predicate.piece] = predicate.donors & allowed.get(predicate.piece, True)
        return allowed

    def _is_anchor(self, candidate: _Candidate) -> bool:
        while True:
            lower, upper = self.bounds([candidate])[:, 0]
            is_open = lower < self.wanted <= min(upper, candidate.precision + 0.02)
            if not is_open or self.left < _BATCH or candidate.tried >= _MOST_TO_SETTLE:
                return bool(lower >= self.wanted)
            self.test([candidate], _BATCH)

    def _pieces_by_effect(self) -> list[int]:
        """One shared sample ranks the pieces, which spares trying every predicate at each step."""
        recipes = self.patchwork.partly_own(max(_BATCH // 2, int(_RANKING * self.budget)))
        kept = self._keeps(recipes)
        return np.argsort(-(kept - kept.mean()) @ (recipes == OWN), kind="stable").tolist()

    def _kept_whole(self, ranking: list[int]) -> list[_Candidate]:
        """Ever more of the first pieces left as they are: a narrow rule, but seldom a wrong one."""
        whole = {p.piece: i for i, p in enumerate(self.predicates) if p.topic is None}
        sizes = np.unique(np.geomspace(1, max(1, len(ranking) - 1), 16).round()).astype(int)
        return [_Candidate(frozenset(whole[piece] for piece in ranking[:size])) for size in sizes]

    def _extended(self, beam: list[_Candidate], ranking: list[int]) -> list[_Candidate]:
        """Each rule with one more predicate, on one of the first pieces that it leaves free."""
        longer: dict[frozenset[int], None] = {}
        for parent in beam:
            own = {i: self.predicates[i] for i in parent.predicates}
            taken = {(old.piece, old.topic) for old in own.values()}
            used = {piece for piece, _ in taken}
            fresh = [piece for piece in ranking if piece not in used][:_PIECES_TRIED]
            for i, new in enumerate(self.predicates):
                is_new = not taken & {(new.piece, None), (new.piece, new.topic)}
                if is_new and new.piece in (*used, *fresh):
                    # A piece that is kept whole needs no other condition.
                    needed = [j for j, old in own.items() if new.topic or old.piece != new.piece]
                    longer[frozenset([*needed, i])] = None
        return [_Candidate(predicates) for predicates in longer]

    def _best(self, candidates: list[_Candidate]) -> list[_Candidate]:
        """KL-LUCB: sample the two rules that most blur the line between the beam and the rest."""
        floor = max(0, self.left - max(_BATCH * _BEAM, int(_EACH_LENGTH * self.budget)))
        # If the budget cannot try them all, those that keep a piece whole are the safest.
        candidates.sort(key=self.coverage)
        candidates = candidates[: (self.left - floor) * 2 // 3 // _FIRST_BATCH][::-1]
        if not candidates:
            return []
        self.test(candidates, _FIRST_BATCH)
        turn = 0
        while True:
            turn += 1
            ranked = sorted(candidates, key=lambda candidate: -candidate.precision)
            if len(ranked) <= _BEAM or self.left - floor < _BATCH // 2:
                return ranked[:_BEAM]
            level = math.log(405.5 * len(ranked) * turn**1.1 / _DELTA)
            lower, upper = self.bounds(ranked, level + math.log(level))
            weakest, rival = np.argmin(lower[:_BEAM]), _BEAM + np.argmax(upper[_BEAM:])
            if upper[rival] - lower[weakest] <= _TOLERANCE:
                return ranked[:_BEAM]
            self.test([ranked[weakest], ranked[rival]], _BATCH // 4)


def _predicates(patchwork: Patchwork, piece: int) -> list[_Predicate]:
    """The piece kept whole, and the case's side of each quartile of each statistic."""
    whole = patchwork.kept(piece)
    found = [_Predicate(whole, piece, None, whole.holds(patchwork.donors))]
    for statistic, values in enumerate(patchwork.statistics[:, piece].T):
        cuts = rounded(np.quantile(values[1:], _QUANTILES), np.ptp(values[1:]))
        for cut in np.unique(cuts):
            condition, is_above = patchwork.above(piece, statistic, cut), bool(values[OWN] > cut)
            donors = (values > cut) == is_above
            # With no donor but the case, a range would only be tested as "kept whole".
            if donors[1:].any() and not donors.all():
                condition = condition if is_above else condition.negated()
                found.append(_Predicate(condition, piece, (statistic, is_above), donors))
    return found


def _joined(conditions: list[Any]) -> tuple[Condition, ...]:
    """Neighbouring stretches that are both kept whole read better as one."""
    joined = conditions[:1]
    for new in conditions[1:]:
        old = joined[-1]
        are_kept = isinstance(old, SegmentKept) and isinstance(new, SegmentKept)
        if are_kept and (old.channel, old.stop) == (new.channel, new.start):
            joined[-1] = replace(old, stop=new.stop, values=np.append(old.values, new.values))
        else:
            joined.append(new)
    return tuple(joined)


def kl_bounds(shares: np.ndarray, divergence: np.ndarray) -> np.ndarray:
    """The least and greatest probability within a Kullback-Leibler divergence of each share."""
    from scipy.special import rel_entr

    inside, outside = np.array([shares, shares]), np.array([[0.0], [1.0]])
    for _ in range(20):
        middle = (inside + outside) / 2
        is_near = rel_entr(shares, middle) + rel_entr(1 - shares, 1 - middle) <= divergence
        inside, outside = np.where(is_near, middle, inside), np.where(is_near, outside, middle)
    return inside
