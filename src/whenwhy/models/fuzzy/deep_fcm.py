"""`DeepFCM`: a forecaster that is read as a signed graph (Wang, 2021)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whenwhy.blackbox.scores import Score
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.series import channel_moments
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.influence import InfluenceGraph
from whenwhy.explanations.wording import joined, number
from whenwhy.models.accounts import Account, SelfExplaining
from whenwhy.models.base import Regressor
from whenwhy.models.fuzzy.clock import UNKNOWN, Clock
from whenwhy.models.fuzzy.cognitive_map import (
    Nodes,
    Rhythm,
    curve,
    drive,
    influence,
    standard_errors,
)
from whenwhy.models.fuzzy.transitions import as_windows, forecast_channels, transitions
from whenwhy.models.options import ranged
from whenwhy.models.training import Lesson, seeded, train
from whenwhy.progress import progress_bar

PHASE = "phase"

_EPOCHS_A_TURN, _BATCHES, _LARGEST_BATCH = 5, 8, 512
_LONGEST_PERIOD = 2000
_CELLS_AT_ONCE = 2**20
_NODES_DESCRIBED = 3
_STATES, _GRID, _MOST_CURVES = 500, 15, 60
_STANDARD_ERRORS = 4


@dataclass(eq=False, repr=False, kw_only=True)
class DeepFCM(SelfExplaining, Regressor):
    """A fuzzy cognitive map with a node for each channel, and networks for its edges.

    It learns how all channels move from one step to the next, and feeds its forecasts back for a
    longer horizon. Fit it on forecasting windows, or on whole recordings without targets. Its
    summary is a signed graph.

    Paper: Wang, 2021 (Deep-FCM). Neither the paper itself nor the authors' code could be consulted;
    ours follows its abstract's outline.

    Differences: each node's network has a linear term in its own z-score, bending edges are
    penalised, and the outside influence is periodic, so it holds no trend.

    Args:
        forecast: the channel whose next values `y` holds, where the data does not say.
        period: of the outside influence, in steps, up to 2,000; 0 for none. By default dates
            decide: a day of up to 288 steps, a week of days, or a year of months.
        width: the units of each node's network.
        classical: a fixed weight for each edge, and no outside influence.
        sparsity: how firmly edges are kept from bending without need.
        epochs: for each of the two parts, which take turns.
        learning_rate: Adam's, at its peak.
    """

    forecast: str | None = None
    period: int | None = ranged(None, 0, _LONGEST_PERIOD)
    width: int = 32
    classical: bool = False
    sparsity: float = 1.0
    epochs: int = 100
    learning_rate: float = ranged(0.01, 0, 1)

    def _check_options(self) -> None:
        super()._check_options()
        if self.classical and self.period:
            raise WhenwhyError("A classical map has no outside influence. Leave out period=.")

    def _training_data(self, X: Any, y: Any) -> Dataset:
        data = as_dataset(X)
        return super()._training_data(as_windows(data) if y is None and data.y is None else data, y)

    def _fit(self, data: Dataset) -> None:
        assert data.y is not None
        self.target_shape_ = data.y.shape[1:]
        self.outputs_ = forecast_channels(data, self.forecast)
        before, after, times = transitions(data, self.seed)
        self.clock_ = None if self.classical else Clock.of(data, self.period)
        phases = np.zeros(len(before), int)
        if self.clock_ and times is not None:
            phases = self.clock_.phases(times)
        mean, deviation = channel_moments([before.T])
        self.mean_, self.deviation_ = mean[:, 0], np.where(deviation > 0, deviation, 1)[:, 0]
        z, next_z = self._standardised(before), self._standardised(after)
        with seeded(self.seed):
            self._alternate(z, next_z, phases)
        misses = next_z - self._drive(z) - self.rhythm_[phases]
        self.graph_ = self._read_graph(z, misses)

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean_) / self.deviation_

    def _drive(self, z: np.ndarray) -> np.ndarray:
        """`f`, a few states at a time, since each has `width` hidden values for every node."""
        parts = np.array_split(z, math.ceil(z.size * self.width / _CELLS_AT_ONCE))
        return np.concatenate([drive(self.weights_, part) for part in parts])

    def _alternate(self, z: np.ndarray, next_z: np.ndarray, phases: np.ndarray) -> None:
        """Each part in turn learns what the other leaves unexplained."""
        memory = (z * next_z).mean(axis=0).clip(-1, 1)
        nodes = Nodes(memory, None if self.classical else self.width)
        rhythm = Rhythm(self.clock_.period, z.shape[1]) if self.clock_ else None
        goal = torch.tensor(next_z, dtype=torch.float32).sigmoid()
        # A node's errors count against its own noise, so that a calm one is not neglected.
        noise = (goal - torch.tensor(memory * z).float().sigmoid()).var(dim=0).clamp(min=1e-6)
        price = self.sparsity / math.sqrt(len(z)) / noise.sqrt() / 4

        def misfit(total: Tensor, cases: Tensor) -> Tensor:
            return ((total.sigmoid() - goal[cases]).square() / noise).mean(dim=0).sum()

        def fit_nodes(x: Tensor, cases: Tensor) -> Tensor:
            return misfit(nodes(x[:, 0]) + x[:, 1], cases) + (price * nodes.roughness()).sum()

        def fit_rhythm(x: Tensor, cases: Tensor) -> Tensor:
            assert rhythm is not None
            return misfit(x[:, 0] + rhythm()[phases[cases.numpy()]], cases)

        self.rhythm_ = np.zeros((self.clock_.period if self.clock_ else 1, z.shape[1]))
        turns = math.ceil(self.epochs / _EPOCHS_A_TURN)
        with progress_bar(turns, "Training DeepFCM", "turn", self.progress) as bar:
            for turn in range(turns):
                self._turn(nodes, np.stack([z, self.rhythm_[phases]], axis=1), fit_nodes, turn)
                self.weights_ = nodes.settled()
                if rhythm:
                    self._turn(rhythm, self._drive(z)[:, None], fit_rhythm, turn)
                    self.rhythm_ = rhythm().detach().numpy()
                bar.update()

    def _turn(
        self, part: nn.Module, x: np.ndarray, loss: Callable[[Tensor, Tensor], Tensor], turn: int
    ) -> None:
        size = min(_LARGEST_BATCH, max(32, math.ceil(len(x) / _BATCHES)))
        # A turn sees no more than this many cases, so with much data it has fewer epochs.
        most = size * _BATCHES * min(self.epochs, _EPOCHS_A_TURN)
        cases = np.random.default_rng([self.seed, turn]).permutation(len(x))[:most]
        train(
            part,
            [Lesson(x[cases], cases, loss)],
            epochs=min(self.epochs, _EPOCHS_A_TURN, most // len(cases)),
            batch_size=size,
            learning_rate=self.learning_rate,
            seed=self.seed + turn,
        )

    def _read_graph(self, z: np.ndarray, misses: np.ndarray) -> InfluenceGraph:
        """`z` holds the training states, and `misses` the errors of the forecasts from them."""
        floor = _STANDARD_ERRORS * standard_errors(z, misses)
        states = np.random.default_rng(self.seed).permutation(z)[:_STATES]
        nodes = z.shape[1]
        mean, strength = np.zeros((2, nodes, nodes))
        varies = np.ptp(z, axis=0) > 0
        for target in np.flatnonzero(varies):
            slopes = influence(self.weights_, states, target) * varies
            mean[:, target], strength[:, target] = slopes.mean(axis=0), np.abs(slopes).mean(axis=0)
        low, high = np.percentile(z, [2, 98], axis=0)
        grids = np.linspace(low, high, _GRID).T
        strongest = np.argsort(np.diag(np.full(nodes, np.inf)) - strength, axis=None)[:_MOST_CURVES]
        edges = (divmod(int(edge), nodes) for edge in strongest)
        return InfluenceGraph(
            nodes=self.channels_,
            weights=np.tanh(mean),
            strengths=strength,
            floor=floor,
            grids=self.mean_[:, None] + self.deviation_[:, None] * grids,
            curves={(i, j): curve(self.weights_, states, i, j, grids[i]) for i, j in edges},
            rhythm=self.rhythm_ * self.deviation_ if self.clock_ else None,
            rhythm_start=self.clock_.start() if self.clock_ else "",
        )

    def further_inputs(self, data: Dataset) -> dict[str, np.ndarray]:
        # The phase of each case's last step, if there is a period. Explainers hold it fixed.
        self._check_fitted()
        if self.clock_ is None:
            return {}
        if data.times is not None:
            return {PHASE: self.clock_.phases(np.array([times[-1] for times in data.times]))}
        return {name: rows for name, rows in (data.inputs or {}).items() if name == PHASE}

    def _starts(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        phases = self.further_inputs(data).get(PHASE, np.full(len(data), UNKNOWN))
        return self._standardised(np.array([x[:, -1] for x in data.X])), phases

    def _roll(self, z: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """`(states, outputs)`, in the channels' own units. An unknown phase gets no rhythm."""
        horizon = math.prod(self.target_shape_) // len(self.outputs_)
        ahead = np.empty((len(z), len(self.outputs_), horizon))
        is_known = (phases != UNKNOWN)[:, None]
        for step in range(horizon):
            z = self._drive(z) + is_known * self.rhythm_[(phases + step) % len(self.rhythm_)]
            ahead[..., step] = (self.mean_ + self.deviation_ * z)[:, self.outputs_]
        return ahead.reshape(len(z), -1)

    def predict(self, X: Any) -> np.ndarray:
        """Shaped like the training targets; after whole recordings, `(cases, channels, 1)`."""
        return self._roll(*self._starts(self._accepted(X))).reshape(-1, *self.target_shape_)

    def _accounts(self, decisions: Decisions, score: Score) -> list[Account]:
        """The nodes leave their means one by one, forwards and then backwards."""
        z, phases = self._starts(decisions.data)
        revealed = np.tri(z.shape[1] + 1, z.shape[1], -1)
        forwards = np.array([score(self._roll(z * kept, phases)) for kept in revealed])
        backwards = np.array([score(self._roll(z * kept, phases)) for kept in 1 - revealed])
        shares = (np.diff(forwards, axis=0) - np.diff(backwards, axis=0)).T / 2
        outside = forwards[-1] - score(self._roll(z, np.full(len(z), UNKNOWN)))
        local = np.stack([influence(self.weights_, z, j) for j in range(z.shape[1])], axis=2)
        accounts = []
        for case, x in enumerate(decisions.data.X):
            values = np.zeros(x.shape)
            values[:, -1] = shares[case]
            words = self._in_words(forwards[0, case], shares[case], outside[case], phases[case])
            details = {
                "rest": forwards[0, case],
                "outside": outside[case],
                "influence": local[case],
            }
            accounts.append(Account(values, words, details))
        return accounts

    def _in_words(self, start: float, shares: np.ndarray, outside: float, phase: int) -> str:
        spread = np.abs(shares).max()
        moves = [
            f"{self.channels_[node]} {'adds' if shares[node] >= 0 else 'takes off'} "
            + number(abs(shares[node]), spread)
            for node in np.argsort(-np.abs(shares))[:_NODES_DESCRIBED]
        ]
        text = (
            "The map reads only the last step. With every channel at its mean it would forecast "
            f"{number(start, spread)}; {joined(moves)}."
        )
        if self.clock_ is None:
            return text
        if phase == UNKNOWN:
            return f"{text} The case has no times, so the outside rhythm is left out."
        return f"{text} The outside rhythm accounts for {number(outside, spread)} of the forecast."

    def summary(self) -> InfluenceGraph:
        self._check_fitted()
        return self.graph_
