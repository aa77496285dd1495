"""The report's method beside the usual others, ranked on this model."""

from typing import Any

from whenwhy.api.candidates import candidates
from whenwhy.api.compare import compare
from whenwhy.explainers.base import Explainer
from whenwhy.reporting.content import Block, Section, Text
from whenwhy.reporting.pictures import picture_of
from whenwhy.reporting.study import Study

_CASES = 10


def section(study: Study) -> Section:
    result = study.request.passed_to(
        compare,
        _rivals(study),
        cases=study.affordable(_CASES, least=2),
        checks=False,
        target=study.target,
        against=study.request.against,
    )
    blocks: list[Block] = [Text(study.typical.choice)] if study.typical.choice else []
    more = "The command “whenwhy compare” tries more methods, and checks their stability too."
    blocks += [Text(result.describe()), picture_of(result, "The methods, ranked as described")]
    return Section([*blocks, Text(more, is_aside=True)])


def _rivals(study: Study) -> dict[str, Explainer]:
    """Each method that "auto" would try, once; then the user's own, with the page's settings."""
    request = study.request
    settings: dict[str, dict[str, Any]] = {}
    for candidate in candidates(study.context, study.data, baseline=None):
        settings.setdefault(candidate.method, candidate.options)
    settings |= {name: {} for name in request.map_methods if name != "auto"}
    rivals = {name: request.explainer(name, **options) for name, options in settings.items()}
    own = getattr(study.explainer, "chosen", study.explainer)
    return rivals | {own.name: own}
