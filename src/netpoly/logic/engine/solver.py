"""The machine, with the program's clauses, the library and the builtins behind its calls."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from itertools import product

from netpoly import limits
from netpoly.collector import paused
from netpoly.errors import InputError, LimitExceeded, suggestion
from netpoly.logic.clauses import Clause, make_clause
from netpoly.logic.database import Database, Predicate, shadowed
from netpoly.logic.engine.code import CONTROL, define
from netpoly.logic.engine.joins import JoinPlanner
from netpoly.logic.engine.machine import Machine, Procedure, Task
from netpoly.logic.engine.procedures import FewClauses, ManyClauses, Mode
from netpoly.logic.engine.reflection import Subquery, clause_relations, query_relations
from netpoly.logic.engine.relations import RELATIONS, BadArgument, Relation, is_open_list
from netpoly.logic.engine.scopes import IN_SCOPE, within
from netpoly.logic.engine.tables import (
    TRUE,
    Answer,
    AnswerTable,
    Context,
    call_of,
    goal_of,
    modes_of,
)
from netpoly.logic.engine.text_relations import TEXT_RELATIONS
from netpoly.logic.engine.unification import copying_cost
from netpoly.logic.engine.widening import Widening
from netpoly.logic.options import Dialect, GroundingOptions, Shortcut
from netpoly.logic.rewriting import map_goals
from netpoly.logic.syntax.reader import parse_sentences
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import (
    Indicator,
    String,
    Term,
    arguments_of,
    atom_of,
    compound,
    detached,
    indicator,
    is_callable,
    is_ground,
    size_of,
    width_of,
)

_BUILTINS = {**RELATIONS, **TEXT_RELATIONS}

_STEPS_TO_CALL = 6
_STEPS_TO_COMPILE = 60
_STEPS_TO_ASK = 800  # the least query inside a clause, which has steps of its own for the rest

_LOGICAL = {("between", 3), ("succ", 2), ("plus", 3), ("$member", 2), ("$nth", 4), ("numlist", 3)}
_LOGICAL |= {("$take", 4), ("$reversed", 2)}
"""Relations whose answers do not depend on which arguments are bound."""

_SHALLOW = {"var", "nonvar", "atom", "number", "integer", "float", "string", "atomic", "compound"}
_SHALLOW |= {"callable", "ground", "simple", "arg"}
"""Relations that take no longer on a large term."""

_TYPE_TESTS = {(name, 1) for name in _SHALLOW}

_QUALIFIED = (":", 2)
_MODULES = ("lists", "apply", "pairs", "aggregate", "system")
"""Those of SWI-Prolog whose predicates are built in, and may be called as `lists:member(X,L)`."""

_UNSUPPORTED = {
    name: reason
    for reason, names in {
        "changing the program while it runs": "assert asserta assertz retract retractall abolish",
        "the state of a proof": "set_state reset_state check_state print_state condition",
        "the recorded database": "recorda recordz recorded erase",
        "exceptions": "catch throw",
        "global variables": "nb_getval nb_setval b_getval b_setval flag",
        "sampling in a body": "random random_between random_member sample",
        "input and output": "open close read read_term see tell shell halt",
        "a directive in a body": "consult use_module unknown",
    }.items()
    for name in names.split()
}


class UnknownPredicate(InputError):
    """A goal calls a predicate that has no clauses."""


@cache
def _library_clauses() -> list[Clause]:
    content = files("netpoly.logic.engine").joinpath("library.pl").read_text(encoding="utf-8")
    for name, count in product(("try_call", "call_nc"), range(1, 9)):
        arguments = ", ".join(["Goal", *"ABCDEFGH"[:count]])
        content += f"{name}({arguments}) :- {name}(call({arguments})).\n"
        if name == "try_call":
            content += f"call_in_scope(S, {arguments}) :- call_in_scope(S, call({arguments})).\n"
    # With no text, an error inside the library is reported at the user's call.
    return [
        replace(make_clause(each, Dialect.CPLINT), text=None) for each in parse_sentences(content)
    ]


@lru_cache(maxsize=16)
def _library(replaced: frozenset[Indicator]) -> Database:
    """Return the library, with private names for the predicates that a program defines anew."""

    def private(goal: Term) -> Term:
        return (shadowed(goal[0]), *goal[1:]) if indicator(goal) in replaced else goal

    clauses = [
        replace(clause, heads=(private(clause.heads[0]),), body=map_goals(clause.body, private))
        for clause in _library_clauses()
    ]
    return Database(clauses, internal=True)


def library_for(database: Database) -> Database:
    """Return the library as a program sees it."""
    provided = {*_BUILTINS, *[indicator(clause.heads[0]) for clause in _library_clauses()]}
    return _library(frozenset(provided.intersection(database.predicates)))


class GoalSolver(Machine):
    """Solves goals against one database, and keeps its tables from goal to goal.

    Attributes:
        moded_goals: Those asked so far whose answers may hold in other worlds if asked by name.
    """

    def __init__(
        self,
        database: Database,
        options: GroundingOptions,
        forced: Mapping[Term, bool] | None = None,
        subquery: Subquery | None = None,
        written: Database | None = None,
        goals: Sequence[Term] = (),
    ) -> None:
        super().__init__(database, written or database, options, forced or {})
        self._joins = JoinPlanner(database) if Shortcut.JOINS in options.shortcuts else None
        self._widening = Widening(goals) if Shortcut.WIDENING in options.shortcuts else None
        self._procedures: dict[tuple[object, ...], Procedure] = {}
        self.moded_goals: set[Term] = set()
        self._subquery, self._whole, self._nesting = subquery, self.written, 0
        self._scoped: dict[Term, GoalSolver] = {}
        self._relations = {
            **_BUILTINS,
            **clause_relations(self.written),
            **query_relations(subquery),
        }
        self._relations["$problog", 0] = lambda: [()] * (options.dialect is Dialect.PROBLOG)
        if options.dialect is Dialect.PROBLOG:
            self._relations["is_list", 1] = is_open_list
        for name, arity in database.predicates.keys() & _BUILTINS:
            self._relations[shadowed(name), arity] = _BUILTINS[name, arity]

    @cached_property
    def _library(self) -> Database:
        return library_for(self.database)

    def answers(self, goal: Term, *, has_own_steps: bool = True) -> Sequence[Answer]:
        """Return the instances of a goal that hold in some world, each with its atom."""
        if not is_callable(goal):
            raise InputError(f"{brief(goal)} is not an atom or a goal")
        if has_own_steps and self.options.max_steps is None:
            self.steps_left = self.step_limit
        if self._widening:
            self._widening.asked = goal
        call = goal if is_ground(goal) else call_of(goal, [None] * width_of(goal))
        context = self.context(self.options.depth)
        table = context.tables.get(call) or self.open(call, context, None)
        if table is None:
            self.run()
            table = context.tables[call]
        if table.moded:
            self.moded_goals.add(goal)
        return table.answers or ()

    def solve(self, goal: Term) -> list[Term]:
        """Return the distinct instances of a goal that is certain, in order."""
        with paused():
            answers = self.answers(goal)
        for term, atom in answers:
            if atom != TRUE:
                raise InputError(f"{brief(term)} must be certain, but it depends on a choice")
        return [term for term, _ in answers]

    def served(
        self, call: Term, procedure: Procedure, caller: Clause | None
    ) -> Sequence[Answer] | None:
        return self._widening.answers(self, call, procedure, caller) if self._widening else None

    def note_work(self, table: AnswerTable, effort: int = 0) -> None:
        if self._widening and table.kind.home.any_order and table.kind.named:
            self._widening.note(table, effort)

    def builtin(self, task: Task, goal: Term, call: Term) -> bool:
        key = indicator(call)
        if key == IN_SCOPE:
            task[1].moded = True
            self.deliver_lazily(task, goal, None, self._in_scope(*goal_of(call)))
            return True
        if key in self.database.predicates or key not in self._relations:
            return False
        relation, call = self._relations[key], goal_of(call)
        if key not in _LOGICAL and not is_ground(call):
            task[1].moded = True
        self.steps_left -= _STEPS_TO_ASK if key[0] in ("prob", "subquery") else _STEPS_TO_CALL
        if key not in _TYPE_TESTS:
            self.deliver_lazily(task, goal, None, self._solutions(relation, call))
        elif relation(call[1]):
            self.stack.append(task)
        return True

    def _in_scope(self, name: str, scope: Term, goal: Term) -> Iterator[Answer]:
        """Solve a goal with only some clauses, whose choices stay the program's own."""
        if (solver := self._scoped.get(scope)) is None:
            if self._nesting >= limits.MAX_PROGRAM_NESTING:
                raise LimitExceeded(f"over the limit of {self._nesting} scopes inside scopes")
            options = replace(self.options, shortcuts=Shortcut.NONE)
            solver = GoalSolver(within(self._whole, scope), options, self.forced, self._subquery)
            solver.atoms, solver._whole = self.atoms, self._whole
            solver._nesting = self._nesting + 1
            self._scoped[scope] = solver
            self.charge(self._whole.size())
        solver.steps_left = self.steps_left
        answers = solver.answers(detached(goal), has_own_steps=False)
        self.steps_left = solver.steps_left
        return ((compound(name, scope, term), atom) for term, atom in answers)

    def _solutions(self, relation: Relation, call: Term) -> Iterator[Answer]:
        name, *arguments = (call,) if type(call) is str else call
        if name not in _SHALLOW:
            self.steps_left -= sum(map(size_of, arguments)) // 8
        is_new = name not in _SHALLOW and name not in ("$member", "$nth")
        try:
            for solution in relation(*arguments):
                self.charge(sum(map(_novelty, solution, arguments)) if is_new else 0)
                yield (name, *solution) if solution else name, TRUE
        except BadArgument as error:
            shown = "a list predicate" if name[0] == "$" else indicator_text(indicator(call))
            raise InputError(f"{shown} {error.cause}") from None

    def procedure(self, call: Term, context: Context, caller: Clause | None) -> Procedure:
        mode = indicator(call), *modes_of(call)
        procedure = self._procedures.get((context, mode))
        if procedure is None:
            predicate = self._predicate(mode[0], context)
            procedure = self._prepared(predicate or self._stand_in(call, caller), mode, context)
            if predicate is None:
                return procedure
            self._procedures[context, mode] = procedure
        if type(call) is tuple:
            self.by_types[context, call[0], *map(type, call)] = procedure
        return procedure

    def _prepared(self, predicate: Predicate, mode: Mode, context: Context) -> Procedure:
        """Facts are the same at every depth, and a ground call has no answers to put in order."""
        (key, free, _), depth, home = mode, context.depth, context
        if not predicate.internal and (predicate.only_facts or key in self.options.unbounded):
            depth = None
        if depth != context.depth or (free == () and context.order is not self.usual_order):
            home = self.context(depth, context.proofs, None if free == () else context.order)
        inner = home
        if depth is not None and not predicate.internal:
            inner = self.context(depth - 1, home.proofs, home.order)
        if home.any_order and free in predicate.by_mode:
            predicate, self.rearranged = predicate.by_mode[free], True
        kind = FewClauses if FewClauses.suit(predicate) else ManyClauses
        return kind(self, predicate, mode, home, inner, self._joins if home.any_order else None)

    def _predicate(self, key: Indicator, context: Context) -> Predicate | None:
        """Return the clauses that serve every call of a predicate, if there are such."""
        if predicate := context.predicates.get(key):
            return predicate
        if isinstance(key[0], Predicate):
            return key[0]
        if key in CONTROL or key in self._relations or key == _QUALIFIED:
            return None
        if predicate := self._library.predicates.get(key):
            return predicate
        if key[0] in _UNSUPPORTED:
            raise InputError(f"{indicator_text(key)} is not supported ({_UNSUPPORTED[key[0]]})")
        return Predicate() if self.options.unknown_fails else None

    def _stand_in(self, call: Term, caller: Clause | None) -> Predicate:
        """Return clauses for just one call: of a builtin, or of an atom that is only forced."""
        key = indicator(call)
        inner = self._unqualified(goal_of(call)) if key == _QUALIFIED else None
        if inner or key in CONTROL or key in self._relations:
            goal, predicate = goal_of(call), Predicate(internal=True)
            body = goal if key in CONTROL else ("call", inner or goal)  # which looks for no table
            define(predicate, goal, body, width_of(goal), caller)
            self.steps_left -= _STEPS_TO_COMPILE
            return predicate
        if call in self.forced or self.options.unknown_fails:
            return Predicate()
        shown = indicator_text(key)
        hint = suggestion(shown, map(indicator_text, self.database.own_predicates()))
        raise UnknownPredicate(f"unknown predicate {shown}: it has no clauses{hint}")

    def _unqualified(self, qualified: Term) -> Term | None:
        """Return the library's own goal for `lists:Goal`, even if the program has that name too."""
        _, module, goal = qualified
        if module not in _MODULES or not is_callable(goal):
            return None
        name, arity = indicator(goal)
        own = shadowed(name), arity
        is_shadowed = own in self._relations or own in self._library
        return atom_of(own[0], *arguments_of(goal)) if is_shadowed else goal


def _novelty(value: Term, argument: Term) -> int:
    """Return what a builtin's result costs in steps, beyond the argument that it was given."""
    if value is argument:
        return 0
    if not is_ground(value):
        return 3 * copying_cost(value)  # built, scanned for variables, and bound
    text = value.text if type(value) is String else value
    return len(text) // 64 if type(text) is str else size_of(value) - 1
