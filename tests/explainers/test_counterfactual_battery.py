"""What holds for every counterfactual method in the registry."""

import tracemalloc

import numpy as np
import pytest
import torch
from toys import Counting, bump_logits, cnn, linear, noise, planted, trained_fcn

import whenwhy as ww
from whenwhy.api.registry import explainer_class

TABLE = ww.methods().query("gives == 'Counterfactuals'")
QUICK = {"wachter": {"steps": 15}, "visual_counterfactual": {"steps": 6, "radii": [0.3, 1, 3]}}

every_method = pytest.mark.parametrize("method", TABLE.index)
without_gradients = pytest.mark.parametrize("method", TABLE.index[TABLE["needs"] != "gradients"])


def explain(model, X, method, **options):
    channels = ww.Dataset(getattr(X, "X", X)).n_channels
    options.setdefault("background", planted(12, channels))
    return ww.explain(model, X, method, **QUICK.get(method, {}) | options)


def assert_honest(why, predict):
    """`found` is the model's own verdict, and nothing but `changed` differs."""
    for case, (x, edited) in enumerate(zip(why.X, why.series, strict=True)):
        assert edited.shape == x.shape and edited.dtype == x.dtype
        np.testing.assert_array_equal(edited[~why.changed[case]], x[~why.changed[case]])
        assert why.found[case] == (predict(edited[None])[0] == why.to[case])
        assert why.found[case] or not why.changed[case].any()


@every_method
@pytest.mark.parametrize("channels", [1, 3])
def test_shapes_and_text_labels(method, channels):
    model, data = trained_fcn(channels), planted(2, channels, seed=1)
    why = explain(model, data, method)
    assert why.found.all() and why.series.shape == why.changed.shape == data.X.shape
    assert why.to == why.new_prediction.tolist() == ["bump", "flat"]
    assert_honest(why, model.predict)
    assert why[1].series.shape[0] == 1
    assert "The model would predict flat" in why[1].describe()
    assert why.to_frame()["changed"].sum() == why.changed.sum()


@without_gradients
@pytest.mark.parametrize("budget", [None, 300])
def test_cases_share_the_models_calls_and_nothing_else(method, budget):
    calls, X = [], planted(8, 2, seed=1).X

    def model(X):
        calls.append(len(X))
        return bump_logits(X)

    alone = [explain(model, x[None], method, budget=budget).series[0] for x in X]
    apart = len(calls)
    np.testing.assert_array_equal(explain(model, X, method, budget=budget).series, alone)
    assert explainer_class(method).goes_alone or len(calls) - apart < apart / 4


