import numpy as np
import pytest
from torch import nn
from toys import BUMP, assert_close, bump_model, linear, noise, planted

import whenwhy as ww
from whenwhy.evaluation.perturbation import chosen
from whenwhy.explanations.measures import Measure

DATA, BACKGROUND = planted(24, seed=1), planted(20)
TRUE = np.zeros(DATA.X.shape)
TRUE[..., BUMP] = 1
RANDOM = noise(*DATA.X.shape, seed=5)


def evaluate(maps, metrics, model=bump_model, data=DATA, **options):
    return ww.evaluate(model, data, maps, metrics=metrics, background=BACKGROUND, **options)


@pytest.mark.parametrize("name", ["deletion", "insertion", "degradation"])
def test_the_true_map_passes_and_a_random_one_fails(name):
    assert evaluate(TRUE, "deletion")[name, "baseline"].passed
    assert evaluate(RANDOM, "deletion")[name, "baseline"].passed is False


def test_deletion_of_a_linear_model_has_its_closed_form_and_no_order_is_lower():
    weights, X = noise(1, 40, seed=2), noise(6, 1, 40)
    model = ww.wrap(lambda X: (X * weights).sum(axis=(1, 2)), output="logits")
    options = {"metrics": "deletion", "fillers": "zero", "score": "logit", "target": 1}
    curves = ww.evaluate(model, X, weights * X, **options).curves["zero"]
    parts = -np.sort(-(weights * X)[:, 0])
    left = parts.sum(axis=1, keepdims=True) - np.insert(parts.cumsum(axis=1), 0, 0, axis=1)
    assert_close(curves["deletion"], left[:, ::2])
    assert_close(curves["insertion"], np.insert(parts.cumsum(axis=1), 0, 0, axis=1)[:, ::2])
    assert (curves["deletion"] <= curves["random_deletion"] + 1e-5).all()


def test_a_map_that_knows_nothing_seldom_passes():
    passes = [
        evaluate(noise(*DATA.X.shape, seed=seed), "deletion", fillers="mean", seed=seed)[
            "degradation"
        ].passed
        for seed in range(30)
    ]
    assert sum(passes) <= 3


def test_a_regressor_is_scored_in_the_direction_that_its_map_claims():
    weights, X = noise(1, 30, seed=2), noise(12, 1, 30)
    for maps in (weights * X, np.abs(weights * X)):
        found = ww.evaluate(linear(weights), X, maps, metrics="deletion", fillers="zero")
        assert found["deletion"].passed
    noise_maps = ww.evaluate(linear(weights), X, noise(12, 1, 30, seed=9), fillers="zero")
    assert not noise_maps["deletion"].passed


def test_a_filler_that_keeps_one_class_is_named_and_lowers_the_adjusted_score():
    found = evaluate(TRUE, "deletion", fillers="zero")
    assert any("wholly filled by zero for flat" in note for note in found.notes)
    score = found["degradation"]
    assert score.by_class()["bump"] > 0.5 > 0.05 > score.by_class()["flat"]
    assert score.class_adjusted < 0.05


def test_the_class_gap_of_the_worked_example():
    labels = np.repeat(["a", "b"], 5)
    uneven, even = (
        Measure(
            name="", meaning="", values=np.repeat(means, 5), labels=labels, better="higher", bar=0
        )
        for means in ([0.8, 0], [0.4, 0.4])
    )
    assert (uneven.mean, uneven.class_adjusted) == pytest.approx((0.4, 0))
    assert even.class_gap == 0 and "does not hold for b" in uneven.describe()


def test_a_filler_far_from_the_data_is_noticed():
    raw = [part.but(X=part.X + 1000) for part in (DATA, BACKGROUND)]
    model = ww.wrap(lambda X: bump_model.model(X - 1000), classes=["flat", "bump"])
    options = {"metrics": "deletion", "fillers": ["zero", "interpolate"], "background": raw[1]}
    facts = ww.evaluate(model, raw[0], TRUE, **options).facts
    assert facts["novelty (zero)"] > 100 and facts["novelty (interpolate)"] < 5


def test_perturbing_the_true_points_costs_accuracy_and_random_ones_do_not():
    true, random = (evaluate(maps, "perturbation") for maps in (TRUE, RANDOM))
    assert true.facts["intact accuracy"] == 1
    assert true["perturbation", "zero"].mean == 0.5 and true["perturbation", "zero"].passed
    assert not any(measure.passed for measure in random.measures)


def test_a_forecasters_error_is_that_of_the_explained_output():
    X, model = noise(6, 1, 20), ww.wrap(lambda X: X[:, 0, :2], output="values")
    data = ww.Dataset(X, X[:, 0, :2] + [1, 3])
    found = ww.evaluate(model, data, X, target=1, metrics="perturbation")
    assert found.facts == pytest.approx({"intact mean error": 3})


def test_the_activation_test_replaces_ever_more_of_what_the_map_does_not_protect():
    layers = nn.Conv1d(1, 1, 1, bias=False), nn.AdaptiveAvgPool1d(1), nn.Flatten()
    model = ww.wrap(nn.Sequential(*layers), output="values")
    found = ww.evaluate(model, np.ones((1, 1, 100)), noise(1, 1, 100), metrics="activation_test")
    assert_close(found.curves["activation_test (zero)"]["protected"][0], np.linspace(0, 0.9, 11))


def test_swap_and_mean_tell_shape_from_level():
    X = np.zeros((8, 1, 60))
    X[..., 20:31] = np.linspace(1, 2, 11) * np.arange(1, 9)[:, None, None]
    starts = np.zeros(X.shape)
    starts[..., 20:26] = 1  # six points, which each start six steps: 20 to 30

    def changes(read):
        found = ww.evaluate(ww.wrap(read, output="values"), X, starts, metrics="time_points")
        return [found["time_points", filler] for filler in ("swap", "mean")]

    swap, mean = changes(lambda X: X[:, 0, 30] - X[:, 0, 20])
    assert_close(swap.values, 2 * np.arange(1, 9))
    assert_close(mean.values, np.arange(1, 9))
    assert swap.passed
    assert all(m.mean < 1e-9 and not m.passed for m in changes(lambda X: X.mean(axis=(1, 2))))


def test_controls_replace_as_many_cells_as_the_map():
    ranks = np.random.default_rng(0).permutation(100).reshape(2, 50)
    orders = np.array([[ranks, np.roll(ranks, 17, axis=1)]])
    assert chosen(orders, False).sum(axis=(2, 3)).tolist() == [[10, 10]]
    own, moved = chosen(orders, True)[0]
    assert own.sum() > 10
    np.testing.assert_array_equal(moved, np.roll(own, 17, axis=1))
