"""`Neighbours`: the background series most like each case."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import spelling_key
from whenwhy.data.series import Cases, stack_if_equal
from whenwhy.explanations.result import CaseResult, per_case
from whenwhy.explanations.wording import class_name, joined, number, predicted

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_MOST_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Neighbours(CaseResult):
    """Similar series, nearest first: `(cases, k)` arrays, or lists if some cases have fewer.

    Attributes:
        indices, distances: their positions in the background, and how far they are. The last
            distance also tells how novel the case is.
        predictions: the model's answer for each.
        space: where distances were measured: "embedding" or "series".
        examples, example_indices: every series that is some case's neighbour, and its position.
    """

    space: str
    metric: str
    examples: Dataset
    example_indices: np.ndarray
    indices: Cases = per_case()
    distances: Cases = per_case()
    predictions: Cases = per_case()

    def of(self, case: int = 0) -> Dataset:
        """One case's neighbours, with their ids and labels."""
        return self.examples[np.searchsorted(self.example_indices, self.indices[case])]

    @property
    def labels(self) -> Cases | None:
        """The neighbours' true labels or targets, where the background has them."""
        if self.examples.y is None:
            return None
        return stack_if_equal([np.asarray(self.of(case).y) for case in range(len(self))])

    @property
    def agreement(self) -> np.ndarray | None:
        """For a classifier, the share of each case's neighbours whose label is its prediction.

        Without true labels, the model's own are counted.
        """
        if self.classes is None:
            return None
        labels = self.predictions if self.examples.labels is None else self.labels
        assert labels is not None
        return np.array(
            [
                np.mean([spelling_key(label) == spelling_key(own) for label in theirs])
                for own, theirs in zip(self.prediction, labels, strict=True)
            ]
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each case and neighbour."""
        import pandas as pd

        def table(case: int) -> pd.DataFrame:
            found = self.of(case)
            columns: dict[str, Any] = {
                "case": self.data.ids[case],
                "rank": range(1, len(found) + 1),
            }
            columns |= {"neighbour": found.ids, "distance": self.distances[case]}
            if found.y is not None:
                columns["label"] = found.y.tolist()
            return pd.DataFrame(columns | {"prediction": self.predictions[case]})

        return pd.concat(map(table, range(len(self))), ignore_index=True)

    def plot(self, ax: Any = None) -> "Figure":
        """Each of the first few cases over its neighbours, one panel a channel."""
        from whenwhy.explanations.neighbours_plot import plot_neighbours

        return plot_neighbours(self, ax)

    def _describe_case(self, case: int) -> str:
        return f"{predicted(self, case)}. {self.likeness(case)}"

    def likeness(self, case: int) -> str:
        """Which series are nearest, and what they are. The distances mean little to a reader."""
        found, answers = self.of(case), self.predictions[case]
        ids = [str(name) for name in found.ids[:_MOST_NAMED]]
        ids += [f"{len(found) - len(ids)} more"] if len(found) > len(ids) else []
        how = "As the model sees them" if self.space == "embedding" else "Compared value by value"
        one = len(found) == 1
        text = (
            f"{how}, the most similar background {'case is' if one else 'cases are'} {joined(ids)}."
        )
        if self.classes is None:
            return f"{text} The model predicts {_spread(answers)} for {'it' if one else 'them'}."
        text += f" The model calls {_tally(answers)}"
        if found.labels is None:
            return f"{text}."
        if list(map(spelling_key, found.labels)) == list(map(spelling_key, answers)):
            return f"{text}, and so {'does its label' if one else 'do their labels'}."
        return f"{text}; the labels call {_tally(found.labels)}."


def _tally(labels: np.ndarray) -> str:
    counts = Counter(labels.tolist()).most_common()
    if len(counts) == 1:
        return f"{'it' if len(labels) == 1 else 'them all'} {class_name(labels[0])}"
    return joined([f"{count} of them {class_name(label)}" for label, count in counts])


def _spread(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys([number(values.min()), number(values.max())]))
