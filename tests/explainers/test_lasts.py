import functools

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from toys import BUMP, Counting, bump_logits, bump_model, linear, noise, planted

import whenwhy as ww
from whenwhy.blackbox.scores import NO_RIVAL
from whenwhy.data.series import fingerprints
from whenwhy.explainers.lasts.neighbourhood import draw_neighbours
from whenwhy.explainers.lasts.search import MOST_CALLS, Crossing, nearest_crossing
from whenwhy.explainers.lasts.space import Judge, Space, in_ball
from whenwhy.explainers.lasts.tree import split_impurity

QUICK = {"epochs": 40, "neighbours": 200}

every_surrogate = pytest.mark.parametrize("surrogate", ["shapelet", "sax"])


def bump_labels(X):
    return np.array(["flat", "bump"])[bump_logits(X).argmax(axis=1)]


@functools.cache
def fitted(surrogate="shapelet", channels=1):
    return ww.LASTS(bump_labels, surrogate=surrogate, **QUICK).fit(planted(channels=channels))


@functools.cache
def explained(surrogate="shapelet", channels=1):
    return fitted(surrogate, channels).explain(planted(2, channels, seed=1))


def half_space(normal, offset, budget=2300):
    """The identity decoder around the origin, and a model with a flat boundary."""
    space = Space(lambda Z: Z[:, None], np.zeros((1, len(normal))), np.zeros(len(normal)))
    return space, Judge(lambda X: (X[:, 0] @ normal > offset).astype(int), 0, NO_RIVAL, budget)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_distance_to_a_flat_boundary(seed):
    space, judge = half_space(np.array([1, -2, 2]) / 3, 0.7)
    crossing = nearest_crossing(space, judge, np.empty((0, 3)), [], np.random.default_rng(seed))
    assert 0.7 < crossing.radius < 0.7 * 1.03
    assert 2300 - judge.left <= MOST_CALLS


def test_neighbours_are_balanced_in_the_ball_and_the_fresh_ones_are_new():
    (space, judge), rng = half_space(np.array([1.0, 0]), 0.5), np.random.default_rng(0)
    crossing = nearest_crossing(space, judge, np.empty((0, 2)), [], rng)
    known, fresh, radius = draw_neighbours(crossing, judge, 500, rng)
    assert (len(known), known.is_own.sum(), len(fresh), fresh.is_own.sum()) == (500, 250, 200, 100)
    points = np.concatenate([known.X, fresh.X])[:, 0]
    assert np.linalg.norm(points - crossing.point, axis=1).max() <= crossing.radius == radius
    assert len(np.unique(points, axis=0)) == 700


# In the first, even draws would give only 400 counterexemplars. One side hardly enters the second.
@pytest.mark.parametrize(("reach", "wanted", "radius"), [(0.45, 1400, 1), (0.12, 600, 0.25)])
def test_calls_are_aimed_at_a_scarce_side_and_a_lopsided_ball_shrinks(reach, wanted, radius):
    space = half_space(np.ones(2), 0)[0]
    judge = Judge(lambda X: (np.hypot(X[:, 0, 0] - 1, X[:, 0, 1]) < reach) * 1, 0, NO_RIVAL, 2000)
    crossing = Crossing(space, np.array([1.0, 0]), space.x)
    known, fresh, used = draw_neighbours(crossing, judge, wanted, np.random.default_rng(0))
    assert (len(known), len(fresh), used) == (wanted, 200, radius)


def test_impurity_ranks_splits_as_chi_square_does():
    own_in, total_in = np.array([[1, 5, 9, 11], [14, 6, 20, 12]])
    tables = [[[k, n - k], [12 - k, 18 - n + k]] for k, n in zip(own_in, total_in, strict=True)]
    chi_square = np.array([chi2_contingency(table, correction=False).statistic for table in tables])
    unsplit = 12 * 18 / 30
    impurity = split_impurity(own_in, total_in, 12, 30)
    np.testing.assert_allclose(impurity, unsplit * (1 - chi_square / 30))


def test_the_ball_is_filled_evenly():
    radii = np.linalg.norm(in_ball(np.ones(3), 2, 8000, np.random.default_rng(0)) - 1, axis=1)
    assert np.mean(radii < 1) == pytest.approx(1 / 8, abs=0.015)


