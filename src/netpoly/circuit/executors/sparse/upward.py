"""A tape's upward pass as a list of nodes: mark the entries that matter, and write those out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import IntArray, distinct, int_array, offsets_of
from netpoly.circuit.executors.sparse import expansion
from netpoly.circuit.executors.sparse.expansion import (
    DENSE_BYTES,
    NONZERO,
    REACHES_ROOT,
    Dense,
    Sums,
)
from netpoly.circuit.executors.sparse.pattern import Pattern
from netpoly.circuit.tape import Tape
from netpoly.circuit.tape.annealing import IS_NEEDED, VARIES
from netpoly.circuit.tape.nest import new_nest
from netpoly.circuit.task import Entries
from netpoly.graph import ONE, ZERO
from netpoly.native.machine_code import Kernel

WALK = Kernel(expansion.walk, compile_seconds=2)

UNIT = ONE + 1
"""A leaf that is 1 like ONE, but counts as varying. The seeds of the roots' adjoints follow it."""

_MOST_TERMS = 2**28  # the pairs of both passes are indexed by 32 bits

# An estimate of the peak of building, which is above what a program and one arena keep. It is
# fitted to the resident memory for andes, pigs, munin2, mildew, diabetes and barley with their
# leaves observed. Terms and nodes are counted before equal ones are shared, so it is often high.
_TERM_BYTES, _NODE_BYTES, _TABLE_ENTRY_BYTES = 24, 70, 72


class Upward(NamedTuple):
    """The leaves are ZERO, ONE, UNIT, a seed for each root, the indicators, and the parameters.

    Attributes:
        sums: The other nodes, from `leaves` on, with room for the downward pass.
        roots: The nodes whose product is f.
        indicators: By variable, the leaf of its first state.
        parameters: The value of each of the last leaves, if values are folded; else its slot.
    """

    pattern: Pattern
    sums: Sums
    leaves: int
    roots: IntArray
    indicators: IntArray
    parameters: np.ndarray

    @property
    def nodes(self) -> int:
        """How many it has, with the leaves."""
        return int(self.sums.count[0])

    @property
    def terms(self) -> int:
        """Its multiply-adds."""
        return int(self.sums.offsets[self.nodes]) // 2

    @property
    def memory(self) -> int:
        """The bytes of its sums that are in use."""
        return 8 * self.terms + 5 * self.nodes


def building_bytes(pattern: Pattern, terms: int, nodes: int) -> int:
    """Return the most that it takes to make a program of an upward pass."""
    passes = 3 if pattern.family.traits.goes_down else 1
    return passes * (_TERM_BYTES * terms + _NODE_BYTES * nodes)


def expand(tape: Tape, entries: Entries, pattern: Pattern, memory: float) -> Upward | None:
    """Return the nodes of a tape with a pattern's indicators; None if a program would not fit."""
    memory -= _TABLE_ENTRY_BYTES * len(tape.tables.slots)
    if DENSE_BYTES * tape.shape.entries > memory:
        return None
    variables, roles = pattern.indicators()
    sizes, family = tape.tables.sizes[variables], pattern.family
    starts = UNIT + 1 + len(tape.roots) + offsets_of(sizes)
    parameters, by_entry = _parameter_leaves(entries, pattern, int(starts[-1]))
    tables = (by_entry[tape.leaf_entries(table).ravel()] for table in range(len(tape.tables)))
    dense = _dense(tape, np.concatenate([*tables, np.arange(starts[0], starts[-1]), [ONE]]))
    _walk(tape, dense, _new_sums(1, 1, 1), expansion.MARK_UP)
    dense.marks[dense.starts[tape.roots]] *= REACHES_ROOT
    terms = _walk(tape, dense, _new_sums(1, 1, 1), expansion.MARK_DOWN) + 2 * len(tape.roots)
    leaves = int(starts[-1]) + len(parameters)
    nodes = leaves + int(np.count_nonzero(dense.marks == REACHES_ROOT)) + len(tape.roots) + 1
    needed = building_bytes(pattern, terms, nodes)
    if terms > _MOST_TERMS or DENSE_BYTES * len(dense.marks) + needed > memory:
        return None
    sums = _new_sums(2 * nodes + leaves, 3 * terms + leaves, nodes)
    sums.count[0] = leaves
    sums.roles[[ZERO, *range(UNIT, starts[0])]] = VARIES
    sums.roles[starts[0] : starts[-1]] = roles.repeat(sizes)
    sums.roles[starts[-1] : leaves] = VARIES * family.by_row + IS_NEEDED * family.counts
    _walk(tape, dense, sums, expansion.EXPAND)
    found = dense.numbers[dense.starts[tape.roots]]
    roots = append(sums, np.full(len(found), UNIT), found, sums.roles[found] | VARIES)
    indicators = np.zeros(len(pattern.read), np.int64)
    indicators[variables] = starts[:-1]
    sums = sums._replace(buckets=sums.buckets[:1].copy())
    return Upward(pattern, sums, leaves, roots, indicators, parameters)


