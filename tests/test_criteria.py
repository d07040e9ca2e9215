"""Criteria as plugins."""

import ctypes
import pickle
import traceback

import numpy as np
import pytest
from helpers import cart, mixed_table
from pages import run_page
from reference import assert_greedy, assert_same_tree, decrease, problem, shares
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import mean_tweedie_deviance

import dtree_rs
from dtree_rs import criteria, testing

X, Y, _ = problem(0, "gini", n_rows=200)


def gini(stats):
    return 1 - ((stats / stats.sum(axis=1, keepdims=True)) ** 2).sum(axis=1)


def gini_of_one(stats):
    return 1 - (stats * stats).sum() / stats.sum() ** 2


def as_plugin(base, concave=False, method="impurity"):
    """A built-in that the engine must call through Python."""
    members = {method: lambda self, *stats: getattr(base, method)(self, *stats), "concave": concave}
    return type("Plugged", (base,), members)()


TWINS = [
    ("gini", gini),
    ("gini", as_plugin(criteria.Gini, concave=True)),
    ("gini", as_plugin(criteria.Gini, method="gain")),
    ("gini", dtree_rs.compiled(gini_of_one)),
    ("gini", dtree_rs.compiled(gini_of_one, concave=True)),
    ("entropy", as_plugin(criteria.Entropy)),
    ("entropy", as_plugin(criteria.Entropy, concave=True)),
    ("gain_ratio", as_plugin(criteria.GainRatio)),
    ("gain_ratio", as_plugin(criteria.GainRatio, concave=True)),
    ("squared_error", as_plugin(criteria.SquaredError)),
    ("poisson", as_plugin(criteria.Poisson)),
]


@pytest.mark.parametrize(("name", "plugin"), TWINS)
@pytest.mark.parametrize("seed", range(6))
def test_a_plugin_gives_the_built_in_tree(name, plugin, seed):
    X, y, w = problem(seed, name, n_rows=[150, 12_000][seed // 3], missing=seed % 2, outputs=1 + (seed == 1))
    y = y % 2 if seed >= 3 and y.dtype.kind == "i" else y
    params = [{"max_leaf_nodes": 9}, {"min_samples_leaf": 4}, {"ccp_alpha": 0.003}][seed % 3]
    params = params | {"min_impurity_decrease": 1e-5, "n_jobs": 2}
    ours, built_in = (cart(criterion, **params).fit(X, y, w) for criterion in (plugin, name))
    assert_same_tree(ours, built_in)
    np.testing.assert_allclose(ours.feature_importances_, built_in.feature_importances_, atol=1e-7)
    np.testing.assert_allclose(ours.tree_.impurity, built_in.tree_.impurity, atol=1e-7)


def test_plugins_work_with_every_kind_of_input_and_algorithm():
    table, y, _ = mixed_table(0)
    thin = sparse.csr_array(np.where(X > 0.5, X, 0))
    for estimator, data in [
        (cart("gini"), (table, y)),
        (cart("gini", max_bins=8), (table, y)),
        (cart("gini", splitter="random", max_features=2, random_state=0), (table, y)),
        (cart("gini", monotonic_cst={"age": 1}), (table, y == "top")),
        (cart("gini"), (thin, Y)),
        (dtree_rs.C45Classifier(criterion="gini"), (table, y)),
        (dtree_rs.ID3Classifier(criterion="gini"), (table[["job", "size", "kids"]], y)),
    ]:
        assert_same_tree(clone(estimator).set_params(criterion=gini).fit(*data), estimator.fit(*data))


def test_a_concave_promise_saves_calls():
    seen = []

    class Counted(dtree_rs.Criterion):
        def impurity(self, stats):
            seen[-1] += len(stats)
            return gini(stats)

    X, y, _ = problem(0, "gini", n_rows=20_000)
    for Counted.concave in (False, True):
        seen.append(0)
        cart(Counted(), max_depth=6).fit(X, y % 2)
    assert seen[1] < seen[0] / 5


def test_a_ctypes_pointer():
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_double), ctypes.c_size_t)
    pointer = signature(lambda stats, k: gini_of_one(np.array(stats[:k])))
    assert_same_tree(clone(cart(dtree_rs.compiled(pointer))).fit(X, Y), cart("gini").fit(X, Y))


def test_compiled_pickles_and_reports_nan():
    assert_same_tree(pickle.loads(pickle.dumps(cart(TWINS[3][1]))).fit(X, Y), cart("gini").fit(X, Y))
    with pytest.raises(ValueError, match=r"compiled.*NaN"):
        cart(dtree_rs.compiled(lambda stats: stats[0] / stats[0])).fit(X, Y)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("recipe", ["Tsallis", "Hellinger", "Twoing", "Costs", "Uplift", "Tweedie"])
