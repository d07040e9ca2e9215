"""Lookahead beside greedy growth, scikit-learn and ConTree's proven optimum, on one thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pycontree
import sklearn.tree
import tables
from harness import header, parser, race, row, times
from real_tables import OPENML, load_table
from sklearn.datasets import make_classification
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

import dtree_rs

CONTREE_SECONDS = 20
DEPTHS = range(2, 7)


def tree(y: Any, **parameters: Any) -> Any:
    kind = dtree_rs.DecisionTreeRegressor if y.dtype.kind == "f" else dtree_rs.DecisionTreeClassifier
    return kind(**{"n_jobs": 1} | parameters)


def training(folder: Path | None) -> None:
    ours = ("greedy", "lookahead=8", "lookahead=32")
    header("depth 3", *ours, "ConTree", "8: speed-up over scikit-learn", "32: seconds", "ConTree: seconds")
    accuracies = []
    for name in sorted(OPENML):
        X, y, _ = load_table(name, folder)
        models = [tree(y, max_depth=3, lookahead=k) for k in (0, 8, 32)]
        models.append(pycontree.ConTree(max_depth=3, time_limit=CONTREE_SECONDS))
        peer = sklearn.tree.DecisionTreeClassifier(max_depth=3)
        timed = race(*(partial(model.fit, X, y) for model in [*models, peer]), budget=0.2)
        _, eight, thirty_two, optimal, greedy_peer = (seconds for seconds, _ in timed)
        accuracies.append([np.mean(model.predict(X) == y) for model in models])
        limited = optimal if optimal < CONTREE_SECONDS else f"stopped at {CONTREE_SECONDS}"
        row(name, *(f"{one:.3f}" for one in accuracies[-1]), times(greedy_peer / eight), thirty_two, limited)
    row("**mean**", *(f"{one:.3f}" for one in np.mean(accuracies, axis=0)), "", "", "")


def cross_validated(X: Any, y: Any, by_accuracy: bool, **parameters: Any) -> float:
    scores = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(y):
        rows = getattr(X, "iloc", X)
        model = tree(y, **parameters).fit(rows[train], y[train])
        if by_accuracy or y.dtype != bool:
            scores.append(model.score(rows[test], y[test]))
        else:
            scores.append(r2_score(y[test], model.predict_proba(rows[test])[:, 1]))
    return float(np.mean(scores))


def scores_by_depth(X: Any, y: Any, by_accuracy: bool, **parameters: Any) -> Any:
    score = partial(cross_validated, X, y, by_accuracy, **parameters)
    return np.array([[score(max_depth=depth, lookahead=k) for k in (0, 8)] for depth in DEPTHS])


def held_out(folder: Path | None) -> None:
    groups = {
        "accuracy": {name: load_table(name, folder)[:2] for name in sorted(OPENML)},
        "R², numbers": {name: load_table(name, folder)[:2] for name in ("computers", "delay", "diamonds")},
        "R², with text": {read.__name__: read() for read in tables.HEADLINE},
    }
    header("greedy / lookahead=8", *(f"depth {depth}" for depth in DEPTHS))
    for label, group in groups.items():
        limits = {} if label == "accuracy" else {"min_samples_leaf": 20}
        scores = {
            name: scores_by_depth(X, y, label == "accuracy", **limits) for name, (X, y) in group.items()
        }
        scores[f"**mean {label}**"] = np.mean(list(scores.values()), axis=0)
        for name, by_depth in scores.items():
            row(name, *(f"{greedy:.3f} / {ahead:.3f}" for greedy, ahead in by_depth))


def million(_: Path | None) -> None:
    X, y = make_classification(1_000_000, 20, n_informative=10, random_state=0)
    options = {
        "greedy": {},
        "lookahead=8": {"lookahead": 8},
        "the same, two threads": {"lookahead": 8, "n_jobs": 2},
    }
    header("1,000,000 x 20, depth 4", "seconds", "training accuracy")
    for label, parameters in options.items():
        [(seconds, model)] = race(partial(tree(y, max_depth=4, **parameters).fit, X, y))
        row(label, seconds, model.score(X, y))


SECTIONS: dict[str, Callable[[Path | None], None]] = {
    one.__name__: one for one in (training, held_out, million)
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=SECTIONS)
    arguments = options.parse_args()
    for name in [arguments.only] if arguments.only else SECTIONS:
        SECTIONS[name](arguments.data)
