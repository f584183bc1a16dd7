"""Builtins through which a program looks at itself: its clauses, and its probabilities."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from netpoly.errors import InputError
from netpoly.logic.database import Database, Entry, Predicate
from netpoly.logic.engine.relations import BadArgument, Relation, Solutions, as_list
from netpoly.logic.engine.tables import modes_of
from netpoly.logic.terms import (
    Indicator,
    Term,
    Var,
    chain_of,
    detached,
    indicator,
    is_callable,
    is_ground,
    real,
)

Subquery: TypeAlias = Callable[[Term, Term], list[tuple[Term, float]]]
"""The instances of a goal, each with its probability given a ground goal."""


def clause_relations(database: Database) -> dict[Indicator, Relation]:
    """Return `clause/2`, and ProbLog's `clause/3`, which also gives a head's probability."""

    def entries(head: Term) -> Sequence[Entry]:
        if type(head) is Var:
            return [
                e for key in database.own_predicates() for e in database.predicates[key].entries
            ]
        if not is_callable(head):
            raise BadArgument("a head", head)
        predicate = database.predicates.get(indicator(head), Predicate())
        return predicate.candidates(head, modes_of(head)[1])

    def clause(head: Term, _: Term) -> Solutions:
        return ((head, own.body if own else "true") for _, head, own, _ in entries(head))

    def annotated_clause(head: Term, _body: Term, _: Term) -> Solutions:
        for _, written, own, outcome in entries(head):
            chance = own.annotations[outcome - 1].term if own and own.annotations else real(1.0)
            yield written, own.body if own else "true", chance

    return {("clause", 2): clause, ("clause", 3): annotated_clause}


def query_relations(subquery: Subquery | None) -> dict[Indicator, Relation]:
    """Return cplint's `prob` and ProbLog's `subquery`, and its counter `seq`."""
    numbers = itertools.count(1)

    def instances(goal: Term, given: Term) -> list[tuple[Term, float]]:
        if subquery is None:
            raise InputError("a query inside a clause (prob/2, subquery/2) is not supported here")
        if not is_callable(goal):
            raise BadArgument("a goal", goal)
        if not is_ground(given):
            raise BadArgument("ground evidence", given)
        return [(term, real(chance)) for term, chance in subquery(detached(goal), given)]

    def given_list(goal: Term, _: Term, evidence: Term, *rest: Term) -> Solutions:
        if not is_ground(evidence):
            raise BadArgument("ground evidence", evidence)
        given = chain_of(",", ["true", *as_list(evidence)])
        return [(*answer, evidence, *rest) for answer in instances(goal, given)]

    return {
        ("prob", 2): lambda goal, _: instances(goal, "true"),
        ("prob", 3): lambda goal, given, _: [(g, given, p) for g, p in instances(goal, given)],
        ("subquery", 2): lambda goal, _: instances(goal, "true"),
        ("subquery", 3): given_list,
        ("subquery", 5): given_list,
        ("seq", 1): lambda _: [(next(numbers),)],
    }
