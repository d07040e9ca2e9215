"""Sample weights and class weights."""

from typing import Any

import numpy as np

from . import checks
from .targets import Targets
from .types import Array, Floats


def read_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.ma.filled(np.ma.array(sample_weight, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from error
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}.")
    check_weights(weights, "sample_weight")
    return weights


def check_weights(weights: Floats, name: str) -> None:
    if not np.isfinite(weights).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    if (weights < 0).any():
        raise ValueError(f"Negative values in {name} are not allowed.")


def weigh_classes(
    class_weight: Any, targets: Targets, weights: Floats | None, by_weight: bool = False
) -> Floats | None:
    """The weights times each row's class weight, over all outputs.

    "balanced" evens out the classes' rows, or with `by_weight` their weights.
    """
    if class_weight is None or targets.classes is None:
        return weights
    n_outputs = len(targets.classes)
    each = (
        class_weight
        if isinstance(class_weight, list)
        else [class_weight] * (n_outputs if isinstance(class_weight, str) else 1)
    )
    each = [one.to_dict() if getattr(one, "ndim", 0) == 1 and hasattr(one, "loc") else one for one in each]
    are_valid = (isinstance(one, dict) or (isinstance(one, str) and one == "balanced") for one in each)
    if len(each) != n_outputs or not all(are_valid):
        checks.refuse(
            "class_weight", class_weight, f"'balanced' or a dict for each of the {n_outputs} output(s)"
        )
    product = np.ones(len(targets.y)) if weights is None else weights
    for wanted, classes, indices in zip(each, targets.classes, targets.y.T, strict=True):
        if isinstance(wanted, dict):
            factors = _look_up(wanted, classes)
        else:
            counts = np.bincount(
                indices, weights if by_weight or weights is None else weights > 0, len(classes)
            )
            factors = counts.sum() / np.where(counts > 0, np.count_nonzero(counts) * counts, 1)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            checks.refuse("class_weight", class_weight, "finite and not negative")
        product = product * factors[indices]
    return product


def _look_up(wanted: dict[Any, Any], classes: Array) -> Floats:
    """A class that is left out weighs 1, unless a key that is no class suggests a misspelling."""
    left_out = np.array([label not in wanted for label in classes])
    if left_out.any() and len(wanted) > np.count_nonzero(~left_out):
        raise ValueError(f"The classes, {classes[left_out].tolist()}, are not in class_weight")
    return np.array([wanted.get(label, 1.0) for label in classes], np.float64)


def rows_with_weight(weights: Floats | None) -> Array | None:
    """The rows that exist, or None if all do."""
    if weights is None:
        return None
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("Sample weights, times any class weights, add up to more than float64 holds.")
    if weights.all():
        return None
    if not weights.any():
        raise ValueError(
            "Sample weights, times any class weights, are all zero; at least one must be non-zero."
        )
    return np.flatnonzero(weights)


def count_scale(weights: Floats | None) -> float:
    """What makes counts of weights: methods that count rows need their mean to be at least 1."""
    return 1.0 if weights is None else max(1.0, 1 / float(weights[weights > 0].mean()))
