"""Columns with many levels, and `category_penalty`."""

import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import CLASSIFICATION, REGRESSION, cart, forced, mixed_table
from pages import run_page
from reference import assert_same_tree, rows_by_node
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

import dtree_rs
from dtree_rs import criteria

pytestmark = pytest.mark.filterwarnings("ignore:.*none of the levels")
MODELS = {
    "tree": dtree_rs.DecisionTreeClassifier(max_depth=6),
    "full tree": dtree_rs.DecisionTreeClassifier(),
    "entropy": dtree_rs.DecisionTreeClassifier(criterion="entropy", max_depth=6, class_weight="balanced"),
    "plugin": dtree_rs.DecisionTreeClassifier(criterion=run_page("docs/recipes.md")["Twoing"](), max_depth=6),
    "forest": dtree_rs.RandomForestClassifier(30, random_state=0),
    "extra trees": dtree_rs.ExtraTreesClassifier(30, random_state=0),
    "boosting": dtree_rs.GradientBoostingClassifier(n_estimators=30),
    "second order": dtree_rs.GradientBoostingClassifier(n_estimators=30, second_order=True),
}


def levels(codes):
    return pd.DataFrame({"level": pd.Categorical(codes)})


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("n_classes", "weighted"), [(2, False), (2, True), (5, False)])
def test_noise_and_identifiers_do_no_harm(name, n_classes, weighted):
    rng = np.random.default_rng(0)
    X, y = make_classification(10_000, 6, n_informative=4, n_classes=n_classes, flip_y=0.2, random_state=0)
    X, w = pd.DataFrame(X).add_prefix("x"), rng.lognormal(size=5000) if weighted else None

    def fit(X):
        model = clone(MODELS[name]).fit(X[:5000], y[:5000], w)
        shares = model.predict_proba(X[5000:])
        return roc_auc_score(np.eye(n_classes)[y[5000:]], shares), model.feature_importances_[-1]

    clean = fit(X)[0]
    for codes in (rng.integers(0, 1000, 10_000), np.arange(10_000)):
        auc, importance = fit(X.join(levels(codes)))
        assert auc > clean - 0.01
        assert importance < 0.03


@pytest.mark.parametrize("criterion", REGRESSION)
def test_noise_does_no_harm_in_regression(criterion):
    rng = np.random.default_rng(0)
    X = levels(rng.integers(0, 300, 3000)).assign(x=rng.random(3000))
    y = rng.poisson(2 + 3 * X["x"]) + rng.random(3000)
    assert cart(criterion, max_depth=5).fit(X, y).feature_importances_[0] < 0.03
    assert cart(criterion, max_depth=5, category_penalty=0).fit(X, y).feature_importances_[0] > 0.3


def test_an_interaction_with_the_levels_is_learned():
    rng = np.random.default_rng(0)
    X = levels(np.arange(12_000) % 30).assign(x=rng.normal(size=12_000))
    y = (
        rng.normal(size=30)[np.arange(12_000) % 30] * np.sign(X["x"])
        + (X["x"] > 0)
        + rng.normal(size=12_000) / 3
    )
    assert cart("squared_error", max_depth=4).fit(X[:6000], y[:6000]).score(X[6000:], y[6000:]) > 0.85


@pytest.mark.parametrize(("criterion", "max_depth"), [("gini", None), ("entropy", 5), ("gain_ratio", None)])
def test_a_class_for_each_level_is_learned(criterion, max_depth):
    y = np.arange(520) % 26
    assert cart(criterion, max_depth=max_depth).fit(levels(y), y).score(levels(y), y) == 1


@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", lambda s: criteria.Gini().impurity(s)]
)
@pytest.mark.parametrize("telling", [0, 500])
def test_one_telling_level_among_a_thousand_is_split_off(criterion, telling):
    rng = np.random.default_rng(0)
    codes = np.r_[np.full(200, telling), rng.choice(np.delete(np.arange(1000), telling), 10_000)]
    y = (codes == telling) | (rng.random(10_200) < 0.1)
    tree = cart(criterion, max_depth=1).fit(levels(codes), y).tree_
    assert min(tree.categories(0), key=len) == [telling]
    assert tree.n_node_samples[1 + (not tree.missing_go_to_left[0])] == 10_000


