"""Builtins through which a program looks at itself: its clauses, and its probabilities."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from netpoly.errors import InputError
from netpoly.logic.database import Database, Predicate
from netpoly.logic.engine.relations import BadArgument, Relation, Solutions
from netpoly.logic.terms import Indicator, Term, compound, indicator, is_callable, is_ground, real

Subquery: TypeAlias = Callable[[Term, Term], float]
"""The probability of a ground goal given another."""


def reflective_relations(
    database: Database, subquery: Subquery | None
) -> dict[Indicator, Relation]:
    """Return `clause/2`, cplint's `prob` and ProbLog's `subquery`."""

    def clause(head: Term, _: Term) -> Solutions:
        if not is_callable(head):
            raise BadArgument("a head", head)
        entries = database.predicates.get(indicator(head), Predicate()).entries
        return ((entry[1], entry[2].body if entry[2] else "true") for entry in entries)

    def probability(goal: Term, given: Term) -> float:
        if subquery is None:
            raise InputError("a query inside a clause (prob/2, subquery/2) is not supported here")
        for term in goal, given:
            if not is_ground(term):
                raise BadArgument("a ground goal", term)
        return real(subquery(goal, given))

    def given_list(goal: Term, _: Term, evidence: Term, *rest: Term) -> Solutions:
        return [(goal, probability(goal, compound("maplist", "call", evidence)), evidence, *rest)]

    return {
        ("clause", 2): clause,
        ("prob", 2): lambda goal, _: [(goal, probability(goal, "true"))],
        ("prob", 3): lambda goal, given, _: [(goal, given, probability(goal, given))],
        ("subquery", 2): lambda goal, _: [(goal, probability(goal, "true"))],
        ("subquery", 3): given_list,
        ("subquery", 5): given_list,
    }
