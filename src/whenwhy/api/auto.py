"""`Auto`: choosing a method by trying several on the background."""

import math
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.api.candidates import Candidate, candidates
from whenwhy.api.registry import explainer_class
from whenwhy.blackbox.baselines import check_baseline
from whenwhy.blackbox.scores import SCORES
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset, counted
from whenwhy.data.splitting import sample
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.evaluation.bench import Bench, Claims
from whenwhy.evaluation.curves import default_fillers, faithfulness
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.measures import is_clearly_positive
from whenwhy.explanations.wording import number
from whenwhy.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

_FRACTIONS = np.array([0, 0.08, 0.2, 0.4, 0.6, 0.8, 0.92, 1])
_SCORING_COST = 3 * 2 * (len(_FRACTIONS) - 2)
_ROUNDS, _MOST_CASES_A_ROUND = 2, 12
# The default search scores this many steps in all, so that its time hardly depends on length.
_SEARCHED_STEPS, _MOST_SEARCHED = 1_500_000, 20_000


@dataclass(eq=False, repr=False, kw_only=True)
class Auto(Explainer):
    """The method and baseline whose maps are the most faithful on a few background series.

    The candidates are occlusion and Shapley values at two sizes each, channel by channel. A network
    adds Integrated Gradients and, for one channel, CAM; a model that explains itself adds its own
    account. Shapley values and Integrated Gradients are also tried from background series, and
    Shapley values from a line across each gap. All are scored by deletion with three fillers on up
    to 12 series, and the better half on up to 12 more. `.trials` has the scores, and each result's
    `.choice` says what was chosen and why.

    Without a background, or the budget for a trial, it takes Integrated Gradients where the model
    has gradients and otherwise occlusion, and says that the choice is untested.

    Paper: none; the method is whenwhy's own.

    Differences: none known.

    Args:
        score: what is explained: "logit", "probability" or "margin". By default the chosen
            method's own.
        baseline: the only baseline to try.
        budget: leave out candidates that score more series than this for a case.
        search_budget: about how many series the model may score while choosing: by default 1.5
            million steps' worth, and at most 20,000. It is a count and not a time, so a seed
            always gives the same choice.
    """

    name = "auto"
    gives = "Attribution"

    score: str | None = None
    baseline: Any = None
    budget: int | None = None
    search_budget: int | None = None

    def _check_options(self) -> None:
        check_baseline(self.baseline)
        check_choice("score", self.score, [None, *SCORES])
        check_count("budget", self.budget, optional=True)
        check_count("search_budget", self.search_budget, least=0, optional=True)

    @property
    def chosen(self) -> Explainer:
        """The explainer that `fit` settled on."""
        method, options = self.learned["method"], self.learned["options"]
        return self._explainer(method, **options, progress=self.progress, n_jobs=self.n_jobs)

    @property
    def trials(self) -> "pd.DataFrame":
        """Each candidate that was tried, with its faithfulness and on how many series."""
        import pandas as pd

        return pd.DataFrame(self.learned["trials"], columns=["candidate", "faithfulness", "cases"])

    def _explainer(self, method: str, **options: Any) -> Explainer:
        options |= {"against": self.against, "seed": self.seed}
        # Only where it was given, since a model's own account has no choice of score.
        options |= {"score": self.score} if self.score else {}
        return explainer_class(method)(self.model, **options).within(self.context)

    def _explain(self, decisions: Decisions) -> Any:
        result = self.chosen.explain_decided(decisions)
        # Advice about the chosen method's options is of no use to someone who did not choose it.
        notes = [re.sub(r"; raise \w+=\.$", ".", note) for note in result.notes]
        return replace(result, notes=notes, choice=self.learned["choice"])

    def _learn(self) -> dict[str, Any]:
        background = self.context.background
        field = candidates(self.context, self._examples, self.baseline)
        cheapest = min(_most_scored(candidate) for candidate in field)
        field = [c for c in field if self.budget is None or _most_scored(c) <= self.budget]
        if not field:
            raise WhenwhyError(f"budget={self.budget} is too small. Give at least {cheapest}.")
        tried = self._race(field, background.data) if background and len(field) > 1 else []
        if tried:
            winner, choice = tried[0][0], _reason(tried)
        else:
            why = "none could be tried in its budget" if background else "there is no background"
            winner = field[0]
            choice = f"auto took {winner.words()} untested, as {why}."
        return {
            "method": winner.method,
            "options": winner.options,
            "choice": choice,
            "trials": [[c.words(), float(scores.mean()), len(scores)] for c, scores in tried],
        }

    def _race(
        self, field: list[Candidate], background: Dataset
    ) -> list[tuple[Candidate, np.ndarray]]:
        """Each candidate with its scores, best first. Those of the last round come before all."""
        budget = self.search_budget
        if budget is None:
            budget = min(_MOST_SEARCHED, int(_SEARCHED_STEPS / np.mean(background.lengths)))
        pool = sample(background, _ROUNDS * _MOST_CASES_A_ROUND, self.seed)
        unused = np.random.default_rng(self.seed).permutation(len(pool))
        running = [(candidate, np.empty(0)) for candidate in field]
        out: list[tuple[Candidate, np.ndarray]] = []
        with progress_bar(_ROUNDS, "Choosing a method", "round", self.progress) as bar:
            for left in range(_ROUNDS, 0, -1):
                cost = sum(candidate.cost + _SCORING_COST for candidate, _ in running)
                affordable = math.ceil(budget / left) // cost if running else 0
                if (count := min(affordable, _MOST_CASES_A_ROUND, len(unused))) == 0:
                    continue
                budget -= count * cost
                bench, unused = self._bench(pool[unused[:count]]), unused[count:]
                scored = [(c, np.append(old, self._try(c, bench))) for c, old in running]
                ranked = sorted(
                    (pair for pair in scored if np.isfinite(pair[1]).all()),
                    key=lambda pair: -pair[1].mean(),
                )
                kept = max(2, math.ceil(len(ranked) / 2))
                running, out = ranked[:kept], ranked[kept:] + out
                bar.update()
        return [pair for pair in running + out if len(pair[1])]

    def _bench(self, cases: Dataset) -> Bench:
        box = self.context.box
        # Which of a forecaster's outputs will be asked about is not known yet, so they take turns.
        outputs = np.linspace(0, box.width - 1, len(cases)).astype(int)
        target = outputs if box.classes is None else None
        # Without `against`, or it could change how the cases of that very class are explained.
        return Bench(self.context, self.context.decide(cases, target), self.seed)

    def _try(self, candidate: Candidate, bench: Bench) -> np.ndarray:
        """NaN for a candidate that this model turns out not to allow."""
        try:
            explainer = self._explainer(candidate.method, **candidate.options, progress=False)
            claims = Claims.of(explainer.explain_decided(bench.decisions))
        except WhenwhyError:
            return np.array([np.nan])
        scores = [faithfulness(bench, claims, f, _FRACTIONS) for f in default_fillers(bench)]
        return np.mean(scores, axis=0)


def _most_scored(candidate: Candidate) -> int:
    return candidate.options.get("budget", candidate.cost)


def _reason(tried: list[tuple[Candidate, np.ndarray]]) -> str:
    (winner, scores), *others = tried
    text = (
        f"auto chose {winner.words()}, the most faithful of {counted(len(tried), 'candidate')} on "
        f"{len(scores)} background series: it scored {number(scores.mean(), 1)}, where chance is 0"
    )
    if not others:
        return f"{text}."
    second, its = others[0]
    lead = "" if is_clearly_positive(scores[: len(its)] - its) else ", which is within noise"
    return f"{text}. The runner-up, {second.words()}, scored {number(its.mean(), 1)}{lead}."
