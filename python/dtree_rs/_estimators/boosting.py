"""Gradient boosting."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

from .._input.types import Array, Floats
from .._plugins.loss import Loss
from .base import Classifier, Regressor
from .boosting_base import Boosted
from .docstrings import documented
from .objective import Objective
from .training import Training


@documented
class GradientBoostingClassifier(Boosted, Classifier):
    """Gradient boosting for classes.

    Each stage fits regression trees to the gradients of the loss, and adds their values to the raw scores
    from which the probabilities follow.
    """

    def __init__(
        self,
        *,
        loss: str | Loss | Callable[..., Any] = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | Literal["sqrt", "log2"] | None = None,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        second_order: bool = False,
        l2_regularization: float = 0.0,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        class_weight: Any = None,
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _objective(self, training: Training) -> Objective:
        return Objective.for_classes(self.loss, training.targets.n_classes[0])

    def decision_function(self, X: Any) -> Floats:
        """The raw scores, from which the probabilities follow.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one score that is positive for the second. Otherwise a score for each class.
        """
        return _flat(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """Each row's class probabilities.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each class, in the order of `classes_`.
        """
        return self._values(self._scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """The raw scores after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        iterator of ndarray of shape (n_samples, n_trees_per_iteration_)
            The scores of the first stage, of the first two, and so on.
        """
        return self._staged_scores(X)

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        iterator of ndarray of shape (n_samples, n_classes)
            The probabilities of the first stage, of the first two, and so on.
        """
        return map(self._values, self._staged_scores(X))


def _flat(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores


@documented
class GradientBoostingRegressor(Boosted, Regressor):
    """Gradient boosting for numbers.

    Each stage fits a regression tree to the gradients of the loss, and adds its values to the raw score:
    the prediction, or its logarithm for counts and amounts.
    """

    def __init__(
        self,
        *,
        loss: str | Loss | Callable[..., Any] = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | Literal["sqrt", "log2"] | None = None,
        alpha: float = 0.9,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        second_order: bool = False,
        l2_regularization: float = 0.0,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _objective(self, training: Training) -> Objective:
        return Objective.for_numbers(self.loss, self.alpha)

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each stage.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_)
            Indices into the nodes of each tree.
        """
        return super().apply(X)[..., 0]
