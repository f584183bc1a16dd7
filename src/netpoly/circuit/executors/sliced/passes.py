"""Kernels for the upward and downward pass over one row's tape.

Every tensor carries bounds on its entries that are not zero. A product's bounds follow from its
factors', so a tensor is scanned and rescaled only when they come near the ends of the range.
Nothing underflows unless one tensor spans more than that range, and then the row is marked lossy.
"""

from __future__ import annotations

import math

from netpoly.arrays import Buffer
from netpoly.circuit.executors.sliced.contract import contract
from netpoly.circuit.executors.sliced.gather import extremes, gather
from netpoly.circuit.executors.sliced.records import SMALL_TERMS, Packed, RowSet, Scratch
from netpoly.circuit.executors.sliced.small import clear_small, small_down, small_up, terms_of
from netpoly.circuit.tape.layout import IN_LEFT, IN_RESULT, IN_RIGHT
from netpoly.circuit.tape.nest import nest_loops
from netpoly.native.vectors import advance

_LOW, _HIGH = 1e-140, 1e140  # the product of two such numbers, summed, is still a normal number
_COMFORTABLE = 1e70
_SPAN = 1e-279
_SCALABLE = 1e300


def upward(
    model: Packed,
    batch: RowSet,
    row: int,
    space: Scratch,
    leaves: int,
    values: Buffer,
    in_logs: int,
) -> float:
    """Compute every tensor, and return log f."""
    layout = space.search.layout
    space.is_lossy[0] = 0
    values[space.starts[leaves]] = 0.0 if in_logs else 1.0
    space.bounds[2 * leaves] = space.bounds[2 * leaves + 1] = 1.0
    log_value, product = 0.0, 1.0
    for tensor in range(layout.tensor_count[0]):
        if tensor < leaves:
            gather(model, batch, row, space, tensor, values, in_logs)
        elif tensor > leaves:
            _up(space, tensor, values, in_logs)
        start = space.starts[tensor]
        if not in_logs and _is_out_of_range(space.bounds, tensor):
            space.log_scales[tensor] = _rebalance(
                space, tensor, advance(values, start), space.bounds
            )
            log_value += space.log_scales[tensor]
        if is_root(space, tensor):
            log_value += values[start] if in_logs else 0.0
            product *= 1.0 if in_logs else values[start]
            if not _LOW < product < _HIGH:
                log_value, product = log_value + math.log(product), 1.0
        if log_value == -math.inf:
            break
    return log_value + math.log(product)


def downward(
    space: Scratch, leaves: int, values: Buffer, adjoints: Buffer, maximize: int, in_logs: int
) -> None:
    """Compute, up to a factor each, the derivative of f in every tensor that is needed."""
    layout = space.search.layout
    for tensor in range(layout.tensor_count[0]):
        if layout.sizes[tensor] <= SMALL_TERMS:  # these may be added to
            clear_small(advance(adjoints, space.starts[tensor]))
    for tensor in range(layout.tensor_count[0] - 1, -1, -1):
        if is_root(space, tensor):
            adjoints[space.starts[tensor]] = 0.0 if in_logs else 1.0
            space.adjoint_bounds[2 * tensor] = space.adjoint_bounds[2 * tensor + 1] = 1.0
        if tensor > leaves and space.is_needed[tensor]:
            _down(space, tensor, values, adjoints, maximize, in_logs)


def _up(space: Scratch, result: int, values: Buffer, in_logs: int) -> None:
    layout, starts = space.search.layout, space.starts
    left, right, count = layout.left[result], layout.right[result], layout.union_sizes[result]
    _bound(space.bounds, result, left, space.bounds, right, count)
    if count > SMALL_TERMS or in_logs or layout.takes_max[result]:
        maximize = layout.takes_max[result]
        _step(space, result, left, right, result, values, starts, values, maximize, in_logs)
        return
    operands = advance(values, starts[left]), advance(values, starts[right])
    terms = terms_of(layout, result, space.loops)
    small_up(terms, int(count), operands[0], operands[1], advance(values, starts[result]))


