"""Native Guide, CoMTE, Wachter and RATIO on models whose answer is known."""

import numpy as np
import pytest
from toys import (
    BUMP,
    Counting,
    assert_close,
    bump_labels,
    bump_model,
    linear_classifier,
    noise,
    planted,
    trained_fcn,
)

import whenwhy as ww
from whenwhy.data.series import runs


@pytest.mark.parametrize("model", [bump_model, bump_labels, trained_fcn])
def test_native_guide_copies_one_window_of_the_nearest_unlike_neighbour(model):
    model = model(3) if model is trained_fcn else model
    background, x = planted(12, 3), planted(1, 3, seed=1).X
    why = ww.explain(model, x, "native_guide", background=background)
    gaps = np.square((background.X - x) / background.X.std(axis=(0, 2))[:, None]).sum(axis=(1, 2))
    assert why.donors == [[1 + 2 * gaps[1::2].argmin()]]
    ((start, stop),) = runs(why.changed[0].any(axis=0))
    assert (
        why.details["window"] == [(start, stop)] and BUMP.start - 4 <= start < stop <= BUMP.stop + 4
    )
    np.testing.assert_array_equal(
        why.series[0, :, start:stop], background.X[why.donors[0][0], :, start:stop]
    )


def test_native_guide_finds_the_narrowest_window_of_a_long_series_in_few_calls():
    background = np.stack([np.zeros((1, 5000)), np.ones((1, 5000))])
    model = Counting(lambda X: np.c_[np.full(len(X), 1233.5), X.sum(axis=(1, 2))])
    why = ww.explain(model, background[:1], "native_guide", background=background)
    assert why.changed.sum() == 1234 and model.series < 120


def test_native_guide_blends_just_past_the_boundary():
    background = np.float32([[[0] * 5], [[1] * 5]])
    model = ww.wrap(lambda X: X.mean(axis=(1, 2)) - 0.305, output="logits")
    why = ww.explain(model, background[:1], "native_guide", background=background, guide="blend")
    assert why.details["share"] == [0.31]
    assert_close(why.series, np.full((1, 1, 5), 0.31))


@pytest.mark.parametrize("search", ["greedy", "climb"])
def test_comte_takes_exactly_the_channel_that_is_read(search):
    background = planted(12, 6)
    why = ww.explain(
        bump_model, planted(2, 6, seed=1), "comte", background=background, search=search
    )
    assert why.details["channels"] == [[5], [5]] and not why.changed[:, :5].any()
    np.testing.assert_array_equal(why.series[:, 5], background.X[np.ravel(why.donors), 5])


def test_comte_goes_on_when_no_single_channel_helps():
    model = ww.wrap(lambda X: X[:, [1, 3]].min(axis=(1, 2)) - 0.5, output="logits")
    background = np.stack([np.zeros((5, 4)), np.ones((5, 4))])
    why = ww.explain(model, background[:1], "comte", background=background)
    assert why.details["channels"] == [[1, 3]]


@pytest.mark.parametrize("has_gradients", [True, False])
def test_wachter_changes_the_one_cheapest_cell_of_a_linear_model(has_gradients):
    weights, background = noise(2, 10, seed=2), noise(41, 2, 10) * np.float32([[1], [5]])
    model = linear_classifier(weights, -6)
    if not has_gradients:
        model = ww.wrap(lambda X: (X * weights).sum(axis=(1, 2)) - 6, output="logits")
    why = ww.explain(model, np.zeros((1, 2, 10)), "wachter", background=background)
    deviation = np.median(np.abs(background - np.median(background, axis=0)), axis=0)
    worth = np.abs(weights) * deviation
    assert np.flatnonzero(why.changed).tolist() == [worth.argmax()]
    assert 1 <= np.abs(why.series / deviation).sum() / (6 / worth.max()) <= 1.1


def test_wachter_probes_further_where_the_model_is_flat():
    model = ww.wrap(lambda X: np.sign(X[:, 0, 2] - 1.5), output="logits")
    why = ww.explain(model, np.zeros((1, 1, 5)), "wachter")
    assert why.found.all() and np.flatnonzero(why.changed).tolist() == [2]


def test_wachter_refuses_to_probe_more_values_than_it_states():
    model = ww.wrap(lambda X: X[:, 0, 0] - 1, output="logits")
    with pytest.raises(ww.WhenwhyError, match="Lock some"):
        ww.explain(model, np.zeros((1, 1, 50_001)), "wachter")


def test_wachters_smoothness_spreads_the_change():
    model, x = linear_classifier(np.float32([[1] * 5 + [1.5] + [1] * 5]), -6), np.zeros((1, 1, 11))
    spiky, smooth = (ww.explain(model, x, "wachter", smoothness=r).series for r in (0, 5))
    assert 0 < np.abs(np.diff(smooth)).max() < np.abs(np.diff(spiky)).max() / 4


def test_a_visual_counterfactual_follows_a_linear_models_weights():
    weights, background = noise(1, 16, seed=2), noise(30, 1, 16)
    options = {"background": background, "steps": 10}
    why = ww.explain(
        linear_classifier(weights, -2), np.zeros((1, 1, 16)), "visual_counterfactual", **options
    )
    lengths = np.linspace(0.05, 0.3, 6) * 4 * background.std()
    assert_close(why.details["path"][0], lengths[:, None, None] * weights / np.linalg.norm(weights))
    leads = lengths * np.linalg.norm(weights) - 2
    assert_close(why.details["reached"][0], 1 / (1 + np.exp(-leads)))
    np.testing.assert_array_equal(why.series[0], why.details["path"][0][np.argmax(leads > 0)])


def test_visual_confidence_never_falls_as_the_radius_grows():
    options = {"background": planted(), "steps": 3, "to": "bump"}
    why = ww.explain(trained_fcn(), planted(2, seed=1), "visual_counterfactual", **options)
    rises = np.diff(why.details["reached"])
    assert (rises >= 0).all() and rises.any(axis=1).all()
