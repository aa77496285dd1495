"""What sets each shapelet model apart."""

from itertools import combinations

import numpy as np
import pytest
import torch
from toys import BUMP, assert_close, noise, planted

from whenwhy import models
from whenwhy.models.patterns import bsp_cover
from whenwhy.models.patterns.adversarial import Contest
from whenwhy.models.patterns.base import Training
from whenwhy.models.patterns.bsp_cover import are_similar
from whenwhy.models.patterns.covering import cover_counts
from whenwhy.models.patterns.cuttings import best_splits
from whenwhy.models.patterns.generalised import Paths
from whenwhy.models.shapelets import Shapelets
from whenwhy.models.training import seeded
from whenwhy.shapes.matching import best_matches
from whenwhy.shapes.paths import nearest_paths
from whenwhy.shapes.strip import Strip

DATA = planted(24)
STRIP, TARGETS = Strip.of(DATA.X), np.arange(24) % 2


def waves(n=24):
    """Smooth series, so that looking like the data is a demand. Odd cases have a bump."""
    X = np.sin(np.arange(48) / 4 + 3 * noise(n, 1, 1)) + 0.02 * noise(n, 1, 48, seed=1)
    X[1::2, 0, BUMP] += np.hanning(8)
    return X, np.arange(n) % 2


def test_information_gain_in_bits_with_its_threshold_and_separation():
    distances = np.array([[1.0, 2, 6, 7], [1, 6, 2, 7], [3, 3, 3, 3]])
    gains, thresholds, gaps = best_splits(distances, np.array([0, 0, 1, 1]))
    assert_close(gains, [1, 1.5 - 0.75 * np.log2(3), 0])
    assert (thresholds[0], gaps[0]) == (4, 5)


def test_replaying_the_trees_path_gives_its_prediction():
    X, y = noise(45, 1, 30), np.arange(45) % 3
    tree = models.ShapeletTree(candidates=30, depth=3).fit(X, y)
    leaves = []
    for x, words in zip(X, tree.explain(X).notes, strict=True):
        branch, scaled = -1, Strip.of([(x - tree.mean_) / tree.deviation_])
        while branch in tree.parents_:
            node = tree.parents_.index(branch)
            distance = best_matches(scaled, 0, tree.shapelets_[node].values[None], normalise=True)
            is_far = distance[0].item() >= tree.thresholds_[node]
            assert f"{'far from' if is_far else 'near'} shapelet {node + 1} from case" in words
            branch = 2 * node + is_far
        assert words.count("shapelet") <= 3
        leaves.append(branch)
    shares = [np.eye(3)[y[np.equal(leaves, leaf)]].mean(axis=0) for leaf in leaves]
    assert len(set(leaves)) > 3
    assert_close(tree.predict_proba(X), shares)


def test_the_transform_keeps_unlike_shapelets_in_equal_numbers_that_do_not_overlap():
    data = DATA[:8]
    model = models.ShapeletTransform(candidates=2000, per_class=6).fit(data)
    kept, distances = model.shapelets_, model.transform(data.X)
    assert np.bincount([cutting.case % 2 for cutting in kept]).tolist() == [6, 6]
    for one, other in combinations(kept, 2):
        assert one.case != other.case or one.stop <= other.start or other.stop <= one.start
    assert distances[[cutting.case for cutting in kept], range(12)].max() < 1e-6
    assert np.triu(np.corrcoef(distances[:, :6].T), 1).max() <= 0.8


@pytest.mark.parametrize("sharpness", [None, 2.0])
def test_a_shapelets_distances_and_gradients_equal_the_formula(sharpness):
    x, start = torch.tensor(noise(3, 2, 12)), noise(4, 2, 5, seed=1)
    values = torch.tensor(start, requires_grad=True)
    windows = torch.stack([x[:, None, :, s : s + 5] for s in range(8)])
    distances = (windows - values).square().mean(dim=(3, 4))
    expected = distances.min(dim=0).values
    if sharpness:
        weights = torch.exp(-sharpness * distances)
        expected = (weights * distances).sum(dim=0) / weights.sum(dim=0)
    bank = Shapelets(start, sharpness)
    got = bank(x)
    (got.sum() + expected.sum()).backward()
    assert_close(got.detach(), expected)
    assert_close(bank.values.grad, values.grad)


