"""Tables of answers, and the derivations that they leave behind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeAlias

from netpoly.logic.clauses import Clause
from netpoly.logic.database import Path, Predicate
from netpoly.logic.engine.unification import Environment, imported, unify
from netpoly.logic.terms import Bindings, Indicator, Term, Var, detached, is_ground, variable

TRUE = 0
"""The atom of every certain answer. A literal is an atom or `~atom`."""

FALSE = ~TRUE

Body: TypeAlias = tuple[int, ...]
Answer: TypeAlias = tuple[Term, int]
Derivation: TypeAlias = tuple[Body, Clause | None, tuple[Term, ...], int]
"""A ground rule: its literals, its clause, the values of the clause's variables (as the arguments
of a call), and the head that it chooses, or 0 if the clause is certain."""

FACT: Derivation = ((), None, (), 0)


def call_of(goal: Term, bindings: Bindings) -> Term:
    """Return the key of a goal's table.

    In a *simple* call, each argument is ground or a variable that occurs once, and None stands
    for those variables. Any other call is the goal with its variables numbered from 0.
    """
    call = detached(goal, bindings)
    if is_ground(call) or type(call) is Var:
        return call
    free = [part for part in call if not is_ground(part)]
    if all(part is variable(index) for index, part in enumerate(free)):
        return tuple([None if type(part) is Var else part for part in call])
    return call


def modes_of(call: Term) -> tuple[tuple[int, ...] | None, tuple[Path, ...]]:
    """Return the positions of a call's variables, if it is simple, and of its ground parts."""
    if type(call) is str:
        return (), ()
    modes = _simple_modes(*map(type, call))
    if modes and (type(call) is tuple or call.ground):  # `call_of` hides no variable in a tuple
        return modes
    paths: list[Path] = []
    for place in range(1, len(call)):
        if is_ground(argument := call[place]):
            paths.append(place)
        elif isinstance(argument, tuple):
            paths += [(place, i) for i, part in enumerate(argument) if is_ground(part)]
    return None, tuple(paths)


@lru_cache(maxsize=1024)
def _simple_modes(*kinds: type) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """Return the free and the bound positions, unless there is a variable in place of None."""
    free = tuple([place for place, kind in enumerate(kinds) if kind is type(None)])
    bound = tuple([place for place in range(1, len(kinds)) if place not in free])
    return None if Var in kinds else (free, bound)


def goal_of(call: Term) -> Term:
    """Return the goal of a table's key, with variables in place of None."""
    if type(call) is str:
        return call
    parts, count = list(call), 0
    for place, part in enumerate(call):
        if part is None:
            parts[place], count = variable(count), count + 1
    return tuple(parts) if count else call


def matches(call: Term, term: Term) -> bool:
    """Return whether a table's key unifies with a term that stands alone."""
    env: Environment = []
    return unify(imported(goal_of(call), env), imported(term, env), env)


class Order(Enum):
    """How much of the order of a table's answers can be seen."""

    ANY = auto()
    """Nothing, so shortcuts may change it."""
    WRITTEN = auto()
    """They come as Prolog would first find them if every choice were made."""
    FIRST_PROOFS = auto()
    """They come as their first proofs do in every world, as a cut needs. One answer may then
    stand in several places, each with its own condition."""


@dataclass(slots=True, eq=False)
class Context:
    """The tables of one way of solving goals.

    Attributes:
        depth: What is left of the depth bound, if there is one.
        proofs: Whether each proof is an answer of its own, as findall needs.
        predicates: The clauses that it solves them with.
        atoms: By predicate, the atom of each ground answer whose truth does not depend on its call.
        wide: By name, the sizes and free positions of calls that may serve more bound ones.
        ordered: Whether its order is that of first proofs.
        any_order: Whether its order is free.
    """

    depth: int | None
    proofs: bool
    order: Order
    predicates: dict[Indicator, Predicate]
    atoms: dict[Indicator, dict[Term, int]]
    tables: dict[Term, AnswerTable] = field(default_factory=dict)
    wide: dict[Term, dict[tuple[int, tuple[int, ...]], None]] = field(default_factory=dict)
    ordered: bool = field(init=False)
    any_order: bool = field(init=False)

    def __post_init__(self) -> None:
        self.ordered, self.any_order = self.order is Order.FIRST_PROOFS, self.order is Order.ANY


