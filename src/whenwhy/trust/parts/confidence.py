"""Does the model know when it does not know?"""

import numpy as np

from whenwhy.explanations.wording import percent
from whenwhy.trust.novelty import SCORES, settle_score
from whenwhy.trust.parts.exam import Exam
from whenwhy.trust.probe import NotPossible, is_hard
from whenwhy.trust.result import AuditPart

_BINS = 10
_SURE = 0.9
_DRAWS_BY_CHANCE = 200


def separation(ordinary: np.ndarray, strange: np.ndarray) -> dict[str, float]:
    """AUROC, and the share of ordinary series refused by the threshold that catches 95%."""
    from sklearn.metrics import roc_auc_score

    is_strange = np.arange(len(ordinary) + len(strange)) >= len(ordinary)
    lowest_caught = np.quantile(strange, 0.05, method="lower")
    return {
        "auroc": float(roc_auc_score(is_strange, np.concatenate([ordinary, strange]))),
        "false_positives_at_95": float(np.mean(ordinary >= lowest_caught)),
    }


def unusualness(exam: Exam) -> AuditPart:
    known, held, strange = exam.known, exam.apart, exam.strange
    rows = {}
    for name, score in SCORES.items():
        try:
            rows[name] = separation(score(held, known), score(strange, known))
        except NotPossible:
            continue  # the table lists the scores that the model allows
    default = settle_score("auto", known)
    figures = dict(rows[default])
    sentences = [
        f"The {default} score tells {exam.strange_words} from real series with an AUROC of "
        f"{figures['auroc']:.2f}, where 0.5 is chance."
    ]
    best = max(rows, key=lambda name: rows[name]["auroc"])
    if rows[best]["auroc"] >= figures["auroc"] + 0.05:
        sentences.append(f"The {best} score does better ({rows[best]['auroc']:.2f}).")
    cautions = []
    if exam.probe.has_probabilities:
        on_strange, on_real = (view.probabilities.max(axis=1) for view in (strange, held))
        figures["confidence on outliers"] = float(on_strange.mean())
        sentences.insert(
            0,
            f"Its mean confidence is {percent(on_strange.mean())} on {exam.strange_words}, which "
            f"belong to no class, and {percent(on_real.mean())} on real series.",
        )
        if (fooled := float(np.mean(on_strange >= _SURE))) >= 0.1:
            cautions.append(
                f"Its confidence means little on unfamiliar input: shown series that belong to no "
                f"class, it is still at least {_SURE:.0%} sure on {percent(fooled)} of them."
            )
    return AuditPart(
        sentences=sentences,
        cautions=cautions,
        figures=figures,
        rows=[{"score": name, **row} for name, row in rows.items()],
        cases=len(held.data),
    )


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    return float(np.abs(np.bincount(_bin(confidence), confidence - is_right)).sum() / len(is_right))


def _bin(confidence: np.ndarray) -> np.ndarray:
    return np.minimum(confidence * _BINS, _BINS - 1).astype(np.intp)


def calibration(exam: Exam) -> AuditPart:
    if not exam.probe.has_probabilities or is_hard(exam.held_out.answers.values):
        raise NotPossible("This needs class probabilities other than 0 and 1.")
    sample, rng = exam.labelled, exam.rng("calibration")
    probabilities, is_right = sample.clean.values, sample.is_right
    confidence = probabilities[np.arange(len(sample)), sample.clean.labels]
    error = calibration_error(confidence, is_right)
    # Few cases leave a gap even if every confidence is exactly right.
    chance = [
        calibration_error(confidence, rng.random(len(sample)) < confidence)
        for _ in range(_DRAWS_BY_CHANCE)
    ]
    by_chance = float(np.quantile(chance, 0.95))
    verdict = (
        "which chance alone can explain" if error <= by_chance else "more than chance explains"
    )
    bins, lead = _bin(confidence), float(confidence.mean() - is_right.mean())
    misses = probabilities - np.eye(probabilities.shape[1])[sample.truth]
    caution = f"Its probabilities overstate how often it is right, by {100 * lead:.0f} points."
    return AuditPart(
        sentences=[
            f"It is {confidence.mean():.1%} sure on average, and right on {is_right.mean():.1%} of "
            f"{len(sample):,} cases.",
            f"Confidence and accuracy lie {100 * error:.1f} points apart, {verdict}.",
        ],
        cautions=[caution] if error > by_chance and lead >= 0.03 else [],
        figures={
            "calibration error": error,
            "calibration error by chance": by_chance,
            "Brier score": float(np.square(misses).sum(axis=1).mean()),
            "accuracy": float(is_right.mean()),
        },
        rows=[
            {
                "confidence": float(confidence[bins == index].mean()),
                "accuracy": float(is_right[bins == index].mean()),
                "cases": int(np.sum(bins == index)),
            }
            for index in np.unique(bins)
        ],
        cases=len(sample),
    )
