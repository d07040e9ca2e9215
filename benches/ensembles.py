"""Forests and boosting beside their peers on one thread, and their accuracy on public data."""

from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import sklearnex.ensemble
import xgboost
import ydf
from data import load
from harness import header, parser, race, row, times
from sklearn import datasets, ensemble
from sklearn.model_selection import ShuffleSplit, cross_val_score
from threadpoolctl import threadpool_limits

import dtree_rs


class YdfForest:
    def fit(self, X: Any, y: Any) -> Any:
        learner = ydf.RandomForestLearner(
            label="y",
            num_trees=20,
            max_depth=-1,
            min_examples=1,
            compute_oob_performances=False,
            num_threads=1,
        )
        self.model = learner.train({"x": X, "y": y}, verbose=0)
        return self

    def predict(self, X: Any) -> Any:
        return self.model.predict({"x": X}, num_threads=1) > 0.5


def compare(
    label: str, ours: Any, peers: dict[str, Any], data: tuple[Any, ...], predict: bool = False
) -> None:
    X, y, new_X, new_y = data
    models = [ours, *peers.values()]
    seconds = [
        timed[0]
        for timed in race(
            *(partial(model.predict, new_X) if predict else partial(model.fit, X, y) for model in models),
            budget=1 if predict else 3,
        )
    ]
    accuracy = [f"{np.mean(model.predict(new_X) == new_y):.4f}" for model in models]
    for index, name in enumerate(peers, 1):
        row(label, seconds[0], name, times(seconds[index] / seconds[0]), f"{accuracy[0]} / {accuracy[index]}")


def speed() -> None:
    X, y = load("cls200k")
    data, seeded = (X[:100_000], y[:100_000], X[100_000:], y[100_000:]), {"n_jobs": 1, "random_state": 0}
    header("work", "seconds", "peer", "speed-up", "held-out accuracy, ours / peer's")
    exact = {"scikit-learn": ensemble.RandomForestClassifier(20, **seeded), "YDF": YdfForest()}
    binned = {"scikit-learn-intelex": sklearnex.ensemble.RandomForestClassifier(20, **seeded)}
    forest = dtree_rs.RandomForestClassifier(20, **seeded)
    compare("forest of 20", forest, exact, data)
    compare(
        "forest of 20, 255 bins", dtree_rs.RandomForestClassifier(20, max_bins=255, **seeded), binned, data
    )
    compare("forest prediction", forest, exact | binned, data, predict=True)
    boost = partial(dtree_rs.GradientBoostingClassifier, max_depth=6, **seeded)
    compare(
        "exact boosting, 10 trees",
        boost(n_estimators=10),
        {"scikit-learn": ensemble.GradientBoostingClassifier(n_estimators=10, max_depth=6)},
        data,
    )
    shared = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.1, **seeded}
    peers = {
        "XGBoost": xgboost.XGBClassifier(**shared),
        "LightGBM": lightgbm.LGBMClassifier(num_leaves=64, verbose=-1, **shared),
    }
    compare("100 trees, 255 bins", boost(max_bins=255), peers, data)
    compare(
        "100 trees, 255 bins, second order",
        boost(max_bins=255, second_order=True, l2_regularization=1.0),
        peers,
        data,
    )
    shared |= {"n_estimators": 1, "max_depth": 8}
    peers = {
        "XGBoost": xgboost.XGBClassifier(**shared),
        "LightGBM": lightgbm.LGBMClassifier(num_leaves=256, verbose=-1, **shared),
    }
    compare(
        "one exact tree of depth 8, against one binned",
        dtree_rs.DecisionTreeClassifier(max_depth=8, **seeded),
        peers,
        data,
    )


def accuracy(folder: Path | None) -> None:
    sets = {
        name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("breast_cancer", "wine", "digits", "diabetes")
    }
    sets |= {
        name: tuple(part[::step] for part in load(name, folder))
        for name, step in (("letter", 8), ("shuttle", 20), ("flights", 50))
    }
    kinds = ("RandomForest", "ExtraTrees", "GradientBoosting")
    header("data", *(f"{kind}: ours / scikit-learn's (standard error)" for kind in kinds))
    for name, (X, y) in sets.items():
        task, cells = "Regressor" if name == "diabetes" else "Classifier", []
        for kind in kinds:
            makers = [getattr(module, kind + task) for module in (dtree_rs, ensemble)]
            ours, theirs = (
                cross_val_score(
                    make(n_estimators=30, random_state=0),
                    X,
                    y,
                    cv=ShuffleSplit(3, test_size=0.3, random_state=0),
                )
                for make in makers
            )
            cells.append(f"{ours.mean():.3f} / {theirs.mean():.3f} ({theirs.std(ddof=1) / 3**0.5:.3f})")
        row(name, *cells)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--only", choices=["speed", "accuracy"])
    arguments = options.parse_args()
    with threadpool_limits(1):
        if arguments.only != "accuracy":
            speed()
        if arguments.only != "speed":
            accuracy(arguments.data)