def test_recipes_agree_with_brute_force(recipe, seed):
    criterion, rng = run_page("docs/recipes.md")[recipe](), np.random.default_rng(seed)
    X, y, weights = problem(seed, "gini" if criterion.task == "classification" else "poisson", n_rows=40)
    w, costs = np.ones(40) if weights is None else weights, rng.random((40, y.max().astype(int) + 1))
    if recipe == "Hellinger":
        y = y % 2
    if recipe == "Costs":
        y = np.unique(y, return_inverse=True)[1]
        costs = costs[:, : y.max() + 1]
    if recipe == "Uplift":
        y = np.column_stack([y, np.arange(40) % 2])

    def hellinger(rows, left):
        rates = (
            [w[rows[left & (y[rows] == c)]].sum() / w[rows[y[rows] == c]].sum() for c in (0, 1)]
            if len(set(y[rows])) > 1
            else [0, 0]
        )
        return np.hypot(
            *(np.diff(np.sqrt(np.maximum(side, 0)))[0] for side in (rates, 1 - np.array(rates).round(14)))
        )

    def twoing(rows, left):
        share = w[rows[left]].sum() / w[rows].sum()
        sides = [np.bincount(y[side], w[side], 9) / w[side].sum() for side in (rows[left], rows[~left])]
        return share * (1 - share) / 4 * np.abs(sides[0] - sides[1]).sum() ** 2

    def effect(rows):
        arms = [rows[y[rows, 1] == arm] for arm in (1, 0)]
        return np.subtract(*(np.average(y[arm, 0], weights=w[arm]) if len(arm) else np.nan for arm in arms))

    def uplift(rows, left):
        spread = sum(w[side].sum() * (effect(side) - effect(rows)) ** 2 for side in (rows[left], rows[~left]))
        return -np.inf if np.isnan(spread) else spread / w[rows].sum()

    def tweedie(y, w):
        return (
            mean_tweedie_deviance(y, np.full(len(y), np.average(y, weights=w)), sample_weight=w, power=1.5)
            if y.any()
            else 0
        )

    gain = {
        "Tsallis": decrease(lambda y, w: (1 - (shares(y, w) ** 1.5).sum()) / 0.5, y, w),
        "Hellinger": hellinger,
        "Twoing": twoing,
        "Costs": decrease(lambda costs, w: np.average(costs, axis=0, weights=w).min(), costs, w),
        "Uplift": uplift,
        "Tweedie": decrease(tweedie, y, w),
    }[recipe]
    tree = cart(criterion, max_depth=3).fit(X, y, weights, side_data=costs)
    assert_greedy(tree, X, y, w, gain)
    assert np.isnan(tree.tree_.impurity[0]) == (recipe in ("Hellinger", "Twoing", "Uplift"))
    testing.check_criterion(criterion, y, costs)


def test_a_gain_alone_drives_importances_and_pruning():
    twoing = run_page("docs/recipes.md")["Twoing"]()
    tree = cart(twoing).fit(X, Y).tree_
    worth = np.bincount(
        tree.feature[tree.feature >= 0], (tree.gain * tree.weighted_n_node_samples)[tree.feature >= 0], 6
    )
    np.testing.assert_allclose(tree.compute_feature_importances(), worth / worth.sum())
    assert 1 < cart(twoing, ccp_alpha=0.004).fit(X, Y).get_n_leaves() < tree.n_leaves


def test_batches_are_column_major_without_empty_or_negative_sums():
    def watching(stats):
        assert stats.flags.f_contiguous
        assert (stats.sum(axis=1) > 0).all()
        assert ((stats == 0) | (stats > 1e-7)).all()
        return gini(stats)

    X, y, w = problem(2, "gini", n_rows=3000, missing=True)
    assert cart(watching).fit(X, y, w + 1e-3).get_n_leaves() > 100


def test_an_exception_keeps_its_traceback():
    def broken(stats):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine") as caught:
        cart(broken).fit(X, Y)
    assert traceback.extract_tb(caught.tb)[-1].name == "broken"


@pytest.mark.parametrize(
    ("method", "function", "problem"),
    [
        ("impurity", lambda self, stats: stats, "shape"),
        ("impurity", lambda self, stats: 0.5, "shape"),
        ("impurity", lambda self, stats: stats[:, 0] * np.nan, "NaN"),
        ("impurity", lambda self, stats: "high", "numbers"),
        ("gain", lambda self, parent, children: parent[1:, 0], "shape"),
        ("row_stats", lambda self, y, side_data: y[1:], "shape"),
        ("row_stats", lambda self, y, side_data: y + np.inf, "infinity"),
        ("leaf_value", lambda self, stats: stats[:, 0], "shape"),
        ("select", lambda self, gains, weights: len(gains), "index"),
    ],
)
def test_wrong_answers_name_the_plugin(method, function, problem):
    plugin = type("Faulty", (criteria.Gini,), {method: function})()
    with pytest.raises(ValueError, match=f"Faulty.*{method}.*{problem}"):
        cart(plugin).fit(X, Y)
    with pytest.raises(AssertionError, match="Faulty"):
        testing.check_criterion(plugin)


def test_a_plugin_may_keep_and_change_its_arrays_and_fit_trees():
    kept = []

    def unruly(stats):
        kept.append((stats, gini(stats)))
        cart(gini, n_jobs=2, max_depth=1).fit(X, Y)
        stats[:] = -7
        return kept[-1][1]

    assert_same_tree(cart(unruly, n_jobs=2).fit(X, Y), cart("gini").fit(X, Y))
    assert all((stats == -7).all() for stats, _ in kept)


def test_side_data_needs_a_row_for_each_row():
    with pytest.raises(ValueError, match="side_data"):
        cart(gini).fit(X, Y, side_data=[1, 2])


@pytest.mark.parametrize("criterion", [*dtree_rs.available()["criteria"], gini])
def test_sound_criteria_pass_the_checks(criterion):
    testing.check_criterion(criterion)


@pytest.mark.parametrize(
    ("impurity", "concave", "problem"),
    [
        (lambda stats: gini(stats) ** 3, True, "concave"),
        (lambda stats: gini(stats + 1), True, "class shares"),
        (lambda stats: gini(stats) / stats.max(), False, "batch"),
        (lambda stats: -(stats * np.log(stats)).sum(axis=1), False, "NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_checks_find_faults(impurity, concave, problem):
    plugin = type("Faulty", (dtree_rs.Criterion,), {"impurity": staticmethod(impurity), "concave": concave})()
    with pytest.raises(AssertionError, match=problem):
        testing.check_criterion(plugin)
