"""New rows are matched to the training table by name and by value."""

import collections
import dataclasses
import datetime as dt
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import mixed_table

from dtree_rs import DecisionTreeClassifier as Classifier
from dtree_rs import DecisionTreeRegressor as Regressor
from dtree_rs import export_text

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("weights", [None, [1, 1, 1, 0]])
def test_declared_levels_keep_their_order(weights):
    sizes = pd.DataFrame({"size": pd.Categorical(["S", "M", "L", "XL"], ["S", "M", "L", "XL"], ordered=True)})
    rows = slice(3 if weights is None else 4)
    tree = Regressor(monotonic_cst=[1]).fit(sizes[rows], [1, 1, 5, 0][rows], weights)
    assert tree.predict(sizes).tolist() == [1, 1, 5, 5]


def test_only_an_enum_is_ordered_in_polars():
    for dtype, n_leaves in ((pl.Categorical, 2), (pl.Enum(["a", "b", "c"]), 3)):
        assert (
            Regressor()
            .fit(pl.DataFrame({"x": pl.Series(list("abc"), dtype=dtype)}), [0, 1, 0])
            .get_n_leaves()
            == n_leaves
        )


@pytest.mark.parametrize(
    "labels", [[2023, 2024], [1, 0], ["a", 7], [("a", 1), ("a", 2)], pd.to_datetime(["2020", "2021"])]
)
def test_columns_match_by_any_label(labels):
    table = pd.DataFrame([[0, 1], [1, 0]], columns=labels)
    tree = Classifier().fit(table, ["no", "yes"])
    swapped = table.iloc[:, ::-1]
    for rows in (swapped, swapped.to_dict("records"), [row for _, row in swapped.iterrows()]):
        assert tree.predict(rows).tolist() == ["no", "yes"]
    assert tree.predict(swapped.iloc[1]).tolist() == ["yes"]
    assert tree.predict(table.to_numpy()).tolist() == ["no", "yes"]
    assert f"{table.columns[0]} <= 0.5" in export_text(tree)


def test_default_labels_are_no_names():
    tree = Classifier().fit(pd.DataFrame([[0, 1], [1, 0]]), [0, 1])
    assert not hasattr(tree, "feature_names_in_")
    named = Classifier().fit({"a": [0, 1], "b": [1, 0]}, [0, 1])
    assert named.predict(pd.DataFrame([[0, 1], [1, 0]])).tolist() == [0, 1]


def database_rows():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    rows = connection.execute("SELECT 1 AS b, 0 AS a UNION ALL SELECT 0, 1").fetchall()
    connection.close()
    return rows


@pytest.mark.parametrize(
    "rows",
    [
        [collections.namedtuple("Row", "b a")(*row) for row in ((1, 0), (0, 1))],
        [dataclasses.make_dataclass("Row", ["b", "a"])(*row) for row in ((1, 0), (0, 1))],
        list(np.array([(1, 0), (0, 1)], [("b", int), ("a", int)])),
        list(pd.DataFrame({"b": [1, 0], "a": [0, 1]}).itertuples()),
        database_rows(),
    ],
)
def test_rows_that_carry_names_match_by_them(rows):
    tree = Classifier().fit({"a": [0, 1], "b": [1, 0]}, [0, 1])
    assert tree.predict(rows).tolist() == [0, 1]
    assert tree.predict(rows[1]).tolist() == [1]


@pytest.mark.parametrize(
    ("levels", "asked"),
    [
        (["red", "blue", "green"], ["Red", "blue ", "green"]),
        (["café", "New York", "x"], ["cafe\u0301", "new  york", b"X"]),
        (["17", "007", "2.5"], [17, 7, 2.5]),
        ([17, 7, 2.5], ["17", "007", " 2.50"]),
        ([0.1, 0.2, 0.3], np.array([0.1, 0.2, 0.3], np.float32)),
        (["True", "False", "maybe"], [True, False, "maybe"]),
        (["2024-01-01", "2024-02-01", "2024-03-01"], [dt.date(2024, month, 1) for month in (1, 2, 3)]),
    ],
)
def test_a_level_written_another_way_is_that_level(levels, asked):
    tree = Classifier(categorical_features=["x"]).fit({"x": levels}, [0, 1, 2])
    assert tree.predict({"x": asked}).tolist() == [0, 1, 2]
    assert [tree.predict({"x": value})[0] for value in asked] == [0, 1, 2]


def test_variants_in_training_are_named():
    cities = ["Lyon", "LYON", " Lyon ", "Nice"]
    with pytest.warns(UserWarning, match="'city' holds both 'Lyon' and 'LYON'"):
        tree = Classifier().fit({"city": cities}, range(4))
    assert tree.predict({"city": cities}).tolist() == [0, 1, 2, 3]
    with pytest.warns(UserWarning, match="'city'.*any of several"):
        tree.predict({"city": ["lyon", "Nice"]})
    with pytest.warns(UserWarning, match="y holds both ' Lyon ' and 'LYON'"):
        Classifier().fit(np.arange(4)[:, None], cities)


def test_dates_may_be_asked_about_as_iso_text():
    table, y, _ = mixed_table(0)
    tree = Classifier().fit(table, y)
    as_text = table.assign(since=table["since"].dt.strftime("%Y-%m-%d"))
    np.testing.assert_array_equal(tree.apply(as_text), tree.apply(table))
    for text, cause in (
        ("1/2/2020", "text values, such as '1/2/2020'"),
        ("2020-01-02T00:00Z", "zoned datetime"),
    ):
        with pytest.raises(ValueError, match=f"'since' held datetime.*{cause}"):
            tree.predict(table.assign(since=text))
    zoned = Classifier().fit({"at": pd.to_datetime(["2024-01-01 10:00Z", "2024-01-01 12:00Z"])}, [0, 1])
    assert zoned.predict({"at": ["2024-01-01T12:30+02:00", "2024-01-01T11:30Z"]}).tolist() == [0, 1]


def test_one_index_in_two_orders_warns():
    X, y = pd.DataFrame({"x": [1, 2, 3]}), pd.Series([0, 1, 1])
    tree = Classifier().fit(X, y.set_axis([5, 6, 7]))
    for call in (tree.fit, tree.score):
        with pytest.warns(UserWarning, match="X and y have the same index in different orders"):
            call(X, y[::-1])


@pytest.mark.parametrize("hole", [None, pd.NaT, np.timedelta64("NaT", "s")])
def test_a_missing_duration_among_objects_is_missing(hole):
    X = {"wait": np.array([dt.timedelta(-1), dt.timedelta(0), dt.timedelta(1), hole], object)}
    assert Classifier().fit(X, range(4)).predict(X).tolist() == [0, 1, 2, 3]


def test_labelled_parameters_go_by_their_labels():
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [4, 3, 1, 2]})
    rising = Regressor(monotonic_cst=pd.Series({"b": -1, "a": 1})).fit(X, X["a"])
    assert rising.predict(X).tolist() == [1, 2, 3, 4]
    masked = Regressor(categorical_features=pd.Series({"b": True, "a": False}))
    assert masked.fit(X, X["a"]).is_categorical_.tolist() == [False, True]
    weighted = Classifier(class_weight=pd.Series({1: 3.0, 0: 1.0}))
    assert weighted.fit([[0], [0]], [0, 1]).predict_proba([[0]]).tolist() == [[0.25, 0.75]]
    for name in ("monotonic_cst", "categorical_features"):
        with pytest.raises(ValueError, match=f"{name} names 'A', which is not a column"):
            Regressor(**{name: pd.Series({"b": True, "A": False})}).fit(X, X["a"])
