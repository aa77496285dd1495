import itertools

import numpy as np
import pytest
from toys import noise

from whenwhy.explanations.segment_conditions import statistics
from whenwhy.shapes.events import find_events, find_primitives

MIRROR = {"rise": "fall", "fall": "rise", "peak": "trough", "trough": "peak"}


def listed(events, series=0):
    return events.measures[:, slice(*events.offsets[series : series + 2])].T.tolist()


def slow_primitives(x):
    found = {kind: [] for kind in ("rise", "fall", "peak", "trough")}
    moves = [i for i in range(1, len(x)) if x[i] != x[i - 1]]
    for is_rise, run in itertools.groupby(moves, lambda i: x[i] > x[i - 1]):
        steps = list(run)
        found["rise" if is_rise else "fall"].append([steps[0], len(steps), x[steps].mean()])
    for i in range(1, len(x) - 1):
        if (x[i] - x[i - 1]) * (x[i] - x[i + 1]) > 0:
            found["peak" if x[i] > x[i - 1] else "trough"].append([i, x[i]])
    return found


def test_the_published_events_of_a_worked_example():
    found = find_primitives(np.array([[0.0, 1, 2, 1, 0, 3]]))
    assert {kind: listed(events) for kind, events in found.items()} == {
        "rise": [[1, 2, 1.5], [5, 1, 3]],
        "fall": [[3, 2, 0.5]],
        "peak": [[2, 2]],
        "trough": [[4, 0]],
    }


def test_published_events_match_a_plain_loop_and_keep_their_rows():
    curves = [np.round(noise(length, seed=length)) for length in (1, 2, 9, 30, 31)]
    curves.insert(3, np.ones(7))
    found = find_primitives(curves)
    for series, x in enumerate(curves):
        for kind, expected in slow_primitives(x).items():
            np.testing.assert_allclose(listed(found[kind], series), expected)


def test_measures_are_time_level_size_duration_slope_and_width():
    found = find_events(np.array([[0.0, 0, 1, 4, 6, 6, 6, 5, 2, 3]]))
    assert listed(found["rise"]) == [[3, 6, 6, 3, 3, 0], [9, 3, 1, 1, 1, 0]]
    assert listed(found["fall"]) == [[8, 2, 4, 2, 3, 0]]
    assert listed(found["peak"]) == [[5, 6, 4, 7, 0, 4]]
    assert listed(found["trough"]) == [[8, 2, 1, 3, 0, 1]]
    for up, down in (("rise", "fall"), ("peak", "trough")):
        assert listed(found[f"{up} or {down}"]) == sorted(listed(found[up]) + listed(found[down]))


def test_small_wiggles_and_smoothing_leave_only_the_large_events():
    wave = np.sin(np.linspace(0, 4 * np.pi, 200))[None] + 0.03 * noise(1, 200)
    assert len(find_events(wave)["peak"]) > 10
    for found in (find_events(wave, wiggle=0.3), find_events(wave, smoothing=21)):
        np.testing.assert_allclose(found["peak"].steps[1], [25, 124], atol=5)


@pytest.mark.parametrize("find", [find_primitives, lambda X: find_events(X, 3, 0.2)])
def test_negation_mirrors_events_and_constant_series_have_none(find):
    X = noise(3, 40)
    X[1] = 0.1
    upright, negated = find(X), find(-X)
    for kind, events in upright.items():
        np.testing.assert_array_equal(events.steps, negated[MIRROR.get(kind, kind)].steps)
        assert (np.diff(events.offsets) > 0).tolist() == [True, False, True]
    assert not any(map(len, find(np.ones((2, 5))).values()))


def test_the_fast_count_matches_the_plain_one():
    events = find_events([noise(length, seed=length) for length in (50, 3, 70)])["rise"]
    low, high = np.full((20, 6), -np.inf), np.full((20, 6), np.inf)
    low[:, 2], high[:, 0], high[::2, 3] = noise(20), np.arange(20) * 4, 2
    expected = [events.count(events.within(*bounds)) for bounds in zip(low, high, strict=True)]
    assert np.any(expected)
    np.testing.assert_array_equal(events.count_within(low, high), expected)


def test_segment_statistics():
    x = noise(9).astype(float)
    np.testing.assert_allclose(statistics(x), [x.mean(), np.polyfit(range(9), x, 1)[0], x.std()])
    assert statistics(np.array([4.0])).tolist() == [4, 0, 0]
