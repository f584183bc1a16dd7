"""Kernels that assign literals, propagate units by watched literals, and learn from conflicts.

Here variables count from 0, and the literals of `v` are `2 * v` (false) and `2 * v + 1` (true).
"""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer

NONE = -1
TRAIL, PROPAGATED, LEVEL, CLAUSES, CONFLICTS, WORK, ASSERTED = range(7)
COUNTERS = 7

_DECAY_PERIOD = 256  # conflicts in which activities lose half their weight


class Solver(NamedTuple):
    """Clauses, the formula's and then learned ones, and a partial assignment.

    Attributes:
        first_watch: By literal, a linked list through `next_watch`. Watch `2 * c + k` is on
            literal `k` of clause `c`.
        last_use: By clause, the last conflict that it helped to explain.
        values: By literal: 1 if true, -1 if false, else 0.
        reasons: By variable, the clause that implied it; NONE for a decision or a unit.
        units: By variable, a literal that the formula is known to entail, or NONE.
        phases: By variable, its latest literal.
        activity: By variable, how often it took part in recent conflicts.
    """

    variables: int
    counters: Buffer
    starts: Buffer
    literals: Buffer
    first_watch: Buffer
    next_watch: Buffer
    last_use: Buffer
    values: Buffer
    trail: Buffer
    levels: Buffer
    reasons: Buffer
    units: Buffer
    phases: Buffer
    activity: Buffer
    seen: Buffer


def assign(solver: Solver, literal: int, reason: int) -> None:
    """Make a literal true at the current level."""
    solver.values[literal] = 1
    solver.values[literal ^ 1] = -1
    solver.levels[literal >> 1] = solver.counters[LEVEL]
    solver.reasons[literal >> 1] = reason
    solver.trail[solver.counters[TRAIL]] = literal
    solver.counters[TRAIL] += 1


def undo(solver: Solver, height: int) -> None:
    """Shorten the trail."""
    for index in range(height, solver.counters[TRAIL]):
        literal = solver.trail[index]
        solver.values[literal] = solver.values[literal ^ 1] = 0
        solver.phases[literal >> 1] = literal
    solver.counters[TRAIL] = solver.counters[PROPAGATED] = height


def watch_all(solver: Solver) -> None:
    """Link the watches afresh, on the literals that they were on."""
    for literal in range(2 * solver.variables):
        solver.first_watch[literal] = NONE
    for watch in range(2 * solver.counters[CLAUSES]):
        _link(solver, watch)


def entail(solver: Solver) -> float:
    """Start a solver by propagating its units. Return a false clause, or NONE."""
    watch_all(solver)
    for variable in range(solver.variables):
        if solver.units[variable] != NONE:
            assign(solver, solver.units[variable], NONE)
    return propagate(solver)


def propagate(solver: Solver) -> int:
    """Assign every literal that is the last hope of a clause. Return a false clause, or NONE."""
    counters = solver.counters
    while counters[PROPAGATED] < counters[TRAIL]:
        conflict = _visit_watches(solver, solver.trail[counters[PROPAGATED]] ^ 1)
        counters[PROPAGATED] += 1
        if conflict != NONE:
            return conflict
    return NONE


