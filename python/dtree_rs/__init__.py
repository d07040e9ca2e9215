"""Exact, fast decision trees with a Rust core and criteria as plugins."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

# Names load on first use, so that an application that only predicts never imports scikit-learn.
if TYPE_CHECKING:
    from . import criteria as criteria
    from . import pruning as pruning
    from . import spark as spark
    from . import stopping as stopping
    from . import testing as testing
    from ._builtins import available as available
    from ._builtins import register as register
    from ._builtins import unregister as unregister
    from ._estimators.boosting import GradientBoostingClassifier as GradientBoostingClassifier
    from ._estimators.boosting import GradientBoostingRegressor as GradientBoostingRegressor
    from ._estimators.c45 import C45Classifier as C45Classifier
    from ._estimators.cart import DecisionTreeClassifier as DecisionTreeClassifier
    from ._estimators.cart import DecisionTreeRegressor as DecisionTreeRegressor
    from ._estimators.forest import ExtraTreesClassifier as ExtraTreesClassifier
    from ._estimators.forest import ExtraTreesRegressor as ExtraTreesRegressor
    from ._estimators.forest import RandomForestClassifier as RandomForestClassifier
    from ._estimators.forest import RandomForestRegressor as RandomForestRegressor
    from ._estimators.id3 import ID3Classifier as ID3Classifier
    from ._estimators.prune import prune as prune
    from ._estimators.split_table import split_table as split_table
    from ._export.charts import plot_importances as plot_importances
    from ._export.charts import plot_pruning_path as plot_pruning_path
    from ._export.charts import plot_regions as plot_regions
    from ._export.explain import explain as explain
    from ._export.graphviz import export_graphviz as export_graphviz
    from ._export.html import export_html as export_html
    from ._export.onnx import to_onnx as to_onnx
    from ._export.plot_tree import plot_tree as plot_tree
    from ._export.rules import export_rules as export_rules
    from ._export.sklearn import to_sklearn as to_sklearn
    from ._export.sql import export_sql as export_sql
    from ._export.text import export_text as export_text
    from ._model.files import load as load
    from ._model.files import save as save
    from ._model.model import Model as Model
    from ._model.tree import Tree as Tree
    from ._plugins.compiled import compiled as compiled
    from ._plugins.criterion import Criterion as Criterion
    from ._plugins.hooks import hookimpl as hookimpl
    from ._plugins.pruner import Pruner as Pruner
    from ._plugins.stopping_rule import StoppingRule as StoppingRule

_HOMES = {
    "GradientBoostingClassifier": "_estimators.boosting",
    "GradientBoostingRegressor": "_estimators.boosting",
    "C45Classifier": "_estimators.c45",
    "DecisionTreeClassifier": "_estimators.cart",
    "DecisionTreeRegressor": "_estimators.cart",
    "RandomForestClassifier": "_estimators.forest",
    "RandomForestRegressor": "_estimators.forest",
    "ExtraTreesClassifier": "_estimators.forest",
    "ExtraTreesRegressor": "_estimators.forest",
    "ID3Classifier": "_estimators.id3",
    "plot_importances": "_export.charts",
    "plot_pruning_path": "_export.charts",
    "plot_regions": "_export.charts",
    "explain": "_export.explain",
    "export_graphviz": "_export.graphviz",
    "export_html": "_export.html",
    "to_onnx": "_export.onnx",
    "plot_tree": "_export.plot_tree",
    "export_rules": "_export.rules",
    "to_sklearn": "_export.sklearn",
    "export_sql": "_export.sql",
    "export_text": "_export.text",
    "load": "_model.files",
    "save": "_model.files",
    "Model": "_model.model",
    "compiled": "_plugins.compiled",
    "Criterion": "_plugins.criterion",
    "hookimpl": "_plugins.hooks",
    "Pruner": "_plugins.pruner",
    "available": "_builtins",
    "register": "_builtins",
    "unregister": "_builtins",
    "StoppingRule": "_plugins.stopping_rule",
    "prune": "_estimators.prune",
    "split_table": "_estimators.split_table",
    "Tree": "_model.tree",
}
_MODULES = ("criteria", "pruning", "stopping", "testing", "spark")
_OPTIONAL = {
    "_export.charts": "matplotlib",
    "_export.plot_tree": "matplotlib",
    "_export.onnx": "onnx",
    "spark": "pyspark",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name == "__version__":
        return import_module("importlib.metadata").version("dtree-rs")
    if name == "__all__":
        return [name for name in __dir__() if name in _HOMES]
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    """`help` and `import *` load every name, so those whose extra is not installed are left out."""
    lacking = [home for home, package in _OPTIONAL.items() if find_spec(package) is None]
    return [name for name in (*_HOMES, *_MODULES) if _HOMES.get(name, name) not in lacking]
