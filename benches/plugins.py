"""Criteria written in NumPy or compiled, beside scikit-learn's built-in and ours, on one thread."""

from functools import partial
from typing import Any

import sklearn.tree
from data import load
from harness import header, parser, race, row, times

import dtree_rs


def gini(stats: Any) -> Any:
    return 1 - (stats * stats).sum(axis=1) / stats.sum(axis=1) ** 2


def variance(stats: Any) -> Any:
    return stats[:, 2] / stats[:, 0] - (stats[:, 1] / stats[:, 0]) ** 2


def gini_of_one(stats: Any) -> float:
    total = squares = 0.0
    for weight in stats:
        total += weight
        squares += weight * weight
    return 1 - squares / (total * total)


class ConcaveGini(dtree_rs.Criterion):
    concave = True

    def impurity(self, stats: Any) -> Any:
        return gini(stats)


CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "cls200k": (
        "DecisionTreeClassifier",
        {
            "NumPy": gini,
            "NumPy, concave": ConcaveGini(),
            "compiled": dtree_rs.compiled(gini_of_one),
            "compiled, concave": dtree_rs.compiled(gini_of_one, concave=True),
        },
    ),
    "reg200k": ("DecisionTreeRegressor", {"NumPy": variance}),
}


def main() -> None:
    parser(__doc__).parse_args()
    header(
        "data",
        "depth",
        "criterion",
        "seconds",
        "vs scikit-learn's built-in",
        "time over our built-in",
        "leaves, ours / built-in",
    )
    for name, (kind, criteria) in CASES.items():
        for depth in (8, None):
            make = partial(getattr(dtree_rs, kind), max_depth=depth, n_jobs=1)
            peers = [getattr(sklearn.tree, kind)(max_depth=depth, random_state=0), make()]
            estimators = peers + [make(criterion=criterion) for criterion in criteria.values()]
            (theirs, _), (ours, built_in), *timed = race(
                *(partial(one.fit, *load(name)) for one in estimators), budget=2
            )
            for label, (seconds, tree) in zip(criteria, timed, strict=True):
                leaves = f"{tree.get_n_leaves()} / {built_in.get_n_leaves()}"
                row(
                    name,
                    depth or "any",
                    label,
                    seconds,
                    times(theirs / seconds),
                    times(seconds / ours),
                    leaves,
                )


if __name__ == "__main__":
    main()
