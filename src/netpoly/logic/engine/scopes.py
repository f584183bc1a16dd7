"""ProbLog's scopes: sets of a program's clauses, within which a goal can be solved."""

from __future__ import annotations

from collections.abc import Callable

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded
from netpoly.logic.database import Database
from netpoly.logic.engine.relations import unmarked
from netpoly.logic.engine.unification import Environment, imported, unify
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import NIL, Term, indicator, is_callable

IN_SCOPE = ("$in_scope", 2)


def within(database: Database, scope: Term) -> Database:
    """Return the clauses of a scope. A predicate that has none there fails."""
    holds, part = _membership(scope, 0), database.extended()
    for key, predicate in database.predicates.items():
        kept = []
        for _, head, clause, outcome in predicate.entries:
            if key[0] in ("$caused", "$prevented"):
                is_kept = holds(head[1])
            else:  # what a rewriting has added belongs to every scope
                is_kept = key[0][:1] == "$" or (clause and clause.index < 0) or holds(head)
            if is_kept:
                kept.append((head, clause, outcome))
        if len(kept) < len(predicate.heads):
            del part.predicates[key]
            own = part.declare(key)
            for head, clause, outcome in kept:
                own.add(head, clause, outcome)
    return part


def _membership(scope: Term, depth: int) -> Callable[[Term], bool]:
    """Return the test of a head for being in a scope."""
    if depth > limits.MAX_PROGRAM_NESTING:
        raise LimitExceeded(f"a scope is over the limit of {depth - 1} nested operators")
    match scope:
        case ("$scope", "*"):
            return lambda _: True
        case ("$scope", marked) if is_callable(pattern := unmarked(marked, 0)):
            return lambda head: indicator(head) == indicator(pattern) and _unifies(head, pattern)
        case ("-" | "&" | "|" | ";" as operator, left, right):
            first, second = _membership(left, depth + 1), _membership(right, depth + 1)
            if operator in ("|", ";"):
                return lambda head: first(head) or second(head)
            return lambda head: first(head) and second(head) == (operator == "&")
        case _ if scope == NIL:
            return lambda _: False
    raise InputError(f"{brief(scope)} is no scope: find_scope/2 makes one, and -, & and | join two")


def _unifies(one: Term, other: Term) -> bool:
    env: Environment = []
    return unify(imported(one, env), imported(other, env), env)
