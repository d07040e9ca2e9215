"""Rows with targets that are given to a fitted estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._builtins import as_criterion
from .._input import targets
from .._input.alignment import warn_if_misaligned
from .._input.side_data import read_side_data
from .._input.types import Array, Encoded, Floats
from .._input.weights import read_weights, rows_with_weight, weigh_classes
from .._plugins.own_loss import OwnLoss
from .cost_matrix import ExpectedCost


@dataclass
class NewRows:
    """`weights` include the estimator's class weights. A row of a class that it does not know has none."""

    x: Encoded
    targets: targets.Targets
    weights: Floats | None
    side_data: Any
    own_loss: OwnLoss | None
    is_known: Array | None
    kept: Array
    """The rows that have weight."""

    @classmethod
    def read(cls, est: Any, X: Any, y: Any, sample_weight: Any, side_data: Any) -> Self:
        x, classes, criterion = est._encode(X), est.model_.classes, as_criterion(est.criterion)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight, side_data=side_data)
        columns = targets.columns_of(y, x.shape[0])
        # A plugin's answers can have another width than its targets, and old pickles do not tell which.
        usual = len(columns) if classes is None and est.model_.has_own_values else est.n_outputs_
        if len(columns) != (n_targets := getattr(est, "_n_targets", usual)):
            raise ValueError(f"y has {len(columns)} columns, but the tree has {n_targets} outputs.")
        weights, is_known = read_weights(sample_weight, x.shape[0]), None
        if classes is None:
            truth = targets.read_values(columns)
        else:
            truth, is_known = targets.match_classes(columns, classes)
            class_weight = getattr(est, "class_weight", None)
            class_weight = "balanced" if isinstance(class_weight, str) else class_weight
            weights = weigh_classes(class_weight, truth, is_known * (1.0 if weights is None else weights))
        kept = rows_with_weight(weights)
        side_data = read_side_data(side_data, x.shape[0])
        return cls(
            x,
            truth,
            weights,
            side_data,
            OwnLoss.of(
                criterion if est.model_.costs is None else ExpectedCost(est.model_.costs), truth, side_data
            ),
            is_known,
            np.arange(x.shape[0]) if kept is None else kept,
        )
