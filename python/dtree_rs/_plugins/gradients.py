"""Hands a loss to the engine, and checks what it returns."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import numpy as np

from .._input import checks
from .._input.types import Floats
from .base import Task, name_of, overrides
from .calls import checked, with_side_data
from .loss import FunctionLoss, Link, Loss
from .registry import resolve


def as_loss(value: Any, task: Task) -> Loss:
    loss = resolve("losses", "loss", value)
    if isinstance(loss, type) or not (isinstance(loss, Loss) or callable(loss)):
        checks.refuse("loss", value, "a name, an instance of Loss or a function")
    if not isinstance(loss, Loss):
        return FunctionLoss(loss, "logit" if task == "classification" else "identity")
    if native_name(loss) is not None:
        return loss
    if loss.link not in get_args(Link):
        raise ValueError(f"Loss {loss!r} has link={loss.link!r}; it must be 'identity', 'log' or 'logit'.")
    if not overrides(loss, Loss, "gradients"):
        raise ValueError(f"Loss {loss!r} must define gradients.")
    return loss


def native_name(loss: Loss) -> str | None:
    """The engine's name for a built-in loss that overrides nothing."""
    base = next((base for base in type(loss).__mro__ if vars(base).get("_engine_name")), None)
    if base is None or not issubclass(base, Loss) or loss.link != base.link:
        return None
    is_extended = any(overrides(loss, base, method) for method in ("gradients", "baseline", "loss"))
    return None if is_extended else base._engine_name


def _passing_side_data(method: Callable[..., Any], side_data: Any) -> Callable[[Floats, Floats], Any]:
    """The method, with `side_data` bound if it names that or needs a third argument."""
    parameters = inspect.signature(method).parameters
    if "side_data" in parameters:
        return lambda y, second: method(y, second, side_data=side_data)
    third = next(iter(list(parameters.values())[2:]), None)
    if third is not None and third.default is third.empty and third.kind < third.VAR_POSITIONAL:
        if "weight" in third.name:
            raise ValueError(
                f"{name_of(method)} asks for {third.name!r}, but its third argument is side_data. "
                "The engine applies the weights."
            )
        return lambda y, second: method(y, second, side_data)
    return method


class Derivatives(NamedTuple):
    gradient: Floats
    hessian: Floats
    only_hessian: float | None
    """The Hessian of every row, if that is one positive number."""


class Adapter:
    """A loss with the targets and side data of some rows."""

    def __init__(self, loss: Loss, y: Floats, side_data: Any) -> None:
        self._loss, self._y, self._side_data = loss, y, side_data
        self._owner = f"Loss {loss!r}"
        self._methods = {
            name: _passing_side_data(getattr(loss, name), side_data)
            for name in ("gradients", "baseline", "loss")
        }
        self.link = loss.link
        self.has_loss = overrides(loss, Loss, "loss")

    def _call(self, name: str, argument: Floats) -> Any:
        def call() -> Any:
            return self._methods[name](self._y.copy(), argument)

        return with_side_data(self._owner, getattr(self._loss, name), self._side_data, call)

    def baseline(self, weights: Floats) -> float:
        return float(checked(self._owner, "baseline", self._call("baseline", weights), (), finite=True))

    def losses(self, raw: Floats) -> Floats:
        return checked(self._owner, "loss", self._call("loss", raw), raw.shape, finite=True)

    def gradients(self, raw: Floats) -> Derivatives:
        result = self._call("gradients", raw)
        is_pair = isinstance(result, tuple | list) or np.ndim(result) == 2
        if not is_pair or len(result) != 2:
            raise ValueError(f"{self._owner}: gradients must return a pair (gradient, hessian).")
        gradient = checked(self._owner, "gradients", result[0], raw.shape, finite=True)
        hessian = np.full(raw.shape, result[1]) if np.ndim(result[1]) == 0 else result[1]
        hessian = checked(self._owner, "gradients, for the hessian,", hessian, raw.shape, finite=True)
        most = float(hessian.max())
        if most <= 0 and gradient.any():
            raise ValueError(
                f"{self._owner}: gradients returned no positive hessian. For a loss without a curvature, "
                "return 1. For a score that is better when higher, negate both derivatives."
            )
        is_constant = hessian[0] == most > 0 and hessian.min() == most
        return Derivatives(gradient, hessian, most if is_constant else None)
