"""What every method starts from: the model, the background, and what was decided for each case."""

import copy
import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from whenwhy.blackbox.background import Background
from whenwhy.blackbox.baselines import Baselines
from whenwhy.blackbox.box import BlackBox
from whenwhy.blackbox.fillers import Rng
from whenwhy.blackbox.game import Game, case_rng
from whenwhy.blackbox.scores import NO_RIVAL, Score, make_score
from whenwhy.blackbox.wrapping import WrappedModel, check_columns, is_flat, known_labels, wrap
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.labels import class_indices, find_label
from whenwhy.data.seen import is_among, remembered
from whenwhy.errors import WhenwhyError, listed
from whenwhy.explanations.usual import UsualRange
from whenwhy.explanations.wording import class_name

_WHOLE_BACKGROUND = "background cases"


@dataclass(frozen=True)
class Decisions:
    """The model's answers for some cases. Classes are positions in the model's `classes`.

    Attributes:
        predicted: each case's class, or its value at the target output.
        targets: the class, or the position among the flattened outputs, to explain.
        rivals: the class of `against=`, or `NO_RIVAL` where it does not apply.
        twins: series that lend each case their randomness, where it is not to be its own.
        slopes: what a one-pass method worked out, if the pass that decided gave it too.
    """

    data: Dataset
    outputs: np.ndarray
    predicted: np.ndarray
    targets: np.ndarray
    rivals: np.ndarray
    twins: Dataset | None = None
    slopes: np.ndarray | None = None

    def __getitem__(self, cases: np.ndarray) -> "Decisions":
        columns = (getattr(self, spec.name) for spec in fields(self))
        return Decisions(*(None if column is None else column[cases] for column in columns))  # type: ignore[arg-type]

    def rngs(self, seed: int) -> list[Rng]:
        return [case_rng(seed, x) for x in (self.twins or self.data).X]


