from itertools import combinations
from math import factorial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shap
from helpers import FITTED_KINDS, fitted, mixed_table
from reference import problem
from sklearn.linear_model import LinearRegression

import dtree_rs
from dtree_rs import DecisionTreeClassifier, DecisionTreeRegressor, shap_values


def expected_answer(tree, row, known, node=0):
    """The answer when only the `known` features of an encoded row are looked at."""
    children, values = tree.children(node), tree._values
    if not children:
        return values[node]
    value = row[tree.feature[node]]
    if tree.feature[node] in known and not (np.isnan(value) and tree.conditions(node)[0].spread):
        for child, condition in zip(children, tree.conditions(node), strict=True):
            if np.isnan(value):
                is_met = condition.missing
            elif condition.about.levels is None:
                is_met = condition.low.value < value <= condition.high.value
            else:
                is_met = (value in condition.codes) != condition.negated
            if is_met:
                return expected_answer(tree, row, known, child)
        return values[node]
    answers = [expected_answer(tree, row, known, child) for child in children]
    return np.average(answers, axis=0, weights=tree.weighted_n_node_samples[children])


def shapley(tree, row):
    n = len(row)
    coalitions = [frozenset(one) for size in range(n + 1) for one in combinations(range(n), size)]
    worth = {known: expected_answer(tree, row, known) for known in coalitions}
    return np.array(
        [
            sum(
                factorial(len(known))
                * factorial(n - len(known) - 1)
                * (worth[known | {feature}] - worth[known])
                for known in coalitions
                if feature not in known
            )
            / factorial(n)
            for feature in range(n)
        ]
    )


def answers(model, X):
    method = next(one for one in ("decision_function", "predict_proba", "predict") if hasattr(model, one))
    answer = getattr(model, method)(X)
    return np.hstack(answer) if isinstance(answer, list) else answer


def assert_adds_up(model, X):
    result = shap_values(model, X)
    np.testing.assert_allclose(
        result.base_values + result.values.sum(axis=1), answers(model, X), rtol=0, atol=1e-9
    )


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=4, class_weight="balanced"),
        DecisionTreeRegressor(max_leaf_nodes=12, criterion="absolute_error"),
        dtree_rs.ID3Classifier(max_depth=3),
        dtree_rs.C45Classifier(min_samples_leaf=12, pruning=None),
        dtree_rs.ExtraTreesRegressor(2, max_depth=3, random_state=0),
        dtree_rs.GradientBoostingClassifier(n_estimators=2, max_depth=2, second_order=True),
    ],
)
def test_the_values_are_shapleys(model):
    (X, labels, values), new = mixed_table(0), mixed_table(1)[0]
    new.loc[::3, "job"] = "diver"
    new = new.iloc[np.argsort(-new.isna().sum(axis=1), kind="stable")[::25]]
    names = ["job", "size", "owner", "kids"] + ["age"] * (not isinstance(model, dtree_rs.ID3Classifier))
    inner = model.fit(X[names], values if "Regressor" in repr(model) else labels).model_
    expected = np.array([[shapley(tree, row) for tree in inner.trees] for row in inner.schema.encode(new)])
    if inner.boosting is None:
        expected = expected.mean(axis=1)
    else:
        expected = 0.1 * expected.reshape(len(new), 2, 3, -1).sum(axis=1).swapaxes(1, 2)
    np.testing.assert_allclose(shap_values(inner, new).values, expected.squeeze(), atol=1e-12)


@pytest.mark.parametrize("kind", FITTED_KINDS)
def test_they_add_up_to_the_answer(kind):
    model, new = fitted(kind, 0)
    assert_adds_up(model, new)
    assert_adds_up(model, new[:1])
    assert shap_values(model, new[:0]).values.shape[:2] == (0, new.shape[1])


def test_several_outputs_nodes_without_rows_and_another_start():
    X, y, w = problem(2, "gini", 300, missing=True, outputs=2)
    tree = DecisionTreeClassifier().fit(X, y, w)
    assert_adds_up(tree, X)
    assert_adds_up(dtree_rs.refit_leaves(tree, X[:9], y[:9]), X)
    X = np.nan_to_num(X)
    assert_adds_up(dtree_rs.GradientBoostingRegressor(init=LinearRegression()).fit(X, y[:, 0]), X)


@pytest.mark.parametrize(
    ("model", "outputs"),
    [
        (DecisionTreeClassifier(), 1),
        (DecisionTreeRegressor(), 1),
        (DecisionTreeRegressor(max_depth=6), 2),
        (dtree_rs.RandomForestClassifier(5, random_state=0), 1),
    ],
)
def test_they_equal_the_shap_packages(model, outputs):
    X, y, _ = problem(1, "gini", 300, outputs=outputs)
    X = X.astype(np.float32)
    theirs = shap.TreeExplainer(dtree_rs.to_sklearn(model.fit(X, y)))(X)
    for given, n_jobs in ((X, 1), (np.asfortranarray(X), 3), (scipy.sparse.csc_array(X), None)):
        ours = shap_values(model, given, n_jobs=n_jobs)
        for name in ("values", "base_values", "data"):
            assert getattr(ours, name).shape == getattr(theirs, name).shape
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)


@pytest.mark.parametrize("n_features", [1, 100, 300])
def test_they_add_up_in_a_chain(n_features):
    # Each split peels off one row, by a feature of its own if there are enough.
    depth = max(100, n_features)
    X = np.tri(depth + 1, depth, -1) if n_features > 1 else np.arange(depth + 1.0)[:, None]
    tree = DecisionTreeClassifier().fit(X, np.arange(depth + 1) % 2)
    assert tree.get_depth() == depth
    assert_adds_up(tree, np.vstack([X, np.random.default_rng(0).random(X.shape) < 0.97]))


@pytest.mark.parametrize("kind", ["regression", "two-class boosting", "id3"])
def test_shaps_plots_draw_from_them(kind):
    model, new = fitted(kind, 0)
    explanation = shap.Explanation(**vars(shap_values(model, new)))
    explanation = explanation[..., 1] if kind == "id3" else explanation
    swarm = shap.plots.beeswarm(explanation, show=False)
    assert {label.get_text() for label in swarm.get_yticklabels()} == set(new)
    plt.close("all")
    shap.plots.waterfall(explanation[1], show=False)
    assert pd.isna(new["job"][1])
    assert "(missing) = job" in [label.get_text() for label in plt.gcf().axes[0].get_yticklabels()]
    plt.close("all")


def test_bad_rows_are_refused_and_explain_points_here():
    forest = dtree_rs.RandomForestRegressor(2).fit(np.eye(3), [1, 2, 3])
    with pytest.raises(ValueError, match="infinity in column 1"):
        shap_values(forest, [[0, np.inf, 0]])
    with pytest.raises(ValueError, match="2 features"):
        shap_values(forest, [[0, 0]])
    with pytest.raises(ValueError, match="shap_values"):
        dtree_rs.explain(forest, np.eye(3))


def test_shap_scatters_a_text_column_that_has_missing_values():
    X = pd.DataFrame({"home": ["rent", "own", None] * 10, "age": [*range(29), np.nan]})
    result = dtree_rs.shap_values(dtree_rs.DecisionTreeRegressor().fit(X, np.arange(30) % 3), X)
    assert result.data[:3, 0].tolist() == ["rent", "own", "(missing)"]
    assert np.isnan(result.data[-1, 1])
    shap.plots.scatter(shap.Explanation(**vars(result))[:, "home"], show=False)
    plt.close("all")
