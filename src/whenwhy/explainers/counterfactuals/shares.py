"""What a network's last layer can tell about an edit before it is tried.

A network that ends in an average over time and a linear layer gives each step a share of the
logits, and a copied window brings about its donor's shares with it. For large edits that is a
better forecast than the gradient.
"""

from dataclasses import dataclass

import numpy as np
import torch

from whenwhy.blackbox.adapter import Output
from whenwhy.blackbox.gradients import batches
from whenwhy.blackbox.local.split import LocalNetwork, local_network
from whenwhy.blackbox.nearest import References
from whenwhy.blackbox.network import Network, to_numpy
from whenwhy.data.series import resample
from whenwhy.explainers.counterfactuals.lockstep import ask
from whenwhy.explainers.counterfactuals.trial import Trial

# The positions of the background series whose mean is a donor.
Source = tuple[int, ...]


@dataclass(frozen=True)
class Forecast:
    """One case's `logits`, and `(donors, logits, time)` gains from copying each step."""

    trial: Trial
    logits: np.ndarray
    gains: np.ndarray
    output: Output

    def leads(self, masks: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """`(masks, donors)`."""
        copied = (masks & self.trial.limits.free).mean(axis=1, dtype=self.gains.dtype)
        logits = self.logits + np.tensordot(copied, self.gains[donors], axes=(1, 2))
        leads = self.trial.goal.lead(logits.reshape(-1, len(self.logits)), self.output)
        return leads.reshape(len(masks), len(donors))


class Shares:
    """Each step's share of the logits. Those of donors are remembered from case to case."""

    def __init__(self, network: Network, references: References) -> None:
        self.network, self.references = network, references
        self._known: dict[tuple[Source, int], np.ndarray] = {}

    async def forecast(self, trial: Trial, sources: list[Source]) -> Forecast | None:
        local = self._local(trial.x)
        if not local or local.bias is None:
            return None
        is_squashed = local.logits is not local.graph.output
        if is_squashed and trial.box.classes is None:
            return None
        trial.budget.spend(1 + len(sources))
        (own,) = await ask(self._of_series, trial.x[None])
        theirs = await ask(self._of_sources, np.fromiter(sources, object), length=own.shape[-1])
        return Forecast(
            trial,
            own.sum(axis=1) + to_numpy(local.bias),
            np.nan_to_num(theirs - own),
            "logits" if is_squashed else trial.box.output,
        )

    def _local(self, x: np.ndarray) -> LocalNetwork | None:
        like = self.network.tensor(x[None])
        graph = self.network.graph(like)
        return local_network(graph, like) if graph else None

    def _of_sources(self, sources: np.ndarray, length: int) -> np.ndarray:
        keys = [(source, length) for source in sources]
        if new := [key for key in dict.fromkeys(keys) if key not in self._known]:
            background = self.references.series(length)
            means = np.stack([background[list(source)].mean(axis=0) for source, _ in new])
            self._known |= zip(new, self._of_series(means), strict=True)
        return np.array([self._known[key] for key in keys])

    def _of_series(self, series: np.ndarray) -> np.ndarray:
        """`(series, logits, time)`."""
        local, length, parts = self._local(series[0]), series.shape[-1], []
        assert local is not None
        with torch.no_grad():
            for rows in batches(self.network, series):
                pools = (to_numpy(t.mT) for t in local.terms(self.network.tensor(series[rows])))
                parts.append(sum(resample(t, length) * t.shape[-1] / length for t in pools))
        return np.concatenate(parts)
