import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtree_rs

CLASSIFICATION = ["gini", "entropy", "gain_ratio"]
REGRESSION = ["squared_error", "absolute_error", "poisson"]

LOANS = pd.DataFrame(
    {
        "home": ["yes", "no", "no", "yes", "no", "no", "yes", "no", "no", "no"],
        "marital": [
            "single",
            "married",
            "single",
            "married",
            "divorced",
            "married",
            "divorced",
            "single",
            "married",
            "single",
        ],
        "income": [125, 100, 70, 120, 95, 60, 220, 85, 75, 90],
    }
)
DEFAULTS = ["no", "no", "no", "no", "yes", "no", "no", "yes", "no", "yes"]


def cart(criterion, **params):
    task = (
        criterion in REGRESSION
        if isinstance(criterion, str)
        else getattr(criterion, "task", None) == "regression"
    )
    return (dtree_rs.DecisionTreeRegressor if task else dtree_rs.DecisionTreeClassifier)(
        criterion=criterion, **params
    )


def forced(estimator, **settings):
    """A copy of the estimator that overrides some of the engine's own choices."""

    class Forced(type(estimator)):
        def _settings(self, training):
            return replace(super()._settings(training), **settings)

    return Forced(**estimator.get_params())


def column(*values):
    return np.array(values)[:, None]


def mixed_table(seed, n=300):
    """A table with numbers, text, an ordered category, booleans, dates and holes; classes; and values."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(40, 12, n).round(1),
            "job": rng.choice(["clerk", "cook", "nurse", "pilot", "none", "o'neil"], n),
            "size": pd.Categorical(rng.choice(["S", "M", "L"], n), ["S", "M", "L", "XL"], ordered=True),
            "owner": rng.random(n) < 0.4,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "kids": pd.array(rng.integers(0, 4, n), "Int64"),
        }
    )
    signal = (
        table["age"] / 12
        + table["job"].isin(["cook", "pilot"]) * 2
        + table["size"].cat.codes
        + table["owner"]
    )
    signal = (signal + table["since"].dt.year - 2020 + rng.normal(size=n)).to_numpy()
    for name in ("age", "job", "size", "since", "kids"):
        table[name] = table[name].mask(rng.random(n) < 0.1)
    return table, np.array(["low", "mid", "top"])[np.digitize(signal, [5.5, 7.5])], signal


def ratings(seed, n=1500, n_users=250):
    """Users of few rows each beside numbers, all with holes, and the signal that they carry."""
    rng = np.random.default_rng(seed)
    user, x = rng.integers(n_users, size=n), rng.normal(size=(n, 3))
    signal = np.random.default_rng(0).normal(size=n_users)[user] + x[:, 0] + x[:, 1] * x[:, 2] / 2
    table = pd.DataFrame(x, columns=["a", "b", "c"]).assign(user=[f"u{code}" for code in user])
    table["shop"] = rng.choice(["north", "south", "east"], n)
    return table.mask(rng.random(table.shape) < 0.05), signal


def logistic_gradients(y, raw):
    probability = 1 / (1 + np.exp(-raw))
    return probability - y, probability * (1 - probability)


class Share(dtree_rs.Loss):
    """The log loss, for classes or for shares."""

    link = "logit"

    def gradients(self, y, raw):
        return logistic_gradients(y, raw)

    def loss(self, y, raw):
        return np.logaddexp(0, raw) - y * raw


BOOSTED = {
    "poisson": ("Regressor", {"loss": "poisson", "monotonic_cst": {"a": 1}}),
    "gamma": ("Regressor", {"loss": "gamma", "interaction_cst": "pairwise"}),
    "share": ("Regressor", {"loss": Share(), "subsample": 0.7}),
    "huber": ("Regressor", {"loss": "huber", "max_features": 3}),
    "two classes": ("Classifier", {"loss": Share(), "class_weight": "balanced", "second_order": True}),
    "three classes": ("Classifier", {"interaction_cst": [["a", "user"]], "class_weight": {0: 3}}),
}


def boosted(kind, seed=0, **params):
    """An unfitted model with some of boosting's options, a table of `ratings`, and a target that suits it."""
    (table, signal), rng = ratings(seed), np.random.default_rng(seed)
    noisy = signal + rng.normal(size=len(signal))
    y = {
        "poisson": rng.poisson(np.exp(signal / 2)),
        "gamma": rng.gamma(3, np.exp(signal / 2)),
        "share": 1 / (1 + np.exp(-noisy)),
        "huber": noisy,
        "two classes": noisy > 1,
        "three classes": np.digitize(noisy, [-1, 1]),
    }[kind]
    task, options = BOOSTED[kind]
    options = {"n_estimators": 8, "learning_rate": 0.3, "random_state": 0} | options | params
    return getattr(dtree_rs, f"GradientBoosting{task}")(**options), table, y


