"""Each pruner against its formula."""

from statistics import NormalDist

import numpy as np
import pytest
from helpers import cart, column, mixed_table
from pages import run_page
from reference import assert_same_tree, problem
from sklearn.base import clone
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, cross_val_score

import dtree_rs
from dtree_rs import C45Classifier, ID3Classifier, prune
from dtree_rs.pruning import CostComplexityCV, ErrorBased, MinimumError, ReducedError

Z = NormalDist().inv_cdf(0.75)


def from_counts(*branches):
    """One feature whose levels have these class counts."""
    rows = [
        (branch, label)
        for branch, counts in enumerate(branches)
        for label, count in enumerate(counts)
        for _ in range(count)
    ]
    return np.array(rows)[:, :1], np.array(rows)[:, 1]


@pytest.mark.parametrize(
    ("pruning", "kept", "collapsed"),
    [
        # 6.5 > 4 + 1.79, but 6.5 <= 5 + 1.94.
        ("pessimistic", [(13, 2), (1, 4)], [(12, 2), (2, 4)]),
        # 7/22 > (15 * 3/17 + 5 * 2/7) / 20, but 3/12 <= (5 * 1/7 + 5 * 3/7) / 10.
        ("minimum_error", [(13, 2), (1, 4)], [(5, 0), (3, 2)]),
        # With m = 20 the root errs 0.3; the children err 0.27, or else exactly as the root.
        (MinimumError(m=20), [(13, 2), (1, 4)], [(7, 3), (7, 3)]),
        # Quinlan's example: one leaf expects 2.48 errors and three expect 3.27.
        ("error_based", [(6, 0), (9, 0), (0, 4)], [(6, 0), (9, 0), (0, 1)]),
    ],
)
def test_worked_examples(pruning, kept, collapsed):
    assert ID3Classifier(pruning=pruning).fit(*from_counts(*kept)).get_n_leaves() == len(kept)
    assert ID3Classifier(pruning=pruning, min_gain=0).fit(*from_counts(*collapsed)).get_n_leaves() == 1


def test_reduced_error_worked_example():
    tree = cart("gini").fit(column(1, 2, 3, 4, 5, 6), [0, 0, 0, 1, 1, 0])
    pruned = prune(tree, column(1, 4, 6), [0, 1, 1])
    assert (tree.get_n_leaves(), pruned.get_n_leaves(), pruned.tree_.threshold[0]) == (3, 2, 3.5)
    assert prune(tree, column(1, 4, 6, 6), [0, 1, 0, 7]).get_n_leaves() == 3


def grown(seed):
    """A binary or multiway estimator, and data for it."""
    table, y, _ = mixed_table(seed, 250)
    if seed % 3 == 0:
        return cart("gini"), table, y
    if seed % 3 == 1:
        return ID3Classifier(), table[["job", "size", "owner", "kids"]], y
    return C45Classifier(pruning=None), table, y


def upper_errors(weight, errors):
    def added(e):
        if e < 1:
            base = weight * (1 - 0.25 ** (1 / weight))
            return base + e * (added(1) - base)
        if e + 0.5 >= weight:
            return max(weight - e, 0)
        f = (e + 0.5) / weight
        return (
            weight
            * (f + Z**2 / 2 / weight + Z * np.sqrt(f * (1 - f) / weight + Z**2 / 4 / weight**2))
            / (1 + Z**2 / weight)
            - e
        )

    return errors + added(errors) if weight > 1e-6 else 0


def bottom_up(tree, as_leaf, slack=1e-9):
    cut = []

    def cost(node):
        below = sum(map(cost, tree.children(node))) if tree.children(node) else np.inf
        if as_leaf(node) <= below + slack:
            cut.append(node)
            return as_leaf(node)
        return below

    cost(0)
    return tree.collapse(cut)