@pytest.mark.parametrize("seed", range(30))
def test_the_charge_is_the_documented_one(seed):
    rng = np.random.default_rng(seed)
    k, penalty = rng.integers(11, 30), rng.choice([0.5, 1, 2])
    codes = np.r_[np.arange(k), rng.integers(0, k, 500)]
    y = rng.normal(size=len(codes)) + (rng.normal(size=k) * 0.25)[codes] + (codes == 3) * (seed % 2)

    def gain(side):
        return side.sum() * (~side).sum() / len(y) * (y[side].mean() - y[~side].mean()) ** 2

    order = np.argsort([y[codes == level].mean() for level in range(k)])
    offers = [(np.isin(codes, order[:size]), 1.5 * (k - 1)) for size in range(1, k)]
    offers += [(codes == level, 3 * np.log(k)) for level in range(k) if (codes == level).sum() >= 20]
    side, charge = max(offers, key=lambda offer: gain(offer[0]) - penalty * offer[1] * y.var())
    estimator = cart("squared_error", max_depth=1, category_penalty=penalty)
    if gain(side) > penalty * charge * y.var():
        tree = estimator.fit(levels(codes), y).tree_
        assert sorted(set(codes[side].tolist())) in tree.categories(0)
        assert tree.gain[0] == pytest.approx(gain(side) / len(y))
    else:
        with pytest.warns(UserWarning, match="category_penalty=0"):
            assert estimator.fit(levels(codes), y).get_n_leaves() == 1


@pytest.mark.parametrize("name", ["full tree", "forest", "boosting"])
def test_a_lookup_table_warns(name):
    X, y = pd.DataFrame({"state": [f"state {row}" for row in range(50)]}), np.arange(50) % 2
    with pytest.warns(UserWarning, match="'state' has 50 levels.*category_penalty=0"):
        clone(MODELS[name]).fit(X, y)
    assert clone(MODELS[name]).set_params(category_penalty=0).fit(X, y).score(X, y) > 0.9


def test_ten_levels_are_free():
    rng = np.random.default_rng(0)
    X, y = levels(np.r_[rng.integers(0, 10, 500), [np.nan] * 9]), rng.random(509)
    assert_same_tree(cart("poisson").fit(X, y), cart("poisson", category_penalty=0).fit(X, y), exact=True)


@pytest.mark.parametrize("criterion", CLASSIFICATION + REGRESSION)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_charge_keeps_every_promise(criterion, weighted):
    X, classes, values = mixed_table(0, 3000)
    rng = np.random.default_rng(0)
    X = X.join(levels(pd.qcut(values + rng.normal(size=3000), 60, labels=False)))
    y, w = classes if criterion in CLASSIFICATION else np.abs(values), rng.random(3000) ** weighted
    estimator = cart(criterion, max_depth=10, n_jobs=1)
    expected, order = clone(estimator).fit(X, y, w), rng.permutation(3000)
    assert expected.feature_importances_[-1] > 0.2
    assert list(map(len, rows_by_node(expected, X))) == expected.tree_.n_node_samples.tolist()
    assert_same_tree(clone(estimator).fit(X.iloc[order], y[order], w[order] * 1e-30), expected)
    for settings in ({"strategy": "sort"}, {"strategy": "presorted"}, {"portable": True}, {"threads": 3}):
        assert_same_tree(forced(estimator, **settings).fit(X, y, w), expected, exact=True)


@pytest.mark.parametrize("concave", [False, True])
def test_a_plugin_pays_what_the_built_in_does(concave):
    X, classes, values = mixed_table(0, 3000)
    X = X.join(levels(pd.qcut(values + np.random.default_rng(0).normal(size=3000), 60, labels=False)))
    mine = type("Mine", (dtree_rs.Criterion,), {"impurity": criteria.Gini.impurity, "concave": concave})()
    y = classes == "top"
    assert_same_tree(cart(mine, max_depth=6).fit(X, y), cart("gini", max_depth=6).fit(X, y))


def test_a_forest_draws_on_when_a_column_cannot_pay():
    rng = np.random.default_rng(0)
    X = levels(rng.integers(0, 200, 2000)).assign(x=rng.random(2000))
    forest = dtree_rs.RandomForestRegressor(20, max_features=1, max_depth=1, random_state=0).fit(X, X["x"])
    assert {tree.tree_.feature[0] for tree in forest} == {1}


