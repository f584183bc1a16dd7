"""Lists that one recursion makes and another takes apart, made only as far as they are read.

`value(Images,V) :- symbols(Images,L), parse(L,V)` would derive and parse each of exponentially many
lists. Instead `L` is bound to a *promise*, `'$later'(Call)`, which stands for any answer of a
ground call of `symbols`. A copy of `parse` that needs more items than it has runs one clause of
`symbols`, which ends in another promise. Calls that have come to the same state before the same
promise share a table, so the work grows with the states and not with the lists.

That is right because each promise is kept exactly once: every clause on either side has a closed
list, or hands its tail to one goal. Only certain clauses change, since every variable of another is
part of its choice.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TypeAlias

from netpoly import costs
from netpoly.graph.walks import reached
from netpoly.logic.clauses import Clause
from netpoly.logic.database import Database, Predicate
from netpoly.logic.engine.shapes import goals_of
from netpoly.logic.engine.solver import library_for
from netpoly.logic.rewriting import has_cut
from netpoly.logic.terms import (
    NIL,
    Indicator,
    Term,
    Var,
    atom_of,
    chain_of,
    compound,
    indicator,
    make_list,
    most_general,
    split_list,
    substitute,
    subterms,
    variable,
    variables_of,
)

_Place: TypeAlias = tuple[Indicator, int]
"""A predicate and one of its arguments, counted from 1."""

_LATER, _NEXT, _SKIP = "$later", "$next", "$skip"
_MOST_SHAPES = 64
"""A reader gets a clause for each length that its lists may have so far, up to so many."""


def fused(database: Database, forced: Iterable[Term] = ()) -> Database:
    """Return a database with the same consequences, even when the atoms `forced` are set.

    It may meet errors that the written one does not.
    """
    return _Fusion(database, set(map(indicator, forced))).rewritten()


class _Fusion:
    def __init__(self, database: Database, intervened: set[Indicator]) -> None:
        self._database, self._intervened = database, intervened
        self._made: dict[Indicator, Predicate] = {}
        self._names: dict[object, str] = {}
        self._linear: dict[tuple[_Place, bool], bool] = {}
        rest, skip = variable(0), Clause(((_SKIP, NIL),))
        step = Clause(
            (compound(_SKIP, make_list([variable(1)], rest)),), (), (_SKIP, rest), ("_", "_")
        )
        self._plain: dict[Indicator, list[Clause]] = {(_SKIP, 1): [skip, step]}

    def rewritten(self) -> Database:
        for key, predicate in self._database.predicates.items():
            entries = () if predicate.only_facts else predicate.entries
            hosts = {
                c: self._host(c)
                for _, _, c, _ in entries
                if c and c.variables and not c.annotations
            }
            if any(hosts.values()):
                own = self._made[key] = Predicate()
                for _, head, clause, outcome in entries:
                    own.add(head, clause and (hosts.get(clause) or clause), outcome)
        if not self._made:
            return self._database
        database = self._database.extended()
        database.predicates.update(self._made)
        return database

    def _host(self, clause: Clause) -> Clause | None:
        """Return a clause with promises for the lists that its goals hand on, if there are any."""
        goals, known = goals_of(clause), set(variables_of(clause.heads[0]))
        made: dict[int, int] = {}
        read: dict[int, list[int]] = {}
        for index, goal in enumerate(goals[:-1]):
            new = [var for var in variables_of(goal) if var not in known]
            known.update(new)
            if len(new) != 1 or index in read or type(goal) is Var or new[0] not in goal:
                continue
            place = goal.index(new[0])
            if not self._is_linear((indicator(goal), place), making=True):
                continue
            taken = _handed(clause, new[0], after=index)
            if not (
                taken and self._is_linear((indicator(goals[taken[0]]), taken[1]), making=False)
            ):
                continue
            if self._is_uncertain(goal) and not has_cut(clause.body):
                made[index] = place
                read.setdefault(taken[0], []).append(taken[1])
        if not made or any(
            self._shape_count(indicator(goals[n]), read[n]) > _MOST_SHAPES for n in read
        ):
            return None
        for index, place in made.items():
            goals[index] = self._promise(goals[index], place)
        for index, places in read.items():
            goals[index] = self._reading(goals[index], places)
        return replace(clause, body=chain_of(",", goals))

    def _clauses(self, key: Indicator) -> list[Clause]:
        """Return those of a predicate, if they are few, certain and without cuts."""
        if key not in self._plain:
            predicate = self._predicate(key)
            is_few = predicate and len(predicate.heads) <= costs.MOST_ORDERED_GOALS
            entries = predicate.entries if predicate and is_few else ()
            clauses = [clause or Clause((head,)) for _, head, clause, _ in entries]
            is_plain = not any(each.annotations or has_cut(each.body) for each in clauses)
            self._plain[key] = clauses if is_plain and key not in self._intervened else []
        return self._plain[key]

    def _predicate(self, key: Indicator) -> Predicate | None:
        return self._database.predicates.get(key) or library_for(self._database).predicates.get(key)

    def _is_linear(self, start: _Place, *, making: bool) -> bool:
        """Return whether an argument is a list that a recursion makes, or reads, from the front."""
        if making and start[0] not in self._database and start[0][0] != "maplist":
            return False  # which spares most programs the library
        if (start, making) not in self._linear:
            places = list(reached([start], lambda each: self._onward(each, making) or ()))
            onward = [self._onward(each, making) for each in places]
            self._linear[start, making] = None not in onward and any(onward)
        return self._linear[start, making]

    def _onward(self, at: _Place, making: bool) -> list[_Place] | None:
        """Return the arguments that get the tails of one, or None if some tail has another use."""
        (key, place), found = at, []
        for clause in self._clauses(key):
            tail = split_list(clause.heads[0][place])[1]
            if tail == NIL:
                continue
            goals = goals_of(clause := clause if making else _skipping(clause, [place]))
            taken = _handed(clause, tail) if type(tail) is Var else None
            if not taken or (making and goals[taken[0]][taken[1]] is not tail):
                return None
            found.append((indicator(goals[taken[0]]), taken[1]))
        return found if self._clauses(key) else None

    def _is_uncertain(self, goal: Term) -> bool:
        """Guess from names alone, which also finds the goal that `maplist` is given."""
        named: dict[Term, list[Clause]] = {}
        for (name, _), predicate in self._database.predicates.items():
            places = range(min(len(predicate.heads), costs.MOST_ORDERED_GOALS))
            named.setdefault(name, []).extend(filter(None, [predicate.entry(n)[2] for n in places]))

        def names(terms: Iterable[Term]) -> list[Term]:
            parts = (part[0] if isinstance(part, tuple) else part for part in subterms(terms))
            return [part for part in parts if part in named]

        called = reached(names([goal]), lambda name: names(each.body for each in named[name]))
        return any(clause.annotations for name in called for clause in named[name])

    def _promise(self, goal: Term, place: int) -> Term:
        """Return a goal that promises its list if it may, once that is known to have an answer."""
        call = self._listless(goal, place)
        may, may_not = (compound("$may_promise", call, holds) for holds in ("true", "false"))
        promised = (
            may,
            compound("$possible", call),
            compound("=", goal[place], compound(_LATER, call)),
        )
        return compound(";", chain_of(",", promised), compound(",", may_not, goal))

    def _listless(self, goal: Term, place: int) -> Term:
        """Return a call of a copy without the list, which also names the clauses of `$next`."""
        key = indicator(goal)
        name, is_new = self._name(key, "promised", [place])
        for clause in self._clauses(key) if is_new else ():
            (head,), goals = clause.heads, goals_of(clause) or ["true"]
            call, listless = _without(head, place, name), goals.copy()
            if taken := _handed(clause, split_list(head[place])[1]):
                index, own = taken
                listless[index] = self._listless(goals[index], own)
                goals[index] = self._promise(goals[index], own)
            self._add(replace(clause, heads=(call,), body=chain_of(",", listless)), key)
            step = compound(_NEXT, call, head[place])
            self._add(replace(clause, heads=(step,), body=chain_of(",", goals)), None)
        return _without(goal, place, name)

    def _reading(self, goal: Term, places: Sequence[int]) -> Term:
        """Return a call of a copy that takes lists which end in promises."""
        key, places = indicator(goal), sorted(places)
        name, is_new = self._name(key, "reading", places)
        if is_new:
            depths = {place: self._depth(key, place) for place in places}
            for clause in _fetching((name, key[1]), depths):
                self._add(clause, key)
            for clause in self._clauses(key):
                for each in _ready(self._handing_on(clause, name, places), depths):
                    self._add(each, key)
        return compound(name, *goal[1:])

    def _handing_on(self, clause: Clause, name: str, places: Sequence[int]) -> Clause:
        clause = _skipping(clause, places)
        head, goals, read = clause.heads[0], goals_of(clause), dict[int, list[int]]()
        for place in places:
            if taken := _handed(clause, split_list(head[place])[1]):
                read.setdefault(taken[0], []).append(taken[1])
        for index, own in read.items():
            goals[index] = self._reading(goals[index], own)
        head = compound(name, *head[1:])
        return replace(clause, heads=(head,), body=chain_of(",", goals or ["true"]))

    def _depth(self, key: Indicator, place: int) -> int:
        """Return how many items tell a predicate's clauses apart."""
        lists = [split_list(clause.heads[0][place]) for clause in self._clauses(key)]
        return max(len(items) + bool(tail == NIL) for items, tail in lists)

    def _shape_count(self, key: Indicator, places: Sequence[int]) -> int:
        starts = [(key, place) for place in places]
        onward = reached(starts, lambda each: self._onward(each, False) or ())
        return int((1 + max(self._depth(*each) for each in onward)) ** len(places))

    def _name(self, key: Indicator, role: str, places: Sequence[int]) -> tuple[str, bool]:
        """Return the name of a predicate's copy, and whether it has still to be made."""
        if is_new := (key, role, *places) not in self._names:
            name = "_".join([key[0], role, *map(str, places)])
            self._names[key, role, *places] = self._database.unused_name(
                name, key[1] - (role == "promised")
            )
        return self._names[key, role, *places], is_new

    def _add(self, clause: Clause, origin: Indicator | None) -> None:
        empty = Predicate(internal=origin not in self._database.predicates)
        self._made.setdefault(indicator(clause.heads[0]), empty).add(clause.heads[0], clause)


