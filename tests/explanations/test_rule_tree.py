from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from toys import noise

import whenwhy as ww
from whenwhy.explanations.conditions import Condition
from whenwhy.explanations.rule_tree import Leaf, from_sklearn, measured, predict, split, ways_out


@dataclass(frozen=True, kw_only=True)
class Above(Condition):
    step: int
    level: float

    def _is_met(self, X):
        return X[:, 0, self.step] > self.level

    def words(self, data, case=0):
        return f"step {self.step} is {'not ' * self.is_negated}above {self.level}"


def above(step, level):
    return Above(channel=0, step=step, level=level)


def test_a_converted_tree_predicts_alike_and_one_rule_covers_each_series():
    X, fresh = noise(80, 1, 5), noise(200, 1, 5, seed=1)
    fitted = DecisionTreeClassifier(max_depth=3).fit(X[:, 0], X[:, 0, :3].argmax(axis=1))
    tree = from_sklearn(fitted, above, fitted.classes_.tolist())
    np.testing.assert_array_equal(predict(tree, fresh), fitted.predict(fresh[:, 0]))
    covers = np.array([rule.holds(fresh) for rule in tree.rules()])
    assert np.all(covers.sum(axis=0) == 1) and np.all(covers.argmax(axis=0) == tree.route(fresh))
    assert tree.n_nodes == 2 * len(covers) - 1


def test_the_nearest_other_rule_breaks_the_fewest_conditions():
    far = split(above(1, 0), Leaf("b"), Leaf("a"))
    tree = split(above(0, 0), far, split(above(2, 0), Leaf("b"), Leaf("a")))
    x, X = np.array([[-1.0, -1, -1]]), np.array([[[1, 1, 0]], *[[[-1, 0, 1]]] * 3])
    labels, distances = np.array(["b", "b", "a", "b"]), np.array([1, 4, 2, 3])
    found = ways_out(tree, x, tree.route(X), labels, distances)
    assert list(found.items()) == [(2, 3), (0, 0)]
    expected = "If step 0 is not above 0 and step 2 is above 0, the model says b"
    assert tree.rules()[2].words(ww.Dataset(x)) == expected
    rule = measured(tree.rules()[2], labels, tree.route(X) == 2)
    assert (rule.coverage, rule.precision) == (3 / 4, 2 / 3)
