"""The JSON values that are saved with a model."""

import json
import math
from collections.abc import Mapping
from typing import Any

_VERSION_KEY = "dtree_rs"
_MAX_DEPTH = 100
"""Far below the depth at which reading JSON would reach Python's recursion limit."""


def metadata_to_save(given: Mapping[str, Any] | None, existing: dict[str, Any]) -> dict[str, Any]:
    """The given values, or else those that the model has, with this release's version."""
    if given is None:
        return existing | {_VERSION_KEY: _version()}
    if not isinstance(given, Mapping):
        raise TypeError(f"metadata must be a dict, not {type(given).__name__}.")
    if _VERSION_KEY in given:
        raise ValueError(f"The metadata key {_VERSION_KEY!r} is reserved for the version; leave it out.")
    values = dict(given)
    _check(values, "metadata", 0)
    return values | {_VERSION_KEY: _version()}


def metadata_as_json(values: Any) -> str:
    """The immutable form in which a `Model` holds its metadata."""
    if not isinstance(values, dict):
        raise ValueError("The model is damaged: its metadata is invalid.")
    _check(values, "metadata", 0)
    return json.dumps(values)


def _check(value: Any, place: str, depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise ValueError(f"metadata contains itself, or is nested more than {_MAX_DEPTH} levels deep.")
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"The keys of {place} must be strings, but one is {key!r}.")
            _check(item, f"{place}[{key!r}]", depth + 1)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _check(item, f"{place}[{index}]", depth + 1)
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{place} is {value}, which JSON cannot hold.")
    elif not isinstance(value, str | int | None):
        kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
        raise TypeError(
            f"{place} is of type {kind}, which JSON cannot hold. "
            "Use Python's str, int, float, bool, None, list or dict."
        )


def _version() -> str:
    # Imported here because it is slow to import, and loading does not need it.
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("dtree-rs")
    except PackageNotFoundError:
        # A bundled application may have left out the package's metadata, and must still be able to save.
        return "unknown"
