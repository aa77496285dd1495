"""What counterfactual methods share: the goal, the limits, the budget and the final check."""

import copy
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.nearest import References
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import equal_length_groups, stack_if_equal
from whenwhy.errors import WhenwhyError, check_count, check_number
from whenwhy.explainers.base import Explainer
from whenwhy.explainers.counterfactuals.aims import Aims, usual_predictions
from whenwhy.explainers.counterfactuals.goals import ClassGoal, Goal, RangeGoal
from whenwhy.explainers.counterfactuals.limits import Limits
from whenwhy.explainers.counterfactuals.lockstep import in_lockstep
from whenwhy.explainers.counterfactuals.trial import Budget, Edit, NoDonor, OutOfBudget, Trial
from whenwhy.explanations.counterfactuals import Counterfactuals
from whenwhy.progress import progress_bar

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network

# Examining and tracing the model and reading the case's own answer; then confirming each edit.
_TO_BEGIN, _TO_CONFIRM = 12, 3
_LEAST_TO_SEARCH = 8
# A search holds some hundreds of candidates, and a ranking of the whole background. These bound
# the memory of those side by side.
_CELLS_SIDE_BY_SIDE, _RANKS_SIDE_BY_SIDE = 2**15, 2**21


@dataclass(frozen=True)
class Outcome:
    """An edit that the model has yet to confirm, or the reason why there is none."""

    edit: Edit | None
    note: str = ""


