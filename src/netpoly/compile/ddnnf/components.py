"""Kernels that split what is left of a formula into parts that share no variable."""

from __future__ import annotations

from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.ddnnf.propagation import WORK, Solver

GROUP, VARIABLE, CLAUSE = range(3)


class Items(NamedTuple):
    """The variables and clauses of a formula in one list, each variable before its clauses.

    Item `i` stands for the items from `i` to `ends[i]`, which only in a group are more than
    itself. Its literals run from `starts[i]` to `starts[i + 1]`: a variable has one, and a group
    has one for each variable outside it that occurs within.
    """

    size: int
    kinds: Buffer
    ends: Buffer
    starts: Buffer
    literals: Buffer


class Components(NamedTuple):
    """A stack of components: `members[starts[c]:starts[c + 1]]` are the items of `c`, rising.

    Learned clauses are no part of any.

    Attributes:
        loose: How many variables the latest split left assigned or free, and then those.
        occurrences: By variable, the clauses and groups that it had left at its latest split.
        leaders: By variable, a lower one of the same component, or itself.
        homes: By variable, its new component.
        survivors: The items that a split found open, each with one of its variables in `anchors`.
    """

    room: int
    members: Buffer
    starts: Buffer
    loose: Buffer
    occurrences: Buffer
    leaders: Buffer
    homes: Buffer
    survivors: Buffer
    anchors: Buffer
    cursors: Buffer


def split(solver: Solver, items: Items, parts: Components, parent: int, top: int) -> int:
    """Push the components that are left of `parent` on a stack of `top`. Return its new height."""
    survivors, first = _survey(solver, items, parts, parent), top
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
            if items.kinds[item] == VARIABLE:
                anchor = items.literals[items.starts[item]] >> 1
                parts.leaders[anchor], parts.occurrences[anchor] = anchor, 0
            elif _is_open(solver, items, item):
                anchor = _unite(solver, items, parts, item)
            else:
                item += 1
                continue
            parts.survivors[survivors], parts.anchors[survivors] = item, anchor
            survivors += 1
            item = items.ends[item]
    solver.counters[WORK] += visits
    return survivors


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
