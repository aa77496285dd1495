"""Fine-tuning on people's marks: right for the right reasons (Ross et al., 2017)."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.fillers import named_fill
from whenwhy.blackbox.network import Network
from whenwhy.blackbox.scores import to_logits
from whenwhy.blackbox.wrapping import WrappedModel, wrap
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.labels import class_indices
from whenwhy.data.marks import marked_cells
from whenwhy.data.seen import remembered
from whenwhy.data.series import aligned, channel_moments
from whenwhy.errors import WhenwhyError, check_count, check_number
from whenwhy.models.training import Lesson, seeded, train

_BATCH = 16
_MARKED_PER_BATCH = 4
_UPDATES = 400
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)


def fine_tune(
    model: Any,
    data: Dataset,
    *,
    strength: float = 1.0,
    transfer: float = 1.0,
    epochs: int | None = None,
    learning_rate: float = 0.003,
    seed: int = 0,
    progress: bool | None = None,
) -> Any:
    """A copy of a torch model, trained further on `data` to ignore what should not matter.

    Args:
        model: one of our networks, or a torch module. It is left as it was.
        data: the training cases, with corrected labels and `marks`.
        strength: the weight of the penalty on gradients within the marked stretches.
        transfer: the weight of the penalty on what those stretches' contents do to any case.
        epochs: by default, enough for about 400 updates.
    """
    check_number("strength", strength)
    check_number("transfer", transfer)
    check_number("learning_rate", learning_rate)
    check_count("epochs", epochs, optional=True)
    check_count("seed", seed, least=0)
    data, wrapped = as_dataset(data), wrap(model)
    data.check_finite("The training data")
    box = wrapped.bind(data, flat=False)
    network = _trainable(box, wrapped.model, data)
    original = (
        wrapped.model.network() if hasattr(wrapped.model, "network_output") else wrapped.model
    )
    with seeded(seed), network.differentiating():
        for weight, own in zip(network.module.parameters(), original.parameters(), strict=True):
            weight.requires_grad_(own.requires_grad)
        objective = _Objective(box, network, data, strength, transfer)
        train(
            network.module,
            [Lesson(data.X, objective.targets, objective)],
            epochs=epochs or max(1, round(_UPDATES * _BATCH / len(data))),
            batch_size=_BATCH,
            learning_rate=learning_rate,
            seed=seed,
            label="Fine-tuning",
            progress=progress,
            device=str(network.device),
        )
    tuned = _like(wrapped.model, network.module, data)
    return replace(model, model=tuned) if isinstance(model, WrappedModel) else tuned


def _trainable(box: BlackBox, model: Any, data: Dataset) -> Network:
    """The box's own copy of the network."""
    if box.network is None or type(box.network) is not Network or not box.network.identity()[1]:
        raise WhenwhyError(
            f"Only a torch module or one of whenwhy's networks can be fine-tuned, and this is a "
            f"{type(model).__name__}. Train it again on ww.load(..., feedback=FILE) instead."
        )
    if data.inputs:
        raise WhenwhyError("Fine-tuning takes models whose only input is the series.")
    return box.network


def _like(model: Any, module: nn.Module, data: Dataset) -> Any:
    """The tuned module; inside a copy of the estimator if `model` is one of ours."""
    if not hasattr(model, "network_output"):
        # It is pickled with the module, so that no later report takes these cases for a test.
        earlier = getattr(model, "tuned_on_", np.empty(0, np.int64))
        vars(module)["tuned_on_"] = np.union1d(earlier, remembered(data))
        return module
    tuned = copy.deepcopy(model)
    tuned.network().load_state_dict(module.state_dict())
    tuned.trained_on_ = np.union1d(model.trained_on_, remembered(data))
    if hasattr(tuned, "take_stock"):  # its summary is of the weights before tuning
        tuned.take_stock(data)
    return tuned


@dataclass(frozen=True)
class _Marked:
    """A case with stretches that should not matter.

    Attributes:
        cells: its channels' standard deviations within those stretches, and 0 outside.
        content: how far it lies there from a straight line across each.
    """

    case: int
    x: np.ndarray
    cells: np.ndarray
    content: np.ndarray


def _marked_cases(data: Dataset) -> list[_Marked]:
    deviation, found = channel_moments(data.X)[1], []
    for case, marks in enumerate(data.marks or []):
        x = data.X[case]
        if (mask := marked_cells(marks, x.shape, matters=False)).any():
            line = named_fill("interpolate", x, None, np.random.default_rng(0), draws=1)
            found.append(_Marked(case, x, mask * deviation, x - line.apply(x, ~mask[None])[0]))
    return found


