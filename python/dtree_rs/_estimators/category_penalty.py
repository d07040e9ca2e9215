"""The warning for a fit that `category_penalty` has left without a split."""

import warnings
from collections.abc import Sequence

from .._model.tree import Tree
from .copied_rows import charged_features
from .settings import Settings


def warn_if_unsplit(trees: Sequence[Tree], settings: Settings) -> None:
    """Warns if these unpruned trees are all single leaves, and the charge is the likely cause."""
    if not settings.category_penalty or settings.max_depth == 0 or any(tree.node_count > 1 for tree in trees):
        return
    least_rows = max(settings.min_samples_split, 2 * settings.min_samples_leaf)
    if not any(tree.impurity[0] != 0 and tree.n_node_samples[0] >= least_rows for tree in trees):
        return
    schema = trees[0]._schema
    if charged := charged_features(schema):
        name, n_levels = schema.name(charged[0]), schema.n_levels()[charged[0]]
        warnings.warn(
            f"The model is a constant. Column {name!r} has {n_levels} levels, and a split "
            "of so many must gain more than it would by chance. To split on levels of few rows each, as "
            "in a lookup table, set category_penalty=0 (on Spark, categoryPenalty).",
            stacklevel=3,
        )
