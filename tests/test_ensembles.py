"""Forests and boosting."""

import pickle

import numpy as np
import pytest
import sklearn.ensemble
import xgboost
from helpers import cart, mixed_table
from reference import assert_same_tree, problem
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import dtree_rs
from dtree_rs import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    criteria,
)

FORESTS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]
ENSEMBLES = [*FORESTS, GradientBoostingClassifier, GradientBoostingRegressor]


def sampled_at_random(estimator):
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(
        checks if getattr(estimator, "bootstrap", False) else [], "rows are sampled at random"
    )


@parametrize_with_checks(
    [make(n_estimators=12) for make in ENSEMBLES], expected_failed_checks=sampled_at_random
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "make", [*ENSEMBLES, dtree_rs.DecisionTreeClassifier, dtree_rs.DecisionTreeRegressor]
)
def test_parameters_and_defaults_are_scikit_learns(make):
    theirs = (
        getattr(sklearn.ensemble, make.__name__, None) or getattr(sklearn.tree, make.__name__)
    )().get_params()
    # docs/migrating.md explains these.
    theirs.pop("categorical_features", None)
    theirs.pop("criterion" if "Boosting" in make.__name__ else "", None)
    assert theirs.items() <= make().get_params().items()


def data_for(make, seed=0, n=300):
    table, classes, values = mixed_table(seed, n)
    return table, classes if "Classifier" in make.__name__ else values


@pytest.mark.parametrize(
    ("make", "criterion"), [(RandomForestClassifier, "gini"), (RandomForestRegressor, "squared_error")]
)
def test_members_are_the_single_trees_of_their_draws(make, criterion):
    X, y = data_for(make)
    assert_same_tree(make(1, bootstrap=False, max_features=None).fit(X, y)[0], cart(criterion).fit(X, y))
    X, y, _ = problem(0, criterion, n_rows=300, missing=True)
    forest = make(3, random_state=0, max_samples=0.7, max_features=2).fit(X, y)
    for member, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert len(rows) == 210
        assert_same_tree(member, clone(member).fit(X, y, np.bincount(rows, minlength=300)))
    method = "predict_proba" if criterion == "gini" else "predict"
    np.testing.assert_allclose(
        getattr(forest, method)(X), np.mean([getattr(one, method)(X) for one in forest], axis=0)
    )
    np.testing.assert_array_equal(forest.apply(X), np.column_stack([one.apply(X) for one in forest]))
    assert len({rows.tobytes() for rows in forest.estimators_samples_}) == 3


@pytest.mark.parametrize("make", ENSEMBLES)
def test_threads_and_warm_starts_do_not_change_the_model(make):
    X, y = data_for(make, n=15_000)
    estimator = make(n_estimators=5, random_state=1, max_features=3, max_depth=7)
    estimator.set_params(**{"subsample": 0.6} if "Boosting" in make.__name__ else {})
    expected = clone(estimator).set_params(n_jobs=1).fit(X, y)
    warm = (
        clone(estimator)
        .set_params(n_estimators=2, warm_start=True)
        .fit(X, y)
        .set_params(n_estimators=5)
        .fit(X, y)
    )
    for other, exact in ((clone(estimator).set_params(n_jobs=3).fit(X, y), True), (warm, False)):
        for one, two in zip(other.model_.trees, expected.model_.trees, strict=True):
            assert_same_tree(one, two, exact)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(expected)).predict(X), expected.predict(X))
    with pytest.raises(ValueError, match="same features"):
        warm.set_params(n_estimators=6).fit(X.iloc[:, :3], y)


def test_out_of_bag_scores():
    X, y, w = problem(1, "squared_error", n_rows=200)
    forest = RandomForestRegressor(60, oob_score=True, random_state=0).fit(X, y, w)
    unseen = np.array([~np.isin(np.arange(200), rows) for rows in forest.estimators_samples_])
    expected = (unseen * [one.predict(X) for one in forest]).sum(axis=0) / unseen.sum(axis=0)
    np.testing.assert_allclose(forest.oob_prediction_[w > 0], expected[w > 0])
    assert forest.oob_score_ == pytest.approx(
        sklearn.metrics.r2_score(y[w > 0], expected[w > 0], sample_weight=w[w > 0])
    )
    drawn = np.bincount(
        RandomForestRegressor(1, max_samples=200_000, random_state=0).fit(X, y, w).estimators_samples_[0],
        minlength=200,
    )
    assert drawn[w == 0].sum() == 0
    assert drawn[w == 3].mean() / drawn[w == 1].mean() == pytest.approx(3, rel=0.03)
    table, classes, _ = mixed_table(0)
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(table, classes)
    assert (
        forest.oob_score_
        == np.mean(forest.classes_[forest.oob_decision_function_.argmax(axis=1)] == classes)
        > 0.5
    )


def test_balanced_subsamples():
    forest = RandomForestClassifier(3, class_weight="balanced_subsample").fit(
        *data_for(RandomForestClassifier)
    )
    np.testing.assert_allclose([one.tree_.value[0, 0] for one in forest], 1 / 3)


@pytest.mark.parametrize("make", ENSEMBLES)
def test_plugins_work_in_ensembles(make, capsys):
    X, y = data_for(make)
    plugged = {"stopping": lambda node: node.depth == 2}
    if make in FORESTS:
        base = criteria.Gini if "Classifier" in make.__name__ else criteria.SquaredError
        plugged["criterion"] = type(
            "Mine", (base,), {"impurity": lambda self, stats: base.impurity(self, stats)}
        )()
    ours = make(n_estimators=4, random_state=0, max_depth=None, verbose=1, **plugged).fit(X, y)
    np.testing.assert_array_equal(
        ours.apply(X), make(n_estimators=4, random_state=0, max_depth=2).fit(X, y).apply(X)
    )
    assert "4/4" in capsys.readouterr().err
    assert "age" in "".join(map(dtree_rs.export_text, np.ravel(np.array(ours.estimators_, dtype=object))))


