"""Exported SQL in the engines that run inside the process."""

import sqlite3

import duckdb
import pytest
from helpers import fitted
from sql_checks import *  # noqa: F403
from sql_checks import Engine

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
