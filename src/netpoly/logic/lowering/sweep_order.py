"""The order in which a sweep meets the atoms of a cycle: a beam search for a small frontier."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from netpoly.anytime import check_time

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
            candidates = {a for f in sweep.frontier for a in _first(neighbours[f] & ~sweep.met)}
            fresh = (atom for atom in by_degree if not sweep.met >> atom & 1)
            for atom in candidates or itertools.islice(fresh, breadth):
                longer = _extend(sweep, atom, neighbours)
                if longer.met not in extended or longer.cost < extended[longer.met].cost:
                    extended[longer.met] = longer
        beam = heapq.nsmallest(breadth, extended.values(), key=lambda sweep: sweep.promise)
        if len(beam[0].frontier) >= MAX_FRONTIER:
            return None
    return beam[0]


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


def _first(atoms: int) -> Iterator[int]:
    for _ in range(min(_CANDIDATES, atoms.bit_count())):
        yield (atoms & -atoms).bit_length() - 1
        atoms &= atoms - 1
