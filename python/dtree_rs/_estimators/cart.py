"""CART: two-way splits, with a learned side for missing values."""

from typing import Any, ClassVar, Literal

from .._input import checks
from .._input.types import Floats
from .base import Classifier, Regressor
from .docstrings import documented
from .limits import cart_settings, draw_seeds
from .settings import Settings
from .single import _UNROUTED, SingleTree
from .training import Training


class _Cart(SingleTree):
    def _settings(self, training: Training) -> Settings:
        settings = cart_settings(
            self, training, checks.choice("splitter", self.splitter, ("best", "random")) == "random"
        )
        if settings.random_cuts or (settings.max_features or 0) < training.schema.n_features:
            given = checks.is_whole(self.random_state)
            settings.seed = int(self.random_state) if given else draw_seeds(self.random_state, 1)[0]
        self._set_lookahead(settings, training)
        return settings

    def _set_lookahead(self, settings: Settings, training: Training) -> None:
        settings.lookahead = checks.whole("lookahead", self.lookahead, 0)
        if not settings.lookahead:
            return
        if settings.max_depth is None:
            raise ValueError(
                "lookahead needs max_depth, the depth to which it grows the trees that it compares."
            )
        conflicts = {
            "max_leaf_nodes": settings.max_leaf_nodes is not None,
            "max_features": (settings.max_features or 0) < training.schema.n_features,
            "splitter='random'": settings.random_cuts,
        }
        for name, is_set in conflicts.items():
            if is_set:
                raise ValueError(f"lookahead cannot be used with {name}.")
        if training.adapter is not None and not training.adapter.has_impurity:
            raise ValueError(
                f"lookahead compares trees by their impurity, which criterion {training.adapter.name} lacks."
            )
        # Under costs, ccp_alpha is in their unit and not the impurity's.
        if training.costs is None:
            settings.lookahead_alpha = checks.real("ccp_alpha", self.ccp_alpha)


@documented
class DecisionTreeClassifier(_Cart, Classifier):
    """A CART classification tree.

    Each split has two branches: the sides of a threshold, or two subsets of a category's levels. Missing
    values take the side that suits them best. A leaf answers with the class shares of its training rows.

    Examples
    --------
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [7], [9]], ["low", "low", "high", "high"])
    >>> tree.predict([[4], [5]]).tolist()
    ['low', 'high']
    """

    __metadata_request__predict_proba: ClassVar[dict[str, Any]] = _UNROUTED

    def __init__(
        self,
        *,
        criterion: Any = "gini",
        splitter: Literal["best", "random"] = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        cost_matrix: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        stopping: Any = None,
        pruning: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        lookahead: int = 0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def predict_proba(self, X: Any, check_input: bool = True) -> Floats | Any:
        """Each row's class probabilities.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or list of these
            A column for each class, in the order of `classes_`; a list if there are several outputs.
        """
        return super().predict_proba(X)


@documented
class DecisionTreeRegressor(_Cart, Regressor):
    """A CART regression tree.

    Each split has two branches: the sides of a threshold, or two subsets of a category's levels. Missing
    values take the side that suits them best. A leaf answers with the mean of its training rows, or under
    the absolute error with their median.

    Examples
    --------
    >>> DecisionTreeRegressor(max_depth=1).fit([[1], [2], [7], [9]], [1, 2, 10, 20]).predict([[3]])
    array([4.333...])
    """

    def __init__(
        self,
        *,
        criterion: Any = "squared_error",
        splitter: Literal["best", "random"] = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        stopping: Any = None,
        pruning: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        lookahead: int = 0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())
