"""Perturbation analysis, and Swap and Mean Time Points (Schlegel et al., 2019)."""

import math
from functools import partial

import numpy as np

from whenwhy.blackbox.fillers import Fill
from whenwhy.evaluation.bench import Bench, Trial
from whenwhy.evaluation.findings import Findings, Subject
from whenwhy.evaluation.truth import errors, true_answers
from whenwhy.explanations.wording import number

SHARE = 0.1
_TOP = "the most relevant tenth of the points"

# Each test's name for its filler, ours, and what it does to the chosen values.
POINT_FILLERS = {
    "zero": ("zero", "set to zero"),
    "inverse": ("inverse", "turned upside down"),
    "gaussian": ("noise", "given Gaussian noise"),
}
_STRETCHES = {
    "swap": ("reverse", "reversed in time"),
    "mean": ("run_mean", "flattened to their mean"),
    "zero": ("zero", "set to zero"),
}


def perturbation(subject: Subject) -> Findings:
    return _test(subject, "perturbation", POINT_FILLERS, extended=False)


def time_points(subject: Subject) -> Findings:
    return _test(subject, "time_points", _STRETCHES, extended=True)


def chosen(ranks: np.ndarray, extended: bool) -> np.ndarray:
    """The top `SHARE` of each order's cells; `extended`, each starts a tenth of the series."""
    top = ranks < math.ceil(SHARE * ranks.shape[-2] * ranks.shape[-1])
    if not extended:
        return top
    length = top.shape[-1]
    steps = np.arange(length)
    latest = np.maximum.accumulate(np.where(top[:, :1], steps, -length), axis=-1)
    own = steps - latest < max(2, length // 10)
    # The controls move the merged stretches whole, so that they replace as much.
    turns = np.argsort(ranks.reshape(*ranks.shape[:2], -1), axis=-1)
    by_turn = np.take_along_axis(own.reshape(len(own), 1, -1), turns[:, :1], axis=-1)
    return np.take_along_axis(by_turn[:, :, None], ranks, axis=-1)


def _test(
    subject: Subject, name: str, fillers: dict[str, tuple[str, str]], extended: bool
) -> Findings:
    bench, where = subject.bench, f"the stretches that start at {_TOP}" if extended else _TOP
    truth, quality = _truth(bench)
    intact = _quality(bench, bench.decisions.predicted, truth).mean()
    before = number(intact, None if bench.is_regression else 1)
    findings = Findings(facts={f"intact {quality}": float(intact)})
    for label, (filler, words) in fillers.items():
        meaning = f"With {where} {words}, the {quality}, which was {before},"
        better = "higher" if bench.is_regression else "lower"
        scores = bench.each(partial(_replaced, subject, filler, extended, truth))
        findings.measures.append(
            subject.measure(name, meaning, scores, better=better, filler=label)
        )
    return findings


def _replaced(
    subject: Subject, filler: str, extended: bool, truth: np.ndarray, trial: Trial
) -> np.ndarray:
    """`(cases, 1 + controls)` qualities."""
    game = trial.filled(filler)
    keep = ~chosen(trial.orders(subject.claims, subject.controls), extended)
    series = np.concatenate(list(map(Fill.apply, game.fills, game.X, keep)))
    cases = np.repeat(np.arange(len(keep)), keep.shape[1])
    if subject.bench.is_regression:
        said = game.box.outputs(series)[np.arange(len(series)), trial.decisions.targets[cases]]
    else:  # a model's own labels, since they need not be those of its highest scores
        said = game.box.decide(series)
    return _quality(subject.bench, said, truth[trial.cases[cases]]).reshape(keep.shape[:2])


def _truth(bench: Bench) -> tuple[np.ndarray, str]:
    """The right answers, or the model's own where none are known or it was trained on them."""
    decisions, y = bench.decisions, bench.decisions.data.y
    fits = y is not None and (not bench.is_regression or y.size == decisions.outputs.size)
    is_known = fits and bench.context.is_unseen(decisions.data).all()
    if is_known and (truth := true_answers(bench.context, decisions)) is not None:
        return truth, "mean error" if bench.is_regression else "accuracy"
    own = "mean change in the prediction" if bench.is_regression else "share of unchanged labels"
    return decisions.predicted, own


def _quality(bench: Bench, said: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return errors(said, truth) if bench.is_regression else 1 - errors(said, truth)
