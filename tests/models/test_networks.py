"""What sets each reference network apart. test_contract.py has what all models share."""

import numpy as np
import pytest
import torch
from toys import BUMP, assert_close, noise, planted

import whenwhy as ww
from whenwhy.models import FCN, MLP, MTEXCNN, ConvTimeNet, FCNRegressor, GroupedFCN
from whenwhy.models.autoencoder import Autoencoder

QUICK = {"width": 8, "epochs": 60, "learning_rate": 0.01}
GROUPS = [[[0, 2], 1], [3]]


def test_the_regressor_learns_in_the_targets_units():
    height = np.linspace(0, 4, 40)
    X = 0.1 * noise(40, 1, 48)
    X[:, 0, BUMP] += height[:, None]
    model = FCNRegressor(**QUICK).fit(X, 500 + 100 * height)
    assert model.score(X, 500 + 100 * height) > 0.9
    np.testing.assert_allclose(ww.explain(model, X[:2]).prediction, model.predict(X[:2]), rtol=1e-5)


def test_the_fcn_has_the_published_number_of_weights():
    module = FCN(epochs=1).fit(planted(2)).network()
    assert sum(weight.numel() for weight in module.parameters()) == 264_962


def test_training_is_repeatable_and_leaves_global_randomness_alone():
    state = torch.get_rng_state()
    first, second, other = (MLP(width=4, epochs=2, seed=s).fit(planted(8)) for s in (1, 1, 2))
    assert first.history_ == second.history_ != other.history_
    assert torch.equal(state, torch.get_rng_state())


def test_unequal_lengths():
    data = planted()
    ragged = [x[:, : 30 + case % 15] for case, x in enumerate(data.X)]
    assert FCN(**QUICK).fit(ragged, data.y).score(ragged, data.y) >= 0.95
    with pytest.raises(ww.WhenwhyError, match="one length"):
        MLP().fit(ragged, data.y)


def test_rare_cases_are_topped_up_and_yet_the_probabilities_keep_to_their_true_share(monkeypatch):
    batches, loss = [], FCN._loss
    monkeypatch.setattr(FCN, "_loss", lambda model, x, y: batches.append(y) or loss(model, x, y))
    X, y = np.ones((64, 1, 4)), np.arange(64) < 4
    model = FCN(width=2, epochs=25, learning_rate=0.1).fit(X, y)
    assert min(batch.sum() for batch in batches) == 4
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(1 / 16, abs=0.025)


def test_an_explainer_refuses_the_same_channels_in_another_order():
    train = planted(8, channels=2).but(channels=["force", "torque"])
    swapped = train.but(X=train.X[:, ::-1], channels=["torque", "force"])
    with pytest.raises(ww.WhenwhyError, match="the model has them in the order force, torque"):
        ww.explain(FCN(width=4, epochs=1).fit(train), swapped, "saliency")


@pytest.mark.parametrize(
    "model",
    [
        ConvTimeNet(filters=2, epochs=20, learning_rate=0.01),
        MTEXCNN(width=4, epochs=40, learning_rate=0.01),
        GroupedFCN(groups=GROUPS, epochs=20),
    ],
)
def test_deeplift_finds_the_channel_that_it_learned(model):
    test = planted(channels=4, seed=1)
    assert model.fit(planted(channels=4)).score(test) >= 0.95
    why = ww.explain(model, test[1], "deeplift", background=planted(channels=4))
    assert why.by_channel().iloc[0].idxmax() == "channel 3"


@pytest.mark.parametrize("model", [ConvTimeNet(filters=2, epochs=1), GroupedFCN(epochs=1)])
def test_the_cam_identity(model):
    data = planted(4, channels=2)
    module = model.fit(data).network()
    cam = ww.explain(module, data.X, "cam", target=1, score="logit").values
    assert_close(
        cam.mean(axis=(1, 2)) + module.head.bias[1].item(), module(torch.tensor(data.X))[:, 1]
    )


def test_a_pretrained_trunk_serves_other_lengths_and_classes_and_can_stay_frozen(tmp_path):
    three_classes = ww.Dataset(noise(6, 1, 20), [0, 1, 2] * 2)
    model = ConvTimeNet(filters=2, epochs=20, learning_rate=0.01, frozen=2)
    model.pretrain([planted(), three_classes]).fit(planted(length=60, seed=1))
    trunk = ww.read(model.save(tmp_path / "model.ww")).network().trunk.state_dict()
    assert all(np.array_equal(trunk[name], weight) for name, weight in model.pretrained.items())
    test = planted(length=60, seed=2)
    assert model.score(test.X, test.y) >= 0.95
    with pytest.raises(ww.WhenwhyError, match="other channels"):
        model.fit(planted(channels=2))


def changed_by_channel(layer, channel, channels):
    x = torch.tensor(noise(1, channels, 48))
    other = x.clone()
    other[:, channel] += 1
    return (layer(x) != layer(other))[0]


def test_mtex_keeps_channels_apart_in_its_first_stage_and_gives_both_maps():
    data = planted(4, channels=3)
    model = MTEXCNN(width=4, epochs=1).fit(data)
    changed = changed_by_channel(model.network().by_channel, 1, 3)
    assert changed.any(dim=2).any(dim=0).tolist() == [False, True, False]
    by_channel, by_time = (
        ww.explain(model, data, "grad_cam", layer=n).values for n in ("by_channel", "by_time")
    )
    assert (by_channel.shape, by_time.shape) == ((4, 3, 48), (4, 1, 48))
    assert by_channel.min() >= 0
    np.testing.assert_allclose(ww.explain(model, data, "grad_cam").values, by_time, atol=1e-7)
    with pytest.raises(ww.WhenwhyError, match="at least 13 steps"):
        MTEXCNN().fit(noise(2, 1, 12), [0, 1])
    MTEXCNN(width=2, epochs=1).fit(noise(2, 1, 13), [0, 1])


def test_a_channel_affects_only_its_own_group():
    module = GroupedFCN(groups=GROUPS, width=2, epochs=1).fit(planted(4, channels=4)).network()
    changed = changed_by_channel(module.groups, 3, 4).any(dim=1)
    assert changed[4:].any() and not changed[:4].any()


@pytest.mark.parametrize("groups", [[[0, 1], [1]], [[0, 2]], [[0], [], [1]], ["ab"]])
def test_groups_must_name_each_channel_once(groups):
    with pytest.raises(ww.WhenwhyError, match="each of the channels"):
        GroupedFCN(groups=groups).fit(planted(4, channels=2))


def test_the_autoencoder_keeps_a_small_difference_on_a_large_common_shape():
    X = 1e-2 * planted().X + 5 * np.sin(np.arange(48))
    model = Autoencoder.trained_on(X, latent=None, epochs=40, seed=0, progress=False)
    heights = (model.decode(model.encode(X)) - 5 * np.sin(np.arange(48)))[:, 0, BUMP].mean(axis=1)
    assert heights[::2].max() < 0.01 < 0.02 < heights[1::2].min()
