"""Held-out R² under default settings on tables with text, beside the usual encodings and the peers."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import catboost
import lightgbm
import numpy as np
import tables
from harness import header, row
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder, TargetEncoder

import dtree_rs

Maker = Callable[[str], Any]
"""From "Classifier" or "Regressor" to an unfitted model."""


def ours(kind: str, task: str, **params: Any) -> Any:
    return getattr(dtree_rs, kind + task)(random_state=0, **params)


def behind(encoder: Any, make: Maker, task: str) -> Any:
    text = make_column_selector(dtype_include="category")
    as_objects = FunctionTransformer(lambda X: X.astype(object).fillna("missing"))
    encoding = make_column_transformer((make_pipeline(as_objects, encoder), text), remainder="passthrough")
    return make_pipeline(encoding, make(task))


def codes(make: Maker, task: str) -> Any:
    return behind(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan), make, task)


def encoded(make: Maker, task: str) -> Any:
    folds = KFold(shuffle=True, random_state=0)
    return behind(
        TargetEncoder(target_type="binary" if task == "Classifier" else "continuous", cv=folds), make, task
    )


def light_gbm(task: str) -> Any:
    return getattr(lightgbm, f"LGBM{task}")(random_state=0, verbose=-1)


def cat_boost(task: str, **params: Any) -> Any:
    class Model(getattr(catboost, f"CatBoost{task}")):
        def fit(self, X: Any, y: Any) -> Any:
            return super().fit(X, y * 1, cat_features=list(X.select_dtypes(object)))

    def as_strings(X: Any) -> Any:
        text = X.select_dtypes("category")
        return X.assign(**{name: text[name].astype(object).fillna("missing") for name in text})

    model = Model(iterations=300, random_seed=0, verbose=0, allow_writing_files=False, **params)
    return make_pipeline(FunctionTransformer(as_strings), model)


tree = partial(ours, "DecisionTree", max_depth=4, min_samples_leaf=20)
forest = partial(ours, "RandomForest", n_estimators=50)
boosting = partial(ours, "GradientBoosting")
OURS: dict[str, Maker] = {"tree": tree, "forest": forest, "boosting": boosting}
ALL: dict[str, Maker] = {
    "tree": tree,
    "tree, codes": partial(codes, tree),
    "forest": forest,
    "forest, codes": partial(codes, forest),
    "boosting": boosting,
    "boosting, no penalty": partial(boosting, category_penalty=0),
    "boosting, codes": partial(codes, boosting),
    "boosting, encoded": partial(encoded, boosting),
    "LightGBM": light_gbm,
    "CatBoost": cat_boost,
}


def held_out_r2(make: Maker, table: tables.Table) -> float:
    X, new_X, y, new_y = train_test_split(*table, test_size=0.4, random_state=0)
    if y.dtype == bool:
        return r2_score(new_y, make("Classifier").fit(X, y).predict_proba(new_X)[:, 1])
    return r2_score(new_y, make("Regressor").fit(X, y).predict(new_X))


def models(makers: dict[str, Maker]) -> None:
    header("table", *makers)
    for group in (tables.HEADLINE, tables.OTHERS, tables.REPEATED):
        scores = []
        for read in group:
            table = read()
            scores.append([held_out_r2(make, table) for make in makers.values()])
            row(read.__name__, *(f"{score:.3f}" for score in scores[-1]))
        row("**mean**", *(f"{score:.3f}" for score in np.mean(scores, axis=0)))


def pruning() -> None:
    rules = {
        "ccp_cv": "ccp_cv",
        '"1se" by accuracy': dtree_rs.pruning.CostComplexityCV(10, "1se", "accuracy"),
    }
    header("table", *(f"{name}: AUC, leaves" for name in rules))
    for read in tables.HEADLINE + tables.OTHERS:
        X, new_X, y, new_y = train_test_split(*read(), test_size=0.4, random_state=0)
        if y.dtype == bool:
            trees = [dtree_rs.DecisionTreeClassifier(pruning=rule).fit(X, y) for rule in rules.values()]
            areas = [roc_auc_score(new_y, one.predict_proba(new_X)[:, 1]) for one in trees]
            row(
                read.__name__,
                *(f"{auc:.3f}, {one.get_n_leaves()}" for auc, one in zip(areas, trees, strict=True)),
            )


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--no-peers", action="store_true")
    models(OURS if options.parse_args().no_peers else ALL)
    pruning()
