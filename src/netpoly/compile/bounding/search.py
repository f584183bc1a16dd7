"""The whole search: branch and bound, taking turns with the searches for a better setting."""

from __future__ import annotations

import math
from collections import deque
from itertools import chain

import numpy as np

from netpoly import costs
from netpoly.arrays import BoolArray, FloatArray, IntArray
from netpoly.compile.bounding.improving import annealing_steps, neighbourhood_steps
from netpoly.compile.bounding.problem import CostNetwork, problem_of
from netpoly.compile.bounding.reduction import Provenance, Reduced, Reducer, TooWide, restore
from netpoly.compile.bounding.satisfying import satisfying_steps
from netpoly.compile.bounding.tree import SearchTree, follow_zeros
from netpoly.graph.tables import Tables

_SPARE_ENTRY_BYTES = 26


def start_search(
    tables: Tables, values: FloatArray, likelihoods: FloatArray, maximized: BoolArray, memory: float
) -> BoundedSearch | None:
    """Return the search of some tables, or None if what is not maximised is too wide to sum."""
    try:
        return BoundedSearch(problem_of(tables, values, likelihoods), maximized, memory)
    except TooWide:
        return None


def _summed_out(problem: CostNetwork, maximized: BoolArray, spare: int) -> Reduced | None:
    """Zeros are followed first, since those of a noisy-or that is off leave nothing to sum."""
    reducer = Reducer(problem, spare)
    if (reduced := reducer.copy(problem)) is None:
        return None
    problem, origin = reduced
    if (problem.costs == np.inf).any():
        follow_zeros(problem)
    return reducer.sum_out(problem, origin, maximized[origin.numbers >= 0])


class BoundedSearch:
    """Its course depends on its arguments alone, so ties always fall the same way."""

    def __init__(self, problem: CostNetwork, maximized: BoolArray, memory: float) -> None:
        spare = int(min(costs.MOST_NARROW_ENTRIES, memory / 4 / _SPARE_ENTRY_BYTES))
        reduced: tuple[CostNetwork, Provenance | None] | None = problem, None
        if not maximized.all():
            reduced = _summed_out(problem, maximized, spare)
        self._reducer = reducer = Reducer(reduced[0] if reduced else problem, spare)
        reduced = reduced and reducer.reduce(*reduced)
        self._origin: Provenance | None
        problem, self._origin = reduced or (problem._replace(floor=np.array([np.inf])), None)
        self._problem = problem
        self._tree = tree = SearchTree(problem, reducer, memory / 2)
        self._turns = [
            tree.steps(),
            annealing_steps(problem, tree, reducer),
            chain(
                satisfying_steps(problem, tree, reducer),
                neighbourhood_steps(problem, tree, reducer, memory / 8),
            ),
        ]
        each = problem.work + costs.NODE_WORK / 10
        head_start = min(costs.TREE_HEAD_START_PASSES * each, costs.LEAST_BOUNDED_WORK)
        self._spent = [0.0, head_start, 2.0 * head_start]
        if problem.is_only_constraints:  # any setting is a best one, so the SAT solver goes first
            self._spent[2] = -costs.EASY_WORK
        self._gained_at = [0.0] * len(self._turns)
        self._gaps: deque[tuple[float, float]] = deque()  # by work, since a quarter of it

    @property
    def work(self) -> float:
        """What it has spent."""
        return self._reducer.work

    @property
    def is_done(self) -> bool:
        """Whether the best setting is proved, or that there is none."""
        return self._tree.is_done

    @property
    def is_stuck(self) -> bool:
        """Whether a proof needs more memory. Better settings may still be found."""
        return self._spent[0] == math.inf and not self.is_done

    @property
    def is_crawling(self) -> bool:
        """Whether the gap has lately closed so little that a proof is far off."""
        return bool(self._gaps) and self.gap > costs.CRAWLING_GAP * self._gaps[0][1]

    @property
    def gap(self) -> float:
        """How much less than the best so far a setting might cost, until it is done."""
        return self._tree.cost - self._tree.bound

    @property
    def log_range(self) -> tuple[float, float]:
        """The log value of the best setting so far, and a bound on that of any."""
        tree = self._tree  # whose own cost has the rounding of all its shifts
        cost = math.inf if tree.states is None else self._problem.cost_of(tree.states)
        return 0.0 - cost, 0.0 - (cost if tree.is_done else min(tree.bound, cost))

    def states(self) -> IntArray | None:
        """Return the best setting so far."""
        states = self._tree.states
        return None if states is None else restore(self._origin, states)

    def limit(self, log_bound: float) -> None:
        """Take a bound that was found in another way."""
        self._tree.floor = max(self._tree.floor, -log_bound)

    def step(self) -> None:
        """Give a short turn to the search that is furthest behind its share."""
        turn, before, cost = self._spent.index(min(self._spent)), self.work, self._tree.cost
        try:
            next(self._turns[turn])
        except StopIteration:
            self._spent[turn] = math.inf
        self._gaps.append((self.work, self.gap))
        while len(self._gaps) > 1 and self._gaps[1][0] < self.work / 4:
            self._gaps.popleft()
        if self._tree.cost < cost:
            self._gained_at[turn] = self.work
        is_fruitful = cost == math.inf or self.work < 2 * self._gained_at[turn]
        share = costs.IMPROVING_SHARES[is_fruitful] if turn else 1.0
        self._spent[turn] += (self.work - before) / share
