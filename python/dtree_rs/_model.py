"""A fitted model as plain data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ._input.schema import Schema
from ._settings import count_threads
from ._tree import Tree
from ._types import Array, Encoded, Floats

_FEW_ROWS = 1000
"""Below this, finding out how many threads are available takes longer than they could save."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable model that needs neither scikit-learn nor any plugin, and that threads may share.

    Its methods take an array, a table, or one row as a dict; the answer always has one entry per row.
    """

    schema: Schema
    classes: tuple[Array, ...] | None
    """The classes of each output, or None for regression."""
    trees: tuple[Tree, ...]
    criterion: str
    """The name of the impurity, for display."""

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """Each row's class or predicted value; a column for each output if there are several."""
        return self._predict(self.schema.encode(X), n_jobs)

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Floats | list[Floats]:
        """Rows by classes; a list of these if there are several outputs."""
        return self._predict_proba(self.schema.encode(X), n_jobs)

    def apply(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """The leaf that each row reaches."""
        return self._apply(self.schema.encode(X), n_jobs)

    def _apply(self, x: Encoded, n_jobs: int | None) -> Array:
        return self.trees[0]._core.apply(x, self._threads(x, n_jobs))

    def _predict(self, x: Encoded, n_jobs: int | None) -> Array:
        if (answers := self._node_answers) is not None:
            return answers.take(self.trees[0]._core.apply(x, self._threads(x, n_jobs)), 0)
        return self._answers(self._values(x, n_jobs))

    def _predict_proba(self, x: Encoded, n_jobs: int | None) -> Floats | list[Floats]:
        if self.classes is None:
            raise ValueError("A regression model has no class probabilities.")
        values = self._values(x, n_jobs)
        return values if len(self.classes) == 1 else self._by_output(values)

    def _threads(self, x: Encoded, n_jobs: int | None) -> int:
        return 1 if x.shape[0] * len(self.trees) < _FEW_ROWS else count_threads(n_jobs)

    def _values(self, x: Encoded, n_jobs: int | None) -> Floats:
        core = self.trees[0]._core
        return core.predict(x, self._threads(x, n_jobs)).reshape(-1, core.width)

    def _by_output(self, values: Floats) -> list[Floats]:
        return np.split(values, np.cumsum([len(classes) for classes in self.classes or ()])[:-1], axis=1)

    def _answers(self, values: Floats) -> Array:
        """Predictions from class shares or values."""
        if self.classes is None:
            return values[:, 0] if values.shape[1] == 1 else values
        labels = [
            classes.take(shares.argmax(axis=1))
            for classes, shares in zip(self.classes, self._by_output(values), strict=True)
        ]
        if len({column.dtype.kind for column in labels}) > 1:
            labels = [column.astype(object) for column in labels]
        return labels[0] if len(labels) == 1 else np.column_stack(labels)

    @cached_property
    def _node_answers(self) -> Array | None:
        """Each node's prediction, if one node answers for each row."""
        tree = self.trees[0]
        return None if tree._spreads else np.ascontiguousarray(self._answers(tree._values))

    def __reduce__(self) -> tuple[Any, ...]:
        from ._format import reduce_model

        return reduce_model(self)

    def __repr__(self) -> str:
        task = "regression" if self.classes is None else "classification"
        nodes = sum(tree.node_count for tree in self.trees)
        return f"Model({task}, {self.schema.n_features} features, {len(self.trees)} tree(s), {nodes} nodes)"
