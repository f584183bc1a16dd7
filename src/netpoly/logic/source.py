"""A program as a source of graphs: it grounds and lowers just what each question touches."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, TypeAlias

from netpoly import limits
from netpoly.collector import paused
from netpoly.errors import Error, InputError, LimitExceeded, suggestion
from netpoly.graph import Lowered, Scope
from netpoly.logic.closure import directed, linearized
from netpoly.logic.engine.budget import Spent
from netpoly.logic.engine.solver import GoalSolver
from netpoly.logic.engine.tables import Answer
from netpoly.logic.fusion import fused
from netpoly.logic.ground_program import Distribution
from netpoly.logic.grounder import Grounding, extract, goal_answers
from netpoly.logic.groundwork import (
    KEPT,
    Groundwork,
    in_file_order,
    kept_rules,
    keys_of,
    listed_distributions,
)
from netpoly.logic.lowered import LoweredProgram
from netpoly.logic.lowering import STATES
from netpoly.logic.options import Shortcut
from netpoly.logic.program import ParsedProgram, read_program
from netpoly.logic.projection import projected
from netpoly.logic.questions import stated_evidence, stated_queries, where_asked
from netpoly.logic.rewriting import literal
from netpoly.logic.spelling import Spelling
from netpoly.logic.syntax.reader import parse_term
from netpoly.logic.syntax.writer import atom_text, brief, indicator_text, term_key, term_text
from netpoly.logic.terms import (
    Term,
    compound,
    indicator,
    is_callable,
    is_ground,
)
from netpoly.memo import Memo
from netpoly.progress import silent
from netpoly.settings import Settings

Conditional: TypeAlias = Callable[[Settings, Lowered, tuple[str, ...]], list[float]]
"""Works out the probability that each key is true, given a lowered program's evidence."""

_TERMS_KEPT = 2**14


