"""The two decorators that make kernels. Importing this module imports Numba."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from netpoly.native.cache import cache_directory

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Let compiled code call a function. From Python it still runs as plain Python."""
    # No fastmath: -inf is a legal log probability.
    register_jitable(error_model="numpy")(function)
    return function


def kernels_of(module: ModuleType) -> None:
    """Make a kernel of every function of a module that itself must not import Numba."""
    for function in vars(module).values():
        if inspect.isfunction(function) and function.__module__ == module.__name__:
            kernel(function)


def entry_point(sources: tuple[str, ...]) -> Callable[[Function], Function]:
    """Compile a function for Python to call, without the interpreter lock, cached on disk.

    `sources` are patterns, relative to the package, for every file whose kernels it uses.
    """

    def decorate(function: Function) -> Function:
        options = {"nogil": True, "error_model": "numpy"}
        # Numba reads this setting only while it decorates.
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_directory(sources))
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # no folder at all is writable: compile in every process
            return cast(Function, numba.njit(**options)(function))
        finally:
            numba.config.CACHE_DIR = previous

    return decorate
