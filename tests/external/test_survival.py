"""The survival recipe beside scikit-survival."""

import numpy as np
import pytest
from pages import run_page

import dtree_rs

metrics, trees, util = (pytest.importorskip(f"sksurv.{name}") for name in ("metrics", "tree", "util"))


@pytest.mark.parametrize("seed", range(3))
def test_survival_agrees_with_scikit_survival(seed):
    page, rng = run_page("docs/recipes-outcomes.md"), np.random.default_rng(seed)
    X = rng.normal(size=(400, 4)).astype(np.float32)
    event, dropout = np.ceil(rng.exponential(8 * np.exp(-X[:, 0]))), rng.integers(1, 30, 400)
    time, happened = np.minimum(event, dropout), event <= dropout
    y, limits = np.column_stack([time, happened]), {"max_depth": 3, "min_samples_leaf": 20}
    ours = dtree_rs.DecisionTreeRegressor(criterion=page["LogRank"](np.unique(time)), **limits).fit(X, y)
    theirs = trees.SurvivalTree(random_state=0, **limits).fit(X, util.Surv.from_arrays(happened, time))
    curves = theirs.predict_survival_function(X, return_array=True)
    np.testing.assert_allclose(ours.predict(X), curves, atol=1e-12)
    expected = metrics.concordance_index_censored(happened, time, -curves.sum(axis=1))[0]
    assert page["concordance"](ours, X, y) == pytest.approx(expected)
