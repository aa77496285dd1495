"""Maps against known stretches: AUP, AUR and AUPRC (Ismail, 2020; Crabbé, 2021)."""

from collections.abc import Callable, Sequence

import numpy as np

from whenwhy.blackbox.deletion import moved_at_random
from whenwhy.data.marks import marked_cells
from whenwhy.evaluation.findings import Findings, Inapplicable, Subject

Score = Callable[[np.ndarray, np.ndarray], float]


def _thresholds(sizes: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct size, largest first, with the precision and recall of selecting down to it."""
    levels, level_of = np.unique(-sizes.ravel(), return_inverse=True)
    hits = np.cumsum(np.bincount(level_of, truth.ravel()))
    return -levels, hits / np.cumsum(np.bincount(level_of)), hits / hits[-1]


def auprc(sizes: np.ndarray, truth: np.ndarray) -> float:
    _, precision, recall = _thresholds(sizes, truth)
    return float(precision @ np.diff(recall, prepend=0))


def aup(sizes: np.ndarray, truth: np.ndarray) -> float:
    levels, precision, _ = _thresholds(sizes, truth)
    return float(precision[:-1] @ -np.diff(levels) / np.ptp(levels)) if len(levels) > 1 else np.nan


def aur(sizes: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean(sizes[truth] - sizes.min()) / np.ptp(sizes)) if np.ptp(sizes) else np.nan


def share_inside(sizes: np.ndarray, truth: np.ndarray) -> float:
    return float(sizes[truth].sum() / sizes.sum()) if sizes.any() else np.nan


def _along(axis: int) -> Score:
    return lambda sizes, truth: auprc(sizes.sum(axis), truth.max(axis))


_WANTED: dict[str, tuple[Score, str]] = {
    "auprc": (auprc, "The average precision with which a map finds the marked cells"),
    "aup": (aup, "The share of a map's chosen cells that are marked, over all thresholds,"),
    "aur": (aur, "The share of the marked cells that a map chooses, over all thresholds,"),
    "auprc_time": (_along(0), "The average precision for time alone"),
    "auprc_channels": (_along(1), "The average precision for channels alone"),
}
_UNWANTED = "The share of a map that lies in stretches which should not matter"


def localisation(subject: Subject) -> Findings:
    data = subject.result.data
    if data.marks is None or not any(data.marks):
        raise Inapplicable("it needs stretches that are known to matter, as Dataset.marks.")
    pairs = list(zip(data.marks, data.X, strict=True))
    wanted, unwanted = (
        [marked_cells(m, x.shape, kind) for m, x in pairs] for kind in (True, False)
    )
    findings = Findings(notes=["Agreement with marks shows that a map is plausible, not faithful."])
    tests = [(name, *test, wanted, "higher") for name, test in _WANTED.items()]
    for name, score, meaning, truths, better in [
        *tests,
        ("unwanted_share", share_inside, _UNWANTED, unwanted, "lower"),
    ]:
        is_about_channels = name == "auprc_channels"
        if any(truth.any() and not (is_about_channels and truth.any(1).all()) for truth in truths):
            rngs = subject.bench.rngs()
            scores = against_truth(score, subject.result.values, truths, rngs, subject.controls)
            findings.measures.append(subject.measure(name, meaning, scores, better=better))
    return findings


def against_truth(
    score: Score,
    maps: Sequence[np.ndarray] | np.ndarray,
    truths: Sequence[np.ndarray],
    rngs: Sequence[np.random.Generator],
    controls: int,
) -> np.ndarray:
    """`(cases, 1 + controls)` scores of absolute relevance; NaN where nothing is marked."""
    scores = np.full((len(truths), 1 + controls), np.nan)
    for case, (values, truth, rng) in enumerate(zip(maps, truths, rngs, strict=True)):
        if truth.any():
            sizes = np.broadcast_to(np.abs(values), truth.shape).astype(np.float64)
            copies = [sizes, *moved_at_random(sizes, rng, controls)]
            scores[case] = [score(copy, truth) for copy in copies]
    return scores
