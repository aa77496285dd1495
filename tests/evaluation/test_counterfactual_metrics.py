from dataclasses import replace

import numpy as np
import pytest
from toys import BUMP, bump_model, linear, noise, planted

import whenwhy as ww
from whenwhy.evaluation.counterfactual_metrics import counterfactual_metrics

BACKGROUND = planted(20, 2)
SCALE = BACKGROUND.X[:, 1].std()


def measured(edit, to="bump"):
    why = ww.explain(bump_model, planted(1, 2, seed=1), "comte", background=BACKGROUND, to=to)
    why = replace(why, series=edit(why.X.copy()))
    return counterfactual_metrics(bump_model, why, background=BACKGROUND).iloc[0]


def test_no_change_measures_zero():
    row = measured(lambda X: X, to="flat")
    assert row["valid"] and not row[["l1", "l2", "linf", "sparsity", "runs", "jump"]].any()


def test_one_raised_stretch():
    def raised(X):
        X[0, 1, BUMP] += 2
        return X

    row = measured(raised)
    assert row[["sparsity", "steps", "channels", "runs"]].tolist() == [8 / 96, 8 / 48, 1, 1]
    assert row[["l1", "l2", "linf"]].tolist() == pytest.approx(np.array([16, 32**0.5, 2]) / SCALE)
    assert row["jump"] > 1 / SCALE and 0.5 < row["probability"] < 1


def test_a_real_member_is_plausible_and_a_spike_is_not():
    def spiked(X):
        X[0, 1, BUMP.start] += 20
        return X

    assert measured(lambda X: BACKGROUND.X[1:2])["implausibility"] == 0
    assert measured(lambda X: BACKGROUND.X[1:2])["relative_distance"] >= 1
    assert measured(spiked)["implausibility"] == 100


def test_validity_is_asked_of_the_model_and_not_taken_from_the_result():
    row = measured(lambda X: X + 0.1)
    assert not row["valid"] and row.drop(["valid", "probability"]).isna().all()


def test_a_regressor():
    model, background = linear(noise(1, 9)), noise(40, 1, 9, seed=1)
    why = ww.explain(model, background[:3], "counterfactual", background=background)
    table = counterfactual_metrics(model, why, background=background)
    assert table["valid"].all() and table["probability"].isna().all()
    assert (table["relative_distance"] > 0).all()


def test_no_background_is_refused():
    why = ww.explain(bump_model, planted(1, 2, seed=1), "comte", background=BACKGROUND)
    with pytest.raises(ww.WhenwhyError):
        counterfactual_metrics(bump_model, why, background=None)
