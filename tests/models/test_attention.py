"""What sets each attention and prototype classifier apart. test_contract.py has what they share."""

import functools

import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from toys import BUMP, assert_close, noise, planted

import whenwhy as ww
from whenwhy import models
from whenwhy.models.attention import ca_sfcn, prototypes, tcl, ua_crnn
from whenwhy.models.training import seeded

STEPS, SPAN = 24, 4
ATTENDING = ["ALSTMFCN", "CASFCN", "TemporalVariableAttention", "TCL", "UACRNN"]
WITH_GAPS = ["ICULSTM", "UACRNN", "RETAIN"]


def wandering(n, seed):
    """Every second case has a bump in channel 1, at a place of its own."""
    X, is_bump = 0.3 * noise(n, 3, STEPS, seed=seed), np.zeros((n, STEPS), bool)
    starts = np.random.default_rng(seed).integers(STEPS - SPAN, size=n)
    for case in range(1, n, 2):
        is_bump[case, starts[case] : starts[case] + SPAN] = True
    X[:, 1] += 3 * is_bump
    return ww.Dataset(X, np.resize(["flat", "bump"], n)), is_bump


(TRAIN, _), (TEST, IS_BUMP) = wandering(32, 0), wandering(16, 1)


@functools.cache
def fitted(name, epochs=20, **options):
    return getattr(models, name)(width=8, epochs=epochs, learning_rate=0.02, **options).fit(TRAIN)


def margins(model, data):
    """The predicted class's lead over the other, in logits."""
    return np.abs(np.diff(np.log(model.predict_proba(data)))[:, 0])


def reader_and_input(name):
    module = fitted(name).network()
    return module.reader, module.standardise(torch.tensor(TEST.X))


@pytest.mark.parametrize("name", sorted(set(models.attention.MODELS) - {"TCL"}))
def test_the_account_finds_a_wandering_motif(name):
    evidence = np.maximum(fitted(name).explain(TEST[1::2], "bump").values, 0)
    evidence /= evidence.sum()
    # A forward recurrent state carries the bump along, so attention on it may come a little late.
    lag = 2 if name in ("ALSTMFCN", "UACRNN") else 0
    assert np.sum(evidence * np.roll(IS_BUMP, lag, axis=1)[1::2, None]) > 1.5 * SPAN / STEPS
    if evidence.shape[1] > 1:
        assert evidence.sum(axis=(0, 2)).argmax() == 1


def test_tcl_finds_the_key_frame():
    """Its weights belong to positions, so a motif that wanders takes far more cases."""
    model = models.TCL(width=8, epochs=30, learning_rate=0.02).fit(planted(32))
    why = model.explain(planted(8, seed=1)[1::2])
    sees_it = range(BUMP.start - 7, BUMP.stop + 6)  # 21 of the 48 steps, by the encoder's reach
    assert set(why.details["key_frame"]) <= set(sees_it)
    assert why.values[..., sees_it].sum(axis=2).min() > 0.8


@pytest.mark.parametrize("name", models.attention.MODELS)
def test_integrated_gradients_add_up_on_it(name):
    model, x = fitted(name), TEST.X[1:2]
    why = ww.explain(model, x, "integrated_gradients", baseline=0.8 * x[0], steps=16)
    change = margins(model, x) - margins(model, 0.8 * x)
    assert why.values.sum() == pytest.approx(change[0], rel=0.1)


@pytest.mark.parametrize("name", ATTENDING)
def test_attention_is_a_distribution_that_differs_between_cases(name):
    why = fitted(name).explain(TEST)
    assert not why.signed and why.values.min() >= 0
    np.testing.assert_allclose(why.values.sum(axis=(1, 2)), 1, rtol=1e-5)
    assert not np.allclose(why.values[0], why.values[1], atol=1e-3)


@pytest.mark.parametrize(
    "name, options",
    [("RETAIN", {}), ("ICULSTM", {}), ("PrototypeNetwork", {}), ("ALSTMFCN", {"shuffle": True})],
)
def test_an_additive_account_sums_to_the_score(name, options):
    model = fitted(name, **options)
    why, score = model.explain(TEST), margins(model, TEST)
    assert why.signed
    assert_close(why.values.sum(axis=(1, 2)) + why.details["rest"], score)
    if "terms" in why.details:
        assert_close(np.sum(why.details["terms"], axis=1) + why.details["bias"], score)


@pytest.mark.parametrize("name", WITH_GAPS)
def test_padding_gets_no_weight_and_changes_nothing(name):
    model, short = fitted(name), TEST.X[:4, :, :17].copy()
    short[:, 0, 3:9] = short[:, 2] = np.nan
    padded = np.pad(short, [(0, 0), (0, 0), (0, 7)], constant_values=np.nan)
    assert_close(model.predict_proba(padded), model.predict_proba(short))
    values = model.explain(padded).values
    assert not values[..., 17:].any()
    assert_close(values[..., :17], model.explain(short).values)
    assert ww.explain(model, short[1:2], "occlusion").values.any()


