"""Impurities that run as machine code."""

import ctypes
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._input.types import Array, Floats
from .base import name_of
from .criterion import Criterion

_DOUBLES = ctypes.POINTER(ctypes.c_double)
_Signature = ctypes.CFUNCTYPE(ctypes.c_double, _DOUBLES, ctypes.c_size_t)


class Compiled(Criterion):
    def __init__(self, function: Any, concave: bool) -> None:
        self.function, self.concave = function, concave

    @cached_property
    def _code(self) -> Any:
        """The ctypes function, and whatever must stay alive for it."""
        if isinstance(self.function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            return self.function, None
        import numba

        inner = numba.njit(error_model="numpy", inline="always")(
            getattr(self.function, "py_func", self.function)
        )

        def outer(stats: Any, k: int) -> float:
            # An exception cannot cross a C call, so it comes back as NaN, which the engine reports.
            try:
                return inner(numba.carray(stats, k))
            except Exception:
                return np.nan

        types = numba.types
        function = numba.cfunc(
            types.float64(types.CPointer(types.float64), types.uintp), error_model="numpy"
        )(outer)
        return function.ctypes, function

    @property
    def address(self) -> int:
        return ctypes.cast(self._code[0], ctypes.c_void_p).value or 0

    def impurity(self, stats: Floats) -> Array:
        function, rows = _Signature(self.address), np.array(stats, np.float64, order="C")
        return np.array([function(row.ctypes.data_as(_DOUBLES), len(row)) for row in rows])

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.function, self.concave)

    def __repr__(self) -> str:
        return f"compiled({name_of(self.function)})"


def compiled(f: Any, *, concave: bool = False) -> Criterion:
    """An impurity that runs on every thread without the GIL.

    Parameters
    ----------
    f : callable or ctypes function pointer
        A function of one vector of statistics, which Numba compiles, or a pointer to `double f(const double
        *stats, size_t k)`.
    concave : bool, default=False
        A promise that the impurity is a concave function of the class shares alone, which lets the engine
        skip most cuts.

    Returns
    -------
    Criterion
        The object to pass as `criterion`.
    """
    if isinstance(f, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        types: list[Any] = list(f.argtypes or (_DOUBLES, ctypes.c_size_t))
        sizes = (ctypes.c_size_t, ctypes.c_ssize_t, ctypes.c_int, ctypes.c_uint)
        is_declared = len(types) == 2 and types[0] in (_DOUBLES, ctypes.c_void_p) and types[1] in sizes
        if f.restype is not ctypes.c_double or not is_declared or not f:
            raise TypeError("A ctypes impurity must be declared as double f(const double *stats, size_t k).")
    elif not callable(f):
        raise TypeError(f"compiled needs a function or a ctypes function pointer, not {f!r}.")
    return Compiled(f, concave)
