"""The loop of tabled resolution: a stack of tasks, and tables that complete cycle by cycle.

A task is a step of a clause with its table, its environment and the uncertain literals so far.
Tasks run depth first, as in Prolog. A goal with no table yet opens one and is resumed when
that has run out of tasks. By then the table is complete, unless it depends on an older open one;
in that case the goal takes the answers so far and waits for more.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

from netpoly import costs
from netpoly.anytime import check_time
from netpoly.errors import Error, InputError, LimitExceeded
from netpoly.logic.arithmetic import FUNCTIONS
from netpoly.logic.clauses import Clause
from netpoly.logic.database import Database
from netpoly.logic.engine.budget import Budget
from netpoly.logic.engine.tables import (
    FACT,
    TRUE,
    Answer,
    AnswerTable,
    Atoms,
    Body,
    CallKind,
    Context,
    Derivation,
    Order,
    closed_table,
    matches,
    modes_of,
)
from netpoly.logic.engine.unification import Environment, copying_cost, unify_with_copy
from netpoly.logic.options import GroundingOptions, Shortcut
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import Indicator, Term, indicator, is_ground, walk

_CHUNK = 128
"""Answers put on the stack at a time, so that it stays small and generators may be endless."""

_BATCH = range(1, 257)
"""Tasks that run between two looks at the budget."""


_BATCH_MARGIN = 40
"""Steps are counted a batch at a time, so a first costly recursion must be well above a batch."""


class Entangled(Error):
    """A goal that is solved aside has met one that waits for it."""

    def __init__(self) -> None:
        super().__init__("a goal depends on itself")


class Instruction(ABC):
    """Something to do for a table: usually one goal of a clause.

    Attributes:
        commits: Whether a cut or the end of a condition may come, which keeps a first solution.
        in_a_row: How many steps it may run one inside another.
    """

    __slots__ = ()
    clause: Clause | None = None
    commits = False
    in_a_row = 0

    @abstractmethod
    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        """Push the tasks that follow. The environment belongs to this task alone."""

    def push(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        """Make this the next task."""
        machine.stack.append((self, table, env, body))

    def resume(self, machine: Machine, task: Task, callee: AnswerTable) -> None:
        """Go on, now that a table which this task opened has run out of tasks."""
        machine.stack.append(task)

    def blame(self, table: AnswerTable) -> Clause | None:
        """Return the user's clause to report an error at: this one, or the library's caller."""
        return self.clause if self.clause and self.clause.text else table.caller


Task: TypeAlias = tuple[Instruction, AnswerTable, Environment, Body]
Start: TypeAlias = tuple[Instruction, Environment]
"""The first step of a clause whose head matches a call, and its environment."""


class Procedure(CallKind, ABC):
    """A predicate's clauses, ready for one kind of call.

    Attributes:
        only_facts: Whether `facts` is worth asking.
    """

    __slots__ = ("only_facts",)
    only_facts: bool

    @abstractmethod
    def starts(self, machine: Machine, call: Term) -> list[Start]:
        """Return how each clause starts whose head unifies with a call, from the last one."""

    def facts(self, machine: Machine, call: Term) -> Sequence[Answer] | None:
        """Return the answers of a call, if they need no tasks."""
        return None


class Machine(Budget, ABC):
    """Tables, and the tasks that fill them. A subclass knows what stands behind a call.

    If the database is a rewritten one, `findall` and cuts see `written`.

    Attributes:
        usual_order: That of the goals whose order nothing sees.
        rearranged: Whether goals have been solved in another order than they are written in, so
            that an error may be one that Prolog would not meet.
        claimed: The steps that are noted as some call's effort, or were wasted on trying one.
        by_types: The procedure for a context, a name, and the type of each part of a flat call.
    """

    def __init__(
        self,
        database: Database,
        written: Database,
        options: GroundingOptions,
        forced: Mapping[Term, bool],
    ) -> None:
        super().__init__(options, database.size())
        self.database, self.written = database, written
        self.options = options
        self.forced = forced
        self._forced_true = Database().extended(filter(forced.get, forced)).predicates
        self.functions = FUNCTIONS[options.dialect]
        self.atoms = Atoms()
        self.stack: list[Task] = []
        self.usual_order = Order.WRITTEN if options.shortcuts is Shortcut.NONE else Order.ANY
        self.rearranged = False
        self.claimed = 0
        self.by_types: dict[tuple[object, ...], Procedure] = {}
        self._contexts: dict[tuple[int | None, bool, Order], Context] = {}
        self._shared_atoms: dict[tuple[int | None, bool], dict[Indicator, dict[Term, int]]] = {}
        self._incomplete: list[AnswerTable] = []
        self._leaders: list[int] = []
        self._floors = [0]

    def context(
        self, depth: int | None, proofs: bool = False, order: Order | None = None
    ) -> Context:
        """Return the context for a depth and a kind of answer."""
        order = order or (Order.WRITTEN if proofs else self.usual_order)
        context = self._contexts.get((depth, proofs, order))
        if context is None:
            atoms = self._shared_atoms.setdefault((depth, proofs), {})
            database = self.written if proofs or order is Order.FIRST_PROOFS else self.database
            context = Context(depth, proofs, order, database.predicates, atoms)
            self._contexts[depth, proofs, order] = context
        return context

    @abstractmethod
    def procedure(self, call: Term, context: Context, caller: Clause | None) -> Procedure:
        """Return the clauses behind a call."""

    @abstractmethod
    def builtin(self, task: Task, goal: Term, call: Term) -> bool:
        """If a call is to a builtin relation, push a task for each solution and return True."""

    @abstractmethod
    def served(
        self, call: Term, procedure: Procedure, caller: Clause | None
    ) -> Sequence[Answer] | None:
        """Return the answers of a new call, if a more general one has them."""

    @abstractmethod
    def note_work(self, table: AnswerTable, effort: int = 0) -> None:
        """Note a table that went through many answers, or whose recursion took many steps."""

    def run(self) -> None:
        """Do every task."""
        stack = self.stack
        pop = stack.pop
        try:
            while stack:
                before = self.steps_left
                for steps in _BATCH:  # noqa: B007
                    step, table, env, body = pop()
                    step.run(self, table, env, body)
                    if not stack:
                        break
                self.charge(steps)
                check_time()
                self.watch_memory(before - self.steps_left)
        except Error as error:
            if isinstance(error, LimitExceeded) and error.position is None and not self.asides:
                self._name_busiest(error)
            if error.position is None and (clause := step.blame(table)):
                error.position = clause.position
            self._abandon()
            raise

    def _abandon(self) -> None:
        """Forget the tasks of this run, and the tables that they leave incomplete."""
        floor = self._floors[-1]
        for context in self._contexts.values():
            for table in self._incomplete[floor:]:
                if context.tables.get(table.call) is table:
                    del context.tables[table.call]
        for table in self._incomplete[floor:]:
            if table.kind.outermost is table:
                table.kind.outermost = None
        self.stack.clear()
        del self._incomplete[floor:]
        while self._leaders and self._leaders[-1] >= floor:
            self._leaders.pop()

    @property
    def asides(self) -> int:
        """How many calls of `solve_aside` are under way."""
        return len(self._floors) - 1

    def solve_aside(self, call: Term, context: Context, caller: Clause | None) -> AnswerTable:
        """Complete a new table at once. After an error, all is as if it had not been tried.

        Raises:
            Entangled: It depends on a table that is being filled.
        """
        outer, self.stack = self.stack, []
        self._floors.append(len(self._incomplete))
        try:
            self.open(call, context, caller)
            self.run()
        except Error:
            self._abandon()
            raise
        finally:
            self.stack = outer
            self._floors.pop()
        table = context.tables[call]
        if table.answers is None:
            raise Entangled
        return table

    def open(
        self, call: Term, context: Context, caller: Clause | None, waiting: Task | None = None
    ) -> AnswerTable | None:
        """Make the table of a call. Return it if it needs no tasks; otherwise `waiting` resumes."""
        procedure = (
            type(call) is tuple and self.by_types.get((context, call[0], *map(type, call)))
        ) or self.procedure(call, context, caller)
        home, free = procedure.home, procedure.free
        self.steps_left -= 2
        if home is not context and (table := home.tables.get(call)):
            pass
        elif free == () and procedure.shared and (known := procedure.shared.get(call)):
            table = closed_table(free, [(call, known)])
        elif procedure.only_facts and (answers := procedure.facts(self, call)) is not None:
            table = closed_table(free, answers) if answers else procedure.failure
        elif not ((starts := procedure.starts(self, call)) or self.forced):
            table = procedure.failure
        elif home.wide and (answers := self.served(call, procedure, caller)) is not None:
            table = closed_table(free, answers)
        else:
            table = AnswerTable(call, procedure, caller)
            home.tables[call] = table
            if home is not context:
                context.tables[call] = table
            self._fill(table, starts, waiting)
            return None
        home.tables[call] = table
        if home is not context:
            context.tables[call] = table
        return table

    def _fill(self, table: AnswerTable, starts: Sequence[Start], waiting: Any) -> None:
        stack, kind = self.stack, table.kind
        self.steps_left -= 2
        if kind.outermost is None:
            kind.outermost, kind.entered, kind.opened = table, self.steps_left + self.claimed, 0
        else:
            kind.innermost = table.call
            kind.opened += 1
        table.place = place = len(self._incomplete)
        self._incomplete.append(table)
        self._leaders.append(place)
        stack.append((_LEAVE_STEP, table, waiting, ()))
        if self.forced:
            stack.append((_FORCED_STEP, table, [], ()))
            if table.free == () and table.call in self.forced:
                starts = ()
        table.base = len(stack)
        for first, env in starts:
            stack.append((first, table, env, ()))

    def leave(self, table: AnswerTable) -> None:
        """Complete a table that has no tasks left, with its cycle, unless an older one leads."""
        if (kind := table.kind).outermost is table:
            kind.outermost, effort = None, kind.entered - self.steps_left - self.claimed
            if effort > (1 + costs.WORK_WORTH_SHARING) * (3 if kind.is_costly else _BATCH_MARGIN):
                kind.is_costly = True
                self.claimed += effort
                self.note_work(table, effort)
        if self._leaders[-1] != table.place:
            return
        self._leaders.pop()
        if not table.cycles:
            if table.work > costs.WORK_WORTH_SHARING:
                self.note_work(table)
            self.atoms.complete(self._incomplete.pop(), cyclic=False)
            return
        cycle = self._incomplete[table.place :]
        del self._incomplete[table.place :]
        moded = any(member.moded for member in cycle)
        for member in cycle:
            member.moded = moded
            _check_order(member)
            if member.work > costs.WORK_WORTH_SHARING:
                self.note_work(member)
            self.atoms.complete(member, cyclic=True)

    def depend(self, table: AnswerTable, incomplete: AnswerTable) -> None:
        """Note that a table reads an incomplete one, so that they complete together."""
        if incomplete.place < self._floors[-1]:
            raise Entangled
        table.cycles += 1
        while self._leaders[-1] > incomplete.place:
            self._leaders.pop()

    def add_answer(self, table: AnswerTable, term: Term, derivation: Derivation) -> None:
        """Record one way to derive an answer, and pass a new answer on to those who wait."""
        if self.forced and self._is_forced(table, term):
            if not self.forced[term] or term in table.found:
                return
            derivation = FACT
        is_certain = not (derivation[0] or derivation[3])
        atom = table.found.get(term)
        if table.proofs is not None and (atom != TRUE or table.kind.home.proofs):
            table.proofs.append((term, derivation))
        if atom is None:
            name = term if table.kind.named and (table.ground_answers or is_ground(term)) else None
            atom = table.found[term] = TRUE if is_certain else self.atoms.new(name, [derivation])
            self.steps_left -= 1
            for step, goal, owner, env, body in table.consumers:
                owner.work += 1
                self.deliver((step, owner, env.copy(), body), goal, table, ((term, atom),))
        elif atom and is_certain:
            table.found[term] = TRUE
            self.atoms.derivations[atom] = [FACT]
        elif atom:
            self.atoms.derivations[atom].append(derivation)
        if is_certain and table.free == () and table.base and not (table.cycles or table.proofs):
            del self.stack[table.base :]  # nothing can add to a certain ground call

    def consume(self, task: Task, goal: Term, callee: AnswerTable) -> None:
        """Push a task once for each answer of a table, those to come included."""
        step, table, env, body = task
        answers = callee.answers
        if answers is None:
            self.depend(table, callee)
            callee.consumers.append((step, goal, table, env.copy(), body))
            answers = list(callee.found.items())
        if callee.moded:
            table.moded = True
        table.work += len(answers)
        if len(answers) > _CHUNK:
            self.deliver_lazily(task, goal, callee, iter(answers))
        elif answers:
            self.deliver(task, goal, callee, answers)

    def deliver_lazily(
        self, task: Task, goal: Term, callee: AnswerTable | None, answers: Iterator[Answer]
    ) -> None:
        """Deliver the next few answers, and leave a task for the rest."""
        chunk = list(islice(answers, _CHUNK))
        if len(chunk) == _CHUNK:
            step, table, env, body = task
            self.stack.append((_More(step, goal, callee, answers), table, env.copy(), body))
        if callee is None:
            task[1].work += len(chunk)
        self.deliver(task, goal, callee, chunk)

    def deliver(
        self, task: Task, goal: Term, callee: AnswerTable | None, answers: Sequence[Answer]
    ) -> None:
        """Push a task for each answer, with the goal bound to it, so that they run in order."""
        step, table, env, body = task
        push = self.stack.append
        if callee is None or callee.free is None or not callee.ground_answers:
            for term, atom in reversed(answers):
                bound = env.copy()
                self.charge(1 if callee and callee.ground_answers else copying_cost(term))
                if unify_with_copy(goal, term, bound):
                    push((step, table, bound, (*body, atom) if atom else body))
            return
        outputs = [(walk(goal[place], env).index, place) for place in callee.free]
        for term, atom in reversed(answers):
            bound = env.copy()
            for index, place in outputs:
                bound[index] = term[place]
            push((step, table, bound, body + (atom,) if atom else body))  # noqa: RUF005

    def add_forced(self, table: AnswerTable) -> None:
        """Add the atoms that are forced true. Those that a clause derived have their places."""
        if atoms := self._forced_true.get(indicator(table.call)):
            for _, term, _, _ in atoms.candidates(table.call, modes_of(table.call)[1]):
                if matches(table.call, term):
                    self.add_answer(table, term, FACT)

    def cut(self, height: int, body: Body) -> None:
        """Drop the tasks above a height, in the worlds where a body holds."""
        stack = self.stack
        if not body:
            del stack[height:]
            return
        self.steps_left -= (len(stack) - height) // 8
        needed = set(body)
        bodies = dict.fromkeys(task[3] for task in stack[height:])
        guarded = {own: self.atoms.unless(own, body) for own in bodies if not needed <= set(own)}
        stack[height:] = [  # no task moves, since open conditions remember heights
            (step, table, env, guarded[own]) if own in guarded else (FAIL, table, env, ())
            for step, table, env, own in stack[height:]
        ]

    def _is_forced(self, table: AnswerTable, term: Term) -> bool:
        if not table.ground_answers and not is_ground(term):
            for atom in self.forced:
                if matches(term, atom):
                    raise InputError(
                        f"cannot intervene on {brief(atom)}: it is derived as {brief(term)}, "
                        "with its variables unbound"
                    )
        return term in self.forced

    def _name_busiest(self, error: LimitExceeded) -> None:
        """Add to an error the open predicate with the most calls and answers, and its last rule."""
        work: Counter[Indicator] = Counter()
        for table in self._incomplete:
            if table.kind.named:
                work[indicator(table.call)] += 1 + len(table.found)
        if work:
            key = work.most_common(1)[0][0]
            error.cause += f", while solving {indicator_text(key)}"
            for _, _, clause, _ in self.database.predicates[key].entries:
                if clause and clause.body != "true":
                    error.position = clause.position


def _check_order(table: AnswerTable) -> None:
    """Refuse a table on a cycle if a cut needs its first answer, and that depends on the world."""
    is_choosing = table.kind.home.ordered and len(table.found) > 1
    if is_choosing and any(body or outcome for _, (body, _, _, outcome) in table.proofs or ()):
        shown = indicator_text(indicator(table.call)) if table.kind.named else "a goal"
        raise InputError(
            f"a cut, once or if-then-else needs the first answer of {shown}, which has none: "
            "it is uncertain and calls itself in a cycle; bind its arguments first"
        )


class _Fail(Instruction):
    """`fail`."""

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        return


class _Leave(Instruction):
    """Lies under the tasks of a table, and so runs when they are done. Its environment waits."""

    def run(self, machine: Machine, table: AnswerTable, env: Any, body: Body) -> None:
        machine.leave(table)
        if env:
            env[0].resume(machine, env, table)


class _Forced(Instruction):
    """Follows the clauses of a table, out of the reach of their cuts."""

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        machine.add_forced(table)


class _More(Instruction):
    """The answers to a goal that are not on the stack yet."""

    def __init__(
        self, step: Instruction, goal: Term, callee: AnswerTable | None, answers: Iterator[Answer]
    ) -> None:
        self.clause = step.clause
        self._rest = step, goal, callee, answers

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        step, goal, callee, answers = self._rest
        machine.deliver_lazily((step, table, env, body), goal, callee, answers)


FAIL: Instruction = _Fail()
_LEAVE_STEP, _FORCED_STEP = _Leave(), _Forced()
