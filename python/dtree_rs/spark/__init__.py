"""Decision trees for `pyspark.ml`, trained across the cluster."""

import pyspark

if tuple(map(int, pyspark.__version__.split(".")[:2])) < (4, 1):
    raise ImportError(
        f"dtree_rs.spark needs Spark 4.1 or later for its Arrow functions, but this is "
        f"{pyspark.__version__}. On an older cluster, fit locally and score with export_sql(model, 'spark')."
    )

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
