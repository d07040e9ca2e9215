"""Exported SQL in the engines that run inside the process."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from helpers import fitted
from sklearn.linear_model import LinearRegression
from sql_checks import *  # noqa: F403
from sql_checks import Engine

import dtree_rs
from dtree_rs import export_sql


@pytest.fixture(params=["sqlite", "duckdb"])
def engine(request):
    connection = sqlite3.connect(":memory:") if request.param == "sqlite" else duckdb.connect()
    yield Engine(connection, request.param, request.param)
    connection.close()


def test_fractional_missing_values_are_refused():
    with pytest.raises(ValueError, match=r"fractional missing values.*'age'"):
        export_sql(fitted("c45", 0)[0], "duckdb")


def test_there_is_no_default_dialect():
    with pytest.raises(TypeError, match="dialect"):
        export_sql(fitted("stump", 0)[0])


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("stump", {"output": "probability"}, "output.*'proba'"),
        ("stump", {"label": "low"}, "output='proba'"),
        ("stump", {"output": "proba", "label": "high"}, "not among the classes"),
        ("regression", {"output": "proba"}, "no class probabilities"),
        ("forest", {"output": "leaf"}, "estimators_"),
    ],
)
def test_an_output_that_the_model_lacks_is_refused(kind, options, message):
    with pytest.raises(ValueError, match=message):
        export_sql(fitted(kind, 0)[0], "sqlite", **options)


def test_init_and_several_outputs_are_refused():
    X = np.eye(3)
    boosted = dtree_rs.GradientBoostingRegressor(n_estimators=1, init=LinearRegression()).fit(X, X[0])
    with pytest.raises(ValueError, match="given as init"):
        export_sql(boosted, "sqlite")
    with pytest.raises(ValueError, match="several outputs"):
        export_sql(dtree_rs.RandomForestRegressor(2).fit(X, X), "sqlite")
    assert export_sql(dtree_rs.DecisionTreeRegressor().fit(X, X), "sqlite", "leaf")


@pytest.mark.parametrize("dialect", ["ansi", "sqlite", "duckdb", "postgres", "mysql", "spark"])
def test_text_does_not_grow_with_trees_times_classes(dialect):
    X, y = np.arange(16.0)[:, None], np.arange(16) % 8
    forest = dtree_rs.RandomForestClassifier(3, max_depth=1, bootstrap=False).fit(X, y)
    boosted = dtree_rs.GradientBoostingClassifier(n_estimators=3, max_depth=1).fit(X, y)
    # Each stump has one such line.
    assert export_sql(forest, dialect).count("\n  ELSE ") == 3
    assert export_sql(boosted, dialect).count("\n  ELSE ") == 24
    assert export_sql(boosted, dialect, "proba").count("\n  ELSE ") < 2 * 24


def test_a_large_forest_leaves_room_in_sqlites_parser():
    table = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=2**10)})
    # Where every row has its own class, entropy splits in the middle, which nests the most.
    forest = dtree_rs.RandomForestClassifier(1, criterion="entropy", bootstrap=False)
    bushy = forest.fit(table, range(2**10)).model_
    stump = forest.set_params(min_samples_split=9999).fit(table, range(2**10)).model_
    stump = stump.trees[0]._with_nodes(stump.trees[0]._nodes, np.eye(1, 2**10) / 1000)
    model = replace(bushy, trees=(stump,) * 511 + bushy.trees)
    with closing(sqlite3.connect(":memory:")) as connection:
        engine = Engine(connection, "sqlite", "sqlite")
        engine.load(table[-2:])
        nested = f"(SELECT COALESCE({export_sql(model, 'sqlite')}, -1))"
        assert engine.select(nested) == model.predict(table[-2:]).tolist() == [1022, 1023]
