"""The steps that clause bodies compile to."""

from __future__ import annotations

from netpoly.errors import InputError
from netpoly.logic.clauses import Clause
from netpoly.logic.engine.checks import Check
from netpoly.logic.engine.machine import Instruction, Machine, Task
from netpoly.logic.engine.patterns import ClauseFrame, building_cost
from netpoly.logic.engine.tables import AnswerTable, Body, Context, Order, call_of
from netpoly.logic.engine.unification import Environment, copying_cost
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import (
    Term,
    Var,
    arguments_of,
    compound,
    indicator,
    is_callable,
    is_ground,
    resolve,
    size_of,
    variable,
    variables_of,
    walk,
)

_STEPS_IN_A_ROW = 8
"""So many may call one another, which spares most steps a trip through the stack."""


class Goal(Instruction):
    """A step for one goal, and the one that follows it.

    Attributes:
        proceed: Runs the next step, now or as the next task. Nothing may be pushed after it.
    """

    __slots__ = (
        "blank",
        "clause",
        "commits",
        "exposed",
        "goal",
        "in_a_row",
        "next",
        "proceed",
        "seen",
    )

    def __init__(
        self, layout: ClauseFrame, goal: Term, following: Instruction, *, moded: bool = False
    ) -> None:
        self.clause, self.blank = layout.clause, layout.blank
        self.goal = goal
        self.next, self.commits = following, following.commits
        self.in_a_row = (following.in_a_row + 1) % _STEPS_IN_A_ROW
        self.proceed = following.run if self.in_a_row else following.push
        if moded:
            self.sees(layout, goal)

    def sees(self, layout: ClauseFrame, term: Term) -> None:
        """Note a term whose unbound variables make this goal mean something else."""
        self.seen = term
        self.exposed = [var.index for var in variables_of(term) if var in layout.in_head]

    def context(self, machine: Machine, table: AnswerTable) -> Context:
        """Return the context in which to solve the goal."""
        inner = table.inner
        return (
            machine.context(inner.depth, inner.proofs, Order.FIRST_PROOFS)
            if self.commits
            else inner
        )

    def note_modes(self, table: AnswerTable, env: Environment) -> None:
        """Mark the table if this goal, which is not logical, may see a variable of its call."""
        if len(env) != len(self.blank):
            table.moded = table.moded or not is_ground(resolve(self.seen, env))
            return
        for index in self.exposed:
            if env[index] is None:
                table.moded = True


class Test(Goal):
    """A builtin operator with at most one solution."""

    __slots__ = ("check", "cost", "moded")

    def __init__(
        self, layout: ClauseFrame, goal: Term, following: Instruction, check: Check, moded: bool
    ):
        super().__init__(layout, goal, following, moded=moded)
        self.check, self.moded, self.cost = check, moded, (size_of(goal) + 1) // 6

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        if self.moded and table.free != ():
            self.note_modes(table, env)
        machine.steps_left -= self.cost
        if self.check(self.goal, env, machine.functions):
            self.proceed(machine, table, env, body)


class Tabled(Goal):
    """A step that needs the table of a goal."""

    __slots__ = ("arguments", "cost", "key", "read", "repeated", "variables")

    def __init__(
        self, layout: ClauseFrame, goal: Term, following: Instruction, *, moded: bool = False
    ) -> None:
        Goal.__init__(self, layout, goal, following, moded=moded)
        self.read, self.arguments = layout.reader(goal)
        self.key, self.cost = indicator(goal), building_cost(goal) if self.arguments else 0
        direct = [part.index for part in arguments_of(goal) if type(part) is Var]
        self.repeated = tuple({index for index in direct if direct.count(index) > 1})
        self.variables: list[Var] | None = None

    def call(self, machine: Machine, env: Environment) -> Term:
        """Return the key of the goal's table."""
        if len(env) != len(self.blank):
            call = call_of(self.goal, env)
            machine.steps_left -= copying_cost(call)
            return call
        machine.steps_left -= self.cost
        for index in self.repeated:
            if env[index] is None:
                return self._partly_bound(machine, env)
        for _, cell, make in self.arguments:
            part = env[cell] = make(env)
            if part is None:
                return self._partly_bound(machine, env)
        return self.read(env)

    def _partly_bound(self, machine: Machine, env: Environment) -> Term:
        """Return a call that is not simple, from an environment with only ground values."""
        self.variables = self.variables or variables_of(self.goal)
        numbered, unbound = env.copy(), [var for var in self.variables if env[var.index] is None]
        for number, var in enumerate(unbound):
            numbered[var.index] = variable(number)
        for _, cell, make in self.arguments:
            numbered[cell] = make(numbered)
        machine.steps_left -= size_of(self.goal)
        return compound(*self.read(numbered))


