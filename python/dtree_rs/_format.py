"""The functions that pickles name. They never move, so that every pickle keeps opening."""

from typing import Any

import numpy as np

from ._model import state
from ._model.model import Model
from ._model.tree import Tree


def from_state(version: int, header: dict[str, Any], arrays: list[bytes]) -> Model:
    return state.from_state(version, header, arrays)


def only_tree(model: Model) -> Tree:
    return model.trees[0]


def reduce_model(model: Model) -> tuple[Any, ...]:
    return from_state, state.to_state(model)


def reduce_tree(tree: Tree) -> tuple[Any, ...]:
    classes = tuple(np.arange(count) for count in tree._n_classes) or None
    return only_tree, (Model(tree._schema, classes, (tree,), ""),)
