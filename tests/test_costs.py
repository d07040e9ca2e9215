import pickle
import sqlite3

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from helpers import mixed_table
from reference import assert_same_tree
from sklearn.model_selection import KFold

import dtree_rs
from dtree_rs import DecisionTreeClassifier
from dtree_rs.pruning import CostComplexityCV

MISS = np.array([[0, 1], [20, 0]])


def rare(seed=0, n=4000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "noise": rng.normal(size=n)})
    return X, (rng.random(n) < np.where(X["x"] > 0.5, 0.3, 0.01)).astype(int)


def mean_cost(tree, X, y):
    return MISS[y, tree.predict(X)].mean()


@pytest.mark.parametrize("weighted", [False, True])
def test_it_grows_by_altered_priors_and_keeps_the_shares_of_the_data(weighted):
    X, y, _ = mixed_table(0, 1000)
    weights = np.random.default_rng(0).random(len(y)) if weighted else None
    costs = np.array([[0, 1, 2], [3, 0, 1], [9, 4, 0]])
    tree = DecisionTreeClassifier(max_depth=4, cost_matrix=costs).fit(X, y, weights)
    altered = DecisionTreeClassifier(max_depth=4, class_weight={"low": 3, "mid": 4, "top": 13}).fit(
        X, y, weights
    )
    np.testing.assert_allclose(tree.feature_importances_, altered.feature_importances_)
    assert_same_tree(tree, dtree_rs.refit_leaves(altered.set_params(class_weight=None), X, y, weights))
    proba, is_class = tree.predict_proba(X), y[:, None] == tree.classes_
    np.testing.assert_allclose(np.average(proba, 0, weights), np.average(is_class, 0, weights))
    at_nodes = tree.decision_path(X).T @ (weights if weighted else np.ones(len(y)))
    np.testing.assert_allclose(tree.tree_.weighted_n_node_samples, at_nodes)
    assert (tree.predict(X) == tree.classes_[(proba @ costs + [0, 1e-12, 2e-12]).argmin(axis=1)]).all()
    assert tree.model_.is_weighted == weighted


def test_every_way_to_state_the_same_costs_gives_the_same_answers():
    X, y = rare()
    labels = np.array(["good", "bad"])[y]
    table = pd.DataFrame(MISS, ["good", "bad"], ["good", "bad"])
    forms = [MISS[::-1, ::-1], {("bad", "good"): 20}, table, 7 * MISS[::-1, ::-1] + [[-50], [3]]]
    first, *others = (DecisionTreeClassifier(max_depth=3, cost_matrix=form).fit(X, labels) for form in forms)
    assert all((other.predict(X) == first.predict(X)).all() for other in others)
    even = DecisionTreeClassifier(cost_matrix=1 - np.eye(2)).fit(X, y)
    assert_same_tree(even, DecisionTreeClassifier().fit(X, y))


@pytest.mark.parametrize(
    "pruning", ["ccp_cv", "reduced_error", "pessimistic", "minimum_error", "error_based"]
)
def test_pruning_keeps_a_split_that_changes_only_the_cheapest_class(pruning):
    tree = DecisionTreeClassifier(max_depth=3, cost_matrix=MISS, pruning=pruning).fit(*rare())
    assert tree.tree_.feature[0] == 0
    assert mean_cost(tree, *rare(1)) < 0.45  # The root alone costs 0.9.


def test_alphas_are_costs_per_leaf():
    X, y = rare()
    tree = DecisionTreeClassifier(max_depth=5, cost_matrix=MISS)
    path = tree.cost_complexity_pruning_path(X, y)
    for alpha, cost, n_leaves in zip(path.ccp_alphas + 1e-12, path.impurities, path.n_leaves, strict=True):
        pruned = tree.set_params(ccp_alpha=alpha).fit(X, y)
        assert (pruned.get_n_leaves(), mean_cost(pruned, X, y)) == (n_leaves, pytest.approx(cost))


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_cross_validation_scores_what_the_subtrees_predict(scoring):
    (X, y), folds = rare(n=900), KFold(3)
    options = {"max_depth": 3, "cost_matrix": MISS}
    path = (
        DecisionTreeClassifier(**options, pruning=CostComplexityCV(folds, scoring=scoring))
        .fit(X, y)
        .pruning_path_
    )
    for alpha, score in zip(path.ccp_alphas, path.mean_score, strict=True):
        scores = []
        for train, test in folds.split(X):
            tree = DecisionTreeClassifier(**options, ccp_alpha=alpha).fit(X.iloc[train], y[train])
            scores.append(
                tree.score(X.iloc[test], y[test]) if scoring else -mean_cost(tree, X.iloc[test], y[test])
            )
        assert score == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("method", ["reduced_error", "ccp"])
