"""Clauses by predicate, with indexes built on demand for the arguments that calls bind."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import TypeAlias

from netpoly.logic.clauses import Clause
from netpoly.logic.terms import Indicator, Term, Var, indicator, is_ground

Entry: TypeAlias = tuple[int, Term, Clause | None, int]
"""A head: its place in its predicate, its term, its clause, and its number there, from 1.

A certain fact needs no clause.
"""

Path: TypeAlias = int | tuple[int, int]
"""The position of an argument, or of a part of a compound argument (0 for its name)."""

QUESTIONS = frozenset({("query", 1), ("evidence", 1), ("evidence", 2)})
"""The predicates that state what a program asks and observes."""

_Index: TypeAlias = list[tuple[Callable[[Term], Term], dict[Term, list[Entry]]]]


def is_fact(clause: Clause | None) -> bool:
    """Return whether a clause is ground and has no body."""
    return clause is None or (not clause.variables and clause.body == "true")


def _part(term: Term, path: Path) -> Term:
    """Return what is at a path: a variable on the way to it, or None if there is no such part."""
    if isinstance(path, int):
        return term[path]
    argument = term[path[0]]
    if isinstance(argument, tuple) and path[1] < len(argument):
        return argument[path[1]]
    return argument if type(argument) is Var else None


def _key(paths: tuple[Path, ...]) -> Callable[[Term], Term]:
    if all(isinstance(path, int) for path in paths):
        return itemgetter(*paths or (0,))
    return lambda term: tuple([_part(term, path) for path in paths])


class Predicate:
    """The heads with one name and arity, in order.

    Attributes:
        only_facts: Whether all of its clauses are ground and have no body.
        internal: Whether it is part of the engine or its library, and not of a user's program.
    """

    __slots__ = ("_indexes", "entries", "internal", "only_facts")

    def __init__(self, *, internal: bool = False) -> None:
        self.entries: list[Entry] = []
        self.only_facts = True
        self.internal = internal
        self._indexes: dict[tuple[Path, ...], _Index] = {}

    def add(self, head: Term, clause: Clause | None = None, outcome: int = 1) -> None:
        """Add a head after the others."""
        self.entries.append((len(self.entries), head, clause, outcome))
        if self.only_facts and not is_fact(clause):
            self.only_facts = False
        if self._indexes:
            self._indexes = {}

    def copy(self) -> Predicate:
        """Return a predicate with the same heads, to add to."""
        other = Predicate(internal=self.internal)
        other.entries, other.only_facts = self.entries.copy(), self.only_facts
        return other

    def candidates(self, call: Term, bound: tuple[Path, ...]) -> Sequence[Entry]:
        """Return, in order, the heads whose ground parts equal the call's at `bound`."""
        if not bound:
            return self.entries
        index = self._indexes.get(bound)
        if index is None:
            index = self._indexes[bound] = self._index(bound)
        found: Sequence[Entry] = ()
        for key, buckets in index:
            if bucket := buckets.get(key(call)):
                found = sorted([*found, *bucket]) if found else bucket
        return found

    def _index(self, bound: tuple[Path, ...]) -> _Index:
        """Hash each head on those of the bound positions at which it is ground."""
        groups: dict[tuple[Path, ...], list[Entry]] = {}
        if self.only_facts:
            groups[bound] = self.entries
        else:
            for entry in self.entries:
                ground = tuple([place for place in bound if is_ground(_part(entry[1], place))])
                groups.setdefault(ground, []).append(entry)
        index: _Index = []
        for places, entries in groups.items():
            key = _key(places)
            buckets: dict[Term, list[Entry]] = {}
            for entry in entries:
                buckets.setdefault(key(entry[1]), []).append(entry)
            index.append((key, buckets))
        return index


class Database:
    """The predicates of a program."""

    def __init__(self, clauses: Iterable[Clause] = (), *, internal: bool = False) -> None:
        self.predicates: dict[Indicator, Predicate] = {}
        self._own: dict[Indicator, Predicate] = {}
        self._internal = internal
        for clause in clauses:
            self.add(clause)

    def __contains__(self, predicate: Indicator) -> bool:
        return predicate in self.predicates

    def size(self) -> int:
        """Return the number of heads."""
        return sum(len(predicate.entries) for predicate in self.predicates.values())

    def own_predicates(self) -> list[Indicator]:
        """Return the model's predicates, without queries, evidence and those made by rewriting."""
        return [key for key in self.predicates if key not in QUESTIONS and key[0][:1] != "$"]

    def declare(self, key: Indicator) -> Predicate:
        """Make a predicate known, even if it stays empty, and return it for adding to."""
        predicate = self._own.get(key)
        if predicate is None:
            inherited = self.predicates.get(key)
            predicate = inherited.copy() if inherited else Predicate(internal=self._internal)
            self.predicates[key] = self._own[key] = predicate
        return predicate

    def add(self, clause: Clause) -> None:
        """Add a clause after the others."""
        for outcome, head in enumerate(clause.heads, 1):
            self.declare(indicator(head)).add(head, clause, outcome)

    def add_facts(self, facts: Iterable[Term]) -> None:
        """Add certain ground facts."""
        for fact in facts:
            self.declare(indicator(fact)).add(fact)

    def extended(self, facts: Iterable[Term] = (), clauses: Iterable[Clause] = ()) -> Database:
        """Return a database with more in it, which shares the predicates that it leaves alone."""
        child = Database()
        child.predicates = self.predicates.copy()
        child.add_facts(facts)
        for clause in clauses:
            child.add(clause)
        return child
