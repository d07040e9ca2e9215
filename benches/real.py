"""Real float64 tables beside the peers, on one thread. A score is accuracy, or R² for regression.

Single trees learn every row. Ensembles learn four fifths, and are scored on the rest; their prediction is
timed on every row.
"""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import sklearn.ensemble
import sklearn.tree
import tables as text_tables
from harness import header, parser, race, row, times
from real_tables import RDATASETS, Table, load_table, sparse_table
from sklearn.metrics import accuracy_score, r2_score
from threadpoolctl import threadpool_limits

import dtree_rs

SEEDED = {"n_jobs": 1, "random_state": 0}
COLUMNS = ("work", "data", "seconds", "peer", "speed-up", "held-out score, ours / peer's")


def make(module: Any, kind: str, table: Table, **parameters: Any) -> Any:
    """The module's classifier or regressor of this kind, whichever suits the table."""
    task = "Regressor" if table.regression else "Classifier"
    return getattr(module, kind + task)(**parameters)


def tree_pair(table: Table, **only_ours: Any) -> tuple[Any, Any]:
    """Our tree and scikit-learn's, not yet fitted."""
    ours = make(dtree_rs, "DecisionTree", table, **SEEDED, **only_ours)
    peer = make(sklearn.tree, "DecisionTree", table, random_state=0)
    return ours, peer


def forest_pair(kind: str, table: Table, n_trees: int = 20, **only_ours: Any) -> tuple[Any, Any]:
    """Our forest and scikit-learn's, not yet fitted."""
    ours = make(dtree_rs, kind, table, n_estimators=n_trees, **SEEDED, **only_ours)
    peer = make(sklearn.ensemble, kind, table, n_estimators=n_trees, **SEEDED)
    return ours, peer


def scores(table: Table, *predictions: Any) -> str:
    metric = r2_score if table.regression else accuracy_score
    return " / ".join(f"{metric(table.y, predicted):.4f}" for predicted in predictions)


def model_scores(table: Table, *models: Any) -> str:
    return scores(table, *(model.predict(table.X) for model in models))


def compare(
    work: str,
    name: str,
    table: Table,
    ours: Any,
    peers: dict[str, Any],
    budget: float,
    *,
    predict: bool = False,
    only_fastest: bool = False,
) -> None:
    """Fit the models, or predict with fitted ones, and print a row for each peer."""
    train, held_out = table.split()
    models = [ours, *peers.values()]
    if predict:
        jobs = [partial(model.predict, table.X) for model in models]
    else:
        jobs = [partial(model.fit, train.X, train.y) for model in models]
    seconds, *others = (best for best, _ in race(*jobs, budget=budget))
    for label, theirs in zip(peers, others, strict=True):
        if only_fastest and theirs > min(others):
            continue
        row(work, name, seconds, label, times(theirs / seconds), model_scores(held_out, ours, peers[label]))


def full_tree(name: str, table: Table, budget: float) -> tuple[float, float]:
    """Print one table's row, and return the speed-ups over scikit-learn and YDF."""
    from trees import fit_ydf

    X, y, regression = table
    columns = {f"x{index}": np.ascontiguousarray(column) for index, column in enumerate(X.T)}
    columns["y"] = y
    tree, peer = tree_pair(table)
    (ours, _), (theirs, _), *by_sorting = race(
        partial(tree.fit, X, y),
        partial(peer.fit, X, y),
        partial(fit_ydf, columns, regression, None, "PRESORT"),
        partial(fit_ydf, columns, regression, None, "IN_NODE"),
        budget=budget,
    )
    fastest, model = min(by_sorting, key=lambda timed: timed[0])
    predict = model.predict if regression else model.predict_class
    # YDF's fast engine refuses the largest trees.
    answers = predict(columns, use_slow_engine=True).astype(float)
    training = scores(table, tree.predict(X), peer.predict(X), answers)
    leaves = f"{tree.get_n_leaves()} / {peer.get_n_leaves()} / {(model.num_nodes() + 1) // 2}"
    shape = f"{X.shape[0]:,} x {X.shape[1]}"
    row(name, shape, ours, times(theirs / ours), times(fastest / ours), leaves, training)
    return theirs / ours, fastest / ours


