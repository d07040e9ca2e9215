"""Every export that computes must answer as `predict` does."""

import ast
import re
import sqlite3

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from helpers import AWKWARD, column, mixed_table
from reference import problem
from sklearn.datasets import load_breast_cancer

import dtree_rs
from dtree_rs import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    export_rules,
    export_sql,
    to_onnx,
    to_sklearn,
)


def fitted(kind, seed):
    """An estimator, and new rows with missing values and levels that it never saw."""
    (table, y, values), new = mixed_table(seed), mixed_table(seed + 100)[0]
    new.loc[::7, "job"] = "diver"
    if kind == "id3":
        table, new = (one[["job", "size", "owner", "kids"]] for one in (table, new))
        table = table.fillna({"kids": 0})
    if kind == "complete c45":
        y, table = y[table.notna().all(axis=1)], table.dropna()
    estimator = {
        "cart": DecisionTreeClassifier(),
        "regression": DecisionTreeRegressor(min_samples_leaf=2),
        "stump": DecisionTreeClassifier(min_samples_split=999),
        "id3": ID3Classifier(),
        "c45": C45Classifier(pruning=None),
        "complete c45": C45Classifier(pruning=None),
        "forest": dtree_rs.RandomForestClassifier(5, random_state=0),
        "boosting": dtree_rs.GradientBoostingClassifier(n_estimators=5),
        "two-class boosting": dtree_rs.GradientBoostingClassifier(n_estimators=5, loss="exponential"),
        "boosted regression": dtree_rs.GradientBoostingRegressor(n_estimators=5),
    }[kind]
    return estimator.fit(table, values if "regression" in kind else y == "top" if "two" in kind else y), new


def run_sql(model, table, dialect):
    connection = sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()
    if dialect == "sqlite":
        table.to_sql("data", connection, index=False)
    else:
        connection.register("data", pl.from_pandas(table, nan_to_null=dialect == "ansi").to_arrow())
    return [row[0] for row in connection.execute(f"SELECT {export_sql(model, dialect)} FROM data").fetchall()]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "ansi", "postgres"])
@pytest.mark.parametrize("kind", ["cart", "regression", "stump", "id3", "complete c45"])
@pytest.mark.parametrize("seed", range(3))
def test_sql(kind, seed, dialect):
    """DuckDB also reads the ANSI and Postgres dialects."""
    model, new = fitted(kind, seed)
    expected = model.predict(new).tolist()
    if kind == "complete c45":
        spread = [any(step["share"] < 1 for step in row["steps"]) for row in dtree_rs.explain(model, new)]
        expected = [None if blended else label for blended, label in zip(spread, expected, strict=True)]
    assert run_sql(model, new, dialect) == (
        pytest.approx(expected, rel=1e-15) if kind == "regression" else expected
    )


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("shape", ["chain", "bushy", "float32 neighbours", "zoned times"])
def test_sql_of_hard_trees(shape, dialect):
    x = {
        "chain": np.arange(1500),
        "bushy": np.arange(2**12),
        "float32 neighbours": np.float32(0.1) + np.arange(20, dtype=np.float32) * np.spacing(np.float32(0.1)),
        "zoned times": pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Paris"),
    }[shape]
    table, y = pd.DataFrame({"x": x}), np.arange(len(x)) % (2 if shape == "chain" else len(x))
    assert run_sql(DecisionTreeRegressor().fit(table, y), table, dialect) == y.tolist()


def test_sql_of_durations():
    table = pd.DataFrame({"wait": pd.to_timedelta([-5, -1, 3, 10**6, None], "s")})
    model = DecisionTreeClassifier().fit(table, range(5))
    assert run_sql(model, table, "duckdb") == list(range(5))
    with pytest.raises(ValueError, match="durations of 'wait'"):
        export_sql(model, "sqlite")


def test_sql_refuses_fractional_missing_values():
    with pytest.raises(ValueError, match=r"fractional missing values.*'age'"):
        export_sql(fitted("c45", 0)[0])


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_awkward_text_stays_text_in_sql(dialect):
    table = pd.DataFrame({name: np.roll(AWKWARD, shift) for shift, name in enumerate(AWKWARD)})
    for name in AWKWARD:
        assert run_sql(DecisionTreeClassifier().fit(table[[name]], AWKWARD), table, dialect) == AWKWARD


def run_onnx(model, X, **options):
    graph = to_onnx(model, **options)
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X})

    def feed(values):
        if values.dtype.kind == "M":
            return ((values - pd.Timestamp(0)) / pd.Timedelta(1, "us")).to_numpy()
        return (
            values.to_numpy(float, na_value=np.nan)
            if values.dtype.kind in "bif"
            else values.astype(object).fillna("").to_numpy()
        )

    return session.run(None, {name: feed(X[name]) for name in X})


