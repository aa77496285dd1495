"""The scikit-learn contract for our networks. A model adds its options and `_build`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from whenwhy.blackbox.devices import placed
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import channel_moments, equal_length_batches
from whenwhy.errors import WhenwhyError
from whenwhy.models.base import Classifier, Model, Regressor, encode_classes
from whenwhy.models.hardening import Hardening, outlier_source
from whenwhy.models.layers import Standardise, Unstandardise, named, set_scale
from whenwhy.models.training import Lesson, load_weights, seeded, topped_up, train, weights_of

_MOST_EPOCHS = 200
_STEPS_AT_ONCE, _CELLS_AT_ONCE = 16_000, 2**17
_LOPSIDED = 0.75  # the share of the cases in one class, beyond which the others are topped up


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkEstimator(Model):
    """A torch network that takes raw `(cases, channels, time)` series, and standardises them.

    It trains with Adam on a warm-up and cosine schedule. Series of unequal length are batched with
    their like and stretched to one length, in training only. `.network()` gives the torch module.

    Args:
        epochs: by default 8 to 200, fewer for more data, so that a small set trains in about half a
            minute.
        batch_size: the cases in one update.
        learning_rate: Adam's, at its peak.
        robust: `"at"` learns from each series' worst neighbour (Madry et al., 2018); `"acet"`
            learns to be unsure of outliers and their neighbours (Hein et al., 2019); `"ratio"` does
            both (Augustin et al., 2020).
        radius: how far a series' neighbours may lie: the root mean square of the change, in each
            channel's standard deviations.
        inner_steps: of the search for a series' worst neighbour. Outliers get twice as many.
        outliers: series of no class; or which to make up, of `"shuffled"`, `"noise"` and `"walk"`.
        outlier_radius: how far an outlier's neighbours may lie.
        outlier_weight: of the outliers' loss, beside that of the real series.
        device: where training and prediction run, such as `"cuda"`.
    """

    network_output: ClassVar[str]
    fewest_epochs: ClassVar[int] = 8

    epochs: int | None = None
    batch_size: int = 16
    learning_rate: float = 0.003
    robust: Literal["at", "acet", "ratio"] | None = None
    radius: float = 0.05
    inner_steps: int = 10
    outliers: Any = None
    outlier_radius: float = 0.1
    outlier_weight: float = 1.0
    device: str | None = None

    def _build(self, channels: int, length: int, outputs: int) -> dict[str, nn.Module]:
        """The network's named parts, in order."""
        raise NotImplementedError

    def _steps_to_train_on(self) -> float:
        """How many time steps the default training sees, over all its epochs."""
        raise NotImplementedError

    def _prepare(self, data: Dataset) -> np.ndarray:
        """Make `module_` for this data, and return the targets as the loss takes them."""
        raise NotImplementedError

    def _misfit(self, outputs: Tensor, y: Tensor) -> Tensor:
        """Each case's loss."""
        raise NotImplementedError

    def _loss(self, x: Tensor, y: Tensor) -> Tensor:
        return self._misfit(self.module_(x), y).mean()

    def further_inputs(self, data: Dataset) -> dict[str, np.ndarray]:
        """What the module takes after the series, in order, each with a row for each case."""
        return {}

    def _lesson(self, data: Dataset) -> Lesson:
        targets = self._prepare(data)
        hardening, further = self._hardening(data), list(self.further_inputs(data).values())
        if hardening and (further or data.first_with_gaps() is not None):
            raise WhenwhyError(
                "robust= needs series without missing values or further inputs. Leave it out."
            )
        return Lesson(data.X, targets, self._loss, hardening, further, pads=self.takes_gaps)

    def _fit(self, data: Dataset) -> None:
        with seeded(self.seed):
            lesson = self._lesson(data)
            self.history_ = self._train(self.module_, [lesson])

    def network(self) -> nn.Module:
        """The trained torch module."""
        self._check_fitted()
        return self.module_

    def _check_options(self) -> None:
        super()._check_options()
        if self.task == "regression" and self.robust in ("acet", "ratio"):
            raise WhenwhyError(
                f"robust={self.robust!r} trains a classifier's confidence, and a regressor has "
                "none. Use robust='at'."
            )

    def _hardening(self, data: Dataset) -> Hardening | None:
        if self.robust is None:
            return None
        return Hardening(
            self.module_,
            self._misfit,
            channel_moments(data.X),
            radius=0 if self.robust == "acet" else self.radius,
            steps=self.inner_steps,
            outliers=outlier_source(self.outliers, data.n_channels),
            outlier_radius=self.outlier_radius,
            outlier_weight=0 if self.robust == "at" else self.outlier_weight,
            classes=self.sizes_[2],
            rng=np.random.default_rng([self.seed, 1]),
        )

    def _train(self, module: nn.Module, lessons: list[Lesson]) -> list[float]:
        steps = sum(x.shape[-1] for lesson in lessons for x in lesson.X)
        affordable = np.clip(self._steps_to_train_on() // steps, self.fewest_epochs, _MOST_EPOCHS)
        return train(
            module,
            lessons,
            epochs=self.epochs or int(affordable),
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=self.seed,
            label=f"Training {type(self).__name__}",
            progress=self.progress,
            device=self.device,
        )

    def _assemble(self, sizes: tuple[int, int, int]) -> None:
        self.sizes_ = sizes
        self.module_ = named(standardise=Standardise(sizes[0]), **self._build(*sizes))
        if self.task == "regression":
            self.module_.add_module("unstandardise", Unstandardise(sizes[2]))

    def _start(self, data: Dataset, outputs: int) -> None:
        self._assemble((data.n_channels, int(data.lengths.max()), outputs))
        set_scale(self.module_.standardise, *channel_moments(data.X))

    def _in_batches(self, data: Dataset, work: Callable[..., None]) -> None:
        """Call `work(cases, x, *further)` on series of one length, with the module set to run."""
        further = self.further_inputs(data).values()
        cells = min(data.n_channels * _STEPS_AT_ONCE, _CELLS_AT_ONCE)
        with torch.no_grad(), placed(self.network().eval(), self.device) as device:
            for cases, batch in equal_length_batches(data.X, cells):
                arrays = (batch, *(rows[cases] for rows in further))
                work(cases, *(torch.tensor(a, dtype=torch.float32, device=device) for a in arrays))

    def _outputs(self, X: Any) -> np.ndarray:
        data = self._accepted(X)
        outputs = np.empty((len(data), self.sizes_[2]))

        def predict(cases: np.ndarray, *inputs: Tensor) -> None:
            outputs[cases] = self.module_(*inputs).cpu().numpy()

        self._in_batches(data, predict)
        return outputs

    def to_state(self) -> dict[str, Any]:
        state = super().to_state()
        state["options"]["device"] = None  # the file may be opened on a machine without it
        return state | {"weights": weights_of(state["learned"].pop("module_"))}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = super().from_state(state)
        with seeded(0):
            model._assemble(model.sizes_)
        load_weights(model.module_, state["weights"])
        model.module_.eval()
        return model


class NetworkClassifier(NetworkEstimator, Classifier):
    network_output = "logits"
    # Where one class has most of the cases, a mean over time spends a short training on naming that
    # class, unless the others are topped up. The recurrent networks do worse with that.
    tops_up: ClassVar[bool] = False
    # What topping up adds to each class's logit. The loss adds it too, so the network need not.
    _lifts: Any = 0.0

    def _prepare(self, data: Dataset) -> np.ndarray:
        self.classes_, targets = encode_classes(data)
        self._start(data, len(self.classes_))
        return targets

    def _lesson(self, data: Dataset) -> Lesson:
        lesson = super()._lesson(data)
        shares = np.bincount(lesson.y) / len(data)
        if not self.tops_up or shares.max() <= _LOPSIDED or lesson.harden:
            return lesson
        size = min(self.batch_size, len(data))
        least = math.ceil(size / len(shares) / 2) / size
        self._lifts = np.log(np.maximum(1, least / shares))
        return replace(lesson, top_up=partial(topped_up, lesson.y))

    def _misfit(self, outputs: Tensor, y: Tensor) -> Tensor:
        return F.cross_entropy(outputs + outputs.new_tensor(self._lifts), y, reduction="none")


class NetworkRegressor(NetworkEstimator, Regressor):
    network_output = "values"

    def _prepare(self, data: Dataset) -> np.ndarray:
        assert data.y is not None
        targets = data.y.reshape(len(data), -1).astype(np.float32)
        self._start(data, targets.shape[1])
        set_scale(self.module_.unstandardise, *channel_moments([targets.T]))
        return targets

    def _misfit(self, outputs: Tensor, y: Tensor) -> Tensor:
        scale = self.module_.get_buffer("unstandardise.deviation").T
        return torch.mean(((outputs - y) / scale) ** 2, dim=1)

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs
