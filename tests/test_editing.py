import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from helpers import mixed_table
from reference import assert_same_tree, problem, rows_by_node

import dtree_rs
from dtree_rs import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    export_text,
    leaf_table,
    prune,
    with_split,
)
from dtree_rs.pruning import ReducedError

X, Y, VALUES = mixed_table(0, 600)


def gini(stats):
    return 1 - (stats * stats).sum(axis=1) / stats.sum(axis=1) ** 2


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(min_samples_leaf=12),
        DecisionTreeClassifier(max_depth=4, lookahead=3, criterion=gini, class_weight="balanced"),
        DecisionTreeClassifier(max_leaf_nodes=9),
        DecisionTreeClassifier(max_features=2, max_depth=6, min_samples_leaf=0.03, random_state=0),
        DecisionTreeClassifier(min_weight_fraction_leaf=0.03, min_impurity_decrease=0.004),
        DecisionTreeClassifier(max_depth=4, cost_matrix={("top", "low"): 9}),
        DecisionTreeClassifier(stopping=lambda node: len(node.path) > 3),
        DecisionTreeClassifier(pruning="ccp_cv"),
        DecisionTreeClassifier(max_depth=5, pruning="pessimistic"),
        DecisionTreeRegressor(max_depth=4, monotonic_cst={"age": 1, "since": -1}),
        DecisionTreeRegressor(ccp_alpha=0.03),
        ID3Classifier(max_depth=3),
        C45Classifier(pruning=None, min_samples_leaf=25),
    ],
)
def test_giving_a_node_its_own_split_changes_nothing(estimator):
    table = X[["job", "size", "owner"]] if isinstance(estimator, ID3Classifier) else X
    y = VALUES if isinstance(estimator, DecisionTreeRegressor) else Y
    tree = estimator.fit(table, y).tree_
    for node in np.flatnonzero(tree.feature >= 0)[:7]:
        name = table.columns[tree.feature[node]]
        is_given = getattr(estimator, "lookahead", 0) or isinstance(estimator, C45Classifier)
        if is_given and name not in ("age", "kids"):
            continue
        edited = with_split(estimator, node, name, table, y, tree.threshold[node] if is_given else None)
        assert export_text(edited, show_weights=True) == export_text(estimator, show_weights=True)


@pytest.mark.parametrize("as_given", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("seed", range(6))
def test_the_node_takes_the_best_cut_and_the_tree_grows_below_it(seed, as_given):
    x, y, w = problem(seed, "squared_error", 400, missing=seed % 2)
    w = np.ones(len(y)) if w is None else w
    tree = DecisionTreeRegressor(max_depth=3).fit(as_given(x), y, w)
    before, node = pickle.dumps(tree), tree.tree_.children_right[0]
    rows, feature = rows_by_node(tree, x)[node], int(np.nanstd(x, axis=0).argsort()[2])
    edited = with_split(tree, node, feature, as_given(x), y, sample_weight=w)
    stump = DecisionTreeRegressor(max_depth=1).fit(x[rows][:, [feature]], y[rows], w[rows])
    expected = tree.predict(x)
    for side in (1, 2):
        own = rows[stump.apply(x[rows][:, [feature]]) == side]
        expected[own] = DecisionTreeRegressor(max_depth=1).fit(x[own], y[own], w[own]).predict(x[own])
    np.testing.assert_allclose(edited.predict(x), expected)
    assert edited.tree_.gain[node] == pytest.approx(stump.tree_.gain[0])
    assert pickle.dumps(tree) == before


@pytest.mark.parametrize("max_bins", [None, 4])
@pytest.mark.parametrize(
    ("feature", "cut", "goes_left"),
    [
        ("age", {"threshold": 41}, X["age"] <= 41),
        ("age", {"threshold": np.float32(20.5)}, X["age"] <= 20.5),
        ("since", {"threshold": "2021-01-01"}, X["since"] <= "2021-01-01"),
        ("since", {"threshold": pd.Timestamp("2021-01-01")}, X["since"] <= "2021-01-01"),
        ("size", {"threshold": "M"}, X["size"] <= "M"),
        ("size", {"categories": ["S"]}, X["size"] == "S"),
        ("job", {"categories": ["clerk", "Pilot"]}, X["job"].isin(["clerk", "pilot"])),
        ("job", {"categories": "cook"}, X["job"] == "cook"),
    ],
)
def test_a_given_cut_is_kept(feature, cut, goes_left, max_bins):
    edited = with_split(
        DecisionTreeClassifier(max_depth=3, max_bins=max_bins).fit(X, Y), 0, feature, X, Y, **cut
    )
    passes = edited.decision_path(X).toarray()
    assert (passes[:, 1] == goes_left)[X[feature].notna()].all()
    assert (passes.sum(axis=0) == edited.tree_.n_node_samples).all()
    assert feature != "age" or export_text(edited).startswith(f"|--- age <= {cut['threshold']}")


@pytest.mark.parametrize("categories", [["cook"], ["cook", None]])
def test_missing_and_unknown_levels_go_where_none_is_listed(categories):
    edited = with_split(DecisionTreeClassifier(max_depth=1).fit(X, Y), 0, "job", X, Y, categories=categories)
    new = X[:3].assign(job=["cook", None, "diver"])
    assert edited.apply(new).tolist() == ([1, 1, 1] if None in categories else [1, 2, 2])


def test_an_edited_tree_is_an_ordinary_one(tmp_path):
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=20).fit(X, Y)
    first = with_split(tree, 0, "job", X, Y, categories=["clerk", "nurse"])
    leaf = int(np.flatnonzero(first.tree_.feature < 0)[0])
    second = with_split(first, leaf, "age", X, Y, threshold=X["age"][first.apply(X) == leaf].min())
    assert (second.get_depth(), second.get_n_leaves()) == (4, first.get_n_leaves() + 1)
    assert_same_tree(prune(second, nodes=[leaf]), first)
    dtree_rs.save(second, tmp_path / "model")
    assert (dtree_rs.load(tmp_path / "model").predict(X) == second.predict(X)).all()
    assert second.feature_importances_.sum() == pytest.approx(1)
    assert_same_tree(second.fit(X, Y), tree)