@pytest.mark.parametrize(
    "kind",
    [
        "cart",
        "regression",
        "stump",
        "id3",
        "c45",
        "forest",
        "boosting",
        "two-class boosting",
        "boosted regression",
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_onnx(kind, seed):
    model, new = fitted(kind, seed)
    outputs = run_onnx(model, new)
    expected = model.predict(new).tolist()
    assert outputs[0].tolist() == (pytest.approx(expected, rel=1e-12) if "regression" in kind else expected)
    if len(outputs) > 1:
        np.testing.assert_allclose(outputs[1], model.predict_proba(new), atol=1e-12)


@pytest.mark.parametrize("make", [DecisionTreeClassifier, C45Classifier])
@pytest.mark.parametrize("seed", range(4))
def test_onnx_of_a_matrix(make, seed):
    X, y, _ = problem(seed, "gini", n_rows=400, missing=True)
    model = make().fit(X[:200], y[:200])
    np.testing.assert_allclose(run_onnx(model, X, dtype=X.dtype)[1], model.predict_proba(X), atol=1e-12)


def test_onnx_of_many_levels_and_of_awkward_text():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            name: rng.choice([*AWKWARD, *(f"level {code}" for code in range(200))], 3000)
            for name in AWKWARD[:3]
        }
    )
    model = DecisionTreeClassifier().fit(table, rng.choice(AWKWARD[:2], 3000))
    assert run_onnx(model, table)[0].tolist() == model.predict(table).tolist()


def meets(term, row):
    """Reads one term of a rule, as a person would."""
    text = (
        term.removeprefix("(")
        .removesuffix(")")
        .removesuffix(" or missing")
        .removesuffix(" or partly if missing")
    )
    low, name, operator, operand = re.fullmatch(
        r"(?:(.*) < )?(\w+) (<=|>|==|!=|not in|in|is) (.*)", text
    ).groups()
    value = row[name]
    if pd.isna(value):
        return " or missing" in term or operand in ("missing", "anything")
    if operator == "is":
        return operand in ("not missing", "anything")
    read = pd.Timestamp if name == "since" else ast.literal_eval
    limit = read(operand)
    if operator in ("in", "not in", "==", "!="):
        return (value in (limit if isinstance(limit, set) else {limit})) == (operator in ("in", "=="))
    return value > limit if operator == ">" else value <= limit and (low is None or value > read(low))


@pytest.mark.parametrize("kind", ["cart", "regression", "id3", "complete c45"])
@pytest.mark.parametrize("seed", range(2))
def test_rules(kind, seed):
    model, new = fitted(kind, seed)
    rules, new = export_rules(model), new[:60]
    assert len(pl.DataFrame(rules)) == len(pd.DataFrame(rules)) == model.get_n_leaves()
    assert sum(rule["support"] for rule in rules) == pytest.approx(1)
    for row, explained in zip(new.to_dict("records"), dtree_rs.explain(model, new), strict=True):
        met = [
            rule["prediction"]
            for rule in rules
            if all(meets(term, row) for term in rule["rule"].split(" and "))
        ]
        steps = explained["steps"]
        at_one_leaf = (
            steps
            and not model.tree_.children(steps[-1]["node"])
            and all(step["share"] == 1 for step in steps)
        )
        assert met == ([explained["prediction"]] if at_one_leaf else [])


def test_confidence_and_lift():
    rule = export_rules(
        DecisionTreeClassifier(max_depth=1).fit(column(1, 1, 1, 1, 2, 2, 2, 2), list("aaabbbbb"))
    )[0]
    assert rule == {
        "node": 1,
        "rule": "feature_0 <= 1.5",
        "prediction": "a",
        "n_samples": 4,
        "support": 0.5,
        "confidence": 0.75,
        "lift": 2,
    }


@pytest.mark.parametrize("kind", ["cart", "regression", "id3", "c45"])
def test_contributions_add_up_to_the_prediction(kind):
    model, new = fitted(kind, 0)
    rows = dtree_rs.explain(model, new)
    totals = [
        np.sum([row["baseline"], *(step["contribution"] for step in row["steps"])], axis=0) for row in rows
    ]
    np.testing.assert_allclose(totals, getattr(model, "predict_proba", model.predict)(new), atol=1e-12)
    assert [row["prediction"] for row in rows] == model.predict(new).tolist()


@pytest.mark.parametrize(
    "make", [DecisionTreeClassifier, DecisionTreeRegressor, dtree_rs.RandomForestClassifier]
)
def test_to_sklearn(make):
    X, y, w = problem(2, "gini", n_rows=400, missing=True, outputs=1 + (make is DecisionTreeRegressor))
    X = X.astype(np.float32)
    ours = make().fit(X[:200], y[:200], w[:200])
    theirs = to_sklearn(ours.model_)
    assert type(theirs).__module__.startswith("sklearn")
    np.testing.assert_array_equal(theirs.predict(X), ours.predict(X))
    np.testing.assert_allclose(theirs.feature_importances_, ours.feature_importances_)


def test_shap_and_dtreeviz_read_the_converted_tree():
    import dtreeviz
    import shap

    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    ours = DecisionTreeClassifier(max_depth=3).fit(X, y)
    explanation = shap.TreeExplainer(to_sklearn(ours))(X)
    np.testing.assert_allclose(
        explanation.values.sum(axis=1) + explanation.base_values, ours.predict_proba(X), atol=1e-9
    )
    picture = dtreeviz.model(to_sklearn(ours), X, y, feature_names=list(X), target_name="benign")
    assert "worst radius" in picture.explain_prediction_path(X.iloc[0].to_numpy())


def test_to_sklearn_names_what_it_cannot_express():
    for model, cause in [
        (fitted("cart", 0)[0], "categories of 'job'"),
        (DecisionTreeClassifier().fit(column(1, 1 + 1e-12), [0, 1]), "'feature_0'.*finer than float32"),
        (C45Classifier().fit(column(1, 2, 3, 4, 5, 6), [0, 0, 0, 1, 1, 1]), "fractional"),
    ]:
        with pytest.raises(ValueError, match=cause):
            to_sklearn(model)
