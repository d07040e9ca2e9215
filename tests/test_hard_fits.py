"""Fits at the extremes of size, weight and imbalance."""

import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFICATION, REGRESSION, cart, column, mixed_table
from pages import run_page
from reference import assert_same_tree, problem
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, f1_score

import dtree_rs
from dtree_rs import (
    C45Classifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
)


def test_classes_that_fit_beside_the_row_number_only_in_a_subtree():
    X = np.random.default_rng(0).integers(0, 4, (1_100_000, 6), np.uint8)
    y = X @ 4 ** np.arange(6) % 2048
    assert cart("gini").fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("concave", [False, True])
def test_useless_splits_are_even(concave):
    def impurity(self, stats):
        return 1 - stats.max(axis=1) / stats.sum(axis=1)

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 3)), rng.random(4000) < 0.2
    criterion = type("Errors", (dtree_rs.Criterion,), {"impurity": impurity, "concave": concave})()
    tree = cart(criterion).fit(X, y)
    assert tree.score(X, y) == 1
    assert tree.get_depth() < 80


@pytest.mark.parametrize("criterion", CLASSIFICATION + REGRESSION)
def test_built_in_criteria_halve_a_node_where_nothing_gains(criterion):
    X, y = np.column_stack([np.arange(2048) < 2, np.arange(2048) // 2]), 1 + np.arange(2048) % 2
    assert cart(criterion).fit(X, y).get_depth() == 10


def test_c45_splits_heavy_rows_as_repeated_ones():
    X, y = np.arange(40)[:, None], np.arange(40) >= 20
    heavy = C45Classifier().fit(X, y, np.full(40, 100))
    assert heavy.score(X, y) == 1
    assert_same_tree(heavy, C45Classifier().fit(X.repeat(100, 0), y.repeat(100)))


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.5},
        {"second_order": True},
        {"learning_rate": 1.0},
        {"second_order": True, "subsample": 0.5},
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_a_rare_class_does_not_run_away(params, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 3)), np.r_[1 + np.arange(20) % (n_classes - 1), np.zeros(19_980, int)]
    model = GradientBoostingClassifier(n_estimators=30, random_state=0, **params).fit(X, y)
    assert np.abs(model.decision_function(X)).max() < 60
    assert model.train_score_.max() < 0.05
    if "subsample" not in params and n_classes == 2:
        assert (np.diff(model.train_score_) <= 1e-12).all()


@pytest.mark.parametrize(
    ("params", "share", "step"),
    [
        ({"loss": "absolute_error"}, 0.25, 10),
        ({"loss": "absolute_error"}, 0.25, -10),
        ({"loss": "absolute_error"}, 0.003, 10),
        ({"loss": "quantile", "alpha": 0.3}, 0.25, 10),
        ({"loss": "quantile"}, 0.05, 10),
        ({"loss": "huber"}, 0.05, 10),
    ],
)
def test_targets_that_tie_with_the_start_do_not_stall(params, share, step):
    X = (np.arange(1000) < 1000 * share)[:, None]
    model = GradientBoostingRegressor(**params).fit(X, step * X[:, 0])
    assert model.predict([[0], [1]]) == pytest.approx([0, step], abs=0.01)


def test_splits_that_move_no_median_do_not_hide_one_that_does():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2)) < [0.5, 0.02]
    y = 10 * (rng.random(4000) < np.where(X[:, 1], 0.9, 0.45 * X[:, 0]))
    model = GradientBoostingRegressor(loss="absolute_error", max_depth=1)
    assert clone(model).fit(X, y).predict([[1, 0], [0, 1]]) == pytest.approx([0, 10], abs=0.1)
    for n_estimators in range(1, 6):
        model.set_params(warm_start=True, n_estimators=n_estimators).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), clone(model).fit(X, y).predict(X))


@pytest.mark.parametrize("loss", ["quantile", "absolute_error", "huber", "squared_error"])
def test_whole_weights_are_repeats_in_boosting(loss):
    X, y, w = problem(1, "squared_error", n_rows=200)
    model = GradientBoostingRegressor(loss=loss, n_estimators=10)
    repeated = X.repeat(w.astype(int), 0), y.repeat(w.astype(int))
    np.testing.assert_allclose(clone(model).fit(X, y, w).predict(X), clone(model).fit(*repeated).predict(X))
    np.testing.assert_allclose(
        clone(model).fit(X, y).predict(X), clone(model).fit(X, y, np.ones(200)).predict(X)
    )


def test_out_of_bag_scores_need_every_class():
    X, y = np.random.default_rng(0).normal(size=(1000, 4)), np.arange(1000) < 30
    forest = RandomForestClassifier(
        class_weight="balanced", oob_score=balanced_accuracy_score, random_state=0
    )
    with pytest.warns(UserWarning, match="class weights.*never out of bag"):
        assert np.isnan(forest.fit(X, y).oob_score_)
    assert forest.set_params(class_weight="balanced_subsample").fit(X, y).oob_score_ == pytest.approx(
        0.5, abs=0.03
    )


