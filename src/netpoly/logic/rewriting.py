"""Constructs that are explained by rewriting them into ordinary clauses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from netpoly.errors import InputError
from netpoly.logic.clauses import Clause
from netpoly.logic.recursion import Recursive, finish
from netpoly.logic.syntax.parser import AGGREGATE
from netpoly.logic.terms import (
    Term,
    compound,
    indicator,
    is_callable,
    make_list,
    most_general,
    variable,
    variables_of,
)

_GOAL_ARGUMENTS = {
    **{(name, 2): (1, 2) for name in (",", ";", "->", "*->", "forall")},
    **{(name, 1): (1,) for name in ("\\+", "not", "once", "call")},
    **{(name, 3): (2,) for name in ("findall", "$answers")},
}


def map_goals(body: Term, change: Callable[[Term], Term]) -> Term:
    """Replace each goal of a body, from left to right, looking inside control constructs."""

    def mapped(goal: Term) -> Recursive[Term]:
        if not is_callable(goal):
            return goal
        places = _GOAL_ARGUMENTS.get(indicator(goal))
        if places is None:
            return change(goal)
        parts = list(goal)
        for place in places:
            parts[place] = yield mapped(parts[place])
        return compound(*parts)

    return finish(mapped(body))


def goals_in(body: Term) -> list[Term]:
    """Return the goals of a body, looking inside control constructs."""
    goals: list[Term] = []

    def note(goal: Term) -> Term:
        goals.append(goal)
        return goal

    map_goals(body, note)
    return goals


def has_cut(body: Term) -> bool:
    """Return whether a body has a cut among its goals."""
    return "!" in goals_in(body)


def with_switch_draws(clause: Clause, memoized: bool) -> Clause:
    """Give each `msw/2` of a clause the identity of its draw.

    A draw belongs to one goal in one instance of the clause so far; if memoized, to its switch.
    """
    earlier = dict.fromkeys(variables_of(make_list(clause.heads)))
    draws = 0

    def identified(goal: Term) -> Term:
        nonlocal draws
        if indicator(goal) == ("msw", 2):
            draws += 1
            outcome = variables_of(goal[2])
            instance = [var for var in earlier if var not in outcome]
            draw = "shared" if memoized else ("draw", clause.index, draws, *instance)
            goal = compound("$msw", goal[1], draw, goal[2])
        earlier.update(dict.fromkeys(variables_of(goal)))
        return goal

    body = clause.body if clause.body == "true" else map_goals(clause.body, identified)
    return replace(clause, body=body) if draws else clause


def with_aggregate(clause: Clause) -> Clause:
    """Explain ProbLog's head `p(Group, avg<X>)`, which may be in a scope, by `aggregate/5`."""
    head = clause.heads[0]
    is_scoped = indicator(head) == (":", 2)
    match head[2] if is_scoped else head:
        case (name, *group, (mark, function, value)) if mark == AGGREGATE:
            result, key = variable(len(clause.variables)), make_list(group)
            atom = compound(name, *group, result)
            found = compound(",", key, result)
            return replace(
                clause,
                heads=(compound(":", head[1], atom) if is_scoped else atom, *clause.heads[1:]),
                body=compound("aggregate", function, value, key, clause.body, found),
                variables=(*clause.variables, "_Result"),
            )
    return clause


def is_negation(term: Term) -> bool:
    """Return whether a term is `\\+ Goal` or `not Goal`."""
    return isinstance(term, tuple) and len(term) == 2 and term[0] in ("\\+", "not")


def literal(goal: Term, value: bool) -> tuple[Term, bool]:
    """Return a goal without the negations around it, and the value that it then has."""
    while is_negation(goal):
        goal, value = goal[1], not value
    return goal, value


def without_negative_heads(clauses: Sequence[Clause]) -> Iterator[Clause]:
    """Explain `\\+a :- ...`: an atom holds if some clause causes it and none prevents it."""
    prevented = {}
    for clause in clauses:
        for head in filter(is_negation, clause.heads):
            if not is_callable(head[1]):
                raise InputError("a negative head needs an atom", clause.position)
            prevented[indicator(head[1])] = clause

    def renamed(heads: Iterable[Term]) -> Iterator[Term]:
        for head in heads:
            if is_negation(head):
                yield compound("$prevented", head[1])
            else:
                yield compound("$caused", head) if indicator(head) in prevented else head

    for clause in clauses:
        yield replace(clause, heads=tuple(renamed(clause.heads)))
    for predicate, clause in prevented.items():
        atom = most_general(predicate)
        body = (",", compound("$caused", atom), compound("\\+", compound("$prevented", atom)))
        yield Clause((atom,), (), body, ("_",) * predicate[1], -1, clause.text, clause.start)
    yield Clause((("$caused", "$nothing"),), (), "fail")
