"""The estimators inside scikit-learn's tools, and their answers to bad input."""

import joblib
import numpy as np
import pytest
from helpers import column
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from dtree_rs import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor

X, Y = load_iris(return_X_y=True)


@parametrize_with_checks([DecisionTreeClassifier(), DecisionTreeRegressor(), C45Classifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    search = GridSearchCV(pipeline, {"decisiontreeclassifier__max_depth": [1, 3]}, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"decisiontreeclassifier__max_depth": 3}


def test_learning_curve():
    _, train, test = learning_curve(DecisionTreeClassifier(), X, Y, shuffle=True, random_state=0)
    assert (train == 1).all()
    assert test[-1].mean() > 0.9


@pytest.mark.parametrize(
    "wrap", [lambda tree: StackingClassifier([("tree", tree)]), BaggingClassifier, AdaBoostClassifier]
)
def test_meta_estimators(wrap):
    assert wrap(DecisionTreeClassifier(max_depth=3)).fit(X, Y).score(X, Y) > 0.9


def test_joblib(tmp_path):
    tree = DecisionTreeClassifier().fit(X, Y)
    joblib.dump(tree, tmp_path / "tree")
    np.testing.assert_array_equal(
        joblib.load(tmp_path / "tree", mmap_mode="r").predict_proba(X), tree.predict_proba(X)
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("criterion", value) for value in ("gin", "squared_error", 3)),
        *(("max_depth", value) for value in (0, 1.5, "deep")),
        *(("min_samples_split", value) for value in (1, 1.5)),
        *(("min_samples_leaf", value) for value in (0, 1.0)),
        *(("max_features", value) for value in (0, 1.5, "auto")),
        *(("ccp_alpha", value) for value in (-1, np.nan)),
        *(("class_weight", value) for value in ("even", {0: -1})),
        *(("categorical_features", value) for value in ("all", [9], ["age"], [True])),
        *(("monotonic_cst", value) for value in ([1], [2, 0, 0, 0])),
        ("splitter", "worst"),
        ("min_weight_fraction_leaf", 0.6),
        ("max_leaf_nodes", 1),
        ("min_impurity_decrease", -1),
        ("random_state", -1),
        ("n_jobs", 0),
        ("max_bins", 1),
        ("stopping", 3),
        ("pruning", "hard"),
        ("verbose", -1),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        DecisionTreeClassifier(**{name: value}).fit(X, Y > 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.empty((0, 2)), []), "0 sample"),
        ((np.empty((2, 0)), [0, 1]), "0 feature"),
        (([1, 2], [0, 1]), "2D"),
        ((np.ones((2, 2, 2)), [0, 1]), "2D"),
        ((column(1, np.inf), [0, 1]), "infinity in column 0"),
        ((column(1, 2), [0]), "2 rows and y has 1"),
        ((column(1, 2), [0, np.nan]), "NaN"),
        ((column(1, 2), ["a", None]), "missing label"),
        ((column(1, 2), ["a", np.nan]), "missing label"),
        ((column(1, 2), [0.5, 1]), "continuous"),
        ((column(1, 2), None), "y is None"),
        ((column(1, 2), [0, 1], [1, -1]), "Negative"),
        ((column(1, 2), [0, 1], [0, 0]), "all zero"),
        ((column(1, 2), [0, 1], [1, np.inf]), "infinity"),
        ((column(1, 2), [0, 1], [1]), "sample_weight.shape"),
        ((np.zeros((70_000, 1)), np.arange(70_000)), "limit is 65536"),
        ((np.broadcast_to(0.0, (2**31, 1)), [0]), "limit"),
    ],
)
def test_bad_input_is_named_and_leaves_the_estimator_as_it_was(arguments, cause):
    tree = DecisionTreeClassifier().fit(X, Y)
    before = dict(vars(tree))
    with pytest.raises(ValueError, match=cause):
        tree.fit(*arguments)
    assert vars(tree).keys() == before.keys()
    assert all(vars(tree)[name] is value for name, value in before.items())


def test_weights_times_class_weights_all_zero():
    with pytest.raises(ValueError, match="all zero"):
        DecisionTreeClassifier(class_weight={0: 0, 1: 1}).fit(column(1, 2), [0, 1], [1, 0])


def test_prediction_checks_its_input():
    with pytest.raises(NotFittedError):
        DecisionTreeClassifier().predict(X)
    tree = DecisionTreeClassifier().fit(X, Y)
    with pytest.raises(ValueError, match="X has 3 features"):
        tree.predict(X[:, :3])
    with pytest.raises(ValueError, match="infinity in column 2"):
        tree.predict(np.where(np.arange(4) == 2, np.inf, X))


def test_the_fitted_arrays_are_read_only():
    tree = DecisionTreeClassifier().fit(X, Y).tree_
    for name in ("children_left", "feature", "threshold", "value", "impurity", "n_node_samples"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(tree, name)[0] = 1


def test_verbose_shows_a_bar(capsys):
    DecisionTreeClassifier(verbose=1).fit(X, Y)
    assert "150/150" in capsys.readouterr().err
