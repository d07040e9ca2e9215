"""What forests and boosting share: their members, and warm starts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .._input import checks
from .._model.model import Model
from .._model.tree import Tree
from .base import Estimator
from .cart import DecisionTreeClassifier, DecisionTreeRegressor
from .settings import Settings
from .training import Training


class Ensemble(Estimator):
    _constraints: Mapping[str, Any] = MappingProxyType({})
    """Those of the last fit. Pickles of format 1 do not tell."""

    def _earlier(self, training: Training) -> Model | None:
        """The model that a warm start adds to."""
        if not checks.flag("warm_start", self.warm_start) or not hasattr(self, "model_"):
            return None
        old, classes = self.model_, training.targets.classes or ()
        if replace(old.schema, incomplete=training.schema.incomplete) != training.schema:
            raise ValueError("warm_start needs the same features, with the same levels, as the earlier fit.")
        if len(old.classes or ()) != len(classes) or not all(map(np.array_equal, old.classes or (), classes)):
            raise ValueError("warm_start needs the same classes as the earlier fit.")
        return old

    def _constraints_for(self, settings: Settings, is_warm: bool) -> dict[str, Any]:
        """The constraints that all trees will obey. Earlier trees must obey them already."""
        constraints = {"monotonic_cst": settings.monotonic, "interaction_cst": settings.interactions}
        earlier = self._constraints if is_warm else {}
        for name, value in constraints.items():
            if value and value != earlier.get(name, value):
                raise ValueError(f"warm_start cannot change {name}, except to None, as earlier trees stay.")
        return constraints

    def _count_new(self, n_fitted: int) -> int:
        n_estimators = checks.whole("n_estimators", self.n_estimators, 1)
        if n_estimators < n_fitted:
            raise ValueError(
                f"n_estimators={n_estimators} must be at least the {n_fitted} already "
                "fitted when warm_start=True."
            )
        return n_estimators - n_fitted

    def _template(self, classifies: bool, **params: Any) -> Any:
        """An unfitted single tree with this ensemble's parameters."""
        member = DecisionTreeClassifier() if classifies else DecisionTreeRegressor()
        shared = (member.__dict__.keys() & self.__dict__.keys()) - {"class_weight", "random_state", "verbose"}
        member.__dict__.update({name: self.__dict__[name] for name in shared}, **params)
        return member

    def _member(self, tree: Tree, **params: Any) -> Any:
        model = self._fitted()
        classes = model.classes if model.boosting is None else None
        member = self._template(classes is not None, **params)
        own = replace(model, classes=classes, trees=(tree,), is_ensemble=False, boosting=None)
        member._set_fitted(own, max_features_=self._max_features)
        return member

    def _make_members(self) -> Any:
        raise NotImplementedError

    @property
    def estimators_(self) -> Any:
        """The trees, each as a fitted single-tree estimator."""
        model = self._fitted()
        if (members := _MEMBERS.get(model)) is None:
            members = _MEMBERS[model] = self._make_members()
        return members

    def __len__(self) -> int:
        return len(self.estimators_)

    def __getitem__(self, index: int) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)


_MEMBERS: WeakKeyDictionary[Model, Any] = WeakKeyDictionary()
"""Members are made on first use, and kept outside the estimator so that a pickle holds each tree once."""
