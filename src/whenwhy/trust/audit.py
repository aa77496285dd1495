"""`audit`: the stability, robustness and confidence of the model itself."""

from collections.abc import Callable, Sequence
from typing import Any

from whenwhy.data.dataset import as_dataset, counted
from whenwhy.errors import WhenwhyError, check_choice, check_count
from whenwhy.explainers.base import Explainer
from whenwhy.explanations.wording import number
from whenwhy.progress import progress_bar
from whenwhy.trust.guarantees import check_alpha
from whenwhy.trust.parts import confidence, members, promises, robustness, stability
from whenwhy.trust.parts.exam import Exam
from whenwhy.trust.probe import TOLERANCE, NotPossible, Probe
from whenwhy.trust.result import Audit, AuditPart

PARTS: dict[str, Callable[[Exam], AuditPart]] = {
    "stability": stability.stability,
    "adversarial": robustness.adversarial,
    "saliency": robustness.saliency,
    "sensitivity": robustness.channels,
    "unusualness": confidence.unusualness,
    "abstention": promises.abstention,
    "uncertainty": members.uncertainty,
    "calibration": confidence.calibration,
    "conformal": promises.conformal,
    "reproducibility": members.reproducibility,
}


def audit(
    model: Any,
    data: Any,
    *,
    background: Any = None,
    parts: str | Sequence[str] | None = None,
    cases: int = 100,
    draws: int | None = None,
    alpha: float | None = None,
    explainer: Explainer | None = None,
    outliers: Any = None,
    ensemble: Sequence[Any] = (),
    refits: int = 0,
    target: Any = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
    progress: bool | None = None,
) -> Audit:
    """Run every check that the model and the data allow, and name the others.

    Args:
        data: series that the model was not trained on, with labels or targets if there are any.
        background: ordinary series, such as the training set.
        parts: names from `PARTS`; by default all.
        cases: how many random series are changed. Searches by gradient take half of them, and
            parts that ask about a series only once take up to 20 times as many.
        draws: of each corruption for each case; by default 2 to 20, more for fewer cases.
        alpha: the share that may be refused or missed; by default 0.05 for abstention and 0.1
            for conformal prediction.
        explainer: a fitted attribution method. Its maps guide the saliency part, and are compared
            across corruptions and seeds.
        outliers: series of no class; by default shuffled series, noise and random walks.
        ensemble: more fitted models, such as the same one trained with other seeds.
        refits: how many copies of an estimator to train on the background, with other seeds.
        target: the one output of a regressor to look at; by default all.
        tolerance: a regressor's answer counts as changed once it moves by more than this share of
            the standard deviation of the targets, or without any, of its predictions.
    """
    names = check_parts(parts)
    check_count("cases", cases)
    check_count("draws", draws, optional=True)
    check_count("refits", refits, least=0)
    check_count("seed", seed, least=0)
    if alpha is not None:
        check_alpha(alpha)
    if explainer is not None and getattr(explainer, "gives", None) != "Attribution":
        raise WhenwhyError(
            "explainer= must be an attribution method, such as ww.Occlusion(model).fit(train)."
        )
    if not isinstance(ensemble, list | tuple):
        raise WhenwhyError("ensemble= must be a list of fitted models.")
    probe = Probe(model, data, background, target=target, tolerance=tolerance)
    if outliers is not None:
        probe.check(outliers := as_dataset(outliers))
    options: dict[str, Any] = dict(cases=cases, draws=draws, alpha=alpha, refits=refits, seed=seed)  # noqa: C408
    others = [member for member in ensemble if member is not model]
    exam = Exam(probe=probe, explainer=explainer, outliers=outliers, ensemble=others, **options)
    exam.check()
    found = {}
    with progress_bar(len(names), "audit", "part", progress) as bar:
        for name in names:
            try:
                found[name] = PARTS[name](exam)
            except NotPossible as reason:
                exam.skipped[name] = str(reason)
            except WhenwhyError as error:
                # The input has passed, so the model failed on series that this part made up.
                exam.skipped[name] = f"It stopped on an error. {error}"
            bar.update()
    return Audit(
        parts=found,
        skipped=exam.skipped,
        preface=_preface(exam),
        options=options | {"target": target, "tolerance": tolerance},
    )


def check_parts(parts: str | Sequence[str] | None) -> list[str]:
    """The chosen parts, in the audit's order."""
    if parts is None:
        return list(PARTS)
    chosen = list(parts) if isinstance(parts, list | tuple | set) else [parts]
    for name in chosen or [""]:
        check_choice("part", name, PARTS)
    return [name for name in PARTS if name in chosen]


def _preface(exam: Exam) -> str:
    probe, seen = exam.probe, int((~exam.is_new).sum())
    text = (
        f"Audited on {len(exam.pool):,} of {counted(len(probe.data), 'case')}, of which "
        f"{len(exam.some):,} were disturbed. Standard deviations are each channel's own."
    )
    if seen == len(probe.data):
        text += " The model may have been trained on these cases, so no accuracy is given."
    elif seen:
        text += f" {counted(seen, 'case')} that it may have been trained on took no part."
    if not probe.is_classifier:
        of = "predictions" if probe.ordinary.y is None else "targets"
        size = f"{100 * probe.tolerance:g}% of the standard deviation of the {of}"
        if len(probe.columns) == 1:
            size = f"{number(probe.tolerance * probe.spread[0])} ({size})"
        text += f" An answer counts as changed once it moves by over {size}."
    return text
