"""The kernels that run a sparse program, with a row in each lane of a vector.

In doubles, a row is answered only if its roots are so far above the smallest number that underflow
cannot matter. The same code runs the others in scaled numbers, each with its own exponent. `like`
is a vector of zeros, whose width and kind a function then works in.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from netpoly import costs
from netpoly.arrays import Buffer
from netpoly.circuit.executors.sparse.scheduling import ADDS, HEADER, SUM, TALLY, TRIPLE
from netpoly.native import vectors
from netpoly.native.machine_code import Kernel
from netpoly.native.vectors import (
    add,
    advance,
    divide,
    folded,
    inlined,
    load,
    matches,
    multiply,
    plain,
    spread,
    store,
    store_first,
    widened,
    width_of,
    with_exponents,
)

LANES = 16
TALLY_LANES = 4
"""What `folded` leaves of LANES."""

_wide, _half, _narrow = map(vectors.splatter, (LANES, LANES // 2, 1))
_LOG_TWO = math.log(2)
_LEAST_CONSTANT = 1e-280
_FOLD_BELOW, _FOLD_ABOVE = 1e-60, 1e20  # one more root still keeps a product within range


class Code(NamedTuple):
    """A program, and where one kind of job puts and finds numbers. Positions are slots."""

    stream: Buffer
    upward_length: int
    length: int
    indicator_count: int
    indicators: Buffer  # three each: its column or -1, its states, the first of their positions
    input_count: int
    first_input: int
    root_count: int
    roots: Buffer
    first_seed: int
    target_count: int
    target_sizes: Buffer
    outputs: Buffer  # for each state of each target
    normalizes: int


class Block(NamedTuple):
    """A task's rows, and the arrays of its result."""

    is_wide: int
    is_scaled: int
    row_count: int
    cells: Buffer  # column by column
    inputs: Buffer  # column by column
    constants: Buffer
    weights: Buffer
    is_weighted: int
    floor: float  # in doubles, a row with a root below this is left not done
    log_values: Buffer
    states: Buffer  # column by column


def run_rows(code: Code, rows: Block, arena: Buffer, totals: Buffer, first: int, end: int) -> int:
    """Run the rows from `first` to `end`, adding to the `totals`."""
    if rows.is_wide:
        _run_blocks(code, rows, arena, totals, first, end, _wide(0.0))
    else:
        _run_blocks(code, rows, arena, totals, first, end, _narrow(0.0))
    return end


def run_scaled_rows(
    code: Code, rows: Block, arena: Buffer, totals: Buffer, first: int, end: int
) -> int:
    """Do the same in scaled numbers. Half as many lanes take the same room."""
    _run_blocks(code, rows, arena, totals, first, end, with_exponents(_half(0.0)))
    return end


def _run_blocks(
    code: Code, rows: Block, arena: Buffer, totals: Buffer, first: int, end: int, like: Any
) -> None:
    store(arena, 0, like)  # the node ZERO
    for start in range(first, end, width_of(like)):
        count = min(width_of(like), end - start)
        _set_leaves(code, rows, arena, start, count, like)
        for is_down in range(2):
            if is_down:
                _read_roots(code, rows, arena, start, count, width_of(like))
            span = (code.upward_length, code.length) if is_down else (0, code.upward_length)
            _run_stream(code.stream, span[0], span[1], arena, rows.constants, totals, like)
        _write_states(code, rows, arena, start, count, like)


def _run_stream(
    stream: Buffer, at: int, end: int, arena: Buffer, constants: Buffer, totals: Buffer, like: Any
) -> None:
    width, like = width_of(like), spread(0.0, like)  # as a constant, it takes no registers
    while at < end:
        kind, varying, constant = stream[at], stream[at + 2], stream[at + 3]
        length = 3 + 4 * (varying + constant) if kind & TRIPLE else 1 + 2 * (varying + constant)
        first, at = at + HEADER, at + HEADER + length * stream[at + 1]
        if kind == SUM and (varying, constant) == (1, 0):  # the commonest, with no loop inside
            for start in range(first, at, 3):
                total = _sum(advance(stream, start + 1), 1, 0, arena, constants, like)
                store(arena, stream[start] * width, total)
        elif kind & TRIPLE:
            for start in range(first, at, length):
                _triple(
                    advance(stream, start), varying, constant, kind & ADDS, arena, constants, like
                )
        else:
            for start in range(first, at, length):
                _single(
                    advance(stream, start), varying, constant, kind, arena, constants, totals, like
                )


@inlined
def _single(
    piece: Buffer,
    varying: int,
    constant: int,
    kind: int,
    arena: Buffer,
    constants: Buffer,
    totals: Buffer,
    like: Any,
) -> None:
    total = load(arena, piece[0] * width_of(like), like) if kind & ADDS else like
    total = _sum(advance(piece, 1), varying, constant, arena, constants, total)
    if kind == TALLY:
        tally, place = folded(plain(total)), piece[0] * TALLY_LANES
        store(totals, place, add(tally, load(totals, place, tally)))
    else:
        store(arena, piece[0] * width_of(like), total)


@inlined
def _sum(
    pairs: Buffer, varying: int, constant: int, arena: Buffer, constants: Buffer, total: Any
) -> Any:
    width = width_of(total)
    for at in range(0, 2 * varying, 2):
        x, y = load(arena, pairs[at] * width, total), load(arena, pairs[at + 1] * width, total)
        total = add(total, multiply(x, y))
    for at in range(2 * varying, 2 * (varying + constant), 2):
        x, y = load(arena, pairs[at] * width, total), spread(constants[pairs[at + 1]], total)
        total = add(total, multiply(x, y))
    return total


