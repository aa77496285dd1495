"""The ways in which other explainers give a wrong map without a word."""

import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn
from toys import (
    BUMP,
    Counting,
    Lambda,
    assert_close,
    bump_logits,
    bump_model,
    cnn,
    linear,
    lstm,
    noise,
    opaque,
    planted,
    randomised,
    trained_fcn,
)

import whenwhy as ww


def finds_the_bump(why, case=1):
    channel, step = np.unravel_index(why.values[case].argmax(), why.values[case].shape)
    return channel == len(why.values[case]) - 1 and BUMP.start <= step < BUMP.stop


def test_a_channels_last_model_is_transposed_never_reshaped():
    model, X = lstm(channels=3), noise(2, 3, 10)
    transposing = Lambda(lambda m, x: m.inner(x.transpose(1, 2)), inner=model)
    why = ww.explain(ww.wrap(model, layout="channels_last"), X)
    assert_close(why.values, ww.explain(transposing, X).values)
    with pytest.raises(ww.WhenwhyError, match='layout="channels_last"'):
        ww.explain(model, X)


def test_a_flat_array_is_refused_for_a_model_of_several_channels():
    with pytest.raises(ww.WhenwhyError, match="a 2-D X has one channel"):
        ww.explain(cnn(channels=3), noise(3, 20))


def test_a_function_gets_batches_laid_out_as_x_was():
    data = planted(4)
    why = ww.explain(lambda X: bump_logits(X[:, None]), data.X[:, 0], background=planted())
    assert finds_the_bump(why)


@pytest.mark.parametrize("squash", [nn.Identity(), nn.Sigmoid()])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize("method", ["integrated_gradients", "occlusion", "cam"])
def test_one_output_means_two_mirrored_classes(squash, shape, method):
    model = Lambda(
        lambda m, x: m.squash(m.net(x)).reshape(shape), net=cnn(outputs=1), squash=squash
    )
    data = ww.Dataset(noise(2, 1, 20), [0, 1])
    options = {} if method == "cam" else {"baseline": 0}
    zero, one = (ww.explain(model, data, method, target=t, **options) for t in (0, 1))
    assert_close(zero.values, -one.values)
    logit = cnn(outputs=1)(torch.tensor(data.X))[:, 0]
    assert one.prediction.tolist() == (logit > 0).int().tolist()
    assert_close(one.confidence, torch.sigmoid(logit.abs()))


def test_one_bare_number_could_be_a_logit_or_a_value():
    with pytest.raises(ww.WhenwhyError, match="output="):
        ww.explain(lambda X: X.sum(axis=(1, 2)), noise(2, 1, 20))
    data = ww.Dataset(noise(2, 1, 20), [0.5, 1.7])
    assert ww.explain(lambda X: X.sum(axis=(1, 2)), data).score == "value"


@pytest.mark.parametrize("squash", [nn.Softmax(dim=1), nn.LogSoftmax(dim=1)])
@pytest.mark.parametrize("score", ["probability", "margin"])
def test_a_final_softmax_is_not_applied_twice(squash, score):
    X = noise(2, 1, 20)
    squashed, plain = (ww.explain(m, X, score=score) for m in (nn.Sequential(cnn(), squash), cnn()))
    assert_close(squashed.values, plain.values)
    assert_close(squashed.confidence, cnn()(torch.tensor(X)).softmax(1).amax(1))


def test_windows_grow_until_hard_outputs_move():
    def hard(X):
        return np.eye(2)[(X[:, 0, BUMP].max(axis=1) > 1.5).astype(int)]

    why = ww.explain(hard, planted(2), background=planted().X)
    assert finds_the_bump(why)
    assert why.details["window"][1] == 10 and why.confidence is None


@pytest.mark.parametrize("labels", [("flat", "bump"), (1, 2), (-1.0, 1.0), (False, True)])
def test_a_function_that_returns_only_labels(labels):
    data = ww.Dataset(planted(4).X, np.resize(labels, 4))
    why = ww.explain(lambda X: np.array(labels)[bump_logits(X).argmax(axis=1)], data)
    assert why.prediction.tolist() == data.y.tolist()
    assert finds_the_bump(why)


def test_labels_that_a_function_names_only_later_are_learned():
    why = ww.explain(lambda X: np.where(bump_logits(X)[:, 1] > 0, "yes", "no"), planted(2).X)
    assert why.prediction.tolist() == ["no", "yes"]
    assert finds_the_bump(why)