@pytest.mark.parametrize(
    "options", [{"pruning": "ccp_cv"}, {"ccp_alpha": 0.2}, {"stopping": "mdl"}, {"pruning": "reduced_error"}]
)
def test_a_split_that_is_worth_nothing_stays(options):
    table = X.assign(noise=np.arange(len(X)) % 7)
    tree = DecisionTreeClassifier(**options).fit(table, Y)
    leaf = np.bincount(tree.apply(table)).argmax()
    edited = with_split(tree, leaf, "noise", table, Y, threshold=3)
    assert (edited.tree_.feature[leaf], edited.tree_.threshold[leaf]) == (6, 3)
    assert edited.get_n_leaves() < tree.get_n_leaves() + 15


def test_other_rows_describe_every_node():
    new, y, _ = mixed_table(1, 500)
    edited = with_split(DecisionTreeClassifier(max_depth=3).fit(X, Y), 1, "age", new, y)
    assert (edited.decision_path(new).sum(axis=0) == edited.tree_.n_node_samples).all()


@pytest.mark.parametrize(
    ("node", "feature", "cut", "cause"),
    [
        (99, "age", {}, "no node 99"),
        (-1, "age", {}, "no node -1"),
        (1.0, "age", {}, "no node 1.0"),
        (0, "aeg", {}, "no feature 'aeg'.*mean 'age'"),
        (0, 6, {}, "no feature 6"),
        (0, "age", {"threshold": 500}, "one side"),
        (0, "age", {"threshold": np.nan}, "no value of 'age'"),
        (0, "age", {"threshold": "old"}, "no value of 'age'"),
        (0, "age", {"categories": [1]}, "takes a threshold"),
        (0, "age", {"threshold": 40}, "monotonic_cst"),
        (0, "since", {"threshold": 3}, "datetime"),
        (0, "job", {"threshold": 1}, "takes categories"),
        (0, "job", {"categories": ["diver"]}, "no level 'diver'"),
        (0, "job", {"categories": []}, "one side"),
        (0, "job", {"categories": ["cook"], "threshold": 1}, "not both"),
        (0, "size", {"categories": ["M"]}, "first few"),
        (0, "same", {}, "one value"),
    ],
)
def test_bad_edits_are_refused(node, feature, cut, cause):
    table = X.assign(same=1) if feature == "same" else X
    tree = DecisionTreeRegressor(max_depth=2, monotonic_cst={"age": -1}).fit(table, VALUES)
    with pytest.raises(ValueError, match=cause):
        with_split(tree, node, feature, table, VALUES, **cut)


