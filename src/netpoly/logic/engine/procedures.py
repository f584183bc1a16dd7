"""How the clauses of a predicate start, for the calls that bind the same arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from netpoly.logic.clauses import Clause
from netpoly.logic.database import Entry, Path, Predicate, is_fact
from netpoly.logic.engine.code import Code
from netpoly.logic.engine.guards import guard_index
from netpoly.logic.engine.joins import JoinPlanner
from netpoly.logic.engine.machine import Instruction, Machine, Procedure, Start, Task
from netpoly.logic.engine.selection import HeadTree, Match, Row
from netpoly.logic.engine.tables import (
    FACT,
    TRUE,
    Answer,
    AnswerTable,
    Body,
    Context,
    Derivation,
)
from netpoly.logic.engine.unification import (
    Environment,
    copying_cost,
    imported,
    match_around,
    unify,
)
from netpoly.logic.terms import Indicator, Term, indicator, is_callable, is_ground, operands

_FEW = 32
"""More heads are looked up by hashing, since a tree of them might grow large."""

_MANY = 1_000
"""More clauses are started one by one, so that they are never all compiled at once."""

Mode: TypeAlias = tuple[Indicator, tuple[int, ...] | None, tuple[Path, ...]]
"""A call's predicate, and its `modes_of`."""

_Ready: TypeAlias = tuple[
    Callable[[Row], Sequence[Term]], Sequence[tuple[int, int]], Sequence[Term], Instruction, Entry
]
"""A `Match`'s pick and equal places, the rest of its environment, its first step and its entry."""


class _Clauses(Procedure):
    """What starts the heads that a tree has matched.

    Attributes:
        loose: The arguments that are not ground, at which a tree does not look.
    """

    __slots__ = ("_joins", "bound", "loose", "predicate")

    def __init__(
        self,
        machine: Machine,
        predicate: Predicate,
        mode: Mode,
        home: Context,
        inner: Context,
        joins: JoinPlanner | None,
    ) -> None:
        key, free, self.bound = mode
        super().__init__(key, free, home, inner, not predicate.internal)
        self.only_facts = False
        self.predicate, self._joins = predicate, None if free is None else joins
        places = range(1, key[1] + 1)
        self.loose = tuple([n for n in places if n not in self.bound]) if free is None else free
        self.prepare(machine)

    def prepare(self, machine: Machine) -> None:
        """Set up the search for heads."""

    def ready(
        self, machine: Machine, matches: Sequence[Match], *, keep: bool = True
    ) -> list[_Ready]:
        """Compile some clauses, from the last. Ground ones stay compiled only with `keep`."""
        ready: list[_Ready] = []
        for entry, pick, equal in reversed(matches):
            _, _, clause, outcome = entry
            if clause is None or is_fact(clause):
                ready.append((pick, equal, entry, _FACT_STEP, entry))
            elif clause.body == "true" or self.inner.depth is None or self.inner.depth >= 0:
                code = clause.code or Code(clause)
                if keep or clause.variables:
                    clause.code = code
                joins = self._joins if code.is_join else None
                if joins is not None and (planned := joins[clause, outcome, self.loose]):
                    code, machine.rearranged = planned, True
                rest = [outcome, *code.blank[len(clause.variables) + 1 :]]
                ready.append((pick, equal, rest, code.first, entry))
        return ready

    def started(self, machine: Machine, call: Term, row: Row, ready: list[_Ready]) -> list[Start]:
        """Return the starts of the clauses at a call's leaf."""
        starts = []
        for pick, equal, rest, first, entry in ready:
            for one, other in equal:
                if row[one] is not row[other] and row[one] != row[other]:
                    break
            else:
                env = [*pick(row), *rest]
                if self.free is not None or self._unifies(machine, call, entry[1], env):
                    starts.append((first, env))
        return starts

    def _unifies(self, machine: Machine, call: Term, head: Term, env: Environment) -> bool:
        """Unify the loose arguments of a call that is not simple."""
        matched = match_around([(head[place], call[place]) for place in self.loose], env)
        if matched is None:
            machine.charge(copying_cost(call))
            return unify(head, imported(call, env), env)
        machine.steps_left -= 2
        return matched


class FewClauses(_Clauses):
    """Clauses that one tree tells apart."""

    __slots__ = ("_ready", "_tree")

    @staticmethod
    def suit(predicate: Predicate) -> bool:
        """Return whether a tree is the best way to find a predicate's heads."""
        return not predicate.only_facts and len(predicate.heads) <= _FEW

    def prepare(self, machine: Machine) -> None:
        trees, loose = self.predicate.code, self.loose
        if loose not in trees:
            trees[loose] = HeadTree.of(self.predicate.entries, loose)
        self._tree: HeadTree = trees[loose]
        self._ready: dict[HeadTree, list[_Ready]] = {}

    def starts(self, machine: Machine, call: Term) -> list[Start]:
        row = [*call]
        leaf = self._tree.leaf(row)
        ready = self._ready.get(leaf)
        if ready is None:
            ready = self._ready[leaf] = self.ready(machine, leaf.matches)
        return self.started(machine, call, row, ready)


