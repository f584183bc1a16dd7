"""The steps that clause bodies compile to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import product
from operator import itemgetter
from typing import TYPE_CHECKING

from netpoly import limits
from netpoly.errors import InputError, LimitExceeded
from netpoly.logic.clauses import Clause, Kind
from netpoly.logic.database import Predicate
from netpoly.logic.distributions import alternatives
from netpoly.logic.engine.machine import Step
from netpoly.logic.engine.tables import FALSE, TRUE, Answer, Body, Context, Table, call_of, goal_of
from netpoly.logic.engine.unification import Environment, imported, unify
from netpoly.logic.options import Dialect
from netpoly.logic.syntax.writer import brief, indicator_text
from netpoly.logic.terms import (
    NIL,
    Term,
    Var,
    detached,
    indicator,
    is_callable,
    is_ground,
    make_list,
    resolve,
    shifted,
    size_of,
    split_list,
    variable,
    variables_of,
    width_of,
)

if TYPE_CHECKING:
    from netpoly.logic.engine.checks import Check
    from netpoly.logic.engine.solver import Solver


class Layout:
    """The environment of one clause: its variables, the head in use, and cells for its steps."""

    __slots__ = ("blank", "clause", "in_head")

    def __init__(self, clause: Clause) -> None:
        self.clause = clause
        self.blank: Environment = [None] * (len(clause.variables) + 1)
        self.in_head = {var for head in clause.heads for var in variables_of(head)}

    def cell(self, value: Term = None) -> int:
        """Add a cell and return its index."""
        self.blank.append(value)
        return len(self.blank) - 1

    def builder(self, term: Term) -> Callable[[Environment], Term] | None:
        """Return a fast way to read a term from a ground environment, with None for variables."""
        if is_ground(term):
            return lambda _: term
        if type(term) is Var or not all(type(part) is Var or is_ground(part) for part in term):
            return None
        return itemgetter(*[part.index if type(part) is Var else self.cell(part) for part in term])


class Goal(Step):
    """A step for one goal, and the one that follows it."""

    __slots__ = ("blank", "clause", "exposed", "goal", "next")

    def __init__(self, layout: Layout, goal: Term, following: Step, *, moded: bool = False) -> None:
        self.clause, self.blank = layout.clause, layout.blank
        self.goal = goal
        self.next = following
        self.exposed = [var for var in variables_of(goal) if var in layout.in_head] if moded else ()

    def note_modes(self, table: Table, env: Environment) -> None:
        """Mark the table if this goal, which is not logical, may see a variable of its call."""
        if len(env) != len(self.blank):
            table.moded = table.moded or not is_ground(resolve(self.goal, env))
        elif any(env[var.index] is None for var in self.exposed):
            table.moded = True


class Test(Goal):
    """A builtin operator with at most one solution."""

    __slots__ = ("check", "moded")

    def __init__(self, layout: Layout, goal: Term, following: Step, check: Check, moded: bool):
        super().__init__(layout, goal, following, moded=moded)
        self.check, self.moded = check, moded

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        if self.moded and table.free != ():
            self.note_modes(table, env)
        if self.check(self.goal, env, machine.functions):
            machine.stack.append((self.next, table, env, body))


class Tabled(Goal):
    """A step that needs the table of a goal."""

    __slots__ = ("build",)

    def __init__(self, layout: Layout, goal: Term, following: Step, *, moded: bool = False) -> None:
        super().__init__(layout, goal, following, moded=moded)
        self.build = layout.builder(goal)
        if self.build and not is_ground(goal):
            variables = [part for part in goal if type(part) is Var]
            if len(set(variables)) < len(variables):
                self.build = None

    def call(self, machine: Solver, env: Environment) -> Term:
        """Return the key of the goal's table."""
        if self.build and len(env) == len(self.blank):
            return self.build(env)
        call = call_of(self.goal, env)
        machine.steps_left -= 3 if is_ground(call) else 2 * size_of(call)
        return call

    def callee(
        self, machine: Solver, table: Table, env: Environment, body: Body, context: Context
    ) -> Table | None:
        """Return the goal's table, or None if this step must first wait for it to be filled."""
        call = self.call(machine, env)
        callee = context.tables.get(call)
        if callee is None:
            return machine.request((self, table, env, body), call, context)
        return callee