def test_the_series_own_code_gives_the_series_and_not_its_reconstruction():
    autoencoder, x = fitted().learned["autoencoder"], planted(1, seed=1).X[0]
    space = Space(autoencoder.decode, x, autoencoder.encode(x[None])[0])
    np.testing.assert_allclose(space.series(space.z[None])[0], x, atol=1e-5)
    assert np.abs(space.reconstruction()[0] - x).max() > 0.3


@pytest.mark.parametrize("code", [0.0, 1.0])
def test_a_class_that_the_decoder_misses_is_reached_through_a_real_series(code):
    space = Space(lambda Z: np.zeros((len(Z), 1, 4)), np.ones((1, 4)), np.zeros(2))
    judge = Judge(lambda X: (X.mean(axis=(1, 2)) < 0.5).astype(int), 0, NO_RIVAL, 2300)
    codes, unlike = np.full((1, 2), code), np.full((1, 1, 4), -0.5)
    crossing = nearest_crossing(space, judge, codes, unlike, np.random.default_rng(0))
    assert 0.48 < crossing.series.mean() < 0.5


@every_surrogate
@pytest.mark.parametrize("channels", [1, 4])
def test_all_three_explanations_hold_on_the_model(surrogate, channels):
    why, data = explained(surrogate, channels), planted(2, channels, seed=1)
    assert why.found.all() and why.prediction.tolist() == ["flat", "bump"]
    assert why.saliency.values.shape == data.X.shape and why.saliency.values.min() >= 0
    for case, (own, other) in enumerate([("flat", "bump"), ("bump", "flat")]):
        assert why.exemplars[case].shape == why.counterexemplars[case].shape == (50, channels, 48)
        assert set(bump_labels(why.exemplars[case])) == {own}
        assert set(bump_labels(why.counterexemplars[case])) == {other}
        channel, step = divmod(why.saliency.values[case].argmax(), 48)
        assert channel == channels - 1 and BUMP.start <= step < BUMP.stop

        factual = why.rules.factual[case]
        assert factual.outcome == own and factual.holds(data.X[[case]]).all()
        assert 1 <= len(factual) <= 4 and why.rules.counterfactual[case]
        for rule, example in zip(
            why.rules.counterfactual[case], why.rules.examples[case], strict=True
        ):
            assert rule.outcome == other == bump_labels(example[None])[0]
            assert rule.holds(example[None]).all() and not factual.holds(example[None]).any()
    assert (why.metrics()["usefulness_16"] > 0.9).all()
    assert why.fidelity.min() >= (0.95 if surrogate == "shapelet" else 0.9)


@every_surrogate
def test_rules_name_only_the_channel_with_the_planted_bump(surrogate):
    why = explained(surrogate, 4)
    assert {c.channel for rule in why.rules.factual for c in rule.conditions} == {3}
    place = why.rules.factual[1].conditions[0].place(why.X[1])
    assert surrogate == "sax" or (place.start < BUMP.stop and place.stop > BUMP.start)


def test_rules_pass_over_a_channel_that_only_accompanies_the_class():
    X = planted(channels=3).X
    X[1::2, 0, 4:16] -= 6
    why = ww.explain(bump_labels, X[:1], "lasts", background=X, **QUICK)
    assert {condition.channel for condition in why.rules.factual[0].conditions} == {2}


def test_fidelity_is_measured_on_series_that_the_tree_never_saw():
    def coin(X):
        return fingerprints(X) % 2

    options = QUICK | {"neighbours": 60}
    row = ww.explain(coin, planted(1), "lasts", background=planted(), **options).metrics().iloc[0]
    assert row["fresh"] == 200 and row["fidelity"] < 0.6 < row["neighbourhood_fidelity"]


@pytest.mark.parametrize("budget", [400, 2300])
def test_the_budget_is_kept_and_reported(budget):
    model = Counting(bump_labels)
    explainer = ww.LASTS(model, budget=budget, epochs=40, neighbours=5000).fit(planted())
    model.series = 0
    why = explainer.explain(planted(1, seed=1))
    assert budget - 10 < model.series <= why.metrics()["calls"].item() <= budget
    assert ("within the budget" in why.describe()) == (budget == 400)


