import numpy as np
import pytest
from toys import BUMP, bump_model, cnn, linear, noise, planted, trained_fcn

import whenwhy as ww
from whenwhy.reporting import viewer
from whenwhy.reporting.content import CaseLinks, Group, Table
from whenwhy.reporting.frame import Frame
from whenwhy.reporting.parts import (
    accuracy,
    channels,
    frequencies,
    marks,
    methods,
    mistakes,
    reproduce,
    rules,
)
from whenwhy.reporting.study import Request, Study


def study(model, data, background=None, **options):
    return Study.of(Request(model, data, background, ["occlusion"], **options))


def said(section):
    return " ".join(getattr(item, "text", "") for item in [*section.blocks, *section.statements])


def first(kind, blocks):
    return next(block for block in blocks if isinstance(block, kind))


def test_accuracy_is_never_quoted_on_training_cases():
    X = np.concatenate([planted().X, planted(4, seed=1).X])
    ours = said(accuracy.section(study(trained_fcn(), ww.Dataset(X, ["flat", "bump"] * 22))))
    assert "4 of 4 test cases" in ours and "leave out 40 cases" in ours
    theirs = said(accuracy.section(study(bump_model, planted(), planted())))
    assert theirs.startswith("No accuracy is given")


def test_doubt_finds_the_cases_near_the_boundary_and_says_that_they_go_wrong():
    data = planted(60, seed=1)
    X = data.X.copy()
    X[1:12:2, 0, BUMP] = 1.4 - 0.01 * np.arange(6)[:, None]
    found = study(bump_model, data.but(X=X))
    assert np.flatnonzero(found.doubt.flagged).tolist() == [1, 3, 5, 7, 9, 11]
    assert "least sure of, it is wrong on 100%, against 0%" in said(accuracy.section(found))


def test_a_class_that_is_often_missed_is_a_caution():
    data = planted(20, seed=1)
    section = accuracy.section(study(bump_model, data.but(y=["bump"] * 20)))
    assert "It misses 10 of 20 in bump." in [
        s.text for s in section.statements if s.question == "caution"
    ]


def test_a_regressor_is_reported_in_its_own_terms():
    weights, X = noise(1, 20, seed=1), noise(9, 1, 20)
    X[7] *= 9
    y = (weights * X).sum(axis=(1, 2)) + 0.5 + np.where(np.arange(9) == 5, 9, 0)
    found = study(linear(weights), ww.Dataset(X, y), cases=3)
    assert "off by 1.00 on average" in said(accuracy.section(found))
    assert found.shown[-1] == 5 and np.flatnonzero(found.doubt.flagged).tolist() == [7]


def test_a_forecaster_shows_its_whole_forecast_and_explains_the_first_step():
    X = noise(12, 1, 20)
    truth = X[:, 0, -3:] + [1, 2, 3]
    found = study(lambda X: X[:, 0, -3:], ww.Dataset(X, truth))
    text = said(accuracy.section(found))
    assert (
        "off by 1.00 on average" in text and "Over all 3 outputs, the model is off by 2.00" in text
    )
    outputs = viewer.case_view(found, 4, Frame(found.data[4], [0]))["outputs"]
    np.testing.assert_allclose(outputs["truth"], truth[4], atol=1e-3)


def test_a_map_that_fails_its_check_is_said_to():
    section = methods.section("occlusion", study(lambda X: np.zeros((len(X), 2)), noise(2, 1, 20)))
    assert "0 of 2 maps by occlusion held up" in section.summary[0]
    assert all("Do not rely on this map" in card.verdict.text for card in section.cards)
    assert section.statements[0].question == "caution"


def test_rules_that_miss_the_model_are_said_to_and_are_not_offered():
    def lottery(X):
        return (X[:, 0, 0] * 1e4).astype(int) % 2

    section = rules.section(study(lottery, noise(30, 1, 16), noise(6, 1, 16, seed=1)))
    assert section.blocks[1].lead == "Do not rely on these rules."
    assert said(section).endswith("No simple rules were found that describe it well.")
    assert section.blocks[2].is_folded and not section.cards


def test_the_planted_channel_comes_first():
    found = Study.of(Request(bump_model, planted(6, channels=3), methods=["auto"]))
    name, share, *_ = first(Table, channels.section(found).blocks).rows[0]
    assert name == "channel 2" and share.value == pytest.approx(1)


def test_the_frequency_that_the_model_listens_to_is_named():
    wave = np.cos(2 * np.pi * 0.26 * np.arange(50), dtype=np.float32)[None]
    text = said(frequencies.section(study(linear(wave), noise(4, 1, 50))))
    assert "the band from 0.250 to 0.269 cycles per step" in text


def test_mistakes_with_different_evidence_fall_in_different_groups():
    def any_bump(X):
        lead = np.maximum(X[:, 0, 4:8].mean(axis=1), X[:, 0, 36:40].mean(axis=1)) - 1.5
        return np.stack([-lead, lead], axis=1)

    X = 0.1 * noise(7, 1, 48)
    X[:3, 0, 4:8] += 3
    X[3:5, 0, 36:40] += 3
    section = mistakes.section(study(any_bump, ww.Dataset(X, [0] * 7)))
    groups = [first(CaseLinks, b.blocks).positions for b in section.blocks if isinstance(b, Group)]
    assert groups == [[0, 1, 2], [3, 4]]


def test_marks_are_scored():
    data = planted(12, seed=1)
    flagged = [[ww.Mark(BUMP.start, BUMP.stop, matters=False)] * (case % 2) for case in range(12)]
    section = marks.section(study(bump_model, data.but(marks=flagged), planted()))
    assert "should not matter" in said(section)
    assert first(CaseLinks, section.blocks).positions == [1, 3, 5, 7, 9, 11]


def test_fingerprints_change_with_the_model_and_the_data_and_nothing_else():
    def prints(model, X, seed=0):
        rows = dict(reproduce.section(study(model, X, seed=seed)).blocks[0].rows)
        return np.array([rows["Model's fingerprint"], rows["Data's fingerprint"]])

    X, other = noise(2, 1, 16), noise(2, 1, 16)
    other[1, 0, 5] += 1
    own = prints(cnn(), X)
    assert (own == prints(cnn(), X, seed=1)).tolist() == [True, True]
    assert (own == prints(cnn(seed=1), X)).tolist() == [False, True]
    assert (own == prints(cnn(), other)).tolist() == [True, False]


def test_a_forecasters_errors_are_placed_in_hours_before_the_forecast():
    X = np.random.default_rng(0).normal(size=(40, 1, 24)) + 5
    hours = [np.datetime64("2024-03-01T00") + start + np.arange(24) for start in range(0, 960, 24)]
    windows = ww.Dataset(X, np.zeros(40), times=hours, task="regression")
    windows = windows.but(forecast="signal", rhythm="h")
    found = study(lambda X: X[:, 0, -6:].sum(axis=1), windows[:30], windows[30:].but(X=X[30:] - 5))
    words, plot, _ = first(Group, mistakes.section(found).blocks).blocks
    assert "hours before the forecast" in words.text
    assert plot.series["clock"]["times"] == [-23, 0]
