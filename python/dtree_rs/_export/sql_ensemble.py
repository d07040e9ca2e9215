"""Forests and boosted models as SQL: sums of trees, their links, and the class with the highest score."""

from collections.abc import Callable

from .._input.schema import Schema
from .._input.types import Floats
from .._model.model import Boosting, Model
from .._model.tree import Tree
from .sql_case import case_expression
from .sql_dialects import Dialect, switch

_MAX_NESTING = 7
"""Less than for a single tree: the sums and subqueries around it use SQLite's parser stack too."""
_MAX_TERMS = 16
"""Engines parse `a + b + ...` one level deeper for each term, and limit or recurse on that depth."""
_MAX_EXPONENT = 690.0
"""PostgreSQL and MySQL raise an error when EXP overflows. A sum of 65,536 such powers is still finite."""


def ensemble_value(model: Model, dialect: Dialect, column: int) -> str:
    """A regressor's prediction (column 0), or a column of `predict_proba`."""
    if model.boosting is not None:
        return _LINKS[model.boosting.link](dialect, _raw_scores(model, model.boosting, dialect), column)
    terms = [_term(tree, tree._values[:, column], model.schema, dialect) for tree in model.trees]
    return f"({_sum(terms)} / {len(terms)})"


def ensemble_class(model: Model, dialect: Dialect, labels: list[str]) -> str:
    """The label of the likeliest class; of the first, in a tie. Each tree is written once."""
    if len(labels) == 1:
        return labels[0]
    if len(labels) == 2:
        return f"CASE WHEN {_margin(model, dialect)} > 0 THEN {labels[1]} ELSE {labels[0]} END"
    index = _unused_prefix(model.schema)
    if model.boosting is not None:
        score = switch(index, _raw_scores(model, model.boosting, dialect))
    else:
        score = _sum([_class_share(tree, index, model.schema, dialect) for tree in model.trees])
    return dialect.best_label(labels, index, score)


def _margin(model: Model, dialect: Dialect) -> str:
    """A number that is positive where the second of two classes is the likelier."""
    if model.boosting is not None:
        scores = _raw_scores(model, model.boosting, dialect)
        return scores[0] if len(scores) == 1 else f"{scores[1]} - {scores[0]}"
    return _sum(
        [_term(tree, tree._values[:, 1] - tree._values[:, 0], model.schema, dialect) for tree in model.trees]
    )


def _raw_scores(model: Model, boosting: Boosting, dialect: Dialect) -> list[str]:
    if boosting.baseline is None:
        raise dialect.refuse("a model that starts from another estimator, given as init")
    terms = [
        _term(tree, rate * tree._values[:, 0], model.schema, dialect)
        for tree, rate in zip(model.trees, boosting.rates, strict=True)
    ]
    return [
        _sum([*terms[index :: boosting.n_scores], dialect.double(dialect.literal(float(baseline)))])
        for index, baseline in enumerate(boosting.baseline)
    ]


def _term(tree: Tree, values: Floats, schema: Schema, dialect: Dialect) -> str:
    """The value of the node where a row ends, as a double."""

    def answer(node: int) -> str:
        return dialect.literal(float(values[node]))

    return dialect.double(case_expression(tree, schema, dialect, answer, _MAX_NESTING))


def _class_share(tree: Tree, index: str, schema: Schema, dialect: Dialect) -> str:
    """The share, in the node where a row ends, of the class whose place the variable `index` holds."""

    def answer(node: int) -> str:
        shares = tree._values[node]
        clauses = [f"WHEN {one} THEN {dialect.literal(float(shares[one]))}" for one in shares.nonzero()[0]]
        return f"CASE {index} {' '.join(clauses)} ELSE 0e0 END" if clauses else "0e0"

    return dialect.double(case_expression(tree, schema, dialect, answer, _MAX_NESTING))


def _sum(terms: list[str]) -> str:
    """A sum in parentheses, whose depth grows with the logarithm of its terms."""
    while len(terms) > _MAX_TERMS:
        terms = [_sum(terms[first : first + _MAX_TERMS]) for first in range(0, len(terms), _MAX_TERMS)]
    return "(" + "\n+ ".join(terms) + ")"


def _unused_prefix(schema: Schema) -> str:
    """A name that starts no feature's, so that the names made from it hide no column."""
    prefix = "dtree_class"
    while any(name.lower().startswith(prefix) for name in schema.names or ()):
        prefix += "_"
    return prefix


def _exp(dialect: Dialect, exponent: str) -> str:
    limit = dialect.literal(_MAX_EXPONENT)
    return f"EXP({dialect.least}({dialect.greatest}({exponent}, -{limit}), {limit}))"


def _logistic(dialect: Dialect, score: str, factor: int, column: int) -> str:
    signed_factor = -factor if column == 1 else factor
    return f"(1 / (1 + {_exp(dialect, f'{signed_factor} * {score}')}))"


def _softmax(dialect: Dialect, scores: list[str], column: int) -> str:
    # Differences from the class's own score need no maximum, which would repeat every tree for each class.
    odds = [_exp(dialect, f"{score} - {scores[column]}") for one, score in enumerate(scores) if one != column]
    return f"(1 / {_sum(['1e0', *odds])})"


_LINKS: dict[str, Callable[[Dialect, list[str], int], str]] = {
    "identity": lambda dialect, scores, column: scores[0],
    "log": lambda dialect, scores, column: _exp(dialect, scores[0]),
    "logistic": lambda dialect, scores, column: _logistic(dialect, scores[0], 1, 1),
    "logit": lambda dialect, scores, column: _logistic(dialect, scores[0], 1, column),
    "half logit": lambda dialect, scores, column: _logistic(dialect, scores[0], 2, column),
    "softmax": _softmax,
}
"""For each link, one column of `Boosting.answers` from the raw scores."""
