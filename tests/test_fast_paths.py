"""Each short way gives what the general one gives, on both sides of the condition that chooses it."""

import datetime as dt
import warnings
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from helpers import boosted, cart, fitted, forced, ratings

import dtree_rs
from dtree_rs import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor, export_text
from dtree_rs._export.view import View
from dtree_rs._input.feature import Feature
from dtree_rs._input.schema import Schema
from dtree_rs._model.visits import visits_by_node


def training_table() -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "plain\n": random.normal(size=120),
            "gaps": np.where(random.random(120) < 0.3, np.nan, random.integers(0, 3, 120)),
            "flag": random.random(120) < 0.5,
            "text": random.choice(list("abcd"), 120),
            "day": np.datetime64("2020-01-01", "s") + random.integers(0, 9, 120) * 86_400,
        }
    )


@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("max_depth", [None, 0, 2])
@pytest.mark.parametrize(
    "estimator",
    [DecisionTreeClassifier(), DecisionTreeRegressor(max_leaf_nodes=30), C45Classifier()],
    ids=["depth first", "best first", "many branches"],
)
def test_text_is_a_walk_over_the_conditions(
    estimator: Any, max_depth: int | None, decimals: int | None
) -> None:
    estimator.fit(training_table(), np.random.default_rng(1).integers(0, 3, 120))
    view, expected = View(estimator), []
    for node, depth, _, condition in view.walk(None if max_depth is None else max_depth + 1):
        if condition is not None:
            text = view.describe(condition, decimals).replace("\n", "\\n")
            expected.append(f"{'|   ' * (depth - 1)}|--- {text}")
        if not view.tree.children(node):
            answer = view.answer(node, decimals or 2)
            text = f"class: {answer}" if view.is_classifier else f"value: [{answer}]"
            expected.append(f"{'|   ' * depth}|--- {text}")
    lines = export_text(estimator, max_depth=max_depth, decimals=decimals).splitlines()
    assert [line for line in lines if "truncated" not in line] == expected


FEATURES = [
    Feature(),
    Feature("boolean"),
    Feature("text", ("a", "b")),
    Feature("text", (1, "a")),
    Feature("text", ("b", "a"), ordered=True),
    Feature("text", ()),
    Feature("number", (1, 2**53 + 1)),
    Feature("datetime"),
    Feature("datetime", (1,)),
]
VALUES = [
    0.1,
    np.nan,
    np.inf,
    1,
    2**53,
    2**53 + 1,
    2**64 - 1,
    True,
    "a",
    "A",
    "z",
    "1",
    dt.datetime(2020, 1, 1),
]
PANDAS_COLUMNS = [
    *(pd.Series([value], dtype=dtype) for value in VALUES for dtype in (None, object, "category")),
    *(pd.Series([1], dtype=dtype) for dtype in ("int8", "Int64", "complex128", "m8[ns]")),
    *(pd.Series([0.1], dtype=dtype) for dtype in ("float16", "float32", "Float32")),
    *(pd.Series([None], dtype=dtype) for dtype in (object, "str", "string", "Int64", "boolean")),
    pd.Series([1], dtype=pd.CategoricalDtype(["a", 1])),
    pd.Series(["a"], dtype=pd.CategoricalDtype(["z", "a"])),
    pd.Series([None], dtype=pd.CategoricalDtype(["z", "a"])),
]
POLARS_COLUMNS = [
    *(pl.Series([value]) for value in VALUES),
    *(pl.Series([None], dtype=one) for one in (pl.Float64, pl.Int8, pl.Boolean, pl.String, pl.List(pl.Int8))),
    *(
        pl.Series([value], dtype=one)
        for value in ("a", None)
        for one in (pl.Categorical, pl.Enum(["z", "a"]))
    ),
    pl.Series([0.1], dtype=pl.Float32),
]