def append(sums: Sums, x: IntArray, y: IntArray, roles: int | np.ndarray) -> IntArray:
    """Add a node of one term for each pair, and return their numbers."""
    nodes, start = sums.count[0] + np.arange(len(x)), sums.offsets[sums.count[0]]
    sums.pairs[start : start + 2 * len(x)] = np.column_stack([x, y]).ravel()
    sums.offsets[nodes + 1], sums.roles[nodes] = start + 2 + 2 * np.arange(len(x)), roles
    sums.count[0] += len(x)
    return int_array(nodes)


def _parameter_leaves(
    entries: Entries, pattern: Pattern, first: int
) -> tuple[np.ndarray, IntArray]:
    """Return what each leaf of a parameter stands for, and the leaf of each entry of the tables."""
    if pattern.family.folds:
        values, kinds = entries.distinct
        leaves = np.where(values == 1, ONE, first + np.arange(len(values)))
        return values, np.where(values == 0, ZERO, leaves)[kinds]
    used = distinct(entries.tables.slots)
    used = used[pattern.nonzero[used] & ((used != ONE) | pattern.family.keeps_one)]
    by_slot = np.full(len(pattern.nonzero), ZERO)
    by_slot[ONE] = ONE * pattern.nonzero[ONE]
    by_slot[used] = first + np.arange(len(used))
    return used, by_slot[entries.tables.slots]


def _dense(tape: Tape, leaves: IntArray) -> Dense:
    """Allocate for a tape, given the node of each entry of its leaves."""
    layout, results = tape.layout, slice(tape.one + 1, tape.tensor_count)
    starts = offsets_of(layout.sizes[: tape.tensor_count])
    marks, numbers = np.zeros(starts[-1], np.uint8), np.zeros(starts[-1], np.int32)
    marks[: len(leaves)], numbers[: len(leaves)] = NONZERO * (leaves != ZERO), leaves
    longest = int((layout.union_sizes[results] / layout.sizes[results]).max(initial=1))
    outputs, terms = (np.zeros(3 * count, np.int64) for count in (expansion.OUTPUTS, longest))
    return Dense(tape.one + 1, starts, marks, numbers, new_nest(), new_nest(), outputs, terms)


def _walk(tape: Tape, dense: Dense, sums: Sums, step: int) -> int:
    seconds = costs.INTERPRETED_STEP_SECONDS * tape.work
    return int(WALK.run(seconds, tape.layout, dense, sums, step))


def _new_sums(nodes: int, terms: int, shared: int) -> Sums:
    """Allocate for so many. Only the part that is used is ever paged in."""
    buckets = np.zeros(1 << (3 * shared // 2).bit_length(), np.int32)
    offsets, pairs = np.zeros(nodes + 1, np.int32), np.empty(2 * terms + 2, np.int32)
    roles = np.zeros(nodes + 1, np.uint8)
    return Sums(np.zeros(1, np.int64), offsets, pairs, roles, len(buckets) - 1, buckets)