class CallKind:
    """The calls of one predicate that one context makes with the same arguments bound.

    Attributes:
        free: The positions of their variables; None if they are not simple.
        home: The context that has their tables.
        inner: The context in which their clauses' bodies are solved.
        named: Whether their answers are atoms of the user's program.
        shared: The predicate's part of the context's `atoms`.
        failure: The table of all that have no answer.
        outermost: The table of the first of them that still has tasks.
        entered: The steps that were left or claimed when that was opened.
        opened: How many more have been opened since, and `innermost` is the last one's call.
        is_costly: Whether an outermost one has taken many steps.
    """

    __slots__ = (
        "entered",
        "failure",
        "free",
        "home",
        "inner",
        "innermost",
        "is_costly",
        "named",
        "opened",
        "outermost",
        "shared",
    )

    def __init__(
        self,
        key: Indicator,
        free: tuple[int, ...] | None,
        home: Context,
        inner: Context,
        named: bool,
    ) -> None:
        self.free, self.home, self.inner, self.named = free, home, inner, named
        self.shared = home.atoms.setdefault(key, {})
        self.failure = closed_table(free, ())
        self.outermost: AnswerTable | None = None
        self.entered, self.opened, self.is_costly = 0, 0, False
        self.innermost: Term = None


class AnswerTable:
    """The answers to one call.

    Attributes:
        free: That of its kind, and so is `inner`.
        caller: The user's clause that first made the call, for errors inside the library.
        answers: All of them, once it is complete, and None until then.
        found: The atom of each answer so far.
        proofs: In a context of proofs or an ordered one, each derivation with its answer.
        consumers: The goals that wait for further answers.
        place: Its index among the incomplete tables.
        base: The height of the task stack below its clauses.
        cycles: How many times it has read an incomplete table.
        work: How many answers of other goals its clauses have gone through.
        ground_answers: Whether no answer has variables.
        moded: Whether a test such as `var/1` saw a variable of the call, so that the same answer
            might hold in other worlds if it were called with more arguments bound.
        any_answer: The literal for "some answer holds", once a negation has asked for it.
    """

    __slots__ = (
        "answers",
        "any_answer",
        "base",
        "call",
        "caller",
        "consumers",
        "cycles",
        "found",
        "free",
        "ground_answers",
        "inner",
        "kind",
        "moded",
        "place",
        "proofs",
        "work",
    )

    def __init__(self, call: Term, kind: CallKind, caller: Clause | None) -> None:
        self.call, self.kind, self.caller = call, kind, caller
        self.free, self.inner, context = kind.free, kind.inner, kind.home
        self.answers: Sequence[Answer] | None = None
        self.found: dict[Term, int] = {}
        self.proofs: list[tuple[Term, Derivation]] | None = (
            [] if context.proofs or context.ordered else None
        )
        self.consumers: list[tuple[Any, Term, AnswerTable, Environment, Body]] = []
        self.place = self.base = self.cycles = self.work = 0
        self.ground_answers = True
        self.moded = False
        self.any_answer: int | None = None

    def close(self, answers: Sequence[Answer]) -> None:
        """Keep only the answers. That also breaks the reference cycle with the context."""
        self.answers = answers
        del self.kind, self.inner, self.found, self.proofs, self.consumers


def closed_table(free: tuple[int, ...] | None, answers: Sequence[Answer]) -> AnswerTable:
    """Return a table of ground answers that are known at once."""
    table = AnswerTable.__new__(AnswerTable)
    table.free, table.answers, table.any_answer = free, answers, None
    table.ground_answers, table.moded = True, False
    return table


