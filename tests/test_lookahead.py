import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import reference
import scipy.sparse
from helpers import cart, forced, mixed_table
from reference import assert_same_tree, problem

import dtree_rs
from dtree_rs import DecisionTreeClassifier, DecisionTreeRegressor


def objective(estimator, alpha=0.0):
    tree = estimator.tree_
    leaves = tree.feature < 0
    weights = tree.weighted_n_node_samples
    return tree.impurity[leaves] @ weights[leaves] / weights[0] + alpha * leaves.sum()


class Naive:
    """Lookahead from greedy fits on subsets of the rows, and brute-force impurities."""

    def __init__(self, criterion, X, y, w, n_candidates, **limits):
        self.criterion, self.X, self.y, self.w = criterion, X, y, w
        self.n_candidates, self.limits = n_candidates, limits

    def greedy(self, rows, **limits):
        return cart(self.criterion, **self.limits, **limits).fit(self.X[rows], self.y[rows], self.w[rows])

    def leaf(self, rows):
        return self.w[rows].sum() * reference.impurity_of(self.criterion)(self.y[rows], self.w[rows])

    def completed(self, rows, depth):
        leaves = self.greedy(rows, max_depth=depth).apply(self.X[rows])
        return sum(self.leaf(rows[leaves == leaf]) for leaf in np.unique(leaves))

    def candidates(self, rows):
        tree = self.greedy(rows, max_leaf_nodes=self.n_candidates + 1).tree_
        splits = np.flatnonzero(tree.feature >= 0)
        for node in splits[np.argsort(tree.children_left[splits])]:
            values = self.X[rows, tree.feature[node]].astype(float)
            left = (
                np.where(np.isnan(values), tree.missing_go_to_left[node], values <= tree.threshold[node]) > 0
            )
            if min(left.sum(), (~left).sum()) >= self.limits.get("min_samples_leaf", 1):
                yield rows[left], rows[~left]

    def leaves(self, rows, depth):
        candidates = list(self.candidates(rows)) if depth else []
        if not candidates:
            return [rows.tolist()]
        costs = [sum(self.completed(side, depth - 1) for side in sides) for sides in candidates * (depth > 1)]
        best = next((at for at, cost in enumerate(costs) if cost <= min(costs) + 1e-9 * self.leaf(rows)), 0)
        return [leaf for side in candidates[best] for leaf in self.leaves(side, depth - 1)]


@pytest.mark.parametrize("seed", range(9))
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
def test_it_equals_a_naive_implementation(criterion, seed):
    # Both sizes of node: those that have their own search, and larger ones.
    n_rows = 50 if criterion == "absolute_error" or seed < 3 else 300
    X, y, w = problem(seed, criterion, n_rows, missing=seed % 2, outputs=1 + (seed == 8))
    w = np.ones(n_rows) if w is None else w
    # The naive trees start at depth 0, so they stay where the first column wins ties.
    limits = {"min_samples_leaf": 4} if seed % 4 == 3 else {}
    tree = cart(criterion, max_depth=3, lookahead=2 + seed % 2, **limits).fit(X, y, w)
    rows = np.flatnonzero(w)
    reached = tree.apply(X[rows])
    leaves = [rows[reached == leaf].tolist() for leaf in np.unique(reached)]
    assert leaves == Naive(criterion, X, y, w, tree.lookahead, **limits).leaves(rows, 3)


