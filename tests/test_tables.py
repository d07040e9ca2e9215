"""Data as users hold it."""

import datetime as dt
import enum
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import DEFAULTS, LOANS, column, mixed_table
from reference import assert_same_tree
from scipy import sparse

from dtree_rs import DecisionTreeClassifier as Classifier
from dtree_rs import DecisionTreeRegressor as Regressor
from dtree_rs import export_text

Y = [0, 0, 1, 1]


def as_polars(table):
    return pl.from_pandas(table).with_columns(pl.col("size").cast(pl.Enum(["S", "M", "L", "XL"])))


FORMS = {
    "polars": as_polars,
    "arrow": pa.Table.from_pandas,
    "arrow in chunks": lambda table: pa.concat_tables(
        [pa.Table.from_pandas(part) for part in (table[:50], table[50:])]
    ),
    "nullable": lambda table: table.convert_dtypes(),
    "arrow-backed": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda table: table.astype({name: object for name in table if name != "size"}),
    "categories": lambda table: table.astype(
        {"job": pd.CategoricalDtype(["x", *table["job"].dropna().unique()])}
    ),
    "polars categories": lambda table: as_polars(table).with_columns(pl.col("job").cast(pl.Categorical)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_one_table_gives_one_tree(form):
    table, y, _ = mixed_table(0)
    table = table.assign(
        wait=table["since"] - table["since"].min(), seen=table["since"].dt.tz_localize("Asia/Tokyo")
    )
    expected, tree = Classifier().fit(table, y), Classifier().fit(form(table), y)
    assert_same_tree(tree, expected, exact=True)
    assert tree.model_.schema == expected.model_.schema
    np.testing.assert_array_equal(expected.apply(form(table)), expected.apply(table))


def test_rows_as_lists_and_dicts():
    table, y, _ = mixed_table(1)
    tree = Classifier().fit(table, y)
    expected = tree.apply(table)
    np.testing.assert_array_equal(tree.apply(table.to_numpy().tolist()), expected)
    assert [tree.model_.apply(row)[0] for row in table.to_dict("records")] == expected.tolist()
    loans = Classifier().fit(LOANS, DEFAULTS)
    assert [loans.model_.predict(row)[0] for row in LOANS.to_dict("records")] == DEFAULTS
    assert_same_tree(Classifier().fit(LOANS.to_numpy().tolist(), DEFAULTS), loans)


def test_columns_match_by_name_and_levels_by_value():
    tree = Classifier().fit(LOANS.astype({"marital": "category"}), DEFAULTS)
    other = LOANS.astype({"marital": pd.CategoricalDtype(["single", "widowed", "married", "divorced"])})
    assert tree.predict(other.iloc[:, ::-1].assign(extra="x")).tolist() == DEFAULTS


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="home"), "lacks.*'home'"),
        (lambda table: table.astype({"income": str}), "'income' held number.*text"),
        (lambda table: table.assign(home=1), "'home' held text.*number"),
    ],
)
def test_a_changed_column_is_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        Classifier().fit(LOANS, DEFAULTS).predict(change(LOANS))


def test_unseen_levels_go_the_way_of_missing_values():
    tree, holes = Classifier().fit(LOANS, DEFAULTS), LOANS.assign(marital=None)
    with pytest.warns(UserWarning, match="'marital' holds none"):
        np.testing.assert_array_equal(tree.apply(LOANS.assign(marital="widowed")), tree.apply(holes))


