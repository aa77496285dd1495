"""Would another model of the same kind have said the same?"""

from typing import Any

import numpy as np

from whenwhy.explanations.wording import number, percent
from whenwhy.trust.parts.confidence import separation
from whenwhy.trust.parts.exam import Exam, map_similarity, quality_in_words
from whenwhy.trust.probe import NotPossible
from whenwhy.trust.result import AuditPart
from whenwhy.trust.spread import PASSES, dropout_passes, member_answers, member_values, reduce


def uncertainty(exam: Exam) -> AuditPart:
    probe, some = exam.probe, exam.some
    groups = {"real series": some.data, exam.strange_words: exam.strange.data[: exam.cases]}
    if exam.ensemble or exam.refits:
        source = f"Across {len(exam.members)} models"
        stacks = [member_values(exam.members, data) for data in groups.values()]
    else:
        source = f"Across {PASSES} passes with dropout on"
        stacks = [dropout_passes(probe, data, PASSES, exam.seed) for data in groups.values()]
    real, strange = found = [reduce(stack, probe.is_classifier) for stack in stacks]
    rows: list[dict[str, Any]] = [
        {"series": name}
        | {kind: float(getattr(own, kind).mean()) for kind in ("total", "aleatoric", "epistemic")}
        for name, own in zip(groups, found, strict=True)
    ]
    auroc = separation(real.epistemic, strange.epistemic)["auroc"]
    unit = "nats" if probe.is_classifier else "in variance"
    sentences = [
        f"{source}, the disagreement is {number(real.epistemic.mean())} {unit} on real series and "
        f"{number(strange.epistemic.mean())} on {exam.strange_words} (AUROC {auroc:.2f})."
    ]
    figures = {"epistemic": rows[0]["epistemic"], "auroc": auroc}
    if probe.is_classifier and some.truth is not None:
        is_right = some.is_right
        if 0 < is_right.mean() < 1:
            found_out = separation(real.total[is_right], real.total[~is_right])["auroc"]
            figures["auroc for mistakes"] = found_out
            sentences.append(
                f"Total uncertainty finds its mistakes with an AUROC of {found_out:.2f}."
            )
    return AuditPart(sentences=sentences, figures=figures, rows=rows, cases=len(some))


def reproducibility(exam: Exam) -> AuditPart:
    if not (exam.ensemble or exam.refits):
        raise NotPossible(
            "This trains the model again. Ask for it with refits=4 (--refits 4), or pass models "
            "trained with other seeds as ensemble=."
        )
    probe, data, first = exam.probe, exam.pool, exam.explained
    answers = member_answers(exam.members, data)
    maps = [exam.maps(exam.explainer_of(own), first.data, first.clean) for own in exam.members]
    truth = probe.truth(data)
    rows: list[dict[str, Any]] = [
        {
            "model": index,
            **probe.quality(own, truth),
            "agreement": float(probe.agrees(answers[0], own).mean()),
            "map_similarity": map_similarity(maps[0], maps[index]),
        }
        for index, own in enumerate(answers)
    ]
    figures = {
        k: float(np.mean([row[k] for row in rows[1:]])) for k in ("agreement", "map_similarity")
    }
    sentences = [f"Other models like it give {percent(figures['agreement'])} of its answers."]
    for measure in probe.quality(answers[0], truth):
        values = [row[measure] for row in rows]
        low, high = (quality_in_words(probe, end(values)) for end in (min, max))
        figures[f"{measure} deviation"] = float(np.std(values, ddof=1))
        sentences.append(f"Over {len(rows)} models, the {measure} runs from {low} to {high}.")
    if np.isfinite(figures["map_similarity"]):
        sentences.append(
            f"Their maps have a rank correlation of {figures['map_similarity']:.2f} with its own."
        )
    caution = f"Another run of training changes {percent(1 - figures['agreement'])} of the answers."
    return AuditPart(
        sentences=sentences,
        cautions=[caution] if figures["agreement"] < 0.9 else [],
        figures=figures,
        rows=rows,
        cases=len(data),
    )
