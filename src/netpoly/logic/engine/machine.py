"""The loop of tabled resolution: a stack of tasks, and tables that complete cycle by cycle.

A task is a step of a clause with its table, its environment and the uncertain literals so far.
Tasks run depth first, as in Prolog. A goal with no table yet opens one and is tried again when
that has run out of tasks. By then the table is complete, unless it depends on an older open one;
in that case the goal takes the answers so far and waits for more.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TypeAlias

from netpoly import limits
from netpoly.errors import Error, InputError, LimitExceeded
from netpoly.logic.arithmetic import FUNCTIONS
from netpoly.logic.clauses import Clause
from netpoly.logic.database import Database, Predicate, is_fact
from netpoly.logic.engine.tables import (
    FACT,
    TRUE,
    Answer,
    Atoms,
    Body,
    Context,
    Derivation,
    Table,
    matches,
)
from netpoly.logic.engine.unification import Environment, imported, unify
from netpoly.logic.options import Options
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import Term, indicator, is_ground, size_of, walk

_CHUNK = 128
"""Answers put on the stack at a time, so that it stays small and generators may be endless."""


class Step:
    """Something to do for a table: usually one goal of a clause."""

    __slots__ = ()
    clause: Clause | None = None

    def run(self, machine: Machine, table: Table, env: Environment, body: Body) -> None:
        """Push the tasks that follow. The environment belongs to this task alone."""
        raise NotImplementedError


Task: TypeAlias = tuple[Step, Table, Environment, Body]


class Machine:
    """Tables, and the tasks that fill them. A subclass knows how to start a clause.

    Attributes:
        steps_left: Work that is left before grounding counts as endless. It is also charged for
            memory: new tables and answers, and large terms.
    """

    def __init__(self, database: Database, options: Options, forced: Mapping[Term, bool]) -> None:
        self.database = database
        self.options = options
        self.forced = forced
        self.functions = FUNCTIONS[options.dialect]
        self.atoms = Atoms()
        self.stack: list[Task] = []
        self.step_limit = self.steps_left = options.max_steps or (
            limits.MAX_GROUNDING_STEPS + limits.STEPS_PER_CLAUSE * database.size()
        )
        self._contexts: dict[tuple[int | None, bool], Context] = {}
        self._incomplete: list[Table] = []
        self._leaders: list[int] = []

    def context(self, depth: int | None, proofs: bool = False) -> Context:
        """Return the context for a depth and a kind of answer."""
        context = self._contexts.get((depth, proofs))
        if context is None:
            context = self._contexts[depth, proofs] = Context(depth, proofs)
        return context

    def start(self, table: Table, head: Term, clause: Clause, outcome: int) -> None:
        """Push the first task of a clause, if its head unifies with the table's call."""
        raise NotImplementedError

    def run(self) -> None:
        """Do every task."""
        stack, steps = self.stack, 0
        pop = stack.pop
        try:
            while stack:
                step, table, env, body = pop()
                step.run(self, table, env, body)
                steps += 1
                if steps > self.steps_left:
                    raise self._endless(f"{self.step_limit:,} steps (the setting max_steps)")
        except Error as error:
            clause = step.clause if step.clause and step.clause.text else table.caller
            if error.position is None and clause:
                error.position = clause.position
                if isinstance(error, LimitExceeded):
                    error.cause += f", in a clause for {indicator_text(indicator(clause.heads[0]))}"
            raise
        self.steps_left -= steps

    def open(
        self, call: Term, predicate: Predicate, context: Context, caller: Clause | None
    ) -> Table:
        """Make the table of a call, and either complete it or push its tasks."""
        free, bound = _modes(call)
        home = self._home(call, predicate, context)
        table = home.tables.get(call)
        if table is None:
            table = home.tables[call] = Table(call, free, home, caller)
            if free == () and (known := home.atoms.get(call)):
                table.answers = [(call, known)]
            else:
                self._fill(table, predicate, bound)
        context.tables[call] = table
        return table

    def _home(self, call: Term, predicate: Predicate, context: Context) -> Context:
        """Return the context that a call belongs to: facts are the same at every depth."""
        if context.depth is None or predicate.internal:
            return context
        if predicate.only_facts or indicator(call) in self.options.unbounded:
            return self.context(None, context.proofs)
        return context

    def _fill(self, table: Table, predicate: Predicate, bound: tuple[int, ...]) -> None:
        entries = predicate.candidates(table.call, bound)
        self.steps_left -= 4 + len(entries)
        if self.forced and self._intervene(table):
            entries = ()
        if not entries or (predicate.only_facts and table.free is not None):
            for _, head, clause, outcome in entries:
                is_choice = clause is not None and clause.annotations
                self.add_answer(table, head, ((), clause, (), outcome) if is_choice else FACT)
            self.atoms.complete(table, cyclic=False)
            return
        depth = table.context.depth
        if depth is not None and not predicate.internal:
            table.inner = self.context(depth - 1, table.context.proofs)
            if depth < 1:
                entries = [entry for entry in entries if not entry[2] or entry[2].body == "true"]
        self._enter(table)
        for _, head, clause, outcome in reversed(entries):
            if clause is None or is_fact(clause):
                self.stack.append((_FACT_STEP, table, [head, clause, outcome], ()))
            else:
                self.start(table, head, clause, outcome)

    def _enter(self, table: Table) -> None:
        table.place = len(self._incomplete)
        if table.place >= limits.MAX_CALL_DEPTH:
            raise self._endless(f"{limits.MAX_CALL_DEPTH:,} nested calls")
        self._incomplete.append(table)
        self._leaders.append(table.place)
        self.stack.append((_LEAVE_STEP, table, [], ()))
        table.base = len(self.stack)

    def leave(self, table: Table) -> None:
        """Complete a table that has no tasks left, with its cycle, unless an older one leads."""
        if self._leaders[-1] != table.place:
            return
        self._leaders.pop()
        if not table.cycles:
            self.atoms.complete(self._incomplete.pop(), cyclic=False)
            return
        cycle = self._incomplete[table.place :]
        del self._incomplete[table.place :]
        moded = any(member.moded for member in cycle)
        for member in cycle:
            member.moded = moded
            self.atoms.complete(member, cyclic=True)

    def depend(self, table: Table, incomplete: Table) -> None:
        """Note that a table reads an incomplete one, so that they complete together."""
        table.cycles += 1
        while self._leaders[-1] > incomplete.place:
            self._leaders.pop()

    def add_answer(self, table: Table, term: Term, derivation: Derivation) -> None:
        """Record one way to derive an answer, and pass a new answer on to those who wait."""
        if self.forced and self._is_forced(table, term) and derivation is not _FORCED:
            return
        if table.proofs is not None:
            table.proofs.append((term, derivation))
        is_certain = not (derivation[0] or derivation[3])
        atom = table.found.get(term)
        if atom is None:
            name = term if table.ground_answers or is_ground(term) else None
            atom = table.found[term] = TRUE if is_certain else self.atoms.new(name, [derivation])
            self.steps_left -= 2
            for step, goal, owner, env, body in table.consumers:
                self.deliver((step, owner, env.copy(), body), goal, table, ((term, atom),))
        elif atom and is_certain:
            table.found[term] = TRUE
            self.atoms.derivations[atom] = [FACT]
        elif atom:
            self.atoms.derivations[atom].append(derivation)
        if is_certain and table.free == () and table.base and not table.cycles:
            if table.proofs is None:
                del self.stack[table.base :]  # nothing can add to a certain ground call

    def consume(self, task: Task, goal: Term, callee: Table) -> None:
        """Push a task once for each answer of a table, those to come included."""
        step, table, env, body = task
        answers = callee.answers
        if answers is None:
            self.depend(table, callee)
            if not isinstance(callee.consumers, list):
                callee.consumers = []
            callee.consumers.append((step, goal, table, env.copy(), body))
            answers = list(callee.found.items())
        if callee.moded:
            table.moded = True
        if len(answers) > _CHUNK:
            self.deliver_lazily(task, goal, callee, iter(answers))
        elif answers:
            self.deliver(task, goal, callee, answers)

    def deliver_lazily(
        self, task: Task, goal: Term, callee: Table | None, answers: Iterator[Answer]
    ) -> None:
        """Deliver the next few answers, and leave a task for the rest."""
        chunk = list(islice(answers, _CHUNK))
        if len(chunk) == _CHUNK:
            step, table, env, body = task
            self.stack.append((_More(step, goal, callee, answers), table, env.copy(), body))
        self.deliver(task, goal, callee, chunk)

    def deliver(
        self, task: Task, goal: Term, callee: Table | None, answers: Iterable[Answer]
    ) -> None:
        """Push a task for each answer, with the goal bound to it, so that they run in order."""
        step, table, env, body = task
        push = self.stack.append
        answers = reversed(answers)  # type: ignore[call-overload]
        if callee is None or callee.free is None or not callee.ground_answers:
            for term, atom in answers:
                bound = env.copy()
                self.steps_left -= 2 if is_ground(term) else 2 * size_of(term)
                if unify(goal, imported(term, bound), bound):
                    push((step, table, bound, (*body, atom) if atom else body))
            return
        outputs = [(walk(goal[place], env).index, place) for place in callee.free]
        for term, atom in answers:
            bound = env.copy()
            for index, place in outputs:
                bound[index] = term[place]
            push((step, table, bound, (*body, atom) if atom else body))

    def _intervene(self, table: Table) -> bool:
        """Give a table the atoms that are forced true. Return whether that settles it."""
        for term, value in self.forced.items():
            if value and matches(table.call, term):
                self.add_answer(table, term, _FORCED)
        return table.free == () and table.call in self.forced

    def _is_forced(self, table: Table, term: Term) -> bool:
        if not table.ground_answers and not is_ground(term):
            for atom in self.forced:
                if matches(term, atom):
                    raise InputError(
                        f"cannot intervene on {brief(atom)}: it is derived as {brief(term)}, "
                        "with its variables unbound"
                    )
        return term in self.forced

    def _endless(self, limit: str) -> LimitExceeded:
        """Return the error for a limit, which names the predicate that has done the most."""
        work: Counter[tuple[str, int]] = Counter()
        for table in self._incomplete:
            if (key := indicator(table.call)) in self.database:
                work[key] += 1 + len(table.found)
        cause = f"grounding is over the limit of {limit}"
        if not work:
            return LimitExceeded(cause)
        key = work.most_common(1)[0][0]
        clauses = [entry[2] for entry in self.database.predicates[key].entries if entry[2]]
        rules = [clause for clause in clauses if clause.body != "true"] or clauses
        return LimitExceeded(
            f"{cause} in {indicator_text(key)}, which may have endless calls or answers",
            rules[-1].position if rules else None,
        )


