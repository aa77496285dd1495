import numpy as np
import pytest
import torch
from toys import Counting, Lambda, assert_close, cnn, noise

import whenwhy as ww


def test_a_function_may_name_a_label_that_no_case_had():
    def level(X):
        return np.digitize(X.mean(axis=(1, 2)), [0.5, 1.5])

    X = np.ones((2, 1, 20)) * [[[1]], [[2]]]
    why = ww.explain(ww.wrap(level, output="labels"), X, "shapley", segments=2, baseline=0)
    assert why.values.sum(axis=(1, 2)).tolist() == pytest.approx([1, 1])


def test_a_new_label_costs_no_second_call():
    model = Counting(lambda X: (X[:, 0, 0] > 0) * 1)
    box = ww.wrap(model).bind(ww.Dataset(np.ones((1, 1, 4))), flat=False)
    before, X = model.series, noise(20, 1, 4)
    decided = box.decide(X)
    assert model.series - before == 20
    assert box.classes[decided].tolist() == (X[:, 0, 0] > 0).tolist()


def test_a_block_without_gradients_stays_without():
    def forward(module, x):
        with torch.no_grad():
            size = x.abs().amax(2, keepdim=True)
        return module.net(x / size)

    model, x = Lambda(forward, net=cnn()), torch.tensor(noise(2, 1, 30), requires_grad=True)
    why = ww.explain(model, x, "saliency", form="signed", score="logit", target=0)
    assert_close(why.values, torch.autograd.grad(model(x)[:, 0].sum(), x)[0])


def test_labels_that_are_off_by_one_are_noticed_in_a_batch_of_one_class():
    background, X = ww.Dataset(noise(4, 1, 20), [1, 2, 1, 2]), noise(3, 1, 20, seed=1)
    with pytest.raises(ww.WhenwhyError, match=r"classes=\[1, 2\]\) \(--classes 1,2\)"):
        ww.report(cnn(outputs=2), ww.Dataset(X, [1, 1, 1]), background=background)
    with pytest.warns(UserWarning, match="which of the labels 1, 2"):
        ww.explain(cnn(outputs=2), X, "saliency", background=background)


def test_a_gap_is_named_where_the_chosen_method_needs_whole_series():
    model, X = Lambda(lambda m, x: m.net(x.nan_to_num()), net=cnn()), noise(2, 1, 20)
    auto = ww.Auto(model).fit(like=X)
    X[1, 0, 5] = np.nan
    with pytest.raises(ww.WhenwhyError, match="case 1 has missing values"):
        auto.explain(X)


def test_targets_and_rivals_that_do_not_fit_the_question_are_refused():
    model, X = cnn(), noise(6, 1, 20)
    with pytest.raises(ww.WhenwhyError, match="9 entries for 6 cases"):
        ww.evaluate(model, X, ww.Saliency(model), target=[0] * 9)
    with pytest.raises(ww.WhenwhyError, match="Give against= to compare"):
        ww.compare(model, X, {"own": ww.Saliency(model, against=0)})
