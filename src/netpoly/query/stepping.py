"""The circuits of one step of a dynamic network.

A step has two halves, which meet only in what it hands on. The half that reads the past runs with
a row for each setting of that, but only for the distinct cells of its own: often there are none.
The other half, the readings, gives a likelihood for every setting from one row a step.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray, int_array
from netpoly.circuit import Job, Pass, Result
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import ONE, UNOBSERVED, Evidence, Factor, Graph, Table
from netpoly.graph.factors import certain_slots, scope_of
from netpoly.graph.merging import merge_rows
from netpoly.graph.walks import reached
from netpoly.network import Decision, Definition, Variable
from netpoly.network.unrolling import Copier
from netpoly.query.chaining import Moves
from netpoly.settings import Settings

_NUMBERS_AT_ONCE = 2**21  # of each array that is held for some steps: 16 MiB
_MOST_MATRIX_NUMBERS = 2**23  # or more, if that spares running equal steps again
_FAINT = 1e-200  # a posterior above this has lost nothing to underflow

Place = tuple[str, int]
"""A variable of a dynamic network, and a step."""


def carried(network: Definition, step: int, asked: Sequence[str]) -> list[Place]:
    """Return what later steps need of this one and the earlier ones."""
    timeline = network.require_timeline()
    reach = dict.fromkeys((name for name in timeline.static if name in asked), 1)
    for tables in timeline.repeated.values():
        for name in [*tables.values()][len(tables) > 1 :]:
            for source, lag in map(timeline.source, network.parents(name)):
                reach[source] = 1 if source in timeline.static else max(lag, reach.get(source, 0))
    return [(name, step - k) for name, lag in reach.items() for k in range(min(lag, step + 1))]


def carried_states(network: Definition, asked: Sequence[str]) -> int:
    """Return how many joint states the general step hands on."""
    places = carried(network, distinct_steps(network)[-1], asked)
    return math.prod(network.shape(name for name, _ in places))


def distinct_steps(network: Definition) -> range:
    """Return the opening steps, and then the first of those that are all alike."""
    return range(max(network.require_timeline().settled, 1) + 1)


class Numbers(NamedTuple):
    """What a learner puts in place of a step's own parameters, and its likelihoods by variable."""

    parameters: FloatArray | None = None
    soft: Mapping[int, FloatArray] = {}


