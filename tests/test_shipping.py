"""Every export that computes must answer as `predict` does."""

import ast
import re

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
import sklearn
from helpers import AWKWARD, FITTED_KINDS, column, fitted, mixed_table, near_thresholds
from reference import problem
from sklearn.datasets import load_breast_cancer

import dtree_rs
from dtree_rs import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    export_rules,
    to_onnx,
    to_sklearn,
)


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


@pytest.mark.parametrize("kind", FITTED_KINDS)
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
        (DecisionTreeClassifier().fit({"at": np.array([0, 1], "M8[D]")}, [0, 1]), "datetime values of 'at'"),
        (
            DecisionTreeClassifier(category_penalty=0).fit(
                {"id": [f"c{one}" for one in range(300)]}, [0, 1] * 150
            ),
            "categories of 'id'",
        ),
        (DecisionTreeClassifier().fit(column(1, 1 + 1e-12), [0, 1]), "'feature_0'.*finer than float32"),
        (C45Classifier().fit(column(1, 2, 3, 4, 5, 6), [0, 0, 0, 1, 1, 1]), "fractional"),
    ]:
        with pytest.raises(ValueError, match=cause):
            to_sklearn(model)


@pytest.mark.parametrize(
    "make", [DecisionTreeClassifier, DecisionTreeRegressor, dtree_rs.RandomForestClassifier]
)
@pytest.mark.filterwarnings("error")
def test_to_sklearn_with_categories(make):
    (table, y, values), new = mixed_table(0), mixed_table(1)[0].drop(columns="since")
    new.loc[::7, "job"] = "diver"
    ours = make().fit(table.drop(columns="since"), values if make is DecisionTreeRegressor else y)
    if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10):
        with pytest.raises(ValueError, match="categories of 'job'"):
            to_sklearn(ours)
    else:
        new = new.assign(age=new["age"] + 0.01, kids=new["kids"].astype(float))
        np.testing.assert_array_equal(to_sklearn(ours).apply(new), ours.apply(new))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_to_sklearn_sends_a_row_on_the_threshold_our_way(dtype):
    X, rows = np.arange(1, 100, 2).astype(dtype)[:, None] / 10, np.arange(100).astype(dtype)[:, None] / 10
    ours = DecisionTreeRegressor().fit(X, X[:, 0])
    rows = rows if dtype == np.float32 else np.r_[X, ours.tree_.threshold[:, None], [[0.2]]]
    np.testing.assert_array_equal(to_sklearn(ours).predict(rows), ours.predict(rows))


@pytest.mark.parametrize("kind", ["cart", "regression", "id3", "complete c45"])
@pytest.mark.parametrize("seed", range(3))
def test_at_and_around_every_threshold_what_is_shown_is_true(kind, seed):
    model = fitted(kind, seed)[0]
    rows = near_thresholds(model, seed)
    assert run_onnx(model, rows)[0].tolist() == model.predict(rows).tolist()
    rules = {rule["node"]: rule for rule in export_rules(model)}
    for row, explained in zip(rows.to_dict("records"), dtree_rs.explain(model, rows), strict=True):
        steps = [step for step in explained["steps"] if step["share"] == 1]
        assert all(meets(step["condition"], row) for step in steps)
        if steps == explained["steps"] and (rule := rules.get(steps[-1]["node"])):
            assert all(meets(term, row) for term in rule["rule"].split(" and "))
            assert rule["prediction"] == explained["prediction"]


def test_labels_that_are_bytes_are_written_as_their_text():
    X, y = np.array([[0.0], [1.0]]), np.array([b"no", b"yes"])
    model = DecisionTreeClassifier().fit(X, y)
    assert model.score(X, y) == model.score(X, y.astype(object)) == 1
    assert model.score(X, [b"no", b"no"], [1, 3]) == 0.25
    assert "class: yes" in dtree_rs.export_text(model)
    assert "ELSE 'yes'" in dtree_rs.export_sql(model, "duckdb")
    assert run_onnx(model, X)[0].tolist() == ["no", "yes"]
