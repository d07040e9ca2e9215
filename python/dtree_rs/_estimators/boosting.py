"""Gradient boosting."""

from collections.abc import Iterator
from typing import Any, Literal

from .._input import checks
from .._input.types import Array, Floats
from .base import Classifier, Regressor
from .boosting_base import Boosted
from .docstrings import documented


@documented
class GradientBoostingClassifier(Boosted, Classifier):
    """Gradient boosting for classes.

    Each stage fits regression trees to the gradients of the loss, and adds their values to the raw scores
    from which the probabilities follow.
    """

    def __init__(
        self,
        *,
        loss: Literal["log_loss", "exponential"] = "log_loss",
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
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _loss(self, n_classes: list[int]) -> tuple[str, str, float]:
        loss = checks.choice("loss", self.loss, ("log_loss", "exponential"))
        if n_classes[0] < 2:
            raise ValueError("y contains 1 class, while a minimum of 2 classes are required.")
        if loss == "log_loss":
            return ("binomial", "logit", 0.0) if n_classes[0] == 2 else ("multinomial", "softmax", 0.0)
        if n_classes[0] > 2:
            raise ValueError(
                f"loss='exponential' is only suitable for two classes, but y has {n_classes[0]}."
            )
        return loss, "half logit", 0.0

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

    Each stage fits a regression tree to the gradients of the loss, and adds its values to the prediction.
    """

    def __init__(
        self,
        *,
        loss: Literal["squared_error", "absolute_error", "huber", "quantile"] = "squared_error",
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
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _loss(self, n_classes: list[int]) -> tuple[str, str, float]:
        loss = checks.choice("loss", self.loss, ("squared_error", "absolute_error", "huber", "quantile"))
        return loss, "identity", checks.real("alpha", self.alpha, 0, 1, "()")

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
