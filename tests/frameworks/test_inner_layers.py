"""The methods that read a layer give the same answers whichever form the network has."""

import numpy as np
import pytest
import torch
from torch import nn
from toys import assert_close, noise, randomised

import whenwhy as ww
from whenwhy.blackbox.frameworks import import_keras

keras = import_keras()
X = noise(8, 2, 30)
LAYERS = nn.Conv1d(2, 5, 4), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(5, 3)
ORIGINAL = randomised(nn.Sequential(*LAYERS))


def in_keras(*unknown_layers):
    parts = keras.layers
    first = parts.Conv1D(5, 4, activation="relu", name="first")
    head = [parts.GlobalAveragePooling1D(), parts.Dense(3)]
    model = keras.Sequential([keras.Input((30, 2)), first, *unknown_layers, *head])
    model.set_weights([weight.detach().numpy().T for weight in ORIGINAL.parameters()])
    return model


FORMS = {
    "keras": lambda: (in_keras(), None),
    "keras, by name": lambda: (in_keras(), "first"),
    "keras, with its own layer": lambda: (in_keras(keras.layers.Lambda(lambda x: x)), "first"),
    "torch, by name": lambda: (ORIGINAL, "1"),
}


@pytest.mark.parametrize("form", FORMS)
def test_filters_and_periods_are_those_of_the_torch_original(form):
    model, layer = FORMS[form]()
    got, expected = (
        ww.explain(network, X, "tsviz", background=X, importance="ablation", layer=name)
        for network, name in ((model, layer), (ORIGINAL, None))
    )
    assert_close(got.details["importance"], expected.details["importance"])
    assert_close(got.survey.removal["most"], expected.survey.removal["most"])
    np.testing.assert_array_equal(got.details["fields"], expected.details["fields"])
    periods = ww.explain(model, X, "cphap", background=X, layer=layer, quantile=0.9)
    assert_close(
        periods.values, ww.explain(ORIGINAL, X, "cphap", background=X, quantile=0.9).values
    )


def test_keras_is_sparsified_and_pruned_and_names_its_layers():
    got, expected = (ww.TSInsight(m, epochs=3).fit(X).explain(X) for m in (in_keras(), ORIGINAL))
    assert_close(got.values, expected.values, 1e-2)
    pruned = (ww.TSViz(m).fit(X).prune(0.4, epochs=2).model for m in (in_keras(), ORIGINAL))
    assert_close(*(module(torch.tensor(X)) for module in pruned), 1e-3)
    with pytest.raises(ww.WhenwhyError, match="Did you mean 'first'"):
        ww.TSViz(in_keras(), layer="frist").fit(X)
