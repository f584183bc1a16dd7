"""Many clauses with like heads, indexed by the facts that their bodies start with.

Among thousands of `same(A,B) :- has(A,word_n), has(B,word_n)`, the heads tell nothing. A call looks
up the facts `has(a,_)` instead, and tries only the clauses that name their words.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from netpoly.logic.clauses import Clause
from netpoly.logic.database import Entry, Path, Predicate
from netpoly.logic.terms import Indicator, Term, Var, indicator, is_ground, operands

_FEWEST = 16
"""Fewer clauses with one kind of guard are tried sooner than they are looked up."""


class _Guard(NamedTuple):
    """A kind of goal that facts answer.

    Attributes:
        given: Its arguments that a call binds, and `sources` where the call has them.
        constants: Its arguments that each clause states.
    """

    facts: Predicate
    given: tuple[int, ...]
    sources: tuple[int, ...]
    constants: tuple[int, ...]


class _Group:
    """The places of the clauses with one kind of guard, by their constants."""

    def __init__(self, guard: _Guard, goals: Mapping[int, Term]) -> None:
        self._guard, self._all = guard, list(goals)
        self._key: Callable[[Term], Term] = itemgetter(*guard.constants)
        self._places: dict[Term, list[int]] = defaultdict(list)
        for place, goal in goals.items():
            self._places[self._key(goal)].append(place)

    def places(self, call: Term) -> Sequence[int]:
        """Return those whose guard has an answer, or all if it is quicker to try them."""
        facts, given, sources, _ = self._guard
        goal = [None] * (max(given) + 1)
        for place, source in zip(given, sources, strict=True):
            goal[place] = call[source]
        found = facts.places(goal, given)
        if len(found) > _FEWEST * len(self._all):
            return self._all
        keys = {self._key(facts.heads[place]) for place in found}
        return [place for key in keys for place in self._places.get(key, ())]


class GuardIndex:
    """Finds heads as their predicate does, but leaves out clauses whose guard fails."""

    def __init__(self, predicate: Predicate, guarded: Mapping[_Guard, Mapping[int, Term]]) -> None:
        self._entries = predicate.entries
        self._groups = [_Group(guard, goals) for guard, goals in guarded.items()]
        self._other_places = sorted(set(range(len(self._entries))).difference(*guarded.values()))
        self._others = Predicate()
        for place in self._other_places:
            self._others.add(*self._entries[place][1:])

    def candidates(self, call: Term, bound: tuple[Path, ...]) -> Sequence[Entry]:
        """Return, in order, the heads that may give a call an answer."""
        places = [self._other_places[place] for place in self._others.places(call, bound)]
        for group in self._groups:
            places += group.places(call)
        return [self._entries[place] for place in sorted(places)]


def guard_index(
    predicate: Predicate, free: tuple[int, ...], predicates: Mapping[Indicator, Predicate]
) -> GuardIndex | None:
    """Return an index for the simple calls with some free arguments, if it would help them."""
    guarded: dict[_Guard, dict[int, Term]] = defaultdict(dict)
    for place, head, clause, _ in predicate.entries:
        if clause and clause.variables and type(head) is not str:
            bound = {n: head[n] for n in range(1, len(head)) if n not in free}
            if all(type(part) is Var for part in bound.values()):
                sources = {var: n for n, var in bound.items()}
                if found := _guard(clause, sources, predicates):
                    guarded[found[0]][place] = found[1]
    guarded = {guard: goals for guard, goals in guarded.items() if len(goals) >= _FEWEST}
    return GuardIndex(predicate, guarded) if guarded else None


def _guard(
    clause: Clause, sources: Mapping[Var, int], predicates: Mapping[Indicator, Predicate]
) -> tuple[_Guard, Term] | None:
    """Return the first goal with a bound variable and a constant, if only facts come before it."""
    for goal in operands(clause.body, ","):
        facts = predicates.get(indicator(goal)) if isinstance(goal, tuple) else None
        if not (facts and facts.only_facts):
            break
        given = tuple([n for n, part in enumerate(goal) if type(part) is Var and part in sources])
        constants = tuple([n for n in range(1, len(goal)) if is_ground(goal[n])])
        if given and constants:
            return _Guard(facts, given, tuple([sources[goal[n]] for n in given]), constants), goal
    return None
