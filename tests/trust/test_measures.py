import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn
from toys import assert_close, bump_model, cnn, linear, noise, planted, randomised, trained_fcn

import whenwhy as ww
from whenwhy.models import MLP
from whenwhy.trust import LeaveOut, feature_sensitivity, leave_out, uncertainty, unusualness
from whenwhy.trust.corruptions import CORRUPTIONS

X = noise(30, 2, 6)
ECHO = ww.wrap(lambda X: X[:, 0], output="probabilities")


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_starts_from_nothing_and_grows(name):
    series, moments = noise(20, 2, 100).cumsum(axis=-1), (np.zeros((2, 1)), np.ones((2, 1)))
    corruption = CORRUPTIONS[name]
    harm = [
        np.abs(corruption.apply(series, level, moments, np.random.default_rng(0)) - series).mean()
        for level in (0, *corruption.severities)
    ]
    assert harm[0] == 0 and np.all(np.diff(harm) > 0)
    single = corruption.apply(series[..., :1], 0.5, moments, np.random.default_rng(0))
    assert single.shape == (20, 2, 1) and np.isfinite(single).all()


def test_a_threshold_at_the_median_gives_one_bit_and_an_ignored_channel_none():
    median = np.median(X[:, 1])
    model = ww.wrap(lambda X: (X[:, 1, 2] > median).astype(int), classes=[0, 1])
    assert_close(feature_sensitivity(model, X, background=X), [0, 1])
    expected = np.zeros((2, 6))
    expected[1, 2] = 1
    assert_close(feature_sensitivity(model, X[:3], background=X, per_step=True), expected)


def test_a_regressors_sensitivity_is_its_weight_times_the_channels_spread():
    weights = np.array([[0.0] * 6, [0.5] * 6], dtype=np.float32)
    spread = np.quantile(X[:, 1], np.arange(0.05, 1, 0.1)).std()
    assert_close(feature_sensitivity(linear(weights), X, background=X), [0, 3 * spread])


def test_scores_of_the_prediction_vector_have_their_closed_forms():
    known = np.array([[0.9, 0.05, 0.05], [0.7, 0.15, 0.15], [0.1, 0.8, 0.1]])[:, None]
    seen = np.array([[0.8, 0.1, 0.1], [1 / 3] * 3])[:, None]

    def score(name, model=ECHO):
        return unusualness(model, seen, background=known, score=name)

    assert_close(score("kl"), [0, np.mean(np.log(1 / 3 / np.array([0.8, 0.1, 0.1])))])
    assert_close(score("entropy")[1], np.log(3))
    assert_close(score("max_probability"), [0.2, 2 / 3])
    assert_close(score("prediction")[0], np.linalg.norm([0.1, 0.05, 0.05]))
    assert_close(score("energy", ww.wrap(ECHO, output="logits"))[1], -np.log(3) - 1 / 3)


@pytest.mark.parametrize("score", ["embedding", "mahalanobis", "series"])
def test_distances_set_outliers_apart(score):
    series = np.concatenate([planted(10, seed=1).X, 3 * noise(5, 1, 48)])
    found = unusualness(trained_fcn(), series, background=planted(), score=score)
    assert found[10:].min() > found[:10].max()


def test_a_wide_embedding_keeps_its_distances():
    wide, series = linear(noise(1, 3000)), noise(4, 1, 3000)
    exact = np.linalg.norm(series[1:] - series[0], axis=(1, 2))
    assert_close(unusualness(wide, series[1:], background=series[:1]), exact, 0.15)


def constant(*probabilities, classes=None):
    return ww.wrap(lambda X: np.tile(probabilities, (len(X), 1)), classes=classes)


