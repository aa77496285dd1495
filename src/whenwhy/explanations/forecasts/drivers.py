"""`Drivers`: which variables and lags a forecaster goes by in general, for each step ahead."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.explanations.forecasts.lags import in_words
from whenwhy.explanations.result import Result
from whenwhy.explanations.wording import joined, lasting, percent

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_NAMED = 3
_WORTH_A_MENTION, _ALL = 0.05, 0.995


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Drivers(Result):
    """`shares` is `(steps ahead, variables, lags)`, and adds up to 1 for each step.

    It is the mean size of the relevance over `count` forecasts. Lag 1 is the latest value; lags of
    0 and below are the future of an input that is known in advance. `rhythm` is the data's.
    """

    method: str
    count: int
    ahead: list[int]
    variables: list[str]
    lags: np.ndarray
    shares: np.ndarray
    rhythm: str | None = None

    def describe(self) -> str:
        return "\n".join(map(self.sentence, range(len(self.ahead))))

    def sentence(self, turn: int) -> str:
        """For the step at this position in `ahead`."""
        shares, lead = self.shares[turn], f"For {lasting(self.ahead[turn], self.rhythm)} ahead"
        if not shares.any():
            return f"{lead}, no value was found to matter."
        # A method that works on segments gives all lags of one the same share.
        pieces = [
            (row[own].sum(), (name, int(self.lags[own[-1]]), int(self.lags[own[0]])))
            for name, row in zip(self.variables, shares, strict=True)
            for own in np.split(np.arange(len(row)), np.flatnonzero(np.diff(row)) + 1)
        ]
        best = [pieces[place] for place in _strongest(np.array([size for size, _ in pieces]))]
        cells = [f"{in_words(*place, self.rhythm)} ({percent(size)})" for size, place in best]
        totals = shares.sum(axis=1)
        if totals.max() > _ALL:
            return f"{lead}, it goes most by {joined(cells)}."
        names = [f"{self.variables[row]} ({percent(totals[row])})" for row in _strongest(totals)]
        return f"{lead}, it goes by {joined(names)}, and most by {joined(cells)}."

    def to_frame(self) -> "pd.DataFrame":
        """One row for each step ahead, variable and lag."""
        import pandas as pd

        levels: list[Any] = [self.ahead, self.variables, self.lags]
        index: Any = pd.MultiIndex.from_product(levels, names=["ahead", "variable", "lag"])
        return pd.DataFrame({"share": self.shares.ravel()}, index).reset_index()

    def plot(self, ax: Any = None) -> "Figure":
        from whenwhy.explanations.forecasts.plots import plot_drivers

        return plot_drivers(self, ax)


def _strongest(shares: np.ndarray) -> np.ndarray:
    """The largest share, and the next few that are worth a mention."""
    order = np.argsort(-shares, kind="stable")[:_MOST_NAMED]
    return order[shares[order] >= min(_WORTH_A_MENTION, shares.max())]
