import copy
import functools

import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from torch import nn
from toys import (
    BUMP,
    Lambda,
    assert_close,
    bump_model,
    cnn,
    noise,
    planted,
    randomised,
    trained_fcn,
)

import whenwhy as ww
from whenwhy.blackbox.network import Network
from whenwhy.blackbox.tap import Tap
from whenwhy.explainers.internals.cphap import organise, strongest_units
from whenwhy.explainers.internals.filter_clusters import cluster_filters, trace_distances
from whenwhy.explainers.internals.sparsifier import penalty
from whenwhy.explanations.filters import INACTIVE
from whenwhy.shapes.series_statistics import channel_statistics, point_kinds

X = noise(6, 1, 30)
BUMPS = planted(20, seed=3)[1::2]


def strided(forward=lambda m, x: m.second(m.first(x).relu()).relu()):
    parts = {
        "first": nn.Conv1d(1, 8, 5, stride=2, padding=2),
        "second": nn.Conv1d(8, 8, 3, dilation=2),
        "head": nn.Linear(8, 2),
    }
    return randomised(Lambda(lambda m, x: m.head(forward(m, x).mean(-1)), **parts))


def untraceable(m, x):
    return m.second(m.first(x).relu()).relu() if x.isfinite().all() else None


@functools.cache
def bump_detector():
    """Three filters respond to a high level and decide; five random ones have next to no say."""
    pool = nn.AdaptiveAvgPool1d(1), nn.Flatten()
    model = randomised(nn.Sequential(nn.Conv1d(1, 8, 5), nn.ReLU(), *pool, nn.Linear(8, 2)))
    with torch.no_grad():
        model[0].weight[:3], model[0].bias[:3] = 0.2, torch.tensor([-0.3, -1, -1.5])
        model[-1].weight *= 0.1
        model[-1].weight[1, :3], model[-1].bias[:] = 10, torch.tensor([3, 0])
    return ww.wrap(model, classes=["flat", "bump"])


@functools.cache
def fitted(kind, **options):
    return kind(bump_detector(), **options).fit(planted())


def near_the_bump(step):
    return BUMP.start - 4 <= step < BUMP.stop + 4


@pytest.mark.parametrize(
    ("model", "layer"), [(strided(), None), (strided(), "second"), (strided(untraceable), None)]
)
def test_receptive_fields_traced_named_and_measured(model, layer):
    network = Network(model, None)
    start, stop = Tap(network, X[0], layer).fields(network.tensor(X))
    assert start.tolist() == [max(0, 2 * unit - 2) for unit in range(11)]
    assert stop.tolist() == [min(30, 2 * unit + 11) for unit in range(11)]


def test_cphap_goes_back_from_a_block_that_sees_everything():
    def gated(m, x):
        features = m.first(x).relu()
        return m.second(features * features.mean(-1, keepdim=True)).relu()

    assert ww.explain(strided(gated), X, "cphap", background=X).library.length == 5


@pytest.mark.parametrize("method", ["tsviz", "cphap"])
def test_a_wrong_layer_gets_the_right_ones(method):
    with pytest.raises(ww.WhenwhyError, match=r"Did you mean 'second'.*first, second, head"):
        ww.explain(strided(), X, method, background=X, layer="secnod")
    with pytest.raises(ww.WhenwhyError, match=r"not filters over time.*first, second"):
        ww.explain(strided(), X, method, background=X, layer="head")


@pytest.mark.parametrize("layer", [None, "6"])
def test_importance_before_a_pool_and_a_linear_head(layer):
    model = cnn()
    traces, weights = model[:7](torch.tensor(X)), model[-1].weight[1].abs()
    expected = {
        "gradient": weights.expand(6, -1),
        "gradient_activation": weights * traces.mean(-1),
        "ablation": weights * traces.mean(-1),
        "peak": traces.amax(-1),
    }
    for importance, truth in expected.items():
        options = {"layer": layer, "importance": importance, "score": "logit", "target": 1}
        why = ww.explain(model, X, "tsviz", background=X[:2], **options)
        assert_close(why.details["importance"], truth)
    assert why.survey.layer == "layer 6"


