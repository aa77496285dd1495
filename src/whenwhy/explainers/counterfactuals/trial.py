"""One case's search: the model as the judge of its candidates, within a budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.nearest import References, channel_scale
from whenwhy.explainers.counterfactuals.goals import SAFE_LEAD, ClassGoal, Goal, RangeGoal
from whenwhy.explainers.counterfactuals.limits import Limits
from whenwhy.explainers.counterfactuals.lockstep import ask

if TYPE_CHECKING:
    from whenwhy.blackbox.network import Network

_HALVINGS = 20


class OutOfBudget(Exception):
    """The search ends here, with the best edit that it has offered."""


class NoDonor(Exception):
    """The background holds nothing to copy from."""


@dataclass
class Budget:
    """How many more series the model may be asked about. A gradient counts as one."""

    left: float = math.inf

    def spend(self, series: float) -> None:
        if series > self.left:
            raise OutOfBudget
        self.left -= series

    def affords(self, most: int, price: float) -> int:
        """How many things of that price to take: at least one, and `most` if there is enough."""
        return int(max(1, min(most, self.left / price)))


@dataclass(frozen=True)
class Edit:
    """A changed series, the background series that it draws on, and the method's own findings."""

    series: np.ndarray
    donors: tuple[int, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)


def portions(order: np.ndarray, size: int, box: BlackBox, budget: Budget) -> Iterator[np.ndarray]:
    """Background series to ask about, a few at a time, for half of the budget at most.

    A remembered answer is paid for like a new one, so that no case depends on those before it.
    """
    price, start = 1 + box.adapter.has_own_labels, 0
    order = order[: int(min(len(order), budget.left / (2 * price)))]
    while len(some := order[start : start + max(size, start // 4)]):
        budget.spend(price * len(some))
        yield some
        start += len(some)


@dataclass(frozen=True)
class Trial:
    """What a search works with.

    Attributes:
        earlier: the answers that this one should differ from.
        offers: the search's edits so far, each better than the last.
    """

    box: BlackBox
    goal: Goal
    limits: Limits
    budget: Budget
    references: References | None
    earlier: tuple[Edit, ...] = ()
    offers: list[Edit] = field(default_factory=list)

    @property
    def x(self) -> np.ndarray:
        return self.limits.x

    @property
    def scale(self) -> np.ndarray:
        """Each channel's standard deviation: in the background, or else in the series itself."""
        return self.references.scale if self.references else channel_scale(self.x[None])

    @property
    def background(self) -> np.ndarray:
        """Its series, stretched to the case's length."""
        assert self.references is not None, "methods that use it declare that they need one"
        return self.references.series(self.x.shape[-1])

    async def outputs(self, series: np.ndarray) -> np.ndarray:
        self.budget.spend(len(series))
        return (await ask(self.box.outputs, series)).astype(np.float64)

    async def leads(self, series: np.ndarray) -> np.ndarray:
        return self.goal.lead(await self.outputs(series), self.box.output)

    async def judge(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each series' lead, and whether it passes."""
        leads = await self.leads(series)
        passes = leads > SAFE_LEAD
        if passes.any() and self.box.adapter.has_own_labels:  # they may disagree with its scores
            self.budget.spend(passes.sum())
            passes[passes] = self.goal.accepts(await ask(self.box.decide, series[passes]))
        return leads, passes

    async def slope(self, network: "Network", series: np.ndarray) -> tuple[float, np.ndarray]:
        """One series' lead, and its gradient."""
        from whenwhy.explainers.counterfactuals.slopes import leads_and_slopes

        self.budget.spend(1)
        rows = series[None], np.array([self.goal])
        return (await ask(leads_and_slopes, *rows, network=network, output=self.box.output))[0]

    async def donors(
        self, count: int, metric: str = "euclidean", leave_out: Sequence[int] = ()
    ) -> tuple[list[int], np.ndarray]:
        """The nearest background series that reach the goal, and each as the limits allow it.

        Series that also carry the wanted label come first, since the others are mistakes.
        """
        assert self.references is not None
        labels = self.references.background.labelled_classes
        order = self.references.by_distance(self.x, metric)
        order = order[~np.isin(order, leave_out)]
        groups = [order]
        if labels is not None:
            is_right = self.goal.accepts(labels[order])
            groups = [order[is_right], order[~is_right]]
        for group in groups:
            if chosen := await self._first_to_reach(group, count):
                return chosen, self.limits.apply(self.background[chosen])
        raise NoDonor

    async def _first_to_reach(self, order: np.ndarray, count: int) -> list[int]:
        assert self.references is not None
        found: list[int] = []
        for some in portions(order, count, self.references.background.box, self.budget):
            answers = await ask(self.references.answers, some, length=self.x.shape[-1])
            some = some[self.goal.accepts(answers)]
            if len(some) and isinstance(self.goal, ClassGoal) and self.goal.confidence is not None:
                some = some[(await self.judge(self.background[some]))[1]]
            found += some.tolist()
            if len(found) >= count:
                break
        return found[:count]

    async def land(self, edit: Edit) -> Edit | None:
        """The edit, weakened by bisection if it takes a regressor beyond its range."""
        goal = self.goal
        assert isinstance(goal, RangeGoal)
        too_weak, too_strong, share, series = 0.0, 1.0, 1.0, edit.series
        for _ in range(_HALVINGS):
            outputs = await self.outputs(series[None])
            if goal.holds(outputs[0, goal.position]):
                return replace(edit, series=series)
            if replace(goal, strict=False).accepts(outputs)[0]:
                too_strong = share
            else:
                too_weak = share
            if too_weak == too_strong:
                break
            share = (too_weak + too_strong) / 2
            series = self.limits.apply(self.x + share * (edit.series - self.x))
        return None
