"""Gradients, LRP and DeepLIFT: closed forms, the papers' notation, and Captum as the oracle."""

import captum.attr
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from toys import Lambda, assert_close, cnn, linear, lstm, noise, planted, randomised

import whenwhy as ww
from whenwhy.models import FCN

X, WEIGHTS = noise(3, 2, 30), noise(2, 30, seed=1)
LOGIT = {"target": 1, "score": "logit"}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:captum")


def awkward(bias=True):
    """A shortcut; functional, in-place and reused activations; and both kinds of maximum."""

    def forward(m, x):
        h = F.relu(m.first(x))
        h += m.act(m.second(m.act(m.second(h)).clone()))
        h = F.max_pool1d(h.relu_(), 3, stride=2, padding=1)
        return m.head(torch.cat([h.mean(-1), h.amax(-1)], dim=1))

    parts = {
        "first": nn.Conv1d(2, 4, 3, bias=bias),
        "second": nn.Conv1d(4, 4, 3, padding=1, bias=bias),
        "act": nn.LeakyReLU(0.2, inplace=True),
        "head": nn.Linear(8, 3, bias=bias),
    }
    return randomised(Lambda(forward, **parts))


@pytest.mark.parametrize(
    ("method", "options", "expected"),
    [
        ("saliency", {}, np.abs(WEIGHTS)),
        ("saliency", {"form": "squared"}, WEIGHTS**2),
        ("gradient_input", {"baseline": 1}, WEIGHTS * (X - 1)),
        ("deeplift", {"baseline": 1}, WEIGHTS * (X - 1)),
        ("lrp", {}, WEIGHTS * X),
        ("smoothgrad", {"base_options": {"form": "signed"}}, WEIGHTS),
    ],
)
def test_a_linear_model(method, options, expected):
    values = ww.explain(linear(WEIGHTS), X, method, **options).values
    assert_close(values, np.broadcast_to(expected, X.shape))


@pytest.mark.parametrize(
    ("method", "peer", "options"),
    [
        ("saliency", captum.attr.Saliency, {}),
        ("gradient_input", captum.attr.InputXGradient, {"baseline": 0}),
        ("deeplift", captum.attr.DeepLift, {"baseline": 0}),
    ],
)
def test_agreement_with_captum(method, peer, options):
    model = nn.Sequential(cnn(2), nn.Tanh(), randomised(nn.Linear(3, 2)))
    why = ww.explain(model, X, method, **options, **LOGIT)
    assert_close(why.values, peer(model).attribute(torch.tensor(X), target=1))


def test_smoothgrad_of_a_sum_of_squares():
    model = ww.wrap(Lambda(lambda m, x: x.square().sum(dim=(1, 2))), output="values")
    signed = {"base_options": {"form": "signed"}, "samples": 3000}
    why = ww.explain(model, X[:1], "smoothgrad", **signed)
    assert np.all(np.abs(why.values - 2 * X[:1]) < 4.5 * why.details["error"])
    variance = ww.explain(model, X[:1], "smoothgrad", reduce="variance", **signed).values
    assert_close(variance.mean(axis=2), (2 * 0.15 * np.ptp(X[:1], axis=2)) ** 2, 0.03)


def test_stratified_noise_beats_its_own_standard_error():
    model = ww.wrap(Lambda(lambda m, x: x.square().sum(dim=(1, 2))), output="values")
    why = ww.explain(model, X, "smoothgrad", base_options={"form": "signed"})
    assert 0 < np.linalg.norm(why.values - 2 * X) < 0.25 * np.linalg.norm(why.details["error"])


def test_smoothgrad_without_noise_is_the_wrapped_method_on_any_model():
    model = ww.wrap(lambda X: np.tanh(X * WEIGHTS).sum(axis=(1, 2)), output="values")
    why = ww.explain(model, X, "smoothgrad", base="occlusion", noise=0, samples=2)
    assert_close(why.values, ww.explain(model, X, "occlusion").values)


@pytest.mark.parametrize("baseline", [0.3, "smooth", "gaussian"])
def test_deeplift_adds_up_through_every_awkward_operation(baseline):
    model = awkward()
    why = ww.explain(model, X, "deeplift", baseline=baseline, draws=1, **LOGIT)
    change = model(torch.tensor(X)) - model(torch.tensor(why.baseline))
    assert_close(why.values.sum(axis=(1, 2)), change[:, 1])


