"""Boosting's validation sets, constraints, class weights, and losses for counts and amounts."""

import io
import pickle

import numpy as np
import onnxruntime
import pytest
from helpers import BOOSTED, boosted, ratings
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor

import dtree_rs
from dtree_rs import GradientBoostingClassifier, GradientBoostingRegressor

SEARCHES = pytest.mark.parametrize("max_bins", [None, 16])
DEVIANCES = {"poisson": metrics.mean_poisson_deviance, "gamma": metrics.mean_gamma_deviance}


def answers(model, X):
    return model.predict_proba(X) if getattr(model, "model_", model).classes else model.predict(X)


def noisy(seed, n=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3] + rng.normal(size=n)


def paths(model):
    """The features on each path from a root to a leaf."""
    for tree in model.model_.trees:
        stack = [(0, frozenset())]
        while stack:
            node, above = stack.pop()
            stack += [(child, above | {int(tree.feature[node])}) for child in tree.children(node)]
            yield above


@SEARCHES
@pytest.mark.parametrize("kind", BOOSTED)
def test_options_survive_warm_starts_threads_and_shipping(kind, max_bins):
    model, table, y = boosted(kind, max_bins=max_bins)
    new = ratings(1, 200, 300)[0]
    expected = answers(model.fit(table, y), new)

    warm = clone(model).set_params(n_estimators=3, warm_start=True, n_jobs=2).fit(table, y)
    warm = pickle.loads(pickle.dumps(warm)).set_params(n_estimators=8).fit(table, y)
    np.testing.assert_array_equal(answers(warm, new), expected)
    np.testing.assert_array_equal(warm.train_score_, model.train_score_)

    dtree_rs.save(model, file := io.BytesIO())
    np.testing.assert_array_equal(answers(dtree_rs.load(file.getvalue()), new), expected)

    inputs = {name: new[name].to_numpy(float) for name in "abc"}
    inputs |= {name: new[name].fillna("").to_numpy(object) for name in ("user", "shop")}
    session = onnxruntime.InferenceSession(dtree_rs.to_onnx(model).SerializeToString())
    np.testing.assert_allclose(session.run(None, inputs)[-1], expected, rtol=1e-9)

    shap = dtree_rs.shap_values(model, new)
    link = {"poisson": np.log, "gamma": np.log, "share": lambda p: np.log(p / (1 - p))}.get(kind, np.asarray)
    raw = model.decision_function(new) if is_classifier(model) else link(expected)
    np.testing.assert_allclose(shap.values.sum(axis=1) + shap.base_values, raw, atol=1e-9)


@pytest.mark.parametrize("second_order", [False, True])
@pytest.mark.parametrize("loss", DEVIANCES)
def test_counts_and_amounts_agree_with_histogram_boosting(loss, second_order):
    X, signal = noisy(0, 8000)
    mean, rng = np.exp(signal / 3), np.random.default_rng(0)
    y = rng.poisson(mean) if loss == "poisson" else rng.gamma(2, mean / 2)
    shared = {"loss": loss, "max_depth": 4, "min_samples_leaf": 20}
    ours = GradientBoostingRegressor(**shared, second_order=second_order).fit(X[:4000], y[:4000])
    theirs = HistGradientBoostingRegressor(**shared).fit(X[:4000], y[:4000])
    deviance, reference = (DEVIANCES[loss](y[4000:], one.predict(X[4000:])) for one in (ours, theirs))
    assert deviance == pytest.approx(reference, rel=0.02)
    assert ours.train_score_[-1] == pytest.approx(DEVIANCES[loss](y[:4000], ours.predict(X[:4000])))


@pytest.mark.parametrize("loss", DEVIANCES)
def test_newton_trees_of_counts_and_amounts_are_those_of_histogram_boosting(loss):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (2000, 3)).astype(float)
    y = 1.0 + rng.poisson(np.exp(X[:, 0] / 30 + X[:, 1] / 60))
    shared = {"loss": loss, "max_depth": 3, "min_samples_leaf": 20, "l2_regularization": 1.0}
    ours = GradientBoostingRegressor(**shared, n_estimators=10, second_order=True).fit(X, y)
    theirs = HistGradientBoostingRegressor(**shared, max_iter=10).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-5)


