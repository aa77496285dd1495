"""The leave-out defence (Hartl et al., 2020): a channel that is never read cannot be abused."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from whenwhy.blackbox.wrapping import wrap
from whenwhy.data.channels import channel_positions
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.seen import remembered
from whenwhy.errors import WhenwhyError, check_count, check_number
from whenwhy.models.base import NotFitted
from whenwhy.storage import Storable
from whenwhy.trust.adversarial import robustness_score
from whenwhy.trust.attack import Attack
from whenwhy.trust.batches import edited
from whenwhy.trust.calibrated import with_targets
from whenwhy.trust.probe import Probe, at_most
from whenwhy.trust.refitting import laid_out, refitted, training_layout
from whenwhy.trust.sensitivity import Feature, quantiles, redrawn, sensitivity

if TYPE_CHECKING:
    import pandas as pd


@dataclass(eq=False, repr=False)
class LeaveOut(BaseEstimator, Storable):
    """A copy of `model` that sees zeros in some channels, in training and ever after.

    It still takes every channel. Around one of our networks, it is a network too, and can be saved.

    Args:
        channels: names or positions.
    """

    model: Any
    channels: Any = ()

    def fit(self, X: Any, y: Any = None) -> Self:
        data = with_targets(X, y, self.model)
        kept = ~np.isin(np.arange(data.n_channels), _left_out(self.channels, data))[:, None]
        layout = training_layout(self.model)
        # Nothing is set before training has succeeded, so that a failure loses nothing.
        self.model_ = refitted(self.model, _blanked(data, kept), layout).model
        self.kept_, self.layout_ = kept, layout
        self.channels_, self.trained_on_ = data.channels, remembered(data)
        return self

    def _ask(self, method: str, X: Any, *more: Any) -> Any:
        if not hasattr(self, "kept_"):
            raise NotFitted("This LeaveOut is not trained. Call .fit(X, y) first.")
        data = as_dataset(X)
        if data.n_channels != len(self.kept_):
            raise WhenwhyError(
                f"X has {data.n_channels} channel(s), but the model takes {len(self.kept_)}, "
                "those left out included."
            )
        data.check_channels(getattr(self, "channels_", data.channels), "the model")
        seen = laid_out(_blanked(data, self.kept_), self.model_, self.layout_)
        return getattr(self.model_, method)(seen, *more)

    def predict(self, X: Any) -> np.ndarray:
        return self._ask("predict", X)

    @available_if(lambda self: hasattr(wrap(self.model).model, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._ask("predict_proba", X)

    def score(self, X: Any, y: Any = None) -> float:
        data = with_targets(X, y, self.model)
        return self._ask("score", data, data.y)

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes_

    @property
    def network_output(self) -> str:
        return self.model_.network_output

    def network(self) -> Any:
        from whenwhy.models.layers import named
        from whenwhy.trust.blank import Blank

        return named(blank=Blank(self.kept_), model=self.model_.network())

    def to_state(self) -> dict[str, Any]:
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {"channels": self.channels, "learned": learned}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(state["learned"]["model_"], state["channels"])
        model.__dict__.update(state["learned"])
        return model

    def __sklearn_tags__(self) -> Any:
        tags = wrap(self.model).model.__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _blanked(data: Dataset, kept: np.ndarray) -> Dataset:
    return edited(data, lambda _, batch: np.where(kept, batch, 0))


def _left_out(channels: Any, data: Dataset) -> list[int]:
    if len(positions := channel_positions(channels, data)) == data.n_channels:
        raise WhenwhyError("That would leave the model no channel to read. Keep at least one.")
    return positions


def leave_out(
    model: Any,
    train: Any,
    test: Any,
    *,
    channels: Any = None,
    radius: float = 0.1,
    cases: int = 100,
    seed: int = 0,
) -> "tuple[list[LeaveOut], pd.DataFrame]":
    """Train with 0, 1, 2... of the channels left out. Gives the models, and a row for each.

    Each row has the quality on `test`, and the share of answers that stay when those channels are
    `redrawn` from other series, or changed by `pgd` within `radius`.

    Args:
        train, test: labelled `Dataset`s.
        channels: those that someone could tamper with, the first to go first. By default, the
            more sensitive half, as measured on `train`.
        cases: how many test cases are tampered with.
    """
    import pandas as pd

    check_number("radius", radius)
    check_count("cases", cases)
    check_count("seed", seed, least=0)
    train, test, rng = as_dataset(train), as_dataset(test), np.random.default_rng(seed)
    if train.n_channels == 1:
        raise WhenwhyError("The series have one channel, so none can be left out.")
    exposed = None if channels is None else _left_out(channels, train)
    models = [LeaveOut(model).fit(train)]
    if exposed is None:
        probe = Probe(models[0], at_most(train, cases, rng), train)
        every = range(train.n_channels)
        found = [sensitivity(probe, probe.data, Feature(c), quantiles(probe, c)) for c in every]
        exposed = np.argsort(found)[::-1][: train.n_channels // 2].tolist()
    models += [LeaveOut(model, exposed[: n + 1]).fit(train) for n in range(len(exposed))]
    some = at_most(test, cases, rng)
    rows = [
        {"left_out": ", ".join(train.channels[channel] for channel in defended.channels)}
        | _trade_off(Probe(defended, test, train), some, exposed, radius, seed)
        for defended in models
    ]
    return models, pd.DataFrame(rows)


def _trade_off(
    probe: Probe, some: Dataset, exposed: list[int], radius: float, seed: int
) -> dict[str, float]:
    rng, clean = np.random.default_rng(seed), probe.answers(some)
    row = probe.quality(probe.answers(probe.data), probe.truth(probe.data))
    tampered = redrawn(probe, some, list(map(Feature, exposed)), rng)
    row["redrawn"] = probe.agrees(clean, probe.answers(tampered)).mean()
    if probe.has_gradients:
        is_exposed = np.isin(np.arange(some.n_channels), exposed)[:, None]
        masks = [np.broadcast_to(is_exposed, x.shape) for x in some.X]
        attack = Attack(probe, some, clean, rng, masks=masks)
        row["pgd"] = 1 - attack.flips(radius).mean()
        radii = replace(attack, norm="l2", steps=10).smallest_radii(rounds=8)
        row["robustness_score"] = robustness_score(radii)
    return row
