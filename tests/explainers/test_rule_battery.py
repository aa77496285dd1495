"""What holds for every method that gives rules."""

import numpy as np
import pytest
from toys import bump_model, cnn, linear, noise, planted

import whenwhy as ww
from whenwhy.api.registry import METHODS, explainer_class

TABLE = ww.methods()
RULES = [name for name in TABLE.index if METHODS[name][0].startswith("explainers.rules.")]

every_method = pytest.mark.parametrize("method", RULES)


def explainer(model, method, background=None, **options):
    quick = {"samples": 60, "rounds": 1} if method == "event_rules" else {"budget": 200}
    background = planted(12) if background is None else background
    return explainer_class(method)(model, **quick | options).fit(background)


def rules_met(why):
    return why.factual if isinstance(why, ww.LocalRules) else [why.rules[i] for i in why.fired]


def assert_each_case_meets_its_rule(why):
    assert all(rule.holds(x[None])[0] for rule, x in zip(rules_met(why), why.X, strict=True))


@every_method
def test_each_case_meets_a_rule_that_gives_its_label(method):
    data = planted(2, seed=1)
    why = explainer(bump_model, method, against="flat").explain(data)
    assert [rule.outcome for rule in rules_met(why)] == data.y.tolist()
    assert_each_case_meets_its_rule(why)


@every_method
def test_unequal_lengths(method):
    background = [noise(2, length, seed=length) for length in range(10, 22)]
    why = explainer(cnn(2), method, background).explain([noise(2, 15), np.ones((2, 9), np.float32)])
    assert_each_case_meets_its_rule(why)
    assert why[1].describe().startswith("Predicted") and why[1].plot().axes


@every_method
def test_regressors(method):
    why = explainer(linear(noise(1, 12)), method, noise(20, 1, 12)).explain(noise(1, 1, 12, seed=1))
    assert rules_met(why)[0].is_numeric and "about" in why.describe()
    assert_each_case_meets_its_rule(why)


@every_method
def test_bad_input_names_the_repair(method):
    fitted, gappy = explainer(bump_model, method), planted(1).X.copy()
    gappy[0, 0, 3] = np.nan
    with pytest.raises(ww.WhenwhyError, match="Fill them in"):
        fitted.explain(gappy)
    with pytest.raises(ww.WhenwhyError, match="Leave out target="):
        fitted.explain(planted(2), target="bump")
