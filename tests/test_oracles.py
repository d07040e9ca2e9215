"""Trees from Weka's J48 and Id3 and from R's rpart."""

import numpy as np
import pytest
from helpers import cart, oracles, read_oracle
from reference import rows_by_node

from dtree_rs import C45Classifier, ID3Classifier
from dtree_rs.pruning import ErrorBased


def assert_same_structure(estimator, expected):
    tree, pending = estimator.tree_, [(0, expected)]
    while pending:
        node, theirs = pending.pop()
        assert len(tree.children(node)) == len(theirs.get("children", ()))
        if "weight" in theirs:
            assert tree.weighted_n_node_samples[node] == pytest.approx(theirs["weight"])
        if "children" in theirs:
            assert estimator.feature_names_in_[tree.feature[node]] == theirs["feature"]
            if "threshold" in theirs:
                assert tree.threshold[node] == theirs["threshold"]
            else:
                assert [[str(level) for level in branch] for branch in tree.categories(node)] == [
                    [v] for v in theirs["values"]
                ]
            pending += zip(tree.children(node), theirs["children"], strict=True)


@oracles("j48")
@pytest.mark.parametrize(
    ("variant", "pruning"),
    [("default", "error_based"), ("unpruned", None), ("no_raising", ErrorBased(subtree_raising=False))],
)
def test_j48(path, variant, pruning):
    oracle, X, y = read_oracle(path)
    tree, expected = C45Classifier(pruning=pruning).fit(X, y), oracle[variant]
    assert_same_structure(tree, expected["tree"])
    assert (tree.get_n_leaves(), tree.tree_.node_count) == (expected["n_leaves"], expected["size"])
    np.testing.assert_allclose(tree.predict_proba(X), expected["proba"], atol=1e-6)
    assert tree.predict(X).tolist() == [oracle["classes"][index] for index in expected["pred"]]


@oracles("id3")
def test_id3(path):
    oracle, X, y = read_oracle(path)
    X, y = X.drop(oracle["dropped_rows"]), y.drop(oracle["dropped_rows"])
    tree = ID3Classifier().fit(X, y)
    assert_same_structure(tree, oracle["tree"])
    np.testing.assert_allclose(tree.predict_proba(X), oracle["proba"], atol=1e-6)


@oracles("rpart")
def test_rpart(path):
    oracle, X, y = read_oracle(path)
    run = oracle["complete"]
    X, y = X.drop(run["dropped_rows"]), y.drop(run["dropped_rows"])
    criterion = "gini" if run.get("classes") else "squared_error"
    leaves, n_same = np.array([int(leaf) for leaf in run["leaf"]], dtype=object), 0

    def below(node):
        return np.array([bin(leaf).startswith(bin(node)) for leaf in leaves])

    for theirs in (node for node in run["nodes"] if "feature" in node):
        rows, left = below(int(theirs["id"])), below(2 * int(theirs["id"]))
        stump = cart(
            criterion, category_penalty=0, max_depth=1, min_samples_leaf=run["control"]["minbucket"]
        ).fit(X[rows], y[rows])
        tree = stump.tree_
        improvement = tree.gain[0] * (rows.sum() if criterion == "gini" else 1 / tree.impurity[0])
        assert improvement == pytest.approx(theirs["improve"], rel=1e-6)
        ours = set(rows_by_node(stump, X[rows])[1])
        if theirs["improve"] > (theirs["runner_up_improve"] or 0) * (1 + 1e-6):
            assert stump.feature_names_in_[tree.feature[0]] == theirs["feature"]
        n_same += ours in (set(np.flatnonzero(left[rows])), set(np.flatnonzero(~left[rows])))
    assert n_same > 0
