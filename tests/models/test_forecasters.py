import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import whenwhy as ww
from whenwhy import models
from whenwhy.data.loading import read
from whenwhy.data.options import ReadOptions
from whenwhy.data.splitting import hold_out
from whenwhy.explanations.forecasts.attention import pattern_distance, regime_distances
from whenwhy.models.forecasting.etn_ode import Flow

NAMES = ["AMLSTM", "ETNODE", "TFT", "NBEATS"]
N, LAG = 700, 4
HOURS = pd.date_range("2024-01-01", periods=N, freq="h")
DRIVER, NOISE, JITTER = np.random.default_rng(0).normal(size=(3, N))
SEASON = 3 * np.sin(2 * np.pi * np.arange(N) / 6)

every_model = pytest.mark.parametrize("name", NAMES)


def windows(columns, window, horizon, **options):
    frame = pd.DataFrame(columns, HOURS)
    return ww.load(frame, window=window, forecast="y", horizon=horizon, **options)


def small(name, **options):
    sizes = (
        {"width": 16, "learning_rate": 0.01}
        if name == "TFT"
        else {"width": 8, "learning_rate": 0.02}
    )
    return getattr(models, name)(**sizes | {"epochs": 12} | options)


TRAIN, TEST = hold_out(windows({"noise": NOISE, "y": 50 + SEASON + JITTER / 10}, 12, 6))
LAGGED = hold_out(
    windows({"y": 2 * np.roll(DRIVER, LAG) + JITTER / 10, "driver": DRIVER, "noise": NOISE}, 8, 1)
)


@functools.cache
def seasonal(name):
    return small(name, epochs=20 if name == "ETNODE" else 12).fit(TRAIN)


@functools.cache
def lagged(name):
    return small(name, epochs=50 if name == "ETNODE" else 20).fit(LAGGED[0])


def error(forecasts, data):
    return np.abs(forecasts - data.y).mean()


@every_model
def test_it_learns_a_season_and_speaks_of_the_step_asked_about(name):
    model = seasonal(name)
    assert error(model.predict(TEST), TEST) < 0.3 * error(TEST.X[:, 1, -1:], TEST)
    assert "y, 3 hours ahead" in model.explain(TEST[0], 2).describe()
    assert ww.explain(model, TEST[0], "saliency", target=2).values.any()


@every_model
def test_a_level_never_seen_in_training_moves_the_forecast_with_it(name):
    climbing = windows({"y": np.arange(N) / 10 + SEASON}, 12, 6)[:200]
    model = clone(small(name, epochs=1)).fit(climbing.X, climbing.y)
    moved = model.predict(climbing.X[:3] + 100) - model.predict(climbing.X[:3])
    np.testing.assert_allclose(moved, 100, atol=1e-2)


