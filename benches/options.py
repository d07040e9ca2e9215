"""Each option beside scikit-learn with the same option, on one thread."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import sklearn.tree
from data import load
from harness import header, parser, peak_bytes, race, row, times
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import dtree_rs

ROWS = 50_000


def sparse_problem(n_rows: int, n_features: int, per_row: int) -> tuple[Any, Any]:
    """Word-like columns: a few are common and most are rare."""
    rng = np.random.default_rng(0)
    columns = (n_features ** rng.random(n_rows * per_row)).astype(np.int32) - 1
    rows = np.arange(n_rows, dtype=np.int32).repeat(per_row)
    X = sparse.csr_matrix((rng.random(len(rows), np.float32), (rows, columns)), (n_rows, n_features))
    return X, X @ rng.normal(size=n_features) + rng.normal(size=n_rows) / 3 > 0


def cases() -> dict[str, tuple[dict[str, Any], tuple[Any, ...]]]:
    rng = np.random.default_rng(0)
    (X, y), (Z, z) = ([part[:ROWS] for part in load(name)] for name in ("cls200k", "reg200k"))
    weights, many = rng.random(ROWS), load("classes100")
    return {
        "entropy": ({"criterion": "entropy"}, (X, y)),
        "entropy, weights, 10 classes": ({"criterion": "entropy"}, (many[0], many[1] % 10, weights)),
        "weights": ({}, (X, y, weights)),
        "class_weight": ({"class_weight": "balanced"}, (X, y)),
        "missing values": ({}, (np.where(rng.random(X.shape) < 0.1, np.nan, X), y)),
        "float64": ({}, (X + rng.normal(size=X.shape) * 1e-9, y)),
        "two outputs": ({}, (X, np.column_stack([y, X[:, 0] + X[:, 1] > 0]))),
        "max_leaf_nodes=500": ({"max_leaf_nodes": 500}, (X, y)),
        "max_features=sqrt": ({"max_features": "sqrt"}, (X, y)),
        "random splitter": ({"splitter": "random"}, (X, y)),
        "random splitter, float64": ({"splitter": "random"}, (X + weights[:, None] * 1e-9, y)),
        "ccp_alpha": ({"ccp_alpha": 1e-4}, (X, y)),
        "sparse": ({}, sparse_problem(20_000, 20_000, 30)),
        "regression, weights": ({}, (Z, z, weights)),
        "regression, three outputs": ({}, (Z, np.column_stack([z, Z[:, 5] * z, Z[:, 6] - z]))),
        "regression, random splitter": ({"splitter": "random"}, (Z, z)),
        "regression, absolute_error": ({"criterion": "absolute_error"}, (Z, z)),
        "regression, poisson": ({"criterion": "poisson"}, (Z, np.abs(z))),
        "regression, monotonic_cst": ({"monotonic_cst": [0, 0, 0, 1, 1] + [0] * 15}, (Z, z)),
    }


def compare(label: str, ours: Any, theirs: Any, data: tuple[Any, ...]) -> None:
    (seconds, _), (peer_seconds, _) = race(partial(ours.fit, *data), partial(theirs.fit, *data))
    leaves = f"{ours.get_n_leaves()} / {(theirs[-1] if hasattr(theirs, 'steps') else theirs).get_n_leaves()}"
    row(
        label,
        seconds,
        times(peer_seconds / seconds),
        leaves,
        f"{ours.score(*data):.4f} / {theirs.score(*data):.4f}",
    )


def text_table() -> None:
    rng, n_rows = np.random.default_rng(0), 1_000_000
    table, signal = (
        pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef")),
        rng.normal(size=n_rows),
    )
    for n_levels in (3, 20, 200, 2000):
        codes = rng.integers(0, n_levels, n_rows)
        table[f"text{n_levels}"] = np.array([f"level {code}" for code in range(n_levels)])[codes]
        signal += rng.normal(size=n_levels)[codes]
    encoder = make_column_transformer((OrdinalEncoder(), list(table.columns[6:])), remainder="passthrough")
    theirs = make_pipeline(encoder, sklearn.tree.DecisionTreeClassifier(random_state=0))
    compare(
        "a million rows with text",
        dtree_rs.DecisionTreeClassifier(n_jobs=1),
        theirs,
        (table, signal + table["a"] * table["b"] > 0),
    )


def sparse_growth() -> None:
    header("sparse shape, depth 12", "non-zeros", "seconds", "peak MB")
    for shape in ((50_000, 10_000, 20), (200_000, 10_000, 20), (50_000, 1_000_000, 20)):
        X, y = sparse_problem(*shape)
        fit = partial(dtree_rs.DecisionTreeClassifier(max_depth=12, n_jobs=1).fit, X, y)
        row(f"{shape[0]} x {shape[1]}", X.nnz, race(fit)[0][0], peak_bytes(fit) // 10**6)


def main() -> None:
    parser(__doc__).parse_args()
    header("option", "seconds", "vs scikit-learn", "leaves", "training score")
    for label, (params, data) in cases().items():
        kind = "DecisionTreeRegressor" if label.startswith("regression") else "DecisionTreeClassifier"
        ours, theirs = (
            getattr(dtree_rs, kind)(n_jobs=1, random_state=0, **params),
            getattr(sklearn.tree, kind)(random_state=0, **params),
        )
        compare(label, ours, theirs, data)
    text_table()
    sparse_growth()


if __name__ == "__main__":
    main()
