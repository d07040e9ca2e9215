"""The stages of boosting: where they start, and when they stop."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from .. import _core
from .._input import checks
from .._input.types import Array, Floats
from .._model.model import Boosting
from .._model.tree import Tree
from ..pruning._resampling import hold_out
from .category_penalty import warn_if_unsplit
from .ensemble import Ensemble
from .limits import cart_settings, draw_seeds
from .progress import progress_bar
from .settings import Stage
from .training import Training


def _scores_of(init: Any, X: Any, link: str) -> Floats:
    """An estimator's predictions as raw scores."""
    if link == "identity":
        return np.asarray(init.predict(X), np.float64).reshape(-1, 1)
    logs = np.log(np.clip(init.predict_proba(X), np.finfo(float).eps, 1 - np.finfo(float).eps))
    if link == "softmax":
        return logs - logs.mean(axis=1, keepdims=True)
    return (logs[:, 1:] - logs[:, :1]) / (1 if link == "logit" else 2)


class Boosted(Ensemble):
    _multi_output = False
    _history: list[list[float]]
    """For each stage, the loss of its rows, and that of the other training rows before and after."""
    _hold_out_seed: int
    init_: Any
    max_features_: int
    n_estimators_: int
    n_trees_per_iteration_: int
    train_score_: Floats
    oob_scores_: Floats
    oob_score_: float
    oob_improvement_: Floats

    def _loss(self, n_classes: list[int]) -> tuple[str, str, float]:
        """The engine's loss, its link and its quantile."""
        raise NotImplementedError

    def _stage(self, loss: str) -> Stage:
        l2 = checks.real("l2_regularization", self.l2_regularization)
        if not checks.flag("second_order", self.second_order) and l2:
            raise ValueError("l2_regularization needs second_order=True.")
        if self.second_order and loss in ("absolute_error", "huber", "quantile"):
            raise ValueError(f"second_order needs a loss with a curvature, which loss={loss!r} lacks.")
        return Stage(
            learning_rate=checks.real("learning_rate", self.learning_rate),
            subsample=checks.real("subsample", self.subsample, 0, 1, "(]"),
            second_order=bool(self.second_order),
            l2=l2,
            ccp_alpha=checks.real("ccp_alpha", self.ccp_alpha),
        )

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, monitor: Callable[..., bool] | None = None
    ) -> Self:
        """Fits the stages. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The training rows. Columns may hold numbers, text, categories, times and missing values.
        y : array-like of shape (n_samples,)
            Each row's label or target value.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. A row of weight zero is left out.
        monitor : callable, optional
            Called after each stage as `monitor(stage, estimator, locals)`, with the model so far. It stops
            the fit by returning True.

        Returns
        -------
        self
            The fitted estimator.
        """
        training = Training(
            X,
            y,
            sample_weight,
            task=self._task,
            criterion=None,
            boosts=True,
            categorical_features=self.categorical_features,
            multi_output=False,
        )
        loss, link, alpha = self._loss(training.targets.n_classes)
        settings, stage = cart_settings(self, training, False), self._stage(loss)
        patience, tol = (
            checks.optional_whole("n_iter_no_change", self.n_iter_no_change, 1),
            checks.real("tol", self.tol),
        )
        fraction = checks.real("validation_fraction", self.validation_fraction, 0, 1, "()")
        earlier = self._earlier(training)
        history = [] if earlier is None else list(self._history)
        hold_out_seed, *seeds = draw_seeds(
            self.random_state, 1 + len(history) + self._count_new(len(history))
        )
        hold_out_seed = hold_out_seed if earlier is None else self._hold_out_seed
        rows, held = np.arange(training.x.shape[0]), np.arange(0)
        if patience is not None:
            rows, held = hold_out(fraction, training.targets, hold_out_seed)

        if earlier is None or earlier.boosting is None:
            n_scores = training.targets.n_classes[0] if link == "softmax" else 1
            init, baseline = self._fit_init(
                X, training, rows, (loss, link, alpha), sample_weight is not None, n_scores
            )
            cores, rates = [], []
        elif earlier.boosting.link != link:
            raise ValueError("warm_start cannot change to a loss whose scores mean something else.")
        else:
            init, baseline, n_scores = self.init_, earlier.boosting.baseline, earlier.boosting.n_scores
            cores, rates = [tree._core for tree in earlier.trees], list(earlier.boosting.rates)
        start = (
            _scores_of(init, X, link)[slice(None) if training.kept is None else training.kept]
            if baseline is None
            else baseline
        )
        trainer = training.trainer(settings, self.stopping)
        raw = np.zeros((training.x.shape[0], n_scores)) + start
        booster = _core.Booster(trainer, loss, alpha, raw.ravel(), rows.astype(np.uint32))
        for first in range(0, len(cores), n_scores):
            booster.resume(cores[first : first + n_scores], rates[first], training.x, settings.threads)
        trees = [Tree(core, training.schema, ()) for core in cores]

        def publish(estimator: Self) -> Self:
            boosting = Boosting(link, n_scores, baseline, tuple(rates))
            model = replace(training.model(trees, is_ensemble=True), boosting=boosting)
            train, before, after = np.array(history).T
            attributes = {
                "init_": init,
                "n_estimators_": len(history),
                "n_trees_per_iteration_": n_scores,
                "train_score_": train,
            }
            if stage.subsample < 1:
                attributes |= {
                    "oob_scores_": after,
                    "oob_score_": after[-1],
                    "oob_improvement_": np.r_[before[0], after[:-1]] - after,
                }
            private = {
                "_history": list(history),
                "_hold_out_seed": hold_out_seed,
                "_max_features": settings.max_features,
            }
            estimator._set_fitted(model, max_features_=settings.max_features, **attributes, **private)
            return estimator

        recent = np.full(min(patience or 1, len(seeds)), np.inf)
        with progress_bar(self.verbose, len(seeds), "stage") as progress:
            for index in range(len(history), len(seeds)):
                grown, losses = booster.step(trainer, training.x, stage, seeds[index])
                trees += [Tree(core, training.schema, ()) for core in grown]
                rates += [stage.learning_rate] * n_scores
                history.append(losses)
                if progress is not None:
                    progress(index + 1)
                if monitor is not None and monitor(index, publish(clone(self)), locals()):
                    break
                if patience is not None:
                    held_loss = booster.mean_loss(held.astype(np.uint32))
                    if not (held_loss + tol < recent).any():
                        break
                    recent[index % len(recent)] = held_loss
        if not stage.ccp_alpha:
            warn_if_unsplit(trees, settings)
        return publish(self)

    def _fit_init(
        self,
        X: Any,
        training: Training,
        rows: Array,
        loss: tuple[str, str, float],
        weighted: bool,
        n_scores: int,
    ) -> tuple[Any, tuple[float, ...] | None]:
        """The estimator that the first stage starts from, and its scores if they are the same for all
        rows."""
        name, link, alpha = loss
        if isinstance(self.init, str) and self.init == "zero":
            return self.init, (0.0,) * n_scores
        y = training.targets.squeezed[rows]
        weights = (
            {}
            if not weighted
            else {"sample_weight": np.ones(len(rows)) if training.weights is None else training.weights[rows]}
        )
        if self.init is not None:
            from sklearn.utils import _safe_indexing

            if not hasattr(self.init, "fit") or not hasattr(
                self.init, "predict" if link == "identity" else "predict_proba"
            ):
                checks.refuse(
                    "init",
                    self.init,
                    "None, 'zero' or an estimator that predicts (probabilities, for classes)",
                )
            own = (
                X
                if len(rows) == training.n_rows
                else _safe_indexing(X, rows if training.kept is None else training.kept[rows])
            )
            return clone(self.init, safe=False).fit(own, y, **weights), None
        if link != "identity":
            n_classes = training.targets.n_classes[0]
            totals = np.bincount(y, weights.get("sample_weight"), n_classes)
            init = DummyClassifier().fit(np.zeros((n_classes, 1)), np.arange(n_classes), totals)
        elif name == "squared_error":
            init = DummyRegressor().fit(y[:, None], y, **weights)
        else:
            level = alpha if name == "quantile" else 0.5
            shares = weights.get("sample_weight", np.ones(len(y)))
            start = _core.middle_quantile(np.asarray(y, np.float64), shares / shares.max(), level)
            init = DummyRegressor(strategy="quantile", quantile=level).fit([[0]], [start])
        return init, tuple(_scores_of(init, np.zeros((1, 1)), link)[0].tolist())

    @property
    def _boosting(self) -> Boosting:
        boosting = self._fitted().boosting
        assert boosting is not None
        return boosting

    def _start(self, X: Any) -> Any:
        return self._boosting.baseline or _scores_of(self.init_, X, self._boosting.link)

    def _scores(self, X: Any) -> Floats:
        x = self._encode(X)
        return self.model_._sums(x, self.n_jobs) + self._start(X)

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        x, boosting = self._encode(X), self._boosting
        scores = np.zeros((x.shape[0], boosting.n_scores)) + self._start(X)
        for index, (tree, rate) in enumerate(zip(self.model_.trees, boosting.rates, strict=True)):
            scores[:, index % boosting.n_scores] += rate * tree._core.predict(x, 1)
            if (index + 1) % boosting.n_scores == 0:
                yield scores.copy()

    def _values(self, scores: Floats) -> Floats:
        return self._boosting.answers(scores)

    def predict(self, X: Any) -> Array:
        """Each row's class or predicted value.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels as they were given in training, or numbers.
        """
        values = self._values(self._scores(X))
        return self.model_._answers(values)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        iterator of ndarray of shape (n_samples,)
            The predictions of the first stage, of the first two, and so on.
        """
        return (self.model_._answers(self._values(scores)) for scores in self._staged_scores(X))

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_, n_trees_per_iteration_)
            Indices into the nodes of each tree.
        """
        x = self._encode(X)
        return self.model_._apply(x, self.n_jobs).reshape(-1, self.n_estimators_, self._boosting.n_scores)

    def _make_members(self) -> Array:
        return np.fromiter(map(self._member, self.model_.trees), object).reshape(-1, self._boosting.n_scores)
