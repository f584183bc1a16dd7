"""The machine, with the program's clauses, the library and the builtins behind its calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import TypeAlias

from netpoly.collector import paused
from netpoly.errors import InputError, suggestion
from netpoly.logic.clauses import Clause, make_clause
from netpoly.logic.database import Database, Predicate
from netpoly.logic.engine.code import CONTROL, compile_clause, define
from netpoly.logic.engine.machine import Machine, Task
from netpoly.logic.engine.relations import RELATIONS, BadArgument, Relation, Solutions, is_open_list
from netpoly.logic.engine.tables import TRUE, Answer, Context, Table, call_of, goal_of
from netpoly.logic.engine.unification import imported, match_head, unify
from netpoly.logic.options import Dialect, Options
from netpoly.logic.rewriting import map_goals
from netpoly.logic.syntax.reader import read_text
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import (
    Indicator,
    Term,
    indicator,
    is_callable,
    is_ground,
    real,
    size_of,
    variables_of,
    width_of,
)

Subquery: TypeAlias = Callable[[Term, Term], float]
"""The probability of a ground goal given another."""

_UNSUPPORTED = {
    name: reason
    for reason, names in {
        "changing the program while it runs": "assert asserta assertz retract retractall abolish",
        "reading the probabilities of clauses": "clause",
        "exceptions": "catch throw",
        "global variables": "nb_getval nb_setval b_getval b_setval flag",
        "sampling in a body": "random random_between random_member sample",
        "input and output": "open close read read_term see tell shell halt consult use_module",
    }.items()
    for name in names.split()
}


@cache
def _library_clauses() -> list[Clause]:
    content = files("netpoly.logic.engine").joinpath("library.pl").read_text(encoding="utf-8")
    # With no text, an error inside the library is reported at the user's call.
    return [replace(make_clause(each, Dialect.CPLINT), text=None) for each in read_text(content)]


@lru_cache(maxsize=16)
def _library(replaced: frozenset[Indicator]) -> Database:
    """Return the library, with private names for the predicates that a program defines anew."""

    def private(goal: Term) -> Term:
        return (f"${goal[0]}/own", *goal[1:]) if indicator(goal) in replaced else goal

    clauses = [
        replace(clause, heads=(private(clause.heads[0]),), body=map_goals(clause.body, private))
        for clause in _library_clauses()
    ]
    return Database(clauses, internal=True)


class Solver(Machine):
    """Solves goals against one database, and keeps its tables from goal to goal."""

    def __init__(
        self,
        database: Database,
        options: Options,
        forced: Mapping[Term, bool] | None = None,
        subquery: Subquery | None = None,
    ) -> None:
        super().__init__(database, options, forced or {})
        self._subquery = subquery
        self._relations: dict[Indicator, Relation] = {
            **RELATIONS,
            ("clause", 2): self._clauses,
            **dict.fromkeys([("prob", 2), ("prob", 3)], self._prob),
            **dict.fromkeys([("subquery", 2), ("subquery", 3), ("subquery", 5)], self._nested),
        }
        if options.dialect is Dialect.PROBLOG:
            self._relations["is_list", 1] = is_open_list
        for name, arity in database.predicates.keys() & RELATIONS:
            self._relations[f"${name}/own", arity] = RELATIONS[name, arity]

    @cached_property
    def _replaced(self) -> frozenset[Indicator]:
        provided = {*RELATIONS, *[indicator(clause.heads[0]) for clause in _library_clauses()]}
        return frozenset(provided.intersection(self.database.predicates))

    def answers(self, goal: Term) -> Sequence[Answer]:
        """Return the instances of a goal that hold in some world, each with its atom."""
        if not is_callable(goal):
            raise InputError(f"{brief(goal)} is not an atom or a goal")
        if self.options.max_steps is None:
            self.steps_left = self.step_limit
        call = goal if is_ground(goal) else call_of(goal, [None] * width_of(goal))
        context = self.context(self.options.depth)
        table = context.tables.get(call)
        if table is None:
            table = self.open(call, self._predicate(call, None), context, None)
            self.run()
        return table.answers or ()

    def solve(self, goal: Term) -> list[Term]:
        """Return the distinct instances of a goal that is certain, in order."""
        with paused():
            answers = self.answers(goal)
        for term, atom in answers:
            if atom != TRUE:
                raise InputError(f"{brief(term)} must be certain, but it depends on a choice")
        return [term for term, _ in answers]

    def start(self, table: Table, head: Term, clause: Clause, outcome: int) -> None:
        code = clause.code
        if code is None:
            code = clause.code = compile_clause(clause)
        env = code.blank.copy()
        env[len(clause.variables)] = outcome
        if table.free is None:
            self.steps_left -= size_of(table.call)
            if not unify(head, imported(table.call, env), env):
                return
        elif clause.variables and type(head) is not str and not match_head(head, table.call, env):
            return
        self.stack.append((code.first, table, env, ()))

    def request(self, retry: Task, call: Term, context: Context) -> Table | None:
        """Open a call's table. Return it if it needs no tasks; otherwise `retry` follows them."""
        step, table, _, _ = retry
        caller = step.clause if step.clause and step.clause.text else table.caller
        self.stack.append(retry)
        height = len(self.stack)
        callee = self.open(call, self._predicate(call, caller), context, caller)
        if len(self.stack) > height:
            return None
        self.stack.pop()
        return callee

    def relation(self, call: Term) -> Relation | None:
        """Return the builtin for a call, unless the program defines that predicate itself."""
        key = indicator(call)
        return None if key in self.database.predicates else self._relations.get(key)

    def apply(self, relation: Relation, call: Term, goal: Term, task: Task) -> None:
        """Push a task for each solution of a builtin."""
        if not is_ground(call) and indicator(call) not in _LOGICAL:
            task[1].moded = True
        self.deliver_lazily(task, goal, None, self._solutions(relation, call))

    def _solutions(self, relation: Relation, call: Term) -> Iterator[Answer]:
        name, *arguments = (call,) if type(call) is str else call
        self.steps_left -= 2 + sum(map(size_of, arguments)) // 8
        try:
            for solution in relation(*arguments):
                yield (name, *solution) if solution else name, TRUE
        except BadArgument as error:
            shown = indicator_text(indicator(call)).replace("'$nth'/4", "nth0/3 or nth1/3")
            raise InputError(f"{shown} {error.cause}") from None

    def _predicate(self, call: Term, caller: Clause | None) -> Predicate:
        key = indicator(call)
        predicate = self.database.predicates.get(key)
        if predicate is not None:
            return predicate
        if isinstance(key[0], Predicate):
            return key[0]
        if key in CONTROL or key in self._relations:
            goal, predicate = goal_of(call), Predicate(internal=True)
            body = goal if key in CONTROL else ("call", goal)  # which looks for no table
            define(predicate, goal, body, width_of(goal), caller)
            return predicate
        if predicate := _library(self._replaced).predicates.get(key):
            return predicate
        if key[0] in _UNSUPPORTED:
            raise InputError(f"{indicator_text(key)} is not supported ({_UNSUPPORTED[key[0]]})")
        if self.options.unknown_fails or call in self.forced:
            return Predicate()
        known = [indicator_text(other) for other in self.database.predicates]
        shown = indicator_text(key)
        raise InputError(f"unknown predicate {shown}: it has no clauses{suggestion(shown, known)}")

    def _clauses(self, head: Term, _: Term) -> Solutions:
        if not is_callable(head):
            raise BadArgument("a head", head)
        predicate = self.database.predicates.get(indicator(head), Predicate())
        self.steps_left -= len(predicate.entries)
        return [(entry[1], entry[2].body if entry[2] else "true") for entry in predicate.entries]

    def _prob(self, goal: Term, *rest: Term) -> Solutions:
        """cplint's `prob(Goal, P)` and `prob(Goal, Evidence, P)`."""
        given = rest[:-1]
        return [(goal, *given, self._probability(goal, given[0] if given else "true"))]

    def _nested(self, goal: Term, _: Term, *rest: Term) -> Solutions:
        """ProbLog's `subquery(Goal, P)` and `subquery(Goal, P, EvidenceList, ...)`."""
        given = ("maplist", "call", rest[0]) if rest else "true"
        return [(goal, self._probability(goal, given), *rest)]

    def _probability(self, goal: Term, given: Term) -> float:
        if self._subquery is None:
            raise InputError("a query inside a clause (prob/2, subquery/2) is not supported here")
        for term in goal, given:
            if variables_of(term):
                raise BadArgument("a ground goal", term)
        return real(self._subquery(goal, given))


_LOGICAL = {("between", 3), ("succ", 2), ("plus", 3), ("$member", 2), ("$nth", 4), ("numlist", 3)}
"""Relations whose answers do not depend on which arguments are bound."""
