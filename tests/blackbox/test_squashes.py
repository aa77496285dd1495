"""A final softmax or sigmoid must not hide a confident network's evidence."""

import pytest
import torch
from torch import nn
from toys import Lambda, assert_close, cnn, noise

import whenwhy as ww

X = noise(3, 1, 20)
ENDINGS = {
    "sigmoid": (1, lambda z: z.sigmoid().squeeze(1)),
    "softmax": (3, nn.Softmax(1)),
    "log_softmax": (3, lambda z: torch.log_softmax(z, -1)),
}


def confident(outputs, ending=lambda z: z):
    """Its last class leads by about 30."""
    net = cnn(outputs=outputs)
    net[-1].bias.data[-1] += 30
    return ww.wrap(Lambda(lambda m, x: ending(m.net(x)), net=net), classes=range(max(2, outputs)))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("saliency", {"score": "logit"}),
        ("saliency", {"score": "probability"}),
        ("integrated_gradients", {"score": "logit", "baseline": 0}),
        ("occlusion", {"score": "logit", "baseline": 0}),
        ("grad_cam", {"score": "logit", "layer": "net.6", "relu": False}),
    ],
)
def test_maps_are_those_of_the_logits(ending, method, options):
    outputs, squash = ENDINGS[ending]
    got, expected = (
        ww.explain(model, X, method, **options).values
        for model in (confident(outputs, squash), confident(outputs))
    )
    assert_close(got, expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("ending", ["sigmoid", "softmax"])
def test_torchscript_too(ending):
    outputs, squash = ENDINGS[ending]
    model = confident(outputs, squash)
    scripted = ww.wrap(torch.jit.trace(model.model, torch.tensor(X)), classes=model.classes)
    for method in ("saliency", "integrated_gradients", "lrp"):
        got, expected = (ww.explain(m, X, method, score="logit") for m in (scripted, model))
        assert_close(got.values, expected.values)


def test_the_default_score_the_saved_explainer_and_the_pruned_copy_keep_probabilities(tmp_path):
    model = confident(*ENDINGS["sigmoid"])
    viz = ww.TSViz(model).fit(X)
    why = ww.read(viz.save(tmp_path / "viz.ww"), model=model).explain(X)
    logit = confident(1).model(x := torch.tensor(X, requires_grad=True))
    assert why.score == "probability"
    assert_close(why.values, torch.autograd.grad(-(-logit).sigmoid().sum(), x)[0].abs())
    assert_close(viz.prune(1.0).model(x).detach(), logit.sigmoid())


@pytest.mark.parametrize(
    "ending", [lambda z: z.softmax(1).flip(1), lambda z: z.softmax(1).mul_(0.7).add_(0.1)]
)
def test_a_softmax_that_is_not_the_end_stays(ending):
    model = Lambda(lambda m, x: ending(m.net(x)), net=cnn())
    assert_close(ww.explain(model, X, "occlusion").confidence, model(torch.tensor(X)).amax(1))


def test_a_softmax_that_is_overwritten_for_some_series_only_stays():
    def forward(m, x):
        answer = m.net(x).softmax(1)
        return answer.masked_fill_(x.amax(2) > 9, 1 / answer.shape[1])

    model, wild = Lambda(forward, net=cnn()), X + 20 * (torch.arange(3) == 2).numpy()[:, None, None]
    why = ww.explain(model, wild, "occlusion")
    assert_close(why.confidence, model(torch.tensor(wild).float()).amax(1))


@pytest.mark.parametrize("method", ["occlusion", "saliency", "integrated_gradients", "grad_cam"])
def test_a_class_may_be_ruled_out_for_some_series(method):
    def forward(m, x):
        is_out = (x[:, :, 1] > 9) & (torch.arange(3) == 0)
        return m.net(x).masked_fill(is_out, -torch.inf).softmax(1)

    model, wild = Lambda(forward, net=cnn(outputs=3)), X.copy()
    wild[2, 0, 1] = 10
    why = ww.explain(model, wild, method)
    assert_close(why.confidence, model(torch.tensor(wild)).amax(1))
    assert torch.tensor(why.values).isfinite().all()
