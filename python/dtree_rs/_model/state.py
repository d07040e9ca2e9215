"""The versioned state of a model, which pickles and saved files both hold."""

from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from .. import _core
from .._input.column import TIME_KINDS, Kind
from .._input.feature import Feature
from .._input.schema import Schema
from .costs import Costs
from .metadata import metadata_as_json
from .model import Boosting, Model
from .tree import Tree

VERSION = 2

State = tuple[int, dict[str, Any], list[bytes]]
"""The format version, a header of plain values (and the classes), and the bytes of each tree."""


def check_version(version: int) -> None:
    if not 1 <= version <= VERSION:
        raise ValueError(
            f"This model has format version {version}, and this release of dtree_rs reads versions "
            f"1 to {VERSION}." + " It comes from a newer release; upgrade dtree-rs." * (version > VERSION)
        )


def to_state(model: Model) -> State:
    schema = model.schema
    header = {
        "n_features": schema.n_features,
        "names": schema.names and list(schema.names),
        "features": [
            {
                "index": index,
                "kind": one.kind,
                "levels": None if one.levels is None else list(one.levels),
                "ordered": one.ordered,
                "time_zone": one.time_zone,
            }
            for index, one in schema.special.items()
        ],
        "incomplete": sorted(schema.incomplete),
        "unseen_is_missing": schema.unseen_is_missing,
        "classes": model.classes,
        "criterion": model.criterion,
        "width": model.trees[0]._core.width,
        "is_ensemble": model.is_ensemble,
        "boosting": model.boosting and asdict(model.boosting),
        "is_weighted": model.is_weighted,
        "has_own_values": model.has_own_values,
        "cost_matrix": model.costs and model.costs.matrix.tolist(),
        "metadata": model.metadata,
    }
    return VERSION, header, [tree._core.to_bytes() for tree in model.trees]


def from_state(version: int, header: dict[str, Any], arrays: list[bytes]) -> Model:
    """Checks everything, so that no later use of the model can fail on it."""
    check_version(version)
    schema, width = _schema(header), header["width"]
    classes = header["classes"] and tuple(header["classes"])
    n_classes = [len(one) for one in classes or ()]
    is_ensemble, criterion = header["is_ensemble"] is True, header["criterion"]
    n_trees, n_left_over = divmod(len(arrays), 4 if version == 1 else 1)
    valid = n_trees > 0 and not n_left_over and (is_ensemble or n_trees == 1) and type(criterion) is str
    _require(valid and type(width) is int and 0 < width <= _core.MAX_SIZE, "its header is invalid")
    boosting = None if header["boosting"] is None else _boosting(header["boosting"], n_trees, n_classes)
    if boosting is None:
        _require(
            classes is None or (sum(n_classes) == width and min(n_classes) > 0),
            "its classes do not match its trees",
        )
    else:
        _require(is_ensemble and width == 1, "its trees cannot be boosted")
        n_classes = []
    trees = [Tree(core, schema, n_classes) for core in _read_trees(version, arrays, width, schema.n_features)]
    _check_tests(trees, schema)
    if version == 1:
        header = header | _flags_of_version_1(trees[0], criterion)
    return Model(
        schema,
        classes,
        tuple(trees),
        criterion,
        is_ensemble,
        boosting,
        is_weighted=bool(header["is_weighted"]),
        has_own_values=bool(header["has_own_values"]),
        costs=_costs(header.get("cost_matrix"), n_classes, is_ensemble),
        _metadata_json=metadata_as_json(header.get("metadata", {})),
    )


def _costs(rows: Any, n_classes: list[int], is_ensemble: bool) -> Costs | None:
    if rows is None:
        return None
    matrix = np.array(rows, np.float64)
    fits = not is_ensemble and len(n_classes) == 1 and matrix.shape == (n_classes[0], n_classes[0])
    _require(fits and np.isfinite(matrix).all(), "its costs do not match its classes")
    return Costs(matrix)


def _read_trees(version: int, arrays: list[bytes], width: int, n_features: int) -> list[_core.Tree]:
    if version == 1:
        starts = range(0, len(arrays), 4)
        return [_core.Tree.from_version_1(arrays[first : first + 4], width, n_features) for first in starts]
    return [_core.Tree.from_bytes(data, width, n_features) for data in arrays]


