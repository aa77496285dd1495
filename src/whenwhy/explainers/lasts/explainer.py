"""LASTS (Spinnato and others, ACM TKDD 18(2)): saliency, exemplars and rules, from labels alone."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from whenwhy.blackbox.game import case_rng
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases, stack_if_equal
from whenwhy.data.splitting import sample
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.explainers.base import Explainer
from whenwhy.explainers.lasts import search
from whenwhy.explainers.lasts.channels import MOST_SWAPS, telling_channels
from whenwhy.explainers.lasts.neighbourhood import draw_neighbours
from whenwhy.explainers.lasts.space import Judge, Space
from whenwhy.explainers.lasts.surrogate import SHOWN, SURROGATES, fit_tree, read_tree
from whenwhy.explainers.rules.local import Finding, as_local_rules, check_targets_are_predictions
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.conditions import Rule, check_whole
from whenwhy.explanations.lasts import LastsExplanation
from whenwhy.explanations.wording import class_name
from whenwhy.progress import progress_bar

_MOST_BACKGROUND = 1000
# Examining the model, and reading the case's own label and confidence.
_SERIES_SCORED_TO_BEGIN = 9
_FEWEST_NEIGHBOURS = 20
# All the series that the model is asked about are held at once.
_MOST_VALUES = 2**29
_MEASURES = (
    *("neighbourhood_fidelity", "instance_fidelity", "reconstruction_agrees"),
    *(f"usefulness_{shown}" for shown in SHOWN),
    *("distance", "radius", "neighbours", "fresh", "calls"),
)


@dataclass(frozen=True)
class _Account:
    """All that is found for one case. The first counterexemplar is the nearest."""

    exemplars: np.ndarray
    counterexemplars: np.ndarray
    rules: Finding


@dataclass(eq=False, repr=False, kw_only=True)
class LASTS(Explainer):
    """Look-alike series from both sides of the decision, and rules about the shapes in them.

    `fit` trains an autoencoder on at most 1,000 background series. Each case then gets a saliency
    map, exemplars, counterexemplars, and a factual and counterfactual rules, from labels alone.
    Regressors and missing values are refused, and so is a `budget` of series that together have
    over 2^29 values: at the default, series of over 233,000.

    Paper: Spinnato, Guidotti, Monreale, Nanni, Pedreschi and Giannotti, "Understanding Any Time
    Series Classifier with a Subsequence-based Explainer", ACM TKDD 18(2), doi:10.1145/3624480. The
    article's body could not be consulted; the details are from the authors' code.

    Differences: the series itself is explained, since what the decoder misses of it is added to
    every neighbour. Encoded background series and noise give leads to the nearest counterexemplar,
    and bisection closes in, within 240 calls; if the decoder cannot make another class, the search
    heads for a real series of one. The ball of neighbours is halved, up to three times, while one
    side fills under 15% of it, and spare calls are aimed at the scarce side. Rules name at most
    three channels: those whose swap most often changes the label. Each node of the tree picks its
    own shapelet and threshold, or its own pattern, and must put right 0.3% of the neighbours.
    Fidelity is measured on neighbours that the tree never saw.

    Args:
        surrogate: what the rules speak of: "shapelet" for real stretches refined by gradient, or
            "sax" for patterns chosen by chi-square.
        budget: the most series that the model scores for a case, after `fit`.
        conditions: the most conditions in a rule.
        neighbours: how many series the rules learn from. 200 more test them.
        exemplars: how many series of each side the result keeps.
        latent: the size of the autoencoder's code; by default 2 or 3, from the data.
        epochs: the autoencoder's training; by default at most about 1,000 updates.
    """

    name = "lasts"
    gives = "LastsExplanation"
    needs_background = True

    surrogate: str = "shapelet"
    budget: int = 2300
    conditions: int = 4
    neighbours: int = 1600
    exemplars: int = 50
    latent: int | None = None
    epochs: int | None = None

    def _check_options(self) -> None:
        check_choice("surrogate", self.surrogate, SURROGATES)
        least = _SERIES_SCORED_TO_BEGIN + 1 + search.MOST_CALLS + 5 * _FEWEST_NEIGHBOURS
        check_count("budget", self.budget, least)
        check_count("conditions", self.conditions)
        check_count("neighbours", self.neighbours, _FEWEST_NEIGHBOURS)
        check_count("exemplars", self.exemplars)
        check_count("latent", self.latent, optional=True)
        check_count("epochs", self.epochs, optional=True)

    def _learn(self) -> dict[str, Any]:
        from whenwhy.models.autoencoder import Autoencoder

        box = self.context.box
        if box.classes is None:
            raise WhenwhyError(
                "lasts explains classifiers, and this model predicts values. Use method='auto'."
            )
        data = self._background()
        self._check(data, "The background")
        autoencoder = Autoencoder.trained_on(
            data.X, latent=self.latent, epochs=self.epochs, seed=self.seed, progress=self.progress
        )
        # Labels, not positions: a bare function's classes are numbered as they are met.
        decided = box.predict(data)[1]
        labels = box.classes[decided]
        return {"autoencoder": autoencoder, "codes": autoencoder.encode(data.X), "labels": labels}

    def _background(self) -> Dataset:
        assert self.context.background is not None
        return sample(self.context.background.data, _MOST_BACKGROUND, self.seed)

    def _check(self, data: Dataset, what: str) -> None:
        check_whole(data, what)
        values = data.n_channels * int(data.lengths.max())
        if values * self.budget > _MOST_VALUES:
            raise WhenwhyError(
                f"lasts holds budget={self.budget:,} series at once, so each may have "
                f"{_MOST_VALUES // self.budget:,} values, not {values:,}. Lower budget=, or "
                "explain fewer channels or shorter windows."
            )

    def _explain(self, decisions: Decisions) -> LastsExplanation:
        check_targets_are_predictions(self, decisions)
        self._check(decisions.data, "X")
        accounts, background = [], self._background().X
        with progress_bar(len(decisions.data), self.name, "case", self.progress) as bar:
            cases = zip(decisions.data.X, decisions.predicted, decisions.rivals, strict=True)
            for x, own, rival in cases:
                left = self.budget - _SERIES_SCORED_TO_BEGIN
                judge = Judge(self.context.box.decide, own, rival, left)
                accounts.append(self._account(x, judge, background))
                accounts[-1].rules.details["calls"] = self.budget - judge.left
                bar.update()
        return self._packed(accounts, decisions)

    def _account(self, x: np.ndarray, judge: Judge, background: Cases) -> _Account:
        autoencoder, rng = self.learned["autoencoder"], case_rng(self.seed, x)
        classes, labels = self.context.box.classes, self.learned["labels"]
        assert classes is not None
        space = Space(autoencoder.decode, x, autoencoder.encode(x[None])[0])
        measures = dict.fromkeys(_MEASURES, np.nan)
        measures["reconstruction_agrees"] = judge(space.reconstruction())[0] == judge.own
        is_any = judge.rival == NO_RIVAL
        unlike = labels != classes[judge.own] if is_any else labels == classes[judge.rival]
        codes, series = self.learned["codes"][unlike], list(compress(background, unlike))
        crossing = search.nearest_crossing(space, judge, codes, series, rng)
        rules = Finding(Rule((), classes[judge.own].item()), details=measures)
        if crossing is None:
            wanted = "another class" if is_any else class_name(classes[judge.rival])
            note = (
                f"No series of {wanted} was found near this one, so there are no exemplars or "
                "rules. The background may lack series that the model takes for that."
            )
            return _Account(x[None][:0], x[None][:0], replace(rules, notes=note))
        kept_back = min(MOST_SWAPS, judge.left // 10) if len(x) > 1 else 0
        judge.left -= kept_back
        known, fresh, radius = draw_neighbours(crossing, judge, self.neighbours, rng)
        judge.left += kept_back
        measures.update(distance=crossing.radius, radius=radius)
        measures.update(neighbours=len(known), fresh=len(fresh))
        if len(fresh) < _FEWEST_NEIGHBOURS:
            note = "Too few neighbours lay on one side to learn rules from. Raise budget=."
            rules = replace(rules, notes=note)
        else:
            channels = telling_channels(known, judge)
            tree = fit_tree(
                x, judge.own, known, channels, self.surrogate, self.conditions, self.seed
            )
            rules = read_tree(tree, x, judge.own, known, fresh, classes, rng)
            rules = replace(rules, details=measures | rules.details)
        exemplars = known.X[np.flatnonzero(known.is_own)[: self.exemplars]]
        others = known.X[np.flatnonzero(~known.is_own)[: self.exemplars - 1]]
        return _Account(exemplars, np.concatenate([crossing.series[None], others]), rules)

    def _packed(self, accounts: list[_Account], decisions: Decisions) -> LastsExplanation:
        shared = self.context.result_fields(decisions)
        shared |= {"method": self.name, "options": self.options}
        rules = as_local_rules([account.rules for account in accounts], **shared)
        details = {name: np.array(column, float) for name, column in rules.details.items()}
        counter = [account.counterexemplars for account in accounts]
        pairs = zip(counter, decisions.data.X, strict=True)
        changes = [abs((found[0] if len(found) else x) - x) for found, x in pairs]
        return LastsExplanation(
            saliency=Attribution(
                values=stack_if_equal(changes),
                signed=False,
                score="label",
                notes=["" if len(a.counterexemplars) else a.rules.notes for a in accounts],
                **shared,
            ),
            exemplars=[account.exemplars for account in accounts],
            counterexemplars=counter,
            rules=replace(rules, details=details),
            **shared,
        )
