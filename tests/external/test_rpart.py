"""Costs beside R's rpart with a loss matrix."""

import json
import subprocess

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_wine

from dtree_rs import DecisionTreeClassifier

SCRIPT = """
data <- read.csv("rows.csv")
data$y <- factor(data$y)
control <- rpart::rpart.control(maxdepth=2, minbucket=7, cp=-1, xval=0, maxcompete=0, maxsurrogate=0)
fit <- rpart::rpart(y ~ ., data, parms=list(loss=as.matrix(read.table("loss.txt"))), control=control)
classes <- paste(predict(fit, type="class"), collapse=",")
cat(sprintf('["%s", %.17g, [%s]]', rownames(fit$splits)[1], fit$splits[1, "index"], classes))
"""


@pytest.mark.parametrize(
    ("load", "costs"),
    [
        (load_breast_cancer, [[0, 10], [1, 0]]),
        (load_breast_cancer, [[0, 1], [2, 0]]),
        (load_wine, [[0, 1, 2], [9, 0, 14], [1, 1, 0]]),
    ],
)
def test_the_root_and_the_classes_are_rparts(load, costs, tmp_path):
    X, y = load(return_X_y=True, as_frame=True)
    X.columns = [f"x{index}" for index in range(X.shape[1])]
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    np.savetxt(tmp_path / "loss.txt", costs)
    printed = subprocess.run(["Rscript", "-e", SCRIPT], cwd=tmp_path, capture_output=True, check=True).stdout
    feature, threshold, classes = json.loads(printed)
    limits = {"max_depth": 2, "min_samples_leaf": 7, "min_samples_split": 21}
    tree = DecisionTreeClassifier(cost_matrix=costs, **limits).fit(X, y)
    assert (X.columns[tree.tree_.feature[0]], tree.tree_.threshold[0]) == (feature, pytest.approx(threshold))
    assert tree.predict(X).tolist() == classes
    assert DecisionTreeClassifier(**limits).fit(X, y).predict(X).tolist() != classes
