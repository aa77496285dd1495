import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from torch import nn
from toys import Counting, bump_logits, bump_model, cnn, linear, noise, planted, trained_fcn

import whenwhy as ww
from whenwhy.explanations.result import as_data_url
from whenwhy.trust.audit import PARTS
from whenwhy.trust.parts.confidence import calibration_error, separation

TRAIN, TEST = planted(), planted(60, seed=1)
UNIT = np.stack([np.ones((1, 20)), -np.ones((1, 20))])


def row(part, **where):
    return next(own for own in part.rows if where.items() <= own.items())


def test_a_networks_audit_is_whole_repeatable_and_saved(tmp_path):
    found = ww.audit(trained_fcn(), TEST, background=TRAIN, cases=4)
    assert found.skipped.keys() == {"dead channel", "uncertainty", "reproducibility"}
    assert found.parts.keys() == PARTS.keys() - found.skipped.keys()
    again = ww.read(found.save(tmp_path / "audit.ww"))
    assert again.describe() == found.describe()
    assert again.to_frame().equals(found.to_frame())
    assert len(again.plot().axes) == 8
    alone = ww.audit(trained_fcn(), TEST, background=TRAIN, cases=4, parts="saliency")
    assert list(alone.parts) == ["saliency"]
    assert alone.to_frame("saliency").equals(found.to_frame("saliency"))
    with pytest.raises(ww.WhenwhyError, match="dropout"):
        found["uncertainty"]


def test_noise_flips_a_linear_model_as_often_as_the_normal_law_says():
    weights, X = noise(1, 20, seed=1), noise(40, 1, 20)
    model = ww.wrap(linear(weights), output="logits")
    found = ww.audit(model, X, background=7 * UNIT, parts="stability", draws=100)["stability"]
    leads = np.abs((X * weights).sum(axis=(1, 2)) + 0.5) / np.linalg.norm(weights)
    kept = {s: norm.cdf(leads / (7 * s)).mean() for s in (0.01, 0.05, 0.1, 0.2, 0.5)}
    for size, expected in kept.items():
        own = row(found, corruption="noise", severity=size)
        assert own["agreement"] == pytest.approx(expected, abs=0.02)
    assert found.figures["noise breaks at"] == min(s for s in kept if kept[s] < 0.95)
    assert row(found, corruption="weights", severity=0.2)["change"] > 0


def test_pgd_and_the_salient_tenth_have_their_closed_forms_on_a_linear_model():
    weights, X = noise(1, 20, seed=1), noise(30, 1, 20)
    options = {"background": UNIT, "parts": ["adversarial", "saliency"]}
    found = ww.audit(ww.wrap(linear(weights), output="logits"), X, **options)
    leads = np.abs((X * weights).sum(axis=(1, 2)) + 0.5)
    for own in found["adversarial"].rows:
        assert own["agreement"] == pytest.approx(
            np.mean(leads > own["radius"] * np.abs(weights).sum())
        )
    part, sizes = ww.audit(linear(weights), X, **options)["saliency"], np.sort(np.abs(weights[0]))
    for cells, share in {"most salient": sizes[-2:], "least salient": sizes[:2]}.items():
        expected = 0.3 * share.sum() / abs(weights.sum())
        assert row(part, disturbance="PGD", cells=cells)["change"] == pytest.approx(expected, 0.01)


def test_a_map_of_another_model_fails_the_saliency_check():
    def lead(function):
        explainer = ww.Occlusion(ww.wrap(function, classes=["flat", "bump"])).fit(TRAIN)
        part = ww.audit(bump_model, TEST, background=TRAIN, parts="saliency", explainer=explainer)
        return part["saliency"].rows[0]["change"] - part["saliency"].rows[1]["change"]

    assert lead(bump_logits) > 0 > lead(lambda X: bump_logits(np.roll(X, 20, axis=-1)))


def test_an_explainers_maps_drift_apart_as_noise_grows():
    explainer = ww.Saliency(trained_fcn())
    found = ww.audit(trained_fcn(), TEST, parts="stability", cases=2, explainer=explainer)
    alike = found.to_frame("stability").query("corruption == 'noise'")["map_similarity"]
    assert alike.iloc[0] > 0.9 > alike.iloc[-1]


