"""The survival recipe in the docs beside scikit-survival's tree, on one thread.

The recipe rounds times up to a grid. The peer is timed on the exact times, and on the rounded ones.
"""

import runpy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import header, parser, race, row, times
from sksurv.metrics import concordance_index_censored
from sksurv.tree import SurvivalTree
from sksurv.util import Surv

import dtree_rs

N_ROWS, N_FEATURES, N_TIMES = 5000, 10, 20
LIMITS = {"max_depth": 6, "min_samples_leaf": 20, "random_state": 0}


def follow_up(seed: int) -> tuple[Any, Any, Any]:
    """Features, times, and whether each time is that of an event."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, N_FEATURES)).astype(np.float32)
    risk = X[:, 0] + X[:, 1] * (X[:, 2] > 0)
    event, dropout = rng.exponential(np.exp(-risk)), rng.exponential(3, N_ROWS)
    return X, np.minimum(event, dropout), event <= dropout


def main() -> None:
    parser(__doc__).parse_args()
    run_page = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "pages.py"))["run_page"]
    (X, time, event), (X_new, time_new, event_new) = follow_up(0), follow_up(1)
    grid = np.quantile(time, np.linspace(0, 1, N_TIMES + 1)[1:])
    rounded = grid[np.searchsorted(grid, time)]
    criterion = run_page("docs/recipes-outcomes.md")["LogRank"](grid)
    recipe = dtree_rs.DecisionTreeRegressor(criterion=criterion, n_jobs=1, **LIMITS)
    (ours, tree), *peers = race(
        partial(recipe.fit, X, np.column_stack([time, event])),
        *(partial(SurvivalTree(**LIMITS).fit, X, Surv.from_arrays(event, one)) for one in (time, rounded)),
    )

    def concordance(risk: Any) -> float:
        return float(concordance_index_censored(event_new, time_new, risk)[0])

    print(f"{N_ROWS} rows, {N_FEATURES} features, a grid of {N_TIMES} times")
    header("tree", "seconds", "the recipe's speed-up", "leaves", "concordance on new rows")
    row("recipe", ours, "", tree.get_n_leaves(), concordance(-tree.predict(X_new).sum(axis=1)))
    for label, (seconds, peer) in zip(("exact times", "same grid"), peers, strict=True):
        scores = peer.tree_.n_leaves, concordance(peer.predict(X_new))
        row(f"scikit-survival, {label}", seconds, times(seconds / ours), *scores)


if __name__ == "__main__":
    main()
