import numpy as np
import pandas as pd
import pytest

import whenwhy as ww
from whenwhy.data.filling import fill_missing
from whenwhy.data.splitting import hold_out

HOURS = pd.date_range("2024-01-01", periods=100, freq="h")
RECORDING = pd.DataFrame({"load": np.arange(100.0) ** 2, "heat": -np.arange(100.0)}, HOURS)


def test_forecasting_windows_keep_dates_and_look_ahead(load):
    data = load(RECORDING, window=10, forecast="HEAT", horizon=2, stride=3)
    assert data.X.shape == (30, 2, 10) and data.targets[1] == "heat, 2 steps ahead"
    np.testing.assert_array_equal(data.X[4], RECORDING[12:22].T)
    np.testing.assert_array_equal(data.times[4], HOURS[12:22])
    assert (data.ids[4], data.y[4].tolist(), data.task) == (12, [-22, -23], "regression")


def test_test_windows_come_after_all_that_training_saw(load):
    train, test = hold_out(load(RECORDING, window=10, forecast="heat", horizon=3), seed=0)
    assert len(test) == 26
    assert (-train.y).max() + 1 == (-test.X[:, 1]).min()


@pytest.mark.parametrize("labels", [np.repeat([*"ab"], 50), np.tile(np.repeat([*"ab"], 10), 5)])
def test_labelled_windows_share_no_step_and_both_parts_have_every_class(load, labels):
    data = load(RECORDING.assign(label=labels), window=5, stride=2)
    assert data.y.tolist() == labels[4::2].tolist()
    train, test = hold_out(data, seed=0)
    assert set(train.y) == set(test.y) == {"a", "b"}
    assert not np.isin(train.X[:, 1], test.X[:, 1]).any()


def test_a_window_that_only_touches_a_test_window_is_kept(load):
    train, test = hold_out(load(RECORDING.assign(label=np.repeat([*"ab"], 50)), window=5))
    assert (len(train), test.ids.tolist()) == (14, [35, 40, 45, 85, 90, 95])


def test_recordings_of_one_class_each_are_held_out_whole(load):
    frame = RECORDING.assign(id=np.repeat([*"pqrs"], 25), label=np.repeat([*"abab"], 25))
    train, test = hold_out(load(frame, window=5), seed=0)
    assert not {id[0] for id in train.ids} & {id[0] for id in test.ids}
    assert len(train) == len(test) == 10


def test_no_target_is_made_up_and_no_later_value_fills_a_window(load):
    gappy = RECORDING.copy()
    gappy.iloc[20, 0] = np.nan
    data = load(gappy, window=5, forecast="load", fill="linear")
    assert 15 not in data.ids and "1 window with a missing target" in data.notes[-1]
    assert data.X[data.ids == 16][0, 0, -1] == 19**2


def test_a_jump_in_time_is_pointed_out_and_a_grid_closes_it(load):
    broken = RECORDING.drop(HOURS[40:50])
    assert "jump in 1 place" in load(broken, window=10).notes[-1]
    assert np.isnan(load(broken, window=10, every="1h").X[4]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 101}, "longest recording has 100"),
        ({"window": 5, "horizon": 1}, "forecast=: load, heat"),
        ({"forecast": "load"}, "needs window="),
        ({"windows": 5}, "Did you mean 'window'"),
        ({"every": 5}, "duration"),
        ({"fill": "spline"}, "linear, previous"),
    ],
)
def test_bad_options(load, options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        load(RECORDING, **options)


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("linear", [2, 2, 3, 6, 6]),
        ("previous", [2, 2, 2, 6, 6]),
        ("mean", [4, 2, 4, 6, 4]),
        (0, [0, 2, 0, 6, 0]),
    ],
)
def test_fills_follow_real_time(load, how, expected):
    data = load("time,a\n0,\n1,2\n2,\n5,6\n6,\n", fill=how)
    assert data.X[0, 0].tolist() == expected and data.filled[0].sum() == 3


def test_a_result_says_what_was_filled_in_each_case(tmp_path):
    data = fill_missing(ww.Dataset([[1, np.nan, 3, 4], [1, 2, 3, 5]]), "linear")
    why = ww.explain(ww.wrap(lambda X: X.sum(axis=(1, 2)), output="values"), data, "occlusion")
    why = ww.read(why.save(tmp_path / "why.ww"))
    assert "Missing values (1 of 4) were filled by straight lines" in why[0].describe()
    assert "filled" not in why[1].describe()
    assert why.to_frame()["filled"].tolist() == [False, True] + [False] * 6


def test_test_cases_lend_no_mean_to_training():
    X = np.arange(10.0)[:, None, None].repeat(3, axis=2)
    X[0] = np.nan
    data = fill_missing(ww.Dataset(X, ["rare"] + ["a"] * 9), "mean")
    train, _ = hold_out(data, seed=0)
    assert train.X[0, 0, 0] == pytest.approx(train.X[1:].mean()) != data.X[0, 0, 0]