def test_members_disagree_only_where_they_differ():
    same = uncertainty([constant(0.5, 0.5)] * 2, X)
    assert np.all(same.epistemic == 0) and np.allclose(same.total, np.log(2))
    opposed = uncertainty([constant(1.0, 0.0), constant(0.0, 1.0)], X)
    assert np.all(opposed.aleatoric == 0) and np.allclose(opposed.epistemic, np.log(2))
    reordered = [
        constant(0.7, 0.2, 0.1, classes=[*"abc"]),
        constant(0.2, 0.1, 0.7, classes=[*"bca"]),
    ]
    assert np.allclose(uncertainty(reordered, X).epistemic, 0)
    regressors = [linear(noise(2, 6), bias) for bias in (0.0, 4.0)]
    assert_close(uncertainty(regressors, X).epistemic, np.full(30, 4))


def test_dropout_gives_its_known_variance_with_batch_norm_and_the_model_left_alone():
    module = randomised(
        nn.Sequential(nn.BatchNorm1d(2), nn.Flatten(), nn.Dropout(), nn.Linear(12, 1))
    )
    state = torch.get_rng_state()
    found = uncertainty(ww.wrap(module, output="values"), X[:3], passes=1000)
    terms = module[:2](torch.tensor(X[:3])) * module[3].weight
    assert_close(found.epistemic, terms.square().sum(dim=1), 0.15)
    assert not module[2].training and torch.equal(state, torch.get_rng_state())
    assert np.array_equal(*(uncertainty(cnn(2), X, passes=3).total for _ in range(2)))


@pytest.mark.parametrize("model", [linear(noise(1, 48)), bump_model, [bump_model]])
def test_no_dropout_and_no_ensemble_is_an_error_and_not_certainty(model):
    with pytest.raises(ww.WhenwhyError, match="ensemble"):
        uncertainty(model, planted(2).X)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), MLP(width=8, epochs=10, learning_rate=0.01)]
)
def test_a_channel_left_out_has_no_effect_at_all(model):
    data = planted(channels=2).but(channels=["spare", "main"])
    defended = LeaveOut(model, "spare").fit(data)
    tampered = data.X + np.array([[1e6], [0]], dtype=np.float32)
    assert np.array_equal(defended.predict_proba(tampered), defended.predict_proba(data))
    assert np.array_equal(ww.wrap(defended).predict(tampered), data.y)
    assert defended.score(data) == 1


def test_a_defended_network_is_saved_and_explained(tmp_path):
    data = planted(channels=2)
    defended = LeaveOut(MLP(width=8, epochs=2), [0]).fit(data)
    again = ww.read(defended.save(tmp_path / "model.ww"))
    slopes = ww.explain(again, data[:2], "saliency").values
    assert np.all(slopes[:, 0] == 0) and slopes[:, 1].any()
    assert np.array_equal(again.predict_proba(data), defended.predict_proba(data))


def test_the_trade_off_shows_what_leaving_out_costs_and_buys():
    train, test = planted(channels=2), planted(10, channels=2, seed=1)
    _, table = leave_out(LogisticRegression(), train, test)
    assert table["left_out"].tolist() == ["", "channel 1"]
    assert table["accuracy"][0] == 1 > table["accuracy"][1]
    assert table["redrawn"][0] < 1 == table["redrawn"][1]
    _, table = leave_out(MLP(width=8, epochs=5), train, test, channels=[0], radius=3)
    assert table["pgd"][0] < 0.5 and table["pgd"][1] == 1 and np.isinf(table["robustness_score"][1])
    for channels, words in [([0, 1], "at least one"), (["x"], "Unknown channel"), ([2], "Unknown")]:
        with pytest.raises(ww.WhenwhyError, match=words):
            leave_out(LogisticRegression(), train, test, channels=channels)


def test_a_defence_is_trained_again_on_other_channels_and_survives_a_failure():
    defended = LeaveOut(LogisticRegression(), [0]).fit(planted(channels=2))
    wider = planted(channels=3)
    before = defended.fit(wider).predict_proba(wider)
    with pytest.raises(ww.WhenwhyError, match="labels"):
        defended.fit(planted(channels=2).X)
    assert np.array_equal(defended.predict_proba(wider), before)
