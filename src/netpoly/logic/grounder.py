"""From goals to the ground program that they depend on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from netpoly.collector import paused
from netpoly.errors import Error, InputError
from netpoly.logic.clauses import Clause, Kind
from netpoly.logic.database import Database
from netpoly.logic.distributions import (
    alternatives,
    head_probabilities,
    instantiated,
    varying_terms,
)
from netpoly.logic.engine.solver import GoalSolver
from netpoly.logic.engine.tables import FACT, TRUE, Answer, Body, Derivation
from netpoly.logic.ground_program import CERTAIN, Distribution, GroundChoice, GroundProgram, Rule
from netpoly.logic.options import GroundingOptions
from netpoly.logic.rewriting import is_negation
from netpoly.logic.syntax.writer import brief, term_key, term_text
from netpoly.logic.terms import Term, detached, is_ground, make_list, substitute

_T = TypeVar("_T")

_new = tuple.__new__
"""Makes a named tuple in half of the time that its class takes."""

_RULES_PER_LOOK = 4096


@dataclass(frozen=True, eq=False)
class Grounding:
    """A ground program, and where the goals are in it.

    Attributes:
        answers: For each goal, its instances with their atoms. A ground goal has exactly one.
        terms: For each atom its term, or None.
        clauses: For each distribution its clause.
        separable: Whether asking for each answer by itself gives the same.
    """

    program: GroundProgram
    answers: list[list[Answer]]
    terms: Sequence[Term]
    clauses: Sequence[Clause]
    separable: bool

    @cached_property
    def underivable(self) -> set[Term]:
        """The goals that no clause derives."""
        heads = {rule.head for rule in self.program.rules}
        return {term for each in self.answers for term, atom in each if atom not in heads}

    def with_values(self) -> Grounding:
        """Return it, unless a `t(_)` has only the placeholder from which learning starts."""
        for clause in self.clauses:
            for annotation in clause.annotations:
                if annotation.value is None and annotation.kind is Kind.TUNABLE:
                    raise InputError(
                        "t(_) has no value yet: learn it first, or give one as in t(0.5)",
                        clause.position,
                    )
        return self


def solve(database: Database, goal: Term, options: GroundingOptions) -> list[Term]:
    """Return the distinct instances of a goal that is certain, in order."""
    return GoalSolver(database, options).solve(goal)


def ground(database: Database, goals: Iterable[Term], options: GroundingOptions) -> Grounding:
    """Return the rules that some goals depend on."""
    with paused():
        solver = GoalSolver(database, options)
        goals = list(goals)
        return extract(solver, goals, [goal_answers(solver, goal) for goal in goals])


def goal_answers(solver: GoalSolver, goal: Term) -> Sequence[tuple[Term, int | None]]:
    """Return a goal's instances with their atoms. A ground goal that cannot hold has None."""
    answers = solver.answers(goal)
    if is_ground(goal):
        return answers or [(goal, None)]
    if all(is_ground(term) for term, _ in answers):
        return answers
    for term, atom in answers:
        if atom != TRUE and not is_ground(term) and not is_negation(term):
            raise InputError(
                f"the query {brief(goal)} has an uncertain answer that is not ground: {brief(term)}"
            )
    # An answer with variables also supports the ground ones that it covers.
    return [goal_answers(solver, each[0])[0] if is_ground(each[0]) else each for each in answers]


def extract(
    solver: GoalSolver, goals: Sequence[Term], answers: Sequence[Sequence[tuple[Term, int | None]]]
) -> Grounding:
    """Return the part of what a solver has derived that the answers to some goals depend on."""
    builder = _Builder(solver)
    # Where the mode of a call matters, a term that is asked for itself means that.
    builder.name_answers(
        each[0] for goal, each in zip(goals, answers, strict=True) if is_ground(goal)
    )
    builder.name_answers(answer for each in answers for answer in each)
    numbered = [[(term, builder.named[term]) for term, _ in each] for each in answers]
    separable = solver.moded_goals.isdisjoint(goals)
    return Grounding(builder.finish(), numbered, builder.terms, builder.clauses, separable)


class _Mapped(Sequence[_T]):
    """A function of each item of a list, worked out only when someone looks."""

    __slots__ = ("_function", "_items")

    def __init__(self, function: Callable[[Any], _T], items: Sequence[Any]) -> None:
        self._function, self._items = function, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(map(self._function, self._items[index]))
        return self._function(self._items[index])


class _Heads(Sequence[str]):
    """The heads of a clause's instance, or as written if there are no values, printed on demand."""

    __slots__ = ("_clause", "_expanded", "_options", "_values")

    def __init__(
        self, clause: Clause, values: Sequence[Term] | None, options: GroundingOptions
    ) -> None:
        self._clause, self._values, self._options = clause, values, options
        self._expanded: list[Term] | None = None

    def __len__(self) -> int:
        return len(self._terms())

    def __getitem__(self, index: Any) -> Any:
        clause, values = self._clause, self._values
        if values is None or self._options.single_var:
            return _Mapped(lambda head: term_text(head, clause.variables), self._terms())[index]
        return _Mapped(lambda head: term_key(instantiated(head, values)), self._terms())[index]

    def _terms(self) -> Sequence[Term]:
        kind, _, _, term, _ = self._clause.annotations[0]
        if kind is not Kind.DISCRETE:
            return self._clause.heads
        if self._expanded is None:
            head, listed = self._clause.heads[0], instantiated(term[2], self._values or ())
            pairs = alternatives(term[0], listed, self._options.dialect)
            self._expanded = [substitute(head, {term[1]: value}) for value, _ in pairs]
        return self._expanded


