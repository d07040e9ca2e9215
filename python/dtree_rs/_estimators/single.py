"""The fit and the methods that CART, ID3 and C4.5 share."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Bunch, metadata_routing

from .. import _core
from .._builtins import as_pruner
from .._input import checks
from .._input.features import Algorithm
from .._input.types import Array
from .._model.costs import pruned_at, pruning_core
from .._model.model import Model
from .._model.tree import Tree
from .._plugins.pruner import PruningContext, run_pruner
from .base import Estimator
from .category_penalty import warn_if_unsplit
from .progress import progress_bar
from .settings import Settings
from .training import Training

_UNROUTED = {"check_input": metadata_routing.UNUSED}


class SingleTree(Estimator):
    _algorithm: ClassVar[Algorithm] = "cart"
    __metadata_request__fit: ClassVar[dict[str, Any]] = _UNROUTED
    __metadata_request__predict: ClassVar[dict[str, Any]] = _UNROUTED
    _n_targets: int
    _generator: np.random.RandomState | None = None
    """A `random_state` that is no seed, as it stood before the fit."""
    max_features_: int
    ccp_alpha_: float
    pruning_path_: Bunch

    def _settings(self, training: Training) -> Settings:
        raise NotImplementedError

    def _read(
        self, X: Any, y: Any, sample_weight: Any, side_data: Any, fitted: Model | None = None
    ) -> tuple[Training, Settings]:
        training = Training(
            X,
            y,
            sample_weight,
            side_data,
            task=self._task,
            criterion=self.criterion,
            algorithm=self._algorithm,
            categorical_features=self.categorical_features,
            class_weight=getattr(self, "class_weight", None),
            multi_output=self._multi_output,
            cost_matrix=getattr(self, "cost_matrix", None),
            fitted=fitted,
        )
        return training, self._settings(training)

    def _finish(self, core: _core.Tree, context: PruningContext, rows: Array | None) -> _core.Tree:
        """The algorithm's own last step of growth."""
        return core

    def _grow(
        self, training: Training, trainer: _core.Trainer, again: bool, rows: Array | None = None
    ) -> Tree:
        """A tree on some rows or on all, before the algorithm's last step. With `again`, more may follow."""
        n_rows = len(training.targets.y if rows is None else rows)
        with progress_bar(self.verbose, n_rows, "row") as progress:
            core = trainer.grow(rows, progress) if again else trainer.grow_once(progress)
        return training.wrap(core, rows)

    def _start_pruning(
        self, training: Training, settings: Settings, grow: Callable[[Array | None], Tree]
    ) -> tuple[Tree, PruningContext]:
        """The unpruned tree that `grow` gives on all rows, and a context in which to prune it."""

        def grow_and_finish(rows: Array | None) -> Tree:
            tree = grow(rows)
            return tree._with(self._finish(tree._core, plain, rows))

        can_raise = training.stats is None and not settings.monotonic and training.costs is None
        plain = PruningContext(
            training.x,
            training.targets,
            training.weights,
            random_state=0 if self.random_state is None else self.random_state,
            _raising=training.engine_criterion if can_raise else None,
            _given=None if training.kept is None else (training.n_rows, training.kept),
            _criterion=training.criterion_name,
            _own_loss=training.own_loss,
            _costs=training.costs,
        )
        return grow_and_finish(None), replace(plain, _grow=grow_and_finish)

    def _grow_unpruned(
        self, training: Training, settings: Settings, again: bool
    ) -> tuple[Tree, PruningContext]:
        trainer = training.trainer(settings, self.stopping)
        return self._start_pruning(training, settings, partial(self._grow, training, trainer, again))

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True, *, side_data: Any = None
    ) -> Self:
        """Grows and prunes the tree. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The training rows. Columns may hold numbers, text, categories, times and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Each row's label or target value.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. A row of weight zero is left out.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.
        side_data : array-like, table or dict of columns, optional
            One row for each row of X, handed to criteria and stopping rules.

        Returns
        -------
        self
            The fitted estimator.
        """
        ccp_alpha = checks.real("ccp_alpha", self.ccp_alpha)
        pruner = None if self.pruning is None else as_pruner(self.pruning, self._task)
        is_generator = isinstance(self.random_state, np.random.RandomState)
        generator = copy.deepcopy(self.random_state) if is_generator else None
        training, settings = self._read(X, y, sample_weight, side_data)
        tree, context = self._grow_unpruned(training, settings, again=pruner is not None)
        warn_if_unsplit([tree], settings)
        if pruner is not None:
            tree = run_pruner(pruner, tree, context)
        if ccp_alpha > 0:
            tree = pruned_at(tree, ccp_alpha, training.costs)
        model = training.model([tree])
        self._set_fitted(
            model,
            _n_targets=training.targets.y.shape[1],
            _generator=generator,
            max_features_=settings.max_features or tree.n_features,
            **context.fitted,
        )
        return self

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None, *, side_data: Any = None
    ) -> Bunch:
        """Grows an unpruned tree and lists its weakest-link subtrees. The estimator stays as it was.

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
        Bunch
            The `ccp_alphas` at which the tree shrinks, with each subtree's `impurities` and `n_leaves`.
        """
        training, settings = self._read(X, y, sample_weight, side_data)
        tree, _ = self._grow_unpruned(training, settings, again=False)
        alphas, impurities, n_leaves = pruning_core(tree, training.costs).weakest_links()
        return Bunch(ccp_alphas=alphas, impurities=impurities, n_leaves=n_leaves.astype(int))

    def _as_at_fit(self) -> Self:
        """A copy that draws the random numbers that the fit drew, and so holds out the same rows."""
        result = copy.copy(self)
        if self._generator is not None:
            result.random_state = copy.deepcopy(self._generator)
        return result

    def _edited(self, tree: Tree) -> Self:
        """A fitted copy that has this tree."""
        result = copy.copy(self)
        result.__dict__.pop("pruning_path_", None)
        result.model_ = replace(self.model_, schema=tree._schema, trees=(tree,))
        return result

    @property
    def tree_(self) -> Tree:
        """The fitted tree."""
        return self._fitted().trees[0]

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Each row's class or predicted value.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Labels as they were given in training, or numbers.
        """
        return super().predict(X)

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The leaf that each row reaches; where it reaches several, the one with most of it.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,)
            Indices into the arrays of `tree_`.
        """
        x = self._encode(X)
        return self.model_._apply(x, self.n_jobs)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """The nodes that each row passes.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        sparse matrix of shape (n_samples, n_nodes)
            1 where the row passes the node.
        """
        return self.tree_._decision_path(self._encode(X))

    def get_depth(self) -> int:
        """The depth of the fitted tree.

        Returns
        -------
        int
            The most splits on any path from the root to a leaf.
        """
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The size of the fitted tree.

        Returns
        -------
        int
            The number of leaves.
        """
        return self.tree_.n_leaves
