"""A model as one SQL expression."""

from collections import Counter
from typing import Any, Literal

from .._input import checks
from .._input.types import Array
from .._model.conditions import SPREAD
from .._model.model import Model, as_model
from .sql_case import case_expression
from .sql_dialects import DIALECTS, Dialect
from .sql_ensemble import ensemble_class, ensemble_value


def export_sql(
    model: Any,
    dialect: Literal["ansi", "sqlite", "duckdb", "postgres", "mysql", "spark"],
    output: Literal["prediction", "proba", "leaf"] = "prediction",
    label: Any = None,
) -> str:
    """One expression that computes a model's answer from columns named as the features.

    C4.5 blends branches for a missing value, which a CASE cannot: a tree that splits on a column with
    missing values is refused, and any other gives NULL for a row that meets a missing value or an unknown
    level.

    Parameters
    ----------
    model : estimator or Model
        A fitted tree, forest or boosted model.
    dialect : {"ansi", "sqlite", "duckdb", "postgres", "mysql", "spark"}
        The database that will run it. Boosted probabilities, counts and amounts need SQLite's math functions.
    output : {"prediction", "proba", "leaf"}, default="prediction"
        What to compute: `predict`, one column of `predict_proba`, or a single tree's `apply`.
    label : object, optional
        The class whose probability `"proba"` gives. The default is the last class.

    Returns
    -------
    str
        The expression, to put in a SELECT.

    Raises
    ------
    ValueError
        If the model has no such output or label, or the dialect cannot express it: for instance, it has
        several outputs, or starts from another estimator given as `init`.

    Examples
    --------
    >>> from dtree_rs import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [2]], ["a", "a", "b"])
    >>> print(export_sql(tree, "duckdb", output="proba", label="b"))
    CASE
      WHEN CAST("feature_0" AS DOUBLE) <= 1.5e0 THEN 0.0e0
      ELSE 0.5e0
    END
    """
    model = as_model(model)
    language = DIALECTS[checks.choice("dialect", dialect, DIALECTS)]
    checks.choice("output", output, ("prediction", "proba", "leaf"))
    if label is not None and output != "proba":
        raise ValueError(f"label chooses the class of output='proba', but output is {output!r}.")
    _check_features(model, language)
    if output == "leaf":
        return _leaf(model, language)
    if model.trees[0].n_outputs > 1:
        raise language.refuse("several outputs in one expression")
    if model.classes is None:
        if output == "proba":
            raise ValueError("A regression model has no class probabilities.")
        return _value(model, language, 0)
    if output == "proba":
        return _value(model, language, model._class_index(label))
    return _class(model, language, model.classes[0])


def _check_features(model: Model, dialect: Dialect) -> None:
    schema = model.schema
    for tree in model.trees:
        if spread := schema.incomplete.intersection(tree.feature[tree._nodes["missing"] == SPREAD].tolist()):
            raise dialect.refuse(f"C4.5's fractional missing values, which {schema.name(min(spread))!r} has")
    folded = Counter(name.lower() for name in schema.names or ())
    if dialect.folds_case and (same := [name for name, count in folded.items() if count > 1]):
        raise dialect.refuse(f"column names that differ only in case, like {same[0]!r}")


def _leaf(model: Model, dialect: Dialect) -> str:
    if model.is_ensemble:
        raise ValueError(
            "An ensemble has a leaf in each tree, and an expression has one value; "
            "pass one of the ensemble's estimators_."
        )
    return case_expression(model.trees[0], model.schema, dialect, str)


def _value(model: Model, dialect: Dialect, column: int) -> str:
    """A regressor's prediction (column 0), or a column of `predict_proba`."""
    if model.is_ensemble:
        return ensemble_value(model, dialect, column)
    tree = model.trees[0]
    values = tree._values[:, column].tolist()
    expression = case_expression(tree, model.schema, dialect, lambda node: dialect.literal(values[node]))
    return dialect.double(expression)


def _class(model: Model, dialect: Dialect, classes: Array) -> str:
    labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
    if model.is_ensemble:
        expression = ensemble_class(model, dialect, [dialect.literal(label) for label in labels])
    else:
        tree = model.trees[0]
        best = model._class_indices(tree._values)[0].tolist()
        expression = case_expression(
            tree, model.schema, dialect, lambda node: dialect.literal(labels[best[node]])
        )
    return dialect.double(expression) if all(isinstance(label, float) for label in labels) else expression
