"""Exact trees beside scikit-learn and YDF, on one thread: eight data sets at depth 8 and unlimited."""

from statistics import geometric_mean
from typing import Any

import numpy as np
import sklearn.tree
import ydf
from data import HEADLINE, SHAPES, load
from harness import header, parser, peak_bytes, race, row, times

import dtree_rs


def fit_ydf(columns: dict[str, Any], regression: bool, depth: int | None, sorting: str) -> Any:
    return ydf.CartLearner(
        label="y",
        task=ydf.Task.REGRESSION if regression else ydf.Task.CLASSIFICATION,
        max_depth=-1 if depth is None else depth + 1,  # YDF counts the root as depth 1.
        min_examples=1,
        validation_ratio=0.0,
        sorting_strategy=sorting,
        num_threads=1,
    ).train(columns, verbose=0)


def compare(name: str, X: Any, y: Any, depth: int | None) -> tuple[float, float]:
    regression = name.startswith("reg")
    kind = "DecisionTreeRegressor" if regression else "DecisionTreeClassifier"
    columns = {f"x{index}": np.ascontiguousarray(column) for index, column in enumerate(X.T)} | {"y": y}

    def fit_ours() -> Any:
        return getattr(dtree_rs, kind)(max_depth=depth, n_jobs=1).fit(X, y)

    def loss(predicted: Any) -> float:
        return float(np.mean((predicted - y) ** 2 if regression else predicted != y))

    (ours, tree), (theirs, peer), *by_sorting = race(
        fit_ours,
        lambda: getattr(sklearn.tree, kind)(max_depth=depth, random_state=0).fit(X, y),
        lambda: fit_ydf(columns, regression, depth, "PRESORT"),
        lambda: fit_ydf(columns, regression, depth, "IN_NODE"),
        budget=max(1, X.size / 1e7),
    )
    fastest, model = min(by_sorting, key=lambda timed: timed[0])
    # Its fast engine refuses the largest trees.
    answers = (model.predict if regression else model.predict_class)(columns, use_slow_engine=True).astype(
        float
    )
    leaves = [tree.get_n_leaves(), peer.get_n_leaves(), (model.num_nodes() + 1) // 2]
    losses = [loss(tree.predict(X)), loss(peer.predict(X)), loss(answers)]
    beyond_tree = peak_bytes(fit_ours) - sum(buffer.nbytes for buffer in tree.tree_._core.buffers())
    memory = f"{beyond_tree / 1e6:.0f} MB" + (f", {times(beyond_tree / X.nbytes)}" if X.nbytes > 1e7 else "")
    sizes = " / ".join(map(str, leaves)), " / ".join(f"{one:.4f}" for one in losses)
    row(name, depth or "any", ours, times(theirs / ours), times(fastest / ours), *sizes, memory)
    return theirs / ours, fastest / ours


def main() -> None:
    options = parser(__doc__)
    options.add_argument("names", nargs="*", default=list(HEADLINE), help=f"also: {', '.join(SHAPES)}")
    arguments = options.parse_args()
    header(
        "data",
        "depth",
        "seconds",
        "vs scikit-learn",
        "vs YDF",
        "leaves",
        "training loss",
        "peak memory, of input",
    )
    ratios = [
        compare(name, *load(name, arguments.data), depth) for name in arguments.names for depth in (8, None)
    ]
    for label, summary in (("geometric mean", geometric_mean), ("worst", min)):
        row(label, "", "", *(times(summary(column)) for column in zip(*ratios, strict=True)), "", "", "")


if __name__ == "__main__":
    main()
