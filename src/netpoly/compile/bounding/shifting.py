"""The kernel that raises a problem's floor by moving costs between its tables, and prunes states.

A sweep is one of sequential reweighted message passing (Kolmogorov, 2015), made in place. Each
variable draws what its states must pay from the tables behind it, and shares that among the
tables ahead. No setting's cost changes, unless it is at or over the ceiling.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.bounding.problem import CostNetwork

_FORBIDDEN = 1e30  # a guess that must meet an infinite cost meets as few as it can


class Findings(NamedTuple):
    """What shifting leaves.

    Attributes:
        wants_one: Whether any one best setting will do, so that dominated states may die.
        regrets: By state, at least how far above the floor any setting with it was.
        guess: A setting that follows those.
        components: By variable, the least one that it is connected with.
        cursors: Scratch, by table.
    """

    wants_one: bool
    regrets: Buffer
    guess: Buffer
    components: Buffer
    cursors: Buffer


def shift_costs(
    problem: CostNetwork, findings: Findings, ceiling: float, rounds: int, least_share: float
) -> float:
    """Sweep up and down until a round closes less than a share of the gap, and return how often.

    With no ceiling, the gap is taken to be what all rounds have gained. The count is negative if
    the rounds ran out first.
    """
    first, done, is_gaining = problem.floor[0], 0, True
    while is_gaining and done < rounds and problem.floor[0] < ceiling:
        before = problem.floor[0]
        for step in range(2 * problem.variable_count):
            is_upward = step < problem.variable_count
            variable = step if is_upward else 2 * problem.variable_count - 1 - step
            _visit(problem, findings.regrets, variable, is_upward, ceiling)
        done += 1
        gap = ceiling - before if ceiling < math.inf else before - first
        is_gaining = done == 1 or problem.floor[0] - before > least_share * gap
    if problem.floor[0] < ceiling:
        _guess(problem, findings)
        for variable in range(problem.variable_count if findings.wants_one else 0):
            _drop_dominated(problem, variable, findings.guess[variable])
        _connect(problem, findings.components)
    return -done if is_gaining else done


def _visit(
    problem: CostNetwork, regrets: Buffer, variable: int, is_upward: bool, ceiling: float
) -> None:
    unary, first = problem.unary, problem.state_offsets[variable]
    behind = ahead = 0
    for use in range(problem.use_offsets[variable], problem.use_offsets[variable + 1]):
        place = problem.uses[use]
        ahead += not _is_end(problem, place, is_upward)
        if not _is_end(problem, place, not is_upward):
            behind += 1
            _draw(problem, variable, place)
    least = math.inf
    for state in range(first, first + problem.sizes[variable]):
        least = min(least, unary[state])
    problem.floor[0] += least
    if not problem.floor[0] < ceiling:
        return
    for state in range(first, first + problem.sizes[variable]):
        regret = unary[state] - least
        regrets[state] = regret if problem.floor[0] + regret < ceiling else math.inf
        unary[state] = regrets[state]
        if ahead and regrets[state] < math.inf:
            unary[state] *= max(behind - ahead, 0) / max(behind, ahead)
    for use in range(problem.use_offsets[variable], problem.use_offsets[variable + 1]):
        if not _is_end(problem, problem.uses[use], is_upward):
            for state in range(problem.sizes[variable]):
                share = regrets[first + state] / max(behind, ahead)
                if share > 0:
                    _add(problem, problem.uses[use], state, share)


def _is_end(problem: CostNetwork, place: int, is_last: bool) -> bool:
    """Return whether a place is the last of its scope, or else the first."""
    is_end: bool = problem.scope_offsets[problem.owners[place] + is_last] == place + is_last
    return is_end


def _draw(problem: CostNetwork, variable: int, place: int) -> None:
    """Move the least cost that a table has for each state to that state."""
    costs, first = problem.costs, problem.state_offsets[variable]
    stride, end = problem.strides[place], problem.entry_offsets[problem.owners[place] + 1]
    skip = stride * (problem.sizes[variable] - 1)
    for state in range(problem.sizes[variable]):
        if problem.unary[first + state] < math.inf:
            entry = problem.entry_offsets[problem.owners[place]] + state * stride
            least, left = math.inf, stride
            while entry < end:
                least = costs[entry] if costs[entry] < least else least
                entry, left = (entry + 1, left - 1) if left > 1 else (entry + 1 + skip, stride)
            problem.unary[first + state] += least
            if 0 < least < math.inf:
                _add(problem, place, state, -least)


def _add(problem: CostNetwork, place: int, state: int, cost: float) -> None:
    """Add to each of a table's entries with one state."""
    stride, end = problem.strides[place], problem.entry_offsets[problem.owners[place] + 1]
    skip = stride * (problem.sizes[problem.scopes[place]] - 1)
    entry, left = problem.entry_offsets[problem.owners[place]] + state * stride, stride
    while entry < end:
        problem.costs[entry] += cost
        entry, left = (entry + 1, left - 1) if left > 1 else (entry + 1 + skip, stride)


