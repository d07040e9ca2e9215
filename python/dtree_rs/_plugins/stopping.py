"""Hands stopping rules to the engine."""

from typing import Any

import numpy as np

from .._input import checks
from .._input.schema import Schema
from .._input.side_data import take_rows
from .._input.targets import Targets
from .._input.types import Array, Floats
from .._model.conditions import Condition, Test
from . import scoring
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
        if isinstance(rule, StoppingRule) and not any(
            overrides(rule, StoppingRule, one) for one in ("stop", "reject")
        ):
            raise ValueError(f"Stopping rule {rule!r} must define stop or reject.")
        rules.append(rule if isinstance(rule, StoppingRule) else FunctionRule(rule))
    return rules


class Adapter:
    """`kept` maps the engine's rows to the user's, and a node searches `n_searched` features.

    `observations` are the rows' counts, where the weights that the engine has are no counts. `selector` is a
    criterion whose `select` is to be shown the node or its splits.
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
        side_data: Any,
        selector: scoring.Adapter | None,
    ) -> None:
        self._stoppers = [rule for rule in rules if overrides(rule, StoppingRule, "stop")]
        self._rejecters = [rule for rule in rules if overrides(rule, StoppingRule, "reject")]
        self._schema, self._kept, self._count_scale = schema, kept, count_scale
        self._task = "regression" if targets.classes is None else "classification"
        self._targets, self._n_searched, self._observations = targets, n_searched, observations
        self._side_data, self._selector = side_data, selector
        self.selects = selector is not None
        self.needs_splits = selector is not None and "splits" in selector.select_arguments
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

        def y() -> Array:
            return self._targets.squeezed[np.sort(rows)].astype(
                np.intp if self._task == "classification" else np.float64
            )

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
            y,
            self._side_data_of,
        )

    def _side_data_of(self, rows: Array) -> Any:
        if self._side_data is None:
            raise ValueError("A plugin reads node.side_data, but fit was given none. Pass side_data=.")
        return take_rows(self._side_data, rows)

    def _split(self, origin: _Origin, split_fields: _Fields, children: list[_Fields | None]) -> Split:
        test_fields, gain, n_candidates = split_fields
        test = Test(*test_fields)
        categories = test.categories(self._schema)
        threshold = test.threshold if categories is None else None
        nodes = [
            self._node(child, (origin, test, branch))
            for branch, child in enumerate(children)
            if child is not None
        ]
        name = self._schema.name(test.feature)
        return Split(test.feature, name, threshold, categories, gain, nodes, n_candidates, self._n_searched)

    def stop(self, fields: _Fields) -> bool:
        if not self._stoppers:
            return False
        return _any(self._stoppers, "stop", self._node(fields, self._origins.get(fields[0])))

    def reject(self, fields: _Fields, split_fields: _Fields, children: list[_Fields | None]) -> bool:
        origin, test = self._origins.get(fields[0]), Test(*split_fields[0])
        for branch, child in enumerate(children):
            if child is not None:
                self._origins[child[0]] = origin, test, branch
        if not self._rejecters:
            return False
        return _any(
            self._rejecters, "reject", self._node(fields, origin), self._split(origin, split_fields, children)
        )

    def select(
        self, gains: Floats, child_weights: Floats, fields: _Fields, splits: list[_Fields]
    ) -> int | None:
        assert self._selector is not None
        origin = self._origins.get(fields[0])
        shown = [self._split(origin, *split) for split in splits]
        return self._selector.select(gains, child_weights, node=self._node(fields, origin), splits=shown)


def _any(rules: list[StoppingRule], method: str, *arguments: Any) -> bool:
    for rule in rules:
        verdict = getattr(rule, method)(*arguments)
        if not isinstance(verdict, bool | np.bool_):
            raise ValueError(
                f"Stopping rule {rule!r}: {method} returned {verdict!r}; expected True or False."
            )
        if verdict:
            return True
    return False