def test_nodes_become_leaves():
    tree = DecisionTreeClassifier(max_depth=3).fit(X, Y)
    cut = prune(tree, nodes=tree.tree_.children(0))
    assert_same_tree(cut, DecisionTreeClassifier(max_depth=1).fit(X, Y))
    assert tree.get_depth() == 3
    for arguments, cause in [
        ({"nodes": [99]}, "no node 99"),
        ({"nodes": 1}, "list"),
        ({"nodes": [1], "X": X}, "not both"),
        ({}, "needs"),
    ]:
        with pytest.raises(ValueError, match=cause):
            prune(tree, **arguments)


def test_leaves_of_classes_are_judged_as_pandas_and_scipy_judge_them():
    tree, (new, y, _) = DecisionTreeClassifier(max_depth=3).fit(X, Y), mixed_table(1, 2000)
    table = pd.DataFrame(leaf_table(tree.model_, new, y, label="mid")).set_index("node")
    groups = pd.Series(y == "mid").groupby(tree.apply(new)).agg(["size", "sum", "mean"]).loc[table.index]
    assert table["predicted"].is_monotonic_decreasing
    assert table["rule"].to_dict() == {row["node"]: row["rule"] for row in dtree_rs.export_rules(tree)}
    intervals = [
        scipy.stats.binomtest(k, n).proportion_ci(method="wilson")
        for n, k, _ in groups.itertuples(index=False)
    ]
    expected = {
        "n_samples": groups["size"],
        "share": groups["size"] / len(y),
        "predicted": tree.tree_.value[table.index, 0, 1],
        "observed": groups["mean"],
        "low": [one.low for one in intervals],
        "high": [one.high for one in intervals],
        "lift": groups["mean"] / (y == "mid").mean(),
        "capture": groups["sum"].cumsum() / (y == "mid").sum(),
    }
    np.testing.assert_allclose(table[list(expected)], np.column_stack(list(expected.values())), atol=1e-12)
    assert leaf_table(tree, new, y) == leaf_table(tree, new, y, np.full(len(y), 1e-3), label="top")


def test_leaves_of_numbers_have_students_interval():
    tree, (new, _, y) = DecisionTreeRegressor(max_depth=2).fit(X, VALUES), mixed_table(1)
    for row in leaf_table(tree, new, y):
        own = y[tree.apply(new) == row["node"]]
        assert (row["low"], row["high"]) == pytest.approx(
            scipy.stats.ttest_1samp(own, 0).confidence_interval()
        )
        assert "lift" not in row
    weights = np.arange(len(y)) % 3
    observed = [row["observed"] for row in leaf_table(tree, new, y, weights)]
    repeated = leaf_table(tree, new.loc[new.index.repeat(weights)], y.repeat(weights))
    assert observed == pytest.approx([row["observed"] for row in repeated])
    assert sum(np.isnan(row["observed"]) for row in leaf_table(tree, new[:1], y[:1])) == 3


@pytest.mark.parametrize("estimator", [ID3Classifier(max_depth=2), C45Classifier()])
def test_rows_that_stop_early_or_are_spread_all_count(estimator):
    table = X[["job", "size", "owner"]]
    new = table.assign(job=table["job"].replace("cook", "diver"))
    rows = pd.DataFrame(leaf_table(estimator.fit(table, Y), new, Y))
    assert (rows["share"] * rows["predicted"]).sum() == pytest.approx(
        estimator.predict_proba(new)[:, -1].mean()
    )


def test_bad_labels_and_models_are_refused():
    with pytest.raises(ValueError, match="'high' is not among"):
        leaf_table(DecisionTreeClassifier().fit(X, Y), X, Y, label="high")
    with pytest.raises(ValueError, match="takes no label"):
        leaf_table(DecisionTreeRegressor().fit(X, VALUES), X, VALUES, label=1)
    with pytest.raises(TypeError, match="single"):
        with_split(dtree_rs.RandomForestClassifier(2).fit(X, Y), 0, "age", X, Y)


