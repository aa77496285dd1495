import numpy as np
import pandas as pd
import pytest

import whenwhy as ww
from whenwhy.data.forecasts import forecast_times
from whenwhy.data.seen import is_among, remembered
from whenwhy.data.splitting import hold_out

HOURS = pd.date_range("2024-01-01", periods=100, freq="h")
RECORDING = pd.DataFrame({"y": np.arange(100.0), "price": 1000 + np.arange(100.0)}, HOURS)
FORECAST = {"window": 10, "forecast": "y", "horizon": 3}


def test_a_known_input_brings_its_future_and_no_other_channel_does(load):
    data = load(RECORDING, known=["price", "hour"], **FORECAST)
    assert data.channels[2:] == ("hour", "price, 3 steps ahead", "hour, 3 steps ahead")
    np.testing.assert_array_equal(data.X[:, 3, -3:], data.y + 1000)
    np.testing.assert_array_equal(data.X[:, 4, -3:], data.y % 24)
    assert (data.X[:, 0].max(axis=1) < data.y[:, 0]).all()


def test_the_upcoming_window_ends_at_the_last_value(load):
    planned = RECORDING.assign(y=RECORDING.y.where(RECORDING.y < 97))
    data = load(planned, known="price", upcoming=True, **FORECAST)
    assert data.y is None and data.X[0, :, -1].tolist() == [96, 1096, 1099]
    np.testing.assert_array_equal(forecast_times(data, 0, 3), HOURS[97:])
    assert load(RECORDING, known="hour", upcoming=True, **FORECAST).X[0, -1, -1] == 102 % 24


@pytest.mark.parametrize("rhythm", ["MS", "ME", "B", "W"])
def test_forecasts_follow_the_calendar(load, rhythm):
    dates = pd.date_range("2020-01-01", periods=100, freq=rhythm)
    data = load(RECORDING.set_index(dates), **FORECAST)
    np.testing.assert_array_equal(forecast_times(data, 7, 3), dates[17:20])
    train, test = hold_out(data, at=dates[60])
    assert train.y.max() == 59 and test.X[:, 0].min() == 60


@pytest.mark.parametrize(("rhythm", "window"), [("B", 5), ("MS", 2), ("h", 1)])
def test_a_short_window_goes_on_as_its_recording_does(load, rhythm, window):
    dates = pd.date_range("2024-01-01", periods=100, freq=rhythm)
    data = load(RECORDING.set_index(dates), **FORECAST | {"window": window})
    np.testing.assert_array_equal(forecast_times(data, 5, 3), dates[5 + window :][:3])


def test_the_users_own_windows_are_split_along_time(load):
    data = load(RECORDING, **FORECAST)
    train, test = hold_out(ww.Dataset(data.X, data.y, channels=data.channels, forecast="y"))
    assert len(test) == 26 and train.y.max() + 1 == test.X[:, 0].min()


def test_short_windows_of_counts_are_known_again_by_their_dates(load):
    counts = pd.DataFrame({"y": np.random.default_rng(0).poisson(2, 100)}, HOURS)
    seen = remembered(load(counts[:60], stride=2, **FORECAST))
    assert np.flatnonzero(is_among(load(counts, **FORECAST), seen)).tolist() == [*range(56)]


def test_all_series_split_at_one_date(load):
    frame = pd.concat([RECORDING.assign(id="long"), RECORDING[:60].assign(id="short")])
    train, test = hold_out(load(frame.reset_index(names="time"), **FORECAST))
    assert train.y.max() < test.X[:, 0].min() and set(train.spans[:, 0]) == {0, 1}


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (RECORDING.drop(HOURS[40:42]), {}, "gap between 2024-01-02 15:00 and 2024-01-02 18:00"),
        (RECORDING[:12], {}, "the series has 12 steps, and a window and its horizon take 13"),
        (RECORDING.assign(id=[*"a" * 95, *"b" * 5]), {}, "the series 'b' has 5 steps"),
        (RECORDING, {"known": "price", "upcoming": True}, "'price' .* missing at 2024-01-05 04:00"),
        (RECORDING, {"known": "y"}, "Take it out of known="),
        (RECORDING, {"known": "hours"}, "Did you mean 'hour'"),
    ],
)
def test_what_a_forecast_lacks_is_named(load, frame, options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        load(frame, **FORECAST, **options)


def test_a_missing_input_is_named_by_its_channel_and_date(load):
    data = load(RECORDING.assign(price=RECORDING.price.drop(HOURS[99])), known="price", **FORECAST)
    with pytest.raises(ww.WhenwhyError, match="'price, 3 steps ahead' at 2024-01-05 00:00"):
        data.check_finite("X")


@pytest.mark.parametrize("days", [[0, 0, 0, 1], [3, 2, 1, 0], np.arange(4) + 2**40])
def test_times_that_cannot_go_on_are_refused(tmp_path, days):
    np.savez(path := tmp_path / "toy.npz", X=np.ones(4), times=np.array(days, "M8[D]"))
    with pytest.raises(ww.WhenwhyError, match="do not rise"):
        ww.load(path, window=2, horizon=1)
    assert len(ww.load(path, window=2)) == 2
