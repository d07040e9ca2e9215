"""A tree as one SQL expression."""

from collections import Counter
from typing import Any, Literal

from .._input import checks
from .._model.conditions import SPREAD
from .sql_dialects import DIALECTS, Dialect
from .view import View

_MAX_NESTING = 10
"""SQLite's parser gives up at about 19 nested CASEs, and the user's query needs room too."""


def export_sql(model: Any, dialect: Literal["ansi", "sqlite", "duckdb", "postgres", "mysql", "spark"]) -> str:
    """One expression that computes `predict` from columns named as the features.

    C4.5 blends branches for a missing value, which a CASE cannot: a tree that splits on a column with
    missing values is refused, and any other gives NULL for a row that meets a missing value or an unknown
    level.

    Parameters
    ----------
    model : estimator or Model
        A fitted single tree with one output.
    dialect : {"ansi", "sqlite", "duckdb", "postgres", "mysql", "spark"}
        The database that will run it.

    Returns
    -------
    str
        The expression, to put in a SELECT.

    Examples
    --------
    >>> from dtree_rs import DecisionTreeClassifier
    >>> print(export_sql(DecisionTreeClassifier().fit([[1], [2]], ["a", "b"]), "ansi"))
    CASE
      WHEN "feature_0" <= 1.5e0 THEN 'a'
      ELSE 'b'
    END
    """
    view, language = View(model), DIALECTS[checks.choice("dialect", dialect, DIALECTS)]
    tree, schema = view.tree, view.schema
    if tree.n_outputs > 1:
        raise language.refuse("several outputs in one expression")
    if spread := schema.incomplete.intersection(tree.feature[tree._nodes["missing"] == SPREAD].tolist()):
        raise language.refuse(f"C4.5's fractional missing values, which {schema.name(min(spread))!r} has")
    folded = Counter(name.lower() for name in schema.names or ())
    if language.folds_case and (same := [name for name, count in folded.items() if count > 1]):
        raise language.refuse(f"column names that differ only in case, like {same[0]!r}")
    writer = _Writer(view, language)
    writer.case(0, 0, "")
    expression = "\n".join(writer.lines)
    return language.double(expression) if isinstance(view.prediction(0), float) else expression


class _Writer:
    """The branch that needs the most nesting continues its parent's CASE, so a chain is one CASE and
    nesting grows with the logarithm of the leaves. Beyond the limit, top levels are joined with AND."""

    def __init__(self, view: View, dialect: Dialect) -> None:
        self.view, self.dialect = view, dialect
        self.lines: list[str] = []
        self.nesting = [0] * view.tree.node_count
        for node in reversed(range(view.tree.node_count)):
            if below := sorted(self.nesting[child] for child in view.tree.children(node)):
                self.nesting[node] = max(below[-1], max(below[:-1], default=0) + 1)

    def answer(self, node: int) -> str:
        return self.dialect.literal(self.view.prediction(node))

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
        while branches := self.view.branches(node):
            test = self.view.tree._test(node)
            if (leftover := test.leftover(self.view.schema)) is not None:
                answer = "NULL" if test.missing == SPREAD else self.answer(node)
                self.lines.append("  " * level + _when([*given, self.dialect.condition(leftover)]) + answer)
            node = max(reversed(branches), key=lambda branch: self.nesting[branch[0]])[0]
            for child, condition in branches:
                if child != node:
                    tests = [*given, self.dialect.condition(condition)]
                    fits = level + self.nesting[child] <= _MAX_NESTING
                    self.case(child if fits else self.clauses(child, level, tests), level, _when(tests))
        return node


def _when(tests: list[str]) -> str:
    return f"WHEN {' AND '.join(tests)} THEN "
