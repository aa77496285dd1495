"""AI-PR-CNN (Wang, 2019): shapelets as filters, which a critic pushes to look like real data."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.errors import WhenwhyError, check_count
from whenwhy.models.options import Lengths
from whenwhy.models.patterns.base import Training
from whenwhy.models.patterns.trained import Head, TrainedShapelets, lengths_for, random_windows
from whenwhy.models.shapelets import Shapelets
from whenwhy.progress import progress_bar
from whenwhy.shapes.soft_match import soft_matches
from whenwhy.shapes.strip import Strip

_LENGTH_SHARES = (0.2, 0.4, 0.6)
_EPOCHS, _CRITIC_RATE, _CRITIC_WIDTH, _GRADIENT_PENALTY = 30, 0.003, 16, 10
# The classifier moves the filters gently, or it would add jitter faster than the critic removes it.
_FILTER_PACE = 0.15


@dataclass(eq=False, repr=False, kw_only=True)
class AdversarialShapelets(TrainedShapelets):
    """Shapelets as convolution filters, which a critic pushes to look like real stretches.

    One convolution, ReLU and the maximum over time feed a softmax head, so it matches by
    correlation.

    Paper: Wang, 2019 (AI-PR-CNN). The paper itself could not be consulted; ours follows its
    abstract and a co-author's summary.

    Differences: it trains for 30 epochs, not thousands, so its critic is also shown the changes
    from step to step. Its head reads standardised features.

    Args:
        learning_rate: Adam's, at the start.
        lengths: by default 20%, 40% and 60% of the series, and 512 steps at most.
        per_class: filters of each length.
        phases: the batches in each of the 30 default epochs that train the classifier, the critic,
            and the shapelets against the critic. `(15, 0, 0)` leaves the critic out.
    """

    responds = True

    learning_rate: float = 0.02
    lengths: Lengths | None = None
    per_class: int = 5
    phases: tuple[int, int, int] = (15, 20, 17)

    def _check_options(self) -> None:
        super()._check_options()
        if not isinstance(self.phases, tuple | list) or len(self.phases) != 3:
            raise WhenwhyError("phases= must be three numbers of batches, such as (15, 20, 17).")
        for batches, least in zip(self.phases, (1, 0, 0), strict=True):
            check_count("Each of phases", batches, least)

    def _train(self, training: Training, rng: np.random.Generator) -> Head:
        contest, epochs = Contest(self, training, rng), self.epochs or _EPOCHS
        moves = (contest.classify, contest.criticise, contest.imitate)
        with progress_bar(epochs, "Training shapelets", "epoch", self.progress) as bar:
            for epoch in range(epochs):
                contest.cool((1 + math.cos(math.pi * epoch / epochs)) / 2)
                for move, batches in zip(moves, self.phases, strict=True):
                    for _ in range(batches):
                        move()
                bar.update()
        self.values_, self.lengths_ = contest.bank.as_arrays()
        self.offsets_ = contest.offsets.detach().numpy()
        return contest.head

    def _measure(self, strip: Strip) -> tuple[np.ndarray, np.ndarray]:
        misfits, starts, _ = soft_matches(strip, self.values_, self.lengths_, None, by_product=True)
        return np.maximum(0, self.offsets_ - misfits), starts


class Contest:
    """The three moves of training. Each has an optimiser over its own parameters alone."""

    def __init__(
        self, model: AdversarialShapelets, training: Training, rng: np.random.Generator
    ) -> None:
        self.model, self.training, self.rng = model, training, rng
        channels = len(training.strip.values)
        lengths = model.lengths or lengths_for(training, _LENGTH_SHARES)
        sizes = np.repeat(lengths, model.per_class * training.classes)
        starts = [0.1 * rng.normal(size=(channels, size)) for size in sizes]
        self.bank = Shapelets(starts, by_product=True)
        self.offsets = nn.Parameter(torch.zeros(len(sizes)))
        self.head, self.critic = Head(training.classes, len(sizes)), Critic(channels)
        groups = [[self.bank.values], [self.offsets, *self.head.parameters()]]
        self.classifying = torch.optim.Adam([{"params": group} for group in groups], fused=True)
        self.imitating = torch.optim.Adam([self.bank.values], betas=(0.5, 0.99), fused=True)
        self.criticising = torch.optim.Adam(
            self.critic.parameters(), _CRITIC_RATE, betas=(0.5, 0.99), fused=True
        )

    def cool(self, share: float) -> None:
        for group in self.imitating.param_groups + self.classifying.param_groups:
            group["lr"] = share * self.model.learning_rate
        self.classifying.param_groups[0]["lr"] *= _FILTER_PACE

    def classify(self) -> None:
        strip = self.training.strip
        cases = self.rng.permutation(len(strip))[: max(2, self.model.batch_size)]
        logits = self.head(F.relu(self.offsets - self.bank.along(strip.take(cases))))
        loss = F.cross_entropy(logits, torch.tensor(self.training.targets[cases]))
        _step(self.classifying, loss + self.model.penalty * self.head.weight.square().sum())

    def criticise(self) -> None:
        """The Wasserstein loss, with a penalty that keeps the critic's slope near 1."""
        fakes = self._of_one_length().detach()
        windows = random_windows(self.training.strip, fakes.shape[2], len(fakes), self.rng)
        reals = torch.tensor(windows, dtype=torch.float32)
        blends = torch.lerp(reals, fakes, torch.rand(len(fakes), 1, 1)).requires_grad_()
        (slopes,) = torch.autograd.grad(self.critic(blends).sum(), blends, create_graph=True)
        penalty = (slopes.flatten(1).norm(dim=1) - 1).square().mean()
        fake, real = self.critic(torch.cat([fakes, reals])).chunk(2)
        _step(self.criticising, fake.mean() - real.mean() + _GRADIENT_PENALTY * penalty)

    def imitate(self) -> None:
        _step(self.imitating, -self.critic(self._of_one_length()).mean())

    def _of_one_length(self) -> Tensor:
        length = self.rng.choice(self.bank.lengths)
        return self.bank.values[self.bank.lengths == length, :, :length]


class Critic(nn.Module):
    """How real a stretch looks: by its texture throughout, and by the shapes that it has somewhere.

    It is also shown the changes from step to step. On values alone, it is slow to notice jitter.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.texture = nn.Conv1d(2 * channels, _CRITIC_WIDTH, 3, padding=1)
        self.shapes = nn.Conv1d(_CRITIC_WIDTH, _CRITIC_WIDTH, 9, stride=4, padding=4)
        self.verdict = nn.Linear(2 * _CRITIC_WIDTH, 1)

    def forward(self, x: Tensor) -> Tensor:
        changes = 3 * x.diff(prepend=x[..., :1])
        texture = F.leaky_relu(self.texture(torch.cat([x, changes], dim=1)), 0.2)
        shapes = F.leaky_relu(self.shapes(texture), 0.2)
        return self.verdict(torch.cat([texture.mean(dim=2), shapes.amax(dim=2)], dim=1))


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    if not loss.isfinite():
        raise WhenwhyError("Training diverged. Lower learning_rate=.")
    optimiser.zero_grad()
    loss.backward(inputs=[weight for group in optimiser.param_groups for weight in group["params"]])
    optimiser.step()
