"""Each case's further inputs must go with every series that stems from it."""

import numpy as np
import pytest
import torch
from torch import nn
from toys import assert_close, noise, randomised

import whenwhy as ww


class WithStatic(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Conv1d(1, 4, 3), nn.ReLU())
        self.head = nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 2))

    def forward(self, x, static):
        return self.head(torch.cat([self.trunk(x).mean(dim=2), static], dim=1))


class WithLengths(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(1, 2, batch_first=True)

    def forward(self, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x.mT, lengths, True, enforce_sorted=False)
        return self.lstm(packed)[1][0][0]


class Fixed(nn.Module):
    """The slow twin: a network for one case, with its static features built in."""

    def __init__(self, network, static):
        super().__init__()
        self.network, self.static = network, torch.tensor(static)

    def forward(self, x):
        return self.network(x, self.static.repeat(len(x), 1))


NETWORK = randomised(WithStatic(), seed=3)
STATIC = noise(2, 2, seed=1)[[0, 1, 0, 1]] * [[1], [1], [1], [-2]]
DATA = ww.Dataset(3 * noise(4, 1, 20), inputs={"static": STATIC.astype(np.float32)})


@pytest.mark.parametrize("method", ["integrated_gradients", "occlusion", "shapley", "lrp"])
def test_maps_are_those_of_a_network_with_the_case_s_features_built_in(method):
    why = ww.explain(NETWORK, DATA, method)
    for case, static in enumerate(DATA.inputs["static"]):
        alone = ww.explain(Fixed(NETWORK, static), DATA.X[case : case + 1], method)
        assert_close(why[case].values, alone.values)
        assert_close(why[case].confidence, alone.confidence)
        assert why[case].data.inputs["static"].tolist() == [static.tolist()]


def gated(X, sign):
    lead = X.mean(axis=(1, 2)) * sign
    return np.stack([-lead, lead], axis=1)


SIGNED = ww.Dataset(
    0.1 * noise(8, 1, 20) + np.resize([1, 1, -1, -1], 8)[:, None, None],
    np.resize([1, 0, 0, 1], 8),
    inputs={"sign": np.resize([1, -1], 8)},
)


def test_a_counterfactual_flips_the_class_under_its_own_case_s_inputs():
    why = ww.explain(gated, SIGNED[:4], "native_guide", background=SIGNED)
    assert why.found.all()
    assert gated(why.series, SIGNED.inputs["sign"][:4]).argmax(axis=1).tolist() == [0, 1, 1, 0]


def test_maps_are_chosen_and_evaluated_under_each_case_s_inputs():
    why = ww.explain(gated, SIGNED[:2], background=SIGNED)
    assert "auto chose" in why.choice
    both = ww.evaluate(gated, SIGNED[:2], why, background=SIGNED)
    assert "deletion" in both.to_frame().to_string()


def test_lengths_follow_from_the_series_or_from_padded_data():
    network, series = randomised(WithLengths()), [noise(1, n, seed=n) for n in (9, 5, 9)]
    why = ww.explain(ww.wrap(network, inputs="lengths"), series, "saliency")
    padded = np.stack([np.pad(x, ((0, 0), (0, 12 - x.size))) for x in series])
    again = ww.explain(network, ww.Dataset(padded, inputs={"lengths": [9, 5, 9]}), "saliency")
    for own, wide in zip(why.values, again.values, strict=True):
        assert_close(wide, np.pad(own, ((0, 0), (0, 12 - own.size))))


def test_answers_come_back_in_the_order_of_the_cases():
    model = ww.wrap(lambda X, lengths: lengths, inputs="lengths", output="values")
    assert model.predict([noise(1, n) for n in (9, 5, 7)]).tolist() == [9, 5, 7]


def test_a_failure_leaves_no_cases_inputs_behind():
    box = ww.wrap(NETWORK).bind(DATA, flat=False)
    with pytest.raises(ww.WhenwhyError, match="The model failed") as kept:
        box.predict(DATA.but(X=DATA.X[..., :1]))
    assert kept.traceback and not box.further.held_for(1)


def test_missing_inputs_are_never_made_up():
    with pytest.raises(ww.WhenwhyError, match=r"takes 2 inputs \(x, static\)"):
        ww.explain(NETWORK, DATA.X, "saliency")
    with pytest.raises(ww.WhenwhyError, match="also takes static"):
        ww.Saliency(NETWORK).fit(DATA).explain(DATA.X)
    with pytest.raises(ww.WhenwhyError, match="also takes sign"):
        ww.wrap(gated).bind(SIGNED, flat=False).outputs(SIGNED.X)
    with pytest.raises(ww.WhenwhyError, match="values go with the cases"):
        ww.wrap(NETWORK, inputs={"static": STATIC})
