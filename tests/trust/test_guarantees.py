import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import cross_val_score
from toys import bump_logits, bump_model, noise, planted, trained_fcn

import whenwhy as ww
from whenwhy.context import Context
from whenwhy.trust import Abstaining, Conformal
from whenwhy.trust.guarantees import cases_needed, p_values, threshold
from whenwhy.trust.track_record import TrackRecord


def blobs(n, seed, classes=3):
    y = np.random.default_rng(seed).integers(classes, size=n)
    return noise(n, 6, seed=seed).astype(float) + 1.5 * np.eye(6)[y], y


LOGISTIC = LogisticRegression().fit(*blobs(100, 0))


def test_leaving_each_score_out_in_turn_gives_exactly_the_promised_rate():
    scores = noise(40)
    for alpha in (0.025, 0.1, 0.31, 0.7):
        others = [np.delete(scores, i) for i in range(40)]
        above = [s > threshold(rest, alpha) for s, rest in zip(scores, others, strict=True)]
        rare = [p_values(s, rest) <= alpha for s, rest in zip(scores, others, strict=True)]
        assert above == rare
        assert sum(above) == int(round(alpha * 40, 9))
    assert [cases_needed(alpha) for alpha in (0.1, 0.05, 0.03, 0.001)] == [9, 19, 33, 999]


def test_sets_and_intervals_match_mapie():
    classification = pytest.importorskip("mapie.classification")
    regression = pytest.importorskip("mapie.regression")
    (X, y), (new, _) = blobs(99, 1), blobs(200, 2)
    peer = classification.SplitConformalClassifier(LOGISTIC, confidence_level=0.9)
    theirs = peer.conformalize(X, y).predict_set(new)[1][..., 0]
    assert np.array_equal(Conformal(LOGISTIC).fit(X, y).predict_set(new), theirs)
    ridge, targets = Ridge().fit(*blobs(100, 0)), y + 0.5
    peer = regression.SplitConformalRegressor(ridge, confidence_level=0.9).conformalize(X, targets)
    ours = Conformal(ridge).fit(X, targets).predict_interval(new)
    np.testing.assert_allclose(ours, peer.predict_interval(new)[1][..., 0])


def test_coverage_and_refusals_are_as_promised_over_repeated_splits():
    (new, truth), (known, _) = blobs(400, 1), blobs(50, 0)
    covered, refused = [], []
    for seed in range(2, 32):
        X, y = blobs(39, seed)
        covered.append(Conformal(LOGISTIC).fit(X, y).predict_set(new)[np.arange(400), truth])
        refused.append(Abstaining(LOGISTIC, 0.1).fit(X, background=known).decide(new)["abstains"])
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)
    assert np.mean(refused) == pytest.approx(0.1, abs=0.03)


def test_sets_grow_as_alpha_falls_and_can_cover_a_rare_class():
    (X, y), (new, truth) = blobs(900, 1, 2), blobs(2000, 2, 2)
    keep = (y == 0) | (np.arange(900) < 150)
    biased = LogisticRegression(class_weight={0: 10, 1: 1}).fit(*blobs(100, 0, 2))
    small, large, each = (
        Conformal(biased, **options).fit(X[keep], y[keep]).predict_set(new)
        for options in ({}, {"alpha": 0.02}, {"by_class": True})
    )
    assert np.all(small <= large) and large.sum() > small.sum()
    assert small[truth == 1, 1].mean() < 0.7 and each[truth == 1, 1].mean() > 0.83


@pytest.mark.parametrize("kind", ["scores", "labels"])
def test_models_without_probabilities_keep_the_promise(kind):
    ridge = RidgeClassifier().fit(*blobs(100, 0))
    model = ridge if kind == "scores" else (lambda X: ridge.predict(X))
    new, truth = blobs(1000, 2)
    sets = Conformal(model).fit(*blobs(300, 1)).predict_set(new)
    assert sets[np.arange(1000), truth].mean() > 0.86
    assert (sets.mean() < 0.7) == (kind == "scores")


def test_a_function_of_flat_series_gets_its_classes_from_y_and_keeps_them_when_saved(tmp_path):
    def model(X):
        return 2 * (X[:, 2] > 1).astype(int)

    X, y = blobs(60, 1)
    sets = Conformal(model).fit(X, y)
    again = ww.read(sets.save(tmp_path / "sets.ww"), model=model)
    assert again.classes_.tolist() == sets.classes_.tolist() == [0, 1, 2]
    assert np.array_equal(again.predict_set(X), sets.predict_set(X))


