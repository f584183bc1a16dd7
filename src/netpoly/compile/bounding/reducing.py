"""The kernel that writes a problem smaller: dead states dropped, and easy variables eliminated."""

from __future__ import annotations

import math
from typing import NamedTuple

from netpoly.arrays import Buffer
from netpoly.compile.bounding.problem import CostNetwork

TABLES, VARIABLES, STEPS, WORK, COUNTERS = range(5)
MOST_AXES = 32
"""Of a table that elimination makes, whose every axis has two states or more."""

_GONE = -1


class Steps(NamedTuple):
    """How eliminated variables follow from the rest.

    Step `s` has the variables from `offsets[s]`: first the eliminated one, and then the axes of a
    table of its best states, which starts at `choice_offsets[s]`.
    """

    offsets: Buffer
    variables: Buffer
    choice_offsets: Buffer
    choices: Buffer


class Arena(NamedTuple):
    """Room for a reduction. Until the last step, variables and `state_offsets` are the source's.

    Attributes:
        room: The entries of `problem.costs`, and of `steps.choices`.
        scratch_room: Those of `entries` and `sums`.
        sizes, kept: By variable of the source, how many of its states live, and which.
        identity: Like `kept`, for tables that hold only those.
        numbers: By variable of the source, its number in the result, or -1 if it is gone.
        first_use: Starts a list, through `problem.uses`, of a variable's places in scopes.
        axes, entries: The variables of the table in the making, and where another has its entries.
    """

    problem: CostNetwork
    steps: Steps
    room: int
    scratch_room: int
    counters: Buffer
    sizes: Buffer
    kept: Buffer
    identity: Buffer
    numbers: Buffer
    first_use: Buffer
    degrees: Buffer
    is_absorbed: Buffer
    is_queued: Buffer
    queue: Buffer
    marks: Buffer
    axes: Buffer
    entries: Buffer
    sums: Buffer


def reduce_problem(
    source: CostNetwork, arena: Arena, order: Buffer, limit: int, summed: int
) -> float:
    """Write an equivalent of `source` to `arena.problem`, and return its floor.

    Variables are tried in an order, and again when a neighbour goes. One goes if the table that
    replaces its tables is no larger than they are, or than `limit`.

    Unless `summed` is negative, only that many of the order go, and their probabilities are added.
    Costs may then be negative, and the floor is NaN if one of them had to stay.
    """
    for counter in range(COUNTERS):
        arena.counters[counter] = 0
    problem = arena.problem
    problem.floor[0] = source.floor[0]
    _keep_states(source, arena)
    if problem.floor[0] < math.inf:
        for table in range(source.table_count):
            _copy_table(source, arena, table)
        for place in range(summed):
            if arena.numbers[order[place]] != _GONE:
                count = _neighbours(arena, order[place], limit)
                if count < 0:
                    return math.nan
                _eliminate(arena, order[place], count, True)
        _eliminate_easy(arena, order, source.variable_count if summed < 0 else 0, limit)
        for table in range(arena.counters[TABLES]):
            _absorb(arena, table)
        _pack_variables(arena, source.variable_count)
        _pack_tables(arena)
        _index_uses(problem, arena.counters[VARIABLES], arena.counters[TABLES])
    floor: float = problem.floor[0]
    return floor


def _keep_states(source: CostNetwork, arena: Arena) -> None:
    problem = arena.problem
    for variable in range(source.variable_count):
        first, size = source.state_offsets[variable], 0
        for state in range(source.sizes[variable]):
            if source.unary[first + state] < math.inf:
                problem.unary[first + size] = source.unary[first + state]
                arena.kept[first + size], arena.identity[first + size] = state, size
                size += 1
        problem.state_offsets[variable] = first
        problem.sizes[variable] = arena.sizes[variable] = size
        arena.first_use[variable], arena.degrees[variable], arena.marks[variable] = -1, 0, 0
        arena.numbers[variable] = 0 if size > 1 else _GONE
        if size <= 1:
            problem.floor[0] += problem.unary[first] if size else math.inf


def _copy_table(source: CostNetwork, arena: Arena, table: int) -> None:
    count = 0
    for place in range(source.scope_offsets[table], source.scope_offsets[table + 1]):
        if arena.sizes[source.scopes[place]] > 1:
            arena.axes[count + 1] = source.scopes[place]
            count += 1
    _sort_axes(arena.axes, count)
    length = _find_entries(source, table, arena, arena.kept, 1, count + 1)
    costs, start = arena.problem.costs, arena.problem.entry_offsets[arena.counters[TABLES]]
    for entry in range(length):
        costs[start + entry] = source.costs[arena.entries[entry]]
    _file_table(arena, count, length)


def _sort_axes(axes: Buffer, count: int) -> None:
    """Axis 0 is kept for a variable that is being eliminated."""
    for end in range(2, count + 1):
        variable, place = axes[end], end
        while place > 1 and axes[place - 1] > variable:
            axes[place] = axes[place - 1]
            place -= 1
        axes[place] = variable