def outcome(schema: Schema, frame: Any) -> tuple[str, list[str]]:
    """The first encoded row or else the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = repr(np.asarray(schema.encode(frame), np.float64)[0].tolist())
        except Exception as error:
            result = repr(error)
    return result, [str(one.message) for one in caught]


@pytest.mark.parametrize("feature", FEATURES)
def test_one_row_is_encoded_like_two(feature: Feature) -> None:
    schema = Schema(2, ("x", "y"), {} if feature == Feature() else {0: feature})
    with_text = Schema(3, ("x", "y", "z"), {**schema.special, 2: Feature("text", ("a",))})
    for column in PANDAS_COLUMNS:
        row = pd.DataFrame({"x": column, "y": [0.5]})
        assert outcome(schema, row) == outcome(schema, row.iloc[[0, 0]]), column
        for dtype in ("Float32", "Int64", "UInt64", "boolean"):
            nullable = row.assign(y=pd.array([1], dtype))
            assert outcome(schema, nullable) == outcome(schema, nullable.iloc[[0, 0]]), (column, dtype)
        row = row.assign(z="a")
        assert outcome(with_text, row) == outcome(with_text, row.iloc[[0, 0]]), column
    for series in POLARS_COLUMNS:
        frame = pl.DataFrame({"x": series, "y": [0.5]})
        assert outcome(schema, frame) == outcome(schema, pl.concat([frame, frame])), series


@pytest.mark.parametrize("names", ["xy", "yx", "xyz", "xz", "x", "xx", "xyx"])
def test_one_row_is_matched_by_name_like_two(names: str) -> None:
    schema, values = Schema(2, ("x", "y")), [1.0, 2.0, 3.0][: len(names)]
    one, two = (pd.DataFrame([values] * n_rows, columns=list(names)) for n_rows in (1, 2))
    assert outcome(schema, one) == outcome(schema, two)
    if len(set(names)) == len(names):
        assert outcome(schema, pl.DataFrame(one.to_dict("list"))) == outcome(schema, two)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_plain_row_goes_the_short_way(library: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delattr("dtree_rs._input.schema.Table")
    schema = Schema(4, tuple("wxyz"), {2: Feature("boolean"), 3: Feature("text", ("a", "b"))})
    row = library.DataFrame({"w": [0.5], "x": [3], "y": [True], "z": ["b"]})
    assert np.array_equal(np.asarray(schema.encode(row)), [[0.5, 3, 1, 1]])
    if library is pd:
        assert np.array_equal(np.asarray(schema.encode(row.convert_dtypes())), [[0.5, 3, 1, 1]])


@pytest.mark.parametrize("density", [0.05, 0.08])
@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest", "GradientBoosting"])
def test_sparse_rows_are_predicted_as_dense_ones_on_both_sides_of_being_written_out(kind, density):
    X = scipy.sparse.random(700, 40, density=density, format="csr", random_state=0)
    y = X @ np.arange(40.0)
    model = getattr(dtree_rs, kind + "Regressor")(random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.apply(X), model.apply(X.toarray()))
    np.testing.assert_allclose(model.predict(X), model.predict(X.toarray()), rtol=1e-12)


@pytest.mark.parametrize("n_rows", [31, 32, 257, 700])
@pytest.mark.parametrize("kind", ["huber", "three classes"])
def test_small_trees_with_sets_of_levels_predict_as_each_tree_does(kind, n_rows):
    model, table, y = boosted(kind, n_estimators=30, max_depth=5)
    model.fit(table, y)
    new = ratings(1, n_rows, 300)[0]
    np.testing.assert_allclose(model._scores(new), list(model._staged_scores(new))[-1], atol=1e-12)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("n_users", [8, 200, 900])
@pytest.mark.parametrize("options", [{}, {"min_samples_leaf": 3}, {"category_penalty": 0}], ids=str)
def test_levels_split_alike_however_their_rows_are_grouped(criterion, n_users, options):
    table, signal = ratings(0, 3000, n_users)
    y = signal > 0 if criterion in ("gini", "entropy") else np.exp(signal).round()
    trees = (
        one.fit(table, y)
        for one in (cart(criterion, **options), forced(cart(criterion, **options), strategy="sort"))
    )
    assert len({dtree_rs.export_text(tree, max_depth=None) for tree in trees}) == 1


@pytest.mark.parametrize("at_once", [1, 70, 2**19])
@pytest.mark.parametrize("kind", ["cart", "regression", "id3", "c45"])
def test_visits_in_batches_are_the_decision_path(kind, at_once, monkeypatch):
    monkeypatch.setattr("dtree_rs._model.visits._VISITS_AT_ONCE", at_once)
    model, new = fitted(kind, 0)
    found = np.zeros((len(new), model.tree_.node_count), int)
    for visits in visits_by_node(model.tree_, model._encode(new)):
        np.add.at(found, (visits.rows, visits.nodes.repeat(np.diff(visits.starts))), 1)
    np.testing.assert_array_equal(found, model.decision_path(new).toarray())


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_a_refit_in_batches_gives_back_the_fitted_values(criterion, monkeypatch):
    monkeypatch.setattr("dtree_rs._model.visits._VISITS_AT_ONCE", 100)
    X = np.random.default_rng(0).normal(size=(300, 3))
    tree = dtree_rs.DecisionTreeRegressor(criterion=criterion, max_leaf_nodes=40).fit(X[:, 1:], X[:, 0])
    refitted = dtree_rs.refit_leaves(tree, X[:, 1:], X[:, 0]).tree_
    np.testing.assert_allclose(refitted.value, tree.tree_.value, atol=1e-12)
    np.testing.assert_array_equal(refitted.n_node_samples, tree.tree_.n_node_samples)
