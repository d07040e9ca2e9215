"""The recipes in the docs, against naive versions and inside searches, pruners and forests."""

from itertools import permutations

import numpy as np
import pytest
from pages import run_page
from reference import assert_greedy, cuts, decrease, impurity_of, problem, rows_by_node
from scipy import stats
from sklearn.base import clone, is_classifier
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import GridSearchCV, KFold, train_test_split

import dtree_rs
from dtree_rs import DecisionTreeClassifier, DecisionTreeRegressor, testing

SEEDS = pytest.mark.parametrize("seed", range(3))
TIMES = [1, 2, 3, 4, 6]


def recipe(name):
    pages = (run_page(f"docs/recipes{suffix}.md") for suffix in ("", "-outcomes", "-constraints"))
    return next(page[name] for page in pages if name in page)


def sample(seed, n=300):
    """Features, and each kind of target and side data."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)).round(1)
    classes = (X[:, 0] + X[:, 1] + rng.normal(size=n) > 0).astype(int)
    event, dropout = np.ceil(rng.exponential(3 * np.exp(-X[:, 0]))), rng.integers(1, 12, n)
    treated = rng.integers(0, 2, n)
    return {
        "X": X,
        "classes": classes,
        "amounts": rng.poisson(np.exp(X[:, 0])) * rng.gamma(4, 1, n),
        "survival": np.column_stack([np.minimum(event, dropout), event <= dropout]),
        "trial": np.column_stack([3 * treated * (X[:, 0] > 0) + rng.normal(size=n), treated]),
        "costs": np.column_stack([classes, (1 - classes) * rng.uniform(1, 5, n)]),
        "members": (X[:, 0] + rng.normal(size=n) / 2 > 0).astype(int),
        "groups": rng.integers(0, 30, n),
    }


def leaves_of(estimator, X):
    members = rows_by_node(estimator, X)
    return [rows for node, rows in enumerate(members) if not estimator.tree_.children(node)]


def at_risk_and_events(y, w, time):
    """For rows whose times are on the grid or beyond it."""
    return w[y[:, 0] >= time].sum(), w[(y[:, 0] == time) & (y[:, 1] == 1)].sum()


@SEEDS
def test_survival_agrees_with_a_naive_version(seed):
    data, grid = sample(seed, 50), range(1, 7)
    X, y, w = data["X"], data["survival"], np.random.default_rng(seed).integers(1, seed + 2, 50)

    def log_rank(rows, left):
        excess = variance = 0
        for time in grid:
            n, events = at_risk_and_events(y[rows], w[rows], time)
            n_left, events_left = at_risk_and_events(y[rows[left]], w[rows[left]], time)
            if n > 1:
                excess += events_left - events * n_left / n
                variance += events * n_left * (n - n_left) * (n - events) / (n * n * (n - 1))
        return excess**2 / variance / w[rows].sum() if variance else -np.inf

    criterion = recipe("LogRank")(grid)
    tree = DecisionTreeRegressor(criterion=criterion, max_depth=2, min_samples_leaf=5).fit(X, y, w)
    assert_greedy(tree, X, y, w, log_rank)
    loss = 0
    for rows in leaves_of(tree, X):
        repeated = y[rows].repeat(w[rows], axis=0)
        censored = stats.CensoredData.right_censored(repeated[:, 0], repeated[:, 1] == 0)
        np.testing.assert_allclose(tree.predict(X[rows])[0], stats.ecdf(censored).sf.evaluate(grid))
        counts = [at_risk_and_events(y[rows], w[rows], time) for time in grid]
        loss += sum(events * (1 - events / n) for n, events in counts if n)
    assert tree.score(X, y, sample_weight=w) == pytest.approx(-loss / w.sum())
    testing.check_criterion(criterion, y)


def test_concordance_agrees_with_a_count_of_pairs():
    data = sample(0, 80)
    X, y = data["X"], data["survival"]
    tree = DecisionTreeRegressor(criterion=recipe("LogRank")(TIMES), max_depth=2).fit(X, y)
    outlook = tree.predict(X).sum(axis=1)
    credits = [
        0.5 if outlook[first] == outlook[second] else outlook[first] < outlook[second]
        for first, second in permutations(range(80), 2)
        if y[first, 1] and (y[first, 0], 0) < (y[second, 0], 1 - y[second, 1])
    ]
    assert recipe("concordance")(tree, X, y) == pytest.approx(np.mean(credits))


@SEEDS
def test_an_honest_tree_takes_its_effects_from_the_other_half(seed):
    data = sample(seed, 120)
    X, y = data["X"], data["trial"]
    plain = DecisionTreeRegressor(criterion=recipe("Uplift")(), max_depth=5)
    honest = recipe("fit_honestly")(clone(plain), X, y)
    X_split, X_leaf, y_split, y_leaf = train_test_split(X, y, test_size=0.5, random_state=0)
    np.testing.assert_array_equal(honest.apply(X), plain.fit(X_split, y_split).apply(X))
    expected = np.zeros(len(X))
    for held_out, rows in zip(rows_by_node(plain, X_leaf), rows_by_node(plain, X), strict=True):
        outcome, treated = y_leaf[held_out].T
        if len(set(treated)) == 2:
            expected[rows] = outcome[treated == 1].mean() - outcome[treated == 0].mean()
    np.testing.assert_allclose(honest.predict(X), expected)


def test_an_honest_forest_finds_the_effect():
    data = sample(0, 600)
    forest = dtree_rs.RandomForestRegressor(10, criterion=recipe("Uplift")(), max_depth=2, random_state=0)
    honest = recipe("fit_honestly")(forest, data["X"], data["trial"])
    np.testing.assert_allclose(honest.predict([[-1, 0, 0, 0], [1, 0, 0, 0]]), [0, 3], atol=0.6)


@pytest.mark.parametrize("chance", [0.2, 0.5])
def test_the_true_effect_has_the_lowest_uplift_loss(chance):
    rng = np.random.default_rng(0)
    treated = rng.random(20_000) < chance
    y = np.column_stack([1 + 2 * treated + rng.normal(size=20_000), treated])
    losses = [recipe("Uplift")(chance).loss(y, np.full((20_000, 1), one)).mean() for one in (1.7, 2, 2.3)]
    assert np.argmin(losses) == 1


@pytest.mark.parametrize("power", [1.2, 1.8])
def test_the_tweedie_loss_is_the_deviance(power):
    y, means = sample(0)["amounts"], np.linspace(0.1, 9, 300)
    loss = recipe("Tweedie")(power).loss(y, means[:, None])
    assert loss.mean() == pytest.approx(mean_tweedie_deviance(y, means, power=power))


def test_quantiles_agree_with_a_naive_version():
    data, levels = sample(0), [0.1037, 0.5037, 0.9037]
    X, y, X_new = data["X"], data["amounts"], sample(1, 10)["X"]
    forest = dtree_rs.RandomForestRegressor(5, min_samples_leaf=10, random_state=0).fit(X, y)
    for row, answers in zip(X_new, recipe("quantiles")(forest, X, y, X_new, levels), strict=True):
        neighbours = [y[tree.apply(X) == tree.apply([row])] for tree in forest.estimators_]
        below = np.mean([(near[:, None] <= y).mean(axis=0) for near in neighbours], axis=0)
        assert list(answers) == [y[below >= level].min() for level in levels]


def best_cuts(X, rows, gain):
    """For each feature that varies: its best gain, the rows that go left, and its number of cuts."""
    found = {}
    for feature in range(X.shape[1]):
        scored = [(round(gain(rows, left), 12), left) for left in cuts(X[rows, feature])]
        if scored:
            found[feature] = (*max(scored, key=lambda one: one[0]), len(scored))
    return found


def assert_chooses(estimator, X, y, impurity, merit):
    """Each node takes the feature of highest `merit(feature, path, gain, table, n_cuts)`; None bars one."""
    tree, members = estimator.fit(X, y).tree_, rows_by_node(estimator, X)
    gain, paths = decrease(impurity_of(impurity), y, np.ones(len(y))), {0: []}
    assert tree.node_count > 3
    for node, rows in enumerate(members):
        if len(set(y[rows])) == 1 or len(paths[node]) == estimator.max_depth:
            assert not tree.children(node)
            continue
        found, merits = best_cuts(X, rows, gain), {}
        for feature, (best, left, n_cuts) in found.items():
            table = stats.contingency.crosstab(left, y[rows]).count
            if (score := merit(feature, paths[node], best, table, n_cuts)) is not None:
                merits[feature] = score
        assert bool(tree.children(node)) == bool(merits)
        if merits:
            feature = tree.feature[node]
            assert merits[feature] == pytest.approx(max(merits.values()))
            assert set(members[tree.children_left[node]]) == set(rows[found[feature][1]])
            paths.update({child: [*paths[node], feature] for child in tree.children(node)})


@SEEDS
def test_feature_costs_agree_with_a_naive_version(seed):
    data, costs = sample(seed, 80), [9, 2, 0, 1]

    def merit(feature, path, gain, table, n_cuts):
        return (2**gain - 1) / np.sqrt(costs[feature] + 1)

    tree = DecisionTreeClassifier(criterion=recipe("EG2")(costs, 0.5), max_depth=3)
    assert_chooses(tree, data["X"], data["classes"], "entropy", merit)


@SEEDS
def test_interactions_agree_with_a_naive_version(seed):
    data, groups = sample(seed, 80), [[0, 2], [1, 2]]

    def merit(feature, path, gain, table, n_cuts):
        return gain if any(all(one in group for one in [*path, feature]) for group in groups) else None

    tree = DecisionTreeClassifier(criterion=recipe("Interactions")(groups), max_depth=3)
    assert_chooses(tree, data["X"], data["classes"], "gini", merit)
    assert tree.set_params(criterion__groups=[]).fit(data["X"], data["classes"]).get_n_leaves() == 1


@SEEDS
def test_p_values_agree_with_a_naive_version(seed):
    data = sample(seed, 150)
    X = np.column_stack([data["X"][:, 0] > 0, data["X"][:, 1:].round()])

    def merit(feature, path, gain, table, n_cuts):
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
        p_value = n_cuts * stats.chi2.sf(((table - expected) ** 2 / expected).sum(), 1)
        return -np.log(p_value) if p_value <= 0.1 else None

    tree = DecisionTreeClassifier(criterion=recipe("Bonferroni")(0.1), max_depth=3)
    assert_chooses(tree, X, data["classes"], "gini", merit)


def test_p_values_do_not_favour_a_column_with_many_cuts():
    rng, roots = np.random.default_rng(0), []
    trees = [
        DecisionTreeClassifier(criterion=criterion, max_depth=1, max_bins=10)
        for criterion in ("gini", recipe("Bonferroni")(0.1))
    ]
    for _ in range(800):
        X, y = np.column_stack([rng.integers(0, 2, 200), rng.normal(size=200)]), rng.integers(0, 2, 200)
        roots.append([tree.fit(X, y).tree_.feature[0] for tree in trees])
    by_gain, by_p_value = (chosen[chosen >= 0].mean() for chosen in np.transpose(roots))
    assert by_gain > 0.75
    assert 0.3 < by_p_value < 0.6


@SEEDS
def test_fairness_agrees_with_a_naive_version(seed):
    X, y, weights = problem(seed, "gini", n_rows=40)
    y, members, w = y % 2, np.arange(40) % 2, np.ones(40) if weights is None else weights
    about_class, about_group = (decrease(impurity_of("entropy"), labels, w) for labels in (y, members))
    criterion = recipe("Fair")(0.7)
    tree = DecisionTreeClassifier(criterion=criterion, max_depth=3).fit(X, y, weights, side_data=members)
    assert_greedy(tree, X, y, w, lambda rows, left: about_class(rows, left) - 0.7 * about_group(rows, left))
    testing.check_criterion(criterion, y, members)


def test_the_fairness_penalty_narrows_the_gap():
    data, new, gaps = sample(0, 1000), sample(1, 1000), []
    for strength in (0, 1):
        tree = DecisionTreeClassifier(criterion=recipe("Fair")(strength), max_depth=3)
        answers = tree.fit(data["X"], data["classes"], side_data=data["members"]).predict(new["X"])
        gaps.append(abs(answers[new["members"] == 1].mean() - answers[new["members"] == 0].mean()))
        assert np.mean(answers == new["classes"]) > 0.62
    assert gaps[1] < gaps[0] / 2


@SEEDS
def test_the_group_rule_cuts_the_full_tree_short(seed):
    data = sample(seed)
    X, y, groups = data["X"], data["classes"], data["groups"]
    weights = np.random.default_rng(seed).integers(0, 3, len(y))
    full = DecisionTreeClassifier().fit(X, y, weights)
    counts = [len(set(groups[rows[weights[rows] > 0]])) for rows in rows_by_node(full, X)]
    nodes = range(full.tree_.node_count)
    thin = [node for node in nodes if any(counts[child] < 8 for child in full.tree_.children(node))]
    tree = DecisionTreeClassifier(stopping=recipe("MinGroups")(8)).fit(X, y, weights, side_data=groups)
    assert tree.get_n_leaves() > 1
    np.testing.assert_array_equal(tree.tree_.apply(X), full.tree_.collapse(thin).apply(X))


@SEEDS
def test_pruning_by_cost_costs_no_more_on_new_rows(seed):
    data, new, bills = sample(seed, 600), sample(9, 5000), []
    for pruning in (None, "ccp_cv", "reduced_error"):
        tree = DecisionTreeClassifier(criterion=recipe("Costs")(), pruning=pruning)
        answers = tree.fit(data["X"], data["classes"], side_data=data["costs"]).predict(new["X"])
        bills.append(new["costs"][np.arange(5000), answers].mean())
    assert max(bills[1:]) <= bills[0]


# Each recipe's arguments, target, side data, and a parameter to search.
USES = {
    "Tsallis": ([], "classes", None, {"criterion__q": [1.2, 6]}),
    "Costs": ([], "classes", "costs", {"max_depth": [1, 3]}),
    "Uplift": ([], "trial", None, {"max_depth": [1, 3]}),
    "Tweedie": ([], "amounts", None, {"criterion__power": [1.1, 1.9]}),
    "LogRank": ([TIMES], "survival", None, {"criterion__times": [[1, 3, 6], TIMES]}),
    "EG2": ([[9, 2, 0, 1]], "classes", None, {"criterion__strength": [0, 3]}),
    "Interactions": ([[[0, 2], [1, 3]]], "classes", None, {"criterion__groups": [[[0, 1]], [[2, 3]]]}),
    "Bonferroni": ([], "classes", None, {"criterion__alpha": [1e-30, 0.05]}),
    "Fair": ([], "classes", "members", {"criterion__strength": [0, 2]}),
    "MinGroups": ([], "classes", "groups", {"stopping__least": [2, 29]}),
}
EVERY_USE = pytest.mark.parametrize("name", USES)


def use(name, kind="DecisionTree", **params):
    """An estimator with the recipe in it, and X, y and side data to fit it on."""
    (arguments, target, side, _), data = USES[name], sample(0)
    params["stopping" if name == "MinGroups" else "criterion"] = recipe(name)(*arguments)
    make = getattr(dtree_rs, kind + ("Classifier" if target == "classes" else "Regressor"))
    estimator = make(max_depth=3, min_samples_leaf=10, random_state=0, **params)
    return estimator, data["X"], data[target], data.get(side)


def fit_on(rows, estimator, X, y, side_data):
    return clone(estimator).fit(X[rows], y[rows], side_data=None if side_data is None else side_data[rows])


@EVERY_USE
def test_a_parallel_search_scores_as_a_loop_does(name):
    tree, X, y, side_data = use(name)
    scoring, folds = recipe("concordance") if name == "LogRank" else None, list(KFold(2).split(X))
    search = GridSearchCV(tree, USES[name][3], scoring=scoring, cv=folds, n_jobs=2, error_score="raise")
    results = search.fit(X, y, side_data=side_data).cv_results_
    for params, mean in zip(results["params"], results["mean_test_score"], strict=True):
        tree.set_params(**params)
        score = scoring or type(tree).score
        scores = [score(fit_on(train, tree, X, y, side_data), X[test], y[test]) for train, test in folds]
        assert mean == pytest.approx(np.mean(scores))
    assert len(set(results["mean_test_score"])) == 2


def values_of(estimator, X):
    return (
        estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X).reshape(len(X), -1)
    )


def mean_loss(name, criterion, y, values, side_data):
    return np.mean(criterion.loss(y, values, side_data) if name == "Costs" else criterion.loss(y, values))


WITH_LOSS = ("Costs", "Uplift", "Tweedie", "LogRank", "Fair")


@EVERY_USE
def test_cross_validated_pruning(name):
    folds = list(KFold(3, shuffle=True, random_state=0).split(range(300)))
    full, X, y, side_data = use(name)
    full.set_params(max_depth=5).fit(X, y, side_data=side_data)
    pruned = clone(full).set_params(pruning=dtree_rs.pruning.CostComplexityCV(folds))
    assert 1 < pruned.fit(X, y, side_data=side_data).get_n_leaves() <= full.get_n_leaves()
    if name in WITH_LOSS:
        losses = []
        for train, test in folds:
            values = values_of(fit_on(train, full, X, y, side_data), X[test])
            held_out = None if side_data is None else side_data[test]
            losses.append(mean_loss(name, full.criterion, y[test], values, held_out))
        # An alpha of 0 removes the splits that gain nothing, which changes no loss.
        assert pruned.pruning_path_["mean_score"][0] == pytest.approx(-np.mean(losses))


@EVERY_USE
def test_a_forest_scores_out_of_bag(name):
    forest, X, y, side_data = use(name, "RandomForest", n_estimators=25, oob_score=True)
    forest.fit(X, y, side_data=side_data)
    values = forest.oob_decision_function_ if is_classifier(forest) else forest.oob_prediction_
    if name in WITH_LOSS:
        loss = mean_loss(name, forest.criterion, y, values.reshape(len(y), -1), side_data)
        assert forest.oob_score_ == pytest.approx(-loss)
    else:
        assert forest.oob_score_ == pytest.approx(np.mean(values.argmax(axis=1) == y))
        assert forest.oob_score_ > 0.65


def test_side_data_follows_the_rows_that_a_tree_drew():
    forest, X, y, groups = use("MinGroups", "RandomForest", n_estimators=5)
    forest.set_params(stopping__least=15, max_depth=None).fit(X, y, side_data=groups)
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert all(len(set(groups[drawn[rows]])) >= 15 for rows in leaves_of(tree, X[drawn]))

    forest, X, y, costs = use("Costs", "RandomForest", n_estimators=5)
    forest.fit(X, y, side_data=costs)
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        for rows in leaves_of(tree, X[drawn]):
            assert tree.predict(X[drawn[rows]])[0] == costs[drawn[rows]].sum(axis=0).argmin()
