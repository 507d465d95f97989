"""Compilation of kernels with numba, cached on disk."""

import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from sparsechain.runtime.kernel_cache import keep_on_disk
from sparsechain.runtime.notices import announce

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, with IEEE arithmetic and without the interpreter lock.

    It cannot make or return an array. So it counts no references, and compiles much sooner.
    """
    return _compile(function, fastmath=False, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """A `kernel` that may make and return arrays."""
    return _compile(function, fastmath=False, _nrt=True)


def loose_kernel(function: Function) -> Function:
    """The same, but sums may be reordered. No proved bound may rest on its rounding."""
    return _compile(function, fastmath={"reassoc", "contract"}, _nrt=True)


def included(function: Function) -> Function:
    """Like a `kernel`, but compiled only into those that call it. Python calls it as it is."""
    return cast(Function, register_jitable(**_OPTIONS, _nrt=False)(function))


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    keep_on_disk(compiled)
    return cast(Function, compiled)


class _WhileCompiling(event.Listener):  # type: ignore[misc]
    """Says what is compiled, and pauses the garbage collector, which would add a tenth."""

    def __init__(self) -> None:
        self._depth, self._was_collecting = 0, False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if self._depth:
            self._depth += 1
        elif module.startswith("sparsechain."):
            announce(module)
            self._depth, self._was_collecting = 1, gc.isenabled()
            gc.disable()

    def on_end(self, compilation: Any) -> None:
        if self._depth == 1 and self._was_collecting:
            gc.enable()
        self._depth = max(0, self._depth - 1)


# numba compiles under one lock, so these events never come from two threads at once.
event.register("numba:compile", _WhileCompiling())
