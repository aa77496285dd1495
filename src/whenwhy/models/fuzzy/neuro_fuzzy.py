"""`NeuroFuzzy`: a forecaster whose rules conclude in words (Paiva and Dourado, 2004)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch.nn.functional as F
from scipy.spatial.distance import cdist
from torch import Tensor

from whenwhy.blackbox.scores import Score
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset, counted
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.fuzzy_summary import FuzzySummary
from whenwhy.explanations.rule_base import Memberships, RuleBase, Scale, effects
from whenwhy.explanations.wording import joined, number, percent
from whenwhy.models.accounts import Account, SelfExplaining
from whenwhy.models.base import Regressor
from whenwhy.models.fuzzy.lags import chosen_lags, lagged, stated_lags
from whenwhy.models.fuzzy.tuning import RuleNetwork
from whenwhy.models.options import ranged
from whenwhy.models.training import Lesson, seeded, train
from whenwhy.progress import progress_bar

_MOST_CLUSTERED, _ENOUGH_RULES, _MOST_RULES = 1500, 8, 50
# One radius would not do: at 0.4, a bell-shaped cloud is a single cluster, and so a constant.
_RADII = np.geomspace(0.4, 0.05, 14).tolist()
_SQUASH, _ACCEPT, _REJECT = 1.5, 0.5, 0.15
_EPOCHS_BETWEEN_MERGES, _BATCHES = 20, 8
_RULES_DESCRIBED = 2


@dataclass(eq=False, repr=False, kw_only=True)
class NeuroFuzzy(SelfExplaining, Regressor):
    """A forecaster of about ten fuzzy rules over lagged values, which conclude in words.

    Subtractive clustering finds the rules, and gradient descent tunes their sets while they stay
    readable. A forecast lies between the lowest and the highest conclusion, so it does not follow a
    trend.

    Paper: Paiva and Dourado, 2004. Neither the paper itself nor the authors' code could be
    consulted; ours follows its abstract's outline.

    Differences: the lags and the radius are chosen from the data. A variable has seven sets at
    most. An input beyond the training range is read as the range's end.

    Args:
        lags: the values to read, in steps before a series' last: `[0, 6]` for all channels, or
            `{"CO2": [0], "gas": [3]}`. By default up to four, chosen by how well nearest neighbours
            predict each half of the training cases from the other.
        radius: of a cluster, as a share of each variable's range. A smaller one gives more rules.
            By default it shrinks from 0.4 until there are eight.
        merge_above: the intersection over union at which two sets of a variable become one.
        readable: `False` leaves the sets unmerged and unconstrained, to show what that costs.
        epochs: of tuning. Similar sets are merged after every 20.
        learning_rate: Adam's, at its peak.
    """

    lags: Sequence[int] | Mapping[str, Sequence[int]] | None = None
    radius: float | None = ranged(None, 0.01, 10)
    merge_above: float = ranged(0.65, 0, 1)
    readable: bool = True
    epochs: int = 200
    learning_rate: float = ranged(0.01, 0, 1)

    def _fit(self, data: Dataset) -> None:
        assert data.y is not None
        if len(set(data.channels)) < data.n_channels:
            raise WhenwhyError("Two channels share a name. Give each its own.")
        targets = data.y.reshape(len(data), -1)
        if self.lags is None:
            self.lags_ = chosen_lags(data, targets)
        else:
            self.lags_ = stated_lags(self.lags, data.channels)
        self.target_shape_ = data.y.shape[1:]
        table = np.hstack([lagged(data, self.lags_), targets])
        lowest, spread = table.min(axis=0), np.ptp(table, axis=0)
        spread[spread == 0] = 1
        with seeded(self.seed):
            network = self._tuned((table - lowest) / spread)

        names = [f"{data.channels[c]}(t{f'−{back}' if back else ''})" for c, back in self.lags_]
        numbered = [f"output {position}" for position in range(targets.shape[1])]
        names += data.targets or (numbered if len(numbered) > 1 else ["the target"])
        scales = []
        for variable, (name, values) in enumerate(zip(names, table.T, strict=True)):
            corners = network.sets[network.owners == variable] * spread[variable]
            corners[:, :2] += lowest[variable]
            span = (float(values.min()), float(values.max()))
            scales.append(Scale.of(name, corners, "gaussian", span, values))
        terms = network.rules - np.searchsorted(network.owners, np.arange(len(names)))
        self.scales_, self.outputs_ = scales[: len(self.lags_)], scales[len(self.lags_) :]
        self.rules_ = _rule_base(self.scales_, self.outputs_, terms, targets.mean(axis=0))
        self.says_ = self.rules_.says(self._memberships(data)).mean(axis=0)

    def _first_rules(self, table: np.ndarray) -> RuleNetwork:
        inputs, rng = len(self.lags_), np.random.default_rng(self.seed)
        points = table if len(table) <= _MOST_CLUSTERED else rng.choice(table, _MOST_CLUSTERED)
        # However long the horizon, the targets together count as one variable.
        weights = np.where(np.arange(table.shape[1]) < inputs, 1, (table.shape[1] - inputs) ** -0.5)
        for radius in [self.radius] if self.radius else _RADII:
            centres = subtractive_centres(points * weights, radius, _MOST_RULES)
            if len(centres) >= _ENOUGH_RULES:
                break
        return RuleNetwork.around(points[centres], radius / math.sqrt(8), inputs, self.readable)

    def _tuned(self, table: np.ndarray) -> RuleNetwork:
        network, rounds = self._first_rules(table), math.ceil(self.epochs / _EPOCHS_BETWEEN_MERGES)
        if self.readable:
            network = network.merged(self.merge_above)
        with progress_bar(rounds, "Training NeuroFuzzy", "round", self.progress) as bar:
            done, has_merged = 0, False
            while done < rounds or has_merged:  # a merge is always followed by tuning
                self._tune(network, table, math.ceil(self.epochs / rounds), done)
                if self.readable:
                    before, network = len(network.sets), network.merged(self.merge_above)
                    has_merged = len(network.sets) < before
                done += 1
                bar.update(done <= rounds)
        return network

    def _tune(self, network: RuleNetwork, table: np.ndarray, epochs: int, turn: int) -> None:
        def loss(x: Tensor, y: Tensor) -> Tensor:
            network.constrain()
            return F.mse_loss(network(x[:, 0]), y)

        x, y = table[:, None, : network.inputs], table[:, network.inputs :].astype(np.float32)
        train(
            network,
            [Lesson(x, y, loss)],
            epochs=epochs,
            batch_size=max(32, math.ceil(len(table) / _BATCHES)),
            learning_rate=self.learning_rate,
            seed=self.seed + turn,
        )
        network.settle()

    def _memberships(self, data: Dataset) -> Memberships:
        columns = zip(self.scales_, lagged(data, self.lags_).T, strict=True)
        return {scale.name: scale.memberships(values) for scale, values in columns}

    def predict(self, X: Any) -> np.ndarray:
        known = self._memberships(self._accepted(X))
        return self.rules_.infer(known).reshape(-1, *self.target_shape_)

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        data, known = decisions.data, self._memberships(decisions.data)
        start, added = effects([self.rules_], known)
        shares = np.column_stack([score(more) for more in added.values()])
        rest, says = score(start), self.rules_.says(known, decisions.targets)
        table, (channels, back) = lagged(data, self.lags_), np.transpose(self.lags_)
        accounts = []
        for case, (x, output) in enumerate(zip(data.X, decisions.targets, strict=True)):
            values = np.zeros(x.shape)
            values[channels, -1 - back] = shares[case]
            words = f"{self._fired(says[case], output)} {self._beyond(table[case])}".strip()
            details = {"rest": rest[case], "rules": says[case] * self.rules_.centres[:, output]}
            accounts.append(Account(values, words, details))
        return accounts

    def _fired(self, says: np.ndarray, output: int) -> str:
        if not says.any():
            return "No rule fires, so the prediction is the training mean."
        scale, sentences = self.outputs_[output], []
        for rule in np.argsort(-says)[:_RULES_DESCRIBED]:
            centre = self.rules_.centres[rule, output]
            term = np.abs(scale.corners[:, :2].mean(axis=1) - centre).argmin()
            sentences.append(
                f'The rule "IF {self.rules_.premise(rule)} THEN {scale.phrase(term)}" (about '
                f"{number(centre, np.ptp(scale.span))}) has {percent(says[rule])} of the say."
            )
        return " ".join(sentences)

    def _beyond(self, values: np.ndarray) -> str:
        pairs = zip(self.scales_, values, strict=True)
        names = [
            scale.name for scale, value in pairs if not scale.span[0] <= value <= scale.span[1]
        ]
        return f"Beyond the training range, and read as its end: {joined(names)}." if names else ""

    def summary(self) -> FuzzySummary:
        self._check_fitted()
        sets = sum(len(scale.terms) for scale in self.scales_ + self.outputs_)
        return FuzzySummary(
            overview=f"The model has {counted(len(self.rules_), 'rule')} and {sets:,} fuzzy sets. "
            f"It reads {joined([scale.name for scale in self.scales_])}, where t is the last step.",
            layers=[self.rules_],
            says=[self.says_],
            importance=[self.says_],
            outputs=self.outputs_,
        )


def subtractive_centres(points: np.ndarray, radius: float, most: int) -> list[int]:
    """The points that become centres, the densest first (Chiu, 1994). It compares all pairs."""
    squares = cdist(points, points, "sqeuclidean") / radius**2
    potential = np.exp(-4 * squares).sum(axis=1)
    first = potential.max()
    centres: list[int] = []
    while len(centres) < most and (share := potential.max() / first) >= _REJECT:
        best = int(potential.argmax())
        if share > _ACCEPT or np.sqrt(squares[best, centres].min()) + share >= 1:
            centres.append(best)
            potential -= potential[best] * np.exp(-4 * squares[best] / _SQUASH**2)
        else:
            potential[best] = 0
    return centres


def _rule_base(
    inputs: list[Scale], outputs: list[Scale], terms: np.ndarray, mean: np.ndarray
) -> RuleBase:
    """`terms` holds the set that each rule names, for each input and then each output."""
    premises, ends = terms[:, : len(inputs)], terms[:, len(inputs) :]
    sets = np.stack([scale.corners[own] for scale, own in zip(outputs, ends.T, strict=True)], 1)
    areas = sets[..., 2:].sum(axis=2)
    told = dict.fromkeys([0, len(outputs) - 1])  # of a long horizon, its two ends
    return RuleBase(
        name="rules",
        variables=list(inputs),
        conditions=[list(enumerate(row)) for row in premises.tolist()],
        conclusions=[" AND ".join(outputs[o].phrase(row[o]) for o in told) for row in ends],
        centres=sets[..., :2].mean(axis=2),
        areas=areas / areas.max(axis=0),
        default=mean,
    )
