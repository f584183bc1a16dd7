"""Kernels that give each of a row's tensors, and its adjoint, a place in the arena.

Leaves and small results come first, and then their adjoints, in the same order. A large result or
its adjoint takes a gap that others have left, since fresh memory costs more than the arithmetic.
Those go last, because a small contraction spoils what lies just beyond its result.
"""

from __future__ import annotations

from netpoly.arrays import Buffer
from netpoly.circuit.executors.sliced.records import HOLDS_TARGET, SMALL_TERMS, RowSet, Scratch
from netpoly.circuit.tape.layout import REUSED_ENTRIES

_GAPS_SEARCHED = 64  # where most tensors are kept for the way down, all would take quadratic time
_COUNT, _FLOOR, _CEILING, _FIRST = range(4)


def place_tensors(batch: RowSet, space: Scratch, leaves: int) -> float:
    """Fill in `starts` and `adjoint_starts`, and return the arena's size.

    After the last of `starts` comes where the adjoints begin, from which theirs are counted.
    """
    layout, count = space.search.layout, space.search.layout.tensor_count[0]
    reuses, fixed, large = batch.goes_down or not batch.picks, 0.0, 0
    for tensor in range(count):
        space.starts[tensor] = space.adjoint_starts[tensor] = int(fixed)
        if reuses and _is_large(space, tensor, leaves):
            large += 1
        else:
            fixed += layout.sizes[tensor]
    space.starts[count] = int(fixed)
    floor = fixed * (1 + batch.goes_down) + SMALL_TERMS
    if not large:
        return floor
    space.alive[_COUNT] = 0
    space.alive[_FLOOR] = space.alive[_CEILING] = floor
    _place_values(space, leaves, batch.goes_down)
    if batch.goes_down:
        _place_adjoints(space, leaves)
    return float(space.alive[_CEILING])


def _is_large(space: Scratch, tensor: int, leaves: int) -> bool:
    return bool(tensor > leaves and space.search.layout.sizes[tensor] >= REUSED_ENTRIES)


def _is_kept(space: Scratch, operand: int, sibling: int) -> bool:
    """Return whether an operand's values are read again on the way down, or after it."""
    return bool(space.is_needed[sibling] or space.is_needed[operand] & HOLDS_TARGET)


def _place_values(space: Scratch, leaves: int, goes_down: int) -> None:
    layout, count = space.search.layout, space.search.layout.tensor_count[0]
    searched = _GAPS_SEARCHED if goes_down else count
    for result in range(leaves + 1, count):
        if _is_large(space, result, leaves):
            space.starts[result] = _take(space.alive, layout.sizes[result], searched)
        operand, sibling = layout.left[result], layout.right[result]
        for _ in range(2):
            is_kept = goes_down and _is_kept(space, operand, sibling)
            if _is_large(space, operand, leaves) and not is_kept:
                _free(space.alive, space.starts[operand])
            operand, sibling = sibling, operand


def _place_adjoints(space: Scratch, leaves: int) -> None:
    layout, count = space.search.layout, space.search.layout.tensor_count[0]
    origin, is_needed = space.starts[count], space.is_needed
    for result in range(count - 1, leaves, -1):
        operand, sibling = layout.left[result], layout.right[result]
        for _ in range(2):
            if is_needed[operand] and _is_large(space, operand, leaves):
                start = _take(space.alive, layout.sizes[operand], _GAPS_SEARCHED)
                space.adjoint_starts[operand] = start - origin
            is_spent = is_needed[operand] and not is_needed[sibling] & HOLDS_TARGET
            if is_spent and _is_large(space, sibling, leaves):
                _free(space.alive, space.starts[sibling])
            operand, sibling = sibling, operand
        is_spent = is_needed[result] and not is_needed[result] & HOLDS_TARGET
        if is_spent and _is_large(space, result, leaves):
            _free(space.alive, space.adjoint_starts[result] + origin)


def _take(alive: Buffer, size: float, searched: int) -> int:
    """Return the first of the last few gaps that has room. `alive` lists starts and ends."""
    end = _FIRST + 2 * int(alive[_COUNT])
    at = max(_FIRST, end - 2 * searched)
    start = alive[_FLOOR] if at == _FIRST else alive[at - 1]
    while at < end and alive[at] - start < size:
        start = alive[at + 1]
        at += 2
    for later in range(end + 1, at + 1, -1):
        alive[later] = alive[later - 2]
    alive[at], alive[at + 1] = start, start + size
    alive[_COUNT] += 1
    alive[_CEILING] = max(alive[_CEILING], start + size)
    return int(start)


def _free(alive: Buffer, start: int) -> None:
    alive[_COUNT] -= 1
    at = last = _FIRST + 2 * int(alive[_COUNT])
    while at > _FIRST and alive[at] > start:
        at -= 2
    for earlier in range(at, last):
        alive[earlier] = alive[earlier + 2]
