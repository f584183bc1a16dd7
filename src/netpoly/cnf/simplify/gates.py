"""Definitions that a variable's own clauses give: AND, OR, XOR, multiplexers and any other gate.

Some clauses *define* a variable if no setting of the rest lets it take both values. That is so if
they contradict each other once it is struck from them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import neg

from netpoly.cnf.simplify.clauses import Clause

MOST_PAIRS = 4096
"""A variable with more pairs of opposed clauses is left alone."""

_MOST_BRANCHES = 128  # enough for a table over six inputs


def definition(
    variable: int, clauses: Sequence[Clause], branches: int = _MOST_BRANCHES
) -> set[Clause] | None:
    """Return some of a variable's clauses that define it. With no branches, only AND and OR are."""
    struck = {variable, -variable}
    rests = [(clause - struck, 1 << place) for place, clause in enumerate(clauses)]
    core = _refute(rests, iter(range(branches)))
    return None if core is None else {c for place, c in enumerate(clauses) if core >> place & 1}


def resolvents(
    variable: int, first: Sequence[Clause], second: Sequence[Clause]
) -> Iterator[Clause]:
    """Yield all but the tautologies. The first clauses hold the variable, the second negate it."""
    struck = {variable, -variable}
    for clause in first:
        opposed = frozenset(map(neg, clause - struck))
        for other in second:
            if opposed.isdisjoint(other):
                yield (clause | other) - struck


def is_total(variable: int, clauses: set[Clause]) -> bool:
    """Return whether some value of a variable satisfies these clauses, whatever the rest are."""
    sides = ([clause for clause in clauses if sign * variable in clause] for sign in (1, -1))
    return next(resolvents(variable, *sides), None) is None


def _refute(clauses: list[tuple[Clause, int]], branches: Iterator[int]) -> int | None:
    """Return the sources of a contradiction as bits, which each clause carries. None if none is."""
    while units := {literal: bits for rest, bits in clauses if len(rest) == 1 for literal in rest}:
        falsified = {-literal: bits for literal, bits in units.items()}
        remaining = []
        for rest, bits in clauses:
            false = rest.intersection(falsified)
            for literal in false:
                bits |= falsified[literal]
            if len(false) == len(rest):
                return bits
            if rest.isdisjoint(units):
                remaining.append((rest - false, bits))
        clauses = remaining
    literals = frozenset().union(*(rest for rest, _ in clauses))
    pure = literals.difference(map(neg, literals))
    clauses = [(rest, bits) for rest, bits in clauses if pure.isdisjoint(rest)]
    if not clauses or next(branches, None) is None:
        return None
    shortest = min((rest for rest, _ in clauses), key=len)
    literal = min(shortest)
    first = _refute([*clauses, (frozenset([literal]), 0)], branches)
    second = None if first is None else _refute([*clauses, (frozenset([-literal]), 0)], branches)
    return None if first is None or second is None else first | second
