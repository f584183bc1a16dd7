"""The passes over a node circuit. The same source runs compiled or as plain Python.

A *cell* holds one number for each of `lanes` rows, as `mantissa * UNIT**scale`, so nothing
underflows. Zero is held as an infinitesimal: a mantissa of 1 at the scale ZERO_SCALE. The scale of
a product then counts its zero factors, and dividing by a child is right even if that child is zero.
"""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer

ADD, MAXIMIZE, MULTIPLY = range(3)

UNIT_BITS = 400
UNIT = 2.0**UNIT_BITS
ZERO_SCALE = -(2.0**28)  # far below any real scale, yet millions of them add up exactly
_INVERSE_UNIT = 1 / UNIT
_HIGH = 2.0 ** (UNIT_BITS // 2)
_LOW = 1 / _HIGH


class Sweep(NamedTuple):
    """A circuit and its cells: a value for each node, then a derivative for each, then a spare.

    Attributes:
        operations: ADD, MAXIMIZE or MULTIPLY for each inner node.
    """

    leaves: int
    nodes: int
    lanes: int
    operations: Buffer
    offsets: Buffer
    children: Buffer
    mantissas: Buffer
    scales: Buffer


class Descent(NamedTuple):
    """Where `descend` writes the terms that it reads off a circuit.

    Attributes:
        columns: For each leaf, the column of `assignment` that it sets, or -1.
        states: For each leaf, the state that it sets there.
        visits: For each node, the last term that reached it; -1 at first.
    """

    terms: int
    width: int
    sums: int
    columns: Buffer
    states: Buffer
    assignment: Buffer
    stack: Buffer
    visits: Buffer


def upward(sweep: Sweep) -> float:
    """Set the value of each inner node from those of the leaves."""
    offsets, children = sweep.offsets, sweep.children
    for inner in range(sweep.nodes - sweep.leaves):
        node, operation = sweep.leaves + inner, sweep.operations[inner]
        first, end = offsets[inner], offsets[inner + 1]
        if first == end:
            _fill(sweep, node, 0.0 if operation == MULTIPLY else ZERO_SCALE)
            continue
        _copy(sweep, node, children[first])
        for edge in range(first + 1, end):
            if operation == MULTIPLY:
                _multiply(sweep, node, children[edge])
            else:
                _add(sweep, node, children[edge], operation == MAXIMIZE)
    return 0.0


def downward(sweep: Sweep, maximum: int) -> float:
    """Set the root's derivative in each node, once the values are set."""
    nodes, offsets, children = sweep.nodes, sweep.offsets, sweep.children
    spare, maximize = 2 * nodes, maximum != 0
    for node in range(nodes):
        _fill(sweep, nodes + node, 0.0 if node == nodes - 1 else ZERO_SCALE)
    for inner in range(nodes - sweep.leaves - 1, -1, -1):
        node = sweep.leaves + inner
        if sweep.operations[inner] == MULTIPLY:
            _copy(sweep, spare, nodes + node)
            _multiply(sweep, spare, node)
            for edge in range(offsets[inner], offsets[inner + 1]):
                _add_quotient(sweep, nodes + children[edge], spare, children[edge], maximize)
        else:
            for edge in range(offsets[inner], offsets[inner + 1]):
                _add(sweep, nodes + children[edge], nodes + node, maximize)
    return 0.0


def descend(sweep: Sweep, descent: Descent, start: int, uniforms: Buffer, supply: int) -> float:
    """Read terms top-down: the best of each lane or, given a supply of uniforms, random ones.

    Return the term at which to go on, once the supply might not last for another.
    """
    stack, visits = descent.stack, descent.visits
    draw = supply > 0
    for term in range(start, descent.terms):
        if draw and supply < descent.sums:
            return term
        lane = 0 if draw else term
        stack[0] = sweep.nodes - 1
        height = 1
        while height > 0:
            height -= 1
            node = stack[height]
            if node < sweep.leaves:
                column = descent.columns[node]
                if column >= 0:
                    descent.assignment[term * descent.width + column] = descent.states[node]
                continue
            inner = node - sweep.leaves
            first, end = sweep.offsets[inner], sweep.offsets[inner + 1]
            if sweep.operations[inner] != MULTIPLY and end - first > 1:
                supply -= 1
                first = _pick(sweep, node, lane, uniforms[supply] if draw else -1.0)
                end = first + 1
            for edge in range(first, end):
                child = sweep.children[edge]
                if visits[child] != term:
                    visits[child] = term
                    stack[height] = child
                    height += 1
    return descent.terms


def _pick(sweep: Sweep, node: int, lane: int, quantile: float) -> int:
    """Return the edge of a sum at a quantile of its value; for a negative one, the heaviest."""
    inner, at = node - sweep.leaves, node * sweep.lanes + lane
    rest = quantile * sweep.mantissas[at]
    best: int = sweep.offsets[inner]
    heaviest = 0.0
    for edge in range(sweep.offsets[inner], sweep.offsets[inner + 1]):
        child = sweep.children[edge] * sweep.lanes + lane
        share = sweep.mantissas[child] * _shrinkage(sweep.scales[at] - sweep.scales[child])
        if 0.0 <= rest < share:
            return edge
        rest -= share
        if share > heaviest:
            best, heaviest = edge, share
    return best


def _fill(sweep: Sweep, cell: int, scale: float) -> None:
    at = cell * sweep.lanes
    for lane in range(sweep.lanes):
        sweep.mantissas[at + lane] = 1.0
        sweep.scales[at + lane] = scale


def _copy(sweep: Sweep, cell: int, source: int) -> None:
    mantissas, scales = sweep.mantissas, sweep.scales
    at, other = cell * sweep.lanes, source * sweep.lanes
    for lane in range(sweep.lanes):
        mantissas[at + lane] = mantissas[other + lane]
        scales[at + lane] = scales[other + lane]


def _multiply(sweep: Sweep, cell: int, factor: int) -> None:
    mantissas, scales = sweep.mantissas, sweep.scales
    at, other = cell * sweep.lanes, factor * sweep.lanes
    for lane in range(sweep.lanes):
        i, j = at + lane, other + lane
        mantissas[i], scales[i] = _normal(mantissas[i] * mantissas[j], scales[i] + scales[j])


def _add(sweep: Sweep, cell: int, term: int, maximize: bool) -> None:
    mantissas, scales = sweep.mantissas, sweep.scales
    at, other = cell * sweep.lanes, term * sweep.lanes
    for lane in range(sweep.lanes):
        i, j = at + lane, other + lane
        mantissas[i], scales[i] = _sum(mantissas[i], scales[i], mantissas[j], scales[j], maximize)


def _add_quotient(sweep: Sweep, cell: int, dividend: int, divisor: int, maximize: bool) -> None:
    mantissas, scales = sweep.mantissas, sweep.scales
    at, above, below = cell * sweep.lanes, dividend * sweep.lanes, divisor * sweep.lanes
    for lane in range(sweep.lanes):
        i, j, k = at + lane, above + lane, below + lane
        mantissa, scale = _normal(mantissas[j] / mantissas[k], scales[j] - scales[k])
        mantissas[i], scales[i] = _sum(mantissas[i], scales[i], mantissa, scale, maximize)


def _sum(
    left: float, left_scale: float, right: float, right_scale: float, maximize: bool
) -> tuple[float, float]:
    scale = left_scale if left_scale > right_scale else right_scale
    left *= _shrinkage(scale - left_scale)
    right *= _shrinkage(scale - right_scale)
    larger = left if left > right else right
    return _normal(larger if maximize else left + right, scale)


def _shrinkage(steps: float) -> float:
    """Return what moves a mantissa some scales up. After two, it is lost in rounding."""
    return 1.0 if steps == 0.0 else _INVERSE_UNIT if steps == 1.0 else 0.0


def _normal(mantissa: float, scale: float) -> tuple[float, float]:
    """Bring the result of one operation back between _LOW and _HIGH."""
    if mantissa < _LOW:
        return mantissa * UNIT, scale - 1.0
    if mantissa > _HIGH:
        return mantissa * _INVERSE_UNIT, scale + 1.0
    return mantissa, scale
