"""What plugins are told, and how they are judged."""

import ctypes
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate

import dtree_rs
from dtree_rs import DecisionTreeClassifier, DecisionTreeRegressor, criteria, pruning
from dtree_rs.testing import check_criterion, check_stopping_rule

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 4))
VALUES = X[:, 0] + (X[:, 1] > 0) + rng.normal(size=400)
LABELS = (VALUES > 0.5).astype(int)
WEIGHTS = rng.uniform(0.5, 2, 400) * (rng.random(400) > 0.1)


class Mean(criteria.SquaredError):
    def leaf_value(self, stats):
        return stats[:, 1] / stats[:, 0]


class JudgedMean(Mean):
    def loss(self, y, value):
        return (y - value[:, 0]) ** 2


class Cheapest(dtree_rs.Criterion):
    def row_stats(self, y, side_data):
        return np.column_stack([np.ones(len(y)), side_data["costs"]])

    def impurity(self, stats):
        return stats[:, 1:].min(axis=1) / stats[:, 0]

    def leaf_value(self, stats):
        return np.eye(2)[stats[:, 1:].argmin(axis=1)]

    def loss(self, y, value, side_data):
        return (value * side_data["costs"]).sum(axis=1)


COSTS = {"costs": np.column_stack([20.0 * LABELS, 1 - LABELS])}


def test_parameters_are_searched_even_if_the_constructor_changes_them():
    class Percent(criteria.Gini):
        def __init__(self, share=50, other=10):
            self.share, self._other = share / 100, other

    changed = clone(Percent(20)).set_params(other=3)
    assert (changed.share, changed.get_params()["other"]) == (0.2, 3)
    changed.share = 70
    assert changed.set_params(other=4).share == 0.7
    with pytest.raises(ValueError, match="no parameter 'shore'"):
        changed.set_params(shore=1)
    tree = dtree_rs.C45Classifier(pruning=pruning.ErrorBased(), stopping=dtree_rs.stopping.ChiSquare())
    search = GridSearchCV(tree, {"pruning__confidence": [0.01, 0.4], "stopping__alpha": [1e-30, 0.5]}).fit(
        X, LABELS
    )
    assert search.best_estimator_.stopping.alpha == 0.5
    assert tree.stopping.alpha == 0.05
    assert pickle.loads(pickle.dumps(pruning.CostComplexityCV(iter([([0], [1])])))).set_params(rule="1se").cv


@pytest.mark.parametrize("method", ["ccp_cv", "reduced_error"])
def test_a_loss_that_is_squared_error_prunes_as_the_built_in_does(method):
    def fit(criterion):
        return DecisionTreeRegressor(
            criterion=criterion, pruning=method, max_depth=6, min_samples_leaf=4
        ).fit(X, VALUES, WEIGHTS)

    np.testing.assert_allclose(fit(JudgedMean()).predict(X), fit("squared_error").predict(X))
    assert 1 < fit(JudgedMean()).get_n_leaves() < 30
    with pytest.raises(ValueError, match="Define loss"):
        fit(Mean())


@pytest.mark.parametrize("method", ["ccp", "reduced_error"])
def test_prune_takes_the_side_data_of_its_rows(method):
    halves = {"costs": COSTS["costs"][:200]}, {"costs": COSTS["costs"][200:]}
    tree = DecisionTreeClassifier(criterion=Cheapest()).fit(X[:200], LABELS[:200], side_data=halves[0])
    pruned = dtree_rs.prune(tree, X[200:], LABELS[200:], method, side_data=halves[1])
    before, after = (
        Cheapest().loss(None, one.predict_proba(X[200:]), halves[1]).sum() for one in (tree, pruned)
    )
    assert after < before
    with pytest.raises(ValueError, match="none was given"):
        dtree_rs.prune(tree, X, LABELS, method)


@pytest.mark.parametrize("method", ["error_based", "pessimistic", "minimum_error"])
def test_pruners_that_count_errors_refuse_other_leaves(method):
    with pytest.raises(ValueError, match="class shares"):
        DecisionTreeClassifier(criterion=Cheapest(), pruning=method).fit(X, LABELS, side_data=COSTS)


def test_scores_are_the_negative_mean_loss():
    forest = dtree_rs.RandomForestRegressor(
        30, criterion=JudgedMean(), oob_score=True, max_depth=3, random_state=0
    ).fit(X, VALUES)
    assert forest.oob_score_ == pytest.approx(-np.mean((forest.oob_prediction_ - VALUES) ** 2))
    with pytest.raises(ValueError, match="oob_score needs a loss"):
        forest.set_params(criterion=Mean()).fit(X, VALUES)

    class Twice(JudgedMean):
        def leaf_value(self, stats):
            return stats[:, [1, 1]] / stats[:, :1]

    tree = DecisionTreeRegressor(criterion=Twice(), max_depth=2).fit(X, VALUES)
    assert tree.score(X, VALUES, WEIGHTS) == pytest.approx(
        -np.average((tree.predict(X)[:, 0] - VALUES) ** 2, weights=WEIGHTS)
    )


