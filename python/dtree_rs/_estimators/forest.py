"""Random forests and extremely randomised trees."""

from typing import Any, Literal

from .._input.types import Floats
from .base import Classifier, Regressor
from .docstrings import documented
from .forest_base import Forest


@documented
class RandomForestClassifier(Classifier, Forest):
    """The mean class shares of trees, each grown on a bootstrap sample with features drawn at each node."""

    _splitter = "best"
    oob_decision_function_: Floats | Any

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
    ) -> None:
        self._keep(locals())


@documented
class RandomForestRegressor(Regressor, Forest):
    """The mean prediction of trees, each grown on a bootstrap sample with features drawn at each node."""

    _splitter = "best"
    oob_prediction_: Floats

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
    ) -> None:
        self._keep(locals())


@documented
class ExtraTreesClassifier(Classifier, Forest):
    """The mean class shares of trees that try one random cut of each drawn feature."""

    _splitter = "random"
    oob_decision_function_: Floats | Any

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
    ) -> None:
        self._keep(locals())


@documented
class ExtraTreesRegressor(Regressor, Forest):
    """The mean prediction of trees that try one random cut of each drawn feature."""

    _splitter = "random"
    oob_prediction_: Floats

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: Any = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | Literal["sqrt", "log2"] | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
        stopping: Any = None,
        categorical_features: Any = "from_dtype",
        category_penalty: float = 1.0,
        max_bins: int | None = None,
    ) -> None:
        self._keep(locals())
