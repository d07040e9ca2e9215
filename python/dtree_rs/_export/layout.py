"""The tidy layout of a tree, after Reingold and Tilford, for nodes of any width and number of children."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

GAP = 12
"""The least space between neighbours."""


@dataclass
class _Contour:
    """The left and right edges of some subtrees at each level, deepest first. `shift` adds to them all."""

    left: list[float]
    right: list[float]
    shift: float = 0.0


def tidy_layout(children: Mapping[int, Sequence[int]], widths: Mapping[int, float]) -> dict[int, float]:
    """The centre of each node, with the left edge of the tree at 0. Parents come first in `children`.

    Subtrees are as close as their contours allow, and a parent is midway between its outer children.
    Joining two contours takes a step for each level of the shorter, so the time is linear in the nodes.
    """
    contours: dict[int, _Contour] = {}
    offsets: dict[int, float] = {}
    for node in reversed(list(children)):
        contour = _Contour([], [])
        places = []
        for child in children[node]:
            following = contours.pop(child)
            places.append(_separation(contour, following))
            following.shift += places[-1]
            contour = _joined(contour, following)
        middle = places[-1] / 2 if places else 0.0
        for child, place in zip(children[node], places, strict=True):
            offsets[child] = place - middle
        contour.shift -= middle
        contour.left.append(-widths[node] / 2 - contour.shift)
        contour.right.append(widths[node] / 2 - contour.shift)
        contours[node] = contour

    ((root, contour),) = contours.items()
    centres = {root: -min(contour.left) - contour.shift}
    for node, below in children.items():
        for child in below:
            centres[child] = centres[node] + offsets[child]
    return centres


def _separation(first: _Contour, second: _Contour) -> float:
    """How far to the right `second` must move to clear `first`."""
    if not first.right:
        return 0.0
    levels = zip(reversed(first.right), reversed(second.left), strict=False)
    return max(right - left for right, left in levels) + first.shift - second.shift + GAP


def _joined(first: _Contour, second: _Contour) -> _Contour:
    """The contour around both, which reuses the deeper one."""
    if len(first.left) >= len(second.left):
        first.right[-len(second.right) :] = [edge + second.shift - first.shift for edge in second.right]
        return first
    if first.left:
        second.left[-len(first.left) :] = [edge + first.shift - second.shift for edge in first.left]
    return second
