"""ID3: one branch for each level, by information gain."""

from typing import Any

from .._input import checks
from .base import Classifier
from .docstrings import documented
from .limits import common_settings
from .settings import Settings
from .single import SingleTree
from .training import Training


@documented
class ID3Classifier(SingleTree, Classifier):
    """Quinlan's ID3: a branch for each level, chosen by information gain.

    Every column is categorical, and missing is a level of its own. Numbers that are not whole are refused
    unless `categorical_features` lists their column.

    Examples
    --------
    >>> tree = ID3Classifier().fit([["sun"], ["rain"], ["snow"]], ["walk", "read", "ski"])
    >>> tree.tree_.categories(0)
    [['rain'], ['snow'], ['sun']]
    """

    _algorithm = "id3"
    _multi_output = False

    def __init__(
        self,
        *,
        criterion: Any = "entropy",
        min_gain: float = 0.0,
        min_samples_split: float = 2,
        max_depth: int | None = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        random_state: Any = None,
        stopping: Any = None,
        pruning: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.categorical = False, True
        return tags

    def _settings(self, training: Training) -> Settings:
        settings, n_rows = common_settings(self, training), training.x.shape[0]
        settings.id3_min_gain = checks.real("min_gain", self.min_gain)
        settings.min_samples_split = checks.count_or_share(
            "min_samples_split", self.min_samples_split, 2, n_rows, "(]"
        )
        return settings