@pytest.mark.parametrize(
    ("write", "shown"),
    [
        (lambda value: f"{value:.2f}".replace(".", ","), "numbers written as text"),
        (lambda value: f"{value:,.0f}", "numbers written as text"),
        (lambda value: f"{value:,.0f}".replace(",", "\u202f"), "numbers written as text"),
        (lambda value: f"${value:,.2f}", "numbers written as text"),
        (lambda value: f"₹{value:.2f}", "numbers written as text"),
        (lambda value: f"USD {value:,.2f}", "numbers written as text"),
        (lambda value: f"R$ {value:.0f}", "numbers written as text"),
        (lambda value: f"{1990 + int(value) % 30}-{1 + int(value) // 30 % 12:02}", "dates written as text"),
        (lambda value: f"{int(value) % 24}:{int(value) // 24 % 60:02}", "dates written as text"),
        (lambda value: f"{value:.0f} kg", "numbers written as text"),
        (lambda value: "?" if value < 2000 else f"{value:.1f}", r"also holds '\?'"),
        (lambda value: "?" if value < 40_000 else f"{value:.1f}", r"also holds '\?'"),
        (lambda value: "?" if value < 2000 else f"{value % 4:.0f}", r"also holds '\?'"),
        (lambda value: str(dt.date.fromordinal(700_000 + int(value))), "dates written as text"),
    ],
)
def test_numbers_that_arrive_as_text_never_train_silently(write, shown):
    values = np.random.default_rng(0).uniform(1000, 50_000, 300)
    table = pd.read_csv(
        io.StringIO("\n".join(["amount;y", *(f"{write(value)};{value > 9000}" for value in values)])), sep=";"
    )
    with pytest.raises(ValueError, match=f"'amount'.*{shown}.*categorical_features"):
        Classifier().fit(table[["amount"]], table["y"])
    listed = Classifier(categorical_features=["amount"], category_penalty=0)
    assert listed.fit(table[["amount"]], table["y"]).tree_.categories(0)


def test_large_integers_are_kept_apart_or_refused():
    table = pd.DataFrame({"id": 2**60 + np.arange(4)})
    for X in (
        table,
        table.to_numpy(),
        table.astype(object),
        table.astype("Int64"),
        table.astype("M8[ns]"),
        pl.from_pandas(table),
    ):
        with pytest.raises(ValueError, match="tell them apart"):
            Classifier().fit(X, Y)
    assert Classifier(categorical_features=["id"]).fit(table, Y).predict(table).tolist() == Y
    assert Classifier().fit(2**60 * column(*Y), Y).get_n_leaves() == 2


def test_times_are_shown_as_times_and_compared_as_instants():
    days = pd.DataFrame({"at": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-03-01", "2024-03-02"])})
    assert "at <= 2024-01-31\n" in export_text(Classifier().fit(days, Y))
    assert "at <= 30 days" in export_text(Classifier().fit(days - days.min(), Y))
    hours = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=4, freq="h", tz="UTC")})
    tree = Classifier().fit(hours, Y)
    assert (
        tree.predict(hours.apply(lambda times: times.dt.tz_convert("Asia/Tokyo").dt.as_unit("s"))).tolist()
        == Y
    )
    with pytest.raises(ValueError, match="'at' held zoned datetime"):
        tree.predict(days)


class Colour(enum.Enum):
    RED, BLUE = 1, 2


@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [-5, 2**62],
        [1.0, 3.0],
        ["b", "a"],
        [b"x", b"y"],
        [1, "one"],
        [Colour.RED, Colour.BLUE],
        [Decimal("1.5"), Decimal(2)],
        [dt.date(2020, 1, 1), dt.date(2019, 1, 1)],
    ],
)
@pytest.mark.parametrize("holder", [list, pd.Series, lambda labels: pd.Series(labels, dtype="category")])
def test_labels_come_back_as_they_came(labels, holder):
    predicted = Classifier().fit(column(0, 1), holder(labels)).predict(column(0, 1)).tolist()
    assert [(type(label), label) for label in predicted] == [(type(label), label) for label in labels]


def test_an_ordered_category_splits_by_its_order():
    sizes = pd.DataFrame({"size": pd.Categorical(["S", "M", "L"] * 2, ["S", "M", "L"], ordered=True)})
    assert Regressor(max_depth=1).fit(sizes, [0, 9, 1] * 2).tree_.categories(0) == [["S"], ["M", "L"]]


