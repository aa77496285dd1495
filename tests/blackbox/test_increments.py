"""Deletion curves by increments against the plain path, on random networks."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from toys import Lambda, assert_close, noise, opaque, randomised

import whenwhy as ww
from whenwhy.blackbox.graph import operations
from whenwhy.blackbox.local import increments

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


def network(seed, odd=None):
    rng = np.random.default_rng(seed)

    def conv(**settings):
        return nn.Conv1d(
            4, 4, rng.integers(1, 5).item(), dilation=rng.integers(1, 3).item(), **settings
        )

    trunk = [
        nn.Conv1d(2, 4, 3, bias=seed % 2 == 0),
        nn.Sequential(nn.Tanh(), nn.BatchNorm1d(4)),
        Lambda(
            lambda m, x: F.gelu(x + m.a(x)) * m.b(x).sigmoid(),
            a=conv(padding="same"),
            b=conv(padding="same"),
        ),
        odd or conv(stride=1 + seed % 3, padding=seed % 7),
        nn.ReLU(inplace=True),
    ]
    pool = [lambda h: h.mean(2), lambda h: h.amax(2), lambda h: h.mean(2) + h.amax(2)][seed % 3]
    head = nn.Sequential(nn.Linear(4, 3), *[nn.Tanh(), nn.Linear(3, 3)] * (seed % 4 == 0))
    return randomised(nn.Sequential(*trunk, Lambda(lambda m, h: pool(h)), head), seed)


@pytest.fixture
def curves(monkeypatch):
    """Without the spot check, and however small the saving. Also says if increments were used."""
    used = []
    monkeypatch.setattr(increments, "agrees", lambda *pair: not used.append(True))
    monkeypatch.setattr(increments, "_FEWEST_WEIGHTS", 0)
    monkeypatch.setattr(increments, "_WEIGHTS_FOR_BLOCKS", 0)
    monkeypatch.setattr(increments, "_MOST_FRESH", 1)

    def curves(model, filler):
        X, maps = noise(2, 2, 90), noise(2, 2, 90, seed=1).cumsum(axis=2)
        options = {"metrics": "deletion", "fillers": filler, "score": "logit", "controls": 1}
        found = np.array(list(ww.evaluate(model, X, maps, **options).curves[filler].values()))
        return found - found.mean(), bool(used)

    return curves


@pytest.mark.parametrize("seed", range(14))
def test_random_networks(seed, curves, monkeypatch):
    monkeypatch.setattr(operations, "_WINOGRAD_FROM", 0 if seed < 9 else 99)  # in blocks, or singly
    model, filler = network(seed), ["gaussian", "interpolate"][seed % 2]
    fast, was_used = curves(model, filler)
    assert was_used
    assert_close(fast, curves(opaque(model), filler)[0], 1e-3)


@pytest.mark.parametrize(
    "odd",
    [
        Lambda(lambda m, x: x * torch.linspace(0, 1, x.shape[-1])),
        Lambda(lambda m, x: x - x.mean(2, keepdim=True)),
        nn.Conv1d(4, 4, 3, groups=2),
        nn.MaxPool1d(3, 1, 1),
    ],
)
def test_other_layers_take_the_plain_path(odd, curves):
    assert not curves(network(1, odd), "zero")[1]
