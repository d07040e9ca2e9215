# The one list of public names: type checkers read it, and so does __init__.py when it is imported.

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
from ._estimators.refit import refit_leaves as refit_leaves
from ._estimators.split_table import split_table as split_table
from ._estimators.with_split import with_split as with_split
from ._export.charts import plot_importances as plot_importances
from ._export.charts import plot_pruning_path as plot_pruning_path
from ._export.charts import plot_regions as plot_regions
from ._export.explain import explain as explain
from ._export.graphviz import export_graphviz as export_graphviz
from ._export.html import export_html as export_html
from ._export.leaf_table import leaf_table as leaf_table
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

__version__: str