@pytest.mark.parametrize("seed", range(9))
def test_pruners_agree_with_naive_recursion(seed):
    estimator, X, y = grown(seed)
    tree = estimator.fit(X, y).tree_
    n, counts = tree.weighted_n_node_samples, tree.value[:, 0] * tree.weighted_n_node_samples[:, None]
    errors = n - counts.max(axis=1)

    def leaves(node):
        return [leaf for child in tree.children(node) for leaf in leaves(child)] or [node]

    def pessimistic(node):
        below = sum(errors[leaf] + 0.5 for leaf in leaves(node) if n[leaf])
        return (
            n[node]
            and errors[node] + 0.5 <= below + np.sqrt(max(below * (n[node] - below) / n[node], 0)) + 1e-9
        )

    for pruning, expected in [
        ("pessimistic", tree.collapse(filter(pessimistic, range(tree.node_count)))),
        ("minimum_error", bottom_up(tree, lambda i: n[i] * (1 - (counts[i].max() + 1) / (n[i] + 3)))),
        (
            MinimumError(8),
            bottom_up(tree, lambda i: n[i] * (1 - (counts[i] + 8 * counts[0] / n[0]).max() / (n[i] + 8))),
        ),
        (ErrorBased(subtree_raising=False), bottom_up(tree, lambda i: upper_errors(n[i], errors[i]), 0.1)),
    ]:
        assert_same_tree(clone(estimator).set_params(pruning=pruning).fit(X, y), expected)
        assert_same_tree(
            clone(estimator).set_params(pruning=pruning).fit(X, y, np.full(250, 0.004)), expected
        )
    for alpha in (0.002, 0.01):
        expected = bottom_up(tree, lambda i, alpha=alpha: tree.impurity[i] * n[i] / n[0] + alpha * (n[i] > 0))
        if not isinstance(estimator, C45Classifier):
            assert_same_tree(clone(estimator).set_params(ccp_alpha=alpha).fit(X, y), expected)


def naive_error_based(node, X, y, w):
    """Prunes nested (feature, threshold, left, right) tuples, in which None is a leaf."""

    def divide(node, rows):
        return rows[X[rows, node[0]] <= node[1]], rows[X[rows, node[0]] > node[1]]

    def estimate(node, rows):
        if node is None:
            return upper_errors(w[rows].sum(), w[rows].sum() - np.bincount(y[rows], w[rows], 1).max())
        return sum(estimate(child, part) for child, part in zip(node[2:], divide(node, rows), strict=True))

    def visit(node, rows):
        if node is None:
            return None
        parts = divide(node, rows)
        node = (*node[:2], *(visit(child, part) for child, part in zip(node[2:], parts, strict=True)))
        heaviest = node[3] if w[parts[0]].sum() - w[parts[1]].sum() < 1e-6 else node[2]
        as_leaf, kept, raised = (estimate(one, rows) for one in (None, node, heaviest))
        if as_leaf <= min(kept, raised) + 0.1:
            return None
        return visit(heaviest, rows) if raised <= kept + 0.1 else node

    return visit(node, np.arange(len(y)))


def nested(tree, node=0):
    return (
        (tree.feature[node], tree.threshold[node], *(nested(tree, child) for child in tree.children(node)))
        if tree.children(node)
        else None
    )


@pytest.mark.parametrize("seed", range(40))
def test_subtree_raising_agrees_with_naive_recursion(seed):
    """Small noisy sets have equally heavy branches; light rows make leaves with e + 0.5 >= W."""
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (64, 4)).astype(float), rng.integers(0, 2 + seed % 3, 64)
    w = np.resize([0.25, 0.5, 2.5], 64) if seed % 2 else np.ones(64)
    pruned = cart("gini", pruning="error_based").fit(X, y, w)
    assert nested(pruned.tree_) == naive_error_based(nested(cart("gini").fit(X, y, w).tree_), X, y, w)
    paths = pruned.decision_path(X).toarray()
    np.testing.assert_allclose(pruned.tree_.weighted_n_node_samples, w @ paths)
    np.testing.assert_allclose(pruned.tree_.value[:, 0, 0], (w * (y == 0)) @ paths / (w @ paths))


def test_a_leaf_of_little_more_than_its_errors_is_all_errors():
    # Each light leaf has W = 1.4 and e = 1.05, so it expects 1.4 errors: 4.26 in all, against 4.25 + 0.1.
    X, y = column(*[0] * 4, *[1] * 4, *[2] * 2), [0, 1, 2, 3] * 2 + [0, 0]
    w = np.array([0.35] * 8 + [4.0] * 2)
    expected = upper_errors(10.8, 2.1) <= 2 * 1.4 + upper_errors(8, 0) + 0.1
    assert upper_errors(1.4, 1.05) == pytest.approx(1.4)
    assert (ID3Classifier(pruning="error_based").fit(X, y, w).get_n_leaves() == 1) == expected


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("seed", range(3))
def test_pruning_on_validation_data(criterion, seed):
    X, y, _ = problem(seed, criterion, n_rows=400)
    estimator, held = cart(criterion).fit(X[:250], y[:250]), (X[250:], y[250:])
    tree, paths = estimator.tree_, estimator.decision_path(held[0]).toarray()
    if criterion == "gini":
        losses = estimator.classes_[tree.value[:, 0].argmax(axis=1)] != held[1][:, None]
    else:
        losses = (tree.value[:, 0, 0] - held[1][:, None]) ** 2
    assert_same_tree(prune(estimator, *held), bottom_up(tree, (losses * paths).sum(axis=0).__getitem__))
    alphas = estimator.cost_complexity_pruning_path(X[:250], y[:250]).ccp_alphas
    best = max(cart(criterion, ccp_alpha=alpha).fit(X[:250], y[:250]).score(*held) for alpha in alphas)
    assert prune(estimator, *held, method="ccp").score(*held) == pytest.approx(best)
    assert estimator.tree_ is tree


