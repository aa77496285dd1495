"""The fast paths against the plain one, on random networks and non-local look-alikes."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from toys import Lambda, assert_close, cnn, noise, opaque, randomised

import whenwhy as ww
from whenwhy.blackbox.coalitions import coalition_scores, tables_for
from whenwhy.blackbox.local import guard, prefixes, resuming, windows
from whenwhy.blackbox.local.streams import Stream
from whenwhy.blackbox.prefixes import Prefixes
from whenwhy.blackbox.segments import segment
from whenwhy.blackbox.subsets import all_subsets, shapley_weights
from whenwhy.blackbox.windows import Windows, scores_without
from whenwhy.blackbox.wrapping import wrap
from whenwhy.context import Context

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")
WIDTH = 4


def random_layer(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    def conv(**settings):
        return nn.Conv1d(WIDTH, WIDTH, pick(1, 2, 3, 4), groups=pick(1, 2), **settings)

    def same():
        mode = pick("zeros", "reflect", "replicate")
        return conv(padding="same", dilation=pick(1, 2), padding_mode=mode)

    return pick(
        same,
        lambda: conv(stride=pick(1, 2, 3), padding=pick(0, 1, 4), dilation=pick(1, 2)),
        lambda: pick(nn.MaxPool1d, nn.AvgPool1d)(
            pick(2, 3), pick(1, 2), pick(0, 1), ceil_mode=pick(True, False)
        ),
        lambda: Lambda(lambda m, x: x + F.gelu(m.a(x)), a=same()),
        lambda: Lambda(lambda m, x: torch.tanh(m.a(x)) * m.b(x).sigmoid(), a=same(), b=same()),
        lambda: Lambda(lambda m, x: torch.cat([m.a(x)[:, :1], x[:, 1:]], 1), a=same()),
        lambda: Lambda(lambda m, x: m.a(F.pad(x, (4, 0)))[..., :-1], a=conv()),
        lambda: Lambda(lambda m, x: m.a(x.transpose(1, 2)).permute(0, 2, 1), a=nn.LayerNorm(WIDTH)),
        lambda: Lambda(
            lambda m, x: m.a(x[..., None])[..., :, :].squeeze(-1),
            a=nn.Conv2d(WIDTH, WIDTH, (3, 1), (pick(1, 2), 1)),
        ),
        lambda: nn.Sequential(nn.BatchNorm1d(WIDTH), nn.LeakyReLU(inplace=True)),
    )()


POOLS = [
    lambda h: h.mean(-1),
    lambda h: F.adaptive_max_pool1d(h, 1).flatten(1),
    lambda h: h.transpose(1, 2).sum(1) / 9,
    lambda h: F.avg_pool1d(h, h.shape[-1]).view(len(h), -1) + h.max(dim=2)[0],
    lambda h: h.mean(2) + h[..., ::2].mean(2),
]


def random_network(seed, channels, odd_layer=None):
    rng = np.random.default_rng(seed)
    trunk = [nn.Conv1d(channels, WIDTH, 3), nn.ELU(), *(random_layer(rng) for _ in range(3))]
    if odd_layer:
        trunk.insert(2, odd_layer)
    heads = [
        nn.Linear(WIDTH, 3),
        nn.Sequential(nn.BatchNorm1d(WIDTH), nn.Linear(WIDTH, 3), nn.LogSoftmax(1)),
        nn.Sequential(nn.Linear(WIDTH, 5), nn.Softsign(), nn.Linear(5, 3), nn.Softmax(1)),
    ]
    pool = POOLS[seed % len(POOLS)]
    return randomised(nn.Sequential(*trunk, Lambda(lambda m, h: pool(h)), heads[seed % 3]), seed)


def game_of(model, X, baseline="gaussian", score=None):
    data = ww.Dataset(X)
    context = Context(wrap(model).bind(data, flat=False), None)
    decisions = context.decide(data, target=1)
    rngs = [np.random.default_rng(case) for case in range(len(X))]
    return context.fill(context.game(decisions, score), decisions, rngs, baseline, draws=2)[0]


@pytest.fixture
def unguarded(monkeypatch):
    """Without the spot check, so that only the analysis of the graph is on trial."""
    monkeypatch.setattr(guard, "is_close", lambda *arguments: True)


def assert_same_changes(fast, plain):
    assert_close(fast - plain.mean(), plain - plain.mean(), 2e-3)


@pytest.mark.parametrize("seed", range(60))
def test_random_local_networks(seed, unguarded):
    channels, length = 1 + seed % 2, 150 + seed
    model, X = random_network(seed, channels), noise(2, channels, length, seed=seed)
    fast, plain = game_of(model, X), game_of(opaque(model), X)

    width = 1 + seed % 7
    sliding = Windows.sliding(length, width, min(width, 1 + seed % 3 // 2), 1 + (seed % 4 == 3))
    shared = windows.scores_in_shared_passes(fast, sliding, fast.read_score)
    assert_same_changes(shared, scores_without(plain, sliding).reshape(2, -1))

    ids = segment(X[0], 3 if seed % 4 == 3 else 7, per_channel=seed % 4 == 3)
    subsets, table = all_subsets(ids.max() + 1), tables_for(fast, ids, 1000)
    scores = coalition_scores(plain, ids, subsets)
    assert_same_changes(table.play(subsets, fast.read_score), scores)
    assert table.is_additive == (seed % 3 < 2 and seed % 5 in (0, 2, 4))
    if table.is_additive:
        assert_close(table.shapley_values(), scores @ shapley_weights(ids.max() + 1).T, 2e-3)


@pytest.mark.parametrize("output", ["values", "probabilities"])
def test_a_squashed_score_has_no_closed_form(output):
    model, X = wrap(nn.Sequential(cnn(1, 2), nn.Sigmoid()), output="values"), noise(2, 1, 60)
    if output == "probabilities":
        model = nn.Sequential(cnn(1, 2), nn.Softmax(1))
    game = game_of(model, X)
    assert tables_for(game, segment(X[0], 5), 100).shapley_values() is None


def over_time(layer):
    return Lambda(lambda m, x: m.a(x.transpose(1, 2)).transpose(1, 2), a=layer)


LOOK_ALIKES = {
    "squeeze and excite": Lambda(lambda m, x: x * x.mean(-1, keepdim=True).sigmoid()),
    "centring": Lambda(lambda m, x: x - x.mean(-1, keepdim=True)),
    "instance norm": nn.InstanceNorm1d(WIDTH),
    "group norm": nn.GroupNorm(2, WIDTH),
    "layer norm over time": nn.LayerNorm(58),
    "dense over time": nn.Linear(58, 58),
    "softmax over time": Lambda(lambda m, x: 9 * x.softmax(-1)),
    "circular padding": nn.Conv1d(WIDTH, WIDTH, 5, padding=2, padding_mode="circular"),
    "running sum": Lambda(lambda m, x: x.cumsum(-1) / 9),
    "mirror": Lambda(lambda m, x: x * x.flip(-1)),
    "roll": Lambda(lambda m, x: x * x.roll(20, -1)),
    "first step": Lambda(lambda m, x: x * x[..., :1]),
    "two halves": Lambda(lambda m, x: x[..., :29] * x[..., 29:]),
    "reshape for transpose": Lambda(lambda m, x: x.reshape(len(x), 58, WIDTH).transpose(1, 2)),
    "attention": over_time(nn.TransformerEncoderLayer(WIDTH, 1, 8, batch_first=True)),
    "recurrence": over_time(
        Lambda(lambda m, x: m.a(x)[0], a=nn.GRU(WIDTH, WIDTH, batch_first=True))
    ),
    "a branch on the values": Lambda(
        lambda m, x: torch.stack([c if c.max() > 2.5 else -c for c in x])
    ),
    "through NumPy": Lambda(lambda m, x: x * torch.tensor(x.detach().numpy().max(-1))[..., None]),
    "in place through a view": Lambda(lambda m, x: (y := x + 0, y[..., :29].mul_(x[..., 29:]))[0]),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_get_the_plain_answer(name, unguarded):
    model, X = random_network(0, 1, LOOK_ALIKES[name]), noise(2, 1, 60)
    fast, plain = game_of(model, X), game_of(opaque(model), X)
    sliding, ids = Windows.sliding(60, 3, 1, 1), segment(X[0], 6)
    assert_same_changes(scores_without(fast, sliding), scores_without(plain, sliding))
    assert_same_changes(*(coalition_scores(game, ids, all_subsets(6)) for game in (fast, plain)))


def test_as_many_channels_as_steps_do_not_confuse_the_axes(unguarded):
    model, X = Lambda(lambda m, x: m.net(x.transpose(1, 2)), net=cnn(30)), noise(1, 30, 30)
    sliding = Windows.sliding(30, 2, 1, 1)
    assert_same_changes(*(scores_without(game_of(m, X), sliding) for m in (model, opaque(model))))


def test_a_filler_that_follows_the_mask_takes_the_plain_path():
    game = game_of(cnn(), noise(1, 1, 100), "interpolate")
    assert tables_for(game, segment(game.X[0], 5), 100) is None


def test_the_spot_check_catches_a_wrong_analysis(monkeypatch):
    from whenwhy.blackbox.graph import reach

    monkeypatch.setattr(reach, "ACTIVATIONS", reach.ACTIVATIONS | {"cumsum"})
    model, X = random_network(0, 1, LOOK_ALIKES["running sum"]), noise(1, 1, 200)
    game = game_of(model, X)
    assert windows.quick_scores(game, Windows.sliding(200, 3, 1, 1), game.read_score) is None
    table = tables_for(game, segment(X[0], 8), 100)
    assert table is not None and table.shapley_values() is None


def test_the_number_of_passes_does_not_depend_on_length(monkeypatch):
    from whenwhy.blackbox.local.split import LocalNetwork

    passes, run_trunk = [], LocalNetwork.terms
    monkeypatch.setattr(
        LocalNetwork, "terms", lambda s, x: passes.append(len(x)) or run_trunk(s, x)
    )
    for length in (100, 5000):
        passes.clear()
        ww.explain(cnn(), noise(1, 1, length), "occlusion", window=10, stride=1)
        # The window, the receptive field of 7 less one, and a pass with nothing replaced.
        assert sum(passes) == 10 + 6 + 1


def endings_of(X):
    return np.stack([X, noise(*X.shape, seed=8), noise(*X.shape, seed=9)], axis=1)


@pytest.mark.parametrize("seed", range(15))
def test_every_prefix_of_a_local_network(seed):
    X = noise(2, 2, 140, seed=seed)
    plain = Prefixes(game := game_of(random_network(seed, 2), X))
    fast = prefixes.in_shared_passes(game, endings_of(X), game.references.mean(axis=1))
    expected = plain._plainly(endings_of(X), range(140))
    assert_same_changes(fast - expected[:, :, :1], expected - expected[:, :, :1])


def recurrent(forward):
    parts = {
        "lstm": nn.LSTM(2, 4, 2, batch_first=True),
        "gru": nn.GRU(4, 4, batch_first=True),
        "rnn": nn.RNN(2, 4),
        "both": nn.GRU(2, 2, batch_first=True, bidirectional=True),
        "conv": nn.Conv1d(2, 2, 3, padding=1),
        "norm": nn.LayerNorm(4),
        "dense": nn.Linear(4, 4),
    }
    return randomised(nn.Sequential(Lambda(forward, **parts), nn.Tanh(), nn.Linear(4, 3)))


def pooled_twice(m, x):
    first = m.lstm(((x - torch.tensor([[1.0], [2.0]])) / 2).mT)[0]
    second = m.gru(m.norm(m.dense(first)).relu())[0] + first
    return second.amax(1) + first.mT.mean(2) + second.sum(1) / 99


STREAMS = {
    "mean": lambda m, x: m.lstm(x.mT)[0].mean(1),
    "last step": lambda m, x: m.lstm(x.mT)[0][:, -1, :],
    "last states": lambda m, x: (states := m.lstm(x.mT)[1])[0][-1] + states[1][0],
    "time first": lambda m, x: m.rnn(x.permute(2, 0, 1))[0][-1],
    "stacked": pooled_twice,
}
NO_STREAMS = {
    "both directions": lambda m, x: m.both(x.mT)[0].mean(1),
    "convolution": lambda m, x: m.lstm(m.conv(x).mT)[0].mean(1),
    "backwards": lambda m, x: m.lstm(x.flip(2).mT)[0][:, -1],
    "a middle step": lambda m, x: m.lstm(x.mT)[0][:, 20],
    "a ramp": lambda m, x: m.lstm((x * torch.linspace(0, 1, x.shape[2])).mT)[0].mean(1),
    "centring": lambda m, x: m.lstm((x - x.mean(2, keepdim=True)).mT)[0].mean(1),
    "attention": lambda m, x: ((h := m.lstm(x.mT)[0]) * h.softmax(1)).sum(1),
    "two passes": lambda m, x: m.lstm(x.mT, m.lstm(x.mT)[1])[0].mean(1),
}


@pytest.mark.parametrize("name", STREAMS | NO_STREAMS)
def test_recurrent_networks(name, monkeypatch):
    monkeypatch.setattr(resuming, "_STEPS_A_STRETCH_COSTS", 100)
    monkeypatch.setattr(resuming, "_STEPS_AT_ONCE", 1500)
    X, sliding = noise(2, 2, 83), Windows.sliding(83, 7, 2, 2)
    game = game_of(recurrent((STREAMS | NO_STREAMS)[name]), X)
    resumed = resuming.scores_by_resuming(game, sliding, game.read_score)
    carried = prefixes.by_carrying_memory(game, endings_of(X)[..., :12])
    assert (resumed is None) == (carried is None) == (name in NO_STREAMS)
    if name in STREAMS:
        plain = game.play(len(sliding), lambda _, rows: ~sliding.covered(rows))
        assert_close(resumed - game.intact[:, None], plain - game.intact[:, None], 1e-3)
        assert_close(carried, Prefixes(game)._plainly(endings_of(X), range(12)))


@pytest.mark.parametrize(
    ("forgetting", "most_steps"), [([-20] * 4, 0.1), ([-20, -20, 20, 20], 0.6)]
)
def test_a_changed_series_runs_only_until_its_window_is_forgotten(
    forgetting, most_steps, monkeypatch, unguarded
):
    model, steps, advance = recurrent(STREAMS["mean"]), [], Stream.advance
    for name, weight in model[0].lstm.named_parameters():
        weight.data *= 0.02 if "weight" in name else 0.001
        if name.startswith("bias_ih"):
            weight.data[4:8] = torch.tensor(forgetting)
    model[0].lstm.weight_hh_l0.data *= 0  # so that each unit forgets, or not, on its own
    model[0].lstm.weight_ih_l1.data *= 50
    game, sliding = game_of(model.double(), noise(1, 2, 120)), Windows.sliding(120, 1, 1, 1)
    monkeypatch.setattr(resuming, "_STEPS_A_STRETCH_COSTS", 30)
    monkeypatch.setattr(
        Stream, "advance", lambda s, x, m: steps.append(x[:, 0].numel()) or advance(s, x, m)
    )
    plain = game.play(120, lambda _, rows: ~sliding.covered(rows))
    assert_close(scores_without(game, sliding)[:, 0] - game.intact, plain - game.intact)
    assert 0 < sum(steps) < most_steps * 120 * 120 * game.draws


def test_an_early_spike_does_not_make_later_windows_seem_forgotten(monkeypatch):
    layer = nn.RNN(1, 1, nonlinearity="relu", bias=False, batch_first=True)
    layer.weight_ih_l0.data[:], layer.weight_hh_l0.data[:] = 1, 0.7
    model = Lambda(lambda m, x: m.a(x.mT)[0][:, -1] * torch.tensor([-1, 1]), a=layer)
    X, sliding = np.abs(noise(1, 1, 90)), Windows.sliding(90, 3, 1, 1)
    X[..., 4] = 1e7
    monkeypatch.setattr(resuming, "_STEPS_A_STRETCH_COSTS", 30)
    game = game_of(model, X, baseline=0)
    plain = game.play(len(sliding), lambda _, rows: ~sliding.covered(rows))
    resumed = resuming.scores_by_resuming(game, sliding, game.read_score)
    assert_close(resumed - game.intact, plain - game.intact)


def test_the_spot_check_catches_a_model_that_depends_on_its_length():
    model = recurrent(lambda m, x: m.lstm(x.mT)[0].sum(1) / x.shape[2])
    X, options = noise(1, 2, 20), {"online": True, "baseline": 0}
    fast, plain = (ww.explain(m, X, "feature_occlusion", **options) for m in (model, opaque(model)))
    assert_close(fast.values, plain.values)
