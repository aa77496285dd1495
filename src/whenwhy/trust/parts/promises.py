"""Do abstention and conformal prediction keep their promises on this data?"""

from contextlib import suppress

import numpy as np

from whenwhy.data.dataset import Dataset
from whenwhy.data.splitting import hold_out
from whenwhy.errors import WhenwhyError
from whenwhy.evaluation.truth import errors
from whenwhy.explanations.wording import class_name, number, percent
from whenwhy.trust.conformal import class_misfits, misfits
from whenwhy.trust.guarantees import are_windows, cases_needed, threshold
from whenwhy.trust.novelty import SCORES, settle_score
from whenwhy.trust.parts.exam import Exam, quality_in_words
from whenwhy.trust.probe import NotPossible
from whenwhy.trust.result import AuditPart

_ALPHAS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
_RANDOM_SPLITS = 200
_LATER_SHARES = (0.3, 0.4, 0.5, 0.6, 0.7)
_FEWEST_TO_JUDGE = 10
# A promise counts as broken once it fails this many times as often as it may.
_BROKEN = 2
_HOW_WINDOWS_ARE_SPLIT = (
    "It was calibrated on earlier windows and tested on later ones, or on other recordings."
)


class Splits:
    """Ways to calibrate on some cases and test on others, and the alphas that they allow.

    Windows are split as for training, so that none on one side overlaps one on the other. Split at
    random, they would keep any promise, however much the recording drifts.
    """

    def __init__(self, exam: Exam, data: Dataset, alpha: float) -> None:
        count, needed, self.are_windows = len(data), cases_needed(alpha), are_windows(data)
        if self.are_windows:
            pairs = _along_time(data, exam.seed)
            wanted = f"{needed:,} windows to calibrate on that overlap no later one"
        else:
            orders = np.tile(np.arange(count), (_RANDOM_SPLITS, 1))
            orders = exam.rng("splits").permuted(orders, axis=1)
            pairs = [(order[: count // 2], order[count // 2 :]) for order in orders]
            wanted = f"{2 * needed:,} cases, half of them to calibrate on"
        self._pairs = [pair for pair in pairs if len(pair[0]) >= needed]
        if not self._pairs:
            raise NotPossible(
                f"Checking a guarantee at alpha={alpha:g} needs at least {wanted}. There are "
                f"{count:,} in all that the model was not trained on."
            )
        fewest = min(len(calibration) for calibration, _ in self._pairs)
        self.alphas = sorted(a for a in {alpha, *_ALPHAS} if cases_needed(a) <= fewest)
        self.tested = np.concatenate([test for _, test in self._pairs])

    def limits(self, scores: np.ndarray, alpha: float) -> np.ndarray:
        """For each case of `tested`, the threshold that its split gives."""
        found = [threshold(scores[calibration], alpha) for calibration, _ in self._pairs]
        return np.repeat(found, [len(test) for _, test in self._pairs], axis=0)

    @property
    def sentences(self) -> list[str]:
        return [_HOW_WINDOWS_ARE_SPLIT] if self.are_windows else []


def _along_time(windows: Dataset, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    numbered, pairs = windows.but(ids=np.arange(len(windows))), []
    for turn, share in enumerate(_LATER_SHARES):
        with suppress(WhenwhyError):  # too few windows are clear of the later ones
            earlier, later = hold_out(numbered, seed + turn, share)
            pairs.append((earlier.ids, later.ids))
    return pairs


def abstention(exam: Exam) -> AuditPart:
    probe, known, held, chosen = exam.probe, exam.known, exam.apart, exam.alpha or 0.05
    splits, score = Splits(exam, held.data, chosen), SCORES[settle_score("auto", known)]
    scores, strange = score(held, known), np.sort(score(exam.strange, known))
    truth, rows = probe.truth(held.data), {}
    wrong = None if truth is None else errors(held.answers.said, truth)
    for alpha in splits.alphas:
        limits = splits.limits(scores, alpha)
        is_refused = scores[splits.tested] > limits
        passed = np.searchsorted(strange, limits, side="right").mean() / len(strange)
        rows[alpha] = {"refused": float(is_refused.mean()), "outliers_refused": float(1 - passed)}
        if wrong is not None and not is_refused.all():
            rows[alpha]["error_when_answering"] = float(wrong[splits.tested[~is_refused]].mean())
    row = rows[chosen]
    sentences = [
        f"Set to refuse at most {100 * chosen:g}% of ordinary series, ww.trust.Abstaining refuses "
        f"{row['refused']:.1%} of them and {percent(row['outliers_refused'])} of the "
        f"{exam.strange_words}.",
        *splits.sentences,
    ]
    if wrong is not None and "error_when_answering" in row:
        before = quality_in_words(probe, wrong[splits.tested].mean())
        after = quality_in_words(probe, row["error_when_answering"])
        sentences.append(
            f"Its error goes from {before} on all cases to {after} on those it answers."
        )
    caution = f"The data drifts: abstention refuses {percent(row['refused'])} of later windows."
    return AuditPart(
        sentences=sentences,
        cautions=[caution] if splits.are_windows and row["refused"] > _BROKEN * chosen else [],
        figures=row,
        rows=[{"alpha": alpha, **own} for alpha, own in rows.items()],
        cases=len(scores),
    )


def conformal(exam: Exam) -> AuditPart:
    probe, sample, chosen = exam.probe, exam.labelled, exam.alpha or 0.1
    assert sample.truth is not None
    splits, classes = Splits(exam, sample.data, chosen), probe.box.classes
    scores, tested, rows = misfits(probe, sample.clean, sample.truth), splits.tested, {}
    for alpha in splits.alphas:
        limits = splits.limits(scores, alpha)
        rows[alpha] = {"coverage": float(np.mean(scores[tested] <= limits))}
        if classes is None:
            rows[alpha]["half_width"] = float(limits.mean())
        else:
            sizes = sum(own[tested] <= limits for own in class_misfits(probe, sample.clean).T)
            rows[alpha] |= {"set_size": float(np.mean(sizes)), "single": float(np.mean(sizes == 1))}
    row, least, cautions = rows[chosen], 1 - _BROKEN * chosen, []
    held = f"hold the truth for {row['coverage']:.1%} of cases (promised: {100 - 100 * chosen:g}%)"
    if splits.are_windows and row["coverage"] < least:
        cautions.append(
            f"The data drifts: conformal prediction holds the truth for only "
            f"{percent(row['coverage'])} of later windows."
        )
    if classes is None:
        sentence = f"Intervals of ±{number(row['half_width'])} around its predictions {held}."
    else:
        sentence = f"Sets of classes {held}; {percent(row['single'])} of them name one class."
        is_covered, truth = scores[tested] <= splits.limits(scores, chosen), sample.truth[tested]
        counts = np.bincount(sample.truth[np.unique(tested)])
        judged = np.flatnonzero(counts >= _FEWEST_TO_JUDGE)
        coverage, worst = min(((is_covered[truth == c].mean(), c) for c in judged), default=(1, 0))
        if coverage < least and not cautions:
            cautions.append(
                f"Conformal sets hold the truth for only {percent(coverage)} of "
                f"{class_name(classes[worst])} cases, unless made with by_class=True."
            )
    return AuditPart(
        sentences=[sentence, *splits.sentences],
        cautions=cautions,
        figures=row,
        rows=[{"alpha": alpha, **own} for alpha, own in rows.items()],
        cases=len(scores),
    )
