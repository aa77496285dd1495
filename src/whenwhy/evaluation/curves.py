"""Deletion and insertion (Samek, 2017; Petsiuk, 2018), and the area between their curves."""

import numpy as np

from whenwhy.blackbox.background import Background
from whenwhy.blackbox.deletion import FRACTIONS, deletion_curves
from whenwhy.blackbox.fillers import FILLERS
from whenwhy.blackbox.nearest import References
from whenwhy.data.splitting import sample
from whenwhy.evaluation.bench import DEFAULT_FILLER, Bench, Claims, Trial
from whenwhy.evaluation.findings import Findings, Subject
from whenwhy.explanations.wording import class_name, joined, number

_MEANINGS = {
    "deletion": "The mean {0}, as the most relevant steps are replaced first by {1},",
    "insertion": "The mean {0}, as they are put back first,",
    "degradation": "The area between those two curves",
}
_NOVEL = 2
_CASES_FOR_NOVELTY, _REFERENCES_FOR_NOVELTY = 20, 1000


def default_fillers(bench: Bench) -> list[str]:
    """A flat one, a local one and a realistic one, so that no method wins by sharing one."""
    return [DEFAULT_FILLER, "interpolate", "background" if bench.context.background else "gaussian"]


def levels(
    bench: Bench, claims: Claims, filler: str, controls: int, fractions: np.ndarray = FRACTIONS
) -> np.ndarray:
    """`(cases, 2, 1 + controls, fractions)`: removing the most, then the least, relevant first.

    A classifier's level is its score. A regressor's starts at 0 and falls by the change in its
    prediction, in units of the mean change on replacing everything with the default baseline.
    """

    def both_ways(trial: Trial) -> np.ndarray:
        first = trial.orders(claims, controls)
        orders = np.concatenate([first, first[0, 0].size - 1 - first], axis=1)
        scores = deletion_curves(trial.filled(filler), orders, fractions)
        found = -trial.losses(scores, claims) if bench.is_regression else scores
        return found.reshape(len(found), 2, 1 + controls, -1)

    if not bench.is_regression:
        return bench.each(both_ways)
    changes = bench.each(lambda trial: trial.game.intact - trial.filled().emptied)
    return bench.each(both_ways) / (np.abs(changes).mean() or 1)


def faithfulness(
    bench: Bench, claims: Claims, filler: str, fractions: np.ndarray = FRACTIONS
) -> np.ndarray:
    """Each case's degradation score. It needs no control: a random map's is 0 on average."""
    areas = np.trapezoid(levels(bench, claims, filler, 0, fractions)[:, :, 0], fractions)
    return areas[:, 1] - areas[:, 0]


def deletion(subject: Subject) -> Findings:
    findings = Findings()
    for filler in subject.fillers:
        findings.add(_with_filler(subject, filler))
    verdicts = {m.filler: m.passed for m in findings.measures if m.name == "degradation"}
    if {True, False} <= set(verdicts.values()):
        failed = joined([filler for filler, passed in verdicts.items() if not passed])
        findings.notes.append(f"The fillers disagree: the maps do not beat chance with {failed}.")
    return findings


def _with_filler(subject: Subject, filler: str) -> Findings:
    bench = subject.bench
    found = levels(bench, subject.claims, filler, subject.controls)
    most_first, least_first = np.trapezoid(found, FRACTIONS).swapaxes(0, 1)
    level = "scaled prediction" if bench.is_regression else f"{bench.score} of the target"
    words = "the default baseline" if filler == DEFAULT_FILLER else FILLERS[filler].words
    tests = [
        ("deletion", "lower", most_first),
        ("insertion", "higher", least_first),
        ("degradation", "higher", least_first - most_first),
    ]
    measures = [
        subject.measure(
            name, _MEANINGS[name].format(level, words), scores, better=way, filler=filler
        )
        for name, way, scores in tests
    ]
    curves = {"deletion": found[:, 0, 0], "insertion": found[:, 1, 0, ::-1]}
    if subject.controls:
        curves["random_deletion"] = found[:, 0, 1:].mean(axis=1)
        curves["random_insertion"] = found[:, 1, 1:, ::-1].mean(axis=1)
    findings = Findings(measures, {filler: curves}, notes=_favoured_classes(bench, filler))
    if bench.context.background:
        novelty = findings.facts[f"novelty ({filler})"] = _novelty(subject, filler)
        if novelty > _NOVEL:
            findings.notes.append(
                f"Series half filled by {filler} lie {number(novelty, 5)} times as far from the "
                "background as real ones, so the model may be reacting to the filler itself."
            )
    return findings


def _favoured_classes(bench: Bench, filler: str) -> list[str]:
    """A class that the model gives to wholly filled series cannot be worn down (Baer, 2025)."""
    if bench.labels is None:
        return []
    kept = bench.each(lambda trial: trial.verdicts(filler)) == bench.labels
    return [
        f"The model takes most series wholly filled by {filler} for {class_name(label)} still, so "
        "that filler understates the maps of that class."
        for label in np.unique(bench.labels).tolist()
        if kept[bench.labels == label].mean() > 0.5
    ]


def _novelty(subject: Subject, filler: str) -> float:
    """The distance of half-filled series to their nearest in the background, over intact ones'."""
    context, pairs = subject.bench.context, []
    assert context.ordinary is not None
    references = References(
        Background(sample(context.ordinary, _REFERENCES_FOR_NOVELTY), context.box)
    )
    for trial in subject.bench.trials:
        if trial.cases[0] >= _CASES_FOR_NOVELTY:
            continue
        game, ranks = trial.filled(filler), trial.orders(subject.claims, 0)
        for case in np.flatnonzero(trial.cases < _CASES_FOR_NOVELTY):
            x, keep = game.X[case], ranks[case] >= ranks[case].size // 2
            distances = references.distances(x)
            is_other = distances > 0
            if is_other.any():
                filled = references.distances(game.fills[case].apply(x, keep)[0])
                pairs.append(filled[is_other].min() / distances[is_other].min())
    return float(np.median(pairs)) if pairs else np.nan