def test_prune_goes_by_cost(method):
    tree, new = DecisionTreeClassifier(cost_matrix=MISS, min_samples_leaf=30).fit(*rare()), rare(1)
    pruned = dtree_rs.prune(tree, *new, method)
    assert mean_cost(pruned, *new) <= min(mean_cost(tree, *new), 0.4)
    assert pruned.get_n_leaves() < tree.get_n_leaves()


def test_every_export_gives_the_cheapest_class(tmp_path):
    X, y = rare()
    tree = DecisionTreeClassifier(max_depth=1, cost_matrix=MISS).fit(X, y)
    expected = (X["x"] > tree.tree_.threshold[0]).astype(int).tolist()
    assert tree.predict(X).tolist() == expected and tree.predict_proba(X)[:, 1].max() < 0.5
    dtree_rs.save(tree, tmp_path / "model")
    assert dtree_rs.load(tmp_path / "model").predict(X).tolist() == expected
    assert pickle.loads(pickle.dumps(tree)).predict(X).tolist() == expected
    assert [row["prediction"] for row in dtree_rs.explain(tree, X)] == expected
    session = onnxruntime.InferenceSession(dtree_rs.to_onnx(tree).SerializeToString())
    assert session.run(["label"], {"X": X.to_numpy()})[0].tolist() == expected
    database = sqlite3.connect(":memory:")
    X.to_sql("rows", database)
    assert [
        one for (one,) in database.execute(f"SELECT {dtree_rs.export_sql(tree, 'sqlite')} FROM rows")
    ] == expected
    rules = dtree_rs.export_rules(tree)
    assert [row["prediction"] for row in rules] == [0, 1]
    assert rules[1]["confidence"] == pytest.approx(y[np.flatnonzero(expected)].mean())
    assert "class: 1" in dtree_rs.export_text(tree) and "class = 1" in dtree_rs.export_graphviz(tree)
    with pytest.raises(ValueError, match="cost_matrix"):
        dtree_rs.to_sklearn(tree)


@pytest.mark.parametrize(
    ("costs", "cause"),
    [
        (np.ones((3, 3)), r"shape \(3, 3\)"),
        ([0, 1], r"shape \(2,\)"),
        ([[0, 1], [2]], "square matrix"),
        ("high", "square matrix"),
        ([[0, np.nan], [1, 0]], "NaN"),
        ([[0, -1], [1, 0]], "class 0 costs less"),
        ([[0, 1], [0, 0]], "anything for class 1"),
        ({(0, 2): 5}, "names 2"),
        ({1: 5}, "pairs"),
        ({(1, 0): "much"}, "a number"),
    ],
)
def test_bad_matrices_are_refused(costs, cause):
    with pytest.raises(ValueError, match=cause):
        DecisionTreeClassifier(cost_matrix=costs).fit(*rare(n=200))


def test_several_outputs_are_refused():
    X, y = rare(n=200)
    with pytest.raises(ValueError, match="one column"):
        DecisionTreeClassifier(cost_matrix=MISS).fit(X, np.column_stack([y, y]))


def test_one_huge_cost_leaves_the_other_decisions_alone():
    X = [[0], [1], [2]]
    assert DecisionTreeClassifier(cost_matrix={(0, 2): 1e13}).fit(X, [0, 1, 2]).predict(X).tolist() == [
        0,
        1,
        2,
    ]


def test_a_table_without_row_labels_must_have_the_order_of_the_classes():
    costs = pl.DataFrame({"bad": [0, 1], "good": [5, 0]})
    X, y = [[0]] * 3, ["bad", "good", "good"]
    assert DecisionTreeClassifier(cost_matrix=costs).fit(X, y).predict([[0]]).tolist() == ["bad"]
    with pytest.raises(ValueError, match=r"has the columns \['good', 'bad'\], but the classes"):
        DecisionTreeClassifier(cost_matrix=costs.select("good", "bad")).fit(X, y)


def test_complete_costs_may_name_a_class_that_a_fold_lacks():
    X, y, costs = [[0]] * 3, ["a", "b", "b"], {("rare", "a"): 9, ("a", "b"): 5}
    with pytest.raises(ValueError, match=r"names 'rare'.*give every error its cost"):
        DecisionTreeClassifier(cost_matrix=costs).fit(X, y)
    complete = DecisionTreeClassifier(cost_matrix=costs | {("b", "a"): 1}).fit(X, y)
    assert complete.predict([[0]]).tolist() == ["a"]
