"""CART: two-way splits, with a learned side for missing values."""

from typing import Any, ClassVar

from .._input import checks
from .base import Classifier, Regressor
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
        return settings


class DecisionTreeClassifier(_Cart, Classifier):
    """A CART classification tree.

    It takes the parameters of scikit-learn's class of the same name, and these:

    Parameters
    ----------
    criterion : name, Criterion or function, default "gini"
        Built in are "gini", "entropy" ("log_loss") and "gain_ratio".
    stopping : name, StoppingRule, function or a list of these, optional
        Rules that make leaves, beside `max_depth` and its kin.
    pruning : name or Pruner, optional
    categorical_features : "from_dtype", or names, indices or a mask
    category_penalty : float, default 1.0
        Scales what an unordered column with more than 10 levels pays for its search. 0 charges nothing.
    max_bins : int, optional
        Merges each numeric feature's values into this many quantile bins. None is exact.
    n_jobs : int, optional
        None is every usable core, capped by OMP_NUM_THREADS. The tree never depends on it.
    verbose : int, default 0
        Shows a progress bar.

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
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        stopping: Any = None,
        pruning: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Rows by `classes_`; a list of these if there are several outputs."""
        return super().predict_proba(X)


class DecisionTreeRegressor(_Cart, Regressor):
    """A CART regression tree.

    It takes the parameters of scikit-learn's class of the same name, and those that
    `DecisionTreeClassifier` adds. The built-in criteria are "squared_error" ("mse"),
    "absolute_error" ("mae") and "poisson".

    Examples
    --------
    >>> DecisionTreeRegressor(max_depth=1).fit([[1], [2], [7], [9]], [1, 2, 10, 20]).predict([[3]])
    array([4.333...])
    """

    def __init__(
        self,
        *,
        criterion: Any = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        stopping: Any = None,
        pruning: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())
