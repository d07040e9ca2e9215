"""One tree as a SQL CASE expression."""

from collections.abc import Callable

from .._input.schema import Schema
from .._model.conditions import SPREAD
from .._model.tree import Tree
from .sql_dialects import Dialect

MAX_NESTING = 10
"""SQLite's parser gives up at about 19 nested CASEs, and the user's query needs room too."""


def case_expression(
    tree: Tree, schema: Schema, dialect: Dialect, answer: Callable[[int], str], max_nesting: int = MAX_NESTING
) -> str:
    """The `answer` of the node where a row ends, or NULL for a row that is spread over branches."""
    writer = _Writer(tree, schema, dialect, answer, max_nesting)
    writer.case(0, 0, "")
    return "\n".join(writer.lines)


class _Writer:
    """The branch that needs the most nesting continues its parent's CASE, so a chain is one CASE and
    nesting grows with the logarithm of the leaves. Beyond the limit, top levels are joined with AND."""

    def __init__(
        self, tree: Tree, schema: Schema, dialect: Dialect, answer: Callable[[int], str], max_nesting: int
    ) -> None:
        self.tree = tree
        self.schema = schema
        self.dialect = dialect
        self.answer = answer
        self.max_nesting = max_nesting
        self.lines: list[str] = []
        self.nesting = [0] * tree.node_count
        for node in reversed(range(tree.node_count)):
            if below := sorted(self.nesting[child] for child in tree.children(node)):
                self.nesting[node] = max(below[-1], max(below[:-1], default=0) + 1)

    def case(self, node: int, level: int, lead: str) -> None:
        indent = "  " * level
        if not self.nesting[node]:
            self.lines.append(indent + lead + self.answer(node))
            return
        self.lines.append(f"{indent}{lead}CASE")
        last = self.clauses(node, level + 1, [])
        self.lines += [f"{indent}  ELSE {self.answer(last)}", f"{indent}END"]

    def clauses(self, node: int, level: int, given: list[str]) -> int:
        """Writes the WHENs of a subtree under the `given` tests, and returns the leaf that is left."""
        while children := self.tree.children(node):
            test = self.tree._test(node)
            if (leftover := test.leftover(self.schema)) is not None:
                answer = "NULL" if test.missing == SPREAD else self.answer(node)
                self.lines.append("  " * level + _when([*given, self.dialect.condition(leftover)]) + answer)
            node = max(reversed(children), key=self.nesting.__getitem__)
            for child, condition in zip(children, test.conditions(self.schema), strict=True):
                if child != node:
                    tests = [*given, self.dialect.condition(condition)]
                    fits = level + self.nesting[child] <= self.max_nesting
                    self.case(child if fits else self.clauses(child, level, tests), level, _when(tests))
        return node


def _when(tests: list[str]) -> str:
    return f"WHEN {' AND '.join(tests)} THEN "
