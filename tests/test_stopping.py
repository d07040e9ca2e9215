import numpy as np
import pytest
from helpers import DEFAULTS, LOANS, cart, column, mixed_table
from pages import run_page
from reference import IMPURITIES, assert_same_tree, cuts, problem, rows_by_node
from scipy.stats import chi2_contingency

import dtree_rs
from dtree_rs import stopping, testing


def chi_square_rejects(counts, values, n_features):
    counts = counts[:, counts.any(axis=0)]
    tests = [chi2_contingency(counts, correction=False, lambda_=power) for power in (1, 0)]
    statistic, p_value = min((max(test.statistic, 0), test.pvalue) for test in tests)
    n_cuts = len(list(cuts(values)))
    return p_value * min(n_cuts, 1 + statistic * np.log(n_cuts)) * n_features > 0.05


def mdl_rejects(counts):
    sets = [counts.sum(axis=0), *counts]
    (n, n1, n2), (k, k1, k2) = [one.sum() for one in sets], [np.count_nonzero(one) for one in sets]
    e, e1, e2 = (IMPURITIES["entropy"](np.arange(len(one)), one) for one in sets)
    return (
        e - (n1 * e1 + n2 * e2) / n
        <= (np.log2(max(n - 1, 1)) + np.log2(3.0**k - 2) - (k * e - k1 * e1 - k2 * e2)) / n
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ["min_impurity", "chi_square", "mdl", "recipe"])
def test_rules_cut_the_full_tree_where_their_formula_says(name, seed):
    X, y, w = problem(seed, "gini", n_rows=400, missing=seed % 2)
    grown = cart("gini").fit(X, y, w)
    full, members = grown.tree_, [rows if w is None else rows[w[rows] > 0] for rows in rows_by_node(grown, X)]
    counts = (
        full.value[:, 0]
        * full.weighted_n_node_samples[:, None]
        * (1 if w is None else max(1, 1 / w[w > 0].mean()))
    )
    stops = {
        "min_impurity": lambda node: full.impurity[node] <= 0.05,
        "chi_square": lambda node: chi_square_rejects(
            counts[full.children(node)], X[members[node], full.feature[node]], X.shape[1]
        ),
        "mdl": lambda node: mdl_rejects(counts[full.children(node)]),
        "recipe": lambda node: counts[full.children(node), 1].round(9).min() < 10,
    }[name]
    rule = run_page("docs/recipes.md")["MinPositives"]() if name == "recipe" else name
    expected = full.collapse(node for node in range(full.node_count) if full.children(node) and stops(node))
    assert_same_tree(cart("gini", stopping=rule).fit(X, y, w), expected)
    testing.check_stopping_rule(rule)


class Recorder(dtree_rs.StoppingRule):
    def __init__(self):
        self.seen = []

    def reject(self, node, split):
        self.seen.append((node, split))
        return False


def test_what_a_rule_is_shown():
    cart("gini", stopping=(rule := Recorder())).fit(LOANS, DEFAULTS)
    (root, first), _, (node, last) = rule.seen
    assert (root.depth, root.n_samples, root.weight, root.stats.tolist(), root.value.tolist()) == (
        0,
        10,
        10,
        [7, 3],
        [0.7, 0.3],
    )
    assert (first.feature_name, first.threshold, first.categories) == (
        "marital",
        None,
        [["married"], ["divorced", "single"]],
    )
    assert first.gain == pytest.approx(0.12)
    assert [condition.name for condition in node.path] == ["marital", "home"]
    assert (last.threshold, node.rows.tolist(), last.children[0].rows.tolist()) == (77.5, [2, 4, 7, 9], [2])


def test_rows_are_the_users_own_in_a_large_weighted_fit():
    X, y, w = problem(1, "squared_error", n_rows=12_000)
    tree = cart("squared_error", stopping=(rule := Recorder()), min_samples_leaf=100).fit(X, y, w)
    members = zip(rows_by_node(tree, X), tree.tree_.feature, strict=True)
    assert {tuple(node.rows) for node, _ in rule.seen} == {
        tuple(rows[w[rows] > 0]) for rows, feature in members if feature >= 0
    }
    np.testing.assert_allclose(rule.seen[0][0].stats, [w.sum(), w @ y, w @ y**2])


@pytest.mark.parametrize(
    "make", [dtree_rs.DecisionTreeClassifier, dtree_rs.C45Classifier, dtree_rs.ID3Classifier]
)
def test_functions_and_lists_act_beside_the_limits(make):
    table, y, _ = mixed_table(0)
    table = table.drop(columns="age")
    by_rule = make(stopping=[lambda node: node.depth >= 2, stopping.MinImpurity(0)]).fit(table, y)
    assert_same_tree(by_rule, make(max_depth=2).fit(table, y))


def test_faults_name_the_rule():
    def vague(node):
        return None

    with pytest.raises(AssertionError, match=r"vague.*True or False"):
        testing.check_stopping_rule(vague)
    with pytest.raises(ValueError, match="class counts"):
        cart("squared_error", stopping="mdl").fit(column(1, 2), [0, 1])
    with pytest.raises(ZeroDivisionError):
        cart("gini", stopping=lambda node: 1 / node.depth).fit(column(1, 2), [0, 1])


@pytest.mark.parametrize(
    ("n_levels", "n_features", "rate", "params"),
    [
        (None, 1, 0.5, {}),
        (None, 20, 0.02, {}),
        (None, 3, 0.1, {"class_weight": "balanced"}),
        (8, 5, 0.3, {}),
        (50, 1, 0.5, {"category_penalty": 0}),
        (50, 1, 0.05, {"category_penalty": 0}),
    ],
)
def test_the_chi_square_rule_keeps_its_level(n_levels, n_features, rate, params):
    rng, n_splits = np.random.default_rng(0), 0
    listed = list(range(n_features)) if n_levels else None
    for _ in range(200):
        X, y = rng.integers(0, n_levels or 10**6, (500, n_features)), rng.random(500) < rate
        tree = cart("gini", stopping="chi_square", categorical_features=listed, **params).fit(X, y)
        n_splits += tree.get_n_leaves() > 1
    assert n_splits <= 15


def test_the_chi_square_rule_keeps_its_level_in_a_bootstrap():
    rng = np.random.default_rng(0)
    forest = dtree_rs.RandomForestClassifier(200, stopping="chi_square", random_state=0)
    assert (
        sum(tree.get_n_leaves() > 1 for tree in forest.fit(rng.random((500, 9)), rng.random(500) < 0.5)) <= 15
    )


def test_the_chi_square_rule_finds_a_modest_effect():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 5))
    tree = cart("gini", stopping="chi_square").fit(X, rng.random(1000) < np.where(X[:, 2] > 0.5, 0.6, 0.4))
    assert tree.tree_.feature.tolist() == [2, -2, -2]
