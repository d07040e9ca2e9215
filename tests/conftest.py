import os
import sys
from pathlib import Path

import matplotlib
import pytest

pytest.register_assert_rewrite("helpers", "reference", "sql_checks")
matplotlib.use("Agg")
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
EXTERNAL = Path(__file__).parent / "external"


def pytest_ignore_collect(collection_path, config):
    """Those tests import packages that the others do not need."""
    return (collection_path == EXTERNAL and config.option.markexpr == "not external") or None


def pytest_itemcollected(item):
    if EXTERNAL in item.path.parents:
        item.add_marker(pytest.mark.external)
