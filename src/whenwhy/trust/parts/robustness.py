"""How small a deliberate change is enough, and where must it be made?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from whenwhy.blackbox.deletion import deletion_ranks
from whenwhy.data.dataset import Dataset
from whenwhy.data.series import take
from whenwhy.explanations.wording import number, percent
from whenwhy.trust.adversarial import robustness_score
from whenwhy.trust.attack import LARGEST_RADIUS, Attack
from whenwhy.trust.batches import edited
from whenwhy.trust.parts.exam import Exam, Sample, deviations
from whenwhy.trust.result import AuditPart
from whenwhy.trust.sensitivity import QUANTILES, Feature, quantiles, redrawn, sensitivity

RADII = (0.01, 0.02, 0.05, 0.1, 0.2)
RADIUS = 0.1

_SHORT_SEARCH = 10
_BISECTIONS = 6
_SALIENT_SHARE = 0.1
# In a tenth of the values, this is about as large a change as `RADIUS` in all of them.
_SALIENT_RADIUS = 0.3
_NOISE_DRAWS = 4
# The series that the sensitivity of all channels together may take, for each of `cases`.
_SERIES_PER_CASE = 60
_FEWEST_BITS = 0.005
_FIFTHS = ("first", "second", "middle", "fourth", "last")


def adversarial(exam: Exam) -> AuditPart:
    few = exam.few
    attack = Attack(exam.probe, few.data, few.clean, exam.rng("adversarial"))
    # A change that fits in one ball fits in every larger one.
    by_fgsm = np.logical_or.accumulate([replace(attack, steps=1).flips(r) for r in RADII])
    by_pgd, trying = by_fgsm.copy(), np.ones(len(few), dtype=bool)
    # From the largest down, since only a failed search costs all its steps.
    for row in reversed(range(len(RADII))):
        if len(cases := np.flatnonzero(trying & ~by_pgd[row])):
            by_pgd[row, cases] = attack[cases].flips(RADII[row])
        trying = by_pgd[row]
    rows = [
        {"method": method, "radius": radius, **_kept(exam, few, flipped)}
        for method, ladder in (("FGSM", by_fgsm), ("PGD", by_pgd))
        for radius, flipped in zip(RADII, ladder, strict=True)
    ]
    radii = replace(attack, norm="l2", steps=_SHORT_SEARCH).smallest_radii(_BISECTIONS)
    score = robustness_score(radii)
    fgsm, pgd = (float(ladder[RADII.index(RADIUS)].mean()) for ladder in (by_fgsm, by_pgd))
    sentences = [
        f"A deliberate change of at most {deviations(RADIUS)} in each value alters "
        f"{percent(pgd)} of its answers (PGD; {percent(fgsm)} by FGSM). A better search may "
        "alter more.",
        f"The easier half of the cases need a change of {deviations(score)} on average, as a "
        "root mean square."
        if math.isfinite(score)
        else f"Most answers stand even a change of {deviations(LARGEST_RADIUS)}.",
    ]
    enough = [r for r, flipped in zip(RADII, by_pgd, strict=True) if flipped.mean() >= 0.5]
    caution = "Whoever can edit the input by {} alters at least half of the answers."
    return AuditPart(
        sentences=sentences,
        cautions=[caution.format(deviations(radius)) for radius in enough[:1]],
        figures={"FGSM agreement": 1 - fgsm, "PGD agreement": 1 - pgd, "robustness score": score},
        rows=rows,
        cases=len(few),
    )


def _kept(exam: Exam, sample: Sample, flipped: np.ndarray) -> dict[str, float]:
    kept = {"agreement": float(1 - flipped.mean())}
    if exam.probe.is_classifier and sample.truth is not None:
        kept["accuracy"] = float(np.mean(~flipped & sample.is_right))
    return kept


def saliency(exam: Exam) -> AuditPart:
    """Saliency-guided perturbation (Siddiqui et al., 2019)."""
    probe, few, rng = exam.probe, exam.few, exam.rng("saliency")
    explainer = exam.explainer or exam.explainer_of(probe)
    maps = [np.abs(own) for own in exam.maps(explainer, few.data, few.clean)]
    if explainer.name == "saliency":  # a slope is per raw unit, and channels differ in those
        maps = [own * probe.moments[1] for own in maps]
    rankings = {
        "most salient": maps,
        "random": [np.zeros(own.shape) for own in maps],
        "least salient": [-own for own in maps],
    }
    masks = {name: [_top_cells(own, rng) for own in ranking] for name, ranking in rankings.items()}
    disturbances = {"noise": _noisy, "PGD": _pushed} if probe.has_gradients else {"noise": _noisy}
    rows: list[dict[str, Any]] = []
    for way, disturb in disturbances.items():
        for cells, chosen in masks.items():
            sample, changed = disturb(exam, few, chosen)
            after = probe.answers(changed)
            change, kept = probe.change(sample.clean, after), probe.agrees(sample.clean, after)
            found = {"change": float(change.mean()), "flipped": float(1 - kept.mean())}
            rows.append({"disturbance": way, "cells": cells, **found})
    most, random, least = (percent(row["flipped"]) for row in rows[-3:])
    how = (
        f"A deliberate change of {deviations(_SALIENT_RADIUS)}"
        if probe.has_gradients
        else f"Noise of {deviations(1)}"
    )
    return AuditPart(
        sentences=[
            f"{how} in the tenth of the values that {explainer.name} ranks highest alters {most} "
            f"of its answers, against {random} in a random tenth and {least} in the lowest."
        ],
        figures={f"{row['cells']} flipped": row["flipped"] for row in rows[-3:]},
        rows=rows,
        cases=len(few),
    )


def _top_cells(relevance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return deletion_ranks(relevance, rng) < math.ceil(_SALIENT_SHARE * relevance.size)


def _noisy(exam: Exam, sample: Sample, masks: list[np.ndarray]) -> tuple[Sample, Dataset]:
    rng, origins = exam.rng("noise"), np.tile(np.arange(len(sample)), _NOISE_DRAWS)

    def disturb(cases: np.ndarray, X: np.ndarray) -> np.ndarray:
        noise = rng.normal(0, exam.probe.moments[1], X.shape).astype(X.dtype)
        return X + noise * np.asarray(take(masks, origins[cases]))

    repeated = sample[origins]
    return repeated, edited(repeated.data, disturb)


def _pushed(exam: Exam, sample: Sample, masks: list[np.ndarray]) -> tuple[Sample, Dataset]:
    rng = exam.rng("push")
    attack = Attack(exam.probe, sample.data, sample.clean, rng, steps=_SHORT_SEARCH, masks=masks)
    return sample, attack.push(_SALIENT_RADIUS, sample.clean.said)


def channels(exam: Exam) -> AuditPart:
    """What each channel could do to the answer, beside what it does."""
    probe, some, rng = exam.probe, exam.some, exam.rng("channels")
    features = _features(some.data)
    affordable = _SERIES_PER_CASE * exam.cases // (QUANTILES * len(features))
    first = some.data[: max(affordable, min(10, exam.cases))]
    before, rows = probe.quality(some.clean, some.truth), []
    for name, feature in features:
        after = probe.answers(redrawn(probe, some.data, [feature], rng))
        row: dict[str, Any] = {
            "channel": name,
            "sensitivity": sensitivity(probe, first, feature, quantiles(probe, feature.channel)),
            "altered": float(1 - probe.agrees(some.clean, after).mean()),
        }
        for measure, value in probe.quality(after, some.truth).items():
            row["importance"] = (before[measure] - value) * (1 if probe.is_classifier else -1)
        rows.append(row)
    loose = max(rows, key=lambda row: row["sensitivity"])
    needed = max(
        rows, key=lambda row: (row["altered"] > 0, row.get("importance", 0), row["altered"])
    )
    kind = "channel" if some.data.n_channels > 1 else "stretch"
    reach = number(loose["sensitivity"]) + " bits" * probe.is_classifier
    return AuditPart(
        sentences=[
            f"Held at one level or another, {loose['channel']} can move the answer most ({reach})."
            if loose["sensitivity"] > (_FEWEST_BITS if probe.is_classifier else 0)
            else f"The level at which one {kind} is held hardly moves the answer.",
            f"The model depends most on {needed['channel']}: taking it from another series alters "
            f"{percent(needed['altered'])} of the answers."
            if needed["altered"]
            else f"Taking one {kind} from another series alters none of the answers.",
        ],
        figures={"highest sensitivity": loose["sensitivity"]},
        rows=rows,
        cases=len(some),
    )


def _features(data: Dataset) -> list[tuple[str, Feature]]:
    """A single channel goes by fifths. Held level throughout, it would be no series at all."""
    if data.n_channels > 1 or data.lengths.min() < len(_FIFTHS):
        return [(name, Feature(channel)) for channel, name in enumerate(data.channels)]
    return [(f"the {nth} fifth", Feature(0, n, len(_FIFTHS))) for n, nth in enumerate(_FIFTHS)]
