"""Judges trees by a criterion's own `loss`."""

from dataclasses import dataclass

import numpy as np

from .._input.side_data import take_rows
from .._input.targets import Targets
from .._input.types import Array, Encoded, Floats
from .._model.tree import Tree
from .._model.visits import visits_by_node
from .base import named_arguments, overrides
from .calls import checked, with_side_data
from .criterion import Criterion

_CELLS_AT_ONCE = 2**22


@dataclass
class OwnLoss:
    """A criterion that has its own answers or its own loss, with the rows to judge it on."""

    criterion: Criterion
    targets: Targets
    side_data: object

    @classmethod
    def of(cls, criterion: Criterion, targets: Targets, side_data: object) -> "OwnLoss | None":
        """None if the usual scores apply."""
        is_own = overrides(criterion, Criterion, "loss") or overrides(criterion, Criterion, "leaf_value")
        return cls(criterion, targets, side_data) if is_own else None

    def require(self, user: str) -> None:
        if not overrides(self.criterion, Criterion, "loss"):
            raise ValueError(
                f"{user} needs a loss to judge by, because criterion {self.criterion!r} has its own "
                "leaf_value. Define loss(y, value) on it."
            )

    def of_rows(self, rows: Array, values: Floats) -> Floats:
        """The loss of some rows, which may repeat, under these answers."""
        method, owner = self.criterion.loss, f"Criterion {self.criterion!r}"
        y = self.targets.squeezed[rows].astype(np.float64 if self.targets.classes is None else np.intp)
        optional = {
            one: take_rows(self.side_data, rows) for one in named_arguments(method, 2, ("side_data",))
        }
        losses = with_side_data(owner, method, self.side_data, lambda: method(y, values, **optional))
        return checked(owner, "loss", losses, (len(rows),), finite=True)

    def decreases(self, tree: Tree, x: Encoded, rows: Array, weights: Floats) -> tuple[float, Floats]:
        """The mean loss of some rows at the root, and how much each node's split takes off it.

        A row that is spread over branches counts in each by its share.
        """
        if isinstance(x, np.ndarray):
            x, places = x[rows], rows
        else:
            places = np.arange(x.shape[0])
        shares_of_rows = np.zeros(len(self.targets.y))
        shares_of_rows[rows] = weights / weights.sum()
        ends = tree._core.apply(x, 1)
        as_leaf, passed_on = np.zeros(tree.node_count), np.zeros(tree.node_count)
        step = max(1, _CELLS_AT_ONCE // tree._core.width)
        for visits in visits_by_node(tree, x):
            nodes, visitors = visits.nodes.repeat(np.diff(visits.starts)), places[visits.rows]
            goes_on = ends[visits.rows] != nodes
            shares = visits.shares * shares_of_rows[visitors]
            for first in range(0, len(nodes), step):
                if not len(part := first + np.flatnonzero(shares[first : first + step])):
                    continue
                losses = shares[part] * self.of_rows(visitors[part], tree._values[nodes[part]])
                np.add.at(as_leaf, nodes[part], losses)
                np.add.at(passed_on, nodes[part], losses * goes_on[part])
        decreases = passed_on - np.bincount(tree._core.parents()[1:], as_leaf[1:], tree.node_count)
        is_real = (tree.feature >= 0) & (np.abs(decreases) > 1e-10 * np.abs(passed_on))
        return float(as_leaf[0]), np.where(is_real, decreases, 0.0)
