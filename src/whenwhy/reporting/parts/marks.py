"""The maps against the stretches that people marked."""

from dataclasses import replace

import numpy as np

from whenwhy.evaluation.evaluate import evaluate
from whenwhy.reporting.content import CaseLinks, Section, Text
from whenwhy.reporting.study import Study

_MOST_CASES = 50


def section(study: Study) -> Section:
    marked = np.flatnonzero([bool(own) for own in study.data.marks or []])
    if not len(marked):
        return Section()
    marked = marked[: study.affordable(_MOST_CASES, least=4)]
    request = replace(study.request, data=study.data[marked])
    scores = request.passed_to(evaluate, study.explain(marked), metrics="localisation")
    return Section([Text(scores.describe()), CaseLinks(marked.tolist())])
