"""Distributed training beside MLlib on `local[2]`, and the driver's memory as the rows grow."""

import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import pyarrow as pa
from data import load
from harness import header, parser, race, row, times
from pyspark.ml import classification
from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession, functions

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


def session(master: str) -> SparkSession:
    settings = {
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()


def speed() -> None:
    spark = session("local[2]")
    X, y = load("cls1m")
    frame, tenth = cached(spark, X, y), cached(spark, X[:100_000], y[:100_000])
    # No task may take more than a quarter of the rows, which forces the distributed path.
    makers = (partial(DecisionTreeClassifier, maxLocalRows=250_000), classification.DecisionTreeClassifier)
    # The JVM needs a few fits to compile either side's code.
    for make in makers * 3:
        make().fit(frame)
    header("depth", "seconds", "vs MLlib", "nodes", "training accuracy on a tenth")
    for depth in (5, 12, 20):
        timed = race(*(partial(make(maxDepth=depth).fit, frame) for make in makers), budget=12)
        nodes = " / ".join(str(model.numNodes) for _, model in timed)
        accuracy = " / ".join(
            f"{model.transform(tenth).where('prediction = label').count() / 1e5:.4f}" for _, model in timed
        )
        row(depth, timed[0][0], times(timed[1][0] / timed[0][0]), nodes, accuracy)
    spark.stop()


def driver_memory() -> None:
    """The executors are processes of their own and make the rows, so that none pass through the driver."""
    spark: Any = session("local-cluster[2,1,1024]")
    memory = spark._jvm.java.lang.management.ManagementFactory.getMemoryMXBean()
    header("rows, depth 8", "peak MB that the Python driver allocates", "peak MB of its JVM's live heap")
    for n_rows in (10_000, 400_000, 4_000_000):
        frame = spark.range(0, n_rows, 1, n_rows // 200_000 + 1)
        frame = frame.select(functions.array([functions.rand(seed) for seed in range(20)]).alias("features"))
        frame = frame.withColumn("label", functions.expr("int(features[0] + features[1] > 1.5 * rand(20))"))
        tree, heap = DecisionTreeClassifier(maxDepth=8, maxLocalRows=n_rows // 4), 0
        tracemalloc.start()
        with ThreadPoolExecutor() as pool:
            fit = pool.submit(tree.fit, frame)
            while not wait([fit], 0.5).done:
                memory.gc()
                heap = max(heap, memory.getHeapMemoryUsage().getUsed())
        if fit.result() and n_rows > 10_000:  # The first fit only loads code.
            row(n_rows, tracemalloc.get_traced_memory()[1] / 1e6, heap // 10**6)
        tracemalloc.stop()
    spark.stop()


def main() -> None:
    parser(__doc__).parse_args()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    driver_memory()
    speed()


if __name__ == "__main__":
    main()
