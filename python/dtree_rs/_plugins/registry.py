"""Finds plugins, and looks up what they provide by name."""

import difflib
import os
import threading
import warnings
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

import pluggy

from . import hooks

_HOOKS = {
    "criteria": "dtree_criteria",
    "stopping_rules": "dtree_stopping_rules",
    "pruners": "dtree_pruners",
    "losses": "dtree_losses",
}
# Reentrant, because a plugin may fit a tree or register another plugin while it is imported.
_lock = threading.RLock()
_manager: pluggy.PluginManager | None = None
_installed: set[str] = set()
_builtins: list[object] = []

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def provide_builtins(plugin: object) -> None:
    """Names the plugin that comes before all others. Call it before any name is looked up."""
    _builtins.append(plugin)


def _get_manager() -> pluggy.PluginManager:
    global _manager

    with _lock:
        if _manager is None:
            _manager = pluggy.PluginManager(hooks.PROJECT)
            _manager.add_hookspecs(hooks)
            for builtin in _builtins:
                _manager.register(builtin, hooks.PROJECT)
            failures = []
            for entry in entry_points(group=hooks.PROJECT):
                name = entry.name if not _manager.has_plugin(entry.name) else f"{entry.name} ({entry.value})"
                try:
                    _add(_manager, entry.load(), name)
                    _installed.add(name)
                except Exception as error:
                    failures.append(f"The dtree_rs plugin {name!r} ({entry.value}) was skipped: {error!r}")
            for failure in failures:
                warnings.warn(failure, stacklevel=2)
        return _manager


def _add(manager: pluggy.PluginManager, plugin: object, name: str) -> None:
    if manager.is_registered(plugin):
        return
    options = {member: manager.parse_hookimpl_opts(plugin, member) for member in dir(plugin)}
    called = [found["specname"] or member for member, found in options.items() if found is not None]
    known = ", ".join(_HOOKS.values())
    if unknown := [hook for hook in called if hook not in _HOOKS.values()]:
        raise ValueError(
            f"Plugin {name!r} implements the unknown hook {unknown[0]!r}. The hooks are {known}."
        )
    if not called:
        raise ValueError(f"Plugin {name!r} implements no hook. Mark one of {known} with @dtree_rs.hookimpl.")
    try:
        manager.register(plugin, name)
    except pluggy.PluginValidationError as error:
        manager.unregister(name=name)
        raise ValueError(str(error)) from error


def register(plugin: object) -> None:
    """Adds a plugin's names, for this process only.

    Parameters
    ----------
    plugin : module or object
        Its hooks are marked with `hookimpl`: any of `dtree_criteria`, `dtree_stopping_rules`,
        `dtree_pruners` and `dtree_losses`, each of which returns a mapping from name to object.

    Raises
    ------
    ValueError
        If it has no hook or a misspelt one, or claims a name that is taken.
    """
    with _lock:
        manager = _get_manager()
        if manager.is_registered(plugin):
            return
        name = getattr(plugin, "__name__", type(plugin).__name__)
        name = f"{name} at {id(plugin):#x}" if manager.has_plugin(name) else name
        _add(manager, plugin, name)
        try:
            for kind in _HOOKS:
                for claimed, offers in _offers(kind).items():
                    if name in offers:
                        _only(kind, claimed, offers)
        except BaseException:
            manager.unregister(plugin)
            raise


def unregister(plugin: object) -> None:
    """Removes a plugin that `register` added.

    Parameters
    ----------
    plugin : module or object
        What was given to `register`.

    Raises
    ------
    ValueError
        If it is not registered.
    """
    with _lock:
        manager = _get_manager()
        if not manager.is_registered(plugin):
            raise ValueError(f"{plugin!r} is not a registered plugin.")
        manager.unregister(plugin)


def available() -> dict[str, dict[str, str]]:
    """The names that `criterion`, `stopping`, `pruning` and `loss` accept.

    Returns
    -------
    dict
        For "criteria", "stopping_rules", "pruners" and "losses", a dict from each name to its plugin.
    """
    return {kind: {name: ", ".join(offers) for name, offers in _offers(kind).items()} for kind in _HOOKS}


def _offers(kind: str) -> dict[str, dict[str, Any]]:
    """For each name, the object that each provider has for it."""
    offers: dict[str, dict[str, Any]] = {}
    with _lock:
        implementations = getattr(_get_manager().hook, _HOOKS[kind]).get_hookimpls()
    for hook in implementations:
        provider = hook.plugin_name
        try:
            provided = hook.function() or {}
            if not isinstance(provided, Mapping):
                raise TypeError(
                    f"{_HOOKS[kind]} of plugin {provider!r} must return a mapping from name to object."
                )
        except Exception as error:
            if provider not in _installed:
                raise
            warnings.warn(f"The dtree_rs plugin {provider!r} was skipped: {error!r}", stacklevel=2)
            continue
        for name, item in provided.items():
            offers.setdefault(name, {})[provider] = item
    return offers


def _only(kind: str, name: str, offers: dict[str, Any]) -> Any:
    if len(offers) > 1:
        raise ValueError(
            f"Among the {kind}, {name!r} is claimed by more than one plugin: {', '.join(map(repr, offers))}."
        )
    return next(iter(offers.values()))


def resolve(kind: str, parameter: str, value: Any) -> Any:
    """The object that a name stands for. Anything but a name is returned as it is."""
    if not isinstance(value, str):
        return value
    offers = _offers(kind)
    if value not in offers:
        close = "".join(f" Did you mean {name!r}?" for name in difflib.get_close_matches(value, offers, 1))
        raise ValueError(
            f"Unknown {parameter} {value!r}.{close} The known names are "
            f"{', '.join(sorted(offers))}. A name added "
            "with dtree_rs.register exists only in that process; for parallel "
            "workers, pass the object itself."
        )
    return _only(kind, value, offers[value])
