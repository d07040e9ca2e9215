"""A model as ONNX."""

from typing import Any

import numpy as np
import onnx
from onnx import helper

from .._input.schema import Schema
from .._model.display import show_label
from .._model.model import Model, as_model
from .onnx_graph import Graph, declare
from .onnx_trees import blended_values, reached_nodes

_OUTPUTS = ("label", "probabilities", "prediction")


def to_onnx(model: Any, *, dtype: Any = np.float64, missing_text: str = "") -> onnx.ModelProto:
    """An ONNX model that answers as `predict` does.

    Without categories it takes one matrix `X`. With them it takes one flat input for each feature, under
    the feature's name. Times count microseconds.

    Parameters
    ----------
    model : estimator or Model
        A fitted tree, forest or boosted model.
    dtype : {numpy.float32, numpy.float64}, default=numpy.float64
        The type of every input but text, which is given as strings.
    missing_text : str, default=""
        The string that stands for a missing value in a text input.

    Returns
    -------
    onnx.ModelProto
        A classifier's outputs are `label` and `probabilities`, and a regressor's is `prediction`.
    """
    model, dtype = as_model(model), np.dtype(dtype)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {dtype}.")
    if model.classes is not None and len(model.classes) > 1:
        raise ValueError("to_onnx cannot express several outputs of classes.")
    schema = model.schema
    if any(about.levels is not None for about in schema.special.values()):
        graph = Graph(schema.names or ())
        inputs, x = _columns(graph, schema, dtype, missing_text)
    else:
        graph, inputs = Graph(()), [declare("X", dtype, schema.n_features)]
        x = "X" if dtype == np.float64 else graph.cast("X", np.float64)
    values = _values(graph, x, model)
    if model.classes is None:
        width = model.trees[0]._core.width
        graph("Reshape", values, [-1] if width == 1 else [-1, width], output="prediction")
        outputs = [declare("prediction", np.float64, *[width] * (width > 1))]
    else:
        classes = model.classes[0]
        labels = classes if classes.dtype.kind in "biuf" else np.array(list(map(show_label, classes)), object)
        graph("Gather", labels, _class_index(graph, x, values, model), output="label")
        graph("Identity", values, output="probabilities")
        outputs = [declare("label", labels.dtype), declare("probabilities", np.float64, len(classes))]
    # ONNX Runtime gets tests of set membership wrong before 1.23, the first release to load opset 23.
    has_sets = any(np.isnan(tree.threshold).any() and not tree._spreads for tree in model.trees)
    opset, ir_version = (23, 11) if has_sets else (21, 10)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 5)]
    body = helper.make_graph(graph.nodes, "dtree_rs", inputs, outputs, graph.constants)
    return helper.make_model(body, opset_imports=opsets, ir_version=ir_version, producer_name="dtree_rs")


def _columns(
    graph: Graph, schema: Schema, dtype: Any, missing_text: str
) -> tuple[list[onnx.ValueInfoProto], str]:
    """An input for each feature, and the matrix of their encoded values."""
    inputs, columns, missing, unseen = [], [], -2, -1 - schema.unseen_is_missing
    for index in range(schema.n_features):
        name, about = schema.name(index), schema.feature(index)
        if name in _OUTPUTS or not name:
            raise ValueError(
                f"ONNX cannot express the feature name {name!r}, which is empty or names an output."
            )
        is_text = about.kind == "text"
        inputs.append(declare(name, object if is_text else dtype))
        column = name if is_text else graph.cast(name, np.float64)
        if about.levels is not None:
            keys = (
                np.array([*map(str, about.levels), missing_text], object)
                if is_text
                else np.array([*about.levels, np.nan], dtype).astype(np.float64)
            )
            if len(set(keys.tolist())) < len(keys):
                remedy = "pass another missing_text" if is_text else f"{dtype} does not tell them apart"
                raise ValueError(f"ONNX cannot express the levels of {name!r}: {remedy}.")
            codes = graph.look_up(column, keys, [*range(len(about.levels)), missing], unseen)
            column = graph("Where", graph("Equal", codes, missing), np.nan, graph.cast(codes, np.float64))
        columns.append(graph("Unsqueeze", column, [1]))
    return inputs, graph("Concat", *columns, axis=1)


def _class_index(graph: Graph, x: str, values: str, model: Model) -> str:
    if model.costs is None:
        return graph("ArgMax", values, axis=1, keepdims=0)
    of_nodes = model.costs.cheapest(model.trees[0]._values).astype(np.int64)
    return graph("Gather", of_nodes, graph("Reshape", reached_nodes(graph, x, model.trees), [-1]))


def _values(graph: Graph, x: str, model: Model) -> str:
    """Rows by class shares or predicted values."""
    trees, boosting = model.trees, model.boosting
    if trees[0]._spreads:
        return blended_values(graph, x, trees[0])
    rates = [1.0] * len(trees) if boosting is None else boosting.rates
    table = np.concatenate([rate * tree._values for rate, tree in zip(rates, trees, strict=True)])
    values = graph("Gather", table, reached_nodes(graph, x, trees))
    if boosting is None:
        return graph("ReduceMean", values, [1], keepdims=0)
    stages = graph("Reshape", values, [-1, len(trees) // boosting.n_scores, boosting.n_scores])
    scores = graph("Add", graph("ReduceSum", stages, [1], keepdims=0), boosting.start())
    return _answers(graph, scores, boosting.link)


def _answers(graph: Graph, scores: str, link: str) -> str:
    """What `Boosting.answers` makes of the raw scores."""
    if link == "identity":
        return scores
    if link == "log":
        return graph("Exp", scores)
    if link == "logistic":
        return graph("Reciprocal", graph("Add", graph("Exp", graph("Neg", scores)), [1.0]))
    if link != "softmax":
        scores = graph("Mul", scores, [0.0, 1.0 if link == "logit" else 2.0])
    return graph("Softmax", scores, axis=1)
