"""C4.5, by the rules of Weka's J48."""

from typing import Any

from .. import _core
from .._input import checks
from .._input.types import Array
from .._plugins.pruner import PruningContext
from .base import Classifier
from .docstrings import documented
from .limits import common_settings
from .settings import Settings
from .single import SingleTree
from .training import Training


@documented
class C45Classifier(SingleTree, Classifier):
    """Quinlan's C4.5: gain ratio, numeric and multiway splits, and fractional rows for missing values.

    It follows the rules of Weka's J48, and prunes by default.

    Examples
    --------
    >>> tree = C45Classifier().fit([[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1])
    >>> tree.predict_proba([[2], [None]]).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    _algorithm = "c45"
    _multi_output = False

    def __init__(
        self,
        *,
        criterion: Any = "gain_ratio",
        min_samples_leaf: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        random_state: Any = None,
        stopping: Any = None,
        pruning: Any = "error_based",
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def _settings(self, training: Training) -> Settings:
        settings = common_settings(self, training)
        settings.c45_min_weight = checks.count_or_share(
            "min_samples_leaf", self.min_samples_leaf, 1, training.x.shape[0], "()"
        )
        return settings

    def _finish(self, core: _core.Tree, context: PruningContext, rows: Array | None) -> _core.Tree:
        return context._pruning_set(rows).collapse(core) if context._has_class_shares else core
