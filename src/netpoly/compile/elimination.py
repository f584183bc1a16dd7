"""Variable elimination: a search for a good order, and the tape that an order gives."""

from __future__ import annotations

import math
import threading

import numpy as np

from netpoly import costs, limits
from netpoly.arrays import BoolArray, IntArray, int_array
from netpoly.circuit.tape import Tape, search
from netpoly.circuit.tape.annealing import VARIES
from netpoly.graph.greedy import HEURISTICS, SWEEP, Scopes, filling_cost
from netpoly.graph.ordering import varying_scopes
from netpoly.graph.tables import Tables
from netpoly.native.machine_code import Kernel

_search_orders = Kernel(search.search_orders, compile_seconds=2.5)


def leaf_scopes(tables: Tables, indicators: IntArray, late: BoolArray | None = None) -> Scopes:
    """Return the scopes of the tables and then of some indicators."""
    ends = len(tables.scopes) + 1 + np.arange(len(indicators))
    offsets, variables = np.append(tables.scope_offsets, ends), np.append(tables.scopes, indicators)
    return varying_scopes(tables.sizes, offsets, variables, late)


class OrderSearch:
    """The best order found so far for some tables. Searching on continues where it left off.

    Attributes:
        order: The variables, first eliminated first. Those that are `late` come last.
        shape: Of its tape with no indicators.
    """

    def __init__(
        self, tables: Tables, late: BoolArray | None = None, order: IntArray | None = None
    ) -> None:
        self._tables = tables
        self._scopes = leaf_scopes(tables, int_array(), late)
        self._space = search.new_search(len(tables.sizes), self._scopes.offsets)
        self._attempt_work = costs.ORDER_ATTEMPT_WORK * (len(tables.scopes) + 8)
        self._is_given, self._attempts, self._annealed = order is not None, 0, 0.0
        self._lock = threading.Lock()  # two threads must not overwrite one workspace
        if order is not None:
            self._space.best[:], self._attempts = order, 1
        self._search(1)
        if order is None:
            self._attempt_work += float(filling_cost(self._space.graph, len(tables.sizes)))
            if self.work >= costs.HOPELESS_WORK and len(tables) > costs.MANY_HOPELESS_TABLES:
                self._attempts = SWEEP

    @property
    def work(self) -> float:
        """The multiply-adds of the order's upward pass."""
        return self.shape.work

    def improve(self, repeats: float, most: float = math.inf) -> bool:
        """Search for as long as `repeats` passes would take, but with at most this work.

        Greedy orders come first, and then annealing from the best. The order depends on these
        arguments alone. Returns whether it changed.
        """
        before = self.work
        with self._lock:
            while not self._is_given and self._attempts < (wanted := self._worth(repeats, most)):
                self._search(min(max(2 * self._attempts, HEURISTICS), math.ceil(wanted)))
            while not self._is_given and (work := self._next_round(repeats, most)):
                self._anneal(work)
        return self.work < before

    def improve_for(self, seconds: float) -> bool:
        """Search until all of it has taken about this long, compiled or not."""
        slowness = 1 if _search_orders.pays(seconds) else costs.INTERPRETER_FACTOR
        return self.improve(math.inf, seconds / costs.WORK_SECONDS / slowness)

    def _worth(self, repeats: float, most: float) -> float:
        """Return how many greedy orders to try."""
        attempts = min(self.work * repeats, most, costs.MOST_GREEDY_WORK) / self._attempt_work
        if self.work >= costs.HOPELESS_WORK:
            return HEURISTICS
        return max(attempts, HEURISTICS) if self.work > costs.MOST_SEARCH_WORK else attempts

    def _next_round(self, repeats: float, most: float) -> float:
        """Return the work of the next round of annealing, or 0 if it is not worth that."""
        least, sweeps = costs.LEAST_ANNEALING
        work = max(least, sweeps * costs.MOVE_WORK * len(self._tables), 2 * self._annealed)
        is_in_reach = self.work < 1000 * limits.MAX_WORK
        first_pass = self.work + costs.FRESH_BYTE_WORK * 8 * float(self.shape.peak)
        worth = costs.ANNEALING_FACTOR * (first_pass * repeats - least)
        limit = min(worth, most, costs.MOST_SEARCH_WORK / (1 if is_in_reach else 20))
        return work if self._annealed + work <= limit and self.work < costs.HOPELESS_WORK else 0.0

    def _search(self, attempt_limit: int) -> None:
        scopes, space, leaves = self._scopes, self._space, len(self._tables)
        seconds = costs.INTERPRETED_ORDER_SECONDS * len(self._tables.scopes)
        seconds *= attempt_limit + 0.5 - self._attempts
        attempts, self._attempts = (self._attempts, attempt_limit), attempt_limit
        work = _search_orders.run(seconds, scopes, leaves, scopes.late, space, *attempts)
        self._tape = Tape(self._tables, int_array(), space.layout, work, scopes)
        self.shape, self.order = self._tape.shape, int_array(space.best.copy())

    def _anneal(self, work: float) -> None:
        """Keep the order of the annealed tree, unless its own tape turns out worse."""
        self._annealed += work
        before, shape = self.order, self.shape
        tree = self._tape.annealed(work, int(work) % 1009, np.full(len(self._tables), VARIES), 1.0)
        if tree.work < math.inf:
            self._space.best[:] = tree.order[np.argsort(self._scopes.late[tree.order], stable=True)]
        self._search(self._attempts)
        if self.work >= shape.work:
            self._space.best[:] = before
            self._search(self._attempts)


def eliminate(
    tables: Tables,
    order: IntArray,
    indicators: IntArray | None = None,
    maximized: BoolArray | None = None,
    stages: IntArray | None = None,
) -> Tape:
    """Return the tape that eliminates the variables in an order. Nothing large is allocated.

    Args:
        indicators: The variables that get a leaf of indicators; all by default.
        maximized: Which variables are maximised out. That is exact if they come last.
        stages: By rank in the order, the later rank with which a variable goes; see `jointree`.
    """
    indicators = np.arange(len(tables.sizes)) if indicators is None else indicators
    scopes = leaf_scopes(tables, indicators, maximized)
    space = search.new_search(len(order), scopes.offsets)
    space.best[:] = order
    if stages is not None:
        space.stages[:] = stages
    seconds = costs.INTERPRETED_ORDER_SECONDS * len(scopes.variables) / 2
    leaves = len(scopes.offsets) - 1
    work = _search_orders.run(seconds, scopes, leaves, scopes.late, space, 1, 1)
    return Tape(tables, indicators, space.layout, work, scopes)
