"""What holds for every model in `whenwhy.models`, each on data of its task."""

import copy
import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.validation import check_is_fitted
from toys import assert_close, bump_model, noise, planted

import whenwhy as ww
from whenwhy import models
from whenwhy.data.splitting import hold_out

KINDS = {name: getattr(models, name) for name in models.MODELS}
LEVEL = 1013  # raw values lie far from zero, like a pressure
SMALL = {"epochs": 30, "width": 8, "filters": 2, "learning_rate": 0.02}
BRIEF = {"epochs": 1, "candidates": 50, "phases": (1, 1, 1), "reduction": "exact"}


def those(test):
    return pytest.mark.parametrize("name", [name for name, kind in KINDS.items() if test(kind())])


every_model = those(lambda model: True)
every_account = those(lambda model: hasattr(model, "explain"))


def bumps(n, channels, length, seed=0):
    data = planted(n, channels, length, seed)
    return data.but(X=data.X + LEVEL)


def waves(steps, channels, window):
    """Windows of a wave that goes round in six steps. The channel before `y` runs one ahead."""
    turns = 2 * np.pi * (np.arange(steps)[:, None] + np.arange(channels)[::-1]) / 6
    values = LEVEL + 3 * np.sin(turns) + noise(steps, channels) / 20
    frame = pd.DataFrame(values, columns=[*"abc"[: channels - 1], "y"])
    return ww.load(frame, rows="steps", window=window, forecast="y", horizon=2)


@functools.cache
def data_for(task):
    """Cases to train on and to test, and others with more channels and another length."""
    if task == "classification":
        return bumps(24, 2, 48), bumps(6, 2, 48, seed=1), bumps(8, 3, 30).but(y=[1, 2] * 4)
    train, test = hold_out(waves(150, 2, 12))
    return train, test[:6], waves(19, 3, 10)


def with_options(model, options):
    return model.set_params(**{k: v for k, v in options.items() if k in model.get_params()})


@functools.cache
def fitted(name):
    model = KINDS[name]()
    return with_options(model, SMALL if "epochs" in model.get_params() else {}).fit(
        data_for(model.task)[0]
    )


def trial(name):
    """The fitted model, and cases that it has not seen."""
    return fitted(name), data_for(KINDS[name].task)[1]


def answers(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X) - LEVEL


@every_model
def test_it_learns_and_answers_each_case_alone(name):
    model, test = trial(name)
    assert model.score(test) == model.score(test, test.y) > 0.8
    assert model.predict(test).shape == test.y.shape
    assert_close(answers(model, test[[4, 1]]), answers(model, test)[[4, 1]], 1e-3)
    if is_classifier(model):
        assert model.classes_.tolist() == ["bump", "flat"]
        assert_close(model.predict_proba(test).sum(axis=1), np.ones(len(test)))
        assert (model.classes_[model.predict_proba(test).argmax(1)] == model.predict(test)).all()


@every_model
def test_it_is_saved_as_it_was_trained_and_can_be_pickled(name, tmp_path):
    model, test = trial(name)
    changed = with_options(pickle.loads(pickle.dumps(model)), {"width": 3, "seed": 1})
    again = ww.read(changed.save(tmp_path / "model.ww"))
    assert again.get_params() == model.get_params()
    np.testing.assert_array_equal(answers(again, test), answers(model, test))


@every_model
def test_a_refit_equals_a_first_fit_in_a_cross_validated_pipeline(name):
    other = data_for(KINDS[name].task)[2]
    model, cases = with_options(copy.deepcopy(fitted(name)), BRIEF), np.arange(len(other))
    pipeline, split = make_pipeline(FunctionTransformer(), model), [(cases, cases)]
    run = cross_validate(pipeline, other, other.y, cv=split, return_estimator=True)
    fresh = run["estimator"][0][-1]
    assert model.fit(other).score(other) == run["test_score"][0]
    assert vars(model).keys() == vars(fresh).keys()
    np.testing.assert_array_equal(answers(model, other), answers(fresh, other))


@every_model
def test_constant_series_get_a_defined_answer_or_a_refusal(name):
    other = data_for(KINDS[name].task)[2]
    flat = other.but(X=np.full(np.shape(other.X), LEVEL + 0.1))
    model = with_options(clone(fitted(name)), BRIEF)
    if name == "FuzzyRules":
        with pytest.raises(ww.WhenwhyError, match="same summaries"):
            model.fit(flat)
        return
    # Rounding gives a constant a tiny deviation, which must not become the unit.
    assert np.abs(answers(model.fit(flat), flat.but(X=flat.X + 0.1))).max() < 100
    if hasattr(model, "summary"):
        assert "nan" not in model.summary().describe()
        assert np.isfinite(
            model.explain(flat[:1], None if is_classifier(model) else 0).values
        ).all()


@every_model
def test_it_keeps_scikit_learns_conventions(name):
    model = KINDS[name]()
    for check in (
        "estimator_repr",
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "do_not_raise_errors_in_init_or_set_params",
        "get_params_invariance",
        "set_params",
        "valid_tag_types",
        "mixin_order",
        "estimators_unfitted",
    ):
        getattr(estimator_checks, f"check_{check}")(name, model)
    tags = get_tags(model)
    assert tags.input_tags.three_d_array and tags.input_tags.allow_nan == model.takes_gaps
    assert is_classifier(model) != tags.target_tags.multi_output
    assert hasattr(model, "transform") == (tags.transformer_tags is not None)
    check_is_fitted(fitted(name))


