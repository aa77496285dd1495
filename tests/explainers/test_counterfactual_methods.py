"""The default counterfactual, and what all share, on models whose answer is known."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.tree import DecisionTreeRegressor
from torch import nn
from toys import (
    BUMP,
    Counting,
    assert_close,
    bump_labels,
    bump_model,
    linear,
    linear_classifier,
    noise,
    opaque,
    planted,
    randomised,
    trained_fcn,
)

import whenwhy as ww
from whenwhy.blackbox.nearest import References
from whenwhy.context import Context
from whenwhy.explainers.counterfactuals.goals import ClassGoal
from whenwhy.explainers.counterfactuals.limits import Limits
from whenwhy.explainers.counterfactuals.lockstep import in_lockstep
from whenwhy.explainers.counterfactuals.seams import Copier
from whenwhy.explainers.counterfactuals.shares import Shares
from whenwhy.explainers.counterfactuals.trial import Budget, Trial


def three_levels(n=30):
    X = 0.1 * noise(n, 1, 20) + np.resize([0, 1, 2], n)[:, None, None].astype(np.float32)
    return ww.Dataset(X, np.resize(["low", "middle", "high"], n))


def level_logits(X):
    return -np.square(X.mean(axis=(1, 2))[:, None] - [0, 1, 2])


level_model = ww.wrap(level_logits, classes=["low", "middle", "high"])


@pytest.mark.parametrize("model", [bump_model, bump_labels])
@pytest.mark.parametrize("channels", [1, 3, 20])
def test_the_edit_lies_inside_what_the_model_reads(model, channels):
    background = planted(12, channels)
    why = ww.explain(model, planted(4, channels, seed=1), "counterfactual", background=background)
    assert why.found.all()
    assert why.changed.sum() == why.changed[:, -1, BUMP].sum()
    # Labels cannot show that the rest of the bump helps, so only what is needed changes.
    assert model is bump_model or why.changed.sum() < 4 * 8


@pytest.mark.parametrize("has_gradients", [True, False])
def test_a_plain_difference_that_the_model_ignores_is_left_alone(has_gradients):
    background, weights = 0.5 * noise(12, 1, 96), np.zeros((1, 96), np.float32)
    background[::2, 0, 20:60] += 1
    background[::2, 0, 80:84] += 9
    weights[0, 30:40] = 1
    model = linear_classifier(weights, -5)
    model = model if has_gradients else opaque(model.model, output="logits")
    why = ww.explain(model, background[1::2], "counterfactual", background=background)
    # A fade may begin a step before the stretch that the model reads.
    assert why.found.all() and why.changed.sum() == why.changed[..., 29:41].sum()


def test_an_edit_completes_a_shape_that_the_model_reads_rather_than_stop_at_the_boundary():
    background = planted(12, length=200)
    why = ww.explain(bump_model, background[0], "counterfactual", background=background)
    assert why.changed[0, 0, BUMP].sum() >= 7 and why.new_confidence[0] > 0.9


@pytest.mark.parametrize(("phases", "donors"), [(np.zeros(6), 5), (0.6 * np.arange(6), 1)])
def test_donors_are_averaged_only_if_they_are_in_step(phases, donors):
    waves = 3 * np.sin(np.arange(60) + phases[:, None, None]) + 0.9 * noise(6, 1, 60)
    model = ww.wrap(lambda X: np.sign(np.abs(X).max(axis=(1, 2)) - 0.5), output="logits")
    why = ww.explain(model, np.zeros((1, 1, 60)), "counterfactual", background=waves)
    assert len(why.donors[0]) == donors
    assert ("the mean of" in why.describe()) == (donors > 1)


def test_two_distant_stretches_are_changed_without_what_lies_between():
    background = 0.05 * noise(6, 1, 100)
    background[::2, 0, 10:16] += 1
    background[::2, 0, 80:86] += 1

    def both(X):
        return X[:, 0, 10:16].mean(axis=1) + X[:, 0, 80:86].mean(axis=1) - 1.6

    model = ww.wrap(both, output="logits")
    explainer = ww.Counterfactual(model).fit(background)
    why = explainer.explain(background[1:2])
    assert why.found.all() and len(why.intervals()) == 2 and why.changed.sum() <= 12
    one = ww.explain(model, background[1:2], "counterfactual", background=background, stretches=1)
    assert len(one.intervals()) == 1 and one.changed.sum() > 64


def test_a_copy_from_a_distant_level_has_no_jump():
    background = np.sin(np.linspace(0, 6, 200)) + np.array([0, 1.0])[:, None, None]
    model = ww.wrap(lambda X: X[:, 0, 100] - background[0, 0, 100] - 0.5, output="logits")
    why = ww.explain(model, background[:1], "counterfactual", background=background)
    assert why.found.all() and why.changed.mean() < 0.25
    assert np.abs(np.diff(why.series)).max() <= 2.001 * np.abs(np.diff(background)).max()


def test_the_fade_matches_its_slow_twin():
    rng = np.random.default_rng(0)
    x, donors, ordinary = rng.normal(size=(2, 14)), 3 + rng.normal(size=(3, 2, 14)), np.ones((2, 1))
    masks, weights = rng.random((3, 2, 14)) < 0.8, rng.normal(size=(2, 14))
    expected = np.zeros(masks.shape)
    for row, channel, step in np.argwhere(masks):
        moves = np.abs(np.diff([x[channel], donors[row, channel]])).max(axis=0).clip(min=1)
        outside = np.flatnonzero(~masks[row, channel])
        room = min((moves[min(step, o) : max(step, o)].sum() for o in outside), default=np.inf)
        change = donors[row, channel, step] - x[channel, step]
        expected[row, channel, step] = np.clip(change, -room, room)
    copier, each = Copier(x, donors, np.ones(x.shape, dtype=bool), ordinary), np.arange(3)
    assert_close(copier.added(masks, each), expected, 1e-12)
    assert_close(copier.worth(masks, each, weights)[0].diagonal(), (expected * weights).sum((1, 2)))


def test_a_network_is_asked_about_far_fewer_series_than_the_same_one_hidden():
    model, data, background = trained_fcn(), planted(4, seed=1), planted(12)
    hidden = Counting(model.predict_proba)
    blind = ww.explain(hidden, data.X, "counterfactual", background=background.X)
    budget = hidden.series // 8
    guided = ww.explain(model, data, "counterfactual", background=background, budget=budget)
    assert guided.found.all() and not any(guided.notes)
    assert guided.changed.sum() <= 1.5 * blind.changed.sum()


def test_several_answers_differ_in_place_or_else_in_donor(tmp_path):
    data = three_levels()
    why = ww.explain(level_model, data[:3:2], "counterfactual", background=data, answers=3)
    first, second, third = why[0], *why[0].alternatives
    assert second.found.all() and third.found.all()
    assert not set(third.donors[0]) & {*first.donors[0], *second.donors[0]}
    weights, background = np.ones((1, 40), np.float32), noise(9, 1, 40) / 9 + 1
    options = {"background": background, "to": (4, None), "answers": 2}
    why = ww.explain(linear(weights), np.zeros((1, 1, 40)), "counterfactual", **options)
    other = ww.read(why.save(tmp_path / "why.ww")).alternatives[0]
    assert other.found.all() and not (other.changed & why.changed).any()
    assert why.describe().count("Or else") == 1


@pytest.mark.parametrize("model", [level_model, lambda X: level_model.predict(X)])
def test_the_class_to_reach(model):
    data = three_levels()

    def reached(cases=slice(0, 3, 2), **options):
        why = ww.explain(model, data.X[cases], "counterfactual", background=data.X, **options)
        assert why.found.all()
        return why.new_prediction.tolist()

    assert reached() == ["middle", "middle"]
    assert reached([0], to="high") == ["high"]
    assert reached(to=["high", "low"]) == ["high", "low"]
    assert reached(against="low") == ["middle", "low"]


def test_the_runner_up_gives_way_if_the_background_lacks_it():
    data = three_levels()
    explainer = ww.Counterfactual(level_model).fit(data[data.y != "middle"])
    assert explainer.explain(data[0]).new_prediction == ["high"]
    why = explainer.explain(data[0], to="middle")
    assert not why.found.any() and "No background series gets that answer" in why.describe()
    assert explainer.to is None


@pytest.mark.parametrize("method", ["counterfactual", "native_guide", "comte"])
def test_a_background_of_one_class(method):
    why = ww.explain(bump_model, planted(2, seed=1), method, background=planted()[::2])
    assert why.found.tolist() == [False, True]


def test_a_label_function_that_never_changes():
    X = noise(4, 1, 9)
    why = ww.explain(lambda X: np.full(len(X), "a"), X[:1], "counterfactual", background=X)
    assert not why.found.any() and why.to == [None]


def test_a_single_series_of_the_class_is_enough_however_far():
    background = np.concatenate([planted(1200).X[::2], planted(2).X[1:] + 40])
    assert ww.explain(bump_model, planted(1), "counterfactual", background=background).found.all()


@pytest.mark.parametrize("threshold", [0.1, 0.9])
def test_an_estimators_own_threshold_decides(threshold):
    train, X = planted(), planted(2, seed=1).X[:, 0]
    model = FixedThresholdClassifier(LogisticRegression(), threshold=threshold)
    why = ww.explain(model.fit(train.X[:, 0], train.y), X, "counterfactual", background=train)
    assert why.found.all() and model.predict(why.series[:, 0]).tolist() == ["bump", "flat"]


def test_a_regressor_that_jumps_over_the_range_is_led_to_a_series_inside_it():
    X = np.float32([[0, 0], [1, 0], [1, 0.1], [0, 5]])
    model = DecisionTreeRegressor().fit(X, [0, 10, 10, 5])
    why = ww.explain(model, X[:1], "counterfactual", background=X, to=5)
    assert why.new_prediction.tolist() == [5]


def test_time_locks_are_in_the_datas_own_times():
    times = np.datetime64("2024-05-01T00") + np.arange(48)
    data, last = planted(1, seed=1).but(times=times), str(times[BUMP.start + 1])
    options = {"background": planted(), "lock_times": (None, last)}
    why = ww.explain(bump_model, data, "counterfactual", **options)
    assert why.found.all() and why.intervals()["start"].min() >= BUMP.start + 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "hump"}, "to= 'hump' is not among"),
        ({"to": ["bump"] * 3}, "3 entries for 2 cases"),
        ({"target": "bump"}, "with to="),
        ({"lock_channels": ["pulse"]}, "Unknown channel 'pulse'"),
        ({"lock_channels": 4}, "Unknown channel 4"),
        ({"lock_steps": (9, 3)}, "start before stop"),
        ({"lock_steps": (-5, 0)}, "None leaves an end open"),
        ({"lock_steps": [1, 2, 3]}, "a pair"),
        ({"lock_times": (1, 2)}, "lock_steps="),
        ({"bounds": (1, 0)}, "bounds= must be a range"),
        ({"budget": 5}, "at least 23"),
        ({"confidence": 1}, "confidence="),
        ({"background": None}, "background="),
    ],
)
def test_bad_options_name_the_repair(options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        ww.explain(bump_model, planted(2), "counterfactual", **{"background": planted()} | options)


@pytest.mark.parametrize("to", [None, "high", (2, 1), np.nan])
def test_a_regressor_needs_a_value_or_a_range(to):
    with pytest.raises(ww.WhenwhyError, match="to="):
        ww.explain(linear(noise(1, 9)), noise(1, 1, 9), "wachter", to=to)


def test_shares_foretell_a_copy_exactly_where_each_step_counts_alone():
    layers = nn.Conv1d(2, 5, 1), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(5, 3)
    background, x = noise(3, 2, 12), noise(2, 12, seed=1)
    context = Context.of(randomised(nn.Sequential(*layers)), background, background)
    box, references = context.box, References(context.background)
    limits = Limits.of(ww.Dataset(x[None]), 0, None, None, None, None)
    trial = Trial(box, ClassGoal(1), limits, Budget(), references)
    search = Shares(box.network, references).forecast(trial, [(2,), (0, 1)])
    ((_, forecast),) = in_lockstep({0: search})
    masks = np.broadcast_to(noise(4, 1, 12, seed=2) > 0, (4, 2, 12))
    for column, donor in enumerate([background[2], background[:2].mean(axis=0)]):
        expected = trial.goal.lead(box.outputs(np.where(masks, donor, x)), box.output)
        assert_close(forecast.leads(masks, np.arange(2))[:, column], expected)
