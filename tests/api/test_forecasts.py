import re

import numpy as np
import pandas as pd
import pytest

import whenwhy as ww
from whenwhy.data.splitting import hold_out
from whenwhy.reporting import viewer
from whenwhy.reporting.frame import Frame
from whenwhy.reporting.parts import parts_of
from whenwhy.reporting.study import Request, Study
from whenwhy.trust.yardsticks import season_of

N = 1_500
HOURS = pd.date_range("2024-01-01", periods=N, freq="h")
DRIVER, PRICE, JITTER = np.random.default_rng(0).normal(size=(3, N))
FRAME = pd.DataFrame(
    {"y": 2 * np.roll(DRIVER, 5) - PRICE / 2 + JITTER / 10, "driver": DRIVER, "price": PRICE}, HOURS
)
FORECAST = {"window": 24, "forecast": "y", "horizon": 3, "known": "price", "units": {"y": "kW"}}
TRAIN, TEST = hold_out(ww.load(FRAME, **FORECAST))


def oracle(X):
    return 2 * X[:, 1, -5:-2] - X[:, 3, -3:] / 2


def explained(model=oracle, data=TEST, **options):
    return ww.explain_forecasts(model, data, background=TRAIN, **options)


@pytest.fixture(scope="module")
def found():
    return explained(cases=8, ahead=[1, 3])


def test_each_step_is_traced_to_its_own_lags_on_their_dates(found):
    shares = found.drivers().to_frame().query("share > 1e-6")
    causes = set(shares[["ahead", "variable", "lag"]].itertuples(index=False, name=None))
    assert causes == {(1, "driver", 5), (1, "price", 0), (3, "driver", 3), (3, "price", -2)}
    assert re.search(
        "most by driver 2 hours earlier .* price as known for 3 hours ahead", found.describe()
    )
    one = found[-1]
    strong = one.causes().query("abs(relevance) > 1e-6 and ahead == 3").set_index("variable")
    assert strong["time"].to_dict() == {"driver": HOURS[-6], "price": HOURS[-1]}
    assert one.to_frame()["time"].tolist() == list(HOURS[-3:])
    assert f"For {HOURS[-1]:%F %R}, 3 hours ahead" in one.describe()
    way = "upwards" if DRIVER[-6] > TRAIN.X[:, 1].mean() else "downwards"
    assert f"driver at {HOURS[-6]:%F %R} ({way}" in one.describe()


def test_a_segment_is_not_passed_off_as_single_lags():
    coarse = explained(method="shapley", segments=4, cases=2, ahead=1)
    assert "most by driver over the last 6 hours" in coarse.describe()


def test_errors_stand_beside_the_simple_forecasts(found):
    errors = found.accuracy.overall
    assert errors == pytest.approx(
        {
            "the model": np.abs(oracle(TEST.X) - TEST.y).mean(),
            "the last value": np.abs(TEST.X[:, 0, -1:] - TEST.y).mean(),
            "the seasonal naive forecast (24 steps)": np.abs(TEST.X[:, 0, :3] - TEST.y).mean(),
            "a linear model": errors["a linear model"],
        }
    )
    assert errors["a linear model"] < 0.15 * errors["the last value"]
    naive = explained(lambda X: X[:, 0, [-1] * 3], cases=1, ahead=1).accuracy
    assert "no better than the last value" in naive.describe()


def test_intervals_cover_and_use_no_later_outcome(found):
    assert found.accuracy.coverage.mean() == pytest.approx(0.9, abs=0.04)
    assert np.isnan(found.low[0]).all() and found.promise[-1] == 0.9
    y = TEST.y.copy()
    y[198:] += 100  # all that is still open when window 200 is forecast
    before, after = (
        explained(data=d, cases=TEST.ids[[200, 300]], ahead=1) for d in (TEST, TEST.but(y=y))
    )
    np.testing.assert_array_equal(before.high[0], after.high[0])
    assert (after.high[1] > before.high[1] + 50).all()


def test_the_upcoming_forecast_gets_its_interval_from_the_record():
    planned = FRAME.assign(y=FRAME.y.mask(HOURS[-3] <= HOURS))
    rows = explained(cases=ww.load(planned, upcoming=True, **FORECAST), ahead=1).to_frame()
    assert rows["truth"].isna().all() and rows["time"].tolist() == list(HOURS[-3:])
    assert (rows["high"] - rows["low"]).between(0.2, 0.5).all()


def test_training_windows_are_not_scored():
    assert explained(data=TRAIN, cases=1, ahead=1).accuracy is None


def test_without_dates_the_season_is_found_in_the_series():
    past = np.sin(2 * np.pi * (np.arange(40) + np.arange(9)[:, None]) / 11) + JITTER[:40] / 10
    assert season_of(ww.Dataset(past), past) == 11
    walk = np.cumsum(JITTER.reshape(50, 30), axis=1)
    assert season_of(ww.Dataset(walk), walk) is None


def test_it_is_saved_and_drawn(found, tmp_path):
    again = ww.read(found.save(tmp_path / "forecasts.ww"))
    assert again.describe() == found.describe() and again[3].describe() == found[3].describe()
    assert all(result.plot().axes for result in (again, again[3], again.accuracy))


def test_a_report_has_the_accuracy_and_the_drivers():
    study = Study.of(Request(oracle, TEST, TRAIN, ["shapley"], cases=1))
    accuracy, drivers = (part.make(study) for part in parts_of(study)[:2])
    assert (
        "repeating the last 24 " in accuracy.summary[0] and "a linear model" in accuracy.summary[0]
    )
    assert "goes by driver" in drivers.summary[0] and "3 hours ahead" in drivers.cards[0].text
    view = viewer.case_view(study, len(TEST) - 1, Frame(TEST[-1], [0]))
    assert view["title"].startswith(f"Case {TEST.ids[-1]}, at {HOURS[-4]:%F %R}: Predicted ")
    assert view["title"].endswith(" kW for y, 1 hour ahead") and "kW" in view["truth"]["text"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ahead": 4}, "from 1 to 3"),
        ({"season": 48}, "longer than the window"),
        ({"cases": [1]}, "id 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        explained(**options)
