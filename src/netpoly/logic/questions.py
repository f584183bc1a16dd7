"""What a program's own `query` and `evidence` clauses ask and observe."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Sequence
from typing import TypeAlias

from netpoly.errors import Error, InputError, Position
from netpoly.logic.arithmetic import EXACT, evaluate
from netpoly.logic.clauses import Clause
from netpoly.logic.engine.tables import Answer, matches
from netpoly.logic.options import Dialect
from netpoly.logic.program import ParsedProgram
from netpoly.logic.rewriting import goals_in, literal
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import (
    Indicator,
    Term,
    detached,
    indicator,
    is_callable,
    is_ground,
    most_general,
    variable,
)

Solve: TypeAlias = Callable[[Term], Sequence[Answer]]
"""Gives the instances of a goal that hold in some world."""

_QUERY = (("query", 1),)
_UTILITY = (("utility", 2),)
_EVIDENCE = (("evidence", 1), ("evidence", 2))


def stated_queries(parsed: ParsedProgram, solve: Solve) -> list[Term]:
    """Return the goals that a program asks for, each once."""
    stated = [term for term, _ in _answers(parsed, _QUERY, solve)] + _outside(parsed, _QUERY)
    for term in stated:
        if not is_callable(term[1]):
            raise InputError(f"{brief(term)} must give an atom or a goal", _position(parsed, term))
    return list(dict.fromkeys(detached(term[1]) for term in stated))


def stated_evidence(parsed: ParsedProgram, solve: Solve) -> list[tuple[Term, bool]]:
    """Return a program's observations. One with variables observes each of its instances."""
    observations = []
    for term in _evidence_terms(parsed, solve):
        _, written, value = term if len(term) == 3 else (*term, "true")
        goal, truth = literal(written, value == "true")
        if value not in ("true", "false", "none") or not is_callable(goal):
            cause = f"{brief(term)} must give an atom and true, false or none"
            raise InputError(cause, _position(parsed, term))
        if value == "none":
            continue
        instances = [goal] if is_ground(goal) else [instance for instance, _ in solve(goal)]
        if (truth and not instances) or not all(map(is_ground, instances)):
            cause = f"{brief(term)} has variables, and its instances cannot be listed"
            raise InputError(cause, _position(parsed, term))
        observations += [(instance, truth) for instance in instances]
    return observations


def stated_utilities(parsed: ParsedProgram, solve: Solve) -> list[tuple[Term, float]]:
    """Return the goal and the value of each instance of `utility/2`."""
    utilities = []
    for term in _certain(parsed, _UTILITY, solve) + _outside(parsed, _UTILITY):
        try:
            written = term[2] if is_ground(term[2]) else math.nan
            value = float(evaluate(written, (), EXACT[parsed.dialect]))
        except (Error, OverflowError):
            value = math.nan
        if not (is_callable(term[1]) and math.isfinite(value)):
            cause = f"{brief(term)} must give a goal and a finite number"
            raise InputError(cause, _position(parsed, term))
        utilities.append((detached(term[1]), value))
    return utilities


def where_asked(parsed: ParsedProgram, goal: Term) -> Position:
    """Return the place of the `query` or `evidence` clause for a goal, or just the file."""
    for asked in goal, ("\\+", goal):
        for term in ("query", asked), ("evidence", asked), ("evidence", asked, variable(0)):
            if position := _position(parsed, term):
                return position
    return Position(parsed.text.name)


def _evidence_terms(parsed: ParsedProgram, solve: Solve) -> list[Term]:
    """Return the instances of `evidence`, unless a cplint model has its own use for the name."""
    clauses = [clause for key in _EVIDENCE for _, clause in _heads(parsed, key)]
    if parsed.is_learning or (clauses and _is_ordinary(parsed, clauses)):
        return []
    if parsed.has_sections:
        facts = [clause.heads[0] for clause in clauses if clause.body == "true"]
        return [
            term
            for term in facts + _outside(parsed, _EVIDENCE)
            if is_callable(atom := literal(term[1], True)[0]) and indicator(atom) in parsed.database
        ]
    return _certain(parsed, _EVIDENCE, solve)


def _certain(parsed: ParsedProgram, keys: Sequence[Indicator], solve: Solve) -> list[Term]:
    answers = _answers(parsed, keys, solve)
    for term, atom in answers:
        if atom:
            raise InputError(f"{brief(term)} depends on a choice", _position(parsed, term))
    return [term for term, _ in answers]


def _is_ordinary(parsed: ParsedProgram, evidence: Sequence[Clause]) -> bool:
    return parsed.dialect is Dialect.CPLINT and (
        any(clause.annotations for clause in evidence)
        or any(indicator(goal) in _EVIDENCE for c in parsed.clauses for goal in goals_in(c.body))
    )


def _answers(parsed: ParsedProgram, keys: Sequence[Indicator], solve: Solve) -> list[Answer]:
    return [each for key in keys if key in parsed.database for each in solve(most_general(key))]


def _outside(parsed: ParsedProgram, keys: Container[Indicator]) -> list[Term]:
    terms = (sentence.term for sentence in parsed.outside)
    return [term for term in terms if is_callable(term) and indicator(term) in keys]


def _heads(parsed: ParsedProgram, key: Indicator) -> list[tuple[Term, Clause]]:
    predicate = parsed.database.predicates.get(key)
    entries = predicate.entries if predicate else ()
    return [(head, clause) for _, head, clause, _ in entries if clause]


def _position(parsed: ParsedProgram, term: Term) -> Position | None:
    heads = _heads(parsed, indicator(term))
    return next((clause.position for head, clause in heads if matches(head, term)), None)