@pytest.mark.parametrize(
    ("seed", "scoring"),
    [
        (0, None),
        (1, None),
        (2, None),
        (2, "accuracy"),
        (3, "neg_mean_squared_error"),
        (6, "f1_macro"),
        (9, "r2"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*none of the levels")
def test_cross_validation_picks_what_refitting_would(seed, scoring):
    estimator, X, y = grown(seed)
    if seed in (3, 9):
        estimator, y = cart("squared_error", min_samples_leaf=5), mixed_table(seed, 250)[2]
    if seed == 2:
        # C4.5 snaps thresholds to the values of all the rows that it is given, so these are left out.
        X = X[["job", "size", "owner"]]
    folds, starts = (
        KFold(4, shuffle=True, random_state=0),
        estimator.cost_complexity_pruning_path(X, y).ccp_alphas,
    )
    alphas = [*np.sqrt(starts[:-1] * starts[1:]), 99]
    scorer = scoring or "neg_brier_score"
    scores = np.array(
        [
            cross_val_score(clone(estimator).set_params(ccp_alpha=alpha), X, y, cv=folds, scoring=scorer)
            for alpha in alphas
        ]
    )
    mean = scores.mean(axis=1)
    best = np.flatnonzero(mean >= mean.max() - 1e-12)[-1]
    within = np.flatnonzero(mean >= mean.max() - scores[best].std(ddof=1) / 2 - 1e-12)[-1]
    for rule, index in (("min", best), ("1se", within)):
        fitted = (
            clone(estimator)
            .set_params(pruning=CostComplexityCV(folds, rule, None if seed == 3 else scoring))
            .fit(X, y)
        )
        np.testing.assert_allclose(fitted.pruning_path_.mean_score, mean)
        assert fitted.ccp_alpha_ == fitted.pruning_path_.ccp_alphas[index] >= starts[index]
        assert_same_tree(fitted, clone(estimator).set_params(ccp_alpha=alphas[index]).fit(X, y))


@pytest.mark.parametrize("pruning", ["ccp_cv", ReducedError(0.4)])
def test_resampling_is_repeatable_and_copes_with_rare_classes(pruning):
    table, y, _ = mixed_table(0)
    y[0] = "one"
    first, second = (cart("gini", pruning=pruning).fit(table, y) for _ in range(2))
    assert_same_tree(first, second)
    assert 1 < first.get_n_leaves() < cart("gini").fit(table, y).get_n_leaves() / 2
    assert not hasattr(first.set_params(pruning=None).fit(table, y), "ccp_alpha_")


@pytest.mark.parametrize("pruning", ["pessimistic", "minimum_error", "error_based"])
def test_counting_pruners_refuse_regression(pruning):
    with pytest.raises(ValueError, match=f"{pruning}.*classification only"):
        cart("squared_error", pruning=pruning).fit(column(1, 2), [1, 2])


@pytest.mark.parametrize("pruning", list(dtree_rs.available()["pruners"]))
def test_a_chain_prunes(pruning):
    assert (
        cart("gini", pruning=pruning).fit(np.arange(3000)[:, None], np.arange(3000) % 2).get_n_leaves()
        <= 3000
    )


def test_the_recipe_merges_leaves_without_changing_a_class():
    table, y, _ = mixed_table(0)
    full = cart("gini", max_depth=5).fit(table, y)
    merged = cart("gini", max_depth=5, pruning=run_page("docs/recipes.md")["MergeSameClass"]()).fit(table, y)
    assert merged.get_n_leaves() < full.get_n_leaves()
    np.testing.assert_array_equal(merged.predict(table), full.predict(table))


def test_the_context_grows_and_applies():
    X, y, _ = problem(0, "gini", n_rows=100)

    class Half(dtree_rs.Pruner):
        def prune(self, tree, context):
            half = context.grow(np.arange(50))
            np.testing.assert_array_equal(context.apply(half, [70, 3]), half.apply(X[[70, 3]]))
            assert context.sample_weight.sum() == len(context.y) == 100
            return half

    np.testing.assert_array_equal(
        cart("gini", pruning=Half()).fit(X, y).predict(X), cart("gini").fit(X[:50], y[:50]).predict(X)
    )


def test_the_root_alone_scores_as_the_class_shares():
    X, y = np.arange(100)[:, None], np.arange(100) < 30
    assert cart("gini", pruning="ccp_cv").fit(X, y).pruning_path_.mean_score[-1] == pytest.approx(-0.21)


def test_given_folds_number_the_rows_of_weight_zero_too():
    X, y, w = problem(1, "gini", n_rows=200)
    paths = [
        cart("gini", pruning=CostComplexityCV(PredefinedSplit((np.arange(200) % 3)[rows])))
        .fit(X[rows], y[rows], w[rows])
        .pruning_path_
        for rows in (slice(None), w > 0)
    ]
    np.testing.assert_allclose(paths[0].mean_score, paths[1].mean_score)


def test_ccp_cv_keeps_the_subtree_that_it_reports():
    X, y = np.repeat([0, 1, 2], 5)[:, None], [0, 0, 1, 1, 1] * 3
    tree = cart("gini", pruning="ccp_cv").fit(X, y)
    assert [tree.get_n_leaves()] == tree.pruning_path_.n_leaves.tolist() == [1]
    assert cart("gini", ccp_alpha=tree.ccp_alpha_).fit(X, y).get_n_leaves() == 1


def test_folds_from_a_generator_serve_every_fit():
    X, y = np.arange(40)[:, None], np.arange(40) % 7 < 3
    folds = GroupKFold(4).split(X, y, np.arange(40) % 8)
    tree = cart("gini", pruning=CostComplexityCV(folds))
    assert tree.fit(X, y).ccp_alpha_ == tree.fit(X, y).ccp_alpha_


BY_CLASS = [
    score + mean for score in ("precision", "recall", "f1", "jaccard") for mean in ("_macro", "_weighted")
]
MANY_CLASSES = ["accuracy", "balanced_accuracy", "neg_log_loss", "neg_brier_score", *BY_CLASS]
ERRORS = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "mean_poisson_deviance"]


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [
        *((name, 3) for name in MANY_CLASSES),
        *((name, 2) for name in ("roc_auc", "neg_brier_score", "neg_log_loss", "f1", "precision", "recall")),
        *((name, 0) for name in ("r2", *(f"neg_{error}" for error in ERRORS))),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
def test_named_scorers_give_what_scikit_learns_do(name, n_classes, weighted):
    X, classes, values = mixed_table(0, 150)
    y = {0: np.abs(values), 2: (classes == "top") * 1, 3: classes}[n_classes]
    w = np.random.default_rng(0).integers(1, 9, 150) / 4 if weighted else None
    make = C45Classifier if n_classes and weighted else lambda: cart("gini" if n_classes else "poisson")
    by_name, by_scorer = (
        make().set_params(pruning=CostComplexityCV(2, scoring=scoring), min_samples_leaf=3).fit(X, y, w)
        for scoring in (name, get_scorer(name))
    )
    np.testing.assert_allclose(
        by_name.pruning_path_.mean_score, by_scorer.pruning_path_.mean_score, atol=1e-9
    )


@pytest.mark.parametrize(
    ("criterion", "scoring"),
    [("absolute_error", "neg_mean_absolute_error"), ("poisson", "neg_mean_poisson_deviance")],
)
def test_regression_is_scored_by_its_own_error(criterion, scoring):
    X, _, y = mixed_table(0)
    own, named = (
        cart(criterion, pruning=CostComplexityCV(scoring=one)).fit(X, np.abs(y)).pruning_path_
        for one in (None, get_scorer(scoring))
    )
    np.testing.assert_allclose(own.mean_score, named.mean_score)


def test_ccp_cv_keeps_the_splits_that_rank_a_rare_class():
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 4))
    y = rng.random(20_000) < np.where(X[:, 0] > 0.75, 0.14, 0.02)
    tree = cart("gini", pruning="ccp_cv").fit(X[:6000], y[:6000])
    assert 1 < tree.get_n_leaves() < 10
    assert roc_auc_score(y[6000:], tree.predict_proba(X[6000:])[:, 1]) > 0.7


def test_folds_without_a_positive_are_left_out_of_the_auc():
    X, y = np.arange(60)[:, None], np.arange(60) >= 56
    assert cart("gini", pruning=CostComplexityCV(scoring="roc_auc")).fit(X, y).get_n_leaves() == 2
