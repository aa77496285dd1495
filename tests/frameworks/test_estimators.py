"""What the adapter assumes of scikit-learn and aeon."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from toys import assert_close, noise, planted

import whenwhy as ww

TABLE, Y = noise(30, 8), np.resize([0, 1, 2], 30)
TABLE[np.arange(30), Y] += 4
DATA = ww.Dataset(TABLE)


def box_of(model, data=DATA, **said):
    return ww.wrap(model, **said).bind(data, flat=True)


@pytest.mark.parametrize(
    "around",
    [
        lambda svc: make_pipeline(StandardScaler(), make_pipeline(svc)),
        lambda svc: make_pipeline(StandardScaler(), GridSearchCV(svc, {"C": [1]}, cv=2)),
        lambda svc: ensemble.BaggingClassifier(svc, 3, random_state=0),
        lambda svc: ensemble.StackingClassifier([("first", LogisticRegression())], svc, cv=2),
    ],
)
def test_scores_of_three_pairs_are_not_taken_for_those_of_three_classes(around):
    model = around(SVC(decision_function_shape="ovo")).fit(TABLE, Y)
    assert box_of(model).outputs(DATA.X).argmax(axis=1).tolist() == Y.tolist()


@pytest.mark.parametrize("model", [RidgeClassifier(), OneVsRestClassifier(LogisticRegression())])
def test_several_labels_at_once_are_refused(model):
    with pytest.raises(ww.WhenwhyError, match="several labels"):
        ww.explain(model.fit(TABLE, np.eye(3, dtype=int)[Y]), TABLE[:2], "occlusion")


def test_scores_that_are_not_one_a_class_are_refused():
    class Pairwise:
        classes_ = np.arange(4)
        predict = decision_function = staticmethod(lambda table: table[:, :6])

    with pytest.raises(ww.WhenwhyError, match="6 scores for its 4 classes"):
        box_of(Pairwise())


def test_classes_may_rename_the_models_own_but_not_swap_them():
    model = LogisticRegression().fit(TABLE, np.array([*"abc"])[Y])
    assert ww.wrap(model, classes=[*"xyz"]).predict(TABLE[:3]).tolist() == [*"xyz"]
    with pytest.raises(ww.WhenwhyError, match="another order"):
        ww.wrap(model, classes=[*"cba"]).predict(TABLE[:3])


def test_an_outlier_detector_is_explained_by_its_decision_scores():
    model = ensemble.IsolationForest(n_estimators=5, random_state=0).fit(TABLE)
    why = ww.explain(model, TABLE, "occlusion", window=8, baseline=0, target=1)
    assert why.prediction.tolist() == model.predict(TABLE).tolist()
    fall = model.decision_function(TABLE) - model.decision_function(0 * TABLE)
    assert_close(why.values[:, 0, 0] / why.values[0, 0, 0], fall / fall[0])


@pytest.mark.parametrize(
    ("kind", "y"),
    [
        (ensemble.RandomForestClassifier, Y),
        (ensemble.ExtraTreesClassifier, Y == 1),
        (ensemble.RandomForestRegressor, TABLE[:, 0]),
        (ensemble.RandomForestRegressor, TABLE[:, :2]),
    ],
)
def test_a_forests_trees_are_asked_directly_and_give_its_own_answer(kind, y):
    table, other = pd.DataFrame(TABLE).add_prefix("t"), pd.DataFrame(noise(50, 8)).add_prefix("t")
    forest = kind(6, min_samples_leaf=3, random_state=0).fit(table, y)
    outputs, predicted = box_of(forest).predict(ww.Dataset(other.to_numpy()))
    expected = getattr(forest, "predict_proba", forest.predict)(other)
    np.testing.assert_array_equal(outputs, expected.reshape(50, -1))
    np.testing.assert_array_equal(predicted, forest.predict(other))
    with pytest.raises(ww.WhenwhyError, match="does not fit"):
        ww.explain(forest, TABLE[:, :5], "occlusion")


def test_columns_in_another_order_are_refused():
    table = pd.DataFrame(TABLE, columns=[*"ABCDEFGH"])
    explainer = ww.Occlusion(LogisticRegression().fit(table, Y)).fit(table)
    for call in (explainer.explain, explainer.fit):
        with pytest.raises(ww.WhenwhyError, match="another order"):
            call(table.iloc[:, ::-1])


def test_a_subclass_keeps_its_own_label():
    class Cautious(LogisticRegression):
        def predict(self, X):
            return np.zeros(len(X), int)

    model = make_pipeline(StandardScaler(), Cautious()).fit(TABLE, Y)
    assert not ww.wrap(model).predict(TABLE).any()


def test_only_aeons_inner_pipeline_is_reached_into():
    class Negating:
        pipeline_ = LogisticRegression().fit(TABLE, Y)
        classes_ = pipeline_.classes_

        def predict(self, X):
            return self.pipeline_.predict(-X)

    outputs, predicted = box_of(Negating()).predict(DATA)
    assert outputs.argmax(axis=1).tolist() == predicted.tolist()


def test_rocket_is_explained_by_its_decision_scores_and_keeps_its_own_checks():
    from aeon.classification.convolution_based import MiniRocketClassifier

    train, X = planted(), planted(2, seed=1)
    rocket = MiniRocketClassifier(n_kernels=84, random_state=0)
    search = GridSearchCV(rocket, {}, cv=2).fit(train.X, train.y)
    with warnings.catch_warnings(action="error", category=UserWarning):  # about flat baselines
        why = ww.explain(search, X, "occlusion", background=train)
    assert (why.score, why.confidence) == ("margin", None)
    assert len(np.unique(why.values[1])) > 20
    assert why.prediction.tolist() == ["flat", "bump"]
    with pytest.raises(ww.WhenwhyError, match="different length"):
        ww.explain(search, X.X[..., :40], "occlusion")


def test_an_aeon_regressor():
    from aeon.regression import DummyRegressor

    model = DummyRegressor().fit(noise(4, 2, 10), np.array([0.1, 0.2, 0.3, 0.4]))
    why = ww.explain(model, noise(1, 2, 10))
    assert why.prediction == pytest.approx([0.25]) and not why.values.any()
    assert "zero everywhere" in why.describe()


def test_what_a_users_class_does_before_its_search_or_its_trees_is_not_skipped():
    class Tuned(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.best_estimator_, self.classes_ = LogisticRegression().fit(-X, y), np.unique(y)
            return self

        def predict(self, X):
            return self.best_estimator_.predict(-X)

    class Mirrored(RandomForestClassifier):
        def _validate_X_predict(self, X):
            return super()._validate_X_predict(-X)

    X = np.random.default_rng(0).normal(size=(20, 4))
    for model in (Tuned(), Mirrored(3, random_state=0)):
        model.fit(X, X[:, 0] > 0)
        assert ww.wrap(model).predict(X).tolist() == model.predict(X).tolist()
