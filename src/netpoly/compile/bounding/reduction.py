"""Reduces problems, and carries a setting of the result back to where it came from."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, IntArray, int_array
from netpoly.compile.bounding import reducing
from netpoly.compile.bounding.problem import CostNetwork, levelled
from netpoly.compile.bounding.reducing import MOST_AXES, Arena, Steps
from netpoly.graph.ordering import GreedyOrders, varying_scopes
from netpoly.native.arguments import Bound
from netpoly.native.machine_code import Kernel

_reduce = Kernel(reducing.reduce_problem, compile_seconds=3)
_follow = Kernel(reducing.follow_steps, compile_seconds=0.5)


def interpreted(work: float) -> float:
    """Return the seconds that plain Python takes for a kernel's work, in these very tight loops."""
    return 2 * work * costs.WORK_SECONDS * costs.INTERPRETER_FACTOR


class Provenance(NamedTuple):
    """One reduction. Its arrays are by variable or state of the source, as in the `Arena`."""

    earlier: Provenance | None
    numbers: IntArray
    sizes: IntArray
    state_offsets: IntArray
    kept: IntArray
    steps: Steps

    @property
    def memory(self) -> int:
        """Its own bytes."""
        return sum(array.nbytes for array in (*self[1:-1], *self.steps))


Reduced: TypeAlias = tuple[CostNetwork, Provenance]


class TooWide(Exception):
    """Some variables cannot be eliminated within the room."""


def restore(origin: Provenance | None, states: IntArray) -> IntArray:
    """Return a setting of the first source that costs what one of the last result does."""
    while origin is not None:
        states, count = np.append(states, 0)[origin.numbers], len(origin.steps.offsets) - 1
        _follow.run(interpreted(20 * count), origin.steps, count, origin.sizes, states)
        states, origin = origin.kept[origin.state_offsets[:-1] + states], origin.earlier
    return states


class Reducer:
    """Reduces a problem, and those that come from it, in one arena.

    Args:
        spare: The entries that elimination may make in one reduction.

    Attributes:
        work: What has been spent on all of them. Those who share a reducer add their own.
    """

    def __init__(self, largest: CostNetwork, spare: int) -> None:
        self._spare, self.work = spare, 0.0
        self._arena = _new_arena(largest, spare)
        self._bound = Bound(self._arena)

    def reduce(self, source: CostNetwork, earlier: Provenance | None = None) -> Reduced | None:
        """Return a smaller problem with the same least cost, or None if that is infinite."""
        order = np.arange(source.variable_count)
        return self._run(source, earlier, order, costs.FREE_ELIMINATION_ENTRIES)

    def eliminate(
        self, source: CostNetwork, earlier: Provenance | None, most: float
    ) -> Reduced | None:
        """Likewise, but leave no variable, or raise TooWide if that takes over so many entries."""
        most = min(most, self._spare)
        order, total = self._order(source, None, most)
        if total > most:
            raise TooWide
        reduced = self._run(source, earlier, order, self._spare, work=10 * total)
        if reduced and reduced[0].variable_count:
            raise TooWide
        return reduced

    def copy(self, source: CostNetwork) -> Reduced | None:
        """Return a problem without its dead states, but with every variable that has a choice."""
        return self._run(source, None, int_array(), 0, summed=0)

    def sum_out(
        self, source: CostNetwork, earlier: Provenance, maximized: BoolArray
    ) -> Reduced | None:
        """Return the problem of some variables with the rest summed out, or raise TooWide."""
        order, total = self._order(source, maximized, self._spare)
        summed, work = int(np.count_nonzero(~maximized)), 10 * min(total, self._spare)
        order = order[np.argsort(maximized[order], kind="stable")]
        reduced = self._run(source, earlier, order, self._spare, summed, work)
        return reduced and (levelled(reduced[0]), reduced[1])

    def _order(
        self, source: CostNetwork, late: BoolArray | None, most: float
    ) -> tuple[IntArray, float]:
        """Return an order, and the entries that it makes. Past `most` it is arbitrary."""
        scopes = varying_scopes(source.sizes, source.scope_offsets, source.scopes, late)
        self.work += (work := costs.ORDER_ATTEMPT_WORK * len(scopes.variables))
        return GreedyOrders(scopes, interpreted(work)).attempt(most=most)

    def _run(
        self,
        source: CostNetwork,
        earlier: Provenance | None,
        order: IntArray,
        limit: int,
        summed: int = -1,
        work: float = 0.0,
    ) -> Reduced | None:
        arena, count = self._arena, source.variable_count
        work += 5 * len(source.costs) + 100 * len(source.scopes)
        floor = _reduce.run(interpreted(work), source, self._bound, order, limit, summed)
        if math.isnan(floor):
            raise TooWide
        tables, variables, steps, work = arena.counters.tolist()
        self.work += work + costs.NODE_WORK
        if floor == math.inf:
            return None
        made, taken = arena.problem, arena.steps
        places = made.scope_offsets[tables]
        ends = [1, variables, variables + 1, made.state_offsets[variables], tables + 1, places]
        ends += [tables + 1, made.entry_offsets[tables], places, places, variables + 1, places]
        arrays = [array[:end].copy() for array, end in zip(made[2:], ends, strict=True)]
        step_ends = steps + 1, taken.offsets[steps], steps + 1, taken.choice_offsets[steps]
        return CostNetwork(variables, tables, *arrays), Provenance(
            earlier,
            arena.numbers[:count].copy(),
            arena.sizes[:count].copy(),
            source.state_offsets,
            arena.kept[: len(source.unary)].copy(),
            Steps(*[array[:end].copy() for array, end in zip(taken, step_ends, strict=True)]),
        )


def _new_arena(largest: CostNetwork, spare: int) -> Arena:
    """Only the part that is used is ever paged in."""
    variables, states = largest.variable_count + 1, len(largest.unary)
    tables = largest.table_count + variables
    places = len(largest.scopes) + MOST_AXES * variables
    room = 2 * len(largest.costs) + states + spare
    scratch = int(np.append(np.diff(largest.entry_offsets), largest.sizes).max(initial=spare))

    def integers(count: int) -> IntArray:
        return np.zeros(count, np.int64)

    problem = CostNetwork(
        0, 0, np.zeros(1), integers(variables), integers(variables), np.empty(states),
        integers(tables), integers(places), integers(tables), np.empty(room),
        integers(places), integers(places), integers(variables), integers(places),
    )  # fmt: skip
    choices = np.empty(room, np.int16)
    return Arena(
        problem=problem,
        steps=Steps(integers(variables), integers(places), integers(variables), choices),
        room=room,
        scratch_room=scratch,
        counters=integers(reducing.COUNTERS),
        sizes=integers(variables),
        kept=integers(states),
        identity=integers(states),
        numbers=integers(variables),
        first_use=integers(variables),
        degrees=integers(variables),
        is_absorbed=integers(tables),
        is_queued=integers(variables),
        queue=integers(variables),
        marks=integers(variables),
        axes=integers(variables + 1),
        entries=integers(scratch),
        sums=np.empty(scratch),
    )
