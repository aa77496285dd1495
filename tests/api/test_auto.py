import numpy as np
import pytest
from toys import BUMP, Counting, Lambda, bump_logits, bump_model, noise, planted, trained_fcn

import whenwhy as ww


def with_decoys(n, seed):
    """Pressures near 1013, where a louder bump on another channel says nothing."""
    data = planted(n, channels=3, seed=seed)
    data.X[:, 0, 4:12] += 10 * noise(n, 1, seed=seed + 1)
    return data.but(X=data.X + 1013)


def test_it_finds_the_channel_and_the_stretch_on_raw_values():
    model = ww.wrap(lambda X: bump_logits(X - 1013), classes=["flat", "bump"])
    why = ww.explain(model, with_decoys(6, 1), background=with_decoys(30, 0))
    sizes = np.abs(why.values)
    assert sizes[:, 2, BUMP.start - 4 : BUMP.stop + 4].sum() > 0.95 * sizes.sum()


def test_the_choice_is_the_best_of_its_trials_repeats_and_is_stated():
    first, second = (ww.Auto(trained_fcn(), seed=4).fit(planted(30)) for _ in range(2))
    assert first.trials.equals(second.trials) and len(first.trials) > 5
    finalists = first.trials[first.trials["cases"] == first.trials["cases"].max()]
    assert 1 < len(finalists) < len(first.trials) and finalists["faithfulness"].idxmax() == 0
    why = first.explain(planted(1, seed=1))
    assert f"auto chose {finalists['candidate'][0]}, the most faithful" in why.describe()
    assert finalists["candidate"][0].startswith(why.method)


def test_it_passes_over_gradients_that_mislead():
    def forward(_, x):
        true, decoy = 4 * (x[:, 0, BUMP].mean(dim=1) - 1.5), x[:, 0, :8].sum(dim=1)
        return true.detach() + decoy - decoy.detach()

    why = ww.explain(
        ww.wrap(Lambda(forward), output="logits"), planted(4, seed=1).X, background=planted(30).X
    )
    assert why.method != "integrated_gradients"
    assert (np.abs(why.values[:, 0]).argmax(axis=1) >= BUMP.start - 2).all()


@pytest.mark.parametrize("budget", [0, 3000, 8000])
def test_the_search_keeps_to_its_budget(budget):
    counting = Counting(bump_logits)
    auto = ww.Auto(counting, search_budget=budget).fit(planted(40).X)
    assert counting.series <= budget + 10
    assert ("untested" in auto.learned["choice"]) == (budget == 0)


def test_the_budget_for_a_case_and_a_given_baseline_are_kept():
    counting = Counting(bump_logits)
    auto = ww.Auto(counting, budget=120, baseline=0).fit(planted(20).X)
    counting.series = 0
    why = auto.explain(planted(1, seed=1).X)
    assert counting.series <= 120 and why.baseline_name == ["the value 0"]
    with pytest.raises(ww.WhenwhyError, match="budget=5 is too small"):
        ww.Auto(counting, budget=5).fit(planted(20).X)


def test_a_model_that_fails_every_candidate_gets_its_own_error():
    def model(X):
        if len(X) > 30:
            raise MemoryError("too many")
        return bump_logits(X)

    with pytest.raises(ww.WhenwhyError, match="too many"):
        ww.explain(model, planted(2, seed=1).X, background=planted(24).X)


def test_without_a_background_it_goes_by_the_model_and_says_so():
    data = planted(2, channels=2, seed=1)
    assert ww.explain(trained_fcn(2), data).method == "integrated_gradients"
    why = ww.explain(bump_model, data)
    assert "no background" in why.describe() and why.by_channel().iloc[1].idxmax() == "channel 1"
