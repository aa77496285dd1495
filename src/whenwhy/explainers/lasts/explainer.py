"""LASTS (Spinnato and others, ACM TKDD 18(2)): saliency, exemplars and rules, from labels alone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whenwhy.blackbox.game import case_rng
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases, stack_if_equal, take
from whenwhy.data.splitting import sample
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.explainers.base import Explainer
from whenwhy.explainers.lasts import metrics, search
from whenwhy.explainers.lasts.channels import MOST_SWAPS, telling_channels
from whenwhy.explainers.lasts.neighbourhood import FRESH, Neighbours, draw_neighbours
from whenwhy.explainers.lasts.space import Judge, Space
from whenwhy.explainers.lasts.surrogate import SURROGATES, Rules, fit_tree, read_rules
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.conditions import Rule
from whenwhy.explanations.lasts import LastsExplanation
from whenwhy.explanations.local_rules import LocalRules
from whenwhy.explanations.wording import class_name
from whenwhy.progress import progress_bar

_MOST_BACKGROUND = 1000
# Examining the model, and reading the case's own label and confidence.
_SERIES_SCORED_TO_BEGIN = 9
_FEWEST_NEIGHBOURS = 20
_RELIABLE = 0.8


@dataclass(frozen=True)
class _Account:
    """All that is found for one case."""

    nearest: np.ndarray
    exemplars: np.ndarray
    counterexemplars: np.ndarray
    rules: Rules
    note: str = ""
    measured: dict[str, float] = field(default_factory=dict)


@dataclass(eq=False, repr=False, kw_only=True)
class LASTS(Explainer):
    """Look-alike series from both sides of the decision, and rules about the shapes in them.

    `fit` trains an autoencoder on at most 1,000 background series. Each case then gets a saliency
    map, exemplars, counterexemplars, and a factual and counterfactual rules, from labels alone.
    Regressors and missing values are refused.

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
        _check_whole(data, "The background")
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

    def _explain(self, decisions: Decisions) -> LastsExplanation:
        if np.any(decisions.targets != decisions.predicted):
            raise WhenwhyError(
                "lasts explains the class that the model predicts. Leave out target=, and name "
                "the class to set it against with against=."
            )
        _check_whole(decisions.data, "X")
        accounts = []
        with progress_bar(len(decisions.data), self.name, "case", self.progress) as bar:
            cases = zip(decisions.data.X, decisions.predicted, decisions.rivals, strict=True)
            for x, own, rival in cases:
                left = self.budget - _SERIES_SCORED_TO_BEGIN
                judge = Judge(self.context.box.decide, own, rival, left)
                account = self._explain_case(x, judge)
                account.measured["calls"] = self.budget - judge.left
                accounts.append(account)
                bar.update()
        return self._packed(accounts, decisions)

    @property
    def _classes(self) -> np.ndarray:
        classes = self.context.box.classes
        assert classes is not None
        return classes

    def _explain_case(self, x: np.ndarray, judge: Judge) -> _Account:
        autoencoder, rng = self.learned["autoencoder"], case_rng(self.seed, x)
        space = Space(autoencoder.decode, x, autoencoder.encode(x[None])[0])
        measured = {"reconstruction_agrees": float(judge(space.reconstruction())[0] == judge.own)}
        crossing = search.nearest_crossing(space, judge, *self._unlike(judge), rng)
        no_rules = Rules(Rule((), self._classes[judge.own].item()))
        if crossing is None:
            wanted = (
                "another class"
                if judge.rival == NO_RIVAL
                else class_name(self._classes[judge.rival])
            )
            note = (
                f"No series of {wanted} was found near this one, so there are no exemplars or "
                "rules. The background may lack series that the model takes for that."
            )
            return _Account(x, x[None][:0], x[None][:0], no_rules, note, measured)
        kept_back = min(MOST_SWAPS, judge.left // 10) if len(x) > 1 else 0
        judge.left -= kept_back
        around = draw_neighbours(crossing, judge, self.neighbours, rng)
        judge.left += kept_back
        known, fresh = around.known, around.fresh
        measured |= {"distance": crossing.radius, "radius": around.radius}
        measured |= {"neighbours": len(known), "fresh": len(fresh)}
        exemplars = known.X[np.flatnonzero(known.is_own)[: self.exemplars]]
        counterexemplars = np.concatenate(
            [crossing.series[None], known.X[~known.is_own][: self.exemplars - 1]]
        )
        if len(fresh) < _FEWEST_NEIGHBOURS:
            note = "Too few neighbours lay on one side to learn rules from. Raise budget=."
            return _Account(crossing.series, exemplars, counterexemplars, no_rules, note, measured)
        channels = telling_channels(known, judge)
        tree = fit_tree(x, judge.own, known, channels, self.surrogate, self.conditions, self.seed)
        rules = read_rules(tree, x, known, fresh, self._classes)
        measured |= metrics.of_tree(tree, x, judge.own, known, fresh)
        measured |= metrics.usefulness(x, known, rng)
        note = _caveats(rules, measured["fidelity"], fresh)
        return _Account(crossing.series, exemplars, counterexemplars, rules, note, measured)

    def _unlike(self, judge: Judge) -> tuple[np.ndarray, Cases]:
        """The background series that could be counterexemplars: their codes, and themselves."""
        labels, classes = self.learned["labels"], self._classes
        is_any = judge.rival == NO_RIVAL
        chosen = np.flatnonzero(
            labels != classes[judge.own] if is_any else labels == classes[judge.rival]
        )
        return self.learned["codes"][chosen], take(self._background().X, chosen)

    def _packed(self, accounts: list[_Account], decisions: Decisions) -> LastsExplanation:
        shared = self.context.result_fields(decisions)
        shared |= {"method": self.name, "options": self.options}
        details = {
            name: np.array([account.measured.get(name, np.nan) for account in accounts], float)
            for name in metrics.NAMES
        }
        changes = [abs(a.nearest - x) for a, x in zip(accounts, decisions.data.X, strict=True)]
        notes = [account.note for account in accounts]
        return LastsExplanation(
            saliency=Attribution(
                values=stack_if_equal(changes),
                signed=False,
                score="label",
                notes=["" if len(a.counterexemplars) else a.note for a in accounts],
                **shared,
            ),
            exemplars=[account.exemplars for account in accounts],
            counterexemplars=[account.counterexemplars for account in accounts],
            rules=LocalRules(
                factual=[account.rules.factual for account in accounts],
                counterfactual=[account.rules.counterfactual for account in accounts],
                examples=[account.rules.examples for account in accounts],
                fidelity=details.pop("fidelity"),
                details=details,
                notes=notes,
                **shared,
            ),
            **shared,
        )


def _caveats(rules: Rules, fidelity: float, fresh: Neighbours) -> str:
    if not rules.counterfactual:
        return "No shape was found that tells the exemplars from the counterexemplars."
    notes = []
    if len(fresh) < FRESH:
        notes.append(f"Only {len(fresh)} of those could be drawn within the budget.")
    if len(set(fresh.labels[~fresh.is_own])) > 1:
        notes.append("Several other classes lie nearby, and that figure counts them as one.")
    if fidelity < _RELIABLE:
        notes.append("Guessing would reach 50%, so do not rely on these rules.")
    return " ".join(notes)


def _check_whole(data: Dataset, what: str) -> None:
    if (case := data.first_with_gaps()) is not None:
        raise WhenwhyError(
            f"{what} has missing values in case {data.ids[case]}, and lasts cannot encode those. "
            "Fill them in, or use method='occlusion'."
        )