class Call(Tabled):
    """A call of a predicate of the program, of the library, or of a builtin relation."""

    __slots__ = ()

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        call = self.call(machine, env)
        callee = table.inner.tables.get(call)
        if callee is None:
            if relation := machine.relation(call):
                machine.apply(relation, goal_of(call), self.goal, (self.next, table, env, body))
                return
            callee = machine.request((self, table, env, body), call, table.inner)
            if callee is None:
                return
        answers = callee.answers
        if answers is None or callee.free != () or len(answers) > 1:
            machine.consume((self.next, table, env, body), self.goal, callee)
        elif answers:
            atom = answers[0][1]
            machine.stack.append((self.next, table, env, (*body, atom) if atom else body))


class MetaCall(Goal):
    """`call/N`, whose goal is known only when it runs."""

    __slots__ = ()

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        _, closure, *extra = resolve(self.goal, env)
        if not is_callable(closure):
            shown = "an unbound variable" if type(closure) is Var else brief(closure)
            raise InputError(f"{shown} is called as a goal")
        goal = (*((closure,) if type(closure) is str else closure), *extra) if extra else closure
        call = call_of(goal, env)
        machine.steps_left -= 4
        if relation := machine.relation(call):
            machine.apply(relation, goal_of(call), goal, (self.next, table, env, body))
        elif callee := table.inner.tables.get(call) or machine.request(
            (self, table, env, body), call, table.inner
        ):
            machine.consume((self.next, table, env, body), goal, callee)


class Negation(Tabled):
    """`\\+ Goal`: no answer holds. cplint instead binds a plain goal to each answer in turn."""

    __slots__ = ()

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        context = machine.context(table.inner.depth) if table.inner.proofs else table.inner
        callee = self.callee(machine, table, env, body, context)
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
            machine.stack.append((self.next, table, env, (*body, literal) if literal else body))

    def _binds(self, machine: Solver) -> bool:
        return machine.options.dialect is Dialect.CPLINT and type(self.goal[0]) is not Predicate


class Collect(Tabled):
    """`findall/3`: a list for each way in which the uncertain solutions can come out."""

    __slots__ = ("proofs", "result", "template")

    def __init__(self, layout: Layout, goal: Term, following: Step, written: Term) -> None:
        super().__init__(layout, goal, following, moded=True)
        name, self.template, _, self.result = written
        self.proofs = name == "findall"

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        context = machine.context(table.inner.depth, self.proofs)
        callee = self.callee(machine, table, env, body, context)
        if callee is None:
            return
        if callee.answers is None:
            raise InputError("a cycle through findall: its goal depends on its own result")
        result = resolve(self.result, env)
        tail = split_list(result)[1]
        if tail != NIL and type(tail) is not Var:
            raise InputError(f"findall needs a list as its last argument, not {brief(result)}")
        self.note_modes(table, env)
        lists = _possible_lists(machine, list(self._solutions(callee, env)))
        machine.deliver_lazily((self.next, table, env, body), self.result, None, lists)

    def _solutions(self, callee: Table, env: Environment) -> Iterator[Answer]:
        """Yield the template for each answer, each with variables of its own."""
        width = 0
        for term, literal in callee.answers or ():
            bound = env.copy()
            unify(self.goal, imported(term, bound), bound)
            item = detached(self.template, bound)
            if not is_ground(item):
                item = shifted(item, width)
                width = width_of(item)
            yield item, literal


def _possible_lists(machine: Solver, solutions: list[Answer]) -> Iterator[Answer]:
    conditions = list(dict.fromkeys(max(literal, ~literal) for _, literal in solutions if literal))
    if len(conditions) > limits.MAX_UNCERTAIN_SOLUTIONS:
        raise LimitExceeded(
            f"findall has {len(conditions)} uncertain solutions, over the limit of "
            f"{limits.MAX_UNCERTAIN_SOLUTIONS}: it needs a list for each subset of them"
        )
    for world in product(*[(atom, ~atom) for atom in conditions]):
        holding = {TRUE, *world}
        items = [item for item, literal in solutions if literal in holding]
        machine.steps_left -= 1 + len(solutions) // 2
        yield make_list(items), machine.atoms.new(None, [(world, None, (), 0)]) if world else TRUE


class Branch(Step):
    """A disjunction."""

    __slots__ = ("options",)

    def __init__(self, options: list[Step]) -> None:
        self.options = options[::-1]

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        machine.stack.extend([(option, table, env.copy(), body) for option in self.options])


