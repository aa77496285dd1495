import numpy as np
import pytest
import torch
from sklearn.neighbors import NearestNeighbors
from toys import assert_close, bump_model, cnn, linear, noise, planted

import whenwhy as ww
from whenwhy.blackbox.nearest import distances


def neighbours(model, X, **options):
    return ww.explain(model, X, "neighbours", **{"background": planted(20)} | options)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_it_matches_scikit_learn_on_the_input_of_the_last_linear_layer(metric):
    network, background, X = cnn(), noise(30, 1, 20), noise(3, 1, 20, seed=1)
    known, asked = (network[:-1](torch.tensor(part)).detach().numpy() for part in (background, X))
    gaps, indices = NearestNeighbors(metric=metric).fit(known).kneighbors(asked)
    why = neighbours(network, X, background=background, metric=metric)
    np.testing.assert_array_equal(why.indices, indices)
    assert_close(why.distances, gaps, 1e-3)
    np.testing.assert_array_equal(
        why.predictions, network(torch.tensor(background)).argmax(1)[indices]
    )
    assert not any(part._forward_pre_hooks for part in network.modules())


def test_far_from_zero_and_among_copies_the_order_is_exact_and_ties_go_to_the_earlier():
    background = 1e6 + np.tile(noise(9, 1, 48).astype(float), (8, 1, 1))
    why = neighbours(bump_model, 1e6 + noise(4, 1, 48, seed=1).astype(float), background=background)
    gaps = np.linalg.norm(why.X[:, None, 0] - background[:, 0], axis=2)
    np.testing.assert_array_equal(why.indices, np.argsort(gaps, kind="stable")[:, :5])


def test_a_layer_or_a_function_is_averaged_over_time():
    network, X = cnn(), noise(2, 1, 48, seed=1)
    by_layer = neighbours(network, X, embedding="6")
    by_function = neighbours(network, X, embedding=lambda X: network[:7](torch.tensor(X)))
    for why in (by_layer, by_function):
        np.testing.assert_array_equal(why.indices, neighbours(network, X).indices)


def test_a_copy_comes_first_and_the_case_itself_is_passed_over():
    background = planted(20)
    copy = neighbours(bump_model, background.X[7:8])
    assert (copy.indices[0, 0], copy.distances[0, 0]) == (7, 0)
    itself = neighbours(bump_model, background[7], k=4)
    np.testing.assert_array_equal(itself.indices[0], copy.indices[0, 1:])


@pytest.mark.parametrize("options", [{"unlike": True}, {"among": "flat"}, {"against": "flat"}])
def test_neighbours_of_another_class(options):
    why = neighbours(bump_model, planted(2, seed=1)[1], **options)
    assert set(why.labels[0]) == {"flat"} and why.agreement.tolist() == [0]


def test_words_table_plot_and_file(tmp_path):
    background = planted(4).but(ids=list("abcd"), y=["flat", "bump", "flat", "flat"])
    X = [planted(2, length=length, seed=1).X[1] for length in (48, 50)]
    explainer = ww.NearestNeighbours(bump_model, k=2).fit(background)
    again = ww.read(explainer.save(tmp_path / "explainer.ww"), model=bump_model).explain(X)
    why = ww.read(again.save(tmp_path / "why.ww"))[1]
    assert sorted(why.of().ids) == sorted(why.to_frame()["neighbour"]) == ["b", "d"]
    assert "calls them all bump; the labels call 1 of them" in why.describe()
    assert neighbours(bump_model, X[:1]).describe().endswith("all bump, and so do their labels.")
    assert why.agreement.tolist() == [0.5]
    assert len(why.plot().axes[0].lines) == 3


def test_a_regressor_and_a_small_background():
    weights, background = noise(1, 9), noise(3, 1, 9, seed=1)
    why = neighbours(linear(weights), noise(1, 1, 9, seed=2), background=background)
    assert_close(why.predictions, (weights * background).sum(axis=(1, 2))[why.indices] + 0.5)
    assert why.indices.shape == (1, 3) and why.agreement is None


def test_no_neighbour_of_that_class_is_an_error():
    with pytest.raises(ww.WhenwhyError, match="no neighbour for case 0"):
        neighbours(bump_model, planted(1, seed=1), background=planted()[::2], unlike=True)


def test_gaps_count_as_no_difference_and_warping_forgives_a_shift():
    x, others = np.array([[np.nan, 0, 1, 0, 0]]), np.array([[[5, np.nan, 0, 1, 0.0]]])
    assert distances(x, others) == pytest.approx([2**0.5])
    assert distances(x, others, "dtw") == pytest.approx([0])