def exclusive_or(n=600):
    """Two features that tell nothing alone, beside one that tells a little."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (n, 2))
    y = X[:, 0] ^ X[:, 1]
    return pd.DataFrame(
        {"a": X[:, 0], "b": np.where(X[:, 1], "u", "v"), "hint": y ^ (rng.random(n) < 0.4)}
    ), y


def test_it_finds_what_greedy_growth_misses():
    X, y = exclusive_or()
    assert DecisionTreeClassifier(max_depth=2).fit(X, y).score(X, y) < 0.7
    assert DecisionTreeClassifier(max_depth=2, lookahead=8).fit(X, y).score(X, y) == 1


def gini(stats):
    return 1 - (stats * stats).sum(axis=1) / stats.sum(axis=1) ** 2


OPTIONS = [
    {},
    {"criterion": "entropy", "class_weight": "balanced"},
    {"criterion": "gain_ratio"},
    {"criterion": gini},
    {"min_samples_leaf": 15},
    {"min_weight_fraction_leaf": 0.06},
    {"min_impurity_decrease": 0.002},
    {"monotonic_cst": {"age": 1, "size": 1}},
    {"stopping": "chi_square"},
    {"stopping": lambda node: node.n_samples < 40 or len(node.path) != node.depth},
    {"ccp_alpha": 0.003},
    {"max_bins": 8},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_it_is_never_worse_than_greedy_and_keeps_every_limit(options):
    savings = []
    for seed in range(6):
        X, labels, _ = mixed_table(seed, 1500)
        y = labels == ("mid" if seed < 3 else "top")
        weights = np.random.default_rng(seed).random(len(y)) if seed % 2 else None
        greedy, ahead = (
            DecisionTreeClassifier(max_depth=3 + seed % 3, lookahead=k, **options).fit(X, y, weights)
            for k in (0, 6)
        )
        alpha, tree = options.get("ccp_alpha", 0), ahead.tree_
        savings.append(objective(greedy, alpha) - objective(ahead, alpha))
        shares = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
        assert tree.max_depth <= ahead.max_depth
        assert tree.n_node_samples.min() >= ahead.min_samples_leaf
        assert shares.min() >= ahead.min_weight_fraction_leaf
        assert ((tree.gain * shares)[tree.feature >= 0] >= ahead.min_impurity_decrease).all()
        assert (
            np.bincount(ahead.apply(X), minlength=tree.node_count) == tree.n_node_samples * (tree.feature < 0)
        ).all()
        if "monotonic_cst" in options:
            rates = [ahead.predict_proba(X.assign(age=age))[:, 1] for age in range(0, 80, 4)]
            assert (np.diff(rates, axis=0) >= 0).all()
    assert min(savings) > -1e-12 and max(savings) > 1e-4


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "poisson"])
def test_it_depends_on_no_threads_row_order_or_layout(criterion):
    X, y, w = problem(2, criterion, 6000, missing=True)
    tree = cart(criterion, max_depth=6, lookahead=5, n_jobs=1).fit(X, y, w)
    order = np.random.default_rng(0).permutation(len(y))
    assert_same_tree(
        tree, cart(criterion, max_depth=6, lookahead=5, n_jobs=3).fit(X[order], y[order], w[order])
    )
    assert_same_tree(tree, cart(criterion, max_depth=6, lookahead=5).fit(scipy.sparse.csr_array(X), y, w))
    for strategy in ("count", "presorted", "sort"):
        assert_same_tree(tree, forced(tree, strategy=strategy, portable=True).fit(X, y, w))


def test_a_plugin_gives_the_built_in_tree_and_one_candidate_the_greedy_one():
    X, y, _ = mixed_table(0, 2000)
    fit = lambda **options: DecisionTreeClassifier(max_depth=4, **options).fit(X, y)  # noqa: E731
    assert_same_tree(fit(lookahead=8), fit(lookahead=8, criterion=gini))
    assert_same_tree(fit(), fit(lookahead=1), exact=True)
    assert fit(lookahead=4, pruning="ccp_cv").get_n_leaves() <= 16


def test_a_column_of_noise_with_many_levels_still_pays():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=3000), "id": pd.Categorical(rng.integers(0, 300, 3000))})
    y = X["x"] + rng.normal(size=3000)
    assert DecisionTreeRegressor(max_depth=4, lookahead=16).fit(X, y).feature_importances_[1] < 0.03


class GainOnly(dtree_rs.Criterion):
    def gain(self, parent, children):
        return -sum(map(gini, children))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_depth": None}, "needs max_depth"),
        ({"max_leaf_nodes": 4}, "max_leaf_nodes"),
        ({"max_features": 1}, "max_features"),
        ({"splitter": "random"}, "random"),
        ({"criterion": GainOnly()}, "impurity"),
        ({"lookahead": -1}, "'lookahead'"),
        ({"lookahead": 2.5}, "'lookahead'"),
    ],
)
def test_what_it_cannot_do_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        DecisionTreeClassifier(**{"max_depth": 2, "lookahead": 4} | options).fit(*exclusive_or())


def test_progress_moves_before_any_row_reaches_a_leaf(monkeypatch):
    reported = []
    bar = contextmanager(lambda *_: (yield reported.append))
    monkeypatch.setattr("dtree_rs._estimators.single.progress_bar", bar)

    def slowly(node):
        time.sleep(0.004)
        return False

    X, y, _ = problem(0, "gini", 30_000)
    DecisionTreeClassifier(max_depth=3, lookahead=8, stopping=slowly, verbose=1).fit(X, y)
    assert reported == sorted(reported) and 0 < reported[-1] <= len(y)


@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_the_unit_of_the_targets_does_not_matter(unit):
    X, y = exclusive_or()
    assert (DecisionTreeRegressor(max_depth=2, lookahead=8).fit(X, y * unit).predict(X) == y * unit).all()