class Try(Goal):
    """The start of an if-then-else. It notes in a cell what `Commit` must cut back to."""

    __slots__ = ("cell", "otherwise")

    def __init__(self, layout: Layout, goal: Term, first: Step, otherwise: Step, cell: int) -> None:
        super().__init__(layout, goal, first, moded=True)
        self.otherwise, self.cell = otherwise, cell

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        if table.free != ():
            self.note_modes(table, env)
        stack = machine.stack
        stack.append((self.otherwise, table, env.copy(), body))
        env[self.cell] = len(stack) - 1, table.cycles, body
        stack.append((self.next, table, env, ()))


class Commit(Step):
    """The end of a condition, a cut inside one (`keep` is 1), or with no cell a clause's cut."""

    __slots__ = ("cell", "clause", "keep", "next")

    def __init__(self, clause: Clause, following: Step, cell: int | None, keep: int = 0) -> None:
        self.clause, self.next, self.cell, self.keep = clause, following, cell, keep

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        height, cycles, before = (table.base, 0, ()) if self.cell is None else env[self.cell]
        what = "a cut follows" if self.cell is None else "the condition of an if-then-else has"
        if body:
            term = machine.atoms.terms[max(body[0], ~body[0])]
            shown = "" if term is None else f" ({brief(term)})"
            raise InputError(f"{what} an uncertain goal{shown}; write both cases, with \\+")
        if table.cycles != cycles:
            raise InputError(f"{what} a goal that calls itself in a cycle")
        if self.cell is None:
            table.moded = True
        del machine.stack[height + self.keep :]
        machine.stack.append((self.next, table, env, () if self.keep else before))


class Fail(Step):
    """`fail`."""

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        return


class Finish(Step):
    """The end of a body: the head in use becomes an answer."""

    __slots__ = ("blank", "builders", "clause", "discrete", "width")
    clause: Clause

    def __init__(self, layout: Layout) -> None:
        clause = self.clause = layout.clause
        self.blank, self.width = layout.blank, len(clause.variables)
        self.builders = [None, *map(layout.builder, clause.heads)]
        self.discrete = bool(clause.annotations) and clause.annotations[0].kind is Kind.DISCRETE

    def run(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        if self.discrete:
            self._each_value(machine, table, env, body)
            return
        outcome = env[self.width]
        build = self.builders[outcome]
        is_plain = len(env) == len(self.blank)
        term = build(env) if build and is_plain else None
        if term is None or (type(term) is not str and None in term):
            term = self._answer(machine, table, self.clause.heads[outcome - 1], env)
        if self.clause.annotations:
            values = tuple(env[: self.width])
            if not is_plain or None in values:
                values = self._instance(machine, env)
            machine.add_answer(table, term, (body, self.clause, values, outcome))
        else:
            machine.add_answer(table, term, (body, self.clause, (), 0))

    def _answer(self, machine: Solver, table: Table, head: Term, env: Environment) -> Term:
        term = detached(head, env)
        machine.steps_left -= 3
        if not is_ground(term):
            table.ground_answers, table.moded = False, True
            machine.steps_left -= size_of(term)
        return term

    def _instance(self, machine: Solver, env: Environment) -> tuple[Term, ...]:
        """Return the values of the clause's variables, where some may be unbound."""
        if machine.options.dialect is Dialect.PROBLOG and not machine.options.single_var:
            for head in self.clause.heads:
                if not is_ground(term := resolve(head, env)) and not self.discrete:
                    raise InputError(
                        f"the probabilistic clause for {indicator_text(indicator(head))} is not "
                        f"ground once its body is solved: {brief(term, self.clause.variables)}"
                    )
        values: tuple[Term, ...] = detached(("", *map(variable, range(self.width))), env)[1:]
        return values

    def _each_value(self, machine: Solver, table: Table, env: Environment, body: Body) -> None:
        annotation = self.clause.annotations[0].term
        _, var, listed = annotation
        hidden = env.copy()
        hidden[var.index] = NIL  # all values of the variable share one choice
        instance = self._instance(machine, hidden)
        pairs = alternatives(annotation[0], resolve(listed, env), machine.options.dialect)
        machine.steps_left -= len(pairs)
        for outcome, (value, _) in enumerate(pairs, 1):
            bound = env.copy()
            if unify(var, value, bound):
                term = self._answer(machine, table, self.clause.heads[0], bound)
                machine.add_answer(table, term, (body, self.clause, instance, outcome))
