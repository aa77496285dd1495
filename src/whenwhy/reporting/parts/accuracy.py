"""How often the model is right, which mistakes it makes, and where they gather."""

from collections import Counter

import numpy as np
from scipy.stats import binomtest

from whenwhy.data.dataset import counted
from whenwhy.evaluation.truth import truth_of
from whenwhy.explanations import drawing
from whenwhy.explanations.wording import class_name, joined, number, percent
from whenwhy.reporting.content import Picture, Section, Share, Statement, Table, Text
from whenwhy.reporting.performance import Accuracy, Errors
from whenwhy.reporting.pictures import panels, picture
from whenwhy.reporting.study import Study

_WEAK = 0.7
_LITTLE_BETTER = 0.9
_MOST_NAMED = 3
_MOST_ROWS = 100
_MOST_DOTS = 2_000
_FEWEST_DOUBTFUL = 5


def section(study: Study) -> Section:
    performance, headline = study.performance, study.performance.describe()
    if performance.figures is None:
        return Section([Text(headline)], [Statement("right", headline)], summary=[headline])
    if isinstance(performance.figures, Accuracy):
        section = _of_classifier(study, performance.figures)
    else:
        section = _of_regressor(study, performance.figures)
    if doubt := _where_it_doubts(study):
        section.statements.append(Statement("caution", doubt))
        section.blocks.append(Text(doubt))
    if left_out := len(study.data) - len(performance.unseen):
        text = f"These figures leave out {counted(left_out, 'case')} that the training data holds."
        section.blocks.append(Text(text, is_aside=True))
    section.summary.append(headline)
    return section


def _of_classifier(study: Study, figures: Accuracy) -> Section:
    headline, commonest = study.performance.describe(), figures.commonest
    guessing = (
        f"Always answering {class_name(commonest.label)} would be right on "
        f"{commonest.cases / figures.total:.1%}."
    )
    low, high = binomtest(figures.right, figures.total).proportion_ci(method="wilson")
    rows = [
        [
            row.label,
            f"{row.cases:,}",
            Share(1 - row.misses / row.cases) if row.cases else "–",
            f"{row.misses:,}",
            f"{row.false_alarms:,}",
            "–" if row.mistaken_for is None else row.mistaken_for,
        ]
        for row in figures.classes[:_MOST_ROWS]
    ]
    header = ["Class", "Cases", "Right", "Misses", "False alarms", "Most often taken for"]
    key = (
        "A miss is a case of a class that the model called something else; a false alarm is "
        "another case that it gave that class."
    )
    if len(rows) < len(figures.classes):
        key += f" The table holds the first {len(rows)} of {len(figures.classes):,} classes."
    interval = f"The 95% interval of its accuracy is {low:.1%} to {high:.1%}."
    section = Section(
        [Text(f"{headline} {interval} {guessing}"), Table(header, rows), Text(key, is_aside=True)],
        [Statement("right", f"{headline} {guessing}", percent(figures.right / figures.total))],
    )
    if confusions := _confusions(study):
        section.statements.append(Statement("right", confusions))
    if figures.right <= commonest.cases < figures.total:
        text = "It does no better than always giving the same answer."
        section.statements.append(Statement("caution", text))
    if weak := _weak_classes(figures):
        section.statements.append(Statement("caution", weak))
    return section


def _confusions(study: Study) -> str:
    truth, unseen = study.performance.truth, study.performance.unseen
    assert truth is not None
    pairs = zip(truth[unseen].tolist(), study.decisions.predicted[unseen].tolist(), strict=True)
    commonest = [
        f"{study.in_words(said)} where the truth is {study.in_words(real)} ({counted(n, 'case')})"
        for (real, said), n in Counter(p for p in pairs if p[0] != p[1]).most_common(2)
    ]
    return f"When it is wrong, it most often says {', or '.join(commonest)}." if commonest else ""


def _weak_classes(figures: Accuracy) -> str:
    weak = [row for row in figures.classes if row.cases - row.misses < _WEAK * row.cases]
    weak.sort(key=lambda row: -row.misses / row.cases)
    named = [f"{row.misses:,} of {row.cases:,} in {class_name(row.label)}" for row in weak]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"many in {len(named) - _MOST_NAMED} more of the classes"]
    return f"It misses {joined(named)}." if named else ""


def _of_regressor(study: Study, figures: Errors) -> Section:
    headline, width = study.performance.describe(), study.context.box.width
    rows = [
        ["Mean error", number(figures.mean)],
        ["Mean error of always predicting the average", number(figures.guessing)],
        ["Root mean square error", number(figures.root_mean_square)],
        ["Largest error", number(figures.largest)],
    ]
    sentences = [f"{headline} Its largest error is {number(figures.largest)}."]
    if study.output_name:
        sentences.append(f"This page is about {study.output_name}.")
    if width > 1:
        overall = number(_errors_by_output(study).mean())
        sentences[-1] += f" Over all {width:,} outputs, the model is off by {overall}."
    section = Section(
        [Text(" ".join(sentences)), Table([], rows), _errors_picture(study)],
        [Statement("right", text, f"off by {number(figures.mean)}") for text in sentences],
    )
    if figures.mean >= _LITTLE_BETTER * figures.guessing:
        how = "no" if figures.mean >= figures.guessing else "little"
        text = f"It does {how} better than always predicting the average."
        section.statements.append(Statement("caution", text))
    return section


def _errors_by_output(study: Study) -> np.ndarray:
    truth = truth_of(study.context, study.data)
    assert truth is not None
    return np.abs(study.decisions.outputs - truth)[study.performance.unseen].mean(axis=0)


def _errors_picture(study: Study) -> Picture:
    truth, has_several = study.performance.truth, study.context.box.width > 1
    assert truth is not None
    figure, axes = panels(
        [("true value", "prediction"), ("output", "mean error")][: 1 + has_several]
    )
    some = np.random.default_rng(study.seed).permutation(study.performance.unseen)[:_MOST_DOTS]
    axes[0].axline((truth[some[0]],) * 2, slope=1, color=drawing.NEUTRAL, linewidth=1)
    dots = truth[some], study.decisions.predicted[some]
    axes[0].plot(*dots, ".", color=drawing.AGAINST, alpha=0.5, markeredgewidth=0, markersize=8)
    if has_several:
        axes[1].plot(_errors_by_output(study), color=drawing.AGAINST)
        axes[1].set_ylim(bottom=0)
    return picture(figure, "Predictions against true values")


def _where_it_doubts(study: Study) -> str:
    """Said only where the doubtful cases really went worse."""
    errors, unseen = study.performance.errors, study.performance.unseen
    assert errors is not None
    is_doubtful = study.doubt.flagged[unseen]
    if is_doubtful.sum() < _FEWEST_DOUBTFUL or is_doubtful.all():
        return ""
    there, elsewhere = errors[unseen][is_doubtful].mean(), errors[unseen][~is_doubtful].mean()
    if there <= 1.2 * elsewhere:
        return ""
    cases = f"On the {is_doubtful.sum():,} cases {study.doubt.words}"
    if study.classes is None:
        return f"{cases}, it is off by {number(there)}, against {number(elsewhere)} on the rest."
    return f"{cases}, it is wrong on {percent(there)}, against {percent(elsewhere)} of the rest."
