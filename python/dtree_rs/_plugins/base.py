"""What all plugin objects share."""

from typing import Any, Literal

Task = Literal["classification", "regression"]


class Plugin:
    """Shows its public attributes in its `repr`, so that search results can be read."""

    def __repr__(self) -> str:
        shown = ", ".join(
            f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_")
        )
        return f"{type(self).__name__}({shown})"


def overrides(plugin: Any, base: type, method: str) -> bool:
    """Whether the plugin's method is another than that of `base`."""
    return getattr(getattr(plugin, method), "__func__", None) is not getattr(base, method)


def name_of(function: Any) -> str:
    return getattr(function, "__name__", repr(function))
