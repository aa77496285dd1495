"""Integrated Gradients, occlusion, CAM and Grad-CAM: closed forms, and Captum as the oracle."""

import captum.attr
import numpy as np
import pytest
import torch
from torch import nn
from toys import (
    Counting,
    Lambda,
    assert_close,
    bump_logits,
    cnn,
    linear,
    lstm,
    noise,
    opaque,
    planted,
)

import whenwhy as ww
from whenwhy.models import LSTMFCN, MLP, ResNet

X = noise(3, 2, 30)
LOGIT = {"target": 1, "score": "logit"}


@pytest.mark.parametrize(
    ("method", "options"),
    [("integrated_gradients", {"steps": 1}), ("occlusion", {"window": 1, "per_channel": True})],
)
def test_a_linear_model_gives_weight_times_distance_from_the_baseline(method, options):
    weights, baseline = noise(2, 30, seed=1), noise(2, 30, seed=2)
    why = ww.explain(linear(weights), X, method, baseline=baseline, **options)
    assert_close(why.values, weights * (X - baseline))


def test_several_baselines_are_averaged():
    baselines = noise(2, 2, 30, seed=5)
    each = [ww.explain(cnn(2), X, baseline=baseline).values for baseline in baselines]
    assert_close(ww.explain(cnn(2), X, baseline=baselines).values, np.mean(each, axis=0))


@pytest.mark.parametrize("length", [30, 900])
def test_integrated_gradients_agree_with_captum(length):
    X = noise(3, 2, length)
    why = ww.explain(cnn(2), X, "integrated_gradients", baseline=0.5, **LOGIT)
    peer = captum.attr.IntegratedGradients(cnn(2))
    expected = peer.attribute(torch.tensor(X), 0.5, 1)
    assert_close(why.values, expected, 1e-3)


@pytest.mark.parametrize("steps", [2, 50, 333])
def test_integrated_gradients_of_a_polynomial_are_exact(steps):
    model = ww.wrap(Lambda(lambda m, x: x.pow(4).sum(dim=(1, 2))), output="values")
    why = ww.explain(model, X, "integrated_gradients", steps=steps, baseline=0)
    assert_close(why.values, X**4, 1e-5)


def test_integrated_gradients_add_up_to_the_change_in_margin():
    model = lstm(2, outputs=3)
    why = ww.explain(ww.wrap(model, layout="channels_last"), X, baseline=0, target=0)
    change = model(torch.tensor(X).transpose(1, 2)) - model(torch.zeros(1, 30, 2))
    margin = change[:, 0] - change[:, 1:].mean(dim=1)
    assert_close(why.values.sum(axis=(1, 2)), margin, 1e-3)
    assert np.abs(why.details["gap"]).max() < 1e-3


def test_too_few_steps_are_reported():
    why = ww.explain(cnn(2), 5 * X, "integrated_gradients", steps=1, baseline=3)
    assert "raise steps=" in why.describe()


def test_against_explains_the_lead_over_that_class():
    background = ww.Dataset(noise(6, 2, 30, seed=3), [0, 1, 2] * 2)
    model = cnn(2)
    rival = int(model(torch.tensor(X)).mean(dim=0).argmin())
    why = ww.explain(model, X, "integrated_gradients", against=rival, baseline=0)
    own, other = (
        ww.explain(model, X, "integrated_gradients", baseline=0, score="logit", target=t).values
        for t in (None, rival)
    )
    assert_close(why.values, own - other)
    why = ww.explain(model, X, against=rival, background=background)
    assert why.compared_with == [f"class {rival} cases"] * 3


@pytest.mark.parametrize("model", [cnn(2), opaque(cnn(2))])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("stride", [1, 3])
def test_occlusion_agrees_with_captum(model, per_channel, stride):
    options = {"window": 6, "stride": stride, "per_channel": per_channel, "baseline": 0}
    why = ww.explain(model, X, "occlusion", **options, **LOGIT)
    rows = 1 if per_channel else 2
    expected = captum.attr.Occlusion(cnn(2)).attribute(
        torch.tensor(X), (rows, 6), (rows, stride), 0, 1
    )
    assert_close(why.values, expected if per_channel else expected[:, :1])


def test_occlusion_reaches_the_last_step_whatever_the_stride():
    last_step = linear(np.eye(30, dtype=np.float32)[-1:])
    why = ww.explain(last_step, np.ones(30), "occlusion", window=7, stride=7, baseline=0)
    assert why.values[0, 0, -1] == 1 and not why.values[0, 0, :21].any()


@pytest.mark.parametrize("hard", [False, True])
def test_occlusion_stays_within_its_budget(hard):
    model = Counting(lambda X: np.zeros((len(X), 2)) if hard else bump_logits(X))
    ww.explain(model, planted(2, length=400)[1], "occlusion", budget=50)
    assert 20 < model.series <= 50


@pytest.mark.parametrize("network", [ResNet(width=4, epochs=1), LSTMFCN(width=4, epochs=1)])
def test_the_mean_of_cam_and_the_rest_add_up_to_the_logit(network):
    data = planted(8)
    module = network.fit(data).network()
    why = ww.explain(module, data, "cam", **LOGIT)
    assert_close(
        why.values.mean(axis=(1, 2)) + why.details["rest"], module(torch.tensor(data.X))[:, 1]
    )
    is_bias = np.allclose(why.details["rest"], module.head.bias[1].item(), atol=1e-5)
    assert is_bias == isinstance(network, ResNet)


def test_cam_is_the_weighted_last_feature_map_even_behind_a_softmax():
    model = cnn(2)
    expected = torch.einsum("k,nkt->nt", model[-1].weight[1], model[:7](torch.tensor(X)))
    why = ww.explain(nn.Sequential(model, nn.Softmax(dim=1)), X, "cam", **LOGIT)
    assert_close(why.values[:, 0], expected)
    assert why.channels == ("all channels",)


def test_cam_refuses_other_heads():
    deep_head = nn.Sequential(cnn(), nn.ReLU(), nn.Linear(3, 2))
    for model in (deep_head, MLP(width=4, epochs=1).fit(planted(8))):
        with pytest.raises(ww.WhenwhyError, match=r"one linear layer.*grad_cam"):
            ww.explain(model, planted(2), "cam")


@pytest.mark.parametrize(("layer", "index"), [(None, 6), ("2", 2), ("0", 0)])
@pytest.mark.parametrize("relu", [False, True])
def test_grad_cam_agrees_with_captum(layer, index, relu):
    model = cnn(2)
    why = ww.explain(model, X, "grad_cam", layer=layer, relu=relu, **LOGIT)
    peer = captum.attr.LayerGradCam(model, model[index])
    assert_close(why.values, peer.attribute(torch.tensor(X), 1, relu_attributions=relu))


def test_grad_cam_without_relu_is_cam_over_the_length():
    model = ResNet(width=4, epochs=1).fit(planted(8))
    cam = ww.explain(model, planted(2), "cam").values
    assert_close(ww.explain(model, planted(2), "grad_cam", relu=False).values, cam / 48)


def test_a_wrong_layer_gets_the_list_of_right_ones():
    with pytest.raises(ww.WhenwhyError, match="Choose from: 0, 1, 2"):
        ww.explain(cnn(2), X, "grad_cam", layer="conv")
