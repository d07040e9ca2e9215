"""Prediction, start-up, threads and instruction sets."""

import multiprocessing
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime
import sklearn.tree
from data import load
from harness import header, interrupt_delay, parser, race, row, status, times

import dtree_rs
from dtree_rs.criteria import Gini


def repeated(method: Any, *arguments: Any) -> None:
    for _ in range(1000):
        method(*arguments)


def prediction() -> None:
    X, y = load("cls200k")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    header("prediction on cls200k", "depth", "ns a row", "vs scikit-learn", "vs ONNX Runtime")
    for depth in (8, None):
        ours = dtree_rs.DecisionTreeClassifier(max_depth=depth, n_jobs=1).fit(X, y)
        theirs = dtree_rs.to_sklearn(ours)
        session = onnxruntime.InferenceSession(
            dtree_rs.to_onnx(ours, dtype=X.dtype).SerializeToString(), options
        )
        for label, rows, ours_predict in (
            ("batch", X, ours.predict),
            ("one row, estimator", X[:1], ours.predict),
            ("one row, Model", X[:1], ours.model_.predict),
        ):
            calls = [(ours_predict, rows), (theirs.predict, rows), (session.run, ["label"], {"X": rows})]
            seconds = [
                timed[0]
                for timed in race(
                    *(partial(*call) if len(rows) > 1 else partial(repeated, *call) for call in calls),
                    budget=0.5,
                )
            ]
            row(
                label,
                depth or "any",
                round(seconds[0] / max(len(rows), 1000) * 1e9),
                *(times(peer / seconds[0]) for peer in seconds[1:]),
            )


def start_up() -> None:
    X, y = load("iris")
    (ours, tree), (theirs, _) = race(
        *(partial(module.DecisionTreeClassifier().fit, X, y) for module in (dtree_rs, sklearn.tree))
    )
    header("small jobs", "seconds", "ratio")
    row("fit on iris, speed-up over scikit-learn", ours, times(theirs / ours))
    with tempfile.TemporaryDirectory() as folder:
        dtree_rs.save(tree, path := Path(folder, "model"))
        scripts = (f"import dtree_rs; dtree_rs.load({str(path)!r}).predict([[1, 2, 3, 4]])", "import numpy")
        (ours, _), (theirs, _) = race(
            *(partial(subprocess.run, [sys.executable, "-c", script], check=True) for script in scripts),
            budget=2,
        )
    row("import, load and predict, time over importing NumPy", ours, times(ours / theirs))


def interrupts_and_leaks() -> None:
    X, y = load("cls1m")
    fits = [
        dtree_rs.DecisionTreeClassifier(n_jobs=1),
        dtree_rs.DecisionTreeRegressor(criterion="absolute_error"),
        dtree_rs.C45Classifier(),
    ]
    fits += [dtree_rs.RandomForestClassifier(), dtree_rs.GradientBoostingClassifier()]
    delays = [interrupt_delay(partial(one.fit, X, y), wait) for one in fits for wait in (0.1, 0.4, 0.9)]
    # A fresh process has no large heap left over from other fits.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        sizes = [pool.apply(resident_after_fits, (10_000,)) for _ in range(4)]
    header("slowest Ctrl-C on cls1m, seconds", "resident MB after each of four runs of 10,000 plugin fits")
    row(max(delays), ", ".join(f"{size / 1e6:.1f}" for size in sizes))


def resident_after_fits(n_fits: int) -> int:
    X, y = (part[::8] for part in load("iris"))
    tree = dtree_rs.DecisionTreeClassifier(
        criterion=lambda stats: Gini().impurity(stats), stopping="min_impurity"
    )
    for _ in range(n_fits):
        tree.fit(X, y)
    return status("VmRSS")


def threads_and_instruction_sets(folder: Path | None) -> None:
    header("data", "depth", "seconds", "speed-up on two threads", "speed-up of AVX2 over portable")
    for name in ("flights", "cls200k", "reg200k", "fashion", "cls1m"):
        make: Any = (
            dtree_rs.DecisionTreeRegressor if name.startswith("reg") else dtree_rs.DecisionTreeClassifier
        )
        portable = type(
            "Portable",
            (make,),
            {"_settings": lambda self, data, make=make: replace(make._settings(self, data), portable=True)},
        )
        for depth in (8, None):
            trees = (
                make(max_depth=depth, n_jobs=1),
                make(max_depth=depth, n_jobs=2),
                portable(max_depth=depth, n_jobs=1),
            )
            (one, _), (two, _), (plain, _) = race(
                *(partial(tree.fit, *load(name, folder)) for tree in trees), budget=3
            )
            row(name, depth or "any", one, times(one / two), times(plain / one))


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    prediction()
    start_up()
    interrupts_and_leaks()
    threads_and_instruction_sets(data)