@pytest.mark.parametrize("rate", [0.1, 1.0])
@pytest.mark.parametrize("second_order", [False, True])
@pytest.mark.parametrize("loss", DEVIANCES)
def test_extreme_counts_and_amounts_never_raise_the_loss(loss, second_order, rate):
    X, signal = noisy(0)
    y = np.exp(6 * signal) * (signal > 1 if loss == "poisson" else 1)
    model = GradientBoostingRegressor(loss=loss, second_order=second_order, learning_rate=rate).fit(X, y)
    assert (np.diff(model.train_score_) <= 1e-9 * model.train_score_[0]).all()
    assert model.train_score_[-1] < model.train_score_[0] / 2


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [("poisson", [1, -1], "non-negative"), ("poisson", [0, 0], "mean of y"), ("gamma", [1, 0], "positive")],
)
def test_targets_outside_the_domain_are_refused(loss, y, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(loss=loss).fit([[0], [1]], y)


@pytest.mark.parametrize("second_order", [False, True])
@pytest.mark.parametrize("loss", DEVIANCES)
def test_the_unit_of_counts_and_amounts_does_not_matter(loss, second_order):
    X, signal = noisy(0)
    model = GradientBoostingRegressor(loss=loss, n_estimators=10, second_order=second_order)
    usual, tiny, huge = (model.fit(X, unit * np.exp(signal)).predict(X) / unit for unit in (1, 1e-15, 1e15))
    np.testing.assert_allclose([tiny, huge], [usual, usual])


def test_monotonic_constraints_may_be_given_by_index():
    X, y = noisy(0)
    by_index, in_order = (
        GradientBoostingRegressor(monotonic_cst=one).fit(X, y) for one in ({1: -1}, [0, -1, 0, 0])
    )
    np.testing.assert_array_equal(by_index.predict(X), in_order.predict(X))


def test_init_goes_through_the_link():
    X, signal = noisy(0)
    y = np.exp(signal / 2)
    model = GradientBoostingRegressor(loss="gamma", init=PoissonRegressor(), learning_rate=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), PoissonRegressor().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="prediction of init must be positive"):
        GradientBoostingRegressor(loss="gamma", init=LinearRegression()).fit(X, y**3)


@SEARCHES
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "quantile"},
        {"loss": "absolute_error", "subsample": 0.6},
        {"loss": "huber", "ccp_alpha": 1e-3},
        {"loss": "poisson", "learning_rate": 1.0},
        {"loss": "gamma", "second_order": True, "l2_regularization": 2.0},
        {"loss": "log_loss", "max_leaf_nodes": 12},
        {"loss": "log_loss", "second_order": True, "learning_rate": 1.0},
        {"loss": "exponential", "max_features": 2},
    ],
    ids=str,
)
def test_monotonic_constraints_hold_on_random_grids(options, max_bins):
    (table, signal), rng = ratings(0, 600, 60), np.random.default_rng(0)
    y = np.exp(signal / 2 + np.sin(4 * table["a"].fillna(0)) + rng.normal(size=600))
    classifies = options.get("loss") in ("log_loss", "exponential")
    make = GradientBoostingClassifier if classifies else GradientBoostingRegressor
    model = make(n_estimators=25, max_depth=5, max_bins=max_bins, monotonic_cst={"a": 1, "b": -1}, **options)
    model.fit(table, y > 3 if classifies else y, rng.uniform(0.1, 3, 600))
    rows, grid = ratings(1, 100, 70)[0], np.sort(rng.normal(size=60) * 1.5)
    for name, sign in (("a", 1), ("b", -1)):
        X = rows.loc[rows.index.repeat(len(grid))].assign(**{name: np.tile(grid, len(rows))})
        scores = (model.decision_function if classifies else model.predict)(X).reshape(len(rows), -1)
        assert (sign * np.diff(scores) >= -1e-12).all()
        assert np.ptp(scores, axis=1).max() > 0


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "options", [{}, {"max_bins": 16}, {"max_features": 2}, {"max_leaf_nodes": 20}], ids=str
)
@pytest.mark.parametrize(
    ("constraint", "groups"),
    [
        ("no_interactions", [{0}, {1}, {2}, {3}]),
        ("pairwise", [{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}]),
        ([[0, 1]], [{0, 1}, {2, 3}]),
        ([(0, 1), {1, 2}], [{0, 1}, {1, 2}, {3}]),
    ],
)
def test_each_path_stays_within_a_group(constraint, groups, options, form):
    X, y = noisy(0)
    X[::9, 1] = np.nan
    model = GradientBoostingRegressor(max_depth=6, interaction_cst=constraint, random_state=0, **options)
    found = set(paths(model.fit(form(X), y)))
    assert all(any(path <= group for group in groups) for path in found)
    assert all(group in found for group in groups)