class Context:
    """`model` is the user's own object, for the methods that ask it for more than `box` gives."""

    def __init__(self, box: BlackBox, background: Dataset | None, model: Any = None) -> None:
        self.box, self.ordinary, self.model = box, background, model
        self.background = None if background is None else Background(background, box)
        self._usual: dict[str, UsualRange] = {}
        if background is not None:
            self._check_values(background, "The background")

    @classmethod
    def of(cls, model: Any, X: Any, background: Any) -> "Context":
        """From what the user passed. The model is examined on the first series of `X`."""
        ordinary = None if background is None else as_dataset(background)
        data, wrapped = as_dataset(X), wrap(model)
        for table in (X, background):
            check_columns(wrapped.model, table)
        if hasattr(wrapped.model, "check_windows"):  # our forecasters know what they learned
            wrapped.model.check_windows(data)
        return cls(wrapped.bind(data, ordinary, flat=is_flat(X)), ordinary, wrapped.model)

    def check(self, data: Dataset) -> None:
        """Refuse channels and values that the model cannot take."""
        if self.ordinary is not None:
            data.check_channels(self.ordinary.channels, "the background")
        if trained := getattr(self.model, "channels_", None):
            data.check_channels(trained, "the model")
        self._check_values(data, "X")

    def decide(self, data: Dataset, target: Any = None, against: Any = None) -> Decisions:
        self.check(data)
        outputs, predicted = self.box.predict(data)
        classes, rivals = self.box.classes, np.full(len(data), NO_RIVAL)
        if classes is None:
            if against is not None:
                raise WhenwhyError("against= names a class, and this model has none. Leave it out.")
            targets = _output_positions(target, self.box.shape, data)
            return Decisions(data, outputs, outputs[np.arange(len(data)), targets], targets, rivals)
        targets = predicted
        if target is not None:
            targets = class_indices(one_each(target, len(data), "target"), classes, "The target")
        if against is not None:
            rival = class_indices([against], classes, "against=")[0]
            rivals = np.where((predicted == rival) | (targets == rival), NO_RIVAL, rival)
        return Decisions(data, outputs, predicted, targets, rivals)

    def is_unseen(self, data: Dataset) -> np.ndarray:
        return is_unseen(data, self.model, self.ordinary)

    def has_gradients(self, data: Dataset) -> bool:
        network = self.box.network
        if network is None or data.first_with_gaps() is not None:
            return False
        from whenwhy.blackbox.gradients import is_differentiable

        with network.further.of(data):
            return is_differentiable(network, data.X[0])

    def true_classes(self, data: Dataset) -> np.ndarray:
        """Each case's label, as a position among the model's classes."""
        assert self.box.classes is not None and data.y is not None
        # Labels 1 and 2 against classes 0 and 1 would pass unnoticed in a batch that has only 1s.
        if doubt := self.doubt_about_labels(data):
            raise WhenwhyError(doubt)
        usual = None if self.ordinary is None else self.ordinary.labels
        if usual is not None and self.box.output != "labels":
            class_indices(np.unique(usual), self.box.classes, "The background's label")
        return class_indices(data.y, self.box.classes, "The data's label")

    def doubt_about_labels(self, data: Dataset) -> str | None:
        """Where the outputs are only numbered, and the data has as many other labels."""
        box, labels = self.box, known_labels(data, self.ordinary)
        if labels is None or box.classes is None or box.adapter.classes is not None:
            return None
        count = len(box.classes)
        is_numbered = box.output != "labels" and box.classes.tolist() == list(range(count))
        is_foreign = any(find_label(label, box.classes) is None for label in labels)
        if not (is_numbered and is_foreign and len(labels) == count):
            return None
        return (
            f"The model does not say which of its classes 0 to {count - 1} is which of the labels "
            f"{listed(labels)}. Name them in the order that it was trained with, such as "
            f"ww.wrap(model, classes={labels.tolist()}) (--classes {','.join(map(str, labels))})."
        )

    def score(self, decisions: Decisions, name: str) -> Score:
        return make_score(
            name, self.box.output, self.box.width, decisions.targets, decisions.rivals
        )

    def game(self, decisions: Decisions, score: str | None = None) -> Game:
        """The model and the score for cases of one length, with nothing yet to fill with."""
        X, score = np.asarray(decisions.data.X), score or self.box.default_score
        box = self.box.for_probabilities() if score == "probability" else self.box
        if box is None:
            raise WhenwhyError(
                "The model has decision scores but no probabilities. Leave out score=."
            )
        outputs = decisions.outputs if box is self.box else None
        weighing = make_score(score, box.output, box.width, decisions.targets, decisions.rivals)
        return Game(
            box, X, weighing, fills=[], known_outputs=outputs, known_slopes=decisions.slopes
        )

    def fill(
        self,
        game: Game,
        decisions: Decisions,
        rngs: list[Rng],
        baseline: Any = None,
        draws: int = 1,
    ) -> tuple[Game, np.ndarray]:
        """The game with each case's baseline, and the model's prediction for each baseline."""
        baselines = Baselines(self.box, self.background, baseline, draws)
        fills, verdicts = baselines.choose(game.X, decisions.targets, decisions.rivals, rngs)
        if self.box.classes is None:
            return replace(game, fills=fills), verdicts[np.arange(len(game)), decisions.targets]
        return replace(game, fills=fills), self.box.classes[verdicts]

    def result_fields(self, decisions: Decisions) -> dict[str, Any]:
        """The fields of a `CaseResult` that do not depend on the method."""
        data, classes, cases = decisions.data, self.box.classes, np.arange(len(decisions.data))
        probabilities = self.box.probabilities(data, decisions.outputs)
        compared_with = self._groups_to_compare(decisions)
        prediction, target, confidence = decisions.predicted, decisions.targets, None
        if probabilities is not None and np.any(probabilities * (1 - probabilities)):
            confidence = probabilities[cases, prediction]
        if classes is not None:
            prediction, target = classes[prediction], classes[target]
        labels = [] if classes is None else classes.tolist()
        return {
            # A copy, so that the result stays true if the caller reuses the array.
            "data": data.but(X=copy.deepcopy(data.X)),
            "classes": classes,
            "prediction": prediction,
            "confidence": confidence,
            "target": target,
            "against": [None if rival == NO_RIVAL else labels[rival] for rival in decisions.rivals],
            "compared_with": compared_with,
            "usual": {group: self._usual[group] for group in set(compared_with) if group},
        }

    def _groups_to_compare(self, decisions: Decisions) -> list[str | None]:
        """The rival's class; else the likeliest other class, where the background is labelled."""
        background = self.background
        if background is None:
            return [None] * len(decisions.data)
        others = decisions.rivals
        if background.labelled_classes is not None:
            counts = np.bincount(background.labelled_classes, minlength=max(2, self.box.width))
            # Ties, as among hard outputs, go to the commoner class.
            liking = decisions.outputs + 1e-12 * counts / counts.sum() * np.ones((len(others), 1))
            liking[:, counts == 0] = -np.inf
            liking[np.arange(len(others)), decisions.targets] = -np.inf
            runner_up = np.where(np.isfinite(liking).any(axis=1), liking.argmax(axis=1), NO_RIVAL)
            others = np.where(others == NO_RIVAL, runner_up, others)
        groups = {other: self._group(background, other) for other in set(others.tolist())}
        return [groups[other] for other in others.tolist()]

    def _group(self, background: Background, position: int) -> str:
        group, source = _WHOLE_BACKGROUND, background.source
        if position != NO_RIVAL and self.box.classes is not None:
            group = f"{class_name(self.box.classes[position])} cases"
            source = background.require_class(position)
        if group not in self._usual:
            self._usual[group] = UsualRange.of(source.X, group)
        return group

    def _check_values(self, data: Dataset, what: str) -> None:
        """Missing values pass only if the model scores a series that has them."""
        gappy = data.first_with_gaps()
        if gappy is None:
            return
        data.check_finite(what, allow_missing=True)
        # A function that compares with NaN still returns a label, which proves nothing.
        if self.box.output == "labels" and self.box.adapter.classes is None:
            data.check_finite(what)
        try:
            with self.box.further.of(data, gappy):
                self.box.outputs(data.X[gappy][None])
        except WhenwhyError:
            data.check_finite(what)


