"""What every engine must do with exported SQL. A test module gives these checks an `engine` fixture."""

import datetime as dt
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD, BOOSTED, boosted, fitted, near_thresholds, ratings

import dtree_rs
from dtree_rs import DecisionTreeClassifier, DecisionTreeRegressor, export_sql


class Engine:
    """A connection, with the dialect that is tested on it and its names for the types of columns."""

    def __init__(self, connection, product, dialect):
        self.connection, self.product, self.dialect = connection, product, dialect

    def run(self, query, *rows):
        cursor = self.connection.cursor()
        cursor.executemany(query, rows) if rows else cursor.execute(query)
        return cursor

    def type_of(self, values):
        if getattr(values.dtype, "tz", None):
            return {"mysql": "TIMESTAMP(6) NULL", "sqlite": "TEXT"}.get(self.product, "TIMESTAMPTZ")
        types = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "m": "INTERVAL", "M": "TIMESTAMP"}
        own = {"mysql": {"M": "DATETIME(6)", "m": "TIME(6)"}}.get(self.product, {})
        return (types | own).get(values.dtype.kind, "TEXT")

    def cell(self, value):
        if pd.isna(value):
            return None
        if isinstance(value, pd.Timestamp):
            value = (value.tz_convert("UTC") if value.tz else value).to_pydatetime()
            return value.isoformat(" ") if self.product == "sqlite" else value
        return value.to_pytimedelta() if isinstance(value, pd.Timedelta) else value

    def load(self, table, types=None):
        quote, mark = (
            "`" if self.product == "mysql" else '"',
            "%s" if self.product in ("mysql", "postgres") else "?",
        )
        names = [quote + name.replace(quote, 2 * quote) + quote for name in table]
        types = types or [self.type_of(table[name]) for name in table]
        self.run("DROP TABLE IF EXISTS data")
        self.run(f"CREATE TABLE data (place INT, {', '.join(map(' '.join, zip(names, types, strict=True)))})")
        rows = [[place, *map(self.cell, row)] for place, row in enumerate(table.astype(object).to_numpy())]
        for first in range(0, len(rows), 100):
            part = rows[first : first + 100]
            marks = ", ".join([f"({', '.join([mark] * len(part[0]))})"] * len(part))
            self.run(f"INSERT INTO data VALUES {marks}", [cell for row in part for cell in row])

    def select(self, expression):
        return [row[0] for row in self.run(f"SELECT {expression} FROM data ORDER BY place").fetchall()]

    def predict(self, model, table, **options):
        self.load(table)
        return self.select(export_sql(model, self.dialect, **options))


@pytest.mark.parametrize("kind", ["cart", "regression", "stump", "id3", "complete c45"])
@pytest.mark.parametrize("seed", range(2))
def test_new_rows_and_rows_around_every_threshold(engine, kind, seed):
    model, new = fitted(kind, seed)
    new = pd.concat([new.astype({"kids": float}), near_thresholds(model, seed)])
    expected = model.predict(new).tolist()
    if kind == "complete c45":
        spread = [any(step["share"] < 1 for step in row["steps"]) for row in dtree_rs.explain(model, new)]
        expected = [None if blended else label for blended, label in zip(spread, expected, strict=True)]
    got = engine.predict(model, new)
    assert got == (pytest.approx(expected, rel=1e-15) if kind == "regression" else expected)
    assert list(map(type, got)) == list(map(type, expected))


@pytest.mark.parametrize("shape", ["chain", "bushy", "float32 neighbours", "zoned times"])
def test_hard_trees(engine, shape):
    x = {
        "chain": np.arange(900),
        "bushy": np.arange(2**11 + 9),
        "float32 neighbours": np.float32(0.1) + np.arange(20, dtype=np.float32) * np.spacing(np.float32(0.1)),
        "zoned times": pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Paris"),
    }[shape]
    table, y = pd.DataFrame({"x": x}), np.arange(len(x)) % (2 if shape == "chain" else len(x))
    assert engine.predict(DecisionTreeRegressor().fit(table, y), table) == y.tolist()


