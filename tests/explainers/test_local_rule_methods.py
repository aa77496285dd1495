import numpy as np
import pytest
from scipy.special import rel_entr
from toys import BUMP, Counting, bump_logits, bump_model, noise, planted

import whenwhy as ww
from whenwhy.explainers.rules.anchors import kl_bounds
from whenwhy.explainers.rules.event_lime import _masks

BACKGROUND = noise(200, 2, 24)
patchwork_methods = pytest.mark.parametrize("method", ["anchors", "lore"])


def mean_above(X, channel=1, start=8, level=0.0):
    return X[:, channel, start : start + 4].mean(axis=1) > level


def explain(model, method, x=None, **options):
    x = 1 + 0.1 * noise(1, 2, 24, seed=1) if x is None else x
    options = {"segments": 6, "budget": 4000} | options
    return ww.explain(lambda X: model(X).astype(int), x, method, background=BACKGROUND, **options)


def places(rule):
    return {(c.channel, c.start, c.stop) for c in rule.conditions}


def test_an_anchor_is_the_one_segment_that_decides():
    why = explain(mean_above, "anchors")
    (rule,) = why.factual
    assert places(rule) == {(1, 8, 12)} and rule.conditions[0].statistic == "mean"
    assert why.details["reached"] == [True] and rule.precision >= 0.95
    assert rule.coverage == rule.holds(BACKGROUND).mean() > 0.2


def test_an_anchor_holds_both_halves_of_a_conjunction():
    why = explain(lambda X: mean_above(X) & mean_above(X, 0, 16), "anchors")
    assert places(why.factual[0]) == {(1, 8, 12), (0, 16, 20)}


def test_segments_are_kept_whole_where_no_range_is_enough():
    why = explain(lambda X: (X[:, 0, :20] > 0.5).all(axis=1), "anchors")
    assert why.details["reached"] == [True] and why.fidelity[0] > 0.9
    assert (0, 0, 20) in places(why.factual[0]) and why.factual[0].holds(why.X)[0]


def test_an_anchor_that_falls_short_says_so():
    why = explain(lambda X: (X > 0.5).all(axis=(1, 2)), "anchors", budget=300)
    assert why.details["reached"] == [False] and why.fidelity[0] < 0.5
    assert "No rule within the budget" in why.describe()


def test_kl_bounds_lie_at_the_given_divergence():
    shares = np.array([0.3, 0.9])
    lower, upper = bounds = kl_bounds(shares, np.full(2, 0.05))
    assert (lower < shares).all() and (shares < upper).all()
    divergence = rel_entr(shares, bounds) + rel_entr(1 - shares, 1 - bounds)
    np.testing.assert_allclose(divergence, 0.05, atol=1e-4)


@patchwork_methods
def test_a_constant_model_gives_the_empty_rule(method):
    why = explain(lambda X: np.ones(len(X)), method)
    assert len(why.factual[0]) == 0 and why.counterfactual == [[]] and why.fidelity[0] == 1


def test_lore_recovers_a_threshold_and_its_examples_are_confirmed():
    why = explain(lambda X: mean_above(X, level=0.4), "lore")
    (condition,) = why.factual[0].conditions
    assert (condition.channel, condition.start, condition.statistic) == (1, 8, "mean")
    assert condition.above == pytest.approx(0.4, abs=0.05) and why.fidelity[0] > 0.97
    (other,), (example,) = why.counterfactual[0], why.examples[0]
    assert other.outcome == 0 and not other.holds(why.X)[0] and other.holds(example[None])[0]
    assert not mean_above(example[None], level=0.4)[0]


@patchwork_methods
def test_segments_may_be_given_by_id_and_need_not_be_unbroken(method):
    ids = np.zeros(24, int)
    ids[8:12] = ids[20:] = 1
    assert places(explain(mean_above, method, segments=ids).factual[0]) == {(1, 8, 12)}


def test_event_lime_names_events_of_the_bump():
    case = planted(2, seed=1)[1]
    why = ww.explain(bump_model, case, "event_lime", background=planted(), budget=500)
    marks = why.factual[0].conditions[0].steps(case.X[0])[1]
    assert np.all((marks >= BUMP.start - 2) & (marks <= BUMP.stop + 2)) and len(marks)
    assert why.details["r2"][0] > 0.7 and (why.details["weights"][0] > 0).all()


@pytest.mark.parametrize("method", ["event_lime", "anchors", "lore"])
def test_the_budget_is_kept(method):
    counting = Counting(bump_logits)
    ww.explain(counting, planted(1, seed=1).X, method, background=planted(400).X, budget=250)
    assert 100 < counting.series <= 250


@patchwork_methods
def test_no_series_is_scored_twice(method):
    batches = []

    def model(X):
        batches.append(X)
        return mean_above(X).astype(int)

    named = ww.wrap(model, classes=[0, 1])
    ww.explain(named, np.ones((1, 2, 24)), method, background=BACKGROUND, budget=2000)
    asked = np.concatenate([X for X in batches if len(X) > 5])  # the small ones examine the model
    assert len(np.unique(asked, axis=0)) == len(asked) > 100


def test_event_limes_copies_lose_stretches_of_some_channels_evenly_over_time():
    keep = _masks(4000, (2, 50), np.random.default_rng(0))
    assert keep[0].all() and not keep[1:].all(axis=(1, 2)).any()
    assert np.ptp(keep.mean(axis=0)) < 0.05 and (keep[:, 0] != keep[:, 1]).any()
    assert (np.diff(keep.all(axis=1), prepend=True, append=True).sum(axis=1) // 2).max() == 5


def test_lores_populations_close_in_on_the_case_from_either_side():
    batches, x = [], np.ones((1, 2, 24), np.float32)

    def model(X):
        batches.append(X)
        return mean_above(X, level=0.4)

    explain(model, "lore", x)
    asked = np.concatenate(batches)
    changed, keeps = (asked != x).mean(axis=(1, 2)), mean_above(asked, level=0.4)
    # Each population starts with half of its segments replaced.
    assert changed[keeps][-100:].mean() < 0.45 and changed[~keeps][-100:].mean() < 0.45