def test_memory_does_not_grow_with_cases_times_background(monkeypatch):
    monkeypatch.setattr("whenwhy.explainers.counterfactuals.base._RANKS_SIDE_BY_SIDE", 2**15)
    background, X = noise(4000, 1, 4), noise(100, 1, 4, seed=1)
    explainer = ww.NativeGuide(lambda X: (X[:, 0, 0] > 0) * 1).fit(background)
    explainer.explain(X[:10])
    tracemalloc.start()
    why = explainer.explain(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert why.found.all() and peak < 4 * len(X) * len(background)


@every_method
def test_unequal_lengths(method):
    X = [planted(2, length=length, seed=1).X[1] for length in (60, 31)]
    why = explain(trained_fcn(), X, method)
    assert why.found.all()
    assert_honest(why, trained_fcn().predict)


@every_method
def test_locks_and_bounds_hold(method):
    data = planted(1, 3, seed=1).but(channels=["a", "b", "c"])
    limits = {"lock_channels": "a", "lock_steps": [(0, 12), (40, None)], "bounds": {"c": (-1, 2.9)}}
    why = explain(trained_fcn(3), data, method, **limits)
    assert why.found.all()
    assert not why.changed[:, 0].any()
    assert not why.changed[..., :12].any() and not why.changed[..., 40:].any()
    assert why.series[0, 2].astype(float).max() <= 2.9


@every_method
@pytest.mark.parametrize("to", [2.0, (None, -2), (1, 1.01)])
def test_a_regressor_lands_in_its_range(method, to):
    weights = noise(2, 12, seed=1)
    why = explain(linear(weights), np.zeros((1, 2, 12)), method, background=noise(30, 2, 12), to=to)
    low, high = {2.0: (1.925, 2.075), (None, -2): (-np.inf, -2)}.get(to, to)
    assert why.found.all()
    assert low <= (weights * why.series[0]).sum() + 0.5 <= high
    assert why.to == [pytest.approx((low, high))]


@every_method
def test_a_forecaster_moves_the_chosen_output(method):
    network, X = cnn(2, outputs=4), noise(1, 2, 20)
    why = explain(
        ww.wrap(network, output="values"), X, method, background=2 * noise(30, 2, 20), target=2
    )
    low, high = why.to[0]
    assert why.found.all() and not low <= why.prediction[0] <= high
    assert low <= network(torch.tensor(why.series))[0, 2] <= high


@every_method
def test_a_case_that_is_there_already_stays(method):
    why = explain(trained_fcn(), planted(2, seed=1), method, to="BUMP")
    assert why.found.all() and why.changed.any(axis=(1, 2)).tolist() == [True, False]
    assert "already predicts bump" in why[1].describe()


@every_method
def test_confidence_is_reached(method):
    model = ww.wrap(linear(np.ones((1, 4), np.float32), -2).model, output="logits")
    background = np.ones((20, 1, 4)) * np.linspace(0, 2, 20)[:, None, None]
    why = explain(model, background[:1], method, background=background, confidence=0.95)
    assert why.found.all() and 1 / (1 + np.exp(2 - why.series.sum())) >= 0.95


def test_locks_and_bounds_are_saved_with_the_explainer(tmp_path):
    data, limits = planted(1, seed=1), {"lock_steps": [(0, 23)], "bounds": (None, 2.5)}
    explainer = ww.Counterfactual(bump_logits, **limits).fit(planted(12).X)
    again = ww.read(explainer.save(tmp_path / "explainer.ww"), model=bump_logits).explain(data.X)
    np.testing.assert_array_equal(again.series, explainer.explain(data.X).series)
    assert again.options == explainer.options


@every_method
@pytest.mark.parametrize("classes", [2, 3])
def test_a_constant_model_finds_nothing(method, classes):
    model = cnn(outputs=classes)
    model[-1].weight.data.zero_()
    why = explain(model, noise(1, 1, 15), method, background=noise(9, 1, 15))
    assert not why.found.any() and not why.changed.any()
    assert "No change was found" in why.describe()


@every_method
def test_locks_that_leave_no_answer(method):
    everything = explain(trained_fcn(), planted(1, seed=1), method, lock_channels=[0])
    assert not everything.found.any() and "Every value is locked" in everything.describe()
    weights = np.float32([[0] * 6 + [1] * 6])
    options = {"background": noise(20, 1, 12), "to": (2, None), "lock_steps": (6, 12)}
    why = explain(linear(weights), np.zeros((1, 1, 12)), method, **options)
    assert not why.found.any() and not why.changed.any()


@without_gradients
@pytest.mark.parametrize("budget", [23, 60, 250])
@pytest.mark.parametrize("reads", [bump_logits, lambda X: np.zeros((len(X), 3))])
def test_the_budget_counts_every_series(method, budget, reads):
    model = Counting(reads)
    why = explain(
        model, planted(1, 2, seed=1).X, method, background=planted(300, 2).X, budget=budget
    )
    assert model.series <= budget
    assert_honest(why, lambda X: reads(X).argmax(axis=1))


@without_gradients
def test_gaps_stay_gaps_where_the_model_accepts_them(method):
    X, background = planted(1, 2, seed=1).X, planted(12, 2).X
    X[0, 1, 22] = background[1, 1, 25] = np.nan
    why = explain(lambda X: bump_logits(np.nan_to_num(X)), X, method, background=background)
    assert why.found.all() and not why.changed[0, 1, 22]
    np.testing.assert_array_equal(np.isnan(why.series), np.isnan(X))
    assert "nan" not in why.describe()