class Atoms:
    """Every uncertain answer so far, with its derivations.

    Attributes:
        terms: The answer of each atom; None if it is auxiliary or has variables.
        aliases: For an atom made inside a cycle, the earlier one that turned out to equal it.
    """

    def __init__(self) -> None:
        self.terms: list[Term] = [None]
        self.derivations: list[list[Derivation]] = [[FACT]]
        self.aliases: dict[int, int] = {}
        self._proofs: dict[Derivation, int] = {}
        self._guards: set[int] = set()

    def new(self, term: Term, derivations: list[Derivation]) -> int:
        """Return a new atom."""
        self.terms.append(term)
        self.derivations.append(derivations)
        return len(self.terms) - 1

    def complete(self, table: AnswerTable, *, cyclic: bool) -> None:
        """Fix a table's answers, sharing their atoms with other tables where that is right."""
        found, kind = table.found, table.kind
        if table.free == ():
            table.moded = False
        if not found and table.any_answer is None:
            if not table.moded:
                kind.home.tables[table.call] = kind.failure  # which frees the table
            table.close(())
            return
        if not (kind.home.proofs or table.moded):
            self._share(table, cyclic)
        if table.proofs is None or cyclic:
            answers = list(found.items())
        elif kind.home.proofs:
            answers = [(term, self.literal(proof)) for term, proof in table.proofs]
        else:
            answers = self._in_order(table.proofs, found)
        if table.any_answer is not None:
            self.derivations[table.any_answer] = self._one_of(answers)
        table.close(answers or ())

    def _in_order(
        self, proofs: Sequence[tuple[Term, Derivation]], found: dict[Term, int]
    ) -> list[Answer]:
        """Return an answer for each run of proofs of one term."""
        runs = [(term, [proof for _, proof in run]) for term, run in groupby(proofs, itemgetter(0))]
        places = Counter(term for term, _ in runs)
        answers = []
        for term, run in runs:
            places[term] -= 1
            # In its last place an answer may hold by any proof: repeating it changes nothing.
            answers.append((term, self._either(run) if places[term] else found[term]))
        return list(dict.fromkeys(answers))

    def _either(self, proofs: list[Derivation]) -> int:
        return self.literal(proofs[0]) if len(proofs) == 1 else self.new(None, proofs)

    def unless(self, body: Body, other: Body) -> Body:
        """Return a body that also needs another to fail. Doing so again makes it no longer."""
        guard: Body = (~self.literal((other, None, (), 0)),)
        if body and body[-1] in self._guards:
            body, guard = body[:-1], (body[-1], *guard)
        literal = self.literal((guard, None, (), 0))
        self._guards.add(literal)
        return (*body, literal)

    def _share(self, table: AnswerTable, cyclic: bool) -> None:
        found, shared = table.found, table.kind.shared
        for term, atom in found.items():
            if atom and (first := shared.setdefault(term, atom)) != atom:
                found[term] = first
                self.derivations[atom] = []
                if cyclic:
                    self.aliases[atom] = first

    def any_answer(self, table: AnswerTable) -> int:
        """Return the literal that holds if some answer of a table does, now or later."""
        if table.any_answer is None:
            if table.answers is None:
                table.any_answer = self.new(None, [])
            elif not table.answers:
                return FALSE
            elif len(table.answers) == 1:
                return table.answers[0][1]
            elif any(atom == TRUE for _, atom in table.answers):
                table.any_answer = TRUE
            else:
                table.any_answer = self.new(None, self._one_of(table.answers))
        return table.any_answer

    def literal(self, proof: Derivation) -> int:
        """Return a literal for one proof: the same one for proofs on the same conditions."""
        body, _, _, outcome = proof
        if not outcome:
            if len(body) <= 1:
                return body[0] if body else TRUE
            proof = (body, None, (), 0)
        if proof not in self._proofs:
            self._proofs[proof] = self.new(None, [proof])
        return self._proofs[proof]

    @staticmethod
    def _one_of(answers: Sequence[Answer]) -> list[Derivation]:
        return [((atom,) if atom else (), None, (), 0) for _, atom in answers]
