"""Branch and bound. Each node is a problem of its own, reduced and shifted until that stalls."""

from __future__ import annotations

import heapq
import math
from collections.abc import Generator, Iterator
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from netpoly.arrays import BoolArray, FloatArray, IntArray, int_array
from netpoly.compile.bounding.problem import CostNetwork
from netpoly.compile.bounding.reduction import Provenance, Reducer, TooWide, interpreted, restore
from netpoly.compile.bounding.shifting import Findings, shift_costs
from netpoly.native.machine_code import Kernel

_TIE = 1e-12  # relative to a cost: closer than this, rounding decides which is less
_MOST_ROUNDS, _MOST_SHIFTING_WORK = 20, 5e7  # of one step, so that it is short
_ZERO_ROUNDS = 4
_LEAST_GAIN = 0.03  # of the gap, for which another round is made
_DEAD_SHARE = 0.2  # of the states, past which reducing again is worth more than a branch
_DIVE_SHARE = 0.5  # of the gap, by which a dive may stray from the most promising node
_NARROW_PASSES = 100  # over a node's tables, which eliminating all its variables may take
_NARROWING = 0.8  # to this share of its variables a node must shrink before that is tried again

_shift = Kernel(shift_costs, compile_seconds=1)


class _Node(NamedTuple):
    """Nodes sort by bound, and then the newest first.

    Attributes:
        wide_count: How many variables an ancestor had that was too wide to eliminate.
        memory: The bytes that it keeps from being freed while it waits.
    """

    bound: float
    age: int
    problem: CostNetwork
    origin: Provenance | None
    wide_count: float = math.inf
    memory: int = 0


_Children: TypeAlias = Generator[None, None, list[_Node]]


