"""Rules, and the conditions that they are made of. Both are plain data, and need no model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.series import Cases
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.wording import class_name, joined, number
from whenwhy.storage import Storable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, kw_only=True)
class Condition(Storable):
    """Something about one channel that a person can check by eye on the plot."""

    channel: int
    is_negated: bool = False

    def holds(self, X: Cases) -> np.ndarray:
        return self._is_met(X) != self.is_negated

    def negated(self) -> Self:
        return replace(self, is_negated=not self.is_negated)

    def _is_met(self, X: Cases) -> np.ndarray:
        """For each series, whether the condition holds before any negation."""
        raise NotImplementedError

    def words(self, data: Dataset, case: int = 0) -> str:
        """A clause that can follow "if", negation included, in the names and units of `data`."""
        raise NotImplementedError

    def draw(self, ax: "Axes", data: Dataset, case: int = 0) -> None:
        """Mark the condition on a panel that already shows that case's channel."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Rule(Storable):
    """If all `conditions` hold, the model says `outcome`: a label, or a regressor's value.

    Attributes:
        coverage: the share of some series that meet the rule.
        precision: the share of those for which the model does say so.
    """

    conditions: tuple[Condition, ...]
    outcome: Any
    is_numeric: bool = False
    coverage: float | None = None
    precision: float | None = None

    def __len__(self) -> int:
        return len(self.conditions)

    def holds(self, X: Cases) -> np.ndarray:
        return np.all([np.ones(len(X), dtype=bool), *(c.holds(X) for c in self.conditions)], axis=0)

    def words(self, data: Dataset, case: int = 0) -> str:
        if not self.conditions:
            return f"Whatever the series, the model says {self.outcome_in_words}"
        clauses = [condition.words(data, case) for condition in self.conditions]
        return f"If {joined(clauses)}, the model says {self.outcome_in_words}"

    @property
    def outcome_in_words(self) -> str:
        return f"about {number(self.outcome)}" if self.is_numeric else class_name(self.outcome)


def unit_for(spread: np.ndarray) -> np.ndarray:
    """The power of ten that divides `spread` into 30 to 300 parts."""
    return 10.0 ** np.floor(np.log10(np.where(spread > 0, spread, 1).astype(np.float64) / 30))


def rounded(values: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Thresholds are rounded before they are used, so that a rule does exactly what it says."""
    return np.round(values / unit_for(spread)) * unit_for(spread)


def threshold(value: float, data: Dataset | None = None, channel: int = 0) -> str:
    """In full, with the channel's unit."""
    return f"{value + 0.0:,.10g} {data.units[channel] if data else ''}".rstrip()


def subject(data: Dataset, channel: int) -> str | None:
    """The channel's name, where there is one worth giving."""
    return None if data.channels == ("signal",) else data.channels[channel]


def letter(position: int) -> str:
    """A condition's name: A to Z, and then AA."""
    return (letter(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def check_whole(data: Dataset, what: str) -> None:
    if (case := data.first_with_gaps()) is not None:
        raise WhenwhyError(
            f"{what} has missing values or infinities in case {data.ids[case]}, and rules can only "
            "be checked on whole curves. Fill them in or leave that case out."
        )
