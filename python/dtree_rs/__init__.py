"""Exact, fast decision trees with a Rust core and criteria as plugins."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import lazy_loader

# The names in __init__.pyi load on first use, so that an application that only predicts never imports
# scikit-learn.
_load, _, _NAMES = lazy_loader.attach_stub(__name__, __file__)

_OPTIONAL = {"plot_": "matplotlib", "to_onnx": "onnx", "spark": "pyspark"}
"""The names that start with each prefix need this package."""


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dtree-rs")
    if name == "__all__":
        return [public for public in __dir__() if not _is_submodule(public)]
    if name not in _NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = _load(name)
    return globals()[name]


def __dir__() -> list[str]:
    """`help` and `import *` load every name, so those whose extra is not installed are left out."""
    lacking = tuple(prefix for prefix, package in _OPTIONAL.items() if find_spec(package) is None)
    return [name for name in _NAMES if not name.startswith(lacking)]


def _is_submodule(name: str) -> bool:
    return find_spec(f"{__name__}.{name}") is not None