@inlined
def _triple(
    piece: Buffer,
    varying: int,
    constant: int,
    adds: int,
    arena: Buffer,
    constants: Buffer,
    like: Any,
) -> None:
    width = width_of(like)
    first = load(arena, piece[0] * width, like) if adds else like
    second = load(arena, piece[1] * width, like) if adds else like
    third = load(arena, piece[2] * width, like) if adds else like
    for at in range(3, 3 + 4 * varying, 4):
        x = load(arena, piece[at] * width, like)
        first = add(first, multiply(x, load(arena, piece[at + 1] * width, like)))
        second = add(second, multiply(x, load(arena, piece[at + 2] * width, like)))
        third = add(third, multiply(x, load(arena, piece[at + 3] * width, like)))
    for at in range(3, 3 + 4 * constant, 4):
        x = load(arena, piece[at] * width, like)
        first = add(first, multiply(x, spread(constants[piece[at + 1]], like)))
        second = add(second, multiply(x, spread(constants[piece[at + 2]], like)))
        third = add(third, multiply(x, spread(constants[piece[at + 3]], like)))
    store(arena, piece[0] * width, first)
    store(arena, piece[1] * width, second)
    store(arena, piece[2] * width, third)


def _set_leaves(code: Code, rows: Block, arena: Buffer, start: int, count: int, like: Any) -> None:
    width = width_of(like)
    for index in range(code.indicator_count):
        indicator = advance(code.indicators, 3 * index)
        cells = advance(rows.cells, indicator[0] * rows.row_count + start)
        for state in range(indicator[1]):
            if count == width and indicator[0] >= 0:  # a mask that is known costs nothing
                allowed = matches(cells, width, state, like)
            else:
                allowed = matches(cells, 0 if indicator[0] < 0 else count, state, like)
            store(arena, (indicator[2] + state) * width, allowed)
    for index in range(code.input_count):
        inputs = advance(rows.inputs, index * rows.row_count + start)
        place = (code.first_input + index) * width
        if count == width:
            store(arena, place, widened(load(inputs, 0, plain(like)), like))
        else:
            room = advance(arena, place << rows.is_scaled)
            for lane in range(width):
                room[lane] = inputs[min(lane, count - 1)]
            store(arena, place, widened(load(room, 0, plain(like)), like))


def _read_roots(code: Code, rows: Block, arena: Buffer, start: int, count: int, width: int) -> None:
    """Write log f, and seed each root's adjoint so that all adjoints come out divided by f."""
    stride = width << rows.is_scaled
    for lane in range(width):
        log_value, product, power, is_safe = 0.0, 1.0, 0.0, lane < count
        for root in range(code.root_count):
            value = arena[code.roots[root] * stride + lane]
            power += arena[code.roots[root] * stride + width + lane] if rows.is_scaled else 0.0
            is_safe &= value > rows.floor
            if not _FOLD_BELOW < product < _FOLD_ABOVE:
                log_value, product = log_value + math.log(product), 1.0
            product *= value
        weight = 1.0
        if is_safe or (rows.is_scaled and lane < count):
            rows.log_values[start + lane] = log_value + math.log(product) + power * _LOG_TWO
            weight = rows.weights[start + lane] if rows.is_weighted else 1.0
        for root in range(code.root_count):
            place, seed = code.roots[root] * stride + lane, (code.first_seed + root) * stride + lane
            arena[seed] = weight / arena[place] if is_safe else 0.0
            if rows.is_scaled:
                arena[seed + width] = -arena[place + width] if is_safe else 0.0


def _write_states(
    code: Code, rows: Block, arena: Buffer, start: int, count: int, like: Any
) -> None:
    """Each target's shares are divided by their own sum, so that a certain state gets exactly 1."""
    column, outputs = advance(rows.states, start), code.outputs
    for target in range(code.target_count):
        size = code.target_sizes[target]
        total = spread(0.0 if code.normalizes else 1.0, like)
        for state in range(size if code.normalizes else 0):
            total = add(total, load(arena, outputs[state] * width_of(like), like))
        for state in range(size):
            share = plain(divide(load(arena, outputs[state] * width_of(like), like), total))
            if count == width_of(like):
                store(column, 0, share)
            else:
                store_first(column, 0, count, share)
            column = advance(column, rows.row_count)
        outputs = advance(outputs, size)


def run_hoisted(terms: Buffer, count: int, values: Buffer, adjoints: Buffer, is_down: int) -> int:
    """Run what no row affects: terms (z, x, y) that add to z, or to the adjoints of x and y.

    Returns whether no product on the way up came near underflow.
    """
    is_sure = True
    for index in range(count):
        at = 3 * (count - 1 - index if is_down else index)
        z, x, y = terms[at], terms[at + 1], terms[at + 2]
        if is_down:
            adjoints[x] += adjoints[z] * values[y]
            adjoints[y] += adjoints[z] * values[x]
        else:
            product = values[x] * values[y]
            values[z] += product
            is_zero = values[x] == 0 or values[y] == 0
            is_sure &= is_zero or product > _LEAST_CONSTANT
    return int(is_sure)


RUN = Kernel(run_rows, compile_seconds=2.5)
RUN_SCALED = Kernel(run_scaled_rows, compile_seconds=2.5)


def pass_seconds(rows: int, terms: float, is_scaled: bool = False) -> tuple[float, bool]:
    """Return a rough time for some rows, and whether they are better run side by side."""
    prices = costs.SCALED_TERM_SECONDS if is_scaled else costs.SPARSE_TERM_SECONDS
    wide = LANES * math.ceil(rows / LANES) * prices[bool(terms > costs.SPARSE_CACHED_TERMS)]
    narrow = math.inf if is_scaled else rows * costs.SPARSE_ALONE_SECONDS
    return (terms + 50) * min(wide, narrow), wide < narrow