class ManyClauses(_Clauses):
    """Clauses that are found by hashing, and then matched one by one."""

    __slots__ = ("_candidates", "_ready")

    def prepare(self, machine: Machine) -> None:
        predicate, is_plain = self.predicate, self.free is not None and not machine.forced
        self.only_facts = is_plain and predicate.only_facts
        guards = None
        if is_plain and not predicate.only_facts:
            guards = guard_index(predicate, self.loose, self.inner.predicates)
        self._candidates = (guards or predicate).candidates
        self._ready: dict[int, tuple[HeadTree, list[_Ready]]] = {}

    def facts(self, machine: Machine, call: Term) -> Sequence[Answer] | None:
        entries = self._candidates(call, self.bound)
        if len(entries) > 1:
            machine.steps_left -= len(entries)
            if len({entry[1] for entry in entries}) < len(entries):
                return None  # a fact that is repeated has several derivations
        answers, shared = [], self.shared
        for _, head, clause, outcome in entries:
            if not (clause and clause.annotations):
                atom = TRUE
            elif self.home.proofs:
                atom = machine.atoms.literal(((), clause, (), outcome))
            elif not (atom := shared.get(head, TRUE)):
                atom = shared[head] = machine.atoms.new(head, [((), clause, (), outcome)])
            answers.append((head, atom))
        return answers

    def starts(self, machine: Machine, call: Term) -> list[Start]:
        entries = self._candidates(call, self.bound)
        machine.steps_left -= len(entries)
        if len(entries) > _MANY:
            return [(_LATER, [self, entry]) for entry in reversed(entries)]
        return [each for entry in reversed(entries) for each in self.start(machine, call, entry)]

    def start(
        self, machine: Machine, call: Term, entry: Entry, *, keep: bool = True
    ) -> list[Start]:
        """Return the start of a head that the index has found, if it matches."""
        place, head, clause, _ = entry
        if self.free is not None and is_fact(clause):
            return [(_FACT_STEP, list(entry))]
        known = self._ready.get(place)
        if known is None:  # the index has compared the ground arguments
            parts = enumerate(() if type(head) is str else head)
            tree = HeadTree.of([entry], {*self.loose, *[n for n, p in parts if is_ground(p)]})
            known = tree, []
            if keep and clause and clause.variables:
                self._ready[place] = known
        (tree, ready), row = known, [*call]
        if not (matches := tree.leaf(row).matches):
            return []
        if not ready:
            ready += self.ready(machine, matches, keep=keep)
        return self.started(machine, call, row, ready)


def _derivation(clause: Clause | None, outcome: int, body: Body) -> Derivation:
    """Return that of a clause with no variables."""
    if clause and clause.annotations:
        return body, clause, (), outcome
    return (body, clause, (), 0) if body else FACT


class _Fact(Instruction):
    """A ground fact among rules, which waits its turn. Its environment is its entry."""

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        _, head, clause, outcome = env[:4]  # unifying it with a call may add cells
        machine.add_answer(table, head, _derivation(clause, outcome, body))


class _Later(Instruction):
    """One of many clauses, which waits its turn to start. It holds its procedure and its entry."""

    def run(self, machine: Machine, table: AnswerTable, env: Any, body: Body) -> None:
        procedure, entry = env
        if not _derive_at_once(machine, (self, table, env, body), entry):
            for first, own in procedure.start(machine, table.call, entry, keep=False):
                machine.stack.append((first, table, own, body))


def _derive_at_once(machine: Machine, task: Task, entry: Entry) -> bool:
    """Use a ground rule without compiling it, if its goals are facts or are solved already."""
    (_, table, _, body), (_, head, clause, outcome) = task, entry
    context = table.inner
    if not clause or clause.variables or table.free is None or context.proofs:
        return False
    if context.depth is not None and context.depth < 0:
        return False
    for goal in operands(clause.body, ","):
        predicate = context.predicates.get(indicator(goal)) if is_callable(goal) else None
        callee = context.tables.get(goal) if predicate else None
        if callee is None and predicate and predicate.only_facts:
            callee = machine.open(goal, context, clause, task)
            if callee is None:
                return True  # the task comes again
        if callee is None or callee.answers is None:
            return False
        if not callee.answers:
            return True
        if atom := callee.answers[0][1]:
            body += (atom,)
    machine.add_answer(table, head, _derivation(clause, outcome, body))
    return True


_FACT_STEP, _LATER = _Fact(), _Later()
