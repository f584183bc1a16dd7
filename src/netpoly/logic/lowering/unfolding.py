"""Cycles as plain gates: Gaussian elimination of linear recursion, and unfolding of any other."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Sequence

from netpoly import costs, limits
from netpoly.anytime import check_time
from netpoly.errors import LimitExceeded
from netpoly.logic.lowering.fixpoint import Bodies
from netpoly.logic.lowering.net import FALSE, TRUE, LoopRule, Net, Test


class Unfolding:
    """The algebra of a net's tests, with limits on the rules copied and on the new `gates`."""

    true = TRUE
    false = FALSE

    def __init__(self, net: Net, memory: int, gates: float = math.inf) -> None:
        self._net, self._gates, self._first = net, gates, len(net.sizes)
        self._most = min(limits.MAX_UNFOLDED_RULES, memory // costs.LOWERED_RULE_BYTES)
        self._left = self._most
        self.negate = net.negate
        self.disjoin = net.disjoin

    def conjoin(self, tests: Iterable[Test]) -> Test:
        self._left -= 1
        if self._left < 0:
            why = "" if self._most == limits.MAX_UNFOLDED_RULES else " that fit in memory"
            raise LimitExceeded(
                f"unfolding it needs more than the limit of {self._most:,} rules{why}"
            )
        if len(self._net.sizes) - self._first > self._gates:
            raise LimitExceeded(f"unfolding it needs more than the limit of {self._gates:,} gates")
        return self._net.conjoin(tests)


def bodies_of(size: int, clauses: Iterable[LoopRule]) -> Bodies[Test]:
    """Return the clauses of a cycle of `size` atoms, by head."""
    bodies: dict[int, list[tuple[Test, Sequence[int]]]] = {atom: [] for atom in range(size)}
    for head, body, condition in clauses:
        bodies[head].append((condition, body))
    return bodies


def is_linear(clauses: Iterable[LoopRule]) -> bool:
    """Return whether no body holds more than one atom of the cycle."""
    return all(len(clause.body) <= 1 for clause in clauses)


def elimination_order(size: int, clauses: Iterable[LoopRule], widest: int) -> list[int] | None:
    """Return an order for `eliminate`, unless some atom would have over `widest` neighbours."""
    neighbours: list[set[int]] = [set() for _ in range(size)]
    for head, body, _ in clauses:
        for atom in body:
            neighbours[head].add(atom)
            neighbours[atom].add(head)
    heap = sorted((len(others), atom) for atom, others in enumerate(neighbours))
    order: dict[int, None] = {}
    while heap:
        degree, atom = heapq.heappop(heap)
        if atom in order or degree != len(neighbours[atom]):
            continue
        if degree > widest:
            return None
        order[atom] = None
        for other in neighbours[atom]:
            neighbours[other] |= neighbours[atom]
            neighbours[other] -= {atom, other}
            heapq.heappush(heap, (len(neighbours[other]), other))
    return list(order)


def eliminate(algebra: Unfolding, clauses: Iterable[LoopRule], order: list[int]) -> dict[int, Test]:
    """Return the least model of linear clauses, by substituting away one atom at a time.

    An atom cannot support itself, so a term that leads back to its own head is dropped.
    """
    outside = len(order)
    terms: list[dict[int, list[Test]]] = [{} for _ in order]
    readers: list[dict[int, None]] = [{} for _ in range(outside + 1)]
    for head, body, condition in clauses:
        source = body[0] if body else outside
        terms[head].setdefault(source, []).append(condition)
        readers[source][head] = None
    rows: dict[int, dict[int, Test]] = {}
    for atom in order:
        check_time()
        row = rows[atom] = {source: algebra.disjoin(own) for source, own in terms[atom].items()}
        for reader in (reader for reader in readers[atom] if reader not in rows):
            link = algebra.disjoin(terms[reader].pop(atom))
            for source, condition in row.items():
                if source != reader:
                    terms[reader].setdefault(source, []).append(algebra.conjoin([link, condition]))
                    readers[source][reader] = None
    values = {outside: TRUE}
    for atom in reversed(order):
        values[atom] = algebra.disjoin(
            algebra.conjoin([condition, values[source]]) for source, condition in rows[atom].items()
        )
    return values
