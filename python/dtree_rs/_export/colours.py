"""The colours of the diagram, which tell how each node differs from the root in the first output."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .markup import show_number
from .picture import class_colour, tint
from .view import View

_LOW, _HIGH = "#62a9dc", "#f08f3c"
"""Blue and orange stay apart under every common colour-blindness, and are light enough for dark text."""
_COMMON, _RARE = "#8fb4d4", "#a83c05"
"""Two classes in bars, which differ in lightness too."""
_CONTRAST = 0.7
"""An exponent below 1 keeps small differences visible beside a few extreme nodes."""
NEUTRAL = "#ffffff"


@dataclass(frozen=True)
class DivergingScale:
    """From blue at `low` through white at `root` to orange at `high`."""

    low: float
    root: float
    high: float

    def colour(self, value: float) -> str:
        end = self.high if value > self.root else self.low
        if end == self.root:
            return NEUTRAL
        distance = (value - self.root) / (end - self.root)
        return tint(_HIGH if value > self.root else _LOW, distance**_CONTRAST)

    @property
    def digits(self) -> int:
        """The significant digits that tell the values apart."""
        spread = self.high / 2 - self.low / 2
        if spread <= 0:
            return 4
        magnitude = max(abs(self.low), abs(self.high))
        return min(max(4, 2 + math.ceil(math.log10(magnitude / spread))), 15)

    def show(self, value: float) -> str:
        """A value as text. The mean of centred targets is 0, whatever rounding has left of it."""
        is_rounding = abs(value) < 1e-12 * max(abs(self.low), abs(self.high))
        return show_number(0.0 if is_rounding else value, self.digits)

    def ticks(self) -> list[float]:
        """The ends, the root and the values midway between them."""
        return sorted(
            {self.low, (self.low + self.root) / 2, self.root, (self.root + self.high) / 2, self.high}
        )


class Colours:
    """The colours of some nodes of a tree.

    A regression has a diverging scale of its predictions, and two classes have one of the rarer class's
    share. Among more classes, a node has the colour of the class that it is most enriched in. A plugin's
    own class values cannot be compared, so those nodes have the colour of their prediction.
    """

    def __init__(self, view: View, nodes: Sequence[int]) -> None:
        self.view = view
        self.class_names = view.class_names[0] if view.is_classifier else []
        self.values = view.tree._values[:, : max(len(self.class_names), 1)]
        self.of_classes = [class_colour(index) for index in range(len(self.class_names))]
        self.scale: DivergingScale | None = None
        self.column = 0
        """The column of `values` that the scale follows."""
        has_rate = view.has_shares and len(self.class_names) == 2
        if has_rate:
            self.column = _rarer_class(view)
            self.of_classes = [_RARE if index == self.column else _COMMON for index in range(2)]
        if has_rate or not view.is_classifier:
            shown = self.values[nodes, self.column]
            self.scale = DivergingScale(
                float(shown.min()), float(self.values[0, self.column]), float(shown.max())
            )

    @property
    def class_order(self) -> list[int]:
        """The order of the classes in bars and in the legend. The rarer of two is first."""
        return [1, 0] if self.column else list(range(len(self.class_names)))

    def highlighted_class(self, node: int) -> int:
        """The class that the node's colour is about."""
        if self.scale is not None:
            return self.column
        if self.view.has_shares:
            shares = np.maximum(self.values[node], 1e-300)
            # Each class's term in the Kullback-Leibler divergence from the root.
            enrichment = shares * np.log(shares / np.maximum(self.values[0], 1e-300))
            if enrichment.max() > 1e-12:
                return int(enrichment.argmax())
        return self.view.class_indices[node]

    def fill(self, node: int) -> str:
        if self.scale is not None:
            return self.scale.colour(float(self.values[node, self.column]))
        index = self.highlighted_class(node)
        if not self.view.has_shares:
            return tint(self.of_classes[index], 0.5)
        at_root = self.values[0, index]
        gain = max(self.values[node, index] - at_root, 0) / max(1 - at_root, 1e-12)
        return tint(self.of_classes[index], 0.65 * gain**_CONTRAST)


def _rarer_class(view: View) -> int:
    """Of two classes, the one with fewer rows, or else the second."""
    tree = view.tree
    shares = tree._values[0]
    if view.model.is_weighted:
        # Class weights hide at the root which class is rare, but the leaves still have their row counts.
        is_leaf = tree.feature < 0
        shares = tree.n_node_samples[is_leaf] @ tree._values[is_leaf]
    return 0 if shares[0] < shares[1] * (1 - 1e-9) else 1