def test_a_constant_model_ends_with_nothing_found(tmp_path):
    model = Counting(lambda X: np.zeros(len(X), dtype=int))
    why = ww.explain(model, noise(1, 1, 48), "lasts", background=planted(10).X, epochs=2)
    assert not why.found[0] and np.isnan(why.fidelity[0]) and model.series < 200
    assert why.counterexemplars[0].shape == (0, 1, 48) and not why.saliency.values.any()
    assert "No series of another class was found" in why.describe()
    assert ww.read(why.save(tmp_path / "why.ww")).describe() == why.describe()
    why.plot()


@pytest.mark.parametrize("background", [planted()[::2], planted()[0], np.ones((3, 1, 48))])
def test_a_background_of_one_class(background):
    why = ww.explain(bump_model, planted(2, seed=1), "lasts", background=background, **QUICK)
    assert not why.found[0]
    assert all(bump_labels(x[None]) == "flat" for x in why.counterexemplars[1])


def test_against_heads_for_that_class():
    def three(X):
        return np.select(
            [X[:, 0, :24].mean(1) > 1, X[:, 0, 24:].mean(1) > 1], ["early", "late"], "no"
        )

    X = 0.2 * noise(30, 1, 48)
    X[::3, 0, :24] += 2
    X[1::3, 0, 24:] += 2
    for rival in ("early", "late"):
        why = ww.explain(
            three, X[2:3], "lasts", background=ww.Dataset(X, three(X)), against=rival, **QUICK
        )
        assert set(three(why.counterexemplars[0])) == {rival}
        assert why.rules.counterfactual[0][0].outcome == rival


@every_surrogate
@pytest.mark.parametrize("length", [2, 15, 320])
def test_very_short_and_long_series_far_from_zero(surrogate, length):
    def model(X):
        return (X[:, 0, -length // 2 :].mean(axis=1) - X[:, 0, : length // 2].mean(axis=1) > 0) * 1

    X = 1013 + 1e-3 * noise(20, 1, length).astype(float).cumsum(axis=2)
    why = ww.explain(model, X[:1], "lasts", background=X, surrogate=surrogate, **QUICK)
    assert why.fidelity[0] > 0.85 and why.rules.factual[0].holds(X[:1]).all()
    assert why.exemplars[0].dtype == np.float64


def test_unequal_lengths():
    X = [9 * (-1) ** n + noise(1, 20 + n, seed=n) for n in range(16)]
    model = ww.wrap(lambda X: X.mean(axis=(1, 2)), output="logits")
    why = ww.explain(model, [X[0], X[9]], "lasts", background=X, **QUICK)
    assert [values.shape for values in why.saliency.values] == [(1, 20), (1, 29)]
    assert [series.shape[-1] for series in why.counterexemplars] == [20, 29] and why.found.all()


def test_an_explainer_of_bare_labels_and_its_patterns_read_back(tmp_path):
    why, data = explained("sax"), planted(2, seed=1)
    explainer = ww.read(fitted("sax").save(tmp_path / "lasts.ww"), model=bump_labels)
    for other in (explainer.explain(data), ww.read(why.save(tmp_path / "why.ww"))):
        np.testing.assert_array_equal(other.saliency.values, why.saliency.values)
        assert other.describe() == why.describe() and other.metrics().equals(why.metrics())


@every_surrogate
def test_six_panels_and_the_words(surrogate):
    why = explained(surrogate)[1]
    figure = why.plot()
    titles = [ax.get_title("left").split(":")[0] for ax in figure.axes]
    assert titles == [
        "Case 1",
        "Exemplars",
        "Counterexemplars",
        "Saliency",
        "Factual rule",
        "Counterfactual rule",
    ]
    np.testing.assert_array_equal(figure.axes[5].lines[0].get_ydata(), why.rules.examples[0][0][0])
    assert "the model says bump." in why.describe() and "says flat instead" in why.describe()
    assert why.to_frame()["kind"][:2].tolist() == ["factual", "counterfactual"]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (bump_model, {"budget": 100}, "budget= must be a whole number of at least"),
        (bump_model, {"surrogate": "saxx"}, "Did you mean 'sax'"),
        (bump_model, {"target": "bump"}, "against="),
        (bump_model, {"background": np.where(np.eye(48)[:4, None], np.nan, 0)}, "missing values"),
        (bump_model, {"budget": 12_000_000}, "each may have 44 values, not 48"),
        (linear(noise(1, 48)), {}, "explains classifiers"),
    ],
)
def test_bad_input_names_the_repair(model, options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        ww.explain(model, planted(1), "lasts", **{"background": planted(4), "epochs": 1} | options)
