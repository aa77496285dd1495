"""The plot student (Makridis et al., 2023)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch.nn.functional as F

from whenwhy.blackbox.background import Background
from whenwhy.blackbox.baselines import check_baseline
from whenwhy.blackbox.scores import default_score
from whenwhy.blackbox.segments import check_segments
from whenwhy.blackbox.wrapping import wrap
from whenwhy.context import Context, Decisions
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.series import fingerprints
from whenwhy.data.splitting import hold_out, sample
from whenwhy.errors import WhenwhyError, check_choice, check_count, check_number
from whenwhy.explainers.attribution.base import AttributionExplainer
from whenwhy.explainers.attribution.lime import LIME
from whenwhy.explainers.student.distilling import NO_LABEL, Distillation, answers, with_blends
from whenwhy.explainers.student.network import Student
from whenwhy.explainers.student.trained import TrainedStudent
from whenwhy.explanations.highlights import Highlights, StudentAgreement
from whenwhy.models.training import Lesson, seeded, train
from whenwhy.shapes.raster import MOST_PANELS, Canvas

_FEWEST_SERIES = 6
_HELD_SHARE, _MOST_HELD = 0.15, 400
# By default, training sees about this many columns of pictures, and holds this many values.
_COLUMNS_TO_TRAIN_ON, _MOST_CELLS = 3e7, 4_000_000
_FEWEST_SAMPLES, _MOST_SAMPLES, _MOST_EPOCHS = 300, 10_000, 12
# By default LIME asks the student about this many series, or more for many channels.
_LIME_BUDGET, _LIME_BUDGET_A_CHANNEL = 200, 60
_BATCH, _LEARNING_RATE = 32, 0.01
# A regressor's student agrees on a case if it is this near, in deviations of the model's values.
_NEAR = 0.5


@dataclass(eq=False, repr=False, kw_only=True)
class PlotStudent(AttributionExplainer):
    """Highlights on a line plot, by a network that has learned the model from plots alone.

    The highlights explain the student, and speak for the model only as far as the two agree.
    `fit` measures that on 15% of the background, at most 400 series, and every result states it.
    It needs at least 6 distinct series, and takes at most 128 channels.

    Paper: Makridis, Fatouros, Koukos, Kotios, Kyriazis and Soldatos, 2023, "XAI for time-series
    classification leveraging image highlight methods". Its figures and code could not be consulted.

    Differences: a picture has 32 anti-aliased rows a channel, stacked, and a column a step, from
    96 to 1,024, since the paper's 224 columns lose FordA's detail; it is drawn for one batch at a
    time and never stored. Its scale is the background's range for all series, so level and size
    show. The network has four convolutions with a learned bias for each place, averaged along the
    curve, so blank paper gets no heat. The loss is Hinton's, as the paper gives none. LIME
    replaces segments of the series and draws the plot again, since blacked-out patches are unlike
    any picture that the student has seen.

    Args:
        highlight: "grad_cam", which is far quicker, or "lime". "both" draws both, and gives
            LIME's as `values`.
        samples: how many blends and splices of background series the model labels for the
            student; by default up to 10,000 series in all. Rare classes get more.
        epochs: by default 2 to 12, fewer for more or wider pictures.
        temperature: of the distillation loss.
        label_weight: the weight of the true labels in the loss. At 1, with `samples=0`, the
            student learns without the model.
        with_array: add a dense branch on the values. Results then give the picture's share in
            each decision.
        segments: of LIME; by default about 20 a channel.
        baseline: what LIME puts in a segment's place.
        budget: how many series LIME has the student score for a case; by default 200, or 60 a
            channel. The model is asked only for its answer.
    """

    name = "plot_student"
    needs_background = True
    learns_the_model = True

    highlight: str = "both"
    samples: int | None = None
    epochs: int | None = None
    temperature: float = 3.0
    label_weight: float = 0.0
    with_array: bool = False
    segments: Any = None
    baseline: Any = "interpolate"
    budget: int | None = None

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("highlight", self.highlight, ["both", "grad_cam", "lime"])
        check_count("samples", self.samples, least=0, optional=True)
        check_count("epochs", self.epochs, optional=True)
        check_number("temperature", self.temperature, 0.1)
        check_number("label_weight", self.label_weight, 0, 1)
        check_choice("with_array", self.with_array, [True, False])
        check_segments(self.segments)
        check_baseline(self.baseline)
        check_count("budget", self.budget, optional=True)

    @property
    def student(self) -> TrainedStudent:
        if "student" not in self.learned:
            raise WhenwhyError("The student is not trained. Call .fit(background) first.")
        return self.learned["student"]

    @property
    def agreement(self) -> StudentAgreement:
        """With the model, on background series that were kept from the student."""
        return self.student.agreement

    def predict(self, X: Any) -> np.ndarray:
        """The student's labels, or its values. The model is not asked."""
        outputs, classes = self.student.outputs(as_dataset(X).X), self.context.box.classes
        if classes is not None:
            return classes[outputs.argmax(axis=1)]
        return outputs.reshape(len(outputs), *self.context.box.shape)

    def _learn(self) -> dict[str, Any]:
        assert self.background is not None
        real, held = self._split(self.background)
        canvas, box = Canvas.fitting(real.X), self.context.box
        columns = real.n_channels * canvas.columns
        most = int(np.clip(_MOST_CELLS // real.X[0].size, _FEWEST_SAMPLES, _MOST_SAMPLES))
        real = sample(real, most, self.seed)
        count = most - len(real) if self.samples is None else self.samples
        material = with_blends(box, real, count, np.random.default_rng(self.seed))
        taught = answers(box, material)
        centre, spread = np.zeros(taught.shape[1]), np.ones(taught.shape[1])
        if box.classes is None:
            centre, spread = taught.mean(axis=0), taught.std(axis=0) + 1e-12
            y, misfit = (taught - centre) / spread, F.mse_loss
        else:
            y = np.column_stack([taught, self._labels(real, len(material))])
            misfit = Distillation(self.temperature, self.label_weight)  # type: ignore[assignment]
        affordable = np.clip(_COLUMNS_TO_TRAIN_ON // (columns * len(material)), 2, _MOST_EPOCHS)
        with seeded(self.seed):
            network = Student(canvas, taught.shape[1], self.with_array)
            train(
                network,
                [Lesson(material.X, y.astype("f4"), lambda x, y: misfit(network(x.numpy()), y))],
                epochs=self.epochs or int(affordable),
                batch_size=_BATCH,
                learning_rate=_LEARNING_RATE,
                seed=self.seed,
                label="Training the student",
                progress=self.progress,
            )
        student = TrainedStudent.of(network, centre, spread, real.X)
        agreement = StudentAgreement.of(
            student.outputs(held.X), answers(box, held), box.classes is None
        )
        return {"student": replace(student, agreement=agreement)}

    def _split(self, background: Dataset) -> tuple[Dataset, Dataset]:
        if background.n_channels > MOST_PANELS:
            raise WhenwhyError(
                f"A plot holds at most {MOST_PANELS} channels, and these series have "
                f"{background.n_channels:,}. Use method='occlusion'."
            )
        # Copies of one series must not fall on both sides.
        distinct = background[np.sort(np.unique(fingerprints(background.X), return_index=True)[1])]
        if len(distinct) < _FEWEST_SERIES:
            raise WhenwhyError(
                f"A student cannot be trained and tested on {len(distinct)} distinct series. Pass "
                f"at least {_FEWEST_SERIES} as background=, such as the training set."
            )
        return hold_out(distinct, self.seed, min(_HELD_SHARE, _MOST_HELD / len(distinct)))

    def _labels(self, real: Dataset, count: int) -> np.ndarray:
        labels = np.full(count, NO_LABEL)
        if self.label_weight:
            known = Background(real, self.context.box).labelled_classes
            if known is None:
                raise WhenwhyError(
                    "label_weight= needs a background with the model's labels. Leave it out."
                )
            labels[: len(real)] = known
        return labels

    @property
    def _score_name(self) -> str:
        return self.score or default_score(self._output)

    @property
    def _output(self) -> Any:
        return "values" if self.context.box.classes is None else "logits"

    @property
    def is_signed(self) -> bool:
        return self.highlight != "grad_cam" or self.context.box.classes is None

    def _map_batch(self, decisions: Decisions) -> dict[Any, Any]:
        """Maps are of the student's score, so it stands in for the model here."""
        student, X, classes = self.student, np.asarray(decisions.data.X), self.context.box.classes
        if classes is not None and len(classes) > len(student.centre):
            raise WhenwhyError(
                f"The model says {classes[-1]} here, but never did for the background, so the "
                "student has not learned it. Add such series to background=."
            )
        model = wrap(student.outputs, output=self._output, classes=classes)
        context = Context.of(model, X, self.background)
        own = replace(decisions, outputs=student.outputs(X), slopes=None)
        score = context.score(own, self._score_name)
        details = self._verdicts(own, decisions.predicted)
        if self.with_array:
            details["picture_share"] = student.picture_share(X, score)
        if self.highlight != "lime":
            details["grad_cam"] = student.grad_cam(X, score, relu=classes is not None)
        if self.highlight != "grad_cam":
            details["lime"] = self._lime().within(context).explain_decided(own).values
        values = details["grad_cam" if self.highlight == "grad_cam" else "lime"]
        columns = {"values": values.astype(X.dtype), "notes": [""] * len(X)}
        return columns | {("details", name): entries for name, entries in details.items()}

    def _verdicts(self, own: Decisions, teachers: np.ndarray) -> dict[str, Any]:
        classes = self.context.box.classes
        if classes is not None:
            labels = own.outputs.argmax(axis=1)
            return {"student": classes[labels].tolist(), "agrees": labels == teachers}
        values = own.outputs[np.arange(len(teachers)), own.targets]
        near = _NEAR * self.student.spread[own.targets]
        return {"student": values, "agrees": np.abs(values - teachers) <= near}

    def _lime(self) -> LIME:
        shared = ("score", "segments", "baseline", "seed")
        own = {name: getattr(self, name) for name in shared}
        enough = max(_LIME_BUDGET, _LIME_BUDGET_A_CHANNEL * len(self.student.canvas.low))
        own["budget"] = self.budget or enough
        return LIME(self.student.outputs, per_channel=True, progress=False, **own)

    def _explain(self, decisions: Decisions) -> Highlights:
        maps = super()._explain(decisions)
        return Highlights.noted(maps, self.student.canvas, self.agreement)
