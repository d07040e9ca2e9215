"""The diagram of a tree in parts, which `export_svg` joins and the page of `export_html` shows."""

from dataclasses import dataclass
from typing import Any

from .._model.conditions import Condition
from .colours import Colours
from .distributions import Distributions, distributions
from .histogram import draw_distribution
from .layout import tidy_layout
from .legend import draw_legend
from .markup import Drawing, length
from .nodes import NodeDrawer, subtree_mark
from .view import View, one_line

_ROOT_BRANCH_WIDTH = 36
"""The width of a branch that has all rows."""
_MIN_BRANCH_WIDTH = 1.0
_BRANCH_HEIGHT = 50
"""The height in which a branch moves across, between one level's boxes and the next level's conditions."""


@dataclass
class DiagramNode:
    """A node's drawings, whose origin is the middle of the top of its box, and the place of that origin."""

    parent: int
    depth: int
    condition: Condition | None
    description: str
    """The condition in full."""
    markup: str
    """The box and the condition."""
    subtree_mark: str
    """What to add when the node's children are not shown. Empty at a leaf."""
    width: float
    height: float
    condition_height: float
    x: float = 0.0
    y: float = 0.0
    branch: str = ""
    """The path from the parent, with `{dx}` where it needs `parent.x + branch_offset - x`."""
    branch_offset: float = 0.0
    """Where the branch leaves its parent, from the parent's centre."""


class Diagram:
    """The nodes down to `max_depth`, drawn and placed."""

    def __init__(self, view: View, X: Any = None, y: Any = None, max_depth: int | None = None) -> None:
        if X is None and y is not None:
            raise ValueError("y is shown only together with X.")
        steps = list(view.walk(max_depth))
        self.children: dict[int, list[int]] = {node: [] for node, *_ in steps}
        for node, _, parent, _ in steps[1:]:
            self.children[parent].append(node)
        self._drawer = NodeDrawer(view, Colours(view, list(self.children)))
        self._given: Distributions | None = None
        if X is not None:
            splits = [node for node, children in self.children.items() if children]
            self._given = distributions(view, splits, X, y)
        self._n_descendants = _count_descendants(view)
        self.nodes = {step[0]: self._draw_node(*step) for step in steps}
        """By number, depth first."""
        self._place()

    def legend(self, width: float) -> Drawing:
        return draw_legend(self._drawer, self._given, width)

    def _draw_node(self, node: int, depth: int, parent: int, condition: Condition | None) -> DiagramNode:
        drawer = self._drawer
        chart = None
        if self._given is not None and node in self._given.by_node:
            chart = draw_distribution(self._given.by_node[node], drawer.colours)
        n_descendants = self._n_descendants[node]
        box = drawer.box(node, is_leaf=not n_descendants, chart=chart)
        label = Drawing("", 0, 0) if condition is None else drawer.condition(condition)
        description = "all rows" if condition is None else one_line(drawer.view.describe(condition))
        return DiagramNode(
            parent=parent,
            depth=depth,
            condition=condition,
            description=description,
            markup=drawer.tooltip(node, description) + label.markup + box.markup,
            subtree_mark=subtree_mark(n_descendants, box.height) if n_descendants else "",
            width=max(box.width, label.width),
            height=box.height,
            condition_height=label.height,
        )

    def _place(self) -> None:
        centres = tidy_layout(self.children, {number: node.width for number, node in self.nodes.items()})
        for number, node in self.nodes.items():
            node.x = centres[number]
        level = [0]
        top = 0.0
        while below := [child for node in level for child in self.children[node]]:
            bottom = top + max(self.nodes[node].height for node in level)
            top = bottom + _BRANCH_HEIGHT + max(self.nodes[node].condition_height for node in below)
            for child in below:
                self.nodes[child].y = top
            for parent in level:
                self._draw_branches(parent, bottom)
            level = below

    def _draw_branches(self, parent: int, level_bottom: float) -> None:
        """The branches leave side by side, and move across only below every box of the parent's level."""
        shares = self._drawer.shares
        parent_bottom = self.nodes[parent].y + self.nodes[parent].height
        left = -_ROOT_BRANCH_WIDTH * shares[parent] / 2
        for child in self.children[parent]:
            node = self.nodes[child]
            width = _ROOT_BRANCH_WIDTH * shares[child]
            node.branch_offset = left + width / 2
            left += width
            half = _BRANCH_HEIGHT // 2
            path = (
                f"M0 0V{length(level_bottom + _BRANCH_HEIGHT - node.y)}"
                f"c0 -{half} {{dx}} -{half} {{dx}} -{_BRANCH_HEIGHT}V{length(parent_bottom - node.y)}"
            )
            style = f'fill="none" stroke="#b9c1ca" stroke-width="{length(max(width, _MIN_BRANCH_WIDTH))}"'
            if not width:
                style += ' stroke-dasharray="3 3"'
            node.branch = f'<path class="branch" d="{path}" {style}/>'


def _count_descendants(view: View) -> list[int]:
    parents = view.tree._core.parents().tolist()
    counts = [0] * len(parents)
    for node in range(len(parents) - 1, 0, -1):
        counts[parents[node]] += counts[node] + 1
    return counts
