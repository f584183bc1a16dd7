"""Branch and bound for a MAP, on the ordinary circuit.

Maximising a variable before a sum that should precede it can only raise the value, so that circuit
bounds every partial setting from above, and is exact on a complete one.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netpoly import costs
from netpoly.arrays import FloatArray, IntArray, StateArray, offsets_of, ranges
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.errors import LimitExceeded
from netpoly.graph import UNOBSERVED, Evidence, Gate, Table
from netpoly.graph.factors import scope_of
from netpoly.progress import GAP

_FRAME_ROWS = 512  # partial settings that are expanded together
_TIE = 1e-12  # relative to a logarithm: closer than this, rounding decides which value is larger


class Best(NamedTuple):
    """A setting of the targets, its log value, and a bound on that of any other setting.

    Attributes:
        is_scored: If not, the value is that of one world with the setting, and so may be too low.
    """

    states: StateArray
    log_value: float
    log_bound: float
    is_scored: bool = True


class Incumbent:
    """The best setting and the least bound that any search has found."""

    def __init__(self, blank: StateArray) -> None:
        self._best = Best(blank, -math.inf, math.inf)

    @property
    def log_value(self) -> float:
        """That of the best setting."""
        return self._best.log_value

    @property
    def cutoff(self) -> float:
        """What a log value must exceed, to be better."""
        value = self.log_value
        return value + _TIE * max(1.0, abs(value)) if value > -math.inf else value

    @property
    def is_proved(self) -> bool:
        """Whether no setting is better."""
        return self._best.log_bound <= self.cutoff

    def best(self) -> Best:
        """Return what is known."""
        best = self._best
        return Best(best.states, best.log_value, best.log_value) if self.is_proved else best

    def offer(self, states: StateArray, log_value: float, is_scored: bool = True) -> None:
        """Keep a setting if it is better, or the same with its true value."""
        best = self._best
        if log_value > best.log_value or (is_scored and np.array_equal(states, best.states)):
            self._best = Best(states.copy(), log_value, best.log_bound, is_scored)

    def limit(self, log_bound: float) -> None:
        """Keep a bound if it is less."""
        self._best = self._best._replace(log_bound=min(self._best.log_bound, log_bound))


def _without_sums(circuit: PlannedCircuit, targets: IntArray) -> PlannedCircuit | None:
    """Return the circuit of the factors over targets alone, if the rest are a gate and its inputs.

    Those come to a probability, so leaving them out gives a second bound. A wide noisy-max needs
    it, because the ordinary bound gains a little slack from each of its causes.
    """
    graph, chosen = circuit.graph, set(targets.tolist())
    kept, defined, has_gate = [], set(chosen), False
    for factor in graph.factors:
        scope = scope_of(factor)
        if chosen.issuperset(scope):
            kept.append(factor)
            continue
        is_potential = isinstance(factor, Table) and not factor.conditional
        if is_potential or not defined.issuperset(scope[:-1]):  # their sum may be above one
            return None
        defined.add(scope[-1])
        has_gate |= isinstance(factor, Gate)
    if not has_gate or len(defined) < len(graph.sizes):
        return None
    return PlannedCircuit(replace(graph, factors=tuple(kept)), circuit.settings)


class _SearchFrame(NamedTuple):
    """Partial settings that have all set the same targets, with the highest bound first."""

    rows: StateArray
    bounds: FloatArray


class Branching:
    """Depth-first over frames, so that each step is one batch for the circuit."""

    def __init__(
        self, circuit: PlannedCircuit, evidence: Evidence, targets: IntArray, incumbent: Incumbent
    ) -> None:
        self.circuit, self.targets, self.incumbent = circuit, targets, incumbent
        self.sizes = circuit.graph.sizes[targets]
        observed = dict(zip(evidence.variables.tolist(), evidence.states[0].tolist(), strict=True))
        self.root = np.array([[observed.pop(v, UNOBSERVED) for v in targets.tolist()]], np.int16)
        self.others = Evidence.single(observed, {v: w[0] for v, w in evidence.soft.items()})
        has_other_findings = observed or set(evidence.soft).difference(targets.tolist())
        self.ceiling = None if has_other_findings else _without_sums(circuit, targets)
        self.spent, self._row_work = 0.0, 0.0
        self._stack: list[_SearchFrame] | None = None
        self._climbed = 0

    @cached_property
    def row_work(self) -> float:
        """The multiply-adds of one bound by tables, or infinity if they do not fit."""
        return self.circuit.work(self._job(self.root))

    def score(self, states: StateArray) -> None:
        """Offer a complete setting at its true value."""
        self._offer(states[None], self._evaluate(states[None]))

    def climb(self, work: float) -> None:
        """Spend some work on changing one target of the best setting at a time."""
        free, end = np.flatnonzero(self.root[0] == UNOBSERVED), self.spent + work
        with suppress(LimitExceeded):
            while len(free) and self.spent < end and self.incumbent.log_value > -math.inf:
                best = self.incumbent.best().states
                self._price_rows(self.circuit.work(self._job(best[None])))
                count = 1 + int(min(costs.MAP_STEP_WORK / self._row_work / 4, len(free) / 8))
                places = free.take(self._climbed + np.arange(count), mode="wrap")
                self._climbed += count
                rows = self._variations(best, places)
                self._offer(rows, self._bounds(rows))

    def advance(self, budget: float) -> None:
        """Search until the best setting is proved, or so many multiply-adds are spent in all."""
        self._price_rows(self.row_work)
        if self._stack is None:
            self._stack = [_SearchFrame(self.root, self._evaluate(self.root))]
        first_step = min(len(self.targets), costs.ROWS_OF_A_MIXED_PASS) * self._row_work
        while True:
            bounds = (float(frame.bounds[0]) for frame in self._stack)
            self.incumbent.limit(max(bounds, default=-math.inf))
            if self.incumbent.is_proved or max(self.spent, first_step) > budget:
                return
            rows, own = self._stack[-1]
            self._stack[-1:] = self._expand(rows[own > self.incumbent.cutoff])

    def _price_rows(self, by_tables: float) -> None:
        cells = costs.CELL_WORK * len(self.circuit.graph.sizes)
        self._row_work = (by_tables if by_tables < math.inf else costs.MAP_STEP_WORK) + cells

    def _expand(self, rows: StateArray) -> list[_SearchFrame]:
        if not len(rows):
            return []
        children = self._children(rows) if (rows[0] == UNOBSERVED).any() else rows
        bounds = self._bounds(children)
        if not (children[:1] == UNOBSERVED).any():
            self._offer(children, bounds)
            return []
        order = np.argsort(-bounds, kind="stable")[
            : np.count_nonzero(bounds > self.incumbent.cutoff)
        ]
        frames = [order[i : i + _FRAME_ROWS] for i in range(0, len(order), _FRAME_ROWS)]
        return [_SearchFrame(children[frame], bounds[frame]) for frame in reversed(frames)]

    def _children(self, rows: StateArray) -> StateArray:
        """Branch on the target that leaves least to search under the most promising row."""
        free = np.flatnonzero(rows[0] == UNOBSERVED)
        sizes = self.sizes[free]
        starts = offsets_of(sizes)[:-1]
        bounds = self._state_bounds(rows[0], free)

        guess, known = rows[:1].copy(), self.incumbent.log_value
        guess[0, free] = [np.argmax(part) for part in np.split(bounds, starts[1:])]
        self._offer(guess, self._evaluate(guess))
        if self.incumbent.log_value > known:  # a guess is often one step from the best
            has_choice = np.add.reduceat(bounds > self.incumbent.cutoff, starts) > 1
            neighbours = self._variations(self.incumbent.best().states, free[has_choice])
            self._offer(neighbours, self._bounds(neighbours))

        open_states = np.add.reduceat(bounds > self.incumbent.cutoff, starts)
        if len(rows) == 1 and open_states.min() <= 1:
            guess[0, free[open_states > 1]] = UNOBSERVED
            return guess[: open_states.min()]
        remaining = np.add.reduceat(
            np.maximum(bounds - max(self.incumbent.cutoff, -1e300), 0.0), starts
        )
        chosen = int(np.argmin(remaining))
        children = np.repeat(rows, sizes[chosen], axis=0)
        children[:, free[chosen]] = np.tile(np.arange(sizes[chosen]), len(rows))
        return children

    def _state_bounds(self, row: StateArray, free: IntArray) -> FloatArray:
        """Bound a row with each state of each free target: by a row each or, if many, at once."""
        if self.sizes[free].sum() > costs.ROWS_OF_A_MIXED_PASS:
            self.spent += costs.ROWS_OF_A_MIXED_PASS * self._row_work
            job = replace(self._job(row[None]), targets=self.targets[free])
            with suppress(LimitExceeded):
                bounds = self.circuit.state_bounds(job)
                if self.ceiling is None:
                    return bounds
                rest = np.setdiff1d(np.arange(len(self.circuit.graph.sizes)), self.targets)
                job = replace(job, targets=np.append(job.targets, rest))
                return np.minimum(bounds, self.ceiling.state_bounds(job)[: len(bounds)])
        return self._bounds(self._variations(row, free))

    def _variations(self, row: StateArray, places: IntArray) -> StateArray:
        """Return a copy of a row for each state of each of some targets."""
        sizes = self.sizes[places]
        states = ranges(np.zeros_like(sizes), sizes)
        rows = np.repeat(row[None], len(states), axis=0)
        rows[np.arange(len(states)), np.repeat(places, sizes)] = states
        return rows

    def _offer(self, rows: StateArray, log_values: FloatArray) -> None:
        if len(rows):
            self.incumbent.offer(rows[log_values.argmax()], float(log_values.max()))

    def _bounds(self, rows: StateArray) -> FloatArray:
        step = math.ceil(costs.MAP_STEP_WORK / self._row_work)
        bounds = np.empty(len(rows))
        for start in range(0, len(rows), step):
            _, low, high, _ = self.incumbent.best()
            self.circuit.settings.report(GAP, high - low, None)
            bounds[start : start + step] = self._evaluate(rows[start : start + step])
        return bounds

    def _evaluate(self, rows: StateArray) -> FloatArray:
        self.spent += costs.JOB_WORK + len(rows) * self._row_work
        job = self._job(rows)
        bounds = self.circuit.run(job).log_value
        if self.ceiling is None:
            return bounds
        everything = np.arange(len(self.circuit.graph.sizes))
        return np.minimum(bounds, self.ceiling.run(replace(job, targets=everything)).log_value)

    def _job(self, rows: StateArray) -> Job:
        variables = np.concatenate([self.targets, self.others.variables])
        states = np.hstack([rows, np.repeat(self.others.states, len(rows), axis=0)])
        evidence = Evidence(variables, states, self.others.soft)
        return Job(Pass.VALUE, evidence, self.targets, maximize=True)
