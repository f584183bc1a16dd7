"""The order in which a sweep meets the atoms of a cycle: a search for a small frontier."""

from __future__ import annotations

import heapq
import itertools
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.arrays import int_array
from netpoly.graph.ordering import elimination_order, elimination_tree, varying_scopes

MAX_FRONTIER = 31
"""A node has a bit for each atom of the frontier, and one more, and no sweep ends with more."""

# Fitted on sparse random graphs: the factor by which an atom of the frontier multiplies the
# diagram's nodes, by how many of its neighbours have been met.
_GROWTH = (7, 7, 9, 11)
_STEP_SECONDS = 4e-5  # for each atom, and each order in the beam
_CANDIDATES = 8  # how many neighbours of one atom of the frontier are tried


class _Sweep(NamedTuple):
    """The start of an order. `met` is a bit set, and `trail` a linked list of it, last first."""

    promise: float
    cost: float
    met: int
    frontier: tuple[int, ...]
    trail: tuple[int, Any] | None


def sweep_order(size: int, groups: Iterable[Collection[int]], seconds: float) -> list[int] | None:
    """Return an order that brings the atoms of each group into view together, unless too wide."""
    neighbours = [0] * size
    for group in groups:
        for atom, other in itertools.permutations(group, 2):
            neighbours[atom] |= 1 << other
    found = _search(neighbours, max(2, min(int(seconds / _STEP_SECONDS) // size, size)))
    easy, hopeless = costs.SWEEP_ESTIMATES
    if found is None or found.cost > easy:
        found = _down_a_tree(neighbours, found.cost if found else hopeless) or found
    if found is None:
        return None
    order, trail = [], found.trail
    while trail is not None:
        atom, trail = trail
        order.append(atom)
    return order[::-1]


def _search(neighbours: Sequence[int], breadth: int) -> _Sweep | None:
    by_degree = sorted(range(len(neighbours)), key=lambda atom: neighbours[atom].bit_count())
    beam = [_Sweep(0, 0, 0, (), None)]
    for _ in neighbours:
        check_time()
        extended: dict[int, _Sweep] = {}
        for sweep in beam:
            candidates = {
                a for f in sweep.frontier for a in _atoms(neighbours[f] & ~sweep.met, _CANDIDATES)
            }
            fresh = (atom for atom in by_degree if not sweep.met >> atom & 1)
            for atom in candidates or itertools.islice(fresh, breadth):
                longer = _extend(sweep, atom, neighbours)
                if longer.met not in extended or longer.cost < extended[longer.met].cost:
                    extended[longer.met] = longer
        beam = heapq.nsmallest(breadth, extended.values(), key=lambda sweep: sweep.promise)
        if len(beam[0].frontier) >= MAX_FRONTIER:
            return None
    return beam[0]


def _down_a_tree(neighbours: Sequence[int], most: float) -> _Sweep | None:
    """Go down an elimination tree, each atom's largest branch last, unless that costs over `most`.

    The beam opens all branches of a graph that is like a tree, where this ends one at a time.
    """
    size = len(neighbours)
    ends = [end for a in range(size) for b in _atoms(neighbours[a] >> a) for end in (a, a + b)]
    scopes = varying_scopes(np.full(size, 2), np.arange(0, len(ends) + 1, 2), int_array(ends))
    order = elimination_order(scopes, most=most)
    parents, weights = elimination_tree(scopes, order).parents, [1] * (size + 1)
    branches: list[list[int]] = [[] for _ in weights]
    for atom in order.tolist():
        weights[parents[atom]] += weights[atom]
        branches[parents[atom]].append(atom)
    sweep, waiting = _Sweep(0, 0, 0, (), None), branches[-1]
    while waiting and sweep.cost < most:
        sweep = _extend(sweep, atom := waiting.pop(), neighbours)
        waiting += sorted(branches[atom], key=weights.__getitem__, reverse=True)
    return sweep if sweep.cost < most else None


def _extend(sweep: _Sweep, atom: int, neighbours: Sequence[int]) -> _Sweep:
    met = sweep.met | 1 << atom
    unmet = ~met
    frontier, ahead, nodes = [], 0, 1
    for other in (*sweep.frontier, atom):
        nodes *= _GROWTH[min((neighbours[other] & met).bit_count(), 3)]
        if waiting := neighbours[other] & unmet:
            frontier.append(other)
            ahead |= waiting
    cost = sweep.cost + nodes
    # The frontier to come lies between this one and the set of its unmet neighbours.
    outlook = _GROWTH[2] ** (1.5 + (len(frontier) + min(ahead.bit_count(), 2 * MAX_FRONTIER)) / 2)
    return _Sweep(cost + outlook, cost, met, tuple(frontier), (atom, sweep.trail))


def _atoms(atoms: int, most: int = sys.maxsize) -> Iterator[int]:
    for _ in range(min(most, atoms.bit_count())):
        yield (atoms & -atoms).bit_length() - 1
        atoms &= atoms - 1
