"""Kernels for a binary min-heap of numbered items, whose keys can change."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly.arrays import Buffer


class Heap(NamedTuple):
    """`items` in heap order; `places` and `keys` by item. The caller keeps the count."""

    items: Buffer
    places: Buffer
    keys: Buffer


def new_heap(capacity: int) -> Heap:
    """Allocate a heap for the items below `capacity`."""
    return Heap(np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity))


def settle(heap: Heap, count: int, item: int, place: int) -> None:
    """Put an item in the hole at `place`, and move it up or down to where its key belongs."""
    items, places, keys = heap.items, heap.places, heap.keys
    key = keys[item]
    while place > 0 and key < keys[items[(place - 1) >> 1]]:
        items[place] = items[(place - 1) >> 1]
        places[items[place]] = place
        place = (place - 1) >> 1
    child = 2 * place + 1
    while child < count:
        if child + 1 < count and keys[items[child + 1]] < keys[items[child]]:
            child += 1
        if keys[items[child]] >= key:
            break
        items[place] = items[child]
        places[items[place]] = place
        place, child = child, 2 * child + 1
    items[place] = item
    places[item] = place


def pop(heap: Heap, count: int) -> int:
    """Remove and return the least of `count` items."""
    least: int = heap.items[0]
    if count > 1:
        settle(heap, count - 1, heap.items[count - 1], 0)
    return least
