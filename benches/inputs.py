"""Fits and predictions beside scikit-learn, on data in the forms that users hold it in."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sklearn.tree
from data import flights_table, load
from harness import header, parser, race, row, times
from options import sparse_problem
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import dtree_rs


def forms() -> dict[str, tuple[Any, Any]]:
    X, y = (part[:30_000] for part in load("cls200k"))
    table = pd.DataFrame(X.astype(float)).add_prefix("x")
    mixed = table.assign(x0=table.x0.astype(int), x1=table.x1 > 0)
    return {
        "float64": (X.astype(float), y),
        "column-major": (np.asfortranarray(X), y),
        "pandas": (table, y),
        "pandas with integers and booleans": (mixed, y),
        "pandas, 200 rows": (table[:200], y[:200]),
        "pandas with nullable types": (mixed.convert_dtypes(), y),
        "polars": (pl.from_pandas(table), y),
        "polars with integers and booleans": (pl.from_pandas(mixed), y),
        "flights with text": tuple(part[:100_000] for part in flights_table()),
        "sparse, half full": (scipy.sparse.csr_array(np.maximum(X, 0)), y),
        "sparse, 5,000 rows": sparse_problem(5_000, 20_000, 30),
    }


def main() -> None:
    parser(__doc__).parse_args()
    header("input", "fit", "predict", "predict one row")
    for label, (X, y) in forms().items():
        models = [dtree_rs.DecisionTreeClassifier(n_jobs=1), sklearn.tree.DecisionTreeClassifier()]
        if "text" in label:
            text = (OrdinalEncoder(), ["carrier", "origin", "dest"])
            models[1] = make_pipeline(make_column_transformer(text, remainder="passthrough"), models[1])
        ratios = []
        for method, arguments in (("fit", (X, y)), ("predict", (X,)), ("predict", (X[:1],))):
            ours, theirs = race(
                *(partial(getattr(model, method), *arguments) for model in models), budget=0.5
            )
            ratios.append(times(theirs[0] / ours[0]))
        row(label, *ratios)


if __name__ == "__main__":
    main()