def test_a_forecaster_gets_an_interval_for_each_horizon():
    X, errors = noise(400, 1, 5), noise(400, 2, seed=1) * [1, 10]
    model = ww.wrap(lambda X: X[:, 0, :2], output="values")
    ends = Conformal(model).fit(X, X[:, 0, :2] + errors).predict_interval(X[:3])
    np.testing.assert_allclose(np.diff(ends)[..., 0], [[3.29, 32.9]] * 3, rtol=0.12)


def test_too_few_cases_is_an_error_that_names_the_number_needed():
    X, y = blobs(40, 1)
    for wrapper, n, words in [
        (Conformal(LOGISTIC), 8, "at least 9 "),
        (Conformal(LOGISTIC, alpha=0.05, by_class=True), 40, "at least 19 .* of class"),
        (Abstaining(LOGISTIC), 18, "at least 19 "),
        (Abstaining(LOGISTIC), 30, "at least 19 .* each half"),
        (Abstaining(LogisticRegression()), 40, "at least 19 .*30%"),
    ]:
        with pytest.raises(ww.WhenwhyError, match=words):
            wrapper.fit(X[:n], y[:n])
    Conformal(LOGISTIC).fit(X[:9], y[:9])


def test_cases_that_the_model_or_the_score_has_seen_never_calibrate():
    with pytest.raises(ww.WhenwhyError, match=r"not trained on, and there are 0"):
        Conformal(trained_fcn()).fit(planted())
    with pytest.raises(ww.WhenwhyError, match="not in the background"):
        Abstaining(trained_fcn()).fit(planted(seed=1), background=planted(seed=1))


@pytest.mark.parametrize("kind", ["network", "function", "labels"])
def test_it_abstains_on_outliers_and_answers_the_rest(kind):
    models = {"network": trained_fcn(), "function": bump_model, "labels": bump_model.predict}
    careful = Abstaining(models[kind]).fit(planted(100, seed=1), background=planted())
    new, strange = planted(seed=2), 4 * noise(5, 1, 48)
    assert list(careful.predict(strange)) == ["I do not know"] * 5
    answers, table = careful.predict(new), careful.decide(new)
    assert np.array_equal(answers == "I do not know", table["p_value"] <= 0.05)
    assert np.mean(answers == new.y) > 0.8


def test_it_is_an_estimator_that_trains_a_copy_and_keeps_the_labels_type():
    (X, y), inner = blobs(150, 1), LogisticRegression()
    careful = Abstaining(inner).fit(X, y)
    assert not hasattr(inner, "coef_") and not hasattr(clone(careful), "model_")
    probe = np.stack([1.5 * np.eye(6)[2], np.full(6, 30)])
    assert pickle.loads(pickle.dumps(careful)).predict(probe).tolist() == [2, "I do not know"]
    assert clone(careful).set_params(unknown=-1).fit(X, y).predict(probe).dtype.kind == "i"
    assert cross_val_score(careful, X, y, cv=2).min() > 0.55
    values = Abstaining(Ridge()).fit(X, y).predict(probe)
    assert np.isnan(values).tolist() == [False, True]


def test_at_full_coverage_the_risk_is_the_ordinary_error():
    X, y = blobs(300, 2)
    curve = Abstaining(LOGISTIC, unusualness="entropy").fit(blobs(60, 1)[0]).risk_coverage(X, y)
    assert curve["coverage"].iloc[-1] == 1
    assert curve["risk"].iloc[-1] == pytest.approx(1 - LOGISTIC.score(X, y))
    assert curve["risk"].iloc[100] < curve["risk"].iloc[-1] / 2


def test_misuse_is_refused():
    X, y = blobs(60, 1)
    table = pd.DataFrame(X, columns=[*"abcdef"])
    named = Conformal(LogisticRegression().fit(table, y)).fit(table, y)
    pairs = ww.Dataset(X.reshape(60, 2, 3), y, channels=[*"ab"])
    two = Conformal(LOGISTIC).fit(pairs)
    for call, words in [
        (lambda: named.predict_set(table[[*"fedcba"]]), "column"),
        (lambda: two.predict_set(pairs.but(channels=[*"ba"])), "in the order a, b"),
        (lambda: Conformal(LOGISTIC).predict_set(X), "not calibrated"),
        (lambda: Conformal(LOGISTIC, alpha=1).fit(X, y), "alpha="),
        (lambda: Conformal(LOGISTIC).fit(X), "labels or targets"),
        (lambda: Conformal(LOGISTIC).fit(X, y).predict_interval(X), "predict_set"),
        (lambda: Conformal(LOGISTIC).fit(X, y).predict_set(noise(2, 3, 2)), "3 channel"),
        (lambda: Abstaining(LOGISTIC, unknown=1).fit(X), "one of the classes"),
        (lambda: Abstaining(LOGISTIC, unusualness="embedding").fit(X), "torch network"),
    ]:
        with pytest.raises(ww.WhenwhyError, match=words):
            call()