def test_several_outputs_need_a_target():
    X = noise(1, 2, 12)
    with pytest.raises(ww.WhenwhyError, match=r"shape \(2, 12\).*target="):
        ww.explain(lambda X: 2 * X, X)
    with pytest.raises(ww.WhenwhyError, match=r"shape \(12,\).*target="):
        ww.explain(lambda X: X.sum(axis=1), X)
    why = ww.explain(lambda X: 2 * X, X, "occlusion", target=(1, 7), window=1, baseline=0)
    assert_close(why.values[0, 0], 2 * X[0, 1] * (np.arange(12) == 7))


@pytest.mark.parametrize(
    ("labels", "target", "position"),
    [((1, 2), 1, 0), ((-1, 1), "1.0", 1), (("Run", "Walking"), "walking", 1)],
)
def test_the_target_is_a_label_of_the_model(labels, target, position):
    X = planted().X
    model = LogisticRegression().fit(X[:, 0], np.resize(labels, len(X)))
    only_one_class = X[1::2][:2]
    why = ww.explain(model, only_one_class, "occlusion", target=target, window=1, baseline=0)
    assert why.target.tolist() == [labels[position]] * 2
    assert_close(why.values, (2 * position - 1) * model.coef_ * only_one_class)
    with pytest.raises(ww.WhenwhyError, match="'7' is not among the model's classes"):
        ww.explain(model, X, target=7)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(20, random_state=0),
        make_pipeline(StandardScaler(), LogisticRegression()),
        SVC(),
    ],
)
def test_scikit_learn_models_say_which_channel_matters(model):
    train = planted(channels=3)
    model.fit(train.X.reshape(len(train), -1), train.y)
    why = ww.explain(model, planted(2, 3, seed=1), background=train)
    assert finds_the_bump(why)
    assert why[1].by_channel().iloc[0].idxmax() == "channel 2"


def test_the_prediction_is_the_estimators_own():
    X, y = noise(60, 8), np.resize([0, 1, 2], 60)
    cautious = FixedThresholdClassifier(LogisticRegression(), threshold=0.2).fit(X, y == 0)
    for model in (cautious, SVC(decision_function_shape="ovo").fit(X, y)):
        assert ww.explain(model, X).prediction.tolist() == model.predict(X).tolist()


def test_a_regressor_between_0_and_1_is_not_taken_for_a_classifier():
    X = noise(20, 8)
    model = Ridge().fit(X, np.linspace(0.4, 0.6, 20))
    assert_close(ww.explain(model, X).prediction, model.predict(X))


def test_an_untrained_model_is_refused():
    for model in (LogisticRegression(), ww.models.FCN()):
        with pytest.raises(ww.WhenwhyError, match=r"\.fit\(X, y\)"):
            ww.explain(model, noise(2, 8))


def test_a_model_that_answers_at_random_is_refused():
    with pytest.raises(ww.WhenwhyError, match="two different answers"):
        ww.explain(opaque(cnn().train()), noise(2, 1, 20))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_an_lstm_on_a_gpu_has_gradients_in_evaluation_mode():
    X = noise(2, 1, 10)
    on_cpu, on_gpu = (ww.wrap(lstm(), layout="channels_last", device=d) for d in ("cpu", "cuda"))
    assert_close(ww.explain(on_gpu, X).values, ww.explain(on_cpu, X).values, 1e-2)


def test_a_failure_half_way_leaves_nothing_on_the_model():
    def fragile(m, x):
        if torch.is_grad_enabled():
            raise KeyboardInterrupt
        return m.net(x) + 0 * x.sum().item()

    model = Lambda(fragile, net=cnn()).train()
    with pytest.raises(KeyboardInterrupt):
        ww.explain(model, noise(2, 1, 20), "grad_cam", layer="net.2")
    assert all(part.training and not part._forward_hooks for part in model.modules())
    assert torch.backends.cudnn.enabled


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_network_with_weight_norm_can_be_copied():
    model = cnn()
    nn.utils.weight_norm(model[0])
    assert_close(
        ww.explain(model, noise(1, 1, 20)).values, ww.explain(cnn(), noise(1, 1, 20)).values
    )


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("model", [cnn(), cnn().double()])
@pytest.mark.parametrize("dtype", [np.float64, np.int16])
def test_any_type_order_and_grad_mode(mode, model, dtype):
    X = np.round(3 * noise(2, 1, 40))
    expected = ww.explain(cnn(), X[..., ::-2].copy()).values
    with mode():
        why = ww.explain(model, X.astype(dtype)[..., ::-2])
    assert_close(why.values, expected)


