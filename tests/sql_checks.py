"""What every engine must do with exported SQL. A test module gives these checks an `engine` fixture."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from helpers import AWKWARD, fitted, near_thresholds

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