class _Numbers(dict[int, int]):
    """The number of each literal, which is given when it is first looked up."""

    def __init__(self, number: Callable[[int], int]) -> None:
        self._number = number

    def __missing__(self, literal: int) -> int:
        number = self[literal] = self._number(literal)
        return number


class _Builder:
    """Numbers the atoms, choices and distributions that the goals reach, in the order met."""

    def __init__(self, solver: GoalSolver) -> None:
        self.terms: list[Term] = []
        self.clauses: list[Clause] = []
        self.named: dict[Term, int] = {}
        self._atoms, self._options, self._budget = solver.atoms, solver.options, solver
        self._numbers = _Numbers(self._number)
        self._derivations: list[Sequence[Derivation]] = []
        self._choices: list[GroundChoice] = []
        self._choice_numbers: dict[object, int] = {}
        self._distributions: list[Distribution] = []
        self._distribution_numbers: dict[object, int] = {}
        self._only_distributions: dict[object, int] = {}
        self._varying: dict[Clause, list[Term]] = {}

    def name_answers(self, answers: Iterable[tuple[Term, int | None]]) -> None:
        """Give each answer an atom of its own, even if it is certain or impossible."""
        for term, atom in answers:
            if term in self.named:
                continue
            if not atom:
                self._add(term, () if atom is None else (FACT,))
            elif self._atoms.terms[atom] == term:
                _ = self._numbers[atom]
            else:
                self._add(term, [((atom,), None, (), 0)])

    def finish(self) -> GroundProgram:
        """Return the rules of all atoms so far, and of those that they need."""
        rules, numbers, look = [], self._numbers, _RULES_PER_LOOK
        bodies: dict[Body, Body] = {(): ()}  # the heads of a disjunction have theirs in common
        for head, derivations in enumerate(self._derivations):  # which grows meanwhile
            for literals, clause, values, outcome in derivations:
                body = bodies.get(literals)
                if body is None:
                    body = bodies[literals] = tuple(map(numbers.__getitem__, literals))
                choice = self._choice(clause, values) if outcome and clause else CERTAIN
                rules.append(_new(Rule, (head, body, choice, outcome)))
            if len(rules) > look:
                self._budget.watch_memory(len(rules) + _RULES_PER_LOOK - look)
                look = len(rules) + _RULES_PER_LOOK
        del self._numbers  # which refers back to this builder, and so to the solver
        return GroundProgram(
            _Mapped(_key, self.terms),
            rules,
            self._choices,
            self._distributions,
            _Mapped(_position, self._derivations),
        )

    def _add(self, term: Term, derivations: Sequence[Derivation]) -> int:
        number = len(self.terms)
        if term is not None and self.named.setdefault(term, number) != number:
            term = None  # the same term at another depth, or as called in another mode
        self.terms.append(term)
        self._derivations.append(derivations)
        return number

    def _number(self, literal: int) -> int:
        if literal < 0:
            return ~self._numbers[~literal]
        if literal in self._atoms.aliases:
            return self._numbers[self._atoms.aliases[literal]]
        return self._add(self._atoms.terms[literal], self._atoms.derivations[literal])

    def _choice(self, clause: Clause, values: tuple[Term, ...]) -> int:
        identity = clause if clause.index < 0 else clause.index
        key = self._key(clause, values) if self._options.single_var else values
        count = len(self._choices)
        number = self._choice_numbers.setdefault((identity, key) if key else identity, count)
        if number == count:
            distribution = self._only_distributions.get(identity)
            if distribution is None:
                distribution = self._distribution(identity, clause, values)
            heads = _Heads(clause, values, self._options)
            self._choices.append(_new(GroundChoice, (distribution, heads)))
        return number

    def _key(self, clause: Clause, values: tuple[Term, ...]) -> tuple[Term, ...]:
        if not values:
            return ()
        terms = self._varying.get(clause)
        if terms is None:
            terms = self._varying[clause] = varying_terms(clause)
        return tuple([instantiated(term, values) for term in terms]) if terms else ()

    def _distribution(self, identity: object, clause: Clause, values: tuple[Term, ...]) -> int:
        key, count = values and self._key(clause, values), len(self._distributions)
        numbers = self._distribution_numbers if key else self._only_distributions
        number = numbers.setdefault((identity, key) if key else identity, count)
        if number == count:
            try:
                probabilities = head_probabilities(clause, values, self._options.dialect)
            except Error as error:
                error.position = clause.position
                raise
            is_discrete = clause.annotations[0].kind is Kind.DISCRETE
            heads = _Heads(clause, values if is_discrete else None, self._options)
            written = term_key(detached(make_list(key)))[1:-1] if key else ""
            self.clauses.append(clause)
            fields = clause.index, written, probabilities, heads, clause
            self._distributions.append(_new(Distribution, fields))
        return number


def _key(term: Term) -> str | None:
    return None if term is None else term_key(term)


def _position(derivations: Sequence[Derivation]) -> Any:
    rules = sorted(derivations, key=lambda derivation: not derivation[0])
    return next((clause.position for _, clause, _, _ in rules if clause and clause.text), None)
