"""Distributed training beside MLlib on `local[2]`, and the driver's memory as the rows grow."""

import os
import sys
import tracemalloc
from functools import partial
from typing import Any

import pyarrow as pa
from data import load
from harness import header, parser, race, row, times
from pyspark.ml import classification
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession

from dtree_rs.spark import DecisionTreeClassifier


def cached(spark: SparkSession, X: Any, y: Any) -> Any:
    table = pa.table(
        {
            "x": pa.FixedSizeListArray.from_arrays(X.ravel().astype(float), X.shape[1]).cast(
                pa.list_(pa.float64())
            ),
            "label": y * 1.0,
        }
    )
    frame = (
        spark.createDataFrame(table)
        .select(array_to_vector("x").alias("features"), "label")
        .repartition(2)
        .cache()
    )
    frame.count()
    return frame


def main() -> None:
    parser(__doc__).parse_args()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.memory": "6g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    X, y = load("cls1m")
    frame, tenth = cached(spark, X, y), cached(spark, X[:100_000], y[:100_000])
    # No task may take more than a quarter of the rows, which forces the distributed path.
    ours, theirs = (
        partial(DecisionTreeClassifier, maxLocalRows=250_000),
        classification.DecisionTreeClassifier,
    )
    for make in (ours, theirs):
        make().fit(frame)
    header("depth", "seconds", "vs MLlib", "nodes", "training accuracy on a tenth")
    for depth in (5, 12, 20):
        timed = race(*(partial(make(maxDepth=depth).fit, frame) for make in (ours, theirs)), budget=8)
        nodes = " / ".join(str(model.numNodes) for _, model in timed)
        accuracy = " / ".join(
            f"{model.transform(tenth).where('prediction = label').count() / 1e5:.4f}" for _, model in timed
        )
        row(depth, timed[0][0], times(timed[1][0] / timed[0][0]), nodes, accuracy)
    header("rows, depth 8", "peak MB that the Python driver allocates")
    for rows in (tenth, frame):
        tracemalloc.start()
        DecisionTreeClassifier(maxDepth=8, maxLocalRows=rows.count() // 4).fit(rows)
        row(rows.count(), tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


if __name__ == "__main__":
    main()