def test_given_thresholds_divide_bins_and_leave_the_others():
    x = np.column_stack([np.arange(100.0), np.arange(100) % 2])
    y = (x[:, 0] > 42) + x[:, 1] * x[:, 0] / 50
    first = with_split(
        DecisionTreeRegressor(max_bins=4, monotonic_cst=[1, 0]).fit(x, y), 0, 0, x, y, threshold=10
    )
    second = with_split(first, 1, 1, x, y).tree_
    assert second.n_node_samples[:3].tolist() == [100, 11, 6]
    assert set(second.threshold[second.feature == 0]) <= {10, 24.5, 49.5, 74.5}


def test_new_targets_for_the_same_rows_describe_every_node():
    x, y = np.arange(8.0)[:, None], np.repeat([0.0, 1], 4)
    assert with_split(DecisionTreeRegressor().fit(x, y), 2, 0, x, y + 100).predict(x).tolist() == list(
        y + 100
    )
    with pytest.raises(ValueError, match="needs the training data"):
        with_split(DecisionTreeRegressor(monotonic_cst=[1]).fit(x, y), 2, 0, x, y + 100)


@pytest.mark.parametrize("feature", ["age", "kids"])
def test_an_edit_under_a_hold_out_changes_no_other_leaf(feature):
    tree = DecisionTreeRegressor(max_depth=4, pruning="reduced_error", monotonic_cst={"since": 1}).fit(
        X, VALUES
    )
    outside = X[tree.decision_path(X).toarray()[:, 1] == 0]
    assert (with_split(tree, 1, feature, X, VALUES).predict(outside) == tree.predict(outside)).all()


def test_a_misspelt_label_is_not_counted_as_another_class():
    with pytest.raises(ValueError, match="not fitted on"):
        leaf_table(DecisionTreeClassifier().fit(X, Y), X, np.where(Y == "top", "Top!", Y))


@pytest.mark.parametrize("seed", [lambda: 0, lambda: np.random.RandomState(0)])
@pytest.mark.parametrize("monotonic_cst", [None, [1, 0]])
def test_an_edit_of_a_tree_that_held_out_rows_leaves_the_rest_alone(seed, monotonic_cst):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = 5 * (X[:, 0] > 0) + X[:, 0] + rng.normal(size=200)
    options = {"max_depth": 3, "pruning": ReducedError(0.9), "monotonic_cst": monotonic_cst}
    tree = DecisionTreeRegressor(random_state=seed(), **options).fit(X, y)
    is_left = X[:, 0] <= tree.tree_.threshold[0]
    n_refused = 0
    for threshold in np.sort(X[is_left, 1])[[0, 50, -2]]:
        try:
            edited = with_split(tree, 1, 1, X, y, threshold=threshold)
        except ValueError as error:
            assert "The pruner holds out its other rows" in str(error)
            n_refused += 1
        else:
            np.testing.assert_array_equal(edited.predict(X[~is_left]), tree.predict(X[~is_left]))
    assert 0 < n_refused < 3


@pytest.mark.parametrize(
    ("values", "cut"),
    [
        (pd.Categorical(["a", "b", None], ordered=True), {"categories": ["a", "b"]}),
        (pd.Categorical(["a", "b", None], ordered=True), {"threshold": "b"}),
        (pd.Categorical(["a", "b", None], ["a", "b", "c"], ordered=True), {"threshold": np.inf}),
        (pd.to_datetime(["2020-01-01", "2021-01-01", None]), {"threshold": np.inf}),
    ],
)
def test_a_cut_can_split_off_the_missing_values(values, cut):
    X, y = pd.DataFrame({"x": values}), [0, 1, 1]
    edited = with_split(DecisionTreeClassifier(max_depth=1).fit(X, y), 0, "x", X, y, **cut)
    assert edited.apply(X).tolist() == [1, 1, 2]


@pytest.mark.parametrize("function", [leaf_table, dtree_rs.export_svg, prune, dtree_rs.refit_leaves])
def test_no_rows_are_refused_as_such(function):
    X, y = np.array([[0], [1]]), np.array([0, 1])
    with pytest.raises(ValueError, match="a minimum of 1 is required"):
        function(DecisionTreeClassifier().fit(X, y), X[:0], y[:0])