def _guess(problem: CostNetwork, findings: Findings) -> None:
    """Give each variable its best state, given the earlier ones: its tables' first axes."""
    cursors = findings.cursors
    for table in range(problem.table_count):
        cursors[table] = problem.entry_offsets[table]
    for variable in range(problem.variable_count):
        first, end = problem.use_offsets[variable], problem.use_offsets[variable + 1]
        best, least = 0, math.inf
        for state in range(problem.sizes[variable]):
            cost = problem.unary[problem.state_offsets[variable] + state]
            for use in range(first, end if cost < least else first):
                stride, own = problem.strides[problem.uses[use]], _FORBIDDEN
                start = cursors[problem.owners[problem.uses[use]]] + state * stride
                for entry in range(start, start + stride):
                    own = min(own, problem.costs[entry])
                cost += own
            if cost < least:
                best, least = state, cost
        findings.guess[variable] = best
        for use in range(first, end):
            cursors[problem.owners[problem.uses[use]]] += best * problem.strides[problem.uses[use]]


def _drop_dominated(problem: CostNetwork, variable: int, rival: int) -> None:
    """Kill each state that a rival matches, whatever states the neighbours have (Goldstein)."""
    unary, first = problem.unary, problem.state_offsets[variable]
    for state in range(problem.sizes[variable]):
        if state != rival and unary[first + state] < math.inf:
            excess = unary[first + state] - unary[first + rival]
            for use in range(problem.use_offsets[variable], problem.use_offsets[variable + 1]):
                if excess > -math.inf:
                    excess += _least_excess(problem, problem.uses[use], state, rival)
            if excess >= 0:
                unary[first + state] = math.inf


def _least_excess(problem: CostNetwork, place: int, state: int, rival: int) -> float:
    costs, stride = problem.costs, problem.strides[place]
    skip, apart = stride * (problem.sizes[problem.scopes[place]] - 1), stride * (rival - state)
    entry = problem.entry_offsets[problem.owners[place]] + state * stride
    least, left = math.inf, stride
    while entry < problem.entry_offsets[problem.owners[place] + 1]:
        if costs[entry] < math.inf:
            least = min(least, costs[entry] - costs[entry + apart])
        entry, left = (entry + 1, left - 1) if left > 1 else (entry + 1 + skip, stride)
    return least


def _connect(problem: CostNetwork, components: Buffer) -> None:
    for variable in range(problem.variable_count):
        components[variable] = variable
    for table in range(problem.table_count):
        for place in range(problem.scope_offsets[table] + 1, problem.scope_offsets[table + 1]):
            one = _root(components, problem.scopes[place - 1])
            other = _root(components, problem.scopes[place])
            components[max(one, other)] = min(one, other)
    for variable in range(problem.variable_count):
        components[variable] = components[components[variable]]


def _root(components: Buffer, variable: int) -> int:
    while components[variable] != variable:
        components[variable] = components[components[variable]]
        variable = components[variable]
    return variable