def _find_entries(
    source: CostNetwork, table: int, arena: Arena, states: Buffer, first_axis: int, end_axis: int
) -> int:
    """List where a table has its entry for each setting of some axes, and return how many."""
    entries, strides, offsets = arena.entries, arena.marks, arena.problem.state_offsets
    first, end = source.scope_offsets[table], source.scope_offsets[table + 1]
    entries[0], stride = source.entry_offsets[table], 1
    for place in range(end - 1, first - 1, -1):
        variable = source.scopes[place]
        strides[variable] = stride
        if arena.sizes[variable] == 1:
            entries[0] += stride * states[offsets[variable]]
        stride *= source.sizes[variable]
    length = 1
    for axis in range(end_axis - 1, first_axis - 1, -1):
        variable = arena.axes[axis]
        for state in range(arena.sizes[variable] - 1, -1, -1):
            step, start = states[offsets[variable] + state] * strides[variable], state * length
            for entry in range(length):
                entries[start + entry] = entries[entry] + step
        length *= arena.sizes[variable]
    for place in range(first, end):
        strides[source.scopes[place]] = 0
    arena.counters[WORK] += 2 * length + 40 * (end_axis - first_axis)
    return length


def _file_table(arena: Arena, count: int, length: int) -> None:
    """Take in the entries that follow the last table, as a table over the axes from 1."""
    problem, table = arena.problem, arena.counters[TABLES]
    start, first = problem.entry_offsets[table], problem.scope_offsets[table]
    if count == 0:
        problem.floor[0] += problem.costs[start]
    elif count == 1:
        states = problem.state_offsets[arena.axes[1]]
        for state in range(length):
            problem.unary[states + state] += problem.costs[start + state]
    else:
        for place in range(first, first + count):
            variable = problem.scopes[place] = arena.axes[1 + place - first]
            problem.owners[place], problem.uses[place] = table, arena.first_use[variable]
            arena.first_use[variable] = place
            arena.degrees[variable] += 1
        problem.scope_offsets[table + 1] = first + count
        problem.entry_offsets[table + 1] = start + length
        arena.is_absorbed[table] = 0
        arena.counters[TABLES] += 1


def _eliminate_easy(arena: Arena, order: Buffer, variable_count: int, limit: int) -> None:
    for place in range(variable_count):
        arena.queue[place], arena.is_queued[place] = order[place], 1
    head, tail = 0, variable_count
    while head < tail:
        variable = arena.queue[head % variable_count]
        head += 1
        arena.is_queued[variable] = 0
        count = -1 if arena.numbers[variable] == _GONE else _neighbours(arena, variable, limit)
        if count >= 0:
            _eliminate(arena, variable, count, False)
        for axis in range(1, count + 1):
            if not arena.is_queued[arena.axes[axis]]:
                arena.is_queued[arena.axes[axis]] = 1
                arena.queue[tail % variable_count] = arena.axes[axis]
                tail += 1


def _neighbours(arena: Arena, variable: int, limit: int) -> int:
    """Make a variable and its neighbours the axes. Return their count, or -1 if it should stay."""
    problem, axes = arena.problem, arena.axes
    count, length, replaced = 0, 1, 0
    most = min(
        arena.scratch_room // arena.sizes[variable],
        arena.room - problem.entry_offsets[arena.counters[TABLES]],
        arena.room - arena.steps.choice_offsets[arena.counters[STEPS]],
    )
    axes[0], arena.marks[variable] = variable, 1
    use, previous = arena.first_use[variable], -1
    while use >= 0 and length <= most:
        table = problem.owners[use]
        if not arena.is_absorbed[table]:
            previous = use
            replaced += problem.entry_offsets[table + 1] - problem.entry_offsets[table]
            for place in range(problem.scope_offsets[table], problem.scope_offsets[table + 1]):
                other = problem.scopes[place]
                if not arena.marks[other] and length <= most:
                    count += 1
                    axes[count], arena.marks[other] = other, 1
                    length *= arena.sizes[other]
        elif previous < 0:
            arena.first_use[variable] = problem.uses[use]
        else:
            problem.uses[previous] = problem.uses[use]
        use = problem.uses[use]
    for axis in range(count + 1):
        arena.marks[axes[axis]] = 0
    return count if length <= min(most, max(limit, replaced)) else -1


def _eliminate(arena: Arena, variable: int, count: int, is_summed: bool) -> None:
    problem, steps, sums, step = arena.problem, arena.steps, arena.sums, arena.counters[STEPS]
    _sort_axes(arena.axes, count)
    length = 1
    for axis in range(count + 1):
        steps.variables[steps.offsets[step] + axis] = arena.axes[axis]
        length *= arena.sizes[arena.axes[axis]] if axis else 1
    for entry in range(length * arena.sizes[variable]):
        sums[entry] = 0.0
    use = arena.first_use[variable]
    while use >= 0:
        if not arena.is_absorbed[problem.owners[use]]:
            _add_table(arena, problem.owners[use], 0, count + 1, sums, 0)
        use = problem.uses[use]
    start, choices = problem.entry_offsets[arena.counters[TABLES]], steps.choice_offsets[step]
    for state in range(arena.sizes[variable]):
        own = problem.unary[problem.state_offsets[variable] + state]
        for entry in range(length):
            cost = own + sums[state * length + entry]
            if is_summed and state > 0:
                problem.costs[start + entry] = _either(cost, problem.costs[start + entry])
            elif state == 0 or cost < problem.costs[start + entry]:
                problem.costs[start + entry], steps.choices[choices + entry] = cost, state
    steps.offsets[step + 1] = steps.offsets[step] + count + 1
    steps.choice_offsets[step + 1] = choices + length
    arena.numbers[variable] = _GONE
    arena.counters[STEPS] += 1
    arena.counters[WORK] += 3 * length * arena.sizes[variable]
    _file_table(arena, count, length)