class Call(Tabled):
    """A call of a predicate of the program, of the library, or of a builtin relation."""

    __slots__ = ()

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        is_quick = len(env) == len(self.blank) and not (self.arguments or self.repeated)
        call = self.read(env) if is_quick else self.call(machine, env)
        context = self.context(machine, table) if self.commits else table.inner
        callee = context.tables.get(call)
        task = self, table, env, body
        if callee is None:
            if self.key not in context.predicates and machine.builtin(
                (self.next, table, env, body), self.goal, call
            ):
                return
            callee = machine.open(call, context, self.blame(table), task)
            if callee is None:
                return
        self.resume(machine, task, callee)

    def resume(self, machine: Machine, task: Task, callee: AnswerTable) -> None:
        _, table, env, body = task
        answers, free = callee.answers, callee.free
        if answers is None or callee.moded or len(answers) > (free is not None):
            machine.consume((self.next, table, env, body), self.goal, callee)
        elif answers:
            term, atom = answers[0]
            if free:
                table.work += 1
                for place in free:
                    env[walk(self.goal[place], env).index] = term[place]
            machine.steps_left -= 1
            self.proceed(machine, table, env, body + (atom,) if atom else body)  # noqa: RUF005


class OwnOrLibrary(Instruction):
    """A call as written if the program defines its predicate, and else a quicker one."""

    __slots__ = ("clause", "commits", "in_a_row", "library", "own")

    def __init__(self, own: Call, library: Call) -> None:
        self.own, self.library = own, library
        self.clause, self.commits, self.in_a_row = own.clause, own.commits, own.in_a_row

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        step = self.own if self.own.key in machine.written else self.library
        step.run(machine, table, env, body)


class MetaCall(Goal):
    """`call/N`, whose goal is known only when it runs."""

    __slots__ = ()

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        _, closure, *extra = resolve(self.goal, env)
        if not is_callable(closure):
            shown = "an unbound variable" if type(closure) is Var else brief(closure)
            raise InputError(f"{shown} is called as a goal")
        goal = (*((closure,) if type(closure) is str else closure), *extra) if extra else closure
        call = call_of(goal, env)
        machine.steps_left -= copying_cost(call)
        task = (self.next, table, env, body)
        if not machine.builtin(task, goal, call):
            retry, context = (self, table, env, body), self.context(machine, table)
            if callee := context.tables.get(call) or machine.open(
                call, context, self.blame(table), retry
            ):
                machine.consume(task, goal, callee)


class MayPromise(Goal):
    """Whether a call is ground where no order is seen, so that `fusion` may put it off."""

    __slots__ = ()

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        _, call, expected = self.goal
        machine.steps_left -= 3
        if (table.inner.any_order and is_ground(resolve(call, env))) == (expected == "true"):
            self.proceed(machine, table, env, body)


class Branch(Instruction):
    """A disjunction."""

    __slots__ = ("commits", "options")

    def __init__(self, options: list[Instruction]) -> None:
        self.options = options[::-1]
        self.commits = any(option.commits for option in options)

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        machine.stack.extend([(option, table, env.copy(), body) for option in self.options])


class Try(Goal):
    """The start of an if-then-else. It notes in a cell what `Commit` must cut back to."""

    __slots__ = ("cell", "otherwise")

    def __init__(
        self,
        layout: ClauseFrame,
        goal: Term,
        first: Instruction,
        then: Instruction,
        otherwise: Instruction,
        cell: int,
    ) -> None:
        super().__init__(layout, goal, first, moded=True)
        self.otherwise, self.cell = otherwise, cell
        self.commits = then.commits or otherwise.commits

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        if table.free != ():
            self.note_modes(table, env)
        stack = machine.stack
        stack.append((self.otherwise, table, env.copy(), body))
        env[self.cell] = len(stack) - 1, table.cycles, body
        stack.append((self.next, table, env, ()))


class Commit(Instruction):
    """The end of a condition, a cut inside one (`keep` is 1), or with no cell a clause's cut.

    After uncertain goals, the alternatives stay for the worlds in which those fail.
    """

    __slots__ = ("cell", "clause", "keep", "next")
    commits = True

    def __init__(
        self, clause: Clause, following: Instruction, cell: int | None, keep: int = 0
    ) -> None:
        self.clause, self.next, self.cell, self.keep = clause, following, cell, keep

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        height, cycles, before = (table.base, 0, ()) if self.cell is None else env[self.cell]
        if table.cycles != cycles:
            what = "a cut follows" if self.cell is None else "an if-then-else depends on"
            raise InputError(f"{what} a goal that calls itself in a cycle")
        if self.cell is None:
            table.moded = True
        machine.cut(height + self.keep, body)
        machine.stack.append((self.next, table, env, body if self.keep else (*before, *body)))