def test_a_filters_saliency_is_the_gradient_of_its_summed_output():
    model, x = cnn(), torch.tensor(X, requires_grad=True)
    truth = torch.autograd.grad(model[:7](x)[:, 5].sum(), x)[0].abs()
    assert_close(ww.TSViz(model).fit(X).filter_saliency(X, [2, 5])[:, 1], truth)


def test_distances_equal_a_plain_banded_dtw():
    traces = noise(3, 20)
    a, b = ((t - t.min()) / np.ptp(t) for t in traces[[0, 2]])
    table = np.full((21, 21), np.inf)
    table[0, 0] = 0
    for i, j in np.ndindex(20, 20):
        if abs(i - j) <= 2:
            table[i + 1, j + 1] = (a[i] - b[j]) ** 2 + min(*table[i, j : j + 2], table[i + 1, j])
    assert_close(trace_distances(traces)[0, 2], np.sqrt(table[-1, -1]))


def test_two_families_of_filters_give_two_clusters():
    steps = np.arange(300)
    waves = [size * np.sin((steps + size) / 9) for size in (1, 2, 3)]
    traces = np.array([*waves, steps, 5 * steps + 1, 0 * steps])
    clusters, *_ = cluster_filters(trace_distances(traces), np.ptp(traces, axis=1) > 0)
    assert clusters.tolist() == [0, 0, 0, 1, 1, INACTIVE]


def test_tsviz_finds_the_bump_and_its_ranking_holds():
    why = fitted(ww.TSViz).explain(BUMPS)
    assert near_the_bump(why.values.mean(axis=0).argmax())
    assert near_the_bump(why.details["traces"][0][0].argmax())
    assert "the ranking holds" in why.survey.describe()
    scores = ww.evaluate(bump_detector(), BUMPS, why, metrics="filter_removal")
    assert scores["filter_removal"].passed and scores["filter_pruning"].passed
    why.details["importance"] *= -1
    backwards = ww.evaluate(bump_detector(), BUMPS, why, metrics="filter_removal")
    assert not backwards["filter_removal"].passed
    for result in (why, why.survey):
        plt.close(result.plot())


def test_inversion_of_a_linear_model_reaches_the_nearest_solution():
    layers = randomised(nn.Sequential(nn.Conv1d(2, 3, 3), nn.Flatten(), nn.Linear(24, 1)))
    start, background = noise(1, 2, 10), np.resize([-1.0, 1.0], (40, 2, 10))
    background[0] *= 9
    viz = ww.TSViz(ww.wrap(layers, output="values")).fit(background)
    x = torch.tensor(start, requires_grad=True)
    (weights,) = torch.autograd.grad(before := layers(x).sum(), x)
    weights[:, 0] = 0
    found = viz.invert(2.0, start=start, channels=[1], optimiser="descent", rate=0.05, steps=80)
    assert_close(found.series, (x + weights * (2 - before) / weights.square().sum())[0], 1e-3)
    np.testing.assert_array_equal(found.series[0], start[0, 0])


def test_inversion_reaches_a_class_or_excites_a_filter(tmp_path):
    viz = fitted(ww.TSViz)
    found = viz.invert("bump", steps=40, rate=0.1)
    assert found.predictions.tolist() == ["flat", "bump"]
    assert ww.read(found.save(tmp_path / "found.ww")).describe() == found.describe()
    plt.close(found.plot())
    leader = int(viz.survey().ranking[0])
    before, after = viz.activations(viz.invert(filter=leader, steps=20).data)[:, leader]
    assert after.mean() > before.mean()


