"""From `to=` and `against=`, or their absence, to each case's goal."""

from collections.abc import Callable
from typing import Any

import numpy as np

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.nearest import References
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.context import Context, Decisions, one_each
from whenwhy.data.labels import class_indices, find_label
from whenwhy.data.splitting import sample
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.counterfactuals.goals import (
    ClassGoal,
    Goal,
    RangeGoal,
    default_range,
    wanted_range,
)
from whenwhy.explainers.counterfactuals.lockstep import ask
from whenwhy.explainers.counterfactuals.trial import Budget, portions

_SAMPLED, _AT_ONCE = 128, 4


def usual_predictions(context: Context) -> np.ndarray | None:
    """A regressor's outputs for a sample of the background."""
    if context.box.classes is not None or context.background is None:
        return None
    return context.box.predict(sample(context.background.data, _SAMPLED))[0]


class Aims:
    def __init__(
        self,
        decisions: Decisions,
        box: BlackBox,
        references: References | None,
        to: Any,
        tolerance: float | None,
        usual: np.ndarray | None,
    ) -> None:
        self.decisions, self.box, self.references = decisions, box, references
        self.to, self.tolerance, self.usual = to, tolerance, usual
        self.named = decisions.rivals
        if box.classes is None:
            if to is None and usual is None:
                raise WhenwhyError(
                    "Say what the model should predict, with to=value or to=(low, high); or pass "
                    "background=."
                )
        elif (decisions.targets != decisions.predicted).any():
            raise WhenwhyError(
                "A counterfactual starts from the predicted class, so target= does not apply. "
                "Name the class to reach with to=."
            )
        elif to is not None:
            self.named = self._positions(one_each(to, len(decisions.data), "to"))

    def _positions(self, labels: list[Any]) -> np.ndarray:
        box = self.box
        assert box.classes is not None
        is_new = any(find_label(label, box.classes) is None for label in labels)
        if is_new and box.output == "labels" and self.references:
            # A bare function's classes are known only once it has named them.
            box.predict(self.references.background.data)
        return class_indices(labels, box.classes, "to=")

    async def goal(self, case: int, confidence: float | None, budget: Budget) -> Goal | None:
        """None for a classifier that shows no class but the case's own."""
        if self.box.classes is None:
            return self._range(case)
        named = int(self.named[case])
        position = await self._runner_up(case, budget) if named == NO_RIVAL else named
        return None if position is None else ClassGoal(position, confidence)

    def is_there(self, case: int, goal: Goal | None) -> bool:
        """Whether the case needs no change."""
        predicted = self.decisions.predicted[case]
        if isinstance(goal, RangeGoal):
            return goal.holds(predicted)
        return goal is not None and goal.position == predicted and goal.confidence is None

    def _range(self, case: int) -> RangeGoal:
        position, start = int(self.decisions.targets[case]), float(self.decisions.predicted[case])
        if self.to is None and self.usual is not None:
            return RangeGoal(position, *default_range(start, self.usual[:, position]), start)
        return RangeGoal(position, *wanted_range(self.to, start, self.tolerance), start)

    async def _runner_up(self, case: int, budget: Budget) -> int | None:
        """The likeliest other class that the model gives to some background series.

        Where the outputs do not tell, it is the class of the nearest series that gets another.
        """
        assert self.box.classes is not None
        own, outputs = self.decisions.predicted[case], self.decisions.outputs[case]
        if len(self.box.classes) == 2 and self.box.output != "labels":
            return 1 - int(own)
        others = [at for at in np.argsort(-outputs, kind="stable").tolist() if at != own]
        likeliest = others[0] if len(self.box.classes) > 1 else None
        references = self.references
        if references is None:
            return likeliest
        x, labels = self.decisions.data.X[case], references.background.labelled_classes

        async def first(order: np.ndarray, accepts: Callable[[Any], Any]) -> int | None:
            for some in portions(order, _AT_ONCE, references.background.box, budget):
                answers = await ask(references.answers, some, length=x.shape[-1])
                if accepts(answers).any():
                    return int(answers[accepts(answers)][0])
            return None

        order = references.by_distance(x)
        is_ranked = self.box.output != "labels" and outputs[others[0]] > outputs[others[1]]
        # Without labels, each class would mean another walk through the whole background.
        for position in others[: 1 if labels is None else None] if is_ranked else []:
            members = order if labels is None else order[labels[order] == position]
            if await first(members, ClassGoal(position).accepts) is not None:
                return position
        if labels is not None:
            order = order[np.argsort(labels[order] == own, kind="stable")]
        nearest = await first(order, lambda answers: answers != own)
        return likeliest if nearest is None else nearest
