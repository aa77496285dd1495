import numpy as np
import pytest

import whenwhy as ww
from whenwhy.data.ids import by_id
from whenwhy.explanations.drawing import time_axis
from whenwhy.explanations.usual import UsualRange
from whenwhy.explanations.wording import lasting, span

HOURS = np.datetime64("2024-03-01T21") + np.arange(4)


@pytest.mark.parametrize(
    ("clock", "stop", "words"),
    [
        ({}, 3, "steps 1 to 2"),
        ({"times": range(4)}, 2, "step 1"),
        ({"times": range(5, 9)}, 3, "time 6 to 7"),
        ({"times": range(4), "time_unit": "ms"}, 3, "1 to 2 ms"),
        ({"times": HOURS}, 3, "2024-03-01 22:00 to 23:00"),
        ({"times": HOURS}, 4, "2024-03-01 22:00 to 2024-03-02 00:00"),
    ],
)
def test_a_stretch_is_told_in_the_series_own_time(clock, stop, words):
    assert span(ww.Dataset(np.ones((1, 4)), **clock), 0, 1, stop) == words


def test_a_rule_for_any_date_counts_back_from_the_forecast():
    windows = ww.Dataset(np.ones((1, 96)), forecast="signal", rhythm="h")
    assert [span(windows, 0, *steps) for steps in [(63, 96), (63, 72), (71, 72), (95, 96)]] == [
        "the last 33 hours before the forecast",
        "the stretch from 32 hours to 24 hours before the forecast",
        "the value 24 hours before the forecast",
        "the latest value",
    ]
    assert time_axis(windows, 0)[[71, 95]].tolist() == [-24, 0]


def test_steps_ahead_are_told_in_the_rhythm_of_the_dates():
    rhythms = {"h": "4 hours", "10min": "40 minutes", "15min": "1 hour", "B": "4 working days"}
    rhythms |= {"W-SUN": "4 weeks", "MS": "4 months", "QE-DEC": "4 quarters"}
    rhythms |= dict.fromkeys([None, "ms", "BME", "WOM-1MON"], "4 steps")
    assert {rhythm: lasting(4, rhythm) for rhythm in rhythms} == rhythms


def test_an_id_is_found_however_it_is_spelled_unless_two_cases_have_it():
    data = ww.Dataset(np.ones((4, 2)), ids=["P1", "7", "x", "x"])
    assert by_id(data, [7.0, "p1"]).tolist() == [1, 0]
    with pytest.raises(ww.WhenwhyError, match="No single case has the id x"):
        by_id(data, ["7", "x"])


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_the_usual_range_holds_the_middle_nine_tenths():
    X = np.random.default_rng(0).normal(size=(30, 2, 4))
    X[:7, 0, 0] = X[1:, 0, 1] = X[:, 1, 2] = np.nan
    usual = UsualRange.of(X, "all")
    np.testing.assert_allclose([usual.low, usual.high], np.nanquantile(X, [0.05, 0.95], axis=0))