@pytest.mark.parametrize("name", WITH_GAPS)
def test_training_keeps_lone_values_in_series_of_unequal_length(name):
    X = [np.full((1, 6 + case % 5), np.nan) for case in range(16)]
    for case, x in enumerate(X):
        x[0, 2], x[0, -1] = case % 2 * 2 - 1, 0
    data = ww.Dataset(X, np.arange(16) % 2)
    model = getattr(models, name)(width=4, epochs=25, learning_rate=0.05).fit(data)
    assert model.score(data, data.y) == 1
    assert model.summary().describe() and model.explain(data[0]).plot().axes
    with pytest.raises(ww.WhenwhyError, match="robust= needs series without missing"):
        model.set_params(robust="at").fit(data)


def test_alstm_fcn_splits_its_score_among_its_branches():
    model = fitted("ALSTMFCN")
    parts = model.explain(TEST).details
    total = np.sum(parts["cam"], axis=(1, 2)) + parts["recurrent"] + parts["bias"]
    assert_close(total, margins(model, TEST))
    with pytest.raises(ww.WhenwhyError, match="24 steps only"):
        fitted("ALSTMFCN", shuffle=True).predict(TEST.X[..., :20])
    with pytest.raises(ww.WhenwhyError, match="10,000 steps at most"):
        models.ALSTMFCN(shuffle=True).fit(noise(2, 1, 10_001), [0, 1])


def test_the_limit_on_the_shuffled_length_binds_only_training(monkeypatch, tmp_path):
    model = fitted("ALSTMFCN", shuffle=True)
    monkeypatch.setattr("whenwhy.models.attention.alstm_fcn._LONGEST_SHUFFLED", STEPS - 1)
    again = ww.read(model.save(tmp_path / "model.ww"))
    assert_close(again.predict_proba(TEST), model.predict_proba(TEST))


def test_ca_sfcn_looks_only_back_and_starts_without_attention():
    reader, x = reader_and_input("CASFCN")
    by_time = reader.read(x)[2]
    assert by_time.shape == (16, 3, STEPS, STEPS) and not by_time.triu(1).any()
    with seeded(0):
        fresh = ca_sfcn.CrossAttention(3, 8, 2).eval()
    plain = torch.cat([fresh.trunk(x[:, [c]]).amax(dim=2) for c in range(3)], dim=1)
    torch.testing.assert_close(fresh(x), fresh.head(plain))
    with pytest.raises(ww.WhenwhyError, match="too many"):
        fitted("CASFCN").predict(noise(1, 3, 5000))


def test_ca_sfcn_has_every_class_in_every_batch(monkeypatch):
    batches, loss = [], ca_sfcn.CASFCN._loss
    monkeypatch.setattr(
        ca_sfcn.CASFCN, "_loss", lambda model, x, y: batches.append(y) or loss(model, x, y)
    )
    models.CASFCN(width=2, epochs=1, batch_size=8).fit(TRAIN.X, [0] * 30 + [1, 2])
    assert len(batches) == 4 and all(y.bincount(minlength=3).min() >= 2 for y in batches)


def test_variable_attention_is_one_factor_of_the_map_and_reaches_the_logits():
    reader, x = reader_and_input("TemporalVariableAttention")
    logits, by_time, by_channel = reader.read(x)
    values = fitted("TemporalVariableAttention").explain(TEST).values
    assert_close(values.sum(axis=1), by_time)
    assert_close(values.sum(axis=2), by_channel)
    assert torch.autograd.grad(logits[0, 0], by_channel)[0].any()
    alone = fitted("TemporalVariableAttention", epochs=1, over_channels=False)
    assert alone.explain(TEST).values.shape == (16, 1, STEPS)


def test_in_tcl_one_step_changes_the_ratio_of_two_others():
    with seeded(0):
        attend, states = tcl.ContextualAttention(6, 4), torch.randn(1, 6, 4).repeat(2, 1, 1)
    states[1, 0] += 30
    weights = attend(states)[1]
    assert not torch.isclose(*(weights[:, 2] / weights[:, 3]), rtol=0.01)
    why = fitted("TCL", epochs=1, encoder="lstm").explain(TEST[1])
    assert f"The key frame is step {why.values.argmax()}." in why.describe()


def test_in_icu_lstm_a_channel_changes_only_its_own_term():
    other = TEST.X[:1].copy()
    other[0, 1] += 2
    terms = fitted("ICULSTM").explain(np.concatenate([TEST.X[:1], other]), "bump").details["terms"]
    assert np.isclose(*terms).tolist() == [True, False, True]


