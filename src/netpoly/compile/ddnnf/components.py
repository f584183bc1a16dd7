"""Kernels that split what is left of a formula into parts that share no variable."""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.ddnnf.propagation import NONE, WORK, Solver

GROUP, VARIABLE, CLAUSE = range(3)


class Items(NamedTuple):
    """The variables and clauses of a formula in one list, each variable before its clauses.

    Item `i` stands for the items from `i` to `ends[i]`, which only in a group are more than
    itself. Its literals run from `starts[i]` to `starts[i + 1]`: a variable has one, and a group
    has one for each variable outside it that occurs within.

    Attributes:
        outputs: By item, the variable whose *gate* it is part of, or NONE. A gate is an unseen
            variable with clauses that give it exactly one value, whatever the others are.
        gate_clauses: Those of variable `v`, from `gate_starts[v]` to `gate_starts[v + 1]`.
    """

    size: int
    kinds: Buffer
    ends: Buffer
    starts: Buffer
    literals: Buffer
    outputs: Buffer
    gate_starts: Buffer
    gate_clauses: Buffer


class Components(NamedTuple):
    """A stack of components: `members[starts[c]:starts[c + 1]]` are the items of `c`, rising.

    Learned clauses are no part of any.

    Attributes:
        loose: How many variables the latest split left assigned or free, and then those.
        occurrences: By variable, the clauses and groups that it had left at its latest split.
        leaders: By variable, a lower one of the same component, or itself.
        readers: By variable, its open items outside its own gate.
        homes: By variable, its new component.
        survivors: The items that a split found open, each with one of its variables in `anchors`.
    """

    room: int
    members: Buffer
    starts: Buffer
    loose: Buffer
    occurrences: Buffer
    readers: Buffer
    leaders: Buffer
    homes: Buffer
    survivors: Buffer
    anchors: Buffer
    cursors: Buffer


def split(solver: Solver, items: Items, parts: Components, parent: int, top: int) -> int:
    """Push the components that are left of `parent` on a stack of `top`. Return its new height."""
    survivors, first = _survey(solver, items, parts, parent), top
    if items.gate_starts[solver.variables] > 0:
        survivors = _drop_unread_gates(solver, items, parts, survivors)
    for index in range(survivors):
        item = parts.survivors[index]
        if items.kinds[item] != VARIABLE:
            parts.anchors[index] = _unite(solver, items, parts, item)
        else:
            variable = parts.anchors[index] = items.literals[items.starts[item]] >> 1
            parts.leaders[variable], parts.occurrences[variable] = variable, 0
    parts.loose[0] = 0
    for index in range(survivors):
        variable = parts.anchors[index]
        if items.kinds[parts.survivors[index]] == VARIABLE:
            if parts.occurrences[variable] == 0:
                parts.loose[0] += 1
                parts.loose[parts.loose[0]] = variable
                continue
            parts.homes[variable] = parts.homes[parts.leaders[variable]]
            if parts.leaders[variable] == variable:
                parts.homes[variable], parts.starts[top + 1] = top, 0
                top += 1
        parts.starts[parts.homes[variable] + 1] += 1
    for home in range(first, top):  # sizes become positions
        parts.cursors[home] = parts.starts[home]
        parts.starts[home + 1] += parts.starts[home]
    for index in range(survivors):
        if parts.occurrences[parts.anchors[index]] > 0:
            home = parts.homes[parts.anchors[index]]
            parts.members[parts.cursors[home]] = parts.survivors[index]
            parts.cursors[home] += 1
    return top


def _survey(solver: Solver, items: Items, parts: Components, parent: int) -> int:
    """List a component's variables and open items, looking into each group that was touched."""
    survivors = visits = 0
    for index in range(parts.starts[parent], parts.starts[parent + 1]):
        item = parts.members[index]
        stop = items.ends[item]
        while item < stop:
            visits += 1
            if items.kinds[item] == VARIABLE or _is_open(solver, items, item):
                parts.survivors[survivors] = item
                survivors += 1
                item = items.ends[item]
            else:
                item += 1
    solver.counters[WORK] += visits
    return survivors


def _drop_unread_gates(solver: Solver, items: Items, parts: Components, survivors: int) -> int:
    """Take out each gate that no open item reads, since it counts as 1. Return how many are left.

    So an input that settles an AND takes with it all that only fed the other inputs.
    """
    readers, unread = parts.readers, parts.anchors
    for index in range(survivors):
        item = parts.survivors[index]
        if items.kinds[item] == VARIABLE:
            readers[items.literals[items.starts[item]] >> 1] = 0
            continue
        for position in range(items.starts[item], items.starts[item + 1]):
            variable = items.literals[position] >> 1
            readers[variable] += variable != items.outputs[item]
    waiting = kept = 0
    for index in range(survivors):
        item = parts.survivors[index]
        output = items.outputs[item]
        if items.kinds[item] == VARIABLE and _is_unread(solver, parts, output):
            unread[waiting] = output
            waiting += 1
    if waiting == 0:
        return survivors
    while waiting > 0:
        waiting = _release_inputs(solver, items, parts, unread[waiting - 1], waiting - 1)
    for index in range(survivors):
        item = parts.survivors[kept] = parts.survivors[index]
        kept += not _is_unread(solver, parts, items.outputs[item])
    return kept


def _is_unread(solver: Solver, parts: Components, output: int) -> bool:
    return bool(output != NONE and parts.readers[output] == 0 and solver.values[2 * output] == 0)


def _release_inputs(solver: Solver, items: Items, parts: Components, output: int, top: int) -> int:
    """Push the gates that only this one read on a stack in `anchors`. Return its new height."""
    for index in range(items.gate_starts[output], items.gate_starts[output + 1]):
        clause = items.gate_clauses[index]
        if _is_open(solver, items, clause):
            for position in range(items.starts[clause], items.starts[clause + 1]):
                variable = items.literals[position] >> 1
                if variable != output and solver.values[2 * variable] == 0:
                    parts.readers[variable] -= 1
                    parts.anchors[top] = variable
                    is_gate = items.gate_starts[variable] < items.gate_starts[variable + 1]
                    top += is_gate and parts.readers[variable] == 0
    return top


def _is_open(solver: Solver, items: Items, item: int) -> bool:
    """Return whether a clause has no true literal, or a group has a boundary with no value."""
    lowest = -1 if items.kinds[item] == CLAUSE else 0
    for position in range(items.starts[item], items.starts[item + 1]):
        if not lowest <= solver.values[items.literals[position]] <= 0:
            return False
    return bool(items.starts[item] < items.starts[item + 1])


def _unite(solver: Solver, items: Items, parts: Components, item: int) -> int:
    """Put an item's unassigned variables in one component, and return its leader."""
    leaders = parts.leaders
    leader = -1
    for position in range(items.starts[item], items.starts[item + 1]):
        if solver.values[items.literals[position]] == 0:
            variable = items.literals[position] >> 1
            parts.occurrences[variable] += 1
            while leaders[variable] != variable:
                leaders[variable] = leaders[leaders[variable]]
                variable = leaders[variable]
            if leader < 0:
                leader = variable
            leaders[max(leader, variable)] = min(leader, variable)
            leader = min(leader, variable)
    return leader