def test_pruning_silences_filters_in_a_copy_and_fine_tuning_heals():
    model, background = cnn(), noise(32, 1, 30)
    original, viz = copy.deepcopy(model), ww.TSViz(model).fit(background)
    with torch.no_grad():
        truth = original(torch.tensor(background))
        original[-1].weight[:, viz.survey().ranking[2:]] = 0
        cut, healed = (viz.prune(0.25, epochs=n).model(torch.tensor(background)) for n in (0, 20))
    assert_close(cut, original(torch.tensor(background)))
    assert (healed - truth).square().mean() < 0.8 * (cut - truth).square().mean()
    assert_close(viz.context.box.outputs(background), truth)
    assert ww.explain(viz.prune("clusters"), X, "saliency").values.any()


def test_each_run_keeps_its_peak():
    activations = np.array([[[0, 2, 3, 0, 5], [4, 2, 0, 0, 0]], [[0, 0, 0, 0, 0], [0, 0, 2, 0, 0]]])
    found = np.transpose(strongest_units(activations, np.array([1, 1])))
    assert found.tolist() == [[0, 0, 2], [0, 0, 4], [0, 1, 0], [1, 1, 2]]


def test_the_map_separates_two_motifs():
    points = 0.1 * noise(40, 6) + np.resize([[1], [-1]], (40, 1))
    nodes = organise(points, 3, np.random.default_rng(0))
    assert not set(nodes[::2]) & set(nodes[1::2])


def test_cphap_finds_the_bump_and_patterns_are_the_means_of_their_members():
    explainer = fitted(ww.CPHAP, grid=1)
    why, library = explainer.explain(planted()), explainer.learned["library"]
    assert near_the_bump(why.values[1::2].mean(axis=0).argmax())
    members = [
        why.X[case][:, period.start : period.stop]
        for case in range(len(why))
        for period in why.periods(case)
        if period.pattern == 1
    ]
    assert len(members) == library.sizes[1]
    assert_close(library.means[1], np.mean(members, axis=0))
    assert_close(library.deviations[1], np.std(members, axis=0))
    traces = fitted(ww.TSViz).activations(planted())
    assert (traces > library.thresholds[:, None]).mean(axis=(0, 2)).max() <= 0.051
    for result in (why, library):
        plt.close(result.plot())


def test_cphap_shares_each_units_excess_among_the_steps_that_it_sees():
    model = strided()
    why = ww.explain(model, X, "cphap", background=X, quantile=0.8)
    traces = model.second(model.first(torch.tensor(X)).relu()).relu().detach().numpy()
    spreads = np.maximum(traces.std(axis=(0, 2)), 1e-9)
    excess = ((traces - np.quantile(traces, 0.8, axis=(0, 2))[:, None]) / spreads[:, None]).clip(0)
    sees = np.abs(np.arange(30) - (2 * np.arange(11)[:, None] + 4)) <= 6
    assert_close(why.values[:, 0], excess.sum(axis=1) @ (sees / sees.sum(axis=1, keepdims=True)))


def test_the_activation_test_prefers_cphap_to_a_map_that_points_elsewhere():
    why = fitted(ww.CPHAP, grid=1).explain(BUMPS)
    good, bad = (
        ww.evaluate(bump_detector(), BUMPS, maps, metrics="activation_test", controls=3)
        for maps in (why, np.roll(why.values, 22, axis=-1))
    )
    assert good["activation_test", "zero"].passed and not bad["activation_test", "zero"].passed
    assert not good.curves["activation_test (zero)"]["protected"][:, 0].any()
    with pytest.raises(ww.WhenwhyError, match="not a network"):
        ww.evaluate(bump_model, BUMPS, why, metrics="activation_test")


def spiked():
    X = 0.1 * noise(1, 2, 60)
    X[0, 1, 41] = 6
    return ww.Dataset(X, channels=("flow", "pressure"), units=("", "bar"))


def spike_detector(X):
    return np.where(X[:, 1].max(axis=1) > 3, "fault", "normal")


