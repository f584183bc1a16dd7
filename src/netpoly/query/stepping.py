"""The circuit of one step of a dynamic network, and beliefs passed through it in either direction.

It runs with a row for each setting of what the past hands on, and those results are chained in log
space. So a state that the past has made ever so unlikely can still come back.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from netpoly.arrays import FloatArray, IntArray, StateArray, int_array, offsets_of, ranges
from netpoly.circuit import Job, Pass
from netpoly.compile.planner import PlannedCircuit
from netpoly.graph import Evidence, Graph, Table
from netpoly.graph.factors import certain_slots
from netpoly.graph.merging import merge_rows
from netpoly.network import Decision, Definition, Variable
from netpoly.network.unrolling import Copier
from netpoly.settings import Settings

_NUMBERS_AT_ONCE = 2**22  # posteriors held for some steps: 32 MiB
_MOST_MATRIX_NUMBERS = 2**24  # or more, if that spares running equal steps again
_FEW_STATES = 16  # up to here, a product is quicker in logarithms than scaling it is
_FAINT = 1e-280  # a sum above this has lost nothing to underflow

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


class Step:
    """What the past hands on is in its circuit as variables with no table."""

    def __init__(
        self, network: Definition, step: int, asked: list[str], settings: Settings
    ) -> None:
        timeline, copier = network.require_timeline(), Copier(network)
        before = carried(network, step - 1, asked) if step else []
        own = [(name, step) for name in (*(() if step else timeline.static), *timeline.repeated)]
        given: list[Variable] = [copier.variable(*place) for place in before]
        lowered = Definition(
            [*given, *(copier.variable(*place) for place in own)],
            [*(Decision(each.name, ()) for each in given), *(copier.node(*place) for place in own)],
        ).lower_open()

        def numbers(places: Sequence[Place]) -> list[int]:
            return [lowered.variables[copier.name(*place)] for place in places]

        self._before, self._own = numbers(before), numbers(own)
        self._asked = numbers([(name, step) for name in asked])
        graph, self._onward = _joined(lowered.graph, numbers(carried(network, step, asked)))
        self._circuit, self._sizes = PlannedCircuit(graph, settings), graph.sizes
        self._starts = _settings_of(graph.sizes[self._before].tolist())

    def spans(self, cells: StateArray) -> Iterator[slice]:
        """Divide some steps so that the results for each span's distinct ones fit in memory."""
        width = int(self._sizes[list({self._onward, *self._asked})].sum()) + cells.shape[1]
        few, many = (max(1, _NUMBERS_AT_ONCE // n) for n in (len(self._starts) * width, width))
        room = min(_MOST_MATRIX_NUMBERS, self._circuit.settings.memory_budget // 64)
        for start in range(0, len(cells), many):
            end = min(start + many, len(cells))
            fits = len(merge_rows(cells[start:end])[0]) * len(self._starts) * width <= room
            step = many if fits else few
            yield from (slice(first, min(first + step, end)) for first in range(start, end, step))

    def moves(self, cells: StateArray, filters: bool = False) -> Moves:
        """Return what some steps do to a belief and, if it `filters`, to what is asked."""
        (members, kinds), count = merge_rows(cells), len(self._starts)
        states = np.hstack(
            [np.tile(self._starts, (len(members), 1)), cells[members].repeat(count, 0)]
        )
        rows, asked = Evidence(int_array(self._before + self._own), states), self._asked * filters
        targets, columns = self._distinct([self._onward, *asked])
        result = self._circuit.run(Job(Pass.MARGINALS, rows, targets))
        result.states[result.log_value == -np.inf] = 0.0
        shares, onward = result.states.reshape(len(members), count, -1), self._sizes[self._onward]
        return Moves(kinds, result.log_value.reshape(-1, count), shares, onward, columns[onward:])

    def posteriors(self, cells: StateArray, pasts: FloatArray, futures: FloatArray) -> FloatArray:
        """Return those that are asked, given the likelihoods of what is handed in and handed on."""
        circuit, earlier = self._between
        soft = {earlier: pasts}
        soft[self._onward] = soft.get(self._onward, 1.0) * futures
        targets, columns = self._distinct(self._asked)
        job = Job(Pass.MARGINALS, Evidence(int_array(self._own), cells, soft), targets)
        return circuit.run(job).states[:, columns]

    @cached_property
    def _between(self) -> tuple[PlannedCircuit, int]:
        graph, earlier = _joined(self._circuit.graph, self._before)
        return PlannedCircuit(graph, self._circuit.settings), earlier

    def _distinct(self, variables: list[int]) -> tuple[IntArray, IntArray]:
        """Return targets for some variables, and the columns of their states in a result."""
        places = {variable: place for place, variable in enumerate(dict.fromkeys(variables))}
        targets, chosen = int_array(list(places)), int_array([places[v] for v in variables])
        return targets, ranges(offsets_of(self._sizes[targets])[chosen], self._sizes[variables])


class Moves:
    """The results for some steps, of which equal ones are of one kind.

    Args:
        log_values: By kind and by setting of what is handed in.
        shares: The posteriors of those rows. The first `onward` are of what is handed on.
        columns: Those of what is asked.
    """

    def __init__(
        self,
        kinds: IntArray,
        log_values: FloatArray,
        shares: FloatArray,
        onward: int,
        columns: IntArray,
    ) -> None:
        self._kinds, self._log_values, self._shares = kinds, log_values, shares
        self._matrices, self._columns = shares[..., :onward], columns

    def forward(self, log_belief: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log belief before each step, and that after the last."""
        values, matrices = self._log_values, self._matrices
        if matrices.shape[1] > _FEW_STATES:
            return _chain(
                log_belief, self._kinds, lambda logs, k: _product(logs + values[k], matrices[k])
            )
        moves = self._logs
        return _chain(
            log_belief, self._kinds, lambda logs, k: np.logaddexp.reduce(logs[:, None] + moves[k])
        )

    def backward(self, log_future: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log likelihood of all later steps after each step, and before the first."""
        values, matrices, kinds = self._log_values, self._matrices, self._kinds[::-1]
        if matrices.shape[1] > _FEW_STATES:
            found, first = _chain(
                log_future, kinds, lambda logs, k: values[k] + _product(logs, matrices[k].T)
            )
        else:
            moves = self._logs
            found, first = _chain(
                log_future, kinds, lambda logs, k: np.logaddexp.reduce(moves[k] + logs, 1)
            )
        return found[::-1], first

    def filtered(self, log_beliefs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each step's log-evidence and what is asked, given the belief before it."""
        logs = log_beliefs + self._log_values[self._kinds]
        with np.errstate(invalid="ignore"):
            gains = np.logaddexp.reduce(logs, axis=1)
            weights = np.exp(logs - gains[:, None])
        found = np.empty((len(logs), len(self._columns)))
        groups = np.split(np.argsort(self._kinds), np.bincount(self._kinds).cumsum()[:-1])
        for steps, shares in zip(groups, self._shares, strict=True) if found.size else ():
            found[steps] = (weights[steps] @ shares)[:, self._columns]
        return gains, found

    @property
    def _logs(self) -> FloatArray:
        with np.errstate(divide="ignore"):
            return np.log(self._matrices) + self._log_values[..., None]


def _chain(
    logs: FloatArray, kinds: IntArray, move: Callable[[FloatArray, int], FloatArray]
) -> tuple[FloatArray, FloatArray]:
    """Return a vector before each of some moves, and after the last. Each is made to sum to one."""
    found = np.empty((len(kinds), len(logs)))
    with np.errstate(divide="ignore", invalid="ignore"):
        for row, kind in enumerate(kinds.tolist()):
            found[row] = logs
            logs = move(logs, kind)
            logs -= np.logaddexp.reduce(logs)
    return found, logs


def _product(logs: FloatArray, matrix: FloatArray) -> FloatArray:
    """Return log(exp(logs) @ matrix). Only the sums that may have underflowed are made in logs."""
    top = logs.max()
    sums = np.exp(logs - top) @ matrix
    found: FloatArray = np.log(sums) + top
    if sums.min() < _FAINT:
        possible = logs > -np.inf
        faint = (sums < _FAINT) & (possible @ matrix > 0)
        terms = logs[possible, None] + np.log(matrix[np.ix_(possible, faint)])
        found[faint] = np.logaddexp.reduce(terms)
    return found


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
