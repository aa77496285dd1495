import functools

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from toys import noise, planted

import whenwhy as ww
from whenwhy.explanations.rule_base import RuleBase, conclude, effects
from whenwhy.models import FuzzyRules
from whenwhy.models.fuzzy.ahp import fuzzy_ahp
from whenwhy.models.fuzzy.features import origins, summarise
from whenwhy.models.fuzzy.grouping import triangles
from whenwhy.models.fuzzy.vocabulary import Vocabulary

ONTOLOGY = {"angina": "chest pain", "pleurisy": "chest pain", "chest pain": "pain", "ache": "pain"}
BUMPS = planted(30, channels=2).but(channels=["idle", "busy"])


def patients(n, seed=0, term="angina"):
    """Ill with a high pulse, a great age or chest pain, in any two."""
    rng = np.random.default_rng(seed)
    fast, old, pained = rng.random((3, n)) < 0.5
    X = noise(n, 2, 12, seed=seed) + 4 * fast[:, None, None] * [[1], [0]]
    inputs = {
        "age": 40 + 35 * old + rng.normal(size=n),
        "symptoms": np.where(pained, f"Cough; {term}", "cough"),
    }
    y = np.where(1 * fast + old + pained > 1, "ill", "well")
    return ww.Dataset(X, y, channels=["pulse", "idle"], inputs=inputs)


@functools.cache
def doctor():
    return FuzzyRules(ontology=ONTOLOGY).fit(patients(160))


def two_rules(conjunction="product"):
    a, b = (triangles(name, np.array([0.0, 1.0]), np.array([0.0, 1.0])) for name in "ab")
    base = RuleBase(
        name="out",
        variables=[a, b],
        conditions=[[(0, 0), (1, 0)], [(0, 1)]],
        conclusions=["ten", "twenty"],
        centres=np.array([[10.0], [20.0]]),
        areas=np.array([[1.0], [3.0]]),
        default=np.array([12.0]),
        conjunction=conjunction,
    )
    values = np.array([[0.2, 0.5], [-5, 0], [0, 1], [np.nan, 0]])
    return base, {"a": a.memberships(values[:, 0]), "b": b.memberships(values[:, 1])}


@pytest.mark.parametrize(("conjunction", "first"), [("product", 0.4), ("minimum", 0.5)])
def test_the_engine_averages_centres_by_strength_and_area(conjunction, first):
    base, known = two_rules(conjunction)
    mixed, alone, silent, unknown = (10 * first + 20 * 0.6) / (first + 0.6), 10, 12, 17.5
    np.testing.assert_allclose(base.infer(known)[:, 0], [mixed, alone, silent, unknown])
    np.testing.assert_allclose(base.says(known).sum(axis=1), [1, 1, 0, 1])
    assert base.text(0) == "IF a is low AND b is low THEN ten"


def test_effects_add_up_and_an_unknown_value_has_none():
    base, known = two_rules()
    start, added = effects([base], known)
    np.testing.assert_allclose(start + added["a"] + added["b"], base.infer(known))
    assert added["a"][3] == 0 != added["b"][3]


def test_a_features_sets_peak_at_its_percentiles_and_add_up_to_one():
    scale = next(scale for scale in doctor().scales_ if scale.name == "age")
    peaks = np.percentile(patients(160).inputs["age"], [10, 50, 90])
    np.testing.assert_allclose(scale.memberships(peaks), np.eye(3), atol=1e-12)
    np.testing.assert_allclose(scale.memberships(np.linspace(0, 120, 50)).sum(axis=1), 1)


def test_summaries_skip_gaps():
    x = np.array([[1, np.nan, 5, 4, np.nan], [np.nan] * 5])
    known = [1, 5, 4]
    expected = [np.mean(known), np.std(known), 1, 5, np.polyfit([0, 2, 3], known, 1)[0], 4]
    np.testing.assert_allclose(summarise(x), [expected, [np.nan] * 6])
    np.testing.assert_allclose(origins(x).sum(axis=2), [[1] * 6, [0] * 6])
    assert origins(x)[0, [2, 3, 5]].argmax(axis=1).tolist() == [0, 2, 3]


def test_fuzzy_ahp_gives_buckleys_weights():
    weights, ratio = fuzzy_ahp([{("a", "b"): 3, ("c", "a"): 1 / 5, ("b", "c"): 2}], "abc")
    np.testing.assert_allclose([*weights, ratio], [0.6374, 0.2333, 0.1294, 0.0032], atol=1e-4)
    for experts in ([{("a", "b"): 1}], [{("a", "b"): 4}, {("b", "a"): 4}]):
        np.testing.assert_allclose(fuzzy_ahp(experts, "ab")[0], 0.5)


def test_judgements_set_the_weights_and_contradictions_are_pointed_out():
    model = FuzzyRules(judgements={("idle", "busy"): 9}).fit(BUMPS)
    assert model.weights_["idle"] > 0.85 and "fuzzy AHP" in model.summary().describe()
    circle = {("pulse", "idle"): 5, ("idle", "static"): 5, ("static", "pulse"): 5}
    with pytest.warns(UserWarning, match="contradict") as warned:
        FuzzyRules(judgements=circle).fit(patients(30))
    assert warned[0].filename == __file__


def test_the_second_layer_is_the_groups_weighted_mean():
    model, test = doctor(), patients(20, seed=1)
    verdicts = conclude(model.layers_, model._memberships(test))
    mean = sum(weight * verdicts[f"group {group}"] for group, weight in model.weights_.items())
    np.testing.assert_allclose(model.scores(test), mean)
    assert model.weights_["idle"] < model.weights_["pulse"] < model.weights_["static"]