@pytest.mark.parametrize("name", NAMES[:3])
def test_attention_finds_a_lagged_driver(name):
    model, test = lagged(name), LAGGED[1]
    assert error(model.predict(test), test) < 0.4 * np.abs(test.y).mean()
    summary, why = model.summary(test), model.explain(test)
    weights = summary.to_frame().set_index("variable")["median"]
    assert weights.idxmax() == "driver" and weights["driver"] > 0.45
    np.testing.assert_allclose(why.values.mean(axis=0), summary.cells, atol=1e-6)
    attention = np.array(why.details["attention"])
    np.testing.assert_allclose(attention.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(why.values.sum(axis=1), attention[:, :8], atol=1e-5)
    assert why.values.min() >= 0


def test_etn_ode_keeps_its_variables_apart():
    core, z = lagged("ETNODE").core, torch.tensor(LAGGED[1].X[:4], dtype=torch.float32)
    changed = z + torch.tensor([0, 0, 1.0])[:, None] * torch.arange(8)
    before, after = core.attend(z)[1], core.attend(changed)[1]
    assert torch.equal(before[:, :2], after[:, :2]) and not torch.equal(before[:, 2], after[:, 2])


def test_etn_ode_forecasts_between_and_beyond_its_steps():
    model, some = seasonal("ETNODE"), TEST[:60]
    found = model.predict_at(some, [1, 1.5, 2, 3.5, 9])
    np.testing.assert_allclose(found[:, [0, 2]], model.predict(some)[:, :2], rtol=1e-5)
    truth = 50 + 3 * np.sin(2 * np.pi * (some.ids + 11 + 3.5) / 6)
    assert np.abs(found[:, 3] - truth).mean() < 0.6 and np.isfinite(found).all()
    with pytest.raises(ww.WhenwhyError, match="above 0"):
        model.predict_at(some, [0])


def test_the_solver_follows_a_known_decay():
    flow = Flow(2, 1)
    for weight in flow.parameters():
        torch.nn.init.zeros_(weight)  # leaves dz/dt = -z / 2
    assert flow(torch.ones(2), 0.2).tolist() == pytest.approx([np.exp(-0.1)] * 2, abs=1e-6)


@functools.cache
def shops():
    """Sales follow an offer that is known in advance, up in one shop and down in the other."""
    offer, kind = (DRIVER > 0.5) * 1.0, np.repeat([-1.0, 1.0], N // 2)
    frame = pd.DataFrame({"id": np.repeat([*"ab"], N // 2), "time": np.tile(HOURS[: N // 2], 2)})
    frame = frame.assign(y=4 * kind * offer + JITTER / 2, offer=offer, kind=kind, noise=NOISE)
    data = read(frame, ReadOptions(window=16, forecast="y", horizon=3, known=["offer", "noise"]))
    train, test = hold_out(data)
    return small("TFT", epochs=25).fit(train), test


def test_tft_uses_static_and_future_inputs_and_its_quantiles_cover():
    model, test = shops()
    assert error(model.predict(test), test) < 0.55
    importance = model.summary().importance
    assert list(importance["static"]) == ["kind"] and importance["future"]["offer"][1] > 0.6
    low, median, high = np.moveaxis(model.predict_quantiles(test), -1, 0)
    np.testing.assert_allclose(median, model.predict(test), atol=1e-5)
    assert (low <= high).all() and 0.7 < np.mean((low < test.y) & (test.y < high)) < 0.92


def test_tft_never_looks_past_the_step_that_it_forecasts():
    model, test = shops()
    X = test.X[:5].copy()
    X[:, test.channels.index("offer, 3 steps ahead"), -1] += 1
    change = model.predict(X) - model.predict(test[:5])
    assert not change[:, :2].any() and change[:, 2].all()
    assert not np.triu(model.summary().patterns[:, -3:], 1).any()


def test_tft_points_at_the_planted_lag():
    summary = lagged("TFT").summary()
    assert summary.peaks[0] == LAG and f"peaks at lag {LAG} " in summary.describe()


def test_tft_shows_a_planted_change_of_regime():
    """For a hundred hours the target follows its driver at another lag, and a flag says so."""
    flag = (np.arange(N) >= 300) & (np.arange(N) < 400)
    y = np.where(np.roll(flag, 1), np.roll(DRIVER, 2), np.roll(DRIVER, 6))
    model = small("TFT", epochs=25).fit(
        windows({"y": y, "driver": DRIVER, "flag": 1.0 * flag}, 8, 1)
    )
    summary = model.summary()
    inside = (summary.times >= HOURS[300]) & (summary.times < HOURS[400])
    flagged = summary.distances > 0.3
    assert flagged[inside].mean() > 0.9 and flagged[~inside].mean() < 0.1
    assert "for longest from 2024-01-13" in summary.describe()


def test_evenly_spaced_peaks_are_named_as_a_season():
    summary = lagged("TFT").summary()
    spikes = np.tile([0.02, 0.02, 0.02, 0.14], (1, 5))
    assert summary.season is None
    assert (
        "repeats about every 4 steps" in replace(summary, patterns=spikes, cells=spikes).describe()
    )


def test_the_distance_of_patterns_flags_exactly_a_shifted_stretch():
    p, q = np.array([[0.5, 0.5, 0], [0, 0, 1.0]])
    assert [pattern_distance(p, p), pattern_distance(p, q), pattern_distance(q, p)] == [0, 1, 1]
    attention = np.tile(p, (100, 2, 1))
    attention[40:44] = q
    assert np.flatnonzero(regime_distances(attention, np.zeros(100)) > 0.3).tolist() == [
        *range(40, 44)
    ]


def test_n_beats_is_a_polynomial_plus_waves_and_its_map_adds_up():
    model = seasonal("NBEATS")
    why = model.explain(TEST[:9], 4)
    trend, season, polynomial = (
        np.array(why.details[k]) for k in ("trend", "season", "polynomial")
    )
    np.testing.assert_allclose(trend + season, model.predict(TEST[:9]), rtol=1e-5)
    np.testing.assert_allclose(np.diff(trend, 3), 0, atol=1e-4)
    np.testing.assert_allclose(season.mean(axis=1), 0, atol=1e-5)
    np.testing.assert_allclose(
        np.polyval(polynomial[0, ::-1], np.arange(6) / 6), trend[0], rtol=1e-5
    )
    # Linear around the window: scaling each distance from the mean scales the map's sum alike.
    mean = TRAIN.X.mean(axis=(0, 2), keepdims=True)
    change = model.predict(mean + 1.003 * (TEST.X[:9] - mean))[:, 4] - why.prediction
    np.testing.assert_allclose(change / 0.003, why.values.sum(axis=(1, 2)), atol=0.05)
    assert not why.values[:, 0].any()


def test_n_beats_finds_the_planted_season():
    data = windows({"y": SEASON + np.arange(N) / 20 + JITTER / 10}, 24, 12)
    summary = small("NBEATS", width=16, learning_rate=0.01).fit(data).summary()
    assert summary.periods[summary.amplitudes.argmax()] == 6
    assert summary.amplitudes.max() == pytest.approx(3, abs=0.3)


def test_series_saliency_keeps_the_cell_that_the_forecast_needs():
    X = np.random.default_rng(1).normal(size=(600, 1, 8))
    model = small("AMLSTM", epochs=10, series_saliency="noise").fit(X, X[:, 0, 2])
    kept = model.saliency()[0]
    assert kept[2] > 0.7 and np.delete(kept, 2).max() < 0.5
    assert np.abs(model.predict(X) - X[:, 0, 2]).mean() < 0.2
    np.testing.assert_array_equal(model.predict(X), model.predict(X))


def test_windows_that_do_not_fit_are_named():
    model, test = shops()
    with pytest.raises(ww.WhenwhyError, match="future values of offer, noise"):
        model.predict(test.X[:, :4])
    with pytest.raises(ww.WhenwhyError, match="Case 0 has 15 steps, and the model's window has 16"):
        model.predict(test.X[..., 1:])
    with pytest.raises(ww.WhenwhyError, match="NBEATS reads one channel"):
        small("NBEATS").fit(TRAIN.X, TRAIN.y)
    with pytest.raises(ww.WhenwhyError, match=r"hold 0\.5"):
        small("TFT", quantiles=(0.1, 0.9)).fit(TRAIN)


def test_windows_cut_for_another_job_are_refused():
    model, test = shops()
    with pytest.raises(ww.WhenwhyError, match=r"forecasts y, 3 steps ahead.*cut for noise"):
        ww.explain_forecasts(model, test.but(forecast="noise"))
    other = test.but(channels=[*test.channels[:-1], "kind, 3 steps ahead"])
    with pytest.raises(ww.WhenwhyError, match="future values of noise"):
        ww.report(model, other)


def test_no_linear_yardstick_is_fitted_to_the_test_windows():
    why = ww.explain_forecasts(seasonal("NBEATS"), TEST, "intrinsic", background=TEST, cases=1)
    assert "the last value" in why.accuracy.overall and "a linear model" not in why.accuracy.overall
