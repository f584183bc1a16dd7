"""Compiling a clause into linked steps."""

from __future__ import annotations

from netpoly.errors import InputError
from netpoly.logic.clauses import Clause
from netpoly.logic.database import Predicate
from netpoly.logic.engine import steps
from netpoly.logic.engine.checks import CHECKS, LOGICAL, compiled_check
from netpoly.logic.engine.finish import Finish
from netpoly.logic.engine.lists import sole_reader
from netpoly.logic.engine.machine import FAIL, Instruction
from netpoly.logic.engine.patterns import ClauseFrame
from netpoly.logic.engine.subgoals import Collect, Negation, Possible, TryCall
from netpoly.logic.recursion import Recursive, finish
from netpoly.logic.rewriting import has_cut
from netpoly.logic.syntax.writer import brief
from netpoly.logic.terms import (
    Indicator,
    Term,
    Var,
    compound,
    indicator,
    is_callable,
    operands,
    subterms,
    variables_of,
)

CONTROL: frozenset[Indicator] = frozenset(
    {
        *CHECKS,
        *[(name, 0) for name in ("true", "fail", "false", "!")],
        *[(name, 1) for name in ("\\+", "not", "$possible", "$try")],
        *[(name, 2) for name in (",", ";", "->", "*->")],
        *[("call", arity) for arity in range(1, 10)],
        ("findall", 3),
        ("$answers", 3),
        ("$may_promise", 2),
    }
)
"""What compiles to steps of its own, and so cannot be defined by a program."""


class Code:
    """The steps of a clause, whose body may be given in another order.

    Attributes:
        blank: Its environment before anything is bound.
        is_join: Whether the order of its goals may matter to its cost.
    """

    __slots__ = ("blank", "first", "is_join")

    def __init__(self, clause: Clause, body: Term = None) -> None:
        layout, body = ClauseFrame(clause), clause.body if body is None else body
        last = Finish(layout)
        if is_callable(body) and indicator(body) not in CONTROL:
            self.first = _call(layout, body, last)
        else:
            self.first = finish(_compile(layout, body, last, None))
        self.blank = layout.blank
        self.is_join = bool(clause.variables) and isinstance(body, tuple) and body[0] in (",", ";")


def define(predicate: Predicate, head: Term, body: Term, width: int, origin: Clause | None) -> None:
    """Give an auxiliary predicate its one clause, whose errors are reported at `origin`."""
    clause = Clause((head,), (), body, ("_",) * width)
    if origin:
        clause.text, clause.start = origin.text, origin.start
    predicate.add(head, clause)


def _compile(
    layout: ClauseFrame, goal: Term, following: Instruction, cell: int | None
) -> Recursive[Instruction]:
    """Compile a goal, given the step after it and the cell of the condition that it is in."""
    match goal:
        case (",", _, _):
            after = None
            for part in reversed(operands(goal, ",")):
                is_nested = is_callable(part) and indicator(part) in _NESTING
                following = (
                    (yield _compile(layout, part, following, cell))
                    if is_nested
                    else _single(layout, part, following, cell, after)
                )
                after = part
            return following
        case (";", ("->", condition, then), otherwise):
            own = layout.cell()
            taken = yield _compile(layout, then, following, cell)
            first = yield _compile(layout, condition, steps.Commit(layout.clause, taken, own), own)
            other = yield _compile(layout, otherwise, following, cell)
            return steps.Try(layout, condition, first, taken, other, own)
        case (";", ("*->", condition, then), otherwise):
            opaque = compound("call", condition)
            present = compound(",", opaque if has_cut(condition) else condition, then)
            absent = compound(",", compound("\\+", opaque), otherwise)
            return (yield _compile(layout, compound(";", present, absent), following, cell))
        case (";", left, right):
            return steps.Branch(
                [
                    (yield _compile(layout, left, following, cell)),
                    (yield _compile(layout, right, following, cell)),
                ]
            )
        case ("->" | "*->", _, _):
            return (yield _compile(layout, compound(";", goal, "fail"), following, cell))
        case ("\\+" | "not", negated) if is_callable(negated) and indicator(negated) in CHECKS:
            return (
                yield _compile(
                    layout, compound(";", compound("->", negated, "fail"), "true"), following, cell
                )
            )
    return _single(layout, goal, following, cell)


_NESTING = {(";", 2), ("->", 2), ("*->", 2), ("\\+", 1), ("not", 1)}

_SELECTIONS = {("select_uniform", 4), ("select_weighted", 4), ("select_weighted", 5)}
"""The library has a twin of each, named with `$`, that does not make the rest of the list."""


def _call(layout: ClauseFrame, goal: Term, following: Instruction) -> Instruction:
    step = steps.Call(layout, goal, following)
    if step.key in _SELECTIONS and _is_unread(goal[-1], layout.clause):
        twin = compound(f"${goal[0]}", *goal[1:])
        return steps.OwnOrLibrary(step, steps.Call(layout, twin, following))
    return step


def _is_unread(term: Term, clause: Clause) -> bool:
    """Return whether a term is a variable whose value nothing sees, not even a choice."""
    uses = sum(part is term for part in subterms([*clause.heads, clause.body]))
    return type(term) is Var and uses == 1 and not clause.annotations


def _single(
    layout: ClauseFrame, goal: Term, following: Instruction, cell: int | None, after: Term = None
) -> Instruction:
    """Return the step of a goal that has no goals inside it, or calls them through a table."""
    if type(goal) is Var:
        goal = ("call", goal)
    if not is_callable(goal):
        raise InputError(f"{brief(goal)} cannot be a goal", layout.clause.position)
    key = indicator(goal)
    if key not in CONTROL:
        return _call(layout, goal, following)
    if key in CHECKS:
        return steps.Test(layout, goal, following, compiled_check(goal, layout), key not in LOGICAL)
    match key[0]:
        case "true":
            return following
        case "!":
            return steps.Commit(layout.clause, following, cell, keep=cell is not None)
        case "$may_promise":
            return steps.MayPromise(layout, goal, following)
        case "call":
            return steps.MetaCall(layout, goal, following)
        case "\\+" | "not":
            return Negation(layout, _tabled(layout, goal[1]), following, moded=True)
        case "$possible" | "$try":
            kind = Possible if key[0] == "$possible" else TryCall
            return kind(layout, _tabled(layout, compound("call", goal[1])), following, moded=True)
        case "findall" | "$answers":
            reader = sole_reader(layout.clause, goal, after)
            return Collect(layout, _tabled(layout, goal[2]), following, goal, reader)
    return FAIL


def _tabled(layout: ClauseFrame, goal: Term) -> Term:
    """Return a goal that has a table, with the same solutions as any goal."""
    if is_callable(goal) and indicator(goal) not in CONTROL:
        return goal
    predicate = Predicate(internal=True)
    head = (predicate, *variables_of(goal))  # it needs no other name
    define(predicate, head, goal, len(layout.clause.variables), layout.clause)
    return head
