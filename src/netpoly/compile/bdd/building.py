"""The diagrams of a netlist's gates under one order of its draws. The work can stop and go on.

A draw with n outcomes has n - 1 levels in a row, each of which asks "is it this outcome?". No
diagram reads the later ones after a yes, so a run of nodes is one decision among all outcomes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import Buffer, IntArray, offsets_of
from netpoly.compile.bdd.store import (
    BUDGET,
    FALSE,
    HASHED,
    NODE_BYTES,
    NODES,
    STEPS,
    STOPPED,
    TRUE,
    Store,
    branch,
    conjoin,
    is_spent,
    level_of,
    new_store,
    rehash,
)
from netpoly.compile.bdd.walk import Walked
from netpoly.graph.heap import Heap, new_heap, pop, settle
from netpoly.graph.netlist import OR, Netlist
from netpoly.native.machine_code import Kernel

_PLACE, _PENDING, _CLOCK, _HAS_CHANGED, _MERGES = range(5)
_RANKS = 2.0**32  # more than the operands of any gate
_FIRST_ROOM = 2**12
_MOST_NODES = 2**29  # so that edges fit in 32 bits


class _Gates(NamedTuple):
    """A netlist with its diagrams so far.

    Attributes:
        levels: By draw, its first level.
        edges: By signal, its diagram; `changed` and `computed` say when, by the _CLOCK.
        operands: The diagrams that the current gate has yet to merge, _PENDING of them in `heap`.
    """

    length: int
    schedule: Buffer
    restarts: Buffer
    kinds: Buffer
    offsets: Buffer
    inputs: Buffer
    draws: Buffer
    first_outcomes: Buffer
    levels: Buffer
    edges: Buffer
    changed: Buffer
    computed: Buffer
    operands: Buffer
    heap: Heap
    progress: Buffer


def build(store: Store, gates: _Gates) -> float:
    """Go on through the schedule, and round each cycle until it is still. Return 1 at the end."""
    progress = gates.progress
    rehash(store)
    while progress[_PLACE] < gates.length:
        place = progress[_PLACE]
        signal = gates.schedule[place]
        if is_spent(store):
            return 0.0
        if _is_stale(store, gates, signal):
            is_gate = gates.kinds[signal] < 0
            edge = _gate(store, gates, signal) if is_gate else _outcome(store, gates, signal)
            if edge == STOPPED:
                return 0.0
            progress[_CLOCK] += 1
            gates.computed[signal] = progress[_CLOCK]
            if edge != gates.edges[signal]:
                gates.edges[signal], gates.changed[signal] = edge, progress[_CLOCK]
                progress[_HAS_CHANGED] = 1
        progress[_PLACE] += 1
        if gates.restarts[place] >= 0:
            if progress[_HAS_CHANGED]:
                progress[_PLACE] = gates.restarts[place]
            progress[_HAS_CHANGED] = 0
    return 1.0


def _is_stale(store: Store, gates: _Gates, signal: int) -> bool:
    store.tally[STEPS] += 1
    for at in range(gates.offsets[signal], gates.offsets[signal + 1]):
        if gates.changed[gates.inputs[at] >> 1] > gates.computed[signal]:
            return True
    is_new: bool = gates.computed[signal] == 0
    return is_new


def _outcome(store: Store, gates: _Gates, signal: int) -> int:
    outcome, draw = gates.kinds[signal], gates.draws[signal]
    first, number = gates.levels[draw], outcome - gates.first_outcomes[draw]
    is_last = outcome + 1 == gates.first_outcomes[draw + 1]
    edge = branch(store, first + number, TRUE if is_last else FALSE, TRUE)
    for level in range(first + number - 1, first - 1, -1):
        edge = branch(store, level, edge, FALSE)
    store.tally[STEPS] += number
    return edge


def _gate(store: Store, gates: _Gates, signal: int) -> int:
    """Merge the operands in pairs: the deepest first, and of those the least merged.

    A term that lies above the rest then costs only its own size.
    """
    heap, operands, progress = gates.heap, gates.operands, gates.progress
    negated, first = int(gates.kinds[signal] == OR), gates.offsets[signal]
    if first == gates.offsets[signal + 1]:
        return TRUE ^ negated
    if progress[_PENDING] == 0:
        for item in range(gates.offsets[signal + 1] - first):
            literal = gates.inputs[first + item]
            operands[item] = gates.edges[literal >> 1] ^ (literal & 1) ^ negated
            _push(store, gates, item, 1.0)
    while progress[_PENDING] > 1:
        item = pop(heap, progress[_PENDING])
        progress[_PENDING] -= 1
        other, rank = heap.items[0], heap.keys[item] % _RANKS
        edge = conjoin(store, operands[item], operands[other])
        if edge != STOPPED:
            operands[item], rank = edge, rank + heap.keys[other] % _RANKS
            pop(heap, progress[_PENDING])
            progress[_PENDING] -= 1
            progress[_MERGES] += 1
        _push(store, gates, item, rank)
        if edge == STOPPED:
            return STOPPED
    progress[_PENDING] = 0
    result: int = operands[heap.items[0]] ^ negated
    return result


def _push(store: Store, gates: _Gates, item: int, rank: float) -> None:
    count = gates.progress[_PENDING]
    gates.heap.keys[item] = rank - _RANKS * level_of(store.nodes, gates.operands[item])
    settle(gates.heap, count + 1, item, count)
    gates.progress[_PENDING] += 1


_build = Kernel(build, compile_seconds=1.5)


def steps_within(work: float) -> int:
    """Return how many steps take as long as some work: few, unless the kernel pays."""
    steps = min(work / costs.WORK_PER_BDD_STEP, limits.MAX_BDD_STEPS)
    seconds = work * costs.WORK_SECONDS
    return int(steps if _build.pays(seconds) else seconds / costs.INTERPRETED_BDD_STEP_SECONDS)


class Building:
    """The diagrams under one `order` of all the draws.

    Attributes:
        first_levels: By place in the order, the draw's first level; then the number of levels.
        last_pace: The steps for a merge, when it last advanced.
    """

    def __init__(self, netlist: Netlist, walked: Walked, order: IntArray) -> None:
        self.order, self.first_levels = order, offsets_of(netlist.sizes[order] - 1)
        self.store = new_store(int(self.first_levels[-1]), _FIRST_ROOM)
        self.is_done, self.last_pace = False, 0.0
        signals, widest, levels = len(netlist.kinds), netlist.widest, np.empty_like(order)
        levels[order] = self.first_levels[:-1]
        self._gates = _Gates(
            len(walked.schedule),
            walked.schedule,
            walked.restarts,
            netlist.kinds,
            netlist.offsets,
            netlist.inputs,
            netlist.draws,
            netlist.first_outcomes,
            levels,
            np.full(signals, FALSE, np.int32),
            np.zeros(signals, np.int64),
            np.zeros(signals, np.int64),
            np.empty(widest, np.int64),
            new_heap(widest),
            np.zeros(5, np.int64),
        )

    @property
    def steps(self) -> int:
        """The work so far."""
        return int(self.store.tally[STEPS])

    @property
    def merges(self) -> int:
        """How far it has come, in terms that are the same for every order."""
        return int(self._gates.progress[_MERGES])

    @property
    def memory(self) -> int:
        """The bytes of its nodes."""
        return NODE_BYTES * self.store.room

    def edges(self, literals: IntArray) -> IntArray:
        """Return the diagrams of some literals."""
        edges: IntArray = self._gates.edges[literals >> 1] ^ (literals & 1)
        return edges

    def advance(self, steps: int, memory: int) -> bool:
        """Go on to the end, or to so many steps in all. Return False if memory runs out."""
        steps_before, merges_before = self.steps, self.merges
        while not self.is_done and self.steps < steps:
            store, levels = self.store, int(self.first_levels[-1])
            if store.tally[NODES] >= store.room:
                growth = 4 if store.room < costs.SMALL_BDD_NODES else 2
                room = min(growth * store.room, memory // NODE_BYTES, _MOST_NODES)
                if room <= max(store.tally[NODES], store.room * 1.2):
                    return False
                store = self.store = new_store(levels, room, store)
            ahead = min(steps - self.steps, max(self.steps, self._gates.length, _FIRST_ROOM))
            store.tally[BUDGET] = self.steps + ahead
            seconds = costs.INTERPRETED_BDD_STEP_SECONDS * ahead
            self.is_done = bool(_build.run(seconds, store, self._gates))
            store.tally[HASHED] = store.tally[NODES]
            self.last_pace = (self.steps - steps_before) / (self.merges - merges_before + 1)
        return True
