"""Decision trees for `pyspark.ml`, trained across the cluster."""

from ._estimators import DecisionTreeClassifier, DecisionTreeRegressor
from ._models import DecisionTreeClassificationModel, DecisionTreeRegressionModel
from ._scoring import score

__all__ = [
    "DecisionTreeClassificationModel",
    "DecisionTreeClassifier",
    "DecisionTreeRegressionModel",
    "DecisionTreeRegressor",
    "score",
]
