"""Clauses by predicate, with indexes built on demand for the arguments that calls bind."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, repeat
from operator import itemgetter
from typing import Any, TypeAlias

from netpoly.logic.clauses import Clause
from netpoly.logic.facts import Facts
from netpoly.logic.terms import Indicator, Term, Var, indicator, is_ground

Entry: TypeAlias = tuple[int, Term, Clause | None, int]
"""A head: its place in its predicate, its term, its clause, and its number there, from 1.

A certain fact needs no clause.
"""

Path: TypeAlias = int | tuple[int, int]
"""The position of an argument, or of a part of a compound argument (0 for its name)."""

QUESTIONS = frozenset({("query", 1), ("evidence", 1), ("evidence", 2)})
"""The predicates that state what a program asks and observes."""

_Index: TypeAlias = list[tuple[Callable[[Term], Term], Mapping[Term, tuple[int, ...]]]]


def shadowed(name: str) -> str:
    """Return the name that a builtin or a library's predicate keeps if a program defines it too."""
    return f"${name}/own"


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


def _ground_paths(head: Term, bound: tuple[Path, ...]) -> list[Path]:
    """Return the bound paths at which a head is ground, and such parts of its other arguments."""
    paths: list[Path] = []
    for path in bound:
        if is_ground(part := _part(head, path)):
            paths.append(path)
        elif isinstance(path, int) and isinstance(part, tuple):
            paths += [(path, i) for i, each in enumerate(part) if is_ground(each)]
    return paths


def _key(paths: tuple[Path, ...]) -> Callable[[Term], Term]:
    if all(isinstance(path, int) for path in paths):
        return itemgetter(*paths or (0,))
    return lambda term: tuple([_part(term, path) for path in paths])


def _buckets(keys: list[Term], places: Sequence[int]) -> Mapping[Term, tuple[int, ...]]:
    """Return the places that have each key."""
    unique = dict(zip(keys, zip(places, strict=True), strict=True))
    if len(unique) == len(keys):
        return unique
    buckets = defaultdict(list)
    for key, place in zip(keys, places, strict=True):
        buckets[key].append(place)
    return dict(zip(buckets, map(tuple, buckets.values()), strict=True))


class Predicate:
    """The heads with one name and arity, in order.

    Attributes:
        only_facts: Whether all of its clauses are ground and have no body.
        internal: Whether it is part of the engine or its library, and not of a user's program.
        by_mode: Other clauses with the same answers in another order, that are quicker for a call
            with these free arguments.
        code: What the engine has compiled for each kind of call.
    """

    __slots__ = (
        "_entries",
        "_indexes",
        "_runs",
        "by_mode",
        "code",
        "heads",
        "internal",
        "only_facts",
    )

    def __init__(self, *, internal: bool = False) -> None:
        self.heads: list[Term] = []
        self.only_facts = True
        self.internal = internal
        self.by_mode: Mapping[tuple[int, ...] | None, Predicate] = {}
        self._entries: list[Any] = []  # None for a fact of a run that nothing has needed
        self._runs: list[tuple[int, Facts, Sequence[int]]] = []
        self._indexes: dict[tuple[Path, ...], _Index] = {}
        self.code: dict[object, Any] = {}

    @property
    def entries(self) -> list[Entry]:
        """All of its heads, with their clauses."""
        for first, _, _ in self._runs:
            self.entry(first)
        self._runs = []
        return self._entries

    def entry(self, place: int) -> Entry:
        """Return one head, with its clause."""
        entries: list[Entry] = self._entries
        if runs := not entries[place] and self._runs:
            first, facts, places = runs[bisect_right(runs, place, key=itemgetter(0)) - 1]
            end, clauses = first + len(places), map(facts.clauses.__getitem__, places)
            entries[first:end] = zip(count(first), self.heads[first:end], clauses, repeat(1))
        return entries[place]

    def add(self, head: Term, clause: Clause | None = None, outcome: int = 1) -> None:
        """Add a head after the others."""
        self._entries.append((len(self.heads), head, clause, outcome))
        self.heads.append(head)
        if self.only_facts and not is_fact(clause):
            self.only_facts = False
        if self._indexes or self.code:
            self._indexes, self.code = {}, {}

    def add_run(self, facts: Facts, places: Sequence[int], heads: list[Term]) -> None:
        """Add those facts of a run that are its own."""
        self._runs.append((len(self.heads), facts, places))
        self._entries += repeat(None, len(heads))
        self.heads += heads
        self._indexes, self.code = {}, {}

    def copy(self) -> Predicate:
        """Return a predicate with the same heads, to add to."""
        other = Predicate(internal=self.internal)
        other.heads, other.only_facts = self.heads.copy(), self.only_facts
        other._runs, other._entries = self._runs.copy(), self._entries.copy()
        return other

    def candidates(self, call: Term, bound: tuple[Path, ...]) -> Sequence[Entry]:
        """Return, in order, the heads whose ground parts equal the call's at `bound`."""
        places, entries = self.places(call, bound), self._entries
        if len(places) == 1:
            return (entries[places[0]] or self.entry(places[0]),)
        return [entries[place] or self.entry(place) for place in places] if places else ()

    def places(self, call: Term, bound: tuple[Path, ...]) -> Sequence[int]:
        """Return the places of the `candidates`."""
        if not bound:
            return range(len(self.heads))
        index = self._indexes.get(bound)
        if index is None:
            index = self._indexes[bound] = self._index(bound)
        found: Sequence[int] = ()
        for key, buckets in index:
            if places := buckets.get(key(call)):
                found = sorted((*found, *places)) if found else places
        return found

    def _index(self, bound: tuple[Path, ...]) -> _Index:
        """Hash each head on those of the bound positions at which it is ground."""
        heads = self.heads
        if self.only_facts:
            key = _key(bound)
            return [(key, _buckets(list(map(key, heads)), range(len(heads))))]
        groups = defaultdict(list)
        for place, head in enumerate(heads):
            ground = bound if is_ground(head) else _ground_paths(head, bound)
            groups[tuple(ground)].append(place)
        keys = {paths: _key(paths) for paths in groups}
        return [
            (key, _buckets([key(heads[place]) for place in groups[paths]], groups[paths]))
            for paths, key in keys.items()
        ]


class Database:
    """The predicates of a program."""

    def __init__(self, clauses: Iterable[Clause | Facts] = (), *, internal: bool = False) -> None:
        self.predicates: dict[Indicator, Predicate] = {}
        self._own: dict[Indicator, Predicate] = {}
        self._internal = internal
        for clause in clauses:
            if isinstance(clause, Clause):
                self.add(clause)
            else:
                for key, places, heads in clause.predicates:
                    self.declare(key).add_run(clause, places, heads)

    def __contains__(self, predicate: Indicator) -> bool:
        return predicate in self.predicates

    def size(self) -> int:
        """Return the number of heads."""
        return sum(len(predicate.heads) for predicate in self.predicates.values())

    def own_predicates(self) -> list[Indicator]:
        """Return the model's predicates, without queries, evidence and those made by rewriting."""
        return [key for key in self.predicates if key not in QUESTIONS and key[0][:1] != "$"]

    def unused_name(self, name: str, arity: int) -> str:
        """Return a name like the given one for a new predicate."""
        while (name, arity) in self.predicates:
            name += "_"
        return name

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
