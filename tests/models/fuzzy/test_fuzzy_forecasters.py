import copy
import functools
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, logit
from toys import noise
from typer.testing import CliRunner

import whenwhy as ww
from whenwhy.cli.commands import app
from whenwhy.data.splitting import hold_out
from whenwhy.models import DeepFCM, NeuroFuzzy
from whenwhy.models.fuzzy.clock import Clock
from whenwhy.models.fuzzy.cognitive_map import drive, influence
from whenwhy.models.fuzzy.neuro_fuzzy import subtractive_centres
from whenwhy.models.fuzzy.tuning import WIDEST, RuleNetwork, similarity

HOURS = np.arange(400)
PUSH = 2 * np.sin(2 * np.pi * HOURS / 24)


def plant():
    """`gas` raises `heat`, lowers `cold` and bends `bent`; `daily` follows the clock alone."""
    gas, *others = noise(5, len(HOURS)).astype(float)
    before = np.roll(gas, 1)
    moved = np.array([0.8 * before, -0.8 * before, np.abs(before), np.roll(PUSH, 1)])
    columns = dict(
        zip(["heat", "cold", "bent", "daily"], moved + 0.2 * np.array(others), strict=True)
    )
    return pd.DataFrame({"date": np.datetime64("2020-01-01T00") + HOURS, "gas": gas} | columns)


def windows(forecast, horizon=1):
    return hold_out(ww.load(plant(), window=3, forecast=forecast, horizon=horizon), 0)


TRAIN, TEST = windows("heat", 2)


@functools.cache
def fitted(kind):
    return kind(epochs=30).fit(TRAIN)


both = pytest.mark.parametrize("kind", [NeuroFuzzy, DeepFCM])


@both
def test_it_forecasts_and_its_account_adds_up(kind):
    model = fitted(kind)
    predicted = model.predict(TEST)
    assert np.std(predicted[:, 0] - TEST.y[:, 0]) < 0.4 * TEST.y.std()
    for target in (1, 0):
        why = ww.explain(model, TEST[:6], "intrinsic", target=target)
        np.testing.assert_allclose(why.prediction, predicted[:6, target])
        np.testing.assert_allclose(
            why.values.sum(axis=(1, 2)) + why.details["rest"], why.prediction
        )
    assert np.abs(why.values).sum(axis=0).argmax() == 2  # gas, at the last step


@both
def test_the_report_shows_its_summary(kind, reported):
    assert fitted(kind).summary().describe()[:30] in reported(fitted(kind), TEST[:3], TRAIN[:30])


@both
def test_it_is_trained_by_the_command(kind, tmp_path):
    plant()[:80].to_csv(tmp_path / "plant.csv", index=False)
    flags = f"--window 3 --forecast heat --epochs 1 --model {kind.__name__}".split()
    CliRunner().invoke(
        app, ["train", str(tmp_path / "plant.csv"), *flags, "-o", str(tmp_path / "model.ww")]
    )
    assert isinstance(ww.read(tmp_path / "model.ww"), kind)


