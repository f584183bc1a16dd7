"""A program as a source of graphs: it grounds and lowers just what each question touches."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from netpoly import limits
from netpoly.collector import paused
from netpoly.errors import Error, InputError, LimitExceeded, Position, suggestion
from netpoly.graph import Lowered, Scope
from netpoly.logic.closure import linearized
from netpoly.logic.engine.solver import Solver
from netpoly.logic.engine.tables import Answer, matches
from netpoly.logic.grounder import Grounding, extract, goal_answers
from netpoly.logic.lowered import LoweredProgram
from netpoly.logic.lowering import STATES
from netpoly.logic.options import Dialect
from netpoly.logic.program import ParsedProgram, read_program
from netpoly.logic.rewriting import called_predicates, is_negation
from netpoly.logic.syntax.reader import parse_term
from netpoly.logic.syntax.writer import atom_text, brief, indicator_text, term_key
from netpoly.logic.terms import (
    Indicator,
    Term,
    compound,
    detached,
    indicator,
    is_callable,
    is_ground,
    variable,
)

Conditional: TypeAlias = Callable[[Lowered, str], float]
"""Works out the probability that a key is true, given a lowered program's evidence."""

_LOWERINGS_KEPT = 8
_EVIDENCE = frozenset({("evidence", 1), ("evidence", 2)})