def test_a_group_of_weight_zero_has_no_effect():
    model = FuzzyRules(weights={"idle": 0, "busy": 2}).fit(BUMPS)
    changed = np.add(BUMPS.X, [[5], [0]])
    np.testing.assert_array_equal(model.scores(changed), model.scores(BUMPS))
    assert not model.explain(BUMPS).values[:, 0].any()


def test_the_tree_joins_conditions_within_a_group():
    levels = np.random.default_rng(0).choice([-1.0, 1.0], size=(120, 2, 1))
    data = ww.Dataset(levels + 0.1 * noise(120, 2, 6), levels.prod(axis=1)[:, 0] > 0)
    together = FuzzyRules(groups={"both": data.channels}).fit(data)
    assert together.score(data, data.y) > 0.95 > 0.75 > FuzzyRules().fit(data).score(data, data.y)


def test_text_is_matched_by_meaning():
    vocabulary = Vocabulary.of({("Ache", "sore"): 0.9}, ONTOLOGY)
    presence = vocabulary.presence(["angina", "sore; cough", ""], ["pain", "pleurisy", "ache"])
    np.testing.assert_allclose(presence, [[1, 2 / 3, 2 / 5], [0, 0, 0.9], [0, 0, 0]])
    # Training saw angina, but never pleurisy.
    seen, kindred, none = (patients(30, 1, term) for term in ("angina", "pleurisy", ""))
    literal = FuzzyRules().fit(patients(160))
    np.testing.assert_array_equal(literal.scores(kindred), literal.scores(none))
    risks = [doctor().predict_proba(cases)[:, 0].mean() for cases in (seen, kindred, none)]
    assert risks[0] >= risks[1] > risks[2] + 0.1


def test_an_experts_rule_prevails_where_it_fires_and_only_there():
    rule = "IF rash in symptoms is present AND age is low AND group pulse points to well THEN ill"
    model = FuzzyRules(rules=[f"{rule} WITH 9"], peaks={"age": [50, 60]}).fit(patients(160))
    inputs = {"age": [40, 40], "symptoms": ["rash", "cough"]}
    cases = ww.Dataset(np.repeat(noise(1, 2, 12), 2, axis=0), inputs=inputs)
    assert model.predict(cases).tolist() == ["ill", "well"]
    assert ["expert rule" in note for note in model.explain(cases).notes] == [True, False]
    assert "IF rash in symptoms is present" in model.summary().describe().splitlines()[2]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_account_adds_up_to_the_margin_with_gaps_and_unequal_lengths(classes):
    data = patients(45)
    X = [x[:, : 6 + case % 5].copy() for case, x in enumerate(data.X)]
    X[0][0], X[1][0, 2] = np.nan, np.nan
    data = data.but(X=X, y=np.arange(45) % classes)
    model = FuzzyRules(rules=["IF age is high AND mean of pulse is high THEN class 1"]).fit(data)
    why, logits = model.explain(data[:8], target=1), model.decision_function(data[:8])
    margin = logits if classes == 2 else logits @ [-0.5, 1, -0.5]
    totals = np.add([values.sum() for values in why.values], why.details["rest"])
    np.testing.assert_allclose(totals, margin)
    assert not why.values[0][0].any() and why.values[1][0, 2] == 0


def test_a_channel_that_never_changes_is_a_static_feature():
    X = BUMPS.X.copy()
    X[:, 0], X[:, 0, 0] = np.nan, np.arange(30) % 2
    model = FuzzyRules().fit(BUMPS.but(X=X))
    assert "IF idle is high THEN bump" in model.summary().describe() and "static" in model.weights_


def test_static_inputs_pass_through_searches_explainers_files_and_the_report(tmp_path, reported):
    train, test = patients(40), patients(4, seed=1)
    grid = {"fuzzyrules__depth": [2]}
    search = GridSearchCV(make_pipeline(FuzzyRules()), grid, cv=2, error_score="raise")
    assert ww.explain(search.fit(train, train.y), test, "occlusion").values.any()
    model = ww.read(doctor().save(tmp_path / "model.ww"))
    why = ww.explain(model, test, "intrinsic", background=train)
    assert why.prediction.tolist() == doctor().predict(test).tolist()
    assert ww.read(why.save(tmp_path / "why.ww")).describe() == why.describe()
    assert "strongest rule" in reported(model, test, train)
    with pytest.raises(ww.WhenwhyError, match="'age', which X lacks"):
        model.predict(test.X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": ["busy is high"]}, "must read like"),
        ({"rules": ["IF mean of busy is huge THEN bump"]}, "Did you mean 'mean of busy is"),
        ({"rules": ["IF mean of busy is high THEN hill"]}, "hill"),
        ({"judgements": {}}, "compare 'idle' with 'busy'"),
        ({"judgements": {("idle", "busy"): 10}}, "must be a number from"),
        ({"weights": {"idle": 1}}, "each of the groups"),
        ({"groups": ["idle"]}, "groups= must be a dict"),
        ({"similarity": [("a", "b")]}, "similarity= must be a dict"),
        ({"groups": {"all": ["lazy"]}}, "Unknown channel"),
        ({"peaks": {"mean of busy": [2, 1]}}, "rising"),
        ({"ontology": {"a": "b", "b": "a"}}, "kind of itself"),
    ],
)
def test_bad_knowledge_is_refused(options, message):
    with pytest.raises(ww.WhenwhyError, match=message):
        FuzzyRules(**options).fit(BUMPS)
