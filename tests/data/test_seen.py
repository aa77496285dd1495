import numpy as np
import pandas as pd
from toys import noise

import whenwhy as ww
from whenwhy.data.feedback import Feedback, FeedbackStore, with_feedback
from whenwhy.data.filling import fill_missing
from whenwhy.data.seen import RUN, is_among, remembered
from whenwhy.data.splitting import hold_out


def windows(values, **options):
    return ww.load(pd.DataFrame({"level": values}), forecast="level", **options)


def test_a_case_is_known_again_whatever_was_filled_in():
    X = noise(12, 2, 10)
    X[:, 1][::2] = np.nan
    data = fill_missing(ww.Dataset(X, np.arange(12) // 6), "linear")
    train, test = hold_out(data, 0)
    assert is_among(test, remembered(data)).all() and not is_among(test, remembered(train)).any()


def test_windows_that_overlap_are_known_however_they_were_cut():
    values = noise(400)
    keys = remembered(windows(values[:200], window=40, stride=1))
    later = windows(values, window=25, stride=7)
    np.testing.assert_array_equal(is_among(later, keys), later.spans[:, 1] + RUN <= 199)
    earlier = windows(values, window=25)
    found = is_among(earlier, remembered(windows(values[200:], window=40)))
    np.testing.assert_array_equal(found, earlier.spans[:, 1] + 25 >= 200 + RUN)


def test_flat_stretches_do_not_make_strangers_overlap():
    first, second = (np.r_[np.zeros(30), noise(30, seed=seed)] for seed in (0, 1))
    assert not is_among(windows(second, window=50), remembered(windows(first, window=50))).any()


def test_rules_are_not_tested_on_windows_that_overlap_those_searched(monkeypatch):
    data, fitted = windows(noise(160).cumsum(), window=20), []
    fit = ww.EventRules._fit
    monkeypatch.setattr(ww.EventRules, "_fit", lambda s, d, o: fitted.append(d) or fit(s, d, o))
    model = ww.wrap(lambda X: X[:, 0, -1], output="values")
    rules = ww.explain(model, data, "event_rules", background=data, samples=0, rounds=1)
    assert fitted[1].spans[:, 2].max() <= data.spans[-rules.estimated.n, 1]


def test_each_output_keeps_its_own_correction(tmp_path):
    data = ww.Dataset(noise(2, 1, 8), np.zeros((2, 3)))
    store = FeedbackStore(tmp_path / "said", create=True)
    for output, label in [(0, 99.0), (2, 1.0), (1, 55.0), (2, None)]:
        store.save(data[1], Feedback(label=label, output=output))
    assert with_feedback(data, store.path).y.tolist() == [[0, 0, 0], [99, 55, 0]]
