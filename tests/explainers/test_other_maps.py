"""Feature occlusion, running predictions, learned masks, spectra and temporal rescaling."""

import io

import numpy as np
import pytest
import torch
from toys import Lambda, assert_close, cnn, linear, noise, opaque

import whenwhy as ww
from whenwhy.blackbox.fillers import Source
from whenwhy.explainers.attribution.autoregression import Autoregression
from whenwhy.explainers.attribution.over_time import _given_one_channel

X, WEIGHTS = noise(2, 2, 12), noise(2, 12, seed=1)


def latest(X):
    """A monitor for any length, whose logits follow channel 0's last two values."""
    lead = X[:, 0, -2:].sum(axis=1)
    return np.stack([0 * lead, lead], axis=1)


def test_feature_occlusion_is_the_weight_times_the_expected_distance_to_a_draw():
    background = np.resize([-1.0, 3.0], (4, 2, 12))
    why = ww.explain(
        linear(WEIGHTS),
        X[:1],
        "feature_occlusion",
        background=background,
        baseline="marginal",
        draws=400,
    )
    assert_close(why.values, np.abs(WEIGHTS) * (np.abs(X[:1] + 1) + np.abs(X[:1] - 3)) / 2, 0.1)


def test_feature_occlusion_is_the_same_on_the_fast_path():
    X = noise(1, 2, 60)
    fast, plain = (ww.explain(m, X, "feature_occlusion", draws=2) for m in (cnn(2), opaque(cnn(2))))
    assert_close(fast.values, plain.values, 1e-3)


def test_online_occlusion_scores_each_cell_when_it_arrives():
    why = ww.explain(latest, X, "feature_occlusion", online=True, baseline=0)
    assert_close(why.values[:, 0, 1:], np.abs(X[:, 0, 1:]))
    assert not why.values[:, 1].any() and not why.values[..., 0].any()


def test_ffc_is_zero_for_what_was_foreseen_and_positive_for_a_surprise():
    def foresight(past):
        step = past.shape[1]
        return X[0, :, step] + (step == 7), np.zeros((2, 2))

    why = ww.explain(latest, X[:1], "ffc", generator=foresight)
    assert np.argwhere(why.values[0] > 1e-12).tolist() == [[0, 7]]
    p, q = torch.tensor(latest(X[:1, :, :8]) + np.diag([0, 1])).softmax(1)
    assert why.values[0, 0, 7] == pytest.approx(float((p * (p / q).log()).sum()), rel=1e-4)


@pytest.mark.parametrize("method", ["ffc", "importance_in_time"])
@pytest.mark.parametrize("model", [latest, linear(WEIGHTS)])
def test_later_steps_never_affect_earlier_scores(method, model):
    changed = X[:1].copy()
    changed[..., 8:] += 1
    options = {"background": noise(20, 2, 12, seed=3), "baseline": 0}
    first, second = (ww.explain(model, x, method, **options).values for x in (X[:1], changed))
    assert_close(second[..., :8], first[..., :8])
    assert not np.allclose(second[..., 8:], first[..., 8:])


def test_fit_credits_the_whole_shift_to_the_channel_that_is_read():
    why = ww.explain(latest, X, "importance_in_time", background=noise(20, 2, 12, seed=3))
    p = torch.tensor(np.array([latest(X[..., : t + 1]) for t in range(12)])).softmax(2)
    shifts = (p[1:] * (p[1:] / p[:-1]).log()).sum(2).T
    assert_close(why.values[:, 0, 1:], shifts)
    assert np.all(why.values[:, 1, 1:] < shifts.numpy())


def test_the_autoregression_recovers_a_planted_process():
    x = noise(2, 5000) * [[1], [0.1]]
    x[1, 1:] += 0.8 * x[0, :-1]
    later = np.array([[100.0, 102, 0], [100, 100, 0]])
    (_, mean), (covariance,) = Autoregression.of(Source([x + 100])).forecasts(later)
    assert mean == pytest.approx([100, 101.6], abs=0.3)
    np.testing.assert_allclose(covariance, [[1, 0], [0, 0.01]], atol=0.05)


def test_draws_given_one_channel_follow_the_conditional_gaussian():
    covariance = np.array([[4.0, 1.2], [1.2, 1]])
    guesses = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (1, 20_000))
    guesses, X = guesses[..., None].repeat(2, axis=3), np.full((1, 2, 2), 2.0)
    other = _given_one_channel(guesses, covariance[None, None], X, 0)[0, :, 1, 1]
    assert (other.mean(), other.var()) == pytest.approx((0.6, 0.64), abs=0.03)


BLOCK = np.zeros((3, 40), dtype=bool)
BLOCK[1, 10:22] = True
SQUARES = ww.wrap(Lambda(lambda m, x: x[:, 1, 10:22].square().sum(dim=1)), output="values")


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("dynamask", {"area": 0.1}),
        ("dynamask", {"area": 0.1, "delete": True}),
        ("extremal_mask", {}),
        ("extremal_mask", {"delete": True}),
        ("series_saliency", {}),
    ],
)
def test_a_mask_settles_on_the_block_that_the_model_reads(method, options):
    x = 1000 * (1 + 0.1 * noise(1, 3, 40))
    mask = ww.explain(SQUARES, x, method, baseline=0, **options).values[0]
    assert mask[BLOCK].mean() > 0.6 and mask[~BLOCK].mean() < 0.05
    assert mask.min() >= 0 and mask.max() <= 1


