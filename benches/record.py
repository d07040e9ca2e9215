"""A record of the trees and timings of many fits, to compare two builds of the engine.

Run it under each build with `--save FILE`, and under the second also with `--against FILE`.
"""

import hashlib
import json
import pickle
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import tables
from data import load
from harness import parser, race
from scipy import sparse

import dtree_rs
from dtree_rs import criteria


class Case(NamedTuple):
    name: str
    estimator: Any
    X: Any
    y: Any
    weights: Any = None


def plugin(base: type, **members: Any) -> Any:
    return type("Plugin", (base,), {"impurity": lambda self, stats: base.impurity(self, stats)} | members)()


def cases(folder: Path | None) -> Iterator[Case]:
    C, R = (
        partial(make, random_state=0)
        for make in (dtree_rs.DecisionTreeClassifier, dtree_rs.DecisionTreeRegressor)
    )
    rng = np.random.default_rng(0)
    sets = {name: tuple(part[:rows] for part in load(name, folder)) for name, rows in ROWS.items()}
    for name, (X, y) in sets.items():
        make = R if name == "reg200k" else C
        yield Case(f"{name}, depth 8", make(max_depth=8), X, y)
        yield Case(name, make(), X, y)
    sets = {name: (X[:10_000], y[:10_000]) for name, (X, y) in sets.items()}
    (X, y), (reg_X, reg_y), (letter_X, letter_y) = sets["cls200k"], sets["reg200k"], sets["letter"]
    weights, holes = rng.random(10_000), np.where(rng.random(X.shape) < 0.1, np.nan, X)
    zeros = sparse.csr_array(np.where(X > 1.5, X, 0))
    options: dict[str, dict[str, Any]] = {
        "leaves of 5": {"min_samples_leaf": 5},
        "500 leaves": {"max_leaf_nodes": 500},
        "drawn features": {"max_features": "sqrt"},
        "random cuts": {"splitter": "random"},
        "bins": {"max_bins": 64},
        "ccp_cv": {"pruning": "ccp_cv", "max_depth": 6},
    }
    for name, params in options.items():
        yield Case(f"two classes, {name}", C(**params), X, y)
        yield Case(f"letter, {name}", C(**params), letter_X, letter_y)
        yield Case(f"regression, weights, {name}", R(**params), reg_X, reg_y, weights)
    for name in ("gini", "entropy", "gain_ratio"):
        yield Case(f"{name}, holes", C(criterion=name), holes, y)
        yield Case(f"{name}, weights", C(criterion=name), X, y, weights)
        yield Case(f"{name}, 7 classes, weights", C(criterion=name), X, letter_y % 7, weights)
        yield Case(f"{name}, 7 classes", C(criterion=name), X, letter_y % 7)
    for name in ("absolute_error", "poisson"):
        yield Case(name, R(criterion=name), reg_X, np.abs(reg_y))
    yield Case("sparse", C(), zeros, y)
    yield Case("sparse regression", R(max_depth=20), zeros, reg_y)
    yield Case("float64", C(), X * np.float64(1.1), y)
    yield Case("float64, random cuts", C(splitter="random"), X * np.float64(1.1), y)
    yield Case("two outputs", C(), X, np.column_stack([y, X[:, 0] > 0]))
    yield Case("three regression outputs", R(), reg_X, np.column_stack([reg_y, reg_X[:, :2]]))
    yield Case("monotonic", R(monotonic_cst=[1] * 5 + [0] * 15), reg_X, reg_y)
    yield Case("stopping rule", C(stopping="mdl"), X, y)
    yield Case("plugin", C(criterion=plugin(criteria.Gini)), X, y)
    yield Case("concave plugin", C(criterion=plugin(criteria.Gini, concave=True)), X, y)
    yield Case("plugin, letter", C(criterion=plugin(criteria.Gini), max_depth=8), letter_X, letter_y)
    yield Case("regression plugin", R(criterion=plugin(criteria.SquaredError)), reg_X, reg_y)
    yield Case("C4.5", dtree_rs.C45Classifier(), X, y)
    yield Case("C4.5, holes", dtree_rs.C45Classifier(), holes[:3000], y[:3000])
    yield Case("C4.5, letter", dtree_rs.C45Classifier(), letter_X, letter_y)
    yield Case("ID3, letter", dtree_rs.ID3Classifier(), letter_X, letter_y)
    for read in (tables.flights, tables.lending, tables.hotels):
        sets[f"{read.__name__} with text"] = table = read()
        make = C if table.y.dtype == bool else R
        yield Case(f"{read.__name__} with text", make(), *table)
        yield Case(f"{read.__name__} with text, leaves of 5", make(min_samples_leaf=5), *table)
    yield Case("C4.5, flights with text", dtree_rs.C45Classifier(), *sets["flights with text"])
    for name in ("cls200k", "reg200k", "letter", "flights with text", "hotels with text"):
        task = "Regressor" if sets[name][1].dtype.kind == "f" else "Classifier"
        for kind in ("RandomForest", "ExtraTrees", "GradientBoosting"):
            yield Case(
                f"{kind}, {name}", getattr(dtree_rs, kind + task)(n_estimators=4, random_state=0), *sets[name]
            )
    boost = partial(
        dtree_rs.GradientBoostingClassifier, n_estimators=10, max_depth=6, max_bins=255, random_state=0
    )
    yield Case("binned boosting", boost(), *load("cls200k"))
    yield Case("second order", boost(second_order=True, l2_regularization=1.0, subsample=0.8), X, y)
    yield Case("exponential loss", boost(loss="exponential"), X, y, weights)
    for loss in ("absolute_error", "huber", "quantile"):
        regressor = dtree_rs.GradientBoostingRegressor(loss=loss, n_estimators=10)
        yield Case(f"boosting, {loss}", regressor, reg_X, reg_y.round())


