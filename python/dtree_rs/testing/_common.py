"""What the checks share: sample data, and errors as assertions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from .._input.types import Array

ESTIMATORS = {"classification": DecisionTreeClassifier, "regression": DecisionTreeRegressor}


def count_rows(side_data: Any) -> int:
    if side_data is None:
        return 300
    return len(next(iter(side_data.values())) if isinstance(side_data, Mapping) else side_data)


def sample_targets(task: str, n_rows: int) -> Array:
    rng = np.random.default_rng(1)
    return rng.gamma(2, 2, n_rows) if task == "regression" else rng.integers(0, 2, n_rows)


def expect(holds: Any, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


@contextmanager
def as_assertion() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise AssertionError(str(error)) from error
