"""What holds for every method in the registry, and then for every one that gives maps."""

import copy
import functools

import numpy as np
import pandas as pd
import pytest
import torch
from toys import assert_close, cnn, noise, planted, trained_fcn

import whenwhy as ww
from whenwhy.api.registry import METHODS, explainer_class

TABLE = ww.methods()
# `intrinsic` explains only our own models, so models/test_contract.py tries it on each of them.
POST_HOC = TABLE.index.drop("intrinsic")
# Fewer rounds, where the default would only make the tests slow.
QUICK = {
    **{name: {"steps": 8} for name in ("dynamask", "extremal_mask", "series_saliency")},
    **{name: {"budget": 200} for name in ("event_lime", "anchors", "lore")},
    "event_rules": {"samples": 60, "rounds": 1},
    "lasts": {"epochs": 5, "neighbours": 100, "exemplars": 5},
    "plot_student": {"samples": 0, "epochs": 2, "highlight": "lime", "segments": 3},
    "tsinsight": {"epochs": 4},
    "visual_counterfactual": {"steps": 5},
    "wachter": {"steps": 10, "rounds": 4},
}
CASES = planted(3, 2, seed=1)

every_method = pytest.mark.parametrize("method", POST_HOC)
every_map = pytest.mark.parametrize(
    "method", [m for m in POST_HOC if TABLE.gives[m] == "Attribution"]
)


def explain(model, X, method, **options):
    options.setdefault(
        "background", planted(12, channels=ww.Dataset(getattr(X, "X", X)).n_channels)
    )
    return ww.explain(model, X, method, **QUICK.get(method, {}) | options)


@functools.cache
def fitted(method):
    """An explainer, and what it makes of `CASES`."""
    explainer = explainer_class(method)(trained_fcn(2), seed=3, **QUICK.get(method, {}))
    return explainer.fit(planted(12, 2)), explainer.explain(CASES)


def assert_same(got, expected, tolerance=0.0):
    got, expected = got.to_frame(), expected.to_frame()
    assert len(expected)
    for name, column in expected.items():
        slack = tolerance * column.abs().max() if column.dtype.kind == "f" else 0
        pd.testing.assert_series_equal(got[name], column, rtol=0, atol=np.nan_to_num(slack))


@pytest.mark.parametrize("name", METHODS)
def test_the_registry_names_real_public_classes(name):
    kind = explainer_class(name)
    assert kind.name == name
    assert getattr(ww, kind.__name__) is kind
    assert TABLE.loc[name, "summary"].endswith(".")


@every_method
def test_a_result_is_of_the_stated_type_and_speaks_in_the_models_labels(method):
    why = fitted(method)[1]
    assert isinstance(why, getattr(ww, TABLE.gives[method]))
    assert why.prediction.tolist() == why.target.tolist() == CASES.y.tolist()
    assert len(why) == 3 and len(why[1]) == 1
    assert why[1].describe().startswith("Predicted bump") and why[1].plot().axes


@every_method
def test_a_case_is_explained_alike_alone_and_in_any_company(method):
    explainer, together = fitted(method)
    assert_same(explainer.explain(CASES[::-1])[::-1], together, 2e-3)
    assert_same(explainer.explain(CASES[1]), together[1], 2e-3)


@every_method
def test_the_seed_alone_decides_the_randomness(method):
    first = fitted(method)[1]
    torch.manual_seed(99)
    state = torch.get_rng_state()
    assert_same(explain(trained_fcn(2), CASES, method, seed=3), first)
    assert torch.equal(torch.get_rng_state(), state)


@every_method
def test_a_saved_explainer_and_its_result_read_back(method, tmp_path):
    explainer, why = fitted(method)
    again = ww.read(explainer.save(tmp_path / "explainer.ww"), model=trained_fcn(2))
    for other in (again.explain(CASES), ww.read(why.save(tmp_path / "why.ww"))):
        assert_same(other, why)
        assert other.describe() == why.describe()


@every_method
def test_the_model_and_the_input_are_left_untouched(method):
    model, X = cnn().train(), noise(2, 1, 48)
    X.setflags(write=False)
    weights = copy.deepcopy(model.state_dict())
    with torch.no_grad():
        why = explain(model, X, method)
    assert all(part.training and not part._forward_hooks for part in model.modules())
    assert all(weight.grad is None and weight.requires_grad for weight in model.parameters())
    assert all(torch.equal(weights[name], value) for name, value in model.state_dict().items())
    assert_same(why, explain(cnn(), X, method))


@every_method
def test_a_constant_series_has_a_defined_answer(method):
    why = explain(cnn(), np.ones((1, 1, 15)), method, background=planted(12, length=15))
    assert np.isfinite(getattr(why, "values", 0)).all()
    assert why.describe().startswith("Predicted")


@every_map
@pytest.mark.parametrize("channels", [1, 3])
def test_a_map_has_a_value_for_each_step(method, channels):
    why = explain(trained_fcn(channels), planted(4, channels, seed=1), method)
    assert why.values.shape in [(4, channels, 48), (4, 1, 48)]
    assert np.isfinite(why.values).all() and why.values.any()
    assert why[1].values.shape[0] == 1
    assert len(why.to_frame()) == why.values.size


@every_map
def test_unequal_lengths_keep_their_own_length_and_values(method):
    X = [noise(2, length, seed=length) for length in (30, 15, 41)]
    why = explain(cnn(2), X, method)
    assert [values.shape[-1] for values in why.values] == [30, 15, 41]
    np.testing.assert_allclose(why.values[1], explain(cnn(2), X[1:2], method).values[0], atol=1e-5)


@every_map
def test_regressors_and_forecasters(method):
    forecaster = ww.wrap(cnn(2, outputs=4), output="values")
    X = noise(2, 2, 20)
    why = explain(forecaster, X, method, target=2)
    assert_close(why.prediction, cnn(2, outputs=4)(torch.tensor(X))[:, 2])
    assert why.values.any()
    assert "for output 2" in why[0].describe()


@every_map
def test_against_applies_to_cases_of_other_classes_only(method):
    why = explain(trained_fcn(2), CASES[:2], method, seed=3, against="flat")
    assert why.against == [None, "flat"]
    assert_close(why.values[0] + 1, fitted(method)[1].values[0] + 1, 2e-3)


@pytest.mark.parametrize("method", METHODS)
def test_an_unknown_option_is_named(method):
    with pytest.raises(ww.WhenwhyError, match=r"'sede'.*Did you mean 'seed'"):
        explainer_class(method)(cnn(), sede=1)


@pytest.mark.parametrize("method", TABLE.index[TABLE["needs"] != "labels"])
def test_a_method_that_needs_more_than_labels_names_one_that_works(method):
    with pytest.raises(ww.WhenwhyError, match=r"only labels.*occlusion"):
        explain(lambda X: (X.sum(axis=(1, 2)) > 0).astype(int), noise(2, 1, 20), method)


def test_workers_give_the_serial_result():
    X = [noise(1, 20 + case % 2, seed=case) for case in range(6)]
    serial, parallel = (
        explain(cnn(), X, "occlusion", baseline="gaussian", n_jobs=n) for n in (1, 2)
    )
    for got, expected in zip(parallel.values, serial.values, strict=True):
        assert_close(got, expected)