ROWS = {
    "cancer": None,
    "letter": None,
    "shuttle": None,
    "flights": None,
    "cls200k": 60_000,
    "reg200k": 50_000,
    "fashion": 4000,
}


def digest(estimator: Any, arrays: str) -> str:
    """A hash of some of the trees' arrays, and of their levels."""
    hashed = hashlib.sha256()
    for tree in estimator.model_.trees:
        for name in arrays.split():
            hashed.update(np.ascontiguousarray(getattr(tree, name)).tobytes())
        hashed.update(
            pickle.dumps(repr(list(map(tree.categories, np.flatnonzero(np.isnan(tree.threshold))[:200]))))
        )
    return hashed.hexdigest()[:12]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--save", type=Path)
    options.add_argument("--against", type=Path)
    options.add_argument("--only", default="", help="the cases whose name contains this")
    arguments = options.parse_args()
    before = json.loads(arguments.against.read_text()) if arguments.against else {}
    record, ratios = {}, []
    for case in (case for case in cases(arguments.data) if arguments.only in case.name):
        fit = partial(case.estimator.set_params(n_jobs=1).fit, case.X, case.y, case.weights)
        record[case.name] = now = {
            "seconds": race(fit, budget=0.15)[0][0],
            "tree": digest(case.estimator, "feature threshold missing_go_to_left n_node_samples value"),
            "figures": digest(
                case.estimator, "gain impurity weighted_n_node_samples value_below value_above"
            ),
        }
        if (old := before.get(case.name)) is not None:
            ratios.append(now["seconds"] / old["seconds"])
            changed = [f"another {part}" for part in ("tree", "figures") if now[part] != old[part]]
            print(f"{case.name:44} {1000 * now['seconds']:7.1f} ms {ratios[-1]:5.2f}", *changed, flush=True)
    if ratios:
        print(
            f"time over the other build's: {geometric_mean(ratios):.3f} on average, {max(ratios):.2f} at most"
        )
    if arguments.save:
        arguments.save.write_text(json.dumps(record, indent=1))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
