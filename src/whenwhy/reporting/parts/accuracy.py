"""How often the model is right, which mistakes it makes, and where they gather."""

from collections import Counter

import numpy as np
from scipy.stats import binomtest

from whenwhy.data.dataset import counted
from whenwhy.evaluation.truth import truth_of
from whenwhy.explanations import drawing
from whenwhy.explanations.wording import joined, number, percent
from whenwhy.reporting.content import Picture, Section, Share, Statement, Table, Text
from whenwhy.reporting.performance import Trial
from whenwhy.reporting.pictures import panels, picture
from whenwhy.reporting.study import Study

_WEAK = 0.7
_LITTLE_BETTER = 0.9
_MOST_NAMED = 3
_MOST_ROWS = 100
_MOST_DOTS = 2_000
_FEWEST_DOUBTFUL = 5


def section(study: Study) -> Section:
    trial, headline = study.performance.trial, study.performance.describe()
    if trial is None:
        return Section([Text(headline)], [Statement("right", headline)], summary=[headline])
    section = (_of_regressor if study.classes is None else _of_classifier)(study, trial)
    if doubt := _where_it_doubts(study, trial):
        section.statements.append(Statement("caution", doubt))
        section.blocks.append(Text(doubt))
    if left_out := len(study.data) - len(trial.truth):
        text = f"These figures leave out {counted(left_out, 'case')} that the training data holds."
        section.blocks.append(Text(text, is_aside=True))
    section.summary.append(headline)
    return section


def _of_classifier(study: Study, trial: Trial) -> Section:
    headline, total, right = trial.describe(), len(trial.truth), int(np.sum(~trial.errors))
    guessed = np.sum(trial.truth == trial.guess)
    guessing = (
        f"Always answering {study.in_words(trial.guess)} would be right on {guessed / total:.1%}."
    )
    low, high = binomtest(right, total).proportion_ci(method="wilson")
    interval = f"The 95% interval of its accuracy is {low:.1%} to {high:.1%}."
    section = Section(
        [Text(f"{headline} {interval} {guessing}"), *_by_class(study, trial)],
        [Statement("right", f"{headline} {guessing}", percent(right / total))],
    )
    if confusions := _confusions(study, trial):
        section.statements.append(Statement("right", confusions))
    if right <= guessed < total:
        text = "It does no better than always giving the same answer."
        section.statements.append(Statement("caution", text))
    if weak := _weak_classes(study, trial):
        section.statements.append(Statement("caution", weak))
    return section


def _by_class(study: Study, trial: Trial) -> tuple[Table, Text]:
    assert study.classes is not None
    rows, labels = [], study.classes.tolist()
    for position, label in enumerate(labels[:_MOST_ROWS]):
        is_member = trial.truth == position
        cases, missed = is_member.sum(), trial.predicted[is_member & trial.errors]
        false_alarms = np.sum(trial.predicted[trial.errors] == position)
        right = Share(1 - len(missed) / int(cases)) if cases else "–"
        taken_for = labels[np.bincount(missed).argmax()] if len(missed) else "–"
        rows.append(
            [label, f"{cases:,}", right, f"{len(missed):,}", f"{false_alarms:,}", taken_for]
        )
    header = ["Class", "Cases", "Right", "Misses", "False alarms", "Most often taken for"]
    key = (
        "A miss is a case of a class that the model called something else; a false alarm is "
        "another case that it gave that class."
    )
    if len(rows) < len(labels):
        key += f" The table holds the first {len(rows)} of {len(labels):,} classes."
    return Table(header, rows), Text(key, is_aside=True)


def _confusions(study: Study, trial: Trial) -> str:
    pairs = Counter(zip(trial.truth[trial.errors], trial.predicted[trial.errors], strict=True))
    commonest = [
        f"{study.in_words(said)} where the truth is {study.in_words(real)} ({counted(n, 'case')})"
        for (real, said), n in pairs.most_common(2)
    ]
    return f"When it is wrong, it most often says {', or '.join(commonest)}." if commonest else ""


def _weak_classes(study: Study, trial: Trial) -> str:
    cases = np.bincount(trial.truth)
    misses = np.bincount(trial.truth[trial.errors], minlength=len(cases))
    weak = sorted(
        np.flatnonzero(cases - misses < _WEAK * cases), key=lambda k: -misses[k] / cases[k]
    )
    named = [f"{misses[k]:,} of {cases[k]:,} in {study.in_words(k)}" for k in weak]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"many in {len(named) - _MOST_NAMED} more of the classes"]
    return f"It misses {joined(named)}." if named else ""


def _of_regressor(study: Study, trial: Trial) -> Section:
    mean, largest, width = trial.errors.mean(), trial.errors.max(), study.context.box.width
    rows = [
        ["Mean error", number(mean)],
        ["Mean error of always predicting the average", number(trial.guessing)],
        ["Root mean square error", number(np.sqrt(np.mean(trial.errors**2)))],
        ["Largest error", number(largest)],
    ]
    sentences = [f"{trial.describe()} Its largest error is {number(largest)}."]
    if study.output_name:
        sentences.append(f"This page is about {study.output_name}.")
    if width > 1:
        overall = number(_errors_by_output(study).mean())
        sentences[-1] += f" Over all {width:,} outputs, the model is off by {overall}."
    section = Section(
        [Text(" ".join(sentences)), Table([], rows), _errors_picture(study, trial)],
        [Statement("right", text, f"off by {number(mean)}") for text in sentences],
    )
    if mean >= _LITTLE_BETTER * trial.guessing:
        how = "no" if mean >= trial.guessing else "little"
        text = f"It does {how} better than always predicting the average."
        section.statements.append(Statement("caution", text))
    return section


def _errors_by_output(study: Study) -> np.ndarray:
    truth = truth_of(study.context, study.data)
    assert truth is not None
    return np.abs(study.decisions.outputs - truth)[study.performance.unseen].mean(axis=0)


def _errors_picture(study: Study, trial: Trial) -> Picture:
    has_several = study.context.box.width > 1
    figure, axes = panels(
        [("true value", "prediction"), ("output", "mean error")][: 1 + has_several]
    )
    some = np.random.default_rng(study.seed).permutation(len(trial.truth))[:_MOST_DOTS]
    axes[0].axline((trial.truth[some[0]],) * 2, slope=1, color=drawing.NEUTRAL, linewidth=1)
    dots = trial.truth[some], trial.predicted[some]
    axes[0].plot(*dots, ".", color=drawing.AGAINST, alpha=0.5, markeredgewidth=0, markersize=8)
    if has_several:
        axes[1].plot(_errors_by_output(study), color=drawing.AGAINST)
        axes[1].set_ylim(bottom=0)
    return picture(figure, "Predictions against true values")


def _where_it_doubts(study: Study, trial: Trial) -> str:
    """Said only where the doubtful cases really went worse."""
    is_doubtful = study.doubt.flagged[study.performance.unseen]
    if is_doubtful.sum() < _FEWEST_DOUBTFUL or is_doubtful.all():
        return ""
    there, elsewhere = trial.errors[is_doubtful].mean(), trial.errors[~is_doubtful].mean()
    if there <= 1.2 * elsewhere:
        return ""
    cases = f"On the {is_doubtful.sum():,} cases {study.doubt.words}"
    if study.classes is None:
        return f"{cases}, it is off by {number(there)}, against {number(elsewhere)} on the rest."
    return f"{cases}, it is wrong on {percent(there)}, against {percent(elsewhere)} of the rest."
