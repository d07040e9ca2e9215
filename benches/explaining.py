"""SHAP values beside the shap package and Woodelf, on one thread.

The peers explain the same forests as we do, through `to_sklearn`. That converts no boosting, so there they
explain XGBoost's model of the same depth, without the penalties that would make its trees smaller.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shap
import woodelf
import xgboost
from harness import header, parser, peak_bytes, race, row, times
from real_tables import load_table
from threadpoolctl import threadpool_limits

import dtree_rs


def by_shap(model: Any, X: Any) -> Any:
    return shap.TreeExplainer(model).shap_values(X, check_additivity=False)


def by_woodelf(model: Any, X: Any) -> Any:
    return woodelf.WoodelfExplainer(model).shap_values(pd.DataFrame(X), verbose=False)


def compare(label: str, model: Any, X: Any, converted: Any, peers: dict[str, Any]) -> None:
    ours = partial(dtree_rs.shap_values, model, X, n_jobs=1)
    memory = peak_bytes(ours)
    (seconds, result), *others = race(ours, *(partial(peer, converted, X) for peer in peers.values()))
    ratios = ", ".join(
        f"{times(theirs / seconds)} {name}" for name, (theirs, _) in zip(peers, others, strict=True)
    )
    row(
        label,
        seconds,
        ratios,
        f"{memory / 1e6:.1f} / {(result.values.nbytes + result.data.nbytes) / 1e6:.1f}",
    )


def main() -> None:
    folder = parser(__doc__).parse_args().data
    X, y, _ = load_table("magic", folder)
    X = X.astype(np.float32)
    header("SHAP values", "seconds", "speed-up", "MB: peak / result")
    shared = {"n_estimators": 100, "max_depth": 6, "learning_rate": 0.1, "n_jobs": 1}
    boosted = dtree_rs.GradientBoostingClassifier(**shared).fit(X, y)
    peer = xgboost.XGBClassifier(**shared, min_child_weight=0, reg_lambda=0).fit(X, y)
    compare("100 trees of depth 6, all of magic", boosted, X, peer, {"shap": by_shap, "Woodelf": by_woodelf})
    for name in ("magic", "letter"):
        X, y, _ = load_table(name, folder)
        X = X.astype(np.float32)
        forest = dtree_rs.RandomForestClassifier(20, random_state=0, n_jobs=1).fit(X, y)
        compare(
            f"a full forest of 20, 500 rows of {name}",
            forest,
            X[:500],
            dtree_rs.to_sklearn(forest),
            {"shap": by_shap},
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
