"""From `interaction_cst` to the engine's constraint."""

from collections.abc import Iterable
from typing import Any

from .._input import checks
from .._input.schema import Schema

_MOST_FEATURES = {"no_interactions": 1, "pairwise": 2}


def read_interactions(value: Any, schema: Schema) -> int | list[list[int]] | None:
    """The features that no group names form one more group."""
    if value is None:
        return None
    if isinstance(value, str):
        return _MOST_FEATURES[checks.choice("interaction_cst", value, _MOST_FEATURES)]
    given = list(value) if isinstance(value, Iterable) else [value]
    if any(isinstance(group, str) or not isinstance(group, Iterable) for group in given):
        checks.refuse(
            "interaction_cst", value, "'pairwise', 'no_interactions' or a list of groups of features"
        )
    try:
        groups = [sorted({schema.index_of(feature) for feature in group}) for group in given]
    except ValueError as error:
        raise ValueError(f"interaction_cst: {error}") from None
    return sorted([*groups, sorted(set(range(schema.n_features)).difference(*groups))])
