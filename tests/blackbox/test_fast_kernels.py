import pytest
import torch
import torch.nn.functional as F
from torch import nn
from toys import Lambda, assert_close, lstm, noise, randomised

import whenwhy as ww
from whenwhy.blackbox import paths
from whenwhy.blackbox.graph import operations, recurrence, winograd


@pytest.fixture
def eager(monkeypatch):
    """Kernels take over at once, for the smallest of jobs."""
    monkeypatch.setattr(operations, "_IS_MEASURED", True)
    monkeypatch.setattr(operations, "_FEWEST_RECURRENT_STEPS", 0)
    monkeypatch.setattr(paths, "_WORTH_LOADING", 0)


@pytest.mark.parametrize(("width", "channels"), [(3, 32), (4, 5), (5, 33), (6, 64)])
@pytest.mark.parametrize("padding", [(0, 0), (1, 2), (7, 0)])
@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("pooled", [False, True])
def test_a_convolutions_values_and_gradients_are_torchs(width, channels, padding, relu, pooled):
    x, filters = torch.tensor(noise(3, channels, 61), requires_grad=True), 96 - channels
    weight = torch.tensor(noise(filters, channels, width, seed=1))
    bias = torch.tensor(noise(filters, seed=2))
    got = winograd.convolve(x, weight[:, :, None], bias, padding, relu)
    expected = F.conv1d(F.pad(x, padding), weight, bias)
    expected = expected.relu() if relu else expected
    assert_close(got.detach(), expected, 1e-5)
    ours, torchs = (
        torch.autograd.grad((y.sum(dim=2) if pooled else y).square().sum(), x)[0]
        for y in (got, expected)
    )
    assert_close(ours, torchs, 1e-5)


def test_nan_is_not_swallowed_by_the_relu():
    x = torch.full((1, 1, 9), torch.nan)
    assert winograd.convolve(x, torch.ones(1, 1, 1, 3), None, (0, 0), relu=True).isnan().all()


def test_a_closed_relu_stops_an_infinite_gradient():
    x, weight = torch.tensor(noise(1, 2, 30), requires_grad=True), torch.tensor(noise(4, 2, 3))
    got = winograd.convolve(x, weight[:, :, None], None, (0, 0), relu=True)
    both = got, F.conv1d(x, weight).relu()
    assert_close(*(torch.autograd.grad(y.sqrt().sum(), x)[0] for y in both), 1e-3)


@pytest.mark.parametrize("method", ["integrated_gradients", "occlusion", "lrp", "deeplift"])
def test_methods_give_the_same_map_either_way(method, monkeypatch):
    layers = [nn.Conv1d(1, 9, 3), nn.ReLU(), nn.Conv1d(9, 8, 5), nn.ReLU(), nn.Conv1d(8, 8, 3)]
    model = randomised(nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten()))
    maps = []
    for is_used in (False, True):
        monkeypatch.setattr(operations, "_gains_from_winograd", lambda *_, used=is_used: used)
        maps.append(ww.explain(model, noise(4, 1, 200), method).values)
    assert_close(maps[1], maps[0], 1e-3)


@pytest.mark.parametrize(
    "second", [{}, {"padding": 4, "dilation": 2}, {"padding": "same", "bias": False}]
)
@pytest.mark.parametrize(("length", "most_values"), [(30, 2**24), (700, 2**24), (30, 20 * 7 * 36)])
def test_following_the_kinks_is_the_same_as_visiting_every_point(
    second, length, most_values, monkeypatch, eager
):
    layers = [nn.Conv1d(2, 5, 3), nn.ReLU(), nn.Conv1d(5, 7, 3, **second), nn.Tanh()]
    model = randomised(nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten()))
    X = noise(3, 2, length)
    X[..., :9] = 0.5  # where the series meets its baseline, units stand still
    expected = ww.explain(model, X, "integrated_gradients", baseline=0.5).values
    monkeypatch.setattr(paths, "_WORTH_FOLLOWING", 0)
    monkeypatch.setattr(paths, "_MOST_KINKED_VALUES", most_values)
    monkeypatch.delattr(paths._Walk, "point_by_point")
    assert_close(ww.explain(model, X, "integrated_gradients", baseline=0.5).values, expected)


