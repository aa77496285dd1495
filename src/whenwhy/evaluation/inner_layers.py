"""Metrics that read a layer: Cho's activation test (2020), and filter removal (Siddiqui, 2019)."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from whenwhy.blackbox.deletion import deletion_ranks
from whenwhy.errors import WhenwhyError
from whenwhy.evaluation.bench import Trial
from whenwhy.evaluation.findings import Findings, Inapplicable, Subject
from whenwhy.evaluation.perturbation import POINT_FILLERS, chosen
from whenwhy.explanations.filters import FilterViews

if TYPE_CHECKING:
    from whenwhy.blackbox.tap import Tap

SHARES = np.linspace(0, 1, 11)


def activation_test(subject: Subject) -> Findings:
    """Every map protects as many points, and the filter that is watched owes nothing to the map."""
    tap, findings = _tap(subject, local=True), Findings()
    for label, (filler, words) in POINT_FILLERS.items():
        curves = subject.bench.each(partial(_changes, subject, tap, filler))
        meaning = (
            f"With the most relevant tenth of the points protected and ever more of the rest "
            f"{words}, the mean change in the main filter of {tap.words}"
        )
        areas = np.trapezoid(curves, SHARES)
        findings.measures.append(
            subject.measure("activation_test", meaning, areas, better="lower", filler=label)
        )
        findings.curves[f"activation_test ({label})"] = _with_controls(curves, ["protected"])
    return findings


def _changes(subject: Subject, tap: "Tap", filler: str, trial: Trial) -> np.ndarray:
    """`(cases, 1 + controls, SHARES)`, in units of the filter's summed activation."""
    import torch

    from whenwhy.blackbox.gradients import batches
    from whenwhy.blackbox.network import to_numpy

    game, network, context = trial.filled(filler), tap.network, subject.bench.context
    score = context.score(trial.decisions, context.box.default_score)
    protected = chosen(trial.orders(subject.claims, subject.controls), extended=False)
    curves = np.zeros((*protected.shape[:2], len(SHARES)))
    for case, rng in enumerate(trial.rngs()):
        x = game.X[case]
        traces, slopes, _ = tap.slopes(network.tensor(x[None]), score[case : case + 1])
        watched = int((slopes * traces).abs().sum(dim=(0, 2)).argmax())
        intact = to_numpy(traces[0, watched])
        turns = deletion_ranks(np.zeros(protected.shape[2:]), rng)
        for order, safe in enumerate(protected[case]):
            rest = np.append(np.sort(turns[~safe]), turns.size)
            first_kept = rest[np.round(SHARES[1:] * (len(rest) - 1)).astype(int)]
            series = game.fills[case].apply(x, safe | (turns >= first_kept[:, None, None]))
            with torch.no_grad():
                read = [tap.read(network.tensor(series[some])) for some in batches(network, series)]
            gaps = np.abs(to_numpy(torch.cat(read)[:, watched]) - intact)
            curves[case, order, 1:] = gaps.sum(axis=1) / (np.abs(intact).sum() or 1)
    return curves


def filter_removal(subject: Subject) -> Findings:
    result, context = subject.result, subject.bench.context
    if not isinstance(result, FilterViews):
        raise Inapplicable("it tests a ranking of filters, which only tsviz gives.")

    from whenwhy.blackbox.filter_removal import removal_curves
    from whenwhy.blackbox.gradients import batches

    tap = _tap(subject, local=False)

    def removed(trial: Trial) -> np.ndarray:
        X, score = trial.game.X, context.score(trial.decisions, result.score)
        importance, rngs = np.asarray(result.details["importance"])[trial.cases], trial.rngs()
        return np.concatenate(
            [
                removal_curves(tap, X[i], score[i], importance[i], rngs[i], subject.controls)
                for i in batches(tap.network, X)
            ]
        )

    curves = subject.bench.each(removed)
    areas = np.trapezoid(curves, np.linspace(0, 1, curves.shape[-1]))
    most, least = np.delete(areas, 1, axis=1), areas[:, 1:]
    change = f"The mean change in the {result.score}, as the filters of {tap.words} are silenced"
    measures = [
        subject.measure("filter_removal", f"{change} most important first,", most, better="higher"),
        subject.measure(
            "filter_pruning", f"{change} least important first,", least, better="lower"
        ),
    ]
    return Findings(measures, {"filter_removal": _with_controls(curves, ["most", "least"])})


def _with_controls(curves: np.ndarray, names: list[str]) -> dict[str, np.ndarray]:
    own = {name: curves[:, index] for index, name in enumerate(names)}
    controls = curves[:, len(names) :]
    return own | {"random": controls.mean(axis=1)} if controls.size else own


def _tap(subject: Subject, local: bool) -> "Tap":
    """The layer that the maps were made from, if they name one."""
    context, data = subject.bench.context, subject.result.data
    if (network := context.box.network) is None:
        raise Inapplicable("it reads a network's filters, and this model is not a network.")
    if not context.has_gradients(data):
        raise Inapplicable("it needs gradients, and this network gives none.")

    from whenwhy.blackbox.tap import Tap

    try:
        with network.further.of(data):
            return Tap(network, data.X[0], subject.result.options.get("layer"), local=local)
    except WhenwhyError as error:
        raise Inapplicable("it needs a convolution over time that can be read.") from error
