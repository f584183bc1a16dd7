"""Python values as arguments of a kernel.

A kernel takes integers, floats, contiguous arrays, and named tuples of these. Compiled, it sees
an array as a raw pointer and a named tuple as a pointer to one 64-bit word for each field.
"""

from __future__ import annotations

import ctypes
import struct
from typing import Any, TypeAlias

import numpy as np

Layout: TypeAlias = "str | tuple[tuple[str, Layout], ...]"
"""The type of an argument: "int", "float", the character of an array's dtype, or named fields."""


class Bound:
    """A named tuple laid out for kernels. Bind one that is passed often, to do that only once."""

    __slots__ = ("_words", "address", "layout", "members", "record")

    def __init__(self, record: Any) -> None:
        self.record = record
        self.members = [Bound(item) if isinstance(item, tuple) else item for item in record]
        layouts, values = zip(*map(describe, self.members), strict=True)
        self.layout: Layout = tuple(zip(record._fields, layouts, strict=True))
        codes = "".join(["d" if layout == "float" else "q" for layout in layouts])
        self._words = bytearray(struct.pack(codes, *values))
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._words))


def describe(value: Any) -> tuple[Layout, int | float]:
    """Return the layout of a value and the word that stands for it. Keep the value alive."""
    if isinstance(value, np.ndarray):
        return _character(value), _address(value)
    if isinstance(value, Bound):
        return value.layout, value.address
    if isinstance(value, float):
        return "float", value
    return "int", int(value)


def interpretable(value: Any) -> Any:
    """Return a value as plain Python indexes it fastest: with a flat memoryview for each array."""
    if isinstance(value, np.ndarray):
        return memoryview(value.reshape(-1, copy=False))
    if isinstance(value, Bound):
        return interpretable(value.record)
    if isinstance(value, tuple):
        return type(value)(*map(interpretable, value))
    return value


def _character(array: Any) -> str:
    character: str = array.dtype.char
    return "q" if character == _LONG else character


_LONG = np.dtype(np.int64).char  # NumPy has two names for a 64-bit integer


def _address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # four times as fast as below
    except (TypeError, ValueError):  # read-only or empty
        if not array.flags.c_contiguous:
            raise
        return int(array.ctypes.data)
