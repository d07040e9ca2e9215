"""One fit's data and plugins, checked and ready for the engine."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from .. import _core
from .._builtins import as_criterion, as_rules
from .._input import features, targets
from .._input.alignment import warn_if_misaligned
from .._input.schema import Schema
from .._input.side_data import read_side_data, take_rows
from .._input.table import Table
from .._input.types import Array, Encoded, Floats
from .._input.weights import count_scale, read_weights, rows_with_weight, weigh_classes
from .._model.model import Model
from .._model.tree import Tree
from .._plugins import scoring, stopping
from .._plugins.own_loss import OwnLoss
from ..criteria import SquaredError
from .copied_rows import Copies, find_copies
from .cost_matrix import ExpectedCost, in_terms_of_data, read_costs, weights_by_node
from .settings import Settings


def check_counts(y: Floats) -> None:
    if (y < 0).any():
        raise ValueError("Some value(s) of y are negative, which is not allowed for Poisson regression.")
    if not y.any(axis=0).all():
        raise ValueError("Sum of y is not positive, which is necessary for Poisson regression.")


def _read_targets(columns: list[Any], task: str, fitted: Model | None) -> targets.Targets:
    if task == "regression":
        return targets.read_values(columns)
    if fitted is None or fitted.classes is None:
        return targets.read_classes(columns)
    truth, is_known = targets.match_classes(columns, fitted.classes)
    targets.refuse_unknown(is_known)
    return truth


def _encode_kept(X: Any, table: Table, schema: Schema, kept: Array | None) -> Encoded:
    x = schema.encode(X)
    if kept is None:
        return x
    return x[kept] if isinstance(x, np.ndarray) else cast(Encoded, table.numbers(kept))


class Training:
    """Rows of weight zero are dropped here; `kept` then lists the others. `weights` are
    `sample_weights` times any class weights.

    With `boosts`, the trees are boosting's: they fit gradients by least squares. With `fitted`, the rows are
    read by that model's features and classes.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        side_data: Any = None,
        *,
        task: str,
        criterion: Any,
        algorithm: features.Algorithm = "cart",
        categorical_features: Any = "from_dtype",
        class_weight: Any = None,
        multi_output: bool = True,
        balance_by_weight: bool = False,
        boosts: bool = False,
        cost_matrix: Any = None,
        fitted: Model | None = None,
    ) -> None:
        self.criterion = SquaredError() if boosts else as_criterion(criterion, task)
        self._boosts = boosts
        table = Table(X)
        features.refuse_empty(table)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight, side_data=side_data)
        self.n_rows = table.n_rows
        columns = targets.columns_of(y, table.n_rows, multi_output)
        self.targets = _read_targets(columns, task, fitted)
        given = read_weights(sample_weight, table.n_rows)
        weights = weigh_classes(class_weight, self.targets, given, balance_by_weight)
        self.kept = rows_with_weight(weights)
        self.sample_weights = given if given is None or self.kept is None else given[self.kept]
        self.has_class_weights = class_weight is not None or cost_matrix is not None
        if fitted is None:
            self.schema, self.x = features.learn(table, categorical_features, algorithm, self.kept)
        else:
            self.schema, self.x = fitted.schema, _encode_kept(X, table, fitted.schema, self.kept)

        self.native, self.adapter, self.stats = scoring.native_name(self.criterion), None, None
        self.side_data = read_side_data(side_data, table.n_rows)
        if self.native is None:
            self.adapter = scoring.Adapter(self.criterion, self.targets, self.side_data)
            self.adapter.refuse_lost_digits(self.targets)
            self.stats = self.adapter.stats
        if weights is not None and self.kept is not None:
            weights, self.targets = weights[self.kept], replace(self.targets, y=self.targets.y[self.kept])
            self.stats = None if self.stats is None else self.stats[self.kept]
        if weights is not None and algorithm == "c45":
            weights = weights * count_scale(weights)
        self.weights = None if weights is None or np.allclose(weights, 1, rtol=4e-16, atol=0) else weights
        if self.native == "poisson":
            check_counts(self.targets.y)
        self.costs = read_costs(cost_matrix, self.targets)
        if self.costs is not None and self.adapter is not None and self.adapter.has_own_values:
            raise ValueError(f"cost_matrix needs class shares, which criterion {self.adapter.name} replaces.")

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.x, self.targets.y, self.schema)

    @property
    def engine_criterion(self) -> Any:
        return self.native or self.adapter

    @property
    def growth_weights(self) -> Floats | None:
        if self.costs is None:
            return self.weights
        return self.costs.altered_weights(self.targets.y[:, 0], self.weights)

    @property
    def criterion_name(self) -> str:
        return scoring.impurity_name(self.criterion)

    @property
    def own_loss(self) -> OwnLoss | None:
        """What judges the kept rows, if the usual scores do not."""
        own = OwnLoss.of(
            self.criterion if self.costs is None else ExpectedCost(self.costs), self.targets, None
        )
        return own and replace(own, side_data=take_rows(self.side_data, self.kept))

    def trainer(
        self, settings: Settings, stopping_rules: Any = None, bootstrap: bool = False
    ) -> _core.Trainer:
        """Ranks the features."""
        rules, adapter = as_rules(stopping_rules), None
        selector = self.adapter if self.adapter is not None and self.adapter.select_arguments else None
        if rules or selector:
            seen = replace(self.targets, classes=None) if self._boosts else self.targets
            resamples = bootstrap or self.has_class_weights
            adapter = stopping.Adapter(
                rules,
                self.schema,
                seen,
                self.kept,
                count_scale=1.0 if bootstrap else count_scale(self.weights),
                n_searched=min(settings.max_features or self.schema.n_features, self.schema.n_features),
                observations=self._observations() if resamples else None,
                side_data=self.side_data,
                selector=selector,
            )
        sample = self.targets.for_engine(self.growth_weights, self.stats)
        n_levels = self.schema.n_levels()
        try:
            trainer = _core.Trainer(self.x, n_levels, sample, settings, self.engine_criterion, adapter)
        except _core.InfiniteError as error:
            if self.schema.names is None:
                raise
            raise ValueError(f"Column {self.schema.names[error.feature]!r} contains infinity.") from None
        if incomplete := trainer.incomplete:
            self.schema = replace(self.schema, incomplete=self.schema.incomplete.union(incomplete))
        return trainer

    def _observations(self) -> Floats:
        """How many observations each row stands for, whatever class weights or a bootstrap make of it."""
        weights = self.sample_weights
        return np.ones(len(self.targets.y)) if weights is None else weights * count_scale(weights)

    def model(self, trees: Iterable[Tree], *, is_ensemble: bool = False, bootstrap: bool = False) -> Model:
        """The model that answers with one tree, or with the mean of several."""
        return Model(
            self.schema,
            self.targets.classes,
            tuple(trees),
            self.criterion_name,
            is_ensemble,
            is_weighted=bootstrap or (self.weights is not None and bool(np.ptp(self.weights))),
            has_own_values=self.adapter is not None and self.adapter.has_own_values,
            costs=self.costs,
        )

    def wrap(self, core: _core.Tree, rows: Array | None = None) -> Tree:
        """A tree that the engine grew on these rows, or on all."""
        tree = Tree(core, self.schema, self.targets.n_classes)
        if self.costs is None:
            return tree
        return in_terms_of_data(tree, self.costs, weights_by_node(tree, self.x, self.weights, rows))
