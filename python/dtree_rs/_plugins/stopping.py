"""Hands stopping rules to the engine."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._input import checks
from .._input.schema import Schema
from .._input.targets import Targets
from .._input.types import Array, Floats
from .._model.conditions import Condition, Test
from .base import overrides
from .registry import resolve
from .stopping_rule import FunctionRule, Node, Split, StoppingRule

_Fields = tuple[Any, ...]
_Origin = tuple["_Origin", Test, int] | None
"""How a node was reached: its parent's origin, the parent's test and the branch."""


def as_rules(value: Any) -> list[StoppingRule]:
    rules = []
    for item in () if value is None else value if isinstance(value, list | tuple) else [value]:
        rule = resolve("stopping_rules", "stopping", item)
        if isinstance(rule, type) or not (isinstance(rule, StoppingRule) or callable(rule)):
            checks.refuse(
                "stopping", value, "a name, an instance of StoppingRule, a function or a list of these"
            )
        rules.append(rule if isinstance(rule, StoppingRule) else FunctionRule(rule))
    return rules


class Adapter:
    """`kept` maps the engine's rows to the user's, and a node searches `n_searched` features.

    `observations` are the rows' counts, where the weights that the engine has are no counts.
    """

    def __init__(
        self,
        rules: list[StoppingRule],
        schema: Schema,
        targets: Targets,
        kept: Array | None,
        *,
        count_scale: float,
        n_searched: int,
        observations: Floats | None,
    ) -> None:
        self._stoppers = [rule for rule in rules if overrides(rule, StoppingRule, "stop")]
        self._rejecters = [rule for rule in rules if overrides(rule, StoppingRule, "reject")]
        self._schema, self._kept, self._count_scale = schema, kept, count_scale
        self._task = "regression" if targets.classes is None else "classification"
        self._targets, self._n_searched, self._observations = targets, n_searched, observations
        self._origins: dict[int, _Origin] = {}

    def _node(self, fields: _Fields, origin: _Origin) -> Node:
        _, depth, n_samples, weight, impurity, value, stats, rows = fields

        def original_rows() -> Array:
            return np.sort(rows.astype(np.intp) if self._kept is None else self._kept[rows])

        def path() -> list[Condition]:
            conditions, step = [], origin
            while step is not None:
                step, test, branch = step
                conditions.append(test.conditions(self._schema)[branch])
            return conditions[::-1]

        def class_counts() -> Array:
            if self._observations is None:
                return stats * self._count_scale
            return np.bincount(self._targets.y[rows, 0], self._observations[rows], len(stats))

        return Node(
            depth,
            n_samples,
            weight,
            impurity,
            value,
            stats,
            self._count_scale,
            self._task,
            self._targets.y.shape[1],
            original_rows,
            path,
            class_counts,
        )

    def stop(self, fields: _Fields) -> bool:
        if not self._stoppers:
            return False
        node = self._node(fields, self._origins.get(fields[0]))
        return _any("stop", ((rule, rule.stop(node)) for rule in self._stoppers))

    def reject(self, fields: _Fields, split_fields: _Fields, children: list[_Fields | None]) -> bool:
        origin, test = self._origins.get(fields[0]), Test(*split_fields[0])
        filled = [
            (child, (origin, test, branch)) for branch, child in enumerate(children) if child is not None
        ]
        self._origins.update((child[0], way) for child, way in filled)
        if not self._rejecters:
            return False
        node, categories = self._node(fields, origin), test.categories(self._schema)
        threshold = test.threshold if categories is None else None
        nodes = [self._node(child, way) for child, way in filled]
        _, gain, n_candidates = split_fields
        name = self._schema.name(test.feature)
        split = Split(test.feature, name, threshold, categories, gain, nodes, n_candidates, self._n_searched)
        return _any("reject", ((rule, rule.reject(node, split)) for rule in self._rejecters))


def _any(method: str, verdicts: Iterable[tuple[StoppingRule, Any]]) -> bool:
    for rule, verdict in verdicts:
        if not isinstance(verdict, bool | np.bool_):
            raise ValueError(
                f"Stopping rule {rule!r}: {method} returned {verdict!r}; expected True or False."
            )
        if verdict:
            return True
    return False
