"""TSInsight (Siddiqui et al., 2020): an autoencoder that lets through only what the model needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game
from whenwhy.blackbox.gradients import gradient
from whenwhy.blackbox.scores import to_logits, to_probabilities
from whenwhy.context import Decisions
from whenwhy.data.dataset import Dataset
from whenwhy.data.labels import find_label
from whenwhy.data.series import aligned, channel_moments, take
from whenwhy.data.splitting import hold_out, sample
from whenwhy.errors import WhenwhyError, check_choice, check_count, check_number
from whenwhy.explainers.attribution.base import AttributionExplainer, Maps
from whenwhy.explainers.internals.sparsifier import Sparsifier, penalty
from whenwhy.explanations.sparsified import Sparsified, SparsityCheck
from whenwhy.models.training import Lesson, seeded, train, weights_of

_FEWEST_SERIES, _MOST_SERIES, _HELD_SHARE = 6, 2000, 0.15
# By default each phase takes this many updates, or fewer where the series are long.
_UPDATES, _STEPS_TO_TRAIN_ON, _BATCH = 600, 1.5e6, 16
# By default, `beta` alone would send this share of the values to zero.
_SUPPRESSED = 0.7
_WEIGHT_DECAY = 1e-5


@dataclass(eq=False, repr=False, kw_only=True)
class TSInsight(AttributionExplainer):
    """What is left of the series by an autoencoder that is trained to keep only what matters.

    It learns to reconstruct, and then, before the frozen model, to lower the model's loss plus
    `gamma` times the squared error plus `beta` times the size of its output. Large values survive
    whether or not the model needs them, so score the map before reading it as evidence.

    Paper: Siddiqui et al., 2020 (TSInsight). The method follows a summary of the paper, which
    itself could not be consulted, so the saliency weighting is unchecked.

    Differences: the targets are the model's own answers, so no labels are needed. Outputs within
    0.1 standard deviations of a channel's mean are cut to that mean. `beta` follows the data, and
    15% of the background is kept back to check the result.

    Args:
        gamma: the weight of reconstruction.
        beta: the weight of sparsity. By default, the value at which these two terms alone would
            suppress 70% of the background.
        weighting: "saliency" weighs reconstruction by each cell's saliency, and sparsity by the
            rest; "even" weighs all cells alike.
        epochs: of each phase; by default about 600 updates' worth, or fewer for long series.
    """

    name = "tsinsight"
    needs = "gradients"
    needs_background = True
    learns_the_model = True

    gamma: float = 1.0
    beta: float | None = None
    weighting: str = "even"
    epochs: int | None = None

    def _check_options(self) -> None:
        super()._check_options()
        check_number("gamma", self.gamma)
        check_number("beta", self.beta or 0)
        check_choice("weighting", self.weighting, ["even", "saliency"])
        check_count("epochs", self.epochs, optional=True)

    @property
    def is_signed(self) -> bool:
        return False

    def _learn(self) -> dict[str, Any]:
        if self.background is None or len(self.background) < _FEWEST_SERIES:
            raise WhenwhyError(
                f"tsinsight needs at least {_FEWEST_SERIES} series to learn from and be tested on. "
                "Pass more as background=, such as the training set."
            )
        data, held = hold_out(sample(self.background, _MOST_SERIES), self.seed, _HELD_SHARE)
        with seeded(self.seed), self.network.differentiating():
            sparsifier = Sparsifier(*channel_moments(data.X))

            def error(x: Tensor, _: Tensor) -> Tensor:
                return F.mse_loss(sparsifier(z := sparsifier.standardised(x)), z)

            self._train(sparsifier, data, [Lesson(data.X, np.zeros(len(data)), error)])
            self._train(sparsifier, data, self._lessons(sparsifier, data))
        return {"weights": weights_of(sparsifier), "check": self._check(sparsifier, held, data)}

    def _train(self, sparsifier: Sparsifier, data: Dataset, lessons: list[Lesson]) -> None:
        affordable = min(
            _UPDATES / np.ceil(len(data) / _BATCH), _STEPS_TO_TRAIN_ON / data.lengths.sum()
        )
        train(
            sparsifier,
            lessons,
            epochs=self.epochs or int(np.ceil(affordable)),
            batch_size=_BATCH,
            learning_rate=0.01,
            seed=self.seed,
            label="Training the autoencoder",
            progress=self.progress,
        )

    def _lessons(self, sparsifier: Sparsifier, data: Dataset) -> list[Lesson]:
        """The model's own answers are the targets, so the background needs no labels."""
        box, network, beta = self.context.box, self.network, self.beta
        if beta is None:
            sizes = sparsifier.standardised(torch.tensor(np.hstack(list(data.X)))).abs()
            beta = 2 * self.gamma * float(np.quantile(sizes.numpy(), _SUPPRESSED))
        answers = box.predict(data)[0]
        misfit = self._misfit(answers)

        def ask(x: Tensor) -> Tensor:
            return network.forward(x.to(network.device, network.dtype)).reshape(len(x), -1).cpu()

        def lesson(cases: np.ndarray) -> Lesson:
            def loss(x: Tensor, y: Tensor) -> Tensor:
                z = sparsifier.standardised(x)
                kept = sparsifier(z)
                with box.further.of(data, cases[0]):
                    saliency = _saliency(ask, x) if self.weighting == "saliency" else None
                    outputs = ask(sparsifier.restored(kept))
                decay = _WEIGHT_DECAY * sum(w.square().sum() for w in sparsifier.parameters())
                return misfit(outputs, y) + decay + penalty(z, kept, self.gamma, beta, saliency)

            return Lesson(take(data.X, cases), answers[cases], loss)

        return list(map(lesson, box.further.groups(data)))

    def _misfit(self, answers: np.ndarray) -> Callable[[Tensor, Tensor], Tensor]:
        output, variance = self.context.box.output, float(answers.var(axis=0).mean()) or 1.0
        if output == "values":
            return lambda outputs, y: (outputs - y).square().mean() / variance

        def surprise(outputs: Tensor, y: Tensor) -> Tensor:
            logits = to_logits(outputs, output)
            logits = F.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
            return F.cross_entropy(logits, to_probabilities(y, output).argmax(dim=1))

        return surprise

    def _check(self, sparsifier: Sparsifier, held: Dataset, seen: Dataset) -> SparsityCheck:
        box = self.context.box
        kept, series = sparsifier.sift_each(held.X)
        sparse = held.but(X=series)
        (before, labels), (after, new_labels) = box.predict(held), box.predict(sparse)
        agreement, accuracy = float(np.mean(labels == new_labels)), None
        if box.classes is None:
            agreement = float(1 - np.mean((after - before) ** 2) / (before.var(axis=0).mean() or 1))
        elif held.labels is not None and self.context.is_unseen(held).all():
            truth = np.array([find_label(label, box.classes) for label in held.labels])
            accuracy = float(np.mean(labels == truth)), float(np.mean(new_labels == truth))
        length = int(np.median(seen.lengths))
        return SparsityCheck(
            n=len(held),
            suppressed=float(np.mean([np.mean(values == 0) for values in kept])),
            agreement=agreement,
            accuracy=accuracy,
            overall=aligned(sparsifier.sift_each(seen.X)[0], length).mean(axis=0),
        )

    def _attribute(self, game: Game, rngs: list[Rng]) -> Maps:
        values, series = Sparsifier.of(self.learned["weights"]).sift(game.X)
        box = self.context.box
        if box.classes is None:
            answers = game.score(box.outputs(series))
        else:
            answers = box.classes[box.decide(series)].tolist()
        return Maps(values, {"series": series, "prediction": answers})

    def _explain(self, decisions: Decisions) -> Sparsified:
        return Sparsified(**vars(super()._explain(decisions)), check=self.learned["check"])


def _saliency(ask: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """The size of the largest output's gradient, scaled to at most 1 in each series."""
    x = x.clone().requires_grad_()
    sizes = gradient(ask(x).amax(dim=1).sum(), [x])[0].abs()
    return sizes / (sizes.amax(dim=(1, 2), keepdim=True) + 1e-12)
