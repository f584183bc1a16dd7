"""Names for the kinds of array that cross module boundaries, and their shared layout helpers."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.int64]
BoolArray: TypeAlias = NDArray[np.bool_]
StateArray: TypeAlias = NDArray[np.int16]

Buffer: TypeAlias = Any
"""Flat memory inside a kernel: an array, a memoryview or a raw pointer. Only index it."""


def int_array(values: ArrayLike = ()) -> IntArray:
    """Return the values as an array of 64-bit integers, even when there are none."""
    return np.asarray(values, dtype=np.int64)


def offsets_of(lengths: ArrayLike) -> IntArray:
    """Return where each of some consecutive segments starts, and then where the last one ends."""
    counts = int_array(lengths)
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def distinct(numbers: IntArray) -> IntArray:
    """Return the distinct ones among some small numbers, in order.

    Unlike `np.unique` it takes linear time, and does not import `numpy.ma`.
    """
    return np.flatnonzero(np.bincount(numbers))


def others(count: int, numbers: ArrayLike) -> IntArray:
    """Return the numbers below a count that are not among some. `np.setdiff1d` is as `unique`."""
    return np.flatnonzero(np.bincount(int_array(numbers), minlength=count) == 0)