@both
def test_constant_series_give_their_constant(kind):
    data = ww.Dataset(np.full((8, 1, 4), 3.0), np.full((8, 1, 1), 3.0))
    model = kind(epochs=1).fit(data)
    np.testing.assert_allclose(model.predict(data), data.y, atol=0.01)
    assert model.summary().plot().axes and np.isfinite(model.score(data))


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (NeuroFuzzy(lags=[3]), TRAIN, "needs series of 4"),
        (NeuroFuzzy(lags={"gaz": [0]}), TRAIN, "Did you mean 'gas'"),
        (NeuroFuzzy(), TRAIN.but(y=TRAIN.y[:, 0] > 0, task=None), "does regression"),
        (DeepFCM(), TRAIN.but(targets=()), "which channel"),
        (DeepFCM(forecast="cold"), TRAIN, "continue heat"),
        (DeepFCM(period=24), TRAIN.but(times=None), "when each case lies"),
        (DeepFCM(), TRAIN.but(X=TRAIN.X[..., :1], times=None), "window=2"),
    ],
)
def test_what_it_cannot_learn_from_is_refused(model, data, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        model.fit(data)


def test_three_tight_clusters_give_three_centres():
    points = np.repeat([[0, 0], [1, 0], [0.5, 1]], 20, axis=0) + 0.02 * noise(60, 2)
    assert sorted(centre // 20 for centre in subtractive_centres(points, 0.5, 50)) == [0, 1, 2]


def test_merging_shares_similar_sets_and_drops_repeated_rules():
    centres = np.array([[0.1, 0.0], [0.9, 1.0], [0.12, 0.02]])
    merged = RuleNetwork.around(centres, 0.15, 1, True).merged(0.65)
    assert merged.rules.tolist() == [[0, 2], [1, 3]]
    np.testing.assert_allclose(merged.sets[:, 0], [0.11, 0.9, 0.01, 1], atol=1e-6)


def test_tuned_sets_stay_distinct_and_in_order():
    model = fitted(NeuroFuzzy)
    assert model.lags_[0] == (0, 0)
    for scale in model.scales_ + model.outputs_:
        corners = (scale.corners - [scale.span[0], scale.span[0], 0, 0]) / np.ptp(scale.span)
        assert all(similarity(*pair) <= 0.65 for pair in combinations(corners, 2))
        room = WIDEST * (corners[1:, 0] - corners[:-1, 1]) + 1e-5
        assert (np.maximum(corners[1:, 2], corners[:-1, 3]) <= room).all()
    free = NeuroFuzzy(epochs=1, readable=False).fit(TRAIN)
    assert len(free.scales_[0].terms) == len(free.rules_) > len(model.scales_[0].terms)


def test_the_printed_rules_and_sets_give_the_forecast():
    train, test = windows("bent")
    model = NeuroFuzzy(lags={"gas": [0, 1]}, epochs=20).fit(train)
    summary, values = model.summary(), {"gas(t)": test.X[:, 0, 2], "gas(t−1)": test.X[:, 0, 1]}
    scales = {scale.name: scale for scale in summary.layers[0].variables + summary.outputs}

    def corners(phrase):
        name, term = phrase.split(" is ")
        return name, *scales[name].corners[scales[name].terms.index(term)]

    total = weight = 0
    for premise, conclusion in summary.to_frame()[["if", "then"]].to_numpy():
        _, start, stop, left, right = corners(conclusion)
        centre, strength = (start + stop) / 2, left + right
        for name, start, stop, left, right in map(corners, premise.split(" AND ")):
            x = values[name].clip(*scales[name].span)
            apart = (x - x.clip(start, stop)) / np.where(x < start, left, right)
            strength = strength * np.exp(-(apart**2) / 2)
        total, weight = total + strength * centre, weight + strength
    np.testing.assert_allclose(model.predict(test), total / weight, rtol=1e-5)
    assert model.score(test, test.y) > 0.7
    assert "Beyond the training range" in model.explain(test.X[:1] + 99).describe()


def test_the_map_finds_planted_edges_with_their_signs():
    graph = fitted(DeepFCM).summary()
    assert {edge: graph.sign(*edge) for edge in graph.edges()[:3]} == {
        (0, 1): 1,
        (0, 2): -1,
        (0, 3): 0,
    }
    assert graph.curves[0, 3][0] < -1 and graph.curves[0, 3][-1] > 1
    assert "Higher gas lowers cold" in graph.describe()


def test_influences_match_finite_differences():
    weights, active = fitted(DeepFCM).weights_, expit(noise(4, 5).astype(float))
    for source, step in enumerate(1e-6 * np.eye(5)):
        slopes = (
            drive(weights, logit(active + step)) - drive(weights, logit(active - step))
        ) / 2e-6
        own = [influence(weights, logit(active), target)[:, source] for target in range(5)]
        np.testing.assert_allclose(np.transpose(own), slopes, atol=1e-5)


def test_a_classical_map_has_fixed_weights_and_learns_from_a_whole_recording():
    model = DeepFCM(classical=True, epochs=20).fit(ww.load(plant()))
    why, graph = model.explain(TEST[:2], target=(1, 0)), model.summary()
    for local in why.details["influence"]:
        np.testing.assert_allclose(np.tanh(local), graph.weights, atol=1e-6)
    assert (0, 1) in graph.edges() and (0, 3) not in graph.edges() and graph.rhythm is None


def test_the_outside_influence_follows_the_clock_and_not_the_values():
    train, test = windows("daily")
    model = DeepFCM(epochs=30).fit(train)
    assert np.corrcoef(model.summary().rhythm[:, 4], PUSH[:24])[0, 1] > 0.3
    assert model.score(test, test.y) > max(0.95, model.score(test.X, test.y))
    pushes = [model.explain(d).details["outside"] for d in (test[:3], test[:3].but(X=-test.X[:3]))]
    np.testing.assert_allclose(*pushes)
    assert "has no times" in model.explain(test.X[:1]).describe()


def test_a_longer_forecast_is_the_short_one_fed_back_at_the_next_time():
    model, case = copy.copy(fitted(DeepFCM)), TEST[0]
    model.outputs_, model.target_shape_ = [0, 1, 2, 3, 4], (5, 2)
    both = model.predict(case)
    later = case.but(X=both[..., :1], times=case.times[0][-1:] + np.timedelta64(1, "h"))
    np.testing.assert_allclose(model.predict(later)[..., 0], both[..., 1], atol=1e-9)


def test_each_turn_changes_only_its_own_part(monkeypatch):
    seen, turn = [], DeepFCM._turn

    def watched(self, part, *rest):
        parts[type(part)] = part
        before = {kind: flat(own) for kind, own in parts.items()}
        turn(self, part, *rest)
        seen.append([k.__name__ for k, own in parts.items() if not flat(own).equal(before[k])])

    def flat(part):
        return torch.nn.utils.parameters_to_vector(part.parameters())

    parts = {}
    monkeypatch.setattr(DeepFCM, "_turn", watched)
    DeepFCM(epochs=10).fit(TRAIN[:40])
    assert seen == [["Nodes"], ["Rhythm"]] * 2


@pytest.mark.parametrize(("unit", "period"), [("h", 24), ("D", 7), ("M", 12)])
def test_dates_suggest_a_period(unit, period):
    times = (np.datetime64("2020-01", unit) + np.arange(60)).astype("M8[s]")
    clock = Clock.of(ww.Dataset(np.zeros(60), times=times), None)
    assert clock.phases(times).tolist() == [step % period for step in range(60)]
