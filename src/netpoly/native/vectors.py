"""Explicit SIMD for kernels. LLVM splits a vector that is wider than the processor's registers.

Functions that use these only run compiled. They are defined in `intrinsics`, and only named here,
so that a kernel can be imported without Numba.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Intrinsic:
    """An operation of `intrinsics`. One that makes vectors needs their width."""

    def __init__(self, name: str, width: int | None = None) -> None:
        self._name, self._width = name, width

    def __repr__(self) -> str:
        return f"Intrinsic({self._name!r}, {self._width})"

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self._name} only runs compiled")

    @cached_property
    def _numba_type_(self) -> Any:
        """What Numba asks of an object that it meets in a function."""
        from netpoly.native import intrinsics

        defined = getattr(intrinsics, self._name)
        return intrinsics.type_of(defined if self._width is None else defined(self._width))


def inlined(function: Function) -> Function:
    """Have a function written out in its callers. Otherwise its vectors pass through memory."""
    function.is_inlined = True  # type: ignore[attr-defined]
    return function


def splatter(width: int) -> Intrinsic:
    """Make `splat(number)`, which gives a vector of this width."""
    return Intrinsic("splatter", width)


def partial_loader(width: int) -> Intrinsic:
    """Make `load_first(pointer, index, count)`, which reads `count` lanes and leaves the rest 0."""
    return Intrinsic("partial_loader", width)


spread = Intrinsic("spread")
"""`spread(number, like)` is a vector as wide as the vector `like`, which `width_of` measures."""

width_of = Intrinsic("width_of")

with_exponents = Intrinsic("with_exponents")
"""`with_exponents(vector)` is the same as a `scaled` vector, which knows no underflow. Those can be
spread, matched, loaded, stored, added, multiplied and divided. In memory each takes twice the room:
its mantissas, and then their powers of two."""

plain = Intrinsic("plain")
widened = Intrinsic("widened")
"""`plain(vector)` is a vector of doubles, and `widened(doubles, like)` one of `like`'s kind."""

load = Intrinsic("load")
"""`load(pointer, index, like)` reads a whole vector."""

matches = Intrinsic("matches")
"""`matches(cells, count, state, like)` is 1 where a 16-bit cell is `state` or negative, and else 0.
Cells from `count` on are not read, and match."""

folded = Intrinsic("folded")
"""`folded(vector)` adds its halves until at most four lanes are left."""

advance = Intrinsic("advance")
"""`advance(pointer, count)` is the pointer `count` elements further on."""

store = Intrinsic("store")
"""`store(pointer, index, vector)` writes a whole vector."""

store_first = Intrinsic("store_first")
"""`store_first(pointer, index, count, vector)` writes the first `count` lanes."""

add = Intrinsic("add")
multiply = Intrinsic("multiply")
divide = Intrinsic("divide")
larger = Intrinsic("larger")
smaller_positive = Intrinsic("smaller_positive")
"""Lane by lane, the first argument, or the second where that is positive and smaller."""

lane_sum = Intrinsic("lane_sum")
lane_max = Intrinsic("lane_max")
lane_min_positive = Intrinsic("lane_min_positive")
