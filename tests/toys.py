"""Data with known answers, and models small enough to solve by hand."""

import functools

import numpy as np
import torch
from torch import nn

import whenwhy as ww
from whenwhy.models import FCN

BUMP = slice(20, 28)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def planted(n=40, channels=1, length=48, seed=0):
    """Every second case is "bump": it rises by 3 over `BUMP`, in its last channel."""
    X = 0.3 * noise(n, channels, length, seed=seed)
    X[1::2, -1, BUMP] += 3
    return ww.Dataset(X, np.resize(["flat", "bump"], n))


def bump_logits(X):
    """Logits of flat and bump, from the planted stretch alone."""
    lead = 4 * (X[:, -1, BUMP].mean(axis=1) - 1.5)
    return np.stack([-lead / 2, lead / 2], axis=1)


bump_model = ww.wrap(bump_logits, classes=["flat", "bump"])


@functools.cache
def trained_fcn(channels=1):
    return FCN(width=8, epochs=15, learning_rate=0.01).fit(planted(channels=channels))


def randomised(module, seed=0):
    """Seeded weights, and batch norm statistics that are not the identity."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weight in module.parameters():
            fan_in = weight[0].numel() if weight.ndim > 1 else 4
            weight.copy_(torch.randn(weight.shape, generator=generator) * (2 / fan_in) ** 0.5)
        for name, buffer in module.named_buffers():
            if name.endswith("running_mean"):
                buffer.normal_(0, 0.3, generator=generator)
            if name.endswith("running_var"):
                buffer.uniform_(0.5, 2, generator=generator)
    return module.eval()


def cnn(channels=1, outputs=3, seed=0):
    layers = nn.Sequential(
        *(nn.Conv1d(channels, 6, 5, padding=2), nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(0.5)),
        *(nn.Conv1d(6, 8, 3, padding=1), nn.BatchNorm1d(8), nn.ReLU()),
        *(nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(8, outputs)),
    )
    return randomised(layers, seed)


class Lambda(nn.Module):
    """`forward(self, x)` with the given submodules."""

    def __init__(self, forward, **parts):
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, x):
        return self.function(self, x)


def lstm(channels=1, outputs=2):
    """It takes `(cases, time, channels)`."""
    parts = {"lstm": nn.LSTM(channels, 6, batch_first=True), "head": nn.Linear(6, outputs)}
    return randomised(Lambda(lambda m, x: m.head(m.lstm(x)[0].mean(dim=1)), **parts))


def linear(weights, bias=0.5):
    """A regressor, `sum(weights * x) + bias`."""
    layer = nn.Linear(weights.size, 1)
    layer.load_state_dict(
        {"weight": torch.tensor(weights).reshape(1, -1), "bias": torch.tensor([bias])}
    )
    return ww.wrap(nn.Sequential(nn.Flatten(), layer), output="values")


def opaque(module, **settings):
    """The network as a plain function, which hides its graph."""
    return ww.wrap(lambda X: module(torch.tensor(X)).detach().numpy(), **settings)


class Counting:
    """Counts the series that a function is asked to score."""

    def __init__(self, function):
        self.function, self.series, self.largest_batch = function, 0, 0

    def __call__(self, X):
        self.series += len(X)
        self.largest_batch = max(self.largest_batch, X.size)
        return self.function(X)


def assert_close(got, expected, tolerance=1e-4):
    """Equal to within `tolerance` of the largest expected value, which must not be zero."""
    expected = expected.detach().numpy() if torch.is_tensor(expected) else np.asarray(expected)
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def bump_labels(X):
    return np.where(bump_logits(X)[:, 1] > 0, "bump", "flat")


def linear_classifier(weights, bias):
    return ww.wrap(linear(weights, bias).model, output="logits")