def test_durations(engine):
    table = pd.DataFrame({"wait": pd.to_timedelta([-5, -1.5, 3, 10**6, None], "s")})
    model = DecisionTreeClassifier().fit(table, range(5))
    if engine.dialect == "sqlite":
        with pytest.raises(ValueError, match="durations of 'wait'"):
            export_sql(model, "sqlite")
    elif engine.dialect != "ansi" or engine.product == "postgres":
        assert engine.predict(model, table) == list(range(5))


def test_awkward_text_stays_text(engine):
    table = pd.DataFrame({name: np.roll(AWKWARD, shift) for shift, name in enumerate(AWKWARD)})
    for name in AWKWARD:
        assert engine.predict(DecisionTreeClassifier().fit(table[[name]], AWKWARD), table) == AWKWARD


@pytest.mark.filterwarnings("ignore:.*write them alike")
def test_levels_match_exactly(engine):
    table = pd.DataFrame({"city": ["Lyon", "LYON", "Lyon ", "Lyón"]})
    assert engine.predict(DecisionTreeClassifier().fit(table, range(4)), table) == [0, 1, 2, 3]


def test_nan_is_missing(engine):
    if engine.product in ("mysql", "sqlite"):
        pytest.skip("it has no NaN")
    table = pd.DataFrame({"x": [1, 2, 3, np.nan]})
    engine.load(table)
    engine.run("UPDATE data SET x = 'NaN' WHERE x IS NULL")
    for y in ([0, 1, 2, 0], [0, 1, 2, 1], [0, 1, 2, 2], [0, 0, 0, 1]):
        assert engine.select(export_sql(DecisionTreeClassifier().fit(table, y), engine.dialect)) == y


@pytest.mark.parametrize(
    ("types", "values", "listed"),
    [
        ({"postgres": "REAL", "duckdb": "REAL", "mysql": "FLOAT"}, [0.1, 0.2, 0.3], None),
        ({"postgres": "REAL", "duckdb": "REAL", "mysql": "FLOAT"}, [0.1, 0.2, 0.3], ["x"]),
        (dict.fromkeys(["postgres", "duckdb", "mysql"], "DECIMAL(9, 2)"), [0.1, 0.2, 0.3], None),
        (
            dict.fromkeys(["postgres", "duckdb", "mysql"], "TIME"),
            [dt.time(8), dt.time(9, 30), dt.time(17)],
            None,
        ),
        (
            dict.fromkeys(["postgres", "duckdb", "mysql"], "DATE"),
            [dt.date(2024, 1, day) for day in (1, 2, 4)],
            None,
        ),
        (
            {"postgres": "BYTEA", "duckdb": "BLOB", "mysql": "BLOB", "sqlite": "BLOB"},
            [b"a", b"b", b"c"],
            ["x"],
        ),
    ],
)
def test_a_column_counts_as_its_driver_reads_it(engine, types, values, listed):
    if engine.dialect not in types:
        pytest.skip("the dialect has no such type")
    engine.load(pd.DataFrame({"x": values}), [types[engine.dialect]])
    read = {"x": engine.select("x")}
    model = DecisionTreeClassifier(categorical_features=listed).fit({"x": read["x"][::2]}, [1, 0])
    assert engine.select(export_sql(model, engine.dialect)) == model.predict(read).tolist()


@pytest.mark.parametrize("values", [[b"caf\xe9", b"th\xe9", b"tea"], ["caf\\xe9", "th\\xe9", "thé"]])
def test_bytes_that_are_not_utf_8_and_text_that_looks_like_them(engine, values):
    is_bytes = isinstance(values[0], bytes)
    if is_bytes and engine.dialect in ("postgres", "ansi"):
        pytest.skip("the engine rejects the query")
    table = pd.DataFrame({"x": values})
    engine.load(table, ["BLOB" if is_bytes else "TEXT"])
    model = DecisionTreeClassifier().fit(table, [0, 1, 2])
    assert engine.select(export_sql(model, engine.dialect)) == [0, 1, 2]


