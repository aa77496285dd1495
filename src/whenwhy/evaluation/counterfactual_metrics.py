"""Scores for counterfactuals: valid, near, sparse, contiguous, plausible (Delaney, 2021)."""

from typing import TYPE_CHECKING, Any

import numpy as np

from whenwhy.blackbox.nearest import References, distances
from whenwhy.blackbox.wrapping import is_flat
from whenwhy.context import Context
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.labels import find_label
from whenwhy.data.series import Cases, runs
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.counterfactuals import Counterfactuals

if TYPE_CHECKING:
    import pandas as pd

NEIGHBOURS = 5
_NOTICEABLE = 1e-3
_MOST_MEMBERS_RANKED = 256
_COLUMNS = [
    *("valid", "probability", "l1", "l2", "linf", "relative_distance", "sparsity", "steps"),
    *("channels", "runs", "jump", "class_distance", "implausibility"),
]


def counterfactual_metrics(
    model: Any, counterfactuals: Counterfactuals, *, background: Any
) -> "pd.DataFrame":
    """One row for each case. All but the first two columns are NaN where it is not `valid`.

    Distances are in each channel's standard deviation over the background.

    Columns:
        valid, probability: whether the model gives the wanted answer, and how surely.
        l1, l2, linf: norms of the change.
        relative_distance: `l2` over the distance to the nearest series with the wanted answer.
        sparsity, steps: the shares of cells, and of time steps, that change.
        channels, runs: how many channels change, and in how many separate runs.
        jump: the largest move into or out of a changed run, beyond the original's move there.
        class_distance: the mean distance to the five nearest series with the wanted answer.
        implausibility: its percentile among those series themselves; near 50 is ordinary.
    """
    if not isinstance(counterfactuals, Counterfactuals):
        raise WhenwhyError(
            f"These metrics score Counterfactuals, not {type(counterfactuals).__name__}. "
            "Explain with method='counterfactual'."
        )
    ordinary = as_dataset(background)
    # A result holds a `Dataset`, so only the background can show that the model takes flat series.
    like = background if is_flat(background) else counterfactuals.data
    scorer = Scorer(Context.of(model, like, ordinary), counterfactuals)
    return scorer.table(counterfactuals.series)


class Scorer:
    """Scores any edits of a result's cases against the answers that the result wants."""

    def __init__(self, context: Context, result: Counterfactuals) -> None:
        if context.background is None:
            raise WhenwhyError("Counterfactuals are scored against real series. Pass background=.")
        self.context, self.result, self.classes = context, result, context.box.classes
        self.references = References(context.background)
        self._answers: dict[int, np.ndarray] = {}
        self._spreads: dict[tuple[bytes, int], np.ndarray] = {}

    def table(self, series: Cases) -> "pd.DataFrame":
        import pandas as pd

        data, classes = self.result.data, self.classes
        edited = Dataset(series, channels=data.channels, inputs=data.inputs)
        decisions = self.context.decide(edited, self.result.target if classes is None else None)
        answers = decisions.outputs if classes is None else decisions.predicted
        probabilities = self.context.box.probabilities(edited, decisions.outputs)
        rows = []
        for case, to in enumerate(self.result.to):
            row: dict[str, Any] = {"valid": bool(self._are_wanted(answers[[case]], case)[0])}
            position = None if classes is None else find_label(to, classes)
            if probabilities is not None and position is not None:
                row["probability"] = probabilities[case, position]
            rows.append(row | self._sizes(case, series[case]) if row["valid"] else row)
        return pd.DataFrame(rows, pd.Index(data.ids, name="case"), _COLUMNS)

    def _are_wanted(self, answers: np.ndarray, case: int) -> np.ndarray:
        if self.classes is not None:
            return answers == find_label(self.result.to[case], self.classes)
        (low, high), values = self.result.to[case], answers[:, self.result.target[case]]
        return (low <= values.astype(np.float64)) & (values.astype(np.float64) <= high)

    def _sizes(self, case: int, edited: np.ndarray) -> dict[str, float]:
        x, length = self.result.X[case], edited.shape[-1]
        scale, everyone = self.references.scale, self.references.series(length)
        row = change_metrics(x / scale, edited / scale)
        if length not in self._answers:
            self._answers[length] = self.references.answers(np.arange(len(everyone)), length)
        is_member = self._are_wanted(self._answers[length], case)
        if not is_member.any():
            return row
        members = everyone[is_member]
        if nearest := distances(x, members, scale=scale).min():
            row["relative_distance"] = row["l2"] / nearest
        count = max(1, min(NEIGHBOURS, len(members) - 1))
        row["class_distance"] = np.sort(distances(edited, members, scale=scale))[:count].mean()
        if len(members) > 1:
            if (key := (is_member.tobytes(), length)) not in self._spreads:
                self._spreads[key] = _spread(members, count, scale)
            row["implausibility"] = 100 * np.mean(self._spreads[key] < row["class_distance"])
        return row


def change_metrics(x: np.ndarray, edited: np.ndarray) -> dict[str, float]:
    """The size and shape of a change, for series in units of their channels' deviations."""
    change = np.nan_to_num(np.abs(edited - x))
    changed = change > _NOTICEABLE
    at_seam = np.diff(changed)
    steeper = np.nan_to_num(np.abs(np.diff(edited)) - np.abs(np.diff(x)))
    return {
        "l1": change.sum(),
        "l2": float(np.linalg.norm(change)),
        "linf": change.max(),
        "sparsity": changed.mean(),
        "steps": changed.any(axis=0).mean(),
        "channels": changed.any(axis=1).sum(),
        "runs": sum(len(runs(row)) for row in changed),
        "jump": steeper[at_seam].max(initial=0),
    }


def _spread(members: np.ndarray, count: int, scale: np.ndarray) -> np.ndarray:
    """For real members, the mean distance to the nearest `count` of the others."""
    ranked = members[:: -(-len(members) // _MOST_MEMBERS_RANKED)]
    nearest = (np.sort(distances(x, members, scale=scale))[1 : count + 1] for x in ranked)
    return np.array([some.mean() for some in nearest])
