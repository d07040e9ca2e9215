"""Labels and target values."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .column import factorize, is_null
from .spelling import warn_of_variants
from .table import as_array, as_narwhals, is_sparse, read_column
from .types import Array, Floats

MAX_CLASSES = 2**16


@dataclass
class Targets:
    y: Array
    """Rows by outputs: class indices, or numbers."""
    classes: tuple[Array, ...] | None

    @property
    def n_classes(self) -> list[int]:
        return [len(classes) for classes in self.classes or ()]

    @property
    def squeezed(self) -> Array:
        """`y` as users see it: flat if there is one output."""
        return self.y[:, 0] if self.y.shape[1] == 1 else self.y

    def for_engine(self, weights: Floats | None, stats: Floats | None = None) -> _core.Targets:
        """These targets for the engine, with a plugin's statistics in place of the values."""
        values = self.y if self.classes is None and stats is None else stats
        flat, width = (None, 0) if values is None else (values.ravel(), values.shape[1])
        return _core.Targets(
            None if self.classes is None else self.y.ravel(), self.n_classes, flat, width, weights
        )


def columns_of(y: Any, n_rows: int, multi_output: bool = True) -> list[Any]:
    """Each output as a flat array or a narwhals series."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise TypeError("y is sparse, but dense data is required. Use y.toarray().")
    if (wrapped := as_narwhals(y)) is not None:
        shape, columns = wrapped.shape, [wrapped] if len(wrapped.shape) == 1 else list(wrapped.iter_columns())
    else:
        array = as_array(y)
        if isinstance(y, list | tuple) and all(isinstance(label, str) for label in array.flat):
            array = array.astype(str)
        shape, columns = array.shape, [array] if array.ndim < 2 else list(array.T)
    if len(shape) not in (1, 2) or not columns or (len(columns) > 1 and not multi_output):
        raise ValueError(
            f"y should be a 1d array{' or a 2d array' * multi_output}, got shape {shape} instead."
        )
    if shape[0] != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: X has {n_rows} rows and y has {shape[0]}.")
    if not n_rows:
        raise ValueError("X and y have no rows, while a minimum of 1 is required.")
    if len(shape) == 2 and not multi_output:
        from sklearn.exceptions import DataConversionWarning

        warnings.warn(
            "A column-vector y was passed when a 1d array was expected.", DataConversionWarning, stacklevel=4
        )
    return columns


def read_values(columns: list[Any]) -> Targets:
    y = np.empty((len(columns[0]), len(columns)))
    for output, values in enumerate(columns):
        column = read_column(values, "y")
        if column.kind not in ("number", "boolean") and not column.is_missing().all():
            raise ValueError(f"y must hold numbers for regression, but holds {column.kind} values.")
        y[:, output] = column.numbers()
    _refuse_not_finite(y)
    return Targets(y, None)


def read_classes(columns: list[Any]) -> Targets:
    classes, indices = zip(*map(_encode_labels, columns), strict=True)
    if (most := max(map(len, classes))) > MAX_CLASSES:
        raise ValueError(f"y has {most} classes; the limit is {MAX_CLASSES}. Is this a regression problem?")
    if len(columns[0]) > 20 and most > len(columns[0]) / 2:
        message = "The number of unique classes is greater than 50% of the number of samples."
        warnings.warn(f"{message} Is this a regression problem?", stacklevel=4)
    for labels in classes:
        warn_of_variants("y", labels.tolist())
    y = indices[0][:, None] if len(indices) == 1 else np.column_stack(indices)
    return Targets(y.astype(np.uint32, order="C", copy=False), classes)


def _refuse_not_finite(y: Array) -> None:
    if not np.isfinite(y).all():
        row = np.argwhere(~np.isfinite(y))[0][0]
        raise ValueError(
            "Input y contains "
            f"{'NaN, a missing value,' if np.isnan(y[row]).any() else 'infinity'} in row {row}."
        )


def _encode_labels(labels: Any) -> tuple[Array, Array]:
    """The sorted classes, and each row's index among them."""
    if np.ma.is_masked(labels) or (not isinstance(labels, np.ndarray) and labels.null_count()):
        raise ValueError("Input y contains NaN or another missing label.")
    if not isinstance(labels, np.ndarray):
        zoned = getattr(labels.dtype, "time_zone", None) is not None
        labels = np.fromiter(labels.to_list(), object, len(labels)) if zoned else labels.to_numpy()
    labels = np.asarray(labels)
    kind = labels.dtype.kind
    if kind == "O":
        return _encode_objects(labels)
    if kind == "c":
        raise ValueError("Complex data not supported: y holds complex numbers.")
    if kind in "fmM":
        _refuse_not_finite(labels)
    if kind == "f" and (labels != np.trunc(labels)).any():
        raise ValueError(
            "Unknown label type: continuous. A classifier needs classes; for numbers, use a regressor or a "
            "regression criterion."
        )
    if kind in "biuf" and (least := int(labels.min())) >= 0 and (most := int(labels.max())) < MAX_CLASSES:
        small = labels.astype(np.intp, copy=False)
        seen = np.bincount([least, most] if most - least < 2 else small) > 0
        indices = small if seen.all() else (np.cumsum(seen) - 1)[small]
        return np.flatnonzero(seen).astype(labels.dtype), indices
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels)


def _encode_objects(labels: Array) -> tuple[Array, Array]:
    codes, found = factorize(labels.tolist(), "y")
    if any(map(is_null, found)):
        raise ValueError("Input y contains NaN or another missing label.")
    if all(isinstance(label, int | float | np.number | np.bool_) for label in found):
        if any(isinstance(label, float | np.floating) and not label.is_integer() for label in found):
            return _encode_labels(labels.astype(np.float64))
        classes, indices = _encode_labels(
            np.array(found, dtype=None if max(map(abs, found)) < 2**63 else str)
        )
        if classes.dtype.kind != "U" and len(classes) == len(found):
            return classes, indices[codes]
    try:
        order = sorted(range(len(found)), key=found.__getitem__)
    except TypeError:
        order = sorted(range(len(found)), key=lambda code: (type(found[code]).__name__, str(found[code])))
    return np.fromiter(found, object, len(found))[order], np.argsort(order)[codes]


def match_classes(
    columns: list[Any], classes: tuple[Array, ...], allow_none: bool = False
) -> tuple[Targets, Array]:
    """Labels as indices into known classes, and which rows have only known ones."""
    if len(columns) != len(classes):
        raise ValueError(f"y has {len(columns)} columns, but the model has {len(classes)} outputs.")
    y = np.empty((len(columns[0]), len(columns)), np.intp)
    for output, (labels, known) in enumerate(zip(columns, classes, strict=True)):
        found, indices = _encode_labels(labels)
        places = {label: place for place, label in enumerate(known)}
        y[:, output] = np.array([places.get(label, -1) for label in found])[indices]
    is_known = y.min(axis=1) >= 0
    # A small test set may hold new classes only, but not labels of another type.
    if not is_known.any() and not (allow_none and isinstance(found.tolist()[0], type(known.tolist()[0]))):
        raise ValueError(
            f"y has none of the classes that the model was fitted on, such as {classes[0].tolist()[:5]}."
        )
    return Targets(np.maximum(y, 0).astype(np.uint32), classes), is_known


def refuse_unknown(is_known: Array) -> None:
    if not is_known.all():
        raise ValueError(f"Row {np.argmin(is_known)} of y has a class that the model was not fitted on.")
