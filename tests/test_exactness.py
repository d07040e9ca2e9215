"""The engine against brute force, against itself under every strategy, and against scikit-learn."""

import numpy as np
import pytest
import sklearn.tree
from helpers import CLASSIFICATION, REGRESSION, cart, forced
from reference import (
    IMPURITIES,
    assert_greedy,
    assert_same_tree,
    cuts,
    decrease,
    impurity_of,
    problem,
    rows_by_node,
)
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1

from dtree_rs import split_table

LIMITS = [
    {},
    {"min_samples_leaf": 3},
    {"min_weight_fraction_leaf": 0.1},
    {"max_depth": 2, "min_samples_split": 9},
]


@pytest.mark.parametrize("criterion", IMPURITIES)
@pytest.mark.parametrize("seed", range(24))
def test_every_split_is_the_first_best(criterion, seed):
    X, y, w = problem(seed, criterion, missing=seed % 2, outputs=1 + (seed % 5 == 0))
    categorical = [index for index in range(X.shape[1]) if seed >= 12 and len(np.unique(X[:, index])) <= 5]
    tree = cart(criterion, categorical_features=categorical, **LIMITS[seed // 2 % 4]).fit(X, y, w)
    w = np.ones(len(y)) if w is None else w
    assert_greedy(tree, X, y, w, decrease(impurity_of(criterion), y, w), categorical)
    for node, rows in enumerate(rows_by_node(tree, X)):
        rows = rows[w[rows] > 0]
        if y[rows].any() or criterion != "poisson":
            assert tree.tree_.impurity[node] == pytest.approx(
                impurity_of(criterion)(y[rows], w[rows]), abs=1e-9
            )


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(3))
def test_skipping_blocks_loses_no_cut(criterion, seed):
    X, y, w = problem(seed, criterion, n_rows=900, missing=seed == 1)
    tree = forced(
        cart(criterion, max_depth=2, min_samples_leaf=1 + 40 * (seed == 2)), strategy="presorted"
    ).fit(X, y % 2, w)
    w = np.ones(len(y)) if w is None else w
    assert_greedy(tree, X, y % 2, w, decrease(IMPURITIES[criterion], y % 2, w))


@pytest.mark.parametrize("seed", range(12))
def test_gain_ratio_picks_among_features_of_at_least_average_gain(seed):
    X, y, _ = problem(seed, "gain_ratio", n_rows=60)
    rows, gain = np.arange(60), decrease(IMPURITIES["entropy"], y, np.ones(60))
    best = {}
    for feature in range(X.shape[1]):
        if scored := [(round(gain(rows, left), 10), left) for left in cuts(X[:, feature])]:
            best[feature] = max(scored, key=lambda one: one[0])
    average = np.mean([one[0] for one in best.values()])
    ratios = {
        f: g / IMPURITIES["entropy"](left, np.ones(60))
        for f, (g, left) in best.items()
        if g >= average - 1e-9
    }
    tree = cart("gain_ratio", max_depth=1).fit(X, y).tree_
    assert tree.feature[0] == max(ratios, key=ratios.get)
    assert tree.n_node_samples[1] == best[tree.feature[0]][1].sum()


@pytest.mark.parametrize("criterion", CLASSIFICATION + REGRESSION)
@pytest.mark.parametrize("seed", range(6))
def test_strategy_instruction_set_and_threads_never_show(criterion, seed):
    X, y, w = problem(seed, criterion, n_rows=[300, 4000, 15_000][seed // 2], missing=seed % 2)
    estimator = cart(criterion, n_jobs=1, min_samples_leaf=1 + seed % 2)
    expected = estimator.fit(X, y, w)
    for settings in (
        {"strategy": "count"},
        {"strategy": "presorted"},
        {"strategy": "sort"},
        {"portable": True},
        {"threads": 3},
    ):
        assert_same_tree(forced(estimator, **settings).fit(X, y, w), expected, exact=True)


@pytest.mark.parametrize("criterion", CLASSIFICATION + REGRESSION)
@pytest.mark.parametrize("seed", range(4))
def test_row_order_seed_and_unit_of_weight_never_show(criterion, seed):
    X, y, w = problem(seed, criterion, n_rows=400, missing=seed % 2)
    order, w = np.random.default_rng(seed).permutation(400), np.ones(400) if w is None else w
    expected = cart(criterion).fit(X, y, w)
    assert_same_tree(cart(criterion, random_state=5).fit(X[order], y[order], w[order]), expected)
    for unit in (0.1, 1e-200, 1e200):
        assert_same_tree(cart(criterion).fit(X, y, w * unit), expected)


@pytest.mark.parametrize("criterion", CLASSIFICATION + REGRESSION)
def test_whole_weights_are_repeats(criterion):
    X, y, w = problem(1, criterion, n_rows=200)
    assert_same_tree(
        cart(criterion).fit(X, y, w), cart(criterion).fit(X.repeat(w.astype(int), 0), y.repeat(w.astype(int)))
    )


@pytest.mark.parametrize("criterion", CLASSIFICATION + REGRESSION)
@pytest.mark.parametrize(
    "params", [{}, {"max_features": 2}, {"splitter": "random"}, {"max_bins": 7}, {"max_leaf_nodes": 9}]
)
@pytest.mark.parametrize("seed", range(3))
def test_sparse_is_dense(criterion, params, seed):
    X, y, w = problem(seed, criterion, n_rows=6000 if seed == 0 else 300, missing=seed == 1)
    X[np.random.default_rng(seed).random(X.shape) < 0.6] = 0
    dense, tree = (
        cart(criterion, random_state=0, **params).fit(data, y, w) for data in (X, sparse.csc_array(X))
    )
    assert_same_tree(tree, dense)
    np.testing.assert_array_equal(tree.apply(sparse.coo_array(X)), dense.apply(X))


@pytest.mark.parametrize("criterion", IMPURITIES)
@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 4},
        {"max_leaf_nodes": 12},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
        {"min_weight_fraction_leaf": 0.05},
    ],
)
def test_same_tree_as_scikit_learn_without_ties(criterion, params):
    if criterion == "absolute_error" and sklearn.__version__.startswith("1.7."):
        pytest.skip("this release gets weighted medians wrong; brute force checks ours")
    X, y = (
        make_friedman1(600, noise=1, random_state=0)
        if criterion in REGRESSION
        else make_classification(600, n_informative=5, n_classes=3, random_state=0)
    )
    # Weights whose sums are exact: rounding can make scikit-learn split a pure node.
    X, y, w = X.astype(np.float32), np.abs(y), np.random.default_rng(0).integers(512, 1536, 600) / 1024
    ours = cart(criterion, min_samples_leaf=15, **params).fit(X, y, w)
    theirs = getattr(sklearn.tree, type(ours).__name__)(
        criterion=criterion, min_samples_leaf=15, random_state=0, **params
    ).fit(X, y, w)
    assert ours.get_n_leaves() == theirs.get_n_leaves()
    assert ours.score(X, y, w) == pytest.approx(theirs.score(X, y, w))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    for name in (
        "children_left",
        "children_right",
        "feature",
        "n_node_samples",
        "threshold",
        "value",
        "impurity",
    ):
        np.testing.assert_allclose(
            getattr(ours.tree_, name), getattr(theirs.tree_, name), rtol=1e-6, atol=1e-6
        )


