"""A fitted model as plain data."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._input.schema import Schema
from .._input.types import Array, Encoded, Floats
from .costs import Costs
from .threads import count_threads
from .tree import Tree

_FEW_ROWS = 1000
"""Below this, finding out how many threads are available takes longer than they could save."""


@dataclass(frozen=True)
class Boosting:
    """Tree `i`, times `rates[i]`, adds to raw score `i % n_scores`."""

    link: str
    """From raw scores to answers: "identity", "log" or "logistic" for a number; "logit", "half logit" or
    "softmax" for class probabilities."""
    n_scores: int
    baseline: tuple[float, ...] | None
    """The raw scores before the first tree, or None if another estimator supplies them."""
    rates: tuple[float, ...]

    def start(self) -> tuple[float, ...]:
        if self.baseline is None:
            raise ValueError(
                "This model starts from another estimator, given as init, so it is not plain data."
            )
        return self.baseline

    def answers(self, scores: Floats) -> Floats:
        if self.link == "identity":
            return scores
        if self.link == "log":
            return np.exp(scores)
        if self.link == "logistic":
            return _logistic(scores)
        if self.link != "softmax":
            margins = scores[:, 0] * (1 if self.link == "logit" else 2)
            return np.column_stack([_logistic(-margins), _logistic(margins)])
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def _logistic(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """An immutable model that needs neither scikit-learn nor any plugin, and that threads may share.

    It comes from `load`, or from an estimator's `model_`. Its methods take an array, a table, or one row
    as a dict; the answer always has one entry per row.

    Attributes
    ----------
    schema : Schema
        The names, types and levels of the features.
    classes : tuple of ndarray, or None
        The classes of each output, or None for regression.
    trees : tuple of Tree
        The one tree, or those of an ensemble.
    criterion : str
        The name of the impurity, for display.
    is_ensemble : bool
        Whether it is a forest or a boosted model.
    boosting : Boosting or None
        How the trees add up. Without it, they are averaged.
    is_weighted : bool
        Whether rows had unequal weights, so that the nodes' shares and means are not observed ones.
    has_own_values : bool
        Whether a plugin defines the nodes' values, which then need not be class shares.
    costs : Costs or None
        Its `matrix[true, predicted]` holds the estimator's `cost_matrix`, if it had one.
    feature_names : tuple of str, or None
        The names of the features, or None if it was fitted without names.
    feature_importances : ndarray of shape (n_features,)
        The estimator's `feature_importances_`.
    metadata : dict
        The values given to `save`, and under "dtree_rs" the version that saved it.
    """

    schema: Schema
    classes: tuple[Array, ...] | None
    trees: tuple[Tree, ...]
    criterion: str
    is_ensemble: bool = False
    boosting: Boosting | None = None
    is_weighted: bool = False
    has_own_values: bool = False
    costs: Costs | None = None
    _metadata_json: str = "{}"

    def __post_init__(self) -> None:
        for classes in self.classes or ():
            classes.flags.writeable = False

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of the features in order, or None if it was fitted without names."""
        return self.schema.names

    @property
    def feature_importances(self) -> Floats:
        """Each feature's share of the gain, as in the estimator's `feature_importances_`. It is a copy."""
        return self._importances()

    @property
    def metadata(self) -> dict[str, Any]:
        """The values given to `save`, and under "dtree_rs" the version that saved it. It is a copy.

        It is empty if the model was never saved, or comes from a file of format version 1.
        """
        values: dict[str, Any] = json.loads(self._metadata_json)
        return values

    def predict(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """Each row's class or predicted value.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        n_jobs : int, optional
            The number of threads. None is every usable core, capped by OMP_NUM_THREADS.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Labels as they were given in training, or numbers.
        """
        return self._predict(self.schema.encode(X), n_jobs)

    def predict_proba(self, X: Any, *, n_jobs: int | None = None) -> Floats | Any:
        """Each row's class probabilities.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        n_jobs : int, optional
            The number of threads. None is every usable core, capped by OMP_NUM_THREADS.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or list of these
            A column for each class, in the order of `classes`; a list if there are several outputs.

        Raises
        ------
        ValueError
            If it is a regression model.
        """
        return self._predict_proba(self.schema.encode(X), n_jobs)

    def apply(self, X: Any, *, n_jobs: int | None = None) -> Array:
        """The leaf that each row reaches.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        n_jobs : int, optional
            The number of threads. None is every usable core, capped by OMP_NUM_THREADS.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_trees)
            Indices into the nodes; in an ensemble, a column for each tree.
        """
        return self._apply(self.schema.encode(X), n_jobs)

    def _apply(self, x: Encoded, n_jobs: int | None) -> Array:
        if self.is_ensemble:
            return self._ensemble.apply(x, self._threads(x, n_jobs)).reshape(-1, len(self.trees))
        return self.trees[0]._core.apply(x, self._threads(x, n_jobs))

    def _predict(self, x: Encoded, n_jobs: int | None) -> Array:
        if (answers := self._node_answers) is not None:
            return answers.take(self.trees[0]._core.apply(x, self._threads(x, n_jobs)), 0)
        return self._answers(self._values(x, n_jobs))

    def _predict_proba(self, x: Encoded, n_jobs: int | None) -> Floats | list[Floats]:
        if self.classes is None:
            raise ValueError("A regression model has no class probabilities.")
        values = self._values(x, n_jobs)
        return values if len(self.classes) == 1 else self._by_output(values)

    def _threads(self, x: Encoded, n_jobs: int | None) -> int:
        return 1 if x.shape[0] * len(self.trees) < _FEW_ROWS else count_threads(n_jobs)

    def _values(self, x: Encoded, n_jobs: int | None) -> Floats:
        if self.boosting is not None:
            return self.boosting.answers(self._sums(x, n_jobs) + self.boosting.start())
        sums = self._sums(x, n_jobs)
        return sums / len(self.trees) if self.is_ensemble else sums

    def _sums(self, x: Encoded, n_jobs: int | None) -> Floats:
        return self._ensemble.predict(x, self._threads(x, n_jobs)).reshape(-1, self._ensemble.width)

    @cached_property
    def _ensemble(self) -> _core.Ensemble:
        cores = [tree._core for tree in self.trees]
        if self.boosting is None:
            return _core.Ensemble(cores, [1.0] * len(cores), 1)
        return _core.Ensemble(cores, list(self.boosting.rates), self.boosting.n_scores)

    def _by_output(self, values: Floats) -> list[Floats]:
        return np.split(values, np.cumsum([len(classes) for classes in self.classes or ()])[:-1], axis=1)

    def _answers(self, values: Floats) -> Array:
        """Predictions from class shares or values."""
        if self.classes is None:
            return values[:, 0] if values.shape[1] == 1 else values
        return self._labels(self._class_indices(values))

    def _class_indices(self, shares: Floats) -> list[Array]:
        """For each output, the class that each row of shares predicts: the likeliest, or the cheapest."""
        if self.costs is not None:
            return [self.costs.cheapest(shares)]
        return [
            (one[:, 1] > one[:, 0]).view(np.uint8) if one.shape[1] == 2 else one.argmax(axis=1)
            for one in self._by_output(shares)
        ]

    def _class_index(self, label: Any) -> int:
        """The place of a label among one output's classes. None stands for the last."""
        if self.classes is None:
            raise ValueError("A regression model has no classes, so it takes no label.")
        classes = self.classes[0]
        if label is None:
            return len(classes) - 1
        for labels in (classes.tolist(), list(classes)):
            if np.ndim(label) == 0 and label in labels:
                return labels.index(label)
        raise ValueError(f"The label {label!r} is not among the classes {classes.tolist()[:10]}.")

    def _labels(self, indices: list[Array]) -> Array:
        """The classes that each output's indices stand for."""
        labels = [classes.take(one) for classes, one in zip(self.classes or (), indices, strict=True)]
        if len({column.dtype.kind for column in labels}) > 1:
            labels = [column.astype(object) for column in labels]
        return labels[0] if len(labels) == 1 else np.column_stack(labels)

    @cached_property
    def _node_answers(self) -> Array | None:
        """Each node's prediction, if one node answers for each row."""
        tree = self.trees[0]
        return (
            None if self.is_ensemble or tree._spreads else np.ascontiguousarray(self._answers(tree._values))
        )

    def _attributes(self) -> dict[str, Any]:
        """What scikit-learn's protocol calls the features and classes of a fitted estimator."""
        attributes: dict[str, Any] = {
            "n_features_in_": self.schema.n_features,
            "n_outputs_": self.trees[0].n_outputs,
        }
        if self.schema.names is not None:
            attributes["feature_names_in_"] = np.array(self.schema.names, dtype=object)
        is_categorical = [n_levels is not None for n_levels in self.schema.n_levels()]
        attributes["is_categorical_"] = np.array(is_categorical) if any(is_categorical) else None
        if self.classes is not None:
            classes, single = [one.copy() for one in self.classes], len(self.classes) == 1
            attributes["classes_"] = classes[0] if single else classes
            attributes["n_classes_"] = len(classes[0]) if single else np.array([len(one) for one in classes])
        return attributes

    def _importances(self) -> Floats:
        """Each feature's share of the gain. In a forest, every tree has the same say."""
        total = np.sum(
            [tree.compute_feature_importances(self.boosting is None) for tree in self.trees], axis=0
        )
        return total / (total.sum() or 1)

    def _repr_svg_(self) -> str | None:
        from .._export.svg import top_as_svg

        return None if self.is_ensemble else top_as_svg(self)

    def __reduce__(self) -> tuple[Any, ...]:
        from .._format import reduce_model

        return reduce_model(self)

    def __repr__(self) -> str:
        task = "regression" if self.classes is None else "classification"
        nodes = sum(tree.node_count for tree in self.trees)
        return f"Model({task}, {self.schema.n_features} features, {len(self.trees)} tree(s), {nodes} nodes)"


def as_model(source: Any) -> Model:
    if isinstance(source, Model):
        return source
    if not hasattr(source, "_fitted"):
        hint = " Boosting's trees are estimators_[stage, 0]." * isinstance(source, np.ndarray)
        raise TypeError(
            f"Expected a fitted dtree_rs estimator or a Model, not {type(source).__name__}.{hint}"
        )
    return source._fitted()