def oracles(kind):
    """Parametrizes a test over the reference trees of one program."""
    folder = os.environ.get("DTREE_ORACLES")
    skipped = pytest.param(
        None, marks=pytest.mark.skip(reason="DTREE_ORACLES does not name the reference trees")
    )
    paths = (
        [pytest.param(path, id=path.stem) for path in sorted(Path(folder, kind).glob("*.json"))]
        if folder
        else [skipped]
    )
    return pytest.mark.parametrize("path", paths)


def read_oracle(path):
    about = json.loads((path.parents[1] / "datasets.json").read_text())[path.stem]
    types = dict.fromkeys(about["categorical"], str)
    table = pd.read_csv(
        path.parents[1] / "data" / f"{path.stem}.csv",
        dtype=types,
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
    )
    return json.loads(path.read_text()), table.iloc[:, :-1], table.iloc[:, -1]


AWKWARD = [
    'it\'s "quoted" `so`',
    "</script><b id=bold>&amp;",
    r"$\frac{1$ and \N \l",
    "two\nlines",
    "年龄 ${x} __DATA__",
    "'); DROP TABLE data; --",
]


def awkward():
    """A tree that shows every awkward text as a feature and as a class, and its data."""
    table = pd.DataFrame(np.eye(7)[:, :6], columns=AWKWARD)
    y = [*AWKWARD, "plain"]
    return dtree_rs.DecisionTreeClassifier().fit(table, y), table, y


def assert_shows_awkward_text(text):
    escaped = [one.replace("\n", "\\n") for one in AWKWARD]
    assert [shown for shown in escaped if "".join(shown.split()) not in "".join(text.split())] == []


FITTED_KINDS = [
    "cart",
    "regression",
    "stump",
    "id3",
    "c45",
    "forest",
    "boosting",
    "two-class boosting",
    "boosted regression",
]


def fitted(kind, seed):
    """An estimator, and new rows with missing values and levels that it never saw."""
    (table, y, values), new = mixed_table(seed), mixed_table(seed + 100)[0]
    new.loc[::7, "job"] = "diver"
    if kind == "id3":
        table, new = (one[["job", "size", "owner", "kids"]] for one in (table, new))
        table = table.fillna({"kids": 0})
    if kind == "complete c45":
        y, table = y[table.notna().all(axis=1)], table.dropna()
    estimator = {
        "cart": dtree_rs.DecisionTreeClassifier(),
        "regression": dtree_rs.DecisionTreeRegressor(min_samples_leaf=2),
        "stump": dtree_rs.DecisionTreeClassifier(min_samples_split=999),
        "id3": dtree_rs.ID3Classifier(),
        "c45": dtree_rs.C45Classifier(pruning=None),
        "complete c45": dtree_rs.C45Classifier(pruning=None),
        "forest": dtree_rs.RandomForestClassifier(5, random_state=0),
        "boosting": dtree_rs.GradientBoostingClassifier(n_estimators=5),
        "two-class boosting": dtree_rs.GradientBoostingClassifier(n_estimators=5, loss="exponential"),
        "boosted regression": dtree_rs.GradientBoostingRegressor(n_estimators=5),
    }[kind]
    return estimator.fit(table, values if "regression" in kind else y == "top" if "two" in kind else y), new


def near_thresholds(model, seed):
    """Rows of the mixed table that reach each split, with values at and around its threshold."""
    table = mixed_table(seed)[0][list(model.feature_names_in_)].astype({"kids": float})
    tree, paths, rows = model.tree_, model.decision_path(table).tocsc(), [table[:20]]
    for node in np.flatnonzero(np.isfinite(tree.threshold) & (tree.feature >= 0)):
        name, threshold = table.columns[tree.feature[node]], tree.threshold[node]
        if name == "since":
            values = pd.Timestamp(threshold, unit="us") + pd.to_timedelta([-3600, -1, 0, 1, 3600], "s")
        elif name in ("age", "kids"):
            steps = np.spacing(threshold) * np.array([-1e8, -1, 0, 1, 1e8]) * (threshold != 0)
            values = [*(threshold + steps), round(threshold, 2), round(threshold)]
        else:
            continue
        rows.append(table.iloc[[paths.indices[paths.indptr[node]]] * len(values)].assign(**{name: values}))
    return pd.concat(rows, ignore_index=True)
