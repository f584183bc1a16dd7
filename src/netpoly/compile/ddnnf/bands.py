"""An order for long formulas, such as plans and unrolled circuits: from one end to the other.

Greedy orders follow single facts through time, and so can be ten times as wide.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from netpoly.arrays import IntArray, int_array
from netpoly.graph.greedy import Scopes


def banded_order(scopes: Scopes) -> tuple[IntArray, int]:
    """Return an elimination order, breadth first and reversed, and a bound on its width.

    It ends near the lowest variable, which is where an encoder's time begins.
    """
    variables = scopes.variables.tolist()
    members = [variables[start:end] for start, end in pairwise(scopes.offsets.tolist())]
    holders: list[list[int]] = [[] for _ in range(scopes.variable_count)]
    for scope, held in enumerate(members):
        for variable in held:
            holders[variable].append(scope)

    def walk(start: int) -> list[int]:
        reached, seen, crossed = [start], {start}, set[int]()
        for variable in reached:
            for scope in holders[variable]:
                if scope not in crossed:
                    crossed.add(scope)
                    reached += [other for other in members[scope] if other not in seen]
                    seen.update(members[scope])
        return reached

    placed: dict[int, None] = {}
    for variable in range(scopes.variable_count):
        if variable not in placed:
            far_end = walk(variable)[-1]
            placed.update(dict.fromkeys(walk(walk(far_end)[-1])))
    order = int_array(list(placed))
    return order[::-1].copy(), _widest_front(scopes, np.argsort(order))


def _widest_front(scopes: Scopes, places: IntArray) -> int:
    """Return the most variables, up to any place, that share a scope with one beyond it."""
    lengths, reach = np.diff(scopes.offsets), places.copy()
    ends = np.maximum.reduceat(places[scopes.variables], scopes.offsets[:-1][lengths > 0])
    np.maximum.at(reach, scopes.variables, np.repeat(ends, lengths[lengths > 0]))
    return int((1 - np.bincount(reach, minlength=len(places))).cumsum().max(initial=0))
