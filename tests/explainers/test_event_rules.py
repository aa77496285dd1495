import functools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from toys import BUMP, Counting, bump_logits, bump_model, noise, planted

import whenwhy as ww
from whenwhy.explainers.rules.clusters import best_centres, cluster_counts, k_means, silhouette
from whenwhy.explainers.rules.tree_search import TreeSearch
from whenwhy.explanations.event_conditions import EventsInRange
from whenwhy.shapes.events import MEASURES, find_primitives

QUICK = {"samples": 300, "rounds": 3}
both_presets = pytest.mark.parametrize("preset", [None, "published"])


def explain(model, X, background=None, **options):
    return ww.explain(model, X, "event_rules", background=background, **QUICK | options)


@functools.cache
def bump_rules():
    names = {"channels": ["wrist", "lead II"], "units": ["g", "mV"]}
    train, test = (planted(channels=2, seed=seed).but(**names) for seed in (0, 1))
    return explain(bump_model, test, train, max_nodes=3)


def spiky(n, seed, lengths=(60,)):
    """Spikes of random height a quarter and three quarters of the way through."""
    rng = np.random.default_rng(seed)
    shares = (np.linspace(0, 1, length) for length in np.resize(lengths, n))
    return [
        sum(rng.uniform(0.5, 3) * np.exp(-(((t - at) * 20) ** 2)) for at in (0.25, 0.75))[None]
        for t in shares
    ]