def _down(
    space: Scratch, result: int, values: Buffer, adjoints: Buffer, maximize: int, in_logs: int
) -> None:
    layout, starts = space.search.layout, space.starts
    operand, sibling, count = layout.left[result], layout.right[result], layout.union_sizes[result]
    is_small, places = count <= SMALL_TERMS and not (in_logs or maximize), space.adjoint_starts
    if is_small:
        small_down(
            terms_of(layout, result, space.loops),
            int(count),
            advance(values, starts[operand]),
            advance(values, starts[sibling]),
            advance(adjoints, starts[result]),
            advance(adjoints, starts[operand]),
            advance(adjoints, starts[sibling]),
        )
    for _ in range(2):
        _bound(space.adjoint_bounds, operand, result, space.bounds, sibling, count)
        if not is_small and space.is_needed[operand]:
            _step(
                space, result, result, sibling, operand, adjoints, places, values, maximize, in_logs
            )
        if (
            not in_logs
            and _is_out_of_range(space.adjoint_bounds, operand)
            and space.is_needed[operand]
        ):
            at = advance(adjoints, places[operand])
            _rebalance(space, operand, at, space.adjoint_bounds)
        operand, sibling = sibling, operand


def _bound(bounds: Buffer, z: int, x: int, y_bounds: Buffer, y: int, terms: float) -> None:
    bounds[2 * z] = bounds[2 * x] * y_bounds[2 * y]
    bounds[2 * z + 1] = bounds[2 * x + 1] * y_bounds[2 * y + 1] * terms


def _is_out_of_range(bounds: Buffer, tensor: int) -> bool:
    return bool(bounds[2 * tensor] < _LOW or bounds[2 * tensor + 1] > _HIGH)


def is_root(space: Scratch, tensor: int) -> bool:
    """Return whether a tensor is a scalar, and so a factor of f."""
    return bool(space.search.layout.sizes[tensor] == 1)


def _step(
    space: Scratch,
    result: int,
    x: int,
    y: int,
    z: int,
    arena: Buffer,
    places: Buffer,
    values: Buffer,
    maximize: int,
    in_logs: int,
) -> None:
    """Compute z from x and y, the three tensors of the contraction for `result` in any roles.

    Both x and z lie in `arena`, at their `places`: values on the way up, and adjoints down.
    """
    layout, starts = space.search.layout, space.starts
    size = int(layout.sizes[z])
    x_flag, y_flag = _role(space, result, x), _role(space, result, y)
    at_x, at_y = advance(arena, places[x]), advance(values, starts[y])
    if not layout.union[layout.union_offsets[result + 1] - 1] & x_flag:
        x_flag, y_flag, at_x, at_y = y_flag, x_flag, at_y, at_x  # vectors run along x
    depth = nest_loops(layout, result, x_flag, y_flag, _role(space, result, z), space.loops.nest)
    contract(space.loops, depth, at_x, at_y, advance(arena, places[z]), size, maximize, in_logs)


def _role(space: Scratch, result: int, tensor: int) -> int:
    if tensor == result:
        return IN_RESULT
    return IN_LEFT if tensor == space.search.layout.left[result] else IN_RIGHT


def _rebalance(space: Scratch, tensor: int, at: Buffer, bounds: Buffer) -> float:
    """Bring a tensor's bounds within range, and return the log of what it was divided by.

    That is minus infinity for a tensor of zeros, and NaN for one that cannot be scaled.
    """
    size = int(space.search.layout.sizes[tensor])
    least, most = extremes(at, size)
    bounds[2 * tensor], bounds[2 * tensor + 1] = least, most
    if not 1 / _SCALABLE < most < _SCALABLE:
        return -math.inf if most == 0 else math.nan
    if least > 1 / _COMFORTABLE and most < _COMFORTABLE:
        return 0.0
    if least < most * _SPAN:
        least = most * _SPAN
        space.is_lossy[0] = 1
    divisor = math.sqrt(least) * math.sqrt(most)
    for index in range(size):
        at[index] = at[index] / divisor if at[index] >= least else 0.0
    bounds[2 * tensor], bounds[2 * tensor + 1] = least / divisor, most / divisor
    return math.log(divisor)
