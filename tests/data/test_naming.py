"""Names for classes and channels, and units of values and of time."""

import numpy as np
import pandas as pd
import pytest

import whenwhy as ww
from whenwhy.cli.data_options import DataOptions
from whenwhy.data.loading import DataWarning


@pytest.fixture
def beats(tmp_path):
    np.savez(tmp_path / "beats.npz", X=np.arange(12.0).reshape(3, 1, 4), y=["-1", "1", "-1"])
    return tmp_path / "beats.npz"


def test_classes_channels_and_time_take_the_readers_names(beats):
    names = {-1: "abnormal", 1: "normal", "signal": "ECG"}
    in_python = ww.load(beats, rename=names, units="mV", step="8ms")
    flags = {"rename": "-1=abnormal,1=normal,signal=ECG", "units": "mV", "step": "8ms"}
    for data in (in_python, DataOptions(beats, **flags).read()[0]):
        assert data.y.tolist() == ["abnormal", "normal", "abnormal"]
        assert (data.channels, data.units, data[1].time_unit) == (("ECG",), ("mV",), "ms")
        assert data.times[2].tolist() == [0, 8, 16, 24]


def test_a_renamed_channel_is_forecast_by_its_name_in_the_file():
    table = pd.DataFrame({"time": range(9), "a": np.sin(range(9)), "OT": np.arange(9.0) ** 2})
    names = {"rename": {"OT": "oil"}, "units": {"OT": "°C"}, "step": "0.5 h"}
    data = ww.load(table, window=3, forecast="OT", **names)
    assert (data.forecast, data.channels, data.units) == ("oil", ("a", "oil"), ("", "°C"))
    assert (data.y[0], data.times[1].tolist()) == (9, [0.5, 1, 1.5])


def test_a_name_that_fits_nothing_is_noted(beats):
    with pytest.warns(DataWarning, match="No class or channel is called 2"):
        ww.load(beats, rename={2: "odd"})


@pytest.mark.parametrize(
    "option", [{"step": 8}, {"step": "0ms"}, {"rename": "a"}, {"units": 1}, {"units": ["a", "b"]}]
)
def test_bad_names_are_refused(beats, option):
    with pytest.raises(ww.WhenwhyError, match=next(iter(option))):
        ww.load(beats, **option)


def test_durations_as_times_keep_their_unit():
    for times in (np.arange(3) * np.timedelta64(8, "ms"), pd.to_timedelta([0, 8, 16], "ms")):
        data = ww.Dataset(np.ones((2, 3)), times=times)
        assert (data.times[1].tolist(), data.time_unit) == ([0, 8, 16], "ms")


@pytest.mark.parametrize("kind", ["m8[M]", "m8"])
def test_durations_of_no_fixed_length_are_refused(kind):
    with pytest.raises(ww.WhenwhyError, match="time_unit="):
        ww.Dataset(np.ones((2, 3)), times=np.arange(3).astype(kind))