class _Objective:
    """The loss of a batch, with both penalties.

    Attributes:
        spread: that of each of a regressor's targets; None for a classifier.
        norms: the batch norms that learn.
    """

    def __init__(
        self, box: BlackBox, network: Network, data: Dataset, strength: float, transfer: float
    ) -> None:
        if data.y is None:
            raise WhenwhyError("The training data has no labels or targets. Add them.")
        self.network, self.output, self.marked = network, box.output, _marked_cases(data)
        self.strength, self.transfer, self.spread = strength, transfer, None
        if box.classes is None:
            self.targets = data.y.reshape(len(data), -1)
            if data.task != "regression" or self.targets.shape[1] != box.width:
                raise WhenwhyError(f"The model needs {box.width} numeric target(s) for each case.")
            self.targets = self.targets.astype(np.float32)
            deviation = self.targets.std(axis=0)
            self.spread = network.tensor(np.where(deviation > 0, deviation, 1))
        else:
            self.targets = class_indices(data.y, box.classes, "The label")
        norms = (part for part in network.module.modules() if isinstance(part, _BATCH_NORMS))
        self.norms = [norm for norm in norms if any(w.requires_grad for w in norm.parameters())]

    def __call__(self, x: Tensor, y: Tensor) -> Tensor:
        x = x.to(self.network.dtype)
        if self.marked and self.transfer:
            loss = self._with_and_without_contents(x, y)
        else:
            loss = self._misfit(self._answers(x), y)
        if self.marked and self.strength:
            loss = loss + self.strength * self._gradients(x.shape[-1])
        return loss

    def _with_and_without_contents(self, x: Tensor, y: Tensor) -> Tensor:
        """Marked contents are added to the batch and taken from marked cases, to no effect.

        Or a network would lose its gradients on ten series, and keep its shortcut on the rest.
        """
        length, donors, few = x.shape[-1], self._draw(len(x)), self._draw(_MARKED_PER_BATCH)
        added = x + self._stack([donor.content for donor in donors], length)
        whole = self._stack([own.x for own in few], length)
        erased = whole - self._stack([own.content for own in few], length)
        without, with_ = self._answers(torch.cat([x, erased, added, whole])).chunk(2)
        few_targets = y.new_tensor(self.targets[[own.case for own in few]])
        return (
            self._misfit(without[: len(x)], y)
            + self._misfit(with_[: len(x)], y)
            + self._misfit(without[len(x) :], few_targets) / 2
            + self.transfer * F.mse_loss(with_, without)
        )

    def _misfit(self, answers: Tensor, y: Tensor) -> Tensor:
        if self.spread is None:
            return F.cross_entropy(answers, y)
        return F.mse_loss(answers, (y / self.spread).to(answers))

    def _answers(self, x: Tensor, *, is_batch: bool = True) -> Tensor:
        """Logits less their mean, or values in their targets' standard deviations."""
        self.network.module.eval()  # dropout would blur the effect of a stretch
        for norm in self.norms:
            norm.training = is_batch
        outputs = self.network.plain(x).reshape(len(x), -1)
        if self.spread is not None:
            return outputs / self.spread
        logits = to_logits(outputs, self.output)
        logits = F.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
        return logits - logits.mean(dim=1, keepdim=True)

    def _draw(self, count: int) -> list[_Marked]:
        return [self.marked[turn] for turn in torch.randint(len(self.marked), (count,)).tolist()]

    def _stack(self, series: list[np.ndarray], length: int) -> Tensor:
        return self.network.tensor(aligned(series, length))

    def _gradients(self, length: int) -> Tensor:
        """Ross's penalty, taken anywhere between a marked series and itself without the stretch.

        At the series alone, a saturated network has no gradient however much it relies on it.
        """
        few = self._draw(_MARKED_PER_BATCH)
        shares = torch.rand(len(few)).tolist()
        between = [own.x - share * own.content for own, share in zip(few, shares, strict=True)]
        x = self._stack(between, length).requires_grad_()
        answers = self._answers(x, is_batch=False)
        scores = answers.log_softmax(dim=1) if self.spread is None else answers
        (slopes,) = torch.autograd.grad(scores.mean(dim=1).sum(), x, create_graph=True)
        cells = self._stack([own.cells for own in few], length)
        return (slopes * cells).square().sum(dim=(1, 2)).mean()