@pytest.mark.parametrize("kind", ["function", "network"])
def test_a_model_that_writes_to_its_input_harms_nothing(kind):
    def centring(X):
        X -= 1
        return X.sum(axis=(1, 2))

    model = centring if kind == "function" else Lambda(lambda m, x: centring(x))
    X = noise(1, 1, 6)
    why = ww.explain(ww.wrap(model, output="values"), X, "occlusion", window=1, baseline=0)
    assert_close(why.values, noise(1, 1, 6))
    np.testing.assert_array_equal(X, noise(1, 1, 6))


def test_raw_data_far_from_zero_gets_a_baseline_near_it():
    X, weights = 1013 + noise(20, 1, 10), noise(1, 10, seed=1)
    why = ww.explain(linear(weights), X[:1], background=X)
    assert_close(why.baseline, np.full((1, 1, 10), X.mean()))
    assert_close(why.values, weights * (X[:1] - X.mean()), 1e-3)
    assert "mean over the background" in why.describe()


@pytest.mark.parametrize("background", [planted(), planted().X, None])
def test_the_baseline_moves_off_the_explained_class(background):
    why = ww.explain(bump_model, planted(2, seed=1), background=background)
    if background is not None:
        assert why.baseline_prediction.tolist() == ["bump", "flat"]
        assert finds_the_bump(why, case=0)
        assert "class" in why.baseline_name[0] and why.baseline_name[0] in why[0].describe()
    else:
        assert why.baseline_name[1] == "the series' own mean"
        assert "also takes for flat" in why[0].describe()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("model", [cnn(2), opaque(cnn(2)), lambda X: X[:, 0, 0] > 0])
def test_nan_and_infinity_are_located(bad, model):
    X = noise(3, 2, 20)
    X[2, 1, 7] = bad
    with pytest.raises(ww.WhenwhyError, match="case c, channel 1, step 7"):
        ww.explain(model, ww.Dataset(X, ids=[*"abc"]))


def test_nan_from_the_model_never_reaches_a_map():
    def logarithm(X):
        return np.log(np.where(X > 0, X, np.nan)).sum(axis=(1, 2))

    model, X = ww.wrap(logarithm, output="values"), np.ones((2, 1, 8))
    with pytest.raises(ww.WhenwhyError, match=r"NaN or infinity.*baseline="):
        ww.explain(model, X, baseline=0)
    X[1] = -1
    with pytest.raises(ww.WhenwhyError, match="NaN or infinity for case 1"):
        ww.explain(model, X)


def test_missing_values_reach_a_model_that_accepts_them():
    data = planted()
    data.X[:, 0, 3] = np.where(np.arange(40) % 3, data.X[:, 0, 3], np.nan)
    model = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2).fit(data.X[:, 0], data.y)
    why = ww.explain(model, data[[0, 3]], background=data)
    assert finds_the_bump(why) and "nan" not in why.describe()


def test_a_series_of_one_step():
    why = ww.explain(linear(np.array([[2.0]], dtype=np.float32)), np.array([3.0]), baseline=0)
    assert why.values.item() == pytest.approx(6) and "Predicted 6.5" in why.describe()


def test_perturbations_are_made_batch_by_batch():
    model = Counting(lambda X: X.mean(axis=(1, 2)))
    ww.explain(ww.wrap(model, output="values"), noise(1, 1, 20_000), "occlusion")
    assert model.series > 400 and model.largest_batch <= 2**21


def test_a_network_without_gradients_falls_back_to_occlusion():
    model = Lambda(lambda m, x: m.net(x).detach(), net=randomised(cnn()))
    assert ww.explain(model, noise(1, 1, 20)).method == "occlusion"
    with pytest.raises(ww.WhenwhyError, match=r"no gradient.*occlusion"):
        ww.explain(model, noise(1, 1, 20), "integrated_gradients")


def test_classes_must_fit_the_model():
    with pytest.raises(ww.WhenwhyError, match="the model has 2"):
        ww.explain(ww.wrap(trained_fcn(), classes=[*"abc"]), planted(2))