def _uses(clause: Clause) -> Counter[Var]:
    return Counter(part for part in subterms([*clause.heads, clause.body]) if type(part) is Var)


def _handed(clause: Clause, var: Term, after: int = -1) -> tuple[int, int] | None:
    """Return the goal and argument that end in a variable, if it has only one other use."""
    if type(var) is Var and _uses(clause)[var] == 2:
        for index, goal in enumerate(goals_of(clause)):
            for place, part in enumerate(goal if isinstance(goal, tuple) else ()):
                if index > after and split_list(part)[1] is var:
                    return index, place
    return None


def _skipping(clause: Clause, places: Sequence[int]) -> Clause:
    """Return a clause that reads to their ends the tails that it ignores: they must hold too."""
    tails, uses = [split_list(clause.heads[0][place])[1] for place in places], _uses(clause)
    skips = [(_SKIP, tail) for tail in tails if type(tail) is Var and uses[tail] == 1]
    return replace(clause, body=chain_of(",", [*goals_of(clause), *skips])) if skips else clause


def _ready(clause: Clause, depths: Mapping[int, int]) -> Iterator[Clause]:
    """Yield the instances of a clause whose lists are closed, or have some numbers of items."""
    width, options = len(clause.variables), []
    for place, depth in depths.items():
        items, tail = split_list(clause.heads[0][place])
        if type(tail) is Var and len(items) < depth:
            more = [variable(width + n) for n in range(depth - len(items))]
            shapes = [make_list(more[:count]) for count in range(len(more))]
            options.append([(tail, shape) for shape in (*shapes, make_list(more, tail))])
            width += len(more)
    names = (*clause.variables, *["_"] * (width - len(clause.variables)))
    for values in map(dict, product(*options)):
        head, body = substitute(clause.heads[0], values), substitute(clause.body, values)
        yield replace(clause, heads=(head,), body=body, variables=names)


def _fetching(key: Indicator, depths: Mapping[int, int]) -> Iterator[Clause]:
    """Yield clauses that keep the promise of the first list which is too short, and try again."""
    general, earlier = most_general(key), dict[int, int]()
    call, rest = variable(key[1]), variable(key[1] + 1)
    for place, depth in depths.items():
        for count in range(depth):
            items, own = [variable(key[1] + 2 + n) for n in range(count)], general[place]
            head = substitute(general, {own: make_list(items, (_LATER, call))})
            again = substitute(general, {own: make_list(items, rest)})
            body, names = compound(",", (_NEXT, call, rest), again), ("_",) * (key[1] + 2 + count)
            yield from _ready(Clause((head,), (), body, names), earlier)
        earlier[place] = depth


def _without(atom: Term, place: int, name: str) -> Term:
    return atom_of(name, *atom[1:place], *atom[place + 1 :])
