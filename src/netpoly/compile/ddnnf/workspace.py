"""The arrays of a compilation: making them, and growing them within a limit of memory."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from netpoly.arrays import BoolArray, FloatArray, IntArray, offsets_of
from netpoly.circuit.nodes import PRODUCT, NodeCircuit
from netpoly.compile.ddnnf import propagation, search
from netpoly.compile.ddnnf.cache import KEY_BYTES_PER_MEMBER, Cache
from netpoly.compile.ddnnf.components import Components, Items
from netpoly.compile.ddnnf.propagation import CLAUSES, NONE, TRAIL, Solver
from netpoly.compile.ddnnf.search import DEPTH, END_CHILD, FRAME_FIELDS, NODES, Output, Search

_FIRST_LEARNED_CLAUSES = 4000
_LEARNED_GROWTH = 1.1
_GROWTH = 1.5
_OUTPUT_COPIES = 2


class OutOfMemory(Exception):
    """The arrays would have to grow past their limit. The argument is the bytes needed."""


def new_solver(variables: int, offsets: IntArray, literals: IntArray, units: IntArray) -> Solver:
    """Return a solver for clauses of at least two variables, and literals known to hold."""
    clauses = len(offsets) - 1
    counters = np.zeros(propagation.COUNTERS, dtype=np.int64)
    counters[CLAUSES] = clauses
    known = np.full(variables, NONE, dtype=np.int32)
    known[units >> 1] = units
    return Solver(
        variables=variables,
        counters=counters,
        starts=offsets.copy(),
        literals=literals.astype(np.int32),
        first_watch=_integers(2 * variables),
        next_watch=_integers(2 * clauses),
        last_use=np.zeros(clauses, dtype=np.int64),
        values=np.zeros(2 * variables, dtype=np.int8),
        trail=_integers(variables),
        levels=_integers(variables),
        reasons=_integers(variables),
        units=known,
        phases=2 * np.arange(variables, dtype=np.int32) + 1,
        activity=np.zeros(variables),
        seen=np.zeros(variables, dtype=np.uint8),
    )


class Workspace:
    """Holds a search whose variable `v` is variable `order[v]` of the circuit.

    The other arrays are by the circuit's variables. `left_out` is that of `Compilation`. One
    model will do for a component whose variables are all `hidden`.
    """

    def __init__(
        self,
        solver: Solver,
        items: Items,
        order: IntArray,
        priorities: FloatArray,
        left_out: BoolArray,
        hidden: BoolArray,
    ) -> None:
        variables = solver.variables
        self._originals = int(solver.counters[CLAUSES])
        self._learned_room = _FIRST_LEARNED_CLAUSES
        counters = np.zeros(search.COUNTERS, dtype=np.int64)
        counters[NODES], counters[search.CONFLICT] = 1 + variables, NONE
        frames = np.zeros((variables + 2) * FRAME_FIELDS, dtype=np.int64)
        frames[[search.FIRST_CHILD, END_CHILD]] = 1
        self.search = Search(
            clause_room=0,
            literal_room=0,
            counters=counters,
            frames=frames,
            operands=_integers(variables + 2),
            priorities=priorities[order],
            solver=solver,
            items=items,
            parts=_whole_formula(variables, items.size),
            cache=_empty_cache(),
            output=_first_nodes(order, left_out, hidden),
        )

    @property
    def bytes(self) -> int:
        """The memory that the arrays take, with that for the copies which `circuit` makes."""
        return _bytes(self.search) + _OUTPUT_COPIES * _bytes(self.search.output)

    def make_room(self, max_memory: int) -> None:
        """Grow whatever is nearly full, in place, or raise OutOfMemory."""
        old = self.search
        solver, parts, cache, output = old.solver, old.parts, old.cache, old.output
        if solver.counters[CLAUSES] >= self._originals + self._learned_room:
            self._drop_learned_clauses()
            kept = int(solver.counters[CLAUSES]) - self._originals
            self._learned_room = max(int(self._learned_room * _LEARNED_GROWTH), 2 * kept)

        def grow(needed: int, room: int, *arrays: NDArray[Any]) -> int:
            room = max(room, int(needed * _GROWTH) + 1024) if needed * 1.1 >= room else room
            for array in arrays:
                resize(array, room + 1)
            return room

        def resize(array: NDArray[Any], length: int) -> None:
            if length > len(array):
                copies = 1 + _OUTPUT_COPIES * any(array is member for member in output)
                needed = self.bytes + copies * (length - len(array)) * array.itemsize
                if needed > max_memory:
                    raise OutOfMemory(needed)
                array.resize(length, refcheck=False)

        clause_room = self._originals + self._learned_room
        resize(solver.starts, clause_room + 1)
        resize(solver.last_use, clause_room)
        resize(solver.next_watch, 2 * clause_room)
        literals = solver.starts[solver.counters[CLAUSES]] + solver.variables
        largest, nodes, entries = old.items.size, old.counters[NODES], cache.size[0]
        members = parts.starts[old.frames[old.counters[DEPTH] * FRAME_FIELDS + END_CHILD]] + largest
        key_bytes = cache.starts[entries] + KEY_BYTES_PER_MEMBER * (largest + 1)
        edges = output.offsets[nodes] + solver.variables + 2
        room = grow(entries, cache.room, cache.chains, cache.hashes, cache.nodes, cache.starts)
        resize(cache.buckets, 1 << room.bit_length())
        self.search = old._replace(
            clause_room=clause_room,
            literal_room=grow(literals, old.literal_room, solver.literals),
            parts=parts._replace(room=grow(members, parts.room, parts.members)),
            cache=cache._replace(
                room=room,
                key_room=grow(key_bytes, cache.key_room, cache.keys),
                mask=len(cache.buckets) - 1,
            ),
            output=output._replace(
                room=grow(nodes + 2, output.room, output.labels, output.offsets),
                edge_room=grow(edges, output.edge_room, output.children),
            ),
        )

    def circuit(self) -> NodeCircuit:
        """End a finished search. Return its circuit, without the first nodes that went unused."""
        output, variables = self.search.output, self.search.solver.variables
        nodes, first = int(self.search.counters[NODES]), 1 + variables
        del self.search
        children = output.children[: output.offsets[nodes]]
        kept = np.zeros(output.leaves + nodes, dtype=np.bool_)
        kept[children] = kept[: output.leaves] = kept[output.leaves + first :] = True
        inner = kept[output.leaves :]
        counts = np.diff(output.offsets[: nodes + 1])
        numbers = np.cumsum(kept, dtype=np.int32) - np.int32(1)
        return NodeCircuit(
            sizes=np.full(variables, 2),
            labels=output.labels[:nodes][inner],
            offsets=offsets_of(counts[inner]),
            children=numbers[children[np.repeat(inner, counts)]],
        )

    def _drop_learned_clauses(self) -> None:
        """Keep the half that is most recently useful or short, and all that are in use."""
        solver, counters = self.search.solver, self.search.counters
        count = solver.counters[CLAUSES]
        lengths = np.diff(solver.starts[: count + 1])
        idleness = (solver.counters[propagation.CONFLICTS] + 1 - solver.last_use[:count]) * lengths
        kept = np.ones(count + 1, dtype=np.bool_)  # the last stands for NONE
        by_idleness = self._originals + np.argsort(idleness[self._originals :])
        kept[by_idleness[self._learned_room // 2 :]] = False
        assigned = solver.trail[: solver.counters[TRAIL]] >> 1
        kept[solver.reasons[assigned]] = kept[counters[search.CONFLICT]] = True
        numbers = np.append(np.cumsum(kept[:count]) - 1, NONE)
        solver.reasons[assigned] = numbers[solver.reasons[assigned]]
        counters[search.CONFLICT] = numbers[counters[search.CONFLICT]]
        kept = kept[:count]
        literals = solver.literals[: solver.starts[count]][np.repeat(kept, lengths)]
        solver.literals[: len(literals)] = literals
        remaining = solver.counters[CLAUSES] = np.count_nonzero(kept)
        solver.last_use[:remaining] = solver.last_use[:count][kept]
        solver.starts[: remaining + 1] = offsets_of(lengths[kept])


def _integers(count: int) -> NDArray[np.int32]:
    return np.zeros(count, dtype=np.int32)


def _whole_formula(variables: int, items: int) -> Components:
    """Return a stack with one component: the first item, which is the group of everything."""
    starts, cursors = np.zeros((2, 2 * variables + 3), dtype=np.int64)
    starts[1] = 1
    return Components(
        room=0,
        members=_integers(1),
        starts=starts,
        loose=_integers(variables + 1),
        occurrences=_integers(variables),
        readers=_integers(variables),
        leaders=_integers(variables),
        homes=_integers(variables),
        survivors=_integers(items),
        anchors=_integers(items),
        cursors=cursors,
    )


def _empty_cache() -> Cache:
    return Cache(
        room=0,
        key_room=0,
        mask=0,
        size=np.zeros(1, dtype=np.int64),
        buckets=_integers(0),
        chains=_integers(0),
        hashes=_integers(0),
        nodes=_integers(0),
        starts=np.zeros(1, dtype=np.int64),
        keys=np.zeros(0, dtype=np.uint8),
    )


def _first_nodes(order: IntArray, left_out: BoolArray, hidden: BoolArray) -> Output:
    """Return a circuit of the constant true, and "false or true" for each variable."""
    variables = len(order)
    true = leaves = 2 * variables
    literal_nodes = np.where(left_out[:, :2], true, np.arange(leaves).reshape(variables, 2))
    free_nodes = np.where(left_out[:, 2], true, true + 1 + np.arange(variables))
    return Output(
        leaves=leaves,
        room=0,
        edge_room=0,
        labels=np.concatenate([[PRODUCT], np.arange(variables)], dtype=np.int32),
        offsets=offsets_of([0] + [2] * variables),
        children=np.arange(leaves, dtype=np.int32),
        literal_nodes=literal_nodes[order].ravel(),
        free_nodes=free_nodes[order],
        names=np.where(hidden[order], NONE, order),
    )


def _bytes(value: Any) -> int:
    return sum(map(_bytes, value)) if isinstance(value, tuple) else getattr(value, "nbytes", 0)