def first_spike(X):
    return X[:, 0, : X.shape[-1] // 2].max(axis=1)


def test_a_planted_bump_is_found_in_its_channel_near_its_time():
    rules = bump_rules()
    (condition,) = rules.conditions.values()
    assert (rules.fidelity, rules.baseline_fidelity, rules.n_nodes, rules.depth) == (1, 0.5, 3, 1)
    assert condition.channel == 1 and rules.is_reliable
    marks = np.concatenate([condition.steps(x)[1] for x in rules.X[1::2]])
    assert np.all((marks >= BUMP.start - 2) & (marks <= BUMP.stop + 2)) and len(marks) >= 20
    assert "lead II has a " in rules.describe() and " mV" in rules.describe()


@both_presets
def test_one_rule_holds_for_each_series_and_its_figures_are_measured(preset):
    def model(X):
        return np.where(X[:, 0, :20].sum(axis=1) > 0, "up", "down")

    X = noise(80, 1, 30, seed=1)
    rules = explain(model, X, noise(60, 1, 30), preset=preset, max_nodes=7)
    meets, labels = np.array([rule.holds(X) for rule in rules.rules]), model(X)
    assert (meets.sum(axis=0) == 1).all() and 3 <= rules.n_nodes == 2 * len(meets) - 1 <= 7
    assert rules.fidelity == np.mean(rules.predict(X) == labels) < 1
    for rule, own in zip(rules.rules, meets, strict=True):
        assert rule.coverage == own.mean()
        assert not own.any() or rule.precision == np.mean(labels[own] == rule.outcome)


@pytest.mark.parametrize("has_background", [True, False])
def test_fidelity_is_never_quoted_on_fitted_series_and_a_low_one_is_called_low(has_background):
    def lottery(X):
        return (X[:, 0, 0] * 1e4).astype(int) % 2

    X = noise(60, 1, 40)
    rules = explain(lottery, X, X if has_background else None, samples=0, noise=0)
    assert np.mean(rules.predict(X) == lottery(X)) > 0.95
    assert rules.fidelity < 0.75 and not rules.is_reliable
    assert "held back" in rules.describe() and "miss too much" in rules.describe()


def test_unequal_lengths_and_three_classes():
    def model(X):
        return np.digitize(first_spike(X), [1.3, 2.2])

    lengths = (40, 60, 90)
    rules = explain(model, spiky(60, 1, lengths), spiky(60, 0, lengths))
    assert rules.fidelity > 0.9 and {rule.outcome for rule in rules.rules} == {0, 1, 2}
    assert "% of the way through" in rules.describe()


def test_many_classes_get_enough_rules():
    def model(X):
        return np.digitize(first_spike(X), np.linspace(0.5, 3, 11)[1:-1])

    rules = explain(model, spiky(60, 1), spiky(60, 0), noise=0)
    assert len({rule.outcome for rule in rules.rules}) == 10 and rules.fidelity > 0.8


def test_each_output_of_a_regressor_gets_its_own_tree():
    model = ww.wrap(
        lambda X: np.stack([first_spike(X), 1e3 + first_spike(X[..., ::-1])], 1), output="values"
    )
    X, explainer = np.array(spiky(50, 1)), ww.EventRules(model, **QUICK).fit(spiky(60, 0))
    for target, truth in enumerate([first_spike(X), 1e3 + first_spike(X[..., ::-1])]):
        rules = explainer.explain(X, target)
        assert rules.fidelity == pytest.approx(
            1 - np.mean((rules.predict(X) - truth) ** 2) / truth.var()
        )
        assert rules.fidelity > 0.9 and "of the variance" in rules.describe()


def test_a_case_shows_its_rule_its_events_and_the_models_verdict():
    rules = bump_rules()
    words = rules[1].describe()
    assert f"Rule {rules.fired[1] + 1} says bump, and the model agrees" in words
    assert f"step {rules.conditions['A'].steps(rules.X[1])[1, 0]}" in words
    flipped = ww.Rules(**rules.to_state() | {"prediction": np.roll(rules.prediction, 1)})
    assert "but the model disagrees" in flipped[1].describe()


def test_named_rules_are_saved_and_predict_without_the_model(tmp_path):
    named = bump_rules().named({"A": "ST $\\elevation$"})
    rules, data = ww.read(named.save(tmp_path / "rules.ww")), planted(channels=2, seed=2)
    assert rules.predict(data).tolist() == data.y.tolist()
    assert "ST $\\elevation$ is absent" in rules.describe()
    assert "elevation" not in bump_rules().describe()
    for shown in (rules, rules[0]):
        shown.plot().canvas.draw()
    with pytest.raises(ww.WhenwhyError, match="no condition 'Z'"):
        rules.named({"Z": "spike"})
    with pytest.raises(ww.WhenwhyError, match="channel"):
        rules.predict(planted(2))
    with pytest.raises(ww.WhenwhyError, match="in the order wrist, lead II"):
        rules.predict(data.but(channels=["lead II", "wrist"]))
    with pytest.raises(ww.WhenwhyError, match="missing"):
        rules.predict(np.full((1, 2, 48), np.nan))


def test_a_condition_does_exactly_what_it_says():
    low, high = np.full(len(MEASURES), -np.inf), np.full(len(MEASURES), np.inf)
    low[0], high[:2] = 29.5, (45.5, -1.25)
    condition, X = EventsInRange(channel=0, kind="trough", low=low, high=high), np.zeros((5, 1, 60))
    X[range(5), 0, [29, 30, 45, 46, 40]] = [-2, -2, -2, -2, -1.25]
    assert condition.words(ww.Dataset(X)) == "there is a trough below -1.25 in steps 30 to 45"
    assert condition.holds(X).tolist() == [False, True, True, False, False]
    low[3], high[1] = 1.5, np.inf
    turns = EventsInRange(channel=0, kind="peak or trough", least=2, low=low, high=high)
    assert turns.words(ww.Dataset(X)) == (
        "there are at least 2 peaks or troughs in steps 30 to 45, lasting at least 2 steps from "
        "foot to foot"
    )
    X[1, 0, 40] = -2  # two troughs, and the level stretch between them is a peak
    assert turns.counts(X).tolist() == [0, 3, 1, 0, 1]


@both_presets
def test_constant_series_and_a_model_of_one_class(preset):
    levels = np.arange(24.0)[:, None, None] * np.ones(20)
    flat = explain(
        lambda X: (X[:, 0, 0] > 11).astype(int), levels[1::2], levels[::2], preset=preset
    )
    assert flat.n_nodes == 1 and not flat.is_reliable
    single = explain(
        lambda X: np.full(len(X), "ok"), planted(12, seed=1), planted(12), preset=preset
    )
    assert single.predict(planted(2)).tolist() == ["ok", "ok"] and "one answer" in single.describe()
    single.plot(), single[0].plot()
    with pytest.raises(ww.WhenwhyError, match="background="):
        explain(bump_model, planted(1), preset=preset)


def test_blends_make_a_small_background_enough():
    def model(X):
        return (first_spike(X) > 2).astype(int)

    few = [
        x * height / first_spike(x[None])
        for x, height in zip(spiky(6, 0), [0.6, 2.9] * 3, strict=True)
    ]
    without, blended = (explain(model, spiky(200, 1), few, samples=n).fidelity for n in (0, 300))
    assert without < 0.92 < blended


def test_blends_keep_to_the_values_that_the_model_can_take():
    def model(X):
        assert X.min() >= 0 and (X[:, 1] == X[:, 1].round()).all()
        return (X[:, 0].max(axis=1) > 2.5).astype(int)

    X = np.abs(noise(40, 2, 30))
    X[:, 1] = X[:, 1].round()
    assert explain(model, X[:20], X[20:]).n_nodes > 1


def test_blends_have_the_further_inputs_of_their_parents():
    def model(X, limit):
        return (first_spike(X) > limit[:, 0]).astype(int)

    limits = {"limit": np.resize([1.7, 1.8], (40, 1))}
    train, test = (ww.Dataset(spiky(40, seed), inputs=limits) for seed in (0, 1))
    rules = explain(model, test, train)
    assert rules.fidelity > 0.9 and rules.measured.n == 40


def test_a_class_without_a_rule_is_named():
    def model(X):
        return np.array(["low", "high", "rare"])[np.digitize(first_spike(X), [1.7, 2.8])]

    assert (
        "No rule leads to rare"
        in explain(model, spiky(60, 1), spiky(60, 0), max_nodes=3).describe()
    )
    assert "No rule leads" not in bump_rules().describe()


def test_explaining_never_refits():
    counting = Counting(bump_logits)
    explainer = ww.EventRules(counting, **QUICK).fit(planted().X)
    before = counting.series
    explainer.explain(planted(12, seed=1).X)
    assert before >= 300 and counting.series - before == 12


def test_a_splits_gain_is_the_squared_error_that_it_removes():
    counts, values = np.resize(np.uint8([0, 1, 2, 2, 3]), (30, 1)), 2 + noise(30).astype(float)
    search = TreeSearch(counts, np.zeros(1), values, np.ones(30, bool), most_leaves=2)
    for least, gain in enumerate(search._errors_removed(np.arange(30))[1:], 1):
        sides = values[counts[:, 0] < least], values[counts[:, 0] >= least]
        assert gain == pytest.approx(30 * values.var() - sum(len(s) * s.var() for s in sides))


def test_the_search_repairs_a_greedy_first_split():
    a, b, lure = np.random.default_rng(0).random((3, 2000)) < [[0.5], [0.5], [0.2]]
    labels = (a & b).astype(int)
    counts = np.array([a, b, labels ^ (lure & (np.arange(2000) % 2 == 0))], np.uint8).T
    search = TreeSearch(counts, np.zeros(3), labels, np.ones(2000, bool), most_leaves=2)
    assert search.improved(search.stump).columns() == [2]
    search = TreeSearch(counts, np.zeros(3), labels, np.ones(2000, bool), most_leaves=3)
    assert sorted(search.improved(search.improved(search.stump)).columns()) == [0, 1]


def test_no_rule_describes_only_made_up_series():
    labels, everyone = np.repeat([0, 1, 2], 50), np.ones(150, bool)
    counts = np.array([labels == 1, labels == 2], np.uint8).T
    for is_real, columns in ((everyone, [0, 1]), (labels != 1, [1])):
        search = TreeSearch(counts, np.zeros(2), labels, is_real, most_leaves=8)
        assert sorted(search.improved(search.stump).columns()) == columns


def test_a_handful_of_series_is_too_few_to_rely_on():
    rules = explain(bump_model, planted(12))
    assert rules.fidelity > 0.7 and not rules.is_reliable and "too few" in rules.describe()


@pytest.mark.parametrize(("channels", "length", "most"), [(1, 4000, 500), (40, 400, 100)])
def test_long_noisy_series_get_wiggles_that_leave_a_countable_number_of_events(
    channels, length, most
):
    X = noise(24, channels, length)
    X[::2, 0, 150] += 12
    rules = explain(lambda X: (X[:, 0].max(axis=1) > 7) * 1, X[:10], X[10:], samples=0, rounds=1)
    assert len(rules.conditions["A"].events(X)[0]) < 1.1 * most * len(X)
    assert channels > 1 or rules.fidelity == 1


def test_silhouettes_match_scikit_learn_and_choose_the_true_number_of_clusters():
    points = noise(120, 2) + 12 * np.resize(np.eye(3, 2), (120, 2))
    labels, repeats = np.append(np.arange(119) % 4, 9), 3 - np.arange(120) % 3
    assert silhouette(cdist(points, points), labels, repeats) == pytest.approx(
        silhouette_score(points.repeat(repeats, axis=0), labels.repeat(repeats)), abs=1e-6
    )
    assert len(best_centres(points, 11, seed=0)) == 3


def test_weighted_k_means_matches_scikit_learn_and_drops_an_empty_cluster():
    points, weights = noise(200, 3).astype(float), 1 + np.arange(200) % 7
    theirs = KMeans(5, init=points[:5]).fit(points, sample_weight=weights)
    for start in (points[:5], np.vstack([[99, 99, 99], points[:5], [-99, 99, 99]])):
        centres, labels = k_means(points, weights, start)
        np.testing.assert_allclose(centres, theirs.cluster_centers_)
        np.testing.assert_array_equal(labels, theirs.labels_)


def test_an_explainer_repeats_its_search_once_to_estimate_fidelity():
    model = Counting(bump_logits)
    explainer = ww.EventRules(model, samples=100, rounds=1).fit(planted().X)
    first = explainer.explain(planted(2, seed=1).X)
    before = model.series
    assert explainer.explain(planted(2, seed=2).X).estimated is first.estimated is not None
    assert model.series - before == 2


def test_cluster_counts_sum_to_the_events_and_match_their_conditions():
    X = noise(8, 1, 25)
    X[2], X[5] = 1, np.arange(25)
    conditions, counts = cluster_counts(X, seed=0)
    events = sum(np.diff(found.offsets) for found in find_primitives(X[:, 0]).values())
    assert counts.sum(axis=1).tolist() == events.tolist() and events[[2, 5]].tolist() == [0, 1]
    np.testing.assert_array_equal(
        np.transpose([c.counts(X[::-1]) for c in conditions]), counts[::-1]
    )
