"""`compare`: several methods on the same cases, ranked by how faithful they are."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from whenwhy.api.registry import explainer_class
from whenwhy.blackbox.fillers import FILLERS
from whenwhy.context import Context
from whenwhy.data.dataset import as_dataset
from whenwhy.data.series import mean_of_present
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.evaluation.bench import DEFAULT_FILLER, Bench, Claims
from whenwhy.evaluation.curves import default_fillers, faithfulness
from whenwhy.evaluation.evaluate import METRICS, checked_names, some_cases, targets_of
from whenwhy.evaluation.findings import Inapplicable, Subject
from whenwhy.evaluation.similarity import correlation, ranked
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.comparison import CHECKS, Comparison, Entry
from whenwhy.explanations.measures import Measure
from whenwhy.progress import progress_bar

_FOR_NETWORKS = ["saliency", "gradient_input", "integrated_gradients", "deeplift", "grad_cam"]
_FOR_ANY = ["occlusion", "shapley", "lime"]
_FEWEST_FILLERS = 3
_FRACTIONS = np.linspace(0, 1, 11)
# The checks explain again and again, so they get fewer cases and draws than in `evaluate`.
_CHECKED_CASES, _DRAWS = 8, 4


def compare(
    model: Any,
    X: Any,
    methods: str | Sequence[str] | Mapping[str, Explainer] | None = None,
    *,
    background: Any = None,
    fillers: Sequence[str] | None = None,
    cases: int = 20,
    checks: bool = True,
    target: Any = None,
    against: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Comparison:
    """Rank attribution methods on `cases` series drawn from `X`.

    Args:
        methods: names, or a dict from your own names to explainers with their options. By
            default, the usual ones that the model allows.
        fillers: at least three, so that no method wins by sharing the metric's own.
        checks: also measure stability and the sanity check, which explain 8 cases again.
        target, against: what every method explains; by default the predicted class.
    """
    check_count("cases", cases)
    check_count("seed", seed, least=0)
    check_choice("checks", checks, [True, False])
    fillers = checked_names("filler", fillers, [DEFAULT_FILLER, *FILLERS])
    if 0 < len(fillers) < _FEWEST_FILLERS:
        raise WhenwhyError("A method can win by sharing a filler. Give at least three fillers=.")
    context, data = Context.of(model, X, background), as_dataset(X)
    options = {"against": against, "seed": seed, "progress": False}
    explainers = _explainers(model, context, methods, options)
    chosen = some_cases(data, cases, seed)
    bench = Bench(
        context, context.decide(data[chosen], targets_of(target, len(data), chosen), against), seed
    )
    fillers = fillers or default_fillers(bench)
    found, skipped = [], {}
    with progress_bar(len(explainers), "Comparing", "method", progress) as bar:
        for name, explainer in explainers.items():
            try:
                found.append(_enter(name, explainer, bench, fillers, checks))
            except WhenwhyError as error:
                skipped[name] = str(error)
            bar.update()
    if not found:
        raise WhenwhyError(f"None of the methods can run. {next(iter(skipped.values()))}")
    found.sort(key=lambda pair: -pair[0].faithfulness)
    return Comparison(
        entries=[entry for entry, _ in found],
        fillers=fillers,
        agreement=_agreement([result for _, result in found]),
        ids=bench.decisions.data.ids,
        labels=bench.labels,
        skipped=skipped,
    )


def _explainers(
    model: Any, context: Context, methods: Any, options: dict[str, Any]
) -> dict[str, Explainer]:
    if methods is None:
        methods = _FOR_NETWORKS * (context.box.network is not None) + _FOR_ANY
    if not isinstance(methods, Mapping):
        kinds = named_methods([methods] if isinstance(methods, str) else methods)
        methods = {kind.name: kind(model, **options, **_by_channel(kind)) for kind in kinds}
    if not methods:
        raise WhenwhyError("methods= is empty. Name at least one, or leave it out.")
    for name, explainer in methods.items():
        _check_gives_maps(name, explainer)
        if explainer.against not in (None, options["against"]):
            raise WhenwhyError(
                f"All methods must answer one question. Give against= to compare, not to {name}."
            )
    return {str(name): explainer for name, explainer in methods.items()}


def named_methods(names: Sequence[str]) -> list[type[Explainer]]:
    kinds = [explainer_class(name) for name in names]
    for kind in kinds:
        _check_gives_maps(kind.name, kind)
    return kinds


def _check_gives_maps(name: str, explainer: Any) -> None:
    if getattr(explainer, "gives", None) != "Attribution":
        raise WhenwhyError(f"{name} gives no maps to rank. Score it alone, with ww.evaluate.")


def _by_channel(kind: type[Explainer]) -> dict[str, bool]:
    """Deletion goes cell by cell, so a map of time alone would start at a disadvantage."""
    return {"per_channel": True} if "per_channel" in kind.option_names() else {}


def _enter(
    name: str, explainer: Explainer, bench: Bench, fillers: list[str], checks: bool
) -> tuple[Entry, Attribution]:
    explainer = explainer.fitted_within(bench.context, bench.decisions.data)
    # The first call pays for tracing and compiling, which are no part of a case's time.
    explainer.explain_decided(bench.decisions[np.arange(1)])
    start = time.perf_counter()
    result = explainer.explain_decided(bench.decisions)
    seconds = (time.perf_counter() - start) / len(result)
    claims = Claims.of(result)
    scores = np.array([faithfulness(bench, claims, filler, _FRACTIONS) for filler in fillers])
    measures = _checks(Subject(bench, result), ["localisation"])
    if checks:
        few = some_cases(result.data, _CHECKED_CASES, bench.seed)
        smaller = Bench(bench.context, bench.decisions[few], bench.seed)
        subject = Subject(smaller, result[few], explainer, draws=_DRAWS, stages=1)
        measures |= _checks(subject, ["max_sensitivity", "model_randomisation"])
    return Entry(name, scores, seconds, measures), result


def _checks(subject: Subject, metrics: list[str]) -> dict[str, Measure]:
    measures = []
    for metric in metrics:
        with suppress(Inapplicable):
            measures += METRICS[metric](subject).measures
    return {measure.name: measure for measure in measures if measure.name in CHECKS}


def _agreement(results: list[Attribution]) -> np.ndarray:
    """The mean rank correlation between the maps of each pair of results."""
    tables = []
    for maps in zip(*(result.values for result in results), strict=True):
        ranks = list(map(ranked, maps))
        tables.append([[correlation(one, other) for other in ranks] for one in ranks])
    table = mean_of_present(np.array(tables), axis=0)
    np.fill_diagonal(table, 1)
    return table
