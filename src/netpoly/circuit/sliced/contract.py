"""The kernel that most time is spent in: `z = sum or max of x * y`, over strided tensors.

The innermost loop runs in vectors. The next few become two tables of offsets, one for results and
one for the terms of each, so that a sum stays in a register. The rest turn like an odometer.
"""

from __future__ import annotations

import math
from typing import Any

from netpoly.arrays import Buffer
from netpoly.circuit.sliced.records import Loops
from netpoly.circuit.tape.nest import keep_loop, next_offsets, unroll
from netpoly.native import vectors
from netpoly.native.vectors import add, advance, lane_max, lane_sum, larger, multiply, store_first

WIDTH = 8
splat = vectors.splatter(WIDTH)
load_first = vectors.partial_loader(WIDTH)

_TERMS = 64
_OUTPUTS = 256
_SIDE_BY_SIDE, _SCALED, _DOT, _LOGS = range(4)


def contract(
    loops: Loops,
    depth: int,
    x: Buffer,
    y: Buffer,
    z: Buffer,
    size: int,
    maximize: int,
    in_logs: int,
) -> None:
    """Overwrite the `size` entries of z, by the `depth` loops of `loops.nest`, which it uses up."""
    nest = loops.nest
    width, form, first = 1, _LOGS if in_logs else _SCALED, 0
    if not in_logs and nest.x_strides[0] and nest.y_strides[0] + nest.z_strides[0] > 0:
        width, first = nest.extents[0], 1
        form = _DOT if not nest.z_strides[0] else _SIDE_BY_SIDE if nest.y_strides[0] else _SCALED
    outputs = terms = 1
    outer = adds = 0
    for loop in range(first, depth):
        extent, is_summed = nest.extents[loop], nest.z_strides[loop] == 0
        if is_summed and (terms == 1 or terms * extent <= _TERMS):
            terms = unroll(nest, loop, loops.terms, terms)
        elif not is_summed and (outputs == 1 or outputs * extent <= _OUTPUTS):
            outputs = unroll(nest, loop, loops.outputs, outputs)
        else:
            keep_loop(nest, loop, outer)
            outer += 1
            adds |= is_summed
    for index in range(size if adds else 0):
        z[index] = -math.inf if in_logs else 0.0
    in_x = in_y = in_z = 0
    while in_x >= 0:
        at_x, at_y, at_z = advance(x, in_x), advance(y, in_y), advance(z, in_z)
        if form == _LOGS:
            _block_of_logs(loops, outputs, terms, at_x, at_y, at_z, maximize, adds)
        elif form == _DOT:
            _block_of_dots(loops, outputs, terms, width, at_x, at_y, at_z, maximize, adds)
        else:
            _block(loops, outputs, terms, width, at_x, at_y, at_z, maximize, adds, form == _SCALED)
        in_x, in_y, in_z = next_offsets(nest, outer, in_x, in_y, in_z)


def _accumulate(total: Any, x: Any, y: Any, maximize: int) -> Any:
    return larger(total, multiply(x, y)) if maximize else add(total, multiply(x, y))


def _block(
    loops: Loops,
    outputs: int,
    terms: int,
    width: int,
    x: Buffer,
    y: Buffer,
    z: Buffer,
    maximize: int,
    adds: int,
    y_is_scalar: bool,
) -> None:
    """The innermost axis is kept. It runs along x and z, and perhaps y."""
    for output in range(0, 3 * outputs, 3):
        at_x, at_y = advance(x, loops.outputs[output]), advance(y, loops.outputs[output + 1])
        at_z = advance(z, loops.outputs[output + 2])
        for lane in range(0, width, WIDTH):
            count = width - lane
            total = load_first(at_z, lane, count) if adds else splat(0.0)
            for term in range(0, 3 * terms, 3):
                in_y = loops.terms[term + 1]
                factor = splat(at_y[in_y]) if y_is_scalar else load_first(at_y, in_y + lane, count)
                along = load_first(at_x, loops.terms[term] + lane, count)
                total = _accumulate(total, along, factor, maximize)
            store_first(at_z, lane, count, total)


def _block_of_dots(
    loops: Loops,
    outputs: int,
    terms: int,
    width: int,
    x: Buffer,
    y: Buffer,
    z: Buffer,
    maximize: int,
    adds: int,
) -> None:
    """The innermost axis is summed. It runs along x and y."""
    for output in range(0, 3 * outputs, 3):
        at_x, at_y = advance(x, loops.outputs[output]), advance(y, loops.outputs[output + 1])
        at_z = advance(z, loops.outputs[output + 2])
        total = load_first(at_z, 0, adds)
        for lane in range(0, width, WIDTH):
            part = splat(0.0)
            for term in range(0, 3 * terms, 3):
                from_x = load_first(at_x, loops.terms[term] + lane, width - lane)
                from_y = load_first(at_y, loops.terms[term + 1] + lane, width - lane)
                part = _accumulate(part, from_x, from_y, maximize)
            total = larger(total, part) if maximize else add(total, part)
        at_z[0] = lane_max(total) if maximize else lane_sum(total)


def _block_of_logs(
    loops: Loops,
    outputs: int,
    terms: int,
    x: Buffer,
    y: Buffer,
    z: Buffer,
    maximize: int,
    adds: int,
) -> None:
    for output in range(0, 3 * outputs, 3):
        at_x, at_y = advance(x, loops.outputs[output]), advance(y, loops.outputs[output + 1])
        at_z = advance(z, loops.outputs[output + 2])
        peak = earlier = at_z[0] if adds else -math.inf
        for term in range(0, 3 * terms, 3):
            peak = max(peak, at_x[loops.terms[term]] + at_y[loops.terms[term + 1]])
        if not maximize and peak > -math.inf and terms + adds > 1:
            total = math.exp(earlier - peak) if adds else 0.0
            for term in range(0, 3 * terms, 3):
                total += math.exp(at_x[loops.terms[term]] + at_y[loops.terms[term + 1]] - peak)
            peak += math.log(total)
        at_z[0] = peak
