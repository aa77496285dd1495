import copy

import numpy as np
import pytest
import torch
from torch import nn
from toys import Lambda, bump_model, linear, lstm, noise, planted, randomised

import whenwhy as ww
from whenwhy.context import is_unseen
from whenwhy.models.right_reasons import fine_tune

IGNORE = [ww.Mark(2, 6, matters=False)]


def with_shortcut(n, seed=0):
    """The class shows faintly in steps 12 to 19, and loudly in steps 2 to 5."""
    X = noise(n, 1, 24, seed=seed)
    y = np.resize([0, 1], n)
    X[y == 1, 0, 12:20] += 1.5
    loud = X.copy()
    loud[y == 1, 0, 2:6] += 8
    marks = [IGNORE if case in (1, 3, 5) else [] for case in range(n)]
    return ww.Dataset(X, y), ww.Dataset(loud, y, marks=marks)


def accuracy(model, data):
    return np.mean(ww.wrap(model).predict(data) == data.y)


def test_three_marks_undo_a_shortcut_that_training_alone_keeps():
    train, clean = with_shortcut(192)[1], with_shortcut(200, seed=1)[0]
    network = randomised(
        nn.Sequential(nn.Flatten(), nn.Linear(24, 16), nn.ReLU(), nn.Linear(16, 2))
    )
    model = fine_tune(network, train.but(marks=None), epochs=10, learning_rate=0.01)
    weights = copy.deepcopy(model.state_dict())
    tuned = fine_tune(model, train, epochs=20, learning_rate=0.01)
    assert accuracy(model, clean) < 0.7
    assert accuracy(tuned, clean) > 0.85
    torch.testing.assert_close(model.state_dict(), weights)


@pytest.mark.parametrize("penalty", [{"transfer": 0}, {"strength": 0}])
def test_each_penalty_drives_a_linear_models_marked_weights_to_zero(penalty):
    weights, X = np.ones((1, 24), dtype=np.float32), noise(64, 1, 24)
    data = ww.Dataset(X, X.sum(axis=(1, 2)) + 0.5, marks=[IGNORE] * 64)
    options = {"strength": 100, "transfer": 100} | penalty
    tuned = fine_tune(linear(weights), data, epochs=40, learning_rate=0.05, **options)
    learned = tuned.model[1].weight.detach().numpy()[0]
    assert np.abs(learned[2:6]).max() < 0.15 and learned[8:].mean() > 0.7


def test_a_users_module_keeps_its_layout_frozen_weights_and_statistics():
    parts = {"norm": nn.BatchNorm1d(24), "rest": lstm(outputs=1)}
    module = randomised(Lambda(lambda m, x: m.rest(m.norm(x)), **parts))
    module.rest.head.bias.requires_grad_(False)
    module.norm.requires_grad_(False)
    model = ww.wrap(module, layout="channels_last", output="logits")
    tuned = fine_tune(model, with_shortcut(8)[1], epochs=1).model
    changed = [k for k, v in tuned.state_dict().items() if not v.equal(module.state_dict()[k])]
    assert changed and not [k for k in changed if k.startswith("norm") or k == "rest.head.bias"]
    flags = [[weight.requires_grad for weight in m.parameters()] for m in (tuned, module)]
    assert flags[0] == flags[1] and not tuned.training


def test_a_model_without_torch_weights_names_the_repair():
    with pytest.raises(ww.WhenwhyError, match="feedback="):
        fine_tune(bump_model, planted(4))


def test_a_tuned_module_remembers_what_it_was_taught():
    data = with_shortcut(12)[1]
    tuned = fine_tune(randomised(nn.Sequential(nn.Flatten(), nn.Linear(24, 2))), data[:8], epochs=1)
    assert is_unseen(data, copy.deepcopy(tuned), data[10:]).tolist() == [0] * 8 + [1, 1, 0, 0]


def test_a_network_inside_leave_out_is_tuned_too():
    data = planted(8, 2)
    model = ww.trust.LeaveOut(ww.models.FCN(width=2, epochs=1), channels=[1]).fit(data)
    before = model.predict_proba(data)
    tuned = fine_tune(model, data, epochs=3, learning_rate=0.05)
    assert np.abs(tuned.predict_proba(data) - before).max() > 0.01
    np.testing.assert_array_equal(model.predict_proba(data), before)
