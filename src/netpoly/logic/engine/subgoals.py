"""Steps that need all the answers of a goal at once: negation, findall and their kin."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from netpoly import limits
from netpoly.costs import FEW_CONDITIONS
from netpoly.errors import InputError, LimitExceeded
from netpoly.logic.database import Predicate
from netpoly.logic.engine.lists import as_read, possible_lists
from netpoly.logic.engine.machine import Entangled, Instruction, Machine, Task
from netpoly.logic.engine.patterns import ClauseFrame
from netpoly.logic.engine.steps import Call, Tabled
from netpoly.logic.engine.tables import FALSE, TRUE, Answer, AnswerTable, Body, Order
from netpoly.logic.engine.unification import Environment, unify_with_copy
from netpoly.logic.options import Dialect
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import (
    NIL,
    Indicator,
    Term,
    Var,
    compound,
    detached,
    is_ground,
    resolve,
    shifted,
    split_list,
    width_of,
)

_STEPS_TO_COLLECT = 8


class _Subgoal(Tabled):
    __slots__ = ()

    def callee(
        self, machine: Machine, task: Task, *, proofs: bool = False, in_order: bool
    ) -> AnswerTable | None:
        """Return the goal's table, or None if the task must first wait for it to be filled."""
        _, table, env, _ = task
        call = self.call(machine, env)
        context = machine.context(table.inner.depth, proofs, Order.WRITTEN if in_order else None)
        return context.tables.get(call) or machine.open(call, context, self.blame(table), task)


class Negation(_Subgoal):
    """`\\+ Goal`: no answer holds. cplint instead binds a plain goal to each answer in turn."""

    __slots__ = ()

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        in_order = (self.commits or not table.inner.any_order) and self._binds(machine)
        callee = self.callee(machine, (self, table, env, body), in_order=in_order)
        if callee is None:
            return
        if callee.free != ():
            self.note_modes(table, env)
        if callee.answers is None:
            machine.depend(table, callee)
        elif callee.answers and callee.free != () and self._binds(machine):
            negated = [(term, ~atom) for term, atom in callee.answers if atom != TRUE]
            machine.deliver((self.next, table, env, body), self.goal, callee, negated)
            return
        literal = ~machine.atoms.any_answer(callee)
        if literal != FALSE:
            self.proceed(machine, table, env, (*body, literal) if literal else body)

    def _binds(self, machine: Machine) -> bool:
        return machine.options.dialect is Dialect.CPLINT and type(self.goal[0]) is not Predicate


class Possible(_Subgoal):
    """ProbLog's `possible/1`: each answer that has a derivation, as if it were certain."""

    __slots__ = ()

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        callee = self.callee(machine, (self, table, env, body), in_order=True)
        if callee is None:
            return
        if callee.answers is None:
            raise InputError("a cycle through possible/1: its goal depends on its own result")
        self.note_modes(table, env)
        answers = ((term, TRUE) for term, _ in callee.answers)
        machine.deliver_lazily((self.next, table, env, body), self.goal, callee, answers)


class TryCall(Call):
    """ProbLog's `try_call`: a goal that fails where it would be an error."""

    __slots__ = ()

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        if machine.options.shortcuts:
            machine.rearranged = True
            raise InputError("try_call needs the errors of the written order")
        self.note_modes(table, env)
        call, context = self.call(machine, env), self.context(machine, table)
        if call not in context.tables:
            if machine.asides >= limits.MAX_PROGRAM_NESTING:
                raise LimitExceeded(f"over the limit of {machine.asides} nested try_call goals")
            try:
                machine.solve_aside(call, context, self.blame(table))
            except Entangled:
                pass
            except InputError:
                return
        super().run(machine, table, env, body)


class Collect(_Subgoal):
    """`findall/3`: a list for each way in which the uncertain solutions can come out."""

    __slots__ = ("proofs", "reader", "result", "template")

    def __init__(
        self,
        layout: ClauseFrame,
        goal: Term,
        following: Instruction,
        written: Term,
        reader: Indicator | None,
    ) -> None:
        super().__init__(layout, goal, following)
        self.reader = reader
        name, self.template, _, self.result = written
        self.sees(layout, compound("", self.template, goal))
        self.proofs = name == "findall"

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        callee = self.callee(machine, (self, table, env, body), proofs=self.proofs, in_order=True)
        if callee is None:
            return
        if callee.answers is None:
            raise InputError("a cycle through findall: its goal depends on its own result")
        result = resolve(self.result, env)
        tail = split_list(result)[1]
        if tail != NIL and type(tail) is not Var:
            raise InputError(f"findall needs a list as its last argument, not {brief(result)}")
        self.note_modes(table, env)
        machine.charge(_STEPS_TO_COLLECT * (2 + len(callee.answers)))
        solutions = list(self._solutions(callee, env))
        if self.reader and self.reader not in machine.written and len(solutions) > FEW_CONDITIONS:
            solutions = as_read(solutions, self.reader)
        lists = possible_lists(machine, solutions)
        machine.stack.append((_NextList(self, lists), table, env, body))

    def _solutions(self, callee: AnswerTable, env: Environment) -> Iterator[Answer]:
        """Yield the template for each answer, each with variables of its own."""
        width = 0
        for term, literal in callee.answers or ():
            bound = env.copy()
            unify_with_copy(self.goal, term, bound)
            item = detached(self.template, bound)
            if not is_ground(item):
                item = shifted(item, width)
                width = width_of(item)
            yield item, literal


class _NextList(Instruction):
    """Goes on with one list of a findall, and leaves a task for the others.

    The list's conditions join the body, so that lowering sees the rules as rows of one table.
    """

    def __init__(self, collect: Collect, lists: Iterator[tuple[Term, Body]]) -> None:
        self.clause = collect.clause
        self._collect, self._lists = collect, lists

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        for listed, conditions in islice(self._lists, 1):
            if conditions:
                machine.stack.append((self, table, env, body))
            task = (self._collect.next, table, env, (*body, *conditions))
            machine.deliver(task, self._collect.result, None, [(listed, TRUE)])
