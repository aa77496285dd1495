"""`Exam`: the cases and the settings that the parts of one audit share."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from whenwhy.blackbox.outliers import made_up_outliers
from whenwhy.data.dataset import Dataset
from whenwhy.evaluation.similarity import correlations
from whenwhy.explainers.attribution.occlusion import Occlusion
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.measures import mean_of
from whenwhy.explanations.wording import number
from whenwhy.trust.batches import edited
from whenwhy.trust.novelty import MOST_REFERENCES, View, references
from whenwhy.trust.probe import Answers, NotPossible, Probe, at_most
from whenwhy.trust.refitting import refitted
from whenwhy.trust.spread import member_answers

# Parts that ask about a case only once can afford this many times `cases`.
_MORE_WHEN_CHEAP = 20
# Refitted copies get seeds that a user's own model is unlikely to have had.
_FIRST_SEED = 1000
_CASES_EXPLAINED = 10


@dataclass(frozen=True)
class Sample:
    data: Dataset
    clean: Answers
    truth: np.ndarray | None

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, cases: Any) -> "Sample":
        truth = None if self.truth is None else self.truth[cases]
        return Sample(self.data[cases], self.clean[cases], truth)

    @property
    def is_right(self) -> np.ndarray:
        return np.asarray(self.clean.labels == self.truth)


@dataclass(kw_only=True)
class Exam:
    probe: Probe
    cases: int
    draws: int | None
    alpha: float | None
    explainer: Explainer | None
    outliers: Dataset | None
    ensemble: list[Any]
    refits: int
    seed: int
    skipped: dict[str, str] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse bad input before any long work."""
        self.probe.truth(self.pool)
        first = self.some[0]
        member_answers([self.probe, *self._others], first.data)
        if self.explainer is not None:
            self.maps(self.explainer, first.data, first.clean)

    def rng(self, purpose: str) -> np.random.Generator:
        """A part's randomness does not depend on which other parts run."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    @cached_property
    def is_new(self) -> np.ndarray:
        return self.probe.context.is_unseen(self.probe.data)

    @cached_property
    def pool(self) -> Dataset:
        """In random order. If the model may have seen every case, their labels prove nothing."""
        data = self.probe.data
        data = data[self.is_new] if self.is_new.any() else data.but(y=None, task=None)
        return at_most(data, _MORE_WHEN_CHEAP * self.cases, self.rng("cases"))

    @cached_property
    def some(self) -> Sample:
        """The cases that are changed in many ways."""
        data = self.pool[: self.cases]
        return Sample(data, self.probe.answers(data), self.probe.truth(data))

    @property
    def few(self) -> Sample:
        """Those that gradients are taken through, many times over."""
        return self.some[: max(1, self.cases // 2)]

    @property
    def explained(self) -> Sample:
        """Those whose maps are compared."""
        return self.some[:_CASES_EXPLAINED]

    @cached_property
    def held_out(self) -> View:
        if not self.is_new.any():
            raise NotPossible(
                "The model may have been trained on these very cases. Audit it on others."
            )
        return View(self.probe, self.pool)

    @cached_property
    def apart(self) -> View:
        """Those of `held_out` that are not among `known`, to which they would be nearest."""
        known, held = self.known, self.held_out
        is_apart = known.lacks(held.data)
        if not is_apart.any():
            raise NotPossible("These very cases are the background. Audit the model on others.")
        return held if is_apart.all() else View(self.probe, held.data[is_apart])

    @property
    def labelled(self) -> Sample:
        """The held-out cases, for parts that cannot do without the truth."""
        view = self.held_out
        if (truth := self.probe.truth(view.data)) is None:
            raise NotPossible("This needs labels or targets, and the data has none.")
        return Sample(view.data, view.answers, truth)

    @cached_property
    def known(self) -> View:
        return references(self.probe, min(MOST_REFERENCES, _MORE_WHEN_CHEAP * self.cases))

    @cached_property
    def strange(self) -> View:
        """The user's outliers, or else made-up ones."""
        rng = self.rng("outliers")
        if self.outliers is not None:
            return View(self.probe, at_most(self.outliers, _MORE_WHEN_CHEAP * self.cases, rng))
        like = self.pool[np.arange(self.cases) % len(self.pool)]
        made = edited(like, lambda _, X: made_up_outliers(X, self.probe.moments, rng))
        return View(self.probe, made)

    @property
    def strange_words(self) -> str:
        return "made-up outliers" if self.outliers is None else "given outliers"

    @cached_property
    def _others(self) -> list[Probe]:
        return [self.probe.sibling(model) for model in self.ensemble]

    @cached_property
    def members(self) -> list[Probe]:
        """The model, the others of its ensemble, and its copies trained with other seeds."""
        probe, layout = self.probe, self.probe.box.adapter.layout
        if self.refits and probe.background is None:
            raise NotPossible("Training again needs the training set. Pass it as background=.")
        seeds = self.seed + _FIRST_SEED + np.arange(self.refits)
        copies = (refitted(probe.model, probe.ordinary, layout, seed) for seed in seeds.tolist())
        return [probe, *self._others, *map(probe.sibling, copies)]

    def maps(self, explainer: Explainer, data: Dataset, clean: Answers) -> list[np.ndarray]:
        """`(channels, time)` relevance for the answers in `clean`."""
        classes = self.probe.box.classes
        target = int(self.probe.columns[0]) if classes is None else classes[clean.labels]
        values = explainer.explain(data, target=target).values
        return [np.broadcast_to(own, x.shape) for own, x in zip(values, data.X, strict=True)]

    def explainer_of(self, probe: Probe) -> Explainer:
        """The user's, fitted to that model; or else a quick one."""
        if self.explainer is not None:
            return self.explainer.fitted_within(probe.context, probe.data)
        if probe.has_gradients:
            from whenwhy.explainers.attribution.saliency import Saliency  # it loads torch

            return Saliency(probe.model, progress=False).within(probe.context)
        budget = 40 + 25 * probe.data.n_channels
        occlusion = Occlusion(probe.model, per_channel=True, budget=budget, progress=False)
        return occlusion.within(probe.context)


def map_similarity(first: list[np.ndarray], second: list[np.ndarray]) -> float:
    """The mean rank correlation of pairs of maps, leaving out constant ones."""
    return mean_of(correlations(first, second))


def quality_in_words(probe: Probe, value: float) -> str:
    """An accuracy or an error."""
    return f"{value:.1%}" if probe.is_classifier else number(value)


def deviations(size: float) -> str:
    return "1 standard deviation" if size == 1 else f"{size:.2g} standard deviations"
