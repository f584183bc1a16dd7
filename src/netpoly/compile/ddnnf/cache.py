"""Kernels that remember the circuit of each component, by an exact key.

The key lists the component's variables and clauses, as runs of items. Entries form a stack, so
that all which came after some moment can be forgotten.
"""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.ddnnf.components import Components, Items
from netpoly.compile.ddnnf.propagation import NONE

KEY_BYTES_PER_MEMBER = 10
"""The most that a member can add to a key: two numbers of five bytes."""


class Cache(NamedTuple):
    """A hash table with chains. Entry `e` has the key `keys[starts[e]:starts[e + 1]]`.

    Attributes:
        size: One number: how many entries there are.
        nodes: By entry, its circuit; NONE while that is being compiled.
    """

    room: int
    key_room: int
    mask: int
    size: Buffer
    buckets: Buffer
    chains: Buffer
    hashes: Buffer
    nodes: Buffer
    starts: Buffer
    keys: Buffer


def look_up(cache: Cache, items: Items, parts: Components, component: int) -> int:
    """Return the node of a component. If there is none, add an entry for it and return NONE."""
    new = cache.size[0]
    start = cache.starts[new]
    end = _write_key(cache.keys, start, items, parts, component)
    code = 0
    for index in range(start, end):
        code = ((code ^ cache.keys[index]) * 0x5BD1E995) & 0x7FFFFFFF
        code ^= code >> 15
    entry = cache.buckets[code & cache.mask]
    while entry != NONE:
        node: int = cache.nodes[entry]
        if cache.hashes[entry] == code and node != NONE and _has_key(cache, entry, start, end):
            return node
        entry = cache.chains[entry]
    cache.hashes[new], cache.nodes[new], cache.starts[new + 1] = code, NONE, end
    cache.size[0] += 1
    _link(cache, new)
    return NONE


def forget(cache: Cache, size: int) -> None:
    """Drop the latest entries, down to a number of them."""
    for entry in range(cache.size[0] - 1, size - 1, -1):
        cache.buckets[cache.hashes[entry] & cache.mask] = cache.chains[entry]
    cache.size[0] = size


def rehash(cache: Cache) -> None:
    """Link all entries afresh."""
    for bucket in range(cache.mask + 1):
        cache.buckets[bucket] = NONE
    for entry in range(cache.size[0]):
        _link(cache, entry)


def _link(cache: Cache, entry: int) -> None:
    bucket = cache.hashes[entry] & cache.mask
    cache.chains[entry] = cache.buckets[bucket]
    cache.buckets[bucket] = entry


def _write_key(keys: Buffer, at: int, items: Items, parts: Components, component: int) -> int:
    """Write the lengths of the runs and gaps in a component's items. Return where that ends."""
    run_start = run_end = 0
    for index in range(parts.starts[component], parts.starts[component + 1]):
        item = parts.members[index]
        if item != run_end:
            at = _write_number(keys, at, run_end - run_start)
            at = _write_number(keys, at, item - run_end)
            run_start = item
        run_end = items.ends[item]
    return _write_number(keys, at, run_end - run_start)


def _write_number(keys: Buffer, at: int, number: int) -> int:
    while number >= 128:
        keys[at] = 128 | (number & 127)
        number >>= 7
        at += 1
    keys[at] = number
    return at + 1


def _has_key(cache: Cache, entry: int, start: int, end: int) -> bool:
    shift = cache.starts[entry] - start
    if cache.starts[entry + 1] != end + shift:
        return False
    while start < end and cache.keys[start] == cache.keys[start + shift]:
        start += 1
    return start == end
