"""Captum, tshap and time-interpret, called with our options, on logits and from a zero baseline.

Each peer is `peer(model, X, size, **options)`, where `size` is how many series it scores at once.
Like us, it starts from the model and the series, and so pays for finding the predicted class.
The two that learn from a background are `peer(model, background)(X, size, **options)`.
"""

import copy
import logging

import numpy as np
import torch
from torch import nn

QUIET = dict.fromkeys(
    ["logger", "enable_progress_bar", "enable_checkpointing", "enable_model_summary"], False
)


@torch.no_grad()
def predicted(model, x, size=8):
    return torch.cat([model(part).argmax(dim=1) for part in x.split(size)])


def in_batches(model, X, size, attribute):
    """`attribute(x, target)` on `size` cases at a time."""
    x = torch.tensor(X)
    parts = zip(x.split(size), predicted(model, x, max(size, 8)).split(size), strict=True)
    return torch.cat([attribute(*part) for part in parts]).detach().numpy()


def _captum(name, *arguments):
    import captum.attr

    return getattr(captum.attr, name)(*arguments)


def _plain(name):
    def peer(model, X, size):
        method = _captum(name, model)
        return in_batches(model, X, size, lambda x, t: method.attribute(x, target=t))

    return peer


saliency, gradient_input, deeplift = map(_plain, ["Saliency", "InputXGradient", "DeepLift"])


def integrated_gradients(model, X, size):
    method = _captum("IntegratedGradients", model)
    return in_batches(
        model,
        X,
        max(1, size // 50),
        lambda x, t: method.attribute(x, 0, t, internal_batch_size=max(size, len(x))),
    )


def smoothgrad(model, X, size):
    method = _captum("NoiseTunnel", _captum("Saliency", model))

    def attribute(x, target):
        settings = {"nt_samples": 50, "nt_samples_batch_size": min(size, 50), "target": target}
        return method.attribute(x, stdevs=0.15 * float(x.max() - x.min()), **settings)

    return in_batches(model, X, 1, attribute)


def lrp(model, X, size, rule, epsilon):
    """Captum has no rules for 1-D layers, so they are attached before each call."""
    from captum.attr._utils.lrp_rules import EpsilonRule

    assert rule == "epsilon"
    model = copy.deepcopy(model)

    def attribute(x, target):
        for layer in model:
            if not isinstance(layer, nn.ReLU):
                layer.rule = EpsilonRule(epsilon)
        return _captum("LRP", model).attribute(x, target)

    return in_batches(model, X, size, attribute)


def grad_cam(model, X, size):
    last = [layer for layer in model.modules() if isinstance(layer, nn.ReLU)][-1]
    method = _captum("LayerGradCam", model, last)
    return in_batches(model, X, size, lambda x, t: method.attribute(x, t, relu_attributions=True))


def occlusion(model, X, size, window, stride):
    method, channels = _captum("Occlusion", model), X.shape[1]

    def attribute(x, target):
        at_once = max(1, size // len(x))
        return method.attribute(x, (channels, window), (channels, stride), 0, target, None, at_once)

    return in_batches(model, X, size, attribute)


def _by_segment(method, model, X, size, segments, budget):
    ids = (torch.arange(X.shape[-1]) * segments // X.shape[-1])[None, None]
    settings = {"n_samples": budget, "perturbations_per_eval": size, "return_input_shape": False}
    return in_batches(
        model, X, 1, lambda x, t: method.attribute(x, 0, t, feature_mask=ids, **settings)
    )


def shapley(model, X, size, segments, budget):
    """One value for each segment."""
    return _by_segment(_captum("KernelShap", model), model, X, size, segments, budget)


def lime(model, X, size, segments, budget):
    """One value for each segment."""
    from captum._utils.models.linear_model import SkLearnRidge

    def closeness(original, perturbed, kept, **_):
        return torch.exp(-(((1 - kept.float().mean()) / 0.5) ** 2))

    method = _captum("Lime", model, SkLearnRidge(alpha=1), closeness)
    return _by_segment(method, model, X, size, segments, budget)


def tshap(model, X, size, window, stride):
    """One value for each channel and window."""
    from tshap.tshap import TSHAPExplainer

    values = []
    for x, target in zip(X, predicted(model, torch.tensor(X)), strict=True):

        @torch.no_grad()
        def logit(series, target=target):
            parts = torch.tensor(series, dtype=torch.float32).split(size)
            return torch.cat([model(part)[:, target] for part in parts]).numpy()

        scores = TSHAPExplainer(window, stride, roi=False)._explain_instance(logit, x, 0 * X[:1])[1]
        values.append(scores[:, : X.shape[-1] - window + 1 : stride])
    return np.array(values)


def feature_occlusion(model, background):
    from tint.attr import AugmentedOcclusion

    method = AugmentedOcclusion(model, torch.tensor(background))

    def explain(X, size, draws):
        def attribute(x, target):
            arguments = x, (1, 1), None, target, None, size, torch.abs
            return sum(method.attribute(*arguments) for _ in range(draws)) / draws

        return in_batches(model, X, 1, attribute)

    return explain


class TimeFirst(nn.Module):
    """time-interpret takes `(cases, time, channels)`, and works on probabilities."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x.transpose(1, 2)).softmax(dim=1)


def _trainer(epochs):
    from pytorch_lightning import Trainer

    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    return Trainer(max_epochs=epochs, **QUIET)


def _mask(method, net, X, size, steps):
    x = torch.tensor(X).transpose(1, 2)
    found = method.attribute(x, trainer=_trainer(steps), mask_net=net, batch_size=size)
    return found.detach().transpose(1, 2).numpy()


def dynamask(model, X, size, steps):
    from tint.attr import DynaMask
    from tint.attr.models import MaskNet

    settings = {"keep_ratio": 0.15, "perturbation": "fade_reference", "lr": 0.05}
    net = MaskNet(model := TimeFirst(model), x_ref=torch.zeros(1), **settings)
    return _mask(DynaMask(model), net, X, size, steps)


def extremal_mask(model, X, size, steps):
    from tint.attr import ExtremalMask
    from tint.attr.models import ExtremalMaskNet

    model = TimeFirst(model)
    return _mask(ExtremalMask(model), ExtremalMaskNet(model, lr=0.01), X, size, steps)


def importance_in_time(model, background):
    from tint.attr import Fit

    ordinary = torch.tensor(background).transpose(1, 2)
    method = Fit(TimeFirst(model), features=ordinary, trainer=_trainer(1))

    @torch.no_grad()
    def explain(X, size, draws):
        parts = torch.tensor(X).transpose(1, 2).split(size)
        return torch.cat([method.attribute(part, n_samples=draws) for part in parts])

    return explain
