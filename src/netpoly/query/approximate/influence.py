"""The kernel that bounds a marginal from the tables around its variable, whatever lies beyond.

The odds of two states are a product over the variable's tables, as it changes state in one after
another. Each factor is a ratio of two means over the table's other variables, in the model without
that table. Their marginals there are bounded in the same way, or else taken as anything (Weitz,
2006; Mooij and Kappen, 2008). A variable is on the path at most once, so no stack is needed.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from netpoly.arrays import Buffer

NONE = -1
TARGET, VARIABLE = range(2)
_MARGIN = 1 + 1e-11  # for rounding
_LEAST_HIGH, _LEAST_ODDS = 1e-12, 1e-100  # an upper bound is raised before it can underflow


class Web(NamedTuple):
    """Tables in flat arrays, as in `Tables`.

    Attributes:
        pair_offsets: Where the pairs of each variable's states start.
        members: The tables of each variable, in rising order, from `member_offsets` on.
        pulls: For each table, about how far one of its variables can move another.
        works: What a visit to each variable takes; infinite if one of its tables has a zero.
    """

    sizes: Buffer
    state_offsets: Buffer
    pair_offsets: Buffer
    member_offsets: Buffer
    members: Buffer
    scope_offsets: Buffer
    scopes: Buffer
    strides: Buffer
    entry_offsets: Buffer
    entries: Buffer
    pulls: Buffer
    works: Buffer


class Path(NamedTuple):
    """The variables that wait for each other's bounds.

    Attributes:
        progress: The place of the TARGET, and the VARIABLE at the end of the path.
        places: For each variable its present table in `members`, or NONE if it is off the path.
        axes: Its place in that table's scope; `budgets` and `pulls` have what is left to share.
        givers: The table whose further variables are bounded given this one, or NONE.
        odds: For each pair of states, the most that the first is likelier than the second.
        lows: With `highs`, the bounds on each state, as they were last needed.
        row_lows: With `row_highs`, by entry, those on the rows of a table that `is_removed`.
        found: The low and the high for each state of the targets, at its place among all states.
    """

    progress: Buffer
    places: Buffer
    axes: Buffer
    callers: Buffer
    givers: Buffer
    budgets: Buffer
    pulls: Buffer
    is_removed: Buffer
    odds: Buffer
    lows: Buffer
    highs: Buffer
    row_lows: Buffer
    row_highs: Buffer
    found: Buffer


def explore(web: Web, path: Path, targets: Buffer, count: int, budget: float, work: float) -> float:
    """Go on bounding targets, each within a budget. Pause after some work, and return how many."""
    done, variable = path.progress[TARGET], path.progress[VARIABLE]
    while done < count and work > 0:
        other, share = targets[done], budget
        if variable != NONE:
            other, share = _next_visit(web, path, variable)
        if other != NONE:
            _enter(web, path, other, variable, share)
            variable, work = other, work - web.works[other]
            continue
        _leave(web, path, variable)
        if path.callers[variable] == NONE:
            for state in range(web.state_offsets[variable], web.state_offsets[variable + 1]):
                path.found[2 * state] = max(path.found[2 * state], path.lows[state])
                path.found[2 * state + 1] = min(path.found[2 * state + 1], path.highs[state])
            done += 1
        variable = path.callers[variable]
    path.progress[TARGET], path.progress[VARIABLE] = done, variable
    return float(done)


def _enter(web: Web, path: Path, variable: int, caller: int, budget: float) -> None:
    path.callers[variable], path.budgets[variable] = caller, budget - web.works[variable]
    path.places[variable], path.axes[variable] = web.member_offsets[variable], NONE
    path.pulls[variable] = 0.0
    for place in range(web.member_offsets[variable], web.member_offsets[variable + 1]):
        if not path.is_removed[web.members[place]]:
            path.pulls[variable] += web.pulls[web.members[place]]
    for pair in range(web.pair_offsets[variable], web.pair_offsets[variable + 1]):
        path.odds[pair] = 1.0


def _next_visit(web: Web, path: Path, variable: int) -> tuple[int, float]:
    """Go through a variable's tables, up to a neighbour that its share of the budget pays for."""
    while path.places[variable] < web.member_offsets[variable + 1]:
        table = web.members[path.places[variable]]
        end = web.scope_offsets[table + 1]
        if path.axes[variable] == NONE and not path.is_removed[table]:
            path.is_removed[table], path.axes[variable] = 1, web.scope_offsets[table]
            for entry in range(web.entry_offsets[table], web.entry_offsets[table + 1]):
                path.row_lows[entry] = path.row_highs[entry] = 1.0
        while NONE < path.axes[variable] < end:
            other = web.scopes[path.axes[variable]]
            if path.places[other] == NONE and path.givers[other] == NONE:
                pull = web.pulls[table] / (end - web.scope_offsets[table] - 1)
                share = path.budgets[variable] * pull / max(path.pulls[variable], pull)
                path.pulls[variable] -= pull
                if share >= web.works[other]:
                    path.budgets[variable] -= share
                    return other, share
            if other != variable:
                _assume(web, path, other, table)
                _weigh(web, path, table, path.axes[variable])
            path.axes[variable] += 1
        if path.axes[variable] == end:
            _put_back(web, path, variable, table)
        path.places[variable] += 1
        path.axes[variable] = NONE
    return NONE, 0.0


