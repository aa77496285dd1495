import numpy as np
from toys import noise

import whenwhy as ww
from whenwhy.reporting.content import Shading
from whenwhy.reporting.frame import Frame, rounded


def test_thinning_keeps_each_spike_at_its_own_step_and_time():
    x, relevance = noise(1, 50_000), np.zeros((1, 50_000))
    x[0, [12_345, 12_346, 49_999]], relevance[0, 777] = [40, -30, 20], -5
    times = np.cumsum(np.random.default_rng(0).uniform(0.5, 2, 50_000))
    frame = Frame.within(1_000, ww.Dataset([x], times=times), relevance)
    series = frame.series()
    curve = dict(zip(*series["panels"][0]["curve"].values(), strict=True))
    assert len(curve) <= 1_002 and [curve[s] for s in (12_345, 12_346, 49_999)] == [40, -30, 20]
    assert np.interp(12_345, series["clock"]["steps"], series["clock"]["times"]) == times[12_345]
    row = frame.map(Shading(relevance, (None, ""), None))["rows"][0]
    assert np.flatnonzero(row).tolist() == [777 // frame.stride] and min(row) == -100


def test_the_most_relevant_channels_are_kept():
    relevance = np.zeros((50, 300))
    relevance[[41, 7, 23]] = [[3], [-2], [1]]
    assert Frame.within(900, ww.Dataset([noise(50, 300)]), relevance).channels == [7, 23, 41]


def test_the_forecast_channel_leads_where_the_map_ranks_none():
    case = ww.Dataset([noise(9, 300)], forecast="channel 8")
    panels = Frame.within(900, case, np.ones((1, 300))).series()["panels"]
    assert [panel["channel"] for panel in panels] == [8, 0, 1]


def test_dates_become_milliseconds():
    times = np.datetime64("1970-01-02") + np.arange(3) * np.timedelta64(1, "h")
    clock = Frame(ww.Dataset([[1, 2, 3]], times=times), [0]).series()["clock"]
    assert clock == {"kind": "dates", "steps": [0, 2], "times": [86_400_000, 93_600_000]}


def test_rounding_keeps_small_changes_far_from_zero():
    assert rounded(np.array([1013.25, 1013.2501, np.nan])) == [1013.25, 1013.2501, None]
