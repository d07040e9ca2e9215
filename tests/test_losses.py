"""Losses as plugins."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import Share, logistic_gradients, ratings
from pages import run_page
from sklearn.base import clone
from sklearn.metrics import mean_tweedie_deviance, r2_score
from sklearn.model_selection import GridSearchCV

import dtree_rs
from dtree_rs import GradientBoostingClassifier, GradientBoostingRegressor, Loss, losses
from dtree_rs.testing import check_loss

X, SIGNAL = ratings(0, 500, 50)


class Squared(Loss):
    def gradients(self, y, raw, side_data):
        return raw - y, np.ones(len(y))

    def loss(self, y, raw, side_data):
        return (raw - y) ** 2 / 2


def changed(base=Squared, **members):
    return type("Changed", (base,), members)()


def as_plugin(builtin):
    return changed(builtin, gradients=lambda self, y, raw: builtin.gradients(self, y, raw))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"second_order": True, "l2_regularization": 1.0, "max_bins": 32},
        {"subsample": 0.6, "learning_rate": 1.0},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("name", "plugin"),
    [("squared_error", Squared()), ("log_loss", Share()), ("log_loss", logistic_gradients)],
)
def test_plugins_give_the_built_in_models(name, plugin, options):
    make = GradientBoostingClassifier if name == "log_loss" else GradientBoostingRegressor
    y, weights = SIGNAL > 1 if name == "log_loss" else SIGNAL, np.arange(500) % 4
    shared = {"n_estimators": 15, "min_samples_leaf": 10, "random_state": 0} | options
    built_in, own = (make(loss=loss, **shared).fit(X, y, weights) for loss in (name, plugin))
    np.testing.assert_array_equal(own.apply(X), built_in.apply(X))
    np.testing.assert_allclose(own._scores(X), built_in._scores(X), atol=1e-8)
    expected = built_in.train_score_ / 2 if isinstance(plugin, Loss) else np.full(15, np.nan)
    np.testing.assert_allclose(own.train_score_, expected)


@pytest.mark.parametrize("builtin", [losses.SquaredError, losses.Poisson, losses.Gamma, losses.LogLoss])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"second_order": True, "l2_regularization": 10.0},
        {"ccp_alpha": 0.002},
        {"min_impurity_decrease": 0.002},
        {"monotonic_cst": [1, -1, 0], "learning_rate": 1.0},
    ],
)
def test_the_formulas_of_the_built_ins_are_the_engines(builtin, options):
    classifies = builtin is losses.LogLoss
    make = GradientBoostingClassifier if classifies else GradientBoostingRegressor
    rng = np.random.default_rng(0)
    table = rng.normal(size=(500, 3))
    signal = np.sin(3 * table[:, 0]) + table[:, 1] * table[:, 2] / 2 + rng.normal(size=500) / 2
    y = signal > 0 if classifies else np.exp(signal)
    shared = {"n_estimators": 10, "min_samples_leaf": 10, "random_state": 0} | options
    native, own = (make(loss=loss, **shared).fit(table, y) for loss in (builtin(), as_plugin(builtin)))
    np.testing.assert_allclose(2 * own.train_score_, native.train_score_)


def test_a_loss_is_called_once_a_round_on_all_rows_with_their_side_data():
    table, y = ratings(0, 20_000)
    weights, calls = np.arange(20_000) % 5, []

    def gradients(own_y, raw, side_data):
        calls.append(np.array_equal(side_data["y"], own_y) and len(raw) == 16_000)
        raw -= own_y
        own_y[:] = 0
        return raw, 1.0

    model = GradientBoostingRegressor(loss=gradients, n_estimators=7, n_jobs=2)
    model.fit(table, y, weights, side_data=pd.DataFrame({"y": y}))
    assert calls == [True] * 7
    expected = GradientBoostingRegressor(n_estimators=7).fit(table, y, weights).predict(table)
    np.testing.assert_allclose(model.predict(table), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("link", "expected"), [("identity", 2.0), ("log", np.exp(2)), ("logit", 1 / (1 + np.exp(-2)))]
)
def test_the_baseline_is_a_raw_score(link, expected):
    loss = changed(link=link, baseline=lambda self, y, weight: weight.mean())
    model = GradientBoostingRegressor(loss=loss, learning_rate=0, n_estimators=1).fit(X, SIGNAL, 2.0)
    assert model.predict(X[:1])[0] == model.init_.predict([[0]])[0] == pytest.approx(expected)


def test_a_vanishing_hessian_does_not_blow_up_the_model():
    def huber(y, raw):
        return np.clip(raw - y, -1, 1), np.abs(raw - y) < 1

    assert r2_score(SIGNAL, GradientBoostingRegressor(loss=huber).fit(X, SIGNAL).predict(X)) > 0.8


def test_losses_have_names_and_the_model_needs_no_plugin():
    class Plugin:
        @dtree_rs.hookimpl
        def dtree_losses(self):
            return {"mine": changed()}

    dtree_rs.register(plugin := Plugin())
    try:
        assert {"mine": "Plugin", "poisson": "dtree_rs"}.items() <= dtree_rs.available()["losses"].items()
        model = GradientBoostingRegressor(loss="mine", n_estimators=3).fit(X, SIGNAL)
    finally:
        dtree_rs.unregister(plugin)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(ValueError, match="Unknown loss 'mine'"):
        model.fit(X, SIGNAL)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (Squared, "an instance of Loss"),
        ("log_loss", "a loss for regression"),
        (changed(Loss), "must define gradients"),
        (changed(link="probit"), "link='probit'"),
        (changed(link="log"), "mean of y must be positive"),
        (lambda y, raw: raw - y, r"Loss <lambda>: gradients must return a pair"),
        (lambda y, raw: None, "must return a pair"),
        (lambda y, raw: (raw[1:], 1), r"gradients returned shape \(499,\); expected \(500,\)"),
        (lambda y, raw: (raw, raw[:, None]), "hessian, returned shape"),
        (lambda y, raw: (raw * np.nan, 1), "gradients returned NaN"),
        (lambda y, raw: (raw, np.inf), "hessian, returned infinity"),
        (lambda y, raw: (raw, "one"), "must return numbers"),
        (lambda y, raw: (raw - y, 0), "no positive hessian"),
        (lambda y, raw: (y - raw, -1), "no positive hessian"),
        (lambda y, raw, side_data: (raw * side_data, 1), "reads side_data, but none was given"),
        (lambda y, raw, weight: (raw, weight), "The engine applies the weights"),
        (changed(baseline=lambda self, y, weight: y), r"Loss Changed\(\): baseline returned shape"),
        (changed(loss=lambda self, y, raw: 1.0), "loss returned shape"),
    ],
)
def test_mistakes_are_named_and_lose_nothing(loss, message):
    model = GradientBoostingRegressor(n_estimators=2).fit(X, SIGNAL)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(loss=loss).fit(X, SIGNAL - 9)
    np.testing.assert_array_equal(model.predict(X), before)


def test_what_a_plugin_cannot_do_is_refused():
    with pytest.raises(ValueError, match="link='logit'"):
        GradientBoostingClassifier(loss=Squared()).fit(X, SIGNAL > 0)
    with pytest.raises(ValueError, match="two classes, but y has 3"):
        GradientBoostingClassifier(loss=Share()).fit(X, np.arange(500) % 3)
    with pytest.raises(ValueError, match="defines no loss"):
        GradientBoostingClassifier(loss=logistic_gradients, n_iter_no_change=3).fit(X, SIGNAL > 0)
    with pytest.raises(ValueError, match="side_data_val"):
        GradientBoostingRegressor(loss=Squared()).fit(X, SIGNAL, side_data=SIGNAL, X_val=X, y_val=SIGNAL)
    with pytest.raises(ZeroDivisionError):
        GradientBoostingRegressor(loss=lambda y, raw: 1 / 0).fit(X, SIGNAL)


@pytest.mark.parametrize("name", dtree_rs.available()["losses"])
def test_check_loss_passes_the_built_ins(name):
    assert check_loss(name) is None


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"gradients": lambda self, y, raw: (y - raw, 1)}, "gradient is not the slope"),
        ({"gradients": lambda self, y, raw: (2 * (raw - y), 2)}, "gradient is not the slope"),
        ({"gradients": lambda self, y, raw: (raw - y, 2)}, "hessian is not the slope"),
        ({"gradients": lambda self, y, raw: (raw - y + np.random.rand(), 1)}, "from call to call"),
        ({"loss": lambda self, y, raw: raw * np.nan}, "returned NaN"),
    ],
)
def test_check_loss_finds_mistakes(members, message):
    with pytest.raises(AssertionError, match=message):
        check_loss(changed(**members))


def test_check_loss_finds_swapped_arguments_without_a_loss():
    with pytest.raises(AssertionError, match="takes raw before y"):
        check_loss(lambda raw, y: (raw - y, 1))


def test_check_loss_allows_a_stand_in_for_the_curvature():
    pinball = changed(
        gradients=lambda self, y, raw: (np.sign(raw - y), 1), loss=lambda self, y, raw: abs(raw - y)
    )
    assert check_loss(pinball) is None
    assert check_loss(changed(gradients=lambda self, y, raw: (raw - y, 2)), hessian=False) is None


def test_focal_loss_without_focus_is_the_log_loss():
    focal = run_page("docs/recipes-losses.md")["Focal"]
    model = GradientBoostingClassifier(n_estimators=10, min_samples_leaf=10)
    search = GridSearchCV(
        clone(model).set_params(loss=focal()), {"loss__gamma": [0.0, 3.0]}, scoring="neg_log_loss"
    )
    expected = model.fit(X, SIGNAL > 0).predict_proba(X)
    np.testing.assert_allclose(search.fit(X, SIGNAL > 0).predict_proba(X), expected)


def test_tweedie_is_the_deviance_of_the_rate_weighted_by_the_exposure():
    page = run_page("docs/recipes-losses.md")
    model, years = page["model"], page["years_val"]
    rates = page["claims_val"] / years
    staged = model.staged_predict(page["X_val"])
    deviances = [mean_tweedie_deviance(rates, one, sample_weight=years, power=1.5) for one in staged]
    losses = model.validation_score_[: model.n_estimators_]
    np.testing.assert_allclose(np.diff(deviances), 2 * np.diff(losses) / years.mean())
