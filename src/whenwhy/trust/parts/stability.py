"""Do answers stay the same under the faults of real sensors?"""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, takewhile
from operator import itemgetter
from typing import Any

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.errors import WhenwhyError
from whenwhy.explanations.wording import percent
from whenwhy.trust.batches import edited
from whenwhy.trust.corruptions import CORRUPTIONS
from whenwhy.trust.parts.exam import Exam, Sample, deviations, map_similarity
from whenwhy.trust.probe import Answers, Probe
from whenwhy.trust.result import AuditPart

STEADY = 0.95

_MOST_DRAWS = 20
_WEIGHT_NOISES = (0.01, 0.02, 0.05, 0.1, 0.2)
_NOISY_COPIES = 4

Row = dict[str, Any]


@dataclass(frozen=True)
class Ladder:
    """One corruption's rows, by rising severity."""

    rows: list[Row]

    @property
    def stood(self) -> int:
        """How many levels pass before the first that does not."""
        return len(list(takewhile(lambda row: row["agreement"] >= STEADY, self.rows)))

    @property
    def broken(self) -> Row:
        """That first level; empty if there is none."""
        return next(iter(self.rows[self.stood :]), {})

    def describe(self) -> str:
        if not self.broken:
            kept, words = percent(self.rows[-1]["agreement"]), self.rows[-1]["words"]
            return f"It keeps {kept} of its answers even with {words}."
        changed = f"{percent(1 - self.broken['agreement'])} of its answers change"
        if not self.stood:
            return f"With just {self.broken['words']}, {changed}."
        passed = self.rows[self.stood - 1]
        return f"It stands {passed['words']}; at {self.broken['level']}, {changed}."


def stability(exam: Exam) -> AuditPart:
    some = exam.some
    draws = exam.draws or min(_MOST_DRAWS, math.ceil(2 * exam.cases / len(some)))
    repeated = some[np.tile(np.arange(len(some)), draws)]
    rows = list(_corrupted(exam, repeated))
    if exam.probe.box.network is None:
        exam.skipped["noise on the weights"] = "The model is not a torch network."
    else:
        rows += _with_noisy_weights(exam, repeated)
    ladders = {name: Ladder(list(own)) for name, own in groupby(rows, itemgetter("corruption"))}
    faults = [own for name, own in ladders.items() if own.broken and name != "weights"]
    faults.sort(key=lambda own: (own.stood, own.broken["agreement"]))
    return AuditPart(
        sentences=list(_sentences(ladders, faults)),
        cautions=list(_cautions(rows, faults)),
        figures={
            f"{name} breaks at": own.broken.get("severity", math.inf)
            for name, own in ladders.items()
        },
        rows=rows,
        cases=len(some),
    )


def _sentences(ladders: dict[str, Ladder], faults: list[Ladder]) -> Iterator[str]:
    yield ladders["noise"].describe()
    yield from [own.describe() for own in faults if own is not ladders["noise"]][:2]
    others = (name for name in ladders if name not in ("noise", "weights"))
    if steady := [name for name in others if not ladders[name].broken]:
        yield f"It stands every level tried of: {', '.join(steady)}."
    if "weights" in ladders:
        yield ladders["weights"].describe()


def _cautions(rows: list[Row], faults: list[Ladder]) -> Iterator[str]:
    if worst := [own.broken["words"] for own in faults[:3]]:
        yield f"Over 5% of answers change with {', or with '.join(worst)}."
    for row in [row for row in rows if row.get("failed")][:1]:
        yield f"It gives no answer for {percent(row['failed'])} of series with {row['words']}."


def _level(name: str, severity: float) -> Row:
    known = CORRUPTIONS.get(name)
    is_share = known is None or known.is_share
    size = f"{100 * severity:g}%" if is_share else deviations(severity)
    return {
        "corruption": name,
        "severity": severity,
        "level": size if is_share else f"{severity:g}",
        "words": (known.words if known else "noise of {} on its weights").format(size),
    }


def _outcome(probe: Probe, sample: Sample, after: Answers) -> Row:
    return {
        "agreement": float(probe.agrees(sample.clean, after).mean()),
        "change": float(probe.change(sample.clean, after).mean()),
        **probe.quality(after, sample.truth),
    }


def _outcome_despite_failures(probe: Probe, sample: Sample, data: Dataset) -> Row:
    """A series that the model cannot score, as when it takes a logarithm, has lost its answer."""
    with suppress(WhenwhyError):
        return _outcome(probe, sample, probe.answers(data))
    answered = {}
    for case, alone in enumerate(data):
        with suppress(WhenwhyError):
            answered[case] = probe.answers(alone)
    failed = {"agreement": 0.0, "failed": 1 - len(answered) / len(data)}
    if not answered:
        return failed
    row = _outcome(probe, sample[list(answered)], Answers.joined(list(answered.values())))
    return row | failed | {"agreement": row["agreement"] * len(answered) / len(data)}


def _corrupted(exam: Exam, sample: Sample) -> Iterator[Row]:
    explainer, first = exam.explainer, exam.explained
    before = [] if explainer is None else exam.maps(explainer, first.data, first.clean)
    for name, corruption in CORRUPTIONS.items():
        if name == "dead channel" and sample.data.n_channels == 1:
            exam.skipped[name] = "The series have only one channel."
            continue
        for severity in corruption.severities:
            data = _apply(exam, sample.data, name, severity)
            row = _level(name, severity) | _outcome_despite_failures(exam.probe, sample, data)
            if explainer is not None and "failed" not in row:
                after = exam.maps(explainer, data[: len(first)], first.clean)
                row["map_similarity"] = map_similarity(before, after)
            yield row


def _apply(exam: Exam, data: Dataset, name: str, severity: float) -> Dataset:
    """The same draws at every severity, so that levels differ in nothing else."""
    apply, moments, rng = CORRUPTIONS[name].apply, exam.probe.moments, exam.rng(name)
    return edited(data, lambda _, X: apply(X, severity, moments, rng).astype(X.dtype))


def _with_noisy_weights(exam: Exam, sample: Sample) -> Iterator[Row]:
    """The noise is a share of the root mean square of each tensor of weights."""
    shares = np.array_split(np.arange(len(sample)), min(_NOISY_COPIES, len(sample)))
    for severity in _WEIGHT_NOISES:
        rng, parts = exam.rng("weights"), []
        for cases in shares:
            box = copy.deepcopy(exam.probe.box)
            assert box.network is not None
            for weight in box.network.module.parameters():
                noise = weight.new_tensor(rng.normal(size=tuple(weight.shape)))
                weight.data += severity * weight.square().mean().sqrt() * noise
            parts.append(exam.probe.answers(sample.data[cases], box))
        yield _level("weights", severity) | _outcome(exam.probe, sample, Answers.joined(parts))