def test_deeplift_through_a_two_dimensional_pool():
    model = nn.Sequential(
        *(nn.Unflatten(1, (1, 2)), nn.Conv2d(1, 3, 2, padding=1), nn.GELU()),
        *(nn.MaxPool2d((2, 3), ceil_mode=True), nn.Flatten(), nn.Linear(66, 2)),
    )
    why = ww.explain(randomised(model), X, "deeplift", baseline=0, **LOGIT)
    assert_close(
        why.values.sum(axis=(1, 2)), (model(torch.tensor(X)) - model(torch.zeros(1, 2, 30)))[:, 1]
    )


@pytest.mark.parametrize("rule", [None, "epsilon", "gamma", "zplus"])
def test_lrp_conserves_the_logit_without_biases(rule):
    model = awkward(bias=False)
    why = ww.explain(model, X, "lrp", rule=rule, **LOGIT)
    assert_close(why.values.sum(axis=(1, 2)), model(torch.tensor(X))[:, 1], 1e-3)
    assert np.abs(why.details["absorbed"]).max() < 1e-2


@pytest.mark.parametrize(("rule", "gamma"), [("epsilon", 0), ("gamma", 0.25), ("zplus", 1e9)])
def test_lrp_against_its_definition(rule, gamma):
    model = randomised(
        nn.Sequential(nn.Flatten(), nn.Linear(60, 7), nn.Tanh(), nn.Linear(7, 3))
    ).double()
    x = torch.tensor(X[:1]).double()
    relevance = (model(x)[0] * torch.tensor([0, 1, 0])).detach()
    for layer, inputs in ((model[3], model[:3](x)[0]), (model[1], x.flatten())):
        terms = torch.cat([layer.weight * inputs, layer.bias[:, None]], dim=1).detach()
        terms = terms * (1 + gamma * (terms.sign() == terms.sum(1, keepdim=True).sign()))
        relevance = (relevance @ (terms / terms.sum(1, keepdim=True)))[:-1]
    assert_close(ww.explain(model, X[:1], "lrp", rule=rule, **LOGIT).values.ravel(), relevance)


def test_lrp_epsilon_is_gradient_times_input_on_a_relu_network():
    why = ww.explain(cnn(2), X, "lrp", rule="epsilon", epsilon=1e-9)
    assert_close(why.values, ww.explain(cnn(2), X, "gradient_input", baseline=0).values, 1e-3)


def test_lrp_is_the_same_for_raw_values_far_from_zero():
    data, raw = planted(8), planted(8).X + 1013
    near, far = (FCN(width=4, epochs=1, learning_rate=0).fit(X, data.y) for X in (data.X, raw))
    assert_close(ww.explain(far, raw, "lrp").values, ww.explain(near, data, "lrp").values, 2e-2)


@pytest.mark.parametrize("method", ["lrp", "deeplift"])
@pytest.mark.parametrize(
    ("model", "operation"),
    [
        (ww.wrap(lstm(2), layout="channels_last"), "lstm"),
        (Lambda(lambda m, x: m.net(x * x.sigmoid()), net=cnn(2)), "mul of two activations"),
        (nn.Sequential(nn.LayerNorm(30), cnn(2)), "layer_norm"),
        (Lambda(lambda m, x: m.net(x if x.abs().sum() > 0 else -x), net=cnn(2)), "is_nonzero"),
    ],
)
def test_an_operation_without_a_rule_is_named(method, model, operation):
    with pytest.raises(ww.WhenwhyError, match=f"{operation}.*integrated_gradients"):
        ww.explain(model, X, method)


def test_a_users_hook_is_part_of_the_graph():
    model = cnn(2)
    model[2].register_forward_hook(lambda module, inputs, output: 3 * output)
    why = ww.explain(model, X, "deeplift", baseline=0, **LOGIT)
    change = model(torch.tensor(X)) - model(torch.zeros(1, 2, 30))
    assert_close(why.values.sum(axis=(1, 2)), change[:, 1])


@pytest.mark.parametrize("method", ["saliency", "gradient_input", "grad_cam"])
@pytest.mark.parametrize("outputs", [1, 3])
def test_finding_the_class_in_the_gradient_pass_changes_nothing(method, outputs):
    model, X = ww.wrap(cnn(2, outputs, seed=1), output="logits"), 3 * noise(12, 2, 8)
    fused = ww.explain(model, X, method, score="probability")
    plain = ww.explain(model, X, method, score="probability", target=model.predict(X))
    assert fused.target.tolist() == plain.target.tolist()
    assert_close(fused.values, plain.values)
