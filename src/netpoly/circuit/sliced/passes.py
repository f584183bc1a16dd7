"""Kernels for the upward and downward pass over one row's tape.

Every tensor carries bounds on its entries that are not zero. A product's bounds follow from its
factors', so a tensor is scanned and rescaled only when they come near the ends of the range.
Nothing underflows unless one tensor spans more than that range, and then the row is marked lossy.
"""

from __future__ import annotations

import math

from netpoly.arrays import Buffer
from netpoly.circuit.sliced.contract import WIDTH, contract, load_first, splat
from netpoly.circuit.sliced.domains import spread
from netpoly.circuit.sliced.records import Batch, Model, Workspace
from netpoly.circuit.tape.layout import IN_LEFT, IN_RESULT, IN_RIGHT
from netpoly.circuit.tape.nest import nest_loops
from netpoly.native.vectors import advance, lane_max, lane_min_positive, larger, smaller_positive

_LOW, _HIGH = 1e-140, 1e140  # the product of two such numbers, summed, is still a normal number
_COMFORTABLE = 1e70
_SPAN = 1e-279
_SCALABLE = 1e300


def upward(
    model: Model,
    batch: Batch,
    row: int,
    space: Workspace,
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
            _gather(model, batch, row, space, tensor, values, in_logs)
        elif tensor > leaves:
            left, right = layout.left[tensor], layout.right[tensor]
            _step(
                space,
                tensor,
                left,
                right,
                tensor,
                values,
                values,
                layout.takes_max[tensor],
                in_logs,
            )
        start = space.starts[tensor]
        if not in_logs:
            space.log_scales[tensor] = _rebalance(space, tensor, values, space.bounds)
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
    space: Workspace, leaves: int, values: Buffer, adjoints: Buffer, maximize: int, in_logs: int
) -> None:
    """Compute, up to a factor each, the derivative of f in every tensor that is needed."""
    layout = space.search.layout
    for tensor in range(layout.tensor_count[0] - 1, -1, -1):
        if is_root(space, tensor):
            adjoints[space.starts[tensor]] = 0.0 if in_logs else 1.0
            space.adjoint_bounds[2 * tensor] = space.adjoint_bounds[2 * tensor + 1] = 1.0
        if tensor > leaves and space.is_needed[tensor]:
            operand, sibling = layout.left[tensor], layout.right[tensor]
            for _ in range(2):
                if space.is_needed[operand]:
                    _step(
                        space, tensor, tensor, sibling, operand, adjoints, values, maximize, in_logs
                    )
                    if not in_logs:
                        _rebalance(space, operand, adjoints, space.adjoint_bounds)
                operand, sibling = sibling, operand


def is_root(space: Workspace, tensor: int) -> bool:
    """Return whether a tensor is a scalar, and so a factor of f."""
    return bool(space.starts[tensor + 1] - space.starts[tensor] == 1)


def _step(
    space: Workspace,
    result: int,
    x: int,
    y: int,
    z: int,
    arena: Buffer,
    values: Buffer,
    maximize: int,
    in_logs: int,
) -> None:
    """Compute z from x and y, the three tensors of the contraction for `result` in any roles.

    Both x and z lie in `arena`: the values on the way up, and the adjoints on the way down.
    """
    layout, starts = space.search.layout, space.starts
    size = starts[z + 1] - starts[z]
    bounds = space.bounds if z == result else space.adjoint_bounds
    terms = layout.union_sizes[result] / size
    bounds[2 * z] = bounds[2 * x] * space.bounds[2 * y]
    bounds[2 * z + 1] = bounds[2 * x + 1] * space.bounds[2 * y + 1] * terms
    x_flag, y_flag = _role(space, result, x), _role(space, result, y)
    at_x, at_y = advance(arena, starts[x]), advance(values, starts[y])
    if not layout.union[layout.union_offsets[result + 1] - 1] & x_flag:
        x_flag, y_flag, at_x, at_y = y_flag, x_flag, at_y, at_x  # vectors run along x
    depth = nest_loops(layout, result, x_flag, y_flag, _role(space, result, z), space.loops.nest)
    contract(space.loops, depth, at_x, at_y, advance(arena, starts[z]), size, maximize, in_logs)


def _role(space: Workspace, result: int, tensor: int) -> int:
    if tensor == result:
        return IN_RESULT
    return IN_LEFT if tensor == space.search.layout.left[result] else IN_RIGHT


def _gather(
    model: Model, batch: Batch, row: int, space: Workspace, leaf: int, values: Buffer, in_logs: int
) -> None:
    """Copy the entries that are still possible from a leaf's source, with the tape's axes."""
    layout, domains = space.search.layout, space.domains
    positions, at = (
        advance(space.positions, space.starts[leaf]),
        advance(values, space.starts[leaf]),
    )
    source = space.sources[leaf]
    if source < model.table_count:
        numbers = advance(batch.entries, row * batch.entry_stride)
        positions[0] = model.entry_offsets[source]
        first, end = model.scope_offsets[source], model.scope_offsets[source + 1]
        scope, length = advance(model.scopes, first), end - first
    else:
        numbers = advance(batch.likelihoods, row * batch.likelihood_stride)
        positions[0] = batch.soft_offsets[source - model.table_count]
        scope, length = advance(batch.soft_variables, source - model.table_count), 1
    stride = 1
    for axis in range(length - 1, -1, -1):
        variable = scope[axis]
        space.strides[variable] = stride
        if domains.counts[variable] == 1:
            positions[0] += stride * domains.states[model.state_offsets[variable]]
        stride *= model.sizes[variable]
    count = 1
    for index in range(layout.axis_offsets[leaf], layout.axis_offsets[leaf + 1]):
        variable = layout.variable_at[layout.axes[index]]
        first, length = model.state_offsets[variable], domains.counts[variable]
        count = spread(positions, count, domains.states, first, length, space.strides[variable])
    least, most = math.inf, 0.0
    for index in range(count):
        number = at[index] = numbers[positions[index]]
        least, most = min(least, number if number > 0 else math.inf), max(most, number)
    space.bounds[2 * leaf], space.bounds[2 * leaf + 1] = min(least, most), most
    space.log_scales[leaf] = 0.0
    for index in range(count if in_logs else 0):
        at[index] = math.log(at[index])


def _rebalance(space: Workspace, tensor: int, arena: Buffer, bounds: Buffer) -> float:
    """Bring a tensor's bounds within range, and return the log of what it was divided by.

    That is minus infinity for a tensor of zeros, and NaN for one that cannot be scaled.
    """
    if bounds[2 * tensor] >= _LOW and bounds[2 * tensor + 1] <= _HIGH:
        return 0.0
    at, size = advance(arena, space.starts[tensor]), space.starts[tensor + 1] - space.starts[tensor]
    lows, highs = splat(math.inf), splat(0.0)
    for index in range(0, size, WIDTH):
        numbers = load_first(at, index, min(size - index, WIDTH))
        lows, highs = smaller_positive(lows, numbers), larger(highs, numbers)
    least, most = lane_min_positive(lows), lane_max(highs)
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
