"""The last step of a clause, which turns a solved body into an answer."""

from __future__ import annotations

from netpoly.errors import InputError
from netpoly.logic.clauses import Clause, Kind
from netpoly.logic.distributions import alternatives
from netpoly.logic.engine.machine import Instruction, Machine
from netpoly.logic.engine.patterns import ClauseFrame, building_cost
from netpoly.logic.engine.tables import AnswerTable, Body, call_of
from netpoly.logic.engine.unification import Environment, copying_cost, unify
from netpoly.logic.options import Dialect
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import NIL, Term, detached, indicator, is_ground, resolve, variable


class Finish(Instruction):
    """The end of a body: the head in use becomes an answer."""

    __slots__ = ("blank", "clause", "cost", "discrete", "in_head", "readers", "width")
    clause: Clause

    def __init__(self, layout: ClauseFrame) -> None:
        clause = self.clause = layout.clause
        self.blank, self.width = layout.blank, len(clause.variables)
        self.in_head = layout.in_head
        self.readers = list(map(layout.reader, clause.heads))
        self.cost = building_cost(clause.heads[0]) if self.readers[0][1] else 0
        self.discrete = bool(clause.annotations) and clause.annotations[0].kind is Kind.DISCRETE

    def run(self, machine: Machine, table: AnswerTable, env: Environment, body: Body) -> None:
        if self.discrete:
            self._each_value(machine, table, env, body)
            return
        outcome, term = env[self.width], table.call
        is_plain = len(env) == len(self.blank)
        if table.free != ():
            if is_plain:
                machine.steps_left -= self.cost
                read, arguments = self.readers[outcome - 1]
                for place, cell, make in arguments:
                    env[cell] = (table.free and term[place]) or make(env)
                term = read(env)
            if not is_plain or (not all(term) and None in term):  # `all` compares no compounds
                term = self._answer(machine, table, self.clause.heads[outcome - 1], env)
        if self.clause.annotations:
            values = tuple(env[: self.width])
            if not is_plain or (not all(values) and None in values):
                self._require_ground(machine, env, is_plain)
                values = values if is_plain else self._instance(env)
            machine.add_answer(table, term, (body, self.clause, values, outcome))
        else:
            machine.add_answer(table, term, (body, self.clause, (), 0))

    def _answer(self, machine: Machine, table: AnswerTable, head: Term, env: Environment) -> Term:
        term = detached(head, env)
        machine.steps_left -= copying_cost(term)
        if not is_ground(term):
            table.ground_answers, table.moded = False, True
        return term

    def _require_ground(self, machine: Machine, env: Environment, is_plain: bool) -> None:
        """Refuse, as ProbLog does, a choice among heads that have variables."""
        if machine.options.dialect is not Dialect.PROBLOG or machine.options.single_var:
            return
        if is_plain and all(env[var.index] is not None for var in self.in_head):
            return
        for head in self.clause.heads:
            if not is_ground(term := resolve(head, env)):
                raise InputError(
                    f"the probabilistic clause for {indicator_text(indicator(head))} is not "
                    f"ground once its body is solved: {brief(term, self.clause.variables)}"
                )

    def _instance(self, env: Environment) -> tuple[Term, ...]:
        """Return the values of the clause's variables, as a ground environment would hold them."""
        return tuple(call_of(("", *map(variable, range(self.width))), env)[1:])

    def _each_value(
        self, machine: Machine, table: AnswerTable, env: Environment, body: Body
    ) -> None:
        annotation = self.clause.annotations[0].term
        _, var, listed = annotation
        hidden = env.copy()
        hidden[var.index] = NIL  # all values of the variable share one choice
        instance = self._instance(hidden)
        pairs = alternatives(annotation[0], resolve(listed, env), machine.options.dialect)
        machine.steps_left -= len(pairs)
        for outcome, (value, _) in enumerate(pairs, 1):
            bound = env.copy()
            if unify(var, value, bound):
                term = self._answer(machine, table, self.clause.heads[0], bound)
                machine.add_answer(table, term, (body, self.clause, instance, outcome))