class ProgramSource:
    """Lowers a program for one scope after another, and remembers the last few."""

    def __init__(self, parsed: ParsedProgram, conditional: Conditional) -> None:
        self.parsed = parsed
        self._conditional = conditional
        self._lowerings: dict[Scope, LoweredProgram] = {}
        self._nesting = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as text, which is far smaller than the clauses."""
        parsed = self.parsed
        text = parsed.text
        return _reread, (text.content, text.name, parsed.dialect, parsed.files, self._conditional)

    @cached_property
    def queries(self) -> list[Term]:
        """The goals of the program's own `query` clauses."""
        stated = self._stated("query", 1) + self._outside({("query", 1)})
        for term in stated:
            if not is_callable(term[1]):
                raise InputError(f"{brief(term)} must give an atom or a goal", self._position(term))
        return list(dict.fromkeys(detached(term[1]) for term in stated))

    @cached_property
    def evidence(self) -> list[tuple[Term, bool]]:
        """The program's own observations. One with variables observes each of its instances."""
        observations = []
        for term in self._evidence_terms():
            _, written, value = term if len(term) == 3 else (*term, "true")
            goal, truth = _literal(written, value == "true")
            if value not in (*STATES, "none") or not is_callable(goal):
                raise InputError(
                    f"{brief(term)} must give an atom and true, false or none",
                    self._position(term),
                )
            if value == "none":
                continue
            instances = [goal] if is_ground(goal) else [each for each, _ in self._instances(goal)]
            if (truth and not instances) or not all(map(is_ground, instances)):
                raise InputError(
                    f"{brief(term)} has variables, and its instances cannot be listed",
                    self._position(term),
                )
            observations += [(instance, truth) for instance in instances]
        return observations

    def vocabulary(self) -> Mapping[str, tuple[str, ...]]:
        """Return a name like `alarm` or `edge(_)` for each predicate, with its states."""
        return self._vocabulary

    def term(self, name: str) -> Term:
        """Return the atom or goal that a user wrote."""
        term = parse_term(name, self.parsed.operators)
        if not is_callable(term):
            hint = " (a name that starts with a capital is a variable)" * name[:1].isupper()
            raise InputError(f"{name!r} is not an atom or a goal{hint}")
        match term:
            case ("=", atom, state) if is_callable(atom) and is_ground(state):
                if indicator(atom) in self.parsed.database:  # a state was meant, not unification
                    raise InputError(f"{name!r} is not an atom with the state true or false")
        return term

    def lower(self, scope: Scope) -> LoweredProgram:
        """Return a graph of what the scope and the program's own evidence depend on."""
        scope = scope._replace(observed=tuple(sorted(set(scope.observed))))
        lowered = self._lowerings.pop(scope, None)
        if lowered is None:
            with paused():
                lowered = self._lower(scope)
        self._lowerings[scope] = lowered
        if len(self._lowerings) > _LOWERINGS_KEPT:
            del self._lowerings[next(iter(self._lowerings))]
        return lowered

    def ground(self, scope: Scope, learning: bool = False) -> tuple[Grounding, list[Term]]:
        """Return a scope's grounding, and the queries with which its goals start.

        Only for `learning` may it hold a `t(_)`, which has no value.
        """
        queries = self.queries if scope.query is None else list(map(self.term, scope.query))
        observed = [goal for goal, _ in self._observations]
        for name in scope.observed:
            observed.append(self.term(name))
            if not is_ground(observed[-1]):
                raise InputError(f"evidence must be ground, and {name!r} has a variable")
        with paused():
            goals, forced = [*queries, *observed], self._forced(scope.do)
            grounding = self._ground(goals, forced, linear=not scope.worlds)
        return grounding if learning else grounding.with_values(), queries

    def _lower(self, scope: Scope) -> LoweredProgram:
        grounding, queries = self.ground(scope)
        return LoweredProgram(grounding, queries, self._observations, self.term, scope.worlds)

    def _ground(
        self, goals: Sequence[Term], forced: Mapping[Term, bool], linear: bool = False
    ) -> Grounding:
        solver = self._solver(forced, linear)
        answers = []
        for goal in goals:
            try:
                answers.append(goal_answers(solver, goal) or [(goal, None)])
            except Error as error:
                error.position = error.position or self._where_asked(goal)
                raise
        return extract(solver, goals, answers)

    def _solver(self, forced: Mapping[Term, bool], linear: bool = False) -> Solver:
        def subquery(goal: Term, given: Term) -> float:
            if self._nesting >= limits.MAX_PROGRAM_NESTING:
                raise LimitExceeded(f"over the limit of {self._nesting} queries inside queries")
            self._nesting += 1
            try:
                grounding = self._ground([goal, given], forced).with_values()
            finally:
                self._nesting -= 1
            lowered = LoweredProgram(grounding, [goal], [(given, True)], self.term, False)
            return self._conditional(lowered, term_key(goal))

        database, options = self.parsed.database, self.parsed.options
        if linear and options.depth is None:
            database = linearized(database, forced)
        return Solver(database, options, forced, subquery)

    @cached_property
    def _observations(self) -> list[tuple[Term, bool]]:
        """`evidence` with each goal once: if it is given both ways, as itself and negated."""
        values: dict[Term, bool] = {}
        for goal, value in self.evidence:
            if values.setdefault(goal, value) != value:
                values[compound("\\+", goal)] = not value
        return list(values.items())

    @cached_property
    def _vocabulary(self) -> Mapping[str, tuple[str, ...]]:
        predicates = self.parsed.database.predicates
        return {atom_text(name) + "(_)" * (arity > 0): STATES for name, arity in predicates}

    def _evidence_terms(self) -> list[Term]:
        """Return the `evidence` answers, but for those of a cplint model's ordinary predicate."""
        parsed, predicates = self.parsed, self.parsed.database.predicates
        clauses = [
            c for key in _EVIDENCE & predicates.keys() for *_, c, _ in predicates[key].entries if c
        ]
        if parsed.is_learning or (
            parsed.dialect is Dialect.CPLINT
            and clauses
            and (
                any(clause.annotations for clause in clauses)
                or not _EVIDENCE.isdisjoint(called_predicates(parsed.clauses))
            )
        ):
            return []
        if not parsed.has_sections:
            return [*self._stated("evidence", 1), *self._stated("evidence", 2)]
        facts = [clause.heads[0] for clause in clauses if clause.body == "true"]
        return [
            term
            for term in facts + self._outside(_EVIDENCE)
            if is_callable(atom := _literal(term[1], True)[0]) and indicator(atom) in predicates
        ]

    def _outside(self, keys: Container[Indicator]) -> list[Term]:
        terms = (sentence.term for sentence in self.parsed.outside)
        return [term for term in terms if is_callable(term) and indicator(term) in keys]

    def _instances(self, goal: Term) -> Sequence[Answer]:
        with paused():
            return self._solver({}).answers(goal)

    def _stated(self, name: str, arity: int) -> list[Term]:
        if (name, arity) not in self.parsed.database:
            return []
        answers = self._instances((name, *map(variable, range(arity))))
        for term, atom in answers:
            if atom and name == "evidence":
                raise InputError(f"{brief(term)} depends on a choice", self._position(term))
        return [term for term, _ in answers]

    def _forced(self, interventions: Sequence[tuple[str, str]]) -> dict[Term, bool]:
        forced: dict[Term, bool] = {}
        for name, state in interventions:
            if state.lower() not in STATES:
                raise InputError(f"{name!r} has no state {state!r} (it has true, false)")
            atom, value = _literal(self.term(name), state.lower() == "true")
            if not (is_callable(atom) and is_ground(atom)):
                raise InputError(f"an intervention needs a ground atom, not {name!r}")
            if indicator(atom) not in self.parsed.database:
                shown = indicator_text(indicator(atom))
                known = map(indicator_text, self.parsed.database.own_predicates())
                raise InputError(
                    f"cannot intervene on {shown}: it has no clauses{suggestion(shown, known)}"
                )
            if forced.setdefault(atom, value) != value:
                raise InputError(f"the interventions make {brief(atom)} both true and false")
        return forced

    def _where_asked(self, goal: Term) -> Position:
        """Return the place of the `query` or `evidence` clause for a goal, or just the file."""
        for literal in goal, ("\\+", goal):
            for term in (
                ("query", literal),
                ("evidence", literal),
                ("evidence", literal, variable(0)),
            ):
                if position := self._position(term):
                    return position
        return Position(self.parsed.text.name)

    def _position(self, term: Term) -> Position | None:
        predicate = self.parsed.database.predicates.get(indicator(term))
        for _, head, clause, _ in predicate.entries if predicate else ():
            if clause and matches(head, term):
                return clause.position
        return None


def _literal(goal: Term, value: bool) -> tuple[Term, bool]:
    while is_negation(goal):
        goal, value = goal[1], not value
    return goal, value


def _reread(
    content: str, name: str, dialect: str, files: Mapping[str, str], conditional: Conditional
) -> ProgramSource:
    return ProgramSource(read_program(content, name, dialect, files=files), conditional)