def _modes(call: Term) -> tuple[tuple[int, ...] | None, tuple[int, ...]]:
    """Return the positions of a call's variables, if it is simple, and of its ground arguments."""
    if type(call) is str:
        return (), ()
    places = range(1, len(call))
    if not is_ground(call):
        return None, tuple([place for place in places if is_ground(call[place])])
    if None not in call:
        return (), tuple(places)
    free = tuple([place for place in places if call[place] is None])
    return free, tuple([place for place in places if call[place] is not None])


class _Leave(Step):
    """Lies under the tasks of a table, and so runs when they are done."""

    def run(self, machine: Machine, table: Table, env: Environment, body: Body) -> None:
        machine.leave(table)


class _Fact(Step):
    """A ground fact among rules, which waits its turn. Its environment is its entry."""

    def run(self, machine: Machine, table: Table, env: Environment, body: Body) -> None:
        head, clause, outcome = env
        if table.free is not None or matches(table.call, head):
            is_choice = clause is not None and clause.annotations
            machine.add_answer(table, head, ((), clause, (), outcome) if is_choice else FACT)


class _More(Step):
    """The answers to a goal that are not on the stack yet."""

    def __init__(
        self, step: Step, goal: Term, callee: Table | None, answers: Iterator[Answer]
    ) -> None:
        self.clause = step.clause
        self._rest = step, goal, callee, answers

    def run(self, machine: Machine, table: Table, env: Environment, body: Body) -> None:
        step, goal, callee, answers = self._rest
        machine.deliver_lazily((step, table, env, body), goal, callee, answers)


_LEAVE_STEP, _FACT_STEP = _Leave(), _Fact()
_FORCED: Derivation = ((), Clause(("do",)), (), 0)
