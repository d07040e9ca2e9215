"""The benchmark data sets, as float32."""

import gzip
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from tables import all_flights

Data = tuple[Any, Any]
FASHION = Path("/usr/share/datasets/fashion-mnist")
"""Where Debian's dataset-fashion-mnist puts its files."""


def _public(name: str, openml_id: int, folder: Path | None) -> Data:
    if folder is None:
        return datasets.fetch_openml(data_id=openml_id, return_X_y=True, as_frame=False)
    table = pd.read_csv(folder / f"{name}.csv.gz")
    return table.iloc[:, :-1], table.iloc[:, -1]


def flights_table() -> Data:
    """Flights from New York in 2013, and whether each arrived over 15 minutes late."""
    table = all_flights()
    names = "month day sched_dep_time sched_arr_time carrier flight origin dest distance hour minute"
    return table[names.split()], (table["arr_delay"] > 15).to_numpy()


def _flights() -> Data:
    table, late = flights_table()
    return table.assign(
        **{name: pd.factorize(table[name], sort=True)[0] for name in ("carrier", "origin", "dest")}
    ), late


def _fashion() -> Data:
    if not FASHION.exists():
        X, y = datasets.fetch_openml(data_id=40996, return_X_y=True, as_frame=False)
        return X[:60_000], y[:60_000]
    images, labels = (
        gzip.decompress((FASHION / f"train-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784), np.frombuffer(
        labels, np.uint8, offset=8
    )


def _classes(rows: int, features: int, informative: int, redundant: int, **more: Any) -> Data:
    return datasets.make_classification(
        rows, features, n_informative=informative, n_redundant=redundant, flip_y=0.03, random_state=0, **more
    )


def _changed(data: Data, change: Callable[[Any], Any]) -> Data:
    return change(data[0]), data[1]


HEADLINE: dict[str, Callable[[Path | None], Data]] = {
    "cancer": lambda _: datasets.load_breast_cancer(return_X_y=True),
    "letter": lambda folder: _public("letter", 6, folder),
    "shuttle": lambda folder: _public("shuttle", 40685, folder),
    "flights": lambda _: _flights(),
    "cls200k": lambda _: _classes(200_000, 30, 15, 5),
    "reg200k": lambda _: datasets.make_friedman1(200_000, 20, noise=1, random_state=0),
    "fashion": lambda _: _fashion(),
    "cls1m": lambda _: _classes(1_000_000, 20, 12, 4),
}
SHAPES: dict[str, Callable[[Path | None], Data]] = {
    "iris": lambda _: datasets.load_iris(return_X_y=True),
    "wide": lambda _: _classes(1_000, 5_000, 30, 10),
    "tall": lambda _: _classes(2_000_000, 3, 3, 0),
    "classes100": lambda _: _classes(50_000, 20, 15, 0, n_classes=100),
    "skewed": lambda _: _classes(100_000, 20, 10, 4, weights=[0.99]),
    "ties": lambda _: _changed(_classes(100_000, 20, 10, 4), lambda X: X.round(1)),
    "zeros": lambda _: _changed(_classes(50_000, 50, 20, 4), lambda X: np.where(X > 1.5, X, 0)),
    "cls10m": lambda _: _classes(10_000_000, 20, 12, 4),
}


@cache
def load(name: str, folder: Path | None = None) -> Data:
    X, y = (HEADLINE | SHAPES)[name](folder)
    return np.ascontiguousarray(X, np.float32), y if name.startswith("reg") else np.unique(
        y, return_inverse=True
    )[1]