class ProgramSource:
    """Lowers a program for one scope after another, and remembers the last few."""

    shortcuts = Shortcut.ALL

    def __init__(self, parsed: ParsedProgram, conditional: Conditional, settings: Settings) -> None:
        self.parsed = parsed
        self.settings = replace(settings, progress=silent)  # it may travel to a cluster's workers
        self._conditional = conditional
        self.groundwork = Groundwork()
        self._lowerings: Memo[LoweredProgram] = Memo(KEPT)
        self._nesting = 0
        self._terms = lru_cache(maxsize=_TERMS_KEPT)(
            partial(parse_term, operators=parsed.operators)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel as text, which is far smaller than the clauses."""
        parsed = self.parsed
        text = parsed.text
        written = text.content, text.name, parsed.dialect, parsed.files
        return _reread, (*written, self._conditional, self.settings)

    def with_conditional(
        self, conditional: Conditional, settings: Settings | None = None
    ) -> ProgramSource:
        """Return the same program with another way to answer the queries inside its clauses."""
        twin = ProgramSource(self.parsed, conditional, settings or self.settings)
        twin.groundwork = self.groundwork
        return twin

    def build_on(self, other: ProgramSource) -> None:
        """Share what is grounded and planned with a program that differs only in annotations."""
        if keys_of(self.parsed) == keys_of(other.parsed):
            self.groundwork = other.groundwork

    @property
    def goals(self) -> tuple[str, ...]:
        """`queries`, as text."""
        return tuple(map(term_text, self.queries))

    @cached_property
    def queries(self) -> list[Term]:
        """The goals of the program's own `query` clauses."""
        return stated_queries(self.parsed, self.instances)

    @cached_property
    def evidence(self) -> list[tuple[Term, bool]]:
        """The program's own observations."""
        return stated_evidence(self.parsed, self.instances)

    def vocabulary(self) -> Mapping[str, tuple[str, ...]]:
        """Return a name like `alarm` or `edge(_)` for each predicate, with its states."""
        return self._vocabulary

    def term(self, name: str) -> Term:
        """Return the atom or goal that a user wrote."""
        term = self._terms(name)
        if not is_callable(term):
            hint = " (a name that starts with a capital is a variable)" * name[:1].isupper()
            raise InputError(f"{name!r} is not an atom or a goal{hint}")
        match term:
            case ("=", atom, state) if is_callable(atom) and is_ground(state):
                if indicator(atom) in self.parsed.database:  # a state was meant, not unification
                    raise InputError(f"{name!r} is not an atom with the state true or false")
        return term

    def resolve(self, name: str) -> str:
        """Return the key of a ground goal."""
        if not is_ground(term := self.term(name)):
            raise InputError(f"one ground goal is needed, and {name!r} has a variable")
        return term_key(term)

    def lower(self, scope: Scope) -> LoweredProgram:
        """Return a graph of what the scope and the program's own evidence depend on."""
        scope = scope._replace(observed=tuple(sorted(set(scope.observed))), by_row=())
        return self._lowerings.get(scope, partial(self._lower, scope))

    def ground(self, scope: Scope, learning: bool = False) -> tuple[Grounding, list[Term]]:
        """Return a scope's grounding, and the queries with which its goals start.

        Only for `learning` may it hold a `t(_)`, which has no value.
        """
        queries = self.queries if scope.query is None else list(map(self.term, scope.query))
        names = [*(scope.query or ()), *scope.observed, *dict(scope.do)]
        self.parsed.refuse_misread(" ".join(names))
        observed = [goal for goal, _ in self._observations]
        for name in scope.observed:
            observed.append(self.term(name))
            if not is_ground(observed[-1]):
                raise InputError(f"evidence must be ground, and {name!r} has a variable")
        with paused():
            goals, forced = [*queries, *observed], self._forced(scope.do)
            is_tied = bool(forced) and self._spelling.check_interventions(forced, goals)
            key = tuple(goals), tuple(forced.items()), scope.worlds
            make = partial(self._ground, goals, forced, linear=not scope.worlds)
            grounding = self.groundwork.grounding(key, self.parsed, make)
        if is_tied:  # to a query, without which an intervention would be refused
            grounding = replace(grounding, separable=False)
        return grounding if learning else grounding.with_values(), queries

    def evidence_notes(
        self,
        findings: Iterable[tuple[str, bool | None]],
        underivable: Container[Term],
        do: Iterable[str] = (),
        *,
        examples: bool = False,
    ) -> list[str]:
        """Return notes on negative evidence, the program's own too, that looks misspelt.

        A finding of None may be either, as a table's column. In `examples` to learn from, the
        constants of true atoms are taken to be meant.
        """
        atoms: dict[bool | None, list[Term]] = {False: [], True: [], None: []}
        named = ((self._observed.get(name) or self._terms(name), v) for name, v in findings)
        for term, value in (*self.evidence, *named):
            atom, held = literal(term, bool(value))
            atoms[None if value is None else held].append(atom)
        meant = [*map(self.term, do), *(atoms[True] if examples else ())]
        with paused():
            return self._spelling.evidence_notes(atoms[False], atoms[None], meant, underivable)

    def _lower(self, scope: Scope) -> LoweredProgram:
        rules = kept_rules(self.settings)
        self._lowerings.shed(rules, lambda kept: kept.rule_count)
        self.groundwork.shed(rules)
        with paused():
            grounding, queries = self.ground(scope)
            if scope.parameters:
                grounding = in_file_order(grounding, self._distributions)
            return LoweredProgram(self, scope, grounding, queries, self._observations)

    @cached_property
    def _distributions(self) -> list[Distribution]:
        return listed_distributions(self.parsed)

    def _ground(
        self,
        goals: Sequence[Term],
        forced: Mapping[Term, bool],
        linear: bool = False,
        in_order: bool = False,
    ) -> Grounding:
        solver = self._solver(forced, linear, Shortcut.NONE if in_order else self.shortcuts, goals)
        try:
            return self._solved(solver, goals)
        except (InputError, LimitExceeded) as error:
            if isinstance(error, Spent) or not solver.rearranged:
                raise
        # Only an error that the written order meets is the program's.
        return self._solved(self._solver(forced, linear), goals)

    def _solved(self, solver: GoalSolver, goals: Sequence[Term]) -> Grounding:
        answers = []
        for goal in goals:
            try:
                answers.append(goal_answers(solver, goal) or [(goal, None)])
            except Error as error:
                error.position = error.position or where_asked(self.parsed, goal)
                raise
        return extract(solver, goals, answers)

    def _solver(
        self,
        forced: Mapping[Term, bool],
        linear: bool = False,
        shortcuts: Shortcut = Shortcut.NONE,
        goals: Sequence[Term] = (),
    ) -> GoalSolver:
        def subquery(goal: Term, given: Term) -> list[tuple[Term, float]]:
            if self._nesting >= limits.MAX_PROGRAM_NESTING:
                raise LimitExceeded(f"over the limit of {self._nesting} queries inside queries")
            self.groundwork.is_shared = False
            self._nesting += 1
            try:
                in_order = not is_ground(goal)  # since a cut or findall may follow
                grounding = self._ground([goal, given], forced, in_order=in_order).with_values()
            finally:
                self._nesting -= 1
            lowered = LoweredProgram(self, Scope(), grounding, [goal], [(given, True)])
            terms = [term for term, _ in grounding.answers[0]]
            found = self._conditional(self.settings, lowered, tuple(map(term_key, terms)))
            return list(zip(terms, found, strict=True))

        database, is_fused = self.parsed.database, False
        options = replace(
            self.parsed.options, shortcuts=shortcuts, max_memory=self.settings.memory_budget
        )
        if linear and options.depth is None:
            database = linearized(database, forced)
            if Shortcut.FUSION in shortcuts:
                database, unfused = fused(database, forced), database
                is_fused = database is not unfused
            if Shortcut.PROJECTION in shortcuts:
                database = projected(database, forced)
            if Shortcut.CLOSURES in shortcuts:
                database = directed(database, goals, forced)
        solver = GoalSolver(database, options, forced, subquery, self.parsed.database, goals)
        solver.rearranged = is_fused
        return solver

    @cached_property
    def _observations(self) -> list[tuple[Term, bool]]:
        """`evidence` with each goal once: if it is given both ways, as itself and negated."""
        values: dict[Term, bool] = {}
        for goal, value in self.evidence:
            if values.setdefault(goal, value) != value:
                values[compound("\\+", goal)] = not value
        return list(values.items())

    @cached_property
    def _observed(self) -> dict[str, Term]:
        """The goals of the program's own evidence by key, which need not be parsed again."""
        return {term_key(goal): goal for goal, _ in self.evidence}

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self.parsed, self._solver)

    @cached_property
    def _vocabulary(self) -> Mapping[str, tuple[str, ...]]:
        predicates = self.parsed.database.predicates
        return {atom_text(name) + "(_)" * (arity > 0): STATES for name, arity in predicates}

    def instances(self, goal: Term) -> Sequence[Answer]:
        """Return the instances of a goal that hold in some world."""
        with paused():
            return self._solver({}).answers(goal)

    def _forced(self, interventions: Sequence[tuple[str, str]]) -> dict[Term, bool]:
        forced: dict[Term, bool] = {}
        for name, state in interventions:
            if state.lower() not in STATES:
                raise InputError(f"{name!r} has no state {state!r} (it has true, false)")
            atom, value = literal(self.term(name), state.lower() == "true")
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


def _reread(
    content: str,
    name: str,
    dialect: str,
    files: Mapping[str, str],
    conditional: Conditional,
    settings: Settings,
) -> ProgramSource:
    return ProgramSource(read_program(content, name, dialect, files=files), conditional, settings)
