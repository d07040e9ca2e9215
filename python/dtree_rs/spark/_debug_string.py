"""A tree in the words of MLlib's `toDebugString`."""

from .._export.view import View
from .._model.conditions import Condition
from .._model.model import Model


def debug_string(model: Model) -> str:
    view, lines = View(model), []
    for node, depth, parent, condition in view.walk():
        if condition is not None:
            is_left = view.tree.children(parent)[0] == node
            missing = " or missing" * (condition.missing and condition.feature in view.schema.incomplete)
            test = _test(view, parent, condition, is_left)
            lines.append(f"{' ' * (depth + 1)}{'If' if is_left else 'Else'} ({test}{missing})\n")
        if view.tree.feature[node] < 0:
            lines.append(f"{' ' * (depth + 2)}Predict: {view.prediction(node)}\n")
    return "".join(lines)


def _test(view: View, parent: int, condition: Condition, is_left: bool) -> str:
    if (categories := view.tree.categories(parent)) is None:
        return f"feature {condition.feature} {'<=' if is_left else '>'} {view.tree.threshold[parent]}"
    levels = ",".join(str(level if isinstance(level, str) else float(level)) for level in categories[0])
    return f"feature {condition.feature} {'in' if is_left else 'not in'} {{{levels}}}"
