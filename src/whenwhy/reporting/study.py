"""`Study`: one model on one data set, as the report and the what-if page both see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from whenwhy.api.registry import explainer_class
from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.timeline import is_dated
from whenwhy.errors import WhenwhyError
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.wording import amount, class_name, forecast_unit, output_name
from whenwhy.reporting.doubt import Doubt
from whenwhy.reporting.performance import Performance, assess
from whenwhy.reporting.selection import check_cases, choose, groups_of, in_turn

MOST_CLASSES = 12
_TYPICAL_PER_CLASS = 20
# Samples shrink for series longer than this, so that a report's time stays level.
_ORDINARY_STEPS = 1_000


@dataclass(frozen=True)
class Request:
    """What the user asked for. `data` and `background` are as they were passed."""

    model: Any
    data: Any
    background: Any = None
    methods: Sequence[str] = ("auto",)
    against: Any = None
    target: Any = None
    cases: int | Sequence[Any] = 12
    seed: int = 0

    @property
    def map_methods(self) -> list[str]:
        return [name for name in self.methods if explainer_class(name).gives == "Attribution"]

    def explainer(self, method: str, **options: Any) -> Explainer:
        shared = {"against": self.against, "seed": self.seed, "progress": False}
        return explainer_class(method)(self.model, **shared | options)

    def passed_to(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Calls a function of the API, such as `audit`, on this model and data."""
        shared = {"background": self.background, "seed": self.seed, "progress": False}
        return function(self.model, self.data, *arguments, **shared | options)


@dataclass(frozen=True)
class Study:
    """What the model decided about every case, and the method that maps those decisions.

    Attributes:
        target: the position of a regressor's output; None for a classifier.
        shown: the positions of the cases to explain one by one.
    """

    request: Request
    explainer: Explainer
    target: int | None
    decisions: Decisions
    performance: Performance
    doubt: Doubt
    shown: np.ndarray

    @classmethod
    def of(cls, request: Request) -> "Study":
        data = as_dataset(request.data)
        check_cases(data, request.cases)
        context = Context.of(request.model, request.data, request.background)
        is_regression = context.box.classes is None
        if request.target is not None and not is_regression:
            raise WhenwhyError(
                "A report explains each predicted class. Leave out target=, or use against=."
            )
        target = 0 if is_regression and request.target is None else request.target
        decisions = context.decide(data, target, request.against)
        if is_regression and np.ptp(decisions.targets):
            raise WhenwhyError("A report explains one output. Give all cases the same target=.")
        performance = assess(context, decisions)
        doubt = Doubt.of(context, decisions)
        shown = choose(decisions, performance, doubt, request.cases, request.seed)
        target = int(decisions.targets[0]) if is_regression else None
        explainer = _first_map_method(request, context, data)
        return cls(request, explainer, target, decisions, performance, doubt, shown)

    @property
    def context(self) -> Context:
        return self.explainer.context

    @property
    def data(self) -> Dataset:
        return self.decisions.data

    @property
    def background(self) -> Dataset | None:
        return self.context.ordinary

    @property
    def classes(self) -> np.ndarray | None:
        return self.context.box.classes

    @property
    def seed(self) -> int:
        return self.request.seed

    @property
    def model_name(self) -> str:
        model = self.context.model
        return getattr(model, "__name__", type(model).__name__).replace("<lambda>", "a function")

    @property
    def output_name(self) -> str:
        """What a regressor's explained output is called; empty if it is its only one, unnamed."""
        if self.target is None or (self.context.box.width == 1 and not self.data.targets):
            return ""
        return output_name(self.data, self.target)

    @property
    def is_forecast(self) -> bool:
        return self.data.forecast is not None and self.classes is None

    @cached_property
    def dates(self) -> np.ndarray | None:
        """When each case's forecast was made, as text, if all are of one dated recording."""
        data = self.data
        is_one_recording = data.spans is not None and not np.ptp(data.spans[:, 0])
        if not (self.is_forecast and is_one_recording and data.times and is_dated(data.times[0])):
            return None
        made = pd.DatetimeIndex([times[-1] for times in data.times]).astype(str)
        return np.array([date[:16] if date[16:] == ":00" else date for date in made])

    @property
    def names(self) -> np.ndarray:
        """What readers call each case."""
        return self.data.ids if self.dates is None else self.dates

    def in_words(self, answer: Any) -> str:
        """A class's position or a regressor's value, as `Decisions.predicted` holds them."""
        if self.classes is None:
            return amount(answer, forecast_unit(self.data))
        return class_name(self.classes[answer].item())

    def fit(self, method: str, **options: Any) -> Explainer:
        return self.request.explainer(method, **options).fitted_within(self.context, self.data)

    def explain(self, cases: Any) -> Attribution:
        return self.explainer.explain(self.data[cases], self.target)

    def affordable(self, most: int, least: int = 1) -> int:
        """How many cases a sample should hold: `most`, or fewer of long series."""
        return int(np.clip(most * _ORDINARY_STEPS // self.data.lengths.mean(), least, most))

    def spread(self, count: int) -> np.ndarray:
        """Random cases, taken from each predicted class, or third of the predictions, in turn."""
        everyone, rng = np.arange(len(self.data)), np.random.default_rng(self.seed)
        return np.array(in_turn(groups_of(self.decisions.predicted), everyone, rng)[:count])

    @cached_property
    def typical(self) -> Attribution:
        """Maps of a random sample of each of the commonest predicted classes."""
        groups, rng = groups_of(self.decisions.predicted), np.random.default_rng(self.seed)
        commonest = np.argsort(-np.bincount(groups), kind="stable")[:MOST_CLASSES]
        each = self.affordable(_TYPICAL_PER_CLASS, least=3)
        samples = [rng.permutation(np.flatnonzero(groups == group))[:each] for group in commonest]
        return self.explain(np.concatenate(samples))


def _first_map_method(request: Request, context: Context, data: Dataset) -> Explainer:
    """The first named method that gives maps and suits the model; "auto" if none gives maps."""
    refusals = []
    for name in request.map_methods or ["auto"]:
        try:
            return request.explainer(name).fitted_within(context, data)
        except WhenwhyError as refusal:
            refusals.append(refusal)
    raise refusals[0]