def _either(one: float, other: float) -> float:
    """Return the cost of the sum of two probabilities."""
    low, high = min(one, other), max(one, other)
    return low - math.log1p(math.exp(low - high)) if high < math.inf else low


def _add_table(
    arena: Arena, table: int, first_axis: int, end_axis: int, sums: Buffer, start: int
) -> None:
    """Move a table's costs into some sums over more axes."""
    problem = arena.problem
    for entry in range(_find_entries(problem, table, arena, arena.identity, first_axis, end_axis)):
        sums[start + entry] += problem.costs[arena.entries[entry]]
    arena.is_absorbed[table] = 1


def _absorb(arena: Arena, table: int) -> None:
    """Add a table to another that has all its variables, which tightens the bound."""
    problem = arena.problem
    if arena.is_absorbed[table]:
        return
    first, end = problem.scope_offsets[table], problem.scope_offsets[table + 1]
    rarest = problem.scopes[first]
    for place in range(first, end):
        arena.marks[problem.scopes[place]] = 1
        if arena.degrees[problem.scopes[place]] < arena.degrees[rarest]:
            rarest = problem.scopes[place]
    use, host = arena.first_use[rarest], -1
    while use >= 0 and host < 0:
        other, shared = problem.owners[use], 0
        for place in range(problem.scope_offsets[other], problem.scope_offsets[other + 1]):
            shared += arena.marks[problem.scopes[place]]
        if shared == end - first and other != table and not arena.is_absorbed[other]:
            host = other
        use = problem.uses[use]
    arena.counters[WORK] += 4 * arena.degrees[rarest]
    for place in range(first, end):
        arena.marks[problem.scopes[place]] = 0
    if host >= 0:
        count = problem.scope_offsets[host + 1] - problem.scope_offsets[host]
        for axis in range(count):
            arena.axes[axis] = problem.scopes[problem.scope_offsets[host] + axis]
        _add_table(arena, table, 0, count, problem.costs, problem.entry_offsets[host])


def _pack_variables(arena: Arena, variable_count: int) -> None:
    problem, count, end = arena.problem, 0, 0
    for variable in range(variable_count):
        if arena.numbers[variable] != _GONE:
            first, size = problem.state_offsets[variable], arena.sizes[variable]
            for state in range(size):
                problem.unary[end + state] = problem.unary[first + state]
            problem.state_offsets[count], problem.sizes[count] = end, size
            arena.numbers[variable] = count
            count += 1
            end += size
    problem.state_offsets[count], arena.counters[VARIABLES] = end, count


def _pack_tables(arena: Arena) -> None:
    problem = arena.problem
    count = places = entries = first = start = 0
    for table in range(arena.counters[TABLES]):
        end, stop = problem.scope_offsets[table + 1], problem.entry_offsets[table + 1]
        if not arena.is_absorbed[table]:
            stride = stop - start
            for place in range(first, end):
                variable = problem.scopes[places] = arena.numbers[problem.scopes[place]]
                stride //= problem.sizes[variable]
                problem.owners[places], problem.strides[places] = count, stride
                places += 1
            for entry in range(stop - start if entries < start else 0):
                problem.costs[entries + entry] = problem.costs[start + entry]
            entries += stop - start
            count += 1
            problem.scope_offsets[count], problem.entry_offsets[count] = places, entries
        first, start = end, stop
    arena.counters[TABLES] = count


def _index_uses(problem: CostNetwork, variable_count: int, table_count: int) -> None:
    offsets, places = problem.use_offsets, problem.scope_offsets[table_count]
    for variable in range(variable_count + 1):
        offsets[variable] = 0
    for place in range(places):
        offsets[problem.scopes[place]] += 1
    for variable in range(variable_count):
        offsets[variable + 1] += offsets[variable]
    for place in range(places - 1, -1, -1):
        offsets[problem.scopes[place]] -= 1
        problem.uses[offsets[problem.scopes[place]]] = place


def follow_steps(steps: Steps, count: int, sizes: Buffer, states: Buffer) -> float:
    """Overwrite the states of eliminated variables with the best for those of the others."""
    for step in range(count - 1, -1, -1):
        entry = 0
        for place in range(steps.offsets[step] + 1, steps.offsets[step + 1]):
            entry = entry * sizes[steps.variables[place]] + states[steps.variables[place]]
        choice = steps.choices[steps.choice_offsets[step] + entry]
        states[steps.variables[steps.offsets[step]]] = choice
    return 0.0