def is_unseen(data: Dataset, model: Any, background: Dataset | None) -> np.ndarray:
    """Our models remember their training cases. For any other, the background stands for them."""
    model = model.model if isinstance(model, WrappedModel) else model
    seen = getattr(model, "trained_on_", None)
    if seen is None:
        seen = np.empty(0, np.int64) if background is None else remembered(background)
    return ~is_among(data, np.append(seen, getattr(model, "tuned_on_", seen[:0])))


def one_each(value: Any, n: int, name: str) -> list[Any]:
    values = np.asarray(value, dtype=object).tolist()
    if not isinstance(values, list):
        return [values] * n
    if len(values) != n:
        raise WhenwhyError(
            f"{name}= has {len(values)} entries for {n} cases. Give one, or one each."
        )
    return values


def _output_positions(target: Any, shape: tuple[int, ...], data: Dataset) -> np.ndarray:
    """A tuple indexes outputs of several axes; a number counts through them all."""
    size, n = math.prod(shape), len(data)
    if target is None and size > 1:
        raise WhenwhyError(
            f"The model gives outputs of shape {shape} for each series. Pick one with target=, "
            f"such as target={(0,) * len(shape) if len(shape) > 1 else 0}."
            + (" For all steps ahead, use ww.explain_forecasts." if data.forecast else "")
        )
    is_index = isinstance(target, tuple) and len(shape) > 1
    chosen = [target] * n if is_index else one_each(0 if target is None else target, n, "target")
    positions = np.arange(size)
    try:
        return np.array(
            [
                int(positions.reshape(shape)[tuple(t)] if np.ndim(t) else positions[t])
                for t in chosen
            ]
        )
    except (IndexError, TypeError):
        raise WhenwhyError(
            f"target={target!r} is not an index into the model's outputs, of shape {shape or (1,)}."
        ) from None