def test_interactions_are_those_of_histogram_boosting():
    X, y = noisy(0)
    X, shared = X.round(1), {"interaction_cst": [[0, 1], [1, 2, 3]], "max_depth": 4, "min_samples_leaf": 10}
    ours = GradientBoostingRegressor(**shared, n_estimators=10).fit(X, y)
    theirs = HistGradientBoostingRegressor(**shared, max_iter=10).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


def test_an_order_of_levels_counts_as_its_column():
    model, table, y = boosted("huber", interaction_cst=[["user", "b"]], n_estimators=30, max_features=None)
    with_user = [path for path in paths(model.fit(table, y)) if 3 in path]
    assert frozenset().union(*with_user) == {1, 3}


@pytest.mark.parametrize(
    ("constraint", "message"),
    [("pairs", "one of"), ([0, 1], "groups"), (3, "groups"), (["ab"], "groups"), ([[0, 9]], "no feature 9")],
)
def test_bad_interactions_are_refused(constraint, message):
    with pytest.raises(ValueError, match=f"interaction_cst.*{message}"):
        GradientBoostingRegressor(interaction_cst=constraint).fit(*noisy(0))


@pytest.mark.parametrize("class_weight", ["balanced", {True: 5}])
def test_class_weights_are_row_weights_in_both_sets(class_weight):
    (X, y), (X_val, y_val) = ((X, signal > 1.5) for X, signal in (noisy(0), noisy(1)))
    factors = len(y) / (2 * np.bincount(y)) if class_weight == "balanced" else np.array([1.0, 5.0])
    weighted = GradientBoostingClassifier(n_estimators=10)
    weighted.fit(X, y, factors[y * 1], X_val=X_val, y_val=y_val, sample_weight_val=factors[y_val * 1])
    model = clone(weighted).set_params(class_weight=class_weight).fit(X, y, X_val=X_val, y_val=y_val)
    np.testing.assert_allclose(model.predict_proba(X_val), weighted.predict_proba(X_val))
    np.testing.assert_allclose(model.validation_score_, weighted.validation_score_)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_model_ends_at_its_best_round(n_classes):
    (X, y), (X_val, y_val) = noisy(0), noisy(1)
    weights = np.random.default_rng(0).integers(0, 3, len(y_val))
    if n_classes:
        y, y_val = (np.digitize(values, [0, 1][: n_classes - 1]) for values in (y, y_val))
    make = GradientBoostingClassifier if n_classes else GradientBoostingRegressor
    given = {"X_val": X_val, "y_val": y_val, "sample_weight_val": weights}
    full = make(learning_rate=0.3, tol=0).fit(X, y, **given)
    measure = metrics.log_loss if n_classes else metrics.mean_squared_error
    staged = full.staged_predict_proba(X_val) if n_classes else full.staged_predict(X_val)
    losses = np.array([measure(y_val, one, sample_weight=weights) for one in staged]) * (1 + (n_classes == 2))
    np.testing.assert_allclose(full.validation_score_, losses)

    stopped = clone(full).set_params(n_iter_no_change=7).fit(X, y, **given)
    n_run = next(count for count in range(1, 100) if losses[:count].argmin() + 7 == count - 1)
    assert stopped.validation_score_.tolist() == full.validation_score_[:n_run].tolist()
    assert stopped.n_estimators_ == len(stopped.train_score_) == len(stopped.estimators_) == n_run - 7
    best = make(learning_rate=0.3, n_estimators=n_run - 7).fit(X, y)
    np.testing.assert_array_equal(answers(stopped, X_val), answers(best, X_val))
    assert not hasattr(best, "validation_score_")

    warm = clone(stopped).set_params(n_estimators=2, warm_start=True).fit(X, y, **given)
    warm.set_params(n_estimators=100).fit(X, y, **given)
    assert warm.validation_score_.tolist() == stopped.validation_score_.tolist()
    assert (
        full.set_params(n_estimators=110, n_iter_no_change=7, warm_start=True)
        .fit(X, y, **given)
        .n_estimators_
        == 100
    )