def assert_same_answers(engine, model, table, labels=(None,)):
    """The predictions, and the probabilities of these labels. `table` is already loaded."""
    model = getattr(model, "model_", model)
    got, expected = engine.select(export_sql(model, engine.dialect)), model.predict(table).tolist()
    assert got == (expected if model.classes else pytest.approx(expected, rel=1e-12))
    # SQLite and MySQL have no type for booleans.
    assert isinstance(expected[0], bool) or list(map(type, got)) == list(map(type, expected))
    for label in labels if model.classes else ():
        column = -1 if label is None else model.classes[0].tolist().index(label)
        got = engine.select(export_sql(model, engine.dialect, "proba", label))
        assert set(map(type, got)) == {float}
        np.testing.assert_allclose(got, model.predict_proba(table)[:, column], rtol=1e-11, atol=1e-299)


@pytest.mark.parametrize("kind", ["cart", "id3", "stump"])
def test_probabilities_and_leaves_of_a_tree(engine, kind):
    model, new = fitted(kind, 0)
    assert engine.predict(model, new, output="leaf") == model.apply(new).tolist()
    assert_same_answers(engine, model, new, [None, "low"])


@pytest.mark.parametrize("kind", ["forest", "boosting", "two-class boosting", "boosted regression"])
def test_ensembles(engine, kind):
    model, new = fitted(kind, 0)
    engine.load(new[:60])
    assert_same_answers(engine, model, new[:60], getattr(model, "classes_", [])[:2])


@pytest.mark.parametrize("kind", BOOSTED)
def test_boosting_with_every_link_and_many_levels(engine, kind):
    model, table, y = boosted(kind)
    new = ratings(1, 100, 300)[0]
    engine.load(new)
    assert_same_answers(engine, model.fit(table, y), new)


@pytest.mark.parametrize("labels", [[0.0, 1.0], [3, 5, 7], ["it's", "b", "c", "d"], ["only"], None])
def test_forests_settle_ties_as_predict_does(engine, labels):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((80, 3)), columns=["dtree_class", "dtree_class_score", "column1"])
    forest = dtree_rs.ExtraTreesClassifier if labels else dtree_rs.ExtraTreesRegressor
    model = forest(4, random_state=0).fit(table[:20], np.resize(labels or [0.1, 0.7], 20))
    if labels and len(labels) > 1:
        shares = np.sort(model.predict_proba(table))
        assert (shares[:, -1] == shares[:, -2]).any()
    engine.load(table)
    assert_same_answers(engine, model, table)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("rate", [0.0, 0.1, 1e4], ids=["tied", "usual", "beyond EXP"])
def test_boosted_scores_of_any_size(engine, n_classes, rate):
    table = pd.DataFrame({"x": np.arange(6.0)})
    model = dtree_rs.GradientBoostingClassifier(n_estimators=1).fit(table, np.arange(6) % n_classes).model_
    model = replace(model, boosting=replace(model.boosting, rates=(rate,) * len(model.trees)))
    engine.load(table)
    assert_same_answers(engine, model, table, [0, 1])


def test_a_thousand_trees(engine):
    table, y = pd.DataFrame({"x": np.arange(9.0)}), np.arange(9) ** 2
    model = dtree_rs.GradientBoostingRegressor(n_estimators=1100, max_depth=1, learning_rate=0.01)
    engine.load(table)
    assert_same_answers(engine, model.fit(table, y), table)


def test_a_forest_matches_levels_exactly(engine):
    table = pd.DataFrame({"city": ["Lyon", "LYON", "Lyón"]})
    with warnings.catch_warnings(action="ignore"):
        model = dtree_rs.RandomForestClassifier(2, bootstrap=False).fit(table, range(3))
    engine.load(table, ["VARCHAR(9)"])
    assert engine.select(export_sql(model, engine.dialect)) == [0, 1, 2]


def test_costs_choose_the_class_and_leave_the_probabilities(engine):
    table = pd.DataFrame({"x": [0.0] * 4 + [1.0] * 4})
    model = DecisionTreeClassifier(cost_matrix=[[0, 1], [9, 0]]).fit(table, [0] * 7 + [1])
    assert engine.predict(model, table) == [0] * 4 + [1] * 4
    assert_same_answers(engine, model, table)