def test_the_kinks_do_not_follow_torchs_default_type(monkeypatch, eager, request):
    layers = [nn.Conv1d(1, 5, 3), nn.ReLU(), nn.Conv1d(5, 7, 3), nn.ReLU(), nn.Conv1d(7, 2, 3)]
    model = randomised(nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten()))
    expected = ww.explain(model, noise(1, 1, 30), "integrated_gradients").values
    monkeypatch.setattr(paths, "_WORTH_FOLLOWING", 0)
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    assert_close(ww.explain(model, noise(1, 1, 30), "integrated_gradients").values, expected)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize(
    ("cases", "units", "settings"),
    [
        (32, 8, {}),
        (37, 5, {"num_layers": 2, "bidirectional": True}),
        (1, 3, {"num_layers": 3, "bias": False}),
    ],
)
@pytest.mark.parametrize("size", [1e-5, 1, 300])
def test_a_recurrences_values_and_gradients_are_torchs(kind, cases, units, settings, size):
    layer = randomised(kind(3, units, **settings)).requires_grad_(False)
    x = torch.tensor(size * noise(9, cases, 3), requires_grad=True)
    shape = (layer.num_layers * (1 + layer.bidirectional), cases, units)
    states = [
        torch.tensor(min(size, 1) * noise(*shape, seed=s)) for s in range(1 + (kind is nn.LSTM))
    ]
    outputs, last = layer(x, tuple(states) if kind is nn.LSTM else states[0])
    expected = [outputs, *(last if kind is nn.LSTM else [last])]
    got = recurrence.recur(x, states, list(layer.parameters()), layer.bidirectional)
    for ours, torchs in zip(got, expected, strict=True):
        assert_close(ours.detach(), torchs)
    for read in (lambda ys: ys[0].sum(0).sin().sum(), lambda ys: sum(y.sin().sum() for y in ys)):
        assert_close(
            *(torch.autograd.grad(read(y), x, retain_graph=True)[0] for y in (got, expected)), 1e-3
        )


@pytest.mark.parametrize(
    ("layer", "has_kernel"),
    [
        (nn.LSTM(2, 6, batch_first=True), True),
        (nn.GRU(2, 6), True),
        (nn.LSTM(2, 9, proj_size=6), False),
        (nn.RNN(2, 6), False),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_a_recurrent_network_gets_the_same_map_either_way(layer, has_kernel, monkeypatch, request):
    def forward(m, x):
        x = m.a(x.mT)[0] if layer.batch_first else m.a(x.permute(2, 0, 1))[0].transpose(0, 1)
        return x.mean(1) + x.amax(1) + x[:, -1]

    model, X, calls = randomised(Lambda(forward, a=layer)), noise(3, 2, 11), []
    expected = ww.explain(model, X, "integrated_gradients").values
    request.getfixturevalue("eager")
    recur = recurrence.recur
    monkeypatch.setattr(recurrence, "recur", lambda *a: calls.append(1) or recur(*a))
    assert_close(ww.explain(model, X, "integrated_gradients").values, expected)
    assert bool(calls) == has_kernel


def test_a_kernel_refuses_other_types_than_it_was_compiled_for():
    weight = torch.ones(1, 1, 1, 3)
    winograd.convolve(torch.ones(1, 1, 9), weight, None, (0, 0), relu=False)
    with pytest.raises(Exception, match="mismatch of argument types"):
        winograd.convolve(torch.ones(1, 1, 9).double(), weight, None, (0, 0), relu=False)


def test_nan_comes_out_of_a_recurrence():
    x, weights = torch.full((2, 1, 1), torch.nan), [torch.ones(3, 1)] * 2
    assert recurrence.recur(x, [torch.zeros(1, 1, 1)], weights, False)[0].isnan().all()


@pytest.mark.parametrize("method", ["saliency", "integrated_gradients", "occlusion", "shapley"])
def test_a_first_look_at_a_short_series_compiles_nothing(method, monkeypatch):
    monkeypatch.delattr(winograd, "convolve")
    monkeypatch.delattr(recurrence, "recur")
    monkeypatch.delattr(paths._Walk, "along_kinks")
    layers = [nn.Conv1d(1, 64, 3), nn.ReLU(), nn.Conv1d(64, 64, 3), nn.AdaptiveAvgPool1d(1)]
    for model in (nn.Sequential(*layers, nn.Flatten()), ww.wrap(lstm(), layout="channels_last")):
        assert ww.explain(model, noise(1, 1, 40), method).values.any()
