"""Boosting's cross-fitted order of many levels."""

import numpy as np
import pandas as pd
import pytest
from helpers import ratings
from sklearn.metrics import mean_squared_error

import dtree_rs
from dtree_rs import GradientBoostingClassifier, GradientBoostingRegressor


def users(seed, rows_each=4, n_users=500):
    """A user's effect and the noise each have a variance of 1."""
    user = np.random.default_rng(seed).permutation(np.arange(n_users).repeat(rows_each))
    noise = np.random.default_rng(seed + 100).normal(size=len(user))
    return pd.DataFrame({"user": pd.Categorical(user)}), np.random.default_rng(7).normal(size=n_users)[
        user
    ] + noise


def counts_equal_apply(model, X):
    leaves = model.apply(X).reshape(len(X), -1).T
    return all(
        (np.bincount(reached, minlength=tree.node_count) == tree.n_node_samples)[tree.feature < 0].all()
        for tree, reached in zip(model.model_.trees, leaves, strict=True)
    )


@pytest.mark.parametrize(
    "options", [{}, {"max_bins": 8}, {"subsample": 0.5}, {"n_iter_no_change": 20}], ids=str
)
def test_thin_levels_are_learned_as_well_as_they_can_be(options):
    (X, y), (new, new_y) = users(0), users(1)
    model = GradientBoostingRegressor(random_state=0, **options).fit(X, y)
    posterior_means = pd.Series(y).groupby(X["user"], observed=True).mean().to_numpy() * 4 / 5
    ideal = mean_squared_error(new_y, posterior_means[new["user"].cat.codes])
    assert mean_squared_error(new_y, model.predict(new)) < 1.05 * ideal
    # Had a row seen its own target, its loss would be near 0.8.
    assert model.train_score_[-10:].mean() > 1.1


def test_each_class_has_its_own_order():
    rng = np.random.default_rng(0)
    user = np.arange(600).repeat(3)
    y = np.where(rng.random(1800) < 0.9, user % 4, rng.integers(4, size=1800))
    model = GradientBoostingClassifier(n_estimators=20).fit({"user": [f"u{one}" for one in user]}, y)
    assert model.score({"user": [f"u{one}" for one in range(600)]}, np.arange(600) % 4) > 0.95


@pytest.mark.parametrize("weight", [None, 1e-100, 1e100])
def test_a_stored_split_parts_the_levels_by_their_mean_on_all_rows(weight):
    X, y = users(0)
    model = GradientBoostingRegressor(n_estimators=5, max_depth=2).fit(X, y, weight)
    means = pd.Series(y).groupby(X["user"], observed=True).mean()
    splits = [(tree, node) for tree in model.model_.trees for node in np.flatnonzero(tree.feature >= 0)]
    for tree, node in splits:
        left, right = tree.categories(node)
        assert sorted(left + right) == list(range(500))
        assert means[left].max() < means[right].min()
    assert len(splits) == 15
    assert model.predict({"user": [None, 9999, 1]})[:2] == pytest.approx([y.mean()] * 2, abs=0.2)


def test_identical_rows_do_not_share_a_fold():
    X = pd.DataFrame({"user": pd.Categorical(np.arange(200).repeat(2))})
    y = np.random.default_rng(0).normal(size=200).repeat(2)
    assert GradientBoostingRegressor().fit(X, y).train_score_[-1] < 0.02


@pytest.mark.parametrize("n_levels", [15, 200, 2000, None])
def test_noise_and_identifiers_get_no_order(n_levels):
    rng = np.random.default_rng(0)
    codes = np.arange(4000) if n_levels is None else rng.integers(n_levels, size=4000)
    X = pd.DataFrame({"x": rng.normal(size=4000), "noise": pd.Categorical(codes)})
    model = GradientBoostingRegressor().fit(X, X["x"] + rng.normal(size=4000))
    assert counts_equal_apply(model, X)
    assert model.feature_importances_[1] < 0.01


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_class_weights_do_not_change_which_columns_get_an_order(class_weight):
    rng = np.random.default_rng(0)
    noise, shop = rng.integers(50, size=(2, 3000))
    X = pd.DataFrame(
        {"x": rng.normal(size=3000), "noise": pd.Categorical(noise), "shop": pd.Categorical(shop)}
    )
    model = GradientBoostingClassifier(class_weight=class_weight).fit(
        X, rng.random(3000) < 0.01 + 0.1 * (shop < 9)
    )
    ordered = [
        tree.feature[np.isnan(tree.threshold) & ~np.isnan(tree.value_below)] for tree in model.model_.trees
    ]
    assert set(np.concatenate(ordered)) == {2}


def test_no_penalty_turns_the_order_off():
    X, y = ratings(0)
    assert counts_equal_apply(GradientBoostingRegressor(n_estimators=5, category_penalty=0).fit(X, y), X)
    assert not counts_equal_apply(GradientBoostingRegressor(n_estimators=5).fit(X, y), X)


def test_the_folds_come_from_random_state_or_a_fixed_seed():
    X, y = ratings(0, 30_000, 3000)
    fits = [(None, 1), (None, 2), (1, 1), (1, 2), (2, 1)]
    models = [
        GradientBoostingRegressor(n_estimators=5, random_state=seed, n_jobs=jobs) for seed, jobs in fits
    ]
    scores = [model.fit(X, y).train_score_[-1] for model in models]
    assert scores[0] == scores[1] != scores[2] == scores[3] != scores[4]


def test_held_out_rows_take_no_part_in_the_order():
    X, y = users(0)
    model = GradientBoostingRegressor(n_iter_no_change=100, validation_fraction=0.25, random_state=0).fit(
        X, y
    )
    assert model.validation_score_[-1] > 1.15


def test_a_warm_start_on_other_rows_goes_on_from_the_predictions():
    (X, y), (other, other_y) = users(0), users(1)
    model = GradientBoostingRegressor(n_estimators=10, warm_start=True).fit(X, y)
    expected = mean_squared_error(other_y, model.predict(other))
    model.set_params(n_estimators=11, learning_rate=0).fit(other, other_y)
    assert model.train_score_[-1] == pytest.approx(expected)


def test_stopping_rules_see_the_stored_sets():
    seen = []

    class Watch(dtree_rs.StoppingRule):
        def reject(self, node, split):
            seen.append((split.feature_name, split.threshold, split.categories))
            return False

    tree = (
        GradientBoostingRegressor(n_estimators=1, max_depth=1, stopping=Watch())
        .fit(*users(0))
        .model_.trees[0]
    )
    assert seen == [("user", None, tree.categories(0))]


def test_a_member_exports_as_any_tree_does():
    X, y = ratings(0)
    member = GradientBoostingRegressor(n_estimators=1, max_depth=4).fit(X, y).estimators_[0, 0]
    new = ratings(1, 100, 300)[0]
    assert "user" in dtree_rs.export_text(member) and "user" in dtree_rs.export_svg(member, X, y)
    assert [row["prediction"] for row in dtree_rs.explain(member, new)] == member.predict(new).tolist()
