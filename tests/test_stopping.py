import numpy as np
import pytest
from helpers import DEFAULTS, LOANS, cart, column, mixed_table
from pages import run_page
from reference import IMPURITIES, assert_same_tree, problem, rows_by_node
from scipy.stats import chi2_contingency

import dtree_rs
from dtree_rs import stopping, testing


def chi_square_rejects(counts):
    return chi2_contingency(counts[:, counts.any(axis=0)], correction=False).pvalue > 0.05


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
    full = cart("gini").fit(X, y, w).tree_
    counts = (
        full.value[:, 0]
        * full.weighted_n_node_samples[:, None]
        * (1 if w is None else max(1, 1 / w[w > 0].mean()))
    )
    cuts = {
        "min_impurity": lambda node: full.impurity[node] <= 0.05,
        "chi_square": lambda node: chi_square_rejects(counts[full.children(node)]),
        "mdl": lambda node: mdl_rejects(counts[full.children(node)]),
        "recipe": lambda node: counts[full.children(node), 1].round(9).min() < 10,
    }[name]
    rule = run_page("docs/recipes.md")["MinPositives"]() if name == "recipe" else name
    expected = full.collapse(node for node in range(full.node_count) if full.children(node) and cuts(node))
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
