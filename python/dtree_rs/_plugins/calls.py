"""Calls a plugin's methods, and checks what they return."""

import dis
from collections.abc import Callable
from typing import Any

import numpy as np

from .._input.types import Floats
from .base import name_of


def checked(
    owner: str, method: str, result: Any, shape: tuple[int | None, ...], finite: bool = False
) -> Floats:
    """The result of a method of the plugin `owner`, as floats. None in `shape` allows any width."""
    try:
        array = np.require(result, np.float64, ["C", "A", "E"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{owner}: {method} must return numbers, not {result!r}.") from error
    if array.ndim == 1 and shape[1:] in ((None,), (1,)):
        array = array[:, None]
    if array.shape != shape and not (array.ndim == 2 and shape == (len(array), None) and array.size):
        wanted = str(shape).replace("None", "k")
        raise ValueError(f"{owner}: {method} returned shape {np.shape(result)}; expected {wanted}.")
    is_valid = np.isfinite(array).all() if finite else not np.isnan(array.min())
    if not is_valid:
        raise ValueError(f"{owner}: {method} returned {'NaN' if np.isnan(array).any() else 'infinity'}.")
    return array


def with_side_data(owner: str, method: Callable[..., Any], side_data: Any, call: Callable[[], Any]) -> Any:
    """Runs a call of a method that takes `side_data`. If that was forgotten, the error says so."""
    try:
        return call()
    except (AttributeError, TypeError, ValueError) as error:
        if side_data is None and _reads_side_data(method):
            raise ValueError(
                f"{owner}: {name_of(method)} reads side_data, but none was given. "
                f"Pass side_data=, if that is the cause of this error: {error}"
            ) from error
        raise


def _reads_side_data(method: Callable[..., Any]) -> bool:
    steps = dis.get_instructions(method) if hasattr(method, "__code__") else ()
    return any(step.opname.startswith("LOAD") and "side_data" in step.argrepr for step in steps)
