"""`evaluate`: every score that applies to an explanation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from whenwhy.blackbox.fillers import FILLERS
from whenwhy.blackbox.scores import SCORES
from whenwhy.context import Context, one_each
from whenwhy.data.dataset import Dataset, as_dataset
from whenwhy.data.series import as_cases, fingerprints, lengths_of, take
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.evaluation.bench import DEFAULT_FILLER, Bench, decided_as
from whenwhy.evaluation.counterfactuals import score_counterfactuals
from whenwhy.evaluation.curves import default_fillers, deletion
from whenwhy.evaluation.findings import Findings, Inapplicable, Subject
from whenwhy.evaluation.inner_layers import activation_test, filter_removal
from whenwhy.evaluation.localisation import localisation
from whenwhy.evaluation.perturbation import perturbation, time_points
from whenwhy.evaluation.randomisation import data_randomisation, model_randomisation
from whenwhy.evaluation.rules import score_local_rules, score_rules
from whenwhy.evaluation.sensitivity import max_sensitivity
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.counterfactuals import Counterfactuals
from whenwhy.explanations.evaluation import Evaluation
from whenwhy.explanations.lasts import LastsExplanation
from whenwhy.explanations.local_rules import LocalRules
from whenwhy.explanations.result import CaseResult, Result
from whenwhy.explanations.rules import Rules
from whenwhy.progress import progress_bar

METRICS: dict[str, Callable[[Subject], Findings]] = {
    "deletion": deletion,
    "perturbation": perturbation,
    "time_points": time_points,
    "activation_test": activation_test,
    "filter_removal": filter_removal,
    "localisation": localisation,
    "max_sensitivity": max_sensitivity,
    "model_randomisation": model_randomisation,
    "data_randomisation": data_randomisation,
}

_SCORED = Attribution | Counterfactuals | LastsExplanation | LocalRules | Rules
_MOST_CASES = 50


def evaluate(
    model: Any,
    X: Any,
    explanation: Any,
    *,
    background: Any = None,
    metrics: str | Sequence[str] | None = None,
    fillers: str | Sequence[str] | None = None,
    cases: int | None = None,
    target: Any = None,
    score: str | None = None,
    controls: int = 5,
    draws: int = 20,
    stages: int = 5,
    train: Callable[[Dataset, int], Any] | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Evaluation:
    """Score an explanation of `X` against the model, beside random explanations.

    Args:
        explanation: a result, a fitted explainer, or an array of maps made by any other tool.
        metrics: for maps; by default all that can run.
        fillers: what replaces the values that deletion removes; by default three unlike ones.
        cases: the most to score, drawn at random. By default 50 for maps, and otherwise all.
        target: what an explainer or an array explains; by default the predicted class.
        score: what deletion reads; by default the target's probability.
        controls: how many random copies each map is set against, in each direction.
        draws, stages: of max-sensitivity, and of model randomisation.
        train: `train(data, seed)` gives a fitted model, for data randomisation.
    """
    names = checked_names("metric", metrics, METRICS)
    fillers = checked_names("filler", fillers, [DEFAULT_FILLER, *FILLERS])
    check_choice("score", score, [None, *SCORES])
    check_count("cases", cases, optional=True)
    check_count("controls", controls, least=0)
    check_count("draws", draws)
    check_count("stages", stages)
    check_count("seed", seed, least=0)
    explainer = explanation if isinstance(explanation, Explainer) else None
    if background is None and explainer is not None:
        background = explainer.background
    context, data = Context.of(model, X, background), as_dataset(X)
    is_whole = isinstance(explanation, Rules | Counterfactuals | LocalRules) or (
        explainer is not None and explainer.gives == "Rules"
    )
    chosen = some_cases(data, cases or (len(data) if is_whole else _MOST_CASES), seed)
    target = targets_of(target, len(data), chosen)
    if isinstance(explanation, Explainer | Result):
        result = _result(data, chosen, explanation, target)
        decisions = decided_as(context, result)
    else:
        decisions = context.decide(data[chosen], target)
        result = _given_maps(explanation, data, chosen, context.result_fields(decisions))
    bench, findings, skipped = Bench(context, decisions, seed, score), Findings(), {}
    if len(chosen) < len(data):
        findings.notes.append(f"The cases were drawn at random from {len(data):,}.")
    maps = result.saliency if isinstance(result, LastsExplanation) else result
    if isinstance(maps, Attribution):
        again = explainer if maps is result else None
        fillers = fillers or default_fillers(bench)
        subject = Subject(bench, maps, again, fillers, controls, draws, stages, train)
        skipped = _run(subject, names, findings, progress)
    elif names or fillers:
        raise WhenwhyError("metrics= and fillers= apply to maps. Leave them out.")
    if isinstance(result, Counterfactuals):
        findings.add(score_counterfactuals(bench, result))
    if isinstance(result, Rules):
        findings.add(score_rules(bench, result))
    if isinstance(rules := getattr(result, "rules", result), LocalRules):
        findings.add(score_local_rules(bench, rules))
    return Evaluation(method=result.method, ids=result.data.ids, skipped=skipped, **vars(findings))


def checked_names(what: str, given: str | Sequence[str] | None, known: Any) -> list[str]:
    if given is None:
        return []
    names: list[Any] = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    for name in names:
        check_choice(what, name, known)
    return list(dict.fromkeys(names))


def some_cases(data: Dataset, most: int, seed: int) -> np.ndarray:
    """Positions drawn at random, but marked cases first: they are few, and cost someone work."""
    order = np.random.default_rng(seed).permutation(len(data))
    if data.marks is not None:
        order = order[np.argsort([not data.marks[case] for case in order], kind="stable")]
    return np.sort(order[:most])


def targets_of(target: Any, cases: int, chosen: np.ndarray) -> Any:
    """`target` for the chosen cases, if it has one entry for each case."""
    is_shared = isinstance(target, tuple) or np.ndim(target) == 0
    return target if is_shared else take(one_each(target, cases, "target"), chosen)


def _run(subject: Subject, names: list[str], findings: Findings, progress: Any) -> dict[str, str]:
    skipped = {}
    with progress_bar(len(names or METRICS), "Evaluating", "metric", progress) as bar:
        for name in names or METRICS:
            try:
                findings.add(METRICS[name](subject))
            except Inapplicable as reason:
                if names:
                    raise WhenwhyError(f"{name} cannot run: {reason}") from None
                skipped[name] = str(reason)
            bar.update()
    return skipped


def _result(data: Dataset, chosen: np.ndarray, explanation: Any, target: Any) -> CaseResult:
    """The explanation of the chosen cases, with the labels and marks that `X` has now."""
    if isinstance(explanation, Explainer):
        explanation = explanation.explain(data[chosen], target)
    elif isinstance(explanation, _SCORED):
        if not np.array_equal(fingerprints(explanation.X), fingerprints(data.X)):
            raise WhenwhyError(
                "The explanation is of other series than X. Pass the series that were explained, "
                "in the same order."
            )
        explanation = explanation[chosen]
    if not isinstance(explanation, _SCORED):
        raise WhenwhyError(
            f"{type(explanation).__name__} results cannot be scored. Pass maps, counterfactuals "
            "or rules."
        )
    own, given = explanation.data, data[chosen]
    news = {"y": given.y, "task": given.task, "marks": given.marks}
    own = own.but(**{name: value for name, value in news.items() if value is not None})
    if isinstance(explanation, LastsExplanation):
        explanation = replace(explanation, saliency=replace(explanation.saliency, data=own))
    return replace(explanation, data=own)


def _given_maps(maps: Any, data: Dataset, chosen: np.ndarray, fields: Any) -> Attribution:
    """Another tool's maps of the chosen cases, as a result with these `fields`."""
    values = as_cases(maps)
    fits = np.array_equal(lengths_of(values), data.lengths)
    if not fits or len(values[0]) not in (1, data.n_channels):
        raise WhenwhyError(
            f"There are {len(values)} maps of shape {values[0].shape} for {data.summary()}. Give "
            "one (channels, time) map for each case."
        )
    values = take(values, chosen)
    if not all(np.isfinite(one).all() for one in values):
        raise WhenwhyError("The maps hold NaN or infinity. Replace those, for instance by 0.")
    return Attribution(
        method="the given maps",
        options={},
        values=values,
        signed=any(one.min() < 0 for one in values),
        score="",
        notes=[""] * len(values),
        **fields,
    )