def test_calibration_tells_true_probabilities_from_overstated_ones():
    X = noise(2000, 1, 3)
    data = ww.Dataset(X, np.random.default_rng(1).random(2000) < 1 / (1 + np.exp(-X[:, 0, 0])))
    true, bold = (
        ww.audit(
            ww.wrap(lambda X, k=k: k * X[:, 0, 0], classes=[False, True]), data, parts="calibration"
        )
        for k in (1, 5)
    )
    assert not true.cautions and "chance alone" in true.describe()
    assert "overstate" in bold.cautions[0]
    sure, right = np.array([1, 1, 0.65, 0.65]), np.array([1, 0, 1, 1])
    assert calibration_error(sure, right) == pytest.approx((0.5 + 0.35) / 2)
    assert separation(np.arange(4.0), np.array([2.5, 9])) == {
        "auroc": 7 / 8,
        "false_positives_at_95": 0.25,
    }


def test_the_promises_are_checked_over_splits_and_too_few_cases_are_named():
    options = {"background": TRAIN, "parts": ["abstention", "conformal"]}
    found = ww.audit(bump_model, planted(398, seed=1), **options)
    assert found["abstention"].figures["refused"] == pytest.approx(0.05, abs=0.005)
    assert found["abstention"].figures["outliers_refused"] > 0.9
    assert found["conformal"].figures["coverage"] == pytest.approx(0.9, abs=0.01)
    skipped = ww.audit(bump_model, TEST[:12], **options).skipped
    assert "at least 38 " in skipped["abstention"] and "at least 18 " in skipped["conformal"]


def test_a_label_only_model_of_several_channels_and_lengths():
    def ragged(data):
        return data.but(X=[x[:, : 40 + i % 3] for i, x in enumerate(data.X)])

    train, test = ragged(planted(channels=3)), ragged(planted(channels=3, seed=1))
    found = ww.audit(bump_model.predict, test, background=train, cases=10)
    assert {"adversarial", "calibration", "uncertainty"} <= found.skipped.keys()
    table = found.to_frame("sensitivity")
    assert (table["sensitivity"] > 0).tolist() == (table["importance"] > 0).tolist() == [0, 0, 1]
    assert 0.7 < row(found["stability"], corruption="dead channel")["agreement"] < 1
    assert found["saliency"].rows[-1]["flipped"] == 0


def test_a_single_channel_is_examined_by_fifths():
    part = ww.audit(bump_model, TEST, background=TRAIN, parts="sensitivity")["sensitivity"]
    assert [own["sensitivity"] > 1e-9 for own in part.rows] == [False, False, True, False, False]
    assert "depends most on the middle fifth" in part.describe()


def test_channels_in_another_order_than_in_training_are_refused():
    train = planted(channels=2).but(channels=["a", "b"])
    model, swapped = ww.models.MLP(width=4, epochs=1), train.but(channels=["b", "a"])
    with pytest.raises(ww.WhenwhyError, match="in the order a, b"):
        ww.trust.LeaveOut(model, "a").fit(train).predict(swapped)
    with pytest.raises(ww.WhenwhyError, match="in the order a, b"):
        ww.audit(model.fit(train), swapped)


def test_a_forecaster_is_audited_whole_or_at_one_output():
    X = noise(80, 2, 12)
    model = ww.wrap(lambda X: np.stack([X[:, 0, -1], np.zeros(len(X))], axis=1), output="values")
    data = ww.Dataset(X, model.predict(X) + 0.1 * noise(80, 2, seed=1))
    whole, still = (ww.audit(model, data[20:], background=data[:20], target=t) for t in (None, 1))
    assert whole["stability"].figures["noise breaks at"] < 0.5
    assert np.isinf(still["stability"].figures["noise breaks at"])
    assert still["conformal"].figures["half_width"] == pytest.approx(0.165, rel=0.25)
    assert "moves by over" in whole.describe()


def test_dropout_and_other_seeds_are_used_where_they_exist():
    found = ww.audit(cnn(), TEST.X, parts="uncertainty", cases=5)
    assert found["uncertainty"].figures["epistemic"] > 0
    guessed = TRAIN.but(X=noise(40, 1, 48))
    forest = RandomForestClassifier(3, random_state=0)
    options = {"parts": ["uncertainty", "reproducibility"], "refits": 2, "cases": 3}
    learned, lucky = (
        ww.audit(forest.fit(train.X[:, 0], train.y), TEST, background=train, **options)
        for train in (TRAIN, guessed)
    )
    assert learned["reproducibility"].figures["agreement"] == 1 and not learned.cautions
    assert lucky["reproducibility"].figures["agreement"] < 0.9 and lucky.cautions
    assert len(lucky.plot(plt.subplots(2)[1]).axes) == 2