def trees(folder: Path | None, budget: float) -> None:
    header("full tree", "shape", "seconds", "vs scikit-learn", "vs YDF", "leaves", "training score")
    names = ("magic", "bean", "eeg", "delay", *RDATASETS)
    ratios = [full_tree(name, load_table(name, folder), budget) for name in names]
    for label, summary in (("geometric mean", geometric_mean), ("worst", min)):
        cells = [times(summary(column)) for column in zip(*ratios, strict=True)]
        row(label, "", "", *cells, "", "")


def forests(folder: Path | None, budget: float) -> None:
    import sklearnex.ensemble

    header(*COLUMNS)
    for name in ("letter", "delay", "bean", "magic"):
        table = load_table(name, folder)
        ours, peer = forest_pair("RandomForest", table)
        binned = make(sklearnex.ensemble, "RandomForest", table, n_estimators=20, **SEEDED)
        exact = {"scikit-learn": peer}
        compare("random forest of 20", name, table, ours, exact | {"scikit-learn-intelex": binned}, budget)
        compare("forest prediction", name, table, ours, exact, budget, predict=True)
    for name in ("delay", "bean", "magic"):
        table = load_table(name, folder)
        ours, peer = forest_pair("ExtraTrees", table)
        compare("20 extra trees", name, table, ours, {"scikit-learn": peer}, budget)


def sparse(_: Path | None, budget: float) -> None:
    header(*COLUMNS)
    table = sparse_table()
    ours, peer = forest_pair("RandomForest", table, n_trees=5)
    peers = {"scikit-learn": peer}
    compare("random forest of 5", "sparse", table, ours, peers, budget)
    compare("forest prediction", "sparse", table, ours, peers, budget, predict=True)


def boosting(folder: Path | None, budget: float) -> None:
    import daal4py
    import daal4py.mb
    import lightgbm
    import xgboost

    daal4py.daalinit(1)
    header(*COLUMNS)
    shared = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.1, **SEEDED}
    for name in ("magic", "delay", "eeg"):
        table = load_table(name, folder)
        ours = make(dtree_rs, "GradientBoosting", table, max_bins=255, **shared)
        peers = {
            "XGBoost": make(xgboost, "XGB", table, **shared),
            "LightGBM": make(lightgbm, "LGBM", table, num_leaves=64, verbose=-1, **shared),
        }
        compare("boosting, 100 trees, 255 bins", name, table, ours, peers, budget, only_fastest=True)
        converted = {"oneDAL": daal4py.mb.convert_model(peers["XGBoost"])}
        for dtype in ("float32", "float64"):
            typed = table._replace(X=table.X.astype(dtype))
            compare(f"boosting prediction, {dtype}", name, typed, ours, converted, budget, predict=True)


def text(_: Path | None, budget: float) -> None:
    import lightgbm

    works = (
        "full tree",
        "depth 6",
        "forest of 10",
        "its prediction",
        "10 extra trees",
        "boosting",
        "its prediction",
    )
    header("table with text", "shape", *works)
    for read in (*text_tables.HEADLINE, text_tables.hotels, text_tables.wages):
        X, y = read()
        table = Table(X, y, y.dtype != bool)
        codes = X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})
        boosters = (
            make(
                dtree_rs, "GradientBoosting", table, max_depth=6, max_bins=255, min_samples_leaf=20, **SEEDED
            ),
            make(lightgbm, "LGBM", table, max_depth=6, num_leaves=64, verbose=-1, **SEEDED),
        )
        shallow = [model.set_params(max_depth=6) for model in tree_pair(table)]
        ratios = []
        for (ours, peer), peer_X, predicts in (
            (tree_pair(table), codes, False),
            (shallow, codes, False),
            (forest_pair("RandomForest", table, 10), codes, True),
            (forest_pair("ExtraTrees", table, 10), codes, False),
            (boosters, X, True),
        ):
            timed = [race(partial(ours.fit, X, y), partial(peer.fit, peer_X, y), budget=budget)]
            if predicts:
                timed.append(race(partial(ours.predict, X), partial(peer.predict, peer_X), budget=budget))
            ratios += [times(theirs / own) for (own, _), (theirs, _) in timed]
        row(read.__name__, f"{X.shape[0]:,} x {X.shape[1]}", *ratios)