@every_model
def test_it_takes_other_lengths_and_gaps_just_where_it_says_so(name):
    model, test = trial(name)
    gappy = test.X.copy()
    gappy[0, 0, 3] = np.nan
    for X, is_taken, words in [
        ([test.X[0], test.X[1].repeat(2, axis=1), *test.X[2:]], model.takes_any_length, "steps"),
        (gappy, model.takes_gaps, "missing value"),
        (test.X[:, [0, 1, 1]], False, "3 channel"),
    ]:
        if is_taken:
            assert_close(answers(model, X)[2:], answers(model, test.X)[2:], 1e-3)
            assert np.isfinite(answers(model, X)).all()
        else:
            with pytest.raises(ww.WhenwhyError, match=words):
                model.predict(X)
    with pytest.raises(ww.WhenwhyError, match="order"):
        model.predict(test.but(X=test.X[:, ::-1], channels=test.channels[::-1]))


@every_model
def test_each_option_is_checked_and_a_near_miss_is_named(name):
    kind, other = KINDS[name], data_for(KINDS[name].task)[2]
    for make in (kind, kind().set_params):
        with pytest.raises(ww.WhenwhyError, match=f"{name} option 'sead'. Did you mean 'seed'"):
            make(sead=1)
    for option, default in kind().get_params().items():
        if isinstance(default, int | float | str):
            with pytest.raises(ww.WhenwhyError, match=option):
                kind(**{option: -1}).fit(other)


@every_model
def test_options_may_be_what_a_grid_search_or_a_json_file_makes_of_them(name):
    model = KINDS[name]()
    for option, default in model.get_params().items():
        forms = [np.array([default])[0]] if isinstance(default, int | float | str) else []
        forms += [int(default) or 1] if isinstance(default, float) else []
        forms += [list(default)] if isinstance(default, tuple) else []
        for form in forms:
            assert clone(model).set_params(**{option: form})._check_options() is None


def test_a_subclass_may_take_options_of_its_own():
    class Doubled(models.FCN):
        def __init__(self, half=1):
            super().__init__(width=2 * half, epochs=1)
            self.half = half

    assert Doubled(half=3).fit(planted(4)).network().head.in_features == 6


@those(is_classifier)
def test_a_classifier_needs_classes_and_a_failed_fit_changes_nothing(name):
    (model, test), blank, other = trial(name), KINDS[name](), data_for("classification")[2]
    tried = copy.deepcopy(model)
    for y, words in [(None, "no labels"), (["a"] * 8, "another class"), (noise(8), "continuous")]:
        for failing in (tried, blank):
            with pytest.raises(ww.WhenwhyError, match=words):
                failing.fit(other.X, y)
    np.testing.assert_array_equal(answers(tried, test), answers(model, test))
    with pytest.raises(NotFittedError):
        check_is_fitted(blank)


@every_account
def test_it_accounts_for_each_case_alone(name):
    model, test = trial(name)
    target = None if is_classifier(model) else 1
    why, predicted = model.explain(test, target), model.predict(test)
    expected = predicted.tolist() if target is None else pytest.approx(predicted[:, 1], abs=1e-3)
    assert why.values.shape in [test.X.shape, test.X[:, :1].shape] and why.values.any()
    assert why.prediction.tolist() == expected
    same = ww.explain(model, test, "intrinsic", target=target)
    np.testing.assert_array_equal(same.values, why.values)
    assert_close(model.explain(test[3], target).values[0], why.values[3], 1e-3)
    scores = ww.evaluate(model, test, why, metrics="perturbation", controls=1)
    assert np.isfinite(scores.measures[0].mean)


@every_account
def test_its_account_and_summary_are_worded_drawn_and_saved(name, tmp_path):
    model, test = trial(name)
    again, target = ww.read(model.save(tmp_path / "model.ww")), None if is_classifier(model) else 0
    why, summary = model.explain(test[1], target), model.summary()
    words = ww.read(why.save(tmp_path / "why.ww")).describe()
    assert words.startswith("Predicted") and words == again.explain(test[1], target).describe()
    assert ww.read(summary.save(tmp_path / "all.ww")).describe() == again.summary().describe()
    assert len(summary.to_frame()) and summary.plot().axes and why.plot().axes
    with pytest.raises(NotFittedError):
        clone(model).summary()


def test_only_a_table_of_fixed_width_has_a_number_of_features():
    data, model = planted(4), models.MLP(width=2, epochs=1)
    assert model.fit(data.X[:, 0], data.y).n_features_in_ == 48
    assert not hasattr(model.fit(data), "n_features_in_")
    assert not hasattr(models.FuzzyRules().fit(data.X[:, 0], data.y), "n_features_in_")


def test_intrinsic_names_what_it_needs():
    with pytest.raises(ww.WhenwhyError, match=r"explains itself.*occlusion"):
        ww.explain(bump_model, planted(2), "intrinsic")


@pytest.mark.parametrize("name", ["RETAIN", "TFT"])
def test_a_fine_tuned_model_sums_up_its_new_weights(name):
    model = fitted(name)
    tuned = ww.fine_tune(model, data_for(model.task)[0], epochs=1, learning_rate=0.05)
    assert not tuned.summary().to_frame().equals(model.summary().to_frame())