def _flags_of_version_1(tree: Tree, criterion: str) -> dict[str, bool]:
    """What version 1 did not record, as far as a tree shows it."""
    weights, n_samples = tree.weighted_n_node_samples, tree.n_node_samples
    shown = slice(1 if tree._spreads else None)
    is_weighted = not np.allclose(weights[shown] * n_samples[0], n_samples[shown] * weights[0])
    counts = tree._values[0] * n_samples[0]
    is_decision = criterion == "impurity" and tree.node_count > 1 and np.isin(tree._values, (0, 1)).all()
    has_fractions = bool(tree._n_classes) and not np.allclose(counts, counts.round())
    return {"is_weighted": is_weighted or has_fractions, "has_own_values": bool(is_decision)}


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(f"The model is damaged: {problem}.")


def _schema(header: dict[str, Any]) -> Schema:
    n_features, names, special = header["n_features"], header["names"], {}
    _require(
        type(n_features) is int and 0 < n_features <= _core.MAX_SIZE, "its number of features is invalid"
    )
    if names is not None:
        _require(
            len(set(names)) == len(names) == n_features and all(type(name) is str for name in names),
            "its names are invalid",
        )
    for one in header["features"]:
        index, kind, levels = one["index"], one["kind"], one["levels"]
        types = (int, float) if kind in TIME_KINDS else (int, float, bool, str)
        valid = type(index) is int and 0 <= index < n_features and kind in get_args(Kind)
        if levels is None:
            valid = valid and kind != "text" and not one["ordered"]
        else:
            valid = (
                valid and all(type(level) in types for level in levels) and len(set(levels)) == len(levels)
            )
        _require(valid, f"feature {index!r} is invalid")
        if (time_zone := one.get("time_zone")) is not None:
            _require(type(time_zone) is str and kind == "zoned datetime", f"feature {index!r} has no times")
        special[index] = Feature(
            kind, None if levels is None else tuple(levels), bool(one["ordered"]), time_zone
        )
    incomplete = frozenset(map(int, header["incomplete"]))
    return Schema(n_features, names and tuple(names), special, incomplete, bool(header["unseen_is_missing"]))


def _boosting(fields: dict[str, Any], n_trees: int, n_classes: list[int]) -> Boosting:
    link, n_scores, baseline, rates = (fields[name] for name in ("link", "n_scores", "baseline", "rates"))
    shapes = {
        "identity": (1, []),
        "log": (1, []),
        "logistic": (1, []),
        "logit": (1, [2]),
        "half logit": (1, [2]),
        "softmax": (n_scores, [n_scores]),
    }
    valid = type(n_scores) is int and n_scores > 0 and shapes.get(link) == (n_scores, n_classes)
    valid = (
        valid
        and n_trees % n_scores == 0
        and len(rates) == n_trees
        and (baseline is None or len(baseline) == n_scores)
    )
    _require(
        valid and np.isfinite([*rates, *(baseline or ())]).all(), "its boosting does not match its trees"
    )
    return Boosting(link, n_scores, baseline and tuple(map(float, baseline)), tuple(map(float, rates)))


def _check_tests(trees: list[Tree], schema: Schema) -> None:
    """Each split must be of the kind that its feature has, and list only its levels."""
    if not schema.special:
        _require(all(tree.threshold.min() > -np.inf for tree in trees), "a split does not match its feature")
        return
    sizes = dict(
        sorted((index, len(one.levels or ())) for index, one in schema.special.items() if one.is_categorical)
    )
    indices, counts = np.array([*sizes, schema.n_features]), np.array([*sizes.values(), 0])
    for tree in trees:
        inner = tree._nodes[["feature", "threshold", "first_level", "n_levels"]][
            tree._nodes["n_children"] > 0
        ]
        places = np.searchsorted(indices, inner["feature"])
        categorical, listing = indices[places] == inner["feature"], inner["n_levels"] > 0
        last_codes = tree._levels["code"][(inner["first_level"] + inner["n_levels"])[listing] - 1]
        fits = (np.isnan(inner["threshold"]) == categorical).all() and (
            last_codes < counts[places][listing]
        ).all()
        ordered = np.isin(inner["feature"], [index for index, one in schema.special.items() if one.ordered])
        fits = fits and (inner["threshold"][ordered] >= 0).all()
        _require(fits and not (inner["threshold"] == -np.inf).any(), "a split does not match its feature")