def test_an_out_of_bag_scorer_gets_the_users_labels_and_weights():
    def score(truth, predicted, sample_weight=None):
        return f1_score(truth, predicted, labels=["top"], average="macro", sample_weight=sample_weight)

    (X, y, _), w = mixed_table(0), np.random.default_rng(0).uniform(1, 2, 300)
    forest = RandomForestClassifier(oob_score=score, class_weight={"top": 1.5}, random_state=0).fit(X, y, w)
    assert 0 < forest.oob_score_ == score(y, forest.classes_[forest.oob_decision_function_.argmax(axis=1)], w)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_light_outlier_does_not_blur_the_mean(criterion, order):
    y, w = np.array([1e12, 0.001, 0.002, 0.003]), np.array([1e-12, 1e12, 1e12, 1e12])
    tree = cart(criterion).fit(np.zeros((4, 1)), y[order], w[order])
    assert tree.predict([[0]])[0] == pytest.approx(0.002 + 1 / 3e12, rel=1e-12)


@pytest.mark.parametrize(
    "criterion", [*CLASSIFICATION, *REGRESSION, run_page("docs/recipes.md")["Tsallis"]()]
)
@pytest.mark.parametrize("heavy", [1e10, 1e18, 1e60])
def test_light_rows_decide_beside_a_heavy_one(criterion, heavy):
    tree = cart(criterion).fit(column(*range(6)), [1, 1, 1, 5, 5, 5], [heavy, 1, 1, 1, 1, 1]).tree_
    assert tree.threshold[tree.feature >= 0].tolist() == [2.5]


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_light_rows_keep_their_own_weights_beside_a_heavy_one(criterion):
    X, y = column(*range(6)), [0, 5, 0, 0, 5, 5]
    for weights, threshold in (([1e18, 9, 1, 1, 1, 1], 0.5), ([1e18, 1, 9, 9, 1, 1], 3.5)):
        assert cart(criterion, max_depth=1).fit(X, y, weights).tree_.threshold[0] == threshold


@pytest.mark.parametrize(
    "params",
    [
        {"min_impurity_decrease": 0.002},
        {"min_weight_fraction_leaf": 0.03},
        {"max_leaf_nodes": 12},
        {"ccp_alpha": 0.003},
        {"pruning": "ccp_cv"},
        {"pruning": "reduced_error"},
        {"splitter": "random", "max_features": 3},
        {"max_bins": 8},
        {"monotonic_cst": {"age": 1}},
    ],
)
@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", *REGRESSION, run_page("docs/recipes.md")["Hellinger"]()]
)
def test_the_unit_of_the_weights_does_not_matter(criterion, params):
    X, classes, values = mixed_table(0)
    y, w = (
        np.abs(values) if criterion in REGRESSION else classes == "top",
        np.random.default_rng(0).random(300),
    )
    estimator = cart(criterion, random_state=0, **params)
    expected = clone(estimator).fit(X, y, w)
    for unit in (1e-300, 1e-19, 0.3, 1e19, 1e305):
        assert_same_tree(clone(estimator).fit(X, y, w * unit), expected)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5, class_weight="balanced", random_state=0),
        GradientBoostingClassifier(n_estimators=5, n_iter_no_change=2, random_state=0),
        GradientBoostingClassifier(n_estimators=5, second_order=True),
        GradientBoostingRegressor(n_estimators=5, loss="huber"),
        GradientBoostingRegressor(n_estimators=5, loss="quantile"),
    ],
    ids=repr,
)
def test_the_unit_of_the_weights_does_not_matter_in_ensembles(model):
    X, classes, values = mixed_table(0)
    is_classifier, w = hasattr(model, "predict_proba"), np.random.default_rng(0).random(300)
    y, method = (classes, "predict_proba") if is_classifier else (values, "predict")
    first, *others = (
        getattr(clone(model).fit(X, y, w * unit), method)(X) for unit in (1, 1e-300, 0.3, 1e305)
    )
    np.testing.assert_allclose(others, [first] * 3, rtol=1e-7)


def test_an_l2_penalty_is_in_the_unit_of_the_weights():
    X, _, y = mixed_table(0)
    one, other = (
        GradientBoostingRegressor(n_estimators=3, second_order=True, l2_regularization=5 * unit)
        .fit(X, y, np.full(300, unit))
        .predict(X)
        for unit in (1, 1e30)
    )
    np.testing.assert_allclose(one, other)


def test_weights_whose_sum_overflows_are_refused():
    with pytest.raises(ValueError, match="add up to more"):
        cart("gini").fit(pd.DataFrame({"x": [1, 2, 3]}), [0, 1, 1], [1e308] * 3)


@pytest.mark.parametrize("n_rows", [10, 100])
def test_a_weight_limit_within_rounding_of_the_missing_rows_leaves_no_child_empty(n_rows):
    x = np.where(np.arange(n_rows) < n_rows // 10, np.nan, np.arange(n_rows))
    for limit in 0.10000000001 + np.arange(-4, 5) * 1e-17:
        tree = dtree_rs.DecisionTreeRegressor(min_weight_fraction_leaf=limit, max_depth=3)
        tree.fit(x[:, None], np.isnan(x), np.full(n_rows, 0.1))
        assert tree.tree_.n_node_samples.min() >= n_rows // 10
        assert tree.tree_.n_node_samples[tree.tree_.children(0)].min() <= n_rows // 10 + 1