def test_training_cases_give_no_accuracy_and_no_guarantee():
    found = ww.audit(bump_model, TRAIN, background=TRAIN, cases=3)
    assert "accuracy" not in found.to_frame("stability")
    assert "trained on these" in found.skipped["conformal"]
    mixed = ww.Dataset(np.concatenate([TRAIN.X, TEST.X]), [*TRAIN.y, *TEST.y])
    assert ww.audit(bump_model, mixed, background=TRAIN, parts="conformal")["conformal"].cases == 60


def test_gaps_a_constant_model_and_a_single_case_get_an_answer():
    X = TEST.X.copy()
    X[:, :, 3] = np.nan
    boosted = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2)
    found = ww.audit(boosted.fit(TRAIN.X[:, 0], TRAIN.y), TEST.but(X=X), background=TRAIN, cases=3)
    assert not found.to_frame()["value"].isna().any()
    found = ww.audit(linear(np.zeros((1, 2), np.float32)), np.ones((1, 1, 2)), cases=2)
    assert not found.cautions and "nan" not in found.describe()


def test_a_model_that_cannot_score_a_corrupted_series_has_lost_that_answer():
    model = ww.wrap(lambda X: np.where(X.min(axis=(1, 2)) < -2, np.nan, 1.0), output="values")
    found = ww.audit(model, TEST.X, background=TRAIN.X, cases=10)
    worst = row(found["stability"], corruption="spikes", severity=0.1)
    assert 0 < worst["failed"] == pytest.approx(1 - worst["agreement"])
    assert "gives no answer" in found.cautions[-1]
    assert "NaN" in found.skipped["unusualness"]


def test_an_abstaining_model_can_be_audited_in_turn():
    careful = ww.trust.Abstaining(bump_model).fit(planted(seed=2), background=TRAIN)
    found = ww.audit(careful, TEST, parts="stability", cases=10)["stability"]
    assert row(found, corruption="noise", severity=0.5)["accuracy"] < 0.5
    assert row(found, corruption="noise", severity=0.01)["accuracy"] > 0.7


def test_each_case_keeps_its_further_inputs():
    class Gated(nn.Module):
        """Its answer is the sign of `side`, whatever happens to the series."""

        def __init__(self):
            super().__init__()
            self.body = cnn(outputs=1)

        def forward(self, x, side):
            return self.body(x).tanh() + 5 * side[:, None]

    def sided(data):
        return data.but(
            y=np.arange(len(data)) % 2, inputs={"side": np.resize([-1.0, 1], len(data))}
        )

    found = ww.audit(Gated(), sided(TEST), background=sided(TRAIN), cases=4)
    assert found.skipped.keys() == {"dead channel", "reproducibility"}
    assert {
        own["accuracy"] for part in ("stability", "adversarial") for own in found[part].rows
    } == {1}


def test_the_work_follows_cases_and_not_the_size_of_the_data():
    counts = []
    for n in (200, 2000):
        function = Counting(bump_logits)
        model = ww.wrap(function, classes=["flat", "bump"])
        ww.audit(model, planted(n, seed=1), background=TRAIN, cases=5)
        counts.append(function.series)
    assert counts[1] < 1.1 * counts[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"parts": ["stabilty"]}, "Did you mean 'stability'"),
        ({"cases": 0}, "cases="),
        ({"alpha": 5}, "alpha="),
        ({"explainer": "occlusion"}, "explainer="),
        ({"outliers": noise(2, 3, 48)}, "3 channel"),
        ({"target": 0}, "regressor"),
        ({"ensemble": bump_model}, "list"),
        ({"ensemble": [cnn()]}, "differ in their classes"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(ww.WhenwhyError, match=words):
        ww.audit(bump_model, TEST, **options)


@pytest.mark.filterwarnings("error:constrained_layout")
def test_a_long_channel_name_leaves_the_picture_in_order():
    names = ["Transformer oil temperature (west)", "Transformer oil temperature (east)"]
    train, test = (planted(40, 2, seed=seed).but(channels=names) for seed in (0, 1))
    found = ww.audit(
        ww.wrap(trained_fcn(2).network()), test.but(y=None), background=train.but(y=None), cases=4
    )
    assert as_data_url(found.plot()).startswith("data:image/png")
