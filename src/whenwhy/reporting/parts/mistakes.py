"""Mistakes whose maps are alike, which may share a cause."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from whenwhy.data.dataset import counted
from whenwhy.data.series import resample
from whenwhy.explanations.attribution import Attribution
from whenwhy.explanations.class_maps import ClassMap, ClassMaps, average_of
from whenwhy.explanations.wording import joined
from whenwhy.reporting.content import Block, CaseLinks, Group, Section, Text
from whenwhy.reporting.parts.averages import average_plot
from whenwhy.reporting.study import Study

_MOST_EXPLAINED = 40
_MOST_GROUPS = 4
_PIECES = 12
# The mean cosine distance up to which two sets of maps are one group.
_ALIKE = 0.5


def section(study: Study) -> Section:
    mistakes = study.performance.mistakes
    if not len(mistakes):
        return Section()
    count = study.affordable(_MOST_EXPLAINED, least=4)
    chosen = np.sort(np.random.default_rng(study.seed).permutation(mistakes)[:count])
    result = study.explain(chosen)
    groups = group_alike(result, _sides(study, chosen))[:_MOST_GROUPS]
    noun = "mistake" if study.classes is not None else "large error"
    text = (
        f"This explains {len(chosen)} of {counted(len(mistakes), noun)}, and groups those with the "
        "same answer and similar maps."
    )
    if rest := len(chosen) - sum(map(len, groups)):
        text += f" The largest groups follow; smaller ones hold the other {rest}."
    blocks: list[Block] = [Text(text)]
    for members in groups:
        maps = ClassMaps({0: _average(result, members)}, result.signed, study.classes is None)
        label = None if study.classes is None else result.prediction[members[0]].item()
        contents: list[Block] = [Text(maps.where(0)), average_plot(maps, 0, label)]
        heading = _heading(study, chosen[members])
        blocks.append(Group(heading, [*contents, CaseLinks(chosen[members].tolist())]))
    return Section(blocks)


def group_alike(result: Attribution, sides: np.ndarray) -> list[np.ndarray]:
    """Cases on one side whose evidence lies in the same channels and stretches, most first."""
    if len(result) == 1:
        return [np.array([0])]
    outlines = np.array([_outline(result.direction(i) * v) for i, v in enumerate(result.values)])
    labels = fcluster(linkage(outlines, "average", "cosine"), _ALIKE, "distance")
    keys = np.unique(np.column_stack([labels, sides]), axis=0, return_inverse=True)[1]
    return sorted((np.flatnonzero(keys == key) for key in np.unique(keys)), key=lambda g: -len(g))


def _average(result: Attribution, members: np.ndarray) -> ClassMap:
    """That of a forecaster's windows has no dates, and so counts back from the forecast."""
    average, data = average_of(result, members), result.data
    return replace(average, series=average.series.but(forecast=data.forecast, rhythm=data.rhythm))


def _outline(values: np.ndarray) -> np.ndarray:
    """The evidence for the answer in a few pieces of time, never all zero."""
    fine = resample(np.maximum(values, 0), _PIECES * values.shape[-1])
    pieces = fine.reshape(-1, values.shape[-1]).sum(axis=1, dtype=np.float64)
    return pieces / (pieces.sum() or 1) + 1e-9


def _sides(study: Study, cases: np.ndarray) -> np.ndarray:
    """The class that was answered, or whether a regressor was too high."""
    predicted, truth = study.decisions.predicted[cases], study.performance.truth
    assert truth is not None
    return predicted > truth[cases] if study.classes is None else predicted


def _heading(study: Study, cases: np.ndarray) -> str:
    truth, errors, side = study.performance.truth, study.performance.errors, _sides(study, cases)[0]
    assert truth is not None and errors is not None
    if study.classes is None:
        way, error = "too high" if side else "too low", study.in_words(errors[cases].mean())
        return f"{counted(len(cases), 'case')} predicted {way}, by {error}"
    counts = Counter(truth[cases].tolist()).most_common(3)
    really = [study.in_words(k) + (f" ({n})" if len(counts) > 1 else "") for k, n in counts]
    return (
        f"{counted(len(cases), 'case')} taken for {study.in_words(side)}, really {joined(really)}"
    )
