from dataclasses import replace

import numpy as np
import pytest
from toys import assert_close, bump_logits, bump_model, cnn, noise, planted

import whenwhy as ww
from whenwhy.explanations.rule_tree import Leaf

DATA, BACKGROUND = planted(12, seed=1), planted(40)


def test_every_score_has_a_control_an_interval_classes_and_a_sentence(tmp_path):
    explainer = ww.Occlusion(bump_model).fit(BACKGROUND)
    found = ww.evaluate(bump_model, DATA, explainer, draws=2)
    table = found.to_frame()
    assert set(found.skipped) == {
        *("activation_test", "filter_removal", "localisation"),
        *("model_randomisation", "data_randomisation"),
    }
    assert (
        table[["value", "low", "high", "random", "class bump", "class flat"]].notna().all(axis=None)
    )
    assert (
        (table["low"] <= table["value"] + 1e-9) & (table["value"] <= table["high"] + 1e-9)
    ).all()
    assert found.describe().count("at random") == len(table) == 16
    assert ww.read(found.save(tmp_path / "e.ww")).describe() == found.describe()
    assert len(found.plot().axes) == 4


def test_unequal_lengths_and_a_forecaster():
    X = [noise(2, 20 + case % 3, seed=case) for case in range(6)]
    model = ww.wrap(cnn(2, outputs=4), output="values")
    together, alone = (
        ww.evaluate(model, some, ww.IntegratedGradients(model), target=2, draws=2, stages=1)
        for some in (X, X[4:5])
    )
    assert together["deletion", "interpolate"].passed
    assert len(together.plot().axes) == len(together.curves) + 1 == 8
    for key in [("time_points", "swap"), "max_sensitivity", "model_randomisation"]:
        assert together[key].values[4] == pytest.approx(alone[key].values[0], abs=1e-3)
    assert alone["max_sensitivity"].passed is None and "needs 5 cases" in alone.describe()


def test_counterfactuals_beat_chance_and_unchanged_series_do_not():
    changed = ww.explain(bump_model, DATA, "counterfactual", background=BACKGROUND)
    found = ww.evaluate(bump_model, DATA, changed, background=BACKGROUND)
    assert found["valid"].mean == 1 and found["valid"].passed and found["sparsity"].passed
    unchanged = ww.evaluate(
        bump_model, DATA, replace(changed, series=DATA.X), background=BACKGROUND
    )
    assert unchanged["valid"].passed is False


def test_counterfactuals_of_a_function_of_flat_series():
    X, background = DATA.X[:5, 0], BACKGROUND.X[:, 0]

    def model(X):
        return bump_logits(X.reshape(len(X), 1, X.shape[1]))

    changed = ww.explain(model, X, "counterfactual", background=background)
    assert ww.evaluate(model, X, changed, background=background)["valid"].mean == 1


def test_a_regressors_rules_are_set_against_their_answers_for_all_other_cases():
    model = ww.wrap(lambda X: bump_logits(X)[:, 1], output="values")
    rules = ww.explain(model, DATA.X, "event_rules", background=BACKGROUND.X, samples=0, rounds=1)
    gaps = np.abs(rules.predict(DATA.X) - rules.prediction[:, None])
    found = ww.evaluate(model, DATA.X, rules)["fidelity"]
    assert_close(found.control, gaps.mean(axis=1))
    assert_close(found.values, gaps.diagonal())


def test_local_rules_are_scored_as_their_method_measured_them():
    rules = ww.explain(bump_model, DATA[:2], "anchors", background=BACKGROUND)
    found = ww.evaluate(bump_model, DATA[:2], rules)
    assert found["precision"].values.tolist() == [rule.precision for rule in rules.factual]
    assert found["coverage"].values.tolist() == [rule.coverage for rule in rules.factual]


def test_rules_beat_chance_and_one_blind_rule_does_not():
    rules = ww.explain(bump_model, DATA, "event_rules", background=BACKGROUND, samples=0, rounds=1)
    found = ww.evaluate(bump_model, DATA, rules, background=BACKGROUND)
    assert all(found[name].passed for name in ("fidelity", "robustness", "accuracy"))
    assert found.facts == {"depth": rules.depth, "nodes": rules.n_nodes}
    assert found["fidelity"].mean == rules.fidelity
    one = type(rules.measured).of(Leaf("bump"), DATA, rules.prediction)
    blind = replace(rules, tree=Leaf("bump"), measured=one, fired=np.zeros(len(DATA), int))
    assert ww.evaluate(bump_model, DATA, blind)["fidelity"].passed is False


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": DATA[::-1]}, "other series than X"),
        ({"metrics": "max_sensitivity"}, "pass a fitted explainer"),
        ({"metrics": "delation"}, "Did you mean 'deletion'"),
        ({"fillers": 0}, "Unknown filler 0"),
        ({"fillers": "zeros"}, "Did you mean 'zero'"),
        ({"explanation": noise(3, 1, 48)}, "one .* map for each case"),
        ({"explanation": np.full(DATA.X.shape, np.nan)}, "NaN"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"X": DATA, "explanation": ww.explain(bump_model, DATA, "occlusion")}
    with pytest.raises(ww.WhenwhyError, match=message):
        ww.evaluate(bump_model, **arguments | change)


def test_accuracy_goes_by_the_models_own_labels_and_never_by_training_cases():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import FixedThresholdClassifier

    model = FixedThresholdClassifier(LogisticRegression(), threshold=1.0)
    model.fit(BACKGROUND.X[:, 0], BACKGROUND.y)
    explainer = ww.Occlusion(model).fit(BACKGROUND)
    tested, trained = (
        ww.evaluate(model, X, explainer, metrics="perturbation") for X in (DATA, BACKGROUND)
    )
    assert tested.facts == {"intact accuracy": 0.5}
    assert trained.facts == {"intact share of unchanged labels": 1}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_weights_behind_a_weight_norm_are_redrawn_too():
    from torch import nn

    model = nn.Sequential(nn.Flatten(), nn.utils.weight_norm(nn.Linear(48, 2)))
    explainer = ww.Saliency(model, form="signed")
    assert ww.evaluate(model, DATA.X, explainer, metrics="model_randomisation")[
        "model_randomisation"
    ].passed


def test_names_may_come_in_an_array():
    data, fillers = planted(2), np.array(["zero", "interpolate"])
    scores = ww.evaluate(bump_model, data, np.abs(data.X), metrics="deletion", fillers=fillers)
    assert list(scores.curves) == ["zero", "interpolate"]
