"""Unification, comparison and `is`: the builtins that work in a clause's own environment."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from netpoly.errors import InputError
from netpoly.logic.arithmetic import STORED, Functions, Number, evaluate
from netpoly.logic.engine.patterns import ClauseFrame
from netpoly.logic.engine.unification import Environment, unify
from netpoly.logic.terms import (
    Indicator,
    Term,
    Var,
    detached,
    indicator,
    is_ground,
    order_key,
    real,
    resolve,
    size_of,
    walk,
)

Check: TypeAlias = Callable[[Term, Environment, Functions], bool]


def _is(goal: Term, env: Environment, functions: Functions) -> bool:
    value = evaluate(goal[2], env, functions)
    return unify(goal[1], value if type(value) is int else real(functions[STORED](value)), env)


def _differ(goal: Term, env: Environment, _: Functions) -> bool:
    left, right = walk(goal[1], env), walk(goal[2], env)
    if is_ground(left) and is_ground(right):
        return bool(left != right)
    return not unify(left, right, env.copy())


def _numeric(holds: Callable[[Any, Any], bool]) -> Check:
    return lambda goal, env, functions: holds(
        evaluate(goal[1], env, functions), evaluate(goal[2], env, functions)
    )


def _compared(holds: Callable[[Any, Any], bool], key: Callable[[Term], Any]) -> Check:
    return lambda goal, env, _: holds(key(resolve(goal[1], env)), key(resolve(goal[2], env)))


_ARITHMETIC = {
    "<": operator.lt,
    ">": operator.gt,
    "=<": operator.le,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
}

CHECKS: Mapping[Indicator, Check] = {
    ("is", 2): _is,
    ("=", 2): lambda goal, env, _: unify(goal[1], goal[2], env),
    ("\\=", 2): _differ,
    ("==", 2): _compared(operator.eq, lambda term: term),
    ("\\==", 2): _compared(operator.ne, lambda term: term),
    ("=@=", 2): _compared(operator.eq, detached),
    ("\\=@=", 2): _compared(operator.ne, detached),
    **{(name, 2): _numeric(holds) for name, holds in _ARITHMETIC.items()},
    **{(f"@{name}", 2): _compared(_ARITHMETIC[name], order_key) for name in ("<", ">", "=<", ">=")},
}

_SMALL = 2**63
_LARGEST_COMPILED = 64
_IF_EQUAL = {"=": True, "==": True, "\\=": False, "\\==": False}

_Calculation: TypeAlias = Callable[[Environment, Functions], Number]


def compiled_check(goal: Term, layout: ClauseFrame) -> Check:
    """Return a goal's check, made quick for small expressions and for ground operands."""
    name, left, right = goal
    general = CHECKS[name, 2]
    if size_of(goal) > _LARGEST_COMPILED:
        return general
    if name in _ARITHMETIC:
        return _comparison(_ARITHMETIC[name], left, right, layout)
    if name == "is" and type(left) is Var:
        return _assignment(left, _calculation(right, layout))
    if name in _IF_EQUAL and all(type(each) is Var or is_ground(each) for each in (left, right)):
        return _equality(general, _IF_EQUAL[name], left, right, layout)
    return general


def _comparison(
    holds: Callable[[Any, Any], bool], left: Term, right: Term, layout: ClauseFrame
) -> Check:
    first, second = layout.place(left), layout.place(right)
    of_left, of_right = _calculation(left, layout), _calculation(right, layout)

    def compare(_: Term, env: Environment, functions: Functions) -> bool:
        left, right = env[first], env[second]
        if type(left) is int and type(right) is int:
            return holds(left, right)
        return holds(of_left(env, functions), of_right(env, functions))

    return compare


def _assignment(var: Var, calculate: _Calculation) -> Check:
    index = var.index

    def assign(_: Term, env: Environment, functions: Functions) -> bool:
        value, known = calculate(env, functions), env[index]
        if type(value) is not int:
            value = real(functions[STORED](value))
        if known is None:
            env[index] = value
            return True
        return unify(var, value, env) if type(known) is Var else bool(known == value)

    return assign


def _equality(
    general: Check, if_equal: bool, left: Term, right: Term, layout: ClauseFrame
) -> Check:
    first, second, blank = layout.place(left), layout.place(right), layout.blank

    def compare(goal: Term, env: Environment, functions: Functions) -> bool:
        left, right = env[first], env[second]
        if left is None or right is None or len(env) != len(blank):
            return general(goal, env, functions)
        return (left is right or left == right) is if_equal

    return compare


def _calculation(expression: Term, layout: ClauseFrame) -> _Calculation:
    """Compile the operators of an expression. `evaluate` does what is unusual or wrong."""
    general = partial(evaluate, expression)
    if not (isinstance(expression, tuple) and len(expression) in (2, 3)):
        return (lambda _, __: float(expression)) if isinstance(expression, float) else general
    key, (first, second) = indicator(expression), map(layout.place, (expression[1], expression[-1]))
    of_left, is_unary = _calculation(expression[1], layout), len(expression) == 2
    of_right = general if is_unary else _calculation(expression[2], layout)

    def calculate(env: Environment, functions: Functions) -> Number:
        left, right = env[first], env[second]
        try:
            if type(left) is not int:
                left = float(left) if isinstance(left, float) else of_left(env, functions)
            if not is_unary and type(right) is not int:
                right = float(right) if isinstance(right, float) else of_right(env, functions)
            value = functions[key](left) if is_unary else functions[key](left, right)
            if -_SMALL < value < _SMALL:
                return value
        except (ArithmeticError, ValueError, TypeError, KeyError, InputError):
            pass
        return general(env, functions)

    return calculate


LOGICAL = frozenset({("is", 2), ("=", 2), *[(name, 2) for name in _ARITHMETIC]})
"""The checks that give the same answers, or an error, whichever arguments are bound."""