def test_validation_rows_are_read_as_at_prediction():
    model, table, y = boosted("gamma")
    _, new, new_y = boosted("gamma", 1)
    new = new[new.columns[::-1]].replace({"u1": "stranger"})
    model.fit(table, y, X_val=new, y_val=new_y)
    assert model.validation_score_[-1] == pytest.approx(DEVIANCES["gamma"](new_y, model.predict(new)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X_val": [[0]]}, "both X_val and y_val"),
        ({"sample_weight_val": [1]}, "both X_val and y_val"),
        ({"X_val": [[0, 1]], "y_val": ["a"]}, "validation set: X has 2 features"),
        ({"X_val": [[0]], "y_val": ["a", "b"]}, "validation set: .*inconsistent"),
        ({"X_val": [[0], [1]], "y_val": ["a", "c"]}, "validation set: Row 1 of y has a class"),
        ({"X_val": [[0]], "y_val": ["a"], "sample_weight_val": [0]}, "validation set: .*zero"),
    ],
)
def test_a_bad_validation_set_leaves_the_estimator_as_it_was(given, message):
    model = GradientBoostingClassifier(n_estimators=2).fit([[0], [1]], [5, 6])
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1]], ["a", "b"], **given)
    assert model.predict([[1]]).tolist() == [6]


@pytest.mark.parametrize(
    ("make", "constraint"),
    [
        (GradientBoostingRegressor, {"monotonic_cst": [1, 0]}),
        (GradientBoostingRegressor, {"interaction_cst": "no_interactions"}),
        (dtree_rs.RandomForestRegressor, {"monotonic_cst": [1, 0]}),
    ],
)
def test_a_warm_start_keeps_or_drops_constraints_but_adds_none(make, constraint):
    X = np.random.default_rng(0).normal(size=(100, 2))
    y, free = np.sin(3 * X[:, 0]) * X[:, 1], dict.fromkeys(constraint)
    model = make(n_estimators=2, warm_start=True, **constraint).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    model.set_params(n_estimators=3).fit(X, y)
    model.set_params(n_estimators=4, **free).fit(X, y)
    with pytest.raises(ValueError, match=f"warm_start cannot change {next(iter(constraint))}"):
        model.set_params(n_estimators=5, **constraint).fit(X, y)
    assert len(model) == 4


@pytest.mark.parametrize(
    "form", [sparse.coo_matrix, sparse.dia_array, lambda X: {"a": X[:, 0], "b": X[:, 1]}]
)
def test_init_gets_its_rows_of_any_input(form):
    X = np.random.default_rng(0).normal(size=(40, 2))
    y, weights = X[:, 0] + X[:, 1] ** 2, np.arange(40) % 3
    model = GradientBoostingRegressor(init=dtree_rs.DecisionTreeRegressor(max_depth=2), n_estimators=3)
    expected = clone(model).fit(X, y, weights).predict(X)
    np.testing.assert_allclose(model.fit(form(X), y, weights).predict(form(X)), expected)


def test_errors_of_init_name_it():
    X, y = np.arange(9.0)[:, None], list("abc" * 3)
    with pytest.raises(ValueError, match="init cannot learn the class 'c'"):
        GradientBoostingClassifier(init=dtree_rs.DecisionTreeClassifier(), class_weight={"c": 0}).fit(X, y)
    with pytest.raises(ValueError, match=r"comes from init\. It gets the classes as 0, 1, 2"):
        GradientBoostingClassifier(init=dtree_rs.DecisionTreeClassifier(cost_matrix={("a", "b"): 3})).fit(
            X, y
        )