def _assume(web: Web, path: Path, variable: int, table: int) -> None:
    """Allow any state, but to a Boolean on the path: it has left state 1 in its earlier tables."""
    first, size, place = web.state_offsets[variable], web.sizes[variable], path.places[variable]
    for state in range(first, first + size):
        path.lows[state], path.highs[state] = 0.0, 1.0
    if size == 2 and place != NONE:
        held = int(table > web.members[place])
        path.lows[first + held], path.highs[first + 1 - held] = 1.0, 0.0


def _weigh(web: Web, path: Path, table: int, axis: int) -> None:
    """Multiply the bounds on a table's rows by those on the states of one of its variables."""
    variable, entry = web.scopes[axis], web.entry_offsets[table]
    while entry < web.entry_offsets[table + 1]:
        for state in range(web.state_offsets[variable], web.state_offsets[variable + 1]):
            for _ in range(web.strides[axis]):
                path.row_lows[entry] *= path.lows[state]
                path.row_highs[entry] *= path.highs[state]
                entry += 1


def _put_back(web: Web, path: Path, variable: int, table: int) -> None:
    """Multiply a variable's odds by the most that a table can add to them."""
    size, stride, path.is_removed[table] = web.sizes[variable], 0, 0
    for axis in range(web.scope_offsets[table], web.scope_offsets[table + 1]):
        if web.scopes[axis] == variable:
            stride = web.strides[axis]
        elif path.givers[web.scopes[axis]] == table:
            path.givers[web.scopes[axis]] = NONE
    for one in range(size):
        for other in range(size):
            if one != other:
                pair = web.pair_offsets[variable] + one * size + other
                ratio = _most_ratio(web, path, table, size, stride, one, other)
                path.odds[pair] = max(path.odds[pair] * ratio, _LEAST_ODDS)


def _most_ratio(
    web: Web, path: Path, table: int, size: int, stride: int, one: int, other: int
) -> float:
    """Give most weight to the rows above a ratio, which raises it until none can (Dinkelbach)."""
    most = 0.0
    while True:
        above, below, start = 0.0, 0.0, web.entry_offsets[table]
        while start < web.entry_offsets[table + 1]:
            for row in range(start, start + stride):
                top, bottom = web.entries[row + one * stride], web.entries[row + other * stride]
                weight = path.row_highs[row] if top > most * bottom else path.row_lows[row]
                above += weight * top
                below += weight * bottom
            start += size * stride
        if not above > most * below:
            return most
        most = _MARGIN * above / below


def _leave(web: Web, path: Path, variable: int) -> None:
    """Turn a variable's odds into bounds, and hand them to its caller with the unspent budget."""
    size, pairs, caller = web.sizes[variable], web.pair_offsets[variable], path.callers[variable]
    for one in range(size):
        most = least = 0.0
        for other in range(size):
            most += path.odds[pairs + other * size + one]
            least += 1 / path.odds[pairs + one * size + other]
        state = web.state_offsets[variable] + one
        path.lows[state] = 1 / most if most < math.inf else 0.0
        path.highs[state] = max(1 / least, _LEAST_HIGH)
    path.places[variable] = NONE
    if caller != NONE:
        table = path.givers[variable] = web.members[path.places[caller]]
        _weigh(web, path, table, path.axes[caller])
        path.axes[caller] += 1
        path.budgets[caller] += path.budgets[variable]