def test_tsxplain_tells_the_spike_and_confirms_it():
    why = ww.explain(spike_detector, spiked(), "tsxplain")
    (point,) = why.facts()
    assert (point.channel, point.step, point.value) == (1, 41, 6)
    assert why.describe() == (
        "Predicted fault. The model relied on the highest spike of pressure at step 41. With a "
        "straight line in place of that stretch, the model says normal, so this is stated with "
        "high confidence."
    )
    expert = why.describe("expert")
    assert f"is 6.0 bar, {point.deviations:.1f} deviations above" in expert
    assert ww.explain(spike_detector, spiked(), "occlusion").describe().split(". ")[1] in expert
    plt.close(why.plot())


def test_tsxplain_has_low_confidence_where_the_check_changes_nothing():
    def level(X):
        return np.stack([np.zeros(len(X)), X[:, 1].mean(axis=1) + 5], axis=1)

    why = ww.explain(level, spiked(), "tsxplain")
    assert why.facts() and not why.confirmed[0]
    assert "still says class 1, so this is stated with low confidence" in why.describe()


def test_the_statistics_of_a_step_and_of_a_constant():
    step = channel_statistics(np.repeat([0.0, 2.0], 10))
    assert (step["level_shift"], step["lumpiness"], step["deviation"]) == (2, 0, 1)
    assert step["kl_score"] == pytest.approx(np.log(11) / 2)
    assert not any(channel_statistics(np.ones(25)).values()) and not point_kinds(np.ones(25), 3)


def test_the_penalty_alone_is_least_at_the_soft_threshold():
    z = torch.tensor(noise(50))
    best = nn.functional.softshrink(z, 0.25)
    for nudge in 0.01 * torch.tensor(noise(20, 50, seed=1)):
        assert penalty(z, best, 1, 0.5, None) < penalty(z, best + nudge, 1, 0.5, None)


def test_saliency_weighs_the_error_and_the_rest_weighs_the_size():
    z, kept, saliency = torch.tensor([[5.0], [2.0], [0.75]])
    assert penalty(z, kept, 2, 3, saliency) == 0.75 * 2 * 3**2 + 0.25 * 3 * 2


@pytest.mark.parametrize("weighting", ["even", "saliency"])
def test_tsinsight_keeps_the_bump_and_little_else(weighting):
    why = fitted(ww.TSInsight, epochs=20, weighting=weighting).explain(BUMPS)
    assert why.details["prediction"] == ["bump"] * len(BUMPS)
    assert why.suppressed.min() > 0.5 and why.check.agreement == 1
    assert why.check.accuracy is None  # the model was trained on this background
    assert near_the_bump(why.values.mean(axis=0).argmax())
    assert near_the_bump(why.check.overall.argmax())
    np.testing.assert_allclose(why.series[why.values == 0], planted().X.mean(), atol=0.03)
    plt.close(why.plot())


def test_what_was_learned_from_the_model_is_learned_again_from_a_random_one():
    explainer = ww.TSInsight(bump_detector(), epochs=4).fit(planted(12))
    scores = ww.evaluate(bump_detector(), BUMPS, explainer, metrics="model_randomisation")
    assert scores["model_randomisation"].mean < 0.99


@pytest.mark.parametrize("method", ["tsviz", "cphap"])
def test_each_case_keeps_its_own_further_inputs(method):
    class Scaled(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = cnn()

        def forward(self, x, gain):
            return self.layers(x * gain[:, None, None])

    gains = np.float32([1, 2, 1, 2, 1, 2])
    data, model = ww.Dataset(X, inputs={"gain": gains}), ww.wrap(Scaled(), inputs=["gain"])
    scaled = X * gains[:, None, None]
    got = ww.explain(model, data, method, background=data)
    expected = ww.explain(cnn(), scaled, method, background=scaled)
    if method == "tsviz":
        assert_close(got.details["importance"], expected.details["importance"])
    else:
        assert_close(got.values, expected.values)


def test_tsinsight_quotes_accuracy_on_cases_that_the_model_never_saw():
    explainer = ww.TSInsight(trained_fcn(), epochs=20).fit(planted(seed=5))
    assert explainer.explain(BUMPS).check.accuracy == (1, 1)