def untied(n_classes):
    X, y = (
        make_classification(500, 6, n_informative=4, n_classes=n_classes, random_state=0)
        if n_classes
        else make_friedman1(500, noise=1, random_state=0)
    )
    return X.astype(np.float32), y


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("loss", "n_classes"),
    [
        ("log_loss", 2),
        ("log_loss", 3),
        ("exponential", 2),
        ("squared_error", 0),
        ("absolute_error", 0),
        ("huber", 0),
        ("quantile", 0),
    ],
)
def test_boosting_is_scikit_learns(loss, n_classes, weighted):
    (X, y), name = untied(n_classes), "GradientBoosting" + ("Classifier" if n_classes else "Regressor")
    # Equal gradients tie between features unless the rows' weights differ.
    w = np.random.default_rng(0).integers(2**19, 2**20, 500) / 2**20 if weighted else None
    params = {
        "loss": loss,
        "n_estimators": 8,
        "max_depth": 2 if weighted else 1,
        "min_samples_leaf": 20,
        "min_impurity_decrease": 1e-12,
    }
    ours = getattr(dtree_rs, name)(**params, random_state=0).fit(X, y, w)
    if loss == "quantile" and not weighted:
        # scikit-learn interpolates this start, but only where there are no weights.
        start = np.quantile(y, 0.9, method="averaged_inverted_cdf")
        params["init"] = DummyRegressor(strategy="constant", constant=start)
    theirs = getattr(sklearn.ensemble, name)(**params, random_state=0).fit(X, y, w)
    method = "staged_predict_proba" if n_classes else "staged_predict"
    np.testing.assert_allclose(list(getattr(ours, method)(X)), list(getattr(theirs, method)(X)), rtol=1e-8)
    np.testing.assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-8)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-8)
    np.testing.assert_allclose(ours.model_.predict(X), theirs.predict(X), rtol=1e-8)
    assert ours.apply(X).shape == theirs.apply(X).shape


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_second_order_is_xgboosts(n_classes):
    (X, y), w = untied(n_classes), np.random.default_rng(0).uniform(0.5, 1.5, 500).astype(np.float32)
    make = GradientBoostingClassifier if n_classes else GradientBoostingRegressor
    ours = make(n_estimators=8, learning_rate=0.3, second_order=True, l2_regularization=2.0, init="zero").fit(
        X, y, w
    )
    objective = {
        0: {},
        2: {"objective": "binary:logistic"},
        3: {"objective": "multi:softprob", "num_class": 3},
    }[n_classes]
    params = {
        "tree_method": "exact",
        "max_depth": 3,
        "eta": 0.3,
        "lambda": 2.0,
        "min_child_weight": 0,
        "nthread": 1,
    }
    matrix = xgboost.DMatrix(X, y, weight=w, base_margin=np.zeros((500, ours.n_trees_per_iteration_)))
    expected = xgboost.train(params | objective, matrix, 8).predict(matrix, output_margin=True)
    np.testing.assert_allclose(
        ours.decision_function(X) if n_classes else ours.predict(X), expected, atol=1e-4
    )


def test_early_stopping_subsampling_and_monitors():
    X, y = untied(0)
    stopped = GradientBoostingRegressor(
        n_estimators=2000, n_iter_no_change=3, subsample=0.5, random_state=0
    ).fit(X, y)
    assert (
        20
        < stopped.n_estimators_
        == len(stopped.train_score_)
        == len(stopped.oob_scores_)
        == len(stopped)
        < 500
    )
    assert stopped[0][0].tree_.n_node_samples[0] == 225
    assert stopped.oob_improvement_[:10].sum() > 0
    assert (
        GradientBoostingRegressor()
        .fit(X, y, monitor=lambda stage, model, _: len(model.train_score_) == 4)
        .n_estimators_
        == 4
    )


def test_a_foreign_init_predicts_but_is_not_plain_data(tmp_path):
    X, y = untied(0)
    ours, theirs = (
        module.GradientBoostingRegressor(init=LinearRegression(), n_estimators=5).fit(X, y)
        for module in (dtree_rs, sklearn.ensemble)
    )
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X), atol=1e-4)
    for export in (lambda model: dtree_rs.save(model, tmp_path / "model"), dtree_rs.to_onnx):
        with pytest.raises(ValueError, match="init"):
            export(ours)


@pytest.mark.parametrize(
    "params",
    [
        {"n_jobs": 1},
        {"n_jobs": 2},
        {"max_bins": 255},
        {"max_leaf_nodes": 20},
        {"ccp_alpha": 1e-4},
        {"stopping": "min_impurity"},
    ],
)
def test_boosting_scores_its_training_rows_as_it_predicts_them(params):
    rng = np.random.default_rng(0)
    X = rng.random((30_000, 12))
    y = X[:, 0] * X[:, 1] + rng.normal(size=30_000) / 4
    booster = dtree_rs.GradientBoostingRegressor(n_estimators=3, max_depth=9, **params).fit(X, y)
    np.testing.assert_allclose(
        booster.train_score_, [np.mean((y - p) ** 2) for p in booster.staged_predict(X)]
    )