class SearchTree:
    """The search for a setting that is better than `cost`. It dives from the most promising node.

    Args:
        memory: The bytes for open nodes. Past half of them it goes depth first, and past all of
            them it stops.

    Attributes:
        states, cost: The best setting so far, if any, and what there is to beat.
        floor: A bound that is known from elsewhere.
    """

    def __init__(
        self, problem: CostNetwork, reducer: Reducer, memory: float, cost: float = math.inf
    ) -> None:
        self.states: IntArray | None = None
        self.cost, self._reducer, self._room, self._held = cost, reducer, memory, 0
        self.floor = -math.inf
        self._open = [_Node(float(problem.floor[0]), 0, problem, None)]
        self._diving, self._ages = math.inf, count(-1, -1)

    @property
    def ceiling(self) -> float:
        """What a setting must cost less than, to be better."""
        margin = _TIE * max(10.0, abs(self.cost))
        return self.cost - margin if self.cost < math.inf else math.inf

    @property
    def bound(self) -> float:
        """What no setting costs less than. It is right at any moment, so also after Ctrl-C."""
        least = min(self._diving, self._open[0].bound if self._open else math.inf)
        least = max(least, self.floor)
        return least if least < self.ceiling else self.cost

    @property
    def is_done(self) -> bool:
        """Whether nothing better than `cost` is left to find."""
        return self.bound == self.cost

    def offer(self, states: IntArray, cost: float) -> None:
        """Keep a setting if it is better."""
        if cost < self.ceiling:
            self.states, self.cost = states, cost

    def close(self) -> None:
        """Take another's word that there is nothing to find."""
        self._open, self._diving = [], math.inf

    def steps(self) -> Iterator[None]:
        """Search, with a pause after each short step."""
        while not self.is_done:
            self._diving = self._open[0].bound
            stack = [heapq.heappop(self._open)]
            while stack:
                if self._held > self._room:
                    return
                node = stack.pop()
                self._held -= node.memory
                if node.bound < self.ceiling:
                    self._keep((yield from self._expand(node)), stack)
                self._diving = stack[0].bound if stack else math.inf
                yield

    def _keep(self, children: list[_Node], stack: list[_Node]) -> None:
        """The last child is the most promising."""
        for child in children:
            self._held += child.memory
            least = self._open[0].bound if self._open else child.bound
            is_near = child.bound - least <= _DIVE_SHARE * (self.cost - least)
            has_room = self._held < self._room / 2
            if has_room and self.states is not None and not (is_near and child is children[-1]):
                heapq.heappush(self._open, child)
            else:
                stack.append(child)

    def _expand(self, node: _Node) -> _Children:
        if (reduced := self._reducer.reduce(node.problem, node.origin)) is None:
            return []
        problem, origin = reduced
        work = problem.work
        findings, is_stalled = self._shift(problem, work)
        bound = max(node.bound, float(problem.floor[0]))
        if bound < self.ceiling and (cost := problem.cost_of(findings.guess)) < self.ceiling:
            self.offer(restore(origin, findings.guess), cost)
            is_stalled = False  # a lower ceiling kills more states
        if bound >= self.ceiling:
            return []
        node = _Node(bound, next(self._ages), problem, origin, node.wide_count)
        dead = problem.unary == np.inf
        if not is_stalled or np.count_nonzero(dead) > _DEAD_SHARE * len(dead):
            return [node]
        if problem.variable_count < _NARROWING * node.wide_count:
            if self._eliminate(node, _NARROW_PASSES * work):
                return []
            node = node._replace(wide_count=problem.variable_count)
        if findings.components.any():
            return (yield from self._split(node, findings.components))
        worse, better = _branches(problem, findings.regrets, dead, self.cost - bound)
        memory = problem.memory + origin.memory
        return [
            node._replace(problem=problem.without(better), age=next(self._ages), memory=memory),
            node._replace(problem=problem.without(worse), age=next(self._ages)),
        ]

    def _shift(self, problem: CostNetwork, work: int) -> tuple[Findings, bool]:
        """Return the findings, and whether more rounds would gain little."""
        findings = _new_findings(problem, wants_one=True)
        most = max(2, min(_MOST_ROUNDS, int(_MOST_SHIFTING_WORK / (3 * work + 1))))
        arguments = problem, findings, self.ceiling, most, _LEAST_GAIN
        rounds = _shift.run(interpreted(15 * work), *arguments)
        self._reducer.work += 3 * work * (abs(rounds) + 1)
        return findings, rounds > 0

    def _eliminate(self, node: _Node, most: float) -> bool:
        """Solve a node outright if it is narrow, and return whether it was."""
        try:
            reduced = self._reducer.eliminate(node.problem, node.origin, most)
        except TooWide:
            return False
        if reduced and (cost := float(reduced[0].floor[0])) < self.ceiling:
            self.offer(restore(reduced[1], int_array()), cost)
        return True

    def _split(self, node: _Node, components: IntArray) -> _Children:
        """Solve up to half of a node that has fallen apart, and return the rest."""
        problem, sizes = node.problem, np.bincount(components)
        by_size = np.argsort(sizes, kind="stable")
        is_taken = np.zeros(len(sizes), np.bool_)
        is_taken[by_size[2 * np.cumsum(sizes[by_size]) <= len(components)]] = True
        members = is_taken[components]
        gap = self.cost - float(problem.floor[0])
        inner = SearchTree(problem.part(members), self._reducer, self._room - self._held, gap)
        yield from inner.steps()
        if not inner.is_done:
            return [node._replace(memory=math.ceil(self._room) + 1)]  # which ends the search
        if inner.states is None:
            return []
        states = np.zeros(len(members), np.int64)
        states[members] = inner.states
        return [node._replace(problem=problem.fixing(members, states))]


def follow_zeros(problem: CostNetwork) -> None:
    """Overwrite a problem so that the states which its zeros rule out are dead, and no others."""
    arguments = problem, _new_findings(problem, wants_one=False), math.inf, _ZERO_ROUNDS, -1.0
    _shift.run(interpreted(3 * _ZERO_ROUNDS * problem.work), *arguments)


def _new_findings(problem: CostNetwork, wants_one: bool) -> Findings:
    guess, components = np.zeros((2, problem.variable_count), np.int64)
    cursors = np.empty(problem.table_count, np.int64)
    return Findings(wants_one, np.zeros(len(problem.unary)), guess, components, cursors)


def _branches(
    problem: CostNetwork, regrets: FloatArray, dead: BoolArray, gap: float
) -> tuple[BoolArray, BoolArray]:
    """Return the less and the more promising states of the variable with the most at stake."""
    live = np.add.reduceat(~dead, problem.state_offsets[:-1])
    totals = np.add.reduceat(np.minimum(problem.costs, min(gap, 1e3)), problem.entry_offsets[:-1])
    stakes = np.bincount(
        problem.scopes, (totals / np.diff(problem.entry_offsets))[problem.owners], len(live)
    )
    variable = int(np.argmax(np.where(live > 1, stakes / live, -1.0)))
    own = slice(*problem.state_offsets[variable : variable + 2])
    ranked = own.start + np.argsort(np.where(dead[own], np.inf, regrets[own]), kind="stable")
    better, worse = np.zeros((2, len(dead)), np.bool_)
    cut = max(1, live[variable] // 4)
    better[ranked[:cut]] = worse[ranked[cut:]] = True
    return worse, better
