"""The hooks that plugins implement. Each runs once per fit and maps names to objects."""

from collections.abc import Mapping
from typing import Any

import pluggy

PROJECT = "dtree_rs"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)
"""Marks a plugin's `dtree_criteria`, `dtree_stopping_rules`, `dtree_pruners` or `dtree_losses` as a hook."""


@hookspec
def dtree_criteria() -> Mapping[str, Any] | None:
    """Names for `criterion`: each a `Criterion`, or a function taken as its `impurity`."""


@hookspec
def dtree_stopping_rules() -> Mapping[str, Any] | None:
    """Names for `stopping`: each a `StoppingRule`, or a function taken as its `stop`."""


@hookspec
def dtree_pruners() -> Mapping[str, Any] | None:
    """Names for `pruning`: each a `Pruner`."""


@hookspec
def dtree_losses() -> Mapping[str, Any] | None:
    """Names for boosting's `loss`: each a `Loss`, or a function taken as its `gradients`."""
