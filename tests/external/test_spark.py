"""Training on real Spark, which each session starts on loopback."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import AWKWARD, cart, mixed_table
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml import classification as mllib
from pyspark.ml import regression as mllib_regression
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder, TrainValidationSplit
from pyspark.sql import SparkSession, functions
from pyspark.sql.types import StructField
from sklearn.base import is_regressor

import dtree_rs
from dtree_rs.spark import DecisionTreeClassifier, DecisionTreeRegressor, _estimators, _growth, score

MASTERS = {"local": "local[2,2]", "cluster": "local-cluster[2,1,1024]", "connect": "local[2,2]"}
"""`local[2,2]` has two threads, and tries a task twice."""


@pytest.fixture(scope="module")
def spark(request):
    mode = getattr(request, "param", "local")
    builder = (SparkSession.builder.remote if mode == "connect" else SparkSession.builder.master)(
        MASTERS[mode]
    )
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "UTC",
        "spark.driver.host": "127.0.0.1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
    }
    session = builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


def on(*modes):
    return pytest.mark.parametrize("spark", modes, indirect=True, scope="module")


def data(n=1500):
    table, classes, values = mixed_table(0, n)
    table = table.astype({"size": object, "kids": float}).assign(since=table["since"].dt.tz_localize("UTC"))
    rng = np.random.default_rng(0)
    weights, shop = (
        rng.integers(0, 4, n) / 4,
        np.argsort(np.argsort(values + 2 * rng.normal(size=n))) * 40 // n,
    )
    table = table.assign(
        shop=[f"shop {one}" for one in shop], card=[f"c{one}" for one in rng.integers(0, 500, n)]
    )
    return table, table.assign(
        label=np.unique(classes, return_inverse=True)[1], value=values + 1e6, weight=weights
    )


def variance():
    class Variance(dtree_rs.Criterion):
        task = "regression"

        def impurity(self, stats):
            return stats[:, 2] / stats[:, 0] - (stats[:, 1] / stats[:, 0]) ** 2

    return Variance()


def twoing():
    class Twoing(dtree_rs.Criterion):
        task = "classification"

        def gain(self, parent, children):
            (left, n_left), (right, n_right) = ((child, child.sum(axis=1)) for child in children)
            return (
                n_left
                * n_right
                / (n_left + n_right) ** 2
                * abs(left.T / n_left - right.T / n_right).sum(axis=0) ** 2
            )

    return Twoing()


def assert_is_local_tree(spark, monkeypatch, criterion, arrange=lambda frame: frame, **params):
    (table, rows), surveys, survey = data(), [], _estimators.survey
    monkeypatch.setattr(
        _estimators, "survey", lambda *arguments: surveys.append(survey(*arguments)) or surveys[-1]
    )
    label = "value" if criterion == "squared_error" else "label"
    make = DecisionTreeRegressor if is_regressor(cart(criterion)) else DecisionTreeClassifier
    estimator = make(
        featuresCols=list(table),
        labelCol=label,
        impurity=criterion,
        maxDepth=40,
        maxBins=16,
        maxLocalRows=200,
        **params,
    )
    model = estimator.fit(arrange(spark.createDataFrame(rows))).model_

    x = model.schema.encode(table).copy()
    categorical = np.flatnonzero(model.schema.n_levels())
    for index in set(range(x.shape[1])) - set(categorical):
        x[:, index] = np.where(
            np.isnan(x[:, index]), np.nan, np.searchsorted(surveys[0].edges[index], x[:, index])
        )
    limits = {
        "min_samples_leaf": params.get("minInstancesPerNode", 1),
        "min_weight_fraction_leaf": params.get("minWeightFractionPerNode", 0),
    }
    local = cart(criterion, max_depth=40, categorical_features=categorical, **limits).fit(
        x, rows[label], rows.get(params.get("weightCol"))
    )
    for name in (
        "feature",
        "n_node_samples",
        "missing_go_to_left",
        "weighted_n_node_samples",
        "value",
        "impurity",
        "gain",
    ):
        np.testing.assert_allclose(
            getattr(model.trees[0], name), getattr(local.tree_, name), atol=1e-8, rtol=1e-9, err_msg=name
        )
    np.testing.assert_array_equal(model.apply(table), local.apply(x))
    return surveys[0].edges


@on("local")
def test_the_tree_is_the_local_one_however_rows_are_partitioned(spark, monkeypatch):
    one = assert_is_local_tree(spark, monkeypatch, "gini", lambda frame: frame.coalesce(1))
    monkeypatch.undo()
    monkeypatch.setattr(_growth, "DRIVER_BYTES", 0)
    # Some of these partitions are empty, and each of the others has one class.
    other = assert_is_local_tree(spark, monkeypatch, "gini", lambda frame: frame.repartition(5, "label"))
    assert [edges.tolist() for edges in one] == [edges.tolist() for edges in other]
    assert spark._jsparkSession.sharedState().cacheManager().isEmpty()


@on("local")
@pytest.mark.parametrize(
    ("criterion", "params"),
    [
        ("squared_error", {"weightCol": "weight", "minInstancesPerNode": 3}),
        ("gain_ratio", {"minWeightFractionPerNode": 0.02}),
        (twoing(), {"weightCol": "weight"}),
        (variance(), {"minInstancesPerNode": 10}),
    ],
)
def test_criteria_weights_and_limits(spark, monkeypatch, criterion, params):
    assert_is_local_tree(spark, monkeypatch, criterion, **params)


@on("local")
def test_a_lookup_table_needs_no_category_penalty(spark):
    frame = spark.createDataFrame([(f"state {row}", row % 2) for row in range(50)], "state string, label int")
    with pytest.warns(UserWarning, match="'state'.*categoryPenalty"):
        assert DecisionTreeClassifier(featuresCols=["state"]).fit(frame).numNodes == 1
    assert DecisionTreeClassifier(featuresCols=["state"], categoryPenalty=0).fit(frame).numNodes == 3


@on("local")
def test_a_retried_task_changes_nothing(spark, monkeypatch, tmp_path):
    def flaky(stats):
        from pyspark import TaskContext

        task = TaskContext.get()
        if task is not None and task.attemptNumber() == 0:
            (tmp_path / str(task.stageId())).touch()
            raise OSError("a task that fails once")
        return 1 - ((stats / stats.sum(axis=1, keepdims=True)) ** 2).sum(axis=1)

    monkeypatch.setattr(_growth, "DRIVER_BYTES", 0)
    assert_is_local_tree(spark, monkeypatch, flaky, minInstancesPerNode=5)
    assert len(os.listdir(tmp_path)) > 2


@on("local")
def test_vectors_and_output_columns_are_mllibs(spark):
    X = np.random.default_rng(0).integers(0, 4, (300, 3)).astype(float)
    vectors = [
        Vectors.dense(row) if at % 2 else Vectors.sparse(3, {i: v for i, v in enumerate(row) if v})
        for at, row in enumerate(X)
    ]
    frame = spark.createDataFrame(
        list(zip(vectors, ((X @ [3, 2, 1] > 8) * 1.0).tolist(), strict=True)), ["features", "label"]
    )
    params = {"maxDepth": 2, "leafCol": "leaf", "pruneTree": True}
    ours, theirs = (
        make(**params).setThresholds([0.3, 0.7]).fit(frame)
        for make in (DecisionTreeClassifier, mllib.DecisionTreeClassifier)
    )
    assert ours.transform(frame).dtypes == theirs.transform(frame).dtypes
    mine, expected = (model.transform(frame).toPandas() for model in (ours, theirs))
    for name in ("rawPrediction", "probability", "prediction", "leaf"):
        np.testing.assert_allclose(np.vstack(mine[name]), np.vstack(expected[name]))
    assert (ours.numClasses, ours.numFeatures, ours.predict(vectors[0])) == (2, 3, theirs.predict(vectors[0]))
    assert {param.name for param in theirs.params} <= {param.name for param in ours.params}
    assert DecisionTreeClassifier(minInfoGain=0.4).fit(frame).numNodes == 1
    assert ours.transform(frame).schema.fields[2:] == [
        StructField(field.name, field.dataType, True, field.metadata)
        for field in theirs.transform(frame).schema.fields[2:]
    ]
    assert ours.toDebugString.replace(ours.uid, theirs.uid) == theirs.toDebugString
    assert ours.featureImportances.indices.tolist() == theirs.featureImportances.indices.tolist()
    np.testing.assert_allclose(ours.featureImportances.values, theirs.featureImportances.values)
    assert DecisionTreeClassifier.supportedImpurities == mllib.DecisionTreeClassifier.supportedImpurities
    stages = [
        DecisionTreeClassifier(impurity="Gini", **params),
        OneHotEncoder(inputCol="leaf", outputCol="leaves", dropLast=False),
        VectorAssembler(inputCols=["probability", "leaves"], outputCol="stacked", handleInvalid="keep"),
    ]
    stacked = Pipeline(stages=stages).fit(frame).transform(frame)
    assert len(stacked.first()["stacked"]) == 2 + (ours.numNodes + 1) // 2

    params = {"maxDepth": 2, "leafCol": "leaf", "varianceCol": "variance"}
    ours, theirs = (
        make(**params).fit(frame) for make in (DecisionTreeRegressor, mllib_regression.DecisionTreeRegressor)
    )
    mine, expected = (
        {one.name: one.metadata for one in model.transform(frame).schema} for model in (ours, theirs)
    )
    assert mine == expected


@on("local")
def test_one_versus_rest_passes_its_weights_on(spark):
    rows = [
        (Vectors.dense([x]), float(label), 9.0 if label == x else 1.0)
        for x in range(3)
        for label in (0, 0, 1, 2)
    ]
    frame = spark.createDataFrame(rows, ["features", "label", "weight"])
    ours, theirs = (
        mllib.OneVsRest(classifier=make(maxDepth=2), weightCol="weight").fit(frame).transform(frame).collect()
        for make in (DecisionTreeClassifier, mllib.DecisionTreeClassifier)
    )
    assert (
        [row.prediction for row in ours] == [row.prediction for row in theirs] == [row[0][0] for row in rows]
    )


@on("local")
def test_a_fold_without_the_rarest_class_keeps_its_place(spark):
    rows = [(Vectors.dense([x]), name) for x, name in enumerate("aaaabbbc")]
    frame = spark.createDataFrame(rows, ["features", "name"])
    frame = StringIndexer(inputCol="name", outputCol="label").fit(frame).transform(frame)
    models = [
        make().fit(frame.where("name != 'c'"))
        for make in (DecisionTreeClassifier, mllib.DecisionTreeClassifier)
    ]
    ours, theirs = (
        MulticlassClassificationEvaluator(metricName="logLoss").evaluate(one.transform(frame))
        for one in models
    )
    assert (models[0].numClasses, ours) == (3, pytest.approx(theirs))


@on("local")
def test_dates_pass_between_pandas_and_spark_in_the_sessions_zone(spark):
    table = pd.DataFrame({"at": pd.date_range("2024-03-29 03:00", periods=12, freq="6h")})
    y = (np.arange(12) % 3).astype(np.uint8)
    spark.conf.set("spark.sql.session.timeZone", "Australia/Sydney")
    try:
        frame = spark.createDataFrame(table.assign(label=y.astype(int)))
        scored = score(dtree_rs.DecisionTreeClassifier().fit(table, y), frame).collect()
        model = DecisionTreeClassifier(featuresCols=["at"], maxDepth=20).fit(frame).model_
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert [row.prediction for row in scored] == model.predict(table).tolist() == y.tolist()
    assert (
        model.predict(table.apply(lambda times: times.dt.tz_localize("Australia/Sydney"))).tolist()
        == y.tolist()
    )


def test_an_older_spark_is_named():
    code = "import pyspark; pyspark.__version__ = '3.5.6'; import dtree_rs.spark"
    assert (
        "Spark 4.1 or later for its Arrow functions, but this is 3.5.6"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@on("local")
def test_bins_are_quantiles_whatever_the_partitions(spark):
    x = np.random.default_rng(0).lognormal(size=30_000)
    frame = spark.createDataFrame(pa.table({"x": x, "label": x}))
    tree = DecisionTreeRegressor(featuresCols=["x"], maxBins=8, maxDepth=9)
    one, other = (tree.fit(part).model_.trees[0] for part in (frame.coalesce(1), frame.repartition(3)))
    edges = np.sort(one.threshold[one.feature == 0])
    np.testing.assert_array_equal(one.threshold, other.threshold)
    np.testing.assert_allclose((x[:, None] <= edges).mean(axis=0), np.arange(1, 8) / 8, atol=0.025)


@on("local")
def test_a_small_step_is_found_beside_a_huge_one(spark):
    X = np.random.default_rng(0).integers(0, 4, (500, 3))
    rows = pa.table({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "label": 1e7 * (X[:, 0] > 1) + (X[:, 2] > 1)})
    fitted = DecisionTreeRegressor(featuresCols=list("abc"), maxLocalRows=0).fit(spark.createDataFrame(rows))
    tree = fitted.model_.trees[0]
    assert tree.feature[tree.feature >= 0].tolist() == [0, 2, 2]
    np.testing.assert_allclose(tree.impurity[tree.feature == 2], 0.25, atol=0.01)
    np.testing.assert_allclose(fitted.model_.predict(rows), rows["label"], rtol=0, atol=1e-8)


@on("local")
def test_bad_input_is_named(spark):
    for rows, cause in [
        ([(1.0, 0.5)], "whole numbers.*0.5"),
        ([(1.0, None)], "null"),
        ([(np.inf, 1.0)], "'x'.*infinity"),
        ([], "no rows"),
    ]:
        with pytest.raises(ValueError, match=cause):
            DecisionTreeClassifier(featuresCols=["x"]).fit(
                spark.createDataFrame(rows, "x double, label double")
            )
    with pytest.raises(ValueError, match="StringIndexer"):
        DecisionTreeClassifier(featuresCols=["x"]).fit(
            spark.createDataFrame([(1, "a")], "x int, label string")
        )


@on("local")
def test_a_local_model_scores_a_dataframe_and_runs_as_spark_sql(spark):
    table, _ = data(300)
    table = table.assign(
        **{"wait": table["since"] - table["since"].min(), "odd `name`.": np.resize(AWKWARD, 300)}
    )

    local = dtree_rs.DecisionTreeClassifier().fit(table, np.resize(AWKWARD[:5], 300))
    scored = score(local, spark.createDataFrame(table), probabilityCol="shares")
    scored.createOrReplaceTempView("scored")
    got = spark.sql(
        f"SELECT prediction, shares, {dtree_rs.export_sql(local, 'spark')} AS by_sql FROM scored"
    ).toPandas()
    assert got["prediction"].tolist() == got["by_sql"].tolist() == local.predict(table).tolist()
    np.testing.assert_array_equal(got["shares"].tolist(), local.predict_proba(table))


@on("local")
def test_bytes_that_are_not_utf_8_in_spark_sql(spark):
    values = [b"caf\xe9", b"th\xe9", b"tea"]
    model = dtree_rs.DecisionTreeClassifier().fit({"x": values}, [0, 1, 2])
    frame = spark.createDataFrame([[value] for value in values], "x binary")
    assert [row[0] for row in frame.selectExpr(dtree_rs.export_sql(model, "spark")).collect()] == [0, 1, 2]


@on("local")
def test_ensembles_probabilities_and_leaves_as_spark_sql(spark):
    table = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["x", "dtree_class"])
    X, y = table[:20], np.arange(20) % 3
    classifiers = [
        dtree_rs.ExtraTreesClassifier(4, random_state=0).fit(X, np.array(["a", "b", "c"])[y]),
        dtree_rs.GradientBoostingClassifier(n_estimators=2, learning_rate=1000).fit(X, y),
        dtree_rs.GradientBoostingClassifier(n_estimators=2).fit(X, y == 0),
    ]
    tree = dtree_rs.DecisionTreeClassifier().fit(X, y)
    many = dtree_rs.GradientBoostingRegressor(n_estimators=1000, max_depth=1).fit(X, y)
    frame = spark.createDataFrame(table)

    def run(model, output):
        return [row[0] for row in frame.selectExpr(dtree_rs.export_sql(model, "spark", output)).collect()]

    for model in classifiers:
        assert run(model, "prediction") == model.predict(table).tolist()
        np.testing.assert_allclose(run(model, "proba"), model.predict_proba(table)[:, -1], 1e-11, 1e-299)
    assert run(tree, "leaf") == tree.apply(table).tolist()
    np.testing.assert_allclose(run(many, "prediction"), many.predict(table), atol=1e-12)


@on("local")
def test_tuning(spark):
    frame, tree = (
        spark.createDataFrame(data(400)[1]),
        DecisionTreeClassifier(featuresCols=["age", "job", "size"]),
    )
    search = {"estimator": tree, "evaluator": MulticlassClassificationEvaluator(), "seed": 0}
    search["estimatorParamMaps"] = ParamGridBuilder().addGrid(tree.maxDepth, [0, 2]).build()
    for tuner in (CrossValidator(numFolds=2, **search), TrainValidationSplit(**search)):
        assert tuner.fit(frame).bestModel.depth == 2


@on("local", "connect")
def test_a_pipeline_saves_and_loads(spark, tmp_path):
    frame = spark.createDataFrame(data(400)[1]).fillna({"job": "unknown"})
    stages = [
        StringIndexer(inputCol="job", outputCol="code"),
        VectorAssembler(inputCols=["code", "value"], outputCol="features"),
    ]
    fitted = Pipeline(stages=[*stages, DecisionTreeClassifier(maxDepth=3)]).fit(frame)
    fitted.save(str(tmp_path / "model"))
    loaded = PipelineModel.load(str(tmp_path / "model"))
    assert loaded.stages[-1].getMaxDepth() == 3
    assert loaded.stages[-1].model_.schema.n_levels() == [7, None]
    assert loaded.stages[-1].featureImportances.toArray().tolist() == [0, 1]
    assert loaded.transform(frame).where(functions.col("prediction") == functions.col("label")).count() > 370
    DecisionTreeRegressor(maxBins=7).save(str(tmp_path / "estimator"))
    estimator = DecisionTreeRegressor.load(str(tmp_path / "estimator"))
    assert (estimator.getMaxBins(), estimator.getCategoryPenalty()) == (7, 1)


@on("cluster", "connect")
def test_on_two_executors_and_over_spark_connect(spark, monkeypatch):
    # The driver merges the histograms of the first levels, and the executors those of the wider ones.
    monkeypatch.setattr(_growth, "DRIVER_BYTES", 10_000)
    assert_is_local_tree(spark, monkeypatch, "gini", lambda frame: frame.repartition(3))
