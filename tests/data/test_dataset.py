import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from toys import noise

import whenwhy as ww
from whenwhy.data.channels import lined_up
from whenwhy.data.filling import fill_missing
from whenwhy.data.labels import find_label
from whenwhy.data.series import channel_moments, resample
from whenwhy.data.splitting import hold_out


@pytest.mark.parametrize(
    ("X", "shape"),
    [
        (np.arange(5), (1, 1, 5)),
        (np.ones((3, 5)), (3, 1, 5)),
        ([[1, 2], [3, 4]], (2, 1, 2)),
        (torch.ones(2, 3, 4, requires_grad=True), (2, 3, 4)),
    ],
)
def test_arrays_come_to_one_layout(X, shape):
    data = ww.Dataset(X)
    assert data.X.shape == shape and data.X.dtype.kind == "f"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.ones((0, 5))}, "empty"),
        ({"X": np.ones((2, 2, 2, 2))}, "shape"),
        ({"X": "beats.ts"}, "ww.load"),
        ({"X": [np.ones((2, 5)), np.ones((3, 4))]}, "Case 1 has 3 channels"),
        ({"X": np.ones((2, 5)), "y": [1]}, "1 entries for 2 cases"),
        ({"X": np.ones((2, 5)), "y": ["a", None]}, "Case 1 has no label"),
        ({"X": np.ones((2, 5)), "times": [1, 2]}, "each step"),
    ],
)
def test_bad_arrays_name_the_cause(arguments, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        ww.Dataset(**arguments)


def test_slices_keep_everything_aligned():
    data = ww.Dataset(noise(4, 1, 3), [*"abcd"], ids=[7, 8, 9, 10], times=[0, 5, 10])
    part = data[[3, 1]]
    assert (part.y.tolist(), part.ids.tolist(), len(part.times)) == (["d", "b"], [10, 8], 2)
    assert data[-1].X.shape == (1, 1, 3)


def test_labels_match_loosely_unless_that_is_ambiguous():
    assert find_label("1.0", np.array([0, 1])) == 1
    assert find_label("walking ", np.array(["Run", "Walking"])) == 1
    assert find_label("A", np.array(["a", "A"])) == 1
    assert find_label("ab", np.array(["Ab", "aB"])) is None


def test_holding_out_splits_each_class_and_keeps_ids():
    data = ww.Dataset(noise(31, 1, 3), ["a"] * 20 + ["b"] * 10 + ["c"])
    train, test = hold_out(data, seed=0)
    assert test.y.tolist() == ["a"] * 6 + ["b"] * 3
    assert sorted([*train.ids, *test.ids]) == list(range(31))


@pytest.mark.parametrize("length", [4, 23])
def test_resampling_is_linear_interpolation(length):
    x = noise(2, 3, 9)
    expected = F.interpolate(torch.tensor(x), length, mode="linear")
    np.testing.assert_allclose(resample(x, length), expected, atol=1e-5)


def test_times_may_be_a_slice_of_a_column():
    assert ww.Dataset(np.ones(3), times=pd.Series(range(9))[6:]).times[0].tolist() == [6, 7, 8]


def test_lining_up_channels_keeps_what_was_filled_and_where_windows_lie():
    X, spans = [[[1, np.nan], [3, 4]]], [[0, 5, 7]]
    test = fill_missing(ww.Dataset(X, channels=["b", "a"], spans=spans), 0)
    test = lined_up(test, ww.Dataset(np.ones((1, 3, 2)), channels=[*"abc"]))
    assert (test.filled[0][:, 1].tolist(), test.spans.tolist()) == ([False, True, False], spans)


def test_a_constant_channel_has_no_deviation():
    mean, deviation = channel_moments(np.array([[[0.1] * 3, [1, 2, 3]]]))
    assert deviation[0] == 0 and (mean[1], deviation[1] ** 2) == pytest.approx((2, 2 / 3))


def test_labels_may_be_numpys_strings_of_any_length():
    data = ww.Dataset(np.ones((2, 3)), np.array(["up", "down"], dtype="T"))
    assert data.labels.tolist() == ["up", "down"]