def test_dynamask_picks_the_smallest_area_that_suffices():
    why = ww.explain(SQUARES, np.ones((1, 3, 40)), "dynamask", baseline=0, area=[0.3, 0.02, 0.1])
    assert why.details["area"].tolist() == [0.1]
    assert why.values.mean() == pytest.approx(0.1, abs=0.01)


def test_dynamask_with_a_blur_keeps_the_sharp_part_that_matters():
    x = np.resize([1.0, -1.0], (1, 3, 40))
    zigzag = linear((x[0] * BLOCK).astype(np.float32))
    mask = ww.explain(zigzag, x, "dynamask", blur=True, area=0.1).values[0]
    assert mask[BLOCK].min() > 0.6 > mask[~BLOCK].max()


def test_series_saliency_finds_a_forecasters_one_lag():
    forecaster = ww.wrap(Lambda(lambda m, x: x[:, 1, [-5, -1]]), output="values")
    mask = ww.explain(forecaster, 3 + X, "series_saliency", target=0, baseline=0).values
    assert mask[0].argmax() == np.ravel_multi_index((1, 7), (2, 12))


@pytest.mark.parametrize("length", [30, 31])
@pytest.mark.parametrize("window", [None, 8])
@pytest.mark.parametrize("base", ["integrated_gradients", "lrp", "deeplift", "gradient_input"])
def test_a_spectrum_keeps_the_total_relevance(base, window, length):
    X = noise(2, 2, length)
    why = ww.explain(cnn(2), X, "frequency", base=base, window=window)
    assert why.values.shape[-1] == length // 2 + 1
    assert_close(why.by_channel(absolute=False), ww.explain(cnn(2), X, base).values.sum(axis=2))


@pytest.mark.parametrize("base", ["lrp", "occlusion"])
def test_a_model_tuned_to_one_frequency_puts_everything_there(base, tmp_path):
    wave = np.sin(2 * np.pi * 5 * np.arange(40) / 40).astype(np.float32)
    times = np.datetime64("2024-01-01T00:00:00.000") + np.arange(40) * np.timedelta64(10, "ms")
    data = ww.Dataset([noise(1, 40) + wave], times=times)
    why = ww.explain(linear(wave[None]), data, "frequency", base=base, baseline=0)
    assert_close(why.values[0, 0], np.eye(21)[5] * np.sum(wave * data.X))
    assert "strongest at 12.5 Hz" in ww.read(why.save(tmp_path / "spectrum.ww")).describe()
    assert why.to_frame().set_index("frequency")["relevance"].idxmax() == 12.5
    why.plot().savefig(io.BytesIO())


def test_windows_say_when_a_frequency_mattered():
    steps = np.arange(120)
    burst = (np.sin(np.pi * steps / 2) * (np.abs(steps - 90) < 10)).astype(np.float32)
    why = ww.explain(
        linear(burst[None]), np.sin(np.pi * steps / 2), "frequency", window=20, baseline=0
    )
    window, frequency = np.unravel_index(why.values[0, 0].argmax(), why.values.shape[2:])
    assert why.details["windows"][0, window].tolist() == [80, 100] and frequency == 30
    assert "most of all in steps 80 to 99" in why.describe()
    assert len(why.to_frame()) == why.values.size
    why.plot().savefig(io.BytesIO())


def test_a_steady_hum_is_placed_in_its_channel_and_at_no_particular_time():
    hum = np.outer([0, 1], np.sin(np.pi * np.arange(120) / 2)).astype(np.float32)
    data = ww.Dataset(
        [hum], channels=["quiet", "motor"], times=2.0 * np.arange(120), time_unit="ms"
    )
    why = ww.explain(linear(hum), data, "frequency", window=20, baseline=0)
    assert_close(why.per_step()[1].sum(axis=1), np.full(11, 0.5), 0.05)
    assert "Hz" in why.describe() and "of it), mostly in motor. " in why.describe()
    assert why.frequencies()[30] == pytest.approx(125)


def test_temporal_rescalings_factors_on_a_linear_model():
    why = ww.explain(linear(WEIGHTS), X, "temporal_rescaling", baseline=0)
    sizes = np.abs(X * WEIGHTS)
    assert_close(why.details["time_factor"], sizes.sum(axis=1))
    is_high = sizes.sum(axis=1) > np.quantile(sizes.sum(axis=1), 0.55, axis=1, keepdims=True)
    assert_close(why.details["channel_factor"], sizes * is_high[:, None])
    step = sizes[0].sum(axis=0).argmax()
    assert why.values[0, sizes[0, :, step].argmax(), step] == 1


def test_a_pooled_networks_first_steps_do_not_count_for_everything():
    mean_of_positives = Lambda(lambda m, x: x.relu().mean(dim=2).sum(dim=1))
    model = ww.wrap(mean_of_positives, output="values")
    why = ww.explain(model, np.ones((1, 1, 12)), "importance_in_time", baseline=0)
    assert_close(why.values[0, 0, 1:], np.full(11, 1 / 12))


@pytest.mark.parametrize(
    ("method", "options"), [("series_saliency", {}), ("dynamask", {"delete": True})]
)
def test_a_deleting_mask_finds_the_evidence_for_the_class_not_against_it(method, options):
    def lead(_, x):
        return x[:, 0, :6].sum(dim=1) - 3 * x[:, 0, 20:24].sum(dim=1)

    model, X = ww.wrap(Lambda(lead), output="logits"), np.ones((1, 1, 40), np.float32)
    mask = ww.explain(model, X, method, target=1, baseline=0, **options).values[0, 0]
    assert mask[:6].mean() > 0.5 > mask[20:24].mean()