def test_gain_is_told_what_it_names_and_the_default_is_the_engines():
    class Through(dtree_rs.Criterion):
        def impurity(self, stats):
            return stats[:, 2] / stats[:, 0] - (stats[:, 1] / stats[:, 0]) ** 2

        def gain(self, parent, children):
            return super().gain(parent, children)

    class Limited(Through):
        def gain(self, parent, children, threshold, feature, weights):
            np.testing.assert_allclose(weights[0], children[0][:, 0])
            return np.where((feature == 1) & (threshold > 0.5), super().gain(parent, children), -np.inf)

    def fit(criterion, X=X):
        return (
            DecisionTreeRegressor(criterion=criterion, max_depth=4, min_samples_leaf=3)
            .fit(X, VALUES, WEIGHTS)
            .tree_
        )

    np.testing.assert_array_equal(fit(Through()).threshold, fit("squared_error").threshold)
    for limited in fit(Limited()), fit(Limited(), X.round(1)):
        assert set(limited.feature) == {1, -2}
        assert limited.threshold[limited.feature == 1].min() > 0.5


@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier, dtree_rs.C45Classifier, dtree_rs.ID3Classifier]
)
def test_select_sees_the_node_and_its_splits(estimator):
    table = (
        pd.DataFrame((4 * X).round())
        .assign(text=rng.choice(["a", "b", "c"], 400))
        .rename(columns=str)
        .mask(rng.random((400, 5)) < 0.05)
    )

    class Watching(criteria.Gini):
        def select(self, gains, child_weights, splits, node):
            np.testing.assert_array_equal(node.y, LABELS[node.rows])
            assert len(node.path) == node.depth
            for gain, split in zip(gains, splits, strict=True):
                np.testing.assert_allclose(sum(child.stats for child in split.children), node.stats)
                assert set(np.concatenate([child.rows for child in split.children])) == set(node.rows)
                assert split.gain == pytest.approx(max(gain, 0), abs=1e-12)
            return None if node.depth == 2 else super().select(gains, child_weights)

    ours = estimator(criterion=Watching(), pruning=None).fit(table, LABELS, WEIGHTS)
    plain = estimator(criterion="gini", pruning=None, max_depth=2).fit(table, LABELS, WEIGHTS)
    np.testing.assert_allclose(ours.predict_proba(table), plain.predict_proba(table))


def test_side_data_follows_its_rows_to_stopping_rules():
    def stop(node):
        np.testing.assert_array_equal(node.side_data["y"], node.y)
        return node.depth == 2

    tree, side_data = DecisionTreeRegressor(stopping=stop), pd.DataFrame({"y": VALUES})
    scores = cross_validate(
        tree, X, VALUES, params={"side_data": side_data, "sample_weight": WEIGHTS}, error_score="raise"
    )
    assert scores["test_score"].mean() > 0.2
    assert tree.fit(X, VALUES, side_data={"y": list(VALUES)}).get_depth() == 2
    with pytest.raises(ValueError, match="side_data"):
        tree.fit(X, VALUES)


def test_levels_are_ordered_by_their_leaf_value_too():
    class Effect(dtree_rs.Criterion):
        def row_stats(self, y, side_data):
            return np.column_stack([side_data, side_data * y, 1 - side_data, (1 - side_data) * y])

        def leaf_value(self, stats):
            return stats[:, 1] / stats[:, 0] - stats[:, 3] / stats[:, 2]

        def gain(self, parent, children, weights):
            return (
                weights[0] * weights[1] * (self.leaf_value(children[0]) - self.leaf_value(children[1])) ** 2
            )

    levels, treated = np.arange(3000) % 30, np.arange(3000) // 30 % 2
    y = 10 * rng.normal(size=30)[levels] + treated * (levels % 3 == 0)
    tree = DecisionTreeRegressor(
        criterion=Effect(), max_depth=1, categorical_features=[0], category_penalty=0
    )
    np.testing.assert_allclose(
        tree.fit(levels[:, None], y, side_data=treated).predict(levels[:, None]), levels % 3 == 0, atol=1e-9
    )


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        dtree_rs.C45Classifier(),
        dtree_rs.RandomForestClassifier(3, bootstrap=False, random_state=0),
        *(
            DecisionTreeRegressor(criterion=one, max_depth=6)
            for one in ("squared_error", "absolute_error", "poisson", Mean())
        ),
    ],
    ids=repr,
)
def test_refitted_nodes_are_those_of_the_new_rows(estimator):
    classifies = hasattr(estimator, "predict_proba")
    y = LABELS if classifies else np.exp(VALUES)
    fitted = clone(estimator).fit(X, y, WEIGHTS)
    again = dtree_rs.refit_leaves(fitted, X, y, WEIGHTS)
    for old, new in zip(fitted.model_.trees, again.model_.trees, strict=True):
        np.testing.assert_allclose(new.value, old.value, atol=1e-9)
        np.testing.assert_allclose(new.impurity, old.impurity, atol=1e-7)
        np.testing.assert_array_equal(new.n_node_samples, old.n_node_samples)

    tree = pickle.loads(pickle.dumps(dtree_rs.refit_leaves(fitted, X[:30], y[::-1][:30]))).model_.trees[0]
    passed = tree.decision_path(X[:30]).toarray() > 0
    average = np.median if estimator.criterion == "absolute_error" else np.mean
    assert not passed.any(axis=0).all()
    for node in range(tree.node_count):
        for child in tree.children(node):
            own = y[::-1][:30][passed[:, child]]
            assert tree.n_node_samples[child] == len(own)
            assert tree.value[child, 0, -1] == pytest.approx(
                average(own) if len(own) else tree.value[node, 0, -1]
            )


