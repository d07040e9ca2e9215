"""C4.5 beside Weka's J48, pruning by cross-validation beside a grid search, and what each pruner gives."""

import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.tree
from data import load
from harness import header, parser, race, row, times
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate

import dtree_rs
from dtree_rs.pruning import CostComplexityCV

WEKA = "/usr/share/java/weka.jar"
"""Where Debian's weka package puts it."""


def weka_j48(X: Any, y: Any) -> tuple[float, int]:
    """The best of eight fits in one JVM, timed by Weka's Experimenter, and the number of leaves."""
    with tempfile.TemporaryDirectory() as folder:
        arff, results = Path(folder, "data.arff"), Path(folder, "results.csv")
        lines = ["@relation data", *(f"@attribute x{index} numeric" for index in range(X.shape[1]))]
        lines += ["@attribute y {" + ",".join(map(str, np.unique(y))) + "}", "@data"]
        np.savetxt(arff, np.column_stack([X, y]), "%g", ",", header="\n".join(lines), comments="")
        command = [
            "java",
            "-cp",
            WEKA,
            "weka.experiment.Experiment",
            "-r",
            "-T",
            str(arff),
            "-L",
            "1",
            "-U",
            "8",
        ]
        command += [
            "-D",
            f"weka.experiment.CSVResultListener -O {results}",
            "-P",
            "weka.experiment.RandomSplitResultProducer",
        ]
        command += [
            "--",
            "-P",
            "99.999",
            "-R",
            "-W",
            "weka.experiment.ClassifierSplitEvaluator",
            "--",
            "-W",
            "weka.classifiers.trees.J48",
        ]
        subprocess.run(command, check=True, capture_output=True)
        names, *runs = (re.sub(r"'[^']*'", "", line).split(",") for line in results.read_text().splitlines())
    seconds = min(float(run[names.index("Elapsed_Time_training")]) for run in runs)
    return seconds, int(float(runs[0][names.index("measureNumLeaves")]))


def c45(folder: Path | None) -> None:
    header("data", "seconds", "vs J48", "leaves, ours / J48")
    for name in ("shuttle", "letter"):
        X, y = load(name, folder)
        theirs, leaves = weka_j48(X, y)
        ((ours, tree),) = race(partial(dtree_rs.C45Classifier(n_jobs=1).fit, X, y))
        row(name, ours, times(theirs / ours), f"{tree.get_n_leaves()} / {leaves}")


def cross_validation() -> None:
    X, y = datasets.make_classification(2000, n_informative=8, flip_y=0.2, random_state=0)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)

    def grid_search() -> Any:
        tree = sklearn.tree.DecisionTreeClassifier(random_state=0)
        return GridSearchCV(
            tree, {"ccp_alpha": tree.cost_complexity_pruning_path(X, y).ccp_alphas}, cv=folds
        ).fit(X, y)

    pruned = dtree_rs.DecisionTreeClassifier(pruning=CostComplexityCV(folds, "min", "accuracy"), n_jobs=1)
    default = dtree_rs.DecisionTreeClassifier(pruning=CostComplexityCV(folds), n_jobs=1)
    (ours, _), (by_default, _), (theirs, search) = race(
        partial(pruned.fit, X, y), partial(default.fit, X, y), grid_search
    )
    header(
        "ccp_cv by accuracy, seconds",
        "time over the default score's",
        "vs GridSearchCV",
        "leaves",
        "cross-validated accuracy",
    )
    leaves = f"{pruned.get_n_leaves()} / {search.best_estimator_.get_n_leaves()}"
    row(
        ours,
        times(ours / by_default),
        times(theirs / ours),
        leaves,
        f"{pruned.pruning_path_.mean_score.max():.3f} / {search.best_score_:.3f}",
    )
    header("rows of cls200k", "seconds with ccp_alpha")
    for n_rows in (50_000, 200_000):
        fit = dtree_rs.DecisionTreeClassifier(ccp_alpha=1e-4, n_jobs=1).fit
        row(n_rows, race(partial(fit, *(part[:n_rows] for part in load("cls200k"))))[0][0])


def sizes(folder: Path | None) -> None:
    sets = {
        "cancer": load("cancer"),
        "digits": datasets.load_digits(return_X_y=True),
        "letter": load("letter", folder),
    }
    sets["flights, every 10th"] = tuple(part[::10] for part in load("flights"))
    header("algorithm", "pruning", *(f"{name}: leaves, accuracy" for name in sets))
    makers = {
        "CART": dtree_rs.DecisionTreeClassifier,
        "C4.5": dtree_rs.C45Classifier,
        "ID3": dtree_rs.ID3Classifier,
    }
    for algorithm, make in makers.items():
        for pruning in (None, *(dtree_rs.available()["pruners"] if algorithm == "CART" else ["error_based"])):
            cells = []
            for X, y in sets.values():
                if algorithm == "ID3" and (X % 1).any():
                    cells.append("")
                    continue
                folds = StratifiedKFold(5, shuffle=True, random_state=0)
                runs = cross_validate(make(pruning=pruning), X, y, cv=folds, return_estimator=True)
                leaves = np.mean([tree.get_n_leaves() for tree in runs["estimator"]])
                cells.append(f"{leaves:.0f}, {runs['test_score'].mean():.3f}")
            row(algorithm, pruning or "none", *cells)


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    c45(data)
    cross_validation()
    sizes(data)
