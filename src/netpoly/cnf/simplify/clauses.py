"""Clauses that can be changed, and the changes that keep every model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from operator import neg
from typing import TypeAlias

Clause: TypeAlias = frozenset[int]


class Refuted(Exception):
    """The formula has no model."""


class ClauseSet:
    """Clauses of two or more DIMACS literals, with no repeat and no tautology.

    Attributes:
        holders: By literal, its clauses.
        units: The literals known to hold. After `settle`, their variables are in no clause.
        touched: The variables whose clauses changed since a reader last emptied this.
        work: The clauses looked at so far.
    """

    def __init__(self, clauses: Iterable[Iterable[int]]) -> None:
        self.holders: defaultdict[int, set[Clause]] = defaultdict(set)
        self.units: set[int] = set()
        self.touched: set[int] = set()
        self.work = 0
        self._new_units: list[int] = []
        self._new_clauses: list[Clause] = []
        for clause in clauses:
            self.add(frozenset(clause))

    def listed(self) -> list[Clause]:
        """Return the clauses, without the units."""
        return list(set().union(*self.holders.values()))

    def variables(self) -> list[int]:
        """Return the variables that are in some clause, rising."""
        return sorted({abs(literal) for literal, clauses in self.holders.items() if clauses})

    def around(self, variable: int) -> list[Clause]:
        """Return the clauses that hold a variable."""
        return [*self.holders[variable], *self.holders[-variable]]

    def add(self, clause: Clause) -> None:
        """Add a clause, or raise Refuted if it is empty."""
        if not clause:
            raise Refuted
        if len(clause) == 1:
            self._new_units += clause
        elif clause.isdisjoint(map(neg, clause)):
            for literal in clause:
                self.holders[literal].add(clause)
            self.touched.update(map(abs, clause))
            self._new_clauses.append(clause)

    def remove(self, clause: Clause) -> None:
        """Take a clause away."""
        for literal in clause:
            self.holders[literal].discard(clause)
        self.touched.update(map(abs, clause))

    def substitute(self, old: int, new: int) -> None:
        """Put one literal in the place of another, and likewise their negations."""
        for sign in (1, -1):
            for clause in list(self.holders[sign * old]):
                self.remove(clause)
                self.add(clause - {sign * old} | {sign * new})

    def settle(self, most_work: float) -> None:
        """Propagate units and, up to a total of work, let new clauses subsume or cut others."""
        while self._new_units or self._new_clauses:
            if self._new_units:
                self._assign(self._new_units.pop())
                continue
            clause = self._new_clauses.pop()
            if self.work < most_work and clause in self.holders[next(iter(clause))]:
                self._subsume_with(clause)

    def _assign(self, literal: int) -> None:
        if -literal in self.units:
            raise Refuted
        self.units.add(literal)
        for clause in self.around(literal):
            self.remove(clause)
            if literal not in clause:
                self.add(clause - {-literal})

    def _subsume_with(self, clause: Clause) -> None:
        holders = self.holders
        rarest = min(clause, key=lambda literal: len(holders[literal]) + len(holders[-literal]))
        others = self.around(rarest)
        self.work += len(others)
        for other in others:
            missing = clause - other
            if len(missing) == 1:
                (literal,) = missing
                if -literal in other:
                    self.remove(other)
                    self.add(other - {-literal})
            elif not missing and len(other) > len(clause):
                self.remove(other)