@pytest.mark.parametrize("make", [Classifier, Regressor])
def test_thousands_of_levels_split_exactly(make):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 70_000, 100_000)
    table, y = pd.DataFrame({"zip": [f"z{code}" for code in codes]}), rng.integers(0, 2, 70_000)[codes]
    tree = make().fit(table, y)
    assert (tree.get_n_leaves(), tree.score(table, y)) == (2, 1)


def test_many_levels_and_classes_use_the_heuristic():
    codes = np.arange(600) % 60
    tree = Classifier(categorical_features=[0]).fit(codes[:, None], codes % 5)
    assert (tree.get_n_leaves(), tree.score(codes[:, None], codes % 5)) == (5, 1)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_every_sparse_format(form):
    X = sparse.random_array((40, 9), density=0.3, rng=0)
    y = X.toarray()[:, :3].sum(axis=1)
    matrix = X.asformat(form)
    if form in ("csr", "csc"):
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    assert_same_tree(Regressor().fit(matrix, y), Regressor().fit(X.toarray(), y))


def test_sparse_input_is_never_made_dense():
    rows = np.arange(200_000)
    X = sparse.csr_array((np.ones(200_000), (rows, np.where(rows % 2, 7, rows))), shape=(200_000, 1_000_000))
    assert Classifier().fit(X, rows % 2).tree_.feature.tolist() == [7, -2, -2]


def test_bins_are_quantiles_and_lossless_when_values_are_few():
    X = np.random.default_rng(0).permutation(1000)[:, None] ** 2.0
    tree = Regressor(max_bins=4).fit(X, X[:, 0]).tree_
    assert tree.n_node_samples[tree.feature < 0].tolist() == [250] * 4
    assert 499**2 / 2 + 500**2 / 2 in tree.threshold
    assert_same_tree(Regressor(max_bins=1000).fit(X, X[:, 0]), Regressor().fit(X, X[:, 0]))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson", "gini"])
@pytest.mark.parametrize("params", [{}, {"max_leaf_nodes": 30}, {"splitter": "random"}, {"ccp_alpha": 1e-4}])
def test_monotonic_constraints_hold(criterion, params):
    rng = np.random.default_rng(0)
    X = rng.random((500, 3))
    y = 9 + np.sin(9 * X[:, 0]) + X[:, 0] - X[:, 1] + rng.normal(size=500) / 2
    X[rng.random(X.shape) < 0.1] = np.nan
    make, y = (Classifier, y > 9) if criterion == "gini" else (Regressor, y)
    tree = make(criterion=criterion, monotonic_cst=[1, -1, 0], random_state=0, **params).fit(X, y)
    assert tree.get_n_leaves() > 3
    for feature, sign in enumerate([1, -1]):
        answers = [
            tree.tree_.predict(np.where(np.arange(3) == feature, value, X))[:, -1]
            for value in np.linspace(0, 1, 30)
        ]
        assert (sign * np.diff(answers, axis=0) >= 0).all()


@pytest.mark.parametrize("y", [[0, 0, 0, 1], [1, 1, 1, 0]])
@pytest.mark.parametrize("levels", ["aaab", "bbba"])
def test_without_missing_values_in_training_they_take_the_heavier_side(levels, y):
    assert Classifier().fit(column(*levels), y).predict([[None]]) == y[:1]


@pytest.mark.parametrize(
    "form", [lambda table: table, pl.from_pandas, lambda table: pa.RecordBatch.from_pandas(table)]
)
def test_empty_and_all_missing_text_columns_and_column_order(form):
    tree = Classifier().fit(form(LOANS.assign(notes=pd.Series(dtype="str"))), DEFAULTS)
    table = LOANS.assign(notes="new").iloc[:, ::-1]
    assert tree.predict(form(table)).tolist() == DEFAULTS
    assert tree.predict(form(table[:0])).tolist() == []
    assert tree.predict(form(table.assign(marital=table["marital"].shift())[:1])).tolist() == ["no"]