def windows(recording):
    return ww.load(pd.DataFrame({"load": recording}), window=24, forecast="load")


LAST_VALUE = ww.wrap(lambda X: X[:, 0, -1], output="values")


def test_overlapping_windows_are_halved_along_time():
    recording = gaussian_filter1d(noise(2000), 4)
    careful = Abstaining(LAST_VALUE, 0.1).fit(windows(recording[:600]))
    assert careful.decide(windows(recording[600:]))["abstains"].mean() < 0.16


def test_the_audit_tests_windows_on_later_ones_and_so_finds_drift():
    parts = ["abstention", "conformal"]
    steady, growing = (
        ww.audit(LAST_VALUE, windows(x[200:]), background=windows(x[:200]), parts=parts)
        for x in (noise(900), noise(900) * np.exp(np.linspace(0, 4, 900)))
    )
    assert steady["conformal"].figures["coverage"] > 0.85 and not steady.cautions
    assert growing["conformal"].figures["coverage"] < 0.5
    assert growing["abstention"].figures["refused"] > 0.5
    assert ["drifts" in caution for caution in growing.cautions] == [True, True]


def test_a_forecast_gets_an_interval_only_from_outcomes_that_were_known_by_then():
    data = ww.load(pd.DataFrame({"load": noise(40)}), window=4, forecast="load", horizon=5)
    model = ww.wrap(lambda X: np.zeros((len(X), 5)), output="values")
    record = TrackRecord(Context.of(model, data, None), data, model.predict(data))
    low = record.intervals(data, record.forecasts)[0]
    # The ninth window's outcome is complete five steps after its forecast.
    assert np.flatnonzero(np.isfinite(low[:, 0]))[0] == 8 + 5


def test_an_untrained_forecaster_is_told_which_channel_it_forecasts():
    frame = pd.DataFrame({"other": noise(200), "load": noise(200, seed=1)})
    data = ww.load(frame, window=6, forecast="load")
    assert Conformal(ww.models.NBEATS(width=4, epochs=1)).fit(data).model_.roles_.target == 1


@pytest.mark.parametrize("kind", [Abstaining, Conformal])
def test_a_wrapper_is_saved_with_our_model_and_knows_any_other_again(kind, tmp_path):
    held, new = planted(60, seed=1), np.concatenate([planted(seed=2).X, 4 * noise(5, 1, 48)])

    def said(wrapper):
        if kind is Conformal:
            return wrapper.predict_set(new).tolist()
        return wrapper.decide(new).to_numpy().tolist()

    for model, again in [(trained_fcn(), None), (bump_model, bump_logits)]:
        wrapper = kind(model, alpha=0.2).fit(held, background=planted())
        path = wrapper.save(tmp_path / "wrapper.ww")
        assert said(ww.read(path, model=again)) == said(wrapper)
    for model, words in [(None, "as model="), (lambda X: 2 * bump_logits(X), "other answers")]:
        with pytest.raises(ww.WhenwhyError, match=words):
            ww.read(path, model=model)


def test_a_failed_fit_leaves_no_new_model_with_the_old_threshold():
    X, y = blobs(200, 1)
    sets = Conformal(LogisticRegression(), by_class=True).fit(X, y)
    before, rare = sets.predict_set(X), (y > 0) | (np.cumsum(y == 0) < 8)
    with pytest.raises(ww.WhenwhyError, match="of class"):
        sets.fit(-X[rare], y[rare])
    assert np.array_equal(sets.predict_set(X), before)


def test_a_wrapper_around_a_wrapper_is_read_with_either_model_or_none(tmp_path):
    inner = Conformal(trained_fcn(), alpha=0.2).fit(planted(40, seed=1))
    outer = Abstaining(inner, alpha=0.2).fit(planted(40, seed=2), background=planted())
    path, new = outer.save(tmp_path / "both.ww"), planted(seed=3)
    for model in (None, inner, inner.model_):
        assert ww.read(path, model=model).decide(new).equals(outer.decide(new))
    with pytest.raises(ww.WhenwhyError, match="other answers"):
        ww.read(path, model=bump_model)