def test_pruning_path_is_scikit_learns():
    X, y = make_friedman1(300, noise=1, random_state=0)
    X = X.astype(np.float32)
    ours = cart("squared_error", min_samples_leaf=5).cost_complexity_pruning_path(X, y)
    theirs = sklearn.tree.DecisionTreeRegressor(min_samples_leaf=5).cost_complexity_pruning_path(X, y)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)
    for alpha, n_leaves in zip(ours.ccp_alphas, ours.n_leaves, strict=True):
        assert cart("squared_error", min_samples_leaf=5, ccp_alpha=alpha).fit(X, y).get_n_leaves() == n_leaves


def test_ties_do_not_favour_the_first_column():
    rng = np.random.default_rng(0)
    importances = cart("gini").fit(rng.random((20_000, 10)), rng.integers(0, 2, 20_000)).feature_importances_
    assert importances.max() < 0.115


def test_classes_that_do_not_fit_beside_the_row_number():
    rng = np.random.default_rng(0)
    X, y = rng.random((140_000, 2)).round(2), rng.integers(0, 20_000, 140_000)
    y[X[:, 1] > 0.5] %= 2
    tree = cart("gini", max_depth=1).fit(X, y).tree_
    assert (tree.feature[0], tree.threshold[0]) == (1, 0.505)


