"""A small builder for ONNX graphs."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Graph:
    """`graph("Add", a, b)` adds a node and gives its output's name.

    Arguments that are not names become constants.
    """

    def __init__(self, taken: Iterable[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._taken, self._numbers = set(taken), count()

    def _fresh(self) -> str:
        return next(name for number in self._numbers if (name := f"t{number}") not in self._taken)

    def __call__(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        names = []
        for item in inputs:
            if not isinstance(item, str):
                self.constants.append(numpy_helper.from_array(np.asarray(item), self._fresh()))
            names.append(item if isinstance(item, str) else self.constants[-1].name)
        output, domain = (
            output or self._fresh(),
            "ai.onnx.ml" if operator in ("TreeEnsemble", "LabelEncoder") else "",
        )
        tensors = {
            name: numpy_helper.from_array(value)
            for name, value in attributes.items()
            if isinstance(value, np.ndarray)
        }
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes | tensors))
        return output

    def cast(self, name: str, dtype: Any) -> str:
        return self("Cast", name, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def look_up(self, name: str, keys: Any, values: Any, default: int) -> str:
        """Maps keys to integers."""
        values, default_tensor = np.array(values, np.int64), np.array([default], np.int64)
        return self(
            "LabelEncoder", name, keys_tensor=keys, values_tensor=values, default_tensor=default_tensor
        )


def declare(name: str, dtype: Any, *shape: int) -> onnx.ValueInfoProto:
    """An input or output with one entry of this shape for each row."""
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), ["rows", *shape]
    )
