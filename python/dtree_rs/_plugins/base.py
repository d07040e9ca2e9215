"""What all plugin objects share."""

import copy
import inspect
from collections.abc import Callable, Iterator
from typing import Any, Literal, Self

import numpy as np

Task = Literal["classification", "regression"]


class Plugin:
    """Has scikit-learn's parameter interface, so that a search can reach the arguments of its `__init__`."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        plugin = super().__new__(cls)
        if args or kwargs:
            if cls.__init__ is object.__init__:
                raise TypeError(f"{cls.__name__}() takes no arguments")
            # `__init__` need not store its arguments as given.
            given = dict(zip(cls._defaults(), args, strict=False)) | kwargs
            vars(plugin)["_arguments"] = {
                name: value for name, value in given.items() if not isinstance(value, Iterator)
            }
        return plugin

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """The named parameters of `__init__`."""
        parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
        return {
            one.name: one.default
            for one in parameters
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        }

    def _given(self) -> dict[str, Any]:
        return self._defaults() | vars(self).get("_arguments", {})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters of the plugin's constructor.

        Parameters
        ----------
        deep : bool, default=True
            Accepted for compatibility with scikit-learn.

        Returns
        -------
        dict
            For each, the attribute of that name or else the argument that was given.
        """
        return {name: getattr(self, name, value) for name, value in self._given().items()}

    def set_params(self, **params: Any) -> Self:
        """Runs the constructor again with some other arguments.

        Parameters
        ----------
        **params : dict
            The new values, by name.

        Returns
        -------
        self
            The changed plugin. If the constructor raises, it stays as it was.
        """
        if inspect.getfullargspec(type(self).__init__).varargs and type(self).__init__ is not object.__init__:
            raise ValueError(f"{self!r} takes *args, so its parameters cannot be set by name.")
        current, given = self.get_params(), self._given()
        if unknown := params.keys() - current.keys():
            raise ValueError(f"{self!r} has no parameter {min(unknown)!r}; it has {list(current)}.")
        if inspect.Parameter.empty not in [value for value in given.values() if isinstance(value, type)]:
            # An attribute that the constructor derived from its argument must not go through it again.
            as_built = type(self)(**given).get_params()
            current |= {name: given[name] for name in given if _are_equal(as_built[name], current[name])}
        state = vars(type(self)(**current | params))
        vars(self).update(state)
        for name in params.keys() - state.keys():
            vars(self).pop(name, None)
        return self

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        shown = ", ".join(
            f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_")
        )
        return f"{type(self).__name__}({shown})"


def _are_equal(first: Any, second: Any) -> bool:
    return first is second or np.array_equal(first, second)


def named_arguments(method: Callable[..., Any], n_positional: int, optional: tuple[str, ...]) -> list[str]:
    """Those of the optional arguments that a method names after its positional ones."""
    return [name for name in list(inspect.signature(method).parameters)[n_positional:] if name in optional]


def overrides(plugin: Any, base: type, method: str) -> bool:
    """Whether the plugin's method is another than that of `base`."""
    return getattr(getattr(plugin, method), "__func__", None) is not getattr(base, method)


def name_of(function: Any) -> str:
    return getattr(function, "__name__", repr(function))