@pytest.mark.parametrize(
    "values",
    [
        pd.period_range("2020-01", periods=6, freq="M"),
        [dt.time(hour) for hour in range(8, 14)],
        pl.Series([dt.time(hour) for hour in range(8, 14)]),
        pl.Series(range(6), dtype=pl.Int128),
    ],
)
def test_other_ordered_types(values):
    table = (pl if isinstance(values, pl.Series) else pd).DataFrame({"x": values})
    assert Regressor().fit(table[:4], [1, 2, 3, 4]).predict(table).tolist() == [1, 2, 3, 4, 4, 4]


@pytest.mark.parametrize(
    "X",
    [
        pa.table({"x": pa.array(["a", "a", "b", None]).dictionary_encode()}).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
        pa.table({"x": pa.array(["a", "a", "b", None], pa.string_view())}),
        {"x": pd.Series([1, 1, 2, 3], dtype="category")},
    ],
)
def test_other_categorical_types(X):
    tree = Classifier().fit(X, Y)
    assert tree.tree_.categories(0)
    assert tree.predict(X).tolist() == Y


def test_extra_columns_never_get_in_the_way():
    tree, extra = Classifier().fit(LOANS, DEFAULTS), pd.Series(range(10))
    assert (
        tree.predict(pd.concat([LOANS, extra, extra.rename("id"), extra.rename("id")], axis=1)).tolist()
        == DEFAULTS
    )
    assert tree.predict({"home": "no", "marital": "single", "income": np.int64(85), "tags": [1, 2]}) == [
        "yes"
    ]


def test_a_row_of_weight_zero_does_not_make_a_column_text():
    assert Classifier().fit([[0], [1], [2], [3], ["?"]], [*Y, 1], [1, 1, 1, 1, 0]).tree_.threshold[0] == 1.5


def test_a_list_of_dicts_is_a_table():
    rows = LOANS.to_dict("records")
    tree = Classifier().fit(rows, DEFAULTS)
    assert_same_tree(tree, Classifier().fit(LOANS, DEFAULTS))
    assert tree.predict([row | {"tags": ["x", "y"]} for row in rows]).tolist() == DEFAULTS
    with pytest.raises(ValueError, match="lacks the column 'income'"):
        tree.predict([*rows, {"home": "no", "marital": "single"}])


@pytest.mark.parametrize(("y", "cause"), [([0, 1, np.inf], "infinity"), ([0.5, 1.5, 1e19], "continuous")])
def test_a_huge_label_does_not_excuse_the_others(y, cause):
    with pytest.raises(ValueError, match=cause):
        Classifier().fit(column(0, 1, 2), y)


@pytest.mark.parametrize(
    "form", ["{}-ABC-345", "{} MARS 1234", "Batch {} 2023", "c{}", "E{}.9", "Store {}", "{}-345", "SKU {}"]
)
def test_codes_that_resemble_dates_are_categories(form):
    X = {"code": [form.format(number) for number in range(40)]}
    assert Classifier(category_penalty=0).fit(X, Y * 10).score(X, Y * 10) == 1


@pytest.mark.parametrize(
    "values",
    [
        [Decimal(10**18 + step) for step in range(4)],
        [0.5, 2**60, 2**60 + 1, 2**60 + 2],
        pa.chunked_array([[Decimal(10**30 + step) for step in range(4)]], pa.decimal128(38, 0)),
    ],
)
def test_large_identifiers_of_any_type_are_refused_or_kept_apart(values):
    with pytest.raises(ValueError, match=r"'id'.*too little"):
        Classifier().fit({"id": values}, Y)
    assert Classifier(categorical_features=["id"]).fit({"id": values}, Y).score({"id": values}, Y) == 1


@pytest.mark.parametrize("categorical", ["from_dtype", ["x"]])
def test_long_decimals_are_not_merged(categorical):
    values = [1 + step * Decimal("1e-25") for step in range(4)]
    with pytest.raises(ValueError, match=r"'x'.*too little"):
        Classifier(categorical_features=categorical).fit({"x": values}, Y)


