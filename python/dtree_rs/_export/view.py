"""One tree with its names: what the exports of single trees start from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from .._input import checks
from .._input.types import Array
from .._model.conditions import Condition, describe_number_split
from .._model.display import show_label, show_rounded
from .._model.model import as_model


class View:
    def __init__(
        self, source: Any, feature_names: Sequence[str] | None = None, class_names: Any = None
    ) -> None:
        self.model = as_model(source)
        if self.model.is_ensemble:
            raise ValueError("This shows a single tree; pass one of the ensemble's estimators_.")
        self.tree, self.schema, classes = self.model.trees[0], self.model.schema, self.model.classes
        if feature_names is not None:
            if len(feature_names) != self.schema.n_features:
                raise ValueError(
                    f"feature_names must contain {self.schema.n_features} elements, got {len(feature_names)}."
                )
            self.schema = replace(self.schema, names=tuple(map(str, feature_names)))
        self.class_names = [list(map(show_label, one)) for one in classes or ()]
        if class_names is not None and not isinstance(class_names, bool) and len(self.class_names) == 1:
            if len(class_names) != len(self.class_names[0]):
                raise ValueError(
                    f"class_names must contain {len(self.class_names[0])} elements, got {len(class_names)}."
                )
            self.class_names = [list(map(str, class_names))]
        self.is_classifier = classes is not None
        self.has_shares = self.is_classifier and not self.model.has_own_values

    def branches(self, node: int) -> list[tuple[int, Condition]]:
        """Each child with its condition."""
        children = self.tree.children(node)
        return (
            list(zip(children, self.tree._test(node).conditions(self.schema), strict=True))
            if children
            else []
        )

    def walk(self, max_depth: int | None = None) -> Iterator[tuple[int, int, int, Condition | None]]:
        """Each node, depth first, with its depth, its parent and the condition that leads to it."""
        deepest = checks.optional_whole("max_depth", max_depth, 0)
        stack: list[tuple[int, int, int, Condition | None]] = [(0, 0, -1, None)]
        while stack:
            node, depth, _, _ = step = stack.pop()
            yield step
            if deepest is None or depth < deepest:
                stack.extend(
                    (child, depth + 1, node, condition) for child, condition in reversed(self.branches(node))
                )

    def describe(
        self, condition: Condition, decimals: int | None = None, max_length: int | None = None
    ) -> str:
        """A condition for reading. Missing values are mentioned if the feature had any in training."""
        had_missing = condition.feature in self.schema.incomplete
        return condition.describe(decimals=decimals, mention_missing=had_missing, max_length=max_length)

    def describe_branches(self, splits: Array, decimals: int | None = None) -> Iterator[Sequence[str]]:
        """For each of these nodes, what `describe` gives for its branches."""
        schema, records = self.schema, self.tree._nodes[splits]
        names = {feature: schema.name(feature) for feature in np.unique(records["feature"]).tolist()}
        columns = [records[field].tolist() for field in ("feature", "threshold", "below", "above", "missing")]
        for node, feature, threshold, below, above, missing in zip(splits.tolist(), *columns, strict=True):
            if feature in schema.special or not math.isfinite(threshold):
                yield [self.describe(condition, decimals) for _, condition in self.branches(node)]
            else:
                mentioned = missing if feature in schema.incomplete else None
                yield describe_number_split(names[feature], threshold, below, above, mentioned, decimals)

    def prediction(self, node: int) -> Any:
        """What `predict` gives for a row that ends at this node, as a Python value."""
        return self._predictions[node]

    @cached_property
    def _predictions(self) -> list[Any]:
        answers = self.model._answers(self.tree._values)
        return list(answers) if answers.dtype.kind in "mM" else answers.tolist()

    @cached_property
    def class_indices(self) -> list[int]:
        """The class that each node predicts for the first output."""
        return self.class_indices_by_output[:, 0].tolist()

    @cached_property
    def class_indices_by_output(self) -> Array:
        """The predicted classes, as nodes by outputs."""
        return np.column_stack(self.model._class_indices(self.tree._values))

    def answer(self, node: int, decimals: int) -> str:
        """The node's class or value; a list of these if there are several outputs."""
        return self.answers(np.array([node]), decimals)[0]

    def answers(self, nodes: Array, decimals: int) -> list[str]:
        """The `answer` of each of these nodes."""
        values = self.tree.value[nodes]
        if self.is_classifier:
            best = [column.tolist() for column in self.model._class_indices(self.tree._values[nodes])]
            outputs = [
                [names[one] for one in column] for names, column in zip(self.class_names, best, strict=True)
            ]
        else:
            outputs = [
                [show_rounded(one, decimals) for one in column] for column in values[:, :, 0].T.tolist()
            ]
        if len(outputs) == 1:
            return outputs[0]
        return [f"[{', '.join(texts)}]" for texts in zip(*outputs, strict=True)]


def one_line(text: str) -> str:
    """Text with its line breaks and other control characters written as escapes."""
    return (
        text if text.isprintable() else "".join(one if one.isprintable() else repr(one)[1:-1] for one in text)
    )