@pytest.mark.parametrize("copying", ["all twice", "oversampled", "bootstrap"])
@pytest.mark.parametrize("n_levels", [200, None])
@pytest.mark.parametrize(
    "model",
    [
        dtree_rs.DecisionTreeClassifier(max_depth=4),
        dtree_rs.RandomForestClassifier(20, min_samples_leaf=5, random_state=0),
        dtree_rs.GradientBoostingClassifier(n_estimators=50),
    ],
    ids=lambda model: type(model).__name__,
)
def test_copied_rows_let_no_noise_or_identifier_in(model, n_levels, copying):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6000, 3)), columns=list("abc"))
    y = (table["a"] + table["b"] + rng.normal(size=6000) > 2.2).to_numpy()
    table["noise"] = pd.Categorical(rng.integers(n_levels, size=6000) if n_levels else range(6000))
    rows = {
        "all twice": np.arange(2000).repeat(2),
        "oversampled": np.arange(2000).repeat(1 + 7 * y[:2000]),
        "bootstrap": rng.integers(2000, size=2000),
    }[copying]

    def area(X):
        with warnings.catch_warnings(action="ignore"):
            return roc_auc_score(y[2000:], model.fit(X.iloc[rows], y[rows]).predict_proba(X[2000:])[:, 1])

    assert area(table) > area(table.drop(columns="noise")) - 0.015


@pytest.mark.parametrize("noise", [0, 1])
def test_equal_rows_that_are_no_copies_keep_their_say(noise):
    """Either nothing but the level tells the rows apart, or their targets differ."""
    rng = np.random.default_rng(0)
    product = np.arange(300).repeat(20)
    effect, price = rng.normal(size=(2, 300))
    table = pd.DataFrame({"product": pd.Categorical(product), "price": noise * price[product]})
    tree = dtree_rs.DecisionTreeRegressor(max_depth=3).fit(
        table, effect[product] + noise * rng.normal(size=6000)
    )
    assert tree.score(table, effect[product]) > 0.85


def test_one_very_common_row_does_not_raise_the_charge():
    rng = np.random.default_rng(0)
    shop, x, noise = rng.integers(50, size=3000), rng.normal(size=3000), rng.normal(size=3000)
    table = pd.DataFrame({"shop": pd.Categorical(shop), "x": x})
    rows = np.r_[:3000, :30, [0] * 500]
    tree = dtree_rs.DecisionTreeRegressor(max_depth=1).fit(table.iloc[rows], (shop % 2 + noise)[rows])
    assert tree.tree_.feature[0] == 0


def test_levels_of_equal_means_split_alike_in_any_order_of_the_rows():
    table = pd.DataFrame({"kind": pd.Categorical(np.arange(6).repeat(30))})
    y, rng = np.tile(np.arange(30) / 7, 6), np.random.default_rng(0)
    orders = (rng.permutation(180) for _ in range(20))
    weights = (np.arange(6) + 1.1).repeat(30)
    trees = [
        dtree_rs.DecisionTreeRegressor().fit(table.iloc[rows], y[rows], weights[rows]) for rows in orders
    ]
    assert {str(tree.tree_.categories(0)) for tree in trees} == {"[[4, 5], [0, 1, 2, 3]]"}


@pytest.mark.parametrize(("n_levels", "n_each"), [(500, 4), (50, 4), (26, 9)])
@pytest.mark.parametrize("n_classes", [None, 2, 20])
def test_a_forest_learns_repeated_measurements(n_levels, n_each, n_classes):
    rng = np.random.default_rng(0)
    subject = np.arange(n_levels).repeat(n_each)
    X, new_X = (levels(subject).assign(x=rng.random(len(subject))) for _ in range(2))
    if n_classes is None:
        y, make = rng.normal(size=n_levels)[subject], dtree_rs.RandomForestRegressor
    else:
        y, make = rng.integers(n_classes, size=n_levels)[subject], dtree_rs.RandomForestClassifier
    assert make(30, max_features=None, random_state=0).fit(X, y).score(new_X, y) > 0.9


@pytest.mark.parametrize(
    "person",
    [np.r_[:1000, :100], np.r_[:1000, np.arange(9).repeat(50)], np.arange(1000).repeat(2)],
    ids=["a few twice", "a few often", "all twice"],
)
def test_a_forest_does_not_memorise_an_identifier_that_rows_share(person):
    rng = np.random.default_rng(0)
    n_rows, person = len(person), np.r_[person, 1000:3000]
    X = pd.DataFrame({"x": rng.normal(size=3000)[person], "visit": rng.random(len(person))})
    y = X["x"] + rng.normal(size=3000)[person]

    def score(X):
        forest = dtree_rs.RandomForestRegressor(30, random_state=0)
        return forest.fit(X[:n_rows], y[:n_rows]).score(X[n_rows:], y[n_rows:])

    assert score(X.join(levels(person))) > score(X) - 0.03


def test_a_forest_without_randomness_is_the_single_tree():
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=400)
    X, y = levels(codes).assign(x=rng.random(400)), rng.normal(size=40)[codes] + rng.normal(size=400)
    forest = dtree_rs.RandomForestRegressor(1, bootstrap=False).fit(X, y)
    assert_same_tree(forest[0], dtree_rs.DecisionTreeRegressor().fit(X, y))
