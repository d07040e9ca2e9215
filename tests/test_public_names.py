"""The public names are documented, and the modules behind them import one way."""

import ast
import graphlib
import inspect
import re
from importlib.util import resolve_name
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import dtree_rs

MODULES = [
    dtree_rs,
    dtree_rs.criteria,
    dtree_rs.losses,
    dtree_rs.pruning,
    dtree_rs.stopping,
    dtree_rs.testing,
]
PUBLIC = [getattr(module, name) for module in MODULES for name in module.__all__]
CLASSES = [one for one in PUBLIC if inspect.isclass(one)]
ESTIMATORS = [one for one in CLASSES if issubclass(one, BaseEstimator)]
OPTIONS_THAT_ADD_ATTRIBUTES = {
    "pruning": "ccp_cv",
    "bootstrap": True,
    "oob_score": True,
    "subsample": 0.5,
    "n_iter_no_change": 2,
}
METHODS_THAT_IMPORT_LATE = {"__reduce__", "_repr_svg_"}


def public_functions():
    found = {one.__name__: one for one in PUBLIC if inspect.isfunction(one)}
    for cls in CLASSES:
        for name, method in inspect.getmembers(cls, inspect.isfunction):
            if not name.startswith("_") and method.__module__.startswith("dtree_rs"):
                found[method.__qualname__] = method
    return found


FUNCTIONS = public_functions()


def described(thing, title):
    """The names that have a type and a description in one section of a numpydoc docstring."""
    after = (inspect.getdoc(thing) or "").partition(f"\n{title}\n{'-' * len(title)}\n")[2]
    section = re.split(r"\n\w+\n-+\n", after)[0]
    return re.findall(r"^\**(\w+) : .+\n    \S", section, re.MULTILINE)


def parameters(thing):
    if inspect.isclass(thing) and thing.__init__ is object.__init__:
        return []
    return [name for name in inspect.signature(thing).parameters if name != "self" and name[0] != "_"]


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_classes_describe_their_parameters(cls):
    assert cls.__doc__
    if hasattr(cls, "__dataclass_fields__"):
        properties = [name for name, one in vars(cls).items() if isinstance(one, property) and name[0] != "_"]
        assert [name for name in described(cls, "Attributes") if name not in properties] == parameters(cls)
    elif cls is not dtree_rs.Tree:  # Only the package constructs trees.
        assert described(cls, "Parameters") == parameters(cls)


@pytest.mark.parametrize("cls", ESTIMATORS, ids=lambda cls: cls.__name__)
def test_estimators_describe_their_fitted_attributes(cls):
    X = pd.DataFrame({"size": np.arange(40) % 5, "colour": ["red", "blue"] * 20})
    options = {name: value for name, value in OPTIONS_THAT_ADD_ATTRIBUTES.items() if name in parameters(cls)}
    estimator = cls(random_state=0, **options).fit(X, np.arange(40) % 2)
    fitted = [name for name in dir(estimator) if name.endswith("_") and not name.startswith("_")]
    assert described(cls, "Attributes") == fitted


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_describe_their_parameters_and_result(name):
    function = FUNCTIONS[name]
    assert described(function, "Parameters") == parameters(function)
    if inspect.signature(function).return_annotation is not None:
        assert "\nReturns\n-------\n" in inspect.getdoc(function)


def imports_in(node):
    """Every import statement, local ones too, but for those of pickling and the notebook picture."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    elif not (isinstance(node, ast.FunctionDef) and node.name in METHODS_THAT_IMPORT_LATE):
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


def imported_modules(statement, package, modules):
    if isinstance(statement, ast.Import):
        return {alias.name for alias in statement.names}
    source = resolve_name("." * statement.level + (statement.module or ""), package)
    names = [f"{source}.{alias.name}" for alias in statement.names]
    return {name if name in modules else source for name in names}


def test_no_import_cycle():
    root = Path(dtree_rs.__file__).parent
    # The stubs count: one stands for the compiled core, and the other for the names that load lazily.
    paths = [path.relative_to(root.parent) for path in [*root.rglob("*.py"), *root.rglob("*.pyi")]]
    names = {path: ".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths}
    graph = {name: set() for name in names.values()}
    for path, name in names.items():
        source = ast.parse((root.parent / path).read_text("utf-8"))
        for statement in imports_in(source):
            graph[name] |= imported_modules(statement, ".".join(path.parent.parts), graph)
    assert "dtree_rs._model.model" in graph["dtree_rs._model.files"]
    graphlib.TopologicalSorter(graph).prepare()
