import copy

import numpy as np
import pytest
import torch
from explainers_on_trial import Blind, Random
from scipy.stats import spearmanr
from sklearn.linear_model import Ridge
from toys import cnn, linear, noise

import whenwhy as ww
from whenwhy.blackbox.network import Network
from whenwhy.evaluation.randomisation import randomised
from whenwhy.evaluation.similarity import correlations

X = noise(8, 2, 100)
WEIGHTS = noise(2, 100, seed=3)


def measure(explainer, name, **options):
    return ww.evaluate(explainer.model, X, explainer, metrics=name, **options)[name]


def test_rank_correlation_is_scipys_and_undefined_for_a_constant_map():
    first, second = noise(2, 30).round(), noise(2, 30, seed=1)
    found = correlations([first, first[:1], first], [second, second, np.ones((1, 30))])
    for own, coarse in zip(found, (first, first[[0, 0]]), strict=False):
        assert own == pytest.approx(spearmanr(coarse.ravel(), second.ravel())[0])
    assert np.isnan(found[2])


def test_sensitivity_is_zero_for_a_linear_gradient_and_bounded_for_the_series_itself():
    assert measure(ww.Saliency(linear(WEIGHTS)), "max_sensitivity").mean < 1e-6
    found = measure(Blind(linear(WEIGHTS)), "max_sensitivity")
    radii = np.broadcast_to(0.02 * X.std(axis=2, keepdims=True), X.shape)
    bound = np.linalg.norm(radii, axis=(1, 2)) / np.linalg.norm(X, axis=(1, 2))
    # Uniform noise has a deviation of 0.58 of its radius.
    assert (0.55 * bound < found.values).all() and (found.values <= bound).all()
    assert measure(Random(linear(WEIGHTS)), "max_sensitivity").passed is False


def test_sensitivity_leaves_out_the_explainers_own_sampling_noise():
    explainer = ww.Occlusion(linear(WEIGHTS), baseline="background", draws=1).fit(
        noise(50, 2, 100, seed=7)
    )
    assert measure(explainer, "max_sensitivity", draws=3).mean < 0.05


def test_random_weights_undo_a_gradient_but_not_a_blind_map():
    gradient = measure(ww.Saliency(linear(WEIGHTS), form="signed"), "model_randomisation")
    blind = measure(Blind(linear(WEIGHTS)), "model_randomisation")
    assert abs(gradient.mean) < 0.2 and gradient.passed
    assert blind.mean == pytest.approx(1) and blind.passed is False


def test_layers_are_redrawn_from_the_output_down_and_only_on_a_copy():
    model = cnn(2)
    before = copy.deepcopy(model.state_dict())
    network = Network(model, None)
    changed = [
        {
            name.split(".")[0]
            for name, value in stage.module.state_dict().items()
            if not torch.equal(value, before[name])
        }
        for stage in randomised(network, 5, 0)
    ]
    assert changed[0] == {"9"} and changed[1] == {"9", "5"} and len(changed[-1]) == 5
    assert all(
        torch.equal(value, before[name]) for name, value in network.module.state_dict().items()
    )


def test_shuffled_labels_undo_a_true_map_but_not_a_blind_one():
    train = noise(400, 2, 100, seed=1)
    background = ww.Dataset(train, (train * WEIGHTS).sum(axis=(1, 2)))

    def fit(data, seed):
        return Ridge().fit(data.X.reshape(len(data), -1), data.y)

    model, options = fit(background, 0), {"metrics": "data_randomisation", "train": fit}
    true = ww.evaluate(model, X, ww.Occlusion(model, window=1).fit(background), **options)
    blind = ww.evaluate(model, X, Blind(model).fit(background), **options)
    assert abs(true["data_randomisation"].mean) < 0.3 and true["retraining"].mean > 0.99
    assert true["data_randomisation"].passed and blind["data_randomisation"].passed is False