def learn(solver: Solver, conflict: int) -> int:
    """Resolve a false clause until one literal of the current level is left, and keep the result.

    That literal, which holds one level down, is left in ASSERTED. Return its reason.
    """
    counters, literals, seen = solver.counters, solver.literals, solver.seen
    learned: int = counters[CLAUSES]
    start = solver.starts[learned]
    solver.starts[learned + 1] = start + 1
    unresolved = _resolve(solver, conflict)
    asserts_already = unresolved == 1
    index = counters[TRAIL]
    while unresolved > 0:
        index -= 1
        variable = solver.trail[index] >> 1
        if seen[variable]:
            unresolved -= 1
            if unresolved > 0 and solver.reasons[variable] != NONE:
                unresolved += _resolve(solver, solver.reasons[variable])
            seen[variable] = 0
    asserted = counters[ASSERTED] = literals[start] = solver.trail[index] ^ 1
    end = _minimize(solver, start + 1, solver.starts[learned + 1])
    _count_conflict(solver)
    if end == start + 1:
        solver.units[asserted >> 1] = asserted
        return NONE
    if asserts_already:
        return conflict
    for position in range(start + 2, end):  # watch the literal that will be undone first
        if solver.levels[literals[position] >> 1] > solver.levels[literals[start + 1] >> 1]:
            literals[position], literals[start + 1] = literals[start + 1], literals[position]
    solver.starts[learned + 1] = end
    solver.last_use[learned] = counters[CONFLICTS]
    counters[CLAUSES] += 1
    _link(solver, 2 * learned)
    _link(solver, 2 * learned + 1)
    return learned


def _link(solver: Solver, watch: int) -> None:
    literal = solver.literals[solver.starts[watch >> 1] + (watch & 1)]
    solver.next_watch[watch] = solver.first_watch[literal]
    solver.first_watch[literal] = watch


def _visit_watches(solver: Solver, falsified: int) -> int:
    """Move each watch off a false literal, or else imply the clause's other watched literal."""
    literals, values = solver.literals, solver.values
    previous, watch = NONE, solver.first_watch[falsified]
    while watch != NONE:
        solver.counters[WORK] += 1
        clause: int = watch >> 1
        following, start = solver.next_watch[watch], solver.starts[clause]
        other = literals[start + 1 - (watch & 1)]
        position = end = solver.starts[clause + 1]
        if values[other] <= 0:
            position = start + 2
            while position < end and values[literals[position]] < 0:
                position += 1
        if position < end:
            literals[start + (watch & 1)], literals[position] = literals[position], falsified
            _link(solver, watch)
            if previous == NONE:
                solver.first_watch[falsified] = following
            else:
                solver.next_watch[previous] = following
        elif values[other] < 0:
            return clause
        else:
            previous = watch
            if values[other] == 0:
                assign(solver, other, clause)
        watch = following
    return NONE


def _resolve(solver: Solver, clause: int) -> int:
    """Add a clause's new literals to the one being learned. Count those of the current level."""
    end = solver.counters[CLAUSES] + 1
    solver.last_use[clause] = solver.counters[CONFLICTS]
    current = 0
    for position in range(solver.starts[clause], solver.starts[clause + 1]):
        literal = solver.literals[position]
        variable = literal >> 1
        if not solver.seen[variable] and solver.levels[variable] > 0:
            solver.seen[variable] = 1
            solver.activity[variable] += 1.0
            if solver.levels[variable] == solver.counters[LEVEL]:
                current += 1
            else:
                solver.literals[solver.starts[end]] = literal
                solver.starts[end] += 1
    return current


def _minimize(solver: Solver, start: int, end: int) -> int:
    """Drop the literals that follow from the others, clear `seen`, and return the new end."""
    literals = solver.literals
    kept = start
    for position in range(start, end):
        literal = literals[position]
        if not _follows(solver, solver.reasons[literal >> 1]):
            literals[position], literals[kept] = literals[kept], literal
            kept += 1
    for position in range(start, end):
        solver.seen[literals[position] >> 1] = 0
    return kept


def _follows(solver: Solver, reason: int) -> bool:
    if reason == NONE:
        return False
    for position in range(solver.starts[reason], solver.starts[reason + 1]):
        variable = solver.literals[position] >> 1
        if not solver.seen[variable] and solver.levels[variable] > 0:
            return False
    return True


def _count_conflict(solver: Solver) -> None:
    solver.counters[CONFLICTS] += 1
    if solver.counters[CONFLICTS] % _DECAY_PERIOD == 0:
        for variable in range(solver.variables):
            solver.activity[variable] *= 0.5
