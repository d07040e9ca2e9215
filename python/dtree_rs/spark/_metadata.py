"""The attributes that MLlib keeps in a column's metadata."""

from typing import Any

from pyspark.sql import DataFrame


def _attributes(dataset: DataFrame, name: str) -> dict[str, Any]:
    return dataset.schema[name].metadata.get("ml_attr", {})


def nominal_features(dataset: DataFrame, vector: str, names: list[str] | None) -> set[int]:
    """The features that Spark's indexers have marked as categories."""
    if names:
        return {
            index for index, name in enumerate(names) if _attributes(dataset, name).get("type") == "nominal"
        }
    return {one["idx"] for one in _attributes(dataset, vector).get("attrs", {}).get("nominal", ())}


def declared_classes(dataset: DataFrame, label: str) -> int | None:
    """The number of classes that an indexer gave the label, whichever of them these rows hold."""
    attributes = _attributes(dataset, label)
    if attributes.get("type") == "binary":
        return 2
    return attributes.get("num_vals", len(attributes.get("vals", ()))) or None


def nominal(n_values: int) -> dict[str, Any]:
    return {"ml_attr": {"type": "nominal", "num_vals": n_values}}


def numeric() -> dict[str, Any]:
    return {"ml_attr": {}}


def vector(size: int) -> dict[str, Any]:
    return {"ml_attr": {"num_attrs": size}}