@pytest.mark.parametrize("y", [[1, 1, 2**63 + 1, 2**63 + 2], [1.0, 1.0, 2**60, 2**60 + 1]])
def test_large_labels_stay_apart(y):
    assert Classifier().fit(column(0, 1, 2, 3), y).predict(column(0, 1, 2, 3)).tolist() == y


def test_an_integer_beyond_float64_is_named():
    with pytest.raises(ValueError, match=r"'a'.*too large"):
        Classifier().fit({"a": [0, 1, 2, 3]}, Y).predict({"a": 10**400})


def test_far_dates_keep_their_order_beside_nanoseconds():
    near = [pd.Timestamp(f"2020-01-0{day}").as_unit("ns") for day in (1, 2)]
    tree = Classifier().fit({"end": [*near, dt.datetime(9999, 1, 1), dt.datetime(9999, 1, 2)]}, Y)
    assert tree.predict({"end": [dt.datetime(1700, 1, 1), dt.datetime(9000, 1, 1)]}).tolist() == [0, 1]


@pytest.mark.parametrize("form", ["%d-%b-%Y", "%d %B %Y", "%b %d, %Y"])
def test_dates_with_month_names_do_not_train_as_categories(form):
    with pytest.raises(ValueError, match="dates written as text"):
        Classifier().fit({"day": list(pd.date_range("2020-01-01", periods=40).strftime(form))}, Y * 10)


def test_a_mask_of_python_booleans_is_a_mask():
    mask = pd.Series([True, False], dtype=object)
    tree = Classifier(categorical_features=mask).fit(np.arange(8).reshape(4, 2), Y)
    assert tree.tree_.categories(0) == [[4, 6], [0, 2]]


@pytest.mark.parametrize("labels", [["0", "1"], [dt.date(2020, 1, 1), dt.date(2021, 1, 1)]])
def test_class_weight_takes_any_label(labels):
    tree = Classifier(class_weight={labels[1]: 3}).fit(column(0, 0), labels)
    assert tree.predict_proba(column(0)).tolist() == [[0.25, 0.75]]


def test_new_levels_give_one_warning_however_many_come():
    model = Classifier().fit({"job": list("aabb")}, Y).model_
    with pytest.warns(UserWarning, match="holds none") as caught:
        [model.predict({"job": f"new {index}"}) for index in range(5)]
    assert len({str(warning.message) for warning in caught}) == 1


@pytest.mark.parametrize("n_levels", [3, 64, 65, 6000])
@pytest.mark.parametrize("number", [np.float32, np.float64])
def test_a_batch_of_categories_goes_where_its_rows_go_alone(n_levels, number):
    rng = np.random.default_rng(n_levels)
    X = np.column_stack([rng.integers(0, n_levels, 9000), rng.integers(0, 5, 9000), rng.random(9000)])
    X = np.where(rng.random(X.shape) < 0.1, np.nan, X).astype(number)
    tree = Regressor(categorical_features=[0, 1]).fit(X[:8000], rng.random(8000)).tree_
    x = tree._schema.encode(X[8000:]).astype(number)
    assert tree._core.apply(x, 1).tolist() == [tree._core.apply(row[None], 1)[0] for row in x]


@pytest.mark.parametrize("form", [lambda table: table, pl.from_pandas, pa.Table.from_pandas])
def test_numeric_columns_of_mixed_types_stay_exact(form):
    steps = np.arange(4)
    table = pd.DataFrame({"a": np.zeros(4, np.float32), "b": np.zeros(4, np.int8)})
    for values in (2**24 + steps.astype(np.int32), 2**52 + steps):
        tree = Regressor().fit(form(table.assign(c=values)), steps)
        assert tree.predict(form(table.assign(c=values)[["c", "b", "a"]])).tolist() == [0, 1, 2, 3]
    with pytest.raises(ValueError, match=r"'c'.*too little"):
        Regressor().fit(form(table.assign(c=2**60 + steps)), steps)
    with pytest.raises(ValueError, match="'c' contains infinity"):
        Regressor().fit(form(table.assign(c=[0, 1, 2, np.inf])), steps)