def test_learned_shapelets_leave_their_starts_and_meet_series_by_a_soft_minimum():
    X, y = waves()
    options = {"lengths": [8], "per_length": 2, "epochs": 40, "sharpness": 5}
    model = models.LearnedShapelets(**options).fit(X, y)
    still = models.LearnedShapelets(**options, learning_rate=0).fit(X, y)
    assert np.abs(model.values_ - still.values_).max() > 0.2
    assert model.history_[-1] < model.history_[0] / 2
    x = (X[0, 0] - model.mean_[0]) / model.deviation_[0]
    squares = np.array([np.square(x[s : s + 8] - model.values_[:, 0]).mean(1) for s in range(41)])
    soft = np.average(squares, axis=0, weights=np.exp(-5 * squares))
    expected = model.weights_ @ (soft - model.usual_) + model.bias_
    assert_close(model.decision_function(X[:1]), np.diff(expected))


def test_elis_covers_each_class_with_staircases_that_no_other_class_comes_within_a_bin_of():
    low, width = STRIP.values.min(), np.ptp(STRIP.values) / 10
    for target, words in enumerate(models.ELIS()._discover(STRIP, TARGETS)):
        assert (cover_counts(words, 24) > 0).tolist() == (target == TARGETS).tolist()
        for word in words:
            size = len(word.values) // len(word.letters)
            assert_close(word.values, np.repeat(low + (word.letters + 0.5) * width, size))
            means = np.array([np.convolve(x[0], np.ones(size) / size, "valid") for x in DATA.X])
            bins = np.minimum((means - low) // width, 9)
            spelled = np.lib.stride_tricks.sliding_window_view(
                bins, len(word.values) - size + 1, axis=1
            )[..., ::size]
            is_near = np.abs(spelled - word.letters).sum(axis=2).min(axis=1) <= 1
            assert is_near[word.covers].all()
    assert max(word.values.max() for word in words) > 2  # the bump, at its own height


def test_elis_lets_a_word_cover_series_that_are_one_bin_off():
    levels = np.array([0, 3.5, 4.5, 5.5, 10])[:, None, None] * np.ones(10)
    words = models.ELIS()._discover(Strip.of(levels), np.array([0, 1, 1, 1, 0]))[1]
    assert all(word.covers.sum() == 1 for word in words)  # these differ in every place
    levels[1:4, 0, 5:] = 8.5
    words = models.ELIS()._discover(Strip.of(levels), np.array([0, 1, 1, 1, 0]))[1]
    assert words[0].letters.tolist() == [4, 8] and words[0].covers[1:4].all()


@pytest.mark.parametrize(
    ("other", "expected"),
    [("abcd", True), ("abcc", True), ("bbcc", False), ("abca", False), ("bcda", True)],
)
def test_which_words_bspcover_takes_for_similar(other, expected):
    one, other = (np.array([*map(ord, word)], dtype=np.int8) for word in ("abcd", other))
    assert are_similar(one, other, 4) is expected


def test_bspcover_drops_words_like_another_classs_and_covers_again_with_fresh_ones():
    def discovered(rows, **options):
        strip = Strip.of(np.array([-2, -0.5, 0, 0.5, 2])[np.array(rows)][:, None])
        classes = models.BSPCover(**options)._discover(strip, np.array([0, 0, 1]))
        return [["".join(map(str, word.letters)) for word in words] for words in classes]

    assert discovered([[0, 0], [4, 4], [2, 2]]) == [["00", "44"], ["22"]]
    assert discovered([[0, 0], [4, 4], [0, 0]]) == [["44"], []]
    assert discovered([[0, 0], [4, 4], [0, 1]]) == [["44"], []]
    rows = [[0, 0, 4, 4], [0, 0, 4, 4], [2, 2, 2, 2]]
    assert [len(discovered(rows, rounds=p)[0]) for p in (1, 2)] == [1, 2]


def test_bspcover_rates_only_so_many_words_but_each_against_all(monkeypatch):
    monkeypatch.setattr(bsp_cover, "_MOST_RATED", 2)
    rows = np.array([[0, 0], [0, 0], [4, 4], [4, 4], [2, 2], [0, 1]])
    strip = Strip.of(np.array([-2, -0.5, 0, 0.5, 2])[rows][:, None])
    own, other = models.BSPCover()._discover(strip, np.array([0, 0, 0, 0, 0, 1]))
    assert [word.letters.tolist() for word in own] == [[4, 4]] and not other


@pytest.mark.parametrize("kind", [models.ELIS, models.BSPCover])
def test_training_starts_from_the_words_or_else_from_k_means(kind):
    model = kind(epochs=3).fit(np.concatenate([DATA.X[:4]] * 2), [0] * 4 + [1] * 4)
    assert model.coverage_ == [0, 0] and model.owners_.tolist() == [0, 0, 0, 1, 1, 1]
    model = kind(epochs=1, learning_rate=0).fit(DATA)
    assert min(model.coverage_) > 0.9
    # Decoded letters give a few levels, and at most the midpoints between them; centres would not.
    assert all(len(np.unique(shapelet.round(3))) <= 13 for shapelet in model.shapelets_)
    assert max(shapelet.size for shapelet in model.shapelets_) > 13


def test_each_adversarial_phase_changes_only_its_own_parameters():
    with seeded(0):
        training = Training(DATA, STRIP, TARGETS)
        contest = Contest(models.AdversarialShapelets(), training, np.random.default_rng(0))
        parts = {"bank": contest.bank, "head": contest.head, "critic": contest.critic}

        def changed_by(move):
            before = {name: next(part.parameters()).clone() for name, part in parts.items()}
            move()
            return {n for n, part in parts.items() if not next(part.parameters()).equal(before[n])}

        contest.classify()  # the head starts at zero, and so passes nothing back at first
        assert changed_by(contest.classify) == {"bank", "head"}
        assert changed_by(contest.criticise) == {"critic"}
        assert changed_by(contest.imitate) == {"bank"}


def test_the_critic_brings_shapelets_nearer_to_real_stretches():
    options = {"lengths": [12], "epochs": 12, "learning_rate": 0.03}
    gaps = [
        models.AdversarialShapelets(**options, phases=phases).fit(*waves()).gaps_.mean()
        for phases in [(5, 20, 17), (5, 0, 0)]
    ]
    assert gaps[0] < 0.7 * gaps[1]


def test_the_pull_brings_generalised_shapelets_nearer_to_real_stretches():
    fits = [models.GeneralisedShapelets(epochs=80, pull=pull).fit(*waves()) for pull in (0.03, 0)]
    assert fits[0].gaps_.mean() < 0.7 * fits[1].gaps_.mean()


def test_a_paths_length_gets_the_gradient_that_differences_give():
    x, bank = torch.tensor(waves(3)[0]).float(), Paths(noise(1, 1, 6), np.array([0.3]), 47)
    strip, (knots, spans, scales) = Strip.of(x.numpy()), bank.as_arrays()

    def logs(change):
        return (
            np.log(nearest_paths(strip.values, strip.bounds, knots, spans + change, scales)[0]) / 2
        )

    found = bank(x)
    found.sum().backward()
    assert_close(found.detach(), logs(0))
    slope = (logs(0.01) - logs(-0.01)).sum() / 0.02
    assert_close(bank.span_logits.grad, [slope * 47 * 0.3 * 0.7], 0.02)


def test_generalised_shapelets_learn_which_channel_matters_and_bridge_gaps():
    data = planted(24, channels=3)
    data.X[::3, :, 5:9] = data.X[0, 1] = np.nan
    model = models.GeneralisedShapelets(epochs=40).fit(data)
    assert model.scales_.argmax() == 2 and "channel 2" in model.summary().overview
    filled = data.X[3:4].copy()
    filled[0, :, 4:10] = np.linspace(filled[0, :, 4], filled[0, :, 9], 6, axis=1)
    assert_close(model.decision_function(data.X[3:4]), model.decision_function(filled))
    assert np.isfinite(model.explain(data[:2]).values).all()