@dataclass(eq=False, repr=False, kw_only=True)
class CounterfactualExplainer(Explainer):
    """A method gives `_search`, which adds better and better edits to one trial's `offers`.

    Args:
        to: the class to reach, or one for each case; by default `against`, or else the likeliest
            other class that the background holds. For a regressor, a value or a range
            `(low, high)`, where None leaves an end open; by default, one standard deviation of the
            background's predictions towards their middle.
        confidence: the least probability that the class must get. Without it, the class only has
            to lead.
        tolerance: how near a regressor must come to a value; by default, 5% of the way to it.
        lock_channels: names or numbers of channels that must stay as they are.
        lock_steps: a range `(start, stop)` that must stay, as in a slice, or a list of them.
        lock_times: the same as `(first, last)`, in the data's own times.
        bounds: `(low, high)` for every changed value, or a dict of such by channel.
        budget: the most series that the model scores for a case. The best edit so far is returned.
    """

    gives: ClassVar[str] = "Counterfactuals"
    # A model rounds each batch in its own way. A choice among candidates hardly ever turns on
    # that, but hundreds of gradient steps would magnify it, so such a search goes alone.
    goes_alone: ClassVar[bool] = False

    to: Any = None
    confidence: float | None = None
    tolerance: float | None = None
    lock_channels: Any = None
    lock_steps: Any = None
    lock_times: Any = None
    bounds: Any = None
    budget: int | None = None

    def _check_options(self) -> None:
        least = _TO_BEGIN + self._answers * (_TO_CONFIRM + _LEAST_TO_SEARCH)
        check_count("budget", self.budget, least, optional=True)
        if self.confidence is not None:
            check_number("confidence", self.confidence, 0.01, 0.9999)
        if self.tolerance is not None:
            check_number("tolerance", self.tolerance)

    @property
    def _answers(self) -> int:
        return 1

    async def _search(self, trial: Trial) -> None:
        raise NotImplementedError

    def within(self, context: Context) -> Self:
        self._references = References(context.background) if context.background else None
        self._differentiable: bool | None = None
        return super().within(context)

    def _network(self, x: np.ndarray) -> "Network | None":
        """The model, if it has gradients to offer."""
        network = self.context.box.network
        if network is None or np.isnan(x).any():
            return None
        if self._differentiable is None:
            from whenwhy.blackbox.gradients import is_differentiable

            self._differentiable = is_differentiable(network, x)
        return network if self._differentiable else None

    def _learn(self) -> dict[str, Any]:
        return {"usual": usual_predictions(self.context) if self.to is None else None}

    def explain(self, X: Any, target: Any = None, *, to: Any = None) -> Counterfactuals:
        """A counterfactual for each series. `to` overrides the explainer's own, for this call."""
        if to is None:
            return super().explain(X, target)
        aimed = copy.copy(self)
        aimed.to = to
        return aimed.explain(X, target)

    def _explain(self, decisions: Decisions) -> Counterfactuals:
        usual = self.learned.get("usual")
        aims = Aims(decisions, self._judge(), self._references, self.to, self.tolerance, usual)
        data, ended = decisions.data, {}
        with progress_bar(len(data), self.name, "case", self.progress) as bar:
            for group in self._side_by_side(data):
                for case, result in in_lockstep({at: self._case(aims, at) for at in group}):
                    ended[case] = result
                    bar.update()
        goals, outcomes = map(list, zip(*map(ended.get, range(len(data))), strict=True))
        shared = self._shared_fields(decisions, goals)
        best, *others = (
            self._confirmed(answer, goals, shared) for answer in zip(*outcomes, strict=True)
        )
        return replace(best, alternatives=tuple(others))

    def _side_by_side(self, data: Dataset) -> list[np.ndarray]:
        ranks = len(self.background) if self.background else 1
        most = 1 if self.goes_alone else math.ceil(_RANKS_SIDE_BY_SIDE / ranks)
        groups = equal_length_groups(data.X, _CELLS_SIDE_BY_SIDE)
        return [group[at : at + most] for group in groups for at in range(0, len(group), most)]

    def _judge(self) -> BlackBox:
        """The model, read for its probabilities if a confidence is asked of it."""
        box = self.context.box
        if self.confidence is None:
            return box
        judge = box.for_probabilities()
        if judge is None or judge.output in ("labels", "values"):
            raise WhenwhyError("confidence= needs a model that gives probabilities. Leave it out.")
        return judge

    async def _case(self, aims: Aims, case: int) -> tuple[Goal | None, list[Outcome]]:
        locks = self.lock_channels, self.lock_steps, self.lock_times
        limits = Limits.of(aims.decisions.data, case, *locks, self.bounds)
        budget = Budget((self.budget or math.inf) - _TO_BEGIN - _TO_CONFIRM * self._answers)
        goal = await aims.goal(case, self.confidence, budget)
        if goal is None:
            return None, [Outcome(None, "The model gave no series another class.")] * self._answers
        trial = Trial(aims.box, goal, limits, budget, self._references)
        if aims.is_there(case, goal):
            unchanged = Outcome(await self._when_there(trial))
            return goal, [unchanged] + [Outcome(None)] * (self._answers - 1)
        if not limits.free.any():
            return goal, [Outcome(None, "Every value is locked.")] * self._answers
        outcomes, share = [], budget.left / self._answers
        for _ in range(self._answers):
            outcomes.append(await self._attempt(replace(trial, budget=Budget(share))))
            if edit := outcomes[-1].edit:
                trial = replace(trial, earlier=(*trial.earlier, edit))
        return goal, outcomes

    def _remark(self) -> str:
        """What the reader should know about each of this method's edits."""
        return ""

    async def _when_there(self, trial: Trial) -> Edit:
        return Edit(trial.x)

    async def _attempt(self, trial: Trial) -> Outcome:
        trial, note = replace(trial, offers=[]), self._remark()
        # A regressor's edit may have to be weakened, which the search must leave room for.
        reserve = min(trial.budget.left / 4, 12) if isinstance(trial.goal, RangeGoal) else 0
        trial.budget.left -= reserve
        try:
            await self._search(trial)
        except OutOfBudget:
            note = "The budget ran out before the search ended."
        except NoDonor:
            others = " other" if trial.earlier else ""
            within = "" if self.budget is None else ", of those that the budget paid for"
            return Outcome(None, f"No{others} background series gets that answer{within}.")
        trial.budget.left += reserve
        edit = trial.offers[-1] if trial.offers else None
        if edit is None or isinstance(trial.goal, ClassGoal):
            return Outcome(edit, note)
        with suppress(OutOfBudget):
            if landed := await trial.land(edit):
                return Outcome(landed, note)
        if trial.goal.strict:
            return Outcome(edit, note)
        return await self._attempt(replace(trial, goal=replace(trial.goal, strict=True)))

    def _shared_fields(self, decisions: Decisions, goals: list[Goal | None]) -> dict[str, Any]:
        context, classes = self.context, self.context.box.classes
        fields: dict[str, Any] = {"method": self.name, "options": self.options}
        if classes is None:
            ranges = [(goal.low, goal.high) for goal in goals if isinstance(goal, RangeGoal)]
            return fields | context.result_fields(decisions) | {"to": ranges}
        wanted = np.array([NO_RIVAL if goal is None else goal.position for goal in goals])
        labels = [*classes.tolist(), None]
        # Plots show the usual range of the wanted class, where the background names its members.
        members = context.background.labelled_classes if context.background else None
        shown = np.where(np.isin(wanted, [] if members is None else members), wanted, NO_RIVAL)
        fields |= context.result_fields(replace(decisions, rivals=shown))
        return fields | {
            "against": [labels[rival] for rival in decisions.rivals],
            "to": [labels[position] for position in wanted],
        }

    def _confirmed(
        self, outcomes: tuple[Outcome, ...], goals: list[Goal | None], shared: dict[str, Any]
    ) -> Counterfactuals:
        """Ask the model again. A case whose edit fails, or that has none, stays as it was."""
        box, X = self.context.box, shared["data"].X
        edits = [outcome.edit or Edit(x) for outcome, x in zip(outcomes, X, strict=True)]
        edited = Dataset([edit.series for edit in edits])
        outputs, predicted = box.predict(edited)
        cases, confidence = np.arange(len(X)), None
        if box.classes is None:
            prediction = outputs[cases, shared["target"]]
            ranges = np.array(shared["to"])
            found = (ranges[:, 0] <= prediction) & (prediction <= ranges[:, 1])
        else:
            prediction = box.classes[predicted]
            found = predicted == [NO_RIVAL if goal is None else goal.position for goal in goals]
            probabilities = box.probabilities(edited, outputs)
            if probabilities is not None:
                found &= probabilities[cases, predicted] >= (self.confidence or 0)
                if shared["confidence"] is not None:
                    confidence = probabilities[cases, predicted]
                    confidence = np.where(found, confidence, shared["confidence"])
        found &= [outcome.edit is not None for outcome in outcomes]
        donors = [edit.donors if kept else () for edit, kept in zip(edits, found, strict=True)]
        ids = self._references.background.data.ids.tolist() if self._references else []
        names = dict.fromkeys(name for edit in edits for name in edit.details)
        return Counterfactuals(
            series=stack_if_equal([edited.X[case] if found[case] else X[case] for case in cases]),
            found=found,
            new_prediction=np.where(found, prediction, shared["prediction"]),
            new_confidence=confidence,
            donors=[[ids[at] for at in positions] for positions in donors],
            details={name: [edit.details.get(name) for edit in edits] for name in names},
            notes=[outcome.note for outcome in outcomes],
            **shared,
        )
