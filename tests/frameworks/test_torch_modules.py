"""What the adapter assumes of torch's modules."""

import joblib
import pytest
import torch
from torch import nn
from toys import Lambda, assert_close, cnn, noise, randomised

import whenwhy as ww

X = noise(3, 1, 20)


def slopes_of(model, X=X):
    x = torch.tensor(X, requires_grad=True)
    return torch.autograd.grad(model(x)[:, 0].sum(), x)[0]


def saliency(model, X=X, **options):
    return ww.explain(model, X, "saliency", form="signed", score="logit", target=0, **options)


def test_a_transformer_has_gradients_through_its_graph():
    block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    parts = {"entry": nn.Linear(1, 8), "block": block, "head": nn.Linear(8, 2)}
    model = randomised(Lambda(lambda m, x: m.head(m.block(m.entry(x.mT)).mean(1)), **parts))
    many = noise(100, 1, 20)
    assert_close(saliency(model, many).values, slopes_of(model, many))
    assert torch.backends.mha.get_fastpath_enabled()


def test_a_train_method_that_returns_nothing():
    class Own(nn.Sequential):
        def train(self, mode=True):
            super().train(mode)

    assert_close(saliency(Own(cnn().train())).values, slopes_of(cnn()))


def test_the_copy_shares_nothing_with_the_original():
    model = cnn()
    explainer = ww.Saliency(model, form="signed", score="logit").fit(X)
    model[1].running_mean += 5
    model[0].register_forward_hook(lambda *_: 1 / 0)
    assert_close(explainer.explain(X, target=0).values, slopes_of(cnn()))


def test_a_compiled_module_is_not_compiled_again():
    def refusing(*_):
        raise AssertionError

    assert_close(saliency(torch.compile(cnn(), backend=refusing)).values, slopes_of(cnn()))


def test_a_parametrised_module_reaches_the_workers():
    model = cnn()
    nn.utils.parametrizations.weight_norm(model[0])
    with joblib.parallel_config("threading"):
        assert_close(saliency(model, n_jobs=2).values, slopes_of(cnn()))


def test_probabilities_in_bfloat16_are_not_taken_for_logits():
    model = nn.Sequential(cnn(outputs=5), nn.Softmax(1)).bfloat16()
    assert ww.explain(model, X, "occlusion").score == "probability"


def test_an_input_is_not_passed_in_the_place_of_an_optional_one():
    class Masked(nn.Module):
        def forward(self, x, mask=None, static=None):
            return x[:, 0, :2]

    with pytest.raises(ww.WhenwhyError, match="takes x, mask before static"):
        ww.explain(Masked(), ww.Dataset(X, inputs={"static": X[:, 0]}), "saliency")


def test_modules_and_functions_that_cannot_run_say_why():
    with pytest.raises(ww.WhenwhyError, match="uninitialized"):
        saliency(nn.Sequential(nn.Flatten(), nn.LazyLinear(3)))
    with pytest.raises(ww.WhenwhyError, match="given NumPy arrays"):
        ww.explain(lambda x: cnn()(x), X, "occlusion")