@pytest.mark.parametrize("outputs", range(2, 10))
@pytest.mark.parametrize("seed", range(3))
def test_any_number_of_regression_outputs(outputs, seed):
    X, y, w = problem(seed, "squared_error", n_rows=150, missing=seed == 1, outputs=outputs)
    tree = forced(cart("squared_error", max_depth=3, min_samples_leaf=1 + 4 * seed), strategy="presorted")
    tree.fit(X, y, w)
    w = np.ones(len(y)) if w is None else w
    assert_greedy(tree, X, y, w, decrease(impurity_of("squared_error"), y, w))


@pytest.mark.parametrize("seed", range(4))
def test_entropy_of_many_classes_under_fractional_weights(seed):
    rng = np.random.default_rng(seed)
    X, y, w = rng.random((200, 3)).round(2), rng.integers(0, 5, 200), rng.random(200) ** (1 + 3 * seed)
    tree = forced(cart("entropy", max_depth=3, min_samples_leaf=1 + 3 * seed), strategy="presorted")
    assert_greedy(tree.fit(X, y, w), X, y, w, decrease(IMPURITIES["entropy"], y, w))


@pytest.mark.parametrize("criterion", CLASSIFICATION + REGRESSION)
@pytest.mark.parametrize("seed", range(6))
def test_random_cuts_are_the_same_by_row_and_by_column(criterion, seed):
    X, y, w = problem(seed, criterion, n_rows=3000, outputs=1 + (seed == 4))
    rng = np.random.default_rng(seed)
    X = np.column_stack([X, rng.normal(size=(3000, 35))]).astype(np.float32 if seed < 3 else float)
    X[rng.random(X.shape) < 0.2 * (seed % 2)] = np.nan
    estimator = cart(criterion, splitter="random", random_state=seed, max_depth=14, n_jobs=1 + seed % 2)
    estimator.set_params(max_features=9 if seed == 2 else None)
    assert_same_tree(estimator.fit(X, y, w), forced(estimator, strategy="sort").fit(X, y, w), exact=True)


def test_rows_of_vastly_different_weight_are_seen_by_every_walk():
    X, y, w = np.arange(6.0)[:, None], [0, 0, 0, 1, 1, 1], [1e300, 1e300, 1e-300, 1e-300, 1e300, 1e300]
    one, other = (forced(cart("squared_error"), strategy=name).fit(X, y, w) for name in ("count", "sort"))
    np.testing.assert_array_equal(one.tree_.threshold, other.tree_.threshold)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [3, 16, 17])
@pytest.mark.parametrize("weighted", [False, True])
def test_skipping_blocks_of_many_classes_misses_no_cut(criterion, n_classes, weighted):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=4000)
    X = rng.normal(size=(n_classes, 6))[y] + rng.normal(size=(4000, 6)) * np.geomspace(0.1, 2, 6)
    X[rng.random(X.shape) < 0.03] = np.nan
    weights = rng.integers(1, 200, 4000) if weighted else None
    estimator = cart(criterion, max_depth=7, min_samples_leaf=3)
    expected = forced(estimator, strategy="count").fit(X, y, weights)
    for portable in (False, True):
        got = forced(estimator, strategy="presorted", portable=portable).fit(X, y, weights)
        assert_same_tree(got, expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_cut_is_listed_once(n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 1)), rng.integers(n_classes, size=1000)
    assert len(split_table(X, y, every_cut=True)) == 999
