"""Decomposability, determinism and smoothness: what makes a circuit's passes mean something.

Sets of variables or indicators are the bits of Python integers. Parameters mention no variable.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import combinations, pairwise

import numpy as np

from netpoly.circuit.nodes.passes import NodeCircuit
from netpoly.circuit.nodes.structure import PRODUCT, SUM, pack_nodes
from netpoly.errors import InputError, Position
from netpoly.sat import solving


def is_decomposable(circuit: NodeCircuit) -> bool:
    """Return whether the children of each product share no variable."""
    return all(
        label != PRODUCT or sum(below) == union for label, _, below, union in _mentions(circuit)
    )


def is_smooth(circuit: NodeCircuit) -> bool:
    """Return whether the children of each sum mention the same variables."""
    return all(
        label == PRODUCT or all(variables == union for variables in below)
        for label, _, below, union in _mentions(circuit)
    )


def is_deterministic(circuit: NodeCircuit) -> bool:
    """Return whether the children of each sum exclude each other, whatever its label claims.

    Where they do not plainly differ in one variable, a SAT solver settles it.
    """
    doubtful = [c for label, c in label_decisions(circuit).inner_nodes() if label == SUM and c[1:]]
    if not doubtful:
        return True
    from pysat.solvers import Solver

    with solving(Solver(bootstrap_with=_support_clauses(circuit))) as solver:
        pairs = (pair for children in doubtful for pair in combinations(children, 2))
        return not any(solver.solve(assumptions=[a + 1, b + 1]) for a, b in pairs)


def require(circuit: NodeCircuit, position: Position, *properties: str) -> None:
    """Refuse a circuit from a file unless it has some properties, given by name."""
    checks = {
        "decomposable": is_decomposable,
        "smooth": is_smooth,
        "deterministic": is_deterministic,
    }
    for name in properties:
        if not checks[name](circuit):
            raise InputError(f"the circuit is not {name}", position)


def label_decisions(circuit: NodeCircuit) -> NodeCircuit:
    """Return the circuit with each sum labelled by a variable that it decides, or else SUM."""
    firsts: list[int] = circuit.first_indicators.tolist()
    owners = _owners(circuit)
    every = (1 << circuit.indicators) - 1
    is_last = np.diff(owners, append=-1) != 0
    lasts = int.from_bytes(np.packbits(is_last, bitorder="little").tobytes(), "little")

    def allowed_by(indicator: int) -> int:
        variable = owners[indicator]
        return every - (1 << firsts[variable + 1]) + (1 << firsts[variable]) + (1 << indicator)

    labels = []
    for label, _, below, _ in _fold(circuit, allowed_by, every, operator.and_):
        once = twice = 0
        for allowed in below if label != PRODUCT else ():
            once, twice = once | allowed, twice | once & allowed
        # The addition carries into a variable's last bit if two children allow any other state.
        decided = lasts & ~(twice | (twice & ~lasts) + (every & ~lasts))
        if label == SUM or (label != PRODUCT and not decided >> (firsts[label + 1] - 1) & 1):
            label = owners[decided.bit_length() - 1] if decided else SUM
        labels.append(label)
    return replace(circuit, labels=np.array(labels, dtype=np.int32))


def smooth(circuit: NodeCircuit) -> NodeCircuit:
    """Return an equivalent circuit that is smooth, and whose root mentions every variable."""
    nodes: list[tuple[int, list[int]]] = []
    renamed = list(range(circuit.leaves))

    def add(label: int, children: list[int]) -> int:
        nodes.append((label, children))
        return circuit.leaves + len(nodes) - 1

    @cache
    def any_state(variable: int) -> int:
        return add(variable, list(range(*circuit.first_indicators[variable : variable + 2])))

    def padded(node: int, missing: int) -> int:
        variables = [i for i, bit in enumerate(reversed(f"{missing:b}")) if bit == "1"]
        return add(PRODUCT, [node, *map(any_state, variables)]) if missing else node

    for label, children, below, union in _mentions(circuit):
        missing = [0 if label == PRODUCT else union - variables for variables in below]
        renamed.append(add(label, list(map(padded, [renamed[c] for c in children], missing))))
    padded(renamed[-1], (1 << len(circuit.sizes)) - 1 - union)
    return replace(circuit, **pack_nodes(nodes))


def _owners(circuit: NodeCircuit) -> list[int]:
    """Return the variable of each indicator."""
    owners: list[int] = np.repeat(np.arange(len(circuit.sizes)), circuit.sizes).tolist()
    return owners


def _mentions(circuit: NodeCircuit) -> Iterator[tuple[int, list[int], list[int], int]]:
    owners = _owners(circuit)
    return _fold(circuit, lambda indicator: 1 << owners[indicator], 0, operator.or_)


def _fold(
    circuit: NodeCircuit,
    of_indicator: Callable[[int], int],
    of_one: int,
    product: Callable[[int, int], int],
) -> Iterator[tuple[int, list[int], list[int], int]]:
    """Yield each node's label and children, their sets and its own: for a sum, the union."""
    uses = np.bincount(circuit.children, minlength=len(circuit)).tolist()
    sets: dict[int, int] = {}

    def take(node: int) -> int:
        if node < circuit.leaves:
            return of_indicator(node) if node < circuit.indicators else of_one
        uses[node] -= 1
        return sets[node] if uses[node] else sets.pop(node)

    for node, (label, children) in enumerate(circuit.inner_nodes(), start=circuit.leaves):
        below = list(map(take, children))
        own = reduce(product, below, of_one) if label == PRODUCT else reduce(operator.or_, below, 0)
        sets[node] = own
        yield label, children, below, own


def _support_clauses(circuit: NodeCircuit) -> Iterator[list[int]]:
    """Yield clauses under which the Boolean `node + 1` implies that the node is not zero."""
    for first, end in pairwise((circuit.first_indicators + 1).tolist()):
        yield from ([-a, -b] for a, b in combinations(range(first, end), 2))
    for boolean, (label, children) in enumerate(circuit.inner_nodes(), start=circuit.leaves + 1):
        if label == PRODUCT:
            yield from ([-boolean, child + 1] for child in children)
        else:
            yield [-boolean, *(child + 1 for child in children)]