def round_trip(model: Any) -> Any:
    return pickle.loads(pickle.dumps(model))


def pickling(name: str, table: Table, budget: float) -> None:
    train, held_out = table.split()
    models = [model.fit(train.X, train.y) for model in forest_pair("RandomForest", table)]
    (ours, loaded), (theirs, peer) = race(*(partial(round_trip, model) for model in models), budget=budget)
    our_bytes, their_bytes = (len(pickle.dumps(model)) for model in models)
    size = f"{our_bytes / 1e6:.1f} MB, {our_bytes / their_bytes:.2f}x"
    row(name, ours, times(theirs / ours), size, model_scores(held_out, loaded, peer))


def text_export(name: str, table: Table, budget: float) -> None:
    tree, peer = (model.fit(table.X, table.y) for model in tree_pair(table))
    (ours, our_text), (theirs, their_text) = race(
        partial(dtree_rs.export_text, tree, max_depth=None),
        partial(sklearn.tree.export_text, peer, max_depth=peer.get_depth()),
        budget=budget,
    )
    lines = f"{len(our_text.splitlines())} / {len(their_text.splitlines())}"
    row(name, ours, times(theirs / ours), lines, model_scores(table, tree, peer))


def one_row(label: str, table: Table, budget: float) -> None:
    models = [model.fit(table.X, table.y) for model in tree_pair(table)]
    first = table.X.head(1)
    (ours, _), (theirs, _) = race(*(partial(model.predict, first) for model in models), budget=budget)
    row(label, ours, times(theirs / ours), model_scores(table, *models))


def shipping(folder: Path | None, budget: float) -> None:
    import polars as pl

    tables = {name: load_table(name, folder) for name in ("magic", "delay")}
    header("pickle and load a forest of 20", "seconds", "vs scikit-learn", "size, of its", "held-out score")
    for name, table in tables.items():
        pickling(name, table, budget)
    header("export_text of a full tree", "seconds", "vs scikit-learn", "lines", "training score")
    for name, table in tables.items():
        text_export(name, table, budget)
    header("a tree predicts one row of magic", "seconds", "vs scikit-learn", "training score")
    magic = tables["magic"]
    columns = {f"x{index}": column for index, column in enumerate(magic.X.T)}
    for label, library in (("pandas", pd), ("polars", pl)):
        one_row(label, magic._replace(X=library.DataFrame(columns)), budget)


def plugins(folder: Path | None, budget: float) -> None:
    from plugins import gini

    tables = {name: load_table(name, folder) for name in ("magic", "bean")}
    header("full tree, NumPy Gini", "seconds", "vs scikit-learn's built-in", "training score")
    for name, table in tables.items():
        models = tree_pair(table, criterion=gini)
        jobs = [partial(model.fit, table.X, table.y) for model in models]
        (ours, _), (theirs, _) = race(*jobs, budget=budget)
        row(name, ours, times(theirs / ours), model_scores(table, *models))
    header(*COLUMNS)
    for name, table in tables.items():
        forest, peer = forest_pair("RandomForest", table, criterion=gini)
        compare("forest of 20, NumPy Gini", name, table, forest, {"scikit-learn's built-in": peer}, budget)


SECTIONS: dict[str, Callable[[Path | None, float], None]] = {
    section.__name__: section for section in (trees, forests, sparse, boosting, text, shipping, plugins)
}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("sections", nargs="*", default=list(SECTIONS), help=f"of: {', '.join(SECTIONS)}")
    options.add_argument("--budget", type=float, default=1.0, help="seconds for each job")
    arguments = options.parse_args()
    for name in arguments.sections:
        if name not in SECTIONS:
            options.error(f"no section {name!r}; choose from {', '.join(SECTIONS)}")
    if arguments.budget <= 0:
        options.error("--budget must be positive")
    with threadpool_limits(1):
        for name in arguments.sections:
            SECTIONS[name](arguments.data, arguments.budget)


if __name__ == "__main__":
    main()