class Step:
    """What the past hands on is in its circuits as variables with no table.

    Attributes:
        definition: The step as a network of its own.
        own: The variable of each name that it has cells for, in their order.
        asked: The variables whose posteriors are wanted.
        onward: The variable for the joint state of what it hands on.
        sizes: Each variable's number of states.
    """

    def __init__(
        self, network: Definition, step: int, asked: Sequence[str], settings: Settings
    ) -> None:
        timeline, copier = network.require_timeline(), Copier(network)
        before = carried(network, step - 1, asked) if step else []
        own = [(name, step) for name in (*(() if step else timeline.static), *timeline.repeated)]
        given: list[Variable] = [copier.variable(*place) for place in before]
        self.definition = Definition(
            [*given, *(copier.variable(*place) for place in own)],
            [*(Decision(each.name, ()) for each in given), *(copier.node(*place) for place in own)],
        )
        lowered = self.definition.lower_open()

        def numbers(places: Sequence[Place]) -> list[int]:
            return [lowered.variables[copier.name(*place)] for place in places]

        self.own = dict(zip([name for name, _ in own], numbers(own), strict=True))
        self._before, self._cells = numbers(before), int_array(numbers(own))
        self.asked = int_array(numbers([(name, step) for name in asked]))
        handed_on, self._settings = numbers(carried(network, step, asked)), settings
        self._graph, self.onward = _joined(lowered.graph, handed_on)
        self.sizes = self._graph.sizes
        self._starts = _settings_of(lowered.graph.sizes[self._before].tolist())
        factors = lowered.graph.factors
        past = _tied_to(self._before, factors, handed_on)
        self._is_moving = np.isin(self._cells, list(past))
        halves: dict[bool, list[Factor]] = {True: [], False: []}
        for factor in factors:
            halves[not past.isdisjoint(scope_of(factor))].append(factor)
        ones = Table((self.onward,), np.full(self._graph.sizes[self.onward], ONE), False)
        shared = (*self._graph.factors[len(factors) :], ones)
        self._moving, self._reading = (
            PlannedCircuit(_only(self._graph, (*half, *shared)), settings)
            for half in halves.values()
        )

    def spans(self, cells: StateArray) -> Iterator[slice]:
        """Divide some steps so that each span's beliefs and distinct matrices fit in memory."""
        sizes = self.sizes
        width = int(sizes[self.onward]) + cells.shape[1]
        whole = width + int(sizes[self.asked].sum())
        few, many = (max(1, _NUMBERS_AT_ONCE // n) for n in (len(self._starts) * width, whole))
        room = min(_MOST_MATRIX_NUMBERS, self._settings.memory_budget // 128)
        for start in range(0, len(cells), many):
            end = min(start + many, len(cells))
            kinds = len(merge_rows(cells[start:end, self._is_moving])[0])
            step = many if kinds == 1 or kinds * len(self._starts) * width <= room else few
            yield from (slice(first, min(first + step, end)) for first in range(start, end, step))

    def moves(self, cells: StateArray, numbers: Numbers) -> Moves:
        """Return what some steps do to a belief."""
        moving, count = cells[:, self._is_moving], len(self._starts)
        members, kinds = merge_rows(moving)
        states = np.hstack(
            [np.tile(self._starts, (len(members), 1)), moving[members].repeat(count, 0)]
        )
        variables = np.append(int_array(self._before), self._cells[self._is_moving])
        matrices = np.zeros(self.sizes[self.onward])
        if self._before:
            matrices = self._log_table(self._moving, variables, states, numbers)
        read = cells[:, ~self._is_moving]
        distinct, which = merge_rows(read)
        seen = self._log_table(
            self._reading, self._cells[~self._is_moving], read[distinct], numbers
        )
        return Moves(matrices.reshape(len(members), count, -1), kinds, seen[which])

    def between(
        self, job: Job, pasts: FloatArray, futures: FloatArray | None, numbers: Numbers
    ) -> Result:
        """Run a job on the whole step, given the likelihoods of what is handed in and on."""
        circuit, earlier = self._whole
        soft = dict(numbers.soft)
        for variable, weights in ((earlier, pasts), (self.onward, futures)):
            if weights is not None:
                soft[variable] = soft[variable] * weights if variable in soft else weights
        evidence = replace(job.evidence, soft=soft)
        return circuit.run(replace(job, evidence=evidence, parameters=numbers.parameters))

    def rows(self, cells: StateArray) -> Evidence:
        """Return some steps' cells as evidence on the whole step."""
        seen = (cells != UNOBSERVED).any(axis=0)
        return Evidence(self._cells[seen], cells[:, seen])

    @cached_property
    def _whole(self) -> tuple[PlannedCircuit, int]:
        graph, earlier = _joined(self._graph, self._before)
        return PlannedCircuit(graph, self._settings), earlier

    def _log_table(
        self, half: PlannedCircuit, variables: IntArray, states: StateArray, numbers: Numbers
    ) -> FloatArray:
        """Return the log value of each row with each setting of what is handed on."""
        soft = {v: weights for v, weights in numbers.soft.items() if v in variables}
        rows, target = Evidence(variables, states, soft), int_array([self.onward])
        job = Job(Pass.MARGINALS, rows, target, parameters=numbers.parameters)
        result = half.run(job)
        is_free = (states[:, variables == self.onward] == UNOBSERVED).all(axis=1)
        faint = np.flatnonzero(is_free & (result.states.min(axis=1) < _FAINT))
        with np.errstate(divide="ignore"):
            logs: FloatArray = np.log(result.states)
            if len(faint):
                exact = half.run(replace(job.take(faint), kind=Pass.DERIVATIVES, states_only=True))
                logs[faint] = exact.states + np.log(soft.get(self.onward, 1.0))
        logs += result.log_value[:, None]
        logs[result.log_value == -np.inf] = -np.inf
        return logs


def _tied_to(starts: list[int], factors: Sequence[Factor], stops: list[int]) -> set[int]:
    """Return the variables that factors join to some, by paths through none of `stops`."""
    ends, neighbours = set(stops), defaultdict(list)
    for factor in factors:
        scope = [variable for variable in scope_of(factor) if variable not in ends]
        for variable in scope[1:]:
            neighbours[variable].append(scope[0])
            neighbours[scope[0]].append(variable)
    return set(reached([v for v in starts if v not in ends], neighbours.__getitem__))


def _only(graph: Graph, factors: tuple[Factor, ...]) -> Graph:
    """Return a graph of some factors. Other variables keep their numbers, with a single state."""
    sizes, used = np.ones_like(graph.sizes), [v for factor in factors for v in scope_of(factor)]
    sizes[used] = graph.sizes[used]
    return replace(graph, sizes=sizes, factors=factors)


def _joined(graph: Graph, variables: list[int]) -> tuple[Graph, int]:
    """Return a graph that has one variable for the joint state of some, and that variable."""
    if len(variables) == 1:
        return graph, variables[0]
    settings, joint = _settings_of(graph.sizes[variables].tolist()), len(graph.sizes)
    links = [
        Table((joint, variable), certain_slots(states, graph.sizes[variable]), conditional=False)
        for variable, states in zip(variables, settings.T.astype(np.int64), strict=True)
    ]
    sizes = np.append(graph.sizes, len(settings))
    return replace(graph, sizes=sizes, factors=(*graph.factors, *links)), joint


def _settings_of(sizes: list[int]) -> StateArray:
    """Return a row for each joint state of some variables."""
    numbers = np.arange(math.prod(sizes))
    strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    return (numbers[:, None] // int_array(strides) % int_array(sizes)).astype(np.int16)
