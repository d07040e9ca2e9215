"""Worked examples, and inputs that trip tree libraries."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import DEFAULTS, LOANS, column
from reference import assert_same_tree, problem
from sklearn.datasets import load_breast_cancer, load_iris

from dtree_rs import DecisionTreeClassifier as Classifier
from dtree_rs import DecisionTreeRegressor as Regressor
from dtree_rs import export_text, split_table

Y = np.array([0, 0, 1, 1])
STEPS = np.arange(4)[:, None]


@pytest.mark.parametrize(
    ("children", "entropy", "information_gain", "gain_ratio", "gini", "gini_gain"),
    [
        ([(4, 1), (2, 3)], 0.9710, 0.1245, 0.1245, 0.4800, 0.0800),
        ([(3, 5), (2, 5)], 0.9183, 0.0065, 0.0065, 0.4444, 0.0040),
        ([(0, 6), (1, 4), (4, 0)], 0.9183, 0.6777, 0.4328, 0.4444, 0.3378),
        ([(9, 3), (1, 7)], 1.0000, 0.2958, 0.3047, 0.5000, 0.1875),
    ],
)
def test_worked_gains(children, entropy, information_gain, gain_ratio, gini, gini_gain):
    X = [["abc"[branch]] for branch, counts in enumerate(children) for _ in range(sum(counts))]
    y = [label for counts in children for label, count in enumerate(counts) for _ in range(count)]
    (by_entropy,), (by_gini,) = (
        split_table(X, y, criterion, multiway=True) for criterion in ("entropy", "gini")
    )
    roots = [Classifier(criterion=criterion).fit(X, y).tree_.impurity[0] for criterion in ("entropy", "gini")]
    got = [*roots, by_entropy["gain"], by_entropy["gain_ratio"], by_gini["gain"]]
    assert got == pytest.approx([entropy, gini, information_gain, gain_ratio, gini_gain], abs=5e-5)


def test_loans():
    table = split_table(LOANS, DEFAULTS)
    assert [row["gain"] for row in table] == pytest.approx([0.077, 0.12, 0.12], abs=2e-4)
    assert table[1]["categories"] == [["married"], ["divorced", "single"]]
    assert table[2]["threshold"] == 97.5
    tree = Classifier().fit(LOANS, DEFAULTS).tree_
    assert tree.impurity[0] == pytest.approx(0.42)
    assert tree.feature.tolist() == [1, -2, 0, -2, 2, -2, -2]
    assert tree.threshold[4] == 77.5
    assert tree.n_node_samples[tree.feature < 0].tolist() == [4, 2, 1, 3]


def test_every_midpoint_of_income():
    table = split_table(LOANS[["income"]], DEFAULTS, every_cut=True)
    assert [row["threshold"] for row in table] == [65, 72.5, 80, 87.5, 92.5, 97.5, 110, 122.5, 172.5]
    after = [0.400, 0.375, 0.343, 0.417, 0.400, 0.300, 0.343, 0.375, 0.400]
    assert [0.42 - row["gain"] for row in table] == pytest.approx(after, abs=5e-4)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
def test_split_table_of_a_constant_target(criterion):
    assert [row["gain"] for row in split_table(STEPS, [1, 1, 1, 1], criterion, every_cut=True)] == [0, 0, 0]


def test_iris():
    X, y = load_iris(return_X_y=True)
    tree = Classifier(max_depth=2).fit(X[:, 2:], y).tree_
    assert tree.feature.tolist() == [0, -2, 1, -2, -2]
    assert tree.threshold[[0, 2]].tolist() == [2.45, 1.75]


def test_breast_cancer():
    tree = Classifier(max_depth=3, min_samples_leaf=50).fit(*load_breast_cancer(return_X_y=True)).tree_
    assert tree.feature.tolist() == [20, 27, 1, -2, -2, -2, 7, -2, -2]
    assert tree.threshold[0] == pytest.approx(16.795)
    assert tree.n_node_samples[[1, 6]].tolist() == [379, 190]
    assert tree.children_right.tolist() == [6, 5, 4, -1, -1, -1, 8, -1, -1]


@pytest.mark.parametrize(
    "X",
    [
        1.8e9 + 10.0 * STEPS,
        1_800_000_000 + 10 * STEPS,
        (1_800_000_000 + 10 * STEPS).astype("M8[s]"),
        1e-9 * STEPS,
        5e-324 * STEPS,
        column(1.0, 1.0, np.nextafter(1, 2), np.nextafter(1, 2)),
        column(1.6e308, 1.7e308, 1.79e308, 1.797e308),
        column(-1.7e308, -1.7e308, 1.7e308, 1.7e308),
        column(7, 7, np.nan, np.nan),
        column(-0.0, 0.0, 1, 1),
        pd.DataFrame({"a": pd.array([1, 1, None, None], "Int64")}),
    ],
)
def test_values_that_differ_are_told_apart(X):
    tree = Classifier().fit(X, Y)
    assert tree.get_n_leaves() == 2
    assert tree.predict(X).tolist() == Y.tolist()
    assert tree.decision_path(X).indices[1::2].tolist() == tree.apply(X).tolist()


def test_the_threshold_itself_goes_left():
    tree = Classifier().fit(column(0.1, 0.2), [0, 1])
    assert tree.predict([[tree.tree_.threshold[0]]]) == [0]


@pytest.mark.parametrize(("offset", "unit"), [(1e8, 1), (0, 1e-8), (0, 1e-200), (0, 1e150)])
def test_offset_and_unit_of_the_target(offset, unit):
    tree = Regressor().fit(STEPS, offset + unit * Y)
    assert tree.get_n_leaves() == 2
    assert tree.tree_.impurity[0] == 0.25 * unit**2
    assert tree.predict(STEPS).tolist() == (offset + unit * Y).tolist()


def test_an_outlier_does_not_blur_small_differences():
    X = np.arange(201)[:, None]
    tree = Regressor().fit(X, np.r_[1e-6 * (X[:200, 0] >= 77), 1e12])
    assert tree.tree_.threshold[tree.tree_.feature >= 0].tolist() == [199.5, 76.5]


def test_a_constant_target_is_one_leaf():
    tree = Regressor().fit(np.arange(100)[:, None], np.full(100, 19.99))
    assert (tree.get_n_leaves(), tree.feature_importances_[0], tree.predict([[3]])[0]) == (1, 0, 19.99)


def test_pruning_paths():
    X, y = np.repeat([0, 1, 2], 5)[:, None], [0, 0, 1, 1, 1] * 3
    assert Classifier().cost_complexity_pruning_path(X, y).ccp_alphas.tolist() == [0]
    assert Regressor().cost_complexity_pruning_path(STEPS, [0, 1, 10, 11]).ccp_alphas.tolist() == [
        0,
        0.125,
        25,
    ]


def test_rows_of_weight_zero_do_not_exist():
    assert Classifier().fit(column(0, 1, 10), [0, 1, 1], [1, 0, 1]).tree_.threshold[0] == 5


def test_xor():
    assert Classifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).get_n_leaves() == 4


def test_a_chain():
    X, y = np.arange(3000)[:, None], np.arange(3000) % 2
    tree = pickle.loads(pickle.dumps(Classifier(ccp_alpha=1e-9).fit(X, y)))
    assert tree.get_depth() == 2999
    assert tree.predict(X).tolist() == y.tolist()
    assert export_text(tree, max_depth=None).count("class") == 3000


def test_printed_thresholds_separate_the_values():
    text = export_text(Classifier().fit(column(0.001, 0.002, 0.003), [0, 1, 2]))
    assert [line.split()[-1] for line in text.splitlines() if "<=" in line] == ["0.0015", "0.0025"]


def test_text_says_where_missing_values_go():
    texts = [export_text(Classifier().fit(column(1, 2, np.nan), y)) for y in ([0, 1, 0], [0, 1, 1])]
    assert "<= 1.5 or missing" in texts[0]
    assert "> 1.5 or missing" in texts[1]


def misaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "layout",
    [
        lambda X: X.astype(X.dtype.newbyteorder()),
        lambda X: np.repeat(X, 2, axis=-1)[..., ::2],
        lambda X: X[::-1].copy()[::-1],
        lambda X: np.frombuffer(X.tobytes(), X.dtype).reshape(X.shape),
        lambda X: np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
        misaligned,
        np.asfortranarray,
        np.ndarray.tolist,
    ],
)
def test_layouts_are_as_a_clean_array(layout, dtype):
    X, y, w = problem(2, "squared_error", n_rows=300, missing=True)
    X = X.astype(dtype)
    clean, tree = Regressor().fit(X, y, w), Regressor().fit(layout(X), layout(y), layout(w))
    assert_same_tree(tree, clean, exact=True)
    np.testing.assert_array_equal(tree.predict(layout(X)), clean.predict(X))


def test_memory_mapped_input(tmp_path):
    X, y, _ = problem(0, "gini", missing=True)
    np.save(tmp_path / "x.npy", X)
    assert_same_tree(Classifier().fit(np.load(tmp_path / "x.npy", mmap_mode="r"), y), Classifier().fit(X, y))
