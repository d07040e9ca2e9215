"""What mypy and pyright accept and reject in a user's code."""

import json
import os
import re
import subprocess
import sys

import pytest

SCRIPT = """\
import numpy as np

import dtree_rs
from dtree_rs import DecisionTreeClassifier, RandomForestClassifier

X, y = np.zeros((4, 2)), np.array([0, 1, 0, 1])
model = DecisionTreeClassifier(splitter="random", max_features="sqrt").fit(X, y)
forest = RandomForestClassifier(oob_score=True).fit(X, y)
print(model.predict_proba(X)[:, 1])
print(forest.predict_proba(X)[:, 1])
print(dtree_rs.load("model.dtree").predict_proba(X)[:, 1])
print(model.classes_.tolist(), model.n_features_in_ + 1, model.tree_.n_leaves)
score: float = forest.oob_score_
version: str = dtree_rs.__version__
dtree_rs.GradientBoostingRegressor(loss="a_registered_name")


class Misclassification(dtree_rs.Criterion):
    task = "classification"


dtree_rs.DecisionTreeClasifier  # rejected
DecisionTreeClassifier(splitter="bset")  # rejected
DecisionTreeClassifier(max_dept=3)  # rejected
RandomForestClassifier(max_features="sqr")  # rejected
dtree_rs.GradientBoostingRegressor(loss=3)  # rejected
dtree_rs.pruning.CostComplexityCV(rule="2se")  # rejected
dtree_rs.export_sql(model, "oracle")  # rejected
dtree_rs.export_graphviz(model, label="some")  # rejected
name: str = forest.oob_score_  # rejected
"""


def run(script, *arguments):
    # Without this, pyright's launcher asks PyPI for its newest version.
    environment = os.environ | {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [sys.executable, "-m", *arguments, script.name]
    result = subprocess.run(command, cwd=script.parent, env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout, result.stdout + result.stderr
    return result.stdout


def mypy(script):
    errors = re.findall(r"^user\.py:(\d+): error: (.*)", run(script, "mypy"), re.MULTILINE)
    return {int(line): message for line, message in errors}


def pyright(script):
    report = json.loads(run(script, "pyright", "--outputjson", "--pythonpath", sys.executable))
    errors = [one for one in report["generalDiagnostics"] if one["severity"] == "error"]
    return {error["range"]["start"]["line"] + 1: error["message"] for error in errors}


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_only_mistakes_are_rejected(checker, tmp_path):
    script = tmp_path / "user.py"
    script.write_text(SCRIPT)
    mistakes = {number for number, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# rejected")}
    errors = checker(script)
    assert set(errors) == mistakes, errors