def test_mistakes_are_named():
    class NotClasses(criteria.Gini):
        def row_stats(self, y, side_data):
            return np.column_stack([np.ones(len(y)), y])

    class Backwards(Mean):
        def loss(self, y, value):
            return (y + value[:, 0]) ** 2

    class Misspelt(dtree_rs.StoppingRule):
        def stopp(self, node):
            return True

    check_criterion(JudgedMean())
    check_criterion(Cheapest(), LABELS, COSTS)
    for problem, check in {
        "must define leaf_value": lambda: check_criterion(NotClasses()),
        "disagrees with leaf_value": lambda: check_criterion(Backwards()),
        "cannot tell these targets apart": lambda: check_criterion(Mean(), 1e8 + LABELS),
        "reads side_data": lambda: check_criterion(Cheapest()),
        "must define stop or reject": lambda: check_stopping_rule(Misspelt()),
    }.items():
        with pytest.raises(AssertionError, match=problem):
            check()
    with pytest.raises(TypeError, match="const double"):
        dtree_rs.compiled(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_double)(max))


def test_stop_iteration_arrives_unchanged():
    def exhausted(*_):
        raise StopIteration

    class Exhausted(dtree_rs.Criterion):
        gain = exhausted

    for plugin in {"stopping": exhausted}, {"criterion": exhausted}, {"criterion": Exhausted()}:
        with pytest.raises(StopIteration):
            DecisionTreeClassifier(**plugin).fit(X, LABELS)


def test_new_rows_are_checked_as_training_rows_are():
    class Unbiased(Mean):
        def impurity(self, stats):
            return super().impurity(stats) * stats[:, 0] / (stats[:, 0] - 1)

    class Scaled(Mean):
        def leaf_value(self, stats):
            return stats[:, [1, 1]] / stats[:, :1]

        def loss(self, y, value, side_data):
            return (y - value[:, 0]) ** 2 / side_data

    tree = DecisionTreeRegressor(criterion=Unbiased(), min_samples_leaf=10).fit(X, VALUES)
    assert dtree_rs.refit_leaves(tree, X[:15], VALUES[:15]).tree_.value[0, 0, 0] == pytest.approx(
        VALUES[:15].mean()
    )
    with pytest.raises(ValueError, match="cannot tell these targets apart"):
        dtree_rs.refit_leaves(tree, X, VALUES + 1e9)
    with pytest.raises(ValueError, match="negative"):
        dtree_rs.refit_leaves(DecisionTreeRegressor(criterion="poisson").fit(X, LABELS), X, VALUES)

    tree, kept = DecisionTreeRegressor(criterion=Scaled(), max_depth=2).fit(X, VALUES), WEIGHTS > 0
    expected = tree.score(X[kept], VALUES[kept], WEIGHTS[kept], side_data=WEIGHTS[kept])
    assert tree.score(X, VALUES, WEIGHTS, side_data=WEIGHTS) == pytest.approx(expected)
    with pytest.raises(ValueError, match="y has 2 columns"):
        tree.score(X, np.column_stack([VALUES, VALUES]))


def test_set_params_loses_no_argument_and_keeps_no_old_one():
    class Optional(criteria.Gini):
        def __init__(self, q=None):
            if q is not None:
                self.q = q

    class Many(criteria.Gini):
        def __init__(self, *levels, scale=1):
            self.levels, self.scale = levels, scale

    assert not hasattr(Optional(3).set_params(q=None), "q")
    assert clone(Many(0.1, 0.9)).levels == (0.1, 0.9)
    with pytest.raises(ValueError, match=r"takes \*args"):
        Many(0.1, 0.9).set_params(scale=2)
