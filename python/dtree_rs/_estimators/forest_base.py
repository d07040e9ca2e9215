"""The fit of a forest."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .. import _core
from .._input import checks
from .._input.types import Array, Floats
from .._input.weights import count_scale
from .category_penalty import warn_if_unsplit
from .ensemble import Ensemble
from .limits import cart_settings, draw_seeds
from .out_of_bag import out_of_bag
from .penalty_shares import penalty_shares
from .progress import progress_bar
from .training import Training


@dataclass
class _Draws:
    """Enough to draw each tree's rows again."""

    n_rows: int
    kept: Array | None
    weights: Floats | None
    n_draws: int | None

    def counts(self, seed: int) -> Floats:
        """How often the tree with this seed drew each of the rows that have weight."""
        size = self.n_rows if self.kept is None else len(self.kept)
        return (
            np.ones(size)
            if self.n_draws is None
            else _core.bootstrap_counts(size, self.weights, self.n_draws, seed)
        )


class Forest(Ensemble):
    _splitter: ClassVar[str]
    _seeds: list[int]
    oob_score_: float

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, side_data: Any = None) -> Self:
        """Grows the trees. With `bootstrap`, rows are drawn in proportion to their weights.

        If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The training rows. Columns may hold numbers, text, categories, times and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Each row's label or target value.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. A row of weight zero is left out.
        side_data : array-like, table or dict of columns, optional
            One row for each row of X, handed to criteria and stopping rules.

        Returns
        -------
        self
            The fitted estimator.
        """
        bootstrap, ccp_alpha = (
            checks.flag("bootstrap", self.bootstrap),
            checks.real("ccp_alpha", self.ccp_alpha),
        )
        wants_oob = callable(self.oob_score) or checks.flag("oob_score", self.oob_score)
        if not bootstrap and (wants_oob or self.max_samples is not None):
            raise ValueError(
                "Out of bag estimation (oob_score) and max_samples are only available if bootstrap=True."
            )
        class_weight = getattr(self, "class_weight", None)
        per_draw = isinstance(class_weight, str) and class_weight == "balanced_subsample"
        training = Training(
            X,
            y,
            sample_weight,
            side_data,
            task=self._task,
            criterion=self.criterion,
            categorical_features=self.categorical_features,
            class_weight=(None if bootstrap else "balanced") if per_draw else class_weight,
            balance_by_weight=True,
        )
        if wants_oob and not callable(self.oob_score) and (own_loss := training.own_loss) is not None:
            own_loss.require("oob_score")
        settings = cart_settings(self, training, self._splitter == "random")
        is_random = bootstrap or settings.random_cuts or settings.max_features != training.schema.n_features
        if settings.category_penalty and is_random:
            settings.penalty_shares = penalty_shares(training)
        earlier = self._earlier(training)
        constraints = self._constraints_for(settings, is_warm=earlier is not None)
        cores, seeds = ([], []) if earlier is None else ([tree._core for tree in earlier.trees], self._seeds)
        n_new = self._count_new(len(seeds))
        if not n_new:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=2
            )
        fresh = draw_seeds(self.random_state, len(seeds) + n_new)[len(seeds) :]
        draws = _Draws(
            training.n_rows,
            training.kept,
            training.weights,
            self._count_draws(training) if bootstrap else None,
        )
        trainer = training.trainer(settings, self.stopping, bootstrap=bootstrap)
        batch = max(1, 2 * settings.threads if self.verbose else n_new)
        with progress_bar(self.verbose, n_new, "tree") as progress:
            for first in range(0, n_new, batch):
                size = None if draws.n_draws is None else (draws.n_draws, per_draw)
                cores += _core.grow_forest(trainer, fresh[first : first + batch], size, ccp_alpha)
                if progress is not None:
                    progress(first + batch)
        if len({core.width for core in cores}) > 1:
            raise ValueError("warm_start needs the same number of outputs as the earlier fit.")
        model = training.model(map(training.wrap, cores), is_ensemble=True, bootstrap=bootstrap)
        if not ccp_alpha:
            warn_if_unsplit(model.trees, settings)
        counts = map(draws.counts, seeds + fresh)
        scores = out_of_bag(model, training, counts, self.oob_score) if wants_oob else {}
        self._set_fitted(
            model,
            _n_targets=training.targets.y.shape[1],
            _seeds=seeds + fresh,
            _draws=draws,
            _constraints=constraints,
            _max_features=settings.max_features,
            **scores,
        )
        return self

    def _count_draws(self, training: Training) -> int:
        n_rows, weights = training.x.shape[0], training.weights
        if self.max_samples is None or checks.is_whole(self.max_samples):
            return checks.optional_whole("max_samples", self.max_samples, 1) or n_rows
        total = n_rows if weights is None else weights.sum() * count_scale(weights)
        n_draws = max(1, int(checks.real("max_samples", self.max_samples, ends="()") * total))
        if n_draws > max(100 * n_rows, 10**7):
            raise ValueError(
                f"max_samples={self.max_samples} of a total weight of {total:g} is too "
                "many draws; give a whole number."
            )
        return n_draws

    def _make_members(self) -> list[Any]:
        members = zip(self.model_.trees, self._seeds, strict=True)
        return [self._member(tree, splitter=self._splitter, random_state=seed) for tree, seed in members]

    @property
    def estimator_(self) -> Any:
        """An unfitted tree with the members' parameters."""
        return self._template(self._fitted().classes is not None, splitter=self._splitter)

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, with repeats."""
        self._fitted()
        rows = np.arange(self._draws.n_rows) if self._draws.kept is None else self._draws.kept
        return [rows.repeat(self._draws.counts(seed).astype(np.intp)) for seed in self._seeds]

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
            Indices into the nodes of each tree.
        """
        x = self._encode(X)
        return self.model_._apply(x, self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """The nodes that each row passes, for all trees side by side.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, n_nodes)
            1 where the row passes the node.
        starts : ndarray of shape (n_estimators + 1,)
            The column at which each tree's nodes start, and then the number of columns.
        """
        from scipy.sparse import hstack

        x, trees = self._encode(X), self.model_.trees
        return hstack([tree._decision_path(x) for tree in trees]).tocsr(), np.cumsum(
            [0, *(tree.node_count for tree in trees)]
        )