def test_icu_lstm_learns_from_static_features(tmp_path):
    age = np.linspace(20, 90, 32)
    inputs = {"ward": noise(32, 2), "age": age}
    data = ww.Dataset(noise(32, 1, 6, seed=1), np.where(age > 55, "old", "young"), inputs=inputs)
    model = ww.read(
        models.ICULSTM(width=1, learning_rate=0.1, epochs=20).fit(data).save(tmp_path / "m")
    )
    assert model.score(data, data.y) > 0.9
    weights = model.summary().to_frame().set_index(["class", "input"])["weight"]
    assert weights["old"].idxmax() == weights["young"].idxmin() == "age"
    why = model.explain(data[-2:])
    assert (
        why.names == ["signal", "age", "ward 0", "ward 1"] and "for old are age" in why.describe()
    )
    assert_close(np.sum(why.details["terms"], 1) + why.details["bias"], margins(model, data[-2:]))
    with pytest.raises(ww.WhenwhyError, match=r"trained with age of shape \(32,\)"):
        model.predict(data.X)
    with pytest.raises(ww.WhenwhyError, match="ward"):
        model.fit(data.but(inputs={"ward": ["a", "b"] * 16}))


def test_retain_reads_backwards_and_gives_nothing_for_a_missing_value():
    reader, x = reader_and_input("RETAIN")
    changed = x.clone()
    changed[:, :, 10] += 1
    moved = (reader.read(changed)[2] != reader.read(x)[2]).any(dim=2).any(dim=0)
    assert moved[9] and not moved[11:].any()
    gappy = TEST.X[1:2].copy()
    gappy[0, 1, 5] = np.nan
    assert np.argwhere(fitted("RETAIN").explain(gappy).values[0] == 0).tolist() == [[1, 5]]


def test_the_gaussian_process_agrees_with_scikit_learn():
    known, x = np.array([2, 3, 9, 14]), np.full((1, 2, 18), np.nan, dtype=np.float32)
    x[0, 0, known] = noise(4)
    process = ua_crnn.GaussianProcess(2)
    process.scale.fill_(4)
    mean, deviation = (part[0].numpy() for part in process(torch.tensor(x)))
    oracle = GaussianProcessRegressor(Matern(4, nu=0.5), optimizer=None)
    expected = oracle.fit(known[:, None], x[0, 0, known]).predict(np.c_[:18], return_std=True)
    assert_close(np.stack([mean[0], deviation[0]]), expected)
    assert not mean[1].any() and (deviation[1] == 1).all()


def test_the_length_scale_is_recovered_from_a_third_of_the_values():
    x, kept = noise(3000).astype(float), np.exp(-1 / 10)
    for step in range(1, len(x)):
        x[step] = kept * x[step - 1] + np.sqrt(1 - kept**2) * x[step]
    x[noise(3000, seed=1) > -0.43] = np.nan
    assert ua_crnn.likeliest_scale([x]) == pytest.approx(10, rel=0.25)


def test_the_bands_add_up_and_doubt_closes_their_gates():
    reader, x = reader_and_input("UACRNN")
    bands = ua_crnn.bands(x, torch.ones(16, STEPS, dtype=bool))
    assert_close(bands.sum(dim=1), x)
    assert bands[:, -1].diff().std() < x.diff().std() / 3
    assert (reader.gates(torch.linspace(0, 1, 5).expand(1, 3, 5)).diff() < 0).all()
    assert_close(fitted("UACRNN").explain(TEST).details["mean"], TEST.X)


def test_ua_crnn_refuses_steps_of_another_length():
    model = models.UACRNN(width=2, units=2, epochs=1).fit(TEST.but(times=np.arange(STEPS)))
    with pytest.raises(ww.WhenwhyError, match="2 times as long"):
        model.predict(TEST.but(times=2 * np.arange(STEPS)))
    with pytest.raises(ww.WhenwhyError, match=r"differ in length.*every="):
        model.fit(TEST.but(times=np.arange(STEPS) ** 2))


def test_the_diversity_penalty_keeps_prototypes_apart():
    spread = [prototypes.crowding(size * torch.eye(3)) for size in (0, 0.5, 0.71, 1, 5)]
    assert spread == sorted(spread, reverse=True) and spread[0].isfinite()
    loose, apart = (fitted("PrototypeNetwork", **o) for o in ({"diversity": 0}, {}))
    gaps = [torch.pdist(model.network().reader.prototypes).min() for model in (loose, apart)]
    assert gaps[1] > 2 * gaps[0]


def test_a_prototype_decodes_to_its_class():
    found = (
        models.PrototypeNetwork(width=8, epochs=40, learning_rate=0.02).fit(planted(16)).summary()
    )
    in_use = found.counts > 0
    is_bump = found.classes[found.weights.argmax(axis=1)][in_use] == "bump"
    assert np.array_equal(found.decoded[in_use, 0, 22:26].mean(axis=1) > 1.5, is_bump)
    assert np.array_equal(found.nearest.y[in_use] == "bump", is_bump)
