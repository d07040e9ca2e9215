"""Tsallis entropy. Once this package is installed, `criterion="tsallis"` works in every process."""

import numpy as np
from numpy.typing import NDArray

import dtree_rs


class Tsallis(dtree_rs.Criterion):
    """Gini at `q = 2`, and close to Shannon entropy as `q` nears 1."""

    task = "classification"
    concave = True

    def __init__(self, q: float = 1.5) -> None:
        if q <= 0 or q == 1:
            raise ValueError(f"q must be positive and not 1, got {q}.")
        self.q = q

    def impurity(self, stats: NDArray[np.float64]) -> NDArray[np.float64]:
        shares = stats / stats.sum(axis=1, keepdims=True)
        return (1 - (shares**self.q).sum(axis=1)) / (self.q - 1)


@dtree_rs.hookimpl
def dtree_criteria() -> dict[str, dtree_rs.Criterion]:
    return {"tsallis": Tsallis()}
